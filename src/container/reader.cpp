#include "container/reader.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "container/input.hpp"
#include "core/base/page_buffer.hpp"
#include "core/base/text.hpp"

namespace simeck {
namespace {

Error damaged(const std::string& cause, bool has_more) {
    return has_more ? Error(ErrorKind::damaged, cause, Cure::salvage)
                    : Error(ErrorKind::damaged, cause, "restore it from another copy");
}

/// Whether the disk has lost these bytes, rather than failed to deliver them just now.
bool is_bad_sector(const Error& error) {
    return error.error_number() == EIO || error.error_number() == EBADMSG;
}

}  // namespace

ContainerLayout inspect_container(const File& file, Reporter& reporter, OnDamage on_damage) {
    ContainerLayout layout = read_layout(file, reporter);
    if (layout.mac == Digest{}) {
        throw Error(ErrorKind::damaged, quote(file.path()) + " is an unfinished container",
                    Cure::resume);
    }
    if (layout.cut_short && on_damage == OnDamage::stop) {
        const uint64_t first_chunk = std::min(layout.header.chunk_size, layout.header.data_bytes);
        throw damaged(quote(file.path()) + " was cut short",
                      layout.data.ciphertext.present_end(file.size()) >= first_chunk &&
                          layout.data.seals.present_end(file.size()) >=
                              std::min<uint64_t>(first_chunk, sizeof(Seal)));
    }
    return layout;
}

Secret unlock_container(const ContainerLayout& layout, std::span<const Credential> keys,
                        const std::string& path) {
    Secret file_key = open_slots(layout.slots, keys, path);
    if (!equal_in_constant_time(layout.header.mac(file_key), layout.mac)) {
        throw Error(ErrorKind::damaged,
                    "the header of " + quote(path) + " is damaged or was tampered with",
                    "restore it from another copy");
    }
    return file_key;
}

ContainerReader ContainerReader::open(const std::string& path, std::span<const Credential> keys,
                                      Reporter& reporter, OnDamage on_damage, KernelChoice kernel) {
    File file = open_hdf5_input(path);
    ContainerLayout layout = inspect_container(file, reporter, on_damage);
    const Secret file_key = unlock_container(layout, keys, path);
    const Cipher& cipher = *layout.header.cipher;
    if (cipher.is_weak()) {
        reporter.warn(fmt::format("{} uses {}, which is weak; encrypt its content anew",
                                  quote(path), cipher.name));
    }
    return {std::move(file), std::move(layout), file_key, container_engine(cipher, kernel),
            on_damage};
}

ContainerReader::ContainerReader(File file, ContainerLayout layout, ByteView file_key,
                                 const std::optional<Engine>& engine, OnDamage on_damage)
    : file_(std::move(file)),
      layout_(std::move(layout)),
      file_key_(file_key.begin(), file_key.end()),
      engine_(engine),
      on_damage_(on_damage) {}

size_t ContainerReader::read_at(Stream stream, uint64_t offset, ByteSpan buffer,
                                std::vector<Range>* lost) const {
    const uint64_t length = header().bytes(stream);
    if (offset >= length || buffer.empty()) return 0;
    buffer = buffer.first(std::min<uint64_t>(buffer.size(), length - offset));
    const uint64_t end = offset + buffer.size();
    const uint64_t chunks_end = divide_up(end, header().chunk_size);

    ChunkSealer opener = sealer(stream);
    PageBuffer edge;
    Phases unused;
    try {
        for (uint64_t number = offset / header().chunk_size; number < chunks_end;) {
            for (const Seal& seal :
                 read_seals(stream, {number, std::min<uint64_t>(chunks_end - number, 1024)})) {
                // A chunk that is wanted whole is decrypted where it is wanted, unless that starts
                // inside a cache line: the kernel copies there at half the speed.
                const Range chunk = header().bytes_of_chunks(stream, {number, 1});
                const bool is_in_place =
                    chunk.first >= offset && chunk.end() <= end &&
                    reinterpret_cast<uintptr_t>(&buffer[chunk.first - offset]) % 64 == 0;
                const ByteSpan bytes = is_in_place
                                           ? buffer.subspan(chunk.first - offset, chunk.count)
                                           : edge.first(chunk.count);
                read_ciphertext(stream, chunk.first, bytes);
                if (!opener.open(number, seal, bytes, unused)) {
                    if (lost == nullptr || on_damage_ == OnDamage::stop)
                        throw damage_error(stream, number);
                    append_range(*lost, chunk);
                }
                const uint64_t first = std::max(offset, chunk.first);
                if (!is_in_place)
                    std::copy_n(&bytes[first - chunk.first], std::min(end, chunk.end()) - first,
                                &buffer[first - offset]);
                ++number;
            }
        }
    } catch (...) {
        std::fill(buffer.begin(), buffer.end(), 0);
        throw;
    }
    return buffer.size();
}

std::optional<Tree> ContainerReader::read_tree(std::vector<Range>* lost) const {
    if (header().index_bytes > Tree::largest_index) {
        throw Error(ErrorKind::usage,
                    "the index of " + quote(file_.path()) + " is larger than 4 GiB",
                    foreign_index_hint);
    }
    if (lost != nullptr && layout_.cut_short &&
        !layout_.index.ciphertext.lies_inside(file_.size())) {
        // No memory is taken for a length that the file does not back.
        lost->push_back({0, header().index_bytes});
        return {};
    }
    Bytes index(header().index_bytes);
    read_at(Stream::index, 0, index, lost);
    if (lost != nullptr && !lost->empty()) return {};
    Tree tree = Tree::decode(index);
    if (tree.data_bytes() != header().data_bytes) {
        throw Error(ErrorKind::damaged,
                    "the index of " + quote(file_.path()) + " does not match its data",
                    foreign_index_hint);
    }
    return tree;
}

bool ContainerReader::has_index_of(const Tree& tree) const {
    bool is_same = header().index_bytes == tree.index_bytes();
    std::vector<Range> lost;
    Bytes stored;
    tree.encode_in_pieces(header().chunk_size, [&](uint64_t offset, ByteSpan piece) {
        stored.resize(piece.size());
        read_at(Stream::index, offset, stored, &lost);
        is_same = is_same && text_of(stored) == text_of(piece);
    });
    return is_same && lost.empty();
}

void ContainerReader::read_ciphertext(Stream stream, uint64_t offset, ByteSpan buffer,
                                      const ReadAt& read_at) const {
    read_stored(layout_.storage(stream).ciphertext, offset, buffer, read_at);
}

std::vector<Seal> ContainerReader::read_seals(Stream stream, Range chunks) const {
    std::vector<Seal> seals(chunks.count);
    read_stored(layout_.storage(stream).seals, chunks.first * sizeof(Seal),
                bytes_of_seals(std::span(seals)));
    return seals;
}

ChunkSealer ContainerReader::sealer(Stream stream) const {
    return {header(), stream, file_key_, engine_};
}

Error ContainerReader::damage_error(Stream stream, uint64_t chunk) const {
    const Range bytes = header().bytes_of_chunks(stream, {chunk, 1});
    return damaged(fmt::format("{} is damaged or was tampered with, in bytes {} to {} of its {}",
                               quote(file_.path()), bytes.first, bytes.end() - 1, name_of(stream)),
                   header().chunks(Stream::data) > (stream == Stream::data ? 1 : 0));
}

/// What lies past a cut, or on a bad sector in a salvage, comes as zeros and fails its tag.
void ContainerReader::read_stored(const Storage& storage, uint64_t position, ByteSpan buffer,
                                  const ReadAt& read_at) const {
    constexpr size_t page = 4 * KiB;
    const ReadAt plain = [this](uint64_t offset, ByteSpan part) {
        return file_.read_at(offset, part);
    };
    try {
        if (!storage.read(read_at ? read_at : plain, position, buffer) && !layout_.cut_short)
            throw input_changed_error(file_.path());
    } catch (const Error& error) {
        if (!is_bad_sector(error)) throw;
        if (on_damage_ != OnDamage::salvage) {
            throw Error(error.kind(), error.what(), error.advice(), Cure::salvage_bad_disk,
                        error.error_number());
        }
        if (buffer.size() <= page) return std::fill(buffer.begin(), buffer.end(), 0);
        // A bad sector should cost only its own page.
        for (size_t at = 0; at < buffer.size(); at += page) {
            read_stored(storage, position + at,
                        buffer.subspan(at, std::min(page, buffer.size() - at)));
        }
    }
}

}  // namespace simeck
