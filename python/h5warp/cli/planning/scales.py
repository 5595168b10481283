"""Finding the axes along which slices are different quantities or scales, and the spread of each slice."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._boxes import Box, corner_of, pieces_of, shifted, within
from ..._rounding import Numbers, is_among
from ..._selection import Shape
from ..contents.conventions import Validity
from .tails import Spread, Survey

Axes = tuple[int, ...]
Parts = Iterable[tuple[Box, Numbers]]

LEAST_SLICE_VALUES = 32
MOST_SLICES = 1 << 16
MOST_SURVEYED_SLICES = 1024
LEAST_PLANE_SIDE = 17
MOST_STACKED = 256
# How many times a slice's range is in the whole's before that counts. Across a map it varies a lot anyway.
STACKED_RATIO, GRADUAL_RATIO = 8, 32


def shape_of_table(shape: Shape, axes: Axes) -> Shape:
    """With the axis of the parts."""
    return (*(length if axis in axes else 1 for axis, length in enumerate(shape)), 1)


def makes_slices(shape: Shape, axes: Axes) -> bool:
    slices = math.prod(shape[axis] for axis in axes)
    return slices <= MOST_SLICES and math.prod(shape) >= slices * LEAST_SLICE_VALUES


def kinds_of_axes(shape: Shape) -> tuple[Axes, Axes]:
    """Those along which things may be stacked, as channels, levels and columns are; and the gradual ones."""
    plane = [axis for axis, length in enumerate(shape) if length >= LEAST_PLANE_SIDE][-2:]
    plane = plane or [axis for axis, length in enumerate(shape) if length > 1][1:][-2:]
    plane = [axis for axis in plane if 8 * shape[axis] > max(shape[other] for other in plane)]
    stacked = [axis for axis, length in enumerate(shape) if 1 < length <= MOST_STACKED and axis not in plane]
    while stacked and not makes_slices(shape, tuple(stacked)):
        stacked.remove(max(reversed(stacked), key=shape.__getitem__))
    others = [axis for axis, length in enumerate(shape) if length > 1 and axis not in stacked]
    return tuple(stacked), tuple(axis for axis in others if makes_slices(shape, (axis,)))


def reduced(extreme: Any, values: Numbers, kept: Axes) -> Numbers:
    across = tuple(axis for axis in range(values.ndim) if axis not in kept)
    return np.asarray(extreme.reduce(values, across, keepdims=True))


class Ranges:
    """The least and greatest value of each slice, or NaN. Zeros do not count: they stay exact in any case."""

    def __init__(self, shape: Shape, axes: Axes, validity: Validity) -> None:
        self.axes, self._validity = axes, validity
        self.lows, self.highs = np.full((2, *shape_of_table(shape, axes)), np.nan)

    def add(self, box: Box, numbers: Numbers) -> None:
        for piece in pieces_of(numbers.shape):
            values = numbers[piece]
            if math.prod(values.shape[max(self.axes) + 1 :]) == 1 and values.shape[max(self.axes)] < 32:
                values = np.asfortranarray(values)  # NumPy is slow along a short axis.
            lows, highs = self._extremes(values)
            if self._is_left_out(lows).any() or self._is_left_out(highs).any():
                lows, highs = self._extremes(np.where(self._is_left_out(values), np.nan, values))
            place = shifted(piece, (*corner_of(box), 0))
            np.fmin(within(self.lows, place), lows, out=within(self.lows, place))
            np.fmax(within(self.highs, place), highs, out=within(self.highs, place))

    def _extremes(self, values: Numbers) -> tuple[Numbers, Numbers]:
        return reduced(np.fmin, values, self.axes), reduced(np.fmax, values, self.axes)

    def _is_left_out(self, values: Numbers) -> Numbers:
        left_out = np.isinf(values) | is_among(values, [0, *self._validity.missing])
        return left_out | self._validity.is_outside(values) if self._validity.has_limits else left_out

    def spans(self, axes: Axes) -> Numbers:
        with np.errstate(over="ignore"):
            return reduced(np.fmax, self.highs, axes) - reduced(np.fmin, self.lows, axes)

    def share_of_narrow(self, axes: Axes, wider: Axes, ratio: float) -> float:
        spans = self.spans(axes)
        return int((spans < self.spans(wider) / ratio).sum()) / max(int((spans >= 0).sum()), 1)


def stacked_scales(ranges: Ranges) -> Axes:
    """One narrow slice is enough for the first axis. A second has more slices, and so more chances."""
    chosen: Axes = ()
    while left := [axis for axis in ranges.axes if axis not in chosen]:
        share, axis = max((ranges.share_of_narrow((*chosen, a), chosen, STACKED_RATIO), a) for a in left)
        if share <= (0.1 if chosen else 0):
            break
        chosen += (axis,)
    return chosen


def varies_in_scale(ranges: Ranges, is_last: bool) -> bool:
    """Along much of the axis, or abruptly. A map's first and last rows may be its poles."""
    spans = ranges.spans(ranges.axes).ravel()[slice(None) if is_last else slice(1, -1)]
    narrower, wider = np.minimum(spans[1:], spans[:-1]), np.maximum(spans[1:], spans[:-1])
    is_abrupt = (narrower > 0) & (narrower < wider / GRADUAL_RATIO) & (wider > ranges.spans(()).item() / 4)
    return ranges.share_of_narrow(ranges.axes, (), GRADUAL_RATIO) >= 0.25 or bool(is_abrupt.any())


class Scales:
    """Along a stacked axis each slice counts, so it must see all values. A sample will do for the others."""

    def __init__(self, shape: Shape, validity: Validity) -> None:
        self._shape = shape
        stacked, self.gradual_axes = kinds_of_axes(shape)
        self._stacked = Ranges(shape, stacked, validity) if stacked else None
        self._gradual = [Ranges(shape, (axis,), validity) for axis in self.gradual_axes]

    def add(self, box: Box, numbers: Numbers) -> None:
        if self._stacked:
            self._stacked.add(box, numbers)

    def add_samples(self, parts: Parts) -> None:
        for box, numbers in parts:
            self.add(box, numbers)
            for ranges in self._gradual:
                ranges.add(box, numbers)

    def axes(self) -> Axes:
        chosen = stacked_scales(self._stacked) if self._stacked else ()
        varying = [varies_in_scale(each, each.axes[0] == len(self._shape) - 1) for each in self._gradual]
        if varying[-2:] == [True, True]:  # That is one feature on a plain background.
            varying[-2:] = False, False
        for ranges in itertools.compress(self._gradual, varying):
            chosen += ranges.axes if makes_slices(self._shape, chosen + ranges.axes) else ()
        return tuple(sorted(chosen))


@dataclass(frozen=True)
class Spreads:
    """Each array has a number for each slice, and broadcasts against the dataset's numbers."""

    spans: Numbers
    ends: tuple[Numbers, Numbers]
    walls: tuple[Numbers, Numbers]

    @classmethod
    def of(cls, spreads: list[Spread], table: Shape) -> "Spreads":
        rows = [(e.span, *(e.data or [0])[:1], *(e.data or [0])[-1:], e.floor, e.ceiling) for e in spreads]
        spans, lows, highs, floors, ceilings = np.array(rows, float).T.reshape(5, *table)
        return cls(spans, (lows, highs), (floors, ceilings))


def slices_in(box: Box, axes: Axes) -> Iterator[tuple[Shape, tuple[Any, ...]]]:
    """Each one's position along the axes, and its place within the box."""
    for position in itertools.product(*(range(box[axis].start, box[axis].stop) for axis in axes)):
        at = {axis: index - box[axis].start for axis, index in zip(axes, position, strict=True)}
        yield position, tuple(at.get(axis, slice(None)) for axis in range(len(box)))


def spreads_along(axes: Axes, shape: Shape, validity: Validity, overall: Spread, parts: Parts) -> Spreads:
    table = shape_of_table(shape, axes)
    if math.prod(table) <= MOST_SURVEYED_SLICES:  # A code may hide among another slice's data.
        surveys = {position: Survey(validity) for position in np.ndindex(*(shape[axis] for axis in axes))}
        for box, numbers in parts:
            for position, place in slices_in(box, axes):
                surveys[position].add(numbers[place])
        return Spreads.of([survey.spread() for survey in surveys.values()], table)
    ranges = Ranges(shape, axes, validity)
    for box, numbers in parts:
        ranges.add(box, numbers)
    walls = Spreads.of([overall], (1,) * len(table)).walls
    return Spreads(np.nan_to_num(ranges.spans(axes)), (ranges.lows, ranges.highs), walls)
