"""How a dataset is stored, in figures and in words."""

import math
from dataclasses import dataclass

import h5py
from h5py import h5d, h5z

from .._native import FILTER_ID
from .._selection import Shape
from .chunks import held_bytes, stored_corners, stored_size
from .datasets import BUILT_IN_FILTERS
from .h5z_zfp import H5Z_ZFP
from .hdf5 import Stage, pipeline_of
from .modes import Mode, mode_of
from .terminal import counted

FILTER_NAMES = BUILT_IN_FILTERS | {FILTER_ID: "h5warp", h5z.FILTER_SZIP: "szip", H5Z_ZFP: "H5Z-ZFP"}
LAYOUTS = {
    h5d.COMPACT: "compact",
    h5d.CONTIGUOUS: "contiguous",
    h5d.CHUNKED: "chunked",
    h5d.VIRTUAL: "virtual",
}


@dataclass(frozen=True)
class Storage:
    layout: str
    chunks: Shape | None
    filters: list[str]
    mode: Mode | None
    value_bytes: int  # Without the chunks that were never written.
    stored_bytes: int
    raw_chunks: int  # Those that h5warp could not shrink, or that went around it.

    @property
    def ratio(self) -> float | None:
        return self.value_bytes / self.stored_bytes if self.stored_bytes else None

    @property
    def description(self) -> str:
        if self.layout == "virtual":
            return "virtual: its values are other datasets'"
        if self.layout == "external":
            return "raw, in other files"
        stages = [str(self.mode) if name == "h5warp" else name for name in self.filters]
        raw = f"; {counted(self.raw_chunks, 'chunk')} left raw" if self.raw_chunks else ""
        return (" + ".join(stages) or "raw") + raw


def filter_name(stage: Stage) -> str:
    return (
        FILTER_NAMES.get(stage.number) or f"filter {stage.number} ({stage.name.split(';')[0] or 'unnamed'})"
    )


def virtual_sources(dataset: h5py.Dataset) -> list[str]:
    properties = dataset.id.get_create_plist()
    count = properties.get_virtual_count() if dataset.is_virtual else 0
    return [properties.get_virtual_filename(i) for i in range(count)]


def storage_of(dataset: h5py.Dataset) -> Storage:
    mode, raw_chunks = mode_of(dataset), 0
    if mode:
        chunk_bytes = math.prod(dataset.chunks) * dataset.id.get_type().get_size()
        raw_chunks = sum(stored_size(dataset, corner) >= chunk_bytes for corner in stored_corners(dataset))
    return Storage(
        layout="external" if dataset.external else LAYOUTS[dataset.id.get_create_plist().get_layout()],
        chunks=dataset.chunks,
        filters=[filter_name(stage) for stage in pipeline_of(dataset)],
        mode=mode,
        value_bytes=held_bytes(dataset),
        stored_bytes=dataset.id.get_storage_size(),
        raw_chunks=raw_chunks,
    )
