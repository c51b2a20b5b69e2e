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

/// A strip's plaintext and ciphertext fit any second-level cache, however large the chunk is. It is
/// a whole number of batches for every cipher, Simeck48/96 too.
constexpr size_t strip_bytes = 48 * KiB;

/// One chunk's CTR keystream.
class Keystream {
public:
    Keystream(const Engine& engine, ByteView secrets)
        : engine_(engine), keys_(engine.expand(secrets.first(engine.cipher().key_bytes))) {
        const ByteView first = secrets.subspan(counter_at, engine.cipher().block_bytes);
        counter_.assign(first.begin(), first.end());
        std::fill_n(counter_.begin(), 3, 0);
    }

    void apply(uint64_t offset, InOut bytes) const {
        engine_.ctr(keys_, counter_, offset / counter_.size(), bytes);
    }

private:
    const Engine& engine_;
    RoundKeys keys_;
    Secret counter_;
};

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

Seal ChunkSealer::seal(uint64_t number, InOut chunk, Phases& phases, Encoding encoding,
                       const std::function<void(ByteView)>& on_strip) {
    if (encoding == Encoding::zeros) return seal_of_zeros(number);
    Stopwatch watch;
    Seal seal;
    random_bytes(seal.salt);
    const Secret secrets = secrets_for(number, seal, encoding);
    std::optional<Keystream> keystream;
    if (gcm_) {
        gcm_->start(gcm_key(secrets), gcm_iv(secrets));
    } else {
        keystream.emplace(engine_.value(), secrets);
        poly1305_->start(ByteView(secrets).subspan(tag_key_at));
    }
    for (size_t at = 0; at < chunk.in.size(); at += strip_bytes) {
        const InOut strip = chunk.part(at, std::min(strip_bytes, chunk.in.size() - at));
        phases.mac_s += watch.lap();
        keystream ? keystream->apply(at, strip) : gcm_->add(strip);
        phases.cipher_s += watch.lap();
        if (poly1305_) poly1305_->add(strip.out);
        if (on_strip) on_strip(strip.out);
    }
    seal.tag = gcm_ ? gcm_->finish() : poly1305_->finish();
    phases.mac_s += watch.lap();
    return seal;
}

bool ChunkSealer::open(uint64_t number, const Seal& seal, InOut chunk, Phases& phases,
                       Encoding encoding) {
    if (encoding == Encoding::zeros) {
        return zeros_mac_ &&
               (seal == Seal() ||
                equal_in_constant_time(raw_bytes(seal_of_zeros(number)), raw_bytes(seal)));
    }
    Stopwatch watch;
    const Secret secrets = secrets_for(number, seal, encoding);
    if (gcm_) {
        const bool intact = gcm_->decrypt(gcm_key(secrets), gcm_iv(secrets), {}, chunk, seal.tag);
        phases.cipher_s += watch.lap();
        return intact;
    }
    const bool intact = has_tag(secrets, seal, chunk.in);
    phases.mac_s += watch.lap();
    if (intact) {
        Keystream(engine_.value(), secrets).apply(0, chunk);
    } else {
        std::ranges::fill(chunk.out, 0);
    }
    phases.cipher_s += watch.lap();
    return intact;
}

bool ChunkSealer::check(uint64_t number, const Seal& seal, InOut chunk, Phases& phases,
                        Encoding encoding) {
    if (gcm_ || encoding == Encoding::zeros) return open(number, seal, chunk, phases, encoding);
    const Stopwatch watch;
    const bool intact = has_tag(secrets_for(number, seal, encoding), seal, chunk.in);
    phases.mac_s += watch.seconds();
    return intact;
}

std::string ChunkSealer::text_for(uint64_t number, Encoding encoding) const {
    constexpr std::array names = {" plain",    " zstd",     " zeros",
                                  " shuffle2", " shuffle4", " shuffle8"};
    return label_ + std::to_string(number) +
           (names_encoding_ ? names.at(static_cast<size_t>(encoding)) : "");
}

Secret ChunkSealer::secrets_for(uint64_t number, const Seal& seal, Encoding encoding) {
    return hkdf_.derive(file_key_, seal.salt, text_for(number, encoding), secret_bytes);
}

/// A chunk of zeros has nothing to encrypt, and deriving its own key would take ten times as long.
Seal ChunkSealer::seal_of_zeros(uint64_t number) {
    Seal seal;
    const Digest mac = zeros_mac_.value().of(bytes_of(text_for(number, Encoding::zeros)));
    std::copy_n(mac.begin(), seal.tag.size(), seal.tag.begin());
    return seal;
}

bool ChunkSealer::has_tag(ByteView secrets, const Seal& seal, ByteView chunk) {
    poly1305_->start(secrets.subspan(tag_key_at));
    poly1305_->add(chunk);
    return equal_in_constant_time(poly1305_->finish(), seal.tag);
}

}  // namespace simeck
