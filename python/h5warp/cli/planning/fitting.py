"""Finding settings under which the filter alone keeps all that must be kept."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._native import HUGE_FILLS
from ..._rounding import Numbers, is_among, storable
from ..._settings import Words, mode_asked
from ..contents.conventions import fill_numbers
from ..contents.elements import Elements
from ..contents.stored import Stored
from ..settings.options import Options, settings_for
from .passes import Passes, round_trip
from .tails import Spread, Survey

# Below the last, a step that is a power of two would be no smaller.
SHRINKINGS = [0.99**tries for tries in range(36)]
COMMON_SHARE = 0.01


class Fit(NamedTuple):
    words: Words
    fill: Any = None  # A missing value for which only the dataset's fill value was left.


def elements_holding(dataset: Stored, values: list[Any]) -> Elements:
    """One for each, which has it in every part."""
    assert dataset.numeric
    numbers = np.array(values, dataset.numeric.dtype)[:, None].repeat(dataset.numeric.parts, 1)
    return dataset.numeric.elements_of(numbers)


def fill_for(dataset: Stored, fit: Fit) -> Elements | None:
    return dataset.fill if fit.fill is None else elements_holding(dataset, [fit.fill])


@dataclass(frozen=True)
class Fitter:
    dataset: Stored
    options: Options  # With the bound in stored units.
    survey: Survey
    spread: Spread

    @property
    def _exact(self) -> list[Any]:
        validity = self.survey.validity
        return [
            *validity.missing,
            *validity.implied,
            *self.spread.codes,
            *self.survey.invalid.values.tolist(),
        ]

    @property
    def _seen(self) -> list[Any]:
        return [*self.survey.valid.values.tolist(), *self.survey.invalid.values.tolist()]

    def _keeping(self, options: Options, needed: list[Any], welcome: list[Any]) -> Fit | None:
        """The filter keeps two values: the dataset's fill value, and one more."""
        dataset, missing = self.dataset, self.survey.validity.missing
        assert dataset.numeric
        own = fill_numbers(dataset)
        asked = storable([options["keep"]], dataset.numeric.dtype) if "keep" in options else []
        left = [value for value in dict.fromkeys(asked + needed) if value not in own]
        fill = None
        # A fill value shows in the chunks that were never written, and some readers take it as missing.
        if len(left) == 2 and not own and dataset.written is None and dataset.numeric.parts == 1:
            fill = next((value for value in left[::-1] if value and value in missing), None)
            left = [value for value in left if value != fill]
        if len(left) > 1 or any(float(value) != value for value in left):
            return None
        others = (value for value in welcome if value not in own and value != fill and float(value) == value)
        return Fit(
            settings_for(options | {"keep": next(iter(left), next(others, None))}).filter_options, fill
        )

    def lattice(self) -> Fit | None:
        """It rounds each value on its own and keeps their order, so the extremes show what all would do."""
        spread, missing = self.spread, self.survey.validity.missing
        if not (math.isfinite(spread.floor) or math.isfinite(spread.ceiling) or self._exact):
            return self._keeping(self.options, [], [])
        for shrinking in SHRINKINGS if "tolerance" in self.options else [1]:
            shrunk = {name: self.options[name] * shrinking for name in self.options.keys() & {"tolerance"}}
            rounded = self._rounded(self.options | shrunk)
            if (needed := self._needed(rounded)) is not None:
                walls = [
                    value for value in (spread.ceiling, spread.floor) if rounded.get(value, value) != value
                ]
                if fit := self._keeping(self.options | shrunk, needed, [*filter(None, missing), *walls]):
                    return fit
        return None

    def allows(self, fit: Fit) -> bool:
        """For the lattice."""
        mode = mode_asked(fit.words)
        needed = self._needed(self._rounded(self.options | mode.parameters))
        return needed is not None and set(needed) <= {mode.keep, fit.fill, *fill_numbers(self.dataset)}

    def _needed(self, rounded: dict[Any, Any]) -> list[Any] | None:
        """The values that the filter must keep, or None if it would do harm in any case."""
        spread = self.spread
        data = [rounded[value] for value in spread.data]
        if not self.survey.invalid.is_complete or any(
            not spread.floor <= each <= spread.ceiling for each in data
        ):
            return None
        reach = sorted(data + spread.data) or [math.nan]
        near = [value for value in self._exact if reach[0] <= value <= reach[-1]]
        if 0 in near and 0 in self.survey.validity.missing and "tolerance" in self.options:
            return None  # Small values would be rounded to it.
        return [*filter(None, near), *(value for value in self._exact if rounded.get(value, value) != value)]

    def _rounded(self, options: Options) -> dict[Any, Any]:
        """What the filter makes of each extreme value."""
        assert self.dataset.numeric
        if not (values := self._seen):
            return {}
        words = settings_for(options | {"keep": None}).filter_options
        decoded = round_trip(self.dataset, words, elements_holding(self.dataset, values), (len(values),))
        return dict(zip(values, self.dataset.numeric.numbers_in(decoded)[:, 0].tolist(), strict=True))

    def zfp(self, passes: Passes) -> Fit | None:
        """It changes a value by what its neighbours are, so only a trial shows what it would do."""
        spread, validity, sample = self.spread, self.survey.validity, self.survey.sample
        zero = [0] if np.count_nonzero(sample == 0) > COMMON_SHARE * len(sample) else []
        kept_anyway = storable(HUGE_FILLS, validity.numeric.dtype)
        present = [value for value in self._exact if value in self._seen and value not in kept_anyway]
        fit = self._keeping(self.options, [*validity.missing, *present, *zero], [])
        if not fit or not (
            math.isfinite(spread.floor) or math.isfinite(spread.ceiling) or 0 in validity.missing
        ):
            return fit
        fill = fill_for(self.dataset, fit)
        for _, elements in passes.all():
            decoded = round_trip(self.dataset, fit.words, elements, passes.chunks, fill)
            if self._is_harmed(validity.numeric.numbers_in(decoded), validity.numeric.numbers_in(elements)):
                return None
        return fit

    def _is_harmed(self, values: Numbers, originals: Numbers) -> bool:
        validity, spread = self.survey.validity, self.spread
        is_data = ~(validity.is_masked(originals) | is_among(originals, self._exact))
        is_beyond = (values < spread.floor) | (values > spread.ceiling)
        return bool(
            ((validity.is_masked(values) != validity.is_masked(originals)) | is_data & is_beyond).any()
        )
