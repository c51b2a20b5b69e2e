"""The fsspec file system "simeck", for URLs such as "simeck://tables/ids.csv::study.h5"."""

import datetime
import errno
import functools
import os
from typing import Any, NoReturn

from fsspec import AbstractFileSystem

from ._container import Container, Entry
from ._errors import MemberNotFoundError
from ._file import File
from ._keys import Passphrase, Path

_ABSENT = (MemberNotFoundError, IsADirectoryError, NotADirectoryError)


def _local_path(fo: Path, protocol: str | None, options: dict[str, Any] | None) -> str:
    path = os.fsdecode(fo).removeprefix("file://").removeprefix("local://")
    if not path:
        raise ValueError("name the container after '::', as in 'simeck://member::study.h5'")
    if protocol not in (None, "file", "local") or "://" in path:
        raise ValueError("the container must be a local file; download it first")
    if options:
        raise TypeError(
            f"the options {sorted(options)} would go unused; "
            "give them as storage_options={'simeck': {...}}"
        )
    return os.path.expanduser(path)


class SimeckFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """A container's tree, read-only. A container of one file has only the path "".

    `fo` is the container's path, and the keys are those of `simeck_mpi.Container`.
    """

    protocol = "simeck"
    root_marker = ""
    # A cached instance would keep its key for ever, and outlive a container that was replaced.
    cachable = False

    def __init__(
        self,
        fo: Path = "",
        *,
        key: Path | None = None,
        passphrase: Passphrase | None = None,
        passphrase_file: Path | None = None,
        key_passphrase: Passphrase | None = None,
        target_protocol: str | None = None,
        target_options: dict[str, Any] | None = None,
        asynchronous: bool = False,  # Zarr passes it, and then wraps what is not
    ) -> None:
        super().__init__()
        self.container = Container(
            _local_path(fo, target_protocol, target_options),
            key=key,
            passphrase=passphrase,
            passphrase_file=passphrase_file,
            key_passphrase=key_passphrase,
        )
        status = os.stat(self.container.path)
        self._identity = f"{self.container.path!r}-{status.st_size}-{status.st_mtime_ns}"

    # fsspec keeps the arguments and a hash of them, and pickles and prints both. These three
    # keep a passphrase out of all that.

    @property
    def storage_options(self) -> dict[str, str]:
        """The paths that open it again. A passphrase is never among them."""
        return {"fo": self.container.path, **(self.container._source.key_files or {})}

    @storage_options.setter
    def storage_options(self, _: object) -> None:
        pass

    @property
    def _fs_token_(self) -> str:
        return self._identity

    @_fs_token_.setter
    def _fs_token_(self, _: object) -> None:
        pass

    def __reduce__(self) -> tuple[Any, ...]:
        keys: dict[str, Any] = self.container._source.arguments()
        return functools.partial(type(self), self.container.path, **keys), ()

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        return super()._strip_protocol(path).lstrip("/")

    def _details(self, name: str, entry: Entry) -> dict[str, Any]:
        link = {"islink": entry.kind == "symlink"}
        kind = {"directory": "directory", "symlink": "link"}.get(entry.kind, "file")
        times = {"mtime": entry.mtime_ns / 1e9, "mode": entry.mode, "gid": entry.group}
        return {"name": name, "type": kind, "size": entry.size, **link, **times}

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        """Describe what a path leads to."""
        path = self._strip_protocol(path)
        if self.container.is_tree:
            return self._details(path, self.container.stat(path))
        with self._open(path) as file:
            mtime = os.stat(self.container.path).st_mtime
            return {"name": "", "type": "file", "size": file.size, "mtime": mtime}

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        """List a directory. A symlink to a file shows as that file, and any other as a link."""
        found = [self.info(path)]
        if found[0]["type"] == "directory":
            folder = found.pop()["name"]
            for entry in self.container.list(folder):
                name = f"{folder}/{entry.name}".lstrip("/")
                is_alias = entry.kind == "symlink" and self.isfile(name)
                found.append(self.info(name) if is_alias else self._details(name, entry))
        return found if detail else [each["name"] for each in found]

    def cat(self, path: Any, recursive: bool = False, on_error: str = "raise", **more: Any) -> Any:
        """Read whole members. A failure is always raised, or Zarr 2 would give fill values."""
        found = super().cat(path, recursive, "raise" if on_error == "raise" else "return", **more)
        if not isinstance(found, dict):
            return found
        for each in found.values():
            if isinstance(each, Exception) and not isinstance(each, _ABSENT):
                raise each
        if on_error == "omit":
            return {name: each for name, each in found.items() if not isinstance(each, Exception)}
        return found

    def modified(self, path: str) -> datetime.datetime:
        """Give the stored time."""
        return datetime.datetime.fromtimestamp(self.info(path)["mtime"], datetime.UTC)

    def ukey(self, path: str) -> str:
        """Dask names its tasks by this, so it must tell containers apart."""
        return f"{self._identity}-{self._strip_protocol(path)!r}"

    def _open(self, path: str, mode: str = "rb", **_: Any) -> File:
        if mode != "rb":
            self._refuse()
        path = self._strip_protocol(path)
        if self.container.is_tree:
            return self.container.open(path)
        if path:
            cure = "holds a single file; leave the member out, as in 'simeck://::scan.h5'"
            raise MemberNotFoundError(errno.ENOENT, f"{self.container.path!r} {cure}")
        return self.container.open()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise OSError(errno.EROFS, "a container is read-only; 'simeck-mpi encrypt' makes one")

    # fsspec's own versions of some of these succeed, and do nothing.
    mkdir = makedirs = rmdir = rm = rm_file = _rm = mv = cp_file = put_file = _refuse
