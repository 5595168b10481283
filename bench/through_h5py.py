"""The plugin as h5py's users meet it."""

import contextlib
import itertools
import math
import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest import mock

import h5py
import numpy as np

from bench import workloads
from bench.report import row, speed, table, verdict
from bench.workloads import MIB, Array, Workload

Filter = Mapping[str, Any]

TARGETS = {"lattice": (4, 4), "zfp": (3, 2.5)}  # Reading and writing, against H5Z-ZFP.


def h5warp(workload: Workload, codec: str) -> Filter:
    return {
        "compression": workloads.FILTER_ID,
        "compression_opts": workloads.CODECS[codec](workload.tolerance),
    }


def h5z_zfp(workload: Workload) -> Filter:
    import hdf5plugin  # Here, so that the sections without it run where it is missing.

    return dict(hdf5plugin.Zfp(accuracy=workload.tolerance))


def write(path: Path, workload: Workload, settings: Filter) -> int:
    """Returns the stored size."""
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("data", data=workload.values, chunks=workload.chunks, **settings)
        file.flush()
        return int(dataset.id.get_storage_size())


def read(path: Path) -> Array:
    with h5py.File(path) as file:
        return np.asarray(file["data"][...])


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def against_h5z_zfp(data: Path, path: Path, codec: str, size: int = 64 * MIB) -> None:
    table(f"h5py, {size // MIB} MiB of Volume, 2 cores (GB/s)", "", codec, "H5Z-ZFP", "times", "target")
    workload = workloads.volume(data, size)
    writes, reads = [], []
    with on_cores(2), mock.patch.dict(os.environ, H5WARP_DEVICE="cpu"):
        for settings in (h5warp(workload, codec), h5z_zfp(workload)):
            times = []
            for _ in range(7):
                path.unlink(missing_ok=True)
                times.append(seconds(partial(write, path, workload, settings)))
            writes.append(statistics.median(times))
            reads.append(statistics.median(seconds(partial(read, path)) for _ in range(7)))
            workload.check(read(path))
    for name, (ours, theirs), target in zip(("read", "write"), (reads, writes), TARGETS[codec], strict=True):
        ratio = theirs / ours
        row(name, speed(size, ours), speed(size, theirs), f"{ratio:.1f}", verdict(target, ratio >= target))


def devices(data: Path, path: Path, codec: str, size: int = 256 * MIB) -> None:
    table(
        f"h5py reads {size // MIB} MiB of Volume with {codec}, in a process that uses CUDA (GB/s)",
        *("chunk MiB", "cores", "cpu", "cuda", "auto", "auto / best; target 0.9"),
    )
    volume = workloads.volume(data, size)
    for chunks in ((16, 128, 128), (64, 256, 256), (64, 512, 512)):
        write(path, replace(volume, chunks=chunks), h5warp(volume, codec))
        for cores in sorted({1, min(16, len(os.sched_getaffinity(0)))}, reverse=True):
            with on_cores(cores):
                cpu, cuda, auto = time_reads(
                    path, volume, [{"H5WARP_DEVICE": name} for name in ("cpu", "cuda", "auto")]
                )
            share = min(cpu, cuda) / auto
            speeds = (speed(size, duration) for duration in (cpu, cuda, auto))
            row(4 * math.prod(chunks) // MIB, cores, *speeds, verdict(f"{share:.2f}", share >= 0.9))


def time_reads(path: Path, workload: Workload, environments: list[dict[str, str]]) -> list[float]:
    """The best of six for each. They take turns, and turns at going first, so that noise hits them alike."""

    def read_in(environment: dict[str, str]) -> Array:
        with mock.patch.dict(os.environ, environment):
            return read(path)

    expected = read_in(environments[0])
    workload.check(expected)
    if not all(np.array_equal(read_in(other), expected) for other in environments[1:]):
        raise AssertionError("the values depend on where they were decoded")
    best = [math.inf] * len(environments)
    for first, turn in itertools.product(range(6), range(len(environments))):
        i = (first + turn) % len(environments)
        best[i] = min(best[i], seconds(partial(read_in, environments[i])))
    return best


def thresholds(data: Path, path: Path, codec: str, size: int = 128 * MIB) -> None:
    threads = (1, 2, 4, 8, 16)
    table(
        f"What auto's thresholds rest on: h5py reads {size // MIB} MiB of Volume with {codec} (GB/s)",
        "chunk KiB",
        "cuda",
        *(f"cpu, threads: {count}" for count in threads),
    )
    volume = workloads.volume(data, size)
    settings = [
        {"H5WARP_DEVICE": "cuda"},
        *({"H5WARP_DEVICE": "cpu", "H5WARP_THREADS": str(count)} for count in threads),
    ]
    for chunks in ((4, 64, 64), (4, 128, 128), (16, 128, 128), (16, 256, 256), (64, 256, 256)):
        write(path, replace(volume, chunks=chunks), h5warp(volume, codec))
        row(
            4 * math.prod(chunks) // 1024, *(speed(size, best) for best in time_reads(path, volume, settings))
        )


def resident(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(field))


def peak_growth(path: Path, writing: bool) -> int:
    """Touching one element puts its whole chunk through the filter, with no array of ours beside it."""
    with h5py.File(path, "r+") as file:
        dataset = file["data"]
        before = resident("VmRSS")
        if writing:
            dataset[0, 0, 0] = 0
        else:
            dataset[0, 0, 0]
    return resident("VmHWM") - before


def memory(data: Path, path: Path, codec: str, size: int = 256 * MIB) -> None:
    table(
        f"Peak memory for one chunk with {codec} (MiB)", "", "growth", "chunk", "compressed", "beyond those"
    )
    volume = workloads.volume(data, size)
    stored = write(path, replace(volume, chunks=volume.values.shape), h5warp(volume, codec))
    for name in ("read", "rewrite"):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            growth = fresh.submit(peak_growth, path, name == "rewrite").result()
        row(name, *(f"{amount / MIB:.1f}" for amount in (growth, size, stored, growth - size - stored)))
