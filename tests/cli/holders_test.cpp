// Who holds a container, and keeping them through reencrypt.

#include "support/faults.hpp"
#include "support/people.hpp"

TEST_CASE("holders' names show only with a key, and stay text") {
    const People box;
    box.ok(R"sh(printf '%s \e[2J"Bob"\n' "$(cut -d' ' -f1,2 bob.pub)" >odd.pub
                simeck-mpi encrypt study -r ann.pub -r odd.pub -k k --passphrase-file phrase)sh");
    CHECK(box.names_in("study.h5", "ann") == "k ann@lab \x1b[2J\"Bob\" phrase");
    box.ok("simeck-mpi info study.h5 -k k").says("ann@lab").never_says("\x1b");
    box.ok("simeck-mpi reencrypt study.h5 -k k --to-key k -o new.h5")
        .says("'ann@lab'")
        .never_says("\x1b");
    box.ok("simeck-mpi info study.h5; simeck-mpi info study.h5 --json").never_says("ann@lab");
    CHECK(box.read("study.h5").find("ann@lab") == std::string::npos);
    box.fails(3, "simeck-mpi keygen -qo other; simeck-mpi info study.h5 -k other", "no given key");

    box.ok("simeck-mpi rekey study.h5 -k k --remove ann@lab --remove 2");
    CHECK(box.names_in("study.h5", "k") == "k phrase");
}

TEST_CASE("a container takes 256 holders, and no more") {
    const People box;
    box.ok(R"sh("$PYTHON" - >team <<'END'
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
for _ in range(254):
    key = X25519PrivateKey.generate().public_key()
    print(key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode())
END)sh");
    box.fails(2, "simeck-mpi encrypt study -r team -r ann.pub -r bob.pub -k k", "256");
    box.ok(
        "on 2 encrypt study -r team -r ann.pub -k k --parity 5 --verify; on 2 verify study.h5 -k "
        "ann");
    box.fails(2, "simeck-mpi rekey study.h5 -k k --add-recipient bob.pub", "256");
    box.ok("simeck-mpi rekey study.h5 -k k --add-recipient bob.pub --remove ann.pub -q");
    box.fails(3, "simeck-mpi list study.h5 -k ann", "no given key").says("224 more");
    box.ok("simeck-mpi reencrypt study.h5 -k k -o new.h5 --to-holders -q");
    CHECK(box.ok("simeck-mpi info new.h5 -k bob --json").json("len(j['keys'])") == "256");

    box.ok("simeck-mpi encrypt study -o small.h5 -k k; cp small.h5 before.h5");
    box.fails(2, "simeck-mpi rekey small.h5 -k k --add-recipient team", "no room")
        .says("--to-holders");
    box.ok("cmp small.h5 before.h5");
}

TEST_CASE("reencrypt keeps every holder who was not removed, or refuses") {
    const People box;
    box.ok(
        "simeck-mpi keygen --x25519 -qo cy\n"
        "simeck-mpi encrypt study -r ann.pub -r bob.pub -r cy.pub -k k --passphrase-file phrase");
    const std::string again = "simeck-mpi reencrypt study.h5 -o new.h5 --to-holders ";
    box.fails(2, again + "-k ann", "would drop").says("'k'").says("'phrase'").never_says("bob@lab");
    box.fails(2, again + "-k k --remove 4 --remove nobody", "'nobody'");
    box.fails(2, again + "-k k --remove 4 --remove ann.pub --to-recipient ann.pub",
              "both removed and admitted");
    box.fails(2, "simeck-mpi reencrypt study.h5 -o new.h5 -k k --to-key k --remove ann.pub",
              "--to-holders");
    CHECK_FALSE(box.exists("new.h5"));

    // Her own key opens the source, and still does not bring her back.
    const Ran ran = box.ok("on 2 " + again.substr(11) +
                           "-k ann -k k --passphrase-file phrase --remove ann.pub --verify");
    ran.says("admitted: ssh").says("'bob@lab'").says("removed: ssh").never_says("warning");
    CHECK(box.names_in("new.h5", "bob") == "k bob@lab cy.pub phrase");
    box.ok(
        "simeck-mpi verify new.h5 -k cy --against study; simeck-mpi list new.h5 --passphrase-file "
        "phrase");
    box.fails(3, "simeck-mpi list new.h5 -k ann", "no given key");

    box.ok("simeck-mpi rekey new.h5 -k k --remove bob@lab; mv new.h5 study.h5");
    CHECK(box.ok(again + "-k cy --remove k --remove 3 --json").json("len(j['dropped_holders'])") ==
          "2");
    CHECK(box.names_in("new.h5", "cy") == "cy.pub");
}

TEST_CASE("reencrypt does not guess at holders that a container cannot name") {
    const People box;
    box.ok("simeck-mpi encrypt study -r ann.pub -k k");
    require_killed(box.run(with_fault("write study.h5 2 KILL") +
                           "simeck-mpi rekey study.h5 -k k --remove ann.pub"));
    box.fails(2, "simeck-mpi reencrypt study.h5 -k k -o new.h5 --to-holders",
              "run that rekey again");

    box.ok(
        "install -m 600 \"$DATA/test.key\" \"$DATA/file-v2.h5\" .; simeck-mpi keygen --x25519 -qo "
        "cy\n"
        "simeck-mpi rekey file-v2.h5 -k test.key --add-recipient cy.pub");
    const std::string old = "simeck-mpi reencrypt file-v2.h5 -k test.key -o new.h5 --to-holders";
    box.fails(2, old, "would drop the x25519");
    box.ok(old +
           " --to-recipient cy.pub; simeck-mpi verify new.h5 -k cy; simeck-mpi verify new.h5 -k "
           "test.key");
}
