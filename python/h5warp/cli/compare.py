"""Whether a file holds all that its original does, within the bounds that it states."""

import math
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
from h5py import h5a, h5d, h5s, h5t

from .blocks import blocks
from .chunks import corner_of, extent_of, sparse_corners
from .elements import (
    Elements,
    attribute_elements,
    attribute_names,
    fill_element,
    leaves,
    points_elsewhere,
    strings_in,
)
from .measures import Errors
from .modes import Mode, mode_of
from .references import referent
from .terminal import Advance, counted, printable
from .tree import Link, Node, Tree
from .validity import validity_of
from .values import Reader, number_kind

WRITERS_SIGNATURE = b"_NCProperties"  # It names the version of netCDF, and so changes with nccopy.


def selection_of(space: h5s.SpaceID | None) -> Any:
    if space is None:
        return None
    kind = space.get_select_type()
    if kind == h5s.SEL_HYPERSLABS:
        is_regular = space.is_regular_hyperslab()
        return space.get_regular_hyperslab() if is_regular else space.get_select_hyper_blocklist().tolist()
    return space.get_select_elem_pointlist().tolist() if kind == h5s.SEL_POINTS else kind


def meaning_of(datatype: h5t.TypeID, elements: Elements, tree: Tree) -> list[Any]:
    """What is left of elements without padding, pointers and addresses."""
    meaning: list[Any] = []
    for leaf, part in leaves(datatype, elements):
        if leaf.get_class() == h5t.REFERENCE:
            referents = (referent(tree, each) for each in part.reshape(-1, part.shape[-1]))
            meaning.append([each and (each.node.path, selection_of(each.region)) for each in referents])
        elif leaf.get_class() == h5t.STRING and leaf.is_variable_str():
            meaning.append([text or b"" for text in strings_in(part)])
        else:
            meaning.append(part.tobytes())
    return meaning


def describe_link(link: Link) -> Any:
    target = link.target
    return link.kind, (target.path, target.kind) if isinstance(target, Node) else target


def describe_attribute(tree: Tree, node: Node, name: bytes) -> Any:
    attribute = h5a.open(tree.open(node), name)
    with attribute_elements(attribute) as elements:
        return attribute.get_type().copy(), attribute.shape, meaning_of(attribute.get_type(), elements, tree)


def describe_mapping(dataset: h5py.Dataset) -> Any:
    return [
        (selection_of(each.vspace), each.file_name, each.dset_name, selection_of(each.src_space))
        for each in (dataset.virtual_sources() if dataset.is_virtual else ())
    ]


def describe_fill(dataset: h5py.Dataset, tree: Tree) -> Any:
    properties, datatype = dataset.id.get_create_plist(), dataset.id.get_type().copy()
    if properties.fill_value_defined() == h5d.FILL_VALUE_UNDEFINED:
        return None
    with fill_element(properties, datatype) as fill:
        return meaning_of(datatype, fill, tree)


def read_user_block(tree: Tree) -> bytes:
    with open(tree.file.filename, "rb") as file:
        return file.read(tree.file.userblock_size)


class Comparison:
    def __init__(self, tree: Tree, original: Tree) -> None:
        self.tree, self.original = tree, original
        self.largest_errors: list[tuple[str, str, str]] = []  # A row for each lossy dataset.
        self._originals = {path: node for node in original.nodes.values() for path in node.paths}

    def of_links(self) -> Iterator[str]:
        links = {link.path: describe_link(link) for link in self.tree.links}
        for link in self.original.links:
            if link.path not in links:
                yield f"{printable(link.path)}: it is missing"
            elif links.pop(link.path) != describe_link(link):
                yield f"{printable(link.path)}: it leads to something else than in the original"
        yield from (f"{printable(path)}: it is not in the original" for path in links)
        if read_user_block(self.tree) != read_user_block(self.original):
            yield "the user block differs"

    def of_object(self, node: Node, advance: Advance) -> Iterator[str]:
        old = self._originals.get(node.path)
        if not old or old.kind is not node.kind:  # Which the links have shown.
            return
        names = set(attribute_names(self.tree.open(node)))
        for name in attribute_names(self.original.open(old)):
            if name == WRITERS_SIGNATURE:
                continue
            if name not in names:
                yield f"its attribute {printable(name)} is missing"
            elif describe_attribute(self.tree, node, name) != describe_attribute(self.original, old, name):
                yield f"its attribute {printable(name)} differs"
        if node.kind is h5d.DatasetID:
            yield from self._of_dataset(node, self.tree.dataset(node), self.original.dataset(old), advance)
        elif (
            issubclass(node.kind, h5t.TypeID)
            and self.tree.open(node).copy() != self.original.open(old).copy()
        ):
            yield "it is another type"

    def _of_dataset(
        self, node: Node, new: h5py.Dataset, old: h5py.Dataset, advance: Advance
    ) -> Iterator[str]:
        mode = mode_of(new)
        if describe_mapping(new) != describe_mapping(old):
            yield "its virtual sources differ"
        elif new.is_virtual:
            return
        elif (new.shape, new.maxshape) != (old.shape, old.maxshape):
            yield f"its shape is {new.shape} of at most {new.maxshape}, not {old.shape} of {old.maxshape}"
        elif new.id.get_type().copy() != old.id.get_type().copy():
            yield "its type differs"
        elif (
            new.size
            and None not in (sparse_corners(new), sparse_corners(old))
            and describe_fill(new, self.tree) != describe_fill(old, self.original)
        ):
            yield "its fill value differs"
        elif mode and mode.is_lossy and number_kind(new):
            yield from self._within_bound(node, Reader(new), Reader(old), mode, advance)
        else:
            yield from self._exactly(Reader(new), Reader(old), advance)

    def _exactly(self, new: Reader, old: Reader, advance: Advance) -> Iterator[str]:
        for box in blocks(new.dataset, old.dataset):
            with new.elements(box) as ours, old.elements(box) as theirs:
                advance(ours.nbytes)
                if meaning_of(new.datatype, ours, self.tree) != meaning_of(
                    old.datatype, theirs, self.original
                ):
                    first = np.unravel_index((ours != theirs).any(axis=1).argmax(), extent_of(box))
                    place = [int(start + offset) for start, offset in zip(corner_of(box), first, strict=True)]
                    where = f", first at {place}" if box and not points_elsewhere(new.datatype) else ""
                    yield f"its values should be exact, but differ{where}"
                    return

    def _within_bound(
        self, node: Node, new: Reader, old: Reader, mode: Mode, advance: Advance
    ) -> Iterator[str]:
        bits = mode.parameters.get("keepbits")
        validity = validity_of(old.dataset, mode.keep)
        errors = Errors(validity, mode.absolute_bound or math.inf, bits and 2.0 ** -(bits + 1))
        for box in blocks(new.dataset, old.dataset):
            errors.add(values := new.numbers(box), old.numbers(box))
            advance(values.nbytes)
        has_bound = bits or mode.absolute_bound
        self.largest_errors.append(
            (node.name, f"{errors.largest:g}", f"{mode}{'' if has_bound else ' (no bound)'}")
        )
        if errors.beyond_bound:
            yield f"{counted(errors.beyond_bound, 'value')} beyond the bound ({mode})"
        if errors.masked_differently:
            yield f"{counted(errors.masked_differently, 'value')} missing in only one of the files"
