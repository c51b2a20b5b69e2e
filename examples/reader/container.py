"""Opening a container of any format, and checking, decrypting and decoding its chunks."""

import hmac
import struct
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
from cryptography.exceptions import InvalidSignature, InvalidTag

from .basics import ContainerError, hkdf, require
from .ciphers import decrypt
from .format_3 import Format3
from .keys import Holder, unwrap
from .older import open_older
from .spaces import open_spaces

ENCODINGS = ["plain", "zstd", "zeros", "shuffle2", "shuffle4", "shuffle8"]


def decode(data: bytes, encoding: str, length: int) -> bytes:
    """Gives bytes of another length if the data is broken."""
    if encoding == "plain":
        return data
    import zstandard

    try:
        reader = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
        data = bytes(reader.read(length + 1))
    except zstandard.ZstdError:
        return b""
    width = int(encoding[-1]) if encoding.startswith("shuffle") else 1
    shuffled = len(data) // width * width
    planes = np.frombuffer(data[:shuffled], np.uint8).reshape(width, shuffled // width)
    return planes.T.tobytes() + data[shuffled:]


class Container:
    def __init__(self, path: str | Path, holder: Holder) -> None:
        spaces = open_spaces(Path(path))
        self.parts = Format3(spaces) if spaces else open_older(Path(path))
        self.header = self.parts.header
        self.label = f"simeck-mpi/{self.header.version}"
        self.file_key = self.unlock(holder)
        require(hmac.compare_digest(self.mac(), self.header.mac), "the header is damaged")
        # Small files share a chunk.
        self.chunk = lru_cache(1)(self.read_chunk)

    def unlock(self, holder: Holder) -> bytes:
        return unwrap(self.parts.slots(), holder)

    def mac(self) -> bytes:
        key = hkdf(self.file_key, b"", f"{self.label} header", 32)
        return hmac.digest(key, self.header.text(), "sha256")

    def chunk_text(self, stream: str, number: int, encoding: str) -> str:
        text = f"{self.label} chunk {self.header.cipher} {self.header.chunk_size} {stream} {number}"
        return text if self.header.version == 1 else f"{text} {encoding}"

    def read_chunk(self, stream: str, number: int) -> bytes:
        length = self.header.chunk_length(stream, number)
        damaged = f"chunk {number} of the {stream} is damaged"
        may_be_packed = stream == "data" and self.header.compression == "zstd"
        row = self.parts.row(stream, number)
        if row is None:
            require(may_be_packed, damaged)
            return bytes(length)
        salt, tag, offset, stored, code = struct.unpack_from("<16s16sQII", row)
        require(code < (len(ENCODINGS) if may_be_packed else 1) and stored <= length, damaged)
        text = self.chunk_text(stream, number, ENCODINGS[code])
        if ENCODINGS[code] == "zeros":
            key = hkdf(self.file_key, b"", f"{self.label} zeros", 32)
            expected = bytes(16) + hmac.digest(key, text.encode(), "sha256")[:16]
            require(hmac.compare_digest(salt + tag, expected), damaged)
            return bytes(length)
        secrets = hkdf(self.file_key, salt, text, 80)
        for copy in self.parts.stored(stream, offset, stored):
            try:
                data = decrypt(self.header.cipher, secrets, copy, tag)
            except (InvalidTag, InvalidSignature):
                continue
            if len(data := decode(data, ENCODINGS[code], length)) == length:
                return data
        raise ContainerError(damaged)

    def read(self, stream: str, offset: int, length: int) -> Iterator[bytes]:
        """These bytes of a stream's plaintext, in pieces."""
        end = offset + length
        while offset < end:
            number, within = divmod(offset, self.header.chunk_size)
            piece = self.chunk(stream, number)[within : within + end - offset]
            offset += len(piece)
            yield piece
