// Exit 0 from a check means that the plaintext may be deleted.

#include <fmt/core.h>

#include "support/faults.hpp"
#include "support/site.hpp"

using simeck::MiB;

TEST_CASE("a check never approves of deleting the container or its key") {
    const Sandbox box;
    box.write("t/sub/f", "text");
    box.fails(2, "simeck-mpi encrypt t -o t/sub/a.h5 -k k --verify", "would be deleted");
    box.ok("simeck-mpi encrypt t -o t/sub/a.h5 -k k --verify --exclude a.h5").never_says("warning");
    box.ok("ln -s t/sub/a.h5 link");
    for (const std::string& check : {on(1) + "verify t/sub/a.h5", on(2) + "verify link"})
        box.fails(4, check + " -k k --against t", "extra: 'sub/a.h5'").says("move that file");
    box.ok("simeck-mpi verify t/sub/a.h5 -k k --against t --exclude a.h5").never_says("warning");
    box.ok("simeck-mpi encrypt t -o t/sub/a.h5 -k k --resume").says("already finished");
    box.fails(2, "simeck-mpi encrypt t -o t/sub/a.h5 -k k --resume --verify");

    box.ok("rm t/sub/a.h5; cp k t/key; simeck-mpi encrypt t -k k; simeck-mpi encrypt k -k k");
    for (const char* check :
         {"t.h5 -k t/key --against t", "t.h5 -k - --against t <t/key", "k.h5 -k k --against k"})
        box.fails(4, std::string("simeck-mpi verify ") + check, "would be deleted");
    box.fails(2, "simeck-mpi encrypt k -fk k --verify", "must not be deleted");
}

TEST_CASE("a secret of the command is never stored with a tree") {
    const Sandbox box;
    box.write("t/phrase", "long enough to pass\n");
    box.ok("ln k t/key; mkdir u; ln -s ../k u/link");
    for (const char* job : {"t -k t/key", "t -k k", "t -k - <k", "u k -k k", "u -k k --dereference",
                            "t --passphrase-file t/phrase", "t -k k --dry-run"}) {
        box.fails(2, fmt::format("simeck-mpi encrypt -o out {}", job), "a secret of this command");
    }
    box.ok("simeck-mpi encrypt t -k t/key --exclude key --verify; simeck-mpi encrypt u -k k");
    CHECK(box.listing() == "k t t.h5 u u.h5");
}

TEST_CASE("a file that appears while a tree is read is named, and fails the job") {
    const std::string program = GENERATE(on(1), on(2));
    const Sandbox box;
    box.write("t/a", "text");
    box.write("t/sub/z", "text");
    box.ok("ln t/sub/z t/sub/zz; simeck-mpi encrypt t -k k");
    const auto while_reading = [&](const std::string& command, const std::string& job) {
        return "rm -rf t/new t/sub/new; " + with_fault("read t/a 1 run " + command, "0") + program +
               job + " -k k";
    };
    const std::string appear = "touch t/sub/new && mkdir t/new";
    box.fails(5, while_reading(appear, "encrypt t -o out"), "'t/sub/new' appeared").says("'t/new'");
    box.fails(4, while_reading(appear, "verify t.h5 --against t"), "extra: 'sub/new'");
    box.fails(6, while_reading(appear, "encrypt t -o out --keep-going --verify"), "2 paths");
    CHECK(box.ok("simeck-mpi decrypt out -k k -o back --json")
              .json("[e['path'] for e in j['left_out']]") == "['new', 'sub/new']");
    box.ok("diff -r -x new t back; test back/sub/z -ef back/sub/zz");

    box.ok(while_reading(appear, "encrypt t -fo out --exclude new"));
    box.ok(while_reading("touch t/x && rm t/x", "encrypt t -fo out --verify"))
        .never_says("warning");
    box.fails(5, while_reading("chmod 700 t/sub", "encrypt t -fo out"), "'t/sub' changed");
}

TEST_CASE("a write through a memory map counts as a change") {
    const std::string input = GENERATE("t", "t/f");
    const Sandbox box;
    if (!has_direct_io(box)) return;  // such a file system may never write a page back
    box.write_random("t/f", 2 * MiB);
    // The page is dirty before the job starts, so by itself the second write moves no time.
    box.write("../writer.py", R"py(import mmap, os, subprocess, sys, threading
file = open("t/f", "r+b")
memory = mmap.mmap(file.fileno(), 0)
memory[0] = 1
def write_when_told():
    open("../told").read()
    memory[0] = 2
    open("../done", "w").close()
threading.Thread(target=write_when_told, daemon=True).start()
sys.exit(subprocess.run(sys.argv[1:]).returncode)
)py");
    box.fails(5,
              "mkfifo ../told ../done; " +
                  with_fault("read t/f 3 run echo >../told && cat ../done") +
                  "$PYTHON -S ../writer.py simeck-mpi encrypt -t 1 -k k -o out " + input,
              "'t/f' changed");
}

TEST_CASE("holes are trusted only on known file systems, and never by a check") {
    const std::string input = GENERATE("t", "t/f");
    const Sandbox box;
    box.write_random("t/f", 2 * MiB);
    box.ok("truncate -s 8M t/f");
    const std::string encrypt = "simeck-mpi encrypt -k k -fo out --compress " + input;
    const std::string verify = "simeck-mpi verify out -k k --against " + input;
    box.ok(at_site("MOCK_FALSE_HOLES=1 FAULT_FS=47504653") + encrypt + "; " + verify);

    const std::string false_ext4 = at_site("MOCK_FALSE_HOLES=1 FAULT_FS=ef53");
    box.fails(4, false_ext4 + encrypt + " --verify", input == "t" ? "at 'f'" : "at byte 0");
    box.ok(false_ext4 + encrypt);
    box.fails(4, false_ext4 + verify, "differs");
}

TEST_CASE("looking for holes takes two calls for each extent") {
    const Sandbox box;
    box.write_random("f", 20 * MiB);
    box.ok("truncate -s 21M f; " + at_site("MOCK_SEEK_LOG=../seeks FAULT_FS=ef53") +
           "simeck-mpi encrypt f -k k -t 1 --compress --verify");
    CHECK(box.ok("wc -l <../seeks").out == "3\n");
}

TEST_CASE("a check reads the container from the storage") {
    const Sandbox box;
    if (!has_direct_io(box)) return;
    box.write_random("f", MiB);
    box.ok("simeck-mpi encrypt f -k k");
    for (const char* check : {"-k k --against f", "--checksums"}) {
        const Ran ran = box.ok("rm -f ../log; cp f.h5 copy; " + with_fault("") +
                               "simeck-mpi verify copy --json " + check);
        CHECK(ran.json("j['direct_read_bytes'] > 1000000") == "True");
        box.ok("grep -P '\\tfsync\\tcopy\\t' ../log");
    }
    CHECK(box.ok("simeck-mpi verify copy -k k --direct-io off --json").json("j['direct_io']") ==
          "none");
    box.fails(5, with_fault("sync copy 1 EIO") + "simeck-mpi verify copy -k k", "cannot sync");
}

TEST_CASE("holes stay holes on every way out of a container") {
    const Sandbox box;
    box.ok(
        "truncate -s 40M f; printf x | dd of=f bs=1 seek=9000000 conv=notrunc status=none; "
        "simeck-mpi encrypt f -k k");
    for (const std::string& way :
         {on(1) + "decrypt f.h5 -o out", on(2) + "decrypt f.h5 -o out --io root",
          on(1) + "decrypt f.h5 -o out --range 0:40M", on(1) + "decrypt f.h5 -o - >out"}) {
        CAPTURE(way);
        box.ok("rm -f out; " + way + " -k k; cmp f out");
        CHECK(std::stoul(box.ok("du -k out").out) < 100);
    }
    box.ok(
        "(echo a; simeck-mpi decrypt f.h5 -k k -o -; echo b) >out; (echo a; cat f; echo b) | cmp - "
        "out");
}

TEST_CASE("a sparse file is restored to a disk with room for only its data") {
    const Sandbox box;
    if (!can_mount(box)) return;
    box.ok(
        "truncate -s 40M f; printf x | dd of=f bs=1 seek=9000000 conv=notrunc status=none; "
        "simeck-mpi encrypt f -k k");
    box.ok(
        "mkdir disk; unshare -rm sh -ec 'mount -t tmpfs -o size=1m none disk; "
        "simeck-mpi decrypt f.h5 -k k -o disk/out; cmp f disk/out'");
}

TEST_CASE("a sparse file whose data comes at even steps is restored to a disk that holds it") {
    const Sandbox box;
    if (!can_mount(box)) return;
    box.ok(R"sh(
        truncate -s 64M f
        for mib in $(seq 0 63); do
            dd if=/dev/urandom of=f bs=16K seek=$((mib * 64)) count=1 conv=notrunc status=none
        done
        mkdir disk)sh");
    for (const std::string flags : {"", " --compress"}) {
        box.ok("simeck-mpi encrypt f -fk k" + flags);
        box.ok(
            "unshare -rm sh -ec 'mount -t tmpfs -o size=2m none disk; "
            "simeck-mpi decrypt f.h5 -k k -o disk/out; cmp f disk/out'");
    }
}

TEST_CASE("no single entry costs a job that keeps going") {
    const Sandbox box;
    box.write("t/kept", "text");
    // The deepest directory of 'a' leaves room for a short name, and that of 'b' for none.
    box.ok(R"sh($PYTHON -S -c "
import os
top = os.getcwd()
for branch, last in (('a', 200), ('b', 253)):
    os.chdir(top + '/t')
    for name in [branch] + 15 * ['d' * 255] + ['e' * last]:
        os.mkdir(name), os.chdir(name)
    for name in ('fits', 'x' * 99 + '1', 'x' * 99 + '2'):
        open(name, 'w').write(name)")sh");
    box.fails(2, "simeck-mpi encrypt t -k k", "--keep-going");
    CHECK(box.fails(6, "simeck-mpi encrypt t -k k --keep-going --verify --json")
              .json("sorted(e['path'][0] + e['path'][-1] for e in j['left_out'])") ==
          "['ax', 'be']");
    CHECK(box.ok("simeck-mpi decrypt t.h5 -k k -qo out; find out -type f -printf '%f\\n' | "
                 "sort")
              .out == "fits\nkept\n");
}

TEST_CASE("copying hard links that lie in another order reads the container about once") {
    const Sandbox box;
    box.ok(R"sh($PYTHON -S -c "
import os, random
random.seed(1)
os.makedirs('t/data'), os.makedirs('t/view')
for place, i in enumerate(random.sample(range(1000), 1000)):
    open(f't/data/{i}', 'wb').write(random.randbytes(4000))
    os.link(f't/data/{i}', f't/view/{place}')"
        simeck-mpi encrypt t -k k)sh");
    box.ok(with_fault("") +
           "simeck-mpi reencrypt t.h5 -k k --only view -o view.h5 --to-key k\n"
           "simeck-mpi verify view.h5 -k k --against t --only view");
    CHECK(
        std::stoul(
            box.ok("awk '$2 == \"read\" && $3 == \"t.h5\" { sum += $5 } END { print sum }' ../log")
                .out) < 5 * MiB);
}
