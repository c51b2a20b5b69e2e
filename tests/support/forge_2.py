"""Changes a version 2 container as a forger with its key would: forge_2.py CONTAINER NAME...

Each NAME makes NAME.h5, whose checksums are right in both copies. The key is in `k`, and the
container's cipher is aes-256-gcm.
"""

import os
import shutil
import struct
import sys
from pathlib import Path

import h5py
import places  # noqa: F401 (it puts the example reader on the path)
import zstandard
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from reader.basics import checksum, hkdf
from reader.container import ENCODINGS, Container
from reader.keys import key_holder
from reader.older import SPARED

source, *names = sys.argv[1:]
container = Container(source, key_holder(Path("k")))
CHUNK = container.header.chunk_size


def put(file, name, data):
    """From the start of a dataset, and of its copy."""
    rows = file[name]
    rows[: len(data) // (32 if rows.ndim == 2 else 1)] = list(data)
    if name in SPARED:
        at = sum(container.parts.part_sizes()[: SPARED.index(name)])
        file["spare"][at : at + len(data)] = list(data)


def set_row(file, stream, seal, *fields):
    row = struct.pack("<QII8s", *fields)
    put(file, f"{stream}/seals", seal)
    put(file, f"{stream}/chunks", row + checksum(seal + row))


def row(**changes):
    def forge(file):
        fields = struct.unpack_from("<QII8s", file["data/chunks"][0])
        fields = dict(zip(["offset", "size", "encoding", "sum"], fields, strict=True)) | changes
        set_row(file, "data", bytes(file["data/seals"][0]), *fields.values())

    return forge


def seal_first(file, stream, content, encoding):
    salt = os.urandom(16)
    info = f"simeck-mpi/2 chunk aes-256-gcm {CHUNK} {stream} 0 {ENCODINGS[encoding]}"
    s = hkdf(container.file_key, salt, info, 80)
    sealed = AESGCM(s[:32]).encrypt(s[32:44], content, None)
    put(file, f"{stream}/ciphertext", sealed[:-16])
    set_row(file, stream, salt + sealed[-16:], 0, len(content), encoding, checksum(sealed[:-16]))


def frame(content):
    return lambda file: seal_first(file, "data", zstandard.compress(content), 1)


def index(at, value):
    def forge(file):
        content = bytearray(container.chunk("index", 0))
        content[at : at + 4] = struct.pack("<I", value)
        seal_first(file, "index", bytes(content), 0)

    return forge


def attribute(name, value):
    return lambda file: file.attrs.modify(name, value)


def as_version_1(file):
    file.attrs.modify("version", 1)
    del file["data/ciphertext"]
    file.create_dataset("data/ciphertext", data=[0] * container.header.sizes["data"], dtype="u1")


# The top's entry is 36 bytes after a head of 24, and its set follows: a length, then the owner.
FORGERIES = {
    "honest": frame(container.chunk("data", 0)),
    "zeros": row(offset=0, size=0, encoding=2, sum=checksum(b"")),
    "far": row(offset=(1 << 64) - 8),
    "long": row(size=(1 << 32) - 1),
    "unknown": row(encoding=3),
    "bomb": frame(bytes(16 << 20)),
    "one-more": frame(bytes(CHUNK + 1)),
    "one-less": frame(bytes(CHUNK - 1)),
    "huge-data": attribute("data_bytes", 1 << 61),
    "huge-index": attribute("index_bytes", 1 << 61),
    "older": as_version_1,
    "set-number": index(56, 9),
    "huge-set": index(60, (1 << 32) - 1),
    "huge-value": index(68, 0xFFFF0103),
}

for name in names:
    shutil.copy(source, f"{name}.h5")
    with h5py.File(f"{name}.h5", "r+") as file:
        FORGERIES[name](file)
