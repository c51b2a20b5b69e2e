"""Where formats 1 and 2 keep their parts, by docs/reference/older-formats.md."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .basics import ContainerError, Header, is_summed, require

SPARED = ["keys", "index/ciphertext", "index/seals", "index/chunks", "data/seals", "data/chunks"]


@dataclass
class OlderFormat:
    """What HDF5 or the trailer says. A dataset is anything that gives rows of bytes by slices."""

    header: Header
    datasets: dict[str, Any]

    def part_sizes(self) -> list[int]:
        index, data = (32 * self.header.chunk_count(name) for name in ("index", "data"))
        return [4096, self.header.sizes["index"], index, index, data, data]

    def copies(self, name: str, start: int, count: int) -> Iterator[bytes]:
        """These bytes of a dataset, and then the same of the spare."""
        rows = self.datasets[name]
        width = rows.shape[1] if rows.ndim == 2 else 1
        yield bytes(rows[start // width : (start + count) // width])
        if name in SPARED and "spare" in self.datasets:
            start += sum(self.part_sizes()[: SPARED.index(name)])
            yield bytes(self.datasets["spare"][start : start + count])

    def slots(self) -> Iterator[bytes]:
        for number in range(32):
            for slot in self.copies("keys", 128 * number, 128):
                if self.header.version == 1 or is_summed(slot, number):
                    yield slot
                    break

    def row(self, stream: str, number: int) -> bytes | None:
        seals = self.copies(f"{stream}/seals", 32 * number, 32)
        if self.header.version == 1:
            length = self.header.chunk_length(stream, number)
            return next(seals) + struct.pack("<QI20x", number * self.header.chunk_size, length)
        for seal, rest in zip(seals, self.copies(f"{stream}/chunks", 32 * number, 32), strict=True):
            if is_summed(seal + rest, number):
                return seal + rest
        raise ContainerError(f"the row of chunk {number} of the {stream} is damaged")

    def stored(self, stream: str, offset: int, length: int) -> Iterator[bytes]:
        return self.copies(f"{stream}/ciphertext", offset, length)


def read_hdf5(path: Path) -> OlderFormat:
    import h5py

    file = h5py.File(path, "r")

    def text(name: str) -> str:
        return bytes(file.attrs[name]).rstrip(b"\0").decode()

    require(text("format") == "simeck-mpi", "not a container")
    version = int(file.attrs["version"])
    require(version != 3, "every descriptor is damaged")
    require(version in (1, 2), "a container of another version")
    if version == 1:
        index = len(file["index/ciphertext"]) if text("content") == "tree" else 0
        sizes = {"data": len(file["data/ciphertext"]), "index": index}
    else:
        sizes = {name: int(file.attrs[f"{name}_bytes"]) for name in ("data", "index")}
    names = [*SPARED, "data/ciphertext", "spare"]
    header = Header(
        version,
        text("cipher"),
        int(file.attrs["chunk_size"]),
        text("content"),
        text("compression") if version == 2 else "none",
        sizes,
        bytes(file.attrs["mac"]),
        {},
    )
    return OlderFormat(header, {name: file[name] for name in names if name in file})


def read_trailer(path: Path) -> OlderFormat:
    file = np.memmap(path, mode="r")
    # The file may have been padded, or have lost the checksum and the ciphertext's length.
    start = max(0, len(file) - (129 << 20))
    for match in re.finditer(b"simeck-spare/2\n\0", bytes(file[start:])):
        end = start + match.start() + 192
        trailer = bytes(file[end - 192 : end])
        if len(trailer) >= 176 and trailer[112:120] == struct.pack("<Q", end):
            break
    else:
        raise ContainerError("not a container, or one that has lost both its start and its end")
    cipher, chunk_size, is_tree, is_compressed, data, index, mac, *places = struct.unpack_from(
        "<16x32sQ??6xQQ32s8x7Q", trailer
    )
    header = Header(
        2,
        cipher.rstrip(b"\0").decode(),
        chunk_size,
        "tree" if is_tree else "file",
        "zstd" if is_compressed else "none",
        {"data": data, "index": index},
        mac,
        {},
    )
    found = OlderFormat(header, {"data/ciphertext": file[places[6] :]})
    for name, offset, size in zip(SPARED, places, found.part_sizes(), strict=False):
        found.datasets[name] = file[offset:][:size]
    found.datasets["spare"] = file[end - 192 - sum(found.part_sizes()) :]
    return found


def open_older(path: Path) -> OlderFormat:
    try:
        return read_hdf5(path)
    except (OSError, KeyError, RuntimeError):
        return read_trailer(path)
