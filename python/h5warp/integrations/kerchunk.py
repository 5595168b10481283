"""References through which Zarr reads an HDF5 file. kerchunk alone refuses a filter that it does not know."""

import os
from collections.abc import Callable
from typing import Any

import fsspec
import h5py
import numcodecs
from kerchunk.hdf import SingleHdf5ToZarr

from .._library import library, lock
from .._native import FILTER_ID
from .zarr import Codec

__all__ = ["references"]


def lists_wrong_addresses(dataset: h5py.Dataset) -> bool:
    """There HDF5 pairs coordinates with other chunks' addresses, and no checksum would notice."""
    with lock:
        return bool(dataset.chunks) and library.lists_wrong_addresses(dataset.id.id)


class UnlockedFile(h5py.File):  # type: ignore[misc]
    """h5py holds its lock for a whole walk, in which kerchunk waits for Zarr's thread.

    If the garbage collector then frees any h5py object on that thread, both wait for ever.
    """

    def visititems(self, visit: Callable[[str, Any], None]) -> None:
        names: list[str] = []
        self.visit(names.append)
        for name in names:
            visit(name, self[name])


class Translator(SingleHdf5ToZarr):  # type: ignore[misc]
    _h5f: h5py.File

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._h5f = UnlockedFile(self._h5f.id)

    def _decode_filters(self, dataset: h5py.Dataset) -> Any:
        if lists_wrong_addresses(dataset):
            raise ValueError(
                f"HDF5 lists wrong addresses for {dataset.name}, whose unlimited axis is not the first; "
                "write the file without libver='latest'"
            )
        properties = dataset.id.get_create_plist()
        filters = [properties.get_filter(number) for number in range(properties.get_nfilters())]
        if not filters or filters[0][0] != FILTER_ID:
            return super()._decode_filters(dataset)
        if filters[-1][0] == h5py.h5z.FILTER_FLETCHER32:
            del filters[-1]  # kerchunk cuts that checksum off, and ours cover as much.
        # With no settings, files that differ in theirs can be combined, and a copy gains no error.
        codecs = [Codec()]
        for number, _, parameters, name in filters[1:]:
            if number != h5py.h5z.FILTER_DEFLATE:
                raise ValueError(
                    f"{dataset.name} has the filter {name.decode()} (id {number}) after h5warp; remove it"
                )
            codecs.append(numcodecs.Zlib(*parameters))
        return codecs


def references(
    file: str | os.PathLike[str],
    url: str | None = None,
    *,
    storage_options: dict[str, Any] | None = None,
    **options: Any,
) -> Any:
    """kerchunk's references to `file`, a path or a URL. They point to `url` instead if that is given.

    `options` are those of kerchunk.hdf.SingleHdf5ToZarr, but a dataset that cannot be referred to is an error
    unless `error` says otherwise.
    """
    file_system, path = fsspec.url_to_fs(os.fspath(file), **(storage_options or {}))
    with file_system.open(path, "rb") as opened:
        where = url or (os.fspath(file) if "://" in os.fspath(file) else path)  # Never a relative path.
        translator = Translator(opened, where, **{"error": "raise", **options})
        try:
            return translator.translate()
        finally:
            translator.close()
