"""Read and write simeck-mpi's encrypted containers, with no plaintext on disk.

    with simeck_mpi.open("study.h5", "raw/run7.h5", key="my.key") as raw, h5py.File(raw) as run:
        frame = run["temperature"][77]

    with simeck_mpi.create("results.h5", recipient="lab.pub") as out, out.open("frame.npy") as new:
        numpy.save(new, frame)

Through fsspec, the first member is "simeck://study.h5/raw/run7.h5".
"""

from . import _native
from ._container import Container, Entry, open
from ._errors import DamagedError, Error, MemberNotFoundError, ReadError, WrongKeyError
from ._file import File
from ._writer import ContainerWriter, MemberWriter, create

__version__: str = _native.version
__all__ = [
    "Container",
    "ContainerWriter",
    "DamagedError",
    "Entry",
    "Error",
    "File",
    "MemberNotFoundError",
    "MemberWriter",
    "ReadError",
    "WrongKeyError",
    "create",
    "open",
]
