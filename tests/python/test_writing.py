"""simeck_mpi.create, judged by the program."""

import errno
import gc
import io
import json
import os
import pickle
import random
import signal
import subprocess
import sys
import tarfile
import textwrap
import time
from pathlib import Path

import fsspec
import h5py
import numpy
import pandas
import pytest
import simeck_mpi
import zarr
from conftest import program, spoil

MIB = 1 << 20
KEY = {"key": "my.key"}


def restored(container, key="my.key"):
    """By the program, which must find nothing wrong. Gives each file's bytes."""
    said = subprocess.run(
        f"rm -rf back; simeck-mpi decrypt {container} -qk {key} -o back && "
        f"simeck-mpi verify {container} -qk {key} --against back",
        shell=True,
        stderr=subprocess.PIPE,
    )
    assert (said.returncode, said.stderr) == (0, b"")
    top = Path("back")
    if top.is_file():
        return top.read_bytes()
    return {str(f.relative_to(top)): f.read_bytes() for f in top.rglob("*") if f.is_file()}


def python(code, *launcher, **more):
    start = "import os, resource, signal, sys, simeck_mpi\n"
    command = [*launcher, sys.executable, "-c", start + textwrap.dedent(code)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **more)


def leftovers():
    return list(Path().glob("*.simeck-partial"))


@pytest.mark.parametrize(
    "options", [{}, {"compress": True, "parity": 2.5}, {"cipher": "AES-256-GCM"}]
)
def test_members_come_in_any_order_and_in_pieces_of_any_size(options):
    chance = random.Random(1)
    sizes = [0, 1, 262_143, 262_144, 262_145, 5 * MIB + 7, *range(0, 90_000, 3001)]
    files = {
        f"{chance.choice(['', 'z/', 'a/b/', 'a.b/é '])}{i}": chance.randbytes(size)
        for i, size in enumerate(chance.sample(sizes, len(sizes)))
    }
    files |= {"zeros": bytes(MIB), "text": b"row\n" * MIB, os.fsdecode(b"\xff\n"): b"odd"}
    with simeck_mpi.create("new.h5", **KEY, **options) as out:
        for name, content in files.items():
            with out.open(name) as member:
                while member.tell() < len(content):
                    piece = content[member.tell() :][: chance.choice([1, 999, 262_144, 3 * MIB])]
                    assert member.write(piece) == len(piece)
        assert not Path("new.h5").exists()
    assert restored("new.h5") == files
    assert not leftovers()
    container = simeck_mpi.Container("new.h5", **KEY)
    assert {name: container.open(name).read() for name in files} == files
    assert abs(container.stat("text").mtime_ns / 1e9 - time.time()) < 600
    assert [Path(each).stat().st_mode & 0o777 for each in ("back/z", "back/text")] == [0o700, 0o600]
    with h5py.File("new.h5") as structure:
        assert structure.attrs["cipher"].decode() == options.get("cipher", "simeck64/128").lower()
        assert ("parity" in structure or "more_parity" in structure) == ("parity" in options)
        assert (structure["data"].size < 9 * MIB) == ("compress" in options)
    program("reencrypt", "new.h5", "-k", "my.key", "--to-holders", "-o", "again.h5", "--verify")
    assert restored("again.h5") == files


def test_a_mount_shows_members_in_the_readers_own_group():
    with simeck_mpi.create("new.h5", **KEY) as out:
        out.open("z/b").write(b"first")
        out.open("a").write(b"second")
    if subprocess.run(["simeck-mpi", "mount", "new.h5", "view", "-k", "my.key"]).returncode == 5:
        pytest.skip("FUSE is not available")
    try:
        assert Path("view/z/b").read_bytes() + Path("view/a").read_bytes() == b"firstsecond"
        assert Path("view/a").stat().st_gid == os.getegid()
    finally:
        subprocess.run(["fusermount3", "-u", "view"], check=True)


def test_one_file_or_no_member_at_all(noise):
    with simeck_mpi.create("new.h5", **KEY, parity=20) as out:
        out.open().write(noise)
        for member in ("more", None):
            with pytest.raises(ValueError, match="either one file, or members"):
                out.open(member)
    assert restored("new.h5") == noise
    spoil("new.h5", 7)
    program("repair", "new.h5")
    with simeck_mpi.create("none.h5", **KEY):
        pass
    assert restored("none.h5") == {}


def test_the_real_clients_write():
    table = pandas.read_csv("study/tables/ids.csv")
    array = numpy.asfortranarray(numpy.load("study/raw/array.npy"))
    with simeck_mpi.create("new.h5", **KEY) as out:
        for name, write in {
            "t.csv": lambda member: table.to_csv(member, index=False),
            "t.csv.gz": lambda member: table.to_csv(member, index=False, compression="gzip"),
            "t.parquet": table.to_parquet,
            "a.npy": lambda member: numpy.save(member, array),
            "a.npz": lambda member: numpy.savez(member, a=array),
            "a.pickle": lambda member: pickle.dump(numpy.tile(array, 99), member, protocol=5),
        }.items():
            with out.open(name) as member:
                write(member)
        for mode in ("w", "w|gz"):
            with out.open(mode) as member, tarfile.open(fileobj=member, mode=mode) as archive:
                archive.add("study/tables/ids.csv", "ids")
        with io.TextIOWrapper(out.open("t.json")) as text:
            json.dump({"é": 1}, text)
        with out.open("h5") as member, pytest.raises(io.UnsupportedOperation, match="BytesIO"):
            member.seek(0)
    restored("new.h5")
    for read, name in ((pandas.read_csv, "csv"), (pandas.read_csv, "csv.gz")):
        assert read(f"back/t.{name}").equals(table)
    assert pandas.read_parquet("simeck://new.h5/t.parquet", storage_options=KEY).equals(table)
    assert numpy.array_equal(numpy.load("back/a.npy"), array)
    assert numpy.array_equal(numpy.load("back/a.npz")["a"], array)
    assert numpy.array_equal(
        pickle.loads(Path("back/a.pickle").read_bytes()), numpy.tile(array, 99)
    )
    for mode in ("w", "w|gz"):
        with tarfile.open(f"back/{mode}") as archive:
            assert pandas.read_csv(archive.extractfile("ids")).equals(table)
    assert json.loads(Path("back/t.json").read_text()) == {"é": 1}


def test_each_mpi4py_rank_writes_its_own():
    # Debian's MPICH has another name than the one that mpi4py's wheel looks for.
    os.symlink(mpi_library(), "libmpi.so.12")
    ran = python(
        """
        from mpi4py import MPI
        rank = MPI.COMM_WORLD.rank
        with simeck_mpi.create(f"rank{rank}.h5", key="my.key") as out, out.open("sum") as member:
            member.write(b"%d of %d" % (rank, MPI.COMM_WORLD.allreduce(1)))
        MPI.COMM_WORLD.barrier()
        """,
        *(os.environ["MPIRUN"], "-np", "2"),
        env=os.environ | {"MPI4PY_LIBMPI": mpi_library(), "LD_LIBRARY_PATH": os.getcwd()},
    )
    assert ran.returncode == 0, ran.stderr
    assert [restored(f"rank{rank}.h5") for rank in (0, 1)] == [
        {"sum": b"0 of 2"},
        {"sum": b"1 of 2"},
    ]


def mpi_library():
    """That of the program, and so of the launcher."""
    lines = subprocess.getoutput("ldd $(command -v simeck-mpi)").splitlines()
    return next(line.split()[2] for line in lines if "libmpi" in line)


def test_every_kind_of_key_is_admitted_and_a_public_one_is_enough():
    program("keygen", "--x25519", "-o", "lab")
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", "ssh"], check=True)
    recipients = [Path("lab.pub"), Path("ssh.pub").read_text()]
    with simeck_mpi.create("new.h5", recipient=recipients) as out:
        out.open().write(b"text")
    assert restored("new.h5", "lab") == restored("new.h5", "ssh") == b"text"
    assert b"lab.pub" in program("info", "new.h5", "-k", "lab")
    with pytest.raises(ValueError, match="is a public key"):
        simeck_mpi.open("new.h5", key="lab.pub")

    with simeck_mpi.create("all.h5", key=["my.key", "lab"], passphrase_file="phrase") as out:
        out.open().write(b"text")
    for way in (KEY, {"key": "lab"}, {"passphrase": "correct horse"}):
        assert simeck_mpi.open("all.h5", **way).read() == b"text"
    Path("team").write_text(Path("ssh.pub").read_text() + "and bob\n")
    with pytest.warns(UserWarning, match="line 2 of 'team'"):
        simeck_mpi.create("team.h5", recipient="team").commit()


@pytest.mark.parametrize(
    "path, options, kind, words",
    [
        ("new.h5", {}, TypeError, "give recipient"),
        ("new.h5", {"recipient": []}, TypeError, "give recipient"),
        ("new.h5", {"recipient": "my.key"}, ValueError, "holds a secret key"),
        ("new.h5", {"recipient": "absent.pub"}, FileNotFoundError, "absent.pub"),
        ("new.h5", {"passphrase": "short"}, ValueError, "allow_weak"),
        ("new.h5", KEY | {"cipher": "simeck32/64"}, ValueError, "too weak.*allow_weak"),
        ("new.h5", KEY | {"cipher": "rot13"}, ValueError, "unknown cipher"),
        ("new.h5", KEY | {"parity": 51}, ValueError, "from 0 to 50"),
        ("new.h5", KEY | {"parity": float("nan")}, ValueError, "from 0 to 50"),
        ("new.h5", KEY | {"parity": True}, TypeError, "in percent"),
        ("study.h5", KEY, FileExistsError, "force"),
        ("my.key", KEY | {"force": True}, ValueError, "is the key file"),
        ("phrase", {"passphrase_file": "./phrase", "force": True}, ValueError, "is the key file"),
        (".", KEY | {"force": True}, ValueError, "is a directory"),
        ("/dev/null", KEY | {"force": True}, ValueError, "is a device"),
        ("", KEY, ValueError, "is empty"),
        ("absent/new.h5", KEY, FileNotFoundError, "absent"),
        ("memory://new.h5", KEY, ValueError, "local path"),
    ],
)
def test_a_wrong_request_changes_nothing(path, options, kind, words):
    before = {each: each.is_file() and each.read_bytes() for each in Path().iterdir()}
    with pytest.raises(kind, match=words):
        simeck_mpi.create(path, **options)
    assert {each: each.is_file() and each.read_bytes() for each in Path().iterdir()} == before


def test_a_wrong_name_is_refused_at_once_and_costs_nothing():
    with simeck_mpi.create("new.h5", **KEY) as out:
        out.open("./a//b").write(b"first")
        for name, words in {
            "a/b": "written already",
            "a/./b": "written already",
            "a": "is a directory",
            "a/b/c": "inside a file",
            "../x": "has '..'",
            "x/../y": "has '..'",
            "/x": "starts with a slash",
            "x/": "names no file",
            "x/.": "names no file",
            "": "names no file",
            "x\0": "NUL",
            "x" * 256: "255 bytes",
            "x/" * 2047 + "xx": "4,095 bytes",
        }.items():
            with pytest.raises(ValueError, match=words):
                out.open(name)
        out.open("a/" + "x" * 255).write(b"last")
    assert restored("new.h5") == {"a/b": b"first", "a/" + "x" * 255: b"last"}


def test_a_member_is_whole_or_absent(noise):
    with simeck_mpi.create("new.h5", **KEY) as out:
        for name in ("retried", "given/up"):
            with pytest.raises(KeyError), out.open(name) as member:
                member.write(noise)
                raise KeyError
            if name == "retried":
                out.open(name).write(b"second try")
        with pytest.raises(ValueError, match="has '..'"), out.open("closed") as member:
            member.close()
            out.open("../next")
    assert restored("new.h5") == {"retried": b"second try", "closed": b""}
    assert not Path("back/given").exists()

    with pytest.raises(ValueError, match="lost its one file"):  # noqa: SIM117
        with simeck_mpi.create("lone.h5", **KEY) as out, pytest.raises(KeyError), out.open():
            raise KeyError
    with pytest.raises(ValueError, match="'a' in 'text.h5' is still open"):  # noqa: SIM117
        with simeck_mpi.create("text.h5", **KEY) as out:
            text = io.TextIOWrapper(out.open("a"))
            text.write("this waits in a buffer")
            with pytest.raises(ValueError, match="still open"):
                out.open("b")
    with pytest.raises(ValueError, match="was discarded"):
        text.close()
    assert not Path("lone.h5").exists() and not Path("text.h5").exists() and not leftovers()


def test_an_older_file_outlasts_an_exception_and_a_forgotten_commit(noise):
    old = Path("study.h5").read_bytes()
    with pytest.raises(KeyError), simeck_mpi.create("study.h5", **KEY, force=True) as out:
        out.open("a").write(noise)
        raise KeyError
    with pytest.warns(UserWarning, match="never committed"):
        simeck_mpi.create("study.h5", **KEY, force=True).open("a").write(noise)
        gc.collect()
    assert Path("study.h5").read_bytes() == old and not leftovers()


WRITE = """
    with simeck_mpi.create("study.h5", key="my.key", force=True, parity=5) as out:
        out.open("a").write(b"PLAINTEXT" * 1_000_000)
"""


@pytest.mark.parametrize("call", ["direct", "write", "sync", "rename"])
@pytest.mark.parametrize("fault", ["KILL", "ENOSPC"])
def test_an_older_file_outlasts_a_kill_and_a_full_disk_at_any_step(call, fault):
    old = Path("study.h5").read_bytes()
    injector = Path(os.environ["BUILD"], "tests/libfault_injector.so")
    faulty = os.environ | {
        "LD_PRELOAD": str(injector),
        "FAULT_HOST": os.path.realpath(sys.executable),
    }
    for number in range(1, 99):
        rule = f"{call} */data {number}{'+' * (fault != 'KILL')} {fault}"
        ran = python(WRITE, env=faulty | {"FAULT": rule})
        if ran.returncode == 0:
            break
        assert Path("study.h5").read_bytes() == old
        if ran.returncode == -signal.SIGKILL:
            assert not any(b"PLAINTEXT" in each.read_bytes() for each in leftovers()[0].iterdir())
        else:
            assert "OSError: [Errno 28]" in ran.stderr and not leftovers()
    # Only some file systems take direct writes.
    assert number > 1 or call == "direct"
    assert restored("study.h5") == {"a": b"PLAINTEXT" * 1_000_000} and not leftovers()


def test_a_write_that_failed_cannot_be_passed_over():
    ran = python("""
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, -1))
        with simeck_mpi.create("new.h5", key="my.key") as out:
            try:
                out.open("a").write(bytes(99 << 20))
            except OSError as error:
                print(error.errno)
            resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
    """)
    assert int(ran.stdout) == errno.EFBIG and "since a write failed" in ran.stderr
    assert not Path("new.h5").exists() and not leftovers()


def test_an_interrupted_write_cannot_be_passed_over():
    ran = python("""
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with simeck_mpi.create("new.h5", key="my.key") as out, out.open("a") as member:
            try:
                member.write("text")
            except TypeError:
                data = bytes(1 << 30)
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.02)
                member.write(data)
            except KeyboardInterrupt:
                print("caught")
    """)
    assert ran.stdout == "caught\n" and "was discarded" in ran.stderr
    assert not Path("new.h5").exists() and not leftovers()


def test_small_members_in_any_order_take_few_descriptors_and_one_pass():
    chance = random.Random(1)
    files = {f"{i % 97}/{i}": chance.randbytes(3000) for i in chance.sample(range(6000), 6000)}
    with simeck_mpi.create("new.h5", **KEY) as out:
        for name, content in files.items():
            out.open(name).write(content)
    on_two = '"$MPIRUN" -np 2 simeck-mpi'
    jobs = f"""ulimit -n 256
        {on_two} decrypt new.h5 -k my.key -o two &&
        {on_two} verify new.h5 -k my.key --against two"""
    subprocess.run(jobs, shell=True, check=True)
    assert {name: Path("two", name).read_bytes() for name in files} == files

    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    before = bytes_read()
    program("reencrypt", "new.h5", "-k", "my.key", "--to-holders", "-o", "again.h5")
    assert 18_000_000 < bytes_read() - before < 2 * 18_000_000
    assert restored("again.h5") == files


def test_a_forked_child_can_neither_finish_nor_spoil_it():
    ran = python("""
        with simeck_mpi.create("new.h5", key="my.key") as out:
            with out.open("a") as member:
                member.write(b"1" * 5_000_000)
                for act in (lambda: member.write(b"child"), sys.exit, out.discard, member.close):
                    if os.fork() == 0:
                        act()
                        member.close()
                        break
                    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
                    assert not os.path.exists("new.h5")
                else:
                    os.chdir("/")
                    member.write(b"2")
    """)
    assert ran.stdout.split() == ["1", "0", "0", "1"], ran.stderr
    assert ran.stderr.count("ValueError") == ran.stderr.count("belongs to the process") == 2
    assert restored("new.h5") == {"a": b"1" * 5_000_000 + b"2"}


def test_two_writers_of_one_name_do_not_meet():
    with simeck_mpi.create("new.h5", **KEY) as out:
        with pytest.raises(ValueError, match="another job is writing"):
            simeck_mpi.create("new.h5", **KEY)
        with pytest.raises(TypeError, match="one process"):
            pickle.dumps(out)
        out.open().write(b"first")
    assert restored("new.h5") == b"first"


def test_memory_does_not_grow_and_no_mpi_or_hdf5_is_loaded():
    ran = python("""
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        piece = os.urandom(1 << 20)
        with simeck_mpi.create("new.h5", key="my.key") as out, out.open() as member:
            start = peak()
            for _ in range(300):
                member.write(piece)
        maps = open("/proc/self/maps").read()
        print(peak() - start, "hdf5" in maps or "libmpi" in maps)
    """)
    growth, has_loaded = ran.stdout.split()
    assert int(growth) < 100 * 1024 and has_loaded == "False"
    # Its table has outgrown the room that was left for it, so some chunks were moved.
    program("verify", "new.h5", "-k", "my.key")
    assert simeck_mpi.open("new.h5", **KEY).size == 300 * MIB


@pytest.mark.parametrize(
    "url",
    ["simeck://study.h5/t", "simeck://new.h5/t", "simeck://t::study.h5", "simeck://t::new.h5"],
)
@pytest.mark.parametrize("options", [KEY, {}, {"recipient": "lab.pub"}])
def test_writing_through_a_url_names_create(url, options):
    options = {"simeck": options} if "::" in url else options
    for write in (
        lambda: pandas.DataFrame({"a": [1]}).to_csv(url, storage_options=options),
        lambda: fsspec.open(url, "wb", **options).open(),
        lambda: zarr.open_group(url, mode="w", storage_options=options),
    ):
        with pytest.raises((OSError, TypeError), match=r"simeck_mpi\.create"):
            write()
