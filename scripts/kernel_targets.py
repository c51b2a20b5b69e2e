"""Prints the kernels' speed targets beside the ratios in a file from `simeck-mpi bench`."""

import sys

import h5py  # type: ignore[import-not-found, import-untyped, unused-ignore]

BULK = 256 * 1024
CHACHA = ("chacha20", "openssl")

# What is timed, what it is divided by, the floor and the aim.
TARGETS = [
    (("simeck64/128", "lanes4"), CHACHA, 0.44, 0.44),
    (("simeck64/128", "sliced"), ("simeck64/128", "lanes4"), 2.0, 2.5),
    (("simeck64/128", "auto"), CHACHA, 0.9, 1.15),
    (("simeck32/64", "sliced"), ("simeck32/64", "lanes4"), 2.0, 2.5),
    (("simon64/128", "auto"), CHACHA, 0.7, 0.9),
    (("speck128/128", "auto"), CHACHA, 0.9, 1.0),
]

Speeds = dict[tuple[str, str, int], float]


def read_speeds(path: str) -> Speeds:
    """The best turn of each cipher, kernel and size, on `auto`'s ISA or else the fastest."""
    speeds: Speeds = {}
    chosen: Speeds = {}
    with h5py.File(path) as file:
        for row in file["bench"][:]:
            key = (row["cipher"].decode(), row["kernel"].decode(), int(row["size"]))
            speeds[key] = max(speeds.get(key, 0), float(row["best_bytes_per_second"]))
            if row["isa"] == b"auto":
                chosen[key] = float(row["best_bytes_per_second"])
    return speeds | chosen


def show(what: str, ratio: float, floor: float, aim: float) -> None:
    verdict = "aim met" if ratio >= aim else "floor met" if ratio >= floor else "MISSED"
    print(f"{what:<58}{ratio:6.3f}{floor:7.2f}{aim:6.2f}  {verdict}")


def main(path: str) -> None:
    speeds = read_speeds(path)
    print(f"\n{'best turns':<58}{'ratio':>6}{'floor':>7}{'aim':>6}")
    for timed, base, floor, aim in TARGETS:
        what = f"{' '.join(timed)} / {' '.join(base)}, 256 KiB"
        if (*timed, BULK) in speeds and (*base, BULK) in speeds:
            show(what, speeds[(*timed, BULK)] / speeds[(*base, BULK)], floor, aim)
        else:
            print(f"{what:<58}not measured")

    ratios = [
        (
            speeds[cipher, "auto", size] / speed,
            f"auto / {kernel}, the worst: {cipher}, {size} B",
        )
        for (cipher, kernel, size), speed in speeds.items()
        if kernel != "auto" and (cipher, "auto", size) in speeds
    ]
    if ratios:
        ratio, what = min(ratios)
        show(what, ratio, 0.9, 1.0)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: kernel_targets.py BENCH.h5")
    main(sys.argv[1])
