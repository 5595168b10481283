"""Devices, streams and types, as other libraries name them."""

import re
from typing import Any

import numpy as np

from . import _native

# DLPack's names: of devices, and of types as a code and a number of bits.
CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
TypeCode = tuple[int, int]
BFLOAT16: TypeCode = (4, 16)
TYPE_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}

LEGACY_STREAM = 1  # The default stream, to CUDA and DLPack alike.


def type_code(dtype: np.dtype[Any]) -> TypeCode | None:
    if dtype.kind not in TYPE_CODES or dtype.char in "gG":
        return None
    return TYPE_CODES[dtype.kind], 8 * dtype.itemsize


def describe_type(code: TypeCode) -> str:
    names = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
    return "bool" if code == (6, 8) else f"{names.get(code[0], 'unknown')}{code[1]}"


def parse_device(device: object) -> int | None:
    """None for the host. Takes a name, or anything whose text is one, such as a torch.device."""
    name = re.fullmatch(r"cpu|cuda(?::(\d{1,9}))?", str(device))
    if not name:
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    if name[0] == "cpu":
        return None
    return int(name[1]) if name[1] else _native.started_gpu() or 0


def describe_device(device: int | None) -> str:
    return "cpu" if device is None else f"cuda:{device}"


def parse_stream(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if handle is not None and not (isinstance(handle, int) and handle >= 0):
        raise TypeError(f"stream must be a CUDA stream or its handle, not {stream!r}")
    return handle or LEGACY_STREAM


def wait_on_host(stream: Any) -> None:
    """For memory on the host, which the caller's stream may still be copying to or from."""
    if stream is not None and (device := _native.started_gpu()) is not None:
        _native.wait_for_stream(device, parse_stream(stream))
