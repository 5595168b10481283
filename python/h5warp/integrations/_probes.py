"""Whether each Python library reads a packed file, for `h5warp doctor`. Only a probe imports one."""

import importlib.metadata
import importlib.util
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import PLUGIN_PATH


def through_pytables(path: Path, name: str, values: Any) -> Any:
    import tables

    with tables.open_file(str(path)) as file:
        return file.get_node("/", name).read()


def through_netcdf4(path: Path, name: str, values: Any) -> Any:
    import netCDF4

    with netCDF4.Dataset(path) as file:
        return file[name][...]


def through_xarray(path: Path, name: str, values: Any) -> Any:
    import xarray

    return xarray.load_dataset(path, engine="h5warp")[name].values


def through_zarr(path: Path, name: str, values: Any) -> Any:
    import zarr

    return zarr.create_array({}, data=values, serializer={"name": "h5warp"}, compressors=None)[...]


def through_virtualizarr(path: Path, name: str, values: Any) -> Any:
    import zarr
    from obspec_utils.registry import ObjectStoreRegistry
    from obstore.store import LocalStore

    from .virtualizarr import Parser

    store = Parser()(path.as_uri(), ObjectStoreRegistry({"file://": LocalStore()}))
    return zarr.open_array(store, path=name, mode="r", zarr_format=3)[...]


class Probe(NamedTuple):
    title: str
    needs: dict[str, tuple[int, ...]]  # The least version of each package, its own first.
    read: Callable[[Path, str, Any], Any]
    usage: str
    remedy: str


SHOW_THE_PLUGIN = f"unset HDF5_PLUGIN_PRELOAD, and put {PLUGIN_PATH} in HDF5_PLUGIN_PATH"
INSTALL_AGAIN = "install h5warp again with pip, which records its entry points"
PROBES = [
    Probe(
        "PyTables", {"tables": ()}, through_pytables, "it and pandas need only import h5warp", SHOW_THE_PLUGIN
    ),
    Probe("netCDF4", {"netCDF4": ()}, through_netcdf4, "it needs only import h5warp", SHOW_THE_PLUGIN),
    Probe(
        "xarray",
        {"xarray": (2025, 6), "h5netcdf": (1, 3)},
        through_xarray,
        "pass engine='h5warp'",
        INSTALL_AGAIN,
    ),
    Probe(
        "Zarr",
        {"zarr": (3, 1, 6)},
        through_zarr,
        "to write, pass serializer=h5warp.integrations.zarr3.Codec()",
        INSTALL_AGAIN,
    ),
    Probe(
        "VirtualiZarr",
        {"virtualizarr": (2, 5)},
        through_virtualizarr,
        "pass parser=h5warp.integrations.virtualizarr.Parser()",
        INSTALL_AGAIN,
    ),
]


def installed_version(package: str) -> str:
    try:
        return importlib.metadata.version(package) if importlib.util.find_spec(package) else ""
    except importlib.metadata.PackageNotFoundError:
        return ""


def lacking(probe: Probe) -> Iterator[str]:
    """As pip takes them."""
    for package, least in probe.needs.items():
        if tuple(map(int, re.findall(r"\d+", installed_version(package)))) < least:
            yield f"'{package}>={'.'.join(map(str, least))}'"


def verdict_of(probe: Probe, path: Path, name: str, values: Any) -> tuple[str, bool]:
    """What to tell the user, and whether that is a fault. A library that is missing or old is none."""
    if not (version := installed_version(next(iter(probe.needs)))):
        return "not installed", False
    if wanted := " ".join(lacking(probe)):
        only = (
            "reads and writes only format 2; for format 3,"
            if probe.read is through_zarr
            else "is not enough;"
        )
        return f"{version} {only} pip install {wanted}", False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if not np.array_equal(probe.read(path, name, values), values):
                return f"{version} reads wrong values; report this", True
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        if isinstance(error, ImportError):
            return f"{version} cannot be imported ({cause}); install it again", True
        return f"{version} fails ({type(error).__name__}: {cause}); {probe.remedy}", True
    return f"{version} works; {probe.usage}", False
