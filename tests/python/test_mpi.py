"""Several ranks and one file, under a parallel HDF5."""

import os
import re

import numpy as np
import pytest
from ecosystem import LOCAL_MPI, require_c_library
from helpers import read, run, stored_size, user_words
from paths import BUILD

POSITIONS = np.arange(1500 * 1000).reshape(1500, 1000)


@pytest.fixture
def mpirun(tmp_path, monkeypatch):
    require_c_library("hdf5-openmpi", "mpirun")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def launch(ranks, program, *arguments, **environment):
        command = ("mpirun", "--bind-to", "none", "-n", ranks, BUILD / "h5examples" / program, *arguments)
        return run(*command, **LOCAL_MPI, **environment)

    return launch


def test_the_example_writes_the_same_on_any_number_of_ranks(mpirun):
    """Of four, one has no planes."""
    volumes = []
    for ranks in (1, 4):
        result = mpirun(ranks, "with_mpi", HDF5_PLUGIN_PATH="")
        assert "HDF5" not in result.stderr
        volumes.append(read("with_mpi.h5", "temperature"))
        assert stored_size("with_mpi.h5", "temperature") < volumes[-1].nbytes / 5
    z, y, x = np.indices(volumes[0].shape)
    assert (
        np.abs(volumes[0] - (280 + 10 * np.sin(0.03 * (x + z)) * np.cos(0.02 * y)).astype("f4")).max()
        <= 0.001
    )
    assert np.array_equal(*volumes)


@pytest.mark.parametrize("case", ["uneven", "interleaved", "converted", "plugin", "reread"])
def test_ranks_write_together(mpirun, path, case):
    assert "HDF5" not in mpirun(3, "mpi_cases", case, path).stderr
    assert user_words(path) == ()
    assert np.array_equal(read(path), POSITIONS)


def test_a_rank_with_a_bad_selection_fails_alone(mpirun, path):
    assert "goes beyond the array's length" in mpirun(3, "mpi_cases", "wrong", path).stdout
    assert np.array_equal(read(path), np.where(POSITIONS // 500_000 == 1, -1, POSITIONS))


def test_one_rank_alone_writes_a_dataset_without_filters(mpirun, path):
    mpirun(3, "mpi_cases", "unfiltered", path)
    assert np.array_equal(read(path), POSITIONS)


def test_one_rank_alone_reads_with_its_share_of_the_threads(mpirun, path):
    mpirun(3, "mpi_cases", "uneven", path)
    log = mpirun(3, "mpi_cases", "read", path, H5WARP_LOG="1").stderr
    (threads,) = re.findall(r"read 6000000 bytes .* threads: (\d+)", log)
    assert int(threads) <= max(os.cpu_count() // 3, 1)
