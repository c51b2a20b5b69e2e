"""The index, and restoring the tree that it describes."""

import os
import struct
import sys
from dataclasses import dataclass

from .basics import require
from .container import Container

DIRECTORY, FILE, SYMLINK, HARD_LINK, LEFT_OUT, PIPE, CHARACTER_DEVICE, BLOCK_DEVICE = range(1, 9)
NOT_MADE = {
    LEFT_OUT: "left out of the container",
    CHARACTER_DEVICE: "skipped a device",
    BLOCK_DEVICE: "skipped a device",
}


@dataclass
class Entry:
    kind: int
    path: bytes
    mode: int
    mtime_ns: int
    value: int
    offset: int
    target: bytes
    attributes: dict[bytes, bytes]


def parse_attributes(packed: bytes) -> dict[bytes, bytes]:
    """The extended attributes of a set, without its owner and names."""
    attributes, at = {}, 4
    while at < len(packed):
        kind, length, number = struct.unpack_from("<BBI", packed, at)
        name = packed[at + 6 : at + 6 + length]
        at += 6 + length
        if kind == 3:
            attributes[name] = packed[at : at + number]
            at += number
    return attributes


def parse_index(index: bytes) -> list[Entry]:
    magic, version, count = struct.unpack_from("<12sIQ", index)
    require(magic == b"simeck-tree\n" and version in (1, 2, 3), "an index of another version")
    entries: list[Entry] = []
    sets: list[dict[bytes, bytes]] = [{}]
    at, last, end = 24, (0, b""), 0

    def take(length: int) -> bytes:
        nonlocal at
        at += length
        return index[at - length : at]

    for number in range(count):
        kind, length, mode, parent, _, nanos, seconds, value = struct.unpack("<BBHIIIqQ", take(32))
        chosen = int.from_bytes(take(4), "little") if version >= 2 else 0
        offset = end
        if kind in (FILE, LEFT_OUT):
            offset = int.from_bytes(take(8), "little") if version == 3 else end
            end = offset + value
        name = take(length)
        target = take(value) if kind == SYMLINK else b""
        require(chosen <= len(sets), "a broken index")
        if chosen == len(sets):
            sets.append(parse_attributes(take(int.from_bytes(take(4), "little"))))
        if number == 0:
            require(kind == DIRECTORY and not name, "the top is not a directory")
        else:
            parents = (DIRECTORY, LEFT_OUT) if kind == LEFT_OUT else (DIRECTORY,)
            require(name not in (b"", b".", b"..") and b"/" not in name, "an unsafe name")
            require(parent < number and entries[parent].kind in parents, "an unsafe parent")
            require(DIRECTORY <= kind <= BLOCK_DEVICE and (parent, name) > last, "a broken index")
        if kind == HARD_LINK:
            require(value < number and entries[value].kind == FILE, "an unsafe hard link")
        last = (parent, name)
        path = os.path.join(entries[parent].path, name) if number else b""
        entries.append(
            Entry(kind, path, mode, seconds * 10**9 + nanos, value, offset, target, sets[chosen])
        )
    require(at == len(index), "a broken index")
    return entries


def create(path: bytes) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)


def write_file(container: Container, path: bytes, offset: int, length: int) -> None:
    """Leaves holes for zeros."""
    with open(create(path), "wb") as out:
        for piece in container.read("data", offset, length):
            if piece.count(0) == len(piece):
                out.seek(len(piece), os.SEEK_CUR)
            else:
                out.write(piece)
        out.truncate()


def restore_tree(container: Container, top: bytes) -> None:
    sizes = container.header.sizes
    entries = parse_index(b"".join(container.read("index", 0, sizes["index"])))
    end = 0
    for start, size in sorted((e.offset, e.value) for e in entries if e.kind in (FILE, LEFT_OUT)):
        require(start >= end or not size, "the files overlap")
        end = max(end, start + size)
    require(end <= sizes["data"], "the index does not match the data")
    for entry in entries:
        path = os.path.join(top, entry.path)
        if entry.kind == DIRECTORY:
            os.mkdir(path, 0o700)
        elif entry.kind == FILE:
            write_file(container, path, entry.offset, entry.value)
        elif entry.kind == SYMLINK:
            os.symlink(entry.target, path)
        elif entry.kind == HARD_LINK:
            os.link(os.path.join(top, entries[entry.value].path), path)
        elif entry.kind == PIPE:
            os.mkfifo(path, 0o600)
        else:
            print(f"{NOT_MADE[entry.kind]}: {entry.path!r}", file=sys.stderr)
    for entry in reversed(entries):
        path = os.path.join(top, entry.path)
        if entry.kind == HARD_LINK or entry.kind in NOT_MADE:
            continue
        for name, value in entry.attributes.items():
            if name.startswith(b"user."):
                os.setxattr(path, name, value, follow_symlinks=False)
        os.utime(path, ns=(entry.mtime_ns, entry.mtime_ns), follow_symlinks=False)
        if entry.kind != SYMLINK:
            os.chmod(path, entry.mode if entry.kind == DIRECTORY else entry.mode & 0o1777)
