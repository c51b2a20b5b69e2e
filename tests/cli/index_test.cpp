// What version 3 of the index adds: files in any order, named pipes and devices.

#include "support/faults.hpp"

using simeck::MiB;

namespace {

/// Where it gives false, the caller returns. Major 240 is for local use, and has no driver.
bool make_devices(const Sandbox& box) {
    const bool works =
        box.run(
               "mkdir -p d; mknod -m 666 d/null c 1 3; mknod -m 660 d/disk b 240 300; "
               "chown 12:12 d/null d/disk")
            .code == 0;
    if (!works) skip_because("this user cannot make devices");
    return works;
}

std::string unrestored_in(const Ran& ran) {
    return ran.json("'; '.join(sorted(e['path'] + ' ' + e['what'] for e in j['unrestored']))");
}

}  // namespace

TEST_CASE("every reader takes files that lie in reverse order with gaps") {
    const Sandbox box;
    box.write_random("d/a", 9 * MiB + 1);
    box.write("d/b", "small");
    box.write("d/empty", "");
    box.write_random("d/sub/c", 5 * MiB, 2);
    box.ok(R"sh(ln d/b d/sub/twin; chmod -R 755 d
        $PYTHON "$SOURCE/tests/cli/forge_tree.py" d.h5 k "[
            ('file', 0, 'a', '@d/a'), ('file', 0, 'b', '@d/b'), ('file', 0, 'empty', ''),
            ('dir', 0, 'sub', ''), ('file', 4, 'c', '@d/sub/c'), ('link', 4, 'twin', 2)
        ]" reversed)sh");
    CHECK(box.ok("simeck-mpi list d.h5 -k k --json").json("j['bytes']") ==
          std::to_string(14 * MiB + 6));
    for (const std::string& job : {on(1) + "decrypt", on(1) + "decrypt --salvage",
                                   on(2) + "decrypt", on(2) + "decrypt --io root"})
        box.ok(job + " d.h5 -o out -k k -t 1 --no-sync; diff -r d out; rm -r out");
    box.ok("simeck-mpi decrypt d.h5 -k k --only sub/twin -o - | cmp - d/b");
    const std::string against = " -k k -t 1 --against d --no-attributes";
    box.ok(on(2) + "verify d.h5" + against);
    box.ok("simeck-mpi reencrypt d.h5 -o new.h5 -k k --to-key k; simeck-mpi verify new.h5" +
           against);

    const std::string job = "simeck-mpi decrypt d.h5 -o out" + every_round;
    require_killed(box.run(with_fault("write */resume.new 2 KILL") + job));
    box.ok(job + " --resume; diff -r d out");
    box.fails(4, "echo -n SMALL >d/b; simeck-mpi verify d.h5" + against).says("'b'");
}

TEST_CASE("a named pipe is kept, and is never opened") {
    const Sandbox box;
    box.write("d/file", "text");
    box.ok("mkfifo -m 640 d/pipe; ln d/pipe d/twin; touch -d @77.5 d/pipe");
    box.ok(on(2) + "encrypt d -k k --verify").never_says("skip");
    box.ok("simeck-mpi list d.h5 -k k").says("prw-r-----");
    box.ok("simeck-mpi reencrypt d.h5 -o new.h5 -k k --to-key k");
    box.ok(on(2) + "decrypt new.h5 -o out -k k; simeck-mpi verify d.h5 -k k --against out");
    CHECK(box.ok("stat -c '%A %h %.1Y' out/pipe out/twin | uniq").out == "prw-r----- 1 77.5\n");
    box.fails(2, "simeck-mpi decrypt d.h5 -k k --only pipe -o -", "is a fifo");
    box.fails(4, "rm out/pipe out/twin; : >out/pipe; simeck-mpi verify d.h5 -k k --against out")
        .says("it is a file, not a fifo")
        .says("only in the container");
}

TEST_CASE("a pipe that is in use does not fail a job, but one whose mode changes does") {
    const Sandbox box;
    box.write("d/file", "text");
    box.ok("mkfifo -m 600 d/pipe");
    const std::string job = "simeck-mpi encrypt d -fk k";
    box.ok(with_fault("read d/file 1 run touch d/pipe") + job);
    box.fails(5, with_fault("read d/file 1 run chmod 666 d/pipe") + job, "'d/pipe'");
}

TEST_CASE("only a harmless device is restored for others to use") {
    const Sandbox box;
    if (!make_devices(box)) return;
    box.ok("mknod -m 600 d/own c 240 1; simeck-mpi encrypt d -k k");
    box.ok("simeck-mpi list d.h5 -k k").says("brw-rw----       240,300").says("crw-rw-rw-");
    CHECK(box.ok("simeck-mpi list d.h5 -k k --json")
              .json("[(e['kind'], e['major'], e['minor']) for e in j['entries'][:2]]") ==
          "[('block device', 240, 300), ('character device', 1, 3)]");
    const std::string job = "decrypt d.h5 -o out -k k --resume --json";
    CHECK(unrestored_in(box.ok(on(2) + job)) ==
          "disk owner, mode or ACL, since such a device is kept private");
    CHECK(box.ok("stat -c '%A %u %g %t:%T' out/*").out ==
          "brw------- 0 12 f0:12c\ncrw-rw-rw- 12 12 1:3\ncrw------- 0 0 f0:1\n");
    box.ok(on(1) + job);
    box.ok("simeck-mpi verify d.h5 -k k --against d");
    box.fails(4, "rm d/own; mknod -m 600 d/own c 240 2; simeck-mpi verify d.h5 -k k --against d")
        .says("it is device 240:2, not 240:1");
}

TEST_CASE("a private device gets neither its own ACL nor its folder's") {
    const Sandbox box;
    if (!make_devices(box)) return;
    if (box.run("setfacl -m u:13:rw d/null d/disk; mkdir open; setfacl -dm u:14:rw open").code != 0)
        return skip_because("there is no setfacl, or the file system has no ACLs");
    box.ok("simeck-mpi encrypt d -k k; simeck-mpi decrypt d.h5 -o open/out -k k");
    box.ok("getfacl -n open/out/null").says("user:13:rw-");
    CHECK(box.ok("getfacl -cn open/out/disk").out == "user::rw-\ngroup::---\nother::---\n\n");
}

TEST_CASE("a user who may not make devices gets the rest, also after a kill") {
    const Sandbox box;
    if (!make_devices(box)) return;
    box.write_random("d/big", three_rounds_alone);
    box.ok("mkfifo d/pipe; simeck-mpi encrypt d -k k --no-attributes");
    const std::string job = "decrypt d.h5 -o out --resume --json" + every_round;
    // Without this right, root is like any other user here, and can still load the fault injector.
    const std::string user = "setpriv --bounding-set -mknod simeck-mpi ";
    require_killed(box.run(with_fault("write */resume.new 2 KILL") + user + job));
    const Ran ran = box.ok(user + job);
    CHECK(ran.json("j['resumed_bytes'] > 0") == "True");
    CHECK(unrestored_in(ran) == "disk device node; null device node");
    CHECK(box.ok("cmp d/big out/big; test -p out/pipe; ls out").out == "big\npipe\n");
    box.ok(user + job);
}
