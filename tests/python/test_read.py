"""Direct reads against h5py: selections, types and destinations."""

import re

import h5py
import numpy as np
import pytest
from helpers import (
    absolute,
    assert_as_h5py,
    assert_same_bits,
    field,
    has_compact_chunks,
    on_host,
    random_key,
    write_bfloat16,
)

import h5warp


@pytest.fixture
def create(path):
    """Gives the dataset in a file that is open read-only."""
    files = []

    def create_dataset(values, **options):
        name = path.with_name(f"{len(files)}.h5")
        with h5py.File(name, "w") as file:
            file.create_dataset("data", data=values, **options)
        files.append(h5py.File(name))
        return files[-1]["data"]

    yield create_dataset
    for file in files:
        file.close()


@pytest.fixture(params=[False, True], ids=["fast", "compact"])
def dataset(request, create):
    return create(field(), chunks=(8, 32, 40), **h5warp.Filter(tolerance=0.01, compact=request.param))


def axis_by_axis(values, key):
    """As h5py means it. NumPy would move a list's axis ahead if an integer stands apart from it."""
    if ... in (kinds := [item if item is ... else None for item in key]):
        at = kinds.index(...)
        key = (*key[:at], *[slice(None)] * (values.ndim - len(key) + 1), *key[at + 1 :])
    for axis, item in reversed(list(enumerate(key))):
        values = values[(*[slice(None)] * axis, item)]
    return values


@pytest.mark.parametrize(
    "settings",
    [
        h5warp.Filter(tolerance=0.01),
        h5warp.Filter(tolerance=0.01, compact=True),
        h5warp.Zfp(accuracy=0.01),
        {"compression": "gzip"},
    ],
    ids=["lattice", "compact", "zfp", "gzip"],
)
@pytest.mark.parametrize(
    ("shape", "chunks"),
    [
        ((100_000,), (70_000,)),
        ((300, 500), (256, 300)),
        ((50, 90, 130), (32, 64, 100)),
        ((9, 20, 30, 3), (1, 7, 16, 3)),
        ((4, 3, 5, 4, 6, 7, 9), (3, 2, 2, 3, 4, 5, 6)),
    ],
)
def test_selections_equal_h5pys(create, device, shape, chunks, settings):
    dataset = create(field(shape), chunks=chunks, **settings)
    arrays = (h5warp.Dataset(dataset, device=device), h5warp.load(dataset, device=device))
    random = np.random.default_rng(len(shape))
    for key in [..., (), -1, *(random_key(random, shape) for _ in range(25))]:
        try:
            expected = dataset[key]
        except (
            TypeError,
            ValueError,
        ) as error:  # h5py fails on some masks, and on lists that select nothing.
            assert re.search("boolean selection on 1D|hyperslab selections", str(error))  # noqa: PT017
            expected = axis_by_axis(dataset[...], key)
        assert_as_h5py(h5warp.read(dataset, key, device=device), expected)
        for array in arrays:
            assert_as_h5py(array[key], expected)


@pytest.mark.parametrize(
    "settings",
    [h5warp.Filter(), h5warp.Filter(compact=True), {"compression": "gzip"}, {}],
    ids=["ours", "compact", "gzip", "none"],
)
@pytest.mark.parametrize("chunks", [(8, 32, 40), (1, 50, 1)])
def test_lists_may_be_in_any_order_and_repeat(create, device, chunks, settings):
    values, random = field(), np.random.default_rng(0)
    dataset = create(values, chunks=chunks, **settings)
    for array in dataset, h5warp.load(dataset, device=device):
        for axis, length in enumerate(values.shape):
            for indices in random.permutation(length), random.integers(-length, length, 3 * length), [5] * 99:
                key = (*[slice(1, None, 2)] * axis, indices)
                assert_as_h5py(h5warp.read(array, key, device=device), values[key])


@pytest.mark.parametrize(
    "settings",
    [h5warp.Filter(), h5warp.Filter(compact=True), {"compression": "gzip"}, {}],
    ids=["ours", "compact", "gzip", "none"],
)
def test_a_chunk_that_small_reads_come_back_to_is_kept_decoded(create, monkeypatch, capfd, settings):
    array = h5warp.Dataset(create(field(), chunks=(8, 32, 40), **settings))
    monkeypatch.setenv("H5WARP_LOG", "1")
    for row in np.ndindex(2, 50):
        assert_same_bits(array[row], field()[row])
    assert "kept decoded" in capfd.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(
    ("key", "error"),
    [
        (20, IndexError),
        (-21, IndexError),
        ([1, 20], IndexError),
        ([20, 1], IndexError),
        ([2**63], IndexError),
        (([1], [2]), TypeError),
        (np.s_[::-1], ValueError),
        (np.s_[..., ...], ValueError),
        ((0, 0, 0, 0), ValueError),
        (1.5, TypeError),
        (None, TypeError),
        ([True, False], TypeError),
    ],
)
def test_a_bad_selection_is_refused(dataset, key, error):
    with pytest.raises(error):
        h5warp.read(dataset, key)


@pytest.mark.parametrize(
    "dtype",
    ["?", "i1", ">u2", "f2", ">f4", "f8", "c8", ">c16", "g", "S5", "i2,>f8", np.dtype("u1,f4", align=True)],
)
@pytest.mark.parametrize("settings", [h5warp.Filter(keepbits=8), {}], ids=["lattice", "unfiltered"])
def test_every_type(create, device, dtype, settings):
    values = np.zeros((20, 50), dtype)
    values[...] = field((20, 50)) % 100
    dataset = create(values, chunks=(8, 32), **settings)
    for key in (..., np.s_[3:19:2, [4, 5, 40]], (2, 3)):
        result, expected = h5warp.read(dataset, key, device=device), dataset[key]
        assert np.array_equal(on_host(result), expected)  # Padding has no value.
        assert result.dtype.newbyteorder("=") == expected.dtype.newbyteorder("=") or dtype == "S5"


def test_elements_that_are_arrays(path, device):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("data", (40, 50), ("f4", (2, 3)), chunks=(16, 16), **h5warp.Filter())
        dataset[...] = field((40, 50, 2, 3))
        assert_as_h5py(h5warp.read(dataset, np.s_[5:30:2, 7], device=device), dataset[5:30:2, 7])


def test_bfloat16_is_widened_only_for_numpy(path, device):
    bits = ((field() - 280).view("u4") >> 16).astype("u2")
    write_bfloat16(path, bits, ())
    with h5py.File(path) as file:
        for result in (
            h5warp.read(file["data"], 3, device=device),
            h5warp.load(file["data"], device=device)[3],
        ):
            if device == "cpu":
                assert_same_bits(result, file["data"][3])
            else:
                assert on_host(result).tobytes() == bits[3].tobytes()


def test_scalars_and_empty_arrays(create, device):
    for values in (np.float32(1.5), np.empty((0, 4), "f4")):
        dataset = create(values)
        for key in (..., ()):
            assert_as_h5py(h5warp.read(dataset, key, device=device), dataset[key])
            assert_as_h5py(h5warp.load(dataset, device=device)[key], dataset[key])


def test_variable_length_data_goes_through_h5py(create):
    dataset = create(np.array(["a", "bc", "def"], h5py.string_dtype()), **h5warp.Filter())
    assert list(h5warp.read(dataset, np.s_[1:])) == [b"bc", b"def"]
    for refused in (lambda: h5warp.read(dataset, device="cuda"), lambda: h5warp.load(dataset)):
        with pytest.raises(TypeError, match="variable-length"):
            refused()


@pytest.mark.parametrize("device", ["cpu", "gpu to host"], indirect=True)
@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_out_may_be_strided_and_in_either_byte_order(dataset, device, dtype):
    memory = np.full((70, 41, 8), -1, dtype)
    out = memory[::-1, 1::2, 3].T
    assert h5warp.read(dataset, np.s_[:, 9], out=out) is out
    assert np.array_equal(out, dataset[:, 9])
    assert (memory == -1).sum() == memory.size - out.size


@pytest.mark.parametrize(
    ("out", "device", "error", "message"),
    [
        (
            np.empty((50, 71), "f4"),
            None,
            ValueError,
            r"out has shape \(50, 71\), but the selection has \(50, 70\)",
        ),
        (np.empty((50, 70), "f8"), None, TypeError, "out has type float64, but the values have float32"),
        (np.empty((50, 70), "f4"), "cuda", ValueError, "out is on cpu, but device is cuda"),
        (np.broadcast_to(np.float32(0), (50, 70)), None, ValueError, "read-only"),
        (
            np.lib.stride_tricks.as_strided(np.empty(70, "f4"), (50, 70), (0, 4)),
            None,
            ValueError,
            "broadcast",
        ),
        ([0.0], None, TypeError, "must be a NumPy array.*not list"),
        (None, "gpu", ValueError, "device must be 'cpu', 'cuda' or 'cuda:N'"),
    ],
)
def test_a_wrong_destination_is_named(dataset, out, device, error, message):
    with pytest.raises(error, match=message):
        h5warp.read(dataset, 0, out=out, device=device)


@pytest.mark.parametrize("dtype", ["u2", "f4", "f8"])
def test_a_large_result_at_any_alignment(create, dtype):
    values = np.tile(field((8, 64, 1024), dtype), (1, 32, 1))
    dataset = create(values, chunks=(8, 256, 200 + 56 * (dtype != "f8")), **h5warp.Filter())
    assert_same_bits(h5warp.read(dataset), values)
    out = np.empty(values.size + 1, dtype)[1:].reshape(values.shape)
    assert_same_bits(h5warp.read(dataset, out=out), values)


def test_out_may_be_anything_with_dlpack(dataset):
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    memory = np.zeros((70, 100), "f4")
    h5warp.read(dataset, 4, out=Foreign(memory[:, ::2].T))
    assert np.array_equal(memory[:, ::2].T, dataset[4])
    with pytest.raises(TypeError, match="out has type int32"):
        h5warp.read(dataset, 4, out=Foreign(np.empty((50, 70), "i4")))


def test_a_resident_array_outlives_its_file(dataset, device):
    expected, stored = dataset[...], dataset.id.get_storage_size()
    resident = h5warp.load(dataset, device=device)
    dataset.file.close()
    assert (resident.shape, resident.dtype, resident.stored_nbytes) == (
        expected.shape,
        expected.dtype,
        stored,
    )
    assert_as_h5py(resident[3:9, :, 7], expected[3:9, :, 7])
    assert_same_bits(np.asarray(resident), expected)


@pytest.mark.parametrize("kind", [h5warp.load, h5warp.Dataset])
def test_gather(dataset, device, kind):
    array = kind(dataset, device=device)
    corners = np.random.default_rng(1).integers(0, (11, 35, 38), (40, 3))
    expected = np.stack([dataset[z : z + 10, y : y + 16, x : x + 33] for z, y, x in corners])
    assert_as_h5py(array.gather(corners, (10, 16, 33)), expected)
    assert array.gather([], (10, 16, 33)).shape == (0, 10, 16, 33)
    with pytest.raises(ValueError, match="box 1 goes beyond the array's length of 50 along axis 1"):
        array.gather([(0, 0, 0), (0, 35, 0)], (10, 16, 33))
    for corners in ([(0, -1, 0)], [(0, 0)], [(0.5, 0, 0)]):
        with pytest.raises(ValueError, match="corners"):
            array.gather(corners, (1, 1, 1))


def bytes_read_by(work):
    def total():
        with open("/proc/self/io") as counters:
            return int(counters.readline().split()[1])

    before = total()
    work()
    return total() - before


@pytest.mark.parametrize(
    "words", [absolute(), (11, 0, 1076887552), (11, 0, 1078198272)], ids=["lattice", "zfp", "verbatim"]
)
def test_only_the_blocks_touched_are_read(create, device, words):
    dataset = create(
        field((128, 128, 256)), chunks=(128, 128, 256), compression=43217, compression_opts=words
    )
    array = h5warp.Dataset(dataset, device=device)
    array[0, 0, 0]
    for key, share in (((77, 30, 200), 0.03), (77, 0.1), (np.s_[::100], 0.2), (np.s_[[3, 4, 120], 5:9], 0.1)):
        assert bytes_read_by(lambda key=key: array[key]) < share * dataset.id.get_storage_size()
        assert_as_h5py(array[key], dataset[key])


def test_only_the_compact_tiles_touched_are_read(create, device):
    dataset = create(
        field((128, 128, 256)), chunks=(128, 128, 256), **h5warp.Filter(tolerance=1e-3, compact=True)
    )
    assert has_compact_chunks(dataset)
    array = h5warp.Dataset(dataset, device=device)
    array[0, 0, 0]
    for key, tiles in (((77, 30, 200), 1), (77, 16), (np.s_[:, 100, 100], 4), (np.s_[[3, 4, 120], 5:9], 8)):
        assert (
            bytes_read_by(lambda key=key: array[key]) < (1.2 * tiles + 1) / 64 * dataset.id.get_storage_size()
        )
        assert_as_h5py(array[key], dataset[key])
