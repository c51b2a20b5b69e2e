#include "options/format_options.hpp"

#include <fmt/core.h>

#include "core/base/parse.hpp"
#include "core/base/text.hpp"
#include "options/run_options.hpp"

namespace simeck {

void FormatOptions::declare(std::vector<Option>& options) {
    std::vector<std::string> names;
    for (const Cipher& cipher : ciphers()) names.emplace_back(cipher.name);
    const auto by_default = [this](const char* value) {
        return fmt::format(" (default: {})", inherited_ ? "the old container's" : value);
    };
    add_options(
        options, Topic::format,
        {{"--compress", "", "Compress each chunk with Zstandard; zeros and holes take no room",
          &compress_},
         {"--compress-level", "N", "The same at this level, from 1 to 22 (default: 3)", &level_},
         {"--archive", "",
          "For data with no other copy: add --parity 5, store the format's description, and have "
          "a restore give exactly the stored permissions, to a single file too. "
          "It does not compress",
          &archive_},
         {"--parity", "PERCENT",
          "Add this much parity, from 0 to 50, for mending damage" + by_default("none"), &parity_},
         {"--volume-size", "SIZE",
          "Write a set: a directory with a catalogue and volumes of at most this size",
          &volume_size_},
         {"--parity-volumes", "N", "In place of --parity: let the set lose any N volumes",
          &parity_volumes_},
         {"--no-attributes", "", "Leave out owners, ACLs and extended attributes", &no_attributes_},
         {"--cipher", "NAME", "One of " + join(names, ", ") + by_default("the first"), &cipher_},
         {"--allow-weak", "",
          "Allow a weak cipher or passphrase, or a classical key beside a post-quantum one",
          &allow_weak_},
         {"--chunk-size", "SIZE", "A power of two from 4K to 64M" + by_default("256K"),
          &chunk_size_},
         {"--no-timing", "", "Store no /timing table", &no_timing_}});
    if (inherited_) {
        add_options(options, Topic::format,
                    {{"--no-compress", "", "Drop the old container's compression", &no_compress_}});
    }
    add_options(
        options, Topic::safety,
        {{"--verify", "",
          "Read the output back through another kernel, and compare it with the input, before it "
          "gets its name",
          &verify_}});
}

const Cipher& FormatOptions::chosen_cipher() const {
    const Cipher& cipher = cipher_.empty() ? ciphers()[0] : parse_cipher(cipher_);
    if (!allow_weak_) cipher.require_strong();
    return cipher;
}

Packaging FormatOptions::chosen_packaging() const {
    if (!parity_.empty() && !parity_volumes_.empty()) {
        throw Error(ErrorKind::usage,
                    "--parity and --parity-volumes are two ways to ask for parity",
                    "pass one of them");
    }
    if (!parity_volumes_.empty() && !makes_set()) {
        throw Error(ErrorKind::usage, "--parity-volumes needs a set of volumes",
                    "pass --volume-size too, or --parity for one file");
    }
    Packaging packaging{.has_format_page = archive_};
    if (!parity_volumes_.empty()) {
        packaging.parity_volumes = static_cast<uint32_t>(
            parse_count(parity_volumes_, "--parity-volumes", 0, Packaging::most_parity_volumes));
    } else if (!parity_.empty()) {
        packaging.parity_permille = parse_permille(parity_, "--parity", Packaging::most_permille);
    } else if (archive_) {
        packaging.parity_permille = Packaging::archive_permille;
    }
    if (!makes_set()) return packaging;
    packaging.volume_bytes = parse_size(volume_size_, "--volume-size");
    if (packaging.volume_bytes >= Packaging::least_volume_bytes) return packaging;
    throw Error(ErrorKind::usage, "--volume-size: " + quote(volume_size_) + " is too small",
                "give 64K or more, with a unit, such as 500G");
}

void FormatOptions::apply(EncryptRequest& request) const {
    request.cipher = inherited_ && cipher_.empty() ? nullptr : &chosen_cipher();
    request.chunk_size = inherited_ && chunk_size_.empty() ? 0 : parse_chunk_size(chunk_size_);
    request.compression = !level_.empty()
                              ? static_cast<int>(parse_count(level_, "--compress-level", 1,
                                                             highest_compression_level))
                          : compress_ ? default_compression_level
                                      : 0;
    if ((archive_ && no_attributes_) || (request.compression > 0 && no_compress_)) {
        throw Error(ErrorKind::usage,
                    std::string(archive_ && no_attributes_ ? "--archive and --no-attributes"
                                                           : "--compress and --no-compress") +
                        " contradict each other",
                    "pass one of them");
    }
    request.selection.keeping = archive_         ? Keeping::archive
                                : no_attributes_ ? Keeping::group
                                                 : Keeping::attributes;
    request.packaging = chosen_packaging();
    request.verify = verify_;
    request.timing = !no_timing_;
}

}  // namespace simeck
