"""The ciphers, which work on all the blocks of a chunk at once."""

import re
from typing import Any

import numpy as np
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.poly1305 import Poly1305

# A word is a Python int, or a numpy array of uint64 that holds one word of many blocks.
Word = Any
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


def decrypt(cipher: str, secrets: bytes, data: bytes, tag: bytes) -> bytes:
    """Raises InvalidTag or InvalidSignature if the tag is wrong."""
    if cipher == "aes-256-gcm":
        return AESGCM(secrets[:32]).decrypt(secrets[32:44], data + tag, None)
    Poly1305.verify_tag(secrets[48:], data, tag)
    return BlockCipher(cipher, secrets).decrypt_ctr(secrets, data)
