"""One member, as a binary file."""

from __future__ import annotations

import contextlib
import io
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import DamagedError, ReadError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_FARTHEST = 2**63 - 1


def _count(size: int | None) -> int:
    return _FARTHEST if size is None or size < 0 else min(operator.index(size), _FARTHEST)


def _offset(offset: int) -> int:
    if not 0 <= operator.index(offset) <= _FARTHEST:
        raise ValueError(f"the position {offset} is negative or too large")
    return operator.index(offset)


class File(io.BufferedIOBase):
    """A seekable, read-only binary file, from `open` or `Container.open`.

    Every byte is authenticated before it is returned. A read that touches a damaged chunk raises
    DamagedError, and one that the system fails raises ReadError. Both leave the position as it was.
    Reads release the GIL, and Ctrl-C stops them. It works after a fork, and can be pickled where
    its container can.
    """

    __module__ = "simeck_mpi"
    mode = "rb"

    def __init__(self, cursor: _native.Cursor, label: str, reopen: Callable[[], File]) -> None:
        # There is no `name`: some libraries would open that path on disk instead.
        self._open_cursor: _native.Cursor | None = cursor
        self._label = label
        self._reopen = reopen

    @property
    def _cursor(self) -> _native.Cursor:
        cursor = self._open_cursor
        if cursor is None:
            raise ValueError("I/O operation on closed file")
        return cursor

    @property
    def size(self) -> int:
        """Its length in bytes."""
        return self._cursor.size()

    def read(self, size: int | None = -1, /) -> bytes:
        """Read `size` bytes, or all that are left. Fewer come only at the end."""
        return self._cursor.read(_count(size))

    def read1(self, size: int | None = -1, /) -> bytes:
        """Read `size` bytes, or a buffer's worth."""
        return self.read(io.DEFAULT_BUFFER_SIZE if size is None or size < 0 else size)

    def readinto(self, buffer: WriteableBuffer, /) -> int:
        """Fill a contiguous buffer, such as a numpy array, and give the count of bytes."""
        return self._cursor.readinto(buffer)

    def read_at(self, offset: int, size: int | None = -1) -> bytes:
        """Read from `offset` without using the position, as threads that share a file should."""
        return self._cursor.read_at(_offset(offset), _count(size))

    def peek(self, size: int = 0, /) -> bytes:
        """Give some of the next bytes without moving. This is what makes `readline` fast."""
        # Damage further on must not fail a line that ends before it.
        with contextlib.suppress(DamagedError, ReadError):
            return self.read_at(self.tell(), max(size, 1024))
        return self.read_at(self.tell(), 1)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        """Move, also past the end, and give the new position."""
        cursor = self._cursor
        bases = {io.SEEK_SET: 0, io.SEEK_CUR: cursor.position, io.SEEK_END: cursor.size()}
        if whence not in bases:
            raise ValueError(f"whence must be 0, 1 or 2, not {whence!r}")
        cursor.position = position = _offset(bases[whence] + operator.index(offset))
        return position

    def tell(self) -> int:
        """Give the position."""
        return self._cursor.position

    def readable(self) -> bool:
        """True while it is open."""
        return self._cursor is not None

    def seekable(self) -> bool:
        """True while it is open."""
        return self._cursor is not None

    def close(self) -> None:
        """The last of a container and its files to close wipes the key and the cache."""
        self._open_cursor = None
        super().close()

    def __repr__(self) -> str:
        return f"<simeck_mpi.File {self._label}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, (), {"position": self.tell()}

    def __setstate__(self, state: dict[str, int]) -> None:
        self.seek(state["position"])
