"""Each limit, at it and just past it."""

import os

import h5py
import numpy as np
import pytest
from helpers import assert_as_h5py, assert_same_bits, double, field, moved_to, round_trip, run_python, write

import h5warp

MOST_CHUNK_BYTES = 4000 << 20
LOSSLESS = pytest.mark.parametrize("settings", [h5warp.Filter(), h5warp.Zfp(reversible=True)], ids=repr)


@LOSSLESS
@pytest.mark.parametrize("dtype", ["u1", "f4", "c16"])
def test_the_bytes_of_a_chunk(file, settings, dtype):
    most = MOST_CHUNK_BYTES // np.dtype(dtype).itemsize
    for call in [
        lambda n: file.create_dataset(None, (n,), dtype, chunks=(n,), **settings),
        lambda n: settings.max_size((n,), dtype),
        lambda n: h5warp.budget_sizes((n,), dtype, settings, chunks=(n,)),
    ]:
        call(most)
        with pytest.raises(ValueError, match="a chunk may hold at most 4000 MiB"):
            call(most + 1)
    assert MOST_CHUNK_BYTES < settings.max_size((most,), dtype) < 2**32 - 4  # With room for fletcher32.


@pytest.mark.parametrize("chunks", [(2**32 + 1,), (2**32, 2**32), (2**63, 2), (2,) * 64])
def test_a_chunks_size_does_not_wrap_around(chunks):
    with pytest.raises(ValueError, match="a chunk may hold at most 4000 MiB"):
        h5warp.Filter().max_size(chunks, "u1")


def test_a_chunk_has_an_element():
    assert h5warp.compress(np.float32([3]), h5warp.Filter(), chunks=(1,))[0] == 3
    with pytest.raises(ValueError, match="at least one element"):
        h5warp.compress(np.float32([3]), h5warp.Filter(), chunks=(0,))


@pytest.mark.skipif(os.environ.get("H5WARP_LARGE") != "1", reason="needs 13 GiB and H5WARP_LARGE=1")
@pytest.mark.parametrize(
    ("settings", "dtype", "shape", "noise"),
    [
        (h5warp.Filter(), "u1", (MOST_CHUNK_BYTES,), 4),
        (h5warp.Filter(), "u1", (4000, 1024, 1024), 256),
        (h5warp.Zfp(reversible=True), "i4", (1000, 1024, 1024), 4),
    ],
    ids=["most elements", "verbatim", "zfp"],
)
def test_the_largest_chunk_is_written_and_read(path, settings, dtype, shape, noise):
    period = np.random.default_rng(3).integers(noise, size=2**24 + 1, dtype=dtype)  # No divisor of 2^32.
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("data", shape, dtype, chunks=shape, **settings)
        h5warp.write(dataset, np.resize(period, shape))
    with h5py.File(path) as file:
        tail = np.arange(-(2**20), 0) + file["data"].size
        end = h5warp.read(file["data"], np.s_[-(2**20) :] if len(shape) == 1 else -1)
        assert_as_h5py(end, period[tail % period.size].reshape(end.shape))
        whole = file["data"][...].reshape(-1)
    path.unlink()
    for first in range(0, whole.size, period.size):
        assert np.array_equal(whole[first : first + period.size], period[: whole.size - first])


@LOSSLESS
def test_hdf5s_32_axes(path, device, settings):
    shape, chunks = (
        (3, 1, 1, 2) * 4 + (1, 1, 1, 1) * 3 + (1, 3, 1, 9),
        (2, 1, 1, 2) * 4 + (1,) * 13 + (2, 1, 8),
    )
    values = np.arange(np.prod(shape), dtype="f4").reshape(shape)
    with h5py.File(path, "w") as file:
        h5warp.write(
            file.create_dataset("data", shape, "f4", chunks=chunks, **settings), moved_to(device, values)
        )
        with pytest.raises(ValueError, match=r"(?i)dimensionality is too large"):
            file.create_dataset("more", (*shape, 1), "f4", chunks=(*chunks, 1), **settings)
    with h5py.File(path) as file:
        assert_same_bits(file["data"][...], values)
        assert_as_h5py(h5warp.read(file["data"], np.s_[1:, ..., ::2], device=device), values[1:, ..., ::2])


def test_an_array_in_memory_has_as_many_axes_as_numpy_allows():
    axes = 64 if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else 32
    values = field((4, 5, 6)).reshape(4, *[1] * (axes - 3), 5, 6)
    assert_same_bits(h5warp.compress(values, h5warp.Filter())[1:], values[1:])


def test_the_length_of_an_axis(path, device):
    """Positions far beyond 2^32, in the longest axis that h5py can index."""
    length = 2**62
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("data", (length,), "u1", chunks=(100,), **h5warp.Filter())
        h5warp.write(dataset, np.arange(150, dtype="u1"), np.s_[-150:])
    with h5py.File(path) as file:
        assert_same_bits(file["data"][-150:], np.arange(150, dtype="u1"))
        assert_as_h5py(h5warp.read(file["data"], np.s_[-150:], device=device), np.arange(150, dtype="u1"))
        assert_as_h5py(h5warp.read(file["data"], [0, length - 1], device=device), np.uint8([0, 149]))


def test_the_number_of_chunks(file):
    def create(*shape):
        return file.create_dataset(None, shape, "u1", chunks=(1, 1), fillvalue=7, **h5warp.Filter())

    assert h5warp.read(create(2**32 - 1, 2**32 + 1), (-1, -1)) == 7
    with pytest.raises(ValueError, match=r"2\^64 chunks"):
        h5warp.read(create(2**32, 2**32), (-1, -1))
    with pytest.raises(ValueError, match=r"2\^64 bytes"):
        h5warp.budget_sizes((2**32, 2**32), "u1", h5warp.Filter())


@pytest.mark.parametrize(
    ("at", "past", "cause"),
    [
        ((3, 1), (3, 0), "from 1 to 52"),
        ((3, 52), (3, 53), "from 1 to 52"),
        ((2, *double(2.0**-1022)), (2, *double(2.0**-1023)), "not subnormal"),
        ((2, *double(np.finfo("f8").max)), (2, *double(np.inf)), "finite"),
        ((11, *double(64)), (11, *double(64.01)), "at most 64"),
        ((12, 64), (12, 65), "from 1 to 64"),
        ((14, 1, 12, 64, 0), (14, 1, 11, 64, 0), "needs at least 12"),
        ((14, 16658, 16658, 64, 0), (14, 16659, 16659, 64, 0), "from 0 to 16658"),
        ((14, 1, 900, 64, 1023), (14, 1, 900, 64, 1024), "from -1074 to 1023"),
        ((14, 1, 900, 64, 0, *double(5)), (14, 1, 900, 64, 0, *double(5), 0), "6 with a value to keep"),
    ],
)
def test_settings(path, at, past, cause):
    values = field((8, 9, 10), "f8")
    assert np.isfinite(round_trip(path, values, at)).all()
    with pytest.raises(ValueError, match=cause):
        write(path, values, past)


@pytest.mark.parametrize(
    ("text", "is_ignored"), [("2147483647", False), ("2147483648", True), ("0", True), ("-1", True)]
)
def test_the_cap_on_threads(text, is_ignored):
    script = """
        import h5warp, os
        limit = h5warp._native.thread_limit()
        del os.environ["H5WARP_THREADS"]
        assert limit == h5warp._native.thread_limit()
    """
    warning = f"h5warp: ignoring H5WARP_THREADS={text}: it must be a whole number, at least 1\n"
    assert run_python(script, H5WARP_THREADS=text).stderr == warning * is_ignored


def test_a_process_that_can_start_no_thread_works_alone(path):
    script = """
        import ctypes, h5py, h5warp, helpers, os, sys
        libc, attributes = ctypes.CDLL(None), ctypes.create_string_buffer(256)
        libc.pthread_attr_init(attributes)
        libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(2**60))
        assert libc.pthread_setattr_default_np(attributes) == 0
        threads, values = len(os.listdir("/proc/self/task")), helpers.field((40, 100, 100))
        with h5py.File(sys.argv[1], "w") as file:
            dataset = file.create_dataset("data", values.shape, "f4", chunks=values.shape, **h5warp.Filter())
            h5warp.write(dataset, values)
            assert (h5warp.read(dataset) == values).all() and (dataset[...] == values).all()
        assert len(os.listdir("/proc/self/task")) == threads
    """
    run_python(script, path)


def test_more_datasets_than_the_process_may_have_descriptors(path):
    with h5py.File(path, "w") as file:
        for number in range(100):
            file.create_dataset(str(number), data=np.full(50, number), **h5warp.Filter())
    script = """
        import h5py, h5warp, resource, sys
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
        arrays = {int(name): h5warp.Dataset(dataset) for name, dataset in h5py.File(sys.argv[1]).items()}
        assert all(array[7] == number for number, array in arrays.items())
        open(sys.argv[1]).close()
    """
    assert run_python(script, path, H5WARP_LOG="1").stderr.count("from the file") == 100


def test_a_process_with_no_descriptor_left_reads_through_hdf5(path):
    write(path, field(), ())
    script = """
        import h5py, h5warp, helpers, resource, sys
        dataset, values = h5py.File(sys.argv[1])["data"], helpers.field()
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
        assert (h5warp.read(dataset) == values).all()
    """
    assert "from HDF5" in run_python(script, path, H5WARP_LOG="1").stderr
