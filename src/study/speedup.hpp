#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "container/results.hpp"

namespace simeck {

/// Rows that differ in any of these columns are never measured against each other.
inline constexpr auto speedup_settings = std::to_array<std::string_view>(
    {"cipher", "kernel", "isa", "mac", "mode", "io", "weak", "chunk_size", "sync", "cache",
     "direct_io", "cpu", "build", "compiler", "program_version", "mpi"});

/// A row's value of each of those columns that the table has.
std::vector<std::string> settings_key(const Table& table, size_t row);

/// Ranks times threads.
double workers_of(const Table& table, size_t row);

/// What a study holds fixed: `bytes`, or in a weak study the bytes of each worker.
uint64_t problem_size_of(const Table& table, size_t row);

/// "1 node, 2 ranks, 4 threads each".
std::string configuration_of(const Table& table, size_t row);

/// The rows that share a problem size and every setting that the table has. Each group runs from
/// its smallest configuration up, and the fastest of equal configurations comes first.
std::vector<std::vector<size_t>> comparable_groups(const Table& table);

/// Sets the columns `speedup`, `efficiency`, `karp_flatt` and `baseline`, adding any that is
/// missing. Each row is measured against the first of its comparable group. The Karp-Flatt serial
/// fraction is NaN where a row has no more workers than that baseline.
/// Needs `weak`, `bytes`, `nodes`, `ranks`, `threads` and `bytes_per_second`.
void compute_speedup(Table& table);

/// Every count up to `dense`, then doubling, and `most` itself.
std::vector<uint64_t> counts_up_to(uint64_t most, uint64_t dense);

}  // namespace simeck
