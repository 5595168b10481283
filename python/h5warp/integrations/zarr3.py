"""The codecs for Zarr's format 3, which Zarr finds by their entry points."""

import asyncio
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import zarr

# Earlier ones misplace a partly decoded chunk if a selection mixes lists and integers.
if tuple(map(int, re.findall(r"\d+", zarr.__version__))) < (3, 1, 6):
    raise ImportError(
        f"h5warp's codec for Zarr's format 3 needs zarr 3.1.6 or later, not {zarr.__version__}; "
        "for format 2, use h5warp.integrations.zarr.Codec"
    )

from zarr.abc.codec import ArrayBytesCodec, ArrayBytesCodecPartialDecodeMixin, BytesBytesCodec
from zarr.abc.store import ByteGetter
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer, cpu
from zarr.core.common import JSON
from zarr.storage import StorePath

from .._selection import Axis, Shape, from_slice, select
from .._settings import Filter, Settings, Words, words_of
from ._chunk import Chunk, checked_words, encode

__all__ = ["Codec"]


def words_in(metadata: dict[str, Any]) -> Words:
    configuration = metadata.get("configuration", {})
    if not isinstance(configuration, dict) or set(configuration) - {"parameters"}:
        raise ValueError(
            f"h5warp's configuration has only 'parameters', a list of 32-bit words, not {configuration!r}"
        )
    return checked_words(configuration.get("parameters", words_of(Filter())))


def little_endian_type(spec: ArraySpec) -> np.dtype[Any]:
    """Format 3 records no byte order, and a chunk records one only for numbers."""
    dtype: np.dtype[Any] = spec.dtype.to_native_dtype()
    if dtype.hasobject:
        raise TypeError(f"h5warp cannot code elements of variable length, as those of {dtype} are")
    return dtype.newbyteorder("<")


def split_selection(selection: Any, shape: Shape) -> tuple[list[Axis], Any]:
    """What to decode, and what to take from that. Arrays of indices are decoded as the box around them."""
    if not isinstance(selection, tuple) or len(selection) != len(shape):
        return select(..., shape).axes, selection
    axes, rest = [], list[Any]()
    for item, length in zip(selection, shape, strict=True):
        if isinstance(item, slice):
            axes.append(from_slice(item, length))
            rest.append(slice(None))
        else:
            indices = np.flatnonzero(item) if np.asarray(item).dtype == bool else np.asarray(item) % length
            first, last = (int(indices.min()), int(indices.max())) if indices.size else (0, 0)
            axes.append(Axis(first, 1, last + 1 - first))
            rest.append(indices - first if indices.ndim else 0)
    return axes, tuple(rest)


def decode_selection(stored: Buffer, selection: Any, spec: ArraySpec) -> NDBuffer:
    dtype, chunk = little_endian_type(spec), Chunk(stored.as_numpy_array())
    chunk.require(spec.shape, dtype)
    axes, rest = split_selection(selection, spec.shape)
    box = spec.prototype.nd_buffer.empty(tuple(axis.length for axis in axes), dtype)
    chunk.decode(spec.shape, axes, box.as_ndarray_like(), little_endian=True)
    return box[rest]


@dataclass(frozen=True)
class Codec(ArrayBytesCodec, ArrayBytesCodecPartialDecodeMixin):
    """Codes chunks as the HDF5 filter does: losslessly, or as an h5warp.Filter or an h5warp.Zfp says.

        zarr.create_array(store, ..., serializer=Codec(settings), compressors=None)

    It works on threads, since all of Zarr's coroutines share one event loop.
    """

    is_fixed_size = False

    parameters: Words

    def __init__(self, settings: Settings | None = None) -> None:
        object.__setattr__(self, "parameters", tuple(words_of(Filter() if settings is None else settings)))

    @classmethod
    def from_dict(cls, data: dict[str, JSON]) -> "Codec":
        codec = cls()
        object.__setattr__(codec, "parameters", words_in(data))
        return codec

    def to_dict(self) -> dict[str, JSON]:
        return {"name": "h5warp", "configuration": {"parameters": list(self.parameters)}}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> "Codec":
        little_endian_type(array_spec)  # Here, since Zarr may not validate the codecs within a shard.
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size of h5warp's chunks depends on their values")

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        def encode_values() -> bytes:
            values = chunk_data.as_numpy_array().astype(little_endian_type(chunk_spec), copy=False)
            fill = chunk_spec.fill_value if values.dtype.kind in "iufc" else None
            return encode(self.parameters, values, fill)

        return chunk_spec.prototype.buffer.from_bytes(await asyncio.to_thread(encode_values))

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        return await asyncio.to_thread(decode_selection, chunk_data, ..., chunk_spec)

    async def _decode_partial_single(
        self, byte_getter: ByteGetter, selection: Any, chunk_spec: ArraySpec
    ) -> NDBuffer | None:
        # The header is read on the host. Only a shard insists on the array's own kind of buffer.
        is_in_store = isinstance(byte_getter, StorePath)
        stored = await byte_getter.get(cpu.buffer_prototype if is_in_store else chunk_spec.prototype)
        if stored is None:
            return None
        return await asyncio.to_thread(decode_selection, stored, selection, chunk_spec)


@dataclass(frozen=True)
class Compressor(BytesBytesCodec):
    """Format 2's codec, under the name that it gets in format 3. References convert between the two formats.

    It encodes losslessly, since it cannot know the byte order of what it is given.
    """

    is_fixed_size = False

    @classmethod
    def from_dict(cls, data: dict[str, JSON]) -> "Compressor":
        return cls()

    def to_dict(self) -> dict[str, JSON]:
        return {"name": "numcodecs.h5warp", "configuration": {}}

    def get_config(self) -> dict[str, JSON]:
        """What VirtualiZarr writes into kerchunk's references."""
        return {"id": "h5warp"}

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size of h5warp's chunks depends on their values")

    async def _encode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> Buffer:
        values, dtype = chunk_data.as_numpy_array(), chunk_spec.dtype.to_native_dtype()
        if not dtype.hasobject and values.size == np.prod(chunk_spec.shape) * dtype.itemsize:
            values = values.view(dtype).reshape(chunk_spec.shape)
        stored = await asyncio.to_thread(encode, words_of(Filter()), values)
        return chunk_spec.prototype.buffer.from_bytes(stored)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> Buffer:
        def decode_bytes() -> Buffer:
            chunk = Chunk(chunk_data.as_numpy_array())
            out = chunk_spec.prototype.nd_buffer.empty((chunk.nbytes,), np.uint8).as_ndarray_like()
            chunk.decode(chunk.shape, select(..., chunk.shape).axes, out)
            return chunk_spec.prototype.buffer.from_array_like(out)

        return await asyncio.to_thread(decode_bytes)
