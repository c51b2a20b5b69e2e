#include <map>

#include "container/repair/repair_plan.hpp"
#include "support/scratch.hpp"

using namespace simeck;

namespace {

namespace fs = std::filesystem;
using Snapshot = std::map<std::string, Secret>;

Snapshot snapshot_of(const std::string& path) {
    if (!fs::is_directory(path)) return {{"", read_small_file(path, 64 * MiB)}};
    Snapshot files;
    for (const fs::directory_entry& entry : fs::directory_iterator(path))
        files["/" + entry.path().filename().string()] = read_small_file(entry.path(), 64 * MiB);
    return files;
}

/// Nothing where it will not even start.
std::optional<MendReport> repair_alone(const std::string& path, bool writes) {
    Reporter silent;
    Crew alone;
    try {
        RepairPlan plan(path, {}, {.is_in_place = true, .writes = writes}, silent);
        if (writes) {
            plan.claim(false, silent);
            plan.begin_in_place(silent);
        }
        const MendReport report = mend(alone, plan.plan(), Caching::usual, silent);
        if (writes) plan.end(report);
        return report;
    } catch (const Error& error) {
        INFO(error.what());
        REQUIRE(error.kind() == ErrorKind::damaged);
        return {};
    }
}

/// Requires that every byte which it gives is right, and gives how many it could not.
uint64_t lost_bytes(const std::string& path, const Bytes& plain) {
    Reporter silent;
    try {
        StoredContainer stored = inspect_container(path, silent, OnDamage::go_on);
        const Secret key =
            unlock_for_reading(stored, std::vector{shared_key(Bytes(key_file_bytes, 7))}, silent);
        const ChunkStore store(stored.files, stored.layout, key,
                               container_engine(*stored.layout.header.cipher, {}), OnDamage::go_on);
        Bytes found(plain.size());
        Bytes expected = plain;
        std::vector<Range> lost;
        store.read_at(Stream::data, 0, found, &lost);
        uint64_t count = 0;
        for (const Range range : lost) {
            std::fill_n(&expected[range.first], range.count, 0);
            count += range.count;
        }
        REQUIRE((found == expected));
        return count;
    } catch (const Error& error) {
        INFO(error.what());
        REQUIRE(error.kind() == ErrorKind::damaged);
        return plain.size();
    }
}

/// The product of two bytes in the field that the format's page names.
uint8_t field_product(unsigned a, unsigned b) {
    unsigned product = 0;
    for (; b != 0; b >>= 1, a = (a << 1) ^ (a >= 0x80 ? 0x11d : 0)) product ^= (b & 1) != 0 ? a : 0;
    return static_cast<uint8_t>(product);
}

}  // namespace

TEST_CASE("damage that the parity promises to survive is mended, and more does no harm") {
    std::mt19937_64 random(26);
    int beyond_repair = 0;
    for (int turn = 0; turn < 60; ++turn) {
        const Scratch scratch;
        const std::string path = scratch.path("c");
        Bytes plain = seeded_bytes(random, 1 + random() % MiB);
        std::fill_n(plain.begin(), random() % plain.size(), 0);
        const Packaging packaging =
            turn % 3 == 0
                ? Packaging{.parity_volumes = static_cast<uint32_t>(1 + random() % 3),
                            .volume_bytes = 64 * KiB + random() % (300 * KiB)}
                : Packaging{.parity_permille = static_cast<uint32_t>(10 + random() % 491)};
        const ParityPlan parity =
            write_container(
                path, {.chunk_size = 4 * KiB << random() % 5, .is_compressed = random() % 2 == 0},
                plain, nullptr, OnDamage::stop, packaging)
                .layout()
                .descriptor->parity;
        const Snapshot whole = snapshot_of(path);
        const bool is_promised = turn % 4 != 1;
        CAPTURE(turn, plain.size(), packaging.parity_permille, packaging.parity_volumes,
                is_promised);

        for (uint32_t blow = 0;
             blow < std::max(1U, packaging.parity_volumes) + (is_promised ? 0 : 3); ++blow) {
            // The catalogue is first, and is no volume.
            const size_t skipped = packaging.has_volumes() ? 1 : 0;
            const auto& [name, bytes] = *std::next(
                whole.begin(), static_cast<long>(skipped + random() % (whole.size() - skipped)));
            const uint64_t longest = is_promised && !packaging.has_volumes()
                                         ? (parity.parity_columns - 1) * parity.column_bytes()
                                         : bytes.size();
            const Range stretch =
                Range{random() % bytes.size(), 1 + random() % longest}.overlap({0, bytes.size()});
            const File file(path + name, O_WRONLY | O_CREAT);
            stretch.end() == bytes.size()
                ? file.resize(stretch.first)
                : file.write_at(stretch.first, seeded_bytes(random, stretch.count));
            if (packaging.has_volumes() && random() % 2 == 0) fs::remove(path + name);
        }
        const Snapshot damaged = snapshot_of(path);
        const uint64_t lost_before = lost_bytes(path, plain);
        const auto foreseen = repair_alone(path, /*writes=*/false);
        REQUIRE((snapshot_of(path) == damaged));
        const auto report = repair_alone(path, /*writes=*/true);
        const bool is_whole = report && report->is_whole();
        CHECK((foreseen && foreseen->is_whole()) == is_whole);
        CHECK(lost_bytes(path, plain) <= lost_before);
        if (is_promised) CHECK((lost_before == 0 && is_whole));
        if (is_whole) CHECK((snapshot_of(path) == whole));
        beyond_repair += is_whole ? 0 : 1;
    }
    CHECK(beyond_repair >= 3);
}

TEST_CASE("a parity cell is the sum that the format's page gives") {
    const Scratch scratch;
    std::mt19937_64 random(1);
    const ChunkStore store = write_container(scratch.path("c"), {}, seeded_bytes(random, 900 * KiB),
                                             nullptr, OnDamage::stop, {.parity_permille = 50});
    const Descriptor& descriptor = store.layout().descriptor.value();
    const ParityPlan& plan = descriptor.parity;
    REQUIRE(plan.rows > 1);
    Bytes body = read_range(store.stored(), descriptor.body());
    body.resize(plan.data_columns * plan.column_bytes());
    for (unsigned j = 0; j < plan.parity_columns; ++j) {
        uint8_t sum = 0;
        for (unsigned c = 0; c < plan.data_columns; ++c) {
            unsigned inverse = 1;
            while (field_product(inverse, (plan.data_columns + j) ^ c) != 1) ++inverse;
            sum ^= field_product(inverse, body[c * plan.column_bytes() + plan.block_bytes + 77]);
        }
        Bytes found(1);
        read_what_is_there(store.stored(), descriptor.parity_storage(),
                           plan.cells({1, 1}, j).first + 77, found);
        CHECK(found[0] == sum);
    }
}

TEST_CASE("every plan keeps its volumes within their size, and its parity near what was asked") {
    std::mt19937_64 random(2);
    for (int turn = 0; turn < 20'000; ++turn) {
        const uint64_t body = 4 * KiB * (1 + random() % (uint64_t{1} << random() % 36));
        Packaging packaging{.volume_bytes = 64 * KiB + random() % (uint64_t{1} << random() % 44)};
        (turn % 2 == 0 ? packaging.parity_volumes : packaging.parity_permille) =
            static_cast<uint32_t>(1 + random() % (turn % 2 == 0 ? 64 : 500));
        VolumePlan volumes = plan_volumes(packaging);
        const ParityPlan plan = plan_parity(packaging, body, volumes);
        CAPTURE(body, packaging.volume_bytes, packaging.parity_permille, packaging.parity_volumes);
        REQUIRE(volumes.payload_offset + std::max(volumes.data_capacity, volumes.parity_capacity) +
                    descriptor_bytes <=
                packaging.volume_bytes);
        REQUIRE(plan.data_columns + plan.parity_columns <= ParityPlan::most_columns);
        if (packaging.parity_volumes > 0) {
            REQUIRE((body < volumes.data_capacity || plan.column_bytes() == volumes.data_capacity));
        } else if (body >= GiB) {
            const uint64_t permille = plan.bytes() / (body / 1000);
            REQUIRE((permille >= packaging.parity_permille &&
                     permille <= packaging.parity_permille * 11 / 10 + 8));
        }
    }
}
