#include "study/bench/bench.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/units.hpp"
#include "core/engine/peers.hpp"
#include "study/bench/paper_tables.hpp"
#include "study/bench/race.hpp"
#include "study/machine.hpp"
#include "study/text_table.hpp"

namespace simeck {
namespace {

/// What one line of the table times, at each size.
struct Entrant {
    std::string_view cipher;
    std::string_view kernel;
    std::string_view isa;
    std::function<void(ByteSpan)> encrypt;
};

template <class T>
std::vector<T> given_or(const std::vector<T>& given, const std::vector<T>& usual) {
    return given.empty() ? usual : given;
}

bool can_run(const Cipher& cipher, Kernel kernel) {
    const auto choices = runnable_kernels(cipher);
    return std::any_of(choices.begin(), choices.end(), [&](KernelChoice choice) {
        return kernel == Kernel::automatic || kernel == choice.kernel;
    });
}

void add_entrant(std::vector<Entrant>& entrants, const Cipher& cipher, KernelChoice choice) {
    const Engine engine(cipher, choice);
    const Entrant entrant{
        cipher.name, name_of(choice.kernel),
        name_of(engine.chooses_isa() ? Isa::automatic : engine.choice_for(1).isa),
        [engine, keys = engine.expand(Bytes(cipher.key_bytes, 1)),
         iv = Bytes(cipher.block_bytes)](ByteSpan data) { engine.ctr(keys, iv, 0, data); }};
    // The scalar kernel is the same on every ISA, and `auto` gives a fixed kernel the widest.
    const bool repeats = std::any_of(entrants.begin(), entrants.end(), [&](const Entrant& other) {
        return other.cipher == entrant.cipher && other.kernel == entrant.kernel &&
               other.isa == entrant.isa;
    });
    if (!repeats) entrants.push_back(entrant);
}

std::vector<Entrant> choose_entrants(const BenchPlan& plan, const std::vector<Isa>& isas) {
    std::vector<const Cipher*> all_ciphers;
    for (const Cipher& cipher : ciphers()) all_ciphers.push_back(&cipher);
    const auto kernels =
        given_or(plan.kernels, {Kernel::scalar, Kernel::lanes1, Kernel::lanes2, Kernel::lanes3,
                                Kernel::lanes4, Kernel::lanes, Kernel::sliced, Kernel::automatic});

    std::vector<Entrant> entrants;
    for (const Cipher* cipher : given_or(plan.ciphers, all_ciphers)) {
        if (cipher->is_aead()) continue;
        const size_t before = entrants.size();
        for (const Isa isa : isas) {
            for (const Kernel kernel : kernels) {
                if (can_run(*cipher, kernel)) add_entrant(entrants, *cipher, {kernel, isa});
            }
        }
        // A cipher that was asked for by name gets the Engine's own refusal.
        if (entrants.size() == before && !plan.ciphers.empty()) {
            add_entrant(entrants, *cipher, {kernels.front()});
        }
    }
    for (Peer& peer : openssl_peers()) {
        entrants.push_back({peer.name, "openssl", "", std::move(peer.encrypt)});
    }
    return entrants;
}

/// A line for each kernel, and a column of cycles per byte for each size.
Table by_size(const Table& bench) {
    Table table;
    Record line;
    for (size_t row = 0; row < bench.rows.size(); ++row) {
        if (line.empty()) {
            for (const char* column : {"cipher", "kernel", "isa"}) {
                line.emplace_back(column, bench.text(row, column));
            }
        }
        const double size = bench.number(row, "size");
        line.emplace_back(format_size(static_cast<uint64_t>(size)),
                          bench.number(row, "cycles_per_byte"));
        if (row + 1 == bench.rows.size() || bench.number(row + 1, "size") <= size) {
            line.emplace_back("GB/s", bench.number(row, "bytes_per_second") / 1e9);
            table.add(line);
            line.clear();
        }
    }
    return table;
}

}  // namespace

Results run_bench(const BenchPlan& plan, Reporter& reporter) {
    const auto isas = given_or(plan.isas, {Isa::automatic});
    for (const Isa isa : isas) require_isa(isa);
    auto sizes = given_or(plan.sizes, {64, 256, KiB, 4 * KiB, 16 * KiB, 256 * KiB});
    std::sort(sizes.begin(), sizes.end());
    const std::vector<Entrant> entrants = choose_entrants(plan, isas);

    Race race;
    PageBuffer memory;
    const ByteSpan scratch = memory.first(sizes.back());
    for (const Entrant& entrant : entrants) {
        for (const uint64_t size : sizes) {
            race.add(size, [&entrant, data = scratch.first(size)] { entrant.encrypt(data); });
        }
    }
    std::optional<PaperTables> papers;
    if (plan.papers) papers.emplace(race, isas.front());
    race.run(plan.seconds, reporter);

    Table bench{"bench"};
    for (const Entrant& entrant : entrants) {
        for (const uint64_t size : sizes) {
            const Race::Speed speed = race.speed(bench.rows.size());
            bench.add({{"cipher", entrant.cipher},
                       {"kernel", entrant.kernel},
                       {"isa", entrant.isa},
                       {"size", size},
                       {"bytes_per_second", speed.bytes_per_second},
                       {"best_bytes_per_second", speed.best_bytes_per_second},
                       {"cycles_per_byte", speed.cycles_per_byte}});
        }
    }

    Results results{describe_machine(), {bench}};
    results.fields.emplace_back("clock_hz", race.clock_hz());
    results.fields.emplace_back("turns", race.turns());
    if (papers) {
        std::ranges::copy(papers->tables(), std::back_inserter(results.tables));
        results.tables.push_back(
            sweep_threads(isas.front(), plan.most_threads, plan.seconds / 5, reporter));
    }
    return results;
}

std::string bench_text(const Results& results) {
    std::string text = fmt::format(
        "CTR on one core at {:.2f} GHz, {} turns each: cycles per byte in the best turn,\n"
        "and GB/s at the last size in the median turn.\n\n{}",
        std::get<double>(*results.field("clock_hz")) / 1e9, to_text(*results.field("turns")),
        to_text(by_size(*results.table("bench"))));
    for (const Table& table : results.tables) {
        if (table.name != "bench") {
            text += fmt::format("\n{}\n\n{}", caption_of(table), to_text(table));
        }
    }
    return text;
}

}  // namespace simeck
