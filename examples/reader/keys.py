"""Key files and passphrases, and the slots that they open."""

import hashlib
import re
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from .basics import ContainerError, hkdf


@dataclass
class Holder:
    kinds: tuple[int, ...]
    kek: Callable[[bytes], bytes]


def age_holder(path: Path) -> Holder:
    def kek(slot: bytes) -> bytes:
        file = slot[98 : 98 + int.from_bytes(slot[96:98], "little")]
        age = ["age", "-d", "-i", str(path)]
        secret = subprocess.run(age, input=file, capture_output=True, check=False).stdout
        return hkdf(secret, slot[16:48], "simeck-mpi/3 age slot", 32)

    return Holder((4, 5, 6), kek)


def key_holder(path: Path) -> Holder:
    raw = path.read_bytes()
    if re.search(rb"BEGIN (OPENSSH|RSA)|AGE-SECRET-KEY-PQ-|AGE-PLUGIN-", raw):
        return age_holder(path)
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

        return Holder((3,), x25519_kek)
    key = raw if len(raw) == 32 else bytes.fromhex(re.sub(r"#.*|0[xX]|:", "", decode(raw)))
    return Holder((1,), lambda slot: hkdf(key, slot[16:48], "simeck-mpi/1 key slot", 32))


def passphrase_holder(path: Path) -> Holder:
    passphrase = re.split("[\r\n]", decode(path.read_bytes()))[0].encode()

    def kek(slot: bytes) -> bytes:
        if not 10 <= slot[1] <= 19:
            raise ValueError("unusable scrypt cost")
        return hashlib.scrypt(
            passphrase, salt=slot[16:48], n=1 << slot[1], r=8, p=1, maxmem=1 << 30, dklen=32
        )

    return Holder((2,), kek)


def decode(raw: bytes) -> str:
    return raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")


def unwrap(slots: Iterable[bytes], holder: Holder) -> bytes:
    """The file key."""
    mine = [slot for slot in slots if slot[0] in holder.kinds]
    for slot in mine[:4] if holder.kinds == (2,) else mine:
        try:
            return AESGCM(holder.kek(slot)).decrypt(bytes(12), slot[48:96], slot[:48])
        except (InvalidTag, ValueError):
            continue
    raise ContainerError("the key opens no slot")
