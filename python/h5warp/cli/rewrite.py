"""What pack and unpack share: their files, their warnings and their report."""

import argparse
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from h5py import h5l

from .._origin import version_of
from .chunks import held_bytes
from .copy import Copy, file_like
from .datasets import Plan
from .failure import Failure, concerning
from .inputs import open_input
from .modes import mode_asked
from .output import new_file
from .storage import Storage, storage_of, virtual_sources
from .terminal import complain, counted, print_table, printable, progress, ratio_text, shape_text, size_text
from .tree import Node, Tree


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="IN", type=Path, help="an HDF5 or netCDF-4 file, which is only read"
    )
    parser.add_argument("target", metavar="OUT", type=Path, help="the new file")
    parser.add_argument("-f", "--force", action="store_true", help="replace OUT if it exists")
    parser.add_argument("-q", "--quiet", action="store_true", help="print only warnings and errors")


def warnings(source: Tree, copy: Copy) -> Iterator[str]:
    needed = {printable(link.target[0]) for link in source.links if link.kind == h5l.TYPE_EXTERNAL}
    needed.update(name for node in source.datasets for name in virtual_sources(source.dataset(node)))
    if needed := needed - {"."}:
        yield (
            f"external links or virtual datasets still point to {', '.join(sorted(needed))}; "
            "keep those files where the new one finds them"
        )
    for owner, count in copy.lost_references.items():
        yield f"{owner}: {counted(count, 'reference')} to deleted or unnamed objects became null"


def note_on(plan: Plan, storage: Storage) -> str:
    """Only the filter knows which types a mode suits."""
    if plan.pipeline and storage.mode and storage.mode != mode_asked(plan.pipeline[0].words):
        return "the mode does not suit its type"
    return plan.note


def rows(source: Tree, copy: Copy) -> Iterator[list[str]]:
    for node, new in copy.storages.items():
        old = storage_of(source.dataset(node))
        remarks = [new.description, note_on(copy.plans[node], new)]
        if old.layout == "external":
            remarks.append("its values were in other files")
        sizes = size_text(old.stored_bytes), size_text(new.stored_bytes), ratio_text(new.ratio)
        yield [node.name, shape_text(new.chunks or ()), *sizes, "; ".join(filter(None, remarks))]


def rewrite(
    arguments: argparse.Namespace, activity: str, plan: Callable[[Tree], Mapping[Node, Plan]]
) -> None:
    old_path, new_path = arguments.source, arguments.target
    with open_input(old_path) as source:
        version = version_of(old_path)
        with new_file(new_path, old_path, arguments.force) as draft:
            total = 0
            for node in source.datasets:
                with concerning(node.name):
                    total += held_bytes(source.dataset(node))
            plans = plan(source)
            with file_like(source, draft) as file, progress(activity, total, arguments.quiet) as advance:
                copy = Copy(source, file, plans)
                copy.run(advance)
            if version_of(old_path) != version:
                raise Failure(f"{old_path} changed while it was read; try again when nothing writes to it")

        try:
            if not arguments.quiet:
                print_table(
                    ("dataset", "chunks", ">before", ">after", ">ratio", "stored"), rows(source, copy)
                )
                print(
                    f"{old_path}, {size_text(version[0])} -> {new_path}, {size_text(new_path.stat().st_size)}"
                )
        finally:  # Also if nobody reads the table to its end.
            for warning in warnings(source, copy):
                complain(f"warning: {warning}")
