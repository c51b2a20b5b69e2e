#include <unistd.h>

#include <fmt/core.h>

#include "core/base/bytes.hpp"
#include "support/places.hpp"

using namespace simeck;

namespace {

void make_awkward_tree(const Sandbox& box) {
    box.write_random("d/big", 6 * MiB + 3);
    box.write_random("d/sub/deep/small", 1000, 2);
    box.ok(R"sh(cd d
        mkdir empty locked
        printf a >'with space'; printf b >$'new\nline'; printf c >$'\xff\xfe'; printf d >$'\e[2J'
        printf e >locked/inside; printf f >./-dash; : >nothing
        truncate -s 20M sparse; printf middle | dd of=sparse bs=1 seek=9000000 conv=notrunc status=none
        ln -s sub/deep/small link; ln -s /no/such/place dangling; ln -s sub to-folder
        ln big sub/same
        chmod 400 nothing; chmod 751 sub; chmod 1777 empty; chmod 500 locked; chmod 750 .
        touch -d '1969-07-20 20:17:40.123456789 UTC' big sub; touch -h -d 2001-01-01 link)sh");
}

/// Everything about a tree that a restore must keep, but for the files' bytes.
std::string describe(const Sandbox& box, const std::string& top) {
    return box
        .ok("cd " + top +
            "; find . -printf '%p %y %m %g %T@ %l' \\( -type d -o -printf ' %s %n' \\) -printf "
            "'\\0' | sort -z")
        .out;
}

std::string paths_in(const Sandbox& box, const std::string& container) {
    return box.ok("simeck-mpi list " + container + " -k k --json")
        .json("' '.join(e['path'] for e in j['entries'])");
}

}  // namespace

TEST_CASE("a tree comes back with its links and modes and times and holes") {
    const Sandbox box;
    make_awkward_tree(box);
    if (geteuid() == 0) box.ok("chgrp -h 12 d/big d/link d/sub");
    const std::vector<std::pair<std::string, std::string>> ways = {
        {"simeck-mpi encrypt", "on 3 decrypt"},
        {"on 3 encrypt", "on 2 decrypt --io root"},
        {"on 2 encrypt --io root -t 2", "simeck-mpi decrypt"}};
    for (const auto& [encrypt, decrypt] : ways) {
        CHECK(box.ok(encrypt + " d/ -f -k k --verify --no-sync --json")
                  .json("j['entries'], j['skipped'], j['bytes']") == "(18, 0, 27263985)");
        box.ok(decrypt +
               " d.h5 -o back -k k --no-sync; diff -r --no-dereference d back; test back/big -ef "
               "back/sub/same");
        CHECK(describe(box, "back") == describe(box, "d"));
        CHECK(std::stoul(box.ok("du -k back/sparse").out) < 1024);
        box.ok("simeck-mpi verify d.h5 -k k --against back; chmod -R u+w back; rm -r back");
    }
    box.ok("simeck-mpi list d.h5 -k k")
        .says("new\\x0aline")
        .says("\\xff\\xfe")
        .says("link -> sub/deep/small")
        .says("sub/same link to big")
        .never_says("\x1b");
    box.ok("simeck-mpi list d.h5 -k k --json").never_says("\x1b");
    CHECK(box.read("d.h5").find("with space") == std::string::npos);

    box.ok("$PYTHON \"$SOURCE/examples/read_container.py\" d.h5 py -k k; diff -r --no-dereference "
           "d py\n"
           "simeck-mpi verify d.h5 -k k --against py --no-attributes")
        .never_says("warning");
}

TEST_CASE("the sample tree container opens") {
    const Sandbox box;
    box.ok("simeck-mpi decrypt \"$DATA/tree-v1.h5\" -o t -k k");
    CHECK(box.ok("cd t; find . -printf '%p %y %m %Ts %l\\n' | sort; cat docs/again").out ==
          ". d 755 1700000000 \n./docs d 750 1700000000 \n./docs/again f 640 1700000000 \n"
          "./empty d 755 1700000000 \n./hello.txt f 640 1700000000 \n./link l 777 1700000000 "
          "hello.txt\n"
          "./numbers f 755 1700000000 \nhello\n");
    box.ok("seq 3000 | cmp - t/numbers; test t/hello.txt -ef t/docs/again");
}

TEST_CASE("many small files and the longest path come back") {
    const Sandbox box;
    box.write("phrase", "one derivation for all\n");
    box.ok(R"sh($PYTHON -c "
import os
for i in range(10000):
    os.makedirs(f'd/{i % 37}', exist_ok=True)
    open(f'd/{i % 37}/{i}', 'w').write(str(i) * (i % 5))
os.chdir('d')
for i in range(2047):
    os.mkdir('x'), os.chdir('x')
open('y', 'w').write('deep')")sh");
    box.ok("LD_PRELOAD=" SIMECK_SCRYPT_COUNTER
           " simeck-mpi encrypt d --passphrase-file phrase --no-sync\n"
           "simeck-mpi encrypt d -o checked.h5 -k k --chunk-size 4K -t 3 --verify --no-sync\n"
           "ulimit -n 200; simeck-mpi decrypt d.h5 -o back --passphrase-file phrase --no-sync -t "
           "2\n"
           "diff -r -x x d back; find back -name y -execdir cat y \\;")
        .says("deep");
    const Ran cut = box.run("simeck-mpi list d.h5 --passphrase-file phrase | head -n 1");
    CHECK(cut.never_says("error").code == 5);
    CHECK(box.read("derivations") == "scrypt\n");
    CHECK(box.ok("simeck-mpi info d.h5 --json").json("j['content'], len(j['keys'])") ==
          "('tree', 1)");
    box.fails(2, "find d -name y -execdir mv y yy \\; ; simeck-mpi encrypt d -f -k k", "4095");
}

TEST_CASE("only the asked paths are restored and only their chunks are read") {
    const Sandbox box;
    make_awkward_tree(box);
    box.ok("simeck-mpi encrypt d -k k");
    box.ok("on 2 decrypt d.h5 -k k -o a --only ./sub/ --only 'with space'; diff -r d/sub a/sub");
    CHECK(box.ok("cd a; find . | sort").out ==
          ".\n./sub\n./sub/deep\n./sub/deep/small\n./sub/same\n./with space\n");
    box.ok(
        "simeck-mpi decrypt d.h5 -k k -o b --only sub/same --only big; test b/big -ef b/sub/same; "
        "cmp d/big b/big");
    box.fails(2, "simeck-mpi decrypt d.h5 -k k -o c --only sub/absent", "'sub/absent'");
    box.fails(2, "simeck-mpi decrypt d.h5 -k k -o c --only /data/d/sub/deep", "try 'sub/deep'");
    box.fails(2, "simeck-mpi decrypt d.h5 -k k -o c --only ../d", "has no");
    box.fails(2, "simeck-mpi decrypt d.h5 -k k -o c --range 0:1", "--only");
    box.fails(2, "simeck-mpi decrypt d.h5 -k k -o -", "tree");

    flip_byte(box, "d.h5", Places(box, "d.h5").of_byte(2 * MiB));
    box.ok(
        "simeck-mpi decrypt d.h5 -k k -o c --only sub/deep/small; cmp d/sub/deep/small "
        "c/sub/deep/small");
    box.fails(4, "simeck-mpi decrypt d.h5 -k k -o e --only big");
    CHECK(box.listing() == "a b c d d.h5 k");
}

TEST_CASE("excludes and lists choose what goes in") {
    const Sandbox box;
    for (const char* name :
         {"a.txt", "b.tmp", "cache/x", "src/cache/y", "src/c.tmp", "src/new\nline", "src/z"}) {
        box.write(std::string("d/") + name, name);
    }
    const auto taken = [&](const std::string& line) {
        box.ok(line + " -fo c.h5 -k k --no-sync");
        return paths_in(box, "c.h5");
    };
    CHECK(taken("on 2 encrypt d --exclude '*.tmp' --exclude /cache/ --exclude '[m,n]ew*'") ==
          "a.txt src src/cache src/cache/y src/z");
    box.ok(
        "simeck-mpi verify c.h5 -k k --against d --exclude '*.tmp' --exclude /cache --exclude "
        "'new*'");
    CHECK(taken("simeck-mpi encrypt d --exclude cache --exclude 'src/*'") == "a.txt b.tmp src");

    box.write("list",
              "\xef\xbb\xbf"
              "src/z\r\n\r\n./a.txt\r\ncache\r\nsrc/z");
    CHECK(taken("on 2 encrypt d --files-from list") == "a.txt cache cache/x src src/z");
    CHECK(taken("find d -name '*line' -print0 | simeck-mpi encrypt d --files-from -") ==
          "src src/new\nline");
    CHECK(taken("simeck-mpi encrypt d --no-recursion --files-from <(cd d; printf '.\\n./src\\n'; "
                "find . -name z)") == "src src/z");
    CHECK(taken("simeck-mpi encrypt d --files-from <(find \"$PWD/d\" -name 'a*')") == "a.txt");
    CHECK(taken("simeck-mpi encrypt d --files-from /dev/null").empty());

    box.write("d/spaced ", "");
    box.write("list", " a.txt  \rspaced \r");
    CHECK(taken("simeck-mpi encrypt d --files-from list") == "a.txt spaced ");
    box.ok("simeck-mpi encrypt d -fo c.h5 -k k --exclude '*'").says("nothing was chosen");

    box.ok("ln -s src d/via");
    box.fails(5, "simeck-mpi encrypt d -k k --files-from <(echo absent)", "'d/absent'");
    box.fails(2, "simeck-mpi encrypt d -k k --files-from <(echo ../k)", "not inside");
    box.fails(2, "simeck-mpi encrypt d -k k --files-from <(echo /etc/passwd)", "not inside");
    box.fails(2, "simeck-mpi encrypt d -k k --files-from <(echo via/z)", "not a directory");
    CHECK_FALSE(box.exists("d.h5"));
}

TEST_CASE("verify names whatever differs or is missing or extra") {
    const Sandbox box;
    make_awkward_tree(box);
    box.ok("simeck-mpi encrypt d -k k; touch d/sparse");
    box.ok("simeck-mpi verify d.h5 -k k --against d").says("modification time differs for 1 file");
    box.ok(R"sh(cd d; printf X | dd of=sparse bs=1 seek=19000000 conv=notrunc; echo >>'with space'
        rm ./-dash; mkdir added; ln -sfn elsewhere link; chmod 600 nothing; rmdir empty; : >empty
        rm sub/same; cp big sub/same)sh");
    for (const std::string program :
         {"simeck-mpi verify", "on 3 verify", "on 2 verify --io root"}) {
        CHECK(box.fails(4, program + " d.h5 -k k --against d --json", "8 places")
                  .json("', '.join(d['kind'] + ' ' + d['path'] for d in j['differences'])") ==
              "missing -dash, extra added, differs empty, differs link, differs nothing, differs "
              "sparse, "
              "differs sub/same, differs with space");
    }
}

TEST_CASE("sockets are skipped and the output is not swallowed") {
    const Sandbox box;
    box.write("d/file", "text");
    box.ok(
        "$PYTHON -c 'import socket; socket.socket(socket.AF_UNIX).bind(\"d/socket\")'; cp k d/key");
    for (int run = 0; run < 2; ++run) {
        box.ok("on 2 encrypt d -fo d/self.h5 -k k")
            .says("skipping 'd/socket': it is a socket")
            .says("1 skipped")
            .says("left out")
            .never_says("changed");
        CHECK(paths_in(box, "d/self.h5") == "file key");
    }
    box.ok("simeck-mpi verify d/self.h5 -k k --against d --exclude self.h5");
    box.fails(2, "simeck-mpi encrypt d -fo d/file -k k", "one of the input's files");
    CHECK(box.read("d/file") == "text");
}

TEST_CASE("permissions bind a user who is not root") {
    const Sandbox box;
    box.write("d/shut/file", "text");
    box.write("d/secret", "text");
    const std::string program = box.as_plain_user();
    box.fails(5, "chmod 0 d/secret; " + program + "encrypt d -k k", "'d/secret'");
    box.fails(5, "chmod 400 d/secret; chmod 0 d/shut; " + program + "encrypt d -k k", "'d/shut'");
    CHECK(box.listing() == "d k");
    box.ok("chmod 500 d/shut d; " + program + "encrypt d -k k; " + program +
           "decrypt d.h5 -o back -k k");
    CHECK(describe(box, "back") == describe(box, "d"));
    box.fails(5, program + "decrypt d.h5 -o d/inside -k k", "permission denied");
}

TEST_CASE("a tree never joins or replaces other files") {
    const Sandbox box;
    box.write("d/file", "new");
    box.write("full/file", "old");
    box.write("plain", "old");
    box.ok("simeck-mpi encrypt d -k k; mkdir empty here");
    box.fails(2, "simeck-mpi decrypt d.h5 -k k -fo full", "not an empty directory");
    box.fails(2, "simeck-mpi decrypt d.h5 -k k -fo plain", "not an empty directory");
    box.fails(2, "cd here; simeck-mpi decrypt ../d.h5 -k ../k -o .", "working directory");
    CHECK(box.read("full/file") == "old");
    box.ok("simeck-mpi decrypt d.h5 -k k -o empty/; diff -r d empty");
    CHECK(box.listing() == "d d.h5 empty full here k plain");
}

TEST_CASE("an index made with a valid key cannot reach outside") {
    const Sandbox box;
    box.write("outside/victim", "safe");
    const auto forge = [&](const std::string& entries) {
        box.ok("$PYTHON \"$SOURCE/tests/cli/forge_tree.py\" forged.h5 k \"" + entries + "\"");
    };
    forge("[('file', 0, 'tool', 'text'), ('symlink', 0, 'up', '../outside/victim')]");
    box.ok("simeck-mpi decrypt forged.h5 -k k -o fine");
    CHECK(box.ok("stat -c %a fine/tool outside/victim; rm -r fine").out == "755\n644\n");

    const std::string outside = box.path("outside");
    for (const std::string& entries : std::vector<std::string>{
             "[('file', 0, '../../outside/victim', 'evil')]",
             "[('dir', 0, '..', ''), ('file', 1, 'evil', 'evil')]",
             fmt::format("[('file', 0, '{}/victim', 'evil')]", outside),
             fmt::format("[('symlink', 0, 'a', '{}'), ('file', 1, 'victim', 'evil')]", outside),
             fmt::format("[('symlink', 0, 'a', '{}/victim'), ('file', 0, 'a', 'evil')]", outside),
             fmt::format("[('symlink', 0, 'a', '{}/victim'), ('link', 0, 'b', 1)]", outside),
             "[('link', 0, 'a', 4294967298), ('file', 0, 'b', 'evil')]",
             "[('dir', 2, 'a', ''), ('dir', 1, 'b', '')]"}) {
        forge(entries);
        box.fails(4, "simeck-mpi decrypt forged.h5 -k k -o out", "do not trust");
        CHECK(box.listing() == "forged.h5 k outside");
    }
    CHECK(box.ok("cat outside/*").out == "safe");
}
