"""Compressing a sample of a dataset as pack would, and measuring the outcome."""

import math
from dataclasses import dataclass

import h5py
import numpy as np

from .blocks import cells_touched, choose_chunks
from .chunks import Box, box_at, sparse_corners
from .measures import Errors, span_of
from .options import Options
from .planning import keeping, round_trip
from .validity import validity_of
from .values import Numbers, Reader

SAMPLE_BYTES = 32 << 20


@dataclass(frozen=True)
class Trial:
    codec: str
    tolerance: float  # Zero if it is lossless.
    ratio: float
    errors: Errors


class Sample:
    """Whole chunks from all over the dataset, the same ones each time."""

    def __init__(self, dataset: h5py.Dataset) -> None:
        self.dataset = dataset
        self.chunks = choose_chunks(dataset)
        self.validity = validity_of(dataset)
        self.boxes = self._choose_boxes()
        self._reader = Reader(dataset)
        self.parts = [self.read(box) for box in self.boxes]
        self.nbytes = sum(part.nbytes for part in self.parts)
        self.span = span_of(self.parts, self.validity)

    def _choose_boxes(self) -> list[Box]:
        shape, chunks, stored = self.dataset.shape, self.chunks, sparse_corners(self.dataset)
        counts = [-(-length // side) for length, side in zip(shape, chunks, strict=True)]
        cells = stored and sorted(set(cells_touched(stored, self.dataset.chunks, chunks, shape)))
        total = len(cells) if cells else math.prod(counts)
        wanted = min(total, max(1, SAMPLE_BYTES // (math.prod(chunks) * self.dataset.dtype.itemsize)))
        # At random, since even steps could fall on one latitude or season.
        numbers = sorted(np.random.default_rng(0).choice(total, wanted, replace=False))
        corners = (
            cells[n] if cells else np.multiply(np.unravel_index(n, counts), chunks).tolist() for n in numbers
        )
        return [box_at(tuple(corner), chunks, shape) for corner in corners]

    def read(self, box: Box) -> Numbers:
        return self._reader.numbers(box).copy()

    def round_trip(self, values: Numbers, codec: str, tolerance: float) -> tuple[Numbers, int]:
        options: Options = (
            {"tolerance" if codec == "lattice" else "zfp-accuracy": tolerance} if tolerance else {}
        )
        choice = keeping(self.dataset, options | {"integers": True}, self.validity)
        return round_trip(self.dataset, values, choice, self.chunks)

    def trial(self, codec: str, tolerance: float) -> Trial:
        errors, stored_bytes = Errors(self.validity), 0
        for part in self.parts:
            decoded, size = self.round_trip(part, codec, tolerance)
            errors.add(decoded, part)
            stored_bytes += size
        return Trial(codec, tolerance, self.nbytes / stored_bytes, errors)
