"""How readers take a dataset's numbers: which are missing, and how the rest are scaled."""

import math
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
from h5py import h5d
from numpy.typing import NDArray

from .attributes import numbers_of
from .values import Numbers


def own_fill(dataset: h5py.Dataset) -> list[Any]:
    is_set = dataset.id.get_create_plist().fill_value_defined() == h5d.FILL_VALUE_USER_DEFINED
    return [dataset.fillvalue] if is_set else []


def storable(values: list[Any], dtype: np.dtype[Any]) -> list[Any]:
    """The distinct finite numbers that they become in that type, or in each part of a complex one."""
    parts = [
        part
        for value in values
        for part in ((value.real, value.imag) if np.iscomplexobj(value) else (value,))
    ]
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return sorted({int(part) for part in parts if limits.min <= part <= limits.max and part == int(part)})
    with np.errstate(over="ignore"):
        rounded = np.array(parts, np.finfo(dtype).dtype)
    return sorted(set(rounded[np.isfinite(rounded)].tolist()))


@dataclass(frozen=True)
class Validity:
    """Which of a dataset's numbers its readers take as missing."""

    missing: list[Any]
    low: float
    high: float

    @property
    def has_limits(self) -> bool:
        return (self.low, self.high) != (-math.inf, math.inf)

    def is_outside(self, values: Numbers) -> NDArray[np.bool_]:
        return (values < self.low) | (values > self.high)

    def is_missing(self, values: Numbers) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = ~np.isfinite(values)
        for value in self.missing:
            found |= values == value
        return found

    def is_masked(self, values: Numbers) -> NDArray[np.bool_]:
        return (
            self.is_missing(values) | self.is_outside(values) if self.has_limits else self.is_missing(values)
        )


def validity_of(dataset: h5py.Dataset, keep: float | None = None) -> Validity:
    named = numbers_of(dataset, "_FillValue") + numbers_of(dataset, "missing_value")
    # Zeros are data, unless an attribute says not.
    named += [value for value in (*own_fill(dataset), keep) if value]
    limits = numbers_of(dataset, "valid_range")
    low = limits[:1] or numbers_of(dataset, "valid_min") or [-math.inf]
    high = limits[1:] or numbers_of(dataset, "valid_max") or [math.inf]
    return Validity(storable(named, dataset.dtype), low[0].real, high[0].real)


def scale_of(dataset: h5py.Dataset) -> float:
    """By how much readers multiply an error."""
    return max(
        (abs(scale) for scale in numbers_of(dataset, "scale_factor") if np.isfinite(scale)), default=1.0
    )
