"""Datasets that H5Z-ZFP wrote, which h5warp reads without that plugin."""

import h5py

from .._dataset import Dataset
from .._library import library, lock
from .._settings import Words
from .elements import points_elsewhere
from .hdf5 import pipeline_of

H5Z_ZFP = 32013


def has_h5z_zfp(dataset: h5py.Dataset) -> bool:
    return any(stage.number == H5Z_ZFP for stage in pipeline_of(dataset))


def settings_to_keep(dataset: h5py.Dataset) -> Words:
    """Those under which its blocks are h5warp's too, or none."""
    if not has_h5z_zfp(dataset) or points_elsewhere(dataset.id.get_type()):
        return ()
    with lock:
        return tuple(library.settings_to_keep_streams(dataset.id.id))


def copy_blocks(source: h5py.Dataset, target: h5py.Dataset) -> None:
    """`target` has the same chunks and fill value, and `settings_to_keep`."""
    with Dataset(source)._source(None) as chunks, lock:
        library.store(target.id.id, [0] * target.ndim, chunks)
