"""Gives every command descriptors whose sums are right and whose values are not.

Runs in the working directory, which holds a key `k`, with environment.sh loaded. It first tries
descriptors that are impossible, which all commands must refuse. It then tries some that claim a
vast container, and sets each number in turn to extremes. Such a container may only be damaged, so
a command may also succeed if it is right.
"""

import argparse
import os
import random
import resource
import shutil
import struct
import subprocess
import sys
from pathlib import Path

from places import places_of  # This also puts the example reader on the path.
from reader.basics import checksum
from reader.descriptor import Kind, find_descriptor
from sweep import KEY, MIB, content, make_plaintext, remove, succeed

FORMS = {
    "file": ["--parity", "10"],
    "compressed": ["--compress"],
    "set": ["--volume-size", "1M", "--parity-volumes", "1"],
}
COMMANDS = [
    ["verify", *KEY, "-t", "1"],
    ["verify", "--checksums", "-t", "1"],
    ["decrypt", *KEY, "-o", "out", "-t", "1", "--no-sync"],
    ["decrypt", *KEY, "-o", "out", "-t", "1", "--no-sync", "--salvage"],
    ["info"],
    ["list", *KEY],
    ["rekey", *KEY, "--add-key", "second"],
    ["repair", "-o", "out", "-t", "1"],
    ["repair", "-t", "1"],
]
# The offset of each number of a descriptor, and its length.
FIELDS = {
    "own offset": (16, 8),
    "role": (24, 4),
    "number": (28, 4),
    "features": (40, 8),
    "cipher": (48, 8),
    "chunk_size": (80, 8),
    "data_bytes": (96, 8),
    "index_bytes": (104, 8),
    "asked parity": (208, 4),
    "asked parity volumes": (212, 4),
    "asked volume size": (216, 8),
    "payload_offset": (224, 8),
    "data_capacity": (232, 8),
    "parity_capacity": (240, 8),
    "body offset": (248, 8),
    "body length": (256, 8),
    "k": (264, 4),
    "m": (268, 4),
    "block": (272, 8),
    "rows": (280, 8),
    "sections": (288, 8),
}
for i in range(118):
    for part, (at, size) in {"kind": (0, 4), "space": (4, 4), "offset": (8, 8)}.items():
        FIELDS[f"{part} {i}"] = (296 + 32 * i + at, size)
    FIELDS[f"length {i}"] = (296 + 32 * i + 16, 8)
EXTREMES = [0, 1, 2, 4096, 1 << 26, (1 << 32) - 1, 1 << 33, 1 << 43, 1 << 59, 1 << 63, -1]


class Victim:
    def __init__(self, form, has_memory_limit):
        self.form, self.has_memory_limit = form, has_memory_limit
        remove("good")
        succeed("encrypt", "tree", "-o", "good", *KEY, "--chunk-size", "4K", *FORMS[form])
        files = sorted(Path("good").iterdir()) if form == "set" else [Path("good")]
        self.descriptor = find_descriptor(files[0])[0]
        self.copies = {file: self.descriptors_in(file) for file in files}

    @staticmethod
    def descriptors_in(file):
        places = places_of(str(file))
        return {places[n] for n in ("descriptor", "middle/descriptor", "trailer") if n in places}

    def numbers_of(self, kind):
        return [i for i, section in enumerate(self.descriptor.sections) if section.kind == kind]

    def each(self, kind, part, value):
        return {f"{part} {i}": value for i in self.numbers_of(kind)}

    def forge(self, changes):
        remove("bad", "out")
        (shutil.copytree if self.form == "set" else shutil.copy)("good", "bad")
        for file, places in self.copies.items():
            with Path("bad", *file.parts[1:]).open("r+b") as stored:
                for place in places:
                    raw = bytearray(os.pread(stored.fileno(), 4088, place.start))
                    for name, value in changes.items():
                        at, size = FIELDS[name]
                        raw[at : at + size] = struct.pack("<Q", value % (1 << 64))[:size]
                    os.pwrite(stored.fileno(), raw + checksum(bytes(raw)), place.start)

    def set_limits(self):
        """CPU time does not depend on the machine's load."""
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
        if self.has_memory_limit:
            resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))

    def check(self, changes, codes, words=""):
        """Gives what went wrong."""
        for command in COMMANDS:
            self.forge(changes)
            before = content("bad")
            ran = subprocess.run(
                ["simeck-mpi", command[0], "bad", *command[1:]],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                preexec_fn=self.set_limits,
                timeout=120,
                check=False,
            )
            files = [path.lstat() for path in Path().rglob("*")]
            # A copy that is not where it says looks like a file that has been shifted.
            if "own offset" in changes and "cannot be mended in place" in ran.stderr:
                continue
            if ran.returncode not in codes or words not in ran.stderr or "\x1b" in ran.stderr:
                fault = f"gave {ran.returncode}"
            elif sum(file.st_blocks * 512 for file in files) > 16 * MIB or len(files) > 100:
                fault = "wrote much"
            elif codes == [4] and content("bad") != before:
                fault = "changed the container"
            elif command[0] == "decrypt" and ran.returncode == 0 and not self.is_restored():
                fault = "gave other files"
            else:
                continue
            yield f"{self.form} with {changes}: {' '.join(command)} {fault}\n{ran.stderr[-400:]}"

    @staticmethod
    def is_restored():
        return content("out") == content("tree")

    def impossible(self):
        d, keys, data = self.descriptor, self.numbers_of(Kind.KEYS), self.numbers_of(Kind.DATA)[0]
        yield from ({"chunk_size": size} for size in (0, 2048, 4097, 1 << 27))
        yield from ({"sections": count} for count in (0, 119, -1))
        yield from ({name: -1} for name in ("data_bytes", "index_bytes", "role", "own offset"))
        yield from ({name: -1} for name in ("body offset", "body length"))
        yield from ({"data_bytes": 1 << 45}, {"index_bytes": 1 << 33}, {"body length": 1})
        yield from ({"role": 1, "number": number} for number in (0, 99_999))
        yield from ({f"{part} {data}": -1} for part in ("space", "offset", "length"))
        yield {"cipher": int.from_bytes(b"rot\x1b[2J", "little")}
        yield {f"offset {keys[0]}": d.sections[keys[1]].offset}
        yield {f"offset {keys[0]}": d.sections[keys[0]].offset - 1}
        yield {f"length {keys[1]}": 256}
        yield self.each(Kind.KEYS, "kind", 99)
        yield self.each(Kind.KEYS, "length", 255)
        yield self.each(Kind.KEYS, "space", 2)
        for kind in range(Kind.STRUCTURE, Kind.INDEX + 1):
            yield self.each(kind, "length", 1 << 40)
        if d.k:
            yield from ({name: value} for name in ("k", "m", "block", "rows") for value in (0, -1))
            yield from ({"k": 255}, {"m": 255}, {"block": 4097}, {"block": 1 << 21})
            yield from ({"rows": 1 << 52}, self.each(Kind.PARITY, "length", 1))
        if self.form == "set":
            names = ("payload_offset", "data_capacity", "parity_capacity")
            yield from ({name: value} for name in names for value in (0, -1))
            yield {"body length": 1 << 50}
        else:
            yield from ({"data_capacity": 4096}, {"payload_offset": 8192}, {f"space {data}": 1})

    def vast(self, powers):
        """Numbers that agree with each other, of a container that would be far larger."""
        for chunks in (1 << power for power in powers):
            size = 4096 * chunks
            lengths = {
                Kind.DATA_DIRECTORY: chunks // 1024 * 48,
                Kind.DATA_TABLE: 64 * chunks,
                Kind.DATA: size,
            }
            changes = {"data_bytes": size, "m": 0} | self.each(Kind.PARITY, "length", 0)
            end = 1 << 24
            for kind, length in lengths.items():
                for i in self.numbers_of(kind):
                    changes |= {f"offset {i}": end, f"length {i}": length}
                    end += length
            changes |= {"body offset": 0, "body length": end}
            if self.form != "set":
                yield changes
            for volumes in (1, 90_000) if self.form == "set" else ():
                yield changes | {"data_capacity": end // volumes + 1}
        if self.form == "compressed":
            # All but the first page would be holes.
            yield {"data_bytes": self.descriptor.header.sizes["data"] + (1 << 43)}

    def extreme(self):
        count = len(self.descriptor.sections)
        for name in list(FIELDS)[: 4 * (count - 118)]:
            yield from ({name: value} for value in EXTREMES)
        for value in EXTREMES:
            yield self.with_unknown_section(0, 1 << 30, value)
            yield self.with_unknown_section(2, 0, value)

    def with_unknown_section(self, space, offset, length):
        n = len(self.descriptor.sections)
        place = {f"space {n}": space, f"offset {n}": offset, f"length {n}": length}
        return {"sections": n + 1, f"kind {n}": 99} | place


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", choices=FORMS, nargs="+")
    parser.add_argument("--impossible", type=int, help="how many of those (default: all)")
    parser.add_argument("--vast", type=int, nargs="*", default=[22, 32], help="log2 of the chunks")
    parser.add_argument("--extreme", type=int, help="how many of those (default: all)")
    parser.add_argument("--no-memory-limit", action="store_true", help="as sanitizers need")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    make_plaintext("tree", 30_000, chance)
    remove("second")
    succeed("keygen", "-o", "second")

    def some(cases, count):
        cases = list(cases)
        return cases if count is None else chance.sample(cases, count)

    tried = faults = 0
    for form in options.forms:
        victim = Victim(form, not options.no_memory_limit)
        table = victim.descriptor.of_kind(Kind.DATA_TABLE)[0]
        trials = [
            (victim.with_unknown_section(0, table.offset + table.length, 8), [0]),
            ({"features": 1 << 40}, [4], "newer"),
            *((changes, [4]) for changes in some(victim.impossible(), options.impossible)),
            *((changes, [0, 4]) for changes in victim.vast(options.vast)),
            *((changes, [0, 4]) for changes in some(victim.extreme(), options.extreme)),
        ]
        for trial in trials:
            tried += 1
            for fault in victim.check(*trial):
                faults += 1
                print(fault, file=sys.stderr, flush=True)
    print(f"descriptors: {tried} tried, {faults} faults")
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
