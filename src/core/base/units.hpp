#pragma once

// Numbers as people read them.

#include <cstdint>
#include <string>
#include <string_view>

namespace simeck {

/// "512 B", "256 KiB", "1.50 GiB".
std::string format_size(uint64_t bytes);
/// "2.41 GB/s", in powers of 1000.
std::string format_rate(double bytes_per_second);
/// "12 ms", "3.21 s", "4 min 05 s", "2 h 10 min".
std::string format_duration(double seconds);
/// "1 rank", "2 ranks".
std::string count_of(uint64_t count, std::string_view one, std::string_view many = {});

}  // namespace simeck
