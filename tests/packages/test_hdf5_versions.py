"""One plugin, the wheel's, in three versions of HDF5. Each reads what all have written."""

import json
import sys

import pytest
from installing import HERE, pip_install, run, wheel_for

# The version's first numbers, and the h5py that brings it. That of Debian 12 and Ubuntu 24.04 has 1.10.
VERSIONS = {"1.10": None, "1.14": "h5py==3.15.1", "2": "h5py==3.16.0"}
SYSTEM_PYTHON = "/usr/bin/python3"
ROUTES = ("filter", "direct")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("versions")


@pytest.fixture(scope="module")
def exchange(packages, folder):
    """Runs exchange.py in a version, and checks that it is that version and that plugin."""
    pythons = {version: sys.executable if h5py else SYSTEM_PYTHON for version, h5py in VERSIONS.items()}
    system = run("sh", "-c", f"{SYSTEM_PYTHON} -c 'import h5py; print(h5py.version.hdf5_version)' || true")
    if not system.startswith("1.10.") or not wheel_for(SYSTEM_PYTHON, packages):
        del pythons["1.10"]
    for version, python in pythons.items():
        wanted = filter(None, (wheel_for(python, packages), VERSIONS[version]))
        pip_install(python, "--no-deps", "--target", folder / version, *wanted)
    plugins = folder / "2/h5warp/plugin"

    def exchange(version, action, route, *paths):
        if version not in pythons:
            pytest.skip(f"needs HDF5 1.10 in the h5py of {SYSTEM_PYTHON}, and a wheel for that Python")
        command = (pythons[version], HERE / "exchange.py", action, route, *paths)
        output = run(*command, PYTHONPATH=folder / version, HDF5_PLUGIN_PATH=plugins)
        report = json.loads(output.splitlines()[-1])
        assert ".".join(map(str, report["hdf5"])).startswith(version + ".")
        assert report["plugins"] == ([str(plugins / "libh5warp.so")] if route == "filter" else [])
        return report["results"]

    exchange.versions = list(pythons)
    return exchange


@pytest.fixture(scope="module")
def files(exchange, folder):
    paths = []
    for version in exchange.versions:
        for route in ROUTES:
            # The last word is the file's format.
            paths += [folder / f"{version}-{route}-{oldest}.h5" for oldest in ("earliest", "v110")]
            exchange(version, "write", route, *paths[-2:])
    return paths


@pytest.fixture(scope="module")
def expected(exchange, files):
    (result,) = exchange("2", "read", "filter", files[-1]).values()
    return result


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("version", VERSIONS)
def test_it_finds_the_same_chunks_and_values_in_every_file(exchange, files, expected, version, route):
    assert exchange(version, "read", route, *files) == {str(path): expected for path in files}
