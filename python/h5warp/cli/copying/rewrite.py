"""What pack and unpack share: making one file anew, with its warnings and its report."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import h5py
from h5py import h5d, h5f, h5fd, h5p

from ..._origin import version_of
from ..._settings import mode_asked
from ..console.failure import Failure
from ..console.terminal import Advance, counted, listed, ratio_text, shape_text, size_text
from ..contents.stored import Stored, with_loss
from ..contents.tree import CHUNK_CACHE_BYTES, CHUNK_CACHE_SLOTS, Node, Tree
from ..files import margins
from ..files.inputs import open_input
from ..files.output import Draft, IfExists, new_file
from ..settings.modes import describe_mode
from .objects import FileCopy, with_order_of
from .plan import Plan, Planner
from .relocation import Relocation

COLUMNS = ("dataset", "chunks", ">before", ">after", ">ratio", "stored")
MOST_GROWTH, MOST_ADDED_BYTES = 1.02, 4000
COPIED = "copied as it is, since packing would make it larger"
LEFT = "some datasets are as they were, since h5warp's would be no smaller"
ADVISED = "--chunks auto would save much in some datasets"

MakePlanner = Callable[[Tree], Planner]


@dataclass
class Outcome:
    has_rows: bool = False
    rows: list[list[str]] = field(default_factory=list)
    remarks: set[str] = field(default_factory=set)  # On the whole file.
    warnings: list[str] = field(default_factory=list)
    by_dataset: dict[str, list[str]] = field(default_factory=dict)  # The names that each warning is about.

    def add(self, node: Node, old: Stored, plan: Plan, made: h5d.DatasetID | None) -> None:
        for warning in plan.warnings:
            self.by_dataset.setdefault(warning, []).append(node.name)
        if plan.advice:
            self.remarks.add(ADVISED)
        if plan.is_no_smaller:
            self.remarks.add(LEFT)
        if not self.has_rows:
            return
        if (
            plan.ready and plan.ready.stored_bytes < math.prod(plan.chunks or ()) * old.itemsize
        ):  # None is raw.
            assert plan.pipeline
            chunks, size = plan.chunks, plan.ready.stored_bytes
            description = with_loss(describe_mode(mode_asked(plan.pipeline[0].words)), plan.loss)
        else:
            new = old if made is None or old.layout == "virtual" else Stored(made)
            new.recorded_loss = plan.loss or old.recorded_loss
            chunks, size, description = new.chunks, new.stored_bytes, new.description
        moved = "its values were in other files" if old.layout == "external" and made is not None else ""
        remarks = "; ".join(filter(None, (description, plan.note, moved, plan.advice)))
        sizes = (
            size_text(old.stored_bytes),
            size_text(size),
            ratio_text(old.held_bytes / size if size else None),
        )
        self.rows.append([node.name, shape_text(chunks or ()), *sizes, remarks])

    def all_warnings(self) -> list[str]:
        return [f"{listed(names)}: {warning}" for warning, names in self.by_dataset.items()] + self.warnings


@contextlib.contextmanager
def file_like(source: Tree, draft: Draft) -> Iterator[h5f.FileID]:
    old = source.id.get_create_plist()
    creation = with_order_of(source.open(source.root), h5p.create(h5p.FILE_CREATE))
    creation.set_userblock(old.get_userblock())
    if old.get_file_space_strategy()[0] == h5f.FSPACE_STRATEGY_PAGE:  # As files for object stores are.
        creation.set_file_space_strategy(h5f.FSPACE_STRATEGY_PAGE, False, 1)
        creation.set_file_space_page_size(old.get_file_space_page_size())
    access = h5p.create(h5p.FILE_ACCESS)
    access.set_fileobj_driver(h5fd.fileobj_driver, draft)
    # netCDF's choice. It allows large attributes.
    access.set_libver_bounds(h5f.LIBVER_V18, h5f.LIBVER_LATEST)
    access.set_cache(0, CHUNK_CACHE_SLOTS, CHUNK_CACHE_BYTES, 1)
    draft.clear()
    with h5py.File(h5f.create(os.fsencode(draft.hidden_path), fcpl=creation, fapl=access)) as file:
        yield file.id
    draft.seek(0)
    draft.writelines(margins.user_block(source))
    draft.seek(0, os.SEEK_END)
    draft.writelines(margins.trailer(source))


@dataclass(frozen=True)
class Rewrite:
    source: Path
    target: Path
    if_exists: IfExists
    make_planner: MakePlanner | None  # Without one, the bytes are copied.
    has_rows: bool = False
    folder: Path | None = None  # That the source is in, if all of it is being copied.

    def run(self, advance: Advance) -> Outcome:
        with contextlib.ExitStack() as files:
            tree = files.enter_context(open_input(self.source)) if self.make_planner else None
            version = version_of(self.source)
            with new_file(self.target, self.source, self.if_exists) as draft:
                outcome = self._write(tree, draft, advance) if tree else self._copy(draft, advance)
                if version_of(self.source) != version:
                    raise Failure(
                        f"{self.source} changed while it was read; try again when nothing writes to it"
                    )
                outcome.warnings += draft.take_access_of(self.source)
        return outcome

    def _copy(self, draft: Draft, advance: Advance) -> Outcome:
        draft.clear()
        for piece in margins.bytes_of(self.source):
            advance(draft.write(piece))
        status = self.source.stat()
        os.utime(draft.present_path, ns=(status.st_atime_ns, status.st_mtime_ns))
        return Outcome()

    def _write(self, tree: Tree, draft: Draft, advance: Advance) -> Outcome:
        assert self.make_planner
        planner = self.make_planner(tree)
        while True:
            outcome, relocation = Outcome(self.has_rows), Relocation(tree, self.folder)
            with file_like(tree, draft) as file:
                copy = FileCopy(tree, file, planner, relocation, outcome.add)
                copy.run(advance)
            if not planner.wants_another_try():
                break

        most = (self.source.stat().st_size + relocation.moved_in_bytes) * MOST_GROWTH + MOST_ADDED_BYTES
        if draft.tell() > most and not planner.may_grow and not relocation.has_changed:
            outcome = self._copy(draft, advance)
            outcome.remarks.add(COPIED)
        elif lost := copy.lost_references:
            references = counted(lost.total(), "reference")
            outcome.warnings.append(
                f"{listed(list(lost))}: {references} to deleted or unnamed objects became null"
            )
        if relocation.left_behind:
            outcome.warnings.append(
                f"links or virtual datasets still point to {listed(sorted(relocation.left_behind))}; "
                "keep those files where the new one finds them"
            )
        return outcome
