#include "core/engine/engine.hpp"

#include <openssl/sha.h>

#include <cstring>
#include <fstream>

#include "core/base/text.hpp"
#include "random_bytes.hpp"
#include "support/catch.hpp"

using namespace simeck;

namespace {

Bytes unhex(const std::string& hex) {
    Bytes bytes;
    for (size_t i = 0; i < hex.size(); i += 2) bytes.push_back(std::stoi(hex.substr(i, 2), {}, 16));
    return bytes;
}

std::vector<std::vector<std::string>> read_vectors(const std::string& name) {
    std::ifstream file(SIMECK_SOURCE_DIR "/tests/data/" + name);
    std::vector<std::vector<std::string>> rows;
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with('#')) continue;
        const auto fields = split(line, ' ');
        rows.emplace_back(fields.begin(), fields.end());
    }
    REQUIRE(rows.size() >= 8);
    return rows;
}

std::string describe(const Engine& engine, KernelChoice choice) {
    return std::string(engine.cipher().name) + " " + std::string(name_of(choice.kernel)) + " " +
           std::string(name_of(choice.isa));
}

/// Every fixed kernel, and `auto` on every ISA and on its own choice of them.
std::vector<KernelChoice> all_choices(const Cipher& cipher) {
    std::vector<KernelChoice> choices = runnable_kernels(cipher);
    for (const KernelChoice choice : runnable_kernels(cipher)) {
        if (choice.kernel == Kernel::lanes) choices.push_back({Kernel::automatic, choice.isa});
    }
    choices.emplace_back();
    return choices;
}

Isa widest_isa() {
    return runnable_kernels(ciphers()[0]).back().isa;
}

std::string auto_choice(std::string_view cipher, size_t bytes) {
    const KernelChoice choice = Engine(parse_cipher(cipher)).choice_for(bytes);
    return std::string(name_of(choice.kernel)) + " " + std::string(name_of(choice.isa));
}

size_t register_bytes(Isa isa) {
    if (isa == Isa::automatic) isa = widest_isa();
    return isa == Isa::avx512 ? 64 : isa == Isa::avx2 ? 32 : isa == Isa::portable ? 8 : 16;
}

/// The bytes of one batch; for an adaptive kernel, of its widest.
size_t batch_bytes(const Cipher& cipher, KernelChoice choice) {
    const size_t pair = 2 * register_bytes(choice.isa) * (cipher.block_bytes == 6 ? 3 : 4) / 4;
    switch (choice.kernel) {
        case Kernel::scalar:
            return cipher.block_bytes;
        case Kernel::lanes1:
            return pair;
        case Kernel::lanes2:
            return 2 * pair;
        case Kernel::lanes3:
            return 3 * pair;
        case Kernel::lanes4:
        case Kernel::lanes:
            return 4 * pair;
        default:
            return 8 * pair;
    }
}

/// A message, and what the scalar kernel makes of it.
struct Reference {
    Reference(const Cipher& cipher, size_t size, unsigned rounds)
        : scalar(cipher, {Kernel::scalar}),
          keys(scalar.expand_reduced(random_bytes(cipher.key_bytes, 1), rounds)),
          plaintext(random_bytes(size / cipher.block_bytes * cipher.block_bytes, 2)),
          ecb(plaintext) {
        scalar.encrypt_blocks(keys, ecb);
        start_at(Bytes(cipher.block_bytes));
    }

    void start_at(const Bytes& first_counter) {
        iv = first_counter;
        ctr = plaintext;
        scalar.ctr(keys, iv, 0, ctr);
    }

    /// Whether `call` turns `size` bytes of `from` into `to`, and touches no byte around them:
    /// in place, and from a buffer of another alignment.
    template <class Call>
    static bool turns(const Bytes& from, const Bytes& to, size_t start, size_t size,
                      size_t misalignment, Call call) {
        constexpr size_t guard = 64;
        alignas(64) static thread_local uint8_t space[1 << 15];
        static const Bytes untouched(guard, 0xa5);
        uint8_t* data = space + guard + misalignment;
        std::memcpy(data - guard, untouched.data(), guard);
        std::memcpy(data + size, untouched.data(), guard);
        const auto is_right = [&] {
            return std::memcmp(data, to.data() + start, size) == 0 &&
                   std::memcmp(data - guard, untouched.data(), guard) == 0 &&
                   std::memcmp(data + size, untouched.data(), guard) == 0;
        };
        std::memcpy(data, from.data() + start, size);
        call(ByteSpan(data, size));
        if (!is_right()) return false;
        std::memset(data, 0x5a, size);
        call(InOut{{from.data() + start, size}, {data, size}});
        return is_right();
    }

    [[nodiscard]] bool same_ctr(const Engine& engine, size_t first_block, size_t size,
                                size_t misalignment = 0) const {
        return turns(plaintext, ctr, first_block * iv.size(), size, misalignment,
                     [&](InOut data) { engine.ctr(keys, iv, first_block, data); });
    }

    [[nodiscard]] bool same_ecb(const Engine& engine, size_t size, size_t misalignment = 0) const {
        size -= size % iv.size();
        return turns(plaintext, ecb, 0, size, misalignment,
                     [&](InOut data) { engine.encrypt_blocks(keys, data); }) &&
               turns(ecb, plaintext, 0, size, misalignment,
                     [&](InOut data) { engine.decrypt_blocks(keys, data); });
    }

    Engine scalar;
    RoundKeys keys;
    Bytes plaintext;
    Bytes ecb;
    Bytes iv;
    Bytes ctr;
};

/// Calls `check(reference, engine, batch bytes)` for every cipher and kernel.
template <class Check>
void for_every_kernel(Check check) {
    for (const Cipher& cipher : ciphers()) {
        if (cipher.is_aead()) continue;
        Reference reference(cipher, 24 * KiB, cipher.rounds);
        for (const KernelChoice choice : all_choices(cipher)) {
            const Engine engine(cipher, choice);
            INFO(describe(engine, choice));
            check(reference, engine, batch_bytes(cipher, choice));
        }
    }
}

}  // namespace

TEST_CASE("every kernel gives the designers' vectors") {
    for (const auto& row : read_vectors("blocks.txt")) {
        const Cipher& cipher = parse_cipher(row[0]);
        for (const KernelChoice choice : runnable_kernels(cipher)) {
            CAPTURE(cipher.name, name_of(choice.kernel), name_of(choice.isa));
            const Engine engine(cipher, choice);
            const RoundKeys keys = engine.expand(unhex(row[1]));
            Bytes block = unhex(row[2]);
            engine.encrypt_blocks(keys, block);
            CHECK(to_hex(block) == row[3]);
            engine.decrypt_blocks(keys, block);
            CHECK(to_hex(block) == row[2]);
        }
    }
}

TEST_CASE("every kernel gives the CTR vectors") {
    for (const auto& row : read_vectors("ctr.txt")) {
        const Cipher& cipher = parse_cipher(row[0]);
        Bytes plaintext(std::stoul(row[3]));
        for (size_t i = 0; i < plaintext.size(); ++i) plaintext[i] = i % 251;
        for (const KernelChoice choice : runnable_kernels(cipher)) {
            CAPTURE(cipher.name, name_of(choice.kernel), name_of(choice.isa), row[2]);
            const Engine engine(cipher, choice);
            Bytes data = plaintext;
            engine.ctr(engine.expand(unhex(row[1])), unhex(row[2]), 0, data);
            Bytes digest(SHA256_DIGEST_LENGTH);
            SHA256(data.data(), data.size(), digest.data());
            CHECK(to_hex(digest) == row[4]);
            CHECK(engine.passes_known_answers());
        }
    }
}

TEST_CASE("every kernel equals scalar at every length around its batch") {
    for_every_kernel([](const Reference& reference, const Engine& engine, size_t batch) {
        const size_t block = engine.cipher().block_bytes;
        std::vector<size_t> wrong;
        for (size_t size = 0; size <= 5 * batch + block; ++size) {
            const bool near_edge = (size + block) % batch <= 2 * block;
            if (size > batch && !near_edge && size % (7 * block) != 0) continue;
            if (!reference.same_ctr(engine, 0, size, size % 61)) wrong.push_back(size);
            if (size % block == 0 && !reference.same_ecb(engine, size, size % 61)) {
                wrong.push_back(size);
            }
        }
        CAPTURE(wrong);
        CHECK(wrong.empty());
    });
}

TEST_CASE("every kernel equals scalar at every number of batches up to twenty") {
    for_every_kernel([](const Reference& reference, const Engine& engine, size_t batch) {
        std::vector<size_t> wrong;
        for (size_t batches = 1; batches <= 20; ++batches) {
            // The first counter goes through the steps that `sliced` tells apart.
            const size_t first_block = batches % 4 * batch / engine.cipher().block_bytes;
            if (!reference.same_ctr(engine, first_block, batches * batch)) wrong.push_back(batches);
        }
        CAPTURE(wrong);
        CHECK(wrong.empty());
    });
}

TEST_CASE("every kernel equals scalar at every alignment") {
    for_every_kernel([](const Reference& reference, const Engine& engine, size_t batch) {
        std::vector<size_t> wrong;
        for (size_t offset = 0; offset < 64; ++offset) {
            if (!reference.same_ctr(engine, 0, batch + 1, offset) ||
                !reference.same_ecb(engine, batch, offset))
                wrong.push_back(offset);
        }
        CAPTURE(wrong);
        CHECK(wrong.empty());
    });
}

TEST_CASE("every kernel equals scalar from every counter of a batch, across carries") {
    for (const Cipher& cipher : ciphers()) {
        if (cipher.is_aead()) continue;
        Reference reference(cipher, 8 * KiB, cipher.rounds);
        // The carry goes into the left word, and then off the end of the block.
        for (const size_t full_bytes : {cipher.block_bytes / 2, cipher.block_bytes}) {
            Bytes iv = random_bytes(cipher.block_bytes, 3);
            std::fill_n(iv.begin(), full_bytes, 0xff);
            iv[0] = 0x13;
            reference.start_at(iv);
            for (const KernelChoice choice : all_choices(cipher)) {
                const Engine engine(cipher, choice);
                INFO(describe(engine, choice));
                const size_t batch = batch_bytes(cipher, choice);
                const size_t carry = 0x100 - iv[0];
                std::vector<size_t> wrong;
                for (size_t back = 0; back <= std::min(carry, batch / iv.size()); ++back) {
                    if (!reference.same_ctr(engine, carry - back, batch + 1)) wrong.push_back(back);
                }
                CAPTURE(wrong);
                CHECK(wrong.empty());
                CHECK(reference.same_ctr(engine, 0, reference.plaintext.size()));
            }
        }
    }
}

TEST_CASE("a first block beyond 32 bits is added to the whole counter") {
    const Engine engine(parse_cipher("speck128/128"));
    const RoundKeys keys = engine.expand(Bytes(16, 1));
    Bytes keystream(16);
    engine.ctr(keys, unhex("0200000000000080ff00000000000000"), 0xffffffffffffffff, keystream);
    engine.decrypt_blocks(keys, keystream);
    CHECK(to_hex(keystream) == "01000000000000800001000000000000");

    const Engine small(parse_cipher("simeck48/96"));
    const RoundKeys small_keys = small.expand(Bytes(12, 1));
    keystream = Bytes(6);
    small.ctr(small_keys, unhex("ffffff000000"), 0x0007020000000001, keystream);
    small.decrypt_blocks(small_keys, keystream);
    CHECK(to_hex(keystream) == "000000010002");
}

TEST_CASE("every kernel equals scalar with fewer rounds") {
    for (const Cipher& cipher : ciphers()) {
        if (cipher.is_aead()) continue;
        for (const unsigned rounds : {1U, 2U, 3U, 4U, 5U, cipher.rounds - 1}) {
            const Reference reference(cipher, 3 * KiB, rounds);
            for (const KernelChoice choice : all_choices(cipher)) {
                const Engine engine(cipher, choice);
                INFO(describe(engine, choice) << " with " << rounds << " rounds");
                CHECK(reference.same_ctr(engine, 0, 3 * KiB));
                CHECK(reference.same_ecb(engine, 3 * KiB));
            }
        }
    }
}

TEST_CASE("one round of Simeck is one Feistel step") {
    const Engine engine(parse_cipher("simeck32/64"));
    // x = 0x0021, so f(x) = (0x0021 & 0x0420) ^ 0x0042 = 0x0062.
    Bytes block = unhex("00102100");
    engine.encrypt_blocks(engine.expand_reduced(unhex("0001ffffffffffff"), 1), block);
    CHECK(to_hex(block) == "21006211");
}

TEST_CASE("a witness gives the same bytes from another kernel") {
    for_every_kernel([](const Reference& reference, const Engine& engine, size_t batch) {
        const Engine witness = engine.witness();
        for (const size_t size : {size_t{1}, batch / 2, batch, batch + 1, 9 * batch - 1}) {
            CAPTURE(size);
            CHECK(witness.choice_for(size).kernel != engine.choice_for(size).kernel);
            CHECK(reference.same_ctr(witness, 5, size));
        }
    });
}

TEST_CASE("auto takes lanes for a short message and sliced for a long one") {
    const Engine engine(parse_cipher("simeck64/128"));
    CHECK(engine.choice_for(16).kernel == Kernel::lanes1);
    CHECK(engine.choice_for(256 * KiB).kernel == Kernel::sliced);
    CHECK(engine.choice_for(256 * KiB).isa == widest_isa());
    CHECK(Engine(parse_cipher("speck128/128")).choice_for(256 * KiB).kernel == Kernel::lanes4);
}

TEST_CASE("auto chooses the ISA by cipher and length") {
    CHECK(auto_choice("simeck64/128", 8) == "scalar portable");
    const Isa widest = widest_isa();
    if (widest == Isa::sse2) CHECK(auto_choice("speck128/128-5r", MiB) == "lanes4 portable");
    if (widest != Isa::avx2 && widest != Isa::avx512) return;

    CHECK(auto_choice("simeck64/128", 16) == "lanes1 portable");
    CHECK(auto_choice("simeck64/128", 24) == "lanes1 avx2");
    CHECK(auto_choice("simeck64/128", 32) == "lanes1 sse2");
    CHECK(auto_choice("simeck64/128", 64) == "lanes1 avx2");
    CHECK(auto_choice("speck128/128", 48) == "lanes3 portable");
    CHECK(auto_choice("speck128/128", 192) == "lanes3 avx2");
    CHECK(auto_choice("speck128/128-5r", MiB) == "lanes4 avx2");
    if (widest != Isa::avx512) return;

    CHECK(auto_choice("simeck64/128", 65) == "lanes1 avx512");
    CHECK(auto_choice("simeck64/128", 192) == "lanes2 avx512");
    CHECK(auto_choice("simeck64/128", 768) == "lanes3 avx512");
    CHECK(auto_choice("simeck64/128", 769) == "sliced avx512");
    CHECK(auto_choice("speck128/128", MiB) == "lanes4 avx512");
}

TEST_CASE("a named ISA runs at every length, and a named kernel takes the widest") {
    for (const Cipher& cipher : ciphers()) {
        if (cipher.is_aead()) continue;
        for (const KernelChoice choice : all_choices(cipher)) {
            if (choice.kernel == Kernel::scalar || choice.isa == Isa::automatic) continue;
            const Engine named(cipher, choice);
            const Engine unnamed(cipher, {choice.kernel});
            INFO(describe(named, choice));
            for (const size_t size : {0, 1, 16, 32, 48, 64, 192, 1024, 1 << 20}) {
                CAPTURE(size);
                CHECK(named.choice_for(size).isa == choice.isa);
                if (choice.kernel != Kernel::automatic) {
                    CHECK(unnamed.choice_for(size).isa == widest_isa());
                }
            }
        }
    }
}

TEST_CASE("at every length, auto's witness runs another kernel to the same bytes") {
    for (const Cipher& cipher : ciphers()) {
        if (cipher.is_aead()) continue;
        const Reference reference(cipher, 3 * KiB, cipher.rounds);
        const Engine engine(cipher);
        const Engine witness = engine.witness();
        std::vector<size_t> wrong;
        for (size_t size = 0; size <= 2 * KiB; size += cipher.block_bytes) {
            if (witness.choice_for(size).kernel == engine.choice_for(size).kernel ||
                !reference.same_ctr(witness, 0, size))
                wrong.push_back(size);
        }
        CAPTURE(cipher.name, wrong);
        CHECK(wrong.empty());
        CHECK(witness.passes_known_answers());
    }
}

TEST_CASE("names are read as people type them") {
    CHECK(parse_cipher(" Simeck64_128").name == "simeck64/128");
    CHECK(parse_cipher("SPECK128-128-5R").rounds == 5);
    CHECK(parse_cipher("aes_256/gcm").is_aead());
    CHECK(parse_kernel("Lanes3", "kernel") == Kernel::lanes3);
    CHECK(parse_isa("AVX512", "isa") == Isa::avx512);
    CHECK(failure_of([] { parse_cipher("simeck"); }) == ErrorKind::usage);
    CHECK(failure_of([] { parse_kernel("lanes5", "kernel"); }) == ErrorKind::usage);
    CHECK(failure_of([] { parse_isa("", "isa"); }) == ErrorKind::usage);
}

TEST_CASE("what a cipher or the machine lacks is refused") {
    const Cipher& aes = parse_cipher("aes-256-gcm");
    CHECK(runnable_kernels(aes).empty());
    CHECK(failure_of([&] { Engine{aes}; }) == ErrorKind::usage);
    CHECK(failure_of([] { Engine(parse_cipher("speck128/128"), {Kernel::sliced}); }) ==
          ErrorKind::usage);
    const bool has_sse2 = failure_of([] { require_isa(Isa::sse2); }) == std::nullopt;
    CHECK(failure_of([&] {
              Engine(ciphers()[0], {Kernel::scalar, has_sse2 ? Isa::neon : Isa::sse2});
          }) == ErrorKind::usage);

    const Engine engine(ciphers()[0]);
    const RoundKeys keys = engine.expand(Bytes(16));
    Bytes data(12);
    CHECK(failure_of([&] { (void)engine.expand(Bytes(15)); }) == ErrorKind::usage);
    CHECK(failure_of([&] { (void)engine.expand_reduced(Bytes(16), 0); }) == ErrorKind::usage);
    CHECK(failure_of([&] { (void)engine.expand_reduced(Bytes(16), 45); }) == ErrorKind::usage);
    CHECK(failure_of([&] { engine.ctr(keys, Bytes(7), 0, data); }) == ErrorKind::usage);
    CHECK(failure_of([&] { engine.encrypt_blocks(keys, data); }) == ErrorKind::usage);
}

TEST_CASE("OpenMP threads share an engine and its keys") {
    for (const Cipher& cipher : ciphers()) {
        if (cipher.is_aead()) continue;
        const Reference reference(cipher, 48 * KiB, cipher.rounds);
        const Engine engine(cipher);
        const size_t blocks = 6 * KiB / cipher.block_bytes;
        int threads = 0;
        int right = 0;
#pragma omp parallel num_threads(4) reduction(+ : threads, right)
        {
            ++threads;
#pragma omp for schedule(static)
            for (size_t piece = 0; piece < 8; ++piece) {
                right += reference.same_ctr(engine, piece * blocks, 6 * KiB) ? 1 : 0;
            }
        }
        CHECK(threads == 4);
        CHECK(right == 8);
    }
}

// Hidden, since only the runs that pick a CPU or a build know the answer.
TEST_CASE("the best ISA is the expected one", "[.isa]") {
    const char* expected = std::getenv("SIMECK_EXPECT_ISA");
    REQUIRE(expected != nullptr);
    CHECK(name_of(Engine(ciphers()[0]).choice_for(MiB).isa) == expected);
}
