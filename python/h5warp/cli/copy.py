"""Copying a whole file, while each dataset is stored by a plan of its own."""

import contextlib
import os
import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import h5py
from h5py import h5a, h5d, h5f, h5fd, h5g, h5l, h5o, h5p, h5t

from . import hdf5, references
from .datasets import Plan, copy_attribute_order, copy_values, create_dataset
from .elements import Elements, attribute_elements, attribute_names
from .failure import concerning
from .output import Draft
from .storage import Storage, storage_of
from .terminal import Advance, printable
from .tree import CHUNK_CACHE_BYTES, CHUNK_CACHE_SLOTS, Link, Node, Tree


def with_order_of(group: h5g.GroupID, properties: Any) -> Any:
    """A group's own properties cannot be used again: they point into its file."""
    old = group.get_create_plist()
    properties.set_link_creation_order(old.get_link_creation_order())
    copy_attribute_order(old, properties)
    return properties


@contextlib.contextmanager
def file_like(source: Tree, draft: Draft) -> Iterator[h5f.FileID]:
    old = source.file.id.get_create_plist()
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
    with h5py.File(h5f.create(os.fsencode(draft.hidden_path), fcpl=creation, fapl=access)) as file:
        yield file.id
    draft.seek(0)
    with open(source.file.filename, "rb") as original:
        while left := old.get_userblock() - draft.tell():
            draft.write(original.read(min(left, CHUNK_CACHE_BYTES)))


class Copy:
    """All objects are made before any is filled, since a reference may point to any of them."""

    def __init__(self, source: Tree, file: h5f.FileID, plans: Mapping[Node, Plan]) -> None:
        self.source, self.file, self.plans = source, file, plans
        self.lost_references: Counter[str] = Counter()
        self.storages: dict[Node, Storage] = {}
        self._types: dict[int, h5t.TypeID] = {}
        self._unnamed_types: list[tuple[h5t.TypeID, h5t.TypeID]] = []

    def run(self, advance: Advance) -> None:
        for link in self.source.links:
            with concerning(printable(link.path)):
                self._add_link(link)
        for node in self.source.nodes.values():
            with concerning(node.name):
                self._fill(node, advance)
        for old, new in self._unnamed_types:  # Whose attributes may add more.
            self._copy_attributes(old, new, "an unnamed datatype")

    def _add_link(self, link: Link) -> None:
        parent, name = posixpath.split(link.path)
        group, properties = h5g.open(self.file, parent), h5p.create(h5p.LINK_CREATE)
        properties.set_char_encoding(link.encoding)
        if link.kind == h5l.TYPE_SOFT:
            group.links.create_soft(name, link.target, properties)
        elif link.kind == h5l.TYPE_EXTERNAL:
            group.links.create_external(name, *link.target, properties)
        elif link.kind != h5l.TYPE_HARD:
            raise ValueError("it is a user-defined link, which h5warp cannot carry over")
        elif link.path == link.target.path:
            h5o.link(self._create(link.target), group, name, properties)
        else:
            group.links.create_hard(name, self.file, link.target.path, properties)

    def _create(self, node: Node) -> Any:
        if node.kind is h5g.GroupID:
            properties = with_order_of(self.source.open(node), h5p.create(h5p.GROUP_CREATE))
            return h5g.create(self.file, None, gcpl=properties)
        if node.kind is h5d.DatasetID:
            old = self.source.dataset(node)
            return create_dataset(old, self.plans[node], self.file, self._type_for(old.id.get_type()))
        return self._type_for(self.source.open(node))

    def _type_for(self, old: h5t.TypeID) -> h5t.TypeID:
        """A committed type is committed when it is first needed, and named when its link has its turn."""
        if not old.committed():
            return old.copy()
        address = hdf5.address_of(old)
        if address not in self._types:
            new = self._types[address] = old.copy()
            properties = hdf5.new_properties("DATATYPE_CREATE")
            copy_attribute_order(hdf5.call_for(h5p.PropInstanceID, "H5Tget_create_plist", old), properties)
            hdf5.call("H5Tcommit_anon", self.file, new, properties, hdf5.DEFAULT)
            if address not in self.source.nodes:
                self._unnamed_types.append((old, new))
        return self._types[address]

    def _fill(self, node: Node, advance: Advance) -> None:
        new = h5o.open(self.file, node.path)
        self._copy_attributes(self.source.open(node), new, node.name)
        if node.kind is h5d.DatasetID:
            old = self.source.dataset(node)
            if old.is_virtual:
                self.storages[node] = storage_of(old)
                return
            target = h5py.Dataset(new)
            copy_values(old, target, self.plans[node], partial(self._redirect, node.name), advance)
            new.flush()
            self.storages[node] = storage_of(target)

    def _copy_attributes(self, old: Any, new: Any, owner: str) -> None:
        if comment := hdf5.comment_of(old):
            hdf5.call("H5Oset_comment", new, comment)
        for name in attribute_names(old):
            attribute, properties = h5a.open(old, name), hdf5.new_properties("ATTRIBUTE_CREATE")
            hdf5.call("H5Pset_char_encoding", properties, h5a.get_info(attribute).cset)
            datatype, space = attribute.get_type(), attribute.get_space()
            copy = hdf5.call_for(
                h5a.AttrID, "H5Acreate2", new, name, self._type_for(datatype), space, properties, hdf5.DEFAULT
            )
            with attribute_elements(attribute) as elements:
                self._redirect(owner, datatype, elements)
                if elements.size:
                    hdf5.call("H5Awrite", copy, datatype.copy(), elements)

    def _redirect(self, owner: str, datatype: h5t.TypeID, elements: Elements) -> None:
        if lost := references.redirect(datatype, elements, self.source, self.file):
            self.lost_references[owner] += lost
