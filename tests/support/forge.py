"""Changes a container as an attacker with h5py would: forge.py CONTAINER NAME...

Each NAME makes NAME.h5. Whatever points at another file points at `trap`. In version 2 the first
copy keeps right checksums, and the spare is left as it was. In format 3 the dataset that is
replaced is `data`, and the names that forge_3.py knows are left to it.
"""

import shutil
import struct
import sys

import forge_3
import h5py
import numpy
import xxhash

CHUNK = 4096
with h5py.File(sys.argv[1]) as source:
    IS_OLDER = source.attrs["version"] < 3
TEXT, SEALS, ROWS = "data/ciphertext" if IS_OLDER else "data", "data/seals", "data/chunks"


def with_sum(body, number, before=b""):
    total = xxhash.xxh3_64_intdigest(bytes(before) + bytes(body), number)
    return list(bytes(body) + struct.pack("<Q", total))


def place_of(file, number):
    first = struct.unpack_from("<Q", file[ROWS][number])[0] if ROWS in file else number * CHUNK
    return slice(first, first + CHUNK)


def replace(file, name, **settings):
    del file[name]
    return file.create_dataset(name, **{"dtype": "u1", **settings})


def store(name, change=lambda old: old, **settings):
    return lambda file: replace(file, name, data=change(file[name][:]), **settings)


def link(name, target):
    def forge(file):
        file.move(name, "moved")
        file[name] = target

    return forge


def attribute(name, value):
    return lambda file: file.attrs.create(name, value)


def both_streams(change_chunks):
    """Rearranges chunks together with their seals."""

    def forge(file):
        text, seals = file[TEXT][:], file[SEALS][:]
        order = change_chunks(list(range(len(seals))))
        replace(file, SEALS, data=seals[order])
        if ROWS in file:
            rows = [
                with_sum(file[ROWS][old, :24], new, seals[old]) for new, old in enumerate(order)
            ]
            replace(file, ROWS, data=rows)
            file.attrs.modify("data_bytes", len(order) * CHUNK)
        else:
            replace(file, TEXT, data=numpy.concatenate([text[place_of(file, n)] for n in order]))

    return forge


def borrow(path, number):
    def forge(file):
        with h5py.File(path) as other:
            file[TEXT][place_of(file, number)] = other[TEXT][place_of(other, number)]
            file[SEALS][number] = seal = other[SEALS][number]
            if ROWS in file:
                total = xxhash.xxh3_64_intdigest(bytes(file[TEXT][place_of(file, number)]))
                row = bytes(file[ROWS][number, :16]) + struct.pack("<Q", total)
                file[ROWS][number] = with_sum(row, number, seal)

    return forge


def absurd(size, **settings):
    def forge(file):
        replace(file, TEXT, shape=(size,), **settings)
        replace(file, SEALS, shape=(size // CHUNK, 32))

    return forge


def last_piece_missing(file):
    pieces = 32768
    replace(file, TEXT, shape=(pieces,), chunks=(1,))[:-1] = 1
    replace(file, SEALS, data=numpy.ones((pieces // CHUNK, 32)))


def virtual(size_limit):
    def forge(file):
        shape = file[TEXT].shape
        layout = h5py.VirtualLayout(shape, "u1", maxshape=(size_limit or shape[0],))
        layout[:] = h5py.VirtualSource("trap", TEXT, shape)
        del file[TEXT]
        file.create_virtual_dataset(TEXT, layout)

    return forge


def external(file):
    size = file[TEXT].size
    replace(file, TEXT, shape=(size,), external=[("trap", 0, size)])


def unknown_filter(file):
    replace(file, TEXT, shape=file[TEXT].shape, compression=32123, allow_unknown_filter=True)


def costly_scrypt(file):
    file["keys"][:, 0] = 2
    file["keys"][:, 1] = numpy.arange(20, 52)
    if ROWS in file:
        file["keys"][:] = [with_sum(slot[:120], n) for n, slot in enumerate(file["keys"])]


def false_slot(file):
    """Spoils slot 1 in both copies, as a faulty writer would."""
    slot = file["keys"][1, :120]
    slot[50] ^= 1
    file["keys"][1] = file["spare"][128:256] = with_sum(slot, 1)


def extras(file):
    file["notes"] = "added by a colleague"
    file["elsewhere"] = h5py.ExternalLink("trap", "/")
    file.attrs["project"] = "seven"
    file.pop("timing")
    file["timing"] = h5py.ExternalLink("trap", "/timing")


FORGERIES = {
    "dropped": both_streams(lambda order: order[:-1]),
    "appended": both_streams(lambda order: order + order[-1:]),
    "swapped": both_streams(lambda order: [0, 2, 1, *order[3:]]),
    "repeated": both_streams(lambda order: [0, 0, *order[2:]]),
    "borrowed": borrow("other.h5", 1),
    "other_cipher": attribute("cipher", numpy.bytes_("simon64/128")),
    "unknown_cipher": attribute("cipher", numpy.bytes_("rot13\x1b[2J")),
    "newer": attribute("version", numpy.uint32(4)),
    "no_chunk_size": attribute("chunk_size", numpy.uint64(0)),
    "huge_chunk_size": attribute("chunk_size", numpy.uint64(1 << 62)),
    "float_chunk_size": attribute("chunk_size", 4096.0),
    "variable_string": attribute("cipher", "simeck64/128"),
    "short_mac": attribute("mac", numpy.ones(31, "u1")),
    "false_tree": attribute("content", numpy.bytes_("tree")),
    "no_seals": lambda file: file.pop(SEALS),
    "few_seals": store(SEALS, lambda old: old[:-1]),
    "wide_bytes": store(TEXT, dtype="u4"),
    "float_keys": store("keys", dtype="f8"),
    "many_keys": lambda file: replace(file, "keys", shape=(1 << 40, 128)),
    "unallocated": absurd(1 << 60),
    "many_pieces": absurd(1 << 40, chunks=(4096,)),
    "missing_piece": last_piece_missing,
    "compressed": store(TEXT, compression="gzip"),
    "compressed_keys": store("keys", compression="gzip"),
    "unknown_filter": unknown_filter,
    "external": external,
    "virtual": virtual(0),
    "virtual_growing": virtual(h5py.h5s.UNLIMITED),
    "external_group": link("data", h5py.ExternalLink("trap", "/data")),
    "external_keys": link("keys", h5py.ExternalLink("trap", "/keys")),
    "soft_link": link(TEXT, h5py.SoftLink("/moved")),
    "link_loop": link("data", h5py.SoftLink("/data")),
    "costly_scrypt": costly_scrypt,
    "false_slot": false_slot,
    "extras": extras,
}

for forgery in sys.argv[2:]:
    if not IS_OLDER and forgery in forge_3.FORGERIES:
        forge_3.forge(sys.argv[1], forgery)
        continue
    shutil.copy(sys.argv[1], f"{forgery}.h5")
    with h5py.File(f"{forgery}.h5", "r+") as container:
        FORGERIES[forgery](container)
