"""Which chunks a dataset has in its file."""

import itertools
import math
from collections.abc import Iterable, Iterator

import h5py
import numpy as np

from .._selection import Shape
from . import hdf5

Box = tuple[slice, ...]
MOST_LISTED_SINGLY = 4096  # Without chunk_iter, listing takes quadratic time.


def grid(shape: Shape, unit: Shape) -> Iterator[Shape]:
    """The corners of the units that cover the shape."""
    return itertools.product(*(range(0, length, step) for length, step in zip(shape, unit, strict=True)))


def box_at(corner: Shape, unit: Shape, shape: Shape) -> Box:
    return tuple(
        slice(start, min(start + step, length))
        for start, step, length in zip(corner, unit, shape, strict=True)
    )


def corner_of(box: Box) -> Shape:
    return tuple(side.start for side in box)


def extent_of(box: Box) -> Shape:
    return tuple(side.stop - side.start for side in box)


def shifted(box: Box, offset: Shape) -> Box:
    return tuple(slice(side.start + by, side.stop + by) for side, by in zip(box, offset, strict=True))


def stored_size(dataset: h5py.Dataset, corner: Shape) -> int:
    """Zero for a chunk that was never written, which some versions of HDF5 take as an error."""
    size = np.zeros(1, np.uint64)
    try:
        hdf5.call("H5Dget_chunk_storage_size", dataset.id, np.array(corner, np.uint64), size)
    except OSError:
        return 0
    return int(size[0])


def listed_corners(dataset: h5py.Dataset, count: int) -> list[Shape]:
    corners: list[Shape] = []
    if hasattr(dataset.id, "chunk_iter"):
        dataset.id.chunk_iter(lambda chunk: corners.append(chunk.chunk_offset))
    elif count <= MOST_LISTED_SINGLY:
        corners = [dataset.id.get_chunk_info(i).chunk_offset for i in range(count)]
    return corners


def sparse_corners(dataset: h5py.Dataset) -> list[Shape] | None:
    """The corners of the chunks that were written, or None if no value is missing from the file."""
    if not dataset.size:
        return []
    if not dataset.chunks:
        return None if dataset.id.get_storage_size() else []
    count = dataset.id.get_num_chunks()
    if count == math.prod(
        -(-length // step) for length, step in zip(dataset.shape, dataset.chunks, strict=True)
    ):
        return None
    # HDF5 lists wrong corners for one kind of index. A list is right if it has as many chunks as there are.
    for candidates in (
        lambda: set(listed_corners(dataset, count)),
        lambda: grid(dataset.shape, dataset.chunks),
    ):
        corners = sorted(corner for corner in candidates() if stored_size(dataset, corner))
        if len(corners) == count:
            return corners
    raise OSError("its list of chunks is damaged")


def stored_corners(dataset: h5py.Dataset) -> Iterable[Shape]:
    corners = sparse_corners(dataset)
    return grid(dataset.shape, dataset.chunks) if corners is None else corners


def held_bytes(dataset: h5py.Dataset) -> int:
    """The uncompressed size of the values that are in the file."""
    corners = sparse_corners(dataset)
    extents = (extent_of(box_at(corner, dataset.chunks, dataset.shape)) for corner in corners or ())
    count = math.prod(dataset.shape) if corners is None else sum(map(math.prod, extents))
    return int(count * dataset.id.get_type().get_size())
