#pragma once

#include <cstdint>
#include <string>

namespace simeck {

std::string host_name();
/// Names the running kernel, which a host's containers share.
std::string boot_id();
/// Differs between machines, and between boots of one machine.
std::string host_identity();
std::string cpu_model();
/// The bytes that a new allocation can use without swapping.
uint64_t available_memory();

}  // namespace simeck
