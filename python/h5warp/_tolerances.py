"""A write in which each value has a tolerance of its own."""

from typing import Any

import h5py
import numpy as np

from . import _cuda, _native
from ._arrays import CompressedArray
from ._boxes import whole
from ._compress import compress
from ._library import library, lock
from ._loss import Loss, describe_bounds, recorded_loss
from ._rounding import CUSTOMARY_FILLS, Numbers, Rounding, storable
from ._selection import Selection
from ._settings import Filter, mode_in_effect
from ._values import is_on_device


def on_host(values: Any, stream: Any) -> Numbers:
    if is_on_device(values):
        values = compress(values, Filter(), stream=stream)  # Fewer bytes cross the bus that way.
    _cuda.wait_on_host(stream)
    return np.asarray(values.read(device="cpu") if isinstance(values, CompressedArray) else values)


def require_suitable(dataset: h5py.Dataset) -> None:
    with lock:
        datatype, properties = dataset.id.get_type(), dataset.id.get_create_plist()
        kind, *_ = library.parts_of(datatype.id)
        pipeline = library.pipeline_of(properties.id)
    if kind == "opaque" or dataset.dtype.kind not in "iufc":
        raise TypeError(f"a tolerance needs a dataset of plain numbers, not of {dataset.dtype}")
    for number, words, _ in pipeline:
        if number == _native.FILTER_ID and mode_in_effect(words).is_lossy:
            raise ValueError(
                "the dataset's filter would add a loss of its own; create it with h5warp.Filter()"
            )


def missing_values(dataset: h5py.Dataset, dtype: np.dtype[Any]) -> list[Any]:
    named = (np.ravel(dataset.attrs.get(name, ())) for name in ("_FillValue", "missing_value"))
    declared = [value for values in named if values.dtype.kind in "iuf" for value in values.tolist()]
    fill = np.array([dataset.fillvalue], dataset.dtype.newbyteorder("=")).view(dtype).tolist()
    return storable([*declared, *filter(None, fill), *CUSTOMARY_FILLS], dtype)


def record(dataset: h5py.Dataset, selected: Selection, bounds: Numbers) -> None:
    """`bounds` has the dataset's axes. What is on record elsewhere in the dataset must stay true."""
    varies = [length > 1 for length in bounds.shape]
    tolerance = np.zeros([length if each else 1 for length, each in zip(dataset.shape, varies, strict=True)])
    sides = zip(selected.axes, tolerance.shape, varies, strict=True)
    places = [np.arange(length)[axis.key] if each else [0] for axis, length, each in sides]
    tolerance[np.ix_(*places)] = bounds
    old = recorded_loss(dataset)
    tolerance = np.asarray(np.maximum(tolerance, old.tolerance if old else 0))
    if tolerance.any():
        Loss(describe_bounds(tolerance), tolerance, old.relative if old else 0).record_in(dataset.id)


def rounded_for(
    dataset: h5py.Dataset, values: Any, selected: Selection, tolerance: Any, stream: Any
) -> Numbers:
    """The values to write. The loss is on record first, so that it is there after a write that fails too."""
    require_suitable(dataset)
    bounds = on_host(tolerance, stream).astype(float)
    if not (np.isfinite(bounds) & (bounds >= 0)).all():
        raise ValueError("every tolerance must be finite, and not negative")
    given = on_host(values, stream)
    given = given.astype(dataset.dtype.newbyteorder("="), copy=False)
    for name, array in {"values": given, "a tolerance": bounds}.items():
        try:
            np.broadcast_to(array, selected.shape)
        except ValueError:
            raise TypeError(
                f"cannot broadcast {name} of shape {array.shape} to the selection's {selected.shape}"
            ) from None
    given = np.broadcast_to(given, selected.shape)
    if not given.size:
        return given
    bounds = bounds.reshape((1,) * (given.ndim - bounds.ndim) + bounds.shape)
    parts = np.stack([given.real, given.imag], -1) if given.dtype.kind == "c" else given[..., None]
    rounding = Rounding(bounds[..., None], missing=missing_values(dataset, parts.dtype))
    rounded = np.ascontiguousarray(rounding.of(parts, whole(parts.shape))).view(given.dtype)[..., 0]
    record(dataset, selected, np.expand_dims(bounds, [i for i, kept in enumerate(selected.kept) if not kept]))
    return rounded
