"""Prints each figure of docs/performance.md beside its peer or limit."""

import argparse
import os
import tempfile
from pathlib import Path

import h5py

from bench import codec, through_h5py
from bench.native import Native

GPU_SECTIONS = ("gpu", "modes", "devices", "thresholds")
SECTIONS = (*GPU_SECTIONS, "cpu", "h5py", "size", "memory")


def processor_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), "unknown")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that has arrays/vorticity.h5 and the others")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    arguments = parser.parse_args()
    data = arguments.data
    if not (data / "arrays" / "vorticity.h5").exists():
        parser.error(f"{data} has no arrays/vorticity.h5; docs/performance.md lists the data")

    plugins = arguments.build.resolve() / "plugin"
    h5py.h5pl.prepend(bytes(plugins))
    os.environ["HDF5_PLUGIN_PATH"] = str(plugins)  # For child processes.
    native = Native(arguments.build.resolve())
    gpu = native.gpu_name()
    print(f"{processor_name()}, {len(os.sched_getaffinity(0))} cores; {gpu or 'no GPU'}; ", end="")
    print(f"h5py {h5py.__version__}, HDF5 {h5py.version.hdf5_version}")

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "bench.h5"
        sections = {
            "gpu": lambda: codec.gpu_workloads(native, data),
            "modes": lambda: codec.gpu_modes(native, data),
            "devices": lambda: through_h5py.devices(data, path),
            "thresholds": lambda: through_h5py.thresholds(data, path),
            "cpu": lambda: codec.one_core(native, data),
            "h5py": lambda: through_h5py.against_h5z_zfp(data, path),
            "size": lambda: through_h5py.corpus_size(data, path),
            "memory": lambda: through_h5py.memory(data, path),
        }
        for name in arguments.only:
            if name in GPU_SECTIONS and not gpu:
                print(f"\nSkipped {name}: it needs a GPU and a build with CUDA.")
            else:
                sections[name]()


if __name__ == "__main__":
    main()
