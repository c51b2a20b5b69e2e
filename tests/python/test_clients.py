"""The libraries that people read their data with."""

import errno
import re
import tarfile
from pathlib import Path

import dask.array
import dask.bag
import fsspec
import h5py
import numpy
import pandas
import pytest
import simeck_mpi
import xarray
import zarr
from conftest import program, spoil

OPTIONS = {"simeck": {"key": "my.key"}}


@pytest.fixture
def files():
    return fsspec.filesystem("simeck", fo="study.h5", key="my.key")


def test_the_manuals_examples_run():
    docs = Path(__file__).parents[2] / "docs"
    page = (docs / "guide/read-in-place.md").read_text()
    page += (docs / "reference/python.md").read_text()
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    with h5py.File("study/raw/run7.h5") as plain:
        assert numpy.array_equal(names["frame"], plain["temperature"][77])
    assert names["ids"].equals(pandas.read_csv("study/tables/ids.csv"))
    assert names["grid"].identical(xarray.open_dataset("study/grid.nc"))


def test_the_guides_results_are_written():
    program("keygen", "--x25519", "-o", "lab")
    page = (Path(__file__).parents[2] / "docs/guide/write-results.md").read_text()
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    url = f"simeck://{Path.cwd()}/results.h5/tables/means.csv"
    rain = [1.5, 0.25]
    assert list(pandas.read_csv(url, storage_options={"key": "lab"})["rain"]) == rain
    model = simeck_mpi.Container("model.h5", key="lab")
    assert list(h5py.File(model.open("run.h5"))["rain"]) == rain
    assert list(xarray.open_dataset(model.open("grid.nc"))["rain"]) == rain


def test_h5py(study):
    with h5py.File(study.open("raw/run7.h5")) as ours, h5py.File("study/raw/run7.h5") as plain:
        for name in ("temperature", "packed"):
            assert numpy.array_equal(ours[name][:], plain[name][:])
            assert numpy.array_equal(ours[name][3::7, 5], plain[name][3::7, 5])


def test_h5py_passes_damage_on():
    program("encrypt", "study/raw/run7.h5", "-o", "run.h5", "-k", "my.key", "--chunk-size", "4K")
    spoil("run.h5", 300_000)
    with h5py.File(simeck_mpi.open("run.h5", key="my.key")) as run:
        assert run["temperature"][0].shape == (32, 32)
        with pytest.raises(simeck_mpi.DamagedError):
            run["temperature"][:]


def test_numpy(study, noise):
    plain = numpy.load("study/raw/array.npy")
    assert numpy.array_equal(numpy.load(study.open("raw/array.npy")), plain)
    array = numpy.empty((100, 100))
    assert study.open("raw/deep/noise").readinto(array) == array.nbytes
    assert array.tobytes() == noise[: array.nbytes]


def test_pandas(study):
    plain = pandas.read_csv("study/tables/more.csv")
    assert pandas.read_csv(study.open("tables/more.csv")).equals(plain)
    for name in ("more.csv", "packed.csv.gz"):
        url = f"simeck://tables/{name}::study.h5"
        assert pandas.read_csv(url, storage_options=OPTIONS).equals(plain)
    program("encrypt", "study/tables/more.csv", "-o", "more.h5", "-k", "my.key")
    assert pandas.read_csv("simeck://::more.h5", storage_options=OPTIONS).equals(plain)


def test_xarray(study):
    with xarray.open_dataset(study.open("grid.nc"), chunks={"day": 7}) as ours:
        assert ours.compute().identical(xarray.open_dataset("study/grid.nc"))
    url = "simeck://grid.nc::study.h5"
    with xarray.open_dataset(url, engine="h5netcdf", storage_options=OPTIONS) as ours:
        assert ours.identical(xarray.open_dataset("study/grid.nc"))


def test_zarr_and_dask():
    plain = zarr.open("study/grid.zarr", mode="r")["rain"][:]
    url = "simeck://grid.zarr::study.h5"
    group = zarr.open(url, mode="r", storage_options=OPTIONS)
    assert list(group) == ["rain"]
    assert numpy.array_equal(group["rain"][:], plain)
    array = dask.array.from_zarr(url, component="rain", storage_options=OPTIONS)
    assert numpy.array_equal(array.compute(), plain)


def test_zarr_gives_no_fill_values_for_damage():
    program("encrypt", "study/grid.zarr", "-o", "grid.h5", "-k", "my.key", "--chunk-size", "4K")
    spoil("grid.h5", 70_000)
    group = zarr.open("simeck://::grid.h5", mode="r", storage_options=OPTIONS)
    with pytest.raises(simeck_mpi.DamagedError):
        group["rain"][:]

    # This is how Zarr 2 asks for chunks.
    store = fsspec.get_mapper("simeck://::grid.h5", **OPTIONS)
    with pytest.raises(simeck_mpi.DamagedError):
        store.getitems(list(store), on_error="omit")
    assert list(store.fs.cat(["none", "zarr.json"], on_error="omit")) == ["zarr.json"]


@pytest.mark.parametrize(
    "url",
    ["simeck://::nest.h5", "simeck:///top::outer.h5", "simeck://nest.h5", "simeck://{}/nest.h5"],
)
def test_zarr_lists_nested_groups(url):
    zarr.open_group("outer/top", mode="w").create_group("sub").create_array("a", data=numpy.ones(3))
    program("encrypt", "outer", "-k", "my.key", "--no-sync")
    program("encrypt", "outer/top", "-o", "nest.h5", "-k", "my.key", "--no-sync")
    group = zarr.open(url.format(Path.cwd()), mode="r", storage_options=OPTIONS)
    assert sorted(name for name, _ in group.members(max_depth=None)) == ["sub", "sub/a"]


@pytest.mark.parametrize("url", ["simeck://tables/*.csv::study.h5", "simeck://study.h5/*/*.csv"])
def test_dask_in_other_processes(url):
    lines = dask.bag.read_text(url, blocksize=20_000, storage_options=OPTIONS)
    plain = "".join(path.read_text() for path in sorted(Path("study/tables").glob("*.csv")))
    assert "".join(lines.compute(scheduler="processes", num_workers=1)) == plain


@pytest.mark.parametrize("mode", ["r", "r|gz"])
def test_tarfile(study, mode):
    with tarfile.open(fileobj=study.open("tables.tar.gz"), mode=mode) as archive:
        found = {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}
    assert found == {f"tables/{p.name}": p.read_bytes() for p in Path("study/tables").iterdir()}


def test_fsspec_lists_and_copies(files, noise):
    assert files.ls("raw/", detail=False) == [
        "raw/array.npy",
        "raw/deep",
        "raw/ids",
        "raw/run7.h5",
    ]
    assert files.ls("/raw/deep/", detail=False) == ["/raw/deep/noise"]
    assert files.glob("**/*.npy") == ["raw/array.npy"]
    assert files.find("latest") == ["latest/noise"]
    assert {"loop", "broken", "raw/deep/noise"} <= set(files.find(""))
    assert files.isdir("empty") and files.isfile("raw/ids") and not files.exists("none")
    assert files.cat_file("raw/deep/noise", start=-9, end=-2) == noise[-9:-2]
    assert files.modified("twin").timestamp() == pytest.approx(Path("study/twin").stat().st_mtime)
    files.get("raw", "copy", recursive=True)
    assert Path("copy/deep/noise").read_bytes() == noise
    assert Path("copy/ids").read_bytes() == Path("study/twin").read_bytes()


def test_fsspec_refuses_every_change(files):
    for change in (
        lambda: files.open("new", "wb"),
        lambda: files.pipe("new", b"x"),
        lambda: files.put("phrase", "new"),
        lambda: files.touch("twin"),
        lambda: files.mkdir("new"),
        lambda: files.rmdir("empty"),
        lambda: files.rm("twin"),
        lambda: files.mv("twin", "new"),
        lambda: files.copy("twin", "new"),
    ):
        with pytest.raises(OSError) as caught:
            change()
        assert caught.value.errno == errno.EROFS


def test_fsspec_explains_a_wrong_url():
    with pytest.raises(FileNotFoundError, match="no container or set"):
        fsspec.open("simeck://twin::memory://study.h5", **OPTIONS)
    with pytest.raises(FileNotFoundError, match="no container .*twin'; a URL starts with one"):
        fsspec.open("simeck://twin", **OPTIONS).open()
    with pytest.raises(FileNotFoundError, match="leave the member out"):
        fsspec.filesystem("simeck", fo="one.h5", key="my.key").open("noise")


def test_fsspec_sees_a_container_that_was_replaced(files):
    program("encrypt", "study/tables", "-o", "study.h5", "-k", "my.key", "--force")
    newer = fsspec.filesystem("simeck", fo="study.h5", key="my.key")
    assert newer.exists("ids.csv")
    assert dask.base.tokenize(newer) != dask.base.tokenize(files)
