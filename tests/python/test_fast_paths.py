"""Python's shortcuts change no result, so each test here shows that one was taken."""

import os
import tracemalloc

import h5py
import numpy as np
import pytest
from cli_helpers import command, pack, store
from helpers import assert_as_h5py, field, stored_chunks

import h5warp
from h5warp.cli.contents.blocks import blocks
from h5warp.cli.contents.stored import Stored
from h5warp.cli.contents.values import Reader, write_elements
from h5warp.cli.copying import datasets
from h5warp.cli.files import workers
from h5warp.cli.planning.passes import Passes

VALUES = field()
STORAGES = {
    "ours": {"chunks": (8, 32, 40), **h5warp.Filter()},
    "plain": {},
    "shuffled": {"chunks": (8, 32, 40), "shuffle": True},
    "tiny": {"chunks": (2, 10, 35), "shuffle": True},
}


@pytest.fixture
def written(path):
    with h5py.File(path, "w") as file:
        for name, options in STORAGES.items():
            file.create_dataset(name, data=VALUES, **options)
    return path


@pytest.fixture
def dataset(written):
    with h5py.File(written) as file:
        yield file["ours"]


@pytest.fixture
def count(monkeypatch, capfd):
    """Of the direct reads, or the other lines of the log, that a call makes."""

    def lines_of(call, start="h5warp: read"):
        capfd.readouterr()
        with monkeypatch.context() as logging:
            logging.setenv("H5WARP_LOG", "1")
            call()
        return capfd.readouterr().err.count(start)

    return lines_of


def forbid(monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail(f"it took the way through {name}"))


def test_plain_keys_need_no_selection_in_python(dataset, monkeypatch):
    key, array, resident = np.s_[3, 5:40:2], h5warp.Dataset(dataset), h5warp.load(dataset)
    forbid(monkeypatch, h5warp._arrays.CompressedArray, "_select")
    assert_as_h5py(resident[key], VALUES[key])
    forbid(monkeypatch, h5warp.Dataset, "read")
    assert_as_h5py(array[key], VALUES[key])
    assert_as_h5py(h5warp.read(dataset, key), VALUES[key])
    forbid(monkeypatch, h5warp._direct.Direct, "__init__")  # The dataset has kept the first read's.
    with h5warp.accelerate():
        assert_as_h5py(dataset[key], VALUES[key])


def test_a_region_that_is_a_box_is_read_directly(file, count):
    dataset = file.create_dataset("data", data=VALUES, **STORAGES["ours"])
    assert count(lambda: h5warp.read(dataset, dataset.regionref[2:9, 10:25])) == 1


def test_conversions_are_read_directly(dataset, count):
    array = h5warp.Dataset(dataset)
    assert count(lambda: array.read_direct(np.empty(VALUES.shape, "f8"))) == 1
    with h5warp.accelerate():
        assert count(lambda: dataset.astype("f8")[2:9]) == 1


def test_a_conversion_holds_only_a_slab_of_the_stored_type(dataset, monkeypatch):
    monkeypatch.setattr(h5warp._arrays, "SLAB_BYTES", VALUES[0].nbytes)
    view = h5warp.Dataset(dataset).astype("i1")
    tracemalloc.start()
    try:
        view[...]
        assert tracemalloc.get_traced_memory()[1] < VALUES.nbytes
    finally:
        tracemalloc.stop()


def test_a_large_result_starts_with_a_cache_line(dataset, monkeypatch):
    monkeypatch.setattr(h5warp._destination, "LEAST_ALIGNED_BYTES", 1)
    results = [h5warp.read(dataset, np.s_[[0], 0, :length]) for length in range(1, 20)]
    assert {result.ctypes.data % 64 for result in results} == {0}


@pytest.mark.parametrize(
    ("name", "mode", "cache", "key", "is_ours"),
    [
        ("ours", "r", None, np.s_[3, 4], True),
        ("plain", "r", None, np.s_[3, 4], False),
        ("shuffled", "r", None, np.s_[3, 4], True),
        ("tiny", "r", None, np.s_[3, 4], False),
        ("ours", "r+", None, np.s_[3, 4], False),
        ("ours", "r+", 1000, np.s_[3, 4], True),
        ("ours", "r+", None, ..., True),
        ("shuffled", "r+", None, ..., False),
    ],
)
def test_h5py_gets_the_reads_that_its_caches_serve(written, count, name, mode, cache, key, is_ours):
    with h5py.File(written, mode, rdcc_nbytes=cache) as file:
        dataset, out = file[name], np.empty_like(VALUES[key])
        for _ in range(h5warp._direct.READS_FOR_A_HABIT):
            h5warp.read(dataset, key)
        assert count(lambda: h5warp.read(dataset, key)) == is_ours
        with h5warp.accelerate():
            assert count(lambda: dataset[key]) == count(lambda: dataset.read_direct(out, key)) == is_ours


def test_h5py_still_gets_them_once_the_dataset_has_grown(file, count, monkeypatch):
    monkeypatch.setattr(h5warp._direct, "SHAPE_SECONDS", -1)
    dataset = file.create_dataset("data", data=VALUES, maxshape=(None, 50, 70), **STORAGES["ours"])
    for _ in range(h5warp._direct.READS_FOR_A_HABIT):
        h5warp.read(dataset, (0, 0))
    dataset.resize(30, 0)
    assert count(lambda: h5warp.read(dataset, (25, 0))) == 0


def test_the_command_reads_and_writes_our_chunks_directly(file, count):
    dataset = Stored(file.create_dataset("data", (9,), "u1", **h5warp.Filter()).id)
    box, elements = np.s_[0:9,], np.ones((9, 1), "u1")
    assert count(lambda: write_elements(dataset, box, elements), "h5warp: wrote") == 1
    assert count(lambda: Reader(dataset).read(box)) == 1


def test_pack_reads_a_small_dataset_once(path, count):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=VALUES, **STORAGES["shuffled"])
    assert count(lambda: pack(path, "--tolerance", "1%")) == 1


def test_pack_judges_a_large_dataset_by_a_sample(path, monkeypatch):
    monkeypatch.setattr("h5warp.cli.planning.passes.HELD_BYTES", 50_000)
    forbid(monkeypatch, Passes, "all")
    assert "error at most 0.01" in pack(store(path, VALUES), "--tolerance", 0.01)[1]["data"]


def test_chunks_that_stay_are_not_encoded_again(path, monkeypatch):
    with h5py.File(path, "w") as file:
        file["kind"] = np.dtype("f4")  # So that HDF5 cannot copy the dataset by itself.
        stored = stored_chunks(file.create_dataset("data", data=VALUES, dtype=file["kind"], compression=1))
    forbid(monkeypatch, datasets, "write_elements")
    command("unpack", path, copy := path.with_name("copy.h5"))
    with h5py.File(copy) as file:
        assert stored_chunks(file["data"]) == stored


def test_neighbouring_chunks_of_a_sparse_dataset_are_one_block(file):
    dataset = file.create_dataset("data", (1000,), "f4", chunks=(10,))
    dataset[100:300] = dataset[700] = 1
    file.flush()
    assert list(blocks(Stored(dataset.id))) == [np.s_[100:300,], np.s_[700:710,]]


def process_of(advance):
    return os.getpid()


def test_a_folders_files_get_a_process_for_each_core(monkeypatch):
    monkeypatch.setattr(workers, "thread_limit", lambda: 2)
    results = workers.run_jobs([workers.Job("file", 1, process_of)] * 3, lambda size: None)
    assert len({process for _, process in results}) == 2
