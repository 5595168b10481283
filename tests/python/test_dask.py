"""Dask's arrays, on threads and on a cluster of local processes."""

import os
import traceback
from pathlib import Path

import h5py
import numpy as np
import pytest
from ecosystem import CHUNKS, SHAPE, damage_first_chunk, write_field
from helpers import assert_in_bound, field, read, user_words

import h5warp

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

VALUES = field(SHAPE)


@pytest.fixture(scope="module")
def client():
    """Its workers have no HDF5_PLUGIN_PATH."""
    before = dict(os.environ)
    del os.environ["HDF5_PLUGIN_PATH"]
    local = {"host": "127.0.0.1", "dashboard_address": None, "set_as_default": False}
    with distributed.Client(n_workers=2, threads_per_worker=1, preload="h5warp", **local) as started:
        os.environ.clear()  # Dask limits its workers' threads through this process's variables.
        os.environ.update(before)
        yield started


@pytest.fixture
def array(path):
    write_field(path)
    with h5py.File(path) as file:
        yield h5warp.Dataset(file["data"])


def test_dasks_chunks_follow_ours_and_all_its_selections_work(array):
    lazy = da.from_array(array, chunks="70kB")
    assert lazy.npartitions > 1
    assert all(
        length % ours == 0 for axis, ours in zip(lazy.chunks, CHUNKS, strict=True) for length in axis[:-1]
    )
    for key in (
        ...,
        np.s_[::-3, None, 7],
        np.s_[:, [40, 2, 2]],
        np.s_[3, 4, 5],
        np.s_[5:5],
        VALUES[:, 0, 0] > 284,
    ):
        assert np.array_equal(lazy[key].compute(), VALUES[key])


def test_names_are_equal_only_where_the_values_are(path):
    def name(mode="r", dataset="data"):
        with h5py.File(path, mode) as file:
            return da.from_array(h5warp.Dataset(file[dataset])).name

    write_field(path)
    with h5py.File(path, "r+") as file:
        file.copy("data", "twin")
    os.utime(path, (0, 0))
    first = name()
    assert name() == first != name(dataset="twin")
    assert name("r+") != name("r+")
    write_field(path, -VALUES)
    assert name() != first


def test_threads_store_blocks_that_share_chunks(path):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("data", SHAPE, "f4", chunks=CHUNKS, **h5warp.Filter(tolerance=1e-3))
        da.store(da.from_array(VALUES, (7, 11, 30)), h5warp.Dataset(dataset), lock=False, num_workers=4)
    assert_in_bound(read(path), VALUES)


@pytest.mark.parametrize("inline", [False, True])
def test_workers_read_on_one_thread_each(path, client, inline):
    def our_threads():
        return [name.read_text() for name in Path("/proc/self/task").glob("*/comm")].count("h5warp\n")

    values = field((64, 256, 256))
    write_field(path, values)
    with h5py.File(path) as file:
        lazy = da.from_array(h5warp.Dataset(file["data"]), (16, -1, -1), inline_array=inline)
        assert np.array_equal(client.compute(lazy).result(), values)
    assert list(client.run(our_threads).values()) == [0, 0]


def test_damage_reaches_the_client(path, client):
    write_field(path)
    damage_first_chunk(path)
    with h5py.File(path) as file, pytest.raises(h5warp.DamagedChunkError, match=r"\(0, 0, 0\)"):
        client.compute(da.from_array(h5warp.Dataset(file["data"])).sum()).result()


def test_a_cluster_cannot_store_and_is_told_the_way(file, client):
    target = h5warp.Dataset(file.create_dataset("data", data=VALUES, **h5warp.Filter()))
    with pytest.raises(TypeError) as raised:
        da.store(da.zeros(SHAPE), target, lock=False, scheduler=client)
    assert "scheduler='threads'" in "".join(traceback.format_exception(raised.value))
    assert np.array_equal(target, VALUES)


def test_a_cluster_reads_and_writes_for_xarray(path, client):
    xr = pytest.importorskip("xarray")
    pytest.importorskip("h5netcdf")
    lazy = xr.Dataset({"data": (("t", "y", "x"), da.from_array(VALUES, (8, -1, -1)))})
    with client.as_current(), pytest.importorskip("dask").config.set(scheduler=client):
        lazy.to_netcdf(path, engine="h5netcdf", encoding={"data": {**h5warp.Filter(), "chunksizes": CHUNKS}})
        with xr.open_dataset(path, engine="h5warp", chunks={}) as opened:
            assert np.array_equal(opened["data"].values, VALUES)
    assert user_words(path) == (0,)
