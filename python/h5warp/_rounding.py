"""Rounding each value within a bound of its own.

Steps are powers of two, so the results end in zero bits, which the lossless lattice does not store.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._boxes import Box, pieces_of, shifted, within
from ._native import HUGE_FILLS, PLAUSIBLE_FILLS

Numbers = NDArray[Any]
CUSTOMARY_FILLS = (*PLAUSIBLE_FILLS, *HUGE_FILLS)


def storable(values: Sequence[Any], dtype: np.dtype[Any]) -> list[Any]:
    """The distinct finite numbers that they become in that type."""
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return sorted(
            {int(each) for each in values if limits.min <= each <= limits.max and each == int(each)}
        )
    if not values:
        return []
    with np.errstate(over="ignore"):
        rounded = np.array(values, dtype)
    return sorted(set(rounded[np.isfinite(rounded)].tolist()))


@functools.cache
def customary_fills(dtype: np.dtype[Any]) -> list[Any]:
    return storable(CUSTOMARY_FILLS, dtype)


def is_among(values: Numbers, few: Sequence[Any]) -> NDArray[np.bool_]:
    found = np.zeros(values.shape, bool)
    for each in few:
        found |= values == each
    return found


def step_within(tolerance: Numbers) -> Numbers:
    """The largest power of two that rounds within it, or zero."""
    _, exponent = np.frexp(tolerance)
    return np.where(tolerance > 0, np.ldexp(1.0, exponent), 0)


def neighbours(values: Numbers, step: Numbers) -> tuple[Numbers, Numbers]:
    """The nearest multiple of the step, and the multiple of half a step on the value's other side.

    The type may hold neither: a float is then not finite, and an integer has wrapped.
    """
    if values.dtype.kind == "f":
        step = step.astype(np.promote_types(values.dtype, "f4"))
        nearest = np.rint(values / step) * step + 0  # Which makes a zero positive.
        other = nearest + np.copysign(step / 2, values - nearest)
        return nearest.astype(values.dtype, copy=False), other.astype(values.dtype, copy=False)
    whole = np.clip(step, 1, 2.0 ** (8 * values.itemsize - 2)).astype(values.dtype)
    half = whole // 2
    below = values - values % whole
    return np.where(values - below < np.maximum(half, 1), below, below + whole), below + half


@dataclass(frozen=True)
class Rounding:
    """For real numbers in the host's byte order. Each array has their number of axes, and broadcasts."""

    tolerance: Numbers
    relative: float = 0  # In place of the tolerance, as a share of each value.
    missing: Sequence[Any] = ()  # They stay, and no other value joins them.
    ends: tuple[Numbers, Numbers] | None = None  # A value beyond them stays.
    walls: tuple[Numbers, Numbers] | None = None  # No value passes them.

    def of(self, values: Numbers, box: Box) -> Numbers:
        """`box` is their place among all values."""
        result = np.empty_like(values)
        corner = tuple(side.start for side in box)
        with np.errstate(all="ignore"):
            for piece in pieces_of(values.shape):
                result[piece] = self._of_piece(values[piece], shifted(piece, corner))
        return result

    def _of_piece(self, values: Numbers, box: Box) -> Numbers:
        if self.relative:
            tolerance = np.abs(values, dtype=float) * self.relative
        else:
            tolerance = within(self.tolerance, box)
        step = step_within(tolerance)
        stays = is_among(values, self.missing)
        if self.ends:
            stays |= (values < within(self.ends[0], box)) | (values > within(self.ends[1], box))
        result = values.copy()
        for candidate in neighbours(values, step):
            takes = ~stays & self._may_be(candidate, values, box)
            np.copyto(result, candidate, where=takes)
            if (stays := stays | takes).all():
                break
        return result

    def _may_be(self, candidate: Numbers, values: Numbers, box: Box) -> NDArray[np.bool_]:
        if values.dtype.kind == "f":
            allowed = np.isfinite(candidate)
        else:  # One that has wrapped is over half of the type's range away.
            allowed = np.abs(np.subtract(candidate, values, dtype=float)) < math.ldexp(
                1, 8 * values.itemsize - 1
            )
        allowed &= ~is_among(candidate, self.missing)
        if self.walls:
            allowed &= (candidate >= within(self.walls[0], box)) & (candidate <= within(self.walls[1], box))
        return np.asarray(allowed)
