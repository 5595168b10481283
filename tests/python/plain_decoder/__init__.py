"""A slow decoder that follows docs/format.md and shares nothing with the plugin."""

import math

from .container import read_header, verified_body
from .lattice import Lattice
from .zfp import Zfp


def decode(chunk, seen=None):
    """Adds the features of the lattice that it meets to the set `seen`."""
    header = read_header(chunk)
    body = verified_body(chunk, header)
    if header.codec == 0:
        return body[: header.size * math.prod(header.shape)]
    if header.codec == 1:
        return Zfp(header).decode(body)
    assert header.codec == 2
    return Lattice(header, set() if seen is None else seen).decode(body)
