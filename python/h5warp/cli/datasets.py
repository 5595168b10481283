"""Making one dataset's counterpart in another file: first the dataset, later its values."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
from h5py import h5d, h5f, h5p, h5t, h5z

from .._dataset import write
from .._selection import Shape
from . import hdf5
from .blocks import blocks, choose_chunks
from .chunks import held_bytes, stored_corners
from .elements import Elements, fill_element, has_references, points_elsewhere
from .h5z_zfp import copy_blocks
from .hdf5 import Stage
from .terminal import Advance
from .values import Reader, write_elements

BUILT_IN_FILTERS = {
    h5z.FILTER_DEFLATE: "gzip",
    h5z.FILTER_SHUFFLE: "shuffle",
    h5z.FILTER_FLETCHER32: "fletcher32",
    h5z.FILTER_NBIT: "nbit",
    h5z.FILTER_SCALEOFFSET: "scaleoffset",
}
# HDF5 forgets the order of untracked attributes once it indexes them, and netCDF lists them in that order.
MOST_UNINDEXED_ATTRIBUTES = 256


@dataclass(frozen=True)
class Plan:
    """How the new dataset is stored. Without a pipeline, exactly as the old one."""

    note: str = ""
    pipeline: tuple[Stage, ...] | None = None
    chunks: Shape | None = None
    fill: float | None = None  # In place of the old one's.
    keeps_blocks: bool = False  # Those of H5Z-ZFP.


def without_plugins(source: h5py.Dataset, note: str = "") -> Plan:
    """As it is, unless that would take a plugin or another file."""
    if not source.external and all(stage.number in BUILT_IN_FILTERS for stage in hdf5.pipeline_of(source)):
        return Plan(note)
    may_grow = source.shape != source.maxshape
    return Plan(note, (), source.chunks or (choose_chunks(source) if may_grow else None))


def copy_attribute_order(old: Any, new: Any) -> None:
    """Between the creation properties of any kind of object."""
    order = np.zeros(1, np.uint32)
    hdf5.call("H5Pget_attr_creation_order", old, order)
    hdf5.call("H5Pset_attr_creation_order", new, int(order[0]))
    hdf5.call("H5Pset_obj_track_times", new, False)
    if not order[0]:
        hdf5.call("H5Pset_attr_phase_change", new, MOST_UNINDEXED_ATTRIBUTES, 0)


def copy_fill(old: h5p.PropDCID, new: h5p.PropDCID, datatype: h5t.TypeID) -> None:
    new.set_fill_time(old.get_fill_time())
    if old.fill_value_defined() == h5d.FILL_VALUE_UNDEFINED:
        hdf5.call("H5Pset_fill_value", new, datatype, None)
    elif old.fill_value_defined() == h5d.FILL_VALUE_USER_DEFINED:
        with fill_element(old, datatype) as fill:
            hdf5.call("H5Pset_fill_value", new, datatype, fill)


def creation_properties(source: h5py.Dataset, plan: Plan) -> h5p.PropDCID:
    old, datatype = source.id.get_create_plist(), source.id.get_type().copy()
    if has_references(datatype) and old.fill_value_defined() == h5d.FILL_VALUE_USER_DEFINED:
        with fill_element(old, datatype) as fill:
            if fill.any():
                raise ValueError("its fill value holds a reference, which h5warp cannot carry over")
    new = old if plan.pipeline is None else h5p.create(h5p.DATASET_CREATE)
    copy_attribute_order(old, new)
    if plan.pipeline is not None:
        copy_fill(old, new, datatype)
        if plan.fill is not None:
            new.set_fill_value(np.array(plan.fill))
        if plan.chunks:
            new.set_chunk(plan.chunks)
        for stage in plan.pipeline:
            new.set_filter(stage.number, h5z.FLAG_MANDATORY, stage.words)
    if new.get_layout() == h5d.CHUNKED:
        new.set_alloc_time(h5d.ALLOC_TIME_INCR)
    return new


@contextlib.contextmanager
def in_format_of(file: h5f.FileID, oldest_reader: int) -> Iterator[None]:
    hdf5.call("H5Fset_libver_bounds", file, oldest_reader, h5f.LIBVER_LATEST)
    yield
    hdf5.call("H5Fset_libver_bounds", file, h5f.LIBVER_V18, h5f.LIBVER_LATEST)


def create_dataset(source: h5py.Dataset, plan: Plan, file: h5f.FileID, datatype: h5t.TypeID) -> h5d.DatasetID:
    """It has no name yet. `datatype` is the source's, or its committed counterpart."""
    # From 1.10 on, a single chunk needs no index, which would outweigh what a small dataset gains.
    is_single = plan.chunks == source.maxshape and any(
        stage.number not in BUILT_IN_FILTERS for stage in plan.pipeline or ()
    )
    with in_format_of(file, h5f.LIBVER_V110 if is_single else h5f.LIBVER_V18):
        return h5d.create(file, None, datatype, source.id.get_space(), creation_properties(source, plan))


def copy_values(
    source: h5py.Dataset,
    target: h5py.Dataset,
    plan: Plan,
    redirect: Callable[[h5t.TypeID, Elements], None],
    advance: Advance,
) -> None:
    if plan.keeps_blocks:
        copy_blocks(source, target)
        return advance(held_bytes(source))
    reader = Reader(source)
    keeps_chunks = plan.pipeline is None and source.chunks and not points_elsewhere(reader.datatype)
    for box in blocks(source, unit=target.chunks):
        if keeps_chunks:
            reader.check(box)  # Or damage would be copied unnoticed.
        elif reader.has_native_numbers:
            write(target, reader.numbers(box), box)
        else:
            with reader.elements(box) as elements:
                redirect(reader.datatype, elements)
                write_elements(target, box, elements)
        advance(reader.bytes_in(box))
    for corner in stored_corners(source) if keeps_chunks else ():
        skipped_filters, chunk = source.id.read_direct_chunk(corner)
        target.id.write_direct_chunk(corner, chunk, skipped_filters)
