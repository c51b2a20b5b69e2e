#!/usr/bin/env python3
"""Decrypt a container without simeck-mpi, following docs/reference/format.md and format-2.md.

Needs h5py, numpy and cryptography, and for version 2 xxhash and zstandard. It is meant to be read:
it is slow, its ciphers do not run in constant time, and it leaves a partial output behind if it
meets damage. Of an archive's attributes it restores only those named user.*.

    read_container.py scan.h5 scan.nii --key my.key
"""

import argparse
import hashlib
import hmac
import os
import re
import struct
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.poly1305 import Poly1305

# A word is a Python int, or a numpy array of uint64 that holds one word of many blocks.
Word = Any
DIRECTORY, FILE, SYMLINK, HARD_LINK, LEFT_OUT = 1, 2, 3, 4, 5
ENCODINGS = ["plain", "zstd", "zeros"]
SPARED = ["keys", "index/ciphertext", "index/seals", "index/chunks", "data/seals", "data/chunks"]
ROUNDS = {
    "simeck32/64": 32,
    "simeck48/96": 36,
    "simeck64/128": 44,
    "simon32/64": 32,
    "simon64/128": 44,
    "speck128/128": 32,
    "speck128/192": 33,
    "speck128/256": 34,
    "speck128/128-5r": 5,
}
SIMON_Z = {
    16: "11111010001001010110000111001101111101000100101011000011100110",
    32: "11011011101011000110010111100000010010001010011100110100001111",
}


class ContainerError(Exception):
    pass


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ContainerError(fault)


def hkdf(key: bytes, salt: bytes, info: str, length: int) -> bytes:
    return HKDF(hashes.SHA256(), length, salt or None, info.encode()).derive(key)


class BlockCipher:
    def __init__(self, name: str, secrets: bytes) -> None:
        self.family, block_bits, key_bits = re.findall(r"[a-z]+|\d+", name)[:3]
        self.n = int(block_bits) // 2
        self.mask = (1 << self.n) - 1
        key = secrets[: int(key_bits) // 8]
        size = self.n // 8
        words = [int.from_bytes(key[i : i + size], "little") for i in range(0, len(key), size)]
        self.keys = self.expand(words, ROUNDS[name])
        self.sbox = rc4_permutation(key) if name.endswith("-5r") else None

    def rol(self, word: Word, count: int) -> Word:
        count %= self.n
        return (word << count | word >> (self.n - count)) & self.mask

    def f(self, x: Word) -> Word:
        if self.family == "simeck":
            return (x & self.rol(x, 5)) ^ self.rol(x, 1)
        return (self.rol(x, 1) & self.rol(x, 8)) ^ self.rol(x, 2)

    def expand(self, k: list[int], rounds: int) -> list[int]:
        if self.family == "speck":
            k, rest = k[:1], k[1:]
            for i in range(rounds):
                rest.append(((k[i] + self.rol(rest[i], -8)) & self.mask) ^ i)
                k.append(self.rol(k[i], 3) ^ rest[-1])
        elif self.family == "simon":
            for i in range(rounds):
                t = self.rol(k[i + 3], -3) ^ k[i + 1]
                k.append(k[i] ^ t ^ self.rol(t, -1) ^ (self.mask - 3) ^ int(SIMON_Z[self.n][i]))
        else:
            z, tap = ([1] * 6, 1) if self.n == 32 else ([1] * 5, 2)
            for i in range(rounds):
                z.append(z[i + tap] ^ z[i])
                k.append(k[i] ^ self.f(k[i + 1]) ^ (self.mask - 3) ^ z[i])
        return k[:rounds]

    def decrypt_ctr(self, secrets: bytes, data: bytes) -> bytes:
        size = self.n // 8
        iv = int.from_bytes(bytes(3) + secrets[35 : 32 + 2 * size], "little")
        steps = np.arange(-(-len(data) // (2 * size)), dtype=np.uint64)
        # The counter's three zero bytes leave room for a whole chunk, so no sum carries further.
        y = (steps + np.uint64(iv & self.mask)) & self.mask
        x = np.uint64(iv >> self.n) + (steps >> min(self.n, 63))
        for k in map(np.uint64, self.keys):
            if self.family == "speck":
                x = (self.rol(x, -8) + y) ^ k
                y = self.rol(y, 3) ^ x
                if self.sbox is not None:
                    y = self.sbox[y.view(np.uint8)].view(np.uint64)
            else:
                x, y = y ^ self.f(x) ^ k, x
        blocks = np.stack([y, x], axis=1).astype("<u8").view(np.uint8).reshape(-1, 8)[:, :size]
        return bytes(blocks.reshape(-1)[: len(data)] ^ np.frombuffer(data, np.uint8))


def rc4_permutation(key: bytes) -> Word:
    box, j = list(range(256)), 0
    for i in range(256):
        j = (j + box[i] + key[i % len(key)]) % 256
        box[i], box[j] = box[j], box[i]
    return np.array(box, np.uint8)


@dataclass
class Holder:
    kind: int
    kek: Callable[[bytes], bytes]


def key_holder(path: Path) -> Holder:
    raw = path.read_bytes()
    if raw.startswith(b"-----BEGIN"):
        if b"ENCRYPTED" in raw:
            raise ContainerError("the key is protected; 'openssl pkey' makes a plain copy")
        private = serialization.load_pem_private_key(raw, None)
        if not isinstance(private, X25519PrivateKey):
            raise ContainerError("the PEM file is not an X25519 private key")
        exchange = private.exchange
        public = private.public_key().public_bytes(
            serialization.Encoding.Raw, serialization.PublicFormat.Raw
        )

        def x25519_kek(slot: bytes) -> bytes:
            shared = exchange(X25519PublicKey.from_public_bytes(slot[16:48]))
            return hkdf(shared, slot[16:48] + public, "simeck-mpi/1 x25519 slot", 32)

        return Holder(3, x25519_kek)
    key = raw if len(raw) == 32 else bytes.fromhex(re.sub(r"#.*|0[xX]|:", "", decode(raw)))
    return Holder(1, lambda slot: hkdf(key, slot[16:48], "simeck-mpi/1 key slot", 32))


def passphrase_holder(path: Path) -> Holder:
    passphrase = re.split("[\r\n]", decode(path.read_bytes()))[0].encode()

    def kek(slot: bytes) -> bytes:
        if not 10 <= slot[1] <= 19:
            raise ValueError("unusable scrypt cost")
        return hashlib.scrypt(
            passphrase, salt=slot[16:48], n=1 << slot[1], r=8, p=1, maxmem=1 << 30, dklen=32
        )

    return Holder(2, kek)


def decode(raw: bytes) -> str:
    return raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")


def checksum(data: bytes, seed: int = 0) -> bytes:
    import xxhash

    return struct.pack("<Q", xxhash.xxh3_64_intdigest(data, seed))


def decompress(packed: bytes, length: int) -> bytes:
    import zstandard

    try:
        reader = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        return bytes(reader.read(length + 1))
    except zstandard.ZstdError:
        return b""


@dataclass
class Structure:
    """What HDF5 or the trailer says. A dataset is anything that gives rows of bytes by slices."""

    version: int
    cipher: str
    chunk_size: int
    content: str
    compression: str
    sizes: dict[str, int]
    mac: bytes
    datasets: dict[str, Any]

    def part_sizes(self) -> list[int]:
        index, data = (-(-self.sizes[name] // self.chunk_size) * 32 for name in ("index", "data"))
        return [4096, self.sizes["index"], index, index, data, data]

    def copies(self, name: str, start: int, count: int) -> Iterator[bytes]:
        """These bytes of a dataset, and then the same of the spare."""
        rows = self.datasets[name]
        width = rows.shape[1] if rows.ndim == 2 else 1
        yield bytes(rows[start // width : (start + count) // width])
        if name in SPARED and "spare" in self.datasets:
            start += sum(self.part_sizes()[: SPARED.index(name)])
            yield bytes(self.datasets["spare"][start : start + count])


def read_hdf5(path: str) -> Structure:
    file = h5py.File(path, "r")

    def text(name: str) -> str:
        return bytes(file.attrs[name]).rstrip(b"\0").decode()

    require(text("format") == "simeck-mpi", "not a container")
    version = int(file.attrs["version"])
    require(version in (1, 2), "a container of another version")
    if version == 1:
        index = len(file["index/ciphertext"]) if text("content") == "tree" else 0
        sizes = {"data": len(file["data/ciphertext"]), "index": index}
    else:
        sizes = {name: int(file.attrs[f"{name}_bytes"]) for name in ("data", "index")}
    names = [*SPARED, "data/ciphertext", "spare"]
    return Structure(
        version,
        text("cipher"),
        int(file.attrs["chunk_size"]),
        text("content"),
        text("compression") if version == 2 else "none",
        sizes,
        bytes(file.attrs["mac"]),
        {name: file[name] for name in names if name in file},
    )


def read_trailer(path: str) -> Structure:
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
    found = Structure(
        2,
        cipher.rstrip(b"\0").decode(),
        chunk_size,
        "tree" if is_tree else "file",
        "zstd" if is_compressed else "none",
        {"data": data, "index": index},
        mac,
        {"data/ciphertext": file[places[6] :]},
    )
    for name, offset, size in zip(SPARED, places, found.part_sizes(), strict=False):
        found.datasets[name] = file[offset:][:size]
    found.datasets["spare"] = file[end - 192 - sum(found.part_sizes()) :]
    return found


class Container:
    def __init__(self, path: str, holder: Holder) -> None:
        try:
            self.found = found = read_hdf5(path)
        except (OSError, KeyError, RuntimeError):
            self.found = found = read_trailer(path)
        self.label = f"simeck-mpi/{found.version}"
        self.file_key = self.unlock(holder)
        header = (
            f"{self.label}\ncipher={found.cipher}\nchunk_size={found.chunk_size}\n"
            f"content={found.content}\ndata={found.sizes['data']}\nindex={found.sizes['index']}\n"
        ) + (f"compression={found.compression}\n" if found.version == 2 else "")
        header_key = hkdf(self.file_key, b"", f"{self.label} header", 32)
        mac = hmac.digest(header_key, header.encode(), "sha256")
        require(hmac.compare_digest(mac, found.mac), "the header is damaged")

    def slots(self) -> Iterator[bytes]:
        for number in range(32):
            for slot in self.found.copies("keys", 128 * number, 128):
                if self.found.version == 1 or slot[120:] == checksum(slot[:120], number):
                    yield slot
                    break

    def unlock(self, holder: Holder) -> bytes:
        slots = [slot for slot in self.slots() if slot[0] == holder.kind]
        for slot in slots[:4] if holder.kind == 2 else slots:
            try:
                return AESGCM(holder.kek(slot)).decrypt(bytes(12), slot[48:96], slot[:48])
            except (InvalidTag, ValueError):
                continue
        raise ContainerError("the key opens no slot")

    def record(self, stream: str, number: int, length: int) -> tuple[bytes, int, int, str]:
        """A chunk's seal, offset, stored length and encoding."""
        seals = self.found.copies(f"{stream}/seals", 32 * number, 32)
        if self.found.version == 1:
            return next(seals), number * self.found.chunk_size, length, "plain"
        rows = self.found.copies(f"{stream}/chunks", 32 * number, 32)
        for seal, row in zip(seals, rows, strict=True):
            if row[24:] == checksum(seal + row[:24], number):
                offset, stored, encoding = struct.unpack_from("<QII", row)
                require(encoding < len(ENCODINGS) and stored <= length, "an impossible row")
                return seal, offset, stored, ENCODINGS[encoding]
        raise ContainerError(f"the row of chunk {number} of the {stream} is damaged")

    def decrypt(self, secrets: bytes, data: bytes, tag: bytes) -> bytes:
        if self.found.cipher == "aes-256-gcm":
            return AESGCM(secrets[:32]).decrypt(secrets[32:44], data + tag, None)
        Poly1305.verify_tag(secrets[48:], data, tag)
        return BlockCipher(self.found.cipher, secrets).decrypt_ctr(secrets, data)

    def chunk(self, stream: str, number: int, length: int) -> bytes:
        seal, offset, stored, encoding = self.record(stream, number, length)
        info = f"{self.label} chunk {self.found.cipher} {self.found.chunk_size} {stream} {number}"
        info += f" {encoding}" if self.found.version == 2 else ""
        if encoding == "zeros":
            key = hkdf(self.file_key, b"", "simeck-mpi/2 zeros", 32)
            tag = hmac.digest(key, info.encode(), "sha256")[:16]
            require(hmac.compare_digest(seal, bytes(16) + tag), f"chunk {number} is damaged")
            return bytes(length)
        secrets = hkdf(self.file_key, seal[:16], info, 80)
        for copy in self.found.copies(f"{stream}/ciphertext", offset, stored):
            try:
                data = self.decrypt(secrets, copy, seal[16:])
            except (InvalidTag, InvalidSignature):
                continue
            if encoding == "zstd":
                data = decompress(data, length)
            if len(data) == length:
                return data
        raise ContainerError(f"chunk {number} of the {stream} is damaged")

    def chunks(self, stream: str) -> Iterator[bytes]:
        size, step = self.found.sizes[stream], self.found.chunk_size
        for number, start in enumerate(range(0, size, step)):
            yield self.chunk(stream, number, min(step, size - start))


@dataclass
class Entry:
    kind: int
    path: bytes
    mode: int
    mtime_ns: int
    value: int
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
    require(magic == b"simeck-tree\n" and version in (1, 2), "an index of another version")
    entries: list[Entry] = []
    sets: list[dict[bytes, bytes]] = [{}]
    at, last = 24, (0, b"")

    def take(length: int) -> bytes:
        nonlocal at
        at += length
        return index[at - length : at]

    for number in range(count):
        kind, length, mode, parent, _, nanos, seconds, value = struct.unpack("<BBHIIIqQ", take(32))
        chosen = int.from_bytes(take(4), "little") if version == 2 else 0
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
            require(DIRECTORY <= kind <= LEFT_OUT and (parent, name) > last, "a broken index")
        if kind == HARD_LINK:
            require(value < number and entries[value].kind == FILE, "an unsafe hard link")
        last = (parent, name)
        path = os.path.join(entries[parent].path, name) if number else b""
        entries.append(
            Entry(kind, path, mode, seconds * 10**9 + nanos, value, target, sets[chosen])
        )
    require(at == len(index), "a broken index")
    return entries


def create(path: bytes) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)


def restore_tree(container: Container, top: bytes) -> None:
    entries = parse_index(b"".join(container.chunks("index")))
    total = sum(entry.value for entry in entries if entry.kind in (FILE, LEFT_OUT))
    require(total == container.found.sizes["data"], "the index does not match the data")
    chunks, rest = container.chunks("data"), b""
    for entry in entries:
        path = os.path.join(top, entry.path)
        if entry.kind == DIRECTORY:
            os.mkdir(path, 0o700)
        elif entry.kind == SYMLINK:
            os.symlink(entry.target, path)
        elif entry.kind == HARD_LINK:
            os.link(os.path.join(top, entries[entry.value].path), path)
        else:
            with open(create(path) if entry.kind == FILE else os.devnull, "wb") as out:
                left = entry.value
                while left:
                    rest = rest or next(chunks)
                    written = out.write(rest[:left])
                    rest, left = rest[written:], left - written
    for entry in reversed(entries):
        path = os.path.join(top, entry.path)
        if entry.kind == LEFT_OUT:
            print(f"left out of the container: {entry.path!r}", file=sys.stderr)
            continue
        if entry.kind == HARD_LINK:
            continue
        for name, value in entry.attributes.items():
            if name.startswith(b"user."):
                os.setxattr(path, name, value, follow_symlinks=False)
        os.utime(path, ns=(entry.mtime_ns, entry.mtime_ns), follow_symlinks=False)
        if entry.kind != SYMLINK:
            os.chmod(path, entry.mode if entry.kind == DIRECTORY else entry.mode & 0o1777)


def main() -> None:
    parser = argparse.ArgumentParser(description="Decrypt a simeck-mpi container.")
    parser.add_argument("container")
    parser.add_argument("output", type=os.fsencode, help="a file or directory that does not exist")
    keys = parser.add_mutually_exclusive_group(required=True)
    keys.add_argument("-k", "--key", type=Path, help="a key file, or an X25519 private key")
    keys.add_argument("--passphrase-file", type=Path)
    args = parser.parse_args()
    try:
        holder = key_holder(args.key) if args.key else passphrase_holder(args.passphrase_file)
        container = Container(args.container, holder)
        if container.found.content == "tree":
            restore_tree(container, args.output)
        else:
            with open(create(args.output), "wb") as out:
                out.writelines(container.chunks("data"))
    except (ContainerError, OSError, KeyError, ValueError, struct.error) as error:
        sys.exit(f"read_container.py: {error}")


if __name__ == "__main__":
    main()
