// File systems that are not a local ext4, and who may use what was restored.

#include <unistd.h>

#include <optional>

#include "support/faults.hpp"

namespace {

/// Runs a script with a real exFAT at ./fat, which `remount` mounts anew. Nothing where it cannot.
std::optional<Ran> on_exfat(const Sandbox& box, const std::string& script) {
    box.write("script", R"sh(set -eo pipefail
        PATH=$PATH:/usr/sbin:/sbin
        truncate -s 200M ../image; mkdir fat
        mkfs.exfat ../image >/dev/null && device=$(losetup --find --show ../image) || exit 77
        trap 'umount fat; losetup -d "$device"' EXIT
        mount.exfat-fuse "$device" fat &>/dev/null || exit 77
        remount() { umount fat; sleep 0.3; mount.exfat-fuse "$device" fat &>/dev/null; }
        code_of() { "$@" && echo 0 || echo $?; }
        )sh" + script);
    const Ran ran = box.run("unshare --mount true || exit 77; unshare --mount bash script");
    if (ran.code == 77) {
        skip_because("exFAT needs root, FUSE, a loop device, exfat-fuse and exfatprogs");
        return {};
    }
    INFO(ran.transcript);
    REQUIRE(ran.code == 0);
    return ran;
}

const std::string as_lustre = "FAULT_FS=0bd00bd0 ";

}  // namespace

TEST_CASE("on exFAT, another spelling destroys no key or input") {
    const Sandbox box;
    const auto ran = on_exfat(box, R"sh(
        cp k fat/my.key; echo text >fat/f; mkdir fat/d; echo inner >fat/d/a
        code_of simeck-mpi encrypt fat/f -o fat/MY.KEY -f -k fat/my.key
        code_of simeck-mpi encrypt fat/f -o fat/F -f -k k
        code_of simeck-mpi encrypt fat/d -o fat/D/A -f -k k
        mkdir fat/out.simeck-partial; cp k fat/out.simeck-partial/key
        code_of simeck-mpi encrypt fat/f -o fat/OUT -k fat/out.simeck-partial/key
        cmp k fat/my.key; cmp k fat/out.simeck-partial/key; cat fat/f fat/d/a
        code_of simeck-mpi encrypt fat/d -o fat/D/c.h5 -k k --verify
        simeck-mpi encrypt fat/d -o fat/D/c.h5 -k k -q; simeck-mpi list fat/d/c.h5 -k k --null
    )sh");
    if (ran) CHECK(ran->out == std::string("2\n2\n2\n2\ntext\ninner\n2\na") + '\0');
}

TEST_CASE("on exFAT, keygen warns that its key is not private") {
    const Sandbox box;
    box.ok("simeck-mpi keygen -o new").never_says("warning");
    if (const auto ran = on_exfat(box, "simeck-mpi keygen -o fat/new")) ran->says("keeps no modes");
}

TEST_CASE("a restore onto exFAT names what it refuses, copies hard links, and salvages the rest") {
    const Sandbox box;
    box.write_random("d/a", 2 * simeck::MiB + 1);
    for (const char* name : {"d/12:30.log", "d/x:y/inner", "d/Twin", "d/twin"})
        box.write(name, name);
    box.ok(
        "ln d/a d/same; ln d/12:30.log d/log; ln -s a d/link; chmod 600 d/a; simeck-mpi encrypt d "
        "-k k");
    const auto ran = on_exfat(box, R"sh(
        code_of simeck-mpi decrypt d.h5 -k k -o fat/all 2>all.err
        ls -A fat
        rest=(decrypt d.h5 -k k -qo fat/rest --exclude '*:*' --exclude link --exclude twin --resume)
        "$MPIRUN" -np 2 simeck-mpi "${rest[@]}" 2>rest.err
        diff -r -x '*:*' -x link -x twin d fat/rest
        remount
        simeck-mpi "${rest[@]}" --json 2>/dev/null | grep -c '"resumed_bytes": [1-9]'
        printf X | dd of=fat/rest/same bs=1 seek=999999 conv=notrunc status=none
        code_of simeck-mpi "${rest[@]}" 2>/dev/null
        "$MPIRUN" -np 2 simeck-mpi decrypt d.h5 -k k -o fat/most --salvage &>most.err || echo $?
        ls fat/most | tr T t | sort | paste -s; cat fat/most/log
    )sh");
    if (!ran) return;
    CHECK(ran->out == "5\n1\n2\n5\na\tlog\tsame\ttwin\nd/12:30.log");
    box.ok("cat all.err")
        .says("4 paths")
        .says("allow the name '12:30.log'")
        .says("symlink 'link'")
        .says("ignores case")
        .says("--exclude");
    box.ok("cat rest.err").says("refused 1 hard link").says("could not keep the mode");
    box.ok("cat most.err").says("not restored: this file system does not allow the name 'x:y'");
}

TEST_CASE("a job on exFAT goes on after a remount, which changes every inode number") {
    const Sandbox box;
    const auto ran = on_exfat(box, R"sh(
        mkdir -p fat/d/sub; echo text >fat/d/a; head -c 30M /dev/urandom >fat/d/sub/big
        for input in fat/d fat/d/sub/big; do
            job=(simeck-mpi encrypt $input -fo out --resume -k k -t 1 --checkpoint-every 0)
            rm -f out
            )sh" + with_fault("write */data 9 TERM") +
                                       R"sh("${job[@]}" 2>/dev/null || echo $?
            remount; touch fat/other$RANDOM
            "${job[@]}" 2>&1 | grep -o 'resumed after\|will be verified'
        done
    )sh");
    if (ran)
        CHECK(ran->out ==
              "75\nwill be verified\nresumed after\n75\nwill be verified\nresumed after\n");
}

TEST_CASE("a hard link that is refused becomes a copy") {
    const std::string refusal = GENERATE("EXDEV", "EMLINK");
    const Sandbox box;
    box.write_random("d/a", simeck::MiB + 5);
    box.ok(
        "truncate -s 30M d/a; mkdir d/sub; ln d/a d/sub/b; ln d/a d/c; chmod 440 d/a; simeck-mpi "
        "encrypt d -k k");
    const std::string job = "simeck-mpi decrypt d.h5 -k k -o out --resume";
    box.ok(with_fault("link */sub/b 1 " + refusal) + job).says("refused 1 hard link");
    CHECK(box.ok("diff -r d out; stat -c '%h %a' out/a out/sub/b").out == "2 440\n1 440\n");
    box.ok("test $(du -k out/sub/b | cut -f 1) -lt 9000; " + job).says("already finished");
}

TEST_CASE("on Lustre every file is synced by itself, before a checkpoint and before the end") {
    const Sandbox box;
    make_input(box, true, three_rounds_on_three);
    box.ok("simeck-mpi encrypt in -k k");
    const std::string job = "decrypt in.h5 -o out --resume" + every_round;
    // As there, syncfs proves nothing: the simulated power cut does not hear of it.
    const std::string forget_syncfs = "sed -i '/\\tsyncfs\\t/d' ../log";
    require_killed(box.run(as_lustre + with_fault("rename */resume.new 3 KILL") + on(1) + job));
    box.ok(forget_syncfs);
    CHECK(cut_power(box) == 0);
    box.ok(as_lustre + with_fault("") + on(3) + job).says("resumed after");
    box.ok(forget_syncfs + "; grep -P '\\tfsync\\tout.simeck-partial/data/sub\\t' ../log");
    CHECK(cut_power(box) == 0);
    box.ok("diff -r in out");
    box.fails(5,
              as_lustre + with_fault("sync */sub/c 1 EDQUOT") + on(1) + "decrypt in.h5 -o no -k k",
              "quota");
    CHECK(!box.exists("no"));
}

TEST_CASE("a late change by another NFS client is noticed through the attribute cache") {
    const bool is_tree = GENERATE(false, true);
    const Sandbox box;
    make_input(box, is_tree, simeck::MiB);
    const std::string change =
        std::string("sync */data 1 run echo more >>") + (is_tree ? "in/sub/b" : "in");
    box.fails(5, "FAULT_FS=6969 FAULT_STALE=1 " + with_fault(change) + "simeck-mpi encrypt in -k k",
              "changed");
    CHECK(box.listing() == "in k");
}

TEST_CASE("an ACL's mask never becomes the group's rights") {
    const Sandbox box;
    box.write("d/f", "text");
    box.write("d/denied", "text");
    if (box.run("chmod 600 d/f; setfacl -m u:1234:rw d/f; setfacl -m u:1234:- d/denied; setfattr "
                "-n user.note -v x d/f")
            .code != 0) {
        return skip_because("it needs setfacl, setfattr, and a file system that has both");
    }
    box.ok("simeck-mpi encrypt d -k k --verify --no-attributes");
    CHECK(box.ok("simeck-mpi decrypt d.h5 -k k -qo back; stat -c %a back/f back/denied").out ==
          "600\n600\n");
    box.ok(
        "for top in d back; do simeck-mpi verify d.h5 -k k --against $top --no-attributes; done");
}

TEST_CASE("an empty directory that is restored into keeps its access, and passes it on") {
    if (geteuid() != 0) return skip_because("it needs root, to use other groups");
    const Sandbox box;
    box.write("d/sub/open", "text");
    box.write("d/own-group", "text");
    box.ok(
        "chmod 640 d/own-group; simeck-mpi encrypt d -k k; mkdir out; chgrp 12 out; chmod 2770 "
        "out");
    const bool has_acl = box.run("setfacl -m d:u:1234:rx out").code == 0;
    box.ok(on(2) + "decrypt d.h5 -k k -o out").says("1 entry got another group");
    CHECK(box.ok("cd out; stat -c '%a %g' . sub sub/open own-group").out ==
          "2770 12\n2755 12\n644 12\n600 12\n");
    if (has_acl)
        box.ok("getfacl -n out | grep default:user:1234; getfacl -n out/sub/open | grep user:1234");
    // The container would not give back what the directory passed on.
    box.fails(4, "simeck-mpi verify d.h5 -k k --against out", "its group is");
    box.ok(
        "simeck-mpi verify d.h5 -k k --against out --no-attributes; simeck-mpi decrypt d.h5 -k k "
        "-o out --resume");
}

TEST_CASE("a user outside the stored group gives their own group nothing new") {
    if (geteuid() != 0) return skip_because("it needs root, to use other groups");
    const Sandbox box;
    box.write("d/f", "text");
    box.ok("chgrp -R 12 d; chmod 660 d/f; chmod 550 d; simeck-mpi encrypt d -k k");
    const std::string program = box.as_plain_user();
    box.ok(program + "decrypt d.h5 -k k -o back").says("2 entries got another group");
    CHECK(box.ok("stat -c '%a %g' back back/f").out == "500 65534\n600 65534\n");
    box.ok(program + "decrypt d.h5 -k k -o back --resume").says("already finished");
    box.fails(2, "mkdir -m 777 roots; " + program + "decrypt d.h5 -k k -o roots",
              "new folder inside");
    CHECK(box.ok("stat -c %u roots").out == "0\n");
}

TEST_CASE("on exFAT, a hard link's copy never passes unread") {
    const Sandbox box;
    box.write("d/a", "text");
    box.ok("ln d/a d/b; simeck-mpi encrypt d -k k");
    const auto ran = on_exfat(box, R"sh(
        mkdir fat/d; printf TEXT >fat/d/b
        code_of simeck-mpi verify d.h5 -k k --against fat/d --exclude a
    )sh");
    if (ran) CHECK(ran->out == "differs: 'b': its content is not the same\n4\n");
}
