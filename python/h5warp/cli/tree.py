"""A file's objects and links. Only hard links are followed, and each object is met once."""

import contextlib
import difflib
import math
import posixpath
from dataclasses import dataclass
from typing import Any, NamedTuple

import h5py
from h5py import h5, h5d, h5g, h5l, h5o, h5p

from .failure import Failure
from .hdf5 import address_of, pipeline_of
from .terminal import printable

CHUNK_CACHE_BYTES = 16 << 20
CHUNK_CACHE_SLOTS = 1009


@dataclass(eq=False)
class Node:
    paths: list[bytes]  # One for each hard link.
    address: int
    kind: type  # The class of h5py's id.

    @property
    def path(self) -> bytes:
        return self.paths[0]

    @property
    def name(self) -> str:
        return printable(self.path)


class Link(NamedTuple):
    path: bytes
    kind: int
    encoding: int
    target: Any  # A Node, a soft link's path, or an external link's file and path.


def link_names(group: h5g.GroupID) -> list[bytes]:
    """In the order of their creation, if the group knows it."""
    names: list[bytes] = []
    is_ordered = group.get_create_plist().get_link_creation_order()
    if len(group):
        group.links.iterate(names.append, idx_type=h5.INDEX_CRT_ORDER if is_ordered else h5.INDEX_NAME)
    return names


class Tree:
    def __init__(self, file: h5py.File) -> None:
        self.file = file
        self.root = Node([b"/"], address_of(file.id, b"/"), h5g.GroupID)
        self.nodes = {self.root.address: self.root}
        self.links: list[Link] = []  # A group's own link comes before those in it.
        self._groups = [self.root]
        for parent in self._groups:  # Which grows meanwhile.
            group = self.open(parent)
            for name in link_names(group):
                self.links.append(self._follow(group, name, posixpath.join(parent.path, name)))
        self.datasets = [node for node in self.nodes.values() if node.kind is h5d.DatasetID]

    def _follow(self, group: h5g.GroupID, name: bytes, path: bytes) -> Link:
        info = group.links.get_info(name)
        if info.type != h5l.TYPE_HARD:
            is_known = info.type in (h5l.TYPE_SOFT, h5l.TYPE_EXTERNAL)
            return Link(path, info.type, info.cset, group.links.get_val(name) if is_known else None)
        address = address_of(group, name)
        if address not in self.nodes:
            self.nodes[address] = Node([], address, type(h5o.open(group, name)))
            if self.nodes[address].kind is h5g.GroupID:
                self._groups.append(self.nodes[address])
        self.nodes[address].paths.append(path)
        return Link(path, info.type, info.cset, self.nodes[address])

    def open(self, node: Node) -> Any:
        return h5o.open(self.file.id, node.path)

    def dataset(self, node: Node) -> h5py.Dataset:
        """With a cache that holds a chunk, or HDF5 would decode a large one again for each part of it."""
        dataset = h5py.Dataset(h5d.open(self.file.id, node.path), readonly=True)
        if not dataset.chunks:
            return dataset
        if not all(h5py.h5z.filter_avail(stage.number) for stage in pipeline_of(dataset)):
            with contextlib.suppress(ImportError):
                import hdf5plugin  # noqa: F401 - which registers its filters.
        access = h5p.create(h5p.DATASET_ACCESS)
        chunk_bytes = math.prod(dataset.chunks) * dataset.id.get_type().get_size()
        access.set_chunk_cache(CHUNK_CACHE_SLOTS, max(CHUNK_CACHE_BYTES, chunk_bytes), 1)
        del dataset  # Its first id decides on its cache.
        return h5py.Dataset(h5d.open(self.file.id, node.path, access), readonly=True)

    def no_such_dataset(self, name: str) -> Failure:
        known = [node.name.lstrip("/") for node in self.datasets]
        close = difflib.get_close_matches(name.lstrip("/"), known, 1)
        way_out = f"did you mean {close[0]}?" if close else "h5warp info lists them"
        return Failure(f"{self.file.filename} has no dataset that matches {name}; {way_out}")
