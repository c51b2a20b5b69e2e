// xxHash takes the vectors that this file's flags allow, and all of its functions are private here.
#include <xxhash.h>

#include "container/checksum/checksum.hpp"

void simeck::add_to_checksum_avx2(void* state, const uint8_t* bytes, size_t size) {
    XXH3_64bits_update(static_cast<XXH3_state_t*>(state), bytes, size);
}
