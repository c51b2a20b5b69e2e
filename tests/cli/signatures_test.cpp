#include "support/faults.hpp"
#include "support/people.hpp"

namespace {

const std::string forge_signed = R"("$PYTHON" "$SOURCE/tests/support/forge_signed.py" )";

}  // namespace

TEST_CASE("a signature holds in every form of container, and as the format's page says") {
    const People box;
    box.write_random("study/big", 9'000'000);
    box.ok("truncate -s 9M study/holes; touch empty");
    for (const std::string flags : {"", "--compress --chunk-size 4K",
                                    "--io root --chunk-size 4K --parity 5 --cipher aes-256-gcm"}) {
        INFO(flags);
        box.ok("on 3 encrypt study -f -k k --sign ann --verify " + flags);
        box.ok(forge_signed + "study.h5 check").says("Good");
        box.ok("on 2 verify study.h5 --checksums --signed-by ann.pub").says("signed by ann@lab");
        box.ok(
            "on 2 decrypt study.h5 -o back -k k --signed-by ann.pub --io root; diff -r study back; "
            "rm -r back");
    }
    box.ok(
        "cat study/big | simeck-mpi encrypt - -o pipe.h5 -k k --sign ann --chunk-size 4K\n"
        "simeck-mpi decrypt pipe.h5 -o - -k k --signed-by ann.pub | cmp - study/big\n"
        "simeck-mpi encrypt empty -k k --sign ann; simeck-mpi verify empty.h5 -k k --signed-by "
        "ann.pub");
    box.ok(
        "\"$PYTHON\" \"$SOURCE/examples/read_container.py\" pipe.h5 --key k read; cmp read "
        "study/big");
}

TEST_CASE("an unsigned container or another signer's releases nothing") {
    const People box;
    box.ok(
        "simeck-mpi encrypt study -k k --sign bob; simeck-mpi encrypt study -o bare.h5 -k k\n"
        "install -m 600 \"$DATA/test.key\" \"$DATA/tree-v2.h5\" .");
    const std::string before = box.listing();
    for (const std::string command : {"verify", "list", "list --sha256", "decrypt -o out",
                                      "decrypt -o out --salvage", "reencrypt -o out --to-key k"}) {
        const std::string line = "simeck-mpi " + command + " -k k -k test.key --signed-by ann.pub ";
        CHECK(box.fails(4, line + "study.h5", "not signed by a key in 'ann.pub'").out.empty());
        box.fails(4, line + "bare.h5", "is not signed");
        box.fails(4, line + "tree-v2.h5", "is not signed");
    }
    CHECK(box.listing() == before);
    const std::string fingerprint =
        box.ok("ssh-keygen -lf bob.pub | cut -d' ' -f2 | tr -d '\\n'").out;
    box.ok("simeck-mpi info study.h5")
        .says("not checked")
        .says(fingerprint)
        .never_says("signed by");
    box.ok("simeck-mpi verify study.h5 -k k").says("only --signed-by checks");
}

TEST_CASE("allowed_signers keeps its meaning, and the agent and a certificate can sign") {
    const People box;
    box.ok("simeck-mpi encrypt study -k k --sign ann; cut -d' ' -f1,2 ann.pub >key");
    const std::string check = " | simeck-mpi verify study.h5 --checksums --signed-by -";
    box.ok(R"sh(printf '\xef\xbb\xbf# lab\r\n%s\r\na@lab,b@lab namespaces="git,simeck-mpi" %s\r\n' "$(<bob.pub)" "$(<key)")sh" +
           check)
        .says("signed by a@lab");
    box.fails(4, R"sh(echo "a@lab namespaces=\"git\" $(<key)")sh" + check, "not signed by");
    box.fails(4, R"sh(echo "a@lab valid-before=\"20200101\" $(<key)")sh" + check, "not signed by");
    box.fails(2, "cat ann.pub phrase" + check, "line 2").never_says("enough");
    box.fails(2, "cat ann" + check, "line 1");

    box.fails(5, "simeck-mpi encrypt study -o c.h5 -k k --sign ann.pub", "could not sign")
        .says("ssh-add");
    box.fails(2, "simeck-mpi encrypt study -o c.h5 -k k --sign k", "not one SSH key");
    box.fails(2, "simeck-mpi encrypt study -fo ann -k k --sign ann", "key file");
    box.fails(2, "cp ann study; simeck-mpi encrypt study -o c.h5 -k k --sign study/ann",
              "a secret of this command");
    box.ok(R"sh(rm study/ann; ssh-keygen -qs bob -I ann -n ann@lab ann.pub
        ssh-agent bash -ec 'ssh-add -q ann; rm ann
            $MPIRUN -np 2 simeck-mpi encrypt study -o agent.h5 -k k --sign ann.pub
            simeck-mpi encrypt study -fo study.h5 -k k --sign ann-cert.pub --verify'
        simeck-mpi verify agent.h5 -k k --signed-by ann.pub)sh");
    box.ok("echo \"*@lab cert-authority $(<bob.pub)\"" + check).says("signed by ann@lab");
}

TEST_CASE("not even a holder can change a signed container unseen") {
    const People box;
    box.ok("cp study/raw/run in; simeck-mpi encrypt in -o good.h5 -k k --sign ann");
    box.ok("cp good.h5 c.h5; " + forge_signed + "c.h5 same_tag");
    box.ok("simeck-mpi decrypt c.h5 -k k -o forged; ! cmp -s forged in");
    CHECK(box.fails(4, "simeck-mpi decrypt c.h5 -k k -o - --signed-by ann.pub", "tampered")
              .out.empty());
    box.fails(4, "on 2 decrypt c.h5 -k k -o out --signed-by ann.pub --io root", "tampered");
    box.fails(4, "simeck-mpi list c.h5 -k k --sha256 --signed-by ann.pub", "tampered");
    box.fails(4, "simeck-mpi reencrypt c.h5 -k k -o out --to-key k --signed-by ann.pub", "tampered")
        .never_says("signed by");

    box.ok("cp good.h5 c.h5; " + forge_signed + "c.h5 other_salt");
    box.fails(4, "simeck-mpi decrypt c.h5 -k k -o trusting --salvage");
    CHECK(box.read("trusting").substr(0, 64) != std::string(64, '\0'));
    box.fails(4, "simeck-mpi decrypt c.h5 -k k -o out --salvage --signed-by ann.pub");
    CHECK(box.read("out").find_first_not_of('\0') == std::string::npos);

    // The chunks, the table, the index, the hashes and the signature, in every copy.
    for (const char* kind : {"4", "6", "9", "13", "14"}) {
        box.ok("cp good.h5 c.h5; " + forge_signed + "c.h5 spoil " + kind + " 2");
        box.fails(4, "simeck-mpi verify c.h5 --checksums --signed-by ann.pub")
            .never_says("signed by ann@");
        box.fails(4, "simeck-mpi decrypt c.h5 -k k -o - --signed-by ann.pub >/dev/null");
    }
    box.ok("simeck-mpi decrypt c.h5 -k k -o - | cmp - in");
}

TEST_CASE("a signature outlasts rekey and repair, and reencrypt says that it drops one") {
    const People box;
    const std::string check = " --checksums --signed-by ann.pub";
    box.ok(
        "simeck-mpi encrypt study -k k --sign ann; simeck-mpi rekey study.h5 -k k --add-recipient "
        "bob.pub --remove k");
    for (const char* kind : {"13", "14"}) {
        box.ok(forge_signed + "study.h5 spoil " + kind + " 1");
        box.ok("simeck-mpi list study.h5 -k bob --sha256 --signed-by ann.pub").says("raw/run");
        box.fails(4, "simeck-mpi verify study.h5 --checksums", "one copy");
        box.ok("simeck-mpi repair study.h5; simeck-mpi verify study.h5" + check);
    }
    box.ok("simeck-mpi reencrypt study.h5 -k bob -o new.h5 --to-holders")
        .says("'new.h5' will not be");
    box.fails(4, "simeck-mpi verify new.h5" + check, "is not signed");

    box.ok("on 2 reencrypt study.h5 -k bob -o study.set --to-holders --signed-by ann.pub --sign "
           "ann "
           "--volume-size 256K --parity-volumes 1")
        .never_says("warning");
    box.ok(
        "rm study.set/data-00002.h5; on 2 decrypt study.set -o back -k bob --signed-by ann.pub; "
        "diff -r study back");
    box.ok("rm study.set/catalogue.h5; simeck-mpi repair study.set; simeck-mpi verify study.set" +
           check);
}

TEST_CASE("a signed job resumes on other ranks, and only as a signed one") {
    const People box;
    box.write_random("in", 40'000'000);
    const std::string job =
        "encrypt in -k k --chunk-size 4K --checkpoint-every 0 --direct-io off --parity 5 ";
    const std::string rule = GENERATE("rename */resume.new 2 KILL", "rename */data 1 KILL");
    require_killed(box.run(with_fault(rule) + "simeck-mpi " + job + "--sign ann"));
    box.fails(2, "simeck-mpi " + job + "--resume", "started with --sign");
    box.ok("on 2 " + job + "--resume --sign bob").says("resumed after");
    box.ok("simeck-mpi verify in.h5 -k k --against in --signed-by bob.pub");
    box.ok("simeck-mpi " + job + "--resume --sign bob").says("already finished");
    box.fails(2, "simeck-mpi " + job + "--resume --sign ann", "not signed by that key");

    require_killed(box.run(with_fault("rename */resume.new 2 KILL") +
                           "simeck-mpi decrypt in.h5 -o out -k k --checkpoint-every 0"));
    box.fails(2, "simeck-mpi decrypt in.h5 -o out -k k --resume --signed-by bob.pub",
              "cannot resume");
}

TEST_CASE("the sample's SSH slot, names and signature still hold") {
    const Sandbox box;
    box.ok(
        "install -m 600 \"$DATA\"/{ssh.key,signed-v3.h5,test.key} .; ssh-keygen -yf ssh.key "
        ">ssh.pub\n"
        "simeck-mpi decrypt \"$DATA/file-v3.h5\" -k test.key -o plain\n"
        "simeck-mpi verify signed-v3.h5 -k ssh.key --signed-by ssh.pub --against <(cat plain)");
    box.ok("simeck-mpi reencrypt signed-v3.h5 -k test.key -o new.h5 --to-holders")
        .says("('sample')");
    box.ok(
        "\"$PYTHON\" \"$SOURCE/examples/read_container.py\" new.h5 --key ssh.key read; cmp read "
        "plain");
}
