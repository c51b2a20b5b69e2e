"""Changes a format 3 container, and makes its sums right again: forge_3.py CONTAINER NAME...

Each NAME makes NAME.h5, in which every copy of a part is changed alike. The key is in `k`, and the
container is one file without parity. Whatever seals a chunk needs the cipher aes-256-gcm.
"""

import hashlib
import os
import struct
import sys
from pathlib import Path

import h5py
import numpy
import zstandard
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from places import places_of  # This also puts the example reader on the path.
from reader.basics import checksum, hkdf
from reader.container import ENCODINGS, Container
from reader.descriptor import Descriptor, Kind
from reader.keys import key_holder

ROW = struct.Struct("<16s16sQII8s8x")
ROW_FIELDS = ["salt", "tag", "offset", "size", "encoding", "sum"]


def summed(record, seed=0):
    return bytes(record[:-8]) + checksum(bytes(record[:-8]), seed)


class Forger:
    """Each of the steps hash_pages, hash_directories and sign covers up the one before it."""

    def __init__(self, source, target):
        self.container = Container(source, key_holder(Path("k")))
        self.header = self.container.header
        self.places = places_of(source)
        self.target = Path(target)
        self.bytes = bytearray(Path(source).read_bytes())

    def get(self, part):
        return self.bytes[self.places[part].start : self.places[part].stop]

    def put(self, part, at, data):
        for name in (part, f"spare/{part}"):
            if place := self.places.get(name):
                self.bytes[place.start + at : place.start + at + len(data)] = data

    def describe(self, at, data):
        self.put("descriptor", at, data)
        for place in (self.places["descriptor"], self.places["trailer"]):
            self.bytes[place.start : place.stop] = summed(self.bytes[place.start : place.stop])

    def resize(self, kind, change):
        for i, section in enumerate(self.container.parts.descriptor.sections):
            if section.kind == kind:
                self.describe(296 + 32 * i + 16, struct.pack("<Q", section.length + change))

    def row(self, stream, number):
        fields = ROW.unpack_from(self.get(f"{stream}/table"), 64 * number)
        return dict(zip(ROW_FIELDS, fields, strict=True))

    def set_row(self, stream, number, **changes):
        fields = self.row(stream, 0 if changes.keys() == set(ROW_FIELDS) else number) | changes
        self.put(f"{stream}/table", 64 * number, summed(ROW.pack(*fields.values()), number))

    def seal(self, stream, number, content, encoding="plain"):
        salt = os.urandom(16)
        s = hkdf(
            self.container.file_key, salt, self.container.chunk_text(stream, number, encoding), 80
        )
        sealed = AESGCM(s[:32]).encrypt(s[32:44], content, None)
        text, tag = sealed[:-16], sealed[-16:]
        self.put(f"{stream}/ciphertext", self.row(stream, number)["offset"], text)
        fields = {"size": len(text), "encoding": ENCODINGS.index(encoding), "sum": checksum(text)}
        self.set_row(stream, number, salt=salt, tag=tag, **fields)

    def hash_pages(self):
        for stream in ("data", "index"):
            table, directory = self.get(f"{stream}/table"), self.get(f"{stream}/directory")
            for j in range(len(directory) // 48):
                digest = hashlib.sha256(table[j << 16 : (j + 1) << 16]).digest()
                entry = directory[48 * j :][:8] + digest + bytes(8)
                self.put(f"{stream}/directory", 48 * j, summed(entry, j))

    def hash_directories(self):
        for at, stream in ((112, "data"), (144, "index")):
            self.describe(at, hashlib.sha256(self.get(f"{stream}/directory")).digest())

    def sign(self):
        """Only this step needs the key. The MAC is also in HDF5, and seeds the keys' sums."""
        self.container.header = Descriptor(bytes(self.get("descriptor"))).header
        mac = self.container.mac()
        self.describe(176, mac)
        self.sum_keys()
        self.save()
        with h5py.File(self.target, "r+") as file:
            file.attrs.modify("mac", numpy.frombuffer(mac, "u1"))
        structure = self.target.read_bytes()[: self.places["structure"].stop]
        self.put("structure", 0, structure)
        for i, section in enumerate(self.container.parts.descriptor.sections):
            if section.kind == Kind.STRUCTURE:
                self.describe(296 + 32 * i + 24, checksum(structure))

    def sum_keys(self):
        keys, salt = self.get("keys"), Descriptor(bytes(self.get("descriptor"))).salt
        for i in range(struct.unpack_from("<H", keys, 8)[0]):
            self.put("keys", 256 * i, summed(keys[256 * i :][:256], salt ^ i))

    def save(self):
        self.target.write_bytes(self.bytes)


def covered(forge, steps):
    def forge_and_cover(forger):
        forge(forger)
        for step in [forger.hash_pages, forger.hash_directories, forger.sign][:steps]:
            step()

    return forge_and_cover


def signed(forge):
    return covered(forge, 3)


def row(**changes):
    return signed(lambda forger: forger.set_row("data", 0, **changes))


def frame(make):
    """`make` turns the first chunk into what its frame is to hold."""

    def forge(forger):
        content = make(forger.container.chunk("data", 0))
        forger.seal("data", 0, zstandard.compress(content), "zstd")

    return signed(forge)


def index(at, value):
    def forge(forger):
        content = bytearray(forger.container.chunk("index", 0))
        content[at : at + 4] = struct.pack("<I", value)
        forger.seal("index", 0, bytes(content))

    return signed(forge)


def rearranged(*order):
    """Signed, so that only the chunks' own tags can tell."""

    def forge(forger):
        for number, fields in enumerate([forger.row("data", old) for old in order]):
            forger.set_row("data", number, **fields)

    return signed(forge)


def borrowed(forger):
    other = Forger("other.h5", os.devnull)
    forger.put("chunk/1", 0, other.get("chunk/1"))
    forger.set_row("data", 1, **other.row("data", 1) | {"offset": forger.row("data", 1)["offset"]})


def longer_by(chunks):
    def forge(forger):
        if chunks > 0:
            # Otherwise the data would be too short for its length, and no MAC would be needed.
            forger.describe(89, b"\1")
            forger.set_row("data", forger.header.chunk_count("data"), **forger.row("data", 0))
        size = forger.header.sizes["data"] + chunks * forger.header.chunk_size
        forger.describe(96, struct.pack("<Q", size))
        forger.resize(Kind.DATA_TABLE, 64 * chunks)
        table = forger.places["data/table"]
        forger.places["data/table"] = range(table.start, table.stop + 64 * chunks)

    return covered(forge, 2)


def stale(forger):
    """What an earlier run of the same job could have left in chunk 1."""
    forger.seal("data", 1, b"stale!!\n" * (forger.header.chunk_size // 8))


def no_pages(forger):
    """In compressed data, that would stand for zeros."""
    for kind, part in ((Kind.DATA_TABLE, "data/table"), (Kind.DATA_DIRECTORY, "data/directory")):
        forger.put(part, 0, bytes(len(forger.places[part])))
        forger.resize(kind, -len(forger.places[part]))
        forger.places[part] = range(0)


def false_slot(forger):
    """Spoils slot 1, as a faulty writer would."""
    forger.put("slot/1", 50, [forger.get("slot/1")[50] ^ 1])
    forger.sum_keys()


def costly_scrypt(forger):
    forger.put("slot/0", 0, [2, 40])
    forger.sum_keys()


# The top's entry is 36 bytes after a head of 24, and its set follows: a length, then the owner.
FORGERIES = {
    "honest": frame(lambda chunk: chunk),
    "zeros": row(offset=0, size=0, encoding=2, sum=checksum(b"")),
    "far": row(offset=(1 << 64) - 8),
    "long": row(size=(1 << 32) - 1),
    "unknown": row(encoding=6),
    "shuffled": row(encoding=4),
    "bomb": frame(lambda _: bytes(16 << 20)),
    "one-more": frame(lambda chunk: chunk + b"?"),
    "one-less": frame(lambda chunk: chunk[:-1]),
    "set-number": index(56, 9),
    "huge-set": index(60, (1 << 32) - 1),
    "huge-value": index(68, 0xFFFF0103),
    "no-pages": covered(no_pages, 2),
    "dropped": longer_by(-1),
    "appended": longer_by(1),
    "swapped": rearranged(0, 2, 1),
    "repeated": rearranged(0, 0),
    "borrowed": signed(borrowed),
    "other_cipher": lambda forger: forger.describe(48, b"simon64/128\0"),
    "stale-row": stale,
    "stale-page": covered(stale, 1),
    "stale-directory": covered(stale, 2),
    "resealed": signed(stale),
    "false_slot": false_slot,
    "costly_scrypt": costly_scrypt,
}


def forge(source, name):
    forger = Forger(source, f"{name}.h5")
    FORGERIES[name](forger)
    forger.save()


if __name__ == "__main__":
    for name in sys.argv[2:]:
        forge(sys.argv[1], name)
