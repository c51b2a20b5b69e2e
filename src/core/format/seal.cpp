#include "core/format/seal.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace simeck {
namespace {

// A chunk's 80 secret bytes: the cipher's key, then the first counter or IV, then the tag's key.
constexpr size_t secret_bytes = 80;
constexpr size_t counter_at = 32;
constexpr size_t tag_key_at = 48;

ByteView gcm_key(ByteView secrets) {
    return secrets.first(32);
}

ByteView gcm_iv(ByteView secrets) {
    return secrets.subspan(counter_at, Aes256Gcm::iv_bytes);
}

}  // namespace

std::optional<Engine> container_engine(const Cipher& cipher, KernelChoice choice) {
    if (!cipher.is_aead()) return Engine(cipher, choice);
    if (choice.kernel != Kernel::automatic || choice.isa != Isa::automatic) {
        throw Error(ErrorKind::usage, std::string(cipher.name) + " runs on OpenSSL's own code",
                    Cure::default_kernel);
    }
    return {};
}

ChunkSealer::ChunkSealer(const Header& header, Stream stream, ByteView file_key,
                         const std::optional<Engine>& engine)
    : file_key_(file_key.begin(), file_key.end()),
      label_(header.label() + " chunk " + std::string(header.cipher->name) + " " +
             std::to_string(header.chunk_size) + " " + name_of(stream) + " "),
      names_encoding_(header.version > 1),
      engine_(engine) {
    if (header.is_compressed)
        zeros_mac_.emplace(hkdf_.derive(file_key, {}, header.label() + " zeros", 32));
    if (header.cipher->is_aead()) {
        gcm_.emplace();
    } else {
        poly1305_.emplace();
    }
}

Seal ChunkSealer::seal(uint64_t number, ByteSpan chunk, Phases& phases, Encoding encoding) {
    if (encoding == Encoding::zeros) return seal_of_zeros(number);
    Stopwatch watch;
    Seal seal;
    random_bytes(seal.salt);
    const Secret secrets = secrets_for(number, seal, encoding);
    phases.mac_s += watch.lap();
    if (gcm_) {
        seal.tag = gcm_->encrypt(gcm_key(secrets), gcm_iv(secrets), {}, chunk);
        phases.cipher_s += watch.lap();
        return seal;
    }
    apply_keystream(secrets, chunk);
    phases.cipher_s += watch.lap();
    seal.tag = poly1305_->tag(ByteView(secrets).subspan(tag_key_at), chunk);
    phases.mac_s += watch.lap();
    return seal;
}

bool ChunkSealer::open(uint64_t number, const Seal& seal, ByteSpan chunk, Phases& phases,
                       Encoding encoding) {
    if (encoding == Encoding::zeros) {
        return zeros_mac_ &&
               equal_in_constant_time(raw_bytes(seal_of_zeros(number)), raw_bytes(seal));
    }
    Stopwatch watch;
    const Secret secrets = secrets_for(number, seal, encoding);
    if (gcm_) {
        const bool intact = gcm_->decrypt(gcm_key(secrets), gcm_iv(secrets), {}, chunk, seal.tag);
        phases.cipher_s += watch.lap();
        return intact;
    }
    const bool intact = has_tag(secrets, seal, chunk);
    phases.mac_s += watch.lap();
    if (intact) {
        apply_keystream(secrets, chunk);
    } else {
        std::fill(chunk.begin(), chunk.end(), 0);
    }
    phases.cipher_s += watch.lap();
    return intact;
}

bool ChunkSealer::check(uint64_t number, const Seal& seal, ByteSpan chunk, Phases& phases,
                        Encoding encoding) {
    if (gcm_ || encoding == Encoding::zeros) return open(number, seal, chunk, phases, encoding);
    const Stopwatch watch;
    const bool intact = has_tag(secrets_for(number, seal, encoding), seal, chunk);
    phases.mac_s += watch.seconds();
    return intact;
}

std::string ChunkSealer::text_for(uint64_t number, Encoding encoding) const {
    constexpr std::array names = {" plain", " zstd", " zeros"};
    return label_ + std::to_string(number) +
           (names_encoding_ ? names.at(static_cast<size_t>(encoding)) : "");
}

Secret ChunkSealer::secrets_for(uint64_t number, const Seal& seal, Encoding encoding) {
    return hkdf_.derive(file_key_, seal.salt, text_for(number, encoding), secret_bytes);
}

/// With nothing to encrypt it needs no key of its own, which would take ten times as long.
Seal ChunkSealer::seal_of_zeros(uint64_t number) {
    Seal seal;
    const Digest mac = zeros_mac_.value().of(bytes_of(text_for(number, Encoding::zeros)));
    std::copy_n(mac.begin(), seal.tag.size(), seal.tag.begin());
    return seal;
}

bool ChunkSealer::has_tag(ByteView secrets, const Seal& seal, ByteView chunk) {
    return equal_in_constant_time(poly1305_->tag(secrets.subspan(tag_key_at), chunk), seal.tag);
}

void ChunkSealer::apply_keystream(ByteView secrets, ByteSpan chunk) const {
    const Engine& engine = engine_.value();
    const ByteView first = secrets.subspan(counter_at, engine.cipher().block_bytes);
    Secret counter(first.begin(), first.end());
    std::fill_n(counter.begin(), 3, 0);
    engine.ctr(engine.expand(secrets.first(engine.cipher().key_bytes)), counter, 0, chunk);
}

}  // namespace simeck
