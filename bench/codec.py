"""The codec alone: on the GPU beside the fill limit, and on one core beside libzfp."""

import os
from pathlib import Path
from unittest import mock

import numpy as np

from bench import workloads
from bench.native import Native
from bench.report import row, speed, table, verdict
from bench.workloads import MIB, Workload

GPU_TARGETS = {workloads.volume: 1000, workloads.maps: 600, workloads.doubles: 800, workloads.awkward: 400}
OTHER_MODES_TARGET = 200
VERIFIED_SHARE = 0.7


def gpu_workloads(native: Native, data: Path, size: int = 1024 * MIB) -> None:
    table(
        f"GPU decode of {size // MIB} MiB, device to device (GB/s)",
        *("workload", "bits a value", "fill limit", "decode", "target", "with checksums", "target"),
    )
    for make, target in GPU_TARGETS.items():
        workload = make(data, size)
        decoded = np.empty_like(workload.values)
        result = native.time_gpu(workload, workloads.accuracy(workload.tolerance), decoded)
        workload.check(decoded)
        row(
            make.__name__.title(),
            f"{8 * result.stored_bytes / decoded.size:.2f}",
            speed(decoded.nbytes, result.fill_seconds),
            speed(decoded.nbytes, result.decode_seconds),
            verdict(target, decoded.nbytes / result.decode_seconds >= target * 1e9),
            speed(decoded.nbytes, result.verified_seconds),
            verdict(
                round(VERIFIED_SHARE * target),
                decoded.nbytes / result.verified_seconds >= VERIFIED_SHARE * target * 1e9,
            ),
        )


def gpu_modes(native: Native, data: Path, size: int = 256 * MIB) -> None:
    names = workloads.modes(workloads.volume(data, 2 * MIB), 3)
    table(
        f"GPU decode of {size // MIB} MiB in every mode: GB/s (bits a value); target {OTHER_MODES_TARGET}",
        *("type", "rank", *names),
    )
    for make in (workloads.volume, workloads.doubles):
        floats = make(data, size)
        for cube in (floats, workloads.as_integers(floats)):
            decoded = np.empty_like(cube.values)
            for rank in range(1, 5):
                workload = workloads.with_rank(cube, rank)
                cells = []
                for words in workloads.modes(workload, rank).values():
                    result = native.time_gpu(workload, words, decoded)
                    cell = (
                        f"{speed(size, result.decode_seconds)} ({8 * result.stored_bytes / decoded.size:.0f})"
                    )
                    cells.append(verdict(cell, size / result.decode_seconds >= OTHER_MODES_TARGET * 1e9))
                row(decoded.dtype, rank, *cells)


def one_core(native: Native, data: Path) -> None:
    def measure(name: str, workload: Workload, simd: str = "", has_targets: bool = False) -> None:
        decoded = np.empty_like(workload.values)
        with mock.patch.dict(os.environ, H5WARP_SIMD=simd):
            seconds = native.time_cpu(workload, workloads.accuracy(workload.tolerance), decoded, 30)
        workload.check(decoded)
        cells = []
        for ours, theirs, target in (
            (seconds.decode, seconds.libzfp_decode, 5),
            (seconds.encode, seconds.libzfp_encode, 3),
        ):
            times = verdict(f"{theirs / ours:.1f}", not has_targets or theirs / ours >= target)
            cells += [speed(decoded.nbytes, ours), speed(decoded.nbytes, theirs), times]
        row(name, simd or "default", *cells)

    table(
        "One core, checksums included (GB/s); Volume's targets are 5 and 3 times",
        *("workload", "SIMD", "decode", "libzfp", "times", "encode", "libzfp", "times"),
    )
    volume = workloads.volume(data, 2 * MIB)
    measure("Volume", volume, has_targets=True)
    for simd in ("avx2", "portable"):
        measure("Volume", volume, simd)
    for make in (workloads.maps, workloads.doubles, workloads.awkward):
        measure(make.__name__.title(), make(data, 4 * MIB))
    for rank in (1, 4):
        measure(f"Volume, rank {rank}", workloads.with_rank(volume, rank))
