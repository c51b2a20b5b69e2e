"""The tests that need Zarr 2. test_fsspec.py runs them in a process that finds it first."""

import os
import pickle
import shutil

import pytest
import simeck_mpi
import zarr
from conftest import fail_reads_of, program

KEY = {"key": "my.key"}
URLS = ["simeck://g[1].zarr::d.h5", "simeck://d.h5/g[1].zarr"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    assert zarr.__version__.startswith("2.")
    monkeypatch.chdir(tmp_path)
    for name, value, written in (("g[1].zarr", 5, 2), ("g1.zarr", 9, 4)):
        group = zarr.open_group(f"d/{name}", mode="w")
        group.zeros("scalar", shape=())[()] = value
        group.zeros("row", shape=4, chunks=2)[:written] = value
        group["row"].attrs["value"] = value
    # Reading this pushes everything else out of the cache.
    with open("d/ballast", "wb") as file:
        file.write(b"x" * 400_000)
    program("keygen", "-o", "my.key")
    program("encrypt", "d", "-k", "my.key", "--no-sync", "--chunk-size", "4K")


def open_arrays(url):
    group = zarr.open(url, mode="r", storage_options=KEY)
    return group["scalar"], group["row"]


def assert_reads_raise(error, scalar, row):
    for read in (lambda: scalar[()], lambda: row[:], lambda: dict(row.attrs)):
        with pytest.raises(error):
            read()


def empty_the_cache(files, url):
    with files.open("ballast" if "::" in url else "d.h5/ballast") as file:
        # Its last chunk also holds the small files.
        for _ in range(100):
            file.read(3000)


@pytest.mark.parametrize("url", URLS)
def test_a_name_with_brackets_is_no_pattern(url):
    scalar, row = open_arrays(url)
    assert (scalar[()], list(row[:]), dict(row.attrs)) == (5, [5, 5, 0, 0], {"value": 5})


@pytest.mark.parametrize("url", URLS)
def test_a_failing_disk_gives_no_fill_values(url):
    scalar, row = open_arrays(url)
    empty_the_cache(row.store.fs, url)
    fail_reads_of("d.h5")
    assert_reads_raise(simeck_mpi.ReadError, scalar, row)


@pytest.mark.parametrize("url", URLS)
def test_damage_gives_no_fill_values(url):
    scalar, row = open_arrays(url)
    empty_the_cache(row.store.fs, url)
    size = os.path.getsize("d.h5")
    with open("d.h5", "r+b") as file:
        file.write(bytes(size))
    assert_reads_raise(simeck_mpi.DamagedError, scalar, row)


@pytest.mark.parametrize("lost", ["d.h5", "my.key"])
def test_a_worker_that_lacks_a_file_gives_no_fill_values(lost):
    _, row = open_arrays(URLS[1])
    store = pickle.loads(pickle.dumps(row.store))
    os.remove(lost)
    with pytest.raises(simeck_mpi.ReadError, match=lost):
        store["row/0"]


def test_a_symlink_that_leads_outside_gives_no_fill_values():
    for name in ("scalar/0", "row/0", "row/.zattrs"):
        path = f"d/g[1].zarr/{name}"
        os.symlink(shutil.move(path, os.path.abspath(name.replace("/", "-"))), path)
    program("encrypt", "d", "-k", "my.key", "--no-sync", "--force")
    assert_reads_raise(simeck_mpi.ReadError, *open_arrays(URLS[0]))


def test_a_wrong_key_is_not_taken_for_an_absent_group():
    program("keygen", "-o", "other")
    with pytest.raises(simeck_mpi.WrongKeyError):
        zarr.open(URLS[1], mode="r", storage_options={"key": "other"})
