"""Copying all of a file's objects, while each dataset is stored by a plan of its own."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from h5py import h5a, h5d, h5f, h5g, h5l, h5o, h5p, h5t

from ..._loss import Loss
from ..console.failure import concerning
from ..console.terminal import Advance, Portion, printable
from ..contents import hdf5, references
from ..contents.elements import Elements, attribute_elements, attribute_names, fill_element, has_references
from ..contents.stored import Stored
from ..contents.tree import Link, Node, Tree
from ..contents.virtual import SAME_FILE
from .datasets import Creator, check_values, copy_values, is_self_contained, keep_attribute_order, moved_in
from .plan import Plan, Planner
from .relocation import Relocation

# Of an old dataset, its plan and the new one, unless HDF5 has copied that as it is.
Report = Callable[[Node, Stored, Plan, h5d.DatasetID | None], None]

BATCH_DATASETS, BATCH_BYTES = 64, 1 << 20


class DatasetCopy:
    """A dataset on its way."""

    plan: Plan
    new: Any = None

    def __init__(self, node: Node, old: Stored, advance: Advance) -> None:
        self.node, self.old, self.progress = node, old, Portion(advance, old.stored_bytes, old.held_bytes)


def is_first_name(link: Link) -> bool:
    return bool(link.kind == h5l.TYPE_HARD and link.path == link.target.path)


def with_order_of(group: h5g.GroupID, properties: Any) -> Any:
    """A group's own properties cannot be used again: they point into its file."""
    old = group.get_create_plist()
    properties.set_link_creation_order(old.get_link_creation_order())
    keep_attribute_order(old.get_attr_creation_order(), properties)
    return properties


class FileCopy:
    """Attributes and references come last, since a reference may point to any object."""

    def __init__(
        self, source: Tree, file: h5f.FileID, planner: Planner, relocation: Relocation, report: Report
    ) -> None:
        self.source, self.file, self.planner, self.relocation, self.report = (
            source,
            file,
            planner,
            relocation,
            report,
        )
        self.lost_references: Counter[str] = Counter()
        self._creator = Creator(file)
        self._made = {source.root}
        self._unfinished: list[Node] = [source.root]
        self._unwritten: dict[Node, Plan] = {}
        self._losses: dict[Node, Loss] = {}
        self._types: dict[int, h5t.TypeID] = {}
        self._unnamed_types: list[tuple[h5t.TypeID, h5t.TypeID]] = []
        self._without_attributes = h5p.create(h5p.OBJECT_COPY)
        self._without_attributes.set_copy_object(h5o.COPY_WITHOUT_ATTR_FLAG)
        self._encodings: dict[int, h5p.PropLCID] = {}

    def run(self, advance: Advance) -> None:
        links = list(self.source.links.values())
        while waiting := [link for batch in self._batches(links, advance) for link in self._add(*batch)]:
            with concerning(printable(waiting[0].path)):
                if len(waiting) == len(links):
                    raise ValueError("its fill value refers to itself, which h5warp cannot carry over")
            links = waiting
        for node in self._unfinished:
            with concerning(node.name):
                self._finish(node, advance)
        for old, new in self._unnamed_types:  # Whose attributes may add more.
            self._copy_attributes(old, new, "an unnamed datatype")

    def _batches(
        self, links: list[Link], advance: Advance
    ) -> Iterator[tuple[list[Link], dict[Node, DatasetCopy]]]:
        """Small datasets take each step together, since one step's code fits the processor's caches."""
        batch, copies, size = [], {}, 0
        for link in links:
            batch.append(link)
            if is_first_name(link) and link.target.kind is h5d.DatasetID:
                with concerning(link.target.name):
                    copies[link.target] = copy = DatasetCopy(
                        link.target, self.source.dataset(link.target), advance
                    )
                size += copy.old.held_bytes
            if len(copies) == BATCH_DATASETS or size >= BATCH_BYTES:
                yield batch, copies
                batch, copies, size = [], {}, 0
        yield batch, copies

    def _add(self, links: list[Link], copies: dict[Node, DatasetCopy]) -> list[Link]:
        """Returns those that must wait for another object."""
        for copy in copies.values():
            with concerning(copy.node.name):
                copy.plan = self._plan(copy)
        waiting = [link for link in links if not self._add_link(link, copies)]
        for step in (self._write, self._report):
            for copy in copies.values():
                if copy.node in self._made and copy.node not in self._unwritten:
                    with concerning(copy.node.name):
                        step(copy)
        return waiting

    def _add_link(self, link: Link, copies: dict[Node, DatasetCopy]) -> bool:
        if link.encoding not in self._encodings:
            self._encodings[link.encoding] = h5p.create(h5p.LINK_CREATE)
            self._encodings[link.encoding].set_char_encoding(link.encoding)
        properties = self._encodings[link.encoding]
        with concerning(printable(link.path)):
            if is_first_name(link):
                return self._create(link.target, copies.get(link.target), properties)
            links = self.file.links
            if link.kind == h5l.TYPE_SOFT:
                links.create_soft(link.path, link.target, properties)
            elif link.kind == h5l.TYPE_EXTERNAL:
                if (file := self.relocation.of_link(link.target[0])) == SAME_FILE:
                    links.create_soft(link.path, posixpath.join(b"/", link.target[1]), properties)
                else:
                    links.create_external(link.path, file, link.target[1], properties)
            elif link.kind != h5l.TYPE_HARD:
                raise ValueError("it is a user-defined link, which h5warp cannot carry over")
            elif link.target in self._made:
                links.create_hard(link.path, self.file, link.target.path, properties)
            else:
                return False
        return True

    def _create(self, node: Node, copy: DatasetCopy | None, link_properties: h5p.PropLCID) -> bool:
        if copy:
            if copy.old.points_elsewhere and not self._made.issuperset(self._referents_of_fill(copy.old)):
                return False
            self._create_dataset(copy, link_properties)
        elif node.kind is h5g.GroupID:
            properties = with_order_of(self.source.open(node), h5p.create(h5p.GROUP_CREATE))
            h5o.link(h5g.create(self.file, None, gcpl=properties), self.file, node.path, link_properties)
        else:
            h5o.link(self._type_for(self.source.open(node)), self.file, node.path, link_properties)
        self._made.add(node)
        if (
            not copy
            or node in self._unwritten
            or h5a.get_num_attrs(copy.old.id)
            or hdf5.comment_of(copy.old.id)
        ):
            self._unfinished.append(node)
        elif copy.plan.loss:
            self._losses.pop(node).record_in(copy.new)
        return True

    def _referents_of_fill(self, dataset: Stored) -> list[Node]:
        """MATLAB's cell arrays have one."""
        datatype = dataset.datatype.copy()
        if (
            not has_references(datatype)
            or dataset.properties.fill_value_defined() != h5d.FILL_VALUE_USER_DEFINED
        ):
            return []
        with fill_element(dataset.properties, datatype) as fill:
            found = references.references_in(datatype, fill, self.source)
            return [meant.node for each in found if (meant := references.referent(self.source, each))]

    def _plan(self, copy: DatasetCopy) -> Plan:
        old = copy.old
        if self.relocation.carries(old):
            return Plan("its files are copied too")
        if old.layout == "virtual":
            old.properties = self.relocation.of_virtual(old)
            return Plan()
        plan = self.planner.plan(copy.node, old, copy.progress)
        return moved_in(old, plan.note) if old.layout == "external" and plan.pipeline is None else plan

    def _create_dataset(self, copy: DatasetCopy, link_properties: h5p.PropLCID) -> None:
        node, old, plan = copy.node, copy.old, copy.plan
        if plan.loss:
            self._losses[node] = plan.loss
        if plan.pipeline is None and is_self_contained(old):
            if not plan.is_checked:
                check_values(old, copy.progress)
            # Some filters would garble their own parameters, if they were given them for a new dataset.
            h5o.copy(
                self.source.id, node.path, self.file, node.path, self._without_attributes, link_properties
            )
            return
        datatype = self._type_for(old.datatype) if old.datatype.committed() else old.datatype
        # MATLAB's fill values often lead nowhere, which matters only where they show.
        owner = None if old.written is None else node.name
        copy.new = self._creator.create(old, plan, datatype, partial(self._redirect, owner))
        h5o.link(copy.new, self.file, node.path, link_properties)
        if old.points_elsewhere and has_references(old.datatype):
            self._unwritten[node] = plan

    def _write(self, copy: DatasetCopy) -> None:
        if copy.new is not None and copy.old.layout != "virtual":
            copy_values(copy.old, copy.new, copy.plan, partial(self._redirect, copy.node.name), copy.progress)
        if copy.plan.review:
            copy.plan.review(Stored(copy.new))
        copy.progress.finish()

    def _report(self, copy: DatasetCopy) -> None:
        self.report(copy.node, copy.old, copy.plan, copy.new)

    def _type_for(self, old: h5t.TypeID) -> h5t.TypeID:
        """A committed type is committed when it is first needed, and named when its link has its turn."""
        if not old.committed():
            return old.copy()
        address = hdf5.address_of(old)
        if address not in self._types:
            new = self._types[address] = old.copy()
            properties = hdf5.new_properties("DATATYPE_CREATE", h5p.PropOCID)
            theirs = hdf5.call_for(h5p.PropOCID, "H5Tget_create_plist", old)
            keep_attribute_order(theirs.get_attr_creation_order(), properties)
            hdf5.call("H5Tcommit_anon", self.file, new, properties, hdf5.DEFAULT)
            if address not in self.source.nodes:
                self._unnamed_types.append((old, new))
        return self._types[address]

    def _finish(self, node: Node, advance: Advance) -> None:
        new = h5o.open(self.file, node.path)
        self._copy_attributes(self.source.open(node), new, node.name)
        if node in self._losses:
            self._losses.pop(node).record_in(new)
        if node in self._unwritten:
            copy = DatasetCopy(node, self.source.dataset(node), advance)
            copy.plan, copy.new = self._unwritten[node], new
            self._write(copy)
            self._report(copy)

    def _copy_attributes(self, old: Any, new: Any, owner: str) -> None:
        if comment := hdf5.comment_of(old):
            hdf5.call("H5Oset_comment", new, comment)
        for name in attribute_names(old):
            attribute, properties = h5a.open(old, name), hdf5.new_properties("ATTRIBUTE_CREATE")
            hdf5.call("H5Pset_char_encoding", properties, h5a.get_info(attribute).cset)
            datatype, space = attribute.get_type(), attribute.get_space()
            made = hdf5.call_for(
                h5a.AttrID, "H5Acreate2", new, name, self._type_for(datatype), space, properties, hdf5.DEFAULT
            )
            with attribute_elements(attribute) as elements:
                self._redirect(owner, datatype, elements)
                if elements.size:
                    hdf5.call("H5Awrite", made, datatype.copy(), elements)

    def _redirect(self, owner: str | None, datatype: h5t.TypeID, elements: Elements) -> None:
        if (lost := references.redirect(datatype, elements, self.source, self.file)) and owner:
            self.lost_references[owner] += lost
