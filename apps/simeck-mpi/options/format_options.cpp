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
          "This is the only copy: a restore gives exactly the stored access, to a lone file too. "
          "It does not imply --compress",
          &archive_},
         {"--no-attributes", "", "Leave out owners, ACLs and extended attributes", &no_attributes_},
         {"--cipher", "NAME", "One of " + join(names, ", ") + by_default("the first"), &cipher_},
         {"--allow-weak", "", "Allow a cipher or a passphrase that is too weak to protect data",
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
    if (cipher.is_weak() && !allow_weak_) {
        throw Error(
            ErrorKind::usage,
            fmt::format("{} is {}", cipher.name,
                        cipher.grade == Grade::broken ? "broken" : "too weak to protect data"),
            "choose another --cipher, or pass --allow-weak for an experiment");
    }
    return cipher;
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
    request.verify = verify_;
    request.timing = !no_timing_;
}

}  // namespace simeck
