"""Arrays whose selections decode on demand: what they share, and those whose chunks are in memory."""

import contextlib
import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _cuda, _native
from ._destination import choose_device, fill
from ._memory import Elements, Target
from ._selection import Axis, Shape, select


class CompressedArray(ABC):
    dtype: np.dtype[Any]  # Of results on the host.
    _elements: Elements
    _device: int | None  # Where results go unless a call says otherwise.

    @property
    @abstractmethod
    def shape(self) -> Shape: ...

    @abstractmethod
    def _source(self, only: list[Axis] | None) -> contextlib.AbstractContextManager[_native.Source]: ...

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

    def __getitem__(self, selection: Any) -> Any:
        return self.read(selection)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("compressed values cannot be viewed without a copy")
        return np.asarray(self.read(device="cpu"), dtype)

    def read(
        self, selection: Any = ..., *, device: object = None, out: Any = None, stream: Any = None
    ) -> Any:
        """See h5warp.read."""
        selected = select(selection, self.shape)
        place = choose_device(device, out, self._device)

        def write(target: Target) -> None:
            with self._source(selected.axes) as source:
                source.read(selected.axes, (target[0], selected.along_all(target[1]), *target[2:]))

        result = fill(write, selected.shape, self._elements, place, out, stream)
        is_element = out is None and place is None and (self.shape or selection == ())
        return result[()] if is_element and result.ndim == 0 else result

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
            with self._source(None) as source:
                source.gather(np.ascontiguousarray(positions, np.uint64), box, target)

        return fill(write, (len(positions), *box), self._elements, place, out, stream)


class ResidentArray(CompressedArray):
    """An array's chunks in host or device memory, still compressed. h5warp.load and h5warp.compress make one.

    Selections go to the same device, unless `read` or `gather` is told otherwise.
    """

    def __init__(
        self, source: _native.Source, stored_nbytes: int, shape: Shape, elements: Elements, device: int | None
    ) -> None:
        self.dtype = elements.dtype if elements.widened is None else elements.widened
        self.stored_nbytes = stored_nbytes
        self._chunks = source
        self._shape = shape
        self._elements = elements
        self._device = device
        self._buffer: object = None  # The caller's, if the chunks are there.

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def chunks(self) -> Shape:
        return tuple(self._chunks.chunks)

    def _source(self, only: list[Axis] | None) -> contextlib.nullcontext[_native.Source]:
        return contextlib.nullcontext(self._chunks)

    def __repr__(self) -> str:
        stored = f"{self.stored_nbytes} bytes on {self.device}"
        return f"<h5warp.ResidentArray {self.shape} {self._elements}, {stored}>"
