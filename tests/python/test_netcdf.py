"""netCDF's tools, and netCDF4-python, which brings a second HDF5 into this process."""

import ctypes

import h5py
import numpy as np
import pytest
from helpers import (
    FILTER_ID,
    accuracy,
    assert_in_bound,
    assert_same_bits,
    field,
    land_mask,
    read,
    run,
    stored_size,
    user_words,
)

netCDF4 = pytest.importorskip("netCDF4")

SHAPE = (181, 361)


def write_netcdf(path, values, words=None, **options):
    with netCDF4.Dataset(path, "w") as file:
        dimensions = [file.createDimension(f"axis{i}", length) for i, length in enumerate(values.shape)]
        variable = file.createVariable("data", values.dtype, dimensions, **options)
        if words:  # netCDF4-python has no call for other people's filters.
            library = ctypes.CDLL(netCDF4._netCDF4.__file__)
            parameters = (ctypes.c_size_t(len(words)), (ctypes.c_uint * len(words))(*words))
            assert library.nc_def_var_filter(variable._grpid, variable._varid, FILTER_ID, *parameters) == 0
        variable[...] = values


def read_netcdf(path):
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        return file["data"][...]


def test_edge_padding_harms_nothing_and_costs_little(path):
    values = field(SHAPE)
    write_netcdf(path, values, accuracy(), chunksizes=SHAPE)
    size_unpadded = stored_size(path)
    write_netcdf(path, values, accuracy(), chunksizes=(64, 64))
    assert user_words(path) == accuracy()
    assert_in_bound(read_netcdf(path), values)
    assert_same_bits(read(path), read_netcdf(path))
    assert stored_size(path) < 1.05 * size_unpadded


@pytest.mark.needs("nccopy")
def test_nccopy_compresses_with_a_typed_double(path, tmp_path):
    values = field(SHAPE)
    write_netcdf(tmp_path / "plain.nc", values)
    run("nccopy", "-c", "data:64,64", "-F", "data,43217,13,0.001d", tmp_path / "plain.nc", path)
    assert user_words(path) == accuracy()
    assert_in_bound(read_netcdf(path), values)


@pytest.mark.needs("nccopy")
def test_nccopy_fails_on_an_untyped_one(path, tmp_path):
    write_netcdf(tmp_path / "plain.nc", field(SHAPE))
    result = run("nccopy", "-F", "data,43217,13,0.001", tmp_path / "plain.nc", path, check=False)
    assert result.returncode != 0
    assert "13,0.001d in netCDF" in result.stderr


@pytest.mark.needs("nccopy")
def test_nccopy_rechunks_with_the_same_settings_and_fill(path, tmp_path):
    land = land_mask(SHAPE)
    values = np.where(land, np.float32(-999.9), field(SHAPE))
    write_netcdf(tmp_path / "first.nc", values, accuracy(0.1), chunksizes=(64, 64), fill_value=-999.9)
    run("nccopy", "-c", "data:50,101", tmp_path / "first.nc", path)
    with h5py.File(path) as file:
        assert file["data"].chunks == (50, 101)
    assert user_words(path) == accuracy(0.1)
    assert_in_bound(read_netcdf(path), read_netcdf(tmp_path / "first.nc"), 0.1, kept=land)


@pytest.mark.needs("nccopy")
def test_nccopy_on_a_real_file(path, tmp_path, data):
    original = data / "files" / "orig.TS.10days.nc"
    run("nccopy", "-F", "none", original, tmp_path / "plain.nc")
    run("nccopy", "-F", "TS,43217,13,0.1d", tmp_path / "plain.nc", path)
    assert_in_bound(read(path, "TS"), read(original, "TS"), 0.1)
    assert stored_size(path, "TS") < 0.6 * stored_size(original, "TS")
