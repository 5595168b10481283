"""Check every checksum; given the original, also the bound and all else."""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

import h5py
from h5py import h5a, h5d

from .blocks import blocks
from .chunks import Box, box_at, extent_of, held_bytes, stored_corners, stored_size
from .compare import Comparison
from .elements import attribute_elements, attribute_names
from .failure import FOREIGN_ERRORS, Failure, cause_of
from .hdf5 import pipeline_of
from .inputs import open_input
from .modes import mode_of
from .storage import filter_name
from .terminal import Advance, counted, print_table, progress
from .tree import Node, Tree
from .values import MissingFilterError, Reader

FILTERS_WITH_CHECKSUMS = {"h5warp", "gzip", "fletcher32"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path)
    parser.add_argument(
        "original", metavar="ORIGINAL", type=Path, nargs="?", help="the file that it was made from"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="print only faults")


def damage_in(reader: Reader, box: Box, through_hdf5: bool = False) -> str | None:
    try:
        with reader.elements_through_hdf5(box) if through_hdf5 else reader.elements(box):
            return None
    except MissingFilterError:
        raise
    except OSError as error:
        return cause_of(error)


def damaged_chunks(dataset: h5py.Dataset, advance: Advance) -> Iterator[str]:
    reader, first_damage = Reader(dataset), None
    for box in blocks(dataset):
        first_damage = first_damage or damage_in(reader, box)
        advance(reader.bytes_in(box))

    is_ours, has_trailer = mode_of(dataset) is not None, len(pipeline_of(dataset)) > 1
    found = 0
    for corner in stored_corners(dataset) if dataset.chunks else ():
        box = box_at(corner, dataset.chunks, dataset.shape)
        damage = damage_in(reader, box) if first_damage else None
        if not stored_size(dataset, corner):  # It would read as fill. The older indexes have no checksums.
            damage = "the dataset's index has lost it"
        # A direct read skips the padding of an edge chunk and Fletcher's sum. Other programs check both.
        if not damage and is_ours and (has_trailer or extent_of(box) != dataset.chunks):
            damage = damage_in(reader, box_at(corner, (1,) * len(box), dataset.shape), through_hdf5=True)
        if damage:
            found += 1
            region = ", ".join(f"{side.start}:{side.stop}" for side in box)
            yield f"the chunk at [{region}] is damaged: {damage.rpartition(': ')[2]}"
    if first_damage and not found:
        yield first_damage


def faults_of(tree: Tree, node: Node, comparison: Comparison | None, advance: Advance) -> Iterator[str]:
    try:
        for name in attribute_names(tree.open(node)):
            with attribute_elements(h5a.open(tree.open(node), name)):
                pass
        damage = list(damaged_chunks(tree.dataset(node), advance)) if node.kind is h5d.DatasetID else []
        yield from damage
        if comparison and not damage:
            yield from comparison.of_object(node, advance)
    except FOREIGN_ERRORS as error:
        yield cause_of(error)


def bytes_to_read(tree: Tree) -> int:
    total = 0
    for node in tree.datasets:
        with contextlib.suppress(*FOREIGN_ERRORS):  # Reported in its turn.
            total += held_bytes(tree.dataset(node))
    return total


def lacks_checksums(dataset: h5py.Dataset) -> bool:
    names = {filter_name(stage) for stage in pipeline_of(dataset)}
    return bool(dataset.id.get_storage_size()) and not names & FILTERS_WITH_CHECKSUMS


def run(arguments: argparse.Namespace) -> None:
    with contextlib.ExitStack() as files:
        tree = files.enter_context(open_input(arguments.file))
        comparison = arguments.original and Comparison(
            tree, files.enter_context(open_input(arguments.original))
        )
        faults = list(comparison.of_links()) if comparison else []
        with progress(
            "verifying", bytes_to_read(tree) * (2 if comparison else 1), arguments.quiet
        ) as advance:
            for node in tree.nodes.values():
                faults += (f"{node.name}: {fault}" for fault in faults_of(tree, node, comparison, advance))

        if comparison and comparison.largest_errors and not arguments.quiet:
            print_table(("dataset", ">largest error", "stored"), comparison.largest_errors)
        if faults:
            print("\n".join(faults))
            raise Failure(f"{arguments.file} has {counted(len(faults), 'fault')}")
        if arguments.quiet:
            return
        verdict = f"{arguments.file}: no fault in {counted(len(tree.datasets), 'dataset')}"
        if comparison:
            verdict += (
                f", and no {'other ' * bool(comparison.largest_errors)}difference from {arguments.original}"
            )
        elif unchecked := sum(lacks_checksums(tree.dataset(node)) for node in tree.datasets):
            verdict += f"; {unchecked} of them could be read, but have no checksums"
        print(verdict)
