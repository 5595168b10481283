"""Compressed HDF5 arrays, coded on the GPU or with SIMD.

Importing this registers the filter with h5py, PyTables and netCDF4.
"""

from pathlib import Path as _Path

from ._accelerate import accelerate
from ._arrays import ResidentArray
from ._compress import BudgetSizes, budget_sizes, compress
from ._dataset import Dataset, load, read, write
from ._device_array import DeviceArray, empty_pool
from ._joined import JoinedArray, concatenate
from ._loader import Loader
from ._native import FILTER_ID, BufferTooSmallError, DamagedChunkError, GpuError
from ._other_copies import register_everywhere as _register_everywhere
from ._settings import Filter, Zfp
from ._workers import limit_threads as _limit_threads

__version__ = "2.0.0"

_limit_threads()
_register_everywhere()

# Tracebacks and pickles name a class by its module, and the private ones may move.
for _public in (BufferTooSmallError, DamagedChunkError, GpuError, Filter, Zfp, BudgetSizes):
    _public.__module__ = __name__

PLUGIN_PATH = str(_Path(__file__).parent / "plugin")
"""The folder to put in HDF5_PLUGIN_PATH, for other programs and other copies of HDF5."""

__all__ = [
    "FILTER_ID",
    "PLUGIN_PATH",
    "BudgetSizes",
    "BufferTooSmallError",
    "DamagedChunkError",
    "Dataset",
    "DeviceArray",
    "Filter",
    "GpuError",
    "JoinedArray",
    "Loader",
    "ResidentArray",
    "Zfp",
    "accelerate",
    "budget_sizes",
    "compress",
    "concatenate",
    "empty_pool",
    "load",
    "read",
    "write",
]
