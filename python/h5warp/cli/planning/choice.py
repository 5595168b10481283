"""Deciding what a lossy mode may do to one dataset's values. When in doubt, they stay exact."""

import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..._boxes import Box
from ..._loss import Loss, describe_bounds
from ..._native import name_of_mode_in
from ..._rounding import Numbers, Rounding, customary_fills
from ..._settings import Filter, mode_asked
from ..console.terminal import listed
from ..contents.conventions import Declared, Validity, validity_of
from ..contents.elements import Elements
from ..settings.modes import loss_by
from ..settings.options import Options, is_zfp, resolved, settings_for, share_in
from .fitting import Fit, Fitter
from .passes import Passes, layout_of
from .scales import Axes, Scales, Spreads, spreads_along
from .tails import Spread, Survey

BOUND_OPTIONS = ("tolerance", "zfp-accuracy")
LOSSLESS = Fit(Filter().filter_options)
FLATTENING = 6  # A range of fewer tolerances leaves three levels at most.
MONOTONIC_VALUES = 1 << 16


@dataclass(frozen=True)
class Choice:
    fit: Fit = LOSSLESS
    note: str = ""
    rounding: Rounding | None = None  # What is done to the values before the filter sees them.
    loss: Loss | None = None
    axes: Axes = ()  # Along which slices have bounds of their own.
    is_provisional: bool = False  # If it was made from a sample.
    warnings: list[str] = field(default_factory=list)


def exact(reason: str) -> Choice:
    return Choice(note=f"exact: {reason}")


def is_monotonic(numbers: Numbers) -> bool:
    """As coordinates and times are, whatever their names."""
    line = numbers.reshape(-1)[:MONOTONIC_VALUES]
    rises, falls = np.count_nonzero(line[1:] > line[:-1]), np.count_nonzero(line[1:] < line[:-1])
    # A part that was never written adds one step the other way.
    return bool(min(rises, falls) <= 1 and max(rises, falls) >= len(line) // 4)


class Chooser:
    def __init__(self, passes: Passes, options: Options, declared: Declared) -> None:
        self.passes, self.dataset, self.declared = passes, passes.dataset, declared
        self.validity = validity_of(self.dataset, declared, options.get("keep"))
        self.share = share_in(options)
        self.options, self.note = options, f"{self.share} of its range" if self.share else ""
        if declared.scale not in (None, 1) and not self.share and options.keys() & BOUND_OPTIONS:
            self.options = options | {
                name: options[name] / declared.scale for name in options.keys() & BOUND_OPTIONS
            }
            self.note = "divided by its scale_factor"

    def _numbers(self, parts: Iterable[tuple[Box, Elements]]) -> Iterator[tuple[Box, Numbers]]:
        return ((box, self.validity.numeric.numbers_in(elements)) for box, elements in parts)

    def _survey_of(self, parts: Iterable[tuple[Box, Elements]], scales: Scales | None = None) -> Survey:
        survey = Survey(self.validity)
        for box, numbers in self._numbers(parts):
            survey.add(numbers)
            if scales:
                scales.add(box, numbers)
        return survey

    def choose(self, may_sample: bool) -> Choice:
        sample = self._numbers(self.passes.sample)
        is_line = sum(length > 1 for length in self.dataset.shape) == 1 and self.validity.numeric.parts == 1
        if is_line and not self.options.get("coordinates") and all(is_monotonic(each) for _, each in sample):
            return exact("it only rises or falls, as a coordinate does")
        survey = self._survey_of(self.passes.sample)
        if self.share:
            return self._for_share(survey)
        needs_all = self.declared.states_range or not self.options.keys() & {"tolerance", "keepbits"}
        if self.passes.is_held:
            return self._for_whole(self.options, survey)
        if may_sample and not needs_all and not (choice := self._for_whole(self.options, survey)).rounding:
            return replace(choice, is_provisional=True)
        return self._for_whole(self.options, self._survey_of(self.passes.all()))

    def confirms(self, choice: Choice, survey: Survey) -> bool:
        """Whether what a sample led to does no harm to all values."""
        fitter = Fitter(self.dataset, self.options, survey, self._spread_of(survey))
        return not choice.loss or fitter.allows(choice.fit)

    def _spread_of(self, survey: Survey) -> Spread:
        spread = survey.spread()
        if not (self.declared.states_range and spread.data):
            return spread
        return replace(spread, floor=spread.data[0], ceiling=spread.data[-1])

    def _scales_in(self, parts: Iterable[tuple[Box, Elements]], spread: Spread) -> Scales:
        scales = Scales(self.dataset.shape, self._without(spread.codes))
        scales.add_samples(self._numbers(parts))
        return scales

    def _look_at_all(self, survey: Survey) -> tuple[Survey, Spread, Axes]:
        """From the sample's survey. The axes are those along which slices need a share of their own."""
        rank, named, spread = len(self.dataset.shape), self.options.get("per-axis"), self._spread_of(survey)
        axes = (named % rank,) if isinstance(named, int) and rank > 1 and -rank <= named < rank else ()
        scales = None if axes or named == "none" else self._scales_in(self.passes.sample, spread)
        if not self.passes.is_held:
            known, survey = spread.codes, self._survey_of(self.passes.all(), scales)
            spread = self._spread_of(survey)
            # A code that the sample lacks widens some slices, and a sample of a slice narrows it.
            if (
                scales
                and (found := scales.axes())
                and (spread.codes != known or {*found} & {*scales.gradual_axes})
            ):
                scales = self._scales_in(self.passes.all(), spread)
        return survey, spread, scales.axes() if scales else axes

    def _for_share(self, survey: Survey) -> Choice:
        assert self.share
        survey, spread, axes = self._look_at_all(survey)
        if not axes and not spread.span and spread.data[1:]:
            return exact("it has few distinct values")
        if not axes:
            return self._for_whole(resolved(self.options, spread.span), survey, spread)

        parts = self._numbers(self.passes.all())
        spreads = spreads_along(axes, self.dataset.shape, self._without(spread.codes), spread, parts)
        if self.declared.states_range:
            walls = np.maximum(spreads.walls[0], spread.floor), np.minimum(spreads.walls[1], spread.ceiling)
            spreads = replace(spreads, walls=walls)
        choice = self._rounding(spreads.spans * (self.share.percent / 100), 0, spreads, spread)
        note = f"{self.share} of each slice's range" if choice.loss else choice.note
        return replace(choice, note=note, axes=axes, warnings=list(self._warnings(spread, None)))

    def _without(self, codes: list[float]) -> Validity:
        validity = self.validity
        return replace(validity, missing=[*validity.missing, *validity.implied, *filter(None, codes)])

    def _for_whole(self, options: Options, survey: Survey, spread: Spread | None = None) -> Choice:
        dataset, spread = self.dataset, spread or self._spread_of(survey)
        bound = next((options[name] for name in BOUND_OPTIONS if name in options), None)
        if bound is not None and bound < sys.float_info.min:
            return exact("its values have no range")
        if bound == math.inf:
            return exact("its scale_factor leaves no bound")
        words = settings_for(options).filter_options
        if name_of_mode_in(layout_of(dataset, words, (1,), (1,), None)) != mode_asked(words).name:
            return Choice(note="the mode does not suit its type")

        choice = Choice(note=self.note, warnings=list(self._warnings(spread, bound)))
        fitter, fit = Fitter(dataset, options, survey, spread), None
        has_its_sign = self.validity.numeric == dataset.numeric
        if is_zfp(options) and not (fit := fitter.zfp(self.passes) if has_its_sign else None):
            harm = "zfp would change its codes, or pass a limit of its values"
            choice.warnings.append(f"{harm}, so it {'has the lattice' if bound else 'stays exact'}")
            if not bound:
                return replace(choice, note=f"exact: {harm}")
            options = {name: value for name, value in options.items() if name != "zfp-accuracy"}
            fitter = replace(fitter, options=options | {"tolerance": bound})
        if fit := fit or (fitter.lattice() if has_its_sign else None):
            return replace(choice, fit=fit, loss=loss_by(mode_asked(fit.words), len(dataset.shape)))

        one = (1,) * (len(dataset.shape) + 1)
        relative = 0 if bound else 2.0 ** -(options["keepbits"] + 1)
        own = self._rounding(np.full(one, bound or 0.0), relative, Spreads.of([spread], one), spread)
        return replace(choice, rounding=own.rounding, loss=own.loss)

    def _rounding(self, tolerance: Numbers, relative: float, spreads: Spreads, spread: Spread) -> Choice:
        if not relative and not (tolerance >= (1 if self.validity.numeric.is_integer else math.ulp(0))).any():
            return exact("its slices have too little range")
        missing = self._without(spread.codes).missing
        rounding = Rounding(tolerance, relative, missing, spreads.ends, spreads.walls)
        bounds = tolerance[..., 0]
        description = (
            f"{self.options['keepbits']} mantissa bits kept" if relative else describe_bounds(bounds)
        )
        return Choice(rounding=rounding, loss=Loss(description, bounds, relative))

    def _warnings(self, spread: Spread, bound: float | None) -> Iterator[str]:
        usual = [0, *customary_fills(self.validity.numeric.dtype)]
        if codes := [f"{code:g}" for code in spread.codes if code not in usual]:
            yield f"it keeps {listed(codes)} exact, as codes or outliers that lie apart from its data"
        if bound and not self.share and 0 < spread.span < FLATTENING * bound:
            yield "the tolerance flattens its values, since it is not much below their range"
