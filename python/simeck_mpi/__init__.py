"""Read simeck-mpi's encrypted containers in place, with no plaintext on disk.

    with simeck_mpi.open("study.h5", "raw/run7.h5", key="my.key") as raw, h5py.File(raw) as run:
        frame = run["temperature"][77]

Through fsspec, the same member is "simeck://study.h5/raw/run7.h5".
"""

from . import _native
from ._container import Container, Entry, open
from ._errors import DamagedError, Error, MemberNotFoundError, ReadError, WrongKeyError
from ._file import File

__version__: str = _native.version
__all__ = [
    "Container",
    "DamagedError",
    "Entry",
    "Error",
    "File",
    "MemberNotFoundError",
    "ReadError",
    "WrongKeyError",
    "open",
]
