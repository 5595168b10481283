"""The timed loops of native/, through ctypes."""

import ctypes as c
from pathlib import Path

import numpy as np

from bench.workloads import Array, Words, Workload


class Job(c.Structure):
    _fields_ = (
        *((name, c.c_void_p) for name in ("values", "decoded", "dims", "chunk_dims", "words")),
        *((name, c.c_uint32) for name in ("rank", "word_count", "floating", "element_size")),
    )


class CpuSeconds(c.Structure):
    _fields_ = tuple((name, c.c_double) for name in ("encode", "decode", "libzfp_encode", "libzfp_decode"))


class GpuResult(c.Structure):
    _fields_ = (
        *((name, c.c_double) for name in ("fill_seconds", "decode_seconds", "verified_seconds")),
        ("stored_bytes", c.c_uint64),
    )


class Native:
    def __init__(self, build: Path) -> None:
        self._library = c.CDLL(str(build / "bench" / "libh5warp_bench.so"))

    def gpu_name(self) -> str | None:
        if not hasattr(self._library, "gpu_name"):
            return None
        self._library.gpu_name.restype = c.c_char_p
        name: bytes | None = self._library.gpu_name()
        return name.decode() if name else None

    def time_cpu(self, workload: Workload, words: Words, decoded: Array, repeats: int) -> CpuSeconds:
        seconds = CpuSeconds()
        self._call("time_cpu", workload, words, decoded, repeats, c.byref(seconds))
        return seconds

    def time_gpu(self, workload: Workload, words: Words, decoded: Array) -> GpuResult:
        """Fails unless the GPU's values equal the CPU's, which it leaves in `decoded`."""
        result = GpuResult()
        self._call("time_gpu", workload, words, decoded, c.byref(result))
        return result

    def _call(self, name: str, workload: Workload, words: Words, decoded: Array, *rest: object) -> None:
        values = workload.values
        arrays = (
            values,
            decoded,
            np.array(values.shape, np.uint64),
            np.array(workload.chunks, np.uint64),
            np.array(words, np.uint32),
        )
        addresses = (array.ctypes.data for array in arrays)
        job = Job(*addresses, values.ndim, len(words), values.dtype.kind == "f", values.itemsize)
        function = self._library[name]
        function.restype = c.c_char_p
        if error := function(c.byref(job), *rest):
            raise RuntimeError(error.decode())
