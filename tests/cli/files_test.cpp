#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/ciphers/cipher.hpp"
#include "support/places.hpp"

using namespace simeck;

namespace {

std::string sample_plaintext(size_t size) {
    std::string bytes(size, '\0');
    for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i % 251);
    return bytes;
}

std::string file_name_of(const Cipher& cipher) {
    std::string name(cipher.name);
    std::replace(name.begin(), name.end(), '/', '-');
    return name;
}

}  // namespace

TEST_CASE("the main job works as the README shows it") {
    const Sandbox box;
    box.write_random("scan.nii", 5 * MiB + 17);
    box.ok("simeck-mpi keygen -o my.key");
    box.ok("on 2 encrypt scan.nii -o scan.h5 -k my.key").says("encrypted 5.00 MiB to 'scan.h5'");
    box.ok("simeck-mpi info scan.h5").says("simeck64/128").says("cipher_s");
    box.ok("simeck-mpi verify scan.h5 -k my.key --against scan.nii").says("verified");
    box.ok("on 3 decrypt scan.h5 -o back.nii -k my.key; cmp scan.nii back.nii");
    CHECK(box.ok("stat -c %a back.nii scan.h5").out == "600\n644\n");
    CHECK(box.listing() == "back.nii k my.key scan.h5 scan.nii");

    const Ran info = box.ok("simeck-mpi info scan.h5 --json");
    CHECK(info.json("j['version'], j['cipher'], j['chunk_size'], j['content'], j['bytes']") ==
          "(3, 'simeck64/128', 262144, 'file', 5242897)");
    CHECK(box.read("my.key").find(info.json("j['keys'][0]['id']")) != std::string::npos);
    CHECK(box.ok(R"sh($PYTHON -c "
import h5py
f = h5py.File('scan.h5')
t = f['timing'][:]
print(*t.dtype.names, *t['rank'], t['bytes'].sum(), (t['bytes'] > 0).all(), (t['cipher_s'] > 0).all())")sh")
              .out ==
          "rank threads bytes read_s cipher_s mac_s write_s mpi_s sync_s total_s direct_read_bytes "
          "direct_write_bytes compress_s 0 1 5242897 True "
          "True\n");
    CHECK(Places(box, "scan.h5").chunk(0).first % MiB == 0);
}

TEST_CASE("any ranks and threads decrypt what any others encrypted") {
    const Sandbox box;
    box.write_random("plain", 41 * MiB + 12'345);
    const std::vector<int> ranks = {1, 2, 3, 5};
    for (size_t i = 0; i < ranks.size(); ++i) {
        for (const bool root_writes : {false, true}) {
            const char* io = root_writes ? "root" : "shared";
            const Ran ran = box.ok(
                fmt::format("on {} encrypt plain -f -k k --io {} -t {} --no-sync --json --verify",
                            ranks[i], io, i % 2 + 1));
            CHECK(ran.json("j['ranks'], j['threads'], j['io'], j['bytes'], j['resumed_bytes']") ==
                  fmt::format("({}, {}, '{}', 43003961, 0)", ranks[i], i % 2 + 1, io));
            box.ok(fmt::format(
                "on {} decrypt plain.h5 -fo back -k k --io {} -t {} --no-sync; cmp plain back",
                ranks[(i + 1) % ranks.size()], root_writes ? "shared" : "root", 3 - i % 3));
        }
    }
}

TEST_CASE("sizes around a chunk or a stripe come back whole") {
    const Sandbox box;
    for (const uint64_t edge : {4 * KiB, 12 * KiB, MiB, 2 * MiB}) {
        for (const uint64_t size : {edge - 1, edge, edge + 1}) {
            box.write_random("plain", size);
            box.ok(
                "simeck-mpi encrypt plain -f -k k --chunk-size 4K --no-sync\n"
                "simeck-mpi decrypt plain.h5 -fo back -k k --no-sync; cmp plain back");
        }
    }
    for (const uint64_t size : {0, 1}) {
        box.write_random("plain", size);
        box.ok("on 3 encrypt plain -f -k k; on 1 decrypt plain.h5 -fo back -k k; cmp plain back");
        box.ok(
            "on 1 encrypt plain -f -k k; on 3 decrypt plain.h5 -fo back -k k --io root; cmp plain "
            "back");
    }
    box.write_random("plain", 65 * MiB);
    box.ok(
        "on 3 encrypt plain -f -k k --chunk-size 64MiB --io root --no-sync --no-timing\n"
        "simeck-mpi verify plain.h5 -k k --against plain");
    box.ok("h5ls plain.h5").says("keys").never_says("timing");
}

#ifndef SIMECK_SANITIZED  // unoptimised, this takes many minutes
TEST_CASE("one rank handles lengths past 2 and 4 GiB") {
    const Sandbox box;
    for (const uint64_t size : {2 * GiB - 8, 4 * GiB + 5 * MiB + 3}) {
        // Sparse, with marks that a wrapped offset would lose.
        box.ok(fmt::format(
                   "rm -f plain*; printf first >plain; truncate -s {} plain; printf last >>plain\n"
                   "on 1 encrypt plain -k k --no-sync\n"
                   "simeck-mpi decrypt plain.h5 -o - -k k | cmp - plain",
                   size - 4),
               500);
    }
}
#endif

TEST_CASE("every sample container opens") {
    const Sandbox box;
    for (const Cipher& cipher : ciphers()) {
        const Ran ran = box.ok(
            fmt::format("simeck-mpi decrypt \"$DATA/{}.h5\" -fo out -k k", file_name_of(cipher)));
        CHECK(box.read("out") == sample_plaintext(10'000));
        CHECK((ran.err.find("is weak") != std::string::npos) == cipher.is_weak());
    }
    box.ok("simeck-mpi decrypt \"$DATA/empty.h5\" -o empty -k k");
    CHECK(box.read("empty").empty());

    box.ok(
        "simeck-mpi decrypt \"$DATA/passphrase.h5\" -o pass --passphrase-file "
        "\"$DATA/test.passphrase\"");
    CHECK(box.read("pass") == sample_plaintext(10'000));
    box.ok(R"sh($PYTHON -c "
import sys
sys.stdout.buffer.write(bytes.fromhex('302e020100300506032b656e04220420') + bytes(range(0x40, 0x60)))" |
        openssl pkey -inform DER -out private.pem
        simeck-mpi decrypt "$DATA/x25519.h5" -o x -k private.pem)sh");
    CHECK(box.read("x") == sample_plaintext(10'000));

    box.ok("simeck-mpi decrypt \"$DATA/written-v1.h5\" -o ours -k k");
    CHECK(box.read("ours") == sample_plaintext(10'000));
    box.ok(R"($PYTHON "$SOURCE/examples/read_container.py" "$DATA/five-chunks-v1.h5" five -k k)");
    CHECK(box.read("five") == sample_plaintext(20 * KiB));
}

TEST_CASE("the Python reader opens what every cipher writes") {
    const Sandbox box;
    // Long enough for a 32-bit block's counter to carry into its second word.
    box.write_random("plain", MiB + 1001);
    for (const Cipher& cipher : ciphers()) {
        box.ok(fmt::format(
            "simeck-mpi encrypt plain -f -k k --cipher {} --allow-weak --chunk-size 512K --verify\n"
            "rm -f back; $PYTHON \"$SOURCE/examples/read_container.py\" plain.h5 back -k k\n"
            "cmp plain back",
            file_name_of(cipher)));
    }
    box.ok(
        "simeck-mpi keygen --x25519 -o alice; echo 'a phrase of words' >phrase\n"
        "simeck-mpi encrypt plain -f -r alice.pub --passphrase-file phrase\n"
        "$PYTHON \"$SOURCE/examples/read_container.py\" plain.h5 a -k alice; cmp plain a\n"
        "$PYTHON \"$SOURCE/examples/read_container.py\" plain.h5 p --passphrase-file phrase; cmp "
        "plain p");
    flip_byte(box, "plain.h5", Places(box, "plain.h5").of_byte(450'000));
    box.run("$PYTHON \"$SOURCE/examples/read_container.py\" plain.h5 bad -k alice").says("damaged");
}

TEST_CASE("an output that is the input or the key is refused under any spelling") {
    const Sandbox box;
    box.write("plain", "precious");
    box.ok("simeck-mpi encrypt plain -k k; cp plain.h5 saved.h5");
    const std::string key = box.read("k");
    const std::vector<std::pair<std::string, std::string>> jobs = {{"encrypt plain", "plain"},
                                                                   {"encrypt plain", "k"},
                                                                   {"decrypt plain.h5", "plain.h5"},
                                                                   {"decrypt plain.h5", "k"}};
    for (const auto& [job, victim] : jobs) {
        box.ok(fmt::format("ln -sf {0} soft; ln -f {0} hard", victim));
        for (const std::string& output :
             {victim, "./" + victim, std::string("soft"), std::string("hard")}) {
            box.fails(2, fmt::format("simeck-mpi {} -k k --force -o {}", job, output),
                      "never allows");
        }
    }
    box.fails(2, "simeck-mpi encrypt - -k k -f -o plain <plain", "is the input");
    box.fails(2, "simeck-mpi decrypt plain.h5 -k k -o - >>plain.h5", "is the input");
    box.fails(2, "on 3 encrypt plain -k k -f -o plain", "is the input");
    CHECK(box.read("plain") == "precious");
    CHECK(box.read("k") == key);
    box.ok("cmp plain.h5 saved.h5");
}

TEST_CASE("an older output survives unless it is replaced by a whole new one") {
    const Sandbox box;
    box.write("plain", "new");
    box.write("old", "old");
    box.ok("simeck-mpi encrypt plain -k k; simeck-mpi keygen -o other");
    box.fails(2, "simeck-mpi encrypt plain -k k -o old", "--force");
    box.fails(2, "simeck-mpi decrypt plain.h5 -k k -o old", "--force");
    box.fails(3, "simeck-mpi decrypt plain.h5 -k other -fo old", "no given key");
    box.fails(3, "on 3 decrypt plain.h5 -k other -fo old", "no given key");
    box.fails(4, "simeck-mpi decrypt plain -k k -fo old", "not an HDF5 file");
    CHECK(box.read("old") == "old");
    CHECK(box.listing() == "k old other plain plain.h5");

    box.ok("ln -s old link; simeck-mpi decrypt plain.h5 -k k -fo link; test -L link");
    CHECK(box.read("old") == "new");
    const std::string longest(255, 'n');
    box.ok("simeck-mpi decrypt plain.h5 -k k -o " + longest);
    CHECK(box.read(longest) == "new");
}

TEST_CASE("wrong usage names the cause and writes nothing") {
    const Sandbox box;
    box.write("plain", "text");
    box.ok("mkdir folder");
    const auto refuses = [&](int code, const std::string& arguments, const char* text) {
        box.fails(code, "simeck-mpi " + arguments, text);
    };
    refuses(2, "", "no command");
    refuses(2, "encrpyt plain", "'encrpyt' is not a command");
    refuses(2, "encrypt", "INPUT is required");
    refuses(2, "encrypt plain", "no key");
    refuses(2, "decrypt plain other -k k", "'other' was not expected");
    refuses(2, "encrypt plain --kye k", "'--kye' was not expected");
    refuses(2, "encrypt plain -k", "--key needs a value");
    refuses(2, "encrypt plain -k k -o a -o b", "--output may be given only once");
    refuses(2, "encrypt plain -k k -o ''", "empty");
    refuses(2, "encrypt plain -k k -o folder -f", "is a directory");
    refuses(2, "encrypt plain -k k -o -", "cannot be written");
    refuses(2, "encrypt plain -k k -t 0", "--threads");
    refuses(2, "encrypt plain -k k --io both", "auto, shared, root");
    refuses(2, "encrypt plain -k k --chunk-size 5K", "power of two");
    refuses(2, "encrypt plain -k k --cipher des", "simeck64/128");
    refuses(2, "encrypt plain -k k --cipher SIMECK32_64", "--allow-weak");
    refuses(2, "encrypt plain -k k --cipher speck128/128 --kernel sliced", "sliced");
    refuses(2, "encrypt plain -k k --exclude x", "need a directory");
    refuses(2, "decrypt plain -k k", "-o");
    refuses(5, "encrypt absent -k k", "'absent'");
    refuses(5, "encrypt plain -k k -o absent/x.h5", "'absent'");
    refuses(5, "info absent.h5", "'absent.h5'");
    refuses(4, "info plain", "not an HDF5 file");
    box.fails(2, "OMP_NUM_THREADS=many simeck-mpi encrypt plain -k k", "OMP_NUM_THREADS");
    box.fails(2, "on 3 encrypt plain -k k --bogus", "--bogus");
    CHECK(box.fails(5, "simeck-mpi encrypt absent -k k --json").json("j['exit_code']") == "5");
    box.fails(5, "simeck-mpi encrypt $'\\e[2J' -k k", "'\\x1b[2J'").never_says("\x1b");
    CHECK(box.listing() == "folder k plain");
}

TEST_CASE("verify tells a container from a plaintext that differs") {
    const Sandbox box;
    box.write_random("plain", 6 * MiB);
    box.ok(
        "simeck-mpi encrypt plain -k k; cp plain other; printf 'x' | dd of=other bs=1 seek=5000000 "
        "conv=notrunc");
    for (const std::string program :
         {"simeck-mpi verify", "on 3 verify", "on 3 verify --io root"}) {
        box.fails(4, program + " plain.h5 -k k --against other", "first at byte 5000000");
    }
    box.fails(4, "echo >>other; simeck-mpi verify plain.h5 -k k --against other", "6291457 bytes");
    box.fails(4, "simeck-mpi verify plain.h5 -k k --against .", "a directory");
    box.ok("simeck-mpi verify plain.h5 -k k --against <(cat plain)");
    box.fails(4, "simeck-mpi verify plain.h5 -k k --against <(cat plain; echo)",
              "first at byte 6291456");
    box.fails(4, "simeck-mpi verify plain.h5 -k k --against <(head -c 99 plain)",
              "first at byte 99");
}

TEST_CASE("threads get the CPUs that they may use") {
    const Sandbox box;
    box.write_random("plain", MiB);
    const std::string job = "simeck-mpi encrypt plain -f -k k --json";
    CHECK(box.ok("OMP_NUM_THREADS=3 " + job).json("j['threads']") == "3");
    CHECK(box.ok("cpu=$(awk -F'[\t,-]' '/Cpus_allowed_list/ {print $2}' "
                 "/proc/self/status)\ntaskset -c $cpu " +
                 job)
              .json("j['threads']") == "1");
    // A batch script has SLURM's variables but no launcher, and MPI must not start.
    box.ok("SLURM_PROCID=0 SLURM_NTASKS=4 OMPI_MCA_pml=absent " + job);
    box.fails(2, "SLURM_STEP_NUM_TASKS=4 " + job, "--mpi=pmix");

    const std::string alone = box.ok(job).json("j['threads']");
    if (alone == "1") return skip_because("there is only one CPU to be bound to");
    const Ran launched = box.ok("$MPIRUN -np 1 " + job);
    if (launched.json("j['threads']") != alone) launched.says("--bind-to none");
    const Ran bound = box.ok("$MPIRUN -np 1 --bind-to core " + job).says("--bind-to none");
    CHECK(bound.json("j['threads']") != alone);
}

TEST_CASE("every command explains itself") {
    const Sandbox box;
    box.ok("simeck-mpi --version").says("simeck-mpi 2.");
    for (const std::string command :
         {"keygen", "encrypt", "decrypt", "verify", "info", "list", "mount", "rekey", "reencrypt",
          "raw", "selftest", "bench", "scale", "analyze", "report"}) {
        box.ok("simeck-mpi --help").says("  " + command + " ");
        box.ok("simeck-mpi " + command + " --help").says("Examples:").says("simeck-mpi " + command);
    }
    CHECK(box.ok("simeck-mpi encrypt --help | grep -oE '^[A-Z].*:$|^  --(verify|archive)' | xargs")
              .out ==
          "Examples: Input and output: Keys: Choosing entries: What is stored: --archive "
          "Safety and resuming: --verify How it runs: Messages:\n");
    box.ok("simeck-mpi help keygen").says("the key (required)");
    box.ok("simeck-mpi raw --help").says("not authenticated");
    CHECK(
        box.ok("on 2 selftest --json")
            .json("all(k['ok'] for k in j['kernels']), len({k['cipher'] for k in j['kernels']})") ==
        "(True, 9)");
    box.write_random("plain", MiB);
    box.ok("simeck-mpi encrypt plain -k k --progress").says("encrypting 100% of 1 MiB");
    box.ok("$PYTHON \"$SOURCE/tests/cli/type_at_prompts.py\" -- simeck-mpi verify plain.h5 -k k "
           "--progress")
        .says("verifying [############] 100%");
    const Ran quiet = box.ok("simeck-mpi encrypt plain -f -k k -q");
    CHECK((quiet.out + quiet.err).empty());
    box.fails(5, "simeck-mpi info plain.h5 >/dev/full", "standard output");
}
