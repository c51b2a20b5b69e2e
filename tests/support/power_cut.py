"""Undoes what a power cut could lose: power_cut.py LOG, with the fault injector's log.

Every write that its own rank did not go on to sync becomes zeros, as if each rank had a node and a
page cache to itself. Prints the number of bytes lost.
"""

import os
import sys
from collections import defaultdict


def unsynced_writes(log):
    writes = defaultdict(list)
    began = {}
    with open(log) as lines:
        for number, line in enumerate(lines):
            rank, function, path, *details = line.rstrip("\n").split("\t")
            if function == "write":
                writes[rank, path].append((number, int(details[0]), int(details[1])))
            elif function == "began":
                began[rank, path] = number
            elif function in ("fsync", "syncfs"):
                for key in writes:
                    if key == (rank, path) or (function == "syncfs" and key[0] == rank):
                        writes[key] = [each for each in writes[key] if each[0] > began[rank, path]]
            elif function.startswith("rename"):
                for writer, old in list(writes):
                    if f"{old}/".startswith(f"{path}/"):
                        writes[writer, details[0] + old[len(path) :]] = writes.pop((writer, old))
    return writes


def cut_power(log):
    lost = 0
    for (_, path), ranges in unsynced_writes(log).items():
        if not ranges or not os.path.isfile(path):
            continue
        end = os.path.getsize(path)
        with open(path, "r+b") as file:
            for _, offset, size in ranges:
                file.seek(offset)
                lost += file.write(bytes(max(0, min(size, end - offset))))
    os.remove(log)
    return lost


if __name__ == "__main__":
    print(cut_power(sys.argv[1]))
