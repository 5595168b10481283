"""How far a dataset's values may be from their originals, as its attributes record it."""

import math
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ._selection import Shape

DESCRIPTION, TOLERANCE, SHAPE, RELATIVE = ATTRIBUTES = (
    "h5warp_loss",
    "h5warp_tolerance",
    "h5warp_tolerance_shape",  # netCDF refuses an attribute of more than one axis.
    "h5warp_relative_tolerance",
)
MOST_BOUNDS = 8000  # In HDF5's oldest format, an attribute has under 64 KiB.


def describe_bounds(tolerance: NDArray[np.float64]) -> str:
    axes = [str(axis) for axis, length in enumerate(tolerance.shape) if length > 1]
    if not axes:
        return f"error at most {tolerance.max():g}"
    along = f"ax{'e' if axes[1:] else 'i'}s {' and '.join(axes)}"
    return f"error at most {tolerance.min():g} to {tolerance.max():g} along {along}"


@dataclass(frozen=True, eq=False)
class Loss:
    """No stored value x is off by more than `tolerance` + `relative` * |x|."""

    description: str
    tolerance: NDArray[
        np.float64
    ]  # It has the dataset's axes, and broadcasts. Infinite if there is no bound.
    relative: float = 0

    def then(self, later: "Loss") -> "Loss":
        tolerance = self.tolerance * (1 + later.relative) + later.tolerance
        relative = self.relative + later.relative + self.relative * later.relative
        return Loss(f"{self.description}, then {later.description}", tolerance, relative)

    def record_in(self, dataset: h5py.h5d.DatasetID) -> None:
        tolerance = self.tolerance
        while tolerance.size > MOST_BOUNDS:
            tolerance = tolerance.max(axis=int(np.argmax(tolerance.shape)), keepdims=True)
        values = {
            DESCRIPTION: np.bytes_(self.description.encode()),
            TOLERANCE: tolerance.ravel() if tolerance.any() else None,
            SHAPE: np.array(tolerance.shape, "i4") if tolerance.size > 1 and tolerance.any() else None,
            RELATIVE: np.array([self.relative]) if self.relative else None,
        }
        for name, value in values.items():
            if h5py.h5a.exists(dataset, name.encode()):
                h5py.h5a.delete(dataset, name.encode())
            if value is not None:
                datatype, space = h5py.h5t.py_create(value.dtype), h5py.h5s.create_simple(value.shape)
                h5py.h5a.create(dataset, name.encode(), datatype, space).write(np.asarray(value), datatype)


def fitted(tolerance: NDArray[np.float64], shape: Shape) -> NDArray[np.float64]:
    """To a dataset that may have been resized since. What it has gained is exact."""
    if tolerance.ndim != len(shape):
        return np.full((1,) * len(shape), tolerance.max())
    lengths = [max(now, 1) if then > 1 else 1 for then, now in zip(tolerance.shape, shape, strict=True)]
    padding = [(0, max(new - old, 0)) for new, old in zip(lengths, tolerance.shape, strict=True)]
    return np.pad(tolerance, padding)[tuple(map(slice, lengths))] if shape else tolerance


def numbers_in(dataset: h5py.Dataset, name: str, default: object, kinds: str = "iuf") -> NDArray[Any]:
    numbers = np.asarray(dataset.attrs.get(name, default))
    if numbers.dtype.kind not in kinds:
        raise ValueError(f"{name} has type {numbers.dtype}")
    return numbers.ravel()


def recorded_loss(dataset: h5py.Dataset) -> Loss | None:
    if DESCRIPTION not in dataset.attrs:
        return None
    try:
        text = np.ravel(dataset.attrs[DESCRIPTION])[0]
        shape = numbers_in(dataset, SHAPE, np.empty(0, int), "iu").tolist()
        tolerance = numbers_in(dataset, TOLERANCE, 0).astype(float).reshape(shape)
        relative = numbers_in(dataset, RELATIVE, 0).astype(float).item()
        if not ((tolerance >= 0).all() and 0 <= relative < math.inf):
            raise ValueError("a bound is negative or no number")
        description = text.decode(errors="replace") if isinstance(text, bytes) else str(text)
        return Loss(description or "some loss", fitted(tolerance, dataset.shape or ()), relative)
    except (TypeError, ValueError, IndexError) as error:
        raise ValueError(f"the attributes that go with {DESCRIPTION} are damaged: {error}") from None
