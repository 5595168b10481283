"""The files in tests/golden, whose README describes them. This does not import h5warp."""

import functools

import h5py
import numpy as np
from helpers import FILTER_ID, assert_same_bits
from paths import ROOT

GOLDEN = ROOT / "tests" / "golden"
HDF5_FILES = [
    "lattice.h5",
    "zfp.h5",
    "datasets.h5",
    "synthesised.h5",
    "converted.h5",
    "netcdf.nc",
    "packed.nc",
    "compact.h5",
    "recorded.h5",
]


@functools.cache
def arrays_of(file_name):
    with np.load((GOLDEN / file_name).with_suffix(".npz")) as arrays:
        return dict(arrays)


def cases_of(file_name):
    """Each dataset's name, expected values and original ones."""
    arrays = arrays_of(file_name)
    names = [name for name in arrays if not name.endswith(".original")]
    return [(name, arrays[name], arrays.get(f"{name}.original", arrays[name])) for name in names]


def stored_words(dataset):
    number, _, words, _ = dataset.id.get_create_plist().get_filter(0)
    assert number == FILTER_ID
    return words


def is_bfloat16(dataset):
    datatype = dataset.id.get_type()
    return datatype.get_class() == h5py.h5t.FLOAT and datatype.get_fields() == (15, 7, 8, 0, 7)


def read_unconverted(dataset, like):
    if dataset.dtype.hasobject:
        return dataset[...].astype(like.dtype)
    values = np.zeros_like(like)
    dataset.id.read(h5py.h5s.ALL, h5py.h5s.ALL, values, dataset.id.get_type())
    return values


def check_through_hdf5():
    for file_name in HDF5_FILES:
        with h5py.File(GOLDEN / file_name) as file:
            for name, expected, _ in cases_of(file_name):
                print(file_name, name)
                assert_same_bits(read_unconverted(file[name], expected), expected)
