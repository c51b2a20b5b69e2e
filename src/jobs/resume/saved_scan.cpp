#include "jobs/resume/saved_scan.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/format/seal.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

constexpr uint64_t scan_piece_bytes = MiB;
/// Above any chunk's number, so that no piece can stand in for a part of the index.
constexpr uint64_t first_scan_piece = longest_stream;

ChunkSealer scan_sealer(const Header& header, ByteView file_key) {
    return {header, Stream::index, file_key, container_engine(*header.cipher, {})};
}

[[noreturn]] void refuse_resuming(const std::string& path, const char* change) {
    throw Error(
        ErrorKind::usage, "cannot resume: " + quote(path) + " " + change + " since the job began",
        "change --exclude to take the same paths as then, or run without --resume to start again");
}

}  // namespace

void save_scan(const std::string& folder, const Tree& tree, const Header& header,
               ByteView file_key) {
    WireWriter scan;
    scan.put_sized(tree.encode());
    for (EntryId id = 0; id < tree.size(); ++id) scan.put(tree[id].change_stamp);

    File file(folder + "/scan", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    ChunkSealer sealer = scan_sealer(header, file_key);
    Phases unused;
    ByteSpan rest = scan.bytes;
    for (uint64_t i = 0; !rest.empty(); ++i) {
        const ByteSpan piece = rest.first(std::min<uint64_t>(rest.size(), scan_piece_bytes));
        const uint64_t offset = i * (sizeof(Seal) + scan_piece_bytes);
        file.write_at(offset, raw_bytes(sealer.seal(first_scan_piece + i, piece, unused)));
        file.write_at(offset + sizeof(Seal), piece);
        rest = rest.subspan(piece.size());
    }
    file.sync();
    file.close();
}

Tree load_scan(const std::string& folder, const Header& header, ByteView file_key) {
    const std::string path = folder + "/scan";
    const Error damaged(ErrorKind::damaged, "the saved scan " + quote(path) + " is damaged",
                        Cure::start_again);
    if (!status_of(path)) throw Error(damaged);
    const File file(path, O_RDONLY);
    ChunkSealer sealer = scan_sealer(header, file_key);
    Phases unused;
    WireWriter scan;
    Bytes piece(scan_piece_bytes);
    for (uint64_t i = 0; piece.size() == scan_piece_bytes; ++i) {
        const uint64_t offset = i * (sizeof(Seal) + scan_piece_bytes);
        Seal seal;
        if (file.read_at(offset, writable_bytes(seal)) == 0) break;
        piece.resize(file.read_at(offset + sizeof(Seal), piece));
        if (!sealer.open(first_scan_piece + i, seal, piece, unused)) throw Error(damaged);
        scan.put_raw(piece);
    }
    WireReader wire(scan.bytes, "the saved scan");
    Tree tree = Tree::decode(wire.take_sized());
    for (EntryId id = 0; id < tree.size(); ++id) tree.set_change_stamp(id, wire.take<uint64_t>());
    return tree;
}

void require_nothing_new(const Tree& saved, const Tree& now, const TreeRoots& roots) {
    const TreeFiles files(saved, roots, 1);
    std::vector<EntryId> twins(now.size());
    std::vector<bool> has_twin(saved.size());
    for (EntryId id = 1; id < now.size(); ++id) {
        // What lies under an entry that was left out is on record with it.
        const EntryId folder = twins[now[id].parent];
        const auto twin = saved[folder].is_left_out() ? folder : saved.child(folder, now.name(id));
        if (!twin) refuse_resuming(files.path(now.path(id)), "has been added");
        has_twin[twins[id] = *twin] = true;
    }
    for (EntryId id = 1; id < saved.size(); ++id) {
        const auto folder = has_twin[id] ? std::nullopt : now.find(saved.path(saved[id].parent));
        if (folder && now[*folder].kind == EntryKind::directory &&
            status_of(files.path(id), Links::keep)) {
            refuse_resuming(files.path(id), "has been excluded");
        }
    }
}

}  // namespace simeck
