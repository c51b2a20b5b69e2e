#include "support/people.hpp"

TEST_CASE("sha256sum accepts the hashes of any names and of hard links") {
    const People box;
    box.write_random("study/big", 20'000'000, 2);
    box.ok(R"sh(cd study; ln raw/run twin; mkfifo pipe; touch empty
        for name in - ' lead' '*star' 'trail ' 'back\slash' $'new\nline' $'return\r' $'\xff\e[2J'; do
            echo "$name" >"./$name"
        done
        for n in $(seq 300); do head -c $((n * 37)) big >raw/$n; done)sh");
    box.ok("simeck-mpi encrypt study -k k " +
           std::string(GENERATE("", "--compress --chunk-size 4K")));
    box.ok(
        "simeck-mpi list study.h5 -k k --sha256 -t 3 >sums; cd study; sha256sum --strict --quiet "
        "-c ../sums </dev/null");
    CHECK(box.ok("wc -l <sums").out == box.ok("find study -type f -printf . | wc -c").out);
    box.ok(
        "simeck-mpi list study.h5 -k k --sha256 --null --exclude /- | sort -z >ours; cd study\n"
        "find . -type f ! -name - -printf '%P\\0' | xargs -0 sha256sum -z -- | sort -z | cmp - "
        "../ours");
    box.ok(typing("") + "simeck-mpi list study.h5 -k k --sha256").never_says("\x1b");

    CHECK(box.ok("simeck-mpi list study.h5 -k k --sha256 --only twin").out ==
          box.ok("cd study; sha256sum twin").out);
    CHECK(box.ok("simeck-mpi list study.h5 -k k --sha256 --include 'notes*' --include link --json")
                  .json("' '.join(e['sha256'] + '  ' + e['path'] for e in j['entries'] if 'sha256' "
                        "in e)") +
              "\n" ==
          box.ok("cd study; sha256sum notes.txt").out);
}

TEST_CASE("a lone file has a hash too, and damage gives none") {
    const People box;
    box.ok("cp study/raw/run in; simeck-mpi encrypt in -k k; simeck-mpi encrypt study -k k");
    box.ok("simeck-mpi list in.h5 -k k --sha256 | sha256sum --strict -c").says("in: OK");
    box.ok("printf 12345678 | dd of=study.h5 bs=1 seek=400000 conv=notrunc status=none");
    CHECK(box.fails(4, "simeck-mpi list study.h5 -k k --sha256", "damaged").out.empty());
}
