"""The keys, tables and stored chunks of format 3, each from a copy that is whole."""

import hashlib
import struct
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from .basics import ContainerError, is_summed, require
from .descriptor import Kind
from .parity import Parity
from .spaces import Spaces

PAGE_ROWS = 1024


class Format3:
    def __init__(self, spaces: Spaces) -> None:
        self.spaces = spaces
        self.descriptor = spaces.descriptor
        self.header = self.descriptor.header
        self.directory = lru_cache(2)(self.read_directory)
        self.page = lru_cache(16)(self.read_page)

    def copies(self, kind: Kind, start: int, length: int) -> Iterator[bytes]:
        """These bytes of each copy of a section, and at last as the parity gives them."""
        sections, body = self.descriptor.of_kind(kind), self.descriptor.body
        require(sections and start + length <= sections[0].length, "a part is out of bounds")
        for section in sections:
            yield self.spaces.read(section.space, section.offset + start, length)
        for section in sections if self.descriptor.k else []:
            if section.space == body.space and 0 <= section.offset - body.offset < body.length:
                yield Parity(self.spaces).read(section.offset - body.offset + start, length)

    def length(self, kind: Kind) -> int:
        return max((section.length for section in self.descriptor.of_kind(kind)), default=0)

    def cells(self, kind: Kind) -> dict[bytes, dict[int, bytes]]:
        """The right cells by stamp, in the order that the stamps are met, and by position."""
        stamps: dict[bytes, dict[int, bytes]] = {}
        for copy in self.copies(kind, 0, self.length(kind)):
            for i in range(len(copy) // 256):
                if is_summed(cell := copy[256 * i : 256 * (i + 1)], self.descriptor.salt ^ i):
                    stamps.setdefault(cell[:8], {})[i] = cell
        return stamps

    def slots(self) -> Iterator[bytes]:
        stamps = self.cells(Kind.KEYS)
        if not stamps and self.length(Kind.FIRST_KEYS):
            stamps = self.cells(Kind.FIRST_KEYS)
        require(stamps, "every copy of the keys is damaged")
        whole = (c for c in stamps.values() if 0 in c and c[0][8:10] == struct.pack("<H", len(c)))
        parts: dict[tuple[int, int], bytes] = {}
        for _, cell in sorted(next(chain(whole, stamps.values())).items()):
            number, length, part = struct.unpack_from("<BxHH", cell, 10)
            if len(so_far := parts.get((number, length), b"")) == 232 * part:
                parts[number, length] = so_far + cell[16:248]
        return (slot[:length] for (_, length), slot in parts.items() if 0 < length <= len(slot))

    def records(self, kind: Kind, start: int, numbers: range, size: int, digest: bytes) -> bytes:
        """A directory or a page. A record with a wrong sum is taken from the next copy."""
        best = [b""] * len(numbers)
        for copy in self.copies(kind, start, size * len(numbers)):
            for i, number in enumerate(numbers):
                if is_summed(record := copy[size * i : size * (i + 1)], number):
                    best[i] = best[i] or record
            for candidate in (copy, b"".join(best)):
                if hashlib.sha256(candidate).digest() == digest:
                    return candidate
        raise ContainerError(f"the {kind.name.lower().replace('_', ' ')} is damaged")

    def read_directory(self, stream: str) -> dict[int, tuple[int, bytes]]:
        """The offset and the hash of each stored page, by its number."""
        kind, digest = Kind[f"{stream.upper()}_DIRECTORY"], self.header.directory_hashes[stream]
        raw = self.records(kind, 0, range(self.length(kind) // 48), 48, digest)
        entries = enumerate(struct.iter_unpack("<Q32s8x", raw))
        return {number: (64 * PAGE_ROWS * j, digest) for j, (number, digest) in entries}

    def read_page(self, stream: str, number: int) -> bytes:
        offset, digest = self.directory(stream)[number]
        chunks = range(self.header.chunk_count(stream))[PAGE_ROWS * number :][:PAGE_ROWS]
        return self.records(Kind[f"{stream.upper()}_TABLE"], offset, chunks, 64, digest)

    def row(self, stream: str, number: int) -> bytes | None:
        """Gives None for a chunk whose page is not stored."""
        page, within = divmod(number, PAGE_ROWS)
        if page not in self.directory(stream):
            return None
        return self.page(stream, page)[64 * within : 64 * (within + 1)]

    def stored(self, stream: str, offset: int, length: int) -> Iterator[bytes]:
        return self.copies(Kind[stream.upper()], offset, length)
