#pragma once

#include <functional>

#include "core/engine/engine.hpp"
#include "study/analyze/analysis.hpp"

namespace simeck {

/// One of our ciphers, stopped after `rounds` rounds.
class CipherSubject : public Subject {
public:
    /// Throws a usage error for AES-GCM, whose block cipher only OpenSSL can reach.
    CipherSubject(const Cipher& cipher, unsigned rounds, KernelChoice choice = {});

    [[nodiscard]] const Cipher& cipher() const override { return engine_.cipher(); }
    void set_key(ByteView key) override { keys_ = engine_.expand_reduced(key, rounds_); }
    void encrypt_blocks(ByteSpan blocks) const override { engine_.encrypt_blocks(keys_, blocks); }
    void ctr(ByteView iv, uint64_t first_block, ByteSpan data) const override {
        engine_.ctr(keys_, iv, first_block, data);
    }

private:
    Engine engine_;
    unsigned rounds_;
    RoundKeys keys_;
};

/// Runs every test. The table `tests` holds the verdicts, `skipped` names any test that the message
/// is unfit for, and the other tables and the images are the data behind the figures.
Results analyze(Subject& subject, Message& message, uint64_t seed, Reporter& reporter);

/// The verdicts of a `tests` table, cut down and rounded for a reader.
Table readable_verdicts(const Table& tests);

/// The overall verdict, in words.
std::string conclusion_of(const Results& results);

/// Hands `write` the keystream of the seed's key and counter, until it has had `bytes` or refuses.
void stream_keystream(Subject& subject, uint64_t seed, uint64_t bytes,
                      const std::function<bool(ByteView)>& write);

}  // namespace simeck
