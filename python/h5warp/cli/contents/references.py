"""References to objects and regions. They hold addresses, which differ from one file to the next."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import h5py
import numpy as np
from h5py import h5d, h5r, h5s, h5t

from . import hdf5
from .elements import Elements, as_uint64, has_references, leaves
from .tree import Node, Tree

OBJECT_BYTES, REGION_BYTES = 8, 12


class Referent(NamedTuple):
    node: Node
    region: h5s.SpaceID | None


def require_readable(tree: Tree) -> None:
    """From 1.12 on, HDF5 garbles the references that it reads from a file whose addresses are not 8 bytes."""
    size = tree.id.get_create_plist().get_sizes()[0]
    if size != OBJECT_BYTES and h5py.version.hdf5_version_tuple >= (1, 12):
        raise ValueError(
            f"it has references, which HDF5 {h5py.version.hdf5_version} cannot read in a file with "
            f"{size}-byte addresses; use an h5py that has HDF5 1.10"
        )


def references_in(datatype: h5t.TypeID, elements: Elements, tree: Tree) -> Iterator[Elements]:
    """A view of each one's bytes."""
    if not has_references(datatype):
        return
    require_readable(tree)
    for leaf, references in leaves(datatype, elements):
        if leaf.get_class() == h5t.REFERENCE:
            yield from (references[index] for index in np.ndindex(references.shape[:-1]))


def referent(tree: Tree, reference: Elements) -> Referent | None:
    """None if it is null, or if what it meant has been deleted."""
    if not reference.any():
        return None
    if len(reference) == OBJECT_BYTES:
        node = tree.nodes.get(int(as_uint64(reference)[0]))
        return Referent(node, None) if node else None
    if len(reference) != REGION_BYTES:
        raise ValueError("it has references of type H5T_STD_REF, which h5warp cannot follow")
    arguments = h5r.DATASET_REGION, np.ascontiguousarray(reference)
    try:
        address = hdf5.address_of(
            hdf5.call_for(h5d.DatasetID, "H5Rdereference2", tree.id, hdf5.DEFAULT, *arguments)
        )
    except OSError:
        return None
    if address not in tree.nodes:
        return None
    return Referent(tree.nodes[address], hdf5.call_for(h5s.SpaceID, "H5Rget_region", tree.id, *arguments))


def redirect(datatype: h5t.TypeID, elements: Elements, source: Tree, target_file: Any) -> int:
    """Makes each mean what has the same path in the other file. Returns how many led nowhere."""
    lost = 0
    for reference in references_in(datatype, elements, source):
        new = np.zeros_like(reference)
        if meant := referent(source, reference):
            kind, region = (h5r.OBJECT, -1) if meant.region is None else (h5r.DATASET_REGION, meant.region)
            hdf5.call("H5Rcreate", new, target_file, meant.node.path, kind, region)
        else:
            lost += bool(reference.any())
        reference[...] = new
    return lost
