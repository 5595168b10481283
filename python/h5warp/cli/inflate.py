"""Reading gzip's chunks on all cores. HDF5 would take one, and most netCDF-4 files have them."""

import math
import zlib
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
from h5py import h5z
from numpy.typing import NDArray

from .._native import thread_limit
from .chunks import Box, corner_of, extent_of, grid, shifted, stored_size
from .hdf5 import pipeline_of

LEAST_CHUNK_BYTES = 64 << 10  # Smaller ones take longer to hand over.


class Inflater:
    def __init__(self, dataset: h5py.Dataset) -> None:
        self.dataset = dataset
        self.chunks, self.shape, self.dtype = dataset.chunks, dataset.shape, dataset.dtype
        self.chunk_bytes = math.prod(self.chunks or ()) * self.dtype.itemsize
        pipeline = pipeline_of(dataset)
        self.is_shuffled = bool(pipeline) and pipeline[0][:2] == (h5z.FILTER_SHUFFLE, (self.dtype.itemsize,))
        rest = [stage.number for stage in pipeline[self.is_shuffled :]]
        self.suits = rest == [h5z.FILTER_DEFLATE] and self.chunk_bytes >= LEAST_CHUNK_BYTES

    def read(self, box: Box, out: NDArray[np.generic]) -> bool:
        """False for all but whole, ordinary and sound chunks. HDF5 must then read them, or say why not."""
        if not self.suits or not all(
            side.start % step == 0 and (side.stop % step == 0 or side.stop == length)
            for side, step, length in zip(box, self.chunks, self.shape, strict=True)
        ):
            return False
        with ThreadPoolExecutor(thread_limit()) as pool:
            outcomes = []
            for start in grid(extent_of(box), self.chunks):
                within = shifted(tuple(slice(0, step) for step in self.chunks), start)
                corner = corner_of(shifted(within, corner_of(box)))
                if not 0 < stored_size(self.dataset, corner) < 2 * self.chunk_bytes:
                    return False
                skipped_filters, stored = self.dataset.id.read_direct_chunk(corner)
                if skipped_filters:
                    return False
                outcomes.append(pool.submit(self._decode, stored, out[within]))
            return all(outcome.result() for outcome in outcomes)

    def _decode(self, stored: bytes, out: NDArray[np.generic]) -> bool:
        stream = zlib.decompressobj()
        try:
            data = np.frombuffer(stream.decompress(stored, self.chunk_bytes + 1), np.uint8)
        except zlib.error:
            return False
        if not stream.eof or len(data) != self.chunk_bytes:
            return False
        if self.is_shuffled:
            data = np.stack(tuple(data.reshape(self.dtype.itemsize, -1)), axis=1)
        out[...] = data.view(self.dtype).reshape(self.chunks)[tuple(map(slice, out.shape))]
        return True
