#pragma once

#include <string_view>
#include <vector>

#include "container/results.hpp"
#include "core/base/page_buffer.hpp"
#include "core/engine/engine.hpp"
#include "study/bench/race.hpp"

namespace simeck {

/// The AVX2 paper's Tables 3 to 6. As there, a call encrypts a fixed number of blocks in ECB mode.
/// Make it before the race is run, and read the tables afterwards.
class PaperTables {
public:
    PaperTables(Race& race, Isa isa);

    /// Tables 3 and 4, which have one batch of each width; Table 5; and Table 6, which has
    /// Algorithm 1 as those widths predict it, and as it is measured.
    [[nodiscard]] std::vector<Table> tables() const;

private:
    struct Trial {
        Engine engine;
        size_t blocks;
        size_t contender;
        double published = 0;
    };

    Trial enter(std::string_view cipher, KernelChoice choice, size_t blocks);
    [[nodiscard]] Table adaptive() const;
    [[nodiscard]] double cycles_per_byte(const Trial& trial) const;
    [[nodiscard]] Table beside_paper(const char* name, const std::vector<Trial>& trials) const;

    Race& race_;
    PageBuffer scratch_;
    std::vector<Trial> widths_;
    std::vector<Trial> short_message_;
    std::vector<Trial> adaptive_;
};

/// The NEON paper's sweep: the blocks of one message shared among OpenMP threads.
Table sweep_threads(Isa isa, unsigned last_count, double seconds, Reporter& reporter);

/// What one of these tables shows.
std::string_view caption_of(const Table& table);

}  // namespace simeck
