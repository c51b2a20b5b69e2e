"""Uses the installed wheel on a machine that has none of its libraries. Usage: DATA_FOLDER"""

import ctypes.util
import sys

import simeck_mpi

data = sys.argv[1]
for name in ("hdf5", "hdf5_serial", "zstd", "isal", "fmt"):
    assert ctypes.util.find_library(name) is None, f"this machine has lib{name}"

key = f"{data}/test.key"
text = b"row\n" * 1_000_000
with simeck_mpi.create("new.h5", key=key, compress=True, parity=5) as out:
    out.open("tables/rows").write(text)
assert simeck_mpi.open("new.h5", "tables/rows", key=key).read() == text
# This one goes through the HDF5 parser.
old = simeck_mpi.open(f"{data}/written-v1.h5", key=key).read()
assert old == bytes(i % 251 for i in range(10_000))
print("ok: the wheel writes and reads with no HDF5 and no Zstandard installed")
