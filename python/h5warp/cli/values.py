"""Reading and writing a box of a dataset."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
from h5py import h5s, h5t
from numpy.typing import NDArray

from .._arrays import Dataset
from . import hdf5
from .chunks import Box, corner_of, extent_of
from .elements import Elements, fetched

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


def spaces_for(dataset: h5py.Dataset, box: Box) -> tuple[h5s.SpaceID, h5s.SpaceID]:
    """In memory and in the file."""
    in_file = dataset.id.get_space()
    if not box:
        return in_file, in_file
    in_file.select_hyperslab(corner_of(box), extent_of(box))
    return h5s.create_simple(extent_of(box)), in_file


def write_elements(dataset: h5py.Dataset, box: Box, elements: Elements) -> None:
    datatype = dataset.id.get_type().copy()
    hdf5.call("H5Dwrite", dataset.id, datatype, *spaces_for(dataset, box), hdf5.DEFAULT, elements)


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
        self._buffer: Numbers = np.empty(0)

    def numbers(self, box: Box) -> Numbers:
        """For a dataset that has a number_kind."""
        assert self._array is not None
        count = math.prod(extent_of(box))
        if len(self._buffer) < count:
            self._buffer = np.empty(count, self.dataset.dtype)
        values = self._buffer[:count].reshape(extent_of(box))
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
        spaces = spaces_for(self.dataset, box)

        def read(into: Elements) -> None:
            with self._naming_missing_filters():
                hdf5.call("H5Dread", self.dataset.id, self.datatype, *spaces, hdf5.DEFAULT, into)

        return fetched(self.datatype, spaces[0], read)

    def check(self, box: Box) -> None:
        """Raises unless it can be read."""
        with self.elements(box):
            pass

    @contextlib.contextmanager
    def _naming_missing_filters(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            for stage in hdf5.pipeline_of(self.dataset):
                if not h5py.h5z.filter_avail(stage.number):
                    raise MissingFilterError(
                        f"it needs filter {stage.number} ({stage.name or 'unnamed'}), which is missing; "
                        "pip install hdf5plugin, or add the filter's folder to HDF5_PLUGIN_PATH"
                    ) from error
            raise
