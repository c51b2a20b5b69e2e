"""A new container, and its members."""

from __future__ import annotations

import io
import os
import warnings
import weakref
from typing import TYPE_CHECKING, Any, NoReturn, Self

from . import _native
from ._keys import Passphrase, Path, Paths, load_holders
from ._remote import is_url

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class MemberWriter(io.BufferedIOBase):
    """A binary file that is written in order, from `ContainerWriter.open`.

    If its `with` block ends in an exception, the member is left out of the container.
    """

    __module__ = "simeck_mpi"
    mode = "wb"

    def __init__(self, member: _native.Member, label: str, container: ContainerWriter) -> None:
        # There is no `name`: some libraries would write plaintext to that path instead.
        self._member = member
        self._label = label
        # This keeps the container alive, since it is discarded once nothing refers to it.
        self._container = container
        self._position = 0

    def write(self, data: ReadableBuffer, /) -> int:
        """Encrypt all of a contiguous buffer, and give the count of its bytes."""
        self._require_open()
        try:
            count = self._member.write(data)
            self._position += count
        except (TypeError, BufferError):
            raise  # It was no buffer, and nothing was written.
        except BaseException:
            # After Ctrl-C, nobody can tell how much of it was written.
            self._container._writer.discard()
            raise
        return count

    def tell(self) -> int:
        """Give the count of the bytes so far."""
        self._require_open()
        return self._position

    def writable(self) -> bool:
        """True while it is open."""
        self._require_open()
        return True

    def seek(self, *_: Any) -> NoReturn:
        """Refuse, since what has been written is encrypted already."""
        cure = "let that library write to an io.BytesIO, and write its getbuffer() here"
        raise io.UnsupportedOperation(f"a member is written in order, and cannot seek; {cure}")

    def _require_open(self) -> None:
        if self.closed:
            raise ValueError("I/O operation on closed file")

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        # A wrapper may have closed it on the exception's way out.
        if failure is not None and self._container._last_member() is self:
            self._container._last_member = lambda: None
            self._member.discard()
        self.close()

    def __repr__(self) -> str:
        return f"<simeck_mpi.MemberWriter {self._label}>"


class ContainerWriter:
    """A new container, from `create`.

    It appears whole and synced at the end of its `with` block, or at `commit`. After an exception
    in that block, or a write that failed, nothing appears.
    """

    __module__ = "simeck_mpi"

    def __init__(self, writer: _native.Writer, path: str) -> None:
        self._writer = writer
        self._label = repr(path)
        self._process = os.getpid()
        self._is_settled = False
        self._last_member: Any = lambda: None

    def open(self, member: Path | None = None) -> MemberWriter:
        """Begin a member, such as "tables/means.csv", or else the container's one file."""
        self._require_members_closed()
        self._last_member = lambda: None
        if member is None:
            opened = MemberWriter(self._writer.only_file(), self._label, self)
        else:
            label = f"{os.fsdecode(member)!r} in {self._label}"
            opened = MemberWriter(self._writer.member(os.fsencode(member)), label, self)
        self._last_member = weakref.ref(opened)
        return opened

    def _require_members_closed(self) -> None:
        # Whatever wraps an open member may still have some of its bytes in a buffer.
        last = self._last_member()
        if last is not None and not last.closed:
            raise ValueError(f"{last._label} is still open; close each member when it is written")

    def commit(self) -> None:
        """Finish the container, sync it, and give it its name."""
        self._require_members_closed()
        self._writer.commit()
        self._is_settled = True

    def discard(self) -> None:
        """Remove all that was written. After `commit` it does nothing."""
        self._is_settled = True
        self._writer.discard()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None and not self._is_settled:
                self.commit()
        finally:
            self.discard()

    def __del__(self) -> None:
        if not self._is_settled and self._process == os.getpid():
            cure = "use it in a with block, or call commit()"
            warnings.warn(f"{self._label} was never committed, and is gone; {cure}", stacklevel=1)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a container belongs to one process; let each create its own")

    def __repr__(self) -> str:
        return f"<simeck_mpi.ContainerWriter {self._label}>"


def create(
    path: Path,
    *,
    recipient: Paths | None = None,
    key: Paths | None = None,
    passphrase: Passphrase | None = None,
    passphrase_file: Paths | None = None,
    key_passphrase: Passphrase | None = None,
    compress: bool = False,
    force: bool = False,
    cipher: str | None = None,
    parity: float = 0,
    allow_weak: bool = False,
) -> ContainerWriter:
    """Begin a new container, with no plaintext on disk.

    Every key that is given will open it. `recipient` is a public key or its file, and is enough by
    itself. It, `key` and `passphrase_file` may be lists. `parity` is in percent, and `force`
    replaces an older file once the new one is whole.

    Raises FileExistsError, ValueError for a wrong argument, or OSError.
    """
    name = os.fsdecode(path)
    if is_url(name):
        raise ValueError("create() takes a local path, and no URL; upload the container afterwards")
    if isinstance(parity, bool) or not isinstance(parity, int | float):
        raise TypeError("parity is a number, in percent, such as 5")
    holders = load_holders(recipient, key, passphrase, passphrase_file, key_passphrase)
    writer = _native.Writer.create(
        os.fsencode(name), holders, force, compress, cipher or "", parity, allow_weak
    )
    for message in writer.warnings():
        warnings.warn(message, stacklevel=2)
    return ContainerWriter(writer, name)
