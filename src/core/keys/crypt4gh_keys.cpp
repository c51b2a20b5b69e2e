#include "core/keys/crypt4gh_keys.hpp"

#include "core/base/text.hpp"
#include "core/base/wire.hpp"
#include "core/crypto/crypto.hpp"

namespace simeck {
namespace {

constexpr std::string_view magic = "c4gh-v1";

Error damaged_key(const KeySource& source) {
    return source.refusal("starts a Crypt4GH key that is damaged", copy_again_advice);
}

/// `options` are four bytes of rounds, and then the salt.
Secret derive_key(std::string_view kdf, ByteView options, const KeySource& source) {
    constexpr uint64_t most_rounds = 10'000'000;
    if (options.size() <= 4) throw damaged_key(source);
    if (kdf == "scrypt") return scrypt(source.passphrase(), options.subspan(4), /*log2_n=*/14);
    const uint64_t rounds = from_big_endian(options.first(4));
    if (kdf == "pbkdf2_hmac_sha256" && rounds > 0 && rounds <= most_rounds)
        return pbkdf2_sha256(source.passphrase(), options.subspan(4),
                             static_cast<uint32_t>(rounds));
    throw source.refusal("holds a Crypt4GH key that is protected by " + quote(kdf.substr(0, 32)) +
                             " in a way that this program cannot undo",
                         "relock it with Python's crypt4gh-keygen, which uses scrypt");
}

Credential parse_private_key(ByteView rest, const KeySource& source) {
    const auto next = [&] {
        const auto field = take_field(rest, 2);
        if (!field) throw damaged_key(source);
        return *field;
    };
    const std::string_view kdf = text_of(next());
    const ByteView options = kdf == "none" ? ByteView() : next();
    const std::string_view cipher = text_of(next());
    const ByteView stored = next();
    const std::string name = source.name_with(rest.empty() ? "" : text_of(next()));
    if (cipher != (kdf == "none" ? "none" : "chacha20_poly1305")) throw damaged_key(source);

    const std::optional<Secret> key =
        kdf == "none" ? Secret(stored.begin(), stored.end())
                      : open_chacha20_poly1305(derive_key(kdf, options, source), stored);
    if (!key) throw source.wrong_passphrase();
    if (key->size() != sizeof(PublicKey)) throw damaged_key(source);
    return x25519_identity(*key, name);
}

}  // namespace

bool is_crypt4gh_block(std::string_view block) {
    // Early releases gave a private key PKCS#8's label.
    return block.substr(0, block.find('\n')).find("CRYPT4GH") != std::string_view::npos ||
           text_of(body_of_block(block)).starts_with(magic);
}

Credential parse_crypt4gh_block(std::string_view block, const KeySource& source) {
    const Secret body = body_of_block(block);
    if (text_of(body).starts_with(magic))
        return parse_private_key(ByteView(body).subspan(magic.size()), source);
    if (!block.starts_with("-----BEGIN CRYPT4GH PUBLIC") || body.size() != sizeof(PublicKey))
        throw damaged_key(source);
    return x25519_recipient(from_wire<PublicKey>(body), source.holder);
}

}  // namespace simeck
