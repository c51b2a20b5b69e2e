import errno
import os
import pickle
import shutil
import subprocess
from pathlib import Path

import fsspec
import h5py
import numpy
import pytest
import simeck_mpi
import zarr
from conftest import fail_reads_of, places_of, program, spoil


def test_a_compressed_archive_reads_like_any_other(noise):
    program("encrypt", "study", "-o", "two.h5", "-k", "my.key", "--compress", "--archive")
    with simeck_mpi.Container("two.h5", key="my.key") as two:
        assert two.open("latest/noise").read() == noise
        assert two.open("tables/ids.csv").read() == Path("study/tables/ids.csv").read_bytes()
        with h5py.File(two.open("raw/run7.h5")) as run, h5py.File("study/raw/run7.h5") as plain:
            assert numpy.array_equal(run["temperature"][77], plain["temperature"][77])


def test_holes_read_as_zeros_and_the_spare_stands_in():
    Path("sparse").write_bytes(b"start")
    os.truncate("sparse", 9_000_000)
    program("encrypt", "sparse", "-k", "my.key", "--compress")
    with open("sparse.h5", "r+b") as file:
        file.write(bytes(8192))
    with pytest.warns(UserWarning, match="the other copy stands in"):
        assert simeck_mpi.open("sparse.h5", key="my.key").read() == Path("sparse").read_bytes()


def zero(container, part, length=16):
    offset = places_of(container)[part].start
    with open(container, "r+b") as file:
        file.seek(offset)
        file.write(bytes(length))


def test_a_damaged_index_gets_a_warning():
    zero("study.h5", "index/ciphertext")
    with pytest.warns(UserWarning, match="table or index"):
        simeck_mpi.Container("study.h5", key="my.key")


def test_version_2_is_read_and_its_spare_stands_in():
    for name in ("many-chunks-v2.h5", "test.key"):
        shutil.copyfile(Path(os.environ["DATA"], name), name)
    os.chmod("test.key", 0o600)
    program("decrypt", "many-chunks-v2.h5", "-k", "test.key", "-o", "old")
    zero("many-chunks-v2.h5", "index/ciphertext")
    with pytest.warns(UserWarning, match="table or index"):
        old = simeck_mpi.Container("many-chunks-v2.h5", key="test.key")
    assert old.open("a").read() == Path("old/a").read_bytes()


def test_a_set_reads_like_one_file(noise):
    program("encrypt", "study", "-o", "study.set", "-k", "my.key", "--volume-size", "1M")
    assert len(os.listdir("study.set")) > 3
    with simeck_mpi.Container("study.set", key="my.key") as volumes:
        assert volumes.open("raw/deep/noise").read() == noise
        assert pickle.loads(pickle.dumps(volumes)).open("latest/noise").read() == noise
    files = fsspec.filesystem("simeck", fo="study.set", key="my.key")
    assert files.cat("raw/deep/noise") == noise
    local = fsspec.filesystem("simeck", key="my.key")
    assert local.cat("*.set/raw/*/noise") == {"study.set/raw/deep/noise": noise}
    os.mkdir("plain")
    program("encrypt", "study", "-o", "plain/catalogue.h5", "-k", "my.key")
    assert local.cat("plain/catalogue.h5/raw/deep/noise") == noise


@pytest.mark.parametrize("is_set", [False, True])
def test_damage_that_parity_mends_gives_the_right_bytes_and_one_warning(noise, is_set):
    flags = ["--volume-size", "1M", "--parity-volumes", "1"] if is_set else ["--parity", "5"]
    program("encrypt", "study/raw/deep/noise", "-o", "safe", "-k", "my.key", *flags)
    for position in (5, 600_000):
        spoil("safe/data-00001.h5" if is_set else "safe", position)
    with pytest.warns(UserWarning) as caught, simeck_mpi.open("safe", key="my.key") as file:
        assert file.read(300_000) + file.read() == noise
        file.seek(0)
        assert file.read(9) == noise[:9]
    assert len(caught) == 1, [str(each.message) for each in caught]
    assert "parity has rebuilt" in str(caught[0].message)


def test_a_missing_volume_is_rebuilt_and_named(noise):
    flags = ["--volume-size", "1M", "--parity-volumes", "1"]
    program("encrypt", "study/raw/deep/noise", "-o", "safe", "-k", "my.key", *flags)
    os.remove("safe/data-00001.h5")
    with pytest.warns(UserWarning) as caught:
        assert simeck_mpi.open("safe", key="my.key").read() == noise
    assert ["data-00001.h5" in str(each.message) for each in caught] == [True, False]


def test_a_member_that_was_left_out_is_never_taken_for_an_absent_one():
    zarr.open("part/grid", mode="w", shape=(4,), chunks=(2,), dtype="u1")[:] = 7
    os.remove("part/grid/c/1")
    os.symlink("nowhere", "part/grid/c/1")
    job = ["simeck-mpi", "encrypt", "part", "-k", "my.key", "--dereference", "--keep-going"]
    assert subprocess.run(job, check=False).returncode == 6
    with pytest.warns(UserWarning, match="lacks 1 path"):
        part = simeck_mpi.Container("part.h5", key="my.key")
        options = {"simeck": {"key": "my.key"}}
        grid = zarr.open("simeck://grid::part.h5", mode="r", storage_options=options)
    assert [entry.name for entry in part.list("grid/c")] == ["0"]
    assert list(grid[:2]) == [7, 7]
    with pytest.raises(simeck_mpi.DamagedError, match="was left out"):
        grid[:]
    files = grid.store.fs.sync_fs
    for question in (files.exists, files.isfile, files.isdir, files.find, files.glob, part.glob):
        with pytest.raises(simeck_mpi.DamagedError, match="was left out"):
            question("grid/c/1")


def test_a_read_that_the_system_refuses_is_never_taken_for_an_absent_member():
    files = fsspec.filesystem("simeck", fo="study.h5", key="my.key")
    assert list(files.cat(["tables/ids.csv", "absent"], on_error="omit")) == ["tables/ids.csv"]
    fail_reads_of("study.h5")
    with pytest.raises(simeck_mpi.ReadError, match="input/output error") as caught:
        files.cat(["raw/deep/noise", "absent"], on_error="omit")
    assert not isinstance(caught.value, OSError)
    assert pickle.loads(pickle.dumps(caught.value)).errno == errno.EIO


def test_a_key_passphrase_that_is_not_needed_gets_a_warning():
    with pytest.warns(UserWarning, match="drop key_passphrase"):
        simeck_mpi.Container("study.h5", key="my.key", key_passphrase="words")


def test_a_named_pipe_is_shown_and_is_no_file():
    os.mkdir("pipes")
    os.mkfifo("pipes/pipe")
    program("encrypt", "pipes", "-k", "my.key")
    with simeck_mpi.Container("pipes.h5", key="my.key") as pipes:
        assert pipes.stat("pipe").kind == "fifo"
        with pytest.raises(ValueError, match="is a fifo, not a file"):
            pipes.open("pipe")
    files = fsspec.filesystem("simeck", fo="pipes.h5", key="my.key")
    assert files.info("pipe")["type"] == "other"
    assert files.exists("pipe")
    assert not files.isfile("pipe")
