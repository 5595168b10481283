"""What h5py takes between brackets, as positions along each axis."""

import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]
Positions = NDArray[np.uint64]


class ScatteredError(TypeError):
    """A selection that h5py takes, but that is not positions along each axis with at most one list."""


class Axis(NamedTuple):
    start: int
    step: int
    length: int
    positions: Positions | None = None  # They replace the start and the step, in any order.

    @property
    def ascends(self) -> bool:
        return self.positions is None or bool((self.positions[1:] > self.positions[:-1]).all())

    @property
    def key(self) -> slice | Positions:
        end = self.start + self.length * self.step
        return slice(self.start, end, self.step) if self.positions is None else self.positions

    def part(self, first: int, count: int) -> "Axis":
        positions = None if self.positions is None else self.positions[first : first + count]
        return Axis(self.start + first * self.step, self.step, min(count, self.length - first), positions)


class Selection(NamedTuple):
    axes: list[Axis]
    kept: list[bool]  # An integer drops its axis from the result.

    @property
    def shape(self) -> Shape:
        return tuple(axis.length for axis, kept in zip(self.axes, self.kept, strict=True) if kept)

    @property
    def ascends(self) -> bool:
        return all(axis.ascends for axis in self.axes)

    def along_all(self, strides: Sequence[int]) -> list[int]:
        """From a stride for each axis of the result."""
        left = iter(strides)
        return [next(left) if kept else 0 for kept in self.kept]

    def slabs(self, most_elements: int) -> Iterator[tuple[tuple[Any, ...], "Selection"]]:
        """Its parts of about that size, each with its place in the result."""
        long = [number for number, axis in enumerate(self.axes) if axis.length > 1]
        size = np.prod(self.shape, dtype=float)
        if size <= most_elements or not long:
            yield (...,), self
            return
        axis, before = self.axes[long[0]], (slice(None),) * sum(self.kept[: long[0]])
        count = max(int(most_elements * axis.length / size), 1)
        for first in range(0, axis.length, count):
            axes = [*self.axes[: long[0]], axis.part(first, count), *self.axes[long[0] + 1 :]]
            yield (*before, slice(first, first + count)), Selection(axes, self.kept)


def position(index: int, length: int) -> int:
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of range for an axis of length {length}")
    return index % length


def from_slice(item: slice, length: int) -> Axis:
    selected = range(*item.indices(length))
    if selected.step < 1:
        raise ValueError(f"a slice's step must be at least 1, not {selected.step}")
    return Axis(selected.start, min(selected.step, max(length, 1)), len(selected))


def from_blocks(item: h5py.MultiBlockSlice, length: int) -> Axis:
    # h5py keeps them as they were given, and NumPy's integers would overflow.
    given = item.start, item.stride, item.count, item.block
    exact = h5py.MultiBlockSlice(*(None if each is None else int(each) for each in given))
    start, stride, count, block = exact.indices(length)
    if count == 1 or stride == block:
        return Axis(start, 1, count * block)
    if block == 1:
        return Axis(start, stride, count)
    return from_list((start + stride * np.arange(count)[:, None] + np.arange(block)).ravel(), length)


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
    if not indices.size:
        return Axis(0, 1, 0)
    lowest = int(indices.min())
    for extreme in lowest, int(indices.max()):
        position(extreme, length)
    positions = indices.astype(np.uint64)
    if lowest < 0:
        positions[indices < 0] += np.uint64(length)
    return Axis(0, 1, len(positions), positions)


def items_of(key: Any, rank: int) -> list[Any]:
    """One for each axis."""
    items = list(key) if isinstance(key, tuple) else [key]
    if any(item is None for item in items):
        raise TypeError("cannot select with None or np.newaxis; add the axis to the result")
    ellipses = [number for number, item in enumerate(items) if item is Ellipsis]
    missing = rank - len(items) + len(ellipses)
    if len(ellipses) > 1:
        raise ValueError("a selection may have only one ellipsis")
    if missing < 0:
        raise ValueError(f"{len(items) - len(ellipses)} indices are too many for {rank} axes")
    at = ellipses[0] if ellipses else len(items)
    items[at : at + 1] = [slice(None)] * missing
    return items


def select_freely(key: Any, shape: Shape) -> Selection:
    """Blocks may make lists of several axes."""
    selection, lists = Selection([], []), 0
    for item, length in zip(items_of(key, len(shape)), shape, strict=True):
        single = hasattr(item, "__index__") and getattr(item, "ndim", 0) == 0
        if isinstance(item, slice):
            selection.axes.append(from_slice(item, length))
        elif single:
            selection.axes.append(Axis(position(operator.index(item), length), 1, 1))
        elif isinstance(item, h5py.MultiBlockSlice):
            selection.axes.append(from_blocks(item, length))
        else:
            selection.axes.append(from_list(item, length))
            lists += 1
        selection.kept.append(not single)
    if lists > 1:
        raise TypeError("only one axis may have a list of indices")
    return selection


def only_item(key: Any) -> Any:
    return key[0] if isinstance(key, tuple) and len(key) == 1 else key


def is_mask(item: Any, shape: Shape) -> bool:
    return isinstance(item, np.ndarray) and item.ndim != 1 and item.dtype == bool and item.shape == shape


def select(key: Any, shape: Shape) -> Selection:
    if is_mask(item := only_item(key), shape) or isinstance(item, h5py.RegionReference):
        raise ScatteredError("a mask of all axes or a region reference cannot select here")
    selection = select_freely(key, shape)
    if sum(axis.positions is not None for axis in selection.axes) > 1:
        raise ScatteredError("only one axis may have a list of indices or blocks here")
    return selection


def split_fields(key: Any) -> tuple[list[str], Any]:
    """The names of fields in it, and the rest."""
    items = key if isinstance(key, tuple) else (key,)
    names = [item for item in items if isinstance(item, str)]
    return names, tuple(item for item in items if not isinstance(item, str)) if names else key
