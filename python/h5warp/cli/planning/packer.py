"""The plan for each dataset that pack copies: ours where that is smaller, and else as it was."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from h5py import h5a, h5ds, h5i, h5t

from ..._boxes import counts_of
from ..._native import FILTER_ID, H5Z_ZFP_ID
from ..._selection import Shape
from ..console.failure import FOREIGN_ERRORS
from ..console.terminal import Portion
from ..contents.attributes import Attributes
from ..contents.conventions import Validity
from ..contents.hdf5 import Stage
from ..contents.stored import Stored
from ..contents.tree import Node, Tree
from ..copying.plan import Plan, Planner
from ..settings.options import Options, chunks_in, is_lossy, overridden, settings_for, share_in
from ..settings.rules import Rule, options_for
from .choice import LOSSLESS, Choice, Chooser, exact
from .chunking import LEAST_FRAME_BYTES, auto_chunks, first_chunks, with_axes_apart
from .coding import NEEDS_NEWER, coded, codings_for, is_compact, same_values
from .fitting import Fit
from .meanings import Claims, Meanings
from .passes import Passes
from .roles import TIME, role_by_attributes, role_by_name
from .trial import INDEX_BYTES, Trial, are_too_small

LEAST_BYTES = 1024
HEADER_BYTES = 200  # What the filter's name and parameters add to a dataset,
RECORD_BYTES = 150  # and the record of a loss.
SURE_GAIN = 0.98  # Of the old size, by a sample.
GAIN_FOR_MORE_LOSS = 0.9
MUCH_SAVED, MUCH_BYTES = 0.15, 16 << 10
NOT_SMALLER = Plan("as it was, since h5warp's would be no smaller", is_no_smaller=True)
ALREADY_PACKED = Plan("already packed")


@dataclass(frozen=True)
class Wishes:
    """What the command line says."""

    defaults: Options
    rules: list[Rule]
    wants_advice: bool


class Attempt(NamedTuple):
    node: Node
    is_compact: bool


def reason_to_leave(dataset: Stored) -> str | None:
    if dataset.written == []:
        return "it stores no values"
    if dataset.points_elsewhere:
        return "no filter sees variable-length data or what references point to"
    if not dataset.shape or dataset.size * dataset.itemsize < LEAST_BYTES:
        return "too small to gain"
    return None


def has_list_of_scales(dataset: Stored) -> bool:
    """HDF5's functions for dimension scales crash on an attribute of that name with another type or shape."""
    if not h5a.exists(dataset.id, b"DIMENSION_LIST"):
        return False
    attribute = h5a.open(dataset.id, b"DIMENSION_LIST")
    datatype = attribute.get_type()
    return bool(
        attribute.shape == (len(dataset.shape),)
        and datatype.get_class() == h5t.VLEN
        and datatype.get_super() == h5t.STD_REF_OBJ
    )


def is_series(dataset: Stored) -> bool:
    """Whether its first axis is known to be time."""

    def is_time(scale: Any) -> bool | None:
        roles = role_by_attributes(Attributes(scale)), role_by_name(h5i.get_name(scale) or b"", 1)
        return TIME in roles or None

    if dataset.supply and 0 in dataset.unlimited_axes:
        return True
    if has_list_of_scales(dataset):
        with contextlib.suppress(*FOREIGN_ERRORS):  # Its scales may have been deleted.
            return bool(h5ds.get_num_scales(dataset.id, 0) and h5ds.iterate(dataset.id, 0, is_time))
    return False


def chunks_for(dataset: Stored, options: Options) -> Shape:
    if len(given := chunks_in(options)) == len(dataset.shape):
        return tuple(min(side, most or side) for side, most in zip(given, dataset.maxshape, strict=True))
    if options.get("chunks") == "auto":
        return auto_chunks(dataset)
    return dataset.chunks or first_chunks(
        dataset.shape, dataset.itemsize, is_series(dataset), bool(share_in(options))
    )


def size_with_index(dataset: Stored) -> int:
    if not dataset.chunks:
        return dataset.stored_bytes
    count = (
        math.prod(counts_of(dataset.shape, dataset.chunks))
        if dataset.written is None
        else len(dataset.written)
    )
    return dataset.stored_bytes + INDEX_BYTES * count


def earlier_losses(dataset: Stored) -> Iterator[str]:
    if dataset.loss:
        yield f"on top of its earlier loss ({dataset.loss.description})"
    elif dataset.has_filter(H5Z_ZFP_ID):
        yield "on top of any loss in H5Z-ZFP"


def has_fixed_size(options: Options) -> bool:
    return bool(options.keys() & {"zfp-rate", "zfp-minbits"})


def pays_to_lose(passes: Passes, choice: Choice, validity: Validity | None, chunks: Shape) -> bool:
    """A further loss must pay by itself, in the old coding, and not through the change of coding."""
    if not (choice.loss and passes.dataset.loss):
        return bool(choice.loss)
    trial = Trial(passes, coded(choice, is_compact(passes.dataset)), validity)
    return trial.share_of_old_size(chunks) < GAIN_FOR_MORE_LOSS


def fast_again(dataset: Stored, progress: Portion) -> Plan:
    """For a compact dataset that would otherwise be left as it is."""
    assert dataset.chunks
    if dataset.points_elsewhere:
        return Plan(pipeline=(), chunks=dataset.chunks)
    choice = same_values(Passes(dataset, dataset.chunks, progress))
    return Plan(choice.note, (Stage(FILTER_ID, choice.fit.words),), dataset.chunks, loss=dataset.loss)


class Packer(Planner):
    """A large dataset is judged by a sample. Where that misled, the file is written again."""

    def __init__(self, tree: Tree, wishes: Wishes, claims: Claims) -> None:
        self.tree, self.wishes, self.claims = tree, wishes, claims
        self.may_grow = False
        self._not_smaller: set[Attempt] = set()
        self._misjudged: set[Node] = set()
        self._lessons = 0

    @cached_property
    def _meanings(self) -> Meanings:
        return Meanings(self.tree, self.claims)

    def wants_another_try(self) -> bool:
        before, self._lessons = self._lessons, len(self._not_smaller) + len(self._misjudged)
        return self._lessons > before

    def plan(self, node: Node, dataset: Stored, progress: Portion) -> Plan:
        options = options_for(node.paths, self.wishes.defaults, self.wishes.rules)
        if options.get("keep-zfp") and dataset.has_filter(H5Z_ZFP_ID):
            self.may_grow = True
            if words := dataset.zfp_settings:
                return Plan("H5Z-ZFP's blocks", (Stage(FILTER_ID, words),), dataset.chunks, keeps_blocks=True)
            return Plan(
                "exact: its zfp blocks cannot be kept", (Stage(FILTER_ID, LOSSLESS.words),), dataset.chunks
            )
        codings = [each for each in codings_for(dataset, options) if (node, each) not in self._not_smaller]
        if not codings:
            return NOT_SMALLER
        can_convert = bool(dataset.mode and dataset.mode.has_both_codings)
        is_converted = can_convert and codings != [is_compact(dataset)]
        must_be_fast = is_converted and is_compact(dataset)
        self.may_grow |= must_be_fast
        if reason := reason_to_leave(dataset):
            return fast_again(dataset, progress) if must_be_fast else Plan(reason)

        passes = Passes(dataset, chunks_for(dataset, options), progress)
        if not passes.is_held and (share_in(options) or (is_converted and dataset.loss)):
            progress.expect_passes(2)
        # The chooser encodes only to see what becomes of the values, which is the same in either coding.
        chooser, choice = self._choose(node, passes, overridden(options, {"fast": True}))
        chunks = passes.chunks
        if options.get("chunks") == "auto" or (
            "per-axis" in options and not (dataset.chunks or chunks_in(options))
        ):
            chunks = with_axes_apart(chunks, dataset.itemsize, choice.axes, LEAST_FRAME_BYTES)
        validity = chooser.validity if chooser else None
        if is_converted and not (has_fixed_size(options) or pays_to_lose(passes, choice, validity, chunks)):
            chooser, validity, choice = None, None, same_values(passes)
        elif dataset.mode and dataset.mode.is_lossy and not choice.loss and chunks == dataset.chunks:
            return ALREADY_PACKED  # Its chunks are the smallest exact copy of its values.

        is_forced = len(chunks_in(options)) == len(chunks) or has_fixed_size(options)
        self.may_grow |= is_forced
        for compact in codings:
            trial = Trial(passes, coded(choice, compact), validity)
            plan = self._if_smaller(Attempt(node, compact), trial, chooser, chunks, is_forced or is_converted)
            if plan.pipeline:
                if compact and not (dataset.mode or "compact" in options):
                    plan = replace(plan, warnings=(*plan.warnings, NEEDS_NEWER))
                break
        is_worth_advice = self.wishes.wants_advice and dataset.stored_bytes >= MUCH_BYTES / MUCH_SAVED
        if is_worth_advice and options.get("chunks", "keep") == "keep":
            return replace(plan, advice=self._advice(trial, chunks))
        return plan

    def _choose(self, node: Node, passes: Passes, options: Options) -> tuple[Chooser | None, Choice]:
        dataset = passes.dataset
        if not is_lossy(options):
            return None, Choice(
                Fit(settings_for(options).filter_options)
            ) if "zfp-reversible" in options else Choice()
        meaning = self._meanings.of(node, sum(length > 1 for length in dataset.shape))
        if meaning.role and not options.get("coordinates"):
            return None, exact(meaning.role)
        if not dataset.numeric:
            return None, exact("not plain numbers")
        if dataset.numeric.is_integer and not options.get("integers"):
            return None, exact("integers")
        chooser = Chooser(passes, options, meaning.declared)
        return chooser, chooser.choose(may_sample=node not in self._misjudged)

    def _if_smaller(
        self, attempt: Attempt, trial: Trial, chooser: Chooser | None, chunks: Shape, is_forced: bool
    ) -> Plan:
        dataset, choice = trial.dataset, trial.choice
        added = list(earlier_losses(dataset)) if choice.loss else []
        most = size_with_index(dataset) * (GAIN_FOR_MORE_LOSS if added else 1)
        most -= (0 if dataset.mode else HEADER_BYTES) + (RECORD_BYTES if choice.loss else 0)
        left = ALREADY_PACKED if dataset.mode else NOT_SMALLER
        if choice.note and not choice.loss:
            left = replace(left, note=f"{left.note}; {choice.note}")
        if are_too_small(chunks, dataset) and not is_forced:
            return left
        ready = None
        if trial.passes.is_held:
            ready, _, size = trial.encoded(*trial.passes.sample[0], chunks)
            if size >= most and not is_forced:
                return replace(left, is_checked=True)
        elif not is_forced and trial.share_of_old_size(chunks) * size_with_index(dataset) > SURE_GAIN * most:
            return left

        loss = dataset.loss.then(choice.loss) if dataset.loss and choice.loss else choice.loss or dataset.loss
        return Plan(
            note="; ".join(filter(None, (choice.note, *added))),
            pipeline=(Stage(FILTER_ID, choice.fit.words),),
            chunks=chunks,
            fill=None if choice.fit.fill is None else trial.fill,
            ready=ready,
            change=None if ready else trial.on_the_way,
            review=None
            if ready
            else partial(self._review, attempt, trial, chooser, math.inf if is_forced else most),
            loss=loss,
            warnings=(*choice.warnings, *(f"its error comes {each}" for each in added)),
        )

    def _review(
        self, attempt: Attempt, trial: Trial, chooser: Chooser | None, most: float, new: Stored
    ) -> None:
        if chooser and trial.survey and not chooser.confirms(trial.choice, trial.survey):
            self._misjudged.add(attempt.node)
        elif size_with_index(new) >= most:
            self._not_smaller.add(attempt)

    def _advice(self, trial: Trial, chunks: Shape) -> str:
        dataset = trial.dataset
        other = with_axes_apart(auto_chunks(dataset), dataset.itemsize, trial.choice.axes, LEAST_FRAME_BYTES)
        saving = 0 if other == chunks else trial.saving_by(other, chunks)
        return f"--chunks auto would save about {saving:.0%}" if saving >= MUCH_SAVED else ""
