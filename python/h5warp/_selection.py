"""What h5py takes between brackets, as positions along each axis."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

Shape = tuple[int, ...]


class Axis(NamedTuple):
    start: int
    step: int
    length: int
    positions: list[int]  # If there are any, they replace the start and the step.


class Selection(NamedTuple):
    axes: list[Axis]
    kept: list[bool]  # An integer drops its axis from the result.

    @property
    def shape(self) -> Shape:
        return tuple(axis.length for axis, kept in zip(self.axes, self.kept, strict=True) if kept)

    def along_all(self, strides: Sequence[int]) -> list[int]:
        """From a stride for each axis of the result."""
        left = iter(strides)
        return [next(left) if kept else 0 for kept in self.kept]


def position(index: int, length: int) -> int:
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of range for an axis of length {length}")
    return index % length


def from_slice(item: slice, length: int) -> Axis:
    selected = range(*item.indices(length))
    if selected.step < 1:
        raise ValueError(f"a slice's step must be at least 1, not {selected.step}")
    return Axis(selected.start, min(selected.step, max(length, 1)), len(selected), [])


def from_list(item: Any, length: int) -> Axis:
    indices = np.asarray(item)
    if indices.ndim != 1 or (indices.dtype.kind not in "biu" and indices.size):
        raise TypeError(
            f"cannot select with {item!r}: use integers, slices, an ellipsis and one list of indices"
        )
    if indices.dtype.kind == "b":
        if len(indices) != length:
            raise TypeError(f"a mask of length {len(indices)} cannot select from an axis of length {length}")
        indices = np.flatnonzero(indices)
    positions = [position(index, length) for index in indices.tolist()]
    if any(map(operator.ge, positions, positions[1:])):
        raise TypeError("a list of indices must be in increasing order")
    return Axis(0, 1, len(positions), positions)


def select(key: Any, shape: Shape) -> Selection:
    items = list(key) if isinstance(key, tuple) else [key]
    ellipses = [number for number, item in enumerate(items) if item is Ellipsis]
    missing = len(shape) - len(items) + len(ellipses)
    if len(ellipses) > 1:
        raise ValueError("a selection may have only one ellipsis")
    if missing < 0:
        raise ValueError(f"{len(items) - len(ellipses)} indices are too many for {len(shape)} axes")
    at = ellipses[0] if ellipses else len(items)
    items[at : at + 1] = [slice(None)] * missing

    selection = Selection([], [])
    lists = 0
    for item, length in zip(items, shape, strict=True):
        single = hasattr(item, "__index__") and getattr(item, "ndim", 0) == 0
        if isinstance(item, slice):
            selection.axes.append(from_slice(item, length))
        elif single:
            selection.axes.append(Axis(position(operator.index(item), length), 1, 1, []))
        else:
            selection.axes.append(from_list(item, length))
            lists += 1
        selection.kept.append(not single)
    if lists > 1:
        raise TypeError("only one axis may have a list of indices")
    return selection
