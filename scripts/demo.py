"""Compresses a field, reads it back on the GPU if there is one, and says how that went."""

import argparse
import contextlib
import math
import os
import re
import struct
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from numpy.typing import NDArray

H5WARP = 43217
ABSOLUTE_BOUND = 2
MOST_ELEMENTS = 1 << 26
CHUNK_ELEMENTS = 1 << 21
HUGE = 1e15  # Undeclared fills start here.


@dataclass
class Field:
    name: str
    values: NDArray[Any]
    fill: float | None = None

    def is_ordinary(self) -> NDArray[np.bool_]:
        ordinary: NDArray[np.bool_] = np.abs(self.values) < HUGE
        return ordinary if self.fill is None else ordinary & (self.values != self.fill)


def simulate(side: int = 256, frames: int = 256) -> Field:
    """Drops fall on a pond, and the wave equation spreads their ripples."""
    random = np.random.default_rng(0)
    y, x = np.ogrid[:side, :side]
    height, velocity = np.zeros((2, side, side), np.float32)
    film = np.empty((frames, side, side), np.float32)
    for frame in range(frames):
        if frame % 16 == 0:
            drop_y, drop_x = random.uniform(20, side - 20, 2)
            height += np.exp(-((y - drop_y) ** 2 + (x - drop_x) ** 2) / 40)
        neighbours = sum(np.roll(height, step, axis) for step in (-1, 1) for axis in (0, 1))
        velocity += 0.4 * (neighbours - 4 * height)
        height += velocity
        film[frame] = height
    return Field("simulated ripples", film)


def fitting_box(shape: tuple[int, ...], elements: int) -> tuple[int, ...]:
    """Halves the longest axis until the box is small enough."""
    box = list(shape)
    while math.prod(box) > elements:
        longest = max(box)
        box[box.index(longest)] = math.ceil(longest / 2)
    return tuple(box)


def load(path: Path, name: str | None) -> Field:
    if not path.exists():
        sys.exit(f"{path} does not exist")
    if not h5py.is_hdf5(path):
        sys.exit(f"{path} is not an HDF5 or netCDF-4 file (nccopy -k nc4 converts older netCDF)")
    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        items = [file.get(key) for key in ([name] if name else names)]
        datasets = [item for item in items if isinstance(item, h5py.Dataset) and item.shape and item.size]
        floats = [dataset for dataset in datasets if dataset.dtype.str[1:] in ("f4", "f8")]
        if not floats:
            sys.exit(f"{path} has no float32 or float64 dataset" + (f" named {name}" if name else ""))
        dataset = max(floats, key=lambda candidate: candidate.size)
        box = fitting_box(dataset.shape, MOST_ELEMENTS)
        fill = np.ravel(dataset.attrs.get("_FillValue", dataset.fillvalue))[0]
        title = dataset.name if box == dataset.shape else f"a corner of {dataset.name}"
        return Field(title, dataset[tuple(map(slice, box))], float(fill) or None)


@contextlib.contextmanager
def plugin_log() -> Iterator[IO[str]]:
    with tempfile.TemporaryFile("w+") as log:
        stderr = os.dup(2)
        os.dup2(log.fileno(), 2)
        os.environ["H5WARP_LOG"] = "1"
        try:
            yield log
        finally:
            del os.environ["H5WARP_LOG"]
            os.dup2(stderr, 2)
            os.close(stderr)


def choose_device(path: Path) -> str:
    """Reads one chunk, on the GPU unless that fails or H5WARP_DEVICE is set, and says where that was."""
    devices = [os.environ["H5WARP_DEVICE"]] if os.environ.get("H5WARP_DEVICE") else ["cuda", "cpu"]
    with plugin_log() as log, h5py.File(path) as file:
        for device in devices:
            os.environ["H5WARP_DEVICE"] = device
            with contextlib.suppress(OSError):
                file["field"][(0,) * file["field"].ndim]
                break
        log.seek(0)
        text = log.read()
    place = re.search(r"bytes on (.*): ", text)
    if not place:
        sys.exit(text.strip())
    reason = re.search(r"asks for a GPU, but (.*);", text)
    return place[1] + (f"; no GPU: {reason[1]}" if reason else "")


def demonstrate(field: Field, tolerance: float | None, path: Path) -> None:
    values, ordinary = field.values, field.is_ordinary()
    if not ordinary.any():
        sys.exit(f"{field.name} holds nothing but fill values")
    if tolerance is None:
        tolerance = 1e-3 * (float(np.ptp(values[ordinary])) or 1)

    start = time.perf_counter()
    with h5py.File(path, "w") as file:
        words = (ABSOLUTE_BOUND, *struct.unpack("<II", struct.pack("<d", tolerance)))
        chunks = fitting_box(values.shape, CHUNK_ELEMENTS)
        options = {
            "chunks": chunks,
            "fillvalue": field.fill,
            "compression": H5WARP,
            "compression_opts": words,
        }
        file.create_dataset("field", data=values, **options)
    write_seconds = time.perf_counter() - start

    device = choose_device(path)
    with h5py.File(path) as file:
        start = time.perf_counter()
        decoded = file["field"][...]
        read_seconds = time.perf_counter() - start
        stored = file["field"].id.get_storage_size()

    error = np.abs(decoded[ordinary].astype(np.float64) - values[ordinary]).max()
    shape = " x ".join(map(str, values.shape))
    print(f"field          {field.name}: {shape} {values.dtype.name}, {values.nbytes / 1e6:.1f} MB")
    print(f"tolerance      {tolerance:.3g}")
    print(f"ratio          {values.nbytes / stored:.2f}")
    print(f"largest error  {error:.3g}")
    print(f"write          {values.nbytes / write_seconds / 1e9:.2f} GB/s through h5py")
    print(f"read           {values.nbytes / read_seconds / 1e9:.2f} GB/s through h5py")
    print(f"device         {device}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="HDF5 or netCDF-4; it is only read")
    parser.add_argument("dataset", nargs="?", help="default: the largest of floats")
    parser.add_argument("--tolerance", type=float, help="default: a thousandth of the field's range")
    arguments = parser.parse_args()
    try:
        field = load(arguments.file, arguments.dataset) if arguments.file else simulate()
        with tempfile.TemporaryDirectory() as scratch:
            demonstrate(field, arguments.tolerance, Path(scratch) / "demo.h5")
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
