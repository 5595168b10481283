"""Say where the plugin is, which tools and libraries read its files, and whether a GPU is used."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import h5py
import numpy as np

from ... import PLUGIN_PATH, Filter, GpuError, __version__, _native, load
from ...integrations._probes import PROBES, verdict_of
from ..console.failure import Failure
from ..console.terminal import print_table
from ..contents.stored import Stored

# So that a tool's output holds the last of them only if it has decoded them.
VALUES = np.arange(4096, dtype="i4") + 7_000_000
# Each tool's arguments. It either prints the values, or writes them without the filter to copy.h5.
TOOLS = {
    "h5dump": "packed.h5",
    "h5ls": "-d packed.h5/data",
    "h5diff": "-r packed.h5 zeros.h5",
    "h5repack": "-f NONE packed.h5 copy.h5",
    "ncdump": "packed.h5",
    "nccopy": "-F none packed.h5 copy.h5",
}
# By the id of a filter that it decodes: what each library is for, and how to get it.
FILTER_LIBRARIES = {
    1: ("libdeflate (gzip)", "libdeflate-dev"),
    32004: ("LZ4", "liblz4-dev"),
    32015: ("zstd", "libzstd-dev"),
    4: ("libaec (szip)", "libaec-dev"),
    32026: ("c-blosc2 (Blosc, Blosc2)", "c-blosc2"),
}
STORAGE_ROUTES = {
    "nvidia-fs": "GPUDirect Storage is available, through nvidia-fs",
    "P2PDMA": "GPUDirect Storage is available for NVMe, through the kernel's P2PDMA",
    "not set up": "not used: for GPUDirect Storage, load nvidia-fs or set use_pci_p2pdma in cufile.json",
    "no library": "not used: libcufile.so.0 was not found; install it, or add its folder to LD_LIBRARY_PATH",
    "will not start": "not used: cuFile does not start; cufile.log and gdscheck -p say why",
    "P2PDMA refused": "not used: cuFile offers no P2PDMA here, which needs CUDA 12.8's cuFile, Linux 6.2 "
    "and Ampere or later; gdscheck -p says what is missing",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def write_samples(folder: Path) -> None:
    with h5py.File(folder / "packed.h5", "w") as packed, h5py.File(folder / "zeros.h5", "w") as zeros:
        packed.create_dataset("data", data=VALUES, chunks=VALUES.shape, **Filter())
        zeros["data"] = np.zeros_like(VALUES)


def decodes(program: str, folder: Path, environment: Mapping[str, str]) -> bool:
    """By the result, since some tools fail silently."""
    copy = folder / "copy.h5"
    copy.unlink(missing_ok=True)
    command = [program, *TOOLS[Path(program).stem].split()]
    try:
        result = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=30
        )
        if not copy.exists():
            return str(VALUES[-1]).encode() in result.stdout
        with h5py.File(copy) as file:
            return not Stored(file["data"].id).mode and np.array_equal(file["data"], VALUES)
    except (OSError, KeyError, subprocess.TimeoutExpired):
        return False


def setting_plugin_path() -> str:
    if sys.platform == "win32":
        return f'set "HDF5_PLUGIN_PATH={PLUGIN_PATH}"'
    return f"export HDF5_PLUGIN_PATH={shlex.quote(PLUGIN_PATH)}"


def fault_of(program: str, folder: Path) -> str | None:
    environment = dict(os.environ)
    if searched := environment.get("HDF5_PLUGIN_PATH"):  # The tool runs in another folder.
        environment["HDF5_PLUGIN_PATH"] = os.pathsep.join(map(os.path.abspath, searched.split(os.pathsep)))
    if decodes(program, folder, environment):
        return None
    if decodes(program, folder, environment | {"HDF5_PLUGIN_PATH": PLUGIN_PATH}):
        return f"does not find the plugin; it would after {setting_plugin_path()}"
    for variable in ("HDF5_PLUGIN_PRELOAD", "H5WARP_DEVICE"):
        others = {name: value for name, value in environment.items() if name != variable}
        if variable in environment and decodes(program, folder, others | {"HDF5_PLUGIN_PATH": PLUGIN_PATH}):
            return f"fails because of {variable}={environment[variable]}; unset it"
    return (
        "cannot use the plugin even when shown its folder; it needs HDF5 1.10 or later, with plugins enabled"
    )


def gpu_verdict(folder: Path) -> str:
    choice = os.environ.get("H5WARP_DEVICE") or "auto"
    try:
        with h5py.File(folder / "packed.h5") as file:
            resident = load(file["data"], device=choice if choice.startswith("cuda") else "cuda")
        if not np.array_equal(resident.read(device="cpu"), VALUES):
            raise Failure(f"{resident.device} decodes wrong values; set H5WARP_DEVICE=cpu, and report this")
    except (GpuError, ValueError) as error:
        return f"not used: {error}"
    when = {
        "cpu": "only by reads with device='cuda', since H5WARP_DEVICE=cpu",
        "auto": "by reads with device='cuda', and where it is faster in a program that has started CUDA",
    }
    always = f"by all reads, since H5WARP_DEVICE={choice}"
    return f"{resident.device} decodes. It is used {when.get(choice, always)}"


def storage_verdict() -> str:
    choice = os.environ.get("H5WARP_GDS")
    if choice == "off":
        return "not used, since H5WARP_GDS=off"
    verdict = STORAGE_ROUTES[_native.storage_route()]
    if choice == "on":
        return f"cuFile is tried for every file, since H5WARP_GDS=on. Otherwise: {verdict}"
    return verdict


def cuda_rows() -> list[tuple[str, str]]:
    if build := _native.describe_cuda_build():
        return [("CUDA", build), ("GDS", storage_verdict())]
    if sys.platform != "linux":
        return [("CUDA", "not built in; the GPU code is only for Linux")]
    return [
        ("CUDA", "not built in; for a GPU, install h5warp again with CUDA 12 or later's nvcc on the PATH")
    ]


def filters_verdict() -> str:
    built = [name for number, (name, _) in FILTER_LIBRARIES.items() if number in _native.OTHER_FILTERS]
    verdict = f"built in: {', '.join([*built, 'LZF', 'the shuffles'])}"
    if missing := dict(each for each in FILTER_LIBRARIES.values() if each[0] not in built):
        packages = ", ".join(missing.values()) if sys.platform == "linux" else "those libraries"
        verdict += (
            f". Without {', '.join(missing)} those chunks go through HDF5, more slowly; "
            f"install {packages}, and then h5warp again"
        )
    return verdict


def run(arguments: argparse.Namespace) -> None:
    plugin = next(Path(PLUGIN_PATH).glob("libh5warp*"), None)
    rows = [
        ("h5warp", __version__),
        ("plugin", str(plugin or f"missing from {PLUGIN_PATH}; install h5warp again")),
        ("HDF5_PLUGIN_PATH", os.environ.get("HDF5_PLUGIN_PATH") or "not set"),
        (
            "h5py",
            f"{h5py.__version__}, with HDF5 {h5py.version.hdf5_version}; import h5warp is all that it needs",
        ),
        ("filters", filters_verdict()),
        ("CPU", f"{_native.instruction_set()} code, threads: {_native.thread_limit()}"),
    ]
    failing = []
    with tempfile.TemporaryDirectory() as scratch:
        write_samples(Path(scratch))
        for tool in TOOLS:
            program = shutil.which(tool)
            fault = program and fault_of(os.path.abspath(program), Path(scratch))
            rows.append((tool, f"{program} {fault or 'loads the plugin'}" if program else "not on the PATH"))
            failing += [tool] if fault else []
        for probe in PROBES:
            verdict, is_fault = verdict_of(probe, Path(scratch, "packed.h5").resolve(), "data", VALUES)
            rows.append((probe.title, verdict))
            failing += [probe.title] if is_fault else []
        rows.append(("GPU", gpu_verdict(Path(scratch))))
    rows += cuda_rows()
    print_table(("check", "result"), rows)
    if failing or not plugin:
        raise Failure(f"{', '.join(failing) or 'other programs'} cannot read h5warp's files as things are")
