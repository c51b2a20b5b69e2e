"""Containers in an object store, on a web server, in any file system, and in an open file."""

import concurrent.futures
import io
import multiprocessing
import os
import pickle
import random
import shutil
import sys
import traceback
import zipfile
from pathlib import Path

import dask.bag
import fsspec
import h5py
import numpy
import pandas
import pytest
import simeck_mpi
import xarray
import zarr
from conftest import places_of, program, spoil

sys.path.append(str(Path(os.environ["SOURCE"], "scripts")))
from lib import stores  # noqa: E402

MIB = 1 << 20


@pytest.fixture(scope="module", params=["s3", "http"])
def gateway(request, tmp_path_factory):
    if not stores.has_server():
        pytest.skip("rclone 1.65 or newer is not installed")
    top = tmp_path_factory.mktemp("served")
    with stores.serving(request.param, top) as started:
        started.top = top
        yield started


class Store:
    def __init__(self, gateway):
        self.gateway = gateway
        self.folder = gateway.top / "lab"

    def url(self, name):
        return self.gateway.url(f"lab/{name}")

    def open(self, name):
        return simeck_mpi.Container(
            self.url(name), key="my.key", storage_options=self.gateway.options
        )

    @property
    def options(self):
        return {"simeck": {"key": "my.key"}, self.gateway.kind: self.gateway.options}

    def take_traffic(self):
        """The requests and the bytes since the last call."""
        seen, self.gateway.requests = self.gateway.requests, []
        return len(seen), sum(size for _, _, size in seen)


@pytest.fixture
def store(gateway, monkeypatch):
    store = Store(gateway)
    shutil.rmtree(store.folder, ignore_errors=True)
    store.folder.mkdir()
    for name in ("study.h5", "one.h5"):
        shutil.copy(name, store.folder)
    gateway.fault, gateway.requests = "", []
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    return store


def encrypt_noise(output, *flags, sizes=(3 * MIB, MIB, 20 * MIB)):
    chance = random.Random(1)
    files = {name: chance.randbytes(size) for name, size in zip("abc", sizes, strict=True)}
    os.makedirs("noise", exist_ok=True)
    for name, content in files.items():
        Path("noise", name).write_bytes(content)
    program("encrypt", "noise", "-o", output, "-k", "my.key", "--no-sync", *flags)
    return files


def test_the_clients_read_through_a_chained_url(store, noise):
    def url(member):
        return f"simeck://{member}::{store.url('study.h5')}"

    table = pandas.read_csv(url("tables/ids.csv"), storage_options=store.options)
    assert table.equals(pandas.read_csv("study/tables/ids.csv"))
    grid = xarray.open_zarr(url("grid.zarr"), storage_options=store.options, consolidated=False)
    assert grid.identical(xarray.open_dataset("study/grid.nc"))
    lines = dask.bag.read_text(url("tables/*.csv"), storage_options=store.options)
    assert lines.count().compute(scheduler="processes", num_workers=2) == 6002
    with fsspec.open(f"simeck://::{store.url('one.h5')}", **store.options) as one:
        assert one.read() == noise
    with h5py.File(store.open("study.h5").open("raw/run7.h5")) as run:
        assert run["temperature"][77].shape == (32, 32)


@pytest.mark.parametrize(
    "name, flags",
    [("n.h5", []), ("n.h5", ["--archive", "--compress"]), ("n.set", ["--volume-size", "9M"])],
)
def test_a_member_takes_few_requests_however_it_is_read(store, name, flags):
    # Several threads would store compressed chunks in an order that differs from run to run.
    files = encrypt_noise(store.folder / name, "-t", "1", *flags)
    for piece in (-1, 10_000):
        member = store.open(name).open("b")
        assert b"".join(iter(lambda: member.read(piece), b"")) == files["b"]  # noqa: B023
        requests, size = store.take_traffic()
        assert requests <= 6 and MIB <= size < 2 * MIB

    member = store.open(name).open("c")
    store.take_traffic()
    assert member.read_at(7 * MIB + 5, 10) == files["c"][7 * MIB + 5 : 7 * MIB + 15]
    assert store.take_traffic()[1] <= MIB // 4 + 64 * 1024
    assert b"".join(iter(lambda: member.read(100_000), b"")) == files["c"]
    requests, size = store.take_traffic()
    assert requests <= 16 and size < 21 * MIB


def test_threads_and_a_forked_child_share_a_container(store):
    files = encrypt_noise(store.folder / "n.h5", "--chunk-size", "16K", "--compress")
    member = store.open("n.h5").open("c")
    places = random.Random(2).sample(range(20 * MIB), 60)

    def is_right(at):
        return member.read_at(at, 90_000) == files["c"][at : at + 90_000]

    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(not is_right(9)))
    child.start()
    with concurrent.futures.ThreadPoolExecutor(6) as threads:
        assert all(threads.map(is_right, places))
    child.join(60)
    assert child.exitcode == 0
    assert pickle.loads(pickle.dumps(member)).read() == files["c"]


def test_a_set_opens_by_any_name_and_only_the_volumes_that_are_needed(store):
    files = encrypt_noise(store.folder / "n.h5", "--volume-size", "3M", "--parity-volumes", "1")
    for name in ("n.h5", "n.h5/", "n.h5/catalogue.h5"):
        assert store.open(name).open("b").read() == files["b"]
    paths = {path.rpartition("/")[2] for _, path, _ in store.gateway.requests}
    assert {path for path in paths if path.startswith(("data-", "parity-"))} == {"data-00002.h5"}

    (store.folder / "n.h5/data-00002.h5").unlink()
    with pytest.warns(UserWarning) as caught:
        assert store.open("n.h5").open("b").read_at(0, 9) == files["b"][:9]
    assert "data-00002.h5' is missing" in str(caught[0].message)
    (store.folder / "n.h5/parity-00001.h5").unlink()
    with pytest.raises(simeck_mpi.DamagedError, match="is missing"):
        store.open("n.h5").open("b").read()


@pytest.mark.parametrize("fault", ["drop", "short", "refuse"])
@pytest.mark.parametrize("flags", [["--parity", "5"], ["--volume-size", "3M"]])
def test_a_failing_connection_is_no_damage(store, fault, flags, recwarn):
    files = encrypt_noise(store.folder / "n", *flags, sizes=(3 * MIB, MIB, 0))
    member = store.open("n").open("b")
    store.gateway.fault = fault
    for failing in (member.read, lambda: store.open("n")):
        with pytest.raises(simeck_mpi.ReadError):
            failing()
    store.gateway.fault = ""
    assert member.read() == files["b"]
    assert not [each for each in recwarn if each.category is UserWarning]


@pytest.mark.parametrize("fault", ["drop", "short", "refuse"])
def test_a_failing_connection_gives_zarr_no_fill_values(store, fault):
    plain = numpy.random.default_rng(1).random((8, 100_000))
    zarr.create_array("z", data=plain, chunks=(1, 100_000))
    program("encrypt", "z", "-o", store.folder / "z.h5", "-k", "my.key")
    array = zarr.open(f"simeck://::{store.url('z.h5')}", mode="r", storage_options=store.options)
    store.gateway.fault = fault
    with pytest.raises(simeck_mpi.ReadError):
        array[3]
    store.gateway.fault = ""
    assert numpy.array_equal(array[:], plain)


@pytest.mark.parametrize("new_size", [0, MIB, 3 * MIB])
def test_a_container_that_is_replaced_is_not_called_damaged(store, new_size):
    encrypt_noise(store.folder / "n.h5", sizes=(MIB, MIB, MIB))
    container = store.open("n.h5")
    saved = pickle.dumps(container)
    encrypt_noise(store.folder / "n.h5", "--force", sizes=[new_size] * 3)
    with pytest.raises(simeck_mpi.ReadError, match="replaced" if new_size else None):
        container.open("c").read()
    with pytest.raises(simeck_mpi.ReadError, match="replaced"):
        pickle.loads(saved)


def test_damage_is_called_damage_and_the_spare_stands_in(store, noise):
    spoil(store.folder / "one.h5", 900_000)
    with pytest.raises(simeck_mpi.DamagedError, match="damaged or was tampered"):
        store.open("one.h5").open().read()
    with open(store.folder / "study.h5", "r+b") as file:
        file.write(bytes(places_of("study.h5")["chunks"].start))
    with pytest.warns(UserWarning, match="is damaged in the first copy"):
        assert store.open("study.h5").open("raw/deep/noise").read() == noise
    os.truncate(store.folder / "one.h5", 500_000)
    with pytest.raises(simeck_mpi.DamagedError, match="cut short"):
        store.open("one.h5")


def test_what_cannot_be_read_there_gets_its_cure(store):
    for name in ("written-v1.h5", "file-v2.h5"):
        shutil.copy(Path(os.environ["DATA"], name), store.folder)
        with pytest.raises(ValueError, match="older format.*download it.*reencrypt"):
            store.open(name)
    for content in (b"", b"text\n" * 999):
        (store.folder / "other").write_bytes(content)
        with pytest.raises(simeck_mpi.DamagedError, match="is not a container"):
            store.open("other")
    with pytest.raises(FileNotFoundError, match="no container or set"):
        store.open("absent.h5")


def test_a_server_without_ranges_is_refused_and_no_token_is_shown(store):
    if store.gateway.kind == "s3":
        pytest.skip("this is about web servers")
    token = "s3" + "cr3t"
    container = store.open(f"study.h5?token={token}")
    for store.gateway.fault, words in (("ignore ranges", "range requests"), ("refuse", "503")):
        with pytest.raises(simeck_mpi.ReadError, match=words) as caught:
            container.open("raw/run7.h5").read()
        assert token not in "".join(traceback.format_exception(caught.value)) + repr(container)


def test_any_file_system_will_do(noise):
    fsspec.filesystem("memory").put("study.h5", "/lab/study.h5")
    with zipfile.ZipFile("both.zip", "w") as both:
        both.write("study.h5")
    for url in ("memory://lab/study.h5", "zip://study.h5::both.zip", "file://study.h5"):
        assert simeck_mpi.open(url, "raw/deep/noise", key="my.key").read() == noise
        with fsspec.open(f"simeck://raw/deep/noise::{url}", simeck={"key": "my.key"}) as member:
            assert member.read() == noise
    files = fsspec.filesystem("simeck", fo="memory://lab/study.h5", key="my.key")
    assert fsspec.AbstractFileSystem.from_json(files.to_json()).cat("raw/deep/noise") == noise
    with pytest.raises(TypeError, match="would go unused"):
        simeck_mpi.Container("study.h5", key="my.key", storage_options={"anon": True})


def test_an_open_file_will_do(noise):
    with open("study.h5", "rb", buffering=0) as raw, fsspec.open("study.h5") as opened:
        for file in (raw, opened, io.BytesIO(Path("study.h5").read_bytes())):
            container = simeck_mpi.Container(file, key="my.key")
            assert container.open("raw/deep/noise").read() == noise
            assert fsspec.filesystem("simeck", fo=file, key="my.key").isdir("raw")
            with pytest.raises(TypeError, match="cannot be pickled"):
                pickle.dumps(container)
        assert not raw.closed
        member = simeck_mpi.open(raw, "raw/run7.h5", key="my.key")
    with pytest.raises(simeck_mpi.ReadError, match="closed file"):
        member.read()
    with open("study.h5") as text, pytest.raises(TypeError, match="mode 'rb'"):
        simeck_mpi.Container(text, key="my.key")
    program("encrypt", "study/raw", "-o", "raw.set", "-k", "my.key", "--volume-size", "1M")
    with open("raw.set/catalogue.h5", "rb") as file, pytest.raises(ValueError, match="set's path"):
        simeck_mpi.open(file, "run7.h5", key="my.key").read()


def test_ctrl_c_in_a_request_stays_ctrl_c():
    class Interrupted(io.BytesIO):
        def read(self, _):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simeck_mpi.Container(Interrupted(b"x"), key="my.key")
