"""The numcodecs codec for Zarr's format 2, which Zarr finds by its entry point."""

from typing import Any

import numcodecs.abc
import numpy as np
from numcodecs.compat import ensure_ndarray
from numpy.typing import NDArray

from .. import _native
from .._settings import Filter, Settings, words_of
from ._chunk import bytes_of, checked_words, encode

__all__ = ["Codec"]


def in_c_order(buffer: Any) -> NDArray[Any]:
    """A codec keeps the order that the values have in memory, and Zarr's may be Fortran's."""
    array: NDArray[Any] = np.atleast_1d(ensure_ndarray(buffer))
    if array.dtype.hasobject:
        raise TypeError("h5warp cannot code an array of Python objects")
    return array.T if array.flags.f_contiguous and not array.flags.c_contiguous else array


class Codec(numcodecs.abc.Codec):  # type: ignore[misc]
    """Codes chunks as the HDF5 filter does. Each describes itself, so decoding takes no settings.

    Encoding is lossless unless `settings`, an h5warp.Filter or an h5warp.Zfp, says otherwise.
    """

    codec_id = "h5warp"

    def __init__(self, settings: Settings | None = None) -> None:
        self.parameters = list(words_of(Filter() if settings is None else settings))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Codec":
        codec = cls()
        codec.parameters = list(checked_words(config.get("parameters", codec.parameters)))
        return codec

    def encode(self, buf: Any) -> bytes:
        return encode(self.parameters, in_c_order(buf))

    def decode(self, buf: Any, out: Any = None) -> Any:
        chunk = bytes_of(in_c_order(buf))
        if out is None:
            out = np.empty(_native.decoded_size(chunk), np.uint8)
        destination = in_c_order(out)
        if not (destination.flags.c_contiguous and destination.flags.writeable):
            raise ValueError("out must be contiguous and writable")
        _native.decode_chunk(chunk, bytes_of(destination))
        return out
