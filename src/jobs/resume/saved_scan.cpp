#include "jobs/resume/saved_scan.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/format/seal.hpp"

namespace simeck {
namespace {

constexpr uint64_t scan_piece_bytes = MiB;
/// Above any chunk's number, so that no piece can stand in for a part of the index.
constexpr uint64_t first_scan_piece = longest_stream;

ChunkSealer scan_sealer(const Header& header, ByteView file_key) {
    return {header, Stream::index, file_key, container_engine(*header.cipher, {})};
}

}  // namespace

void save_scan(const std::string& folder, const Tree& tree, const Header& header,
               ByteView file_key) {
    WireWriter scan;
    scan.put(tree.encode());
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
    Tree tree = Tree::decode(wire.take<ByteView>());
    for (EntryId id = 0; id < tree.size(); ++id) tree.set_change_stamp(id, wire.take<uint64_t>());
    return tree;
}

void require_nothing_excluded(const Tree& saved, const Tree& now, const TreeRoots& roots) {
    const TreeFiles files(&saved, roots, 1);
    std::vector<std::optional<EntryId>> twins(saved.size());
    twins[0] = 0;
    for (EntryId id = 1; id < saved.size(); ++id) {
        const auto folder = twins[saved[id].parent];
        if (!folder || now[*folder].kind != EntryKind::directory) continue;
        twins[id] = now.child(*folder, saved.name(id));
        if (twins[id] || saved[id].is_left_out()) continue;
        const auto status =
            status_of(files.path(id), roots.dereference ? Links::follow : Links::keep);
        if (!status || status->is_socket()) continue;
        throw Error(
            ErrorKind::usage,
            "cannot resume: " + quote(files.path(id)) + " has been excluded since the job began",
            "change --exclude to take the same paths as then, "
            "or run without --resume to start again");
    }
}

}  // namespace simeck
