"""Drivers, GPUs and storage that this machine lacks, through stand-ins for NVIDIA's software."""

import os
import re
from pathlib import Path

import pytest
from helpers import run, run_python
from paths import ROOT

from h5warp import _native
from h5warp.cli.commands import doctor

BUILD = _native.describe_cuda_build()
needs_cuda = pytest.mark.skipif(not BUILD, reason="needs a build with CUDA")
pytestmark = pytest.mark.needs("cc")


def library(folder, name, source):
    """Gives the environment in which it is found."""
    (folder / "fake.c").write_text(source)
    run("cc", "-shared", "-fPIC", f"-Wl,-soname,{name}", folder / "fake.c", "-o", folder / name)
    return {"LD_LIBRARY_PATH": os.pathsep.join([str(folder), os.environ.get("LD_LIBRARY_PATH", "")])}


def doctor_says(**environment):
    script = """
from h5warp.cli import main
from h5warp.cli.commands import doctor
doctor.PROBES = ()
main(["doctor"])
"""
    output = run_python(script, PATH="", **environment).stdout
    return dict(line.split(maxsplit=1) for line in output.splitlines())


@needs_cuda
@pytest.mark.parametrize(("number", "version"), [(11080, "11.8"), (12040, "12.4")])
def test_a_driver_that_is_too_old_is_called_that(tmp_path, number, version):
    built = re.match(r"(\d+)\.\d+", BUILD)
    if number // 1000 >= int(built[1]):
        pytest.skip("that driver will do")
    source = f"int cuDriverGetVersion(int* version) {{ *version = {number}; return 0; }}"
    said = doctor_says(**library(tmp_path, "libcuda.so.1", source))
    needed = {"12": "driver 525 or later", "13": "driver 580 or later"}[built[1]]
    assert f"too old: it supports CUDA {version}, " in said["GPU"]
    assert f"built with CUDA {built[0]}, which needs {needed}" in said["GPU"]
    assert ("CUDA 12 build" in said["GPU"]) == (version == "12.4")
    assert needed in said["CUDA"]


@needs_cuda
def test_a_library_that_is_no_driver_is_not_called_old(tmp_path):
    assert "not a working NVIDIA driver" in doctor_says(**library(tmp_path, "libcuda.so.1", "int x;"))["GPU"]


CUFILE = """
#include <stdio.h>
typedef struct { int error, cuda_error; } Status;
Status cuFileDriverOpen(void) { fputs("started", stderr); return (Status){%d, 0}; }
%s
void cuFileHandleRegister(void) {}
void cuFileHandleDeregister(void) {}
void cuFileRead(void) {}
"""
OLD = "Status cuFileDriverGetProperties(int* words) { words[6] = %d; return (Status){0, 0}; }"
NEW = "Status cuFileDriverGetP2PFlags(int kind, int* flags) { *flags = %d; return (Status){kind != 4, 0}; }"
OFFERS = OLD % (1 << 11)
ASKS = '{"properties": {\n  // Through the kernel.\n  "use_pci_p2pdma" :\ttrue }}'
DECLINES = '{"properties": {\n  // "use_pci_p2pdma": true,\n  "use_pci_p2pdma": false }}'


@pytest.mark.skipif(Path("/proc/driver/nvidia-fs").exists(), reason="needs a machine without nvidia-fs")
@pytest.mark.parametrize(
    ("settings", "variable", "error", "answer", "route"),
    [
        (ASKS, "", 0, OFFERS, "P2PDMA"),
        (ASKS, "", 5026, NEW % 1, "P2PDMA"),
        (DECLINES, "true", 0, OFFERS, "P2PDMA"),
        (ASKS, "", 0, OLD % 2, "P2PDMA refused"),
        (ASKS, "", 0, NEW % 4, "P2PDMA refused"),
        (ASKS, "", 5001, OFFERS, "will not start"),
        (ASKS, "false", 0, OFFERS, "not set up"),
        (DECLINES, "", 0, OFFERS, "not set up"),
        (None, "", 0, OFFERS, "not set up"),
    ],
)
def test_p2pdma_is_used_if_asked_for_and_offered(tmp_path, settings, variable, error, answer, route):
    if settings:
        (tmp_path / "cufile.json").write_text(settings)
    result = run_python(
        "from h5warp.cli.commands import doctor; print(doctor.storage_verdict(), end='')",
        CUFILE_ENV_PATH_JSON=str(tmp_path / "cufile.json"),
        CUFILE_USE_PCIP2PDMA=variable,
        **library(tmp_path, "libcufile.so.0", CUFILE % (error, answer)),
    )
    assert result.stdout == doctor.STORAGE_ROUTES[route]
    assert ("started" in result.stderr) == (route != "not set up")


def test_doctor_names_the_filters_libraries_and_those_to_install(monkeypatch):
    monkeypatch.setattr(_native, "OTHER_FILTERS", [1, 2, 3, 32004, 32026])
    built, missing = doctor.filters_verdict().split(". Without")
    assert all(name in built and name not in missing for name in ("libdeflate", "LZ4", "c-blosc2"))
    assert "install libzstd-dev, libaec-dev," in missing
    assert "zstd" not in built


@pytest.mark.needs("cmake")
@pytest.mark.parametrize(
    ("gpu", "known", "expected"),
    [
        ("8.6", (50, 75, 86, 90), "86: native code for sm_86, and PTX for sm_86 and later"),
        ("12.0", (50, 75, 86, 90), "90-virtual: PTX for sm_90 and later"),
        ("13.0", (75, 100, 120, 110), "120-virtual: PTX for sm_120 and later"),
        ("7.0", (50, 70, 75, 90), "90: native code for sm_90, and PTX for sm_90 and later"),
        ("No devices were found", (75, 90), "90: native code for sm_90, and PTX for sm_90 and later"),
    ],
)
def test_a_source_build_suits_the_gpu_and_nvcc(tmp_path, gpu, known, expected):
    for name, output in ("nvidia-smi", gpu), ("nvcc", "\n".join(f"compute_{each}" for each in known)):
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{output}'\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "choose.cmake").write_text(f"""
        include("{ROOT}/cmake/GpuArchitectures.cmake")
        choose_gpu_architecture(chosen nvcc)
        describe_gpu_architectures(words ${{chosen}})
        message("${{chosen}}: ${{words}}")""")
    path = os.pathsep.join([str(tmp_path), os.environ["PATH"]])
    assert run("cmake", "-P", tmp_path / "choose.cmake", PATH=path).stderr == expected + "\n"
