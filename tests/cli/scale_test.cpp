#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/base/units.hpp"
#include "study/scale/tables.hpp"
#include "support/sandbox.hpp"
#include "system/file.hpp"
#include "system/paths.hpp"

using namespace simeck;

namespace {

/// The named columns of every row of /speedup, as Python prints them.
std::string columns(const Ran& ran, const std::string& names) {
    return ran.json("'; '.join(' '.join(str(r[c]) for c in '" + names +
                    "'.split()) for r in j['speedup'])");
}

/// A Python expression over the HDF5 file `f`.
std::string query(const Sandbox& box, const std::string& file, const std::string& expression) {
    box.write("query.py",
              "import h5py\nf = h5py.File('" + file + "')\nprint((" + expression + "), end='')");
    std::string answer = box.ok("$PYTHON query.py").out;
    std::filesystem::remove(box.path("query.py"));
    return answer;
}

Measurement timed(int ranks, const std::vector<double>& seconds) {
    Measurement measurement{{.task = {.bytes = 1200}, .ranks = ranks}};
    measurement.placement.ranks.resize(ranks);
    for (const double each : seconds) {
        measurement.samples.push_back({std::vector<RankTiming>(ranks, {.total_s = each})});
    }
    return measurement;
}

}  // namespace

TEST_CASE("scale reports medians, and the speedup between them") {
    const std::vector<Measurement> rows = {timed(1, {9, 5, 7, 1}), timed(4, {2, 30, 1})};
    const Table speedup = speedup_table(rows);
    CHECK(speedup.number(0, "seconds") == 6);
    CHECK(speedup.number(0, "min_seconds") == 1);
    CHECK(speedup.number(0, "max_seconds") == 9);
    CHECK(speedup.number(1, "bytes_per_second") == 600);
    CHECK(speedup.number(1, "speedup") == Approx(3));
    CHECK(speedup.number(1, "efficiency") == Approx(0.75));
    CHECK(speedup.number(1, "karp_flatt") == Approx(1.0 / 9));
    CHECK(samples_table(rows).rows.size() == 7);
    const Table phases = phases_table(rows);
    REQUIRE(phases.rows.size() == 5);
    CHECK(phases.number(0, "total_s") == 5);
    CHECK(phases.number(4, "total_s") == 2);
}

TEST_CASE("scale names the cache's state by most of its runs") {
    using Samples = std::vector<TrialSample>;
    CHECK(name_cache(Samples{{{}, 1.0}, {{}, 0.8}, {{}, 1.0}}) == "warm");
    CHECK(name_cache(Samples{{{}, 0.0}, {{}, 1.0}, {{}, 0.5}}) == "partial");
    CHECK(name_cache(Samples{{{}, 0.0}}) == "cold");
    CHECK(name_cache(Samples(1)) == "unknown");
}

TEST_CASE("scale covers every rank count in one launch, and feeds report") {
    const Sandbox box;
    const Ran ran =
        box.ok("on 3 scale -o s.h5 -t 1 --size 3000001 --io shared,root --repeat 2 --json");
    CHECK(columns(ran, "mode ranks") ==
          "compute 1; compute 2; compute 3; scatter 1; scatter 2; scatter 3");
    CHECK(ran.json("j['kind'], j['complete'], j['baseline'], len(j['binding'].split())") ==
          "('scale', True, '1 node, 1 rank, 1 thread', 3)");
    CHECK(query(box, "s.h5",
                "len(f['samples']), len(f['phases']), int(f['phases']['bytes'].sum())") ==
          "(12, 12, 18000006)");
    box.ok("simeck-mpi report s.h5 --svg plots").says("scatter");
    CHECK(box.exists("plots/scaling-speedup.svg"));
    CHECK(box.exists("plots/scaling2-phases.svg"));
}

TEST_CASE("scale grows a weak study, and marks oversubscribed rows") {
    const Sandbox box;
    const std::string on_one_cpu =
        "taskset -c \"$(awk '/^Cpus_allowed_list/ {print $2 + 0}' /proc/self/status)\" "
        "simeck-mpi scale -f -o s.h5 --weak --size 1M --threads 3,2,1,2 --repeat 1";
    CHECK(columns(box.ok(on_one_cpu + " --json"), "weak threads bytes oversubscribed") ==
          "True 1 1048576 False; True 2 2097152 True; True 3 3145728 True");
    box.ok(on_one_cpu + " 2>/dev/null").says("oversubscribed");
}

TEST_CASE("scale times every cipher, and keeps bare rows apart from sealed ones") {
    const Sandbox box;
    std::string line = "simeck-mpi scale --size 600001 -t 2 --io shared,root --repeat 1 -q";
    for (const Cipher& cipher : ciphers()) {
        if (!cipher.is_aead()) line += fmt::format(" --cipher {}", cipher.name);
    }
    box.ok(line + " -o sealed.h5 --cipher aes-256-gcm");
    box.ok(line + " -o bare.h5 --bare --kernel scalar,auto");
    const Ran merged = box.ok("simeck-mpi report sealed.h5 bare.h5 --json");
    CHECK(merged.json("sorted({(r['mac'], r['speedup']) for r in j['speedup']})") ==
          "[('gcm', 1.0), ('none', 1.0), ('poly1305', 1.0)]");
    CHECK(merged.json("{r['mac_s'] > 0 for r in j['phases'] if r['mac'] == 'none'}") == "{False}");
}

TEST_CASE("scale times a file on both paths, and leaves only its results") {
    const Sandbox box;
    box.write_random("my input", 5'000'001);
    const std::string line = "scale -f -o s.h5 --input 'my input' -t 1 --repeat 1 --json ";
    CHECK(columns(box.ok("on 2 " + line + "--io shared,root"), "mode io ranks bytes cache sync") ==
          "file shared 1 5000001 warm True; file shared 2 5000001 warm True; "
          "file root 1 5000001 warm True; file root 2 5000001 warm True");
    CHECK(columns(box.ok("on 2 " + line + "--weak --bare --no-sync"), "bytes mac sync") ==
          "2500000 none False; 5000000 none False");
    CHECK(box.listing() == "k my input s.h5");

    const bool can_be_cold = box.ok("stat -f -c %T .").out != "tmpfs\n";
    CHECK(columns(box.ok("simeck-mpi " + line + "--cold"), "cache") ==
          (can_be_cold ? "cold" : "warm"));
}

TEST_CASE("scale never calls a cold file warm because its user may not write it") {
    const Sandbox box;
    box.write_random("in", MiB);
    const std::string program = box.as_plain_user();
    const Ran ran = box.ok("chown 0 in || true; chmod 444 in; " + program +
                           "scale -o s.h5 --input in --cold -t 1 --repeat 1 --json");
    const std::string cache = columns(ran, "cache");
    // On tmpfs nothing is ever cold.
    CHECK((cache == "unknown" || cache == "cold" || box.ok("stat -fc %T .").out == "tmpfs\n"));
}

TEST_CASE("scale's check notices one wrong byte of output") {
    World alone;
    Reporter silent;
    const Job job{alone, silent, {.ranks = {{}}}, {.sync = false}};
    const Task task{.bare = GENERATE(false, true), .bytes = 2 * MiB + 5};

    Workspace workspace(Workspace::needed(DataPath::root, task.bytes, 0, 1));
    const auto in_memory = memory_trial(job, task, DataPath::root, workspace);
    in_memory->run();
    CHECK(failure_of([&] { in_memory->check(); }) == std::nullopt);
    workspace.output.back() ^= 1;
    CHECK(failure_of([&] { in_memory->check(); }) == ErrorKind::damaged);

    const Sandbox box;
    box.write_random("in", task.bytes);
    const auto on_file =
        file_trial(job, task, DataPath::shared, {{box.path("in")}, box.path("out")});
    on_file->run();
    CHECK(failure_of([&] { on_file->check(); }) == std::nullopt);
    const File data(work_folder_of(box.path("out")) + "/data", O_RDWR);
    uint8_t byte = 0;
    REQUIRE(data.read_at(2 * MiB, writable_bytes(byte)) == 1);
    byte ^= 1;
    data.write_at(2 * MiB, raw_bytes(byte));
    CHECK(failure_of([&] { on_file->check(); }) == ErrorKind::damaged);
}

TEST_CASE("scale keeps its finished rows when it is cut short") {
    const Sandbox box;
    // The second row would take minutes.
    const auto cut_short = [&](const std::string& launcher, const std::string& signal) {
        return box.run("rm -f s.h5\n" + launcher +
                       " simeck-mpi scale -o s.h5 --ranks 1 -t 1 --size 1K,64M --repeat 3000 &\n"
                       "until [ -e s.h5 ]; do kill -0 $!; sleep 0.02; done\nkill -" +
                       signal + " $!\nwait $!");
    };
    const std::string kept = "len(f['speedup']), len(f['samples']), bool(f.attrs['complete'])";
    CHECK(cut_short("", "KILL").code == 137);
    CHECK(query(box, "s.h5", kept) == "(1, 3000, False)");
    CHECK(cut_short("", "TERM").says("'s.h5' keeps 1 finished row").code == 75);
    for (const char* launcher : {"$MPIRUN -np 1", "$MPIRUN -np 2"}) {
        CHECK(cut_short(launcher, "USR1").says("keeps 1 finished row").code == 75);
    }
    CHECK(query(box, "s.h5", kept) == "(1, 3000, False)");
    CHECK(box.listing() == "k s.h5");
}

TEST_CASE("scale refuses bad input before any work, and keeps earlier results") {
    const Sandbox box;
    box.write("s.h5", "earlier");
    box.write("empty", "");
    box.write_random("in", 1000);
    box.fails(2, "simeck-mpi scale -o s.h5", "already exists");
    for (const auto& [arguments, text] : std::vector<std::pair<std::string, std::string>>{
             {"--ranks ''", "--ranks"},
             {"--size 1M,,2M", "--size"},
             {"--threads 1,0", "--threads"},
             {"--ranks 1,2", "only 1 rank was launched"},
             {"--size 0", "0 bytes"},
             {"--size 1M,100T", "of memory"},
             {"--size 1000T --weak --threads 4096", "beyond any memory"},
             {"--repeat 0", "--repeat"},
             {"--cipher simeck64/128,nonsense", "nonsense"},
             {"--cipher simeck64/128,speck128/128 --kernel sliced", "sliced"},
             {"--cipher aes-256-gcm --bare", "no bare form"},
             {"--threads $(seq -s, 50) --size $(seq -s, 50)", "split it"},
             {"--cold", "--input"},
             {"--input in --size 1K", "holds 1000 B"},
             {"--input empty", "holds 0 B"},
             {"--input .", "is a directory"},
             {"--input -", "a pipe cannot"},
             {"--input s.h5", "is the input"}}) {
        box.fails(2, "simeck-mpi scale -f -o s.h5 " + arguments, text).never_says("1 of");
    }
    box.fails(5, "simeck-mpi scale -f -o s.h5 --input missing", "missing");
    box.fails(5, "simeck-mpi scale -f -o s.h5 --input in --scratch nowhere", "nowhere");
    box.fails(2, "on 2 scale -f -o s.h5 --size 100T --io root", "of memory");
    CHECK(box.read("s.h5") == "earlier");
    CHECK(box.listing() == "empty in k s.h5");
}

TEST_CASE("encrypt --speedup stores a measured baseline") {
    const Sandbox box;
    box.write_random("tree/a", 3'000'001);
    box.write_random("tree/left-out", 1000);
    box.ok("on 2 encrypt tree/a -o a.h5 -k k -t 1 --speedup --verify");
    const Ran file = box.ok("simeck-mpi info a.h5 --json");
    CHECK(columns(file, "ranks threads bytes cache") == "1 1 3000001 warm; 2 1 3000001 warm");
    CHECK(file.json("j['speedup'][1]['seconds'] == j['timing'][0]['total_s']") == "True");
    box.ok("simeck-mpi report a.h5").says("Baseline: 1 node, 1 rank, 1 thread");
    box.ok("on 2 encrypt tree/a -o a.h5 -k k --speedup --resume").says("already finished");

    box.ok("simeck-mpi encrypt tree -o tree/t.h5 -k k -t 2 --speedup --exclude left-out");
    CHECK(columns(box.ok("simeck-mpi info tree/t.h5 --json"), "threads bytes") ==
          "1 3000001; 2 3000001");
    box.ok("simeck-mpi verify tree/t.h5 -k k");

    box.ok("touch empty; simeck-mpi encrypt empty -k k --speedup").says("no /speedup");
    box.fails(2, "echo | simeck-mpi encrypt - -o p.h5 -k k --speedup", "pipe");
    CHECK(box.listing() == "a.h5 empty empty.h5 k tree");
}

TEST_CASE("encrypt --speedup compares only what a resumed run did") {
    const Sandbox box;
    const std::string line = "simeck-mpi encrypt in -k k -t 2 --speedup --resume --json";
    box.run("truncate -s 96M in\n" + line + " --kernel scalar --checkpoint-every 0 &\n" +
            "until [ -e in.h5.simeck-partial/resume ]; do kill -0 $!; sleep 0.01; done\n"
            "kill -KILL $!\nwait $!");
    const std::string left = box.ok(line).json("j['bytes'] - j['resumed_bytes']");
    CHECK(std::stoull(left) < 96 * MiB);
    CHECK(columns(box.ok("simeck-mpi info in.h5 --json"), "bytes") == left + "; " + left);
}
