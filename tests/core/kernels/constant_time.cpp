// Run under valgrind. With the key and the data marked undefined, memcheck reports every branch and
// every address that depends on them.
#include <valgrind/memcheck.h>

#include <cstdio>

#include "core/engine/engine.hpp"

using namespace simeck;

namespace {

unsigned leaks_of(const Cipher& cipher, KernelChoice choice) {
    const Engine engine(cipher, choice);
    const unsigned before = VALGRIND_COUNT_ERRORS;

    Bytes key(cipher.key_bytes, 1);
    // Enough for several of the widest batches, with a part of one at each end.
    Bytes data(777 * cipher.block_bytes, 2);
    VALGRIND_MAKE_MEM_UNDEFINED(key.data(), key.size());
    VALGRIND_MAKE_MEM_UNDEFINED(data.data(), data.size());

    const RoundKeys keys = engine.expand(key);
    engine.ctr(keys, Bytes(cipher.block_bytes, 0), 3, ByteSpan(data).first(data.size() - 1));
    engine.encrypt_blocks(keys, data);
    engine.decrypt_blocks(keys, data);
    return VALGRIND_COUNT_ERRORS - before;
}

}  // namespace

int main() {
    // The control: this cipher's S-box is indexed by secrets, and the check must see that.
    const Cipher& leaky = parse_cipher("speck128/128-5r");
    bool passed = leaks_of(leaky, {Kernel::scalar}) > 0;
    std::printf("the control was %s\n", passed ? "caught" : "MISSED");

    for (const Cipher& cipher : ciphers()) {
        if (&cipher == &leaky || cipher.is_aead()) continue;
        std::vector<KernelChoice> choices = runnable_kernels(cipher);
        choices.emplace_back();
        for (const KernelChoice choice : choices) {
            const unsigned leaks = leaks_of(cipher, choice);
            std::printf("%s %s %s: %u leaks\n", cipher.name.data(), name_of(choice.kernel).data(),
                        name_of(choice.isa).data(), leaks);
            passed = passed && leaks == 0;
        }
    }
    return passed ? 0 : 1;
}
