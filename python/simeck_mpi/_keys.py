"""The ways into a container."""

import contextlib
import errno
import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _native
from ._errors import WrongKeyError

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]
Passphrase: TypeAlias = str | bytes

_KEY_ITSELF = re.compile(r"(?i)\A[0-9a-fx]{16,}\s*\Z|-----BEGIN|AGE-(SECRET-KEY|PLUGIN)-|\n")


def absolute(path: Path) -> str:
    """Unlike os.path.abspath, this keeps the meaning of ".." after a symlink."""
    text = os.fsdecode(path)
    return text if os.path.isabs(text) else os.path.join(os.getcwd(), text)


def _secret_file(path: Path, argument: str) -> str:
    """Check a path in such a way that a secret given in its place reaches no message."""
    cure = "give the path of a file, and never the secret itself"
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"{argument} cannot be {type(path).__name__}; {cure}")
    if _KEY_ITSELF.search(os.fsdecode(path)) and not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, f"{argument} looks like a key; {cure}")
    return os.fsdecode(path)


def _encoded(passphrase: Passphrase, argument: str) -> bytes:
    # A strict encoding's error would hold the text. The library refuses what is not UTF-8.
    if isinstance(passphrase, str):
        return passphrase.encode(errors="surrogatepass")
    if isinstance(passphrase, bytes):
        return passphrase
    raise TypeError(f"{argument} must be str or bytes, not {type(passphrase).__name__}")


@dataclass(frozen=True, repr=False)
class KeyFiles:
    """The arguments that load a key again, or None where those would hold a secret."""

    arguments: dict[str, str] | None

    def _require_arguments(self) -> dict[str, str]:
        if self.arguments is None:
            raise TypeError(
                "a container that was opened with a passphrase cannot be pickled; use a key file "
                "that is not protected, or passphrase_file, or open it in each process"
            )
        return self.arguments

    def load(self) -> _native.Key:
        return load_key(**self._require_arguments())[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return KeyFiles, (self._require_arguments(),)


def load_key(
    key: Path | None = None,
    passphrase: Passphrase | None = None,
    passphrase_file: Path | None = None,
    key_passphrase: Passphrase | None = None,
) -> tuple[_native.Key, KeyFiles]:
    """Give the key, and the way for another process to load it."""
    if [key, passphrase, passphrase_file].count(None) != 2:
        raise TypeError("give one of key (a key file's path), passphrase and passphrase_file")
    if key_passphrase is not None and key is None:
        raise TypeError("key_passphrase opens a protected private key; give its file as key")

    if key is not None:
        path = _secret_file(key, "key")
        words = b"" if key_passphrase is None else _encoded(key_passphrase, "key_passphrase")
        loaded = _native.Key.from_file(os.fsencode(path), words)
        if not loaded.can_open():
            cure = "opening takes the private key; simeck_mpi.create() takes this one as recipient"
            raise ValueError(f"{path!r} is a public key; {cure}")
        if words and os.path.isfile(path):
            with contextlib.suppress(ValueError, WrongKeyError):
                _native.Key.from_file(os.fsencode(path), b"")
                warnings.warn(f"{path!r} is not protected: drop key_passphrase", stacklevel=3)
        return loaded, KeyFiles(None if words else {"key": absolute(path)})
    if passphrase_file is not None:
        path = _secret_file(passphrase_file, "passphrase_file")
        loaded = _native.Key.from_passphrase_file(os.fsencode(path))
        return loaded, KeyFiles({"passphrase_file": absolute(path)})
    assert passphrase is not None
    return _native.Key.from_passphrase(_encoded(passphrase, "passphrase")), KeyFiles(None)


def _each(paths: Paths | None) -> list[Path]:
    if paths is None:
        return []
    # Bytes are refused later, and must not be taken for a list of numbers.
    return [paths] if isinstance(paths, str | bytes | os.PathLike) else list(paths)


def load_holders(
    recipient: Paths | None,
    key: Paths | None,
    passphrase: Passphrase | None,
    passphrase_file: Paths | None,
    key_passphrase: Passphrase | None,
) -> list[_native.Key]:
    """Give every key that a new container is for."""
    keys = _each(key)
    if key_passphrase is not None and not keys:
        raise TypeError("key_passphrase opens a protected private key; give its file as key")
    holders = [load_key(key=each, key_passphrase=key_passphrase)[0] for each in keys]
    for each in _each(recipient):
        # A public key that was read from a file ends in a line feed.
        text = _secret_file(each.strip() if isinstance(each, str) else each, "recipient")
        holders.append(_native.Key.from_recipient(os.fsencode(text)))
    holders += [load_key(passphrase_file=each)[0] for each in _each(passphrase_file)]
    if passphrase is not None:
        holders.append(load_key(passphrase=passphrase)[0])
    if not holders:
        raise TypeError("give recipient (a public key's file), key, passphrase or passphrase_file")
    return holders
