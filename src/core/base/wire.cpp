#include "core/base/wire.hpp"

namespace simeck {

void put(WireWriter& wire, const Error& error) {
    wire.put(static_cast<uint8_t>(error.kind()));
    wire.put_text(error.what());
    wire.put_text(error.advice());
    wire.put(static_cast<uint8_t>(error.cure()));
    wire.put(error.error_number());
}

Error take_error(WireReader& wire) {
    return {static_cast<ErrorKind>(wire.take<uint8_t>()), wire.take_text(), wire.take_text(),
            static_cast<Cure>(wire.take<uint8_t>()), wire.take<int>()};
}

}  // namespace simeck
