#pragma once

#include <string>
#include <vector>

#include "container/results.hpp"
#include "core/engine/engine.hpp"
#include "system/reporter.hpp"

namespace simeck {

inline constexpr uint64_t largest_bench_size = 256 * MiB;

/// An empty list stands for all, or for the usual sizes.
struct BenchPlan {
    std::vector<const Cipher*> ciphers;
    std::vector<Kernel> kernels;
    std::vector<Isa> isas;
    std::vector<uint64_t> sizes;
    bool papers = false;
    unsigned most_threads = 1;
    double seconds = 1;
};

/// The table `bench`, and with `papers` the tables of paper_tables.hpp. Throws a usage error before
/// any timing if the plan cannot run here.
Results run_bench(const BenchPlan& plan, Reporter& reporter);

/// Those results for a terminal.
std::string bench_text(const Results& results);

}  // namespace simeck
