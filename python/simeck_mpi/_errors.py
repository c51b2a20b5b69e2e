"""What can go wrong with a container."""

import errno

HOW_TO_WRITE = "a URL only reads, and simeck_mpi.create() writes a new container"


class Error(Exception):
    """The base of this package's exceptions."""

    __module__ = "simeck_mpi"


class WrongKeyError(Error, PermissionError):
    """The key or passphrase does not open the container."""

    __module__ = "simeck_mpi"


class MemberNotFoundError(Error, FileNotFoundError):
    """The container has nothing at that path."""

    __module__ = "simeck_mpi"


class DamagedError(Error):
    """The file is not a container, or what was needed is damaged, forged or was left out.

    It is not an OSError, because Zarr 2 takes any of those for a chunk that was never written,
    and silently gives fill values.
    """

    __module__ = "simeck_mpi"


class ReadError(Error):
    """Bytes that may well exist cannot be had, as when the disk fails under an open container.

    Like DamagedError, it is not an OSError. `errno` is the system's number, or None.
    """

    __module__ = "simeck_mpi"

    def __init__(self, message: str, error_number: int | None = None) -> None:
        super().__init__(message)
        self.errno = error_number


def exception_for(kind: str, text: bytes, error_number: int) -> Exception:
    """Translate a simeck::ContainerError."""
    message = text.decode(errors="backslashreplace")
    match kind:
        case "usage" if error_number == errno.EEXIST:
            return FileExistsError(error_number, message)
        case "usage":
            return ValueError(message)
        case "no_key":
            return WrongKeyError(errno.EACCES, message)
        case "damaged":
            return DamagedError(message)
        case "read":
            return ReadError(message, error_number or None)
        case "not_found":
            return MemberNotFoundError(error_number, message)
        case _:
            return OSError(error_number, message) if error_number else OSError(message)
