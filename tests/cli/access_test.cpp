// What a container keeps with no flags, and who may use what was restored.

#include <fmt/core.h>

#include "support/faults.hpp"
#include "support/site.hpp"

namespace {

/// The command, on a host whose /etc/passwd and /etc/group have these lines too.
std::string on_host(const std::string& users, const std::string& groups,
                    const std::string& command) {
    return fmt::format(
        "(cat /etc/passwd; printf '{}') >../passwd; (cat /etc/group; printf '{}') >../group\n"
        "unshare --mount sh -ec 'mount --bind ../passwd /etc/passwd; mount --bind ../group "
        "/etc/group; {}'\n",
        users, groups, command);
}

/// Where it gives false, the caller returns.
bool can_unshare(const Sandbox& box, const std::string& flags) {
    const bool works = geteuid() == 0 && box.run("unshare " + flags + " true").code == 0;
    if (!works) skip_because("it needs root and namespaces");
    return works;
}

/// A command that sets an NFSv4 ACL, as the mock shows it. Each entry is a type, a mask and a name.
std::string set_nfs4_acl(const std::string& path, const std::string& entries) {
    return fmt::format(R"sh($PYTHON -S -c "
import os, struct
acl = {}
packed = [struct.pack('>4I', kind, 0, mask, len(who)) + who + bytes(-len(who) % 4) for kind, mask, who in acl]
os.setxattr('{}', 'user.nfs4', struct.pack('>I', len(acl)) + b''.join(packed))"
)sh",
                       entries, path);
}

}  // namespace

TEST_CASE("with no flags, a deleted tree comes back with its owners, ACLs and attributes") {
    const Sandbox box;
    if (!make_owned_tree(box)) return;
    const std::string before = access_of(box, "d");
    box.ok("on 2 encrypt d -o d.h5 -k k --verify\n"
           "simeck-mpi verify d.h5 -k k --against d && rm -r d\n"
           "on 2 decrypt d.h5 -o d -k k; simeck-mpi verify d.h5 -k k --against d")
        .never_says("warning");
    CHECK(access_of(box, "d") == before);
    box.fails(4, "setfattr -n user.note -v other d/sub/f; simeck-mpi verify d.h5 -k k --against d",
              "'user.note' is not the same");
    box.ok("simeck-mpi verify d.h5 -k k --against d --no-attributes");
}

TEST_CASE("attributes can be left out, and a check misses them unless it is told the same") {
    const Sandbox box;
    if (!make_owned_tree(box)) return;
    box.ok(
        "simeck-mpi encrypt d -o full -k k; simeck-mpi encrypt d -o bare -k k --no-attributes "
        "--verify\n"
        "simeck-mpi reencrypt full -o copy -k k --to-key k --no-attributes");
    for (const char* restore : {"bare", "copy", "full --no-attributes"}) {
        box.ok(fmt::format("rm -rf out; simeck-mpi decrypt {} -o out -k k", restore))
            .never_says("warning");
        CHECK(box.ok("cd out; stat -c '%u %g %a' g sub/f; getfattr -R -d -m - .").out ==
              "0 0 600\n0 2 440\n");
    }
    CHECK(box.ok("simeck-mpi list bare -k k --json")
              .json("any('owner' in e for e in j['entries'])") == "False");
    box.fails(4, "simeck-mpi verify bare -k k --against d")
        .says("'g': its ACL is not in the container")
        .says("'sub/f': its attribute 'user.note' is not in the container")
        .says("'link': its owner, 54321, is not in the container");
    box.ok("simeck-mpi verify bare -k k --against d --no-attributes");
    box.fails(2, "simeck-mpi encrypt d -k k --archive --no-attributes", "contradict");
}

TEST_CASE("a version 1 container does not pass for a tree that has more than it holds") {
    const std::string change =
        GENERATE("setfacl -m u:1:r t/numbers", "setfattr -n user.a t", "chown 1 t/docs");
    const Sandbox box;
    if (!make_owned_tree(box)) return;
    const std::string verify = "simeck-mpi verify \"$DATA/tree-v1.h5\" -k k --against t";
    box.ok("simeck-mpi decrypt \"$DATA/tree-v1.h5\" -o t -k k; " + verify);
    box.fails(4, change + "; " + verify, "not in the container");
    box.ok(verify + " --no-attributes");
}

TEST_CASE("a lone file gets its time and attributes back, and stays private") {
    const Sandbox box;
    if (!make_owned_tree(box)) return;
    box.ok("mv d/g f; setfattr -n user.consent -v yes f; touch -d @1000000000.5 f; chown 1 f\n"
           "simeck-mpi encrypt f -k k; simeck-mpi verify f.h5 -k k --against f\n"
           "simeck-mpi decrypt f.h5 -o back -k k; simeck-mpi verify f.h5 -k k --against back")
        .never_says("warning");
    CHECK(box.ok("stat -c '%u %a %.1Y' back; getfattr -d -m - back").out ==
          "0 600 1000000000.5\n# file: back\nuser.consent=\"yes\"\n\n");
    box.fails(4, "simeck-mpi encrypt - -o piped -k k <f; simeck-mpi verify piped -k k --against f",
              "'user.consent'");
    box.ok(
        "simeck-mpi reencrypt f.h5 -o exact -k k --to-key k --archive; simeck-mpi decrypt exact -o "
        "same -k k");
    CHECK(box.ok("getfacl -c same; stat -c %u same").out == box.ok("getfacl -c f; echo 1").out);
}

TEST_CASE("a copy keeps what its source had, and names each holder that it does not admit") {
    const Sandbox box;
    if (!make_owned_tree(box)) return;
    box.write("phrase", "twelve chars\n");
    box.ok(
        "chmod 600 phrase; simeck-mpi keygen --x25519 -o alice\n"
        "simeck-mpi encrypt d -k k -r alice.pub --passphrase-file phrase --compress --archive");
    const std::string copy = "simeck-mpi reencrypt d.h5 -k k -fo new --to-key k --json ";
    const std::string alice = box.ok("simeck-mpi info alice.pub --json").json("j['keys'][0]['id']");
    const Ran ran = box.ok(copy + "--verify -q").says(alice).says("passphrase ('phrase') in slot");
    CHECK(ran.json("[h['kind'] for h in j['dropped_holders']]") == "['x25519', 'passphrase']");
    CHECK(box.ok("simeck-mpi info new --json").json("j['compression']") == "zstd");
    box.ok("mkdir open; setfacl -d -m u:9:rwx open; simeck-mpi decrypt new -k k -o open/out");
    CHECK(access_of(box, "open/out") == access_of(box, "d"));

    CHECK(box.ok(copy + "--to-recipient alice.pub --to-passphrase-file phrase --no-compress")
              .never_says("warning")
              .json("j['dropped_holders']") == "[]");
    CHECK(box.ok("simeck-mpi info new --json").json("j['compression']") == "none");
    box.fails(2, copy + "--compress --no-compress", "contradict");
}

TEST_CASE("a new passphrase needs twelve characters, and a stored one opens whatever its length") {
    const Sandbox box;
    box.write("f", "text");
    box.write("short", "ééééééééééé\n");
    box.ok("simeck-mpi encrypt f -k k");
    for (const char* command :
         {"encrypt f -o out --passphrase-file", "reencrypt f.h5 -k k -o out --to-passphrase-file",
          "rekey f.h5 -k k --add-passphrase-file"}) {
        box.fails(2, fmt::format("simeck-mpi {} short", command), "--allow-weak");
    }
    CHECK(box.listing() == "f f.h5 k short");
    box.ok(
        "simeck-mpi rekey f.h5 -k k --add-passphrase-file short --allow-weak\n"
        "simeck-mpi verify f.h5 --passphrase-file short");
}

TEST_CASE("groups go by name, and a number that is someone else's gives nothing") {
    const std::string flags = GENERATE("", "--no-attributes");
    const Sandbox box;
    if (!can_unshare(box, "--mount")) return;
    box.write("d/named", "text");
    box.write("d/nameless", "text");
    box.ok("chmod 640 d/*; chgrp 6000 d/named; chgrp 6001 d/nameless\n" +
           on_host("", "clinic:x:6000:\\n", "simeck-mpi encrypt d -k k " + flags));
    const std::string strangers = "students:x:6000:\\nguests:x:6001:\\n";
    box.ok(on_host("", strangers, "simeck-mpi decrypt d.h5 -k k -o a")).says("another group");
    box.ok(on_host("", strangers + "clinic:x:7000:\\n", "simeck-mpi decrypt d.h5 -k k -o b"));
    CHECK(box.ok("stat -c '%g %a' a/* b/*").out == "0 600\n0 600\n7000 640\n0 600\n");
}

TEST_CASE("a look-up that fails is not taken for no such name") {
    const Sandbox box;
    box.write("d/f", "text");
    box.ok("simeck-mpi encrypt d -k k");
    for (const char* command :
         {"decrypt d.h5 -o out", "encrypt d -o out --keep-going", "verify d.h5 --against d"})
        box.fails(5, at_site("MOCK_NO_ACCOUNTS=1") + "simeck-mpi " + command + " -k k",
                  "look up the user");
    CHECK(box.listing() == "d d.h5 k");
}

TEST_CASE("an account that a user namespace hides is unknown, and nobody gains its rights") {
    const Sandbox box;
    if (!can_unshare(box, "-Uc")) return;
    box.write("d/f", "text");
    box.ok(
        "chgrp -R 6000 d; chmod 660 d/f; chmod 770 d; mkdir shared; chgrp 7000 shared; chmod 2777 "
        "shared\n"
        "simeck-mpi encrypt d -o outside -k k");
    const std::string inside = "unshare -Uc simeck-mpi ";
    box.ok(inside + "encrypt d -o inside -k k").says("hides the owner or group of 2 entries");
    box.ok(inside + "decrypt inside -k k -o shared/a; " + inside +
           "decrypt outside -k k -o shared/b\n"
           "simeck-mpi decrypt inside -k k -o c")
        .says("did not get its group");
    CHECK(box.ok("stat -c '%g %a' shared/?/f c/f").out == "7000 600\n7000 600\n0 600\n");
    box.fails(4, inside + "verify inside -k k --against d", "user namespace");
    box.fails(2, inside + "encrypt d -k k --verify", "--no-attributes");
    box.ok(inside + "verify inside -k k --against d --no-attributes");
}

TEST_CASE("the mask of an NFSv4 ACL never goes to the group") {
    const Sandbox box;
    if (!make_owned_tree(box)) return;
    box.write("t/named", "text");
    box.write("t/trivial", "text");
    const std::string trivial = "[(0, 3, b'OWNER@'), (0, 1, b'GROUP@'), (0, 0, b'EVERYONE@')]";
    box.ok("chmod 660 t/named; chmod 640 t/trivial\n" + set_nfs4_acl("t/trivial", trivial) +
           set_nfs4_acl("t/named", "[(0, 3, b'OWNER@'), (0, 3, b'bob@lab'), (0, 1, b'GROUP@')]"));
    const std::string on_nfs = at_site("MOCK_NFS4=1") + "simeck-mpi ";
    box.ok(on_nfs + "encrypt t -k k --verify; " + on_nfs + "decrypt t.h5 -k k -o there\n" +
           set_nfs4_acl("there", trivial) + on_nfs + "verify t.h5 -k k --against there")
        .never_says("warning");
    box.ok("simeck-mpi decrypt t.h5 -k k -o here")
        .says("'named' did not get its ACL")
        .never_says("trivial");
    CHECK(box.ok("stat -c %a here/*").out == "640\n640\n");
}

TEST_CASE("a directory that was there before lets in nobody whom the stored top shut out") {
    const Sandbox box;
    box.write("d/f", "text");
    box.ok("chmod 700 d; simeck-mpi encrypt d -k k; mkdir -m 2775 out; simeck-mpi decrypt d.h5 -k "
           "k -o out")
        .says("from 2775 to 2700");
    CHECK(box.ok("stat -c %a out").out == "2700\n");
}

TEST_CASE(
    "a restore works under any umask, and a kill after its rename does not cost the top's mode") {
    const Sandbox box;
    box.write("d/sub/f", "text");
    const std::string program = box.as_plain_user();
    box.ok("chmod 555 d; " + program + "encrypt d -k k; (umask 277; " + program +
           "decrypt d.h5 -k k -o a)");
    require_killed(box.run(with_fault("sync . 1 KILL") + "simeck-mpi decrypt d.h5 -k k -o b"));
    CHECK(box.ok("stat -c %a b").out == "755\n");
    box.ok("simeck-mpi decrypt d.h5 -k k -o b --resume").never_says("warning");
    CHECK(box.ok("stat -c %a a a/sub/f b").out == "555\n644\n555\n");
}

TEST_CASE("a faithful restore verifies") {
    const Sandbox box;
    if (!make_owned_tree(box)) return;
    box.ok(
        "mkdir d/a d/b; echo text >d/a/x; ln d/a/x d/b/x; ln d/a/x d/b/y; setfattr -n "
        "security.mark -v x d/g\n"
        "simeck-mpi encrypt d -k k; simeck-mpi decrypt d.h5 -k k -o out --exclude a");
    for (const int ranks : {1, 2}) box.ok(on(ranks) + "verify d.h5 -k k --against out --exclude a");
    box.fails(4, "echo TEXT >out/b/x; simeck-mpi verify d.h5 -k k --against out --exclude a",
              "'b/x': its content");
}
