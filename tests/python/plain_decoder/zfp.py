import itertools
import math
import re
import struct
from pathlib import Path

import numpy as np

from .bits import Bits, require
from .container import read_index

FORMAT = (Path(__file__).parents[3] / "docs" / "format.md").read_text()
ORDER = {
    int(rank): [int(cell) for cell in cells.split()]
    for rank, cells in re.findall(r"^(\d)-D:((?:\s+\d+\b(?!-))+)", FORMAT, re.MULTILINE)
}


def rank_of(shape):
    return max(1, sum(length > 1 for length in shape[:4]))


def limits_of(element, mode, parameters):
    """None if they leave no room for a block."""
    width = 8 * element.size
    header_bits = {32: 9, 64: 12}[width] if element.kind == 4 else 0
    min_bits, max_bits, max_planes, min_exponent = 0, 16658, width, -1074
    (real,) = struct.unpack_from("<d", parameters)
    words = struct.unpack("<IIIi", parameters)
    if mode == 11:
        min_bits = max_bits = max(math.floor(4 ** rank_of(element.shape) * real + 0.5), header_bits)
    elif mode == 12:
        max_planes = words[0]
    elif mode == 13:
        min_exponent = math.frexp(real)[1] - 1
    elif mode == 14:
        min_bits, max_bits, max_planes, min_exponent = words
    return (
        (min_bits, max_bits, min(max_planes, width), min_exponent)
        if max_bits >= max(header_bits, 1)
        else None
    )


class Zfp:
    def __init__(self, header):
        self.header = header
        self.width = 8 * header.size
        self.rank = rank_of(header.shape)
        self.cells = 4**self.rank
        self.floating, self.reversible = header.kind == 4, header.mode == 15
        self.exponent_bits = 8 if self.width == 32 else 11
        self.signed, self.unsigned, self.float = (np.dtype(f"{kind}{header.size}") for kind in "iuf")
        self.min_bits, self.max_bits, self.max_planes, self.min_exponent = limits_of(
            header, header.mode, header.parameters
        )

    def read_patches(self, bits, unit_cells):
        floats = np.array([np.nan, -np.nan, 1e20, 1.875 * 2.0**122], self.float)
        known = [self.header.fill % 2**self.width, self.header.keep % 2**self.width]
        known += floats.view(self.unsigned).tolist()
        patched = {}
        for _ in range(bits.read(2) + 1):
            source = bits.read(3)
            everywhere = bits.read(1)
            cells = [cell for cell in range(unit_cells) if everywhere or bits.read(1)]
            if source == 7:
                patched.update((cell, bits.read(self.width)) for cell in cells)
            else:
                patched.update(dict.fromkeys(cells, bits.read(self.width) if source == 6 else known[source]))
        return patched

    def read_block_header(self, bits):
        """Returns the number of planes, and the exponent if there is one."""
        planes, exponent = self.max_planes, None
        if self.floating:
            if not bits.read(1):
                return 0, 0
            if not (self.reversible and bits.read(1)):
                exponent = bits.read(self.exponent_bits) - (2 ** (self.exponent_bits - 1) - 1)
                planes = min(max(exponent - self.min_exponent + 2 * (self.rank + 1), 0), self.max_planes)
        if self.reversible:
            planes = bits.read(5 if self.width == 32 else 6) + 1
        return planes, exponent

    def read_planes(self, bits, planes, limit):
        def more():
            return bits.position < limit

        coefficients = [0] * self.cells
        n = 0
        for k in range(self.width - 1, self.width - 1 - planes, -1):
            for i in range(n):
                if more() and bits.read(1):
                    coefficients[i] |= 1 << k
            while n < self.cells and more() and bits.read(1):
                while n < self.cells - 1 and more() and not bits.read(1):
                    n += 1
                coefficients[n] |= 1 << k
                n += 1
        return np.array(coefficients, self.unsigned)

    def transform(self, coefficients):
        mask = self.unsigned.type(int("aa" * self.header.size, 16))
        cells = np.empty(self.cells, self.signed)
        cells[ORDER[self.rank]] = ((coefficients ^ mask) - mask).view(self.signed)
        cube = cells.reshape((4,) * self.rank + (1,))
        for axis in range(self.rank):
            lines = np.moveaxis(cube, axis, 0)
            a, b, c, d = lines.copy()
            if self.reversible:
                for total, term in ((d, c), (c, b), (d, c), (b, a), (c, b), (d, c)):
                    total += term
            else:
                b += d >> 1
                d -= b >> 1
                d, b = d - b, d + b
                a, c = a - c, a + c
                c, b = c - b, c + b
                a, d = a - d, a + d
            lines[...] = a, b, c, d
        return cells

    def read_block(self, bits):
        """Returns the bits of its values."""
        start = bits.position
        planes, exponent = self.read_block_header(bits)
        cells = self.transform(self.read_planes(bits, planes, start + self.max_bits))
        bits.position = max(bits.position, start + self.min_bits)
        if self.floating and exponent is None:
            cells[cells < 0] ^= np.iinfo(self.signed).max
        elif self.floating:
            cells = cells.astype(self.float) * self.float.type(math.ldexp(1, exponent - self.width + 2))
        return cells.view(self.unsigned)

    def decode(self, body):
        shape = self.header.shape[::-1]
        sides = [1] * (5 - self.rank) + [4] * self.rank
        corners = list(itertools.product(*map(range, [0] * 5, shape, sides)))
        unit_blocks = max(1, 64 // self.cells)
        values = np.zeros(np.add(shape, 3), self.unsigned)
        index = read_index(body, self.header, math.ceil(len(corners) / unit_blocks))
        for unit, (position, length, flag) in enumerate(index):
            bits = Bits(body, position)
            patched = self.read_patches(bits, unit_blocks * self.cells) if flag else {}
            for block, corner in enumerate(corners[unit * unit_blocks : (unit + 1) * unit_blocks]):
                exact = {cell % self.cells: v for cell, v in patched.items() if cell // self.cells == block}
                cells = (
                    self.read_block(bits) if len(exact) < self.cells else np.empty(self.cells, self.unsigned)
                )
                cells[list(exact)] = np.array(list(exact.values()), self.unsigned)
                values[tuple(map(slice, corner, np.add(corner, sides)))] = cells.reshape(sides)
            require(bits.position == position + length, "unit")
        values = values[tuple(map(slice, shape))]
        return (values.byteswap() if self.header.big_endian else values).tobytes()
