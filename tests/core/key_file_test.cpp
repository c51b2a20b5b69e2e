#include "core/keys/key_file.hpp"

#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"
#include "core/keys/holders.hpp"
#include "core/keys/key_text.hpp"
#include "core/keys/slots.hpp"
#include "support/catch.hpp"

using namespace simeck;

namespace {

Credential pair_of(uint8_t seed) {
    return x25519_identity(Secret(32, seed));
}

std::string public_pem(uint8_t seed) {
    return std::string(text_of(x25519_public_pem(Secret(32, seed))));
}

KeyFile parsed(const std::string& file) {
    return parse_key_file(bytes_of(file), "file");
}

}  // namespace

TEST_CASE("every key of joined files counts") {
    const Credential plain = shared_key(Secret(32, 0xa5));
    const Credential other = shared_key(Secret(32, 0x5a));
    const std::string plain_file(text_of(format_key_file(plain)));
    const std::string unended = public_pem(1).substr(0, public_pem(1).size() - 1);
    const std::string rest = public_pem(2) + plain_file + public_pem(2);
    for (const std::string& first :
         {public_pem(1), unended, "\xef\xbb\xbf" + public_pem(1) + "\r\n\xef\xbb\xbf"}) {
        const KeyFile file = parsed(first + rest);
        REQUIRE(file.keys.size() == 3);
        CHECK(file.keys[0]->id() == pair_of(1)->id());
        CHECK(file.keys[1]->id() == pair_of(2)->id());
        CHECK(file.keys[2]->material() == plain->material());
        CHECK((!file.refusal && file.stray_line == 0));
    }
    CHECK(
        parsed(plain_file + std::string(text_of(format_key_file(other)))).keys.at(1)->material() ==
        other->material());
    const KeyFile both =
        parsed(public_pem(1) + std::string(text_of(x25519_private_pem(Secret(32, 1)))));
    CHECK((both.keys.size() == 1 && both.keys[0]->can_open() && both.has_public_key));
}

TEST_CASE("nothing in a key file is passed over") {
    CHECK(parsed(public_pem(1) + "# Bob\nhello\n").stray_line == 5);
    CHECK(parsed(public_pem(1) + "00ff\n").stray_line == 4);
    for (const std::string& part :
         {std::string("ssh-ed25519 AAAAC3Nza bob@lab\n"), public_pem(2).substr(0, 50) + "\n"}) {
        const KeyFile file = parsed(public_pem(1) + part + public_pem(3));
        CHECK(file.keys.size() == 2);
        CHECK(std::string(file.refusal.value().what()).starts_with("line 4 of 'file'"));
    }
}

TEST_CASE("a set of holders is exact") {
    const Credential recipient = x25519_recipient(x25519_public_key(Secret(32, 1)));
    const std::vector<Credential> keys = {recipient, pair_of(2)};
    SlotTable slots = make_slots(random_secret(32), keys);
    CHECK(has_exactly_these_holders(slots, keys));
    CHECK(has_exactly_these_holders(slots, std::vector{pair_of(2), pair_of(1)}));
    CHECK_FALSE(has_exactly_these_holders(slots, std::vector{pair_of(2)}));
    CHECK_FALSE(has_exactly_these_holders(slots, std::vector{recipient, pair_of(2), pair_of(3)}));
    slots[1].wrapped_key[0] ^= 1;
    CHECK_FALSE(has_exactly_these_holders(slots, keys));
}

TEST_CASE("a slot's note gives its holder only to the file key, and only unchanged") {
    const Secret file_key = random_secret(file_key_bytes);
    const Credential hers = x25519_identity(Secret(32, 1), "Ann");
    const Slot slot = make_slot(*hers, file_key);
    CHECK(holder_of(slot, file_key).name == "Ann");
    CHECK(recipient_in(slot, file_key, {})->material() == hers->material());
    CHECK(holder_of(slot, random_secret(file_key_bytes)).name.empty());
    for (size_t byte = 0; byte < slot.note.size(); ++byte) {
        Slot changed = slot;
        changed.note[byte] ^= 1;
        CHECK_FALSE(recipient_in(changed, file_key, {}));
    }
    Slot grafted = make_slot(*pair_of(2), file_key);
    grafted.note = slot.note;
    CHECK_FALSE(recipient_in(grafted, file_key, {}));

    // A secret is in no note, and a name's length does not show.
    const Slot secret = make_slot(*shared_key(Secret(32, 3), std::string(79, 'n')), file_key);
    CHECK(holder_of(secret, file_key).public_key.empty());
    CHECK(secret.note.size() == make_slot(*shared_key(Secret(32, 3)), file_key).note.size());
    std::string accents;
    while (accents.size() < 300) accents += "é";
    const std::string cut =
        holder_of(make_slot(*shared_key(Secret(32, 3), accents), file_key), file_key).name;
    CHECK((cut.size() == 255 && cut.ends_with("é...")));
}

TEST_CASE("an SSH key counts only whole, and never from inside an option") {
    const std::string hers =
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB";
    const std::string eve =
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC";
    const KeyFile file =
        parsed("command=\"echo \\\" " + eve + " x\",no-pty\t" + hers + "  Ann Lee \r\n");
    REQUIRE(file.keys.size() == 1);
    CHECK(text_of(file.keys[0]->public_key()) == hers);
    CHECK(file.keys[0]->name() == "Ann Lee");
    for (size_t length = 0; length < hers.size(); ++length)
        CHECK_THROWS_AS(parsed(hers.substr(0, length) + "\n"), Error);
    CHECK_THROWS_AS(parsed("cert-authority " + hers), Error);
}

TEST_CASE("a large table that was given as a key file is refused") {
    std::string table;
    while (table.size() < simeck::largest_key_file - 4) table += "-,-\n";
    CHECK_THROWS_AS(simeck::parse_key_file(simeck::bytes_of(table), "dates.csv"), simeck::Error);
}
