"""Cutting a dataset into chunks to store, and into blocks that fit in memory."""

import itertools
import math
import os
from collections.abc import Iterator

import h5py

from .._chunks import CHUNK_BYTES, default_chunks
from .._selection import Shape
from .chunks import Box, box_at, corner_of, extent_of, grid, shifted, sparse_corners
from .elements import is_variable

MOST_BLOCK_BYTES = 256 << 20
BLOCK_BYTES = min(MOST_BLOCK_BYTES, len(os.sched_getaffinity(0)) * 8 * CHUNK_BYTES)  # Work for every core.
TRANSFER_CHUNKS = 1024  # HDF5 takes kilobytes for each, however small it is.
VARIABLE_BLOCK_ELEMENTS = 256  # Whose size is unknown until they are read.


def choose_chunks(dataset: h5py.Dataset) -> Shape:
    """Existing chunks are split or merged: they show how the data is read, and each is then decoded once."""
    itemsize = dataset.id.get_type().get_size()
    shape = tuple(max(length, 1) for length in dataset.shape)
    unit = tuple(map(min, dataset.chunks or shape, shape))
    if math.prod(unit) * itemsize > CHUNK_BYTES:
        return default_chunks(unit, itemsize)
    chunks, ideal = list(unit), default_chunks(shape, itemsize)
    while 2 * math.prod(chunks) * itemsize <= CHUNK_BYTES and tuple(chunks) != shape:
        short_axes = (axis for axis in reversed(range(len(shape))) if chunks[axis] < shape[axis])
        axis = min(short_axes, key=lambda axis: chunks[axis] / ideal[axis])
        chunks[axis] = min(2 * chunks[axis], shape[axis])
    return tuple(chunks)


def grown(unit: Shape, goal: Shape, most_elements: int) -> Shape:
    """Whole units that cover as much of `goal` as they may, along the fastest axes first."""
    box = list(unit)
    for axis in reversed(range(len(box))):
        box[axis] *= max(1, min(most_elements // math.prod(box), -(-goal[axis] // unit[axis])))
    return tuple(box)


def cells_touched(corners: list[Shape], chunks: Shape, cell: Shape, shape: Shape) -> Iterator[Shape]:
    for corner in corners:
        sides = zip(box_at(corner, chunks, shape), cell, strict=True)
        yield from itertools.product(
            *(range(side.start // step * step, side.stop, step) for side, step in sides)
        )


def blocks(*datasets: h5py.Dataset, unit: Shape | None = None) -> Iterator[Box]:
    """Boxes of whole units, by default the first dataset's chunks, that cover all that any of them stores."""
    first, shape = datasets[0], datasets[0].shape
    stored = [(sparse_corners(dataset), dataset.chunks) for dataset in datasets]
    if all(corners == [] for corners, _ in stored):
        return
    datatype = first.id.get_type()
    cell = unit or first.chunks or (1,) * len(shape)
    for dataset in datasets:
        cell = grown(cell, dataset.chunks or cell, MOST_BLOCK_BYTES // datatype.get_size())
    if any(corners is None for corners, _ in stored):
        most = VARIABLE_BLOCK_ELEMENTS if is_variable(datatype) else BLOCK_BYTES // datatype.get_size()
        cell = grown(cell, shape, most)
        starts = grid(shape, cell)
    else:
        touched = (cells_touched(corners or [], chunks, cell, shape) for corners, chunks in stored)
        starts = iter(sorted(set(itertools.chain(*touched))))
    for start in starts:
        box = box_at(start, cell, shape)
        yield from pieces(box, (1,) * len(box), VARIABLE_BLOCK_ELEMENTS) if is_variable(datatype) else [box]


def pieces(box: Box, unit: Shape, most_units: int) -> Iterator[Box]:
    extent = extent_of(box)
    piece = grown(unit, extent, most_units * math.prod(unit))
    return (shifted(box_at(start, piece, extent), corner_of(box)) for start in grid(extent, piece))


def transfers(dataset: h5py.Dataset, box: Box) -> Iterator[tuple[Box, Box]]:
    """The parts in which HDF5 should move a box: each in the dataset, and within the box."""
    to_origin = tuple(-start for start in corner_of(box))
    for piece in pieces(box, dataset.chunks, TRANSFER_CHUNKS) if dataset.chunks else [box]:
        yield piece, shifted(piece, to_origin)
