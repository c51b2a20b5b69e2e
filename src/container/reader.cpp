#include "container/reader.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "container/input.hpp"
#include "container/spare.hpp"
#include "core/base/page_buffer.hpp"
#include "core/base/text.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

Error damaged(const std::string& cause, bool has_more) {
    return has_more ? Error(ErrorKind::damaged, cause, Cure::salvage)
                    : Error(ErrorKind::damaged, cause, "restore it from another copy");
}

Error bad_disk_error(const Error& error) {
    return {error.kind(), error.what(), error.advice(), Cure::salvage_bad_disk,
            error.error_number()};
}

/// Version 2 loses nothing with its spare, or with the unused bytes that end its ciphertext.
bool has_lost_data_to_cut(const ContainerLayout& layout, uint64_t file_size) {
    if (!layout.cut_short || layout.header.version == 1) return layout.cut_short;
    const Storage& ciphertext = layout.data.ciphertext;
    return !layout.data.table.lies_inside(file_size) || !layout.data.seals.lies_inside(file_size) ||
           !layout.index.ciphertext.lies_inside(file_size) ||
           ciphertext.present_end(file_size) + 16 * KiB < ciphertext.size();
}

/// Whether a salvage would recover anything.
bool has_chunk_before_cut(const File& file, const ContainerLayout& layout) {
    const uint64_t present = layout.data.ciphertext.present_end(file.size());
    const uint64_t seals = layout.data.seals.present_end(file.size()) / sizeof(Seal);
    if (layout.header.data_bytes == 0) return true;
    if (layout.header.version == 1)
        return seals > 0 && present >= std::min(layout.header.chunk_size, layout.header.data_bytes);
    for (uint64_t first = 0; first < seals; first += KiB) {
        throw_if_stopped();
        for (const ChunkRecord& record :
             read_table_copy(file, layout, /*is_spare=*/false, Stream::data,
                             {first, std::min(KiB, seals - first)})) {
            if (!record.damaged && record.offset + record.size <= present) return true;
        }
    }
    return false;
}

/// A stopped rekey, or an old copy of the file's end, leaves a spare whose slots are whole but
/// differ. It is of no use to these keys unless one of them opens it.
void check_spare_admits(const File& file, ContainerLayout& layout,
                        std::span<const Credential> keys) {
    if (!layout.flaws.empty()) return;
    const SlotTable spare = read_spare_slots(file, layout);
    const auto opens = [&](const Credential& key) { return opens_a_slot(spare, key); };
    if (spare == layout.slots || std::any_of(keys.begin(), keys.end(), opens)) return;
    layout.flaws.push_back({true, "key slots", {layout.spare.offset(), sizeof(SlotTable)}});
}

void warn_of_flaw(Reporter& reporter, const File& file, const std::string& part) {
    reporter.warn(
        fmt::format("{} is damaged in {}, and the other copy stands in where it can; "
                    "'verify' lists all the damage",
                    quote(file.path()), part));
}

}  // namespace

ContainerLayout inspect_container(const File& file, Reporter& reporter, OnDamage on_damage) {
    ContainerLayout layout = read_layout(file, reporter);
    if (layout.mac == Digest{}) throw unfinished_container_error(file.path());
    if (on_damage == OnDamage::stop && has_lost_data_to_cut(layout, file.size()))
        throw damaged(quote(file.path()) + " was cut short", has_chunk_before_cut(file, layout));
    for (const std::string& warning : layout.warnings)
        reporter.warn(quote(file.path()) + ": " + warning);
    // Where reading goes on, the flaws are among the findings.
    if (!layout.flaws.empty() && on_damage != OnDamage::go_on)
        warn_of_flaw(reporter, file, describe(layout.flaws[0]));
    return layout;
}

Secret unlock_container(const ContainerLayout& layout, std::span<const Credential> keys,
                        const std::string& path) {
    Secret file_key = open_slots(layout.slots, keys, path, layout.lost_slots > 0);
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
    if (layout.header.version > 1) check_spare_admits(file, layout, keys);
    const Cipher& cipher = *layout.header.cipher;
    if (cipher.is_weak()) {
        reporter.warn(fmt::format("{} uses {}, which is weak; 'simeck-mpi reencrypt' changes that",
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

    ChunkCodec opener = codec(stream);
    PageBuffer edge;
    try {
        for (uint64_t number = offset / header().chunk_size; number < chunks_end;) {
            for (const ChunkRecord& record :
                 read_records(stream, {number, std::min<uint64_t>(chunks_end - number, 1024)})) {
                // A chunk that is wanted whole is decrypted where it is wanted, unless that starts
                // inside a cache line: the kernel copies there at half the speed.
                const Range chunk = header().bytes_of_chunks(stream, {number, 1});
                const bool is_in_place =
                    chunk.first >= offset && chunk.end() <= end &&
                    reinterpret_cast<uintptr_t>(&buffer[chunk.first - offset]) % 64 == 0;
                const ByteSpan bytes = is_in_place
                                           ? buffer.subspan(chunk.first - offset, chunk.count)
                                           : edge.first(chunk.count);
                if (!read_chunk(stream, number, record, bytes, opener)) {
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
        throw Error(header().version == 1 ? ErrorKind::usage : ErrorKind::damaged,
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
    const bool is_one_file = tree.size() == 2 && tree[1].kind == EntryKind::file;
    if (tree.data_bytes() != header().data_bytes || (!header().is_tree && !is_one_file)) {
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

std::vector<ChunkRecord> ContainerReader::read_records(Stream stream, Range chunks) const {
    if (header().version == 1) {
        std::vector<Seal> seals(chunks.count);
        read_stored(layout_.storage(stream).seals, chunks.first * sizeof(Seal),
                    bytes_of_all(seals));
        std::vector<ChunkRecord> records(chunks.count);
        for (size_t i = 0; i < records.size(); ++i) {
            const Range bytes = header().bytes_of_chunks(stream, {chunks.first + i, 1});
            records[i] = {seals[i], bytes.first, 0, static_cast<uint32_t>(bytes.count)};
        }
        return records;
    }
    std::optional<Error> bad_sector;
    std::vector<ChunkRecord> records =
        read_table_copy(file_, layout_, /*is_spare=*/false, stream, chunks, &bad_sector);
    const auto has_damage = [&] {
        return std::any_of(records.begin(), records.end(), std::mem_fn(&ChunkRecord::damaged));
    };
    if (!has_damage()) return records;
    *needed_spare_ = true;
    const std::vector<ChunkRecord> spared =
        read_table_copy(file_, layout_, /*is_spare=*/true, stream, chunks, &bad_sector);
    for (size_t i = 0; i < records.size(); ++i) {
        if (records[i].damaged) records[i] = spared[i];
    }
    if (bad_sector && has_damage() && on_damage_ != OnDamage::salvage)
        throw bad_disk_error(*bad_sector);
    return records;
}

bool ContainerReader::read_chunk(Stream stream, uint64_t number, ChunkRecord record, ByteSpan room,
                                 ChunkCodec& codec) const {
    Phases unused;
    if (stream == Stream::data || header().version == 1) {
        read_ciphertext(stream, record.offset, room.first(record.size));
        if (record.encoding == Encoding::zeros) std::fill(room.begin(), room.end(), 0);
        return codec.decode(number, room, record, unused);
    }
    std::optional<Error> bad_sector;
    for (const bool is_spare : {false, true}) {
        if (is_spare) *needed_spare_ = true;
        const Storage stored = CopyStorage::of(layout_, is_spare).index.ciphertext;
        if (const auto failure = read_what_is_there(file_, stored, record.offset, room))
            bad_sector = failure;
        if (codec.decode(number, room, record, unused)) return true;
    }
    if (bad_sector && on_damage_ != OnDamage::salvage) throw bad_disk_error(*bad_sector);
    return false;
}

Error ContainerReader::damage_error(Stream stream, uint64_t chunk) const {
    const Range bytes = header().bytes_of_chunks(stream, {chunk, 1});
    return damaged(fmt::format("{} is damaged or was tampered with, in bytes {} to {} of its {}",
                               quote(file_.path()), bytes.first, bytes.end() - 1, name_of(stream)),
                   header().chunks(Stream::data) > (stream == Stream::data ? 1 : 0));
}

void ContainerReader::warn_if_spare_was_needed(Reporter& reporter) const {
    if (*needed_spare_ && layout_.flaws.empty())
        warn_of_flaw(reporter, file_, "the first copy's seals, table or index");
}

/// What lies past a cut, or on a bad sector in a salvage, comes as zeros and fails its tag.
void ContainerReader::read_stored(const Storage& storage, uint64_t position, ByteSpan buffer,
                                  const ReadAt& read_at) const {
    const ReadAt plain = [this](uint64_t offset, ByteSpan part) {
        return file_.read_at(offset, part);
    };
    try {
        if (!storage.read(read_at ? read_at : plain, position, buffer) && !layout_.cut_short)
            throw input_changed_error(file_.path());
    } catch (const Error& error) {
        if (!is_bad_sector(error)) throw;
        if (on_damage_ != OnDamage::salvage) throw bad_disk_error(error);
        read_what_is_there(file_, storage, position, buffer);
    }
}

}  // namespace simeck
