#!/usr/bin/env python3
"""Decrypt a simeck-mpi container without simeck-mpi, following docs/format.md.

Needs h5py, numpy and cryptography. It is meant to be read: it is slow, its ciphers do not run in
constant time, and it leaves a partial output behind if it meets damage.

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
DIRECTORY, FILE, SYMLINK, HARD_LINK = 1, 2, 3, 4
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


class Container:
    def __init__(self, file: h5py.File, holder: Holder) -> None:
        def text(name: str) -> str:
            return bytes(file.attrs[name]).rstrip(b"\0").decode()

        require(text("format") == "simeck-mpi", "not a container")
        require(file.attrs["version"] == 1, "a container of another version")
        self.file = file
        self.cipher = text("cipher")
        self.chunk_size = int(file.attrs["chunk_size"])
        self.is_tree = text("content") == "tree"
        self.file_key = self.unlock(holder)
        header = (
            f"simeck-mpi/1\ncipher={self.cipher}\nchunk_size={self.chunk_size}\n"
            f"content={text('content')}\ndata={self.size('data')}\n"
            f"index={self.size('index') if self.is_tree else 0}\n"
        )
        header_key = hkdf(self.file_key, b"", "simeck-mpi/1 header", 32)
        mac = hmac.digest(header_key, header.encode(), "sha256")
        require(hmac.compare_digest(mac, bytes(file.attrs["mac"])), "the header is damaged")

    def size(self, stream: str) -> int:
        return len(self.file[stream]["ciphertext"])

    def unlock(self, holder: Holder) -> bytes:
        slots = [bytes(row) for row in self.file["keys"][:] if row[0] == holder.kind]
        for slot in slots[:4] if holder.kind == 2 else slots:
            try:
                return AESGCM(holder.kek(slot)).decrypt(bytes(12), slot[48:96], slot[:48])
            except (InvalidTag, ValueError):
                continue
        raise ContainerError("the key opens no slot")

    def chunks(self, stream: str) -> Iterator[bytes]:
        for number, start in enumerate(range(0, self.size(stream), self.chunk_size)):
            data = bytes(self.file[stream]["ciphertext"][start : start + self.chunk_size])
            seal = bytes(self.file[stream]["seals"][number])
            label = f"simeck-mpi/1 chunk {self.cipher} {self.chunk_size} {stream} {number}"
            s = hkdf(self.file_key, seal[:16], label, 80)
            try:
                if self.cipher == "aes-256-gcm":
                    yield AESGCM(s[:32]).decrypt(s[32:44], data + seal[16:], None)
                else:
                    Poly1305.verify_tag(s[48:], data, seal[16:])
                    yield BlockCipher(self.cipher, s).decrypt_ctr(s, data)
            except (InvalidTag, InvalidSignature):
                raise ContainerError(f"chunk {number} of the {stream} is damaged") from None


@dataclass
class Entry:
    kind: int
    path: bytes
    mode: int
    mtime_ns: int
    value: int
    target: bytes


def parse_index(index: bytes) -> list[Entry]:
    magic, version, count = struct.unpack_from("<12sIQ", index)
    require(magic == b"simeck-tree\n" and version == 1, "an index of another version")
    entries: list[Entry] = []
    at, last = 24, (0, b"")
    for number in range(count):
        kind, length, mode, parent, _, nanos, seconds, value = struct.unpack_from(
            "<BBHIIIqQ", index, at
        )
        name = index[at + 32 : at + 32 + length]
        at += 32 + length
        target = index[at : at + value] if kind == SYMLINK else b""
        at += len(target)
        if number == 0:
            require(kind == DIRECTORY and not name, "the top is not a directory")
        else:
            require(name not in (b"", b".", b"..") and b"/" not in name, "an unsafe name")
            require(parent < number and entries[parent].kind == DIRECTORY, "an unsafe parent")
            require(DIRECTORY <= kind <= HARD_LINK and (parent, name) > last, "a broken index")
        if kind == HARD_LINK:
            require(value < number and entries[value].kind == FILE, "an unsafe hard link")
        last = (parent, name)
        path = os.path.join(entries[parent].path, name) if number else b""
        entries.append(Entry(kind, path, mode, seconds * 10**9 + nanos, value, target))
    require(at == len(index), "a broken index")
    return entries


def create(path: bytes) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)


def restore_tree(container: Container, top: bytes) -> None:
    entries = parse_index(b"".join(container.chunks("index")))
    total = sum(entry.value for entry in entries if entry.kind == FILE)
    require(total == container.size("data"), "the index does not match the data")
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
            with open(create(path), "wb") as out:
                while left := entry.value - out.tell():
                    rest = rest or next(chunks)
                    out.write(rest[:left])
                    rest = rest[left:]
    for entry in reversed(entries):
        path = os.path.join(top, entry.path)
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
        with h5py.File(args.container, "r") as file:
            container = Container(file, holder)
            if container.is_tree:
                restore_tree(container, args.output)
            else:
                with open(create(args.output), "wb") as out:
                    out.writelines(container.chunks("data"))
    except (ContainerError, OSError, KeyError, ValueError, struct.error) as error:
        sys.exit(f"read_container.py: {error}")


if __name__ == "__main__":
    main()
