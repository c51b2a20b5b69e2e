"""Files, entries, keys and errors."""

import errno
import importlib.metadata
import io
import os
import random
import stat
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
import simeck_mpi
from conftest import CHUNK, pack, program, spoil

DATA = Path(__file__).parents[1] / "data"


def test_the_package_has_the_programs_version_and_its_types():
    version = program("--version").split()[1].decode()
    assert simeck_mpi.__version__ == importlib.metadata.version("simeck-mpi") == version
    assert Path(simeck_mpi.__file__).with_name("py.typed").exists()


def test_reading_loads_no_mpi_and_no_hdf5():
    code = (
        "import simeck_mpi; simeck_mpi.open('one.h5', key='my.key').read();"
        "print(open('/proc/self/maps').read())"
    )
    maps = subprocess.check_output([sys.executable, "-c", code], text=True, env={})
    assert "simeck_mpi/_native" in maps
    assert not [name for name in ("libmpi", "libhdf5", "libgomp") if name in maps]


@pytest.mark.parametrize("where", [("one.h5",), ("study.h5", "raw/deep/noise")])
def test_a_file_acts_as_bytesio_does(where, noise):
    choose = random.Random(1)
    ours, model = simeck_mpi.open(*where, key=Path("my.key")), io.BytesIO(noise)
    assert ours.size == len(noise)
    for _ in range(1500):
        size = choose.choice([0, 1, CHUNK, choose.randrange(9000), choose.randrange(700_000)])
        whence = choose.randrange(3)
        move = -size if whence == io.SEEK_END else size
        assert ours.seek(move, whence) == model.seek(move, whence)
        assert ours.readline() == model.readline()
        assert ours.read(size) == model.read(size)
        assert ours.read_at(size, 99) == noise[size : size + 99]
        found, expected = bytearray(size), bytearray(size)
        assert ours.readinto(found) == model.readinto(expected)
        assert (found, ours.tell()) == (expected, model.tell())
    ours.seek(0)
    assert ours.read(10**30) == noise


def test_a_file_refuses_what_it_cannot_do(study):
    file = study.open("twin")
    assert (file.readable(), file.seekable(), file.writable()) == (True, True, False)
    for error, action in [
        (io.UnsupportedOperation, lambda: file.write(b"x")),
        (io.UnsupportedOperation, file.fileno),
        (ValueError, lambda: file.seek(-1)),
        (ValueError, lambda: file.seek(0, 7)),
        (ValueError, lambda: file.read_at(2**64)),
        (TypeError, lambda: file.read(1.5)),
        (BufferError, lambda: file.readinto(b"fixed")),
        (BufferError, lambda: file.readinto(memoryview(bytearray(8))[::2])),
    ]:
        with pytest.raises(error):
            action()
    assert file.tell() == 0


def test_the_last_to_close_lets_the_container_go():
    before = os.listdir("/proc/self/fd")
    with simeck_mpi.Container("study.h5", key="my.key") as container:
        file = container.open("twin")
    assert file.readline() == b"id,name\n"
    file.close()
    assert os.listdir("/proc/self/fd") == before
    for action in (file.read, container.list):
        with pytest.raises(ValueError, match="closed"):
            action()


def test_entries_are_as_they_were_on_disk(study):
    entries = list(study.walk())
    on_disk = [str(path.relative_to("study")) for path in Path("study").rglob("*")]
    assert sorted(entry.path for entry in entries) == sorted(on_disk)
    for entry in entries:
        path = Path("study", entry.path)
        status = path.lstat()
        assert entry.path in study
        assert entry == study.stat(entry.path, follow_symlinks=False)
        assert (entry.mode, entry.mtime_ns) == (stat.S_IMODE(status.st_mode), status.st_mtime_ns)
        if entry.kind == "symlink":
            assert entry.target == os.readlink(path)
        elif entry.kind != "directory":
            assert (entry.size, study.open(entry.path).read()) == (
                status.st_size,
                path.read_bytes(),
            )
    assert [entry.name for entry in study.list("raw")] == ["array.npy", "deep", "ids", "run7.h5"]
    assert "raw/none" not in study


@pytest.mark.parametrize(
    "pattern", ["*", "tables/*.csv", "**/*.h5", "raw/**/n?ise", "t[a-v]*", "odd*[[]1]", "no/*"]
)
def test_glob_agrees_with_pathlib(study, pattern):
    found = sorted(str(path.relative_to("study")) for path in Path("study").glob(pattern))
    assert study.glob(pattern) == found


def test_glob_takes_everything_below_or_only_directories(study):
    assert study.glob("raw/**") == sorted(entry.path for entry in study.walk("raw"))
    assert study.glob("raw/*/") == ["raw/deep"]


def test_glob_looks_an_exact_name_up(monkeypatch):
    pack("d", {"g[1]/scan[1]": b"", "g[1]/scan1": b"", "g1/scan1": b"", "*": b""})
    container = simeck_mpi.Container("d.h5", key="my.key")
    assert container.glob("*") == ["*", "g1", "g[1]"]
    assert container.glob("g[0-9]/scan[1]") == ["g1/scan1"]
    monkeypatch.delattr(simeck_mpi.Container, "list")
    assert container.glob("g[1]/scan[1]") == ["g[1]/scan[1]"]
    assert container.glob("g1/scan1") == ["g1/scan1"]
    assert container.glob("g1/none") == container.glob("g1/scan1/none") == []


def test_a_single_file_has_its_stored_time():
    pack("d", {"f": b"text"})
    program("encrypt", "d/f", "-o", "f.h5", "-k", "my.key", "--archive")
    entry = simeck_mpi.Container("f.h5", key="my.key").stat()
    assert (entry.size, entry.mtime_ns, entry.mode) == (4, 77 * 10**9, 0o600)


def test_only_copies_share_an_id(study):
    program("keygen", "-o", "other")
    program("rekey", "study.h5", "-k", "my.key", "--add-key", "other")
    assert simeck_mpi.Container("study.h5", key="other").id == study.id
    program("encrypt", "study", "-k", "my.key", "--force", "--no-sync")
    assert simeck_mpi.Container("study.h5", key="my.key").id != study.id


def test_symlinks_are_followed_only_inside(study, noise):
    assert study.open("latest/noise").read() == noise
    assert study.stat("latest/../ids").size == study.stat("twin").size
    for name, why in {
        "loop": "loop",
        "out": "out of",
        "root": "out of",
        "broken": "nowhere",
    }.items():
        with pytest.raises(simeck_mpi.MemberNotFoundError, match=why):
            study.open(name)


def test_each_kind_of_key_opens():
    program("keygen", "--x25519", "-o", "pair")
    program("encrypt", "phrase", "-o", "sent.h5", "-r", "pair.pub")
    lock = "openssl pkey -in pair -aes256 -passout pass:words -out locked"
    subprocess.run(lock.split(), check=True)
    with simeck_mpi.open("sent.h5", key="locked", key_passphrase="words") as file:
        assert file.read() == b"correct horse\n"
    with pytest.raises(ValueError, match="passphrase"):
        simeck_mpi.open("sent.h5", key="locked")
    for way in ({"passphrase": "correct horse"}, {"passphrase_file": "phrase"}):
        assert simeck_mpi.open("study.h5", "twin", **way).read(2) == b"id"


def test_a_weak_cipher_gets_a_warning():
    with pytest.warns(UserWarning, match="weak"):
        file = simeck_mpi.open(DATA / "simeck32-64.h5", key=DATA / "test.key")
    assert file.read() == bytes(i % 251 for i in range(10_000))


def test_each_failure_has_its_own_exception():
    program("keygen", "-o", "other")
    key = {"key": "my.key"}
    for kind, words, where, keys in [
        (simeck_mpi.WrongKeyError, "one.h5", ["one.h5"], {"key": "other"}),
        (simeck_mpi.DamagedError, "phrase", ["phrase"], key),
        (simeck_mpi.MemberNotFoundError, "has no 'none'", ["study.h5", "none"], key),
        (simeck_mpi.MemberNotFoundError, "has no", ["study.h5", "twin\0"], key),
        (FileNotFoundError, "none.h5", ["none.h5"], key),
        (FileNotFoundError, "none.key", ["one.h5"], {"key": "none.key"}),
        (IsADirectoryError, "name a file", ["study.h5", "raw"], key),
        (ValueError, "name one of its files", ["study.h5"], key),
        (ValueError, "single file", ["one.h5", "member"], key),
        (ValueError, "keygen", ["one.h5"], {"key": "phrase"}),
        (ValueError, "empty", ["one.h5"], {"passphrase": ""}),
        (ValueError, "larger than 1 MiB", ["one.h5"], {"passphrase_file": "/dev/zero"}),
        (TypeError, "give one of", ["one.h5"], {}),
        (TypeError, "give one of", ["one.h5"], key | {"passphrase": "both"}),
    ]:
        with pytest.raises(kind, match=words) as caught:
            simeck_mpi.open(*where, **keys)
        assert caught.type is kind
    assert issubclass(simeck_mpi.WrongKeyError, PermissionError)
    with pytest.raises(FileNotFoundError) as missing:
        simeck_mpi.open("study.h5", "none", **key)
    assert missing.value.errno == errno.ENOENT


def test_a_secret_in_the_wrong_place_is_not_shown():
    text = Path("my.key").read_text()
    digits = text.split()[-1]
    for keys in (
        {"key": text},
        {"key": digits},
        {"key": digits.encode()},
        {"passphrase": digits + "\udcff"},
        {"passphrase": [digits]},
    ):
        with pytest.raises((TypeError, ValueError, OSError)) as caught:
            simeck_mpi.open("one.h5", **keys)
        assert digits not in repr(caught.value) + "".join(traceback.format_exception(caught.value))


def test_damage_fails_only_the_reads_that_touch_it(noise):
    spoil("one.h5", 5 * CHUNK + 9)
    file = simeck_mpi.open("one.h5", key="my.key")
    assert file.read(5 * CHUNK - 1) == noise[: 5 * CHUNK - 1]
    for _ in range(2):
        with pytest.raises(simeck_mpi.DamagedError, match="simeck-mpi verify"):
            file.read(2)
    assert file.readline(1) == noise[5 * CHUNK - 1 : 5 * CHUNK]
    assert file.read_at(6 * CHUNK) == noise[6 * CHUNK :]
