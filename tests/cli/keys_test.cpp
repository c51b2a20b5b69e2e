#include "support/sandbox.hpp"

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
    box.fails(2,
              "simeck-mpi encrypt plain -f $(for i in 1 2 3 4 5; do echo $i >p$i; echo "
              "--passphrase-file p$i; done)",
              "at most 4");
}

TEST_CASE("the prompt confirms a passphrase and never shows it") {
    const Sandbox box;
    box.write("plain", "text");
    const std::string type = "$PYTHON \"$SOURCE/tests/cli/type_at_prompts.py\" ";
    CHECK(box.run(type + "sesame sesamy -- simeck-mpi encrypt plain -p").says("differ").code == 2);
    CHECK_FALSE(box.exists("plain.h5"));
    box.ok(type + "sesame sesame -- simeck-mpi encrypt plain -p")
        .says("again")
        .never_says("sesame");
    box.ok(type + "sesame -- simeck-mpi decrypt plain.h5 -o back -p; cmp plain back")
        .never_says("again");
    box.ok("simeck-mpi verify plain.h5 --passphrase-file <(echo sesame)");
    CHECK(box.run(type + "$'\\003' -- simeck-mpi verify plain.h5 -p").code == 75);
}

TEST_CASE("rekey changes only the slots and leaves no trace of a removed one") {
    const Sandbox box;
    box.write_random("plain", 300'000);
    box.ok(
        "simeck-mpi encrypt plain -k k; simeck-mpi keygen -o new; simeck-mpi keygen --x25519 -o "
        "alice");
    const std::string id = box.ok("simeck-mpi info plain.h5 --json").json("j['keys'][0]['id']");
    const size_t table = std::stoul(box.ok("$PYTHON -c \"import h5py; f = h5py.File('plain.h5'); "
                                           "print(f['keys'].id.get_offset())\"")
                                        .out);
    const std::string before = box.read("plain.h5");

    box.fails(2, "simeck-mpi rekey plain.h5 -k k --remove " + id, "last key");
    box.fails(2, "simeck-mpi rekey plain.h5 -k k --add-key new --remove 7", "no slot");
    box.fails(3, "simeck-mpi rekey plain.h5 -k new --add-key new");
    box.fails(2, "simeck-mpi rekey plain.h5 -k k", "nothing to change");
    box.ok("simeck-mpi rekey plain.h5 -k k --add-key k").says("already");
    CHECK((box.read("plain.h5") == before));

    box.ok("on 2 rekey plain.h5 -k k --add-key new --add-recipient alice.pub --remove " + id);
    const std::string after = box.read("plain.h5");
    CHECK((after.substr(0, table) == before.substr(0, table)));
    CHECK((after.substr(table + 4096) == before.substr(table + 4096)));
    CHECK(after.substr(table, 128) == std::string(128, '\0'));
    CHECK(after.find(before.substr(table + 48, 48)) == std::string::npos);
    box.fails(3, "simeck-mpi verify plain.h5 -k k");
    box.ok("simeck-mpi verify plain.h5 -k new --against plain");

    box.ok(
        "simeck-mpi rekey plain.h5 -k alice --add-passphrase-file <(echo sesame) --remove 1 "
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
