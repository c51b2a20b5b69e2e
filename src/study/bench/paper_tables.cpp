#include "study/bench/paper_tables.hpp"

#include <array>

#include "parallel/threads.hpp"
#include "study/speedup.hpp"
#include "system/machine/cpus.hpp"

namespace simeck {
namespace {

constexpr std::array width_kernels{Kernel::lanes1, Kernel::lanes2, Kernel::lanes3, Kernel::lanes4};
constexpr size_t scratch_bytes = 16 * KiB;

/// Cycles per byte on a Core i7-6700, from the narrowest kernel up.
struct Published {
    std::string_view cipher;
    std::array<double, width_kernels.size()> cycles_per_byte;
};

constexpr std::array<Published, 4> tables_3_and_4{{
    {"simeck32/64", {5.3125, 3.9063, 3.5417, 3.5859}},
    {"simon32/64", {6.5625, 4.8906, 4.4792, 4.1797}},
    {"simeck64/128", {6.8750, 4.6875, 4.6146, 4.6875}},
    {"simon64/128", {8.8438, 6.7188, 6.0000, 5.7031}},
}};

constexpr std::array<std::string_view, 2> simecks{"simeck32/64", "simeck64/128"};

}  // namespace

PaperTables::PaperTables(Race& race, Isa isa) : race_(race) {
    const auto narrowest = [&](std::string_view cipher) {
        return Engine(parse_cipher(cipher), {Kernel::lanes1, isa}).batch_blocks();
    };
    for (const Published& row : tables_3_and_4) {
        for (size_t i = 0; i < width_kernels.size(); ++i) {
            widths_.push_back(
                enter(row.cipher, {width_kernels[i], isa}, (i + 1) * narrowest(row.cipher)));
            widths_.back().published = row.cycles_per_byte[i];
        }
    }

    // The paper calls its 16 blocks 64 bytes, but they are 128.
    // At 64 bytes its figure is that of Table 3.
    const auto compare = [&](std::string_view cipher, size_t blocks, double published) {
        short_message_.push_back(enter(cipher, {Kernel::lanes, isa}, blocks));
        short_message_.back().published = published;
    };
    compare("simon64/128", 8, 7.72);
    compare("simeck64/128", 8, 6.8750);
    compare("simeck64/128", 16, 4.6875);

    for (const std::string_view cipher : simecks) {
        const size_t n = narrowest(cipher);
        for (const size_t blocks : {3 * n + 1, 5 * n, 7 * n, 10 * n + 1, 31 * n + 1}) {
            adaptive_.push_back(enter(cipher, {Kernel::lanes, isa}, blocks));
        }
    }
}

PaperTables::Trial PaperTables::enter(std::string_view cipher, KernelChoice choice, size_t blocks) {
    const Engine engine(parse_cipher(cipher), choice);
    const size_t size = blocks * engine.cipher().block_bytes;
    const RoundKeys keys = engine.expand(Bytes(engine.cipher().key_bytes, 1));
    // Each call takes other bytes, so that it does not wait for the result of the one before.
    auto work = [engine, keys, size, all = scratch_.first(scratch_bytes),
                 offset = size_t{0}]() mutable {
        if (offset + size > all.size()) offset = 0;
        engine.encrypt_blocks(keys, all.subspan(offset, size));
        offset += round_up(size, 64);
    };
    return {engine, blocks, race_.add(size, work)};
}

double PaperTables::cycles_per_byte(const Trial& trial) const {
    return race_.speed(trial.contender).cycles_per_byte;
}

Table PaperTables::beside_paper(const char* name, const std::vector<Trial>& trials) const {
    Table table{name};
    for (const Trial& trial : trials) {
        const size_t size = trial.blocks * trial.engine.cipher().block_bytes;
        const KernelChoice choice = trial.engine.choice_for(size);
        table.add({{"cipher", trial.engine.cipher().name},
                   {"kernel", name_of(choice.kernel)},
                   {"isa", name_of(choice.isa)},
                   {"blocks", trial.blocks},
                   {"size", size},
                   {"cycles_per_byte", cycles_per_byte(trial)},
                   {"paper_cycles_per_byte", trial.published}});
    }
    return table;
}

std::vector<Table> PaperTables::tables() const {
    return {beside_paper("widths", widths_), beside_paper("short_message", short_message_),
            adaptive()};
}

Table PaperTables::adaptive() const {
    Table table{"adaptive"};
    for (const Trial& trial : adaptive_) {
        Record row{{"cipher", trial.engine.cipher().name}, {"blocks", trial.blocks}};
        size_t left = trial.blocks;
        double predicted = 0;
        for (auto width = widths_.rbegin(); width != widths_.rend(); ++width) {
            if (&width->engine.cipher() != &trial.engine.cipher()) continue;
            const Kernel kernel = width->engine.choice_for(1).kernel;
            const size_t calls =
                kernel == Kernel::lanes1 ? divide_up(left, width->blocks) : left / width->blocks;
            left %= width->blocks;
            row.emplace_back(std::string(name_of(kernel)), calls);
            // The paper adds calls x cycles per byte. Each term needs its share of the bytes.
            predicted += cycles_per_byte(*width) * static_cast<double>(calls * width->blocks) /
                         static_cast<double>(trial.blocks);
        }
        row.emplace_back("predicted_cycles_per_byte", predicted);
        row.emplace_back("cycles_per_byte", cycles_per_byte(trial));
        table.add(row);
    }
    return table;
}

Table sweep_threads(Isa isa, unsigned last_count, double seconds, Reporter& reporter) {
    const std::vector<uint64_t> counts = counts_up_to(last_count, 8);
    constexpr uint64_t piece = 64 * KiB;
    const uint64_t size = std::max<uint64_t>(4 * MiB, 4 * piece * last_count);
    const size_t cpus = std::min<size_t>(allowed_cpus().size(), cpu_quota().value_or(~0U));
    PageBuffer memory;
    const ByteSpan scratch = memory.first(size);

    Table table{"thread_sweep"};
    for (const std::string_view name : simecks) {
        const Engine engine(parse_cipher(name), {Kernel::lanes4, isa});
        const RoundKeys keys = engine.expand(Bytes(engine.cipher().key_bytes, 1));
        const auto work_on = [&](unsigned threads) {
            return [&, threads] {
                parallel_for(threads, {0, size}, piece, [&](Range part, unsigned /*thread*/) {
                    engine.encrypt_blocks(keys, scratch.subspan(part.first, part.count));
                });
            };
        };
        // Each count is raced against one thread only, since OpenMP would start its threads anew
        // for a third team size.
        for (const unsigned threads : counts) {
            Race race;
            const size_t alone = race.add(size, work_on(1));
            const size_t team = threads == 1 ? alone : race.add(size, work_on(threads));
            race.run(seconds / static_cast<double>(simecks.size() * counts.size()), reporter);
            const Race::Speed speed = race.speed(team);
            table.add({{"cipher", name},
                       {"threads", threads},
                       {"oversubscribed", threads > cpus},
                       {"bytes_per_second", speed.bytes_per_second},
                       {"cycles_per_byte", speed.cycles_per_byte},
                       {"speedup", speed.bytes_per_second / race.speed(alone).bytes_per_second}});
        }
    }
    return table;
}

std::string_view caption_of(const Table& table) {
    if (table.name == "widths") {
        return "One batch of each width in ECB mode, beside the AVX2 paper's Tables 3 and 4 "
               "(Core i7-6700).";
    }
    if (table.name == "short_message") return "A short message, beside its Table 5.";
    if (table.name == "adaptive") {
        return "Its Table 6: Algorithm 1's batches of each width, and the speed that they predict.";
    }
    return "The NEON paper's sweep over threads, with lanes4. Cycles are elapsed, not summed.";
}

}  // namespace simeck
