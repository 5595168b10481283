"""Many datasets as one array."""

import operator
import os
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import h5py

from . import _cuda, _native
from ._arrays import CompressedArray, FixedArray, ResidentArray, boxes_for
from ._dataset import Dataset
from ._memory import ElementType
from ._origin import Origin, version_of
from ._selection import Shape


def with_name(error: Exception, name: str) -> Exception:
    kinds = FileNotFoundError, PermissionError, OSError, TypeError
    return next((kind for kind in kinds if isinstance(error, kind)), ValueError)(f"{name}: {error}")


@dataclass(frozen=True)
class Part:
    name: str  # For messages.
    shape: Shape
    array: CompressedArray | Origin

    def open(self) -> tuple[_native.Source, CompressedArray]:
        try:
            array = Dataset(self.array.open("joined")) if isinstance(self.array, Origin) else self.array
            if array.shape != self.shape:
                raise ValueError(
                    f"its shape has changed from {self.shape} to {array.shape} since it was joined"
                )
            return array._source(), array
        except (OSError, ValueError, KeyError) as error:
            raise with_name(error, self.name) from error

    def for_another_process(self) -> "Part":
        try:
            if isinstance(self.array, ResidentArray):
                raise TypeError("an array in memory cannot be pickled")
            return replace(self, array=self.array._origin()) if isinstance(self.array, Dataset) else self
        except TypeError as error:
            raise with_name(error, self.name) from error


def look_at(given: Any, number: int) -> tuple[Part, CompressedArray]:
    """A file that is given by its path closes again when the array is dropped."""
    name, origin = f"part {number}", None
    try:
        if (
            isinstance(given, tuple | list)
            and len(given) == 2
            and isinstance(given[0], str | bytes | os.PathLike)
        ):
            path = os.path.abspath(os.fsdecode(given[0]))
            name += f" ({given[1]} in {os.fsdecode(given[0])})"
            origin = Origin(path, given[1], version_of(path), None)
            given = origin.open("joined")
        elif isinstance(given, h5py.Dataset | Dataset) and given:
            name += f" ({given.name} in {os.fsdecode(h5py.h5f.get_name(given.id))})"
        elif not isinstance(given, h5py.Dataset | CompressedArray):
            raise TypeError(f"expected a dataset or a (path, name) pair, not {type(given).__name__}")
        array = given if isinstance(given, CompressedArray) else Dataset(given)
        array._source()
        return Part(name, array.shape, origin or array), array
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise with_name(error, name) from error


def are_alike(one: ElementType, other: ElementType) -> bool:
    """Numbers may differ in byte order."""
    if one.dtype.kind not in "iufc":
        return one == other
    return one.is_bfloat16 == other.is_bfloat16 and one.dtype in (other.dtype, other.dtype.newbyteorder())


class JoinedArray(FixedArray):
    """Arrays one after another along an axis. h5warp.concatenate makes one."""

    def __init__(
        self, parts: list[Part], axis: int, element: ElementType, chunks: Shape | None, device: str
    ) -> None:
        lengths = [part.shape[axis] for part in parts]
        shape = (*parts[0].shape[:axis], sum(lengths), *parts[0].shape[axis + 1 :])
        names = [part.name for part in parts]
        source = _native.Source.join(
            boxes_for(shape, element), axis, lengths, names, lambda n: parts[n].open()
        )
        super().__init__(source, shape, element, _cuda.parse_device(device))
        self.chunks = chunks
        """Those of the first part."""
        self._parts, self._axis, self._device_name = parts, axis, device

    def __reduce__(self) -> tuple[Any, ...]:
        parts = [part.for_another_process() for part in self._parts]
        return JoinedArray, (parts, self._axis, self._element, self.chunks, self._device_name)

    def __dask_tokenize__(self) -> object:
        try:
            origins = [part.for_another_process().array for part in self._parts]
        except TypeError:
            return uuid.uuid4().hex
        tokens = [
            (each.path, each.name, each.version) if isinstance(each, Origin) else uuid.uuid4().hex
            for each in origins
        ]
        return "h5warp.JoinedArray", tokens, self._axis, self._device_name

    def __repr__(self) -> str:
        parts = f"{len(self._parts)} parts along axis {self._axis}"
        return f"<h5warp.JoinedArray {self.shape} {self._element} of {parts}, read to {self.device}>"


def concatenate(parts: Iterable[Any], axis: int = 0, *, device: object = None) -> JoinedArray:
    """Joins datasets along an axis, as NumPy would. Their chunks and filters may differ, but not their type.

    A part is a dataset, one of h5warp's arrays, or a (path, name) pair. A pair's file is looked at now, and
    then is open only while reads need it. Selections go to `device`; the default is the first part's.
    """
    joined: list[Part] = []
    for number, given in enumerate(parts):
        part, array = look_at(given, number)
        if not joined:
            rank, element = len(part.shape), array._element
            chunks, usual_device = (
                getattr(array, "chunks", None),
                getattr(array, "_device_name", array.device),
            )
            if not -rank <= operator.index(axis) < rank:
                raise ValueError(f"{part.name} has {rank} axes, and so no axis {axis}")
            axis %= rank
        elif not are_alike(array._element, element):
            raise ValueError(f"{part.name} has type {array._element}, but {joined[0].name} has {element}")
        elif len(part.shape) != rank or any(
            part.shape[other] != joined[0].shape[other] for other in range(rank) if other != axis
        ):
            raise ValueError(
                f"{part.name} has shape {part.shape}, but {joined[0].name} has {joined[0].shape}; "
                f"they may differ only along axis {axis}"
            )
        joined.append(part)
    if not joined:
        raise ValueError("there must be at least one part to join")
    return JoinedArray(joined, axis, element, chunks, str(usual_device if device is None else device))
