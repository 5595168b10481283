"""Our values equal H5Z-ZFP's."""

import h5py
import numpy as np
import pytest
from helpers import absolute, accuracy, assert_same_bits, datasets, double, field, read, round_trip

hdf5plugin = pytest.importorskip("hdf5plugin")


def settings(tolerance):
    """Ours and theirs."""
    return [
        ((11, *double(9.5)), {"rate": 9.5}),
        ((12, 17), {"precision": 17}),
        (accuracy(tolerance), {"accuracy": tolerance}),
        ((14, 16, 300, 22, 2**32 - 40), {"minbits": 16, "maxbits": 300, "maxprec": 22, "minexp": -40}),
        ((15,), {"reversible": True}),
    ]


def assert_same_values(path, values, chunks):
    for ours, theirs in settings(1e-3 * float(np.ptp(values))):
        with h5py.File(path, "w") as file:
            file.create_dataset("data", data=values, chunks=chunks, **hdf5plugin.Zfp(**theirs))
        expected = read(path)
        assert_same_bits(round_trip(path, values, ours, chunks=chunks), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("chunks", [(1, 1, 1, 30), (1, 10, 1, 21), (1, 7, 9, 13), (5, 6, 7, 30)])
def test_in_every_mode_and_rank(path, chunks, dtype):
    assert_same_values(path, field((6, 10, 11, 30), dtype), chunks)


def test_the_errors_have_libzfps_bias_and_the_lattices_none(path):
    """As docs/modes.md says. A bias is the mean error at one place of the blocks."""
    values, tolerance = field((32, 64, 64), "f8"), 0.001
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=values, chunks=values.shape, **hdf5plugin.Zfp(accuracy=tolerance))
    decoded = read(path), *(round_trip(path, values, mode(tolerance)) for mode in (accuracy, absolute))
    errors = [(each - values) / tolerance for each in decoded]
    theirs, ours, lattices = (each.reshape(8, 4, 16, 4, 16, 4).mean((0, 2, 4)) for each in errors)
    assert_same_bits(ours, theirs)
    assert 0.12 < np.abs(ours).max() < 0.14
    assert 2.8 < np.abs(ours).max() / errors[1].std() < 3.4
    assert abs(ours.mean()) < 0.003
    assert np.abs(lattices).max() < 0.1 * errors[2].std()


@pytest.mark.parametrize(
    "name", ["cesm_ts", "convection_u", "nbody_density", "pressure2d", "vorticity", "wrf_katrina_u"]
)
def test_on_real_arrays(path, data, name):
    values = read(data / "arrays" / f"{name}.h5")
    assert_same_values(path, values, values.shape)


@pytest.mark.parametrize("name", ["test_zfp_le.h5", "test_zfp_054.h5", "test_zfp_110050.h5"])
def test_on_its_own_test_files(path, data, name):
    arrays = [values for values in datasets(data / "h5z-zfp" / name).values() if values.dtype.kind == "f"]
    assert arrays
    for values in arrays:
        assert_same_values(path, values, (256,))
