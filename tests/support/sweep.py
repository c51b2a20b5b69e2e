"""Damages containers or kills jobs many times over, and checks every outcome.

Runs in the working directory, which holds a key `k`, with environment.sh loaded.
Prints a tally, and fails at the first outcome that is not allowed.
"""

import argparse
import functools
import hashlib
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from power_cut import cut_power

KEY = ["-k", "k"]
MIB = 1 << 20
# The flags of each form that the program writes, and the samples of those that it only reads.
FLAGS = {
    "plain": [],
    "compressed": ["--compress", "--archive", "--parity", "0", "--keep-going"],
    "parity": ["--parity", "10"],
    "set": ["--compress", "--volume-size", "1M", "--parity-volumes", "1"],
}
SAMPLES = {
    "version-1": {"file": "written-v1.h5", "tree": "tree-v1.h5"},
    "version-2": {"file": "five-chunks-v2.h5", "tree": "many-chunks-v2.h5"},
}


def run(*arguments, ranks=1, **environment):
    launcher = [os.environ["MPIRUN"], "-np", str(ranks)] if ranks > 1 else []
    return subprocess.run(
        [*launcher, "simeck-mpi", *arguments],
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=300,
        check=False,
    )


def require(condition, story, ran):
    if not condition:
        sys.exit(f"{story}: {ran.args} gave exit {ran.returncode}\n{ran.stderr.decode()}")


def succeed(*arguments):
    ran = run(*arguments)
    require(ran.returncode == 0, "expected success", ran)


def content(top):
    """What must survive, for a file or a tree."""
    top = Path(top)
    if top.is_file():
        return hashlib.sha256(top.read_bytes()).digest()
    return {
        path.relative_to(top): (
            path.lstat().st_mode,
            path.lstat().st_mtime_ns,
            os.readlink(path) if path.is_symlink() else path.is_file() and content(path),
        )
        for path in top.rglob("*")
    }


def remove(*paths):
    for path in map(Path, paths):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def mixed_bytes(size, chance):
    """A third each of noise, of text and of zeros."""
    third = size // 3
    return (
        chance.randbytes(third)
        + chance.randbytes(third).hex()[:third].encode()
        + bytes(size - 2 * third)
    )


def make_plaintext(kind, size, chance):
    remove(kind, f"{kind}.h5")
    if kind == "file":
        Path(kind).write_bytes(mixed_bytes(size, chance))
        return
    Path("tree/sub/empty").mkdir(parents=True)
    Path("tree/big").write_bytes(mixed_bytes(size * 3 // 4, chance))
    Path("tree/link").symlink_to("big")
    parts = 1 + size // MIB
    for number in range(parts):
        Path(f"tree/sub/{number}").write_bytes(chance.randbytes(size // 4 // parts))


@functools.cache
def bytes_of(container):
    """The offsets in a file of its stored chunks, and of all else that checksums must cover."""
    from places import SPARED, places_of

    places = places_of(container)
    data = {at for name, place in places.items() if name.startswith("chunk/") for at in place}
    if "descriptor" in places:
        return data, set(range(os.path.getsize(container))) - set(places["data/ciphertext"])
    return data, {at for name in [*SPARED, "spare"] for at in places.get(name, [])}


def check_both_copies_work(container, story):
    """Whatever `verify` let pass, either copy must still be enough."""
    from places import places_of

    places, passed = places_of(container), Path("bad.h5").read_bytes()
    for lost in (range(places["chunks"].start), places["spare"]):
        Path("half.h5").write_bytes(passed[: lost.start] + bytes(len(lost)) + passed[lost.stop :])
        ran = run("decrypt", "half.h5", "-o", "/dev/null", *KEY, "-t", "1")
        require(ran.returncode == 0, f"{story}, without bytes {lost}", ran)


def check_spare(container, damage, decrypted, story):
    """Only damage to the data may cost anything, and the checksums must find all that matters."""
    data, copies = bytes_of(container)
    hit = (
        set(range(Path(container).stat().st_size)[damage])
        if isinstance(damage, slice)
        else {damage}
    )
    require(decrypted.returncode == (4 if hit & data else 0), story, decrypted)
    checked = run("verify", "bad.h5", "--checksums", "-t", "1")
    must_fail = hit & data or hit & copies or b"damaged" in decrypted.stderr
    require(checked.returncode in ((4,) if must_fail else (0, 4)), story, checked)
    if checked.returncode == 0:
        check_both_copies_work(container, story)


def files_of(container):
    """The bytes of one file or of each file of a set, by the path from the container."""
    top = Path(container)
    files = sorted(top.iterdir()) if top.is_dir() else [top]
    return {file.relative_to(top): file.read_bytes() for file in files}


def check_parity(container, name, damage, decrypted, story):
    """One file's damage costs nothing, and is mended exactly, unless a cut took the parity too."""
    from places import places_of

    is_set = Path(container).is_dir()
    is_cut = isinstance(damage, slice)
    places = places_of(str(container / name)) if is_cut else {}
    is_lost = is_cut and not is_set and damage.start < places["chunks"].stop
    # A catalogue that has lost some of its first copy has to be repaired before it is read.
    needs_repair = (
        is_cut and name == Path("catalogue.h5") and damage.start < places["spare/keys"].start
    )
    codes = [4] if is_lost else [0, 4] if needs_repair else [0]
    require(decrypted.returncode in codes, story, decrypted)
    checked = run("verify", "bad.h5", "--checksums", "-t", "1")
    require(checked.returncode == 4, story, checked)
    repaired = run("repair", "bad.h5", "-t", "1")
    require(repaired.returncode == (4 if is_lost else 0), story, repaired)
    mended, whole = files_of("bad.h5"), files_of(container)
    if b"keys that the set was made with" in repaired.stderr:
        # Such keys are marked, so the catalogue differs in them.
        for key_copy in (places["keys"], places["spare/keys"]):
            for files in (mended, whole):
                found = bytearray(files[name])
                found[key_copy.start : key_copy.stop] = bytes(len(key_copy))
                files[name] = found
        checked = run("verify", "bad.h5", "-k", "k")
        require(checked.returncode == 0, f"{story}, with rebuilt keys", checked)
    require(is_lost or mended == whole, f"{story}, other bytes", repaired)


def make_container(kind, options, chance):
    if options.form in SAMPLES:
        remove(kind, f"{kind}.h5")
        shutil.copyfile(Path(os.environ["DATA"], SAMPLES[options.form][kind]), f"{kind}.h5")
        succeed("decrypt", f"{kind}.h5", "-o", kind, *KEY)
        return
    make_plaintext(kind, options.size or 5000, chance)
    # A sample covers the timing table well enough.
    flags = FLAGS[options.form] + ([] if options.count else ["--no-timing"])
    succeed("encrypt", kind, "-o", f"{kind}.h5", *KEY, "--chunk-size", "4K", *flags)


def is_in_use(whole, at):
    """Most of a small file is empty slots and padding, which would take most of the time."""
    return any(whole[at : at + 8])


def choose_places(files, count, chance):
    """Every file's name with each offset that is in use, or a sample in which files take turns."""
    if not count:
        for name, whole in files.items():
            # A few places in the padding stand for the rest.
            places = (at for at in range(len(whole)) if is_in_use(whole, at) or at % 509 == 0)
            yield from ((name, at) for at in places)
    for name in itertools.islice(itertools.cycle(files), count):
        while not is_in_use(files[name], at := chance.randrange(len(files[name]))):
            pass
        yield name, at


def write_damaged(files, name, damaged):
    remove("bad.h5")
    if len(files) > 1:
        os.mkdir("bad.h5")
    for each, whole in (files | {name: damaged}).items():
        Path("bad.h5", each).write_bytes(whole)


def sweep_damage(options, chance):
    has_spare = options.form != "version-1"
    tally = Counter()
    for kind in options.kinds:
        make_container(kind, options, chance)
        container = Path(f"{kind}.h5")
        files, original = files_of(container), content(kind)
        for name, at in choose_places(files, options.count, chance):
            damaged = bytearray(files[name] if options.mode == "bytes" else files[name][:at])
            if options.mode == "bytes":
                damaged[at] ^= chance.randrange(1, 256)
            write_damaged(files, name, damaged)
            story = f"{options.mode}, {container / name}, at {at}"
            ran = run("decrypt", "bad.h5", "-o", "out", *KEY, "-t", "1", "--no-sync")
            if ran.returncode == 0:
                may_open = options.mode == "bytes" or has_spare
                require(may_open and content("out") == original, story, ran)
                remove("out")
            require(ran.returncode in (0, 3, 4) and not any(Path().glob("out*")), story, ran)
            require(b"not an HDF5" not in ran.stderr or len(damaged) < 8, story, ran)
            tally[f"exit {ran.returncode}"] += 1
            if options.count:
                salvage = ["decrypt", "-o", "out", "--salvage", "--no-sync", *KEY]
                other = run(*chance.choice([["info"], ["verify", *KEY], salvage]), "bad.h5")
                require(other.returncode in (0, 3, 4), story, other)
                remove("out")
            damage = at if options.mode == "bytes" else slice(at, None)
            if options.form in ("parity", "set"):
                check_parity(container, name, damage, ran, story)
            elif has_spare:
                check_spare(str(container), damage, ran, story)
    return tally


def kill_until_done(job, output, is_right, chance, tally):
    while True:
        ranks = chance.choice([1, 1, 2, 3])
        shape = [
            "-t",
            str(chance.choice([1, 1, 2])),
            "--io",
            chance.choice(["shared", "root"]),
            "--direct-io",
            direct := chance.choice(["on", "off"]),
        ]
        action = chance.choice(["KILL", "torn", f"doom {chance.randrange(20_000)}"])
        calls = 30 if direct == "on" else 120 // ranks
        fault = f"change * {chance.randint(1, calls)} {action}"
        victim = chance.choice(["", *map(str, range(ranks))])
        ran = run(
            *[
                *job,
                "-o",
                output,
                *KEY,
                *shape,
                "--resume",
                "--checkpoint-every",
                chance.choice(["0", "0.001"]),
                "--json",
            ],
            ranks=ranks,
            LD_PRELOAD=os.environ["BUILD"] + "/tests/libfault_injector.so",
            FAULT=fault,
            FAULT_RANK=victim,
            FAULT_LOG="log",
        )
        if b"has no direct I/O" in ran.stderr:
            tally["runs without direct I/O to test"] += 1
            continue
        story = f"'{fault}' on rank '{victim}' with --direct-io {direct}"
        if chance.random() < 0.5 or ran.returncode == 0:
            lost = cut_power("log")
            tally["power cuts that lost data"] += lost > 0
        remove("log")
        require(
            not Path(output).exists() or is_right(),
            f"a wrong output after {story}",
            ran,
        )
        if ran.returncode == 0:
            require(
                [*Path().glob(f"{output}*")] == [Path(output)],
                f"leftovers, {story}",
                ran,
            )
            tally["jobs"] += 1
            tally["jobs that kept saved work"] += json.loads(ran.stdout)["resumed_bytes"] > 0
            return
        # The launcher may report a surviving rank, which it stops with SIGTERM.
        require(ran.returncode in (-9, 9, 137, 75), story, ran)
        tally["kills"] += 1
        tally[f"kills of {ranks}-rank jobs"] += 1
        tally[f"kills with --direct-io {direct}"] += 1


def sweep_kills(options, chance):
    tally = Counter()
    for kind in options.kinds:
        make_plaintext(kind, options.size or 40 * MIB + 1, chance)
    while tally["kills"] < options.count:
        for kind in options.kinds:
            remove("sealed.h5", "out")

            def holds_input(kind=kind):
                return run("verify", "sealed.h5", *KEY, "--against", kind).returncode == 0

            def equals_input(kind=kind):
                return content("out") == content(kind)

            job = ["encrypt", kind, *FLAGS[options.form]]
            kill_until_done(job, "sealed.h5", holds_input, chance, tally)
            kill_until_done(["decrypt", "sealed.h5"], "out", equals_input, chance, tally)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["bytes", "cuts", "kills"])
    parser.add_argument("kinds", choices=["file", "tree"], nargs="+")
    parser.add_argument(
        "--count", type=int, default=0, help="places or kills (default: all places in use)"
    )
    parser.add_argument("--size", type=int, help="bytes of plaintext")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--form",
        choices=[*FLAGS, *SAMPLES],
        default="plain",
        help="versions 1 and 2 are no longer written, so their samples are damaged",
    )
    options = parser.parse_args()
    if options.mode == "kills" and options.form in SAMPLES:
        parser.error("no job writes that version")
    sweep = sweep_kills if options.mode == "kills" else sweep_damage
    tally = sweep(options, random.Random(options.seed))
    print(
        f"{options.mode}:",
        ", ".join(f"{name}: {tally[name]}" for name in sorted(tally)),
    )


if __name__ == "__main__":
    main()
