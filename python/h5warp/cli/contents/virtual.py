"""The mappings of a virtual dataset."""

import ctypes
from typing import NamedTuple

from h5py import h5p, h5s

from . import hdf5
from .stored import Stored

SAME_FILE = b"."


class Mapping(NamedTuple):
    space: h5s.SpaceID
    file: bytes
    path: bytes
    source_space: h5s.SpaceID

    @property
    def is_series(self) -> bool:
        """Whether it names a source for each block along an unlimited axis."""
        return any(b"%b" in name.replace(b"%%", b"") for name in (self.file, self.path))

    def names_of(self, block: int) -> tuple[bytes, bytes]:
        file, path = (
            b"%".join(part.replace(b"%b", b"%d" % block) for part in name.split(b"%%"))
            for name in (self.file, self.path)
        )
        return file, path


def name_in(properties: h5p.PropDCID, function: str, number: int) -> bytes:
    """h5py refuses one that is not UTF-8."""
    length = hdf5.call(function, properties, number, None, 0, returns=ctypes.c_ssize_t)
    name = ctypes.create_string_buffer(length + 1)
    hdf5.call(function, properties, number, name, len(name), returns=ctypes.c_ssize_t)
    return name.value


def mappings_of(dataset: Stored) -> list[Mapping]:
    properties = dataset.properties
    return [
        Mapping(
            properties.get_virtual_vspace(i),
            name_in(properties, "H5Pget_virtual_filename", i),
            name_in(properties, "H5Pget_virtual_dsetname", i),
            properties.get_virtual_srcspace(i),
        )
        for i in range(properties.get_virtual_count() if dataset.layout == "virtual" else 0)
    ]
