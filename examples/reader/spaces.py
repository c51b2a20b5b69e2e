"""The three spaces of format 3, which lie in one file or in the files of a set."""

from pathlib import Path

from .descriptor import Descriptor, find_descriptor, read_at

VOLUME_NAMES = {1: "data", 2: "parity"}


class Spaces:
    def __init__(self, descriptor: Descriptor, path: Path) -> None:
        """`path` is the file that the descriptor came from."""
        self.descriptor = descriptor
        self.main = path.with_name("catalogue.h5") if descriptor.role else path
        self.shifts: dict[Path, int] = {}

    def volume(self, space: int, number: int) -> Path:
        return self.main.with_name(f"{VOLUME_NAMES[space]}-{number:05}.h5")

    def read_file(self, path: Path, offset: int, length: int) -> bytes:
        if path not in self.shifts:
            found = find_descriptor(path) if path.exists() else None
            self.shifts[path] = found[1] if found else 0
        return read_at(path, offset + self.shifts[path], length)

    def read(self, space: int, offset: int, length: int) -> bytes:
        if space == 0:
            return self.read_file(self.main, offset, length)
        capacity, found = self.descriptor.capacities[space - 1], b""
        while len(found) < length:
            before, within = divmod(offset + len(found), capacity)
            found += self.read_file(
                self.volume(space, before + 1),
                self.descriptor.payload_offset + within,
                min(length - len(found), capacity - within),
            )
        return found


def open_spaces(path: Path) -> Spaces | None:
    """Gives None for what is not in format 3. In a set, the catalogue's name sorts first."""
    for file in sorted(path.glob("*.h5")) if path.is_dir() else [path]:
        if found := find_descriptor(file):
            return Spaces(found[0], file)
    return None
