"""References to objects and regions. They hold addresses, which differ from one file to the next."""

from typing import Any, NamedTuple

import numpy as np
from h5py import h5d, h5r, h5s, h5t

from . import hdf5
from .elements import Elements, as_words, has_references, leaves
from .tree import Node, Tree

OBJECT_BYTES, REGION_BYTES = 8, 12


class Referent(NamedTuple):
    node: Node
    region: h5s.SpaceID | None


def referent(tree: Tree, reference: Elements) -> Referent | None:
    """None if it is null, or if what it meant has been deleted."""
    if not reference.any():
        return None
    if len(reference) == OBJECT_BYTES:
        node = tree.nodes.get(int(as_words(reference)[0]))
        return Referent(node, None) if node else None
    if len(reference) != REGION_BYTES:
        raise ValueError("it has references of type H5T_STD_REF, which h5warp cannot follow")
    arguments = h5r.DATASET_REGION, np.ascontiguousarray(reference)
    try:
        address = hdf5.address_of(
            hdf5.call_for(h5d.DatasetID, "H5Rdereference2", tree.file.id, hdf5.DEFAULT, *arguments)
        )
    except OSError:
        return None
    if address not in tree.nodes:
        return None
    return Referent(
        tree.nodes[address], hdf5.call_for(h5s.SpaceID, "H5Rget_region", tree.file.id, *arguments)
    )


def redirect(datatype: h5t.TypeID, elements: Elements, source: Tree, target_file: Any) -> int:
    """Makes each mean what has the same path in the other file. Returns how many led nowhere."""
    lost = 0
    for leaf, references in leaves(datatype, elements) if has_references(datatype) else ():
        for index in np.ndindex(references.shape[:-1]) if leaf.get_class() == h5t.REFERENCE else ():
            new = np.zeros_like(references[index])
            if meant := referent(source, references[index]):
                kind, region = (
                    (h5r.OBJECT, -1) if meant.region is None else (h5r.DATASET_REGION, meant.region)
                )
                hdf5.call("H5Rcreate", new, target_file, meant.node.path, kind, region)
            else:
                lost += bool(references[index].any())
            references[index] = new
    return lost
