"""Whether a dataset's values are its original's, within the bound that it states."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._boxes import corner_of, extent_of
from ..._loss import Loss
from ..console.terminal import Advance, counted
from ..contents.attributes import Attributes
from ..contents.blocks import blocks
from ..contents.conventions import Declared, Validity, validity_of
from ..contents.stored import Stored
from ..contents.tree import Tree
from ..contents.values import Reader
from ..settings.modes import loss_by
from .detail import Detail
from .errors import Errors
from .meaning import meaning_of


def loss_allowed(new: Stored, old: Stored) -> Loss | None:
    """What its filter may do, or what it has on record beyond the original's own loss."""
    if not new.numeric:
        return None
    by_filter, total = loss_by(new.mode, len(new.shape)) if new.mode else None, new.recorded_loss
    if total and old.loss:
        if total.description == old.loss.description and np.array_equal(total.tolerance, old.loss.tolerance):
            return by_filter
        with np.errstate(invalid="ignore"):  # The slack is for the rounding of their sum.
            rest = np.nan_to_num(
                total.tolerance * (1 + 1e-12) - old.loss.tolerance, nan=math.inf, posinf=math.inf
            )
        total = Loss(total.description, np.maximum(rest, 0), max(total.relative - old.loss.relative, 0))
    if not (by_filter and total):
        return by_filter or total
    tolerance = np.asarray(np.maximum(by_filter.tolerance, total.tolerance))
    return Loss(total.description, tolerance, max(by_filter.relative, total.relative))


def first_difference(tree: Tree, new: Stored, original: Tree, old: Stored, advance: Advance) -> Iterator[str]:
    reader, originals = Reader(new, advance), Reader(old)
    for block in blocks(new, old):
        for box, theirs in originals.pieces(block):
            with reader.whole(box) as ours:
                if meaning_of(new.datatype, ours, tree) != meaning_of(old.datatype, theirs, original):
                    first = np.unravel_index((ours != theirs).any(axis=-1).argmax(), extent_of(box))
                    place = [int(start + offset) for start, offset in zip(corner_of(box), first, strict=True)]
                    where = f", first at {place}" if box and not new.points_elsewhere else ""
                    yield f"its values should be exact, but differ{where}"
                    return


def validity_for(new: Stored, old: Stored, declared: Declared) -> Validity:
    validity, attributes = validity_of(old, declared, new.mode.keep if new.mode else None), Attributes(old.id)
    if "dimensionlist" in attributes and "fillvalue" not in attributes:  # It is netCDF's.
        return replace(validity, missing=validity.missing + validity.implied)
    return validity


class Bounded:
    """The comparison of a dataset that may have lost something."""

    def __init__(
        self, new: Stored, old: Stored, declared: Declared, allowed: Loss, allows_flat: bool
    ) -> None:
        self.new, self.old, self.allowed = new, old, allowed
        self.validity = validity_for(new, old, declared)
        self.detail = None if allows_flat else Detail(new.shape, self.validity.numeric.dtype)
        self.errors = Errors(self.validity, allowed, self.detail)

    def faults(self, advance: Advance) -> Iterator[str]:
        readers, numeric, errors = (
            (Reader(self.new, advance), Reader(self.old)),
            self.validity.numeric,
            self.errors,
        )
        stated = Attributes(self.old.id).numbers("actualrange")
        strays = np.zeros(2, int)  # Beyond it, in each file.
        for box in blocks(self.new, self.old):
            both = [numeric.numbers_in(reader.read(box)) for reader in readers]
            errors.add(box, *both)
            if len(stated) == 2:
                is_valid = ~self.validity.is_masked(both[1])
                actual = replace(self.validity, low=stated[0], high=stated[1])
                strays += [np.count_nonzero(actual.is_outside(each) & is_valid) for each in both]
        if errors.beyond_bound:
            yield f"{counted(errors.beyond_bound, 'value')} beyond the bound ({self.allowed.description})"
        if errors.masked_differently:
            yield f"{counted(errors.masked_differently, 'value')} missing in only one of the files"
        if strays[0] and not strays[1]:
            yield f"{counted(strays[0], 'value')} outside its actual_range"
        if self.detail and not errors.beyond_bound:
            yield from self.detail.faults()

    def row(self) -> tuple[str, str]:
        remark = "" if np.isfinite(self.allowed.tolerance).all() else " (no bound)"
        return f"{self.errors.largest:g}", self.new.description + remark
