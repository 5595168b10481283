"""Stored sizes beside the peers', through h5py, with each array as one chunk."""

from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from bench import workloads
from bench.report import row, table, verdict
from bench.through_h5py import Filter, h5warp, h5z_zfp, read, write
from bench.workloads import Workload

SZ3_TARGETS = {1e-2: 1.4, 1e-3: 1.05, 1e-4: 1.0}
H5Z_ZFP_TARGET = 0.55
GZIP_TARGET, GZIP_TARGET_FOR_EACH = 0.95, 1.15
ZFP_TARGET = 1.05
LOSSLESS = {"compression": workloads.FILTER_ID, "compression_opts": (0,)}


def corpus(data: Path, floats_only: bool = True) -> dict[str, Workload]:
    arrays = {file.stem: workloads.load(data, file.stem) for file in sorted((data / "arrays").glob("*.h5"))}
    return {
        name: Workload(values, values.shape, workloads.tolerance_of(values))
        for name, values in arrays.items()
        if values.dtype.kind == "f" or not floats_only
    }


def their_bits(path: Path, workload: Workload, settings: Filter) -> float:
    return 8 * write(path, workload, settings) / workload.values.size


def our_bits(path: Path, workload: Workload, settings: Filter) -> float:
    bits = their_bits(path, workload, settings)
    workload.check(read(path))
    return bits


def comparison(ours: float, theirs: float, target: float = np.inf) -> tuple[str, str, str]:
    return f"{ours:.2f}", f"{theirs:.2f}", verdict(f"{ours / theirs:.3f}", ours <= target * theirs)


def compare_each(sizes: dict[str, tuple[float, float]], each: float = np.inf, mean: float = np.inf) -> None:
    for name, pair in sizes.items():
        row(name, *comparison(*pair, each))
    ours, theirs = (geometric_mean(column) for column in zip(*sizes.values(), strict=True))
    row("geometric mean", *comparison(ours, theirs, mean))


def against_sz3(data: Path, path: Path) -> None:
    import hdf5plugin  # Here, so that the sections without it run where it is missing.

    table("Bits a value on Corpus", "tolerance", "lattice", "SZ3", "ratio", "target")
    for share, target in SZ3_TARGETS.items():
        arrays = [replace(each, tolerance=each.tolerance * share / 1e-3) for each in corpus(data).values()]
        ours = geometric_mean(our_bits(path, each, h5warp(each, "lattice")) for each in arrays)
        theirs = geometric_mean(
            their_bits(path, each, hdf5plugin.SZ3(absolute=each.tolerance)) for each in arrays
        )
        row(f"{share:.0e}", *comparison(ours, theirs, target), target)


def against_h5z_zfp(arrays: dict[str, Workload], path: Path, codec: str) -> dict[str, tuple[float, float]]:
    return {
        name: (our_bits(path, each, h5warp(each, codec)), their_bits(path, each, h5z_zfp(each)))
        for name, each in arrays.items()
    }


def against_gzip(data: Path, path: Path) -> None:
    table(
        f"Lossless bits a value; target {GZIP_TARGET}, and {GZIP_TARGET_FOR_EACH} for each",
        *("array", "lattice", "gzip + shuffle", "ratio"),
    )
    gzip = {"compression": "gzip", "shuffle": True}
    sizes = {
        name: (our_bits(path, replace(each, tolerance=0), LOSSLESS), their_bits(path, each, gzip))
        for name, each in corpus(data, floats_only=False).items()
    }
    compare_each(sizes, GZIP_TARGET_FOR_EACH, GZIP_TARGET)


def near_one_ulp(data: Path, path: Path) -> None:
    table(
        "Bits a value on cesm_ts; none may be above lossless",
        "tolerance in ulps of 280",
        "lattice",
        "lossless",
        "ratio",
    )
    exact = replace(corpus(data)["cesm_ts"], tolerance=0)
    lossless = our_bits(path, exact, LOSSLESS)
    for ulps in (64, 16, 7.9, 3.9, 1.9, 1, 0.9, 0.5, 0.4, 0.25, 0.1, 0.001):
        workload = replace(exact, tolerance=ulps * 2**-15)
        row(ulps, *comparison(our_bits(path, workload, h5warp(workload, "lattice")), lossless, 1))


def lattice(data: Path, path: Path) -> None:
    against_sz3(data, path)
    table(f"Bits a value at 1e-3; target {H5Z_ZFP_TARGET} for each", "array", "lattice", "H5Z-ZFP", "ratio")
    compare_each(against_h5z_zfp(corpus(data), path, "lattice"), each=H5Z_ZFP_TARGET)
    against_gzip(data, path)
    near_one_ulp(data, path)


def zfp(data: Path, path: Path) -> None:
    table(f"Bits a value at 1e-3; target {ZFP_TARGET}", "array", "zfp", "H5Z-ZFP", "ratio")
    # H5Z-ZFP ruins the values around a mask.
    unmasked = {name: each for name, each in corpus(data).items() if workloads.FILL not in each.values}
    compare_each(against_h5z_zfp(unmasked, path, "zfp"), mean=ZFP_TARGET)
