"""Where a read puts its values: a new array, or the caller's."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _cuda, _native
from ._device_array import DeviceArray
from ._selection import Shape

Target = tuple[int, Sequence[int], int | None, int, bool]

CACHE_LINE = 64
LEAST_ALIGNED_BYTES = 32 << 20


@dataclass(frozen=True)
class Elements:
    """What a source gives."""

    dtype: np.dtype[Any]
    widened: np.dtype[Any] | None = None  # For bfloat16, whose bits `dtype` holds: what h5py makes of it.

    @property
    def is_bfloat16(self) -> bool:
        return self.widened is not None

    @property
    def code(self) -> _cuda.TypeCode | None:
        return _cuda.BFLOAT16 if self.is_bfloat16 else _cuda.type_code(self.dtype.base)

    def __str__(self) -> str:
        return "bfloat16" if self.is_bfloat16 else str(self.dtype.base)


@dataclass
class Memory:
    """An array's memory, whichever library owns it."""

    address: int
    shape: Shape
    strides: Sequence[int]
    device: int | None
    dtype: np.dtype[Any] | None = None  # Either this, or the code.
    code: _cuda.TypeCode | None = None
    owner: object = None


def packed_strides(shape: Shape, itemsize: int) -> list[int]:
    return [itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def dlpack_device(array: Any) -> int | None:
    kind, number = array.__dlpack_device__()
    if kind not in (_cuda.CPU, _cuda.CUDA_HOST, _cuda.CUDA, _cuda.CUDA_MANAGED):
        raise ValueError(
            f"out is on a kind of device that h5warp cannot write to (DLPack's number {int(kind)})"
        )
    return number if kind in (_cuda.CUDA, _cuda.CUDA_MANAGED) else None


def memory_of(array: Any, stream: int) -> Memory:
    """Orders the stream after the work that the array's library has queued for it."""
    if isinstance(array, np.ndarray):
        if not array.flags.writeable:
            raise ValueError("out is read-only")
        return Memory(array.ctypes.data, array.shape, array.strides, None, array.dtype)
    if isinstance(array, DeviceArray):
        if array._written:
            array._written.make_stream_wait(stream)
        strides = packed_strides(array.shape, array.dtype.itemsize)
        dtype = None if array._code else array.dtype
        return Memory(array._memory.address, array.shape, strides, array._device, dtype, array._code)
    if type(array).__module__.partition(".")[0] in ("jax", "jaxlib"):
        raise TypeError(
            "a JAX array cannot change, so it cannot be out; pass the result to jax.numpy.from_dlpack"
        )
    if not hasattr(array, "__dlpack__"):
        raise TypeError(
            f"out must be a NumPy array, or an array that has __dlpack__, not {type(array).__name__}"
        )
    device = dlpack_device(array)
    capsule = array.__dlpack__() if device is None else array.__dlpack__(stream=stream)
    (address, shape, strides, code), owner = _native.from_dlpack(capsule)
    # CuPy divides a negative stride as if it had no sign, so the product must wrap.
    strides = [(stride * (code[1] // 8) + 2**63) % 2**64 - 2**63 for stride in strides]
    return Memory(address, tuple(shape), strides, device, None, code, owner)


def is_in_other_order(memory: Memory, elements: Elements) -> bool:
    """Raises unless the memory has the elements' type, in either byte order."""
    dtype = elements.dtype.base
    if memory.dtype is None:
        assert memory.code is not None
        if memory.code != elements.code:
            raise TypeError(
                f"out has type {_cuda.describe_type(memory.code)}, but the values have {elements}"
            )
        return not dtype.isnative
    if elements.is_bfloat16 and memory.dtype.name == "bfloat16":
        return not dtype.isnative
    if memory.dtype != dtype and not (dtype.kind in "iufc" and memory.dtype == dtype.newbyteorder()):
        raise TypeError(f"out has type {memory.dtype}, but the values have {elements}")
    return bool(memory.dtype != dtype)


def check_layout(memory: Memory, shape: Shape, elements: Elements) -> None:
    inner = elements.dtype.shape
    if memory.shape != shape + inner:
        raise ValueError(f"out has shape {memory.shape}, but the selection has {shape + inner}")
    if 0 in memory.shape:
        return
    if any(stride == 0 and length > 1 for stride, length in zip(memory.strides, memory.shape, strict=True)):
        raise ValueError("out is broadcast, so its elements share their memory")
    packed = zip(
        memory.strides[len(shape) :], packed_strides(inner, elements.dtype.base.itemsize), inner, strict=True
    )
    if any(stride != expected and length > 1 for stride, expected, length in packed):
        raise ValueError(f"out must be contiguous within each element of shape {inner}")


def host_array(shape: Shape, dtype: np.dtype[Any]) -> Any:
    """A large one starts with a cache line, so the decoder can write whole lines without reading them."""
    size = math.prod(shape) * dtype.itemsize
    if size < LEAST_ALIGNED_BYTES:
        return np.empty(shape, dtype)
    memory = np.empty(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE)


def new_array(shape: Shape, elements: Elements, device: int | None) -> Any:
    if device is None:
        return host_array(shape, elements.dtype)
    dtype = elements.dtype.base
    on_device = (
        np.dtype("V2") if elements.is_bfloat16 else dtype.newbyteorder("=") if elements.code else dtype
    )
    return DeviceArray(shape + elements.dtype.shape, on_device, elements.code, device)


def fill(
    write: Callable[[Target], None],
    shape: Shape,
    elements: Elements,
    device: int | None,
    out: Any,
    stream: Any,
) -> Any:
    """Has `write` fill `out`, or a new array on the device. It gets a stride for each axis of `shape`."""
    if (
        elements.widened is not None
        and device is None
        and (out is None or getattr(out, "dtype", None) == elements.widened)
    ):
        bits = fill(write, shape, Elements(elements.dtype), None, None, None).astype(np.uint32)
        bits <<= 16
        if out is None:
            return bits.view(np.float32).astype(elements.widened, copy=False)
        check_layout(memory_of(out, 0), shape, elements)
        out[...] = bits.view(np.float32)
        return out

    handle = _cuda.parse_stream(stream)
    result = new_array(shape, elements, device) if out is None else out
    memory = memory_of(result, handle)
    swaps_bytes = is_in_other_order(memory, elements)
    check_layout(memory, shape, elements)
    write((memory.address, memory.strides[: len(shape)], memory.device, handle, swaps_bytes))
    if memory.device is not None and isinstance(result, DeviceArray):
        result._written = _native.StreamMark(memory.device, handle)
    elif memory.device is not None and stream is None:
        _native.wait_for_stream(memory.device, handle)  # We do not know which stream will use it next.
    return result


def choose_device(device: object, out: Any, default: int | None) -> int | None:
    if out is None or not hasattr(out, "__dlpack_device__"):
        return default if device is None else _cuda.parse_device(device)
    actual = dlpack_device(out)
    if (
        device is not None
        and not (str(device) == "cuda" and actual is not None)
        and _cuda.parse_device(device) != actual
    ):
        raise ValueError(f"out is on {_cuda.describe_device(actual)}, but device is {device}")
    return actual
