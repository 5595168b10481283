"""Where a write takes its values from."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _cuda
from ._memory import (
    ElementType,
    Memory,
    Target,
    dlpack_device,
    is_in_other_order,
    memory_of,
    require_packed_elements,
)
from ._selection import Selection, Shape


def as_array(values: Any, dtype: np.dtype[Any]) -> Any:
    """As h5py does, it gives the dataset's type to all that is no array."""
    return values if hasattr(values, "__dlpack__") else np.asarray(values, dtype.base)


def is_on_device(values: Any) -> bool:
    return hasattr(values, "__dlpack_device__") and dlpack_device(values, "the array") is not None


def broadcast_strides(memory: Memory, shape: Shape) -> list[int]:
    axes = list(zip(memory.shape, memory.strides, strict=True))
    while len(axes) > len(shape) and axes[0][0] == 1:
        del axes[0]
    axes[:0] = [(1, 0)] * (len(shape) - len(axes))
    if len(axes) != len(shape) or any(
        length not in (1, wanted) for (length, _), wanted in zip(axes, shape, strict=True)
    ):
        raise TypeError(f"cannot broadcast values of shape {memory.shape} to the selection's {shape}")
    return [stride if length != 1 else 0 for length, stride in axes]


@contextlib.contextmanager
def target_for(
    values: Any, selected: Selection, element: ElementType, stream: Any
) -> Iterator[Target | None]:
    """None for values on the host that HDF5 must convert."""
    handle = _cuda.parse_stream(stream)
    memory = memory_of(values, handle, "the array")
    if memory.device is None:
        _cuda.wait_on_host(stream)
    inner = element.dtype.shape
    try:
        # Of a type whose bits stand in for bfloat16, the numbers are meant.
        if element.is_bfloat16 and memory.dtype is not None and memory.dtype.kind == "u":
            raise TypeError(f"the array has type {memory.dtype}, but the values have {element}")
        swaps_bytes = is_in_other_order(memory, element, "the array")
        if memory.shape[len(memory.shape) - len(inner) :] != inner:
            raise TypeError(f"the array's last axes must be those of an element, {inner}")
        require_packed_elements(memory, element, "the array")
    except (TypeError, ValueError):
        if memory.device is not None:
            raise
        target = None
    else:
        strides = selected.along_all(broadcast_strides(memory, selected.shape + inner))
        target = memory.address, strides, memory.device, handle, swaps_bytes
    yield target
