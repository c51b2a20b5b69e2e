#include "container/signature.hpp"

#include "core/base/text.hpp"
#include "core/keys/ssh_signing.hpp"

namespace simeck {
namespace {

constexpr uint64_t text_room = sizeof(uint32_t) + Signer::longest_signature;

Bytes hashes_in(const Signature& signature) {
    WireWriter wire;
    for (const auto* list : {&signature.pages, &signature.index_chunks}) {
        for (const Digest& hash : *list) wire.put(hash);
    }
    return std::move(wire.bytes);
}

}  // namespace

uint64_t Signature::bytes_for(const Header& header, uint64_t data_table_bytes) {
    return text_room + sizeof(Digest) * (divide_up(data_table_bytes, table_page_bytes) +
                                         header.chunks(Stream::index));
}

void Signature::require_room(const Header& header) {
    if (bytes_for(header, header.chunks(Stream::data) * table_row_bytes) <=
        Descriptor::largest_small_section)
        return;
    throw Error(ErrorKind::usage, "a signature covers at most 2 billion chunks",
                Cure::larger_chunks);
}

std::optional<Signature> Signature::read(Recovery& recovery, const Descriptor& descriptor) {
    if (!descriptor.packaging.is_signed) return {};
    const StoredSection section = descriptor.first(SectionKind::signature);
    Bytes bytes(section.addresses.count);
    if (recovery.read(descriptor.copies(SectionKind::signature),
                      Proof::by_checksum(section.checksum), bytes) == Recovery::Found::nowhere)
        return {};
    WireReader wire(bytes);
    const auto length = wire.take<uint32_t>();
    Signature signature{
        std::string(text_of(wire.take_raw(Signer::longest_signature)).substr(0, length))};
    signature.pages.resize(
        divide_up(descriptor.first(SectionKind::data_table).addresses.count, table_page_bytes));
    signature.index_chunks.resize(descriptor.header.chunks(Stream::index));
    for (auto* list : {&signature.pages, &signature.index_chunks}) {
        for (Digest& hash : *list) wire.take_into(hash);
    }
    return signature;
}

std::string Signature::message(const Descriptor& descriptor) const {
    return descriptor.header.text() + "mac=" + to_hex(descriptor.mac) +
           "\nhashes=" + to_hex(sha256(hashes_in(*this))) + "\n";
}

Bytes Signature::encode() const {
    WireWriter wire;
    wire.put(static_cast<uint32_t>(text.size()));
    wire.put_raw(bytes_of(text));
    wire.bytes.resize(text_room);
    wire.put_raw(hashes_in(*this));
    return std::move(wire.bytes);
}

Proof Signature::proof_of_hashes(size_t place) const {
    return {[hash = pages.at(place)](ByteView bytes) { return sha256(bytes) == hash; }};
}

}  // namespace simeck
