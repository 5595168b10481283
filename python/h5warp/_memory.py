"""The memory and the elements of an array, whichever library owns it. `name` is the argument's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from . import _cuda, _native
from ._device_array import DeviceArray
from ._selection import Shape

# The native half's view of one: address, strides, device, stream, and whether its bytes need swapping.
Target = tuple[int, Sequence[int], int | None, int, bool]


@dataclass(frozen=True)
class ElementType:
    """Of the values that a source gives."""

    dtype: np.dtype[Any]
    widened: np.dtype[Any] | None = None  # For bfloat16, whose bits `dtype` holds: what h5py makes of it.

    @property
    def is_bfloat16(self) -> bool:
        return self.widened is not None

    @property
    def code(self) -> _cuda.TypeCode | None:
        return _cuda.BFLOAT16 if self.is_bfloat16 else _cuda.type_code(self.dtype.base)

    @property
    def on_host(self) -> np.dtype[Any]:
        return self.dtype if self.widened is None else self.widened

    def hdf5_type(self) -> h5py.h5t.TypeID:
        if not self.is_bfloat16:
            return h5py.h5t.py_create(self.dtype, logical=True)
        narrow = h5py.h5t.IEEE_F32LE.copy()
        narrow.set_fields(15, 7, 8, 0, 7)
        narrow.set_size(2)
        narrow.set_order(h5py.h5t.ORDER_BE if self.dtype.str[0] == ">" else h5py.h5t.ORDER_LE)
        return narrow

    def __str__(self) -> str:
        return "bfloat16" if self.is_bfloat16 else str(self.dtype.base)


@dataclass
class Memory:
    address: int
    shape: Shape
    strides: Sequence[int]
    device: int | None
    dtype: np.dtype[Any] | None = None  # Either this, or the code.
    code: _cuda.TypeCode | None = None
    owner: object = None
    writable: bool = True

    @property
    def itemsize(self) -> int:
        return self.code[1] // 8 if self.code else np.dtype(self.dtype).itemsize


def packed_strides(shape: Shape, itemsize: int) -> list[int]:
    return [itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def dlpack_device(array: Any, name: str) -> int | None:
    kind, number = array.__dlpack_device__()
    if kind not in (_cuda.CPU, _cuda.CUDA_HOST, _cuda.CUDA, _cuda.CUDA_MANAGED):
        raise ValueError(
            f"{name} is on a kind of device that h5warp cannot use (DLPack's number {int(kind)})"
        )
    return number if kind in (_cuda.CUDA, _cuda.CUDA_MANAGED) else None


def memory_of(array: Any, stream: int, name: str) -> Memory:
    """Orders the stream after the work that the array's library has queued for it."""
    if isinstance(array, np.ndarray):
        return Memory(array.ctypes.data, array.shape, array.strides, None, array.dtype)
    if isinstance(array, DeviceArray):
        if array._written:
            array._written.make_stream_wait(stream)
        strides = packed_strides(array.shape, array.dtype.itemsize)
        dtype = None if array._code else array.dtype
        return Memory(array._memory.address, array.shape, strides, array._device, dtype, array._code)
    if not hasattr(array, "__dlpack__"):
        raise TypeError(
            f"{name} must be a NumPy array, or an array that has __dlpack__, not {type(array).__name__}"
        )
    if hasattr(array, "is_neg") and array.is_neg():  # PyTorch would export it with the wrong sign.
        raise ValueError(f"{name} is negated lazily, as x.conj().imag is; call its resolve_neg()")
    device = dlpack_device(array, name)
    options = {} if device is None else {"stream": stream}
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # Its library is older than that argument.
        capsule = array.__dlpack__(**options)
    address, shape, steps, code, writable = _native.look_into_dlpack(capsule)
    if steps is None:
        steps = packed_strides(tuple(shape), 1)
    # CuPy divides a negative stride as if it had no sign, so the product must wrap.
    strides = [(step * (code[1] // 8) + 2**63) % 2**64 - 2**63 for step in steps]
    return Memory(address, tuple(shape), strides, device, None, code, capsule, writable)


def writable_memory_of(array: Any, stream: int, name: str = "out") -> Memory:
    if isinstance(array, np.ndarray) and not array.flags.writeable:
        raise ValueError(f"{name} is read-only")
    if type(array).__module__.partition(".")[0] in ("jax", "jaxlib"):
        raise TypeError(
            f"a JAX array cannot change, so it cannot be {name}; pass the result to jax.numpy.from_dlpack"
        )
    memory = memory_of(array, stream, name)
    if not memory.writable:
        raise ValueError(f"{name} is read-only, or its library shares only a copy of it")
    return memory


def is_in_other_order(memory: Memory, element: ElementType, name: str) -> bool:
    """Raises unless the memory has the elements' type, in either byte order."""
    dtype = element.dtype.base
    if memory.dtype is None:
        assert memory.code is not None
        if memory.code != element.code:
            raise TypeError(
                f"{name} has type {_cuda.describe_type(memory.code)}, but the values have {element}"
            )
        return not dtype.isnative
    if element.is_bfloat16 and memory.dtype.name == "bfloat16":
        return not dtype.isnative
    if memory.dtype != dtype and not (dtype.kind in "iufc" and memory.dtype == dtype.newbyteorder()):
        raise TypeError(f"{name} has type {memory.dtype}, but the values have {element}")
    return bool(memory.dtype != dtype)


def require_packed_elements(memory: Memory, element: ElementType, name: str) -> None:
    inner = element.dtype.shape
    packed = zip(
        memory.strides[len(memory.shape) - len(inner) :],
        packed_strides(inner, element.dtype.base.itemsize),
        inner,
        strict=True,
    )
    if any(stride != expected and length > 1 for stride, expected, length in packed):
        raise ValueError(f"{name} must be contiguous within each element of shape {inner}")
