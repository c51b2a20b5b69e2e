// Writes `out`, a tree whose index has grown since its checkpoint, or goes on from that checkpoint:
// growing_index KEY_FILE plain|zstd. The tree holds the file `in` as `a`, and many empty files.

#include <cstdio>
#include <exception>
#include <string>

#include "container/codec.hpp"
#include "container/writing/finish.hpp"
#include "core/keys/key_file.hpp"
#include "system/paths.hpp"

using namespace simeck;

namespace {

void store_chunks(ContainerBuilder& writer, const File& file, const Header& header,
                  ByteView file_key, ByteSpan data, uint64_t first_chunk) {
    ChunkCodec codec(header, Stream::data, file_key, {});
    Phases unused;
    uint64_t end =
        writer.data_address() + (header.is_compressed ? 0 : first_chunk * header.chunk_size);
    for (uint64_t number = first_chunk; number < header.chunks(Stream::data); ++number) {
        const Range bytes = header.bytes_of_chunks(Stream::data, {number, 1});
        const ByteSpan room = data.subspan(bytes.first, bytes.count);
        ChunkRecord record;
        codec.encode(number, room, record, unused);
        if (record.size > 0) record.offset = std::exchange(end, end + record.size);
        file.write_at(record.offset, room.first(record.size));
        writer.store_records(number, {&record, 1});
    }
}

void write_tree(const std::string& key_file, bool is_compressed) {
    Secret data = read_small_file("in", MiB);
    Tree tree;
    tree.add({.mode = 0700}, "");
    tree.add({.size = data.size(), .mode = 0600, .kind = EntryKind::file}, "a");
    Header header{.cipher = &parse_cipher("aes-256-gcm"),
                  .chunk_size = 16 * KiB,
                  .is_tree = true,
                  .data_bytes = data.size(),
                  .index_bytes = tree.index_bytes(),
                  .is_compressed = is_compressed};
    const Secret file_key(file_key_bytes, 7);
    const SlotTable slots =
        make_slots(file_key, parse_key_file(read_small_file(key_file, MiB), key_file).keys);

    Reporter silent;
    PendingOutput output("out", {.force = true}, silent);
    const std::string record = output.work_path("resume");
    // The first checkpoint covers only one chunk, so the others are sealed again on resuming.
    const auto [chunks_done, saved] =
        status_of(record) ? from_wire<std::pair<uint64_t, Bytes>>(read_small_file(record, MiB))
                          : std::pair<uint64_t, Bytes>();
    if (chunks_done == 0) output.clear();
    const ContainerBuilder::Start start{header, file_key, slots};
    const auto writer = chunks_done == 0
                            ? std::make_unique<ContainerBuilder>(output, start)
                            : std::make_unique<ContainerBuilder>(output, start, saved, chunks_done);
    const File file(output.work_path(), O_WRONLY);
    store_chunks(*writer, file, header, file_key, data, chunks_done);
    const auto save = [&](uint64_t chunks) {
        remove_all(record + ".new");
        write_new_file(record + ".new", to_wire(chunks, writer->checkpoint()), 0600, /*sync=*/true);
        if (std::rename((record + ".new").c_str(), record.c_str()) != 0)
            throw system_error("rename", record);
        sync_directory(output.claim().folder());
    };
    file.sync();
    if (chunks_done == 0) {
        save(1);
    } else {
        std::puts("resumed");
    }

    for (int i = 100; i < 220; ++i)
        tree.add({.mode = 0600, .kind = EntryKind::file},
                 std::string(200, 'b') + std::to_string(i));
    header.index_bytes = tree.index_bytes();
    finish_container(output, *writer,
                     {header, {}, &tree, {}, [&] { save(header.chunks(Stream::data)); }},
                     /*sync=*/true);
    output.commit();
}

}  // namespace

int main(int argc, char** argv) {
    try {
        if (argc != 3) return 2;
        write_tree(argv[1], std::string_view(argv[2]) == "zstd");
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
