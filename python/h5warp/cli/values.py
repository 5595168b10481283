"""Reading and writing a box of a dataset."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
from h5py import h5s, h5t
from numpy.typing import NDArray

from .._dataset import Dataset
from . import hdf5
from .blocks import transfers
from .chunks import Box, corner_of, extent_of
from .elements import Elements, fetched
from .h5z_zfp import settings_to_keep
from .inflate import Inflater

Numbers = NDArray[Any]


def number_kind(dataset: h5py.Dataset) -> str | None:
    """NumPy's letter for integers, floats and complex numbers. None for all else."""
    if dataset.id.get_type().get_class() in (h5t.ENUM, h5t.BITFIELD):
        return None
    try:
        kind: str = dataset.dtype.kind
    except (TypeError, ValueError):  # NumPy has nothing like it.
        return None
    return kind if kind in "iufc" else None


def space_for(box: Box) -> h5s.SpaceID:
    return h5s.create_simple(extent_of(box)) if box else h5s.create(h5s.SCALAR)


def move_elements(function: str, dataset: h5py.Dataset, box: Box, elements: Elements) -> None:
    """`function` is H5Dread or H5Dwrite."""
    datatype, in_memory, in_file = dataset.id.get_type().copy(), space_for(box), dataset.id.get_space()
    for piece, within in transfers(dataset, box):
        if box:
            in_file.select_hyperslab(corner_of(piece), extent_of(piece))
            in_memory.select_hyperslab(corner_of(within), extent_of(within))
        hdf5.call(function, dataset.id, datatype, in_memory, in_file, hdf5.DEFAULT, elements)


def write_elements(dataset: h5py.Dataset, box: Box, elements: Elements) -> None:
    move_elements("H5Dwrite", dataset, box, elements)


class MissingFilterError(OSError):
    pass


class Reader:
    """What one read gives is valid until the next."""

    def __init__(self, dataset: h5py.Dataset) -> None:
        self.dataset = dataset
        self.datatype = dataset.id.get_type().copy()
        self._array = Dataset(dataset) if number_kind(dataset) else None
        # Otherwise h5py converts them, which may change bits.
        self.has_native_numbers = self._array is not None and h5t.py_create(dataset.dtype) == self.datatype
        self._inflater = Inflater(dataset) if self.has_native_numbers else None
        self._buffer: Numbers = np.empty(0)

    def numbers(self, box: Box) -> Numbers:
        """For a dataset that has a number_kind."""
        assert self._array is not None
        count = math.prod(extent_of(box))
        if len(self._buffer) < count:
            self._buffer = np.empty(count, self.dataset.dtype)
        values = self._buffer[:count].reshape(extent_of(box))
        if self._inflater and self._inflater.read(box, values):
            return values
        with self._naming_missing_filters():
            self._array.read(box, out=values)
        return values

    @contextlib.contextmanager
    def elements(self, box: Box) -> Iterator[Elements]:
        if self.has_native_numbers:
            yield self.numbers(box).reshape(-1, 1).view(np.uint8)
        else:
            with self.elements_through_hdf5(box) as elements:
                yield elements

    def elements_through_hdf5(self, box: Box) -> contextlib.AbstractContextManager[Elements]:
        def read(into: Elements) -> None:
            with self._naming_missing_filters():
                move_elements("H5Dread", self.dataset, box, into)

        return fetched(self.datatype, space_for(box), read)

    def bytes_in(self, box: Box) -> int:
        return math.prod(extent_of(box)) * int(self.datatype.get_size())

    def check(self, box: Box) -> None:
        """Raises unless it can be read."""
        with self.elements(box):
            pass

    @contextlib.contextmanager
    def _naming_missing_filters(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            for stage in () if settings_to_keep(self.dataset) else hdf5.pipeline_of(self.dataset):
                if not h5py.h5z.filter_avail(stage.number):
                    raise MissingFilterError(
                        f"it needs filter {stage.number} ({stage.name or 'unnamed'}), which is missing; "
                        "pip install hdf5plugin, or add the filter's folder to HDF5_PLUGIN_PATH"
                    ) from error
            raise
