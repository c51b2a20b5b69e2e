"""Finding and decoding a descriptor of format 3."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from .basics import Header, is_summed, require

MAGIC = b"\x89simeck-mpi/3\r\n\x1a"
MIB = 1 << 20


class Kind(IntEnum):
    STRUCTURE = 1
    DESCRIPTOR = 2
    KEYS = 3
    DATA = 4
    DATA_DIRECTORY = 5
    DATA_TABLE = 6
    INDEX_DIRECTORY = 7
    INDEX_TABLE = 8
    INDEX = 9
    FORMAT = 10
    PARITY = 11
    FIRST_KEYS = 12


@dataclass
class Section:
    kind: int
    space: int
    offset: int
    length: int


class Descriptor:
    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        self.offset, self.role, self.number, features = struct.unpack_from("<QII8xQ", raw, 16)
        require(features == 0, "the container is from a newer release")
        cipher, chunk_size, is_tree, is_compressed, data, index = struct.unpack_from(
            "<32sQ??6xQQ", raw, 48
        )
        require(4096 <= chunk_size <= 64 * MIB, "an impossible chunk size")
        self.header = Header(
            3,
            cipher.rstrip(b"\0").decode(),
            chunk_size,
            "tree" if is_tree else "file",
            "zstd" if is_compressed else "none",
            {"data": data, "index": index},
            raw[176:208],
            {"data": raw[112:144], "index": raw[144:176]},
        )
        self.salt = int.from_bytes(raw[176:184], "little")
        self.payload_offset, *self.capacities = struct.unpack_from("<3Q", raw, 224)
        self.body = Section(0, 1 if self.capacities[0] else 0, *struct.unpack_from("<2Q", raw, 248))
        self.k, self.m, self.block, self.rows, count = struct.unpack_from("<II3Q", raw, 264)
        self.sections = [
            Section(*struct.unpack_from("<IIQQ", raw, 296 + 32 * i)) for i in range(count)
        ]

    def of_kind(self, kind: int) -> list[Section]:
        return [section for section in self.sections if section.kind == kind]


def read_at(path: Path, offset: int, length: int) -> bytes:
    """Whatever is missing or unreadable comes as zeros, which then fail their check."""
    lead = min(length, max(0, -offset))
    try:
        with path.open("rb") as file:
            file.seek(max(0, offset))
            return (bytes(lead) + file.read(length - lead)).ljust(length, b"\0")
    except OSError:
        return bytes(length)


def places_to_search(path: Path) -> Iterator[tuple[int, int]]:
    """Offsets and lengths: the start, the end before any padding, and then probes of the middle."""
    size = end = path.stat().st_size
    yield 0, 2 * MIB
    while end > max(0, size - 128 * MIB) and read_at(path, end - MIB, MIB) == bytes(MIB):
        end -= MIB
    yield end - 2 * MIB, 2 * MIB
    step = 1 << size.bit_length()
    while step >= max(4096, size >> 14):
        yield from ((offset, 4096) for offset in range(step, size, 2 * step))
        step //= 2


def find_descriptor(path: Path) -> tuple[Descriptor, int] | None:
    """The first copy whose sum is right, and by how much the file is shifted."""
    for start, length in places_to_search(path):
        stretch, at = read_at(path, start, length), -1
        while (at := stretch.find(MAGIC, at + 1)) >= 0:
            if is_summed(raw := read_at(path, start + at, 4096)):
                found = Descriptor(raw)
                return found, start + at - found.offset
    return None
