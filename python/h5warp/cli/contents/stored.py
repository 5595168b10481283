"""How a dataset is stored. HDF5 is asked for each fact once, since a file may hold thousands of datasets."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property

import h5py
import numpy as np
from h5py import h5d, h5s, h5z

from ..._boxes import Box, box_at, extent_of, grid
from ..._library import library, lock
from ..._loss import DESCRIPTION, Loss, recorded_loss
from ..._native import FILTER_ID, H5Z_ZFP_ID
from ..._selection import Shape
from ..._settings import Mode, Words, mode_in_effect
from ..console.terminal import counted
from ..settings.modes import describe_mode, loss_by
from .chunks import stored_size, written_corners
from .elements import Elements, fill_element, points_elsewhere
from .hdf5 import Stage, pipeline_of
from .numbers import Numeric, numeric_of

BUILT_IN_FILTERS = {
    h5z.FILTER_DEFLATE: "gzip",
    h5z.FILTER_SHUFFLE: "shuffle",
    h5z.FILTER_FLETCHER32: "fletcher32",
    h5z.FILTER_NBIT: "nbit",
    h5z.FILTER_SCALEOFFSET: "scaleoffset",
}
FILTER_NAMES = BUILT_IN_FILTERS | {
    FILTER_ID: "h5warp",
    h5z.FILTER_SZIP: "szip",
    h5z.FILTER_LZF: "lzf",
    H5Z_ZFP_ID: "H5Z-ZFP",
}
LAYOUTS = {
    h5d.COMPACT: "compact",
    h5d.CONTIGUOUS: "contiguous",
    h5d.CHUNKED: "chunked",
    h5d.VIRTUAL: "virtual",
}

Supply = Callable[[Box, Elements], None]  # It fills in the elements of a box.


def filter_name(stage: Stage) -> str:
    return (
        FILTER_NAMES.get(stage.number) or f"filter {stage.number} ({stage.name.split(';')[0] or 'unnamed'})"
    )


def with_loss(storage: str, loss: Loss | None) -> str:
    return f"{loss.description}, stored {storage}" if loss and loss.description not in storage else storage


class Stored:
    def __init__(self, dataset: h5d.DatasetID, supply: Supply | None = None) -> None:
        """With `supply`, the dataset only stands for one of another format, and holds no values itself."""
        self.id, self.supply = dataset, supply
        self.datatype, self.space = dataset.get_type(), dataset.get_space()
        self.properties = dataset.get_create_plist()
        self.itemsize: int = self.datatype.get_size()
        self.is_null = (shape := self.space.shape) is None
        self.shape: Shape = shape or ()
        self.size = 0 if self.is_null else math.prod(self.shape)
        self.layout = LAYOUTS[self.properties.get_layout()]
        if self.layout == "contiguous" and self.properties.get_external_count():
            self.layout = "external"
        is_chunked = self.layout == "chunked" and not supply
        self.chunks: Shape | None = self.properties.get_chunk() if is_chunked else None
        self.pipeline = pipeline_of(self.properties) if is_chunked else ()
        self.numeric: Numeric | None = numeric_of(self.datatype)
        self.points_elsewhere = not self.numeric and points_elsewhere(self.datatype)

    @cached_property
    def maxshape(self) -> Shape:
        """With h5s.UNLIMITED for an unlimited axis."""
        return tuple(self.space.get_simple_extent_dims(True) or ())

    @cached_property
    def stored_bytes(self) -> int:
        return self.size * self.itemsize if self.supply else int(self.id.get_storage_size())

    @cached_property
    def written(self) -> list[Shape] | None:
        """The corners of the chunks that were written, or None if no value is missing from the file."""
        if not self.size or self.layout == "virtual":
            return []
        if self.chunks:
            return written_corners(self.id, self.chunks)
        return None if self.stored_bytes else []

    def corners(self) -> Iterable[Shape]:
        if self.written is None and self.chunks:
            return grid(self.shape, self.chunks)
        return self.written or ()

    @cached_property
    def held_bytes(self) -> int:
        """The uncompressed size of the values that are in the file."""
        if self.written is None:
            return self.size * self.itemsize
        boxes = (box_at(corner, self.chunks or (), self.shape) for corner in self.written)
        return sum(math.prod(extent_of(box)) for box in boxes) * self.itemsize

    @cached_property
    def fill(self) -> Elements | None:
        """One element, if the dataset has a fill value of its own. Not for variable-length data."""
        if self.properties.fill_value_defined() != h5d.FILL_VALUE_USER_DEFINED:
            return None
        with fill_element(self.properties, self.datatype.copy()) as element:
            return np.array(element)

    @cached_property
    def mode(self) -> Mode | None:
        """None unless it has h5warp's filter."""
        return next((mode_in_effect(each.words) for each in self.pipeline if each.number == FILTER_ID), None)

    @cached_property
    def recorded_loss(self) -> Loss | None:
        is_recorded = h5py.h5a.exists(self.id, DESCRIPTION.encode())
        return recorded_loss(h5py.Dataset(self.id)) if is_recorded else None

    @cached_property
    def loss(self) -> Loss | None:
        """By its attributes, or else by its filter."""
        return self.recorded_loss or (loss_by(self.mode, len(self.shape)) if self.mode else None)

    def has_filter(self, number: int) -> bool:
        return any(stage.number == number for stage in self.pipeline)

    @property
    def lacks_plugin(self) -> bool:
        return not all(h5z.filter_avail(stage.number) for stage in self.pipeline)

    @cached_property
    def is_decoded_by_us(self) -> bool:
        """Whether the direct reader undoes its filters itself, and so needs no plugin."""
        if not self.pipeline or self.points_elsewhere:
            return False
        with lock:
            return library.way_to_read(self.id.id, self.datatype.id) == "decoded"

    @cached_property
    def zfp_settings(self) -> Words:
        """If H5Z-ZFP wrote it: the settings under which its blocks are h5warp's too, if there are any."""
        if not self.has_filter(H5Z_ZFP_ID) or self.points_elsewhere:
            return ()
        with lock:
            return tuple(library.settings_to_keep_streams(self.id.id))

    @property
    def may_grow(self) -> bool:
        return self.shape != self.maxshape

    @property
    def unlimited_axes(self) -> list[int]:
        return [axis for axis, most in enumerate(self.maxshape) if most == h5s.UNLIMITED]

    @property
    def ratio(self) -> float | None:
        return self.held_bytes / self.stored_bytes if self.stored_bytes else None

    @cached_property
    def raw_chunks(self) -> int:
        """Those that h5warp could not shrink, or that went around it."""
        chunk_bytes = math.prod(self.chunks or ()) * self.itemsize
        if not self.mode or self.stored_bytes < chunk_bytes:
            return 0
        return sum(stored_size(self.id, corner) >= chunk_bytes for corner in self.corners())

    @property
    def description(self) -> str:
        if self.layout == "virtual":
            return "virtual: its values are other datasets'"
        if self.layout == "external":
            return "raw, in other files"
        stages = [
            describe_mode(mode_in_effect(each.words)) if each.number == FILTER_ID else filter_name(each)
            for each in self.pipeline
        ]
        text = with_loss(" + ".join(stages) or "raw", self.recorded_loss)
        return text + (f"; {counted(self.raw_chunks, 'chunk')} left raw" if self.raw_chunks else "")
