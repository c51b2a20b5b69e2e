"""Mending the body of a format 3 container by its Reed-Solomon parity."""

from typing import Any

import numpy as np

from .basics import checksum, is_summed, up
from .descriptor import Kind
from .spaces import Spaces


def multiplication_table() -> Any:
    """For GF(2^8), in which adding and subtracting are both XOR."""
    table, doubled = np.zeros((256, 256), np.uint8), np.arange(256)
    for bit in range(8):
        table[np.arange(256) >> bit & 1 == 1] ^= doubled.astype(np.uint8)
        doubled = doubled << 1 ^ (doubled >> 7) * 0x11D
    return table


TIMES = multiplication_table()
INVERSE = (TIMES == 1).argmax(axis=1)


def solve(equations: list[Any]) -> list[bytes]:
    """Each equation is its coefficients and then its bytes. A Cauchy matrix needs no pivoting."""
    for i in range(len(equations)):
        pivot = TIMES[INVERSE[equations[i][i]]][equations[i]]
        equations = [pivot if j == i else e ^ TIMES[e[i]][pivot] for j, e in enumerate(equations)]
    return [bytes(equation[len(equations) :]) for equation in equations]


class Parity:
    def __init__(self, spaces: Spaces) -> None:
        self.spaces = spaces
        self.descriptor = spaces.descriptor

    def block(self, group: int, row: int, column: int) -> bytes:
        d = self.descriptor
        start = ((group * d.k + column) * d.rows + row) * d.block
        length = max(0, min(d.block, d.body.length - start))
        return self.spaces.read(d.body.space, d.body.offset + start, length).ljust(d.block, b"\0")

    def cell(self, group: int, row: int, j: int) -> bytes | None:
        """Gives None for a damaged cell."""
        d = self.descriptor
        size = d.block + up(8 * d.k + 8, 512)
        start, cell = (group * d.m + j) * up(d.rows * size, 4096) + row * size, b""
        for part in d.of_kind(Kind.PARITY):
            length = max(0, min(size - len(cell), part.length - start))
            cell += self.spaces.read(part.space, part.offset + start, length)
            start = max(0, start - part.length)
        return cell if is_summed(cell, d.salt ^ ((group * d.rows + row) * d.m + j)) else None

    def mended_row(self, group: int, row: int) -> list[bytes]:
        """A row that has lost too much comes back as it is."""
        k, size = self.descriptor.k, self.descriptor.block
        blocks = [self.block(group, row, c) for c in range(k)]
        cells = {j: cell for j in range(self.descriptor.m) if (cell := self.cell(group, row, j))}
        if not cells:
            return blocks
        sums = next(iter(cells.values()))[size:]
        wrong = [c for c in range(k) if sums[8 * c :][:8] not in (checksum(blocks[c]), bytes(8))]
        if len(wrong) > len(cells):
            return blocks
        equations = []
        for j in list(cells)[: len(wrong)]:
            weights = INVERSE[(k + j) ^ np.arange(k)].astype(np.uint8)
            rest = np.frombuffer(cells[j][:size], np.uint8)
            for c in set(range(k)) - set(wrong):
                rest = rest ^ TIMES[weights[c]][np.frombuffer(blocks[c], np.uint8)]
            equations.append(np.concatenate([weights[wrong], rest]))
        for c, block in zip(wrong, solve(equations), strict=True):
            blocks[c] = block
        return blocks

    def read(self, offset: int, length: int) -> bytes:
        """These bytes of the body, as far as they can be mended."""
        d, found = self.descriptor, b""
        for number in range(offset // d.block, up(offset + length, d.block) // d.block):
            column, row = divmod(number, d.rows)
            found += self.mended_row(column // d.k, row)[column % d.k]
        return found[offset % d.block :][:length]
