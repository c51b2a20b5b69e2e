#include "core/keys/age_keys.hpp"

#include "core/base/text.hpp"
#include "core/keys/bech32.hpp"
#include "core/keys/key_file.hpp"
#include "core/keys/key_text.hpp"
#include "support/catch.hpp"

using namespace simeck;

namespace {

// Two pairs that age-keygen made.
const std::string ann = "age12y4jzx5qlf9mt8eazqpttl7lgpw0twrfzhhfjw04kdfkwlcwye2qkhc6gy";
const std::string anns_identity =
    "AGE-SECRET-KEY-1QX4ZUYQV6EU4MUPV94A08CDGNP2P7NQMNL302PACJPV92F8S9SPS7JDUJ4";
const std::string bob = "age1rkvca3cn0e28j6mxkttucsah6y8j2f663vrymhh9q27l4e5hzacqt8weye";
const std::string bobs_identity =
    "AGE-SECRET-KEY-1F9F5VPZP8VCV7ECNWHEAYE29Z0P5ZX5RNVSQ89PHXF8XL2YFXMVSAAXFDS";

KeyFile age_file(const std::string& text) {
    return parse_key_file(bytes_of(text), "file");
}

std::string refusal_of(const std::string& text) {
    try {
        return age_file(text).refusal.value_or(Error(ErrorKind::usage, "none")).what();
    } catch (const Error& error) {
        CHECK(error.kind() == ErrorKind::usage);
        return error.what();
    }
}

}  // namespace

TEST_CASE("an age identity is the private half of its recipient") {
    const KeyFile identity = age_file("# public key: " + bob + "\n" + anns_identity + "\n");
    REQUIRE(identity.keys.size() == 1);
    CHECK((identity.keys[0]->can_open() && !identity.has_public_key));
    const KeyFile recipient = age_file(ann);
    CHECK((!recipient.keys.at(0)->can_open() && recipient.has_public_key));
    CHECK(recipient.keys[0]->material() == identity.keys[0]->material());
}

TEST_CASE("age's keys read alike however they were saved") {
    const std::vector<std::string> files = {
        "# Ann\n" + ann + "\n\n# Bob\n" + bob + "\n" + ann,
        "\xef\xbb\xbf  " + ann + " \r\n\t" + bob + "\t# Bob\r\n",
        ann + "\r" + bob + "\r",
        ann + ", " + bob,
        "Public key: " + ann + "\nA" + bob.substr(1),
        to_lower(anns_identity) + "# created: today\n" + bobs_identity,
        ann + "\n" +
            std::string(
                text_of(x25519_public_pem(decode_bech32(to_lower(bobs_identity)).value().data)))};
    for (const std::string& text : files) {
        INFO(text);
        const KeyFile file = age_file(text);
        REQUIRE(file.keys.size() == 2);
        CHECK(file.keys[0]->id() == age_file(anns_identity).keys[0]->id());
        CHECK(file.keys[1]->id() == age_file(bobs_identity).keys[0]->id());
        CHECK((!file.refusal && file.stray_line == 0));
    }
    const std::string hex(64, 'a');
    CHECK(age_file(hex + "\n" + ann).keys.size() == 2);
    CHECK(age_file(hex + " # replaces " + ann).keys.size() == 1);
}

TEST_CASE("no slip of one character makes another age key") {
    for (const std::string& key : {ann, anns_identity}) {
        for (size_t at = 0; at < key.size(); ++at) {
            for (const char* slip : {"", "q", "1", "b", " "}) {
                const std::string typed = std::string(key).replace(at, 1, slip);
                if (to_lower(typed) == to_lower(key)) continue;
                CHECK_THROWS_AS(age_file(typed), Error);
                CHECK(refusal_of(typed).find(key.substr(30, 8)) == std::string::npos);
            }
        }
    }
}

TEST_CASE("an age key that cannot be used is named by its line and its kind") {
    const std::vector<std::pair<std::string, std::string>> lines = {
        {ann.substr(0, 50), "checksum"},
        {"age1qypqxpq9qcrsszg2pvxq6rs0zqg3yyc5z5tpwxqergd3c8g7ruspxc8t5c", "mistyped"},  // padding
        {"age1qypqxpq9qcrsszg2pvxq6rs0zqg3yyc5z5tpwxqergd3c8g7ru28p0lr", "wrong length"},
        {"age1qqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqq5cu47z", "anyone could open"},
        {"AGE-SECRET-KEY-PQ-1WR7Q8YW6D4SLQ6WL3VNKX6FJE40VKTMQNGCGJVFLXNCPCMUEPF3SHWVWL2",
         "needs age-keygen"},
        {"Ann: " + ann, "other text"},
        {"ssh-ed25519 AAAAC3Nza ann@lab", "SSH"}};
    for (const auto& [line, kind] : lines) {
        INFO(line);
        CHECK(refusal_of(line).find(kind) != std::string::npos);
        const std::string beside_bob = refusal_of(std::string(bob).append("\n").append(line));
        CHECK((beside_bob.starts_with("line 2 of 'file'") || kind == "needs age-keygen"));
        CHECK(beside_bob.find(kind) != std::string::npos);
    }
    CHECK_THROWS_AS(parse_key_bytes(bytes_of(anns_identity), 16, "file"), Error);
}

TEST_CASE("an age key's label tells its kind, and its comment its holder") {
    const KeyFile file = parse_key_file(
        bytes_of("age1pq1qypqxpq9qcrsszg2pvxq6rs0zqg3yyc5z5tpwxqergd3c8g7rusqxka455\n# Bob\n"
                 "age1yubikey1qypqxpq9qcrsszg2pvxq6rs0zqg3yyc5z5tpwxqergd3c8g7rus8s2pt4ul\n# " +
                 bobs_identity + "\nAGE-PLUGIN-YUBIKEY-1QYPQXPQ9QCRSSZG2PVXQ6RS0ZQZE8CWS\n" + ann +
                 " # Ann"),
        "file", {}, "team");
    std::string found;
    for (const Credential& key : file.keys)
        found +=
            std::string(key->kind().name) + " " + key->name() + (key->can_open() ? "! " : ", ");
    CHECK(found == "post-quantum team, plugin Bob, plugin team! x25519 Ann, ");
}

TEST_CASE("a file's name is not taken for an age key") {
    for (const char* name : {"age-secret-key-1.txt", "age-plugin-yubikey-identity-1a2b.txt", "age1",
                             "storage1backupofthewholeproject"}) {
        CHECK_FALSE(has_age_key(name));
    }
    CHECK(has_age_identity("# " + anns_identity));
    CHECK(has_age_identity("-k" + anns_identity.substr(0, 40)));
}
