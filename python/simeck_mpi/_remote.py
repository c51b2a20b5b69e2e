"""Containers that are not local files. The library asks these classes for ranges of bytes."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import pickle
import posixpath
import re
import threading
from collections.abc import Iterator
from typing import Any, BinaryIO, NoReturn, TypeAlias

from ._errors import HOW_TO_WRITE, ReadError
from ._keys import Path

_CATALOGUE = "catalogue.h5"
# A URL may carry a password before its host, or a token in its query.
_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]*@|(?<=[^\s?])\?[^\s'\"]+")
# A forked child keeps these, since freeing one would close its parent's connections too.
_INHERITED: list[Any] = []


def is_url(text: str) -> bool:
    return re.match(r"([A-Za-z][\w+.-]*::)*[A-Za-z][\w+.-]*://", text) is not None


@contextlib.contextmanager
def _failing_as_a_read(name: str) -> Iterator[None]:
    """Zarr would take an OSError or a KeyError for an absent chunk, and give fill values."""
    try:
        yield
    except Exception as error:
        # The original error is not chained, since its text may show credentials.
        cause = error.__cause__ if isinstance(error, FileNotFoundError) else None
        reason = _CREDENTIALS.sub("", f"{type(cause or error).__name__}: {cause or error}")
        raise ReadError(f"cannot read {name!r}: {reason}", getattr(error, "errno", None)) from None


class InFileSystem:
    """A container, or a set's directory, in any fsspec file system."""

    def __init__(self, files: Any, path: str) -> None:
        self._files = files
        self._process = os.getpid()
        self._path = path
        self._main = path
        self._sizes: dict[str, int | None] = {}
        self._is_http = "http" in files.protocol
        self.name = _CREDENTIALS.sub("", files.unstrip_protocol(path))

    def _own_files(self) -> Any:
        # The connections of fsspec's asynchronous file systems do not survive a fork.
        if self._process != os.getpid():
            _INHERITED.append(self._files)
            self._files, self._process = pickle.loads(pickle.dumps(self._files)), os.getpid()
        return self._files

    def main_name(self) -> str:
        """Find the one file or the catalogue. The likelier name goes first, to save requests."""
        paths = [self._path, f"{self._path.rstrip('/')}/{_CATALOGUE}"]
        if self._path.lower().endswith((".set", "/")):
            paths.reverse()
        for path in paths:
            self._main = path
            if self.size("") is not None:
                return _CREDENTIALS.sub("", self._files.unstrip_protocol(path))
        message = f"there is no container or set at {self.name!r}; {HOW_TO_WRITE}"
        raise FileNotFoundError(errno.ENOENT, message)

    def _path_of(self, volume: str) -> str:
        return posixpath.join(posixpath.dirname(self._main), volume) if volume else self._main

    def size(self, volume: str) -> int | None:
        path = self._path_of(volume)
        if path not in self._sizes:
            with _failing_as_a_read(self.name):
                self._sizes[path] = self._ask_for_size(path)
        return self._sizes[path]

    def _ask_for_size(self, path: str) -> int | None:
        files = self._own_files()
        files.invalidate_cache(path)
        try:
            details = files.info(path)
        except NotADirectoryError:
            return None
        except FileNotFoundError as error:
            # fsspec reports every failure of HTTP as a missing file.
            if self._is_http and getattr(error.__cause__, "status", None) not in (404, 410):
                raise
            return None
        # A web server gives a page for a directory.
        if details["type"] == "directory" or details.get("mimetype") == "text/html":
            return None
        if details["size"] is None:
            raise ValueError("its server does not tell its length; download it")
        return int(details["size"])

    def read_at(self, volume: str, offset: int, count: int) -> bytes:
        path = self._path_of(volume)
        with _failing_as_a_read(self.name):
            files = self._own_files()
            if not self._is_http:
                return bytes(files.cat_file(path, start=offset, end=offset + count))
            # Where a server ignores ranges, cat_file would take in the whole container.
            with files.open(path, size=self._sizes[path], cache_type="none") as file:
                file.seek(offset)
                return bytes(file.read(count))

    def __reduce__(self) -> tuple[Any, ...]:
        return InFileSystem, (self._own_files(), self._path)


class InOpenFile:
    """A container that fills a seekable binary file, which stays its caller's to close."""

    name = "<open file>"

    def __init__(self, file: BinaryIO) -> None:
        if isinstance(file, io.TextIOBase) or not hasattr(file, "seekable") or not file.seekable():
            raise TypeError("give a container's path, its URL, or a seekable file in mode 'rb'")
        self._file = file
        self._process = os.getpid()
        self._lock = threading.Lock()

    def main_name(self) -> str:
        return self.name

    def size(self, volume: str) -> int:
        if volume:
            raise ValueError("an open catalogue has no volumes; give the set's path or URL")
        with self._alone():
            self._file.seek(0, io.SEEK_END)
            return self._file.tell()

    def read_at(self, _volume: str, offset: int, count: int) -> bytearray:
        reply = bytearray()
        with self._alone():
            self._file.seek(offset)
            while len(reply) < count and (part := self._file.read(count - len(reply))):
                reply += part
        return reply

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        if self._process != os.getpid():
            cure = "give the container's path or URL"
            raise ReadError(f"a forked child would share the open file's position; {cure}")
        with self._lock, _failing_as_a_read(self.name):
            yield

    def __reduce__(self) -> NoReturn:
        raise TypeError("a container in an open file cannot be pickled; give its path or URL")


Remote: TypeAlias = InFileSystem | InOpenFile


def place_of(
    container: Path | BinaryIO, options: dict[str, Any] | None = None, protocol: str | None = None
) -> str | Remote:
    """Give a local container's path, or else the way to its bytes.

    `options` are for its file system, and `protocol` names that where the path does not.
    """
    if not isinstance(container, str | bytes | os.PathLike):
        _refuse_options(options)
        return InOpenFile(container)
    path = os.fsdecode(container)
    if protocol in ("file", "local") or path.startswith(("file://", "local://")):
        path = local_path_of(path)
    elif protocol or is_url(path):
        # Importing it takes longer than opening a local container does.
        import fsspec

        if protocol:
            return InFileSystem(fsspec.filesystem(protocol, **(options or {})), path)
        return InFileSystem(*fsspec.url_to_fs(path, **(options or {})))
    _refuse_options(options)
    return path


def local_path_of(url: str) -> str:
    return os.path.expanduser(url.removeprefix("file://").removeprefix("local://"))


def _refuse_options(options: dict[str, Any] | None) -> None:
    if options:
        raise TypeError(
            f"the options {sorted(options)} would go unused, since the container has no URL; "
            "a chained URL takes its key as storage_options={'simeck': {...}}"
        )
