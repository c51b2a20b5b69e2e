#pragma once

// For tests that start no process.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "container/open.hpp"
#include "container/writing/finish.hpp"
#include "support/catch.hpp"

/// A fresh folder, which is removed afterwards.
class Scratch {
public:
    Scratch() : folder_((std::filesystem::temp_directory_path() / "simeck-test-XXXXXX").string()) {
        REQUIRE(mkdtemp(folder_.data()) != nullptr);
    }
    ~Scratch() {
        std::error_code ignored;
        std::filesystem::remove_all(folder_, ignored);
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    [[nodiscard]] std::string path(const std::string& name = ".") const {
        return folder_ + "/" + name;
    }
    void write(const std::string& name, const std::string& content = "text") const {
        std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
        REQUIRE((std::ofstream(path(name)) << content).flush());
    }

private:
    std::string folder_;
};

/// Keeps every warning, each on a line.
struct Warnings : simeck::Reporter {
    void warn(const std::string& message) override { text += message + "\n"; }
    [[nodiscard]] bool say(const std::string& words) const {
        return text.find(words) != std::string::npos;
    }
    std::string text;
};

inline simeck::Bytes seeded_bytes(std::mt19937_64& random, uint64_t size) {
    simeck::Bytes bytes(size);
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
    return bytes;
}

/// Writes a container on one thread, and opens it from the writer's own layout.
inline simeck::ChunkStore write_container(const std::string& path, simeck::Header header,
                                          simeck::Bytes data, const simeck::Tree* tree = nullptr,
                                          simeck::OnDamage on_damage = simeck::OnDamage::stop,
                                          simeck::Packaging packaging = {}) {
    using namespace simeck;
    header.data_bytes = data.size();
    header.is_tree = tree != nullptr;
    header.index_bytes = tree != nullptr ? tree->index_bytes() : 0;
    const Secret key = random_secret(file_key_bytes);
    const auto engine = container_engine(*header.cipher, {});
    const SlotTable slots = make_slots(key, std::vector{shared_key(Bytes(key_file_bytes, 7))});
    Reporter silent;
    PendingOutput output(path, {.force = true, .sync = false, .directory = packaging.has_volumes()},
                         silent);
    ContainerBuilder writer(output, {header, key, slots, packaging});
    const StoredFiles file(output.work_path(), writer.map(), O_WRONLY | O_CREAT);
    ChunkCodec codec(header, Stream::data, key, engine);
    Phases unused;
    ChunkRecord record{.offset = writer.data_address()};
    for (uint64_t number = 0, end = record.offset; number < header.chunks(Stream::data); ++number) {
        const Range bytes = header.bytes_of_chunks(Stream::data, {number, 1});
        const ByteSpan room = ByteSpan(data).subspan(bytes.first, bytes.count);
        codec.encode(number, room, record = {}, unused);
        if (record.size > 0) record.offset = std::exchange(end, end + record.size);
        file.write_at(record.offset, room.first(record.size));
        writer.store_records(number, {&record, 1});
    }
    const ContainerLayout layout =
        finish_container(output, writer, {header, engine, tree}, /*sync=*/false);
    output.commit();
    const auto files = std::make_shared<StoredFiles>(path, layout.map);
    files->hold_open();
    return {files, layout, key, engine, on_damage};
}
