#include "core/base/wire.hpp"

namespace simeck {

void put(WireWriter& wire, const Error& error) {
    wire.put(static_cast<uint8_t>(error.code()));
    wire.put_text(error.what());
    wire.put_text(error.hint());
}

Error take_error(WireReader& wire) {
    const auto code = static_cast<Exit>(wire.take<uint8_t>());
    const std::string cause = wire.take_text();
    return {code, cause, wire.take_text()};
}

}  // namespace simeck
