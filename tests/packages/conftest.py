import sys
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--packages", type=Path, help="the folder of the wheels and the sdist")
    parser.addoption("--python", action="append", help="each that has a wheel; default: this one")
    parser.addoption("--release", action="store_true", help="they are scripts/release's")


def pytest_configure(config):
    config.addinivalue_line("markers", "release: only scripts/release runs it")


def pytest_generate_tests(metafunc):
    if "interpreter" in metafunc.fixturenames:
        metafunc.parametrize("interpreter", metafunc.config.getoption("python") or [sys.executable])


def pytest_collection_modifyitems(config, items):
    if not config.getoption("release"):
        items[:] = [item for item in items if not item.get_closest_marker("release")]


@pytest.fixture(scope="session")
def packages(pytestconfig):
    return pytestconfig.getoption("packages").resolve()


@pytest.fixture(scope="session")
def sdist(packages):
    (path,) = packages.glob("h5warp-*.tar.gz")
    return path


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
