"""Runs random jobs that combine the modes, and compares each outcome with a model of its input.

Runs in the working directory, which holds a key `k`, with environment.sh loaded. A round depends
only on its number and the seed, so `--first N --count 1` repeats one that failed.
"""

import argparse
import hashlib
import json
import os
import random
import shutil
import stat
import subprocess
import sys
from collections import Counter
from pathlib import Path

MIB = 1 << 20
INJECTOR = os.environ["BUILD"] + "/tests/libfault_injector.so"
KILLED = (-9, 9, 75, 137)
NAMES = ["a", "b.tmp", "c d", "ü", "-e", "f.csv", "g\n"]
seen = Counter()


def random_bytes(rng, size):
    """Noise, text and zeros in turn, which compression stores in its three ways."""
    parts = bytearray()
    while len(parts) < size:
        count = rng.choice([1, 4096, 300_000, MIB])
        parts += rng.choice([rng.randbytes, bytes, lambda n: b"words " * (n // 6 + 1)])(count)
    return bytes(parts[:size])


def give_access(rng, path):
    if os.geteuid() == 0 and rng.random() < 0.3:
        os.chown(path, rng.choice([0, 1, 4321]), rng.choice([0, 2, 4321]))
    if rng.random() < 0.3:
        try:
            os.setxattr(path, "user.note", rng.randbytes(5))
        except OSError:
            seen["attributes that the file system refused"] += 1
    path.chmod(rng.choice([0o700, 0o750, 0o555] if path.is_dir() else [0o600, 0o644, 0o440, 0o755]))
    os.utime(path, ns=(0, rng.randrange(10**18)))


def make_file(rng, path, sizes):
    path.write_bytes(random_bytes(rng, rng.choice(sizes) + rng.randrange(2)))
    give_access(rng, path)


def make_tree(rng, folder, files, depth=0):
    folder.mkdir()
    for name in rng.sample(NAMES, rng.randrange(0 if depth else 3, len(NAMES))):
        kind = rng.random()
        if kind < 0.25 and depth < 2:
            make_tree(rng, folder / name, files, depth + 1)
        elif kind < 0.35:
            (folder / name).symlink_to(rng.choice(NAMES))
        elif kind < 0.45 and files:
            os.link(rng.choice(files), folder / name)
        else:
            make_file(rng, folder / name, [0, 100, 4095, 262_143, 2 * MIB])
            files.append(folder / name)
    if depth == 0:
        make_file(rng, folder / "large", [17 * MIB])
    give_access(rng, folder)


def facts_of(path, has_attributes):
    status = path.lstat()
    facts = {"kind": stat.S_IFMT(status.st_mode), "time": status.st_mtime_ns}
    if path.is_symlink():
        return facts | {"target": os.readlink(path)}
    facts |= {"mode": status.st_mode, "group": status.st_gid, "inode": status.st_ino}
    facts["owner"] = status.st_uid if has_attributes else os.geteuid()
    names = os.listxattr(path) if has_attributes else []
    facts["attributes"] = {name: os.getxattr(path, name) for name in names if "user." in name}
    if path.is_file():
        facts["bytes"] = hashlib.sha256(path.read_bytes()).hexdigest()
    return facts


def model_of(top, has_attributes=True, is_wanted=lambda _: True):
    """Every entry's bytes and metadata. Names of one file share the first of them as an inode."""
    model = {}
    first_names = {}
    for path in sorted(top.rglob("*")):
        inside = path.relative_to(top)
        if is_wanted(inside):
            facts = model[inside] = facts_of(path, has_attributes)
            facts["inode"] = first_names.setdefault(facts.get("inode", inside), inside)
    return model


class Round:
    def __init__(self, rng):
        self.rng = rng
        self.story = []

    def require(self, condition, what):
        if not condition:
            sys.exit("\n".join([*self.story, what]))

    def maybe(self, chance, *flags):
        if self.rng.random() >= chance:
            return []
        seen[flags[0]] += 1
        return list(flags)

    def run(self, words, faults="", stdin=None, alone=False):
        """On a new layout each time."""
        ranks = 1 if alone else self.rng.choice([1, 1, 2, 3])
        layout = ["-t", self.rng.choice("123"), *self.maybe(0.3 * (ranks > 1), "--io", "root")]
        layout += self.maybe(0.3, "--direct-io", "off")
        launcher = [os.environ["MPIRUN"], "-np", str(ranks)] if ranks > 1 else []
        line = [*launcher, "simeck-mpi", words[0], *layout, *words[1:]]
        environment = {"LD_PRELOAD": INJECTOR, "FAULT": faults} if faults else {}
        ran = subprocess.run(
            line,
            env=os.environ | environment,
            input=stdin or b"",
            capture_output=True,
            timeout=300,
            check=False,
        )
        self.story.append(f"{faults} {line} gave {ran.returncode}\n{ran.stderr.decode()}")
        return ran

    def succeed(self, words, **how):
        ran = self.run(words, **how)
        self.require(ran.returncode == 0, "that should have succeeded")
        return ran

    def survive_kills(self, words, faults="", code=0):
        """Kills a job at random calls, and resumes it until it has ended."""
        words = [*words, "--json", "--resume", "--checkpoint-every", "0"]
        for _ in range(self.rng.choice([0, 1, 1, 2])):
            # After a kill in its very last steps, a public key could not compare the output.
            where = self.rng.choice(["write */data*", "write */resume.new", "rename */resume.new"])
            ran = self.run(words, f"{where} {self.rng.randint(2, 3)} KILL;{faults}")
            if ran.returncode not in KILLED:
                break
            seen["kills"] += 1
        else:
            ran = self.run(words, faults)
        self.require(ran.returncode == code, f"that should have given {code}")
        seen["resumed jobs"] += json.loads(ran.stdout)["resumed_bytes"] > 0

    def packaging_flags(self):
        volumes = self.maybe(0.3, "--volume-size", self.rng.choice(["1M", "5000K", "1G"]))
        parity = self.maybe(0.5 * bool(volumes), "--parity-volumes", self.rng.choice("12"))
        return volumes + (parity or self.maybe(0.4, "--parity", self.rng.choice(["1", "5", "50"])))

    def format_flags(self):
        return [
            *self.packaging_flags(),
            *self.maybe(0.4, "--compress"),
            *self.maybe(0.5, "--chunk-size", self.rng.choice(["4K", "64K", "4M"])),
            *self.maybe(0.3, "--cipher", self.rng.choice(["aes-256-gcm", "speck128/128"])),
        ]

    def encrypt_bytes(self, kind, flags):
        source = Path("in")
        make_file(self.rng, source, [1, 5000, MIB - 1, 25 * MIB, 25 * MIB])
        verify = self.maybe(0.4 * (kind != "pipe"), "--verify")
        if kind == "file":
            self.survive_kills(["encrypt", "in", *flags, *verify])
        elif kind == "pipe":
            self.succeed(["encrypt", "-", *flags], stdin=source.read_bytes(), alone=True)
        else:
            self.succeed(["encrypt", *flags, *verify, "--from-command", "--", "cat", "in"])

    def encrypt_tree(self, flags):
        """Gives which paths it holds, and the flags that verify needs for the same choice."""
        make_tree(self.rng, Path("in"), [])
        choice = self.maybe(0.4, "--exclude", "*.tmp")
        going = self.maybe(0.3, "--keep-going")
        self.survive_kills(
            ["encrypt", "in", *flags, *choice, *going, *self.maybe(0.4, "--verify")],
            "read in/large 1+ bad 5000000" if going else "",
            6 if going else 0,
        )
        lacks = {"b.tmp"} if choice else set()
        lacks |= {"large"} if going else set()
        return (lambda path: not lacks & set(path.parts)), choice + ["--exclude", "/large"] * len(
            going
        )

    def reencrypt(self, key, flags):
        """Gives the key of the new container, which takes the old one's name."""
        holder, new_key = self.rng.choice(
            [("--to-key=../k", "../k"), ("--to-recipient=../lab.pub", "../lab")]
        )
        flags = [*flags, *self.format_flags(), *self.maybe(0.4, "--verify")]
        self.survive_kills(["reencrypt", "c.h5", "-k", key, "-o", "new.h5", holder, *flags])
        (shutil.rmtree if Path("c.h5").is_dir() else os.remove)("c.h5")
        Path("new.h5").rename("c.h5")
        return new_key

    def play(self):
        rng = self.rng
        kind = rng.choice(["tree", "tree", "tree", "file", "file", "pipe", "command"])
        seen[kind] += 1
        holder, key = rng.choice([("--key=../k", "../k"), ("--recipient=../lab.pub", "../lab")])
        keeping = rng.choice([[], [], ["--archive"], ["--no-attributes"]])
        has_attributes = keeping != ["--no-attributes"]
        flags = ["-o", "c.h5", holder, *keeping, *self.format_flags()]
        is_held, choice = self.encrypt_tree(flags) if kind == "tree" else (None, [])
        if kind != "tree":
            self.encrypt_bytes(kind, flags)
        if rng.random() < 0.4:
            seen["reencrypt"] += 1
            key = self.reencrypt(key, keeping)
        # A pipe has no attributes, so its container lacks those of the file that fed it.
        if not has_attributes or kind in ("pipe", "command"):
            choice = [*choice, "--no-attributes"]
        self.succeed(["verify", "c.h5", "-k", key, "--against", "in", *choice])
        self.succeed(["repair", "c.h5", "--dry-run"])

        restore = ["decrypt", "c.h5", "-k", key, "-o", "out"]
        if kind == "tree":
            self.restore_tree(restore, has_attributes, is_held)
        else:
            self.restore_file(restore, keeping if kind == "file" else None)
        left = {*os.listdir(), *os.listdir("../job-keys")} - {"in", "c.h5", "out"}
        self.require(not left, f"the jobs left {left}")
        slots = json.loads(subprocess.check_output(["simeck-mpi", "info", "c.h5", "--json"]))[
            "keys"
        ]
        self.require(len(slots) == 1, f"the container has other holders: {slots}")

    def restore_tree(self, restore, has_attributes, is_held):
        tops = [name for name in sorted(os.listdir("in")) if is_held(Path(name))]
        only = self.rng.sample(tops, len(tops) // 2) if self.rng.random() < 0.4 else []
        self.survive_kills([*restore, *(f"--only={name}" for name in only)])
        wanted = model_of(
            Path("in"),
            has_attributes,
            lambda path: is_held(path) and path.parts[0] in (only or tops),
        )
        found = model_of(Path("out"))
        for path in sorted(wanted | found):
            then, now = wanted.get(path), found.get(path)
            self.require(then == now, f"{path} should be {then}, and is {now}")

    def restore_file(self, restore, keeping):
        """With no `keeping`, the container holds only bytes."""
        plain = Path("in").read_bytes()
        first = self.rng.randrange(len(plain))
        part = self.maybe(0.3, "--range", f"{first}:{(len(plain) - first + 1) // 2}")
        self.survive_kills([*restore, *part])
        wanted = plain[first : (first + len(plain) + 1) // 2] if part else plain
        self.require(Path("out").read_bytes() == wanted, "the bytes differ")
        if part or keeping is None:
            return
        then = facts_of(Path("in"), keeping != ["--no-attributes"])
        if keeping != ["--archive"]:
            then |= {"mode": stat.S_IFREG | 0o600, "owner": os.geteuid(), "group": os.getegid()}
        now = facts_of(Path("out"), True) | {"inode": then["inode"]}
        self.require(then == now, f"the file should be {then}, and is {now}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=10)
    options = parser.parse_args()
    if not Path("lab").exists():
        subprocess.run(["simeck-mpi", "keygen", "--x25519", "-qo", "lab"], check=True)
    Path("job-keys").mkdir(exist_ok=True)
    os.environ["SIMECK_JOB_KEYS"] = str(Path("job-keys").resolve())
    for number in range(options.first, options.first + options.count):
        folder = Path(f"round-{number}").resolve()
        folder.mkdir()
        os.chdir(folder)
        game = Round(random.Random(f"{options.seed} {number}"))
        game.story.append(f"round {number} of seed {options.seed}, in {folder}")
        game.play()
        os.chdir("..")
        subprocess.run(["chmod", "-R", "u+rwx", folder], check=True)
        shutil.rmtree(folder)
    print("modes:", ", ".join(f"{name} {count}" for name, count in sorted(seen.items())))


if __name__ == "__main__":
    main()
