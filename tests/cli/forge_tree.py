"""Write a validly sealed tree container with any index: forge_tree.py OUT KEY_FILE ENTRIES [ORDER].

ENTRIES is a Python list of (kind, parent, name, value), where value is a file's content, a
symlink's target or a hard link's entry. The top directory is added first. A content of "@PATH" is
that file's. With the ORDER "reversed", the index has version 3, and the files lie last to first
with a gap before and after each.
"""

import ast
import hmac
import os
import struct
import sys
from pathlib import Path

import h5py
import numpy as np
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

KINDS = {"dir": 1, "file": 2, "symlink": 3, "link": 4}
CHUNK = 1 << 20


def hkdf(key, salt, info, length):
    return HKDF(hashes.SHA256(), length, salt or None, info.encode()).derive(key)


def as_array(raw, columns=None):
    array = np.frombuffer(raw, np.uint8)
    return array.reshape(-1, columns) if columns else array


def content_of(value):
    return Path(value[1:]).read_bytes() if value.startswith("@") else value.encode()


def main(out, key_file, listed, order="packed"):
    entries = [("dir", 0, "", "")] + ast.literal_eval(listed)
    version, gap = (3, b"?" * 5000) if order == "reversed" else (1, b"")
    streams = {"data": gap, "index": struct.pack("<12sIQ", b"simeck-tree\n", version, len(entries))}
    files = {i: content_of(entry[3]) for i, entry in enumerate(entries) if entry[0] == "file"}
    offsets = {}
    for i in sorted(files, reverse=order == "reversed"):
        offsets[i] = len(streams["data"])
        streams["data"] += files[i] + gap
    for i, (kind, parent, name, value) in enumerate(entries):
        number = value if kind == "link" else len(files.get(i, value))
        mode = 0o755 if kind == "dir" else 0o6755
        head = struct.pack("<BBHIIIqQ", KINDS[kind], len(name), mode, parent, 0, 0, 0, number)
        if version == 3:
            head += bytes(4) + (struct.pack("<Q", offsets[i]) if i in offsets else b"")
        streams["index"] += head + name.encode() + (value.encode() if kind == "symlink" else b"")

    with open(key_file) as file:
        key = bytes.fromhex(file.read())
    file_key = os.urandom(32)
    slot = b"\1" + bytes(15) + os.urandom(32)
    kek = hkdf(key, slot[16:48], "simeck-mpi/1 key slot", 32)
    slot += AESGCM(kek).encrypt(bytes(12), file_key, slot)
    header = (
        f"simeck-mpi/1\ncipher=aes-256-gcm\nchunk_size={CHUNK}\ncontent=tree\n"
        f"data={len(streams['data'])}\nindex={len(streams['index'])}\n"
    )
    header_key = hkdf(file_key, b"", "simeck-mpi/1 header", 32)
    with h5py.File(out, "w") as file:
        file.attrs["format"] = np.bytes_("simeck-mpi")
        file.attrs["version"] = np.uint32(1)
        file.attrs["cipher"] = np.bytes_("aes-256-gcm")
        file.attrs["chunk_size"] = np.uint64(CHUNK)
        file.attrs["content"] = np.bytes_("tree")
        file.attrs["mac"] = as_array(hmac.digest(header_key, header.encode(), "sha256"))
        file["keys"] = as_array(slot.ljust(4096, b"\0"), 128)
        for name, plain in streams.items():
            ciphertext = seals = b""
            for n, at in enumerate(range(0, len(plain), CHUNK)):
                salt = os.urandom(16)
                s = hkdf(file_key, salt, f"simeck-mpi/1 chunk aes-256-gcm {CHUNK} {name} {n}", 80)
                sealed = AESGCM(s[:32]).encrypt(s[32:44], plain[at : at + CHUNK], None)
                ciphertext += sealed[:-16]
                seals += salt + sealed[-16:]
            file[f"{name}/ciphertext"] = as_array(ciphertext)
            file[f"{name}/seals"] = as_array(seals, 32)


main(*sys.argv[1:])
