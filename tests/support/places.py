"""Where a container's parts lie in its file: places.py CONTAINER. Tests know no offset but by this.

Prints each part's name, first byte and end. The parts are `structure` (what HDF5 reads first),
`keys`, `slot/N`, `index/ciphertext`, `data/ciphertext`, `chunk/N`, `chunks` (from the first stored
one to the last), `data/table` and `index/table`, `spare`, and `trailer`, which ends the file. The
second copy of a part has `spare/` before its name.

Format 3 also has `descriptor`, whose last copy is the `trailer`, `data/directory`,
`index/directory`, `format` and `body`. Its `spare` is all that follows the data, and a `slot/N` is
the 232 bytes of cell N that hold a slot. With parity it has `parity`, `more_parity`,
`middle/descriptor`, `middle/keys` and `middle/slot/N`.

In place of a `table`, the older formats have their datasets `seals` and, in format 2, `chunks`.

Given a file of a set, it prints the parts that start in that file, as far as they lie in it. A
volume has a `payload`, and the set's `first_keys` lie in the spare.
"""

import os
import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples"))
from reader.descriptor import Kind  # noqa: E402
from reader.format_3 import Format3  # noqa: E402
from reader.older import SPARED  # noqa: E402
from reader.spaces import Spaces, open_spaces  # noqa: E402

NAMES = {
    Kind.STRUCTURE: "structure",
    Kind.DESCRIPTOR: "descriptor",
    Kind.KEYS: "keys",
    Kind.DATA: "data/ciphertext",
    Kind.DATA_DIRECTORY: "data/directory",
    Kind.DATA_TABLE: "data/table",
    Kind.INDEX_DIRECTORY: "index/directory",
    Kind.INDEX_TABLE: "index/table",
    Kind.INDEX: "index/ciphertext",
    Kind.FORMAT: "format",
    Kind.PARITY: "parity",
    Kind.FIRST_KEYS: "first_keys",
}


def span(first: int, length: int) -> range:
    return range(first, first + length)


def hull(chunks: list[range]) -> dict[str, range]:
    stored = [chunk for chunk in chunks if chunk]
    if not stored:
        return {}
    return {"chunks": range(min(c.start for c in stored), max(c.stop for c in stored))}


def places_in_space(spaces: Spaces, space: int) -> dict[str, range]:
    descriptor, places = spaces.descriptor, {}
    for kind, name in NAMES.items():
        sections = descriptor.of_kind(kind)
        names = [name, *[f"middle/{name}"] * (len(sections) == 3), f"spare/{name}"]
        if kind == Kind.PARITY:
            names = ["parity", "more_parity"]
        for each, section in zip(names, sections, strict=False):
            if section.space == space:
                places[each] = span(section.offset, section.length)
    for copy in ["", "middle/", "spare/"]:
        keys = places.get(f"{copy}keys", [])
        for number in range(min(32, len(keys) // 256)):
            places[f"{copy}slot/{number}"] = keys[256 * number :][16:248]
    if space == 0:
        places["trailer"] = places["spare/descriptor"]
    if space == descriptor.body.space:
        text, parts = places["data/ciphertext"], Format3(spaces)
        rows = (parts.row("data", n) for n in range(parts.header.chunk_count("data")))
        fields = (struct.unpack_from("<QI", row or bytes(64), 32) for row in rows)
        chunks = [span(text.start + at, size) for at, size in fields]
        places |= {f"chunk/{number}": chunk for number, chunk in enumerate(chunks)} | hull(chunks)
        places["body"] = span(descriptor.body.offset, descriptor.body.length)
        places["spare"] = range(text.stop, places.get("trailer", places["body"]).stop)
    return places


def places_in_volume(spaces: Spaces, size: int) -> dict[str, range]:
    descriptor = spaces.descriptor
    payload = range(descriptor.payload_offset, size - 4096)
    before = (descriptor.number - 1) * descriptor.capacities[descriptor.role - 1]
    places = {
        name: payload[place.start - before : place.stop - before]
        for name, place in places_in_space(spaces, descriptor.role).items()
        if 0 <= place.start - before < len(payload)
    }
    own = {"structure": range(4096), "descriptor": span(4096, 4096), "payload": payload}
    return places | own | {"trailer": range(payload.stop, size)}


def older_places(path: str) -> dict[str, range]:
    import h5py

    places = {}
    with h5py.File(path) as file:
        for name in [*SPARED, "data/ciphertext", "spare"]:
            if name in file:
                places[name] = span(file[name].id.get_offset() or 0, file[name].size)
        text, step = places["data/ciphertext"], int(file.attrs["chunk_size"])
        if "data/chunks" in file:
            rows = [struct.unpack_from("<QI", row) for row in file["data/chunks"][:]]
        else:
            rows = [(at, step) for at in range(0, len(text), step)]

    chunks = [text[at : at + size] for at, size in rows]
    places |= {f"chunk/{number}": chunk for number, chunk in enumerate(chunks)} | hull(chunks)
    places["structure"] = range(places["keys"].start)
    if "spare" in places:
        rest = places["spare"]
        for name in filter(places.__contains__, SPARED):
            places[f"spare/{name}"], rest = rest[: len(places[name])], rest[len(places[name]) :]
        places["trailer"] = rest
    for copy in ["", "spare/"] if "spare" in places else [""]:
        for number in range(32):
            places[f"{copy}slot/{number}"] = places[f"{copy}keys"][128 * number :][:128]
    return places


def places_of(path: str) -> dict[str, range]:
    spaces = open_spaces(Path(path))
    if spaces is None:
        return older_places(path)
    if spaces.descriptor.role:
        return places_in_volume(spaces, os.path.getsize(path))
    return places_in_space(spaces, 0)


if __name__ == "__main__":
    for part, place in places_of(sys.argv[1]).items():
        print(part, place.start, place.stop)
