"""A dataset in its file, read and written around HDF5's filter pipeline."""

import math
import uuid
from typing import Any

import h5py
import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _cuda, _native
from ._arrays import SLAB_BYTES, CompressedArray, ResidentArray, fields_type
from ._destination import choose_device
from ._direct import Direct
from ._library import library, lock
from ._origin import Origin
from ._selection import ScatteredError, Selection, Shape, only_item, select, split_fields
from ._tolerances import rounded_for
from ._values import as_array, is_on_device, target_for

H5PY_MEMBERS = frozenset(name for name in dir(h5py.Dataset) if not name.startswith("__")) | {"_id"}


def converted(values: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """By HDF5, which clips where NumPy would wrap."""
    values = np.asarray(values, order="C")
    buffer = np.empty(values.size * max(values.itemsize, dtype.itemsize), np.uint8)
    buffer[: values.nbytes] = values.reshape(-1).view(np.uint8)
    with lock:
        h5py.h5t.convert(h5py.h5t.py_create(values.dtype), h5py.h5t.py_create(dtype), values.size, buffer)
    return buffer[: values.size * dtype.itemsize].view(dtype).reshape(values.shape)


def box_of_region(dataset: h5py.Dataset, region: h5py.RegionReference) -> tuple[slice, ...] | None:
    with lock:
        if h5py.h5r.dereference(region, dataset.id) != dataset.id:
            return None
        space = h5py.h5r.get_region(region, dataset.id)
        if space.get_select_type() != h5py.h5s.SEL_HYPERSLABS or not space.get_select_npoints():
            return None
        box = tuple(slice(first, last + 1) for first, last in zip(*space.get_select_bounds(), strict=True))
        return (
            box if math.prod(side.stop - side.start for side in box) == space.get_select_npoints() else None
        )


class Dataset(CompressedArray):
    """An h5py dataset that is read and written directly. It has all of that one's attributes and methods.

    Selections go to `device`: "cpu", "cuda" or "cuda:N". For a file that is open read-only, it keeps the list
    of chunks, and it pickles: as a reference to the file, which the copy opens when it is first used.
    """

    _hash: int | None = (
        None  # A copy from a pickle equals only itself, so that it need not be opened for that.
    )

    def __init__(self, dataset: h5py.Dataset, *, device: object = "cpu") -> None:
        dataset = dataset.dataset if isinstance(dataset, Dataset) else dataset
        self._start(require_dataset(dataset), str(device))
        self._take(Direct(dataset, is_casual=False))
        self._hash = hash(dataset)  # h5py has none once the file is closed.

    @classmethod
    def _for_one_call(cls, dataset: h5py.Dataset) -> "Dataset":
        array = cls.__new__(cls)
        array._dataset, array._device_name, array._device = dataset, "cpu", None
        array._take(Direct.kept_by(require_dataset(dataset)))
        return array

    def _start(self, dataset: h5py.Dataset | Origin, device: str) -> None:
        self._dataset = dataset
        self._device_name = device  # In another process, "cuda" may be another GPU.
        self._device = _cuda.parse_device(device)

    def _take(self, direct: Direct) -> None:
        self._direct = direct
        self.dtype, self._needs_h5py, self._element = direct.dtype, direct.needs_h5py, direct.element

    @property
    def dataset(self) -> h5py.Dataset:
        # Not while unpickling: Dask's scheduler does that too, and may not even see the file.
        if isinstance(self._dataset, Origin):
            with lock:
                if isinstance(self._dataset, Origin):
                    dataset = self._dataset.open()
                    self._take(Direct(dataset, is_casual=False))
                    self._dataset = dataset
        return self._dataset

    def _open(self) -> h5py.Dataset:
        dataset = self.dataset
        self._direct.require_open()
        return dataset

    def _origin(self) -> Origin:
        return self._dataset if isinstance(self._dataset, Origin) else Origin.of(self._open())

    def __getstate__(self) -> tuple[Any, ...]:
        return self._origin(), self._device_name, self.dtype, self._needs_h5py, self._element

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        origin, device, self.dtype, self._needs_h5py, self._element = state
        self._start(origin, device)

    def __dask_tokenize__(self) -> object:
        """Dask takes arrays with equal tokens for equal, so what may change has a new one each time."""
        try:
            origin = self._origin()
        except TypeError:
            return uuid.uuid4().hex
        return "h5warp.Dataset", origin.path, origin.name, origin.version, self._device_name

    def __getattr__(self, name: str) -> Any:
        if name not in H5PY_MEMBERS:
            raise AttributeError(f"'Dataset' object has no attribute {name!r}")
        return getattr(self.dataset, name)

    def __dir__(self) -> list[str]:
        return sorted(H5PY_MEMBERS.union(super().__dir__()))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Dataset):
            return NotImplemented
        is_alike = self._hash is not None and (self._hash, self._device) == (other._hash, other._device)
        return self is other or (is_alike and bool(self._dataset == other._dataset))

    def __hash__(self) -> int:
        return id(self) if self._hash is None else self._hash

    def __bool__(self) -> bool:
        return isinstance(self._dataset, Origin) or bool(self._dataset)

    @property
    def shape(self) -> Shape:
        shape: Shape = self._open().shape
        return shape

    @shape.setter
    def shape(self, shape: Shape) -> None:
        self.dataset.resize(shape)

    @property
    def ndim(self) -> int:
        return len(self.shape or ())

    @property
    def size(self) -> Any:
        """None for an empty dataspace."""
        return self._open().size

    @property
    def nbytes(self) -> int:
        return int(self.size or 0) * self.dtype.itemsize

    @property
    def chunks(self) -> Shape | None:
        chunks: Shape | None = self.dataset.chunks
        return chunks

    def __getitem__(self, selection: Any, new_dtype: DTypeLike | None = None) -> Any:
        """h5py's views, which are always on the host, give the type."""
        if new_dtype is not None:
            values = self._read_if_convertible(selection, np.dtype(new_dtype))
            return self.dataset.__getitem__(selection, new_dtype=new_dtype) if values is None else values
        if self._device is None and (values := self._read_quickly(selection)) is not None:
            return values
        return self.read(selection)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is not False and dtype is not None and self._converts_to(np.dtype(dtype)):
            return np.asarray(self._read_if_convertible(..., np.dtype(dtype)))
        if copy is not False and self._needs_h5py:
            return np.asarray(self.dataset, dtype)
        return super().__array__(dtype, copy)

    def astype(self, dtype: DTypeLike) -> Any:
        """As in h5py."""
        return h5py.Dataset.astype(self, dtype)

    def fields(self, names: Any, **options: Any) -> Any:
        """As in h5py."""
        return h5py.Dataset.fields(self, names, **options)

    def read_direct(self, dest: Any, source_sel: Any = None, dest_sel: Any = None) -> None:
        """As in h5py."""
        if not self._read_into_part(dest, source_sel, dest_sel):
            self.dataset.read_direct(dest, source_sel, dest_sel)

    def read(
        self, selection: Any = ..., *, device: object = None, out: Any = None, stream: Any = None
    ) -> Any:
        if self._needs_h5py and out is None and choose_device(device, out, self._device) is None:
            return self.dataset[selection]
        self._require_values()
        return super().read(selection, device=device, out=out, stream=stream)

    def __setitem__(self, selection: Any, values: Any) -> None:
        self.write(values, selection)

    def write(self, values: Any, selection: Any = ..., *, tolerance: Any = None, stream: Any = None) -> None:
        """See h5warp.write."""
        if tolerance is not None:
            values = rounded_for(self.dataset, values, self._select_to_write(selection), tolerance, stream)
        if isinstance(values, ResidentArray):
            return self._store(values, self._select_to_write(selection))
        if self._needs_h5py or not self._write_directly(values, selection, stream):
            self.dataset[selection] = values

    def _write_directly(self, values: Any, selection: Any, stream: Any) -> bool:
        try:
            selected = self._select_to_write(selection)
        except ScatteredError:
            if is_on_device(values):
                raise
            return False
        if self.dtype.kind == "S" and not hasattr(values, "__dlpack__"):
            return False  # h5py knows how to encode text.
        values = as_array(values, self._element.on_host)
        with target_for(values, selected, self._element, stream) as target, lock:
            if target is not None:
                library.write(self._open().id.id, self._direct.memory_type.id, selected.axes, target)
            return target is not None

    def _select_to_write(self, key: Any) -> Selection:
        selected = self._select(key)
        if not selected.ascends:
            raise TypeError("a list of indices to write to must be in increasing order")
        return selected

    def _store(self, array: ResidentArray, selected: Selection) -> None:
        lengths = tuple(axis.length for axis in selected.axes)
        if lengths != array.shape or any(
            axis.length > 1 and (axis.positions is not None or axis.step > 1) for axis in selected.axes
        ):
            raise ValueError(
                f"a resident array of shape {array.shape} can only be written to a box of that shape"
            )
        corner = [axis.start if axis.positions is None else int(axis.positions[0]) for axis in selected.axes]
        with lock:
            library.store(self._open().id.id, corner, array._source())

    def _require_values(self) -> None:
        if self._needs_h5py:
            raise TypeError(
                "variable-length data, references and empty datasets can only be read into a new host array"
            )

    def _source(self) -> _native.Source:
        self._open()
        self._require_values()
        return self._direct.source

    def _read_quickly(self, selection: Any) -> Any:
        dataset = self.dataset
        return self._direct.read_quickly(dataset, selection)

    def _select(self, key: Any) -> Selection:
        if isinstance(region := only_item(key), h5py.RegionReference):
            key = box_of_region(self._open(), region) or key
        return super()._select(key)

    def _read_scattered(self, key: Any) -> Any:
        """HDF5 decodes only the chunks that single points lie in."""
        item = only_item(key)
        is_for_h5py = isinstance(item, np.ndarray | h5py.RegionReference)
        return self.dataset[key] if is_for_h5py else super()._read_scattered(key)

    def _converts_to(self, dtype: np.dtype[Any]) -> bool:
        are_numbers = self.dtype.kind in "iuf" and dtype.kind in "iuf"
        return are_numbers and not (self._needs_h5py or self.dtype.metadata or dtype.metadata)

    def _read_if_convertible(self, key: Any, dtype: np.dtype[Any]) -> Any:
        """As other numbers, or as some of the fields. Otherwise None."""
        names = list(dtype.names or ())
        if self._needs_h5py or split_fields(key)[0]:
            return None
        if self._converts_to(dtype):
            return self._read_converted(key, dtype, lambda values: converted(values, dtype))
        if names and set(names) <= set(self.dtype.names or ()) and dtype == fields_type(self.dtype, names):
            return self._read_converted(key, dtype, lambda values: values[names])
        return None

    def _read_into_part(self, array: Any, key: Any, part: Any) -> bool:
        """Returns False, with nothing done, unless the selections are of one shape and the part is a view."""
        if (
            self._needs_h5py
            or not isinstance(array, np.ndarray)
            or not array.flags.carray
            or self.dtype.shape
        ):
            return False
        try:
            selected = self._select(... if key is None else key)
            place = select(... if part is None else part, array.shape)
        except (TypeError, ValueError, IndexError):
            return False
        if selected.shape != place.shape or any(axis.positions is not None for axis in place.axes):
            return False
        view = array[(*(axis.key for axis in place.axes), ...)]
        view = view.squeeze(tuple(axis for axis, kept in enumerate(place.kept) if not kept))
        if array.dtype == self.dtype:
            self._read_selected(selected, out=view)
        elif self._converts_to(array.dtype):
            for where, slab in selected.slabs(SLAB_BYTES // self.dtype.itemsize):
                view[where] = converted(self._read_selected(slab), array.dtype)
        else:
            return False
        return True

    def __repr__(self) -> str:
        return f"<h5warp.Dataset of {self._dataset!r}, read to {self.device}>"


def require_dataset(dataset: Any) -> h5py.Dataset:
    if not isinstance(dataset, h5py.Dataset):
        raise TypeError(f"expected an h5py.Dataset, not {type(dataset).__name__}")
    return dataset


def read(
    dataset: h5py.Dataset | CompressedArray,
    selection: Any = ...,
    *,
    device: object = None,
    out: Any = None,
    stream: Any = None,
) -> Any:
    """Reads `dataset[selection]` on all cores or a GPU, around HDF5's filter pipeline where it can.

    The result is `out`, which NumPy, CuPy or PyTorch may own, or else a new array on `device`: a NumPy array
    for "cpu", and a DeviceArray for "cuda" or "cuda:N". Work on a GPU follows what is queued on `stream`.
    """
    if isinstance(dataset, h5py.Dataset):
        is_plain = device is None and out is None and stream is None
        if is_plain and (values := Direct.kept_by(dataset).read_quickly(dataset, selection)) is not None:
            return values
    array = dataset if isinstance(dataset, CompressedArray) else Dataset._for_one_call(dataset)
    return array.read(selection, device=device, out=out, stream=stream)


def write(
    dataset: h5py.Dataset | Dataset,
    values: Any,
    selection: Any = ...,
    *,
    tolerance: Any = None,
    stream: Any = None,
) -> None:
    """Does `dataset[selection] = values`, encoding on all cores or on the GPU that has the values.

    Work on a GPU follows what is queued on `stream`. A ResidentArray's chunks are stored as they are.

    `tolerance` is an array of bounds that broadcasts against the values. Each value is rounded within its
    own, on the host. The dataset must be lossless, and records the bounds in its attributes.
    """
    array = dataset if isinstance(dataset, Dataset) else Dataset._for_one_call(dataset)
    array.write(values, selection, tolerance=tolerance, stream=stream)


def load(dataset: h5py.Dataset | CompressedArray, *, device: object = None) -> ResidentArray:
    """Copies a dataset's chunks to host or device memory, and verifies them. The file may then be closed.

    As with `read`, the default is a Dataset's own device, and otherwise the host.
    """
    array = dataset if isinstance(dataset, CompressedArray) else Dataset(dataset)
    place = choose_device(device, None, array._device)
    # A joined array's own layout is mere boxes.
    chunks = None if isinstance(array, Dataset) else getattr(array, "chunks", None)
    return ResidentArray(array._source().load(place), array.shape, array._element, place, chunks)
