"""Writes or reads the same arrays in whichever HDF5 this Python's h5py has.

    exchange.py write|read filter|direct FILE...

It prints the version of HDF5, the plugins in use, and digests of each dataset's chunks and values.
"""

import functools
import hashlib
import itertools
import json
import re
import struct
import sys
from pathlib import Path

import h5py
import numpy as np

action, route, *paths = sys.argv[1:]
if route == "direct":
    import h5warp  # Which registers its own filter, in place of the plugin.

FILTER_ID = 43217
TOLERANCE = 0.01
FILL = -999
SHAPE, CHUNKS = (9, 30, 41), (4, 30, 32)
BOUND = struct.unpack("<II", struct.pack("<d", TOLERANCE))
MODES = {"lossless": (0,), "tolerance": (2, *BOUND), "accuracy": (13, *BOUND), "reversible": (15,)}
TYPES = ("<f2", "<f4", ">f4", "<f8", "<c8", "<i2", ">i4")
# In HDF5 1.10's format each of these has another kind of chunk index.
GROWTH = {"fixed": SHAPE, "one": (None, *SHAPE[1:]), "two": (None, None, SHAPE[2])}
CASES = list(itertools.product(MODES, TYPES, GROWTH))


@functools.cache
def values_of(dtype):
    """Without a sine, which may differ between versions of NumPy. The last chunks are never written."""
    z, y, x = np.indices(SHAPE)
    values = ((x * (41 - x) + y * y + 7 * z) / 7).astype(dtype)
    values[:, :5, :9] = values[8:] = FILL
    if values.dtype.kind != "i":
        values[2, 10, 10:12] = np.nan, np.inf
    return values


def digest(*parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def write(file, mode, dtype, growth):
    values = values_of(dtype)
    dataset = file.create_dataset(
        f"{mode} {dtype} {growth}",
        SHAPE,
        dtype,
        chunks=CHUNKS,
        maxshape=GROWTH[growth],
        fillvalue=values[8, 0, 0],
        compression=FILTER_ID,
        compression_opts=MODES[mode],
    )
    if route == "direct":
        h5warp.write(dataset, values[:8], np.s_[:8])
    else:
        dataset[:8] = values[:8]


def read(file, mode, dtype, growth):
    values, dataset = values_of(dtype), file[f"{mode} {dtype} {growth}"]
    decoded = h5warp.read(dataset) if route == "direct" else dataset[...]
    tolerance = TOLERANCE if MODES[mode][1:] else 0
    np.testing.assert_allclose(decoded.astype("c16"), values.astype("c16"), rtol=0, atol=tolerance)
    assert np.array_equal(decoded == FILL, values == FILL)
    masks, chunks = zip(
        *(dataset.id.read_direct_chunk((z, 0, x)) for z in (0, 4) for x in (0, 32)), strict=True
    )
    assert not any(masks)
    assert sum(map(len, chunks)) < 4 * np.prod(CHUNKS) * values.itemsize
    return {"stored": digest(*chunks), "values": digest(decoded.tobytes())}


results = {}
for path in paths:
    if action == "write":
        with h5py.File(path, "w", libver=(Path(path).stem.split("-")[-1], "v110")) as file:
            for case in CASES:
                write(file, *case)
    else:
        with h5py.File(path) as file:
            results[path] = {" ".join(case): read(file, *case) for case in CASES}

plugins = sorted(set(re.findall(r"/\S+/libh5warp\.so", Path("/proc/self/maps").read_text())))
print(json.dumps({"hdf5": h5py.h5.get_libversion(), "plugins": plugins, "results": results}))
