"""Where a container's parts lie in its file: places.py CONTAINER. Tests know no offset but by this.

Prints each part's name, first byte and end. The parts are the datasets, `structure` (what HDF5
reads first), `slot/N`, `chunk/N`, `chunks` (from the first stored one to the last) and `trailer`.
The spare's copy of a part has `spare/` before its name.
"""

import struct
import sys

import h5py

SPARED = ["keys", "index/ciphertext", "index/seals", "index/chunks", "data/seals", "data/chunks"]


def places_of(path: str) -> dict[str, range]:
    places = {}
    with h5py.File(path) as file:
        for name in [*SPARED, "data/ciphertext", "spare"]:
            if name in file:
                first = file[name].id.get_offset() or 0
                places[name] = range(first, first + file[name].size)
        text, step = places["data/ciphertext"], int(file.attrs["chunk_size"])
        if "data/chunks" in file:
            rows = [struct.unpack_from("<QI", row) for row in file["data/chunks"][:]]
        else:
            rows = [(at, step) for at in range(0, len(text), step)]

    chunks = [text[at : at + size] for at, size in rows]
    places |= {f"chunk/{number}": chunk for number, chunk in enumerate(chunks)}
    if stored := [chunk for chunk in chunks if chunk]:
        places["chunks"] = range(min(c.start for c in stored), max(c.stop for c in stored))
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


if __name__ == "__main__":
    for part, place in places_of(sys.argv[1]).items():
        print(part, place.start, place.stop)
