// --archive and --keep-going.

#include <fmt/core.h>

#include "support/faults.hpp"
#include "support/site.hpp"

using simeck::MiB;

TEST_CASE("an archive restores owners, ACLs and attributes, and verify compares them") {
    const Sandbox box;
    if (!make_owned_tree(box)) return;
    box.ok("on 2 encrypt d -k k --archive --verify").never_says("warning");
    // What the output's folder would pass on must not stay.
    box.ok("mkdir open; setfacl -d -m u:9:rwx open; on 3 decrypt d.h5 -k k -o open/out")
        .never_says("warning");
    CHECK(access_of(box, "open/out") == access_of(box, "d"));
    box.ok("simeck-mpi verify d.h5 -k k --against open/out");

    box.ok(
        "cd open/out; chown 5 sub/f; chgrp -h 5 link; setfacl -m u:1:r,m::rw g; setfattr -x "
        "user.empty sub; setfattr -n user.new .");
    CHECK(box.fails(4, "simeck-mpi verify d.h5 -k k --against open/out --json")
              .json("[(d['path'], d['detail'].split()[1]) for d in j['differences']]") ==
          "[('.', 'attribute'), ('g', 'ACL'), ('h', 'ACL'), ('link', 'group'), ('sub', "
          "'attribute'), ('sub/f', 'owner')]");
    box.fails(2, "simeck-mpi encrypt d -k k --keep-going --resume",
              "another version, compression or index");
}

TEST_CASE("an archive of one file keeps its attributes too") {
    const Sandbox box;
    if (!make_owned_tree(box)) return;
    box.ok("mkdir a b; mv d/g d/sub/f a; rm d/h");
    for (const char* name : {"f", "g"}) {
        box.ok(fmt::format(
                   "simeck-mpi encrypt a/{0} -o c -f -k k --archive --verify\n"
                   "simeck-mpi decrypt c -k k -o b/{0}; simeck-mpi verify c -k k --against b/{0}",
                   name))
            .never_says("warning");
    }
    CHECK(access_of(box, "b") == access_of(box, "a"));
    box.fails(4, "chown 7 b/g; simeck-mpi verify c -k k --against b/g").says("its owner is");
    box.ok("rm b/g; touch b/g; chmod 600 b/g; simeck-mpi decrypt c -k k -fo b/g")
        .says("did not get its mode");
    box.ok("simeck-mpi encrypt - -o p -k k --archive <k").says("no owner");
}

TEST_CASE("what a restore cannot give is named and counted, and lets nobody in") {
    const Sandbox box;
    if (!make_owned_tree(box)) return;
    box.ok(
        "chmod u+s d/sub/f; setfattr -n trusted.mark -v x d/sub/f; simeck-mpi encrypt d -k k "
        "--archive");
    box.ok("simeck-mpi decrypt d.h5 -k k -o out")
        .says("'sub/f' did not get its attribute 'trusted.mark'")
        .says("setuid");
    box.ok("test -z \"$(getfattr -m trusted out/sub/f)\"; test ! -u out/sub/f; rm -r out");

    const Ran ran = box.ok(box.as_plain_user() + "decrypt d.h5 -k k -o out --json");
    ran.says("not restored for 5 entries: owner");
    CHECK(ran.json("[u['what'] for u in j['unrestored'] if u['path'] == 'g']") ==
          "['group', 'owner', 'ACL']");
    CHECK(box.ok("stat -c %a out/g out/sub/f; getfacl -Rs out; getfattr --only-values -n user.note "
                 "out/sub/f | wc -c")
              .out == "600\n400\n3\n");
}

TEST_CASE("keeping going leaves out what cannot be read, and every later command says so") {
    const Sandbox box;
    box.write("d/kept", "text");
    box.write("d/secret", "text");
    box.write("d/shut/inner", "text");
    const std::string program = box.as_plain_user();
    box.ok("chmod 0 d/secret d/shut");
    box.fails(5, program + "encrypt d -k k --compress");
    const std::string named = "[(e['path'], e['rule']) for e in j['left_out']]";
    const std::string both =
        "[('secret', 'permission was denied'), ('shut', 'permission was denied')]";
    CHECK(box.ok(program + "encrypt d --keep-going --dry-run --json").json(named) == both);
    for (const char* again : {"--verify", "--resume"})
        CHECK(box.fails(6, program + "encrypt d -k k --keep-going --json " + again, "2 paths")
                  .json("j['entries'], " + named) == "(1, " + both + ")");
    for (const char* command : {"list d.h5", "verify d.h5", "decrypt d.h5 -o out",
                                "reencrypt d.h5 --to-key k -o new.h5", "list new.h5"}) {
        const Ran ran = box.ok(program + command + " -k k --json");
        CHECK(ran.says("left out of the container: 'shut'").json(named) == both);
    }
    CHECK(box.ok("ls out").out == "kept\n");
    box.fails(4, program + "verify d.h5 -k k --against d").says("extra: 'secret': it was left out");
    box.fails(2, program + "decrypt d.h5 -k k --only secret -o -", "was left out");
    box.ok("chmod 700 d/secret d/shut; " + program + "encrypt d -f -k k --keep-going --resume");
    box.ok(program + "verify d.h5 -k k --against d");
}

TEST_CASE("an input that no rank may read is left out like any entry") {
    const Sandbox box;
    box.write("a", "text");
    box.write("b", "text");
    box.fails(6, with_fault("read b 1+ EACCES") + on(2) +
                     "encrypt a b -o out -k k --keep-going --io shared")
        .says("'b': permission was denied");
}

TEST_CASE("a file that fails, vanishes or changes while it is read is never restored") {
    const std::string way = GENERATE(on(1) + "{} --verify", on(3) + "{} --compress --direct-io on",
                                     on(2) + "{} --io root");
    const Sandbox box;
    if (!has_direct_io(box)) return;
    box.write_random("d/a", 3 * MiB);
    box.write_random("d/bad", 13 * MiB, 2);
    for (const char* name : {"changes", "kept", "sub/vanishes", "z"})
        box.write(std::string("d/") + name, name);
    box.ok("ln d/bad d/link");
    const std::string faults =
        "read d/bad 1+ bad 6000000; read d/a 1 run rm -rf d/sub && echo x >>d/changes";
    const Ran ran =
        box.fails(6, with_fault(faults) +
                         fmt::format(fmt::runtime(way), "encrypt d -k k -t 1 --keep-going --json"));
    CHECK(ran.json("[(e['path'], e['rule']) for e in j['left_out']]") ==
          "[('bad', 'it could not be read'), ('changes', 'it changed'), ('link', 'it could not be "
          "read'), "
          "('sub', 'it vanished'), ('sub/vanishes', 'it vanished')]");
    box.ok("simeck-mpi decrypt d.h5 -k k -o out; rm d/{bad,changes,link}; diff -r d out");
}

TEST_CASE("a file that changes during the read-back is left out too") {
    const Sandbox box;
    box.write("d/a", "text");
    box.write("d/b", "text");
    box.fails(6, with_fault("read d/a 2 run echo TEXT >d/b") +
                     "simeck-mpi encrypt d -k k -t 1 --keep-going --verify");
    box.ok("simeck-mpi verify d.h5 --checksums; simeck-mpi decrypt d.h5 -k k -o out; rm d/b; diff "
           "-r d out")
        .says("'b': it changed");
}

TEST_CASE("a job that keeps going resumes after its input has changed, and forgets no failure") {
    const Sandbox box;
    box.write_random("d/a", MiB);
    box.write_random("d/big", three_rounds_on_three, 2);
    box.write("d/later", "text");
    box.write("d/z", "text");
    const std::string job = "encrypt d -o out --keep-going" + every_round;
    require_killed(box.run(with_fault("read d/a 1+ EIO; write */resume.new 2 KILL") + on(1) + job));
    cut_power(box);
    box.ok("rm d/later; echo text >d/new");
    box.fails(2, on(1) + job + " --resume --exclude z", "'d/z' has been excluded");
    const Ran ran = box.fails(6, "rm d/z; mkfifo d/z; " + on(2) + job + " --resume --json");
    CHECK(ran.json("j['resumed_bytes'] > 0, [e['path'] for e in j['left_out']]") ==
          "(True, ['a', 'later', 'new', 'z'])");
    box.ok("simeck-mpi decrypt out -k k -o back; rm d/a d/new d/z; diff -r d back");
}
