"""What the benchmarks of whole commands share."""

import argparse
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

MIB = 1 << 20
SOURCE = Path(__file__).resolve().parents[2]
BUILD = SOURCE / "build"
OURS = "-k key -q"
NOISE = "<(openssl enc -aes-128-ctr -K 00 -iv 00 </dev/zero 2>&-)"
Options = argparse.Namespace


def shell(line: str) -> str:
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", line], check=True, text=True, stdout=subprocess.PIPE
    )
    return done.stdout.strip()


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def race(
    title: str, lines: dict[str, str], options: Options, before: dict[str, str] | str
) -> dict[str, float]:
    """Gives each line's median seconds.

    `before` runs untimed before each line. A line that prints JSON is timed by its own word.
    """
    lines = {name: line for name, line in lines.items() if not any(map(name.count, options.skip))}
    if options.baseline:
        lines["baseline"] = next(iter(lines.values())).replace("simeck-mpi", options.baseline)
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in lines}
    for _ in range(options.repeat):
        for name in random.sample(list(lines), len(lines)):
            shell(before if isinstance(before, str) else before.get(name, before["simeck-mpi"]))
            cpu, start = cpu_seconds(), time.perf_counter()
            said = shell(lines[name])
            seconds = json.loads(said)["seconds"] if said else time.perf_counter() - start
            samples[name].append((seconds, cpu_seconds() - cpu))
    print(f"\n{title}: median (range) of {options.repeat}; CPU; both over the first line's")
    first, first_cpu = map(statistics.median, zip(*next(iter(samples.values())), strict=True))
    for name, pairs in samples.items():
        wall, cpus = zip(*pairs, strict=True)
        median, cpu = statistics.median(wall), statistics.median(cpus)
        print(
            f"  {name:26} {median:.3f} s ({min(wall):.3f} to {max(wall):.3f})"
            f"  {cpu:.2f} s  {median / first:.2f}  {cpu / first_cpu:.2f}",
            flush=True,
        )
    return {name: statistics.median(wall for wall, _ in pairs) for name, pairs in samples.items()}


def chill(path: str) -> str:
    return f"dd if={path} iflag=nocache count=0 status=none"


def peak(title: str, line: str) -> None:
    """`line` has TIME before each process whose peak memory counts."""
    timed = "sh -c '/usr/bin/time -f %M -o peak.${PMIX_RANK:-${PMI_RANK:-0}} \"$@\"' -"
    start = time.perf_counter()
    shell("rm -f peak.*; " + line.replace("TIME", timed))
    peaks = ", ".join(
        f"{int(path.read_text()) / 1024:.1f}" for path in sorted(Path().glob("peak.*"))
    )
    print(f"  {title:44} {peaks:>14} MiB  {time.perf_counter() - start:6.2f} s", flush=True)


def build_reader() -> str:
    """The library's example, which copies a container's plaintext to stdout on one thread."""
    example = SOURCE / "examples/library/read_in_place.cpp"
    shell(
        f"c++ -std=c++20 -O2 -I{SOURCE}/src/container/include {example} -o reader"
        f" -L{BUILD}/lib -lsimeck-container -Wl,-rpath,{BUILD}/lib"
    )
    return "./reader"


def make_tree(top: str, files: int, mixed: bool) -> None:
    """250 files a folder. Mixed sizes are log-normal around 4 KiB; the others are 100 bytes."""
    generator = random.Random(1)
    noise = generator.randbytes(8 * MIB)
    for i in range(files):
        folder = Path(top, f"group{i // 10_000}", f"folder{i // 250}")
        if i % 250 == 0:
            folder.mkdir(parents=True)
        size = int(generator.lognormvariate(8.3, 1.4)) if mixed else 100
        (folder / f"sample-{i}.dat").write_bytes(noise[:size])


def run_parts(about: str, parts: dict[str, Callable[[Options], None]]) -> None:
    """The command line of a benchmark. Each part runs in a scratch folder that has keys."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}")
    parser.add_argument("--dir", type=Path, default=BUILD, help="where to put the scratch files")
    parser.add_argument("--size", default="1G", help="of the one file (default: 1G)")
    parser.add_argument("--repeat", type=int, default=9)
    parser.add_argument("--skip", action="append", default=[], help="lines with this in their name")
    parser.add_argument("--baseline", default="", help="the full path of another build to time too")
    options = parser.parse_args()
    if not set(options.parts) <= set(parts) or options.repeat < 1:
        parser.error(f"the parts are {', '.join(parts)}, and --repeat is at least 1")
    os.environ["PATH"] = f"{BUILD}:{os.environ['PATH']}"
    if not shutil.which("simeck-mpi") or not shutil.which("age"):
        parser.error("run scripts/quickstart and 'scripts/setup bench' first")
    if not shutil.which("concryptor"):
        print("concryptor is not on the PATH, and is left out")
        options.skip.append("concryptor")
    if os.geteuid() == 0:
        os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    with tempfile.TemporaryDirectory(dir=options.dir.resolve(), prefix="bench-") as scratch:
        os.chdir(scratch)
        print(shell("simeck-mpi --version; echo age $(age --version); openssl version"))
        shell("simeck-mpi keygen -q -o key; (umask 77; age-keygen 2>/dev/null >age.key)")
        shell("age-keygen -y age.key >age.pub")
        for name in options.parts or parts:
            parts[name](options)
