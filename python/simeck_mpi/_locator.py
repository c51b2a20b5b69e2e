"""Which container a path of the fsspec file system lies in."""

import contextlib
import errno
import glob
import inspect
import os
from collections import OrderedDict
from typing import Any

from . import _native
from ._container import Container, _Source
from ._errors import HOW_TO_WRITE, MemberNotFoundError, ReadError
from ._keys import KeyFiles
from ._remote import local_path_of

# Each open container takes a descriptor, its index and a cache.
_MOST_OPEN = 16
_VOLUME = "data-[0-9][0-9][0-9][0-9][0-9].h5"
_LIST_READER = ("fsspec.core", "get_fs_token_paths")


def _is_folder(path: str) -> bool:
    """False for a set. One name alone would not tell, since any container may have it."""
    is_set = os.path.isfile(f"{path}/catalogue.h5") and glob.glob(_VOLUME, root_dir=path)
    return os.path.isdir(path) and not is_set


class OneContainer:
    """Paths are those of one container's members, as in "simeck://MEMBER::CONTAINER"."""

    def __init__(self, container: Container, where: dict[str, Any]) -> None:
        self.container = container
        self.token = container.id
        self.options = where | (container._source.key_files.arguments or {})

    def locate(self, path: str) -> tuple[Container | None, str]:
        return self.container, path.lstrip("/")


class LocalContainers:
    """Paths are local ones, in which a container stands for a directory."""

    def __init__(self, cwd: str, key_files: KeyFiles, key: _native.Key | None = None) -> None:
        self._cwd = cwd
        self._key_files = key_files
        self._key = key
        self._seen: dict[str, _Source] = {}
        self._open: OrderedDict[str, Container] = OrderedDict()
        # The containers on a disk can change, so no two of these may pass for the same.
        self.token = os.urandom(16).hex()
        self.options = {"cwd": cwd, **(key_files.arguments or {})}

    def locate(self, path: str) -> tuple[Container | None, str]:
        """Give the container and the member, or None and the local path of a directory."""
        local = os.path.join(self._cwd, os.path.expanduser(path))
        parts = [part for part in local.split("/") if part not in ("", ".")]
        prefixes = ["/" + "/".join(parts[:count]) for count in range(len(parts) + 1)]
        # One that was seen before is never reported absent, or Zarr would give fill values.
        found = next((prefix for prefix in prefixes if prefix in self._seen), None)
        found = found or next((prefix for prefix in prefixes if not _is_folder(prefix)), None)
        if found is None:
            return None, local
        return self._container(found), "/".join(parts[prefixes.index(found) :])

    def _container(self, path: str) -> Container:
        # Each step on the dictionary is atomic. A lock would not survive a fork, and without one
        # two threads at worst both open the container.
        container = self._open.get(path) or self._unlock(path)
        self._open[path] = container
        with contextlib.suppress(KeyError):
            self._open.move_to_end(path)
            while len(self._open) > _MOST_OPEN:
                self._open.popitem(last=False)
        return container

    def _unlock(self, path: str) -> Container:
        if source := self._seen.get(path):
            try:
                return source.container(self._loaded_key())
            except OSError as error:
                raise ReadError(f"cannot open {path!r} again: {error}", error.errno) from error
        try:
            os.stat(path)
        except FileNotFoundError:
            cure = "a URL starts with one, as in 'simeck:///data/study.h5/tables/ids.csv'"
            message = f"there is no container {path!r}; {cure}; {HOW_TO_WRITE}"
            raise MemberNotFoundError(errno.ENOENT, message) from None
        container = Container._unlock(path, self._loaded_key(), self._key_files)
        self._seen[path] = container._source
        return container

    def _loaded_key(self) -> _native.Key:
        self._key = self._key or self._key_files.load()
        return self._key

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"_seen": dict(self._seen), "token": self.token}
        return LocalContainers, (self._cwd, self._key_files), state


def refuse_mixed_chains() -> None:
    """Refuse a list of URLs that name different containers after "::".

    fsspec makes one file system from the first URL, and drops the others' chains without a word.
    It passes the list to no hook, so that can be seen only in the call that is under way.
    """
    frame = inspect.currentframe()
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != _LIST_READER:
        frame = frame.f_back
    urls = frame.f_locals.get("urlpath") if frame else None
    if not isinstance(urls, list | tuple | set):
        return
    chains = {str(url).partition("::")[2] for url in urls}
    if len({chain and os.path.realpath(local_path_of(chain)) for chain in chains}) > 1:
        raise ValueError(
            "these URLs differ after '::', and fsspec would read them all from the first one's "
            "container; write local ones as 'simeck:///data/study.h5/tables/ids.csv', and open "
            "remote ones one by one"
        )
