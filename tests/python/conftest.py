import os
import shutil

import pytest
from paths import DATA, PLUGINS

# Before any copy of HDF5 is loaded. It is all that a user has to set.
os.environ["HDF5_PLUGIN_PATH"] = str(PLUGINS)
for name in ("H5WARP_DEVICE", "H5WARP_LOG", "H5WARP_SIMD", "H5WARP_THREADS"):
    os.environ.pop(name, None)


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(program): skips the test unless that program is installed")
    if not any(PLUGINS.glob("libh5warp*")):
        raise pytest.UsageError(f"{PLUGINS} has no plugin; scripts/test builds it")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        if not shutil.which(marker.args[0]):
            pytest.skip(f"needs {marker.args[0]}")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.h5"


@pytest.fixture
def data():
    if not (DATA / "arrays").is_dir():
        pytest.skip("needs the real data; H5WARP_DATA names its folder")
    return DATA
