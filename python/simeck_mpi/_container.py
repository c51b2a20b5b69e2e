"""An unlocked container, and its entries."""

from __future__ import annotations

import builtins
import errno
import fnmatch
import functools
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from glob import has_magic
from typing import Any, BinaryIO, Literal, Self

from . import _native
from ._errors import MemberNotFoundError, ReadError
from ._file import File
from ._keys import KeyFiles, Passphrase, Path, absolute, load_key
from ._remote import Remote, place_of


@dataclass(frozen=True, slots=True)
class Entry:
    """What a tree stores about one name. Names are decoded as `os.fsdecode` does."""

    path: str
    """From the top, which is "."."""
    kind: Literal[
        "directory", "file", "symlink", "hardlink", "fifo", "character device", "block device"
    ]
    size: int
    mode: int
    """The permission bits."""
    group: int
    mtime_ns: int
    target: str
    """A symlink's target, or the path whose bytes a hard link shares. Otherwise empty."""

    @property
    def name(self) -> str:
        """The last part of the path."""
        return self.path.rpartition("/")[2]


def _entry(fields: _native.Fields) -> Entry:
    path, kind, size, mode, group, seconds, nanoseconds, target = fields
    mtime_ns = seconds * 10**9 + nanoseconds
    return Entry(os.fsdecode(path), kind, size, mode, group, mtime_ns, os.fsdecode(target))


@dataclass(frozen=True, repr=False)
class _Source:
    """What another process needs to open a container again. It never holds a key."""

    place: str | Remote
    key_files: KeyFiles
    id: str

    @property
    def path(self) -> str:
        return self.place if isinstance(self.place, str) else self.place.name

    def container(self, key: _native.Key | None = None) -> Container:
        """Open the same container. Reading on in another one would mix two versions of the data."""
        found = Container._unlock(self.place, key or self.key_files.load(), self.key_files)
        if found.id != self.id:
            raise ReadError(f"{self.path!r} was replaced after it was first opened; open it anew")
        return found

    def file(self, member: str | None) -> File:
        with self.container() as container:
            return container.open(member)


class Container:
    """A container, unlocked once for any number of members. Threads and forks may share it.

    `path` is a local path, an fsspec URL with its `storage_options`, or an open binary file.
    Give one of `key` (a key file's path), `passphrase` and `passphrase_file`. `key_passphrase`
    opens a private key that is itself protected. A pickle holds only paths, and so is refused
    where a passphrase was given as text.

    Raises WrongKeyError, DamagedError, ValueError for a file that holds no key, or OSError.
    """

    __module__ = "simeck_mpi"

    def __init__(
        self,
        path: Path | BinaryIO,
        *,
        key: Path | None = None,
        passphrase: Passphrase | None = None,
        passphrase_file: Path | None = None,
        key_passphrase: Passphrase | None = None,
        storage_options: dict[str, Any] | None = None,
    ) -> None:
        place = place_of(path, storage_options)
        self._attach(place, *load_key(key, passphrase, passphrase_file, key_passphrase))

    @classmethod
    def _unlock(cls, place: str | Remote, key: _native.Key, key_files: KeyFiles) -> Self:
        """Open it with a key that is loaded already."""
        container = cls.__new__(cls)
        container._attach(place, key, key_files)
        return container

    def _attach(self, place: str | Remote, key: _native.Key, key_files: KeyFiles) -> None:
        self._unlocked: _native.Container | None
        if isinstance(place, str):
            self._unlocked = _native.Container.open(os.fsencode(place), key)
            place = absolute(place)
        else:
            self._unlocked = _native.Container.open_remote(place, key)
        self._source = _Source(place, key_files, self._native.id())
        for message in self._native.warnings():
            warnings.warn(message, stacklevel=3)

    @property
    def _native(self) -> _native.Container:
        unlocked = self._unlocked
        if unlocked is None:
            raise ValueError("the container is closed")
        return unlocked

    @property
    def path(self) -> str:
        """The container's absolute path, or its URL without any credentials."""
        return self._source.path

    @property
    def id(self) -> str:
        """Hexadecimal digits that only this container and its copies have."""
        return self._source.id

    @property
    def is_tree(self) -> bool:
        """False where it holds one file, and so has no entries."""
        return self._native.is_tree()

    def open(self, member: Path | None = None) -> File:
        """Open a member, following symlinks inside the container, or else its one file."""
        label = repr(self.path)
        if member is None:
            cursor = self._native.only_file()
        else:
            member = os.fsdecode(member)
            label = f"{member!r} in {label}"
            entry = self.stat(member)
            if entry.kind == "directory":
                raise IsADirectoryError(errno.EISDIR, f"{label} is a directory; name a file")
            cursor = self._native.file(os.fsencode(entry.path))
        return File(cursor, label, functools.partial(self._source.file, member))

    def stat(self, member: Path | None = None, *, follow_symlinks: bool = True) -> Entry:
        """Give a member's entry, or else that of its one file.

        Raises MemberNotFoundError, also for a symlink that leads outside.
        """
        if member is None:
            return _entry(self._native.only_entry())
        path = os.fsencode(member)
        if not follow_symlinks:
            folder, _, name = path.rpartition(b"/")
            if fields := self._native.find(self._native.resolve(folder)[0] + b"/" + name):
                return _entry(fields)
        return _entry(self._native.resolve(path))

    def list(self, directory: Path = ".") -> builtins.list[Entry]:
        """Give the entries that lie directly in a directory, by name."""
        entry = self.stat(directory)
        if entry.kind != "directory":
            raise NotADirectoryError(errno.ENOTDIR, f"{entry.path!r} is not a directory")
        return [_entry(fields) for fields in self._native.list(os.fsencode(entry.path))]

    def walk(self, directory: Path = ".") -> Iterator[Entry]:
        """Give all that lies below a directory, parents first. Symlinks are not entered."""
        waiting = self.list(directory)[::-1]
        while waiting:
            entry = waiting.pop()
            yield entry
            if entry.kind == "directory":
                waiting += reversed(self.list(entry.path))

    def glob(self, pattern: str) -> builtins.list[str]:
        """Give the sorted paths that match, such as "raw/**/*.h5".

        `*`, `?` and `[...]` match inside one name, even a hidden one. `**` matches any number of
        directories, or at the end everything below. Symlinks are not entered. A part without `*`
        that is an entry's exact name, such as "scan[1].txt", means that entry alone.
        """
        parts = [part for part in pattern.split("/") if part not in ("", ".")]
        if parts[-1:] == ["**"]:
            parts.append("*")
        found = {self.stat(".")}
        for part in parts:
            folders = [entry for entry in found if entry.kind == "directory"]
            if part == "**":
                found = {*folders, *(each for top in folders for each in self.walk(top.path))}
            else:
                found = {each for folder in folders for each in self._matches(folder.path, part)}
        if pattern.endswith("/"):
            found = {entry for entry in found if entry.kind == "directory"}
        return sorted(entry.path for entry in found)

    def _matches(self, folder: str, part: str) -> Iterator[Entry]:
        path = f"{folder}/{part}"
        if "*" not in part and part != ".." and path in self:
            yield self.stat(path, follow_symlinks=False)
        elif has_magic(part):
            yield from (each for each in self.list(folder) if fnmatch.fnmatchcase(each.name, part))

    def __contains__(self, member: Path) -> bool:
        try:
            self.stat(member, follow_symlinks=False)
        except MemberNotFoundError:
            return False
        return True

    def close(self) -> None:
        """Files that are open stay usable. The last to close wipes the key and the cache."""
        self._unlocked = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<simeck_mpi.Container {self.path!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _Source.container, (self._source,)


def open(
    path: Path | BinaryIO,
    member: Path | None = None,
    *,
    key: Path | None = None,
    passphrase: Passphrase | None = None,
    passphrase_file: Path | None = None,
    key_passphrase: Passphrase | None = None,
    storage_options: dict[str, Any] | None = None,
) -> File:
    """Open one member of a container as a seekable binary file.

    Leave `member` out for a container of one file. The other arguments are those of `Container`,
    which is quicker for many members.
    """
    with Container(
        path,
        key=key,
        passphrase=passphrase,
        passphrase_file=passphrase_file,
        key_passphrase=key_passphrase,
        storage_options=storage_options,
    ) as container:
        return container.open(member)
