// The parts of the format that need no files.

#include <algorithm>
#include <random>

#include "core/base/parse.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/ciphers/padding.hpp"
#include "core/format/seal.hpp"
#include "core/format/tree.hpp"
#include "core/keys/key_file.hpp"
#include "core/keys/key_text.hpp"
#include "core/keys/slots.hpp"
#include "support/catch.hpp"

using namespace simeck;
using namespace std::string_literals;

namespace {

const std::string hex = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

std::string key_in(const std::string& file) {
    return to_hex(parse_key_file(bytes_of(file), "file").keys.at(0)->material());
}

std::string as_utf16(const std::string& ascii, bool big_endian) {
    std::string wide = big_endian ? "\xfe\xff" : "\xff\xfe";
    for (const char c : ascii) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
    return wide;
}

}  // namespace

TEST_CASE("a key reads the same however it was saved") {
    std::string colons;
    for (size_t i = 0; i < hex.size(); i += 2) colons += hex.substr(i, 2) + ":";
    for (const std::string& file :
         {hex, hex + "\r\n", "\xef\xbb\xbf" + hex, "# 0123 abcd\r\n\r\n  0x" + hex + " # mine",
          colons, "# old Mac\r" + hex.substr(0, 32) + "\r" + hex.substr(32),
          "0X000102030405060708090A0B0C0D0E0F 101112131415161718191A1B1C1D1E1F"s,
          as_utf16(hex + "\r\n", false), as_utf16("# key\n" + hex, true)}) {
        CHECK(key_in(file) == hex);
    }
    const Credential key = parse_key_file(bytes_of(hex), "file").keys.at(0);
    CHECK(key_in(std::string(text_of(format_key_file(key)))) == hex);
}

TEST_CASE("a binary key is taken whole whatever it starts with") {
    for (const std::string start : {"\n", "#", "\xef\xbb\xbf", "\xff\xfe", "-----BEGIN "}) {
        std::string file = start + std::string(32 - start.size(), '\x81');
        CHECK(key_in(file) == to_hex(bytes_of(file)));
        file.back() = '\x82';
        CHECK(key_in(file) == to_hex(bytes_of(file)));
    }
}

TEST_CASE("a key is never padded or cut") {
    for (const std::string& file :
         {""s, "# nothing\n"s, hex.substr(1), hex + "0", join({hex, hex}, "\n"), hex.substr(0, 32),
          "correct horse battery staple 123"s, "g" + hex.substr(1), std::string(33, '\x81')}) {
        CHECK(failure_of([&] { key_in(file); }) == ErrorKind::usage);
    }
}

TEST_CASE("a passphrase is one untrimmed line") {
    const auto phrase_in = [](const std::string& file) {
        return std::string(text_of(parse_passphrase(bytes_of(file), "file")->material()));
    };
    for (const std::string& file :
         {" a B "s, " a B \n"s, "\xef\xbb\xbf a B \r\n \r\n"s, as_utf16(" a B \r\n", false)}) {
        CHECK(phrase_in(file) == " a B ");
    }
    for (const std::string& file : {""s, "\n"s, "\nlate"s, "one\ntwo"s, "latin \xfc"s, "a\0b\0"s}) {
        CHECK(failure_of([&] { phrase_in(file); }) == ErrorKind::usage);
    }
}

TEST_CASE("a slot opens only for its holder and only unchanged") {
    const Secret file_key = random_secret(file_key_bytes);
    const std::vector<Credential> keys = {shared_key(random_secret(32)),
                                          x25519_identity(random_secret(32))};
    const std::vector<Credential> strangers = {shared_key(random_secret(32)),
                                               x25519_identity(random_secret(32))};
    const SlotTable slots = make_slots(file_key, keys);
    CHECK(failure_of([&] { open_slots(slots, strangers, "file"); }) == ErrorKind::no_key);
    for (size_t i = 0; i < keys.size(); ++i) {
        CHECK(unwrap_file_key(slots[i], keys[i]) == file_key);
        for (size_t byte = 0; byte < 96; byte += 5) {
            Slot changed = slots[i];
            writable_bytes(static_cast<Wrap&>(changed))[byte] ^= 0x10;
            CHECK_FALSE(unwrap_file_key(changed, keys[i]));
        }
    }
    Slot low_order = slots[1];
    low_order.salt = {};
    CHECK_FALSE(unwrap_file_key(low_order, keys[1]));
    CHECK(failure_of([&] { make_slots(file_key, std::vector<Credential>(257, keys[0])); }) ==
          ErrorKind::usage);
}

TEST_CASE("a seal binds its chunk to one key and stream and position") {
    for (const char* name : {"simeck64/128", "aes-256-gcm"}) {
        const Header header{&parse_cipher(name)};
        const auto engine = container_engine(*header.cipher, {});
        const Secret key = random_secret(file_key_bytes);
        ChunkSealer sealer(header, Stream::data, key, engine);
        const Bytes plain(5000, 'x');
        Phases phases;
        Bytes sealed = plain;
        const Seal seal = sealer.seal(7, sealed, phases);
        const auto opened = [&](ChunkSealer&& reader, uint64_t number) {
            Bytes chunk = sealed;
            const bool intact = reader.open(number, seal, chunk, phases);
            CHECK(chunk == (intact ? plain : Bytes(plain.size())));
            return intact;
        };
        CHECK(opened({header, Stream::data, key, engine}, 7));
        CHECK_FALSE(opened({header, Stream::data, key, engine}, 8));
        CHECK_FALSE(opened({header, Stream::index, key, engine}, 7));
        CHECK_FALSE(opened({header, Stream::data, random_secret(file_key_bytes), engine}, 7));

        Bytes again = plain;
        sealer.seal(7, again, phases);
        CHECK(again != sealed);
    }
}

TEST_CASE("a chunk of many strips goes from one buffer to another, and only if its tag is right") {
    for (const Cipher& cipher : ciphers()) {
        CAPTURE(cipher.name);
        ChunkSealer sealer({&cipher}, Stream::data, random_secret(file_key_bytes),
                           container_engine(cipher, {}));
        const Secret plain = random_secret(150 * KiB + 1);
        Phases phases;
        Secret sealed(plain.size());
        Secret seen;
        const Seal seal = sealer.seal(
            0, {plain, sealed}, phases, Encoding::plain,
            [&](ByteView strip) { seen.insert(seen.end(), strip.begin(), strip.end()); });
        CHECK((seen == sealed));

        Secret opened(plain.size());
        CHECK(sealer.open(0, seal, {sealed, opened}, phases));
        CHECK((opened == plain));
        CHECK((seen == sealed));
        sealed.back() ^= 1;
        CHECK_FALSE(sealer.open(0, seal, {sealed, opened}, phases));
        CHECK((opened == Secret(plain.size())));
    }
}

TEST_CASE("a random tree survives its index and finds its own entries") {
    std::mt19937 random(1);
    Tree tree;
    tree.add({}, "");
    for (EntryId parent = 0; parent < tree.size() && tree.size() < 500; ++parent) {
        if (tree[parent].kind != EntryKind::directory) continue;
        for (const char* name : {"a", "a b", "b", "\xff"}) {
            const auto kind = static_cast<EntryKind>(name[0] == 'b' ? 1 : 1 + random() % 3);
            tree.add({.size = kind == EntryKind::file ? random() % 3 : 0,
                      .mtime_s = -5,
                      .parent = parent,
                      .kind = kind},
                     name, kind == EntryKind::symlink ? "../target" : "");
        }
    }
    const Bytes index = tree.encode();
    const Tree copy = Tree::decode(index);
    CHECK(copy.encode() == index);
    for (EntryId id = 0; id < copy.size(); ++id) {
        REQUIRE(copy.find(tree.path(id)) == id);
        if (copy[id].size > 0) REQUIRE(copy.file_at(copy.data_of(id).end() - 1) == id);
    }
    for (size_t size = 0; size < 200; ++size) {
        REQUIRE(failure_of([&] { Tree::decode(ByteView(index).first(index.size() - 1 - size)); }) ==
                ErrorKind::damaged);
    }
}

TEST_CASE("sizes are read as people type them") {
    for (const char* text : {"1536", "1.5K", " 1.50 KiB ", "1.5kb", "1536B"}) {
        CHECK(parse_size(text, "x") == 1536);
    }
    CHECK(parse_size("2t", "x") == 2048 * GiB);
    for (const char* text :
         {"", "K", "-1", "1.5", "4.096", "1,024", "1e6", "0x10", "1KK", "9999999P", "1..5K"}) {
        CHECK(failure_of([&] { parse_size(text, "x"); }) == ErrorKind::usage);
    }
    CHECK(parse_range("1K:2", "x") == Range{1024, 2});
    CHECK(parse_list({"1, 2", "3"}, "x") == std::vector<std::string>{"1", "2", "3"});
    CHECK(failure_of([] { parse_list({"1,,2"}, "x"); }) == ErrorKind::usage);
    CHECK(parse_seconds(" 30 ", "x") == 30);
    CHECK(parse_seconds("1.05", "x") == Approx(1.05));
    for (const char* text : {"", ".", "1.", "-1", "1e3", "nan", "1.2.3", "86401"}) {
        CHECK(failure_of([&] { parse_seconds(text, "x"); }) == ErrorKind::usage);
    }
    CHECK(failure_of([] { parse_count("0", "x", 1, 9); }) == ErrorKind::usage);
    CHECK(format_size(1536 * MiB) == "1.50 GiB");
    CHECK(format_duration(245) == "4 min 05 s");
}

TEST_CASE("padding is checked in full") {
    CHECK(padding_length(Padding::pkcs7, bytes_of("ab\2\2")) == size_t{2});
    CHECK(padding_length(Padding::x923, bytes_of("a\0\0\3"s)) == size_t{3});
    for (const std::string& block : {"abc\0"s, "\5\5\5\5"s, "a\1\3\3"s}) {
        CHECK_FALSE(padding_length(Padding::pkcs7, bytes_of(block)));
        CHECK_FALSE(padding_length(Padding::x923, bytes_of(block)));
    }
}
