#include "container/writing/structure.hpp"

#include "container/parser.hpp"
#include "core/base/text.hpp"

namespace simeck {
namespace {

/// The call is an argument of another program, and holds only what any reader of the file sees.
template <class Result, class... Arguments>
Result call_in_parser(const std::string& path, StructureCall call, const Arguments&... arguments) {
    Reporter silent;
    if (const auto answer = ask_parser(to_hex(to_wire(call, arguments...)), path, silent))
        return from_wire<Result>(*answer);
    throw Error(ErrorKind::system, "HDF5 crashed while it wrote " + quote(path),
                "check the disk, and the limit on memory");
}

}  // namespace

Bytes create_blank_structure(const std::string& path) {
    return call_in_parser<Bytes>(path, StructureCall::create_blank);
}

uint64_t structure_bytes(const Results& /*tables*/) {
    return round_up(bare_structure_bytes, 4 * KiB);
}

Bytes write_structure(const std::string& path, ByteView blank, const FileOutline& outline) {
    return call_in_parser<Bytes>(path, StructureCall::write, outline.descriptor,
                                 Bytes(blank.begin(), blank.end()), outline.file, outline.areas);
}

bool reads_back(const std::string& path, const Descriptor& descriptor) {
    return call_in_parser<bool>(path, StructureCall::read_back, descriptor);
}

}  // namespace simeck
