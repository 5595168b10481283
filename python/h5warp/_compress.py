"""Resident arrays from values in memory."""

import itertools
import math
import operator
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _cuda, _native
from ._arrays import ResidentArray
from ._chunks import default_chunks
from ._library import library, lock
from ._memory import ElementType, Memory, memory_of, packed_strides, writable_memory_of
from ._selection import Shape
from ._settings import Settings, words_of


class BudgetSizes(NamedTuple):
    """In bytes."""

    out: int
    scratch: int


def element_type_named(dtype: Any) -> ElementType:
    if str(dtype) == "bfloat16":
        return ElementType(np.dtype("u2"), np.dtype("f4"))
    if np.dtype(dtype).hasobject or np.dtype(dtype).shape:
        raise TypeError(f"cannot compress elements of type {np.dtype(dtype)}")
    return ElementType(np.dtype(dtype))


def fill_bytes(value: Any, element: ElementType) -> bytes:
    if value is None:
        return bytes(element.dtype.itemsize)
    if element.is_bfloat16:
        return ((int(np.float32(value).view("u4")) + 0x8000) >> 16).to_bytes(2, "little")
    return np.asarray(value, element.dtype).tobytes()


def layout_for(
    shape: Shape, element: ElementType, settings: Settings, chunks: Sequence[int] | None, fillvalue: Any
) -> _native.Layout:
    words = words_of(settings)
    chunks = (
        default_chunks(shape, element.dtype.itemsize)
        if chunks is None
        else tuple(map(operator.index, chunks))
    )
    if min((*shape, *chunks), default=0) < 0:
        raise ValueError("shape and chunks must not be negative")
    with lock:
        datatype = element.hdf5_type()
        return library.layout(words, datatype.id, shape, chunks, fill_bytes(fillvalue, element))


def span_of(memory: Memory, name: str, device: int | None) -> tuple[int, int]:
    if memory.device != device:
        places = _cuda.describe_device(memory.device), _cuda.describe_device(device)
        raise ValueError(f"{name} is on {places[0]}, but the values are on {places[1]}")
    size = math.prod(memory.shape) * memory.itemsize
    axes = zip(memory.strides, packed_strides(memory.shape, memory.itemsize), memory.shape, strict=True)
    if size and any(stride != packed and length > 1 for stride, packed, length in axes):
        raise ValueError(f"{name} must be contiguous")
    return memory.address, size


def addresses_of(memory: Memory) -> range:
    """The addresses from its lowest byte to its highest."""
    if 0 in memory.shape:
        return range(0)
    reaches = [stride * (length - 1) for stride, length in zip(memory.strides, memory.shape, strict=True)]
    return range(
        memory.address + sum(min(reach, 0) for reach in reaches),
        memory.address + sum(max(reach, 0) for reach in reaches) + memory.itemsize,
    )


def require_disjoint(memories: dict[str, Memory]) -> None:
    addresses = {name: addresses_of(memory) for name, memory in memories.items()}
    for (name, one), (other_name, other) in itertools.combinations(addresses.items(), 2):
        if one.start < other.stop and other.start < one.stop:
            raise ValueError(f"{name} overlaps {other_name}")


def budget_sizes(
    shape: Sequence[int],
    dtype: Any,
    settings: Settings,
    *,
    chunks: Sequence[int] | None = None,
    special_values: bool = True,
) -> BudgetSizes:
    """The sizes of `out` and `scratch` for `compress`. `dtype` may be "bfloat16".

    `special_values` is as for `max_size`. Less scratch is slower, and only a GPU needs any.
    """
    layout = layout_for(tuple(map(operator.index, shape)), element_type_named(dtype), settings, chunks, None)
    *bounds, scratch = layout.budget_sizes()
    return BudgetSizes(bounds[special_values], scratch)


def compress(
    values: Any,
    settings: Settings,
    *,
    chunks: Sequence[int] | None = None,
    fillvalue: Any = None,
    out: Any = None,
    scratch: Any = None,
    stream: Any = None,
) -> ResidentArray:
    """Compresses an array where it is, on the host or a GPU. Work there follows what is queued on `stream`.

    The chunks go to `out` if that is given, which must then stay as it is. With `scratch` too, nothing is
    allocated on a GPU. If either is too small, BufferTooSmallError says what is `needed`.
    """
    handle = _cuda.parse_stream(stream)
    values = values if hasattr(values, "__dlpack__") else np.asarray(values)
    memory = memory_of(values, handle, "the array")
    if memory.device is None:
        _cuda.wait_on_host(stream)
    element = element_type_named(memory.dtype if memory.code is None else _cuda.describe_type(memory.code))
    layout = layout_for(memory.shape, element, settings, chunks, fillvalue)

    given = {"out": out, "scratch": scratch}
    buffers = {
        name: writable_memory_of(each, handle, name) for name, each in given.items() if each is not None
    }
    spans = (span_of(buffers[name], name, memory.device) if name in buffers else None for name in given)
    if buffers:
        require_disjoint(buffers | {"the array": memory})
    source = layout.compress((memory.address, memory.strides, memory.device, handle, False), *spans)
    array = ResidentArray(source, memory.shape, element, memory.device)
    array._buffer = out, buffers.get("out")
    if out is not None and memory.device is not None:
        # Reads may still be queued on any stream, and the buffer's library would hand it out again at once.
        weakref.finalize(buffers["out"], _native.wait_for_device, memory.device).atexit = False
    return array
