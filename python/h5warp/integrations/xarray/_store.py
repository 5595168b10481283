"""A group of a file as xarray's store. h5netcdf reads the structure, and we the numbers."""

from typing import Any

import h5netcdf
import xarray as xr
from xarray.backends import BackendArray, CachingFileManager, H5NetCDFStore
from xarray.core import indexing

from ..._arrays import FixedArray
from ..._dataset import Dataset
from ..._selection import Selection, select
from ._padding import PaddedArray, fill_of


class File(h5netcdf.File):  # type: ignore[misc]
    """It keeps what reads have learnt until it is closed. Whoever calls it has the lock."""

    def __init__(self, source: Any, **options: Any) -> None:
        self._arrays: dict[str, Dataset | FixedArray] = {}
        super().__init__(source, **options)

    def array_for(self, name: str, selected: Selection) -> Dataset | FixedArray:
        """A FixedArray needs no HDF5 any more, since it knows where all its chunks are."""
        if name not in self._arrays:
            self._arrays[name] = Dataset._for_one_call(self._h5file[name])
        array = self._arrays[name]
        if isinstance(array, Dataset) and (source := array._source().detached(selected.axes)):
            self._arrays[name] = FixedArray(source, array.shape, array._element, None)
        return self._arrays[name]

    def close(self) -> None:
        self._arrays.clear()
        super().close()


class DirectArray(BackendArray):
    """It holds nothing open: xarray closes files when there are many, and reopens them after pickling."""

    def __init__(self, store: "Store", variable: Any) -> None:
        self.store = store
        self.name = variable._h5ds.name
        self.shape = variable.shape
        self.dtype = variable.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER_1VECTOR
        return indexing.explicit_indexing_adapter(key, self.shape, support, self.read)

    def read(self, key: tuple[Any, ...]) -> Any:
        selected = select(key, self.shape)
        with self.store.lock, self.store._manager.acquire_context() as file:
            array = file.array_for(self.name, selected)
            if isinstance(array, Dataset):
                return array._read_selected(selected)
        return array._read_selected(selected)  # Without the lock, so that Dask's threads decode side by side.


class Store(H5NetCDFStore):
    @classmethod
    def of(cls, source: Any, group: str | None, lock: Any, options: dict[str, Any]) -> "Store":
        """With the lock, the manager also closes and reopens the file safely."""
        manager = CachingFileManager(File, source, mode="r", kwargs=options, lock=lock)
        return cls(manager, group=group, mode="r", lock=lock)

    def at(self, group: str) -> "Store":
        return Store(self._manager, group=group, mode="r", lock=self.lock)

    def open_store_variable(self, name: str, var: Any) -> xr.Variable:
        variable: xr.Variable = super().open_store_variable(name, var)  # type: ignore[no-untyped-call]
        attributes, encoding = variable.attrs, variable.encoding
        # As with the netcdf4 engine, so that either engine can write the result.
        if encoding.get("compression") == "unknown":
            del encoding["compression"], encoding["compression_opts"]
        if "least_significant_digit" in attributes:
            encoding["least_significant_digit"] = attributes.pop("least_significant_digit")

        def backed_by(array: BackendArray) -> xr.Variable:
            return xr.Variable(variable.dims, indexing.LazilyIndexedArray(array), attributes, encoding)

        if variable.dtype.kind in "iufc":
            variable = backed_by(DirectArray(self, var))
        if variable.ndim and (dataset := var._h5ds).shape != variable.shape:
            fill = fill_of(dataset, var._root.decode_vlen_strings)
            variable = backed_by(PaddedArray(variable, dataset.shape, fill))
        return variable
