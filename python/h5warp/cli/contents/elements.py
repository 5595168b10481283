"""Values of any HDF5 type as the bytes that HDF5 gives when it converts nothing.

An array of elements has one more axis, for their bytes. They may point to variable-length data or to objects.
"""

import contextlib
import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from h5py import h5, h5a, h5s, h5t
from numpy.typing import NDArray

from . import hdf5

Elements = NDArray[np.uint8]


def is_variable(datatype: h5t.TypeID) -> bool:
    kind = datatype.get_class()
    if kind == h5t.COMPOUND:
        return any(is_variable(datatype.get_member_type(i)) for i in range(datatype.get_nmembers()))
    if kind == h5t.ARRAY:
        return is_variable(datatype.get_super())
    return bool(kind == h5t.VLEN or (kind == h5t.STRING and datatype.is_variable_str()))


def has_references(datatype: h5t.TypeID) -> bool:
    return bool(datatype.detect_class(h5t.REFERENCE))


def points_elsewhere(datatype: h5t.TypeID) -> bool:
    """The stored bytes of such a type mean nothing in another file."""
    return is_variable(datatype) or has_references(datatype)


def as_uint64(elements: Elements) -> NDArray[np.uint64]:
    return np.ascontiguousarray(elements).view(np.uint64)


def leaves(datatype: h5t.TypeID, elements: Elements) -> Iterator[tuple[h5t.TypeID, Elements]]:
    """Views of every member, however deeply nested. A sequence gives its lengths, and then its contents."""
    kind = datatype.get_class()
    if kind == h5t.COMPOUND:
        for i in range(datatype.get_nmembers()):
            member, offset = datatype.get_member_type(i), datatype.get_member_offset(i)
            yield from leaves(member, elements[..., offset : offset + member.get_size()])
    elif kind == h5t.ARRAY:
        base = datatype.get_super()
        count = datatype.get_size() // base.get_size()
        yield from leaves(base, elements.reshape(*elements.shape[:-1], count, base.get_size()))
    elif kind == h5t.VLEN:
        yield datatype, elements[..., :8]
        base = datatype.get_super()
        for length, pointer in as_uint64(elements).reshape(-1, 2).tolist():
            if length:
                memory = (ctypes.c_uint8 * (length * base.get_size())).from_address(pointer)
                yield from leaves(base, np.frombuffer(memory, np.uint8).reshape(length, -1))
    else:
        yield datatype, elements


def strings_in(elements: Elements) -> list[bytes | None]:
    """Of variable length."""
    return [ctypes.c_char_p(pointer).value for pointer in as_uint64(elements).ravel().tolist()]


@contextlib.contextmanager
def fetched(
    datatype: h5t.TypeID, space: h5s.SpaceID, read: Callable[[Elements], object]
) -> Iterator[Elements]:
    """Frees afterwards what HDF5 has allocated for them."""
    elements = np.zeros((space.get_simple_extent_npoints(), datatype.get_size()), np.uint8)
    if elements.size:
        read(elements)
    try:
        yield elements
    finally:
        if elements.size and is_variable(datatype):
            reclaim = "H5Treclaim" if hdf5.has("H5Treclaim") else "H5Dvlen_reclaim"
            hdf5.call(reclaim, datatype, space, hdf5.DEFAULT, elements)


def attribute_names(item: Any) -> list[bytes]:
    """In the order of their creation, as far as the object knows it."""
    names: list[bytes] = []
    if h5a.get_num_attrs(item):
        h5a.iterate(item, names.append, index_type=h5.INDEX_CRT_ORDER)
    return names


def attribute_elements(attribute: h5a.AttrID) -> contextlib.AbstractContextManager[Elements]:
    datatype = attribute.get_type().copy()
    return fetched(
        datatype, attribute.get_space(), lambda into: hdf5.call("H5Aread", attribute, datatype, into)
    )


def fill_element(properties: Any, datatype: h5t.TypeID) -> contextlib.AbstractContextManager[Elements]:
    scalar = h5s.create(h5s.SCALAR)
    return fetched(datatype, scalar, lambda into: hdf5.call("H5Pget_fill_value", properties, datatype, into))
