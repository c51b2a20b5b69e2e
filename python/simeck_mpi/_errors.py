"""What can go wrong with a container. The system's own failures are plain OSErrors."""

import errno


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


def exception_for(kind: str, text: bytes, error_number: int) -> Exception:
    """Translate a simeck::ContainerError."""
    message = text.decode(errors="backslashreplace")
    match kind:
        case "usage":
            return ValueError(message)
        case "no_key":
            return WrongKeyError(errno.EACCES, message)
        case "damaged":
            return DamagedError(message)
        case "not_found":
            return MemberNotFoundError(error_number, message)
        case _:
            return OSError(error_number, message) if error_number else OSError(message)
