"""Arrays whose selections decode on demand: what they share, and those whose chunks are in memory."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _cuda, _native
from ._destination import LEAST_ALIGNED_BYTES, choose_device, deliver
from ._library import library, lock
from ._memory import ElementType, Target
from ._selection import (
    Axis,
    ScatteredError,
    Selection,
    Shape,
    is_mask,
    only_item,
    select,
    select_freely,
    split_fields,
)

SLAB_BYTES = 64 << 20  # Of values that are read only to be converted or picked from.


def quick_reader(source: _native.Source, shape: Shape, element: ElementType) -> _native.QuickReader | None:
    if not shape or element.is_bfloat16:
        return None
    dtype = element.dtype
    return _native.QuickReader(source, shape, np.empty, dtype, dtype.itemsize, LEAST_ALIGNED_BYTES - 1)


def fields_type(dtype: np.dtype[Any], names: Sequence[str]) -> np.dtype[Any]:
    if dtype.fields is None:
        raise ValueError(f"values of type {dtype} have no fields")
    if unknown := [name for name in names if name not in dtype.fields]:
        raise ValueError(f"there is no field {unknown[0]!r}, only {', '.join(map(repr, dtype.fields))}")
    return np.dtype([(name, dtype.fields[name][0]) for name in names])


class CompressedArray(ABC):
    dtype: np.dtype[Any]  # Of results on the host.
    _element: ElementType
    _device: int | None  # Where results go unless a call says otherwise.

    @property
    @abstractmethod
    def shape(self) -> Shape: ...

    @abstractmethod
    def _source(self) -> _native.Source: ...

    @abstractmethod
    def _read_quickly(self, selection: Any) -> Any:
        """Into a new host array. None if that is not quick."""

    @property
    def device(self) -> str:
        return _cuda.describe_device(self._device)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, selection: Any) -> Any:
        return self.read(selection)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(
                "compressed values cannot be viewed without a copy: memory allocation cannot be avoided"
            )
        return np.asarray(self.read(device="cpu"), dtype)

    def read(
        self, selection: Any = ..., *, device: object = None, out: Any = None, stream: Any = None
    ) -> Any:
        """See h5warp.read."""
        place = choose_device(device, out, self._device)
        is_new_on_host = out is None and place is None
        if is_new_on_host and stream is None and (values := self._read_quickly(selection)) is not None:
            return values
        try:
            selected = self._select(selection)
        except ScatteredError:
            values = self._read_scattered(selection)
            return (
                values
                if is_new_on_host
                else self._as_array(values).read(device=_cuda.describe_device(place), out=out, stream=stream)
            )
        result = self._read_selected(selected, place, out, stream)
        return (
            result[()] if is_new_on_host and result.ndim == 0 and (self.shape or selection == ()) else result
        )

    def gather(
        self,
        corners: ArrayLike,
        shape: Sequence[int],
        *,
        device: object = None,
        out: Any = None,
        stream: Any = None,
    ) -> Any:
        """Reads a box of that shape from each row of `corners`, and stacks them along a new first axis."""
        positions, box = np.asarray(corners), tuple(map(operator.index, shape))
        if positions.size == 0:
            positions = np.empty((0, self.ndim), int)
        if positions.dtype.kind not in "iu" or positions.shape[1:] != (self.ndim,) or len(box) != self.ndim:
            raise ValueError(f"corners must be rows of {self.ndim} integers, and shape must have as many")
        if positions.min(initial=0) < 0 or min(box, default=0) < 0:
            raise ValueError("corners and shape must not be negative")
        place = choose_device(device, out, self._device)

        def write(target: Target) -> None:
            self._source().gather(np.ascontiguousarray(positions, np.uint64), box, target)

        return deliver(write, (len(positions), *box), self._element, place, out, stream)

    def _select(self, key: Any) -> Selection:
        if split_fields(key)[0]:
            raise ScatteredError("the names of fields cannot select here")
        return select(key, self.shape)

    def _read_selected(
        self, selected: Selection, place: int | None = None, out: Any = None, stream: Any = None
    ) -> Any:
        def write(target: Target) -> None:
            self._source().read(selected.axes, (target[0], selected.along_all(target[1]), *target[2:]))

        return deliver(write, selected.shape, self._element, place, out, stream)

    def _read_converted(self, key: Any, dtype: np.dtype[Any], convert: Callable[[Any], Any]) -> Any:
        """On the host, in little more memory than the result takes."""
        try:
            selected = self._select(key)
        except ScatteredError:
            return np.asarray(convert(self._read_scattered(key))).astype(dtype, copy=False)
        values = np.empty(selected.shape, dtype)
        for place, slab in selected.slabs(SLAB_BYTES // self.dtype.itemsize):
            values[place] = convert(self._read_selected(slab))
        return values[()] if self.shape or key == () else values

    def _read_scattered(self, key: Any) -> Any:
        """On the host."""
        names, key = split_fields(key)
        if names:
            values = self._read_converted(key, fields_type(self.dtype, names), operator.itemgetter(names))
            return values[names[0]] if len(names) == 1 else values
        if is_mask(mask := only_item(key), self.shape):
            slabs = select(..., self.shape).slabs(SLAB_BYTES // self.dtype.itemsize)
            found = [self._read_selected(slab)[mask[place]] for place, slab in slabs if mask[place].any()]
            return np.concatenate([np.empty(0, self.dtype), *found], dtype=self._element.on_host.base)
        return self._read_blocks(select_freely(key, self.shape))

    def _read_blocks(self, selected: Selection) -> Any:
        """All lists but one are read as the stretch that they lie in."""
        axes, picks = list(selected.axes), {}
        listed = [(number, axis.positions) for number, axis in enumerate(axes) if axis.positions is not None]
        for number, positions in listed[1:]:
            axes[number] = Axis(int(positions.min()), 1, int(np.ptp(positions)) + 1)
            picks[sum(selected.kept[:number])] = (positions - positions.min()).astype(np.intp)
        values = self._read_selected(Selection(axes, selected.kept))
        for axis, indices in picks.items():
            values = values.take(indices, axis)
        return values

    def _as_array(self, values: Any) -> "ResidentArray":
        if self._element.is_bfloat16:
            bits = (np.asarray(values, np.float32).view(np.uint32) >> 16).astype(self._element.dtype)
            return plain_array(bits, self._element)
        return plain_array(values)


class FixedArray(CompressedArray):
    """One whose shape and source stay."""

    def __init__(
        self, source: _native.Source, shape: Shape, element: ElementType, device: int | None
    ) -> None:
        self.dtype = element.on_host
        self._chunks = source
        self._shape = shape
        self._element = element
        self._device = device
        self._quick = quick_reader(source, shape, element)

    @property
    def shape(self) -> Shape:
        return self._shape

    def _source(self) -> _native.Source:
        return self._chunks

    def _read_quickly(self, selection: Any) -> Any:
        return self._quick and self._quick.get(selection)


class ResidentArray(FixedArray):
    """An array's chunks in host or device memory, still compressed. h5warp.load and h5warp.compress make one.

    Selections go to the same device, unless `read` or `gather` is told otherwise.
    """

    def __init__(
        self,
        source: _native.Source,
        shape: Shape,
        element: ElementType,
        device: int | None,
        chunks: Shape | None = None,
    ) -> None:
        super().__init__(source, shape, element, device)
        self._chunk_shape = chunks
        self.stored_nbytes = source.stored_bytes
        self._buffer: object = None  # The caller's, if the chunks are there.

    @property
    def chunks(self) -> Shape:
        return self._chunk_shape or tuple(self._chunks.chunks)

    def __repr__(self) -> str:
        stored = f"{self.stored_nbytes} bytes on {self.device}"
        return f"<h5warp.ResidentArray {self.shape} {self._element}, {stored}>"


def boxes_for(shape: Shape, element: ElementType) -> _native.Layout:
    with lock:
        datatype = element.hdf5_type()
        return library.boxes(datatype.id, shape)


def plain_array(values: Any, element: ElementType | None = None) -> ResidentArray:
    """Values on the host, read from where they are."""
    values = np.asarray(values, order="C")
    if values.dtype.hasobject:
        raise TypeError(f"values of type {values.dtype} can only be read into a new host array")
    element = element or ElementType(values.dtype)
    source = _native.Source.of_values(boxes_for(values.shape, element), values.ctypes.data)
    array = ResidentArray(source, values.shape, element, None)
    array._buffer = values
    return array
