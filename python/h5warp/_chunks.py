"""Choosing a chunk shape."""

import math

from ._selection import Shape

CHUNK_BYTES = 2 << 20


def default_chunks(shape: Shape, itemsize: int) -> Shape:
    """At most 2 MiB: near a cube, so that a slice decodes few, but longer along the two fastest axes."""
    chunks = [max(length, 1) for length in shape]
    while math.prod(chunks) * itemsize > CHUNK_BYTES and max(chunks, default=1) > 1:
        weights = [4 if axis < len(shape) - 2 else 1 for axis in range(len(shape))]
        axis = max(range(len(shape)), key=lambda axis: weights[axis] * (chunks[axis] - 1))
        # Whole tiles, unless that leaves too much.
        granule = 32 // weights[axis] if chunks[axis] * weights[axis] > 128 else 1
        chunks[axis] = -(-chunks[axis] // (2 * granule)) * granule
    return tuple(chunks)
