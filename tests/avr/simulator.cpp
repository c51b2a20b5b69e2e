#include "avr/simulator.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <stdexcept>

#include <avr_adc.h>
#include <avr_eeprom.h>
#include <avr_uart.h>
#include <libelf.h>
#include <sim_avr.h>

namespace simeck::avr {
namespace {

constexpr uint32_t clock_hz = 16'000'000;
constexpr uint32_t millivolts_per_step = 5;
// Both MCUs have RAM here. Arguments lie from the start, and the stack grows down from the top,
// within one 256-byte page: GCC moves the stack pointer one half at a time.
constexpr uint16_t ram_start = 0x100;
constexpr uint16_t stack_top = 0x7f0;
constexpr uint16_t ram_end = 0x800;

void require(bool condition, const std::string& otherwise) {
    if (!condition) {
        throw std::runtime_error(otherwise);
    }
}

bool is_call_saved(int index) {
    return (index >= 2 && index <= 17) || index == 28 || index == 29;
}

void store_pair(uint8_t* pair, uint16_t value) {
    pair[0] = value & 0xff;
    pair[1] = value >> 8;
}

void destroy(avr_t* chip) {
    avr_terminate(chip);
    std::free(chip);
}

}  // namespace

Firmware::Firmware(std::string mcu_name, const std::string& name) : mcu(std::move(mcu_name)) {
    const std::string path = SIMECK_AVR_BUILD_DIR "/" + mcu + "/" + name + ".elf";
    std::ifstream file(path, std::ios::binary);
    std::string image(std::istreambuf_iterator<char>(file), {});
    elf_version(EV_CURRENT);
    const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(image.data(), image.size()), elf_end);
    require(elf32_getehdr(elf.get()) != nullptr, "cannot read the firmware " + path);

    constexpr uint32_t flash_end = 0x800000;  // the linker puts RAM and EEPROM above this
    for (const Elf32_Phdr& segment :
         std::span(elf32_getphdr(elf.get()), elf32_getehdr(elf.get())->e_phnum)) {
        if (segment.p_type == PT_LOAD && segment.p_paddr < flash_end) {
            flash.resize(std::max<size_t>(flash.size(), segment.p_paddr + segment.p_filesz));
            std::copy_n(&image[segment.p_offset], segment.p_filesz, flash.data() + segment.p_paddr);
        }
    }

    for (Elf_Scn* section = elf_nextscn(elf.get(), nullptr); section != nullptr;
         section = elf_nextscn(elf.get(), section)) {
        const Elf32_Shdr* header = elf32_getshdr(section);
        if (header->sh_type != SHT_SYMTAB) {
            continue;
        }
        const auto* table = static_cast<const Elf32_Sym*>(elf_getdata(section, nullptr)->d_buf);
        for (const Elf32_Sym& entry : std::span(table, header->sh_size / sizeof(Elf32_Sym))) {
            symbols[elf_strptr(elf.get(), header->sh_link, entry.st_name)] = {entry.st_value,
                                                                              entry.st_size};
        }
    }
}

Firmware::Symbol Firmware::symbol(const std::string& name) const {
    require(symbols.contains(name), "the firmware has no " + name);
    return symbols.at(name);
}

Simulator::Simulator(const Firmware& firmware)
    : firmware_(firmware), chip_(avr_make_mcu_by_name(firmware.mcu.c_str()), destroy) {
    require(chip_ != nullptr, "simavr has no " + firmware.mcu);
    avr_init(chip_.get());
    chip_->frequency = clock_hz;
    chip_->vcc = chip_->avcc = 1023 * millivolts_per_step;
    avr_loadcode(chip_.get(), firmware_.flash.data(), firmware_.flash.size(), 0);

    uint32_t no_flags = 0;  // by default simavr echoes the UART, and sleeps when it is polled
    avr_ioctl(chip_.get(), AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
    avr_irq_register_notify(
        avr_io_getirq(chip_.get(), AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT),
        [](avr_irq_t*, uint32_t byte, void* text) {
            static_cast<std::string*>(text)->push_back(static_cast<char>(byte));
        },
        &uart_);
}

Cost Simulator::call(const std::string& function, const std::vector<Argument>& arguments) {
    uint8_t* const memory = chip_->data;
    std::generate(memory, memory + 32, std::ref(noise_));
    std::generate(memory + ram_start, memory + ram_end, std::ref(noise_));
    std::generate(chip_->sreg, chip_->sreg + 8, [&] { return noise_() & 1; });
    memory[1] = 0;

    // The gaps catch overruns, and make arguments straddle 256-byte pages in ever new places.
    std::vector<uint16_t> addresses;
    size_t next_address = ram_start;
    for (const Argument& argument : arguments) {
        uint16_t value = argument.number;
        if (argument.input != nullptr) {
            value = next_address + 1 + noise_() % 256;
            next_address = value + argument.input->size();
            require(next_address < stack_top - 128, "the arguments do not fit in RAM");
            std::copy(argument.input->begin(), argument.input->end(), memory + value);
        }
        store_pair(memory + 24 - 2 * addresses.size(), value);
        addresses.push_back(value);
    }

    // Return addresses count words, and are big-endian. No code lies at this one.
    const uint32_t return_address = chip_->flashend - 1;
    memory[stack_top] = (return_address / 2) & 0xff;
    memory[stack_top - 1] = (return_address / 2) >> 8;
    store_pair(memory + R_SPL, stack_top - 2);
    chip_->pc = firmware_.symbol(function).address;

    Bytes expected(memory, memory + ram_end);
    const uint8_t interrupt_flag = chip_->sreg[S_I];
    const uint64_t start = chip_->cycle;
    uint16_t deepest = stack_pointer();
    run_until([&] {
        deepest = std::min(deepest, stack_pointer());
        return chip_->pc == return_address;
    });

    require(stack_pointer() == stack_top, function + " changed the stack pointer");
    require(chip_->sreg[S_I] == interrupt_flag, function + " changed the interrupt flag");
    require(memory[1] == 0, function + " changed r1");
    for (int index = 0; index < 32; ++index) {
        require(!is_call_saved(index) || memory[index] == expected[index],
                function + " changed r" + std::to_string(index));
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
        if (Bytes* output = arguments[i].output) {
            std::copy_n(memory + addresses[i], output->size(), output->begin());
            std::copy(output->begin(), output->end(), &expected[addresses[i]]);
        }
    }
    std::copy(memory + deepest + 1, memory + stack_top - 1, &expected[deepest + 1]);
    require(std::equal(memory + ram_start, memory + ram_end, &expected[ram_start]),
            function + " changed RAM that is not its own");
    return {chip_->cycle - start, static_cast<size_t>(stack_top - deepest)};
}

void Simulator::run_until(const std::function<bool()>& done) {
    const uint64_t deadline = chip_->cycle + 5 * clock_hz;
    while (!done()) {
        if (chip_->state != cpu_Running || chip_->cycle > deadline) {
            throw std::runtime_error("the firmware stopped or hung, having sent: " + uart_);
        }
        avr_run(chip_.get());
    }
}

bool Simulator::is_halted() const {
    return chip_->state == cpu_Done;
}

void Simulator::connect_adc(std::function<uint16_t()> source) {
    adc_ = std::move(source);
    avr_irq_register_notify(
        avr_io_getirq(chip_.get(), AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_OUT_TRIGGER),
        [](avr_irq_t*, uint32_t, void* context) {
            auto* self = static_cast<Simulator*>(context);
            avr_raise_irq(avr_io_getirq(self->chip_.get(), AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0),
                          self->adc_() * millivolts_per_step);
        },
        this);
}

void Simulator::write_eeprom(Bytes bytes) {
    avr_eeprom_desc_t range{bytes.data(), 0, static_cast<uint32_t>(bytes.size())};
    avr_ioctl(chip_.get(), AVR_IOCTL_EEPROM_SET, &range);
}

Bytes Simulator::read_eeprom(size_t bytes) const {
    Bytes contents(bytes);
    avr_eeprom_desc_t range{contents.data(), 0, static_cast<uint32_t>(bytes)};
    avr_ioctl(chip_.get(), AVR_IOCTL_EEPROM_GET, &range);
    return contents;
}

uint16_t Simulator::stack_pointer() const {
    return chip_->data[R_SPL] | chip_->data[R_SPH] << 8;
}

}  // namespace simeck::avr
