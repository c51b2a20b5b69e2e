"""The fsspec file system "simeck", for URLs such as "simeck:///data/study.h5/tables/ids.csv"."""

import contextlib
import datetime
import errno
import fnmatch
import os
import posixpath
from glob import has_magic
from typing import Any, BinaryIO, NoReturn

from fsspec import AbstractFileSystem
from fsspec.utils import other_paths, stringify_path

from ._container import Container, Entry
from ._errors import HOW_TO_WRITE, DamagedError, MemberNotFoundError, ReadError
from ._file import File
from ._keys import Passphrase, Path, absolute, load_key
from ._locator import LocalContainers, OneContainer, refuse_mixed_chains
from ._remote import place_of

# Only these mean that nothing is there. fsspec's own methods take any failure for that.
_ABSENT = (MemberNotFoundError, IsADirectoryError, NotADirectoryError)
_TYPES = {"directory": "directory", "file": "file", "hardlink": "file", "symlink": "link"}


def _details(name: str, entry: Entry, container: Container) -> dict[str, Any]:
    return {
        "name": name,
        "type": _TYPES.get(entry.kind, "other"),
        "size": entry.size,
        "islink": entry.kind == "symlink",
        "mtime": entry.mtime_ns / 1e9,
        "mode": entry.mode,
        "gid": entry.group,
        # checksum(), ukey() and the caches hash all this, so it must tell containers apart.
        "container": container.id,
    }


def _check_depth(maxdepth: int | None) -> None:
    if maxdepth is not None and maxdepth < 1:
        raise ValueError("maxdepth must be at least 1")


def _require_no_member(container: Container, member: str) -> None:
    if member:
        cure = "holds a single file; leave the member out, as in 'simeck://scan.h5'"
        raise MemberNotFoundError(errno.ENOENT, f"{container.path!r} {cure}")


class SimeckFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """Containers, read-only. The keys are those of `simeck_mpi.Container`.

    Paths are local ones, from `cwd`, in which a container stands for its tree or its one file.
    With `fo`, a container's path, URL or open file, they are that container's members, and its one
    file is "".
    """

    protocol = "simeck"
    root_marker = ""
    # A cached instance would keep its key for ever, and outlive a container that was replaced.
    cachable = False

    def __init__(
        self,
        fo: Path | BinaryIO = "",
        *,
        key: Path | None = None,
        passphrase: Passphrase | None = None,
        passphrase_file: Path | None = None,
        key_passphrase: Passphrase | None = None,
        cwd: Path = "",
        target_protocol: str | None = None,
        target_options: dict[str, Any] | None = None,
        asynchronous: bool = False,  # Zarr passes it, and then wraps a synchronous file system
        **unknown: Any,
    ) -> None:
        super().__init__()
        refuse_mixed_chains()
        if unknown or key is passphrase is passphrase_file is None:
            fault = f"there is no option {min(unknown)!r}" if unknown else "no key was given"
            cure = "give one of key (a key file's path), passphrase and passphrase_file"
            raise TypeError(f"{fault}; {cure}; {HOW_TO_WRITE}")
        place = place_of(fo, target_options, target_protocol)
        loaded, key_files = load_key(key, passphrase, passphrase_file, key_passphrase)
        self._locator: OneContainer | LocalContainers
        if place:
            if isinstance(place, str):
                fo = place = absolute(os.path.join(cwd, place))
                if not os.path.lexists(place):
                    message = f"there is no container {place!r}; {HOW_TO_WRITE}"
                    raise FileNotFoundError(errno.ENOENT, message)
            where = {"fo": fo, "target_protocol": target_protocol, "target_options": target_options}
            where = {name: value for name, value in where.items() if value}
            self.container = Container._unlock(place, loaded, key_files)
            self._locator = OneContainer(self.container, where)
        else:
            self._locator = LocalContainers(absolute(cwd), key_files, loaded)

    # fsspec keeps the arguments and a hash of them, and pickles and prints both. These keep a
    # passphrase out of all that.

    @property
    def storage_options(self) -> dict[str, Any]:
        """What opens it again. A passphrase is never in it, but a store's credentials may be."""
        return dict(self._locator.options)

    @storage_options.setter
    def storage_options(self, _: object) -> None:
        pass

    @property
    def storage_args(self) -> tuple[()]:
        """Nothing, since `storage_options` has `fo`."""
        return ()

    @storage_args.setter
    def storage_args(self, _: object) -> None:
        pass

    @property
    def _fs_token_(self) -> str:
        return self._locator.token

    @_fs_token_.setter
    def _fs_token_(self, _: object) -> None:
        pass

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (type(self),), self._locator

    def __setstate__(self, locator: OneContainer | LocalContainers) -> None:
        super().__init__()
        self._locator = locator
        if isinstance(locator, OneContainer):
            self.container = locator.container

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        # Leading slashes stay, in results too: Zarr 3 cuts the path that it gave off each name.
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        path = stringify_path(path).removeprefix("simeck://")
        return path.rstrip("/") or path[:1]

    # Entries

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        """Describe what a path leads to, or the link itself where that is nothing."""
        path = self._strip_protocol(path)
        container, member = self._locator.locate(path)
        if container is None:
            return {"name": path, "type": "directory", "size": 0}
        if not container.is_tree:
            _require_no_member(container, member)
            return _details(path, container.stat(), container)
        try:
            return _details(path, container.stat(member), container)
        except MemberNotFoundError:
            return _details(path, container.stat(member, follow_symlinks=False), container)

    def _type(self, path: str) -> str | None:
        try:
            return str(self.info(path)["type"])
        except _ABSENT:
            return None

    def exists(self, path: str, **_: Any) -> bool:
        """Like the next three, this raises where it cannot tell, as for a path left out."""
        return self._type(path) in ("file", "directory", "other")

    def lexists(self, path: str, **_: Any) -> bool:
        """True also for a symlink that leads nowhere."""
        return self._type(path) is not None

    def isfile(self, path: str) -> bool:
        """True for a file, or a symlink to one."""
        return self._type(path) == "file"

    def isdir(self, path: str) -> bool:
        """True for a directory, a symlink to one, or a container of a tree."""
        return self._type(path) == "directory"

    def modified(self, path: str) -> datetime.datetime:
        """Give the stored time."""
        return datetime.datetime.fromtimestamp(self.info(path)["mtime"], datetime.UTC)

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        """List a directory. A symlink to a file shows as that file, and any other as a link."""
        path = self._strip_protocol(path)
        container, member = self._locator.locate(path)
        if container is None:
            raise ValueError(f"{member!r} is in no container; name some, as in 'runs/*.h5/**'")
        found = [self.info(path)]
        if found[0]["type"] == "directory":
            found = [self._listed(path, entry, container) for entry in container.list(member)]
        return found if detail else [each["name"] for each in found]

    def _listed(self, folder: str, entry: Entry, container: Container) -> dict[str, Any]:
        name = posixpath.join(folder, entry.name)
        with contextlib.suppress(DamagedError):  # A link to what was left out is still a link.
            if entry.kind == "symlink" and self.isfile(name):
                return self.info(name)
        return _details(name, entry, container)

    def walk(self, path: str, *arguments: Any, **more: Any) -> Any:
        """Go through a tree. A container that does not open is an error, and not an empty tree."""
        self._type(path)
        yield from super().walk(path, *arguments, **more)

    # Patterns

    def _is_pattern(self, path: str) -> bool:
        """False where each part that looks like a pattern is an entry's exact name.

        So an absent chunk of "g[1].zarr" is absent, and is not sought in "g1.zarr".
        """
        while path and not has_magic(posixpath.basename(path)):
            path = path.rpartition("/")[0]
        return bool(path) and not self.lexists(path)

    def _matches(self, folder: str, part: str, maxdepth: int | None) -> dict[str, bool]:
        """Give the paths that one part matches, and whether a glob may go on into each.

        A pattern enters no symlink, or one file would be found twice.
        """
        if part == "**":
            below = self.find(folder, maxdepth, withdirs=True, detail=True) if maxdepth != 0 else {}
            return {folder: True} | {name: below[name]["type"] == "directory" for name in below}
        if "*" not in part and self.lexists(exact := posixpath.join(folder, part)):
            return {exact: True}
        if not has_magic(part):
            return {}
        container, member = self._locator.locate(folder)
        if container is None:
            names = dict.fromkeys(os.listdir(member), True)
        else:
            names = {entry.name: entry.kind == "directory" for entry in container.list(member)}
        return {posixpath.join(folder, name): names[name] for name in fnmatch.filter(names, part)}

    def glob(self, path: str, maxdepth: int | None = None, detail: bool = False, **_: Any) -> Any:
        """Give the paths that match. A part without `*` that is an exact name means only that."""
        _check_depth(maxdepth)
        pattern = self._strip_protocol(path)
        found = {"/" if pattern.startswith("/") else "": True}
        parts = [part for part in pattern.split("/") if part]
        for index, part in enumerate(parts):
            # As in fsspec, the parts after "**" count towards the depth.
            depth = maxdepth and max(0, maxdepth - len(parts[index + 1 :]))
            folders = [name for name, may_enter in found.items() if may_enter and self.isdir(name)]
            found = {}
            for folder in folders:
                found |= self._matches(folder, part, depth)
        if stringify_path(path).endswith("/"):
            found = {name: True for name in found if found[name] and self.isdir(name)}
        names = sorted(name for name in found if name or not parts)
        return {name: self.info(name) for name in names} if detail else names

    def expand_path(
        self, path: Any, recursive: bool = False, maxdepth: int | None = None, **more: Any
    ) -> list[str]:
        """Give the sorted paths that names and patterns mean. An exact name wins over a pattern."""
        _check_depth(maxdepth)
        found: set[str] = set()
        paths = [path] if isinstance(path, str | os.PathLike) else path
        for each in map(self._strip_protocol, paths):
            tops, depth = [each], maxdepth
            if not more.get("assume_literal") and self._is_pattern(each):
                tops, depth = self.glob(each, maxdepth), maxdepth and maxdepth - 1
            found.update(top for top in tops if not recursive or self.lexists(top))
            for top in tops if recursive and depth != 0 else []:
                found.update(self.find(top, depth, withdirs=True))
        if not found:
            raise MemberNotFoundError(errno.ENOENT, f"nothing matches {path!r}")
        return sorted(found)

    # Bytes

    def _open(self, path: str, mode: str = "rb", **_: Any) -> File:
        if mode != "rb":
            self._refuse()
        container, member = self._locator.locate(self._strip_protocol(path))
        if container is None:
            raise IsADirectoryError(errno.EISDIR, f"{member!r} is a directory; name a container")
        if not container.is_tree:
            _require_no_member(container, member)
            return container.open()
        return container.open(member)

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **more: Any
    ) -> bytes:
        """Read a member, or a slice of it. Zarr reads by this, and makes up what is absent."""
        path = self._strip_protocol(path)
        try:
            if more.get("compression"):
                return bytes(super().cat_file(path, **more)[start:end])
            with self._open(path) as file:
                start, end, _ = slice(start, end).indices(file.size)
                return file.read_at(start, max(0, end - start))
        except MemberNotFoundError as error:
            # A symlink that leads outside, as git-annex makes, stands for bytes that do exist.
            while path.strip("/") and not self.lexists(path):
                path = posixpath.dirname(path)
            if self._type(path) == "link":
                cure = "'simeck-mpi encrypt --dereference' stores what a symlink leads to"
                raise ReadError(f"{error.strerror}; {cure}") from error
            raise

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

    def get(self, rpath: Any, lpath: Any, recursive: bool = False, **more: Any) -> None:
        """Copy to local files. An exact name is placed as one, though it looks like a pattern."""
        name = self._strip_protocol(rpath) if isinstance(rpath, str) else ""
        if name and not name.startswith(("/", "~")):
            # fsspec misplaces a name that has no slash before it.
            name, rpath = f"./{name}", f"./{rpath.removeprefix('simeck://')}"
        if has_magic(name) and not self._is_pattern(name) and not isinstance(lpath, list):
            sources = self.expand_path(name, recursive, more.get("maxdepth"))
            if not recursive:
                sources = [each for each in sources if not self.isdir(each)]
            if not sources:
                return
            target = os.path.expanduser(stringify_path(lpath))
            goes_inside = target.endswith("/") or os.path.isdir(target)
            goes_inside = goes_inside and not rpath.endswith("/")
            rpath, lpath = sources, other_paths(sources, absolute(target), exists=goes_inside)
        super().get(rpath, lpath, recursive, **more)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise OSError(errno.EROFS, f"a container is never changed; {HOW_TO_WRITE}")

    # fsspec's own versions of some of these succeed, and do nothing.
    mkdir = makedirs = rmdir = rm = rm_file = _rm = mv = cp_file = put_file = touch = _refuse
