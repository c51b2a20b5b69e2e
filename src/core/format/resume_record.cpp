#include "core/format/resume_record.hpp"

namespace simeck {
namespace {

/// The number rises with each release whose records differ. No flipped bit makes it an earlier one.
constexpr std::string_view record_magic = "simeck-resume/4\n";

Digest record_mac(ByteView body, ByteView file_key) {
    return Hmac(Hkdf().derive(file_key, {}, "simeck-mpi/1 resume", 32)).of(body);
}

}  // namespace

Bytes ResumeRecord::encode(ByteView file_key) const {
    WireWriter wire;
    wire.put_raw(bytes_of(record_magic));
    wire.put(*this);
    wire.put_raw(record_mac(wire.bytes, file_key));
    return std::move(wire.bytes);
}

ResumeRecord ResumeRecord::decode(ByteView file) {
    WireReader wire(file, "the resume record");
    if (text_of(wire.take_raw(record_magic.size())) != record_magic)
        wire.fail("it is not one, or is of a newer version");
    auto record = wire.take<ResumeRecord>();
    wire.take_raw(sizeof(Digest));
    if (!wire.at_end()) wire.fail("it has bytes after its end");
    return record;
}

bool ResumeRecord::is_authentic(ByteView file, ByteView file_key) {
    if (file.size() < sizeof(Digest)) return false;
    const ByteView body = file.first(file.size() - sizeof(Digest));
    return equal_in_constant_time(record_mac(body, file_key), file.last(sizeof(Digest)));
}

}  // namespace simeck
