"""One chunk on its own, for containers other than HDF5.

Zarr calls this on its own threads, maybe while the caller holds h5py's lock, so nothing here needs that.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _cuda, _native
from .._memory import packed_strides, writable_memory_of
from .._selection import Axis, Shape
from .._settings import Words

NUMPY_KINDS = {"uint": "u", "int": "i", "float": "f"}


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def checked_words(parameters: object) -> Words:
    """From a codec's configuration, which may hold anything."""
    if not isinstance(parameters, list | tuple | np.ndarray) or not all(
        isinstance(word, int | np.integer) and not isinstance(word, bool) and 0 <= word < 2**32
        for word in parameters
    ):
        raise ValueError(f"h5warp's 'parameters' must be a list of 32-bit words, not {parameters!r}")
    words = tuple(map(int, parameters))
    _native.check_settings(words)
    return words


def encode(words: Sequence[int], values: NDArray[Any], fill: Any = None) -> bytes:
    """`fill` stays exact."""
    dtype = values.dtype
    element = np.zeros((), dtype) if fill is None else np.asarray(fill).astype(dtype)
    kind = dtype.kind, dtype.itemsize, dtype.str.startswith(">")
    return _native.encode_chunk(words, kind, values.shape, bytes_of(element), bytes_of(values))


def folded(shape: Sequence[int]) -> Shape:
    """As a chunk records it, without axes of length 1."""
    return tuple(length for length in _native.folded(shape) if length != 1)


class Chunk:
    """Stored bytes on the host, whose header has been checked."""

    def __init__(self, stored: NDArray[Any]) -> None:
        self._stored = bytes_of(stored)
        (kind, part_size, self._is_big_endian, parts), shape = _native.describe_chunk(self._stored)
        self._kind = "c" if (kind, parts) == ("float", 2) else NUMPY_KINDS.get(kind, "V")
        self.itemsize = part_size * parts
        self.shape = folded(shape)
        self.nbytes = math.prod(shape) * self.itemsize

    def require(self, shape: Shape, dtype: np.dtype[Any]) -> None:
        """No checksum notices an intact chunk of another array."""
        are_numbers = self._kind in "iufc" and dtype.kind in "iufc"
        if (
            folded(shape) != self.shape
            or dtype.itemsize != self.itemsize
            or (are_numbers and dtype.kind != self._kind)
        ):
            held = np.dtype(f"{self._kind}{self.itemsize}")
            raise _native.DamagedChunkError(
                f"the chunk belongs to another array: it holds {self.shape} of {held}, not {shape} of {dtype}"
            )

    def decode(self, shape: Shape, axes: Sequence[Axis], out: Any, *, little_endian: bool = False) -> None:
        """Fills `out`, which is in C order on the host or a GPU, with a selection of values of that shape.

        Their byte order is the stored one unless `little_endian` is set.
        """
        stream = _cuda.LEGACY_STREAM
        memory = writable_memory_of(out, stream)
        strides = packed_strides(tuple(axis.length for axis in axes), self.itemsize)
        target = memory.address, strides, memory.device, stream, little_endian and self._is_big_endian
        _native.open_chunk(self._stored, shape).read(axes, target)
        if memory.device is not None:
            _native.wait_for_stream(memory.device, stream)  # We do not know which stream will use it next.
