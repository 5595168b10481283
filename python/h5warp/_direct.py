"""What reading and writing keep for one h5py dataset."""

import contextlib
import math
import time
from typing import Any

import h5py
import numpy as np

from . import _native
from ._arrays import quick_reader
from ._library import library, lock
from ._memory import ElementType
from ._remote import remote_bytes_of

SMALL_BYTES = 64 << 10
TINY_CHUNK_BYTES = 4 << 10  # Which decode in less time than it takes to open their file.
READS_FOR_A_HABIT = 4
SHAPE_SECONDS = 0.001


def element_type_of(dataset: h5py.Dataset) -> tuple[ElementType, h5py.h5t.TypeID]:
    """As h5py would give them, except that bfloat16 stays narrow for now."""
    stored, dtype = dataset.id.get_type(), dataset.dtype
    kind, _, is_big_endian, parts = library.parts_of(stored.id)
    if (kind, parts) == ("bfloat", 1):
        return ElementType(np.dtype(">u2" if is_big_endian else "<u2"), dtype), stored
    memory_type = h5py.h5t.py_create(dtype, logical=True)
    while dtype.base.shape:  # Arrays of arrays.
        dtype = np.dtype((dtype.base.base, dtype.shape + dtype.base.shape))
    return ElementType(dtype), memory_type


def filters_of(dataset: h5py.Dataset) -> set[int]:
    with lock:
        properties = dataset.id.get_create_plist()
        return {number for number, *_ in library.pipeline_of(properties.id)}


def has_its_filters(dataset: h5py.Dataset) -> bool:
    return all(map(h5py.h5z.filter_avail, filters_of(dataset)))


def source_of(
    dataset: h5py.h5d.DatasetID, memory_type: h5py.h5t.TypeID, *, is_casual: bool = False
) -> _native.Source:
    """It borrows both ids."""
    with lock:
        remote = remote_bytes_of(dataset) if library.is_unchanging(dataset.id) else None
    return _native.Source.of_dataset(library, dataset.id, memory_type.id, is_casual, remote)


class Direct:
    """It does not refer to the h5py.Dataset, which can so keep it and still close its file when dropped."""

    def __init__(self, dataset: h5py.Dataset, *, is_casual: bool) -> None:
        with lock:
            self.id = dataset.id
            self.require_open()
            self.dtype, shape = dataset.dtype, dataset.shape
            self.needs_h5py = self.dtype.hasobject or shape is None
            self.element, self.memory_type = element_type_of(dataset)
            self.is_unchanging = library.is_unchanging(self.id.id)
            self.source = source_of(self.id, self.memory_type, is_casual=is_casual)
        self._quick = None if self.needs_h5py else quick_reader(self.source, shape, self.element)
        self._is_casual = is_casual
        self._way = "hdf5" if self.needs_h5py else ""
        self._reads = 0
        self._leaves_small_reads: bool | None = None
        self._small_bytes = SMALL_BYTES
        self._shape_expires = 0.0

    @classmethod
    def kept_by(cls, dataset: h5py.Dataset) -> "Direct":
        direct: Direct | None = dataset.__dict__.get("_h5warp")
        if direct is None:
            direct = dataset.__dict__["_h5warp"] = cls(dataset, is_casual=True)
        return direct

    def require_open(self) -> None:
        if not self.id.valid:
            raise ValueError("the dataset's file is closed")

    @property
    def way(self) -> str:
        """We are faster if it is "decoded" or "virtual", for much at once if "plain", and not if "hdf5"."""
        with lock:
            self._way = self._way or library.way_to_read(self.id.id, self.memory_type.id)
            return self._way

    def is_small(self, selection: Any) -> bool:
        return self._quick is not None and 0 <= self._quick.bytes_of(selection) <= self._small_bytes

    def leaves_to_h5py(self, dataset: h5py.Dataset, selection: Any) -> bool:
        """Where each read must look at the dataset or open its file, HDF5 serves small ones better."""
        if self._leaves_small_reads is None:
            self.require_open()
            self._small_bytes = self._bytes_for_h5py(dataset)
            self._leaves_small_reads = self._small_bytes > 0 and has_its_filters(dataset)
        if self._leaves_small_reads and not self.is_unchanging and self._quick is not None:
            self._follow_shape()
        return self._leaves_small_reads and self.is_small(selection)

    def read_if_plain(self, selection: Any) -> Any:
        """Into a new host array. None unless it has only integers and slices, and the dataset is fixed."""
        return self._quick.get(selection) if self._quick is not None and self.is_unchanging else None

    def read_quickly(self, dataset: h5py.Dataset, selection: Any) -> Any:
        """The same, or through h5py once small reads have become a habit."""
        if self._reads < READS_FOR_A_HABIT:
            self._reads += 1
        elif self._leaves_small_reads is not False and self.leaves_to_h5py(dataset, selection):
            with contextlib.suppress(Exception):  # We say better what is wrong.
                return dataset[selection]
        self.require_open()
        return self.read_if_plain(selection)

    def _bytes_for_h5py(self, dataset: h5py.Dataset) -> int:
        """The largest read that it serves better, or 0."""
        if self.way != "decoded":
            return SMALL_BYTES * (self.way == "hdf5" or (self.way == "plain" and self._is_casual))
        chunk_bytes = math.prod(dataset.chunks) * self.dtype.itemsize
        cache_bytes: int = self.id.get_access_plist().get_chunk_cache()[1]
        is_foreign = filters_of(dataset) <= set(_native.OTHER_FILTERS)
        if self.is_unchanging:
            return TINY_CHUNK_BYTES * (is_foreign and self._is_casual and chunk_bytes <= TINY_CHUNK_BYTES)
        if chunk_bytes > cache_bytes:
            return 0
        # Each read of ours flushes the chunks, and decodes those of other filters whole.
        return max(cache_bytes * is_foreign, SMALL_BYTES)

    def _follow_shape(self) -> None:
        """Now and then, since asking takes as long as a small read. A wrong guess costs only time."""
        if (now := time.monotonic()) > self._shape_expires and self.id.valid:
            self._quick = quick_reader(self.source, self.id.shape, self.element)
            self._shape_expires = now + SHAPE_SECONDS
