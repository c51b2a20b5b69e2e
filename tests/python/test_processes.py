"""Threads, forks, pickles, signals and memory."""

import multiprocessing
import pickle
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest
import simeck_mpi
from conftest import program, spoil


def reads_rightly(file, noise, seed):
    offsets = random.Random(seed).choices(range(len(noise)), k=300)
    return all(file.read_at(at, 5000) == noise[at : at + 5000] for at in offsets)


def use(file, container, files):
    return file.read(9), container.open("twin").read(2), files.cat_file("twin", end=2)


def test_threads_share_a_file(noise):
    file = simeck_mpi.open("one.h5", key="my.key")
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda seed: reads_rightly(file, noise, seed), range(8)))
        pieces = list(pool.map(file.read, [1000] * 1001))
    assert sorted(pieces) == sorted(noise[at : at + 1000] for at in range(0, len(noise), 1000))


def test_a_long_read_is_whole_or_fails():
    plain = random.Random(1).randbytes((41 << 20) + 3)
    with open("long", "wb") as file:
        file.write(plain)
    program("encrypt", "long", "-k", "my.key", "--no-sync")
    file = simeck_mpi.open("long.h5", key="my.key")
    assert (file.read_at(5) == plain[5:]) is True  # a diff of these would take minutes
    for position in (20 << 20, 1 << 20):  # in each thread's share
        spoil("long.h5", position)
        with pytest.raises(simeck_mpi.DamagedError):
            file.read()
        spoil("long.h5", position)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_among_reading_threads_keeps_the_file(noise):
    file = simeck_mpi.open("one.h5", key="my.key")
    done = threading.Event()

    def keep_reading():
        while not done.is_set():
            assert reads_rightly(file, noise, 0)

    def child():
        signal.alarm(60)
        sys.exit(not reads_rightly(file, noise, 0))

    with ThreadPoolExecutor(2) as pool:
        readers = [pool.submit(keep_reading) for _ in range(2)]
        try:
            for _ in range(10):
                process = multiprocessing.get_context("fork").Process(target=child)
                process.start()
                process.join()
                assert process.exitcode == 0
        finally:
            done.set()
        for reader in readers:
            reader.result()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_takes_files_containers_and_file_systems(method, study, noise, monkeypatch):
    file = study.open("raw/deep/noise")
    file.seek(77)
    files = fsspec.filesystem("simeck", fo="study.h5", passphrase_file="phrase")
    monkeypatch.chdir("/")
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(use, (file, study, files)).get(120) == (noise[77:86], b"id", b"id")
        with pytest.raises(simeck_mpi.MemberNotFoundError, match="has no"):
            pool.apply_async(study.stat, ("none",)).get(120)


def test_a_pickle_holds_a_keys_path_and_not_the_key(study):
    with open("my.key") as key:
        digits = key.read().split()[-1]
    for thing in (study, study.open("twin"), fsspec.open("simeck://twin::study.h5", key="my.key")):
        pickled = pickle.dumps(thing)
        assert b"my.key" in pickled
        assert digits.encode() not in pickled and bytes.fromhex(digits) not in pickled


def test_a_pickle_never_reads_on_in_another_container(study):
    pickles = [pickle.dumps(thing) for thing in (study, study.open("twin"))]
    program("encrypt", "study", "-k", "my.key", "--force", "--no-sync")
    for pickled in pickles:
        with pytest.raises(simeck_mpi.ReadError, match="was replaced"):
            pickle.loads(pickled)


def test_a_passphrase_is_neither_pickled_nor_shown():
    opened = fsspec.open("simeck://twin::study.h5", simeck={"passphrase": "correct horse"})
    files = opened.fs
    for thing in (opened, files, files.get_mapper(), files.container, files.open("twin")):
        with pytest.raises(TypeError, match="passphrase_file"):
            pickle.dumps(thing)
        assert "horse" not in repr(thing) + repr(vars(thing))
    assert "horse" not in files.to_json()
    files = fsspec.filesystem("simeck", passphrase="correct horse")
    assert files.cat_file("study.h5/twin", end=2) == b"id"
    with pytest.raises(TypeError, match="passphrase_file"):
        pickle.dumps(files)
    assert "horse" not in files.to_json() + repr(vars(files._locator))


@pytest.fixture(scope="module")
def large(originals, tmp_path_factory):
    """256 MiB of zeros."""
    plain = tmp_path_factory.mktemp("large") / "zeros"
    with open(plain, "wb") as file:
        file.truncate(256 << 20)
    program("encrypt", plain, "-k", originals / "my.key", "--no-sync")
    yield plain.with_suffix(".h5")
    plain.with_suffix(".h5").unlink()


def test_ctrl_c_stops_a_read_before_its_end(large):
    file = simeck_mpi.open(large, key="my.key")
    buffer = bytearray(b"x") * file.size

    def interrupt_once_begun(*_):
        if buffer[0] == 0:
            signal.setitimer(signal.ITIMER_PROF, 0)
            raise KeyboardInterrupt

    # The timer counts this process's CPU time, so a busy machine cannot make it late.
    usual = signal.signal(signal.SIGPROF, interrupt_once_begun)
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
    try:
        with pytest.raises(KeyboardInterrupt):
            file.readinto(buffer)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, usual)
    assert (buffer[0], buffer[-1], file.tell()) == (0, ord("x"), 0)


def test_memory_does_not_grow_with_what_is_read(large):
    code = """if True:
        import sys, simeck_mpi
        def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        file = simeck_mpi.open(sys.argv[1], key="my.key")
        before = peak()
        while file.read(50_000): pass
        print(file.tell(), peak() - before)"""
    done, grown_kib = map(int, subprocess.check_output([sys.executable, "-c", code, large]).split())
    assert done == 256 << 20
    assert grown_kib < 12 << 10
