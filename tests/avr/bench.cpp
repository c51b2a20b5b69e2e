// Prints the library's flash, RAM and cycles beside plain C's, as Markdown.

#include <cstdio>
#include <exception>
#include <numeric>
#include <stdexcept>

#include "avr/variants.hpp"

namespace simeck::avr {
namespace {

constexpr const char* mcu = "atmega128";
constexpr size_t ctr_bytes = 240;  // whole blocks of every cipher

struct Figures {
    size_t flash;
    size_t ram;
    double cycles_per_byte;
    Bytes ciphertext;
};

Bytes counting(size_t length) {
    Bytes bytes(length);
    std::iota(bytes.begin(), bytes.end(), 1);
    return bytes;
}

Figures measure(Simulator& chip, const std::string& function, size_t flash, const Bytes& keys,
                Bytes block) {
    const Cost cost = chip.call(function, {in(keys), in_out(block)});
    return {flash, keys.size() + cost.stack_bytes,
            static_cast<double>(cost.cycles) / static_cast<double>(block.size()), block};
}

Figures measure_plain_c(const Variant& variant, const Bytes& keys, const Bytes& block) {
    // Each of these programs is one function and whatever it calls.
    const std::string function = variant.is_on_the_fly() ? "encrypt_otf" : "encrypt";
    const std::string level = variant.suffix.ends_with("fast") ? "O3" : "Os";
    const Firmware firmware(mcu, variant.prefix() + "-" + function + "-" + level);
    Simulator chip(firmware);
    return measure(chip, function, firmware.flash.size(), keys, block);
}

void print_block_functions(const Firmware& library, Simulator& chip) {
    std::puts(
        "| Cipher | Variant | Flash | RAM | Cycles/byte | In CTR "
        "| C flash | C RAM | C cycles/byte | Speedup |\n"
        "| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |");
    for (const Variant& variant : variants()) {
        const Bytes keys = variant.keys_from(chip, counting(variant.key_bytes()));
        Bytes block = counting(variant.block_bytes());
        const Figures ours =
            measure(chip, variant.encrypt(), library.symbol(variant.encrypt()).bytes, keys, block);
        const Figures plain = measure_plain_c(variant, keys, block);
        if (ours.ciphertext != plain.ciphertext) {
            throw std::runtime_error("plain C disagrees with " + variant.encrypt());
        }
        Bytes data(ctr_bytes);
        const Cost ctr =
            chip.call(variant.ctr(), {in(keys), in_out(block), in_out(data), number(ctr_bytes)});
        std::printf("| %s | `%s` | %zu | %zu | %.1f | %.1f | %zu | %zu | %.1f | %.1f× |\n",
                    variant.cipher().c_str(), variant.suffix.c_str(), ours.flash, ours.ram,
                    ours.cycles_per_byte, static_cast<double>(ctr.cycles) / ctr_bytes, plain.flash,
                    plain.ram, plain.cycles_per_byte, plain.cycles_per_byte / ours.cycles_per_byte);
    }
}

void print_key_expansion(const Firmware& library, Simulator& chip) {
    std::puts("| Key expansion | Flash | Round keys | Cycles |\n| --- | ---: | ---: | ---: |");
    for (const Variant& variant : variants()) {
        if (variant.suffix != "fast") {
            continue;
        }
        Bytes round_keys(variant.round_key_bytes());
        const Bytes key = counting(variant.key_bytes());
        const size_t cycles = chip.call(variant.expand_key(), {in_out(round_keys), in(key)}).cycles;
        std::printf("| %s | %zu | %zu | %zu |\n", variant.cipher().c_str(),
                    library.symbol(variant.expand_key()).bytes, round_keys.size(), cycles);
    }
}

void print_tables() {
    const Firmware library(mcu, "library");
    Simulator chip(library);
    print_block_functions(library, chip);
    std::puts("");
    print_key_expansion(library, chip);
    std::printf("\nCTR adds %zu bytes of flash once, and %zu for each variant in use.\n",
                library.symbol("simeck_ctr").bytes, library.symbol("simeck64_ctr_fast").bytes);
}

}  // namespace
}  // namespace simeck::avr

int main() {
    try {
        simeck::avr::print_tables();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return 1;
    }
}
