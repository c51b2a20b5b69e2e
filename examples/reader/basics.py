"""The notation of the format, and what all its versions have in common."""

import struct
from dataclasses import dataclass

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF


class ContainerError(Exception):
    pass


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ContainerError(fault)


def hkdf(key: bytes, salt: bytes, info: str, length: int) -> bytes:
    return HKDF(hashes.SHA256(), length, salt or None, info.encode()).derive(key)


def checksum(data: bytes, seed: int = 0) -> bytes:
    import xxhash

    return struct.pack("<Q", xxhash.xxh3_64_intdigest(data, seed))


def is_summed(record: bytes, seed: int = 0) -> bool:
    """Whether the last 8 bytes are the sum of the others."""
    return record[-8:] == checksum(record[:-8], seed)


def up(number: int, step: int) -> int:
    return -(-number // step) * step


@dataclass
class Header:
    version: int
    cipher: str
    chunk_size: int
    content: str
    compression: str
    sizes: dict[str, int]
    mac: bytes
    directory_hashes: dict[str, bytes]

    def text(self) -> bytes:
        """What the MAC covers."""
        lines = [
            f"simeck-mpi/{self.version}",
            f"cipher={self.cipher}",
            f"chunk_size={self.chunk_size}",
            f"content={self.content}",
            f"data={self.sizes['data']}",
            f"index={self.sizes['index']}",
        ]
        if self.version >= 2:
            lines.append(f"compression={self.compression}")
        if self.version >= 3:
            lines.append("features=0")
            lines += [f"{name}_directory={h.hex()}" for name, h in self.directory_hashes.items()]
        return "".join(line + "\n" for line in lines).encode()

    def chunk_count(self, stream: str) -> int:
        return -(-self.sizes[stream] // self.chunk_size)

    def chunk_length(self, stream: str, number: int) -> int:
        return min(self.chunk_size, self.sizes[stream] - number * self.chunk_size)
