// The keys of other programs, made by those programs.

#include "support/faults.hpp"
#include "support/people.hpp"

TEST_CASE("SSH keys of each form encrypt and open") {
    const People box;
    const std::string form = GENERATE("-t ed25519", "-t rsa -b 2048", "-t rsa -b 2048 -m PEM",
                                      "-t rsa -b 2048 -m PKCS8");
    INFO(form);
    box.ok("ssh-keygen -q " + form +
           " -N '' -C cy -f cy; cp cy locked\n"
           "ssh-keygen -qp -a 2 " +
           form.substr(std::min(form.find("-m"), form.size())) +
           " -N 'a long enough phrase' -f locked; cp locked locked.before");
    box.ok("on 2 encrypt study -r cy.pub -r ann.pub");
    box.ok("on 2 verify study.h5 -k cy --against study");
    box.ok("simeck-mpi list study.h5 -k locked --key-passphrase-file phrase").says("notes.txt");
    box.ok(typing("a long enough phrase") + "simeck-mpi list study.h5 -k locked").says("notes.txt");
    box.ok("cmp locked locked.before");
    box.fails(2, "simeck-mpi list study.h5 -k locked", "protected").says("--key-passphrase-file");
    box.fails(2, "simeck-mpi list study.h5 -k locked --key-passphrase-file <(echo no)",
              "does not open");
    box.fails(3, "simeck-mpi list study.h5 -k bob", "no given key").says("it wants ssh ");
    box.fails(2, "simeck-mpi list study.h5 -k cy.pub", "is a public key");
}

TEST_CASE("an authorized_keys file admits each key, or is refused") {
    const People box;
    box.ok(R"sh(printf '\xef\xbb\xbf# The lab\r\nfrom="10.0.0.1",command="a b" %s\r\n\r\n%s\r\n' \
                "$(cat ann.pub)" "$(cut -d' ' -f1,2 bob.pub)" >authorized_keys
                sed 's/$/\r/' bob >bob.dos; chmod 600 bob.dos)sh");
    box.ok("simeck-mpi encrypt study -r authorized_keys").never_says("warning");
    CHECK(box.names_in("study.h5", "bob.dos") == "ann@lab authorized_keys");
    box.ok("simeck-mpi encrypt study -o typed.h5 -r \"$(cat bob.pub)\"");
    CHECK(box.names_in("typed.h5", "bob") == "bob@lab");

    box.ok(
        "ssh-keygen -qt ecdsa -N '' -f curve; cat ann.pub curve.pub >mixed\n"
        "ssh-keygen -qt rsa -b 1024 -N '' -f short; cut -c1-60 ann.pub >cut; ssh-keygen -ef ann "
        ">rfc");
    box.fails(2, "simeck-mpi encrypt study -o c.h5 -r mixed", "line 2 of 'mixed'")
        .says("only sign");
    box.fails(2, "simeck-mpi encrypt study -o c.h5 -r cut", "cut short");
    box.fails(2, "simeck-mpi encrypt study -o c.h5 -r rfc", "not in OpenSSH's form");
    box.fails(2, "simeck-mpi encrypt study -o c.h5 -r ann", "secret key");
    box.fails(2, "sed 3d ann | simeck-mpi encrypt study -o c.h5 -k -", "cannot read");
    box.fails(5, "simeck-mpi encrypt study -o c.h5 -r ann.pub -r short.pub", "age could not")
        .says("2,048");
    CHECK(box.listing().find("c.h5") == std::string::npos);
}

TEST_CASE("a post-quantum key stands only beside keys that are as strong") {
    const People box;
    if (!box.makes_post_quantum_key("pq")) return skip_because("age is older than 1.3");
    const auto is_post_quantum = [&] {
        return box.ok("simeck-mpi info study.h5 --json").json("j['post_quantum']");
    };
    box.fails(2, "simeck-mpi encrypt study -r pq.pub -r ann.pub", "weakest slot")
        .says("--allow-weak");
    // Open MPI puts its own folder first, and that may have an older age.
    const std::string launch = "$MPIRUN -np 2 env PATH=\"$PATH\" simeck-mpi ";
    box.ok(launch + "encrypt study -r pq.pub -k k --verify");
    box.ok(launch + "verify study.h5 -k pq --against study");
    CHECK(is_post_quantum() == "True");
    box.fails(2, "simeck-mpi rekey study.h5 -k pq --add-recipient ann.pub", "weakest slot");
    box.ok("simeck-mpi rekey study.h5 -k pq --add-recipient ann.pub --allow-weak");
    CHECK(is_post_quantum() == "False");
    box.fails(2, "simeck-mpi reencrypt study.h5 -k k -o new.h5 --to-holders", "weakest slot");
    box.ok("simeck-mpi reencrypt study.h5 -k k -o new.h5 --to-holders --remove ann.pub");
    box.ok("simeck-mpi info new.h5 -k pq").says("key slots   post-quantum");
    // It is far longer than a file's name can be.
    box.ok(launch + "reencrypt new.h5 -k k -o typed.h5 --to-key k --to-recipient $(<pq.pub)");
    box.ok("simeck-mpi rekey typed.h5 -k pq --remove $(<pq.pub)").says("removed 1");
}

TEST_CASE("an identity that age has protected opens with its passphrase") {
    const People box;
    box.ok("age-keygen -o id; simeck-mpi encrypt study -k id");
    box.ok(R"sh("$PYTHON" - <<'END'
import os, pty
for flags in (["-o", "id.age"], ["-a", "-o", "id.txt"]):
    child, terminal = pty.fork()
    if child == 0:
        os.execvp("age", ["age", "-p", *flags, "id"])
    os.write(terminal, b"a long enough phrase\n" * 2)
    assert os.waitpid(child, 0)[1] == 0
END)sh");
    box.ok("on 2 verify study.h5 -k id.age --key-passphrase-file phrase");
    box.ok("sed 's/$/\\r/' id.txt | simeck-mpi list study.h5 -k - --key-passphrase-file phrase");
    box.fails(2, "simeck-mpi list study.h5 -k id.age", "protected");
    box.fails(2, "simeck-mpi list study.h5 -k id.age --key-passphrase-file <(echo no)",
              "does not open");
}

TEST_CASE("a plugin's keys work, and its prompt is never waited for in vain") {
    const People box;
    const std::string with_plugin = "export PATH=$PATH:$SOURCE/tests/support; ";
    box.ok(with_plugin +
           "for n in 1 2 3; do age-plugin-toy --make $n >toy$n; chmod 600 toy$n\n"
           "sed -n 's/# Recipient: //p' toy$n >toy$n.pub; done");
    box.fails(5, "simeck-mpi encrypt study -r toy1.pub", "age-plugin-toy").says("on the PATH");
    box.ok(with_plugin + "simeck-mpi encrypt study -r toy1.pub -r toy2.pub -k toy2 -k k --verify");
    box.ok(with_plugin + "on 2 verify study.h5 -k toy1 --against study");
    box.fails(3, with_plugin + "simeck-mpi list study.h5 -k toy3", "no given key");
    box.ok("simeck-mpi list study.h5 -k toy1 -k k");

    const std::string with_pin = with_plugin + "export TOY_PIN=1234; ";
    box.ok(with_pin + typing("1234") + "simeck-mpi list study.h5 -k toy1").says("notes.txt");
    box.fails(5, with_pin + "simeck-mpi list study.h5 -k toy1", "no right PIN");
    const Ran launched =
        box.run(with_pin + typing("") + "$MPIRUN -np 2 simeck-mpi verify study.h5 -k toy1", 30);
    CHECK(launched.code == 5);

    box.ok(with_plugin +
           "simeck-mpi reencrypt study.h5 -k toy2 -k k -o new.h5 --to-holders\n"
           "simeck-mpi list new.h5 -k toy1");
}

TEST_CASE("Crypt4GH's keys fit the slot of an X25519 pair") {
    const People box;
    box.ok(
        "install -m 600 \"$DATA\"/crypt4gh/* .; simeck-mpi encrypt study -r plain.pub -r "
        "scrypt.pub -r pbkdf2.pub");
    CHECK(box.names_in("study.h5", "plain.sec") == "plain.pub scrypt.pub pbkdf2.pub");
    box.ok("simeck-mpi info plain.sec").says("x25519").says("a sample");
    for (const std::string key : {"scrypt.sec", "pbkdf2.sec"}) {
        const std::string list = "simeck-mpi list study.h5 -k " + key;
        box.ok(list + " --key-passphrase-file phrase").says("notes.txt");
        box.fails(2, list + " --key-passphrase-file <(echo no)", "does not open");
        box.fails(2, list, "protected");
    }
    box.fails(2, "simeck-mpi list study.h5 -k bcrypt.sec --key-passphrase-file phrase", "'bcrypt'")
        .says("relock");
    box.fails(2, "sed '2s/.\\{8\\}$//' plain.pub | simeck-mpi encrypt study -o c.h5 -r -",
              "damaged");
}

TEST_CASE("a missing or old program is named before any work, and our own keys need none") {
    const People box;
    box.ok(
        "simeck-mpi encrypt study -r ann.pub -k k --sign ann; simeck-mpi keygen --x25519 -o own\n"
        "mkdir old; printf '#!/bin/sh\\necho usage >&2; exit 1\\n' | tee old/{age,age-keygen} "
        ">old/ssh-keygen; chmod +x old/*");
    const std::string before = box.listing();
    const std::string bare = "PATH=/nowhere \"$BUILD/simeck-mpi\" ";
    box.fails(5, bare + "encrypt study -o c.h5 -r ann.pub", "'age'").says("install age");
    box.fails(5, bare + "encrypt study -o c.h5 -k k --sign ann", "'ssh-keygen'").says("OpenSSH");
    box.fails(5, bare + "verify study.h5 --checksums --signed-by ann.pub", "'ssh-keygen'");
    const std::string old = "PATH=$PWD/old \"$BUILD/simeck-mpi\" ";
    box.fails(5,
              old +
                  "encrypt study -o c.h5 -r "
                  "age1pq1qypqxpq9qcrsszg2pvxq6rs0zqg3yyc5z5tpwxqergd3c8g7rusqxka455",
              "post-quantum")
        .says("age 1.3");
    box.fails(5, old + "encrypt study -o c.h5 -k k --sign ann.pub", "could not sign").says("8.2");
    box.fails(5, old + "verify study.h5 --checksums --signed-by ann.pub", "could not check")
        .says("8.2");
    CHECK(box.listing() == before);
    box.ok(bare + "reencrypt study.h5 -k k -o c.h5 --to-recipient own.pub; " + bare +
           "verify c.h5 -k own");
}

TEST_CASE("no secret reaches a program's arguments or environment, or a file") {
    const People box;
    box.ok(R"sh(mkdir spies tmp; ssh-keygen -qp -a 2 -N 'a long enough phrase' -f ann
        for name in age ssh-keygen; do
            printf '#!/bin/bash\n{ echo "$*"; env; readlink /proc/$$/fd/[0-4] || true; } >>%s/seen\nexec %s "$@"\n' \
                "$PWD" "$(command -v $name)" >spies/$name
        done
        chmod +x spies/*
        export PATH=$PWD/spies:$PATH TMPDIR=$PWD/tmp
        simeck-mpi encrypt study -k ann --sign ann --key-passphrase-file phrase --verify
        rmdir tmp)sh");
    box.ok("cat seen")
        .says("-Y sign")
        .says("-d -i")
        .never_says("enough phrase")
        .never_says("PRIVATE");
    box.ok("grep '^/' seen | grep -v 'seen$' | sort -u").never_says(box.path("")).says("/memfd:");
}

TEST_CASE("a job with an SSH key resumes, and an older container refuses one") {
    const People box;
    const Ran killed =
        box.run(with_fault("rename */data 1 KILL") + "simeck-mpi encrypt study -k ann --verify");
    require_killed(killed);
    box.ok("simeck-mpi encrypt study -k ann --verify --resume").says("resumed after");
    box.ok("simeck-mpi encrypt study -k ann --resume").says("already finished");

    box.ok("install -m 600 \"$DATA/test.key\" \"$DATA/file-v2.h5\" .");
    box.fails(2, "simeck-mpi rekey file-v2.h5 -k test.key --add-recipient ann.pub", "older format")
        .says("reencrypt");
    box.ok("cmp file-v2.h5 \"$DATA/file-v2.h5\"");
}
