"""Writing with a bound for each value."""

import h5py
import numpy as np
import pytest
from cli_helpers import command, faults, info, spanning, store
from helpers import assert_same_bits, read

import h5warp

LEVELS = 0.5 ** np.arange(0, 24, 2)[:, None, None]
HUMIDITY = (spanning((4, 12, 30, 40), 1, 2) * LEVELS).astype("f4")


def create(file, values, **options):
    return file.create_dataset("data", values.shape, values.dtype, **{**h5warp.Filter(), **options})


def test_each_level_keeps_its_bound_and_verify_knows_it(path):
    with h5py.File(path, "w") as file:
        dataset = create(file, HUMIDITY, chunks=(4, 1, 30, 40))
        for step, frame in enumerate(HUMIDITY):
            h5warp.write(dataset, frame, step, tolerance=1e-3 * LEVELS)
    shares = (np.abs(read(path) - HUMIDITY) / LEVELS).max(axis=(0, 2, 3))
    assert np.all((shares > 4e-4) & (shares <= 1e-3))
    assert info(path)["data"]["ratio"] > 5
    assert info(path)["data"]["loss"]["axes"] == [1]
    command("verify", path, original := store(path.with_name("original.h5"), HUMIDITY))
    with h5py.File(original, "r+") as file:
        file["data"][0, 11, 0, 0] *= 1.01
    assert "1 value beyond the bound" in faults(path, original)[0]


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "c8", "i1", "u1", ">i2", "u4", "i8", "u8"])
@pytest.mark.parametrize("seed", range(3))
def test_the_bound_holds_for_any_bits_and_rounding_again_changes_nothing(file, dtype, seed):
    rng = np.random.default_rng(seed)
    values = np.frombuffer(rng.bytes(6000 * np.dtype(dtype).itemsize), dtype).reshape(60, 100)
    reach = 20 if values.dtype.kind in "iu" else 320
    tolerance = np.minimum(10.0 ** rng.uniform(-reach, min(reach, 308), (60, 1)), 1e308) * (
        rng.random((60, 1)) < 0.9
    )
    dataset = create(file, values)
    h5warp.write(dataset, values, tolerance=tolerance)
    result = dataset[...]
    for part in (np.real, np.imag):
        is_number = np.isfinite(part(values))
        assert_same_bits(part(result)[~is_number], part(values)[~is_number])
        kind = object if values.dtype.kind in "iu" else np.longdouble
        with np.errstate(invalid="ignore"):
            errors = np.abs(part(result).astype(kind) - part(values).astype(kind))
            assert np.all((errors <= tolerance)[is_number])
    assert result.tobytes() != values.tobytes()
    if values.dtype.kind != "c" and values.dtype.kind not in "iu":
        h5warp.write(dataset, result, tolerance=tolerance)
        assert_same_bits(dataset[...], result)


def test_missing_values_stay_and_none_join_them(file):
    values = spanning((50, 60), -9, 9)
    values[0], values[1], values[2] = -1.3, 4, -9999
    dataset = create(file, values, fillvalue=-1.3)
    dataset.attrs["missing_value"] = 4
    h5warp.write(dataset, values, tolerance=np.linspace(0.1, 2, 60))
    for missing in np.float32([-1.3, 4, -9999]):
        assert np.array_equal(dataset[...] == missing, values == missing)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_filter_keeps_the_customary_fills(dtype):
    fills = np.array([-9999, -999, 999, 9999, 1e20, 9.969209968386869e36], dtype)
    assert_same_bits(h5warp.compress(fills, h5warp.Filter(keepbits=2))[...], fills)


def test_the_record_covers_every_write(path):
    with h5py.File(path, "w") as file:
        dataset = create(file, HUMIDITY[0], maxshape=(None, 30, 40))
        h5warp.write(dataset, HUMIDITY[0, :2], np.s_[[1, 7]], tolerance=[[[0.1]], [[0.2]]])
        dataset.resize(14, 0)
        h5warp.write(dataset, HUMIDITY[0, :2], np.s_[12:], tolerance=[[[0.3]], [[0.4]]])
        assert dataset.attrs["h5warp_tolerance"].tolist() == [
            0,
            0.1,
            0,
            0,
            0,
            0,
            0,
            0.2,
            0,
            0,
            0,
            0,
            0.3,
            0.4,
        ]
        h5warp.write(dataset, HUMIDITY[0], np.s_[:12], tolerance=np.abs(HUMIDITY[0]))
    assert info(path)["data"]["loss"]["tolerance"] == HUMIDITY[0].max()


def test_values_on_a_gpu(gpu, file):
    on_device = h5warp.compress(HUMIDITY, h5warp.Filter()).read(device="cuda")
    h5warp.write(dataset := create(file, HUMIDITY), on_device, tolerance=1e-3 * LEVELS)
    assert 0 < (np.abs(dataset[...] - HUMIDITY) / LEVELS).max() <= 1e-3


@pytest.mark.parametrize(
    ("options", "tolerance", "error", "cause"),
    [
        ({}, -1, ValueError, "not negative"),
        ({}, [np.nan], ValueError, "finite"),
        ({}, np.ones(7), TypeError, "cannot broadcast a tolerance"),
        (h5warp.Filter(keepbits=9), 1, ValueError, "a loss of its own"),
    ],
)
def test_bad_arguments_change_nothing(file, options, tolerance, error, cause):
    dataset = create(file, HUMIDITY, **options)
    with pytest.raises(error, match=cause):
        h5warp.write(dataset, HUMIDITY, tolerance=tolerance)
    assert (dataset.id.get_storage_size(), list(dataset.attrs)) == (0, [])
