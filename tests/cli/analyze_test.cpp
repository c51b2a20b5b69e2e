#include "support/sandbox.hpp"

TEST_CASE("analyze gives the same verdict on the terminal, as JSON and in HDF5") {
    const Sandbox box;
    box.ok("simeck-mpi analyze --cipher SPECK128_128_5R --seed 7 -o a.h5")
        .says("FAILED")
        .says("false-alarm rate of 1e-06");
    const Ran ran = box.ok("simeck-mpi analyze --cipher speck128/128-5r --seed 7 --json | tee j");
    CHECK(ran.json("j['passed'], j['bytes'], len(j['tests']), j['skipped']") ==
          "(False, 262144, 14, [])");
    box.ok(R"($PYTHON -c "
import h5py, json
tests = json.load(open('j'))['tests']
f = h5py.File('a.h5')
assert [t['statistic'] for t in tests] == list(f['tests']['statistic'])
assert all(t['passed'] == (t['low'] <= t['statistic'] <= t['high']) for t in tests)
assert f['encrypted_image'].shape == (512, 512) and len(f['key_correlation']) == 1000")");
    box.fails(2, "simeck-mpi analyze -o a.h5", "already exists");
}

TEST_CASE("analyze agrees with NumPy on colour, 16-bit and plain inputs") {
    const Sandbox box;
    box.write("check.py", R"(
import json, subprocess, h5py, numpy as np
def analyze(*words):
    return subprocess.check_output(['simeck-mpi', 'analyze', '--cipher', 'simeck48/96', *words])
def entropy(a):
    p = np.unique(a, return_counts=True)[1] / a.size
    return -(p * np.log2(p)).sum()
def check(header, shape):
    noise = np.random.default_rng(1).integers(0, 3, shape)
    plain = ((noise.cumsum(0) + noise.cumsum(1)) % 251).astype(np.uint8)
    open('input', 'wb').write(header + plain.tobytes())
    stream = np.frombuffer(analyze('--stream', '--size', str(plain.size)), np.uint8)
    cipher = plain ^ stream.reshape(shape)
    tests = {t['name']: t for t in json.loads(analyze('--input', 'input', '--json', '-fo', 'a.h5'))['tests']}
    for column, a in ('plaintext', plain), ('statistic', cipher):
        flat = a.ravel()
        want = {'entropy': entropy(a),
                'histogram': np.bincount(flat, minlength=256).var() * 256 / (a.size / 256),
                'block_entropy': np.mean([entropy(b) for b in flat[:a.size // 256 * 256].reshape(-1, 256)])}
        pairs = {'horizontal': (a[:, 1:], a[:, :-1]), 'vertical': (a[1:], a[:-1]),
                 'diagonal': (a[1:, 1:], a[:-1, :-1])} if header else {'adjacent': (flat[1:], flat[:-1])}
        for name, (x, y) in pairs.items():
            want['correlation_' + name] = np.corrcoef(x.ravel(), y.ravel())[0, 1]
        for name, value in want.items():
            assert np.isclose(tests[name][column], value, rtol=1e-7), (header, column, name)
    with h5py.File('a.h5') as f:
        return f['encrypted_image'][:] if header else None, cipher
preview, cipher = check(b'P6\r\n# made by hand\r\n601 121\r\n255\n', (121, 601, 3))
assert (preview == cipher[::2, ::2].reshape(61, -1)).all()
preview, cipher = check(b'P5 100001 3 65535\n', (3, 100001, 2))
assert (preview == cipher[::196, ::196, 0]).all()
check(b'', (500, 401))
)");
    box.ok("$PYTHON check.py");
}

TEST_CASE("analyze says which tests an input is too short for") {
    const Sandbox box;
    const Ran ran = box.ok("printf hi | simeck-mpi analyze --input - --json");
    ran.says("histogram did not run: the input is too short: it needs 8192 bytes and has 2");
    CHECK(ran.json("len(j['tests']), len(j['skipped'])") == "(4, 8)");
    box.ok("head -c 2000 /dev/zero | simeck-mpi analyze --input - --rounds 4")
        .says("all equal")
        .says("4 of 44 rounds")
        .says("FAILED");
}

TEST_CASE("analyze refuses bad input, and leaves nothing behind") {
    const Sandbox box;
    const auto refuses = [&](std::string_view content, std::string_view message) {
        box.write("a.pgm", content);
        box.fails(2, "simeck-mpi analyze --input a.pgm -o a.h5", message);
    };
    refuses("", "is empty");
    refuses("P2 1 1 255 0", "does not start with P5 or P6");
    refuses("P5 4 4 255\nabc", "ends after 3 of its 16 bytes");
    refuses("P6 4 4", "ends inside its header");
    refuses("P5 0 4 255\n", "its width is not");
    refuses("P5 4 -4 255\n", "its height is not");
    refuses("P5 18446744073709551617 1 255\nx", "its width is not");
    refuses("P5 4 4 65536\n", "its largest value is not");
    refuses("P5 #" + std::string(70'000, 'x'), "header is longer");
    box.fails(2, "simeck-mpi analyze --input a.pgm -fo ./a.pgm");
    box.fails(2, "simeck-mpi analyze --input k -fo ./k", "is the input");
    box.fails(2, "simeck-mpi analyze --input .", "is a directory");
    box.fails(5, "simeck-mpi analyze --input missing", "missing");
    box.fails(2, "simeck-mpi analyze --cipher aes-256-gcm", "cannot analyze aes-256-gcm");
    box.fails(2, "simeck-mpi analyze --rounds 45", "--rounds");
    box.fails(2, "simeck-mpi analyze --rounds 0", "--rounds");
    box.fails(2, "simeck-mpi analyze --size 1M", "only with --stream");
    box.fails(2, "simeck-mpi analyze --stream -o a.h5", "--stream takes no");
    CHECK(box.listing() == "a.pgm k");
}

TEST_CASE("a keystream follows its seed, and ends quietly with its reader") {
    const Sandbox box;
    CHECK(box.ok("simeck-mpi analyze --stream | head -c 100001 >a").err.empty());
    box.ok("simeck-mpi analyze --stream --size 100001 --kernel scalar >b; cmp a b");
    box.ok("simeck-mpi analyze --stream --size 100001 --seed 2 >c");
    CHECK(box.read("a") != box.read("c"));
    box.fails(5, "simeck-mpi analyze --stream >/dev/full", "standard output");
    box.fails(2, "ulimit -f 1000; simeck-mpi analyze --stream >d", "fill the disk");
}
