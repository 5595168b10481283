"""Where a read puts its values: a new array, or the caller's."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _cuda, _native
from ._device_array import DeviceArray
from ._memory import (
    ElementType,
    Memory,
    Target,
    dlpack_device,
    is_in_other_order,
    require_packed_elements,
    writable_memory_of,
)
from ._selection import Shape

CACHE_LINE = 64
LEAST_ALIGNED_BYTES = 32 << 20


def check_layout(memory: Memory, shape: Shape, element: ElementType) -> None:
    inner = element.dtype.shape
    if memory.shape != shape + inner:
        raise ValueError(f"out has shape {memory.shape}, but the selection has {shape + inner}")
    if 0 in memory.shape:
        return
    if any(stride == 0 and length > 1 for stride, length in zip(memory.strides, memory.shape, strict=True)):
        raise ValueError("out is broadcast, so its elements share their memory")
    require_packed_elements(memory, element, "out")


def host_array(shape: Shape, dtype: np.dtype[Any]) -> Any:
    """A large one starts with a cache line, so the decoder can write whole lines without reading them."""
    size = math.prod(shape) * dtype.itemsize
    if size < LEAST_ALIGNED_BYTES:
        return np.empty(shape, dtype)
    memory = np.empty(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE)


def new_array(shape: Shape, element: ElementType, device: int | None, stream: int) -> Any:
    if device is None:
        return host_array(shape, element.dtype)
    dtype = element.dtype.base
    on_device = np.dtype("V2") if element.is_bfloat16 else dtype.newbyteorder("=") if element.code else dtype
    return DeviceArray(shape + element.dtype.shape, on_device, element.code, device, stream)


def deliver(
    write: Callable[[Target], None],
    shape: Shape,
    element: ElementType,
    device: int | None,
    out: Any,
    stream: Any,
) -> Any:
    """Has `write` fill `out`, or a new array on the device. It gets a stride for each axis of `shape`."""
    if device is None and out is not None:
        _cuda.wait_on_host(stream)
    if (
        element.widened is not None
        and device is None
        and (out is None or getattr(out, "dtype", None) == element.widened)
    ):
        bits = deliver(write, shape, ElementType(element.dtype), None, None, None).astype(np.uint32)
        bits <<= 16
        if out is None:
            return bits.view(np.float32).astype(element.widened, copy=False)
        check_layout(writable_memory_of(out, 0), shape, element)
        out[...] = bits.view(np.float32)
        return out

    handle = _cuda.parse_stream(stream)
    result = new_array(shape, element, device, handle) if out is None else out
    memory = writable_memory_of(result, handle)
    swaps_bytes = is_in_other_order(memory, element, "out")
    check_layout(memory, shape, element)
    write((memory.address, memory.strides[: len(shape)], memory.device, handle, swaps_bytes))
    if memory.device is not None and isinstance(result, DeviceArray):
        result._written = _native.StreamMark(memory.device, handle)
    elif memory.device is not None and stream is None:
        _native.wait_for_stream(memory.device, handle)  # We do not know which stream will use it next.
    return result


def choose_device(device: object, out: Any, default: int | None) -> int | None:
    if out is None or not hasattr(out, "__dlpack_device__"):
        return default if device is None else _cuda.parse_device(device)
    actual = dlpack_device(out, "out")
    if (
        device is not None
        and not (str(device) == "cuda" and actual is not None)
        and _cuda.parse_device(device) != actual
    ):
        raise ValueError(f"out is on {_cuda.describe_device(actual)}, but device is {device}")
    return actual
