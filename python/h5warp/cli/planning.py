"""Deciding how pack stores a dataset."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import h5py

from .._compress import compress
from .._native import FILTER_ID
from .._selection import Shape
from .._settings import Filter, Settings
from .blocks import blocks, choose_chunks
from .chunks import sparse_corners
from .datasets import Plan, without_plugins
from .elements import points_elsewhere
from .h5z_zfp import has_h5z_zfp, settings_to_keep
from .hdf5 import Stage
from .measures import real_parts, span_of
from .modes import mode_asked, mode_of
from .options import Options, is_lossy, resolved, settings_for, share_in
from .terminal import Advance
from .validity import Validity, own_fill, scale_of, storable, validity_of
from .values import Numbers, Reader, number_kind

LEAST_BYTES = 1024
BOUND_OPTIONS = ("tolerance", "zfp-accuracy")


@dataclass(frozen=True)
class Choice:
    settings: Settings
    note: str = ""
    fill: float | None = None  # A value to keep, for which only the dataset's fill value was left.


def exact(reason: str) -> Choice:
    return Choice(Filter(), f"exact: {reason}")


def reason_to_leave(dataset: h5py.Dataset) -> str | None:
    datatype = dataset.id.get_type()
    if sparse_corners(dataset) == []:
        return "it stores no values"
    if points_elsewhere(datatype):
        return "no filter sees variable-length data or what references point to"
    if not dataset.shape or dataset.size * datatype.get_size() < LEAST_BYTES:
        return "too small to gain"
    return None


def chunks_for(dataset: h5py.Dataset, options: Options) -> Shape:
    if len(options.get("chunks", ())) != dataset.ndim:
        return choose_chunks(dataset)
    return tuple(
        min(side, most or side) for side, most in zip(options["chunks"], dataset.maxshape, strict=True)
    )


def keeping(dataset: h5py.Dataset, options: Options, validity: Validity) -> Choice:
    """The filter keeps two values: the dataset's fill value, and one more."""
    kept = storable([fill for fill in own_fill(dataset) if fill], dataset.dtype)
    wanted = storable([*validity.missing, *([options["keep"]] if "keep" in options else [])], dataset.dtype)
    left = sorted((value for value in wanted if value not in kept), key=bool)
    # A fill value shows in the chunks that were never written.
    may_set_fill = not kept and sparse_corners(dataset) is None and dataset.dtype.kind != "c"
    if len(left) > 1 + may_set_fill or any(float(value) != value for value in left):
        return exact("the filter cannot keep all of its missing values")
    keep, fill = (*left, None, None)[:2]
    return Choice(settings_for(options | {"keep": keep}), fill=fill)


def round_trip(dataset: h5py.Dataset, values: Numbers, choice: Choice, chunks: Shape) -> tuple[Numbers, int]:
    """The values as they would come back, and their stored size."""
    fill = next(iter(own_fill(dataset)), None) if choice.fill is None else choice.fill
    packed = compress(values, choice.settings, chunks=chunks, fillvalue=fill)
    return packed[...], packed.stored_nbytes


def numbers_in(dataset: h5py.Dataset, chunks: Shape | None, advance: Advance) -> Iterator[Numbers]:
    reader = Reader(dataset)
    for box in blocks(dataset, unit=chunks):
        yield (values := reader.numbers(box))
        advance(values.nbytes)


def choose(
    dataset: h5py.Dataset, options: Options, role: str | None, chunks: Shape, advance: Advance
) -> Choice:
    """Reads the values where the choice depends on them."""
    if not is_lossy(options):
        return Choice(settings_for(options))
    if role and not options.get("coordinates"):
        return exact(role)
    if not (kind := number_kind(dataset)):
        return exact("not plain numbers")
    if kind in "iu" and not options.get("integers"):
        return exact("integers")

    validity, note = validity_of(dataset, options.get("keep")), ""
    if share := share_in(options):
        options = resolved(options, span_of(numbers_in(dataset, None, advance), validity))
        note = f"{share} of its range"
    elif (scale := scale_of(dataset)) > 1 and options.keys() & BOUND_OPTIONS:
        options = options | {name: options[name] / scale for name in options.keys() & BOUND_OPTIONS}
        note = "divided by its scale_factor"
    if any(options.get(name, math.inf) < sys.float_info.min for name in BOUND_OPTIONS):
        return exact("its values have no range")

    choice = keeping(dataset, options, validity)
    if choice.note:
        return choice
    # The filter knows no valid range, and may round small values to zero.
    for values in (
        numbers_in(dataset, chunks, advance) if validity.has_limits or 0 in validity.missing else ()
    ):
        decoded, _ = round_trip(dataset, values, choice, chunks)
        if (validity.is_masked(real_parts(decoded)) != validity.is_masked(real_parts(values))).any():
            return exact("rounding would change which values count as valid")
    return replace(choice, note=note)


def plan_for(dataset: h5py.Dataset, options: Options, role: str | None, advance: Advance) -> Plan:
    if dataset.is_virtual:
        return Plan()
    if options.get("keep-zfp") and has_h5z_zfp(dataset):
        if words := settings_to_keep(dataset):
            return Plan("H5Z-ZFP's blocks", (Stage(FILTER_ID, words),), dataset.chunks, keeps_blocks=True)
        return replace(plan_for(dataset, {}, role, advance), note="exact: its zfp blocks cannot be kept")
    if reason := reason_to_leave(dataset):
        return without_plugins(dataset, reason)
    chunks = chunks_for(dataset, options)
    choice = choose(dataset, options, role, chunks, advance)
    old, new = mode_of(dataset), mode_asked(choice.settings.filter_options)
    note = choice.note
    if old and old.is_lossy:
        # Its chunks are the smallest exact copy of its values, and go on saying how far off those are.
        if (old == new or not new.is_lossy) and (chunks == dataset.chunks or "chunks" not in options):
            return Plan("already packed")
        note = "; ".join(filter(None, (note, f"on top of its earlier loss ({old})")))
    elif new.is_lossy and has_h5z_zfp(dataset):
        note = "; ".join(filter(None, (note, "on top of any loss in H5Z-ZFP")))
    return Plan(note, (Stage(FILTER_ID, choice.settings.filter_options),), chunks, choice.fill)
