"""What a holder can do to a signed container, and a check of its signature by the format's page.

Usage: forge_signed.py CONTAINER same_tag|other_salt|check|spoil KIND COPIES. The key is `k`.
"""

import hashlib
import struct
import subprocess
import sys
from pathlib import Path

from cryptography.hazmat.primitives.poly1305 import Poly1305
from places import places_of  # noqa: F401  This puts the example reader on the path.
from reader.basics import checksum, hkdf
from reader.descriptor import find_descriptor
from reader.keys import key_holder, unwrap

path, action = Path(sys.argv[1]), sys.argv[2]
raw = bytearray(path.read_bytes())
sections = find_descriptor(path)[0].sections


def places(kind):
    return [slice(each.offset, each.offset + each.length) for each in sections if each.kind == kind]


descriptor, table, chunks = (raw[places(kind)[0]] for kind in (2, 6, 4))
cipher = descriptor[48:80].rstrip(b"\0").decode()
chunk_size, is_tree, is_compressed = struct.unpack_from("<QBB", descriptor, 80)


def poly1305_key(salt):
    """That of chunk 0."""
    file_key = unwrap([bytes(raw[places(3)[0]][16:])], key_holder(Path("k")))
    info = f"simeck-mpi/3 chunk {cipher} {chunk_size} data 0 plain"
    return hkdf(file_key, bytes(salt), info, 80)[48:]


def same_tag():
    """Changes two blocks of chunk 0 so that their terms of Poly1305 cancel."""
    r = int.from_bytes(poly1305_key(table[:16])[:16], "little")
    r &= 0x0FFFFFFC0FFFFFFC0FFFFFFC0FFFFFFF
    first, second = (int.from_bytes(chunks[at : at + 16], "little") for at in (0, 16))
    # A block has 128 bits, and the prime 130, so only some steps fit.
    steps = (n << shift for shift in range(100) for n in (1, 3))
    step = next(n for n in steps if (second - n * r) % (2**130 - 5) < 2**128)
    blocks = first + step, (second - step * r) % (2**130 - 5)
    at = places(4)[0].start
    raw[at : at + 32] = b"".join(block.to_bytes(16, "little") for block in blocks)


def other_salt():
    """Gives chunk 0 another keystream and the tag for that, in a row that no page proves."""
    salt = b"s" * 16
    tag = Poly1305.generate_tag(poly1305_key(salt), bytes(chunks[:chunk_size]))
    row = salt + tag + table[32:56]
    for place in places(6):
        raw[place.start : place.start + 64] = row + checksum(bytes(row))


def check():
    hashes, section = raw[places(13)[0]], raw[places(14)[0]]
    for row in range(len(table) // 64):
        offset, length = struct.unpack_from("<QI", table, 64 * row + 32)
        wanted = hashlib.sha256(chunks[offset : offset + length]).digest() if length else bytes(32)
        assert hashes[32 * row : 32 * row + 32] == wanted
    index = raw[places(9)[0]]
    parts = [hashes[at : at + 32768] for at in range(0, len(hashes), 32768)]
    parts += [index[at : at + chunk_size] for at in range(0, len(index), chunk_size)]
    assert section[8192:] == b"".join(hashlib.sha256(part).digest() for part in parts)
    data_bytes, index_bytes = struct.unpack_from("<QQ", descriptor, 96)
    message = (
        f"simeck-mpi/3\ncipher={cipher}\nchunk_size={chunk_size}\n"
        f"content={'tree' if is_tree else 'file'}\ndata={data_bytes}\nindex={index_bytes}\n"
        f"compression={'zstd' if is_compressed else 'none'}\nfeatures=0\n"
        f"data_directory={descriptor[112:144].hex()}\nindex_directory={descriptor[144:176].hex()}\n"
        f"mac={descriptor[176:208].hex()}\nhashes={hashlib.sha256(section[8192:]).hexdigest()}\n"
    )
    Path("signature").write_bytes(section[4 : 4 + struct.unpack_from("<I", section)[0]])
    verify = ["ssh-keygen", "-Y", "check-novalidate", "-n", "simeck-mpi", "-s", "signature"]
    subprocess.run(verify, input=message.encode(), check=True)


if action == "spoil":
    for place in places(int(sys.argv[3]))[: int(sys.argv[4])]:
        raw[place.stop - 1] ^= 1
else:
    {"same_tag": same_tag, "other_salt": other_salt, "check": check}[action]()
path.write_bytes(raw)
