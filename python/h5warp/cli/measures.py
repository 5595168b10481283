"""The range of a dataset's numbers, and the errors in a copy of them."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from .validity import Validity, storable
from .values import Numbers

CUSTOMARY_FILLS = [-9999, -999, 999, 9999, 1e20, 9.969209968386869e36]
HUGE = 1e19
PIECE_ELEMENTS = 1 << 17  # So that temporaries stay in the cache.


def real_parts(values: Numbers) -> Numbers:
    flat = values.reshape(-1)
    return flat.view(flat.real.dtype) if flat.dtype.kind == "c" else flat


def in_pieces(values: Numbers) -> Iterator[Numbers]:
    parts = real_parts(values)
    return (parts[start : start + PIECE_ELEMENTS] for start in range(0, len(parts), PIECE_ELEMENTS))


def span_of(blocks: Iterable[Numbers], validity: Validity) -> float:
    """The largest value less the smallest. A fill among them would make any share of that ruinous.

    So it leaves out the customary fills even if nothing declares them, and a huge value that is the only one.
    """
    ends: list[float] = []
    huge_ends: set[float] = set()
    for block in blocks:
        fills = Validity(
            validity.missing + storable(CUSTOMARY_FILLS, block.dtype), validity.low, validity.high
        )
        for piece in in_pieces(block):
            low, high = piece.min().item(), piece.max().item()
            is_ordinary = max(-HUGE, fills.low) <= low and high <= min(HUGE, fills.high)
            if is_ordinary and low not in fills.missing and high not in fills.missing:
                ends += low, high
                continue
            piece = piece[~fills.is_masked(piece)]
            is_huge = np.abs(piece, dtype=float) > HUGE
            ends += ends_of(piece[~is_huge])
            huge_ends.update(ends_of(piece[is_huge]))
        ends, huge_ends = ends_of(np.array(ends)), set(ends_of(np.array(list(huge_ends))))
    if len({abs(end) for end in huge_ends}) > 1:
        ends += huge_ends
    return min(float(max(ends, default=0) - min(ends, default=0)), np.finfo(float).max.item())


def ends_of(values: Numbers) -> list[float]:
    return [values.min().item(), values.max().item()] if values.size else []


def distances(values: Numbers, originals: Numbers) -> Numbers:
    """Between real numbers, without the overflow or rounding of their own type."""
    if values.dtype.kind in "iu":
        exact = np.maximum(values, originals).astype(np.uint64) - np.minimum(values, originals).astype(
            np.uint64
        )
        return exact.astype(float)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.abs(np.subtract(values, originals, dtype=float))


class Errors:
    """Gathered over blocks, from the values that are not missing in the original."""

    def __init__(self, validity: Validity, absolute: float = math.inf, relative: float | None = None) -> None:
        self._validity, self._absolute, self._relative = validity, absolute, relative
        self._count = 0
        self._norm = 0.0
        self.largest = 0.0
        self.beyond_bound = 0
        self.masked_differently = 0

    @property
    def rms(self) -> float:
        return self._norm / math.sqrt(max(self._count, 1))

    def add(self, values: Numbers, originals: Numbers) -> None:
        for piece, original in zip(in_pieces(values), in_pieces(originals), strict=True):
            is_missing = self._validity.is_missing(original)
            differs = (piece != original) & ~(np.isnan(piece) & np.isnan(original))
            wrong = differs & (is_missing | self._validity.is_missing(piece))
            if self._validity.has_limits:
                wrong |= self._validity.is_outside(piece) != self._validity.is_outside(original)
            self.masked_differently += int(np.count_nonzero(wrong))

            errors = distances(piece, original)
            errors[is_missing | ~np.isfinite(piece)] = 0
            with np.errstate(invalid="ignore"):
                bound = self._relative * np.abs(original, dtype=float) if self._relative else self._absolute
            self.beyond_bound += int(np.count_nonzero(errors > bound))
            self._count += len(errors) - int(np.count_nonzero(is_missing))
            if largest := float(errors.max()):
                self.largest = max(self.largest, largest)
                self._norm = math.hypot(self._norm, largest * math.sqrt(np.square(errors / largest).sum()))
