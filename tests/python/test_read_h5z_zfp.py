"""Direct reads of H5Z-ZFP's files give what that plugin gives, and do not need it."""

import h5py
import numpy as np
import pytest
from helpers import (
    assert_as_h5py,
    assert_same_bits,
    datasets,
    field,
    flipped,
    random_key,
    read,
    replace_chunk,
    run_python,
    stored_chunk,
)

import h5warp

hdf5plugin = pytest.importorskip("hdf5plugin")

MODES = [
    {},
    {"rate": 0.3},
    {"rate": 9.5},
    {"rate": 65},
    {"precision": 1},
    {"precision": 17},
    {"accuracy": 1e-3},
    {"accuracy": 1e-310},
    {"accuracy": 1e250},
    {"minbits": 16, "maxbits": 300, "maxprec": 22, "minexp": -40},
    {"minbits": 1, "maxbits": 16657, "maxprec": 20, "minexp": -5},
    {"minbits": 1, "maxbits": 16658, "maxprec": 64, "minexp": -2000},
    {"reversible": True},
]


def write_theirs(path, values, mode=MODES[6], **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=values, **hdf5plugin.Zfp(**mode), **options)


@pytest.fixture
def assert_read_directly(capfd, monkeypatch, device):
    def check(dataset, key=...):
        monkeypatch.setenv("H5WARP_LOG", "1")
        result = h5warp.read(dataset, key, device=device)
        assert not result.size or "from zfp streams" in capfd.readouterr().err
        assert_as_h5py(result, dataset[key])

    return check


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8", "u4", "u8"])
@pytest.mark.parametrize(
    "chunks", [(1, 1, 2, 1), (1, 10, 1, 21), (1, 7, 9, 13), (5, 6, 7, 30), (1, 1, 1, 30)]
)
def test_every_mode_type_and_rank(path, assert_read_directly, chunks, dtype):
    values = (1000 * field((6, 10, 11, 30), "f8")).astype(dtype)[..., : 3 if max(chunks) == 2 else None]
    for mode in MODES:
        write_theirs(path, values, mode, chunks=chunks)
        with h5py.File(path) as file:
            assert_read_directly(file["data"])


@pytest.mark.parametrize("mode", ["r", "r+"])
@pytest.mark.parametrize("fletcher32", [False, True])
def test_selections_with_unwritten_and_unfiltered_chunks(path, assert_read_directly, mode, fletcher32):
    values, random = field((40, 50, 70)), np.random.default_rng(0)
    options = {"chunks": (16, 20, 32), "fillvalue": -5, "fletcher32": fletcher32}
    with h5py.File(path, "w", userblock_size=512) as file:
        dataset = file.create_dataset("data", values.shape, "f4", **options, **hdf5plugin.Zfp(accuracy=0.1))
        dataset[18:, 5:] = values[18:, 5:]
    with h5py.File(path, "r+") as file:
        file["data"].id.write_direct_chunk((16, 0, 0), values[:16, :20, :32].tobytes(), filter_mask=3)
    with h5py.File(path, mode) as file:
        for _ in range(30):
            assert_read_directly(file["data"], random_key(random, values.shape))


def test_resident_arrays_stay_compressed(path, device):
    write_theirs(path, field((64, 64, 64)), chunks=(32, 32, 32))
    with h5py.File(path) as file:
        array, size = h5warp.load(file["data"], device=device), file["data"].id.get_storage_size()
    assert size < array.stored_nbytes < 1.1 * size
    assert_as_h5py(array[3:50, 7], read(path)[3:50, 7])


@pytest.mark.parametrize(
    ("dtype", "mode"),
    [(">f4", {"reversible": True}), ("f4", {"minbits": 8, "maxbits": 900, "maxprec": 64, "minexp": -1075})],
)
def test_what_our_codec_cannot_express_goes_through_their_plugin(path, device, dtype, mode):
    write_theirs(path, field(dtype=dtype), mode)
    with h5py.File(path) as file:
        assert_as_h5py(h5warp.read(file["data"], device=device), read(path))


def test_writes_go_through_their_plugin(path):
    write_theirs(path, np.zeros((20, 50, 70), "f4"), {"reversible": True})
    with h5py.File(path, "r+") as file:
        h5warp.write(file["data"], field())
    assert_same_bits(read(path), field())


@pytest.mark.parametrize(
    ("fletcher32", "harm", "cause"),
    [
        (False, lambda chunk: chunk[:-1], "blocks do not end"),
        (False, lambda chunk: chunk + b"\1" * 8, "blocks do not end"),
        (True, lambda chunk: flipped(chunk, 100), "checksum"),
    ],
)
def test_damage_is_named(path, device, fletcher32, harm, cause):
    write_theirs(path, field(), chunks=(10, 50, 70), fletcher32=fletcher32)
    replace_chunk(path, harm(stored_chunk(path)))
    with h5py.File(path) as file, pytest.raises(h5warp.DamagedChunkError, match=rf"\(0, 0, 0\).*{cause}"):
        h5warp.read(file["data"], device=device)


def test_their_own_files_without_their_plugin(data, tmp_path, device):
    files = sorted(set((data / "h5z-zfp").glob("*.h5")) - {data / "h5z-zfp" / "test_zfp_110xxx.h5"})
    expected = {f"{path}:{name}": values for path in files for name, values in datasets(path).items()}
    assert sum(name.endswith("compressed") for name in expected) == 8
    np.savez(tmp_path / "expected.npz", **expected)
    script = """
        import sys, h5py, h5warp, helpers, numpy
        assert not h5py.h5z.filter_avail(32013)
        for place, values in numpy.load(sys.argv[1]).items():
            path, name = place.split(":")
            with h5py.File(path) as file:
                helpers.assert_as_h5py(h5warp.read(file[name], device=sys.argv[2]), values)
    """
    run_python(script, tmp_path / "expected.npz", device)


def test_a_newer_codec_is_refused(data):
    with (
        h5py.File(data / "h5z-zfp" / "test_zfp_110xxx.h5") as file,
        pytest.raises(OSError, match="version 7 of"),
    ):
        h5warp.read(file["compressed"])
