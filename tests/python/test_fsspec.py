"""fsspec's contract, with both forms of URL."""

import itertools
import os
import pickle
import subprocess
import sys
from pathlib import Path

import dask.bag
import dask.bytes
import dask.dataframe
import fsspec
import pandas
import pytest
import simeck_mpi
import xarray
import zarr
from conftest import pack, program

KEY = {"key": "my.key"}
NAMES = ["scan[1].txt", "scan1.txt", "a*b", "axb", "q?", "qq", "g[1]/x", "g[1]/s/y", "g1/x", "g1/z"]


@pytest.fixture(params=["chained", "relative", "absolute"])
def opened(request):
    """A file system, and what its names for the entries of `d` start with."""
    pack("d", {name: name.encode() for name in NAMES})
    if request.param == "chained":
        return fsspec.filesystem("simeck", fo="d.h5", **KEY), ""
    top = "d.h5/" if request.param == "relative" else f"{Path.cwd()}/d.h5/"
    return fsspec.filesystem("simeck", **KEY), top


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


def test_zarr_2():
    cases = Path(__file__).with_name("zarr2_cases.py")
    paths = {"PYTHONPATH": str(Path(sys.prefix).with_name("zarr2"))}
    paths["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # Zarr 3 has one.
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", cases]
    subprocess.run(command, env=os.environ | paths, check=True)


def test_an_exact_name_wins_over_a_pattern(opened):
    files, top = opened
    for name in NAMES:
        assert files.cat(top + name) == files.get_mapper(top)[name] == name.encode()
        assert files.cat([top + name]) == {top + name: name.encode()}
        files.get(top + name, "copy")
        assert Path("copy").read_text() == name
    assert files.glob(top + "scan[1].txt") == [top + "scan[1].txt"]
    assert files.glob(top + "g[1]/*") == [top + "g[1]/s", top + "g[1]/x"]
    assert files.glob(top + "a*b") == [top + "a*b", top + "axb"]
    assert files.cat(top + "scan[0-9].txt") == {top + "scan1.txt": b"scan1.txt"}
    with pytest.raises(FileNotFoundError):
        files.cat(top + "g[1]/z")

    files.get(top + "g[1]", "new", recursive=True)
    assert files_in("new") == {"x": "g[1]/x", "s/y": "g[1]/s/y"}
    os.mkdir("old")
    files.get(top + "g[1]", "old", recursive=True)
    files.get(top + "q?", "old")
    assert files_in("old") == {"g[1]/x": "g[1]/x", "g[1]/s/y": "g[1]/s/y", "q?": "q?"}


def test_a_list_of_urls_takes_exact_names():
    pack("d", {name: name.encode() for name in NAMES})
    for form in ("simeck://{}::d.h5", "simeck://d.h5/{}"):
        with fsspec.open_files([form.format("scan[1].txt"), form.format("q?")], **KEY) as found:
            assert [file.read() for file in found] == [b"scan[1].txt", b"q?"]


def test_it_answers_as_the_local_file_system_does(opened):
    files, top = opened
    local, there = fsspec.filesystem("file"), f"{Path.cwd()}/d/"

    def same(method, path, **more):
        ours = getattr(files, method)(top + path, **more)
        theirs = getattr(local, method)(there + path, **more)
        if isinstance(ours, list):
            ours = [name.removeprefix(top) for name in ours if name != top[:-1]]
            theirs = sorted(name.removeprefix(there) for name in theirs if name != there[:-1])
        assert ours == theirs, (method, path, more)

    for pattern in (
        "*",
        "*/",
        "**",
        "**/x",
        "**/s/*",
        "g*/**",
        "*/?",
        "s*.txt",
        "g1",
        "no",
        "qq/*",
    ):
        for depth in (None, 1, 2):
            same("glob", pattern, maxdepth=depth)
    for path, depth in itertools.product(("g1", "g*", "qq"), (None, 1, 2)):
        same("expand_path", path, recursive=True, maxdepth=depth)
    for path in ("", "g1", "qq", "none", "qq/none"):
        for method in ("exists", "lexists", "isfile", "isdir", "find", "du"):
            same(method, path)
    for method in ("size", "head", "tail", "read_text", "modified"):
        same(method, "scan1.txt")
    files.get(top or "/", "all", recursive=True)
    assert files_in("all") == files_in("d")
    for number, path in enumerate(("qq", "g1", "g1/", "g1/*", "ax*", "s*.txt")):
        for system, start, target in (
            (files, top, f"ours{number}"),
            (local, there, f"local{number}"),
        ):
            os.mkdir(target)
            system.get(start + path, target, recursive=True)
        assert files_in(f"ours{number}") == files_in(f"local{number}") != {}, path


def test_ranges_are_slices(opened):
    files, top = opened
    for start, end in itertools.product((None, -99, -3, 0, 2, 7, 99), repeat=2):
        assert files.cat_file(top + "scan1.txt", start, end) == b"scan1.txt"[start:end]


def test_a_glob_looks_names_up(opened, monkeypatch):
    files, top = opened
    monkeypatch.delattr(simeck_mpi.Container, "list")
    assert files.glob(top + "g[1]/s/y") == [top + "g[1]/s/y"]
    assert files.glob(top + "g1/none") == []


def test_symlinks_are_listed_and_no_pattern_enters_them():
    files = fsspec.filesystem("simeck", fo="study.h5", **KEY)
    assert files.glob("**/noise") + files.glob("*/noise") == ["raw/deep/noise"]
    assert files.glob("latest/*") == ["latest/noise"]
    assert files.lexists("broken") and not files.exists("broken")
    assert files.du("", total=False)["twin"] == Path("study/twin").stat().st_size


def test_files_of_one_name_size_and_time_are_told_apart():
    marks = []
    for content in (b"1", b"2"):
        pack("d", {"t": content})
        program("encrypt", "d/t", "-o", "t.h5", "-k", "my.key", "--force")
        for name in ("d.h5", "t.h5"):
            os.utime(name, (77, 77))
        for url in ("simeck://t::d.h5", "simeck://::t.h5", "simeck://d.h5/t", "simeck://t.h5"):
            files, path = fsspec.url_to_fs(url, **KEY)
            assert files.cat(path) == content
            assert files.checksum(path) == fsspec.url_to_fs(url, **KEY)[0].checksum(path)
            task = dask.bytes.read_bytes(url, **KEY)[1][0][0].key
            marks.append((files.checksum(path), files.ukey(path), hash(files), task))
    for first, second in zip(marks[:4], marks[4:], strict=True):
        assert all(a != b for a, b in zip(first, second, strict=True))


def test_a_file_system_survives_json_and_pickle(monkeypatch):
    chained = fsspec.get_filesystem_class("simeck")("study.h5", **KEY)
    local = fsspec.filesystem("simeck", **KEY)
    monkeypatch.chdir("/")
    for files, path in ((chained, "twin"), (local, "study.h5/twin")):
        assert files.from_json(files.to_json()).head(path, 2) == b"id"
        copy = pickle.loads(pickle.dumps(files))
        assert (copy, copy.head(path, 2)) == (files, b"id")


def test_a_list_of_chains_to_two_containers_is_refused():
    pack("a", {"t": b"a\n", "u": b"u\n"})
    pack("b", {"t": b"b\n"})
    for second in ("simeck://t::b.h5", "simeck://b.h5/t"):
        with pytest.raises(ValueError, match="write local ones as"):
            dask.bag.read_text(["simeck://t::a.h5", second], storage_options=KEY)
    lines = dask.bag.read_text(["simeck://t::a.h5", "simeck://u::./a.h5"], storage_options=KEY)
    assert lines.compute(scheduler="sync") == ["a\n", "u\n"]


def test_containers_are_directories():
    os.mkdir("runs")
    for name in "ab":
        pack(name, {"t.csv": f"run\n{name}\n".encode()}, "-o", f"runs/{name}.h5")
    urls = [f"simeck://{Path.cwd()}/runs/a.h5/t.csv", "simeck://runs/b.h5/t.csv"]
    assert list(pandas.read_csv(urls[0], storage_options=KEY)["run"]) == ["a"]
    for source in (urls, "simeck://runs/*.h5/t.csv"):
        lines = dask.bag.read_text(source, storage_options=KEY).compute(scheduler="sync")
        assert lines == ["run\n", "a\n", "run\n", "b\n"]

    files = fsspec.filesystem("simeck", **KEY)
    assert files.isdir("runs") and files.isdir("runs/a.h5") and files.isfile("one.h5")
    assert not files.exists("runs/c.h5/t.csv")
    with pytest.raises(ValueError, match="in no container"):
        files.find("runs")
    with pytest.raises(simeck_mpi.DamagedError):
        files.cat("a/t.csv")
    # A container that the key does not open is never passed over.
    program("keygen", "-o", "other")
    program("encrypt", "a", "-o", "runs/c.h5", "-k", "other")
    for search in (lambda: files.glob("runs/*.h5/t.csv"), lambda: list(files.walk("runs/c.h5"))):
        with pytest.raises(simeck_mpi.WrongKeyError):
            search()


@pytest.mark.parametrize("as_list", [False, True])
def test_each_client_spans_containers(as_list, monkeypatch):
    for day, name in enumerate("ab"):
        os.mkdir(name)
        grid = xarray.Dataset({"rain": ("day", [day + 0.5])}, {"day": [day]})
        grid.to_netcdf(f"{name}/g.nc", engine="h5netcdf")
        grid.to_zarr(f"{name}/g.zarr", consolidated=False)
        grid.to_pandas().to_parquet(f"{name}/t.parquet")
        pack(name, {"t.csv": f"rain\n{day}.5\n".encode()}, "-o", f"run-{name}.h5")

    def urls(member):
        each = [f"simeck://{Path.cwd()}/run-{name}.h5/{member}" for name in "ab"]
        return each if as_list else each[0].replace("run-a", "run-*")

    zarr_options = {"storage_options": KEY, "consolidated": False}
    if not as_list:
        # After a glob, xarray passes the options on to Zarr, which refuses them.
        monkeypatch.setitem(fsspec.config.conf, "simeck", zarr_options.pop("storage_options"))
    with fsspec.open_files(urls("g.nc"), **KEY) as grids:
        with fsspec.open_files(urls("t.csv"), **KEY) as tables:
            by_pandas = pandas.concat(map(pandas.read_csv, tables))
        for found in (
            by_pandas,
            dask.dataframe.read_csv(urls("t.csv"), storage_options=KEY).compute(),
            dask.dataframe.read_parquet(urls("t.parquet"), storage_options=KEY).compute(),
            xarray.open_mfdataset(grids, engine="h5netcdf"),
            xarray.open_mfdataset(urls("g.zarr"), engine="zarr", backend_kwargs=zarr_options),
        ):
            assert list(found["rain"].to_numpy()) == [0.5, 1.5]
    arrays = fsspec.filesystem("simeck", **KEY).expand_path(urls("g.zarr/rain"))
    opened = [zarr.open(f"simeck://{each}", mode="r", storage_options=KEY) for each in arrays]
    assert [array[0] for array in opened] == [0.5, 1.5]


def test_few_containers_stay_open_and_a_replaced_one_is_noticed():
    pack("d", {"t": b"old"})
    files = fsspec.filesystem("simeck", **KEY)
    before = len(os.listdir("/proc/self/fd"))
    for number in range(20):
        os.link("d.h5", f"{number}.h5")
        assert files.cat(f"{number}.h5/t") == b"old"
    assert len(os.listdir("/proc/self/fd")) == before + 16
    assert files.cat("0.h5/t") == b"old"
    pack("d", {"t": b"new"}, "-o", "1.h5")
    with pytest.raises(simeck_mpi.ReadError, match="was replaced"):
        files.cat("1.h5/t")
