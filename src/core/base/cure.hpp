#pragma once

#include <cstdint>

namespace simeck {

/// A cure that each client offers in its own terms. The program's hints name its flags.
enum class Cure : uint8_t {
    none,
    other_output,
    force_or_other_output,
    other_output_even_if_forced,
    file_as_output,
    new_folder_as_output,
    inner_folder_as_output,
    writable_output,
    allow_page_cache,
    resume,
    start_again,
    salvage,
    salvage_bad_disk,
    make_key,
    make_key_pair,
    unlock_key_file,
    allow_weak,
    add_a_key,
    more_room_for_keys,
    fips_cipher,
    other_cipher,
    other_kernel,
    other_isa,
    default_kernel,
    run_selftest,
    more_memory,
    more_open_files,
    more_threads,
    exclude_entry,
    larger_volumes,
    larger_chunks,
    repair_to_copy,
};

}  // namespace simeck
