"""What is particular to a GPU in reading other filters: who decodes, in how much memory, and nvCOMP."""

import ctypes
import os
import re
import zlib

import h5py
import numpy as np
import pytest
from helpers import assert_as_h5py, field, run_python

import h5warp

PLANES = field((600, 64, 100))


def write_gzip(path, values, compress=lambda data, _: zlib.compress(data, 1)):
    """A row to a chunk."""
    with h5py.File(path, "w") as file:
        options = {"chunks": (1, *values.shape[1:]), "compression": "gzip", "shuffle": True}
        dataset = file.create_dataset("data", values.shape, values.dtype, **options)
        for number, row in enumerate(values):
            planes = row.view("u1").reshape(-1, values.itemsize).T.tobytes()
            dataset.id.write_direct_chunk((number, *[0] * row.ndim), bytes(compress(planes, number)))
    return h5py.File(path)["data"]


@pytest.fixture
def decoded(gpu, monkeypatch, capfd):
    """Gives what the log says of the last read's chunks."""
    monkeypatch.setenv("H5WARP_LOG", "1")
    return lambda: re.findall(r"decoding (\d+) chunks of .*? on (.*), with buffers", capfd.readouterr().err)[
        -1
    ]


@pytest.mark.parametrize("writer", ["zlib_ng.zlib_ng", "deflate"])
def test_streams_of_other_writers(path, device, monkeypatch, writer):
    module = pytest.importorskip(writer)
    monkeypatch.setenv("H5WARP_OTHER_FILTERS", "gpu")

    def compress(data, number):
        if writer == "deflate":
            return module.zlib_compress(data, 1 + number % 12)
        stream = module.compressobj(number % 10, strategy=number // 10)
        return stream.compress(data) + stream.flush()

    values = PLANES.reshape(50, -1)
    assert_as_h5py(h5warp.read(write_gzip(path, values, compress), device=device), values)


def test_the_cpu_takes_few_chunks_and_the_gpu_many(path, decoded, monkeypatch):
    monkeypatch.setenv("H5WARP_THREADS", "1")
    dataset = write_gzip(path, PLANES)
    assert_as_h5py(h5warp.read(dataset, 5, device="cuda"), PLANES[5])
    assert decoded() == ("1", "1 thread of the CPU")
    assert_as_h5py(h5warp.read(dataset, device="cuda"), PLANES)
    assert decoded() == ("600", "the GPU")


@pytest.mark.parametrize("choice", ["gpu", "both", "cpu"])
def test_buffers_stay_within_their_limit(path, decoded, monkeypatch, choice):
    monkeypatch.setenv("H5WARP_OTHER_FILTERS", choice)
    monkeypatch.setenv("H5WARP_BUFFERS", "4M")
    dataset = write_gzip(path, PLANES)
    h5warp.empty_pool()
    values = h5warp.read(dataset, device="cuda")
    assert (0 < h5warp.empty_pool() <= 4 << 20) == (choice != "cpu")
    assert_as_h5py(values, PLANES)
    where = decoded()[1]
    assert ("GPU" in where, "CPU" in where) == (choice != "cpu", choice != "gpu")


def test_a_loaded_array_stays_compressed(path, decoded):
    dataset = write_gzip(path, PLANES)
    resident = h5warp.load(dataset, device="cuda")
    assert resident.stored_nbytes == dataset.id.get_storage_size() < PLANES.nbytes
    assert_as_h5py(resident[[7, 2, 7], ::9], PLANES[[7, 2, 7], ::9])
    assert decoded()[1] == "the GPU"
    assert_as_h5py(resident.read(device="cpu"), PLANES)


def test_crops_decode_each_chunk_once(path, device, monkeypatch, capfd):
    monkeypatch.setenv("H5WARP_OTHER_FILTERS", "gpu")
    monkeypatch.setenv("H5WARP_LOG", "1")
    values = PLANES.reshape(3, -1, 100)
    corners = np.random.default_rng(0).integers((2, 12000, 90), size=(500, 3))
    crops = h5warp.Dataset(write_gzip(path, values), device=device).gather(corners, (2, 5, 7))
    assert_as_h5py(crops, np.array([values[z : z + 2, y : y + 5, x : x + 7] for z, y, x in corners]))
    assert set(re.findall(r"decoding (\d+) chunks", capfd.readouterr().err)) <= {"3"}


def test_a_chunk_of_over_100_mb(path, decoded, monkeypatch):
    monkeypatch.setenv("H5WARP_OTHER_FILTERS", "gpu")
    values = np.tile(PLANES.reshape(1, -1), 8)
    assert_as_h5py(h5warp.read(write_gzip(path, values), device="cuda"), values)
    assert decoded() == ("1", "the GPU")


@pytest.mark.parametrize("checksum", [False, True])
def test_nvcomp_decodes_zstd_only_when_asked(path, decoded, monkeypatch, checksum):
    hdf5plugin = pytest.importorskip("hdf5plugin")
    try:
        ctypes.CDLL("libnvcomp.so.5")
    except OSError:
        pytest.skip("needs nvCOMP 5")
    monkeypatch.setenv("H5WARP_OTHER_FILTERS", "gpu")
    with h5py.File(path, "w") as file:
        options = {"chunks": (7, 40, 70), "shuffle": True, "fletcher32": checksum, **hdf5plugin.Zstd()}
        file.create_dataset("data", data=PLANES, **options)
    with h5py.File(path) as file:
        assert_as_h5py(h5warp.read(file["data"], device="cuda"), PLANES)
        assert "GPU" not in decoded()[1]
        monkeypatch.setenv("H5WARP_NVCOMP", "1")
        assert_as_h5py(h5warp.read(file["data"], np.s_[3:, 5:], device="cuda"), PLANES[3:, 5:])
        assert decoded()[1] == "the GPU"
        resident = h5warp.load(file["data"], device="cuda")
    monkeypatch.delenv("H5WARP_NVCOMP")
    assert resident.stored_nbytes < PLANES.nbytes
    assert_as_h5py(resident[...], PLANES)


@pytest.mark.usefixtures("gpu")
def test_without_nvcomp_there_is_one_warning(path, tmp_path):
    hdf5plugin = pytest.importorskip("hdf5plugin")
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=PLANES[:9], **hdf5plugin.Zstd())
    (tmp_path / "libnvcomp.so.5").write_text("It hides any that is installed.")
    script = """
        import h5py, h5warp, hdf5plugin, helpers, sys
        dataset = h5py.File(sys.argv[1])["data"]
        for _ in range(2):
            helpers.assert_as_h5py(h5warp.read(dataset, device="cuda"), dataset[...])
    """
    search = f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    result = run_python(script, path, H5WARP_NVCOMP="1", LD_LIBRARY_PATH=search)
    assert result.stderr.count("the CPU decodes zstd") == 1
