#include <unistd.h>

#include "core/base/bytes.hpp"
#include "support/faults.hpp"
#include "support/sandbox.hpp"

namespace {

/// A sandbox that unmounts `view`, however its test ends.
struct MountBox : Sandbox {
    ~MountBox() { run("fusermount3 -uz view"); }

    [[nodiscard]] bool has_module() const {
        if (run("test -e \"$BUILD/libexec/simeck-mpi/simeck-fuse.so\"").code == 0) return true;
        skip_because("this build has no libfuse3");
        return false;
    }

    [[nodiscard]] bool can_mount() const {
        if (!has_module()) return false;
        // In a container, root may have the device and still lack the right to mount.
        if (run(": <>/dev/fuse; command -v fusermount3; ((EUID != 0)) || unshare -m true").code ==
            0)
            return true;
        skip_because("mounting needs /dev/fuse, fusermount3 and the right to use them");
        return false;
    }
};

}  // namespace

TEST_CASE("a mounted tree is the tree, to ordinary tools") {
    const MountBox box;
    if (!box.can_mount()) return;
    box.write_random("d/raw/big", 3 * simeck::MiB + 5);
    box.write("d/odd \xff\n,name", "a needle\n");
    box.ok(R"sh(mkdir d/empty d/many; (cd d/many; seq -f %090g 700 | xargs touch)
        ln d/raw/big d/twin; ln -s raw/big d/link; ln -s /none d/broken
        cp "$DATA/empty.h5" d/raw/run7.h5; chmod 751 d/twin d/raw; touch -d @77.5 d/twin d/empty
        simeck-mpi encrypt d -o 'a,b\.h5' -k k)sh");
    box.ok("simeck-mpi mount 'a,b\\.h5' view -k k | cat").says("fusermount3 -u view");
    box.ok(R"sh(facts() {
            find "$1" -printf '%P %y %m %T@ %G %l' ! -type d -printf ' %s %n' , -printf '\n' | sort
        }
        diff -r --no-dereference d view; diff <(facts d) <(facts view)
        cp -a view copy; diff -r --no-dereference d copy; diff <(facts d) <(facts copy)
        test view/twin -ef view/raw/big -a ! -e view/none -a ! -x view/raw/run7.h5
        test "$(stat -c %h view) $(ls -a view/empty | xargs)" = "5 . .."
        h5dump -H view/raw/run7.h5 | grep ciphertext; df view
        $PYTHON -c 'import mmap
file = open("view/link")
assert mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)[:] == open("d/twin", "rb").read()')sh");
    box.ok("grep -rh needle view").says("a needle");
    for (const char* change : {"touch view/new", "echo >>view/twin", "rm view/twin"})
        box.run(change).says("Read-only file system");
    if (geteuid() == 0) {
        box.run("chmod 755 .. .; setpriv --reuid 65534 --regid 65534 --clear-groups ls d view")
            .says("twin")
            .says("'view': Permission denied");
    }
    box.fails(2, "simeck-mpi mount a,b*.h5 view -k k", "fusermount3 -u view");
    CHECK(box.ok("fusermount3 -u view; ls -A view").out.empty());
}

TEST_CASE("a mount shows pipes and devices, and opens no device") {
    const MountBox box;
    if (!box.can_mount()) return;
    if (box.run("mkdir d; mknod -m 666 d/null c 1 3; mknod -m 666 d/disk b 240 300").code != 0)
        return skip_because("this user cannot make devices");
    box.ok("mkfifo -m 640 d/pipe; simeck-mpi encrypt d -k k; simeck-mpi mount d.h5 view -k k");
    CHECK(box.ok("stat -c '%A %t:%T' view/*").out ==
          "brw------- f0:12c\ncrw-rw-rw- 1:3\nprw-r----- 0:0\n");
    box.run("cat view/null").says("Permission denied");
}

TEST_CASE("the guide's reader gets a table through a pipe and a mount") {
    const MountBox box;
    if (!box.can_mount()) return;
    box.write("study/tables/ids.csv", "a,b\n");
    const Ran ran = box.ok(R"sh(mv k my.key; simeck-mpi encrypt study -k my.key -q
        "$SOURCE/tests/support/run-page" docs/guide/read-in-place.md)sh");
    CHECK(ran.out.starts_with("a,b\n"));
    ran.says("view/tables/ids.csv:a,b");
}

TEST_CASE("a mount shows one file, and holds nothing of its caller's") {
    const MountBox box;
    if (!box.can_mount()) return;
    box.write_random("scan.nii", 700'001);
    const Ran ran = box.ok(
        "simeck-mpi encrypt scan.nii -k k -q; flock lock simeck-mpi mount scan.nii.h5 view -k - "
        "--json <k");
    CHECK(box.ok("flock -n lock true; cmp scan.nii view/scan.nii; ls view").out == "scan.nii\n");
    box.ok("kill " + ran.json("j['pid']") +
           "; while grep -q \"$PWD/view\" /proc/mounts; do sleep 0.05; done");
    CHECK(box.ok("ls -A view").out.empty());

    const Ran again = box.ok("simeck-mpi mount scan.nii.h5 view -k k --json");
    box.ok("kill -9 " + again.json("j['pid']") + "; while ls view; do sleep 0.05; done");
    box.fails(5, "simeck-mpi mount scan.nii.h5 view -k k", "fusermount3 -u view");
}

TEST_CASE("a listing brings the attributes of all its entries, so a stat needs no request") {
    const MountBox box;
    if (!box.can_mount()) return;
    box.ok("mkdir d; (cd d; seq -f %090g 2000 | xargs touch); simeck-mpi encrypt d -k k -q");
    const std::string server = box.ok("simeck-mpi mount d.h5 view -k k --json").json("j['pid']");
    box.ok("server=" + server + R"sh(; ls -U view | sed s,^,view/, >names
        trap 'kill -CONT $server' EXIT; kill -STOP $server
        test "$(timeout -s KILL 60 xargs stat -c %s <names | grep -cx 0)" = 2000)sh");
}

TEST_CASE("a signal that would kill a mount unmounts it") {
    const MountBox box;
    if (!box.can_mount()) return;
    box.write("f", "text");
    box.ok(R"sh(simeck-mpi encrypt f -k k -q; mkfifo ready
        for signal in USR1 USR2 XCPU QUIT ALRM HUP RTMIN; do
            env --default-signal simeck-mpi mount f.h5 view -k k --foreground >ready &
            read -r _ <ready; cmp f view/f; kill -$signal $!; wait $!
            if grep "$PWD/view" /proc/mounts; then exit 1; fi
        done)sh");
    const Ran ran = box.ok("simeck-mpi mount f.h5 view -k k --json");
    box.ok("kill -USR1 " + ran.json("j['pid']") +
           "; for _ in {1..600}; do grep -q \"$PWD/view\" /proc/mounts || break; sleep 0.05; done");
    CHECK(box.ok("ls -A view").out.empty());
}

TEST_CASE("a mount works under any umask, and shows a single file's stored time") {
    const MountBox box;
    if (!box.can_mount()) return;
    box.ok("echo text >f; touch -d @77 f; simeck-mpi encrypt f -k k --archive");
    box.ok("(umask 277; simeck-mpi mount f.h5 view -k k); cmp f view/f");
    CHECK(box.ok("stat -c '%Y %a' view/f").out == "77 600\n");
    CHECK(box.ok("fusermount3 -u view; stat -c %a view").out == "700\n");
}

TEST_CASE("whoever mounted reads everything, and groups go by name") {
    const MountBox box;
    if (!box.can_mount()) return;
    if (box.run("((EUID == 0)) && unshare -m true").code != 0) {
        skip_because("files that shut out their owner, and other groups, need root");
        return;
    }
    box.write("d/shut/f", "text");
    box.write("check.sh", R"sh(set -e
        echo clinic:x:6000: >groups; echo gone:x:6001: >>groups; mount --bind groups /etc/group
        touch d/moved d/unknown; chgrp 6000 d/moved; chgrp 6001 d/unknown; chmod 640 d/[mu]*
        chmod 040 d/shut/f; chmod 050 d/shut; simeck-mpi encrypt d -k k -q --archive
        printf '%s\n' clinic:x:7000: students:x:6000: guests:x:6001: >groups
        simeck-mpi mount d.h5 view -k k -q; trap 'fusermount3 -uz view' EXIT
        setpriv --bounding-set -all --inh-caps -all sh -ec 'if cat d/shut/f; then exit 1; fi
            test -r view/shut/f; cd view/shut; ls; cat f; echo'
        stat -c '%a %g' view/shut/f view/moved view/unknown)sh");
    CHECK(box.ok("unshare -m bash check.sh").out == "f\ntext\n40 0\n640 7000\n600 0\n");
}

TEST_CASE("a damaged chunk under a mount fails only the reads that touch it") {
    const MountBox box;
    if (!box.can_mount()) return;
    box.write_random("d/a", 40 * 4096);
    box.write("d/b", "intact");
    box.write("check.py", R"(import errno, os
plain, file = open("d/a", "rb").read(), os.open("view/a", os.O_RDONLY)
for number in range(40):
    try:
        assert os.pread(file, 4096, number * 4096) == plain[number * 4096:][:4096]
    except OSError as error:
        print(number, errno.errorcode[error.errno])
)");
    box.ok("simeck-mpi encrypt d -k k -q --chunk-size 4K");
    flip_byte(box, "d.h5", Places(box, "d.h5").chunk(7).first);
    const Ran ran = box.ok(R"sh(
        mkfifo ready; simeck-mpi mount d.h5 view -k k --foreground >ready &
        read -r _ <ready; $PYTHON check.py; cmp d/b view/b
        if cat view/a >/dev/null; then exit 1; fi
        fusermount3 -u view; wait $!)sh");
    CHECK(ran.out == "7 EIO\n");
    ran.says("cannot read 'a'").says("is damaged").says("Input/output error");
}

TEST_CASE("mount refuses a wrong key, container or directory before it mounts") {
    const MountBox box;
    if (!box.has_module()) return;
    box.write("full/f", "text");
    box.ok("simeck-mpi encrypt full -k k; simeck-mpi keygen -o other");
    box.fails(3, "simeck-mpi mount full.h5 view -k other");
    box.fails(4, "simeck-mpi mount full/f view -k k");
    box.fails(2, "simeck-mpi mount full.h5 view", "no key");
    box.fails(2, "simeck-mpi mount full.h5 full -k k", "not empty");
    box.fails(2, "simeck-mpi mount full.h5 k -k k", "not a directory");
    box.fails(5, "simeck-mpi mount full.h5 no/view -k k", "cannot create");
    box.fails(2, "on 2 mount full.h5 view -k k", "without a launcher");
    if (box.run("unshare -rm true").code == 0) {
        box.fails(5,
                  "unshare -rm sh -c 'touch null; mount --bind /dev/null null; mount -t tmpfs none "
                  "/dev; ln -s \"$PWD/null\" /dev; simeck-mpi mount full.h5 view -k k'",
                  "modprobe fuse");
    }
    CHECK(!box.exists("view"));
}

TEST_CASE("without FUSE the other commands work, and mount names the cure") {
    const MountBox box;
    box.ok(R"(cp -r "$BUILD"/{simeck-mpi,libexec} .; echo text >f; ./simeck-mpi encrypt f -k k)");
    box.ok("ldd simeck-mpi").never_says("fuse");
    if (box.exists("libexec/simeck-mpi/simeck-fuse.so")) {
        const std::string broken = "touch libfuse3.so.{3,4}; LD_LIBRARY_PATH=$PWD ./simeck-mpi ";
        box.ok(broken + "verify f.h5 -k k");
        box.fails(5, broken + "mount f.h5 view -k k", "install libfuse3");
    }
    box.fails(5, "rm -f libexec/*/*.so; ./simeck-mpi mount f.h5 view -k k", "libfuse3-dev");
}

TEST_CASE("a mounted archive shows what it holds, and nothing of what was left out") {
    const MountBox box;
    if (!box.can_mount()) return;
    box.ok(
        R"sh(mkdir d; cd d; seq 200000 >text; truncate -s 3M sparse; seq -f %090g 300 | xargs touch
        for name in $(seq -f %090g.gone 300); do ln -s nowhere "$name"; done)sh");
    box.fails(6, "simeck-mpi encrypt d -k k --compress --archive --keep-going --dereference");
    box.ok("simeck-mpi mount d.h5 view -k k; rm d/*.gone; diff -r d view").says("lacks 300 paths");
    box.run("cat view/$(printf %090d 7).gone").says("Input/output error");
}

TEST_CASE("under a mount, a file that was left out does not pass for an absent one") {
    const MountBox box;
    if (!box.can_mount()) return;
    box.write("d/lost", "text");
    box.fails(6, with_fault("read d/lost 1+ EIO") + "simeck-mpi encrypt d -k k --keep-going");
    CHECK(box.ok("simeck-mpi mount d.h5 view -k k -q; test -f view/lost; ls view").out.empty());
    box.run("cat view/lost").says("Input/output error");
}

TEST_CASE("a mount reads a set, uses its parity, and says so once") {
    const MountBox box;
    if (!box.can_mount()) return;
    box.write_random("d/a", 600 * KiB);
    const Ran ran = box.ok(R"sh(simeck-mpi encrypt d -k k -q --volume-size 256K --parity-volumes 1
        simeck-mpi mount d.set view -k k; diff -r d view; fusermount3 -u view
        rm d.set/data-00002.h5; mkfifo ready; simeck-mpi mount d.set view -k k --foreground >ready 2>said &
        read -r _ <ready; diff -r d view; fusermount3 -u view; wait $!; grep -c 'parity has rebuilt' said)sh");
    CHECK(ran.out.ends_with("\n1\n"));
}
