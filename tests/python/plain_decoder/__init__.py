"""A slow decoder that follows docs/format.md and shares nothing with the plugin."""

import math

from .bits import Refusal, require
from .container import read_header, verified_body
from .description import check_description
from .lattice import Lattice
from .zfp import Zfp

__all__ = ["Refusal", "decode"]


def decode(chunk, words=None, seen=None):
    """`words` are the filter's parameters. Adds the features of the lattice that it meets to `seen`."""
    header = read_header(chunk)
    check_description(header, words)
    size = header.size * math.prod(header.shape)
    if header.codec == 0:
        require(header.partition_log2 == 0 and header.body_words == math.ceil(size / 4), "header")
        return verified_body(chunk, header)[:size]
    require(header.kind != 1 and header.codec == (1 if header.mode >= 11 else 2), "header")
    require(header.partition_log2 <= 10 and header.body_words <= math.ceil(size / 4), "header")
    codec = Zfp(header) if header.codec == 1 else Lattice(header, set() if seen is None else seen)
    return codec.decode(verified_body(chunk, header))
