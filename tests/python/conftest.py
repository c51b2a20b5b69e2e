"""One encrypted study, made by the real program. `run` puts that on the PATH."""

import contextlib
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import h5py
import numpy
import pandas
import pytest
import simeck_mpi
import xarray

CHUNK = 4096


def program(*words):
    done = subprocess.run(["simeck-mpi", *words], check=True, stdout=subprocess.PIPE)
    return done.stdout


def places_of(container):
    """By the Python of the other tests, which has what places.py needs."""
    script = Path(os.environ["SOURCE"], "tests/support/places.py")
    lines = subprocess.check_output([os.environ["PYTHON"], script, container]).decode().splitlines()
    return {name: range(int(first), int(end)) for name, first, end in map(str.split, lines)}


def spoil(container, position):
    """Flips a bit at a position in the data stream, which is not compressed."""
    places = places_of(container)
    chunk, inside = divmod(position, len(places["chunk/0"]))
    offset = places[f"chunk/{chunk}"][inside]
    with open(container, "r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 1]))


def pack(name, files, *flags):
    """Makes the directory `name`, whose files all have one time, and the container `name`.h5."""
    for path, content in files.items():
        file = Path(name, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        os.utime(file, (77, 77))
    program("encrypt", name, "-k", "my.key", "--no-sync", "--force", *flags)


def fail_reads_of(container):
    """From now on, this process's open descriptors of it give EIO."""
    # Nothing is mapped at the low addresses that a small container's offsets stand for.
    with open("/proc/self/mem", "rb") as unreadable:
        for number in os.listdir("/proc/self/fd"):
            with contextlib.suppress(FileNotFoundError):
                if os.path.samefile(f"/proc/self/fd/{number}", container):
                    os.dup2(unreadable.fileno(), int(number))


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    top = tmp_path_factory.mktemp("originals")
    study = top / "study"
    for folder in ("raw/deep", "tables", "empty"):
        (study / folder).mkdir(parents=True)
    random = numpy.random.default_rng(1)
    with h5py.File(study / "raw/run7.h5", "w") as run:
        run["temperature"] = random.random((80, 32, 32))
        run.create_dataset("packed", data=random.integers(9, size=(99, 99)), compression="gzip")
    numpy.save(study / "raw/array.npy", random.random((300, 7)))
    (study / "raw/deep/noise").write_bytes(random.bytes(1_000_003))
    for name in ("ids", "more"):
        table = pandas.DataFrame({"id": range(3000), "name": [f"{name} é{i}" for i in range(3000)]})
        table.to_csv(study / f"tables/{name}.csv", index=False)
    table.to_csv(study / "tables/packed.csv.gz", index=False)
    grid = xarray.Dataset({"rain": (("day", "x"), random.random((40, 500)))})
    grid.to_netcdf(study / "grid.nc", engine="h5netcdf")
    grid.to_zarr(study / "grid.zarr", encoding={"rain": {"chunks": (10, 500)}}, consolidated=False)
    with tarfile.open(study / "tables.tar.gz", "w:gz") as archive:
        archive.add(study / "tables", "tables")
    (study / os.fsdecode(b"odd \xff\n[1]")).write_text("odd")
    os.link(study / "tables/ids.csv", study / "twin")
    links = {"latest": "raw/deep", "raw/ids": "../tables/ids.csv", "loop": "loop"}
    for name, target in (links | {"out": "../my.key", "root": "/twin", "broken": "none"}).items():
        (study / name).symlink_to(target)

    (top / "phrase").write_text("correct horse\n")
    (top / "phrase").chmod(0o600)
    key = ("-k", top / "my.key")
    program("keygen", "-o", top / "my.key")
    program("encrypt", study, *key, "--passphrase-file", top / "phrase", "--no-sync")
    noise = study / "raw/deep/noise"
    program("encrypt", noise, "-o", top / "one.h5", *key, "--chunk-size", str(CHUNK), "--no-sync")
    return top


@pytest.fixture(autouse=True)
def own_folder(originals, tmp_path, monkeypatch):
    """Each test has copies that it may spoil, and the plaintext as `study`."""
    for name in ("study.h5", "one.h5", "my.key", "phrase"):
        shutil.copy(originals / name, tmp_path)
    (tmp_path / "study").symlink_to(originals / "study")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def study():
    with simeck_mpi.Container("study.h5", key="my.key") as container:
        yield container


@pytest.fixture
def noise():
    return Path("study/raw/deep/noise").read_bytes()
