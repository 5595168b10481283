"""Whether a file holds all that its original does, within the bounds that it states."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from h5py import h5d, h5l, h5t

from ... import _loss
from ..console.terminal import Advance, printable
from ..contents.attributes import Attributes, plain_name
from ..contents.conventions import MISSING, Declarations, Declared, fill_numbers
from ..contents.elements import attribute_names
from ..contents.stored import Stored
from ..contents.tree import Link, Node, Tree
from ..contents.virtual import mappings_of
from ..files import margins
from ..files.sources import virtual_sources
from .meaning import meaning_of_attribute, meaning_of_fill, selection_of
from .values import Bounded, first_difference, loss_allowed

WRITERS_SIGNATURE = b"_NCProperties"  # It names the version of netCDF, and so changes with nccopy.
RECORD_OF_LOSS = {name.encode() for name in _loss.ATTRIBUTES}
# The plain names of attributes, besides those of missing values, by which readers take values otherwise.
INTERPRETING = re.compile(
    r".*(scale|scaling|offset|slope|intercept|gain|factor|valid|unsigned|unit|calendar|flag|mask).*"
    r"|bzero|dtype|encoding|positive|compress|coordinates|bounds|gridmapping|matlab.*"
)


def describe_link(link: Link) -> Any:
    """Without the name of an external link's file, which may differ and yet lead to the right one."""
    if isinstance(link.target, Node):
        return link.target.path, link.target.kind
    if link.kind == h5l.TYPE_EXTERNAL:
        return posixpath.join(b"/", link.target[1])
    return link.target if link.kind == h5l.TYPE_SOFT else link.kind


def describe_mappings(dataset: Stored) -> Any:
    return [
        (selection_of(each.space), each.path, selection_of(each.source_space))
        for each in mappings_of(dataset)
    ]


def describe_shape(dataset: Stored) -> str:
    most = tuple(
        None if axis in dataset.unlimited_axes else each for axis, each in enumerate(dataset.maxshape)
    )
    return "null" if dataset.is_null else f"{dataset.shape} of at most {most}"


class Comparison:
    def __init__(self, tree: Tree, original: Tree, allows_flat: bool) -> None:
        self.tree, self.original, self.allows_flat = tree, original, allows_flat
        self.largest_errors: list[tuple[str, str, str]] = []  # A row for each lossy dataset.
        self._originals = {path: node for node in original.nodes.values() for path in node.paths}
        self._declarations = Declarations(original)

    def counterpart(self, node: Node) -> Node | None:
        old = self._originals.get(node.path)
        return old if old and old.kind is node.kind else None  # Or else the links show it.

    def of_file(self) -> Iterator[str]:
        links = self.tree.links
        for path, old in self.original.links.items():
            if not (link := links.get(path)):
                yield f"{printable(path)}: it is missing"
            elif describe_link(link) != describe_link(old) or (link.kind == h5l.TYPE_EXTERNAL != old.kind):
                yield f"{printable(path)}: it leads to something else than in the original"
        yield from (
            f"{printable(path)}: it is not in the original"
            for path in links
            if path not in self.original.links
        )
        if not margins.are_equal(margins.user_block(self.tree), margins.user_block(self.original)):
            yield "the user block differs"
        is_padding = not any(piece.strip(b"\0") for piece in margins.trailer(self.original))
        if not is_padding and not margins.are_equal(
            margins.trailer(self.tree), margins.trailer(self.original)
        ):
            yield "the bytes after the end of its HDF5 data differ"

    def of_object(self, node: Node, old: Node) -> Iterator[str]:
        ours, theirs = self.tree.open(node), self.original.open(old)
        names, old_names = attribute_names(ours), attribute_names(theirs)
        exempt = {WRITERS_SIGNATURE, *(RECORD_OF_LOSS if RECORD_OF_LOSS.intersection(names) else ())}
        for name in old_names:
            if name in exempt:
                continue
            if name not in names:
                yield f"its attribute {printable(name)} is missing"
            elif meaning_of_attribute(self.tree, ours, name) != meaning_of_attribute(
                self.original, theirs, name
            ):
                yield f"its attribute {printable(name)} differs"
        for name in sorted(set(names) - set(old_names) - exempt):
            if any(pattern.fullmatch(plain_name(printable(name))) for pattern in (INTERPRETING, MISSING)):
                yield f"it has gained the attribute {printable(name)}, which changes what its values mean"
        if issubclass(node.kind, h5t.TypeID) and ours.copy() != theirs.copy():
            yield "it is another type"

    def of_dataset(self, node: Node, new: Stored, old: Stored, advance: Advance) -> Iterator[str]:
        if describe_mappings(new) != describe_mappings(old):
            yield "its virtual sources differ"
        elif (new.is_null, new.shape, new.maxshape) != (old.is_null, old.shape, old.maxshape):
            yield f"its shape is {describe_shape(new)}, not {describe_shape(old)}"
        elif new.datatype.copy() != old.datatype.copy():
            yield "its type differs"
        elif (
            new.size
            and None not in (new.written, old.written)
            and meaning_of_fill(self.tree, new) != meaning_of_fill(self.original, old)
        ):
            yield "its fill value differs"
        elif allowed := loss_allowed(new, old):
            bounded = Bounded(new, old, self._declared(self._originals[node.path]), allowed, self.allows_flat)
            yield from bounded.faults(advance)
            self.largest_errors.append((node.name, *bounded.row()))
        else:
            yield from first_difference(self.tree, new, self.original, old, advance)

    def _own(self, old: Node) -> Declared:
        return self._declarations.of(old, Attributes(self.original.open(old)))

    def _declared(self, old: Node) -> Declared:
        return self._own(old) | self._through_virtual.get(old, Declared())

    @cached_property
    def _through_virtual(self) -> dict[Any, Declared]:
        """What the original's virtual datasets declare of their sources in it."""
        tree = self.original
        declared: dict[Any, Declared] = {}
        for node in tree.datasets:
            if h5d.open(tree.id, node.path).get_create_plist().get_layout() == h5d.VIRTUAL:
                said = self._own(node) | Declared(tuple(fill_numbers(dataset := tree.dataset(node))))
                for source in (
                    tree.find(path) for file, path in virtual_sources(dataset, tree) if file == tree.path
                ):
                    declared[source] = declared.get(source, Declared()) | said
        return declared
