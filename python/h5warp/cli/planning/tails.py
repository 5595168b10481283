"""Where a dataset's data lies, and which of its extreme values are codes or limits instead."""

import math
import statistics
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._boxes import pieces_of
from ..._rounding import Numbers, customary_fills, is_among
from ..contents.conventions import Validity

MOST_CODES = 16  # At each end.
NEIGHBOURS = 8  # The values next to a suspect, which show how the data is spaced there.
TAIL = MOST_CODES + NEIGHBOURS
LEAST_REPEATS = 3
NATURAL_LIMITS = (-1, 1, 100)
SAMPLE_SIZE = 4096
OUTLIERS_REACH = 100  # Times the range of the bulk of the values.


class Tails:
    """The least and the greatest distinct finite values, in order, and how often each occurs."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.values: Numbers = np.empty(0, dtype)
        self.counts: Numbers = np.empty(0, np.int64)
        self.is_complete = True  # Whether there are no others between them.
        self._seen = 0

    def add(self, piece: Numbers, low: Any, high: Any) -> None:
        """`low` and `high` are its extremes."""
        self._seen += piece.size
        if not self.is_complete:
            least, most = self.values[TAIL - 1], self.values[-TAIL]
            if least < low and high < most:
                return
            wanted = (piece <= least) | (piece >= most)
        else:
            wanted = np.isfinite(piece)
        # Counting a common value is much quicker than picking it out and sorting it.
        for position in np.flatnonzero(64 * self.counts > self._seen) if len(self.counts) else ():
            is_it = piece == self.values[position]
            self.counts[position] += np.count_nonzero(is_it)
            wanted ^= is_it
        if wanted.any():
            self._merge(np.sort(piece[wanted]))

    def _merge(self, ordered: Numbers) -> None:
        if ordered.dtype.kind == "f" and (np.isinf(ordered[0]) or np.isinf(ordered[-1])):
            ordered = ordered[np.isfinite(ordered)]
        distinct = np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
        values = np.union1d(self.values, distinct) if len(self.values) else distinct
        if len(values) > 2 * TAIL:
            values, self.is_complete = np.concatenate([values[:TAIL], values[-TAIL:]]), False
        counts = ordered.searchsorted(values, "right") - ordered.searchsorted(values)
        if len(self.values):
            counts[np.isin(values, self.values)] += self.counts[np.isin(self.values, values)]
        self.values, self.counts = values, counts


@dataclass(frozen=True)
class Spread:
    data: list[Any]  # Its extreme values, in order. Empty if there is none.
    codes: list[Any]  # Beyond them, and undeclared.
    floor: float
    ceiling: float
    span: float  # What a share refers to. Zero if the data is a few categories.


def far_ends(values: list[Any]) -> tuple[int, int]:
    """Of the fewest values that are farther from all others than from each other."""
    most = min(MOST_CODES, (len(values) - NEIGHBOURS - 1) // 2)
    if most <= 0:
        return 0, len(values)
    core = values[-1 - most] - values[most]
    begins = [0, *(i for i in range(1, most + 1) if values[i] - values[i - 1] > core)]
    ends = [len(values), *(len(values) - i for i in range(1, most + 1) if values[-i] - values[-i - 1] > core)]

    def stands_apart(begin: int, end: int) -> bool:
        span = values[end - 1] - values[begin]
        return (begin == 0 or values[begin] - values[begin - 1] > span) and (
            end == len(values) or values[end] - values[end - 1] > span
        )

    candidates = ((begin, end) for begin in begins for end in ends if stands_apart(begin, end))
    return min(candidates, key=lambda candidate: candidate[1] - candidate[0])


def repeated_codes(values: list[Any], counts: list[int]) -> int:
    """How many of the first values repeat, and end in a gap that is wide for the data beyond it."""
    found = 0
    for i in range(1, min(MOST_CODES, len(values) - NEIGHBOURS - 1) + 1):
        if counts[i - 1] < LEAST_REPEATS:
            break
        if abs(values[i] - values[i - 1]) > 2 * abs(values[i + NEIGHBOURS] - values[i]):
            found = i
    return found


def sits_on_first(values: list[Any], counts: list[int]) -> bool:
    usual = statistics.median(counts[1 : NEIGHBOURS + 1] or [0])
    return values[0] in (0, *NATURAL_LIMITS) or (counts[0] >= LEAST_REPEATS and counts[0] > 2 * usual)


def span_of_bulk(sample: Numbers, span: float) -> float:
    """Far outliers may all differ, as a fill value's do once a field has been interpolated."""
    distinct = np.unique(sample)
    quarter = len(distinct) // 4
    if not quarter or float(distinct[2 * quarter]) - float(distinct[quarter]) > span / OUTLIERS_REACH < (
        float(distinct[3 * quarter]) - float(distinct[2 * quarter])
    ):
        return span
    distinct = distinct.astype(float)
    while len(distinct) > 2 * TAIL:
        gaps = np.flatnonzero(np.diff(distinct) > span / OUTLIERS_REACH) + 1
        edges = np.concatenate([[0], gaps, [len(distinct)]])
        widest = np.diff(edges).argmax()
        bulk = distinct[edges[widest] : edges[widest + 1]]
        if 2 * len(bulk) <= len(distinct) or bulk[-1] - bulk[0] >= span / OUTLIERS_REACH:
            break
        distinct, span = bulk, float(bulk[-1] - bulk[0])
    return span


class Survey:
    def __init__(self, validity: Validity) -> None:
        self.validity = validity
        self.valid, self.invalid = Tails(validity.numeric.dtype), Tails(validity.numeric.dtype)
        self._samples: list[Numbers] = []
        self._step = 1

    def add(self, numbers: Numbers) -> None:
        flat = numbers.reshape(-1)
        self._sample(flat)
        for box in pieces_of(flat.shape):
            piece = flat[box]
            low, high = np.fmin.reduce(piece).item(), np.fmax.reduce(piece).item()
            if low < self.validity.low or high > self.validity.high:
                is_outside = self.validity.is_outside(piece)
                self.invalid.add(piece[is_outside], low, high)
                piece = piece[~is_outside]
            self.valid.add(piece, low, high)

    def _sample(self, flat: Numbers) -> None:
        self._step = max(self._step, len(flat) // SAMPLE_SIZE)
        self._samples.append(flat[:: self._step | 1].copy())  # Odd, as few lengths of rows are.
        if sum(map(len, self._samples)) > 2 * SAMPLE_SIZE:
            self._samples, self._step = [np.concatenate(self._samples)[::2]], 2 * self._step

    @property
    def sample(self) -> Numbers:
        return np.concatenate([np.empty(0, self.valid.values.dtype), *self._samples])

    def spread(self) -> Spread:
        validity = self.validity
        is_data = ~is_among(self.valid.values, validity.missing + validity.implied)
        values, counts = self.valid.values[is_data].tolist(), self.valid.counts[is_data].tolist()
        customary = customary_fills(validity.numeric.dtype)
        begin, end = 0, len(values)
        while begin < end and values[begin] in customary:
            begin += 1
        while begin < end and values[end - 1] in customary:
            end -= 1
        begin, end = (begin + each for each in far_ends(values[begin:end]))
        begin += repeated_codes(values[begin:end], counts[begin:end])
        end -= repeated_codes(values[begin:end][::-1], counts[begin:end][::-1])
        data, below, above, counts = values[begin:end], values[:begin], values[end:], counts[begin:end]
        if not data:
            return Spread([], values, validity.low, validity.high, 0)

        floor = data[0] if sits_on_first(data, counts) else max([validity.low, *below])
        ceiling = data[-1] if sits_on_first(data[::-1], counts[::-1]) else min([validity.high, *above])
        span = min(float(data[-1] - data[0]), np.finfo(float).max.item())
        if self.valid.is_complete:
            span = 0 if sum(counts) >= LEAST_REPEATS * len(counts) else span
        elif math.isfinite(span):
            sample = self.sample
            span = span_of_bulk(sample[(sample >= data[0]) & (sample <= data[-1])], span)
        return Spread(data, below + above, floor, ceiling, span)
