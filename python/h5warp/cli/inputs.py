"""Opening a file to read, or saying why that cannot be done."""

import contextlib
import errno
import shlex
from collections.abc import Iterator
from pathlib import Path

import h5py

from .failure import Failure, cause_of, concerning
from .tree import Tree

OTHER_FORMATS = {
    (b"CDF\x01", b"CDF\x02", b"CDF\x05"): "is netCDF-3, which has no filters; "
    "convert it first: nccopy -k nc4 {} converted.nc",
    (b"\x0e\x03\x13\x01",): "is HDF4, not HDF5; convert it first: h4toh5 {}",
    (b"GRIB",): "is GRIB, not HDF5; convert it first: cdo -f nc4 copy {} converted.nc",
    (b"\x1f\x8b",): "is compressed with gzip, not an HDF5 file; expand it first: gunzip {}",
    (b"version https://git-lfs",): "is a Git LFS pointer, not an HDF5 file; fetch it first: git lfs pull",
}


def why_unreadable(path: Path, error: OSError) -> str:
    if path.is_dir():
        return "is a folder; name one HDF5 or netCDF-4 file"
    try:
        with path.open("rb") as file:
            start = file.read(32)
    except FileNotFoundError:
        return "does not exist; check the path"
    except OSError as refusal:
        return f"cannot be read: {refusal.strerror}"
    if error.errno == errno.EAGAIN:
        return "is being written by another program; wait until that has closed it"
    if h5py.is_hdf5(path) or start.startswith(b"\x89HDF"):
        return f"is damaged, incomplete or still being written: {cause_of(error)}"
    for signatures, explanation in OTHER_FORMATS.items():
        if start.startswith(signatures):
            return explanation.format(shlex.quote(str(path)))
    return f"is {'' if start else 'empty, '}not an HDF5 file; h5warp takes only HDF5 and netCDF-4"


@contextlib.contextmanager
def open_input(path: Path) -> Iterator[Tree]:
    try:
        file = h5py.File(path, "r")
    except OSError as error:
        raise Failure(f"{path} {why_unreadable(path, error)}") from error
    with file:
        with concerning(f"{path} is damaged"):
            tree = Tree(file)
        yield tree
