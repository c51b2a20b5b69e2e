#include "support/places.hpp"

TEST_CASE("keygen writes a private key and never replaces a file") {
    const Sandbox box;
    box.ok("simeck-mpi keygen -o new.key").says("wrote key");
    CHECK(box.ok("stat -c %a new.key").out == "600\n");
    const std::string key = box.read("new.key");
    box.fails(2, "simeck-mpi keygen -o new.key --force", "never replaces");
    CHECK(box.read("new.key") == key);

    box.write("pair.pub", "someone's");
    box.fails(2, "simeck-mpi keygen -o pair --x25519", "pair.pub");
    box.fails(5, "simeck-mpi keygen -o missing/new.key", "missing");
    CHECK(box.listing() == "k new.key pair.pub");
}

TEST_CASE("a key file that cannot be used is never guessed at") {
    const Sandbox box;
    box.write("plain", "text");
    const std::string hex = box.read("k").substr(0, 64);
    box.write("empty", "");
    box.write("short", hex.substr(1));
    box.fails(5, "simeck-mpi encrypt plain -k absent", "'absent'");
    box.fails(2, "simeck-mpi encrypt plain -k empty", "is empty");
    box.fails(2, "simeck-mpi encrypt plain -k short", "63 hex digits")
        .never_says(hex.substr(8, 16));
    box.fails(2, "simeck-mpi encrypt plain -k /dev/zero", "larger than");
    box.fails(2, "simeck-mpi encrypt plain -k .", "directory");
    box.fails(5, "simeck-mpi encrypt plain -k " + hex, "never an argument")
        .never_says(hex.substr(8, 16));
    for (const std::string command : {"encrypt plain -k \"$(echo '# mine'; cat k)\"",
                                      "info $(cat k)", "rekey absent.h5 -k k --remove $(cat k)"})
        box.fails(5, "simeck-mpi " + command, "never an argument").never_says(hex.substr(8, 16));
    box.fails(2, "simeck-mpi encrypt plain -k \"$(openssl genpkey -algorithm X25519)\"",
              "never an argument")
        .never_says("BEGIN");
    box.fails(2, "setsid -w simeck-mpi encrypt plain -p", "--passphrase-file");
    box.fails(2, "on 2 encrypt plain -p", "--passphrase-file");
    CHECK(box.listing() == "empty k plain short");

    box.ok("simeck-mpi encrypt plain -k k").never_says("warning");
    box.ok("chmod 640 k; simeck-mpi verify plain.h5 -k k").says("chmod 600 k");
}

TEST_CASE("keys of every kind share one container") {
    const Sandbox box;
    box.write_random("plain", 3'000'000);
    box.write("phrase", "correct horse \n");
    box.write("windows",
              "\xef\xbb\xbf"
              "correct horse \r\n\r\n");
    box.write("trimmed", "correct horse\n");
    const std::string alice = box.ok("simeck-mpi keygen --x25519 -o alice --json").json("j['id']");
    const std::string stranger = box.ok("simeck-mpi keygen -o stranger --json").json("j['id']");
    box.ok(
        "openssl genpkey -algorithm X25519 -out bob; openssl pkey -in bob -pubout | sed 's/$/\r/' "
        ">bob.pub\n"
        "openssl pkey -in alice -pubout | cmp - alice.pub\n"
        "on 2 encrypt plain -r alice.pub -r bob.pub -k k -k k --passphrase-file phrase");
    CHECK(box.ok("simeck-mpi info plain.h5 --json")
              .json("[(k['slot'], k['kind']) for k in j['keys']]") ==
          "[(0, 'key'), (1, 'x25519'), (2, 'x25519'), (3, 'passphrase')]");
    for (const std::string key :
         {"-k k", "-k alice", "-k stranger -k bob", "--passphrase-file windows"}) {
        box.ok("simeck-mpi verify plain.h5 --against plain " + key);
    }
    box.fails(3, "simeck-mpi verify plain.h5 --passphrase-file trimmed");
    box.fails(3, "simeck-mpi verify plain.h5 -k stranger", "you gave key " + stranger)
        .says("x25519 " + alice);
    box.fails(2, "simeck-mpi verify plain.h5 -k alice.pub", "public key");
    box.fails(2, "simeck-mpi verify plain.h5 -r alice.pub", "private key");
    box.fails(2, "simeck-mpi encrypt plain -f -r alice", ".pub");
    box.fails(
        2,
        "openssl genpkey -algorithm ED25519 -out signing; simeck-mpi encrypt plain -f -k signing",
        "X25519");
    box.fails(
        2,
        "simeck-mpi encrypt plain -f --allow-weak $(for i in 1 2 3 4 5; do echo $i >p$i; echo "
        "--passphrase-file p$i; done)",
        "at most 4");
}

TEST_CASE("the prompt confirms a passphrase and never shows it") {
    const Sandbox box;
    box.write("plain", "text");
    const std::string type = "$PYTHON \"$SOURCE/tests/cli/type_at_prompts.py\" ";
    CHECK(box.run(type + "sesame sesamy -- simeck-mpi encrypt plain -p").says("differ").code == 2);
    CHECK_FALSE(box.exists("plain.h5"));
    CHECK(box.run(type + "sesame sesame -- simeck-mpi encrypt plain -p").says("too weak").code ==
          2);
    box.ok(type + "sesame sesame -- simeck-mpi encrypt plain -p --allow-weak")
        .says("again")
        .never_says("sesame");
    box.ok(type + "sesame -- simeck-mpi decrypt plain.h5 -o back -p; cmp plain back")
        .never_says("again");
    box.ok("simeck-mpi verify plain.h5 --passphrase-file <(echo sesame)");
    CHECK(box.run(type + "$'\\003' -- simeck-mpi verify plain.h5 -p").code == 75);
}

TEST_CASE("rekey changes only the slots and leaves no trace of a removed one") {
    const Sandbox box;
    const int version = GENERATE(1, 2, 3);
    if (version < 3) {
        use_sample(box, version == 1 ? "written-v1" : "file-v2");
        box.ok("mv in plain; mv in.h5 plain.h5");
    } else {
        box.write_random("plain", 300'000);
        box.ok("simeck-mpi encrypt plain -k k");
    }
    box.ok("simeck-mpi keygen -o new; simeck-mpi keygen --x25519 -o alice");
    const std::string id = box.ok("simeck-mpi info plain.h5 --json").json("j['keys'][0]['id']");
    const Places places(box, "plain.h5");
    const std::string before = box.read("plain.h5");

    box.fails(2, "simeck-mpi rekey plain.h5 -k k --remove " + id, "last key");
    box.fails(2, "simeck-mpi rekey plain.h5 -k k --add-key new --remove 7", "no slot");
    box.fails(3, "simeck-mpi rekey plain.h5 -k new --add-key new");
    box.fails(2, "simeck-mpi rekey plain.h5 -k k", "nothing to change");
    box.ok("simeck-mpi rekey plain.h5 -k k --add-key k").says("already");
    CHECK((box.read("plain.h5") == before));

    box.ok("on 2 rekey plain.h5 -k k --add-key new --add-recipient alice.pub --remove " + id);
    const std::string after = box.read("plain.h5");
    std::string expected = before;
    for (const std::string copy : {"", "spare/"}) {
        if (version == 1 && !copy.empty()) continue;
        const Span keys = places[copy + "keys"];
        expected.replace(keys.first, keys.size(), keys.of(after));
        // Version 2 ends even an empty slot with a checksum, and version 3 has no empty ones.
        const size_t wiped = version == 1 ? 128 : 120;
        if (version < 3) CHECK(after.substr(keys.first, wiped) == std::string(wiped, '\0'));
    }
    CHECK((after == expected));
    CHECK(after.find(places.wrapped_key("slot/0").of(before)) == std::string::npos);
    box.fails(3, "simeck-mpi verify plain.h5 -k k");
    box.ok("simeck-mpi verify plain.h5 -k new --against plain");

    box.ok(
        "simeck-mpi rekey plain.h5 -k alice --allow-weak --add-passphrase-file <(echo sesame) "
        "--remove 1 "
        "--remove 2\n"
        "simeck-mpi verify plain.h5 --passphrase-file <(echo sesame)");
    CHECK(box.ok("simeck-mpi info plain.h5 --json").json("[k['kind'] for k in j['keys']]") ==
          "['passphrase']");
}

TEST_CASE("rekey removes the key that a file holds") {
    const Sandbox box;
    box.ok(
        "for who in bob new; do simeck-mpi keygen --x25519 -o $who; done; cp k 1\n"
        "simeck-mpi encrypt k -o c.h5 -k bob -k new -k k");
    box.ok("simeck-mpi rekey c.h5 -k k --remove bob.pub --remove 1");
    box.fails(3, "simeck-mpi verify c.h5 -k bob");
    box.fails(3, "simeck-mpi verify c.h5 -k new");
    box.fails(2, "simeck-mpi rekey c.h5 -k k --remove bob.pub", "no slot");
    box.fails(2, "simeck-mpi rekey c.h5 -k k --remove k", "last key");
    box.ok("simeck-mpi rekey c.h5 -k k --add-key new --remove k; simeck-mpi verify c.h5 -k new");
    box.fails(3, "simeck-mpi verify c.h5 -k k");
}

TEST_CASE("every key in a file counts, and info shows their ids") {
    const Sandbox box;
    box.ok(
        "for who in a b; do simeck-mpi keygen --x25519 -o $who; done; cat a.pub b.pub >team\n"
        "echo text >f; simeck-mpi encrypt f -r team -k k");
    box.ok("simeck-mpi verify f.h5 -k a; simeck-mpi verify f.h5 -k b");
    const std::string ids = "[k['id'] for k in j['keys']]";
    CHECK(box.ok("cat k team | simeck-mpi info - --json").json(ids) ==
          box.ok("simeck-mpi info f.h5 --json").json(ids));
    CHECK(box.ok("simeck-mpi info a --json").json("j['keys'][0]['kind'], j['keys'][0]['secret']") ==
          "('x25519', True)");
    box.ok("simeck-mpi rekey f.h5 -k k --remove team").says("removed 2");
    box.ok("simeck-mpi rekey f.h5 -k k --add-recipient team; simeck-mpi verify f.h5 -k b");

    box.ok("(cat a; echo 'ssh-rsa AAAAB3 me') >mixed; chmod 600 mixed");
    box.fails(2, "simeck-mpi encrypt f -f -k mixed", "line 4 of 'mixed' holds an SSH key");
    box.ok("simeck-mpi verify f.h5 -k mixed").says("warning: line 4");
    box.ok("simeck-mpi encrypt f -f -r <(echo For the team; cat team)").says("warning: line 1");
    box.fails(2, "cat k | simeck-mpi verify f.h5 -k - --passphrase-file -", "standard input");
}

TEST_CASE("a finished output is this job's only with exactly its holders") {
    const Sandbox box;
    box.ok("simeck-mpi keygen --x25519 -o bob; echo text >f; simeck-mpi encrypt f -k k -r bob.pub");
    box.fails(2, "simeck-mpi encrypt f -k k --resume", "set of keys");
    box.ok("simeck-mpi encrypt f -k k --resume -f").never_says("already finished");
    box.fails(3, "simeck-mpi verify f.h5 -k bob");
}

TEST_CASE("a slot that cannot be proved is written anew") {
    const Sandbox box;
    box.ok("simeck-mpi keygen --x25519 -o a; echo text >f; simeck-mpi encrypt f -k k -r a.pub");
    const std::string spoil =
        R"($PYTHON "$SOURCE/tests/support/forge.py" f.h5 false_slot; mv false_slot.h5 f.h5)";
    for (const std::string mend :
         {"encrypt f -k k -r a.pub --resume", "rekey f.h5 -k k --add-recipient a.pub --remove k"}) {
        box.fails(4, spoil + "; simeck-mpi verify f.h5 -k a", "is damaged");
        box.ok("simeck-mpi " + mend + "; simeck-mpi verify f.h5 -k a --against f");
    }
    CHECK(box.ok("simeck-mpi info f.h5 --json").json("[k['slot'] for k in j['keys']]") == "[1]");
}

TEST_CASE("a protected private key opens with its passphrase, from a file or the terminal") {
    const Sandbox box;
    box.write("phrase", "sesame\r\n");
    box.ok(
        "openssl genpkey -algorithm X25519 -aes256 -pass pass:sesame -out me; chmod 600 me phrase\n"
        "openssl pkey -in me -passin pass:sesame -pubout -out me.pub\n"
        "echo text >f; simeck-mpi encrypt f -r me.pub");
    box.ok("on 2 verify f.h5 -k me --key-passphrase-file phrase").never_says("warning");
    box.ok("simeck-mpi info me --key-passphrase-file phrase").says("x25519");
    box.fails(2, "setsid -w simeck-mpi verify f.h5 -k me", "--key-passphrase-file");
    box.fails(2, "simeck-mpi verify f.h5 -k me --key-passphrase-file <(echo no)", "does not open");
    box.fails(2, "simeck-mpi decrypt f.h5 -k me --key-passphrase-file phrase -fo phrase",
              "never allows");
    box.ok("$PYTHON \"$SOURCE/tests/cli/type_at_prompts.py\" sesame -- simeck-mpi verify f.h5 -k "
           "me")
        .says("Passphrase of 'me'")
        .never_says("sesame");
    box.ok("simeck-mpi encrypt f -f -k k --key-passphrase-file phrase").says("was not used");
}

TEST_CASE("another program's key is named, and so is a passphrase's other spelling") {
    const Sandbox box;
    box.write("f", "text");
    const auto pem = [](const std::string& label) {
        return "-----BEGIN " + label + "-----\nAAAA\n-----END " + label + "-----\n";
    };
    const std::vector<std::pair<std::string, std::string>> keys = {
        {pem("CERTIFICATE"), "a certificate"},
        {pem("PGP PUBLIC KEY BLOCK"), "a GnuPG key"},
        {"\x98\x33\x04" + std::string(60, '\x81'), "a GnuPG key"},
        {box.ok("openssl genpkey -algorithm ED25519").out, "ED25519"}};
    for (const auto& [file, format] : keys) {
        box.write("foreign", file);
        for (const std::string use : {"encrypt f -k", "encrypt f -r", "info"}) {
            box.fails(2, "simeck-mpi " + use + " foreign", format).says("keygen");
        }
    }
    box.ok("simeck-mpi encrypt f --allow-weak --passphrase-file <(printf 'caf\\xc3\\xa9')");
    box.fails(3, "simeck-mpi verify f.h5 --passphrase-file <(printf 'cafe\\xcc\\x81')",
              "decomposed");
}

TEST_CASE("Ctrl-C at a prompt leaves the terminal as it was") {
    const Sandbox box;
    box.ok("mkdir d; simeck-mpi encrypt d -k k");
    box.ok("$PYTHON \"$SOURCE/tests/cli/type_at_prompts.py\" $'\\003' -- bash -c 'trap true INT; "
           "simeck-mpi list d.h5 -p; stty -a'")
        .says(" echo ")
        .never_says("error");
}

TEST_CASE("the keys of age-keygen work wherever ours do") {
    const Sandbox box;
    if (box.run("command -v age-keygen").code != 0) return skip_because("age is not installed");
    box.ok(
        "for who in ann bob cy dee; do age-keygen -o $who 2>$who.said; age-keygen -y $who "
        ">$who.pub; done\n"
        "(echo '# The team'; cat ann.pub; echo; cat bob.pub) >team; cat dee bob >two; chmod 600 "
        "two\n"
        "cp dee.pub $(cat cy.pub); echo text >f; simeck-mpi encrypt f -r team -r $(cat cy.pub)");
    for (const std::string key : {"ann", "two", "cy"}) {
        box.ok("simeck-mpi verify f.h5 --against f -k " + key).never_says("warning");
    }
    box.fails(3, "simeck-mpi verify f.h5 -k dee");
    const std::string ids = "[(k['kind'], k['id']) for k in j['keys']]";
    const std::string slots = box.ok("simeck-mpi info f.h5 --json").json(ids);
    CHECK(box.ok("cat ann bob cy >all; simeck-mpi info all --json").json(ids) == slots);
    CHECK(box.ok("cat team cy.said | simeck-mpi info - --json").json(ids) == slots);

    box.ok("on 2 rekey f.h5 -k ann --add-recipient $(cat dee.pub) --remove team");
    box.ok("simeck-mpi info $(cat ann.pub); simeck-mpi info team").never_says("warning");
    box.ok("simeck-mpi rekey f.h5 -k cy --remove $(cat cy.pub)").says("removed 1");
    box.ok("simeck-mpi rekey f.h5 -k dee --add-key bob; simeck-mpi verify f.h5 -k bob");
    box.fails(3, "simeck-mpi verify f.h5 -k ann");
    box.fails(2, "simeck-mpi encrypt f -f -r ann", "secret key").says("age-keygen -y");
    box.fails(2, "simeck-mpi verify f.h5 -k $(cat dee.pub)", "public key");
    box.fails(2, "simeck-mpi encrypt f -f -r $(cut -c-61 ann.pub)", "checksum");
    box.fails(2, "simeck-mpi encrypt f -f -r 'ssh-ed25519 AAAAC3NzaC1lZDI1/TE5 me@lab'",
              "an SSH key");
    box.fails(5, "simeck-mpi encrypt f -f -r $(cat ann.pub).pub", ".pub");

    for (const std::string armor : {"", "-a"}) {
        box.ok("age -R ann.pub " + armor + " dee >locked; chmod 600 locked");
        box.fails(2, "simeck-mpi verify f.h5 -k locked", "age encrypted").says("age -d");
    }
    box.ok("age -d -i ann locked | simeck-mpi verify f.h5 -k -");
}

TEST_CASE("an age identity that is typed as an argument is never shown") {
    const Sandbox box;
    const std::string digits = "QX4ZUYQV6EU4MUPV94A08CDGNP2P7NQMNL302PACJPV92F8S9SPS7JDUJ4";
    box.ok("simeck-mpi encrypt k -k k -o c.h5");
    for (const char* use :
         {"verify c.h5 -k ", "verify c.h5 --json --passphrase-file ", "encrypt k -o new.h5 -r ",
          "rekey c.h5 -k k --add-key ", "rekey c.h5 -k k --remove ", "info ", "verify c.h5 ", ""}) {
        box.fails(2,
                  std::string("simeck-mpi ").append(use).append("$'# mine\\nAGE-SECRET-KEY-1'") +
                      digits,
                  "holds a private key")
            .never_says(digits.substr(8, 8));
    }
}
