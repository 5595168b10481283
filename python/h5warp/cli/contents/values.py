"""Reading and writing a box of a dataset, as elements that nothing has converted."""

import contextlib
import ctypes
import math
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
from h5py import h5s

from ..._boxes import Box, corner_of, extent_of, pieces_of, shifted
from ..._direct import source_of
from ..._library import library, lock
from ..._memory import Target
from ..._native import FILTER_ID, H5Z_ZFP_ID, Source
from ..._selection import Axis
from ..console.terminal import Advance, no_progress
from . import hdf5
from .elements import Elements, fetched, is_variable
from .stored import Stored

TRANSFER_CHUNKS = 1024  # HDF5 takes kilobytes for each, however small it is.
VARIABLE_BYTES = 32 << 20  # The most variable-length data in memory, unless one element has more.
VARIABLE_ELEMENTS = 4096
# HDF5 has read a smaller dataset sooner than the direct reader has looked at it.
LEAST_DIRECT_BYTES = 64 << 10
LEAST_DIRECT_PLAIN_BYTES = 1 << 20


def space_for(box: Box) -> h5s.SpaceID:
    return h5s.create_simple(extent_of(box)) if box else h5s.create(h5s.SCALAR)


def axes_of(box: Box) -> list[Axis]:
    return [Axis(side.start, 1, side.stop - side.start) for side in box]


def target_of(elements: Elements) -> Target:
    return elements.ctypes.data, elements.strides[:-1], None, 0, False


def is_read_directly(dataset: Stored) -> bool:
    if dataset.points_elsewhere or dataset.layout not in ("chunked", "contiguous"):
        return False
    if any(map(dataset.has_filter, (FILTER_ID, H5Z_ZFP_ID))):
        return True
    size = dataset.size * dataset.itemsize
    if not dataset.pipeline:
        return size >= LEAST_DIRECT_PLAIN_BYTES
    return (size >= LEAST_DIRECT_BYTES or dataset.lacks_plugin) and dataset.is_decoded_by_us


def move_elements(function: str, dataset: Stored, box: Box, elements: Elements, transfer: Any = 0) -> None:
    """`function` is H5Dread or H5Dwrite."""
    datatype = dataset.datatype if dataset.numeric else dataset.datatype.copy()
    extent, chunks = extent_of(box), dataset.chunks
    if not box:
        hdf5.call(function, dataset.id, datatype, hdf5.DEFAULT, hdf5.DEFAULT, transfer, elements)
        return
    in_memory, in_file = space_for(box), dataset.id.get_space()
    for piece in pieces_of(extent, chunks or extent, TRANSFER_CHUNKS * math.prod(chunks or extent)):
        in_file.select_hyperslab(corner_of(shifted(piece, corner_of(box))), extent_of(piece))
        in_memory.select_hyperslab(corner_of(piece), extent_of(piece))
        hdf5.call(function, dataset.id, datatype, in_memory, in_file, transfer, elements)


def write_elements(dataset: Stored, box: Box, elements: Elements) -> None:
    if not dataset.has_filter(FILTER_ID) or dataset.points_elsewhere:
        return move_elements("H5Dwrite", dataset, box, elements)
    with lock:
        library.write(dataset.id.id, dataset.datatype.id, axes_of(box), target_of(elements))


class Arena:
    """Memory for variable-length data. A read that needs more fails, since its size is unknown beforehand."""

    def __init__(self) -> None:
        self.memory = np.empty(VARIABLE_BYTES, np.uint8)
        self.used = 0
        start = self.memory.ctypes.data

        def allocate(size: int, _context: int) -> int | None:
            address, self.used = start + self.used, self.used + size + -size % 8
            return address if self.used <= VARIABLE_BYTES else None

        pointer = ctypes.c_void_p
        self._allocate = ctypes.CFUNCTYPE(pointer, ctypes.c_size_t, pointer)(allocate)
        self._free = ctypes.CFUNCTYPE(None, pointer, pointer)(lambda *_: None)
        self.transfer = hdf5.new_properties("DATASET_XFER")
        hdf5.call("H5Pset_vlen_mem_manager", self.transfer, self._allocate, None, self._free, None)


class MissingFilterError(OSError):
    pass


def require_filters(dataset: Stored) -> None:
    for stage in () if dataset.is_decoded_by_us else dataset.pipeline:
        if not h5py.h5z.filter_avail(stage.number):
            raise MissingFilterError(
                f"it needs filter {stage.number} ({stage.name or 'unnamed'}), which is missing; "
                "pip install hdf5plugin, or add the filter's folder to HDF5_PLUGIN_PATH"
            )


class Reader:
    """What one read gives is valid until the next."""

    def __init__(self, dataset: Stored, advance: Advance = no_progress) -> None:
        self.dataset, self.advance = dataset, advance
        self._is_variable = dataset.points_elsewhere and is_variable(dataset.datatype)
        self._is_direct = is_read_directly(dataset)
        self._source: Source | None = None
        self._buffer: Elements = np.empty(0, np.uint8)

    def read(self, box: Box) -> Elements:
        """Not for variable-length data."""
        shape = (*extent_of(box), self.dataset.itemsize)
        if len(self._buffer) < (size := math.prod(shape)):
            self._buffer = np.empty(size, np.uint8)
        elements = self._buffer[:size].reshape(shape)
        if self.dataset.supply:
            self.dataset.supply(box, elements)
        elif self._is_direct:
            self._read_directly(box, elements)
        else:
            if self.dataset.written is not None:
                elements[...] = 0  # HDF5 skips what has neither been written nor has a fill value.
            self._read_through_hdf5(box, elements)
        self.advance(size)
        return elements

    def pieces(self, box: Box) -> Iterator[tuple[Box, Elements]]:
        """For any type. Variable-length data comes in as many pieces as it takes to bound the memory."""
        if not self._is_variable:
            yield box, self.read(box)
            return
        arena, boxes = Arena(), [box]
        while boxes:
            extent = extent_of(box := boxes.pop())
            if (count := math.prod(extent)) == 1:
                with self.through_hdf5(box) as elements:
                    yield box, elements
            elif count <= VARIABLE_ELEMENTS and (fitted := self._read_into(arena, box)) is not None:
                yield box, fitted
            else:
                most = min(count // 2, VARIABLE_ELEMENTS)
                boxes += reversed([shifted(each, corner_of(box)) for each in pieces_of(extent, None, most)])
                continue
            self.advance(count * self.dataset.itemsize)

    def whole(self, box: Box) -> contextlib.AbstractContextManager[Elements]:
        """For any type."""
        return self.through_hdf5(box) if self._is_variable else contextlib.nullcontext(self.read(box))

    @contextlib.contextmanager
    def through_hdf5(self, box: Box) -> Iterator[Elements]:
        datatype = self.dataset.datatype.copy()
        with fetched(datatype, space_for(box), lambda into: self._read_through_hdf5(box, into)) as elements:
            yield elements.reshape(*extent_of(box), -1)

    def check(self, box: Box) -> None:
        """Raises unless it can be read."""
        for _ in self.pieces(box):
            pass

    def _read_into(self, arena: Arena, box: Box) -> Elements | None:
        elements, arena.used = np.zeros((*extent_of(box), self.dataset.itemsize), np.uint8), 0
        try:
            self._read_through_hdf5(box, elements, arena.transfer)
        except OSError:
            if arena.used > VARIABLE_BYTES:
                return None
            raise
        return elements

    def _read_directly(self, box: Box, elements: Elements) -> None:
        try:
            self._source = self._source or source_of(self.dataset.id, self.dataset.datatype)
            self._source.read(axes_of(box), target_of(elements))
        except OSError:
            require_filters(self.dataset)
            raise

    def _read_through_hdf5(self, box: Box, elements: Elements, transfer: Any = hdf5.DEFAULT) -> None:
        dataset = self.dataset
        try:
            if dataset.numeric and not dataset.chunks and elements.size == dataset.size * dataset.itemsize:
                dataset.id.read(h5s.ALL, h5s.ALL, elements, dataset.datatype)  # Quicker for a small one.
            else:
                move_elements("H5Dread", dataset, box, elements, transfer)
        except OSError:
            require_filters(self.dataset)
            raise
