"""Files of other programs: netCDF-3, MATLAB, NCO."""

import ctypes

import h5py
import numpy as np
import pytest
from cli_helpers import (
    complaint,
    faults,
    info,
    netcdf_text,
    open_netcdf,
    spanning,
    start,
    verified,
)
from helpers import FILTER_ID, field, read, run

from h5warp.cli.contents import hdf5


def write_classic(path, kind="NETCDF3_CLASSIC"):
    with open_netcdf(path, "w", format=kind) as file:
        file.setncatts({"title": "Klima über Köln".encode("latin-1"), "weights": np.float32([1, 2])})
        for name, length in {"time": None, "y": 50, "x": 70, "letters": 4}.items():
            file.createDimension(name, length)
        file.createVariable("time", "f8", "time")[:] = np.arange(20)
        file.createVariable("tas", "f4", ("time", "y", "x"), fill_value=-5)[:] = field()
        file.createVariable("x", "i2", ("y", "x"))[:] = 100 * field()[0]
        file["x"].scale_factor = 0.01
        file.createVariable("names", "S1", ("y", "letters"))[:] = b"a"
        file.createVariable("level", "i4")[...] = 850
    return path


@pytest.mark.needs("ncdump")
@pytest.mark.usefixtures("each_size")
@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
def test_netcdf3_becomes_netcdf4(path, kind):
    packed = verified(write_classic(path, kind))
    assert netcdf_text(packed) == netcdf_text(path)
    assert (info(packed)["tas"]["chunks"], info(packed)["tas"]["settings"]["mode"]) == (
        [1, 50, 70],
        "lossless",
    )
    packed = verified(path, "--tolerance", "0.1%")
    with open_netcdf(path, "a") as file:
        file["tas"][19, 3, 4] += 1
    assert "/tas: 1 value beyond the bound" in faults(packed, path)[0]


def test_a_fill_value_of_another_type_keeps_its_meaning(path):
    pytest.importorskip("netCDF4")
    scipy_io = pytest.importorskip("scipy.io")
    with scipy_io.netcdf_file(path, "w") as file:
        file.createDimension("x", 50_000)
        variable = file.createVariable("u", "h", ("x",))
        variable[:], variable._FillValue = np.arange(50_000) % 7, np.float64("nan")
    with open_netcdf(verified(path)) as file:
        assert (file.data_model, np.isnan(file["u"]._FillValue)) == ("NETCDF4", True)


def test_netcdf3_that_is_cut_short_or_lacks_its_package(path):
    write_classic(path)
    out = path.with_name("out.nc")
    assert (
        "pip install netCDF4"
        in start("pack", path, out, before="import sys; sys.modules['netCDF4'] = None").communicate()[1]
    )
    path.write_bytes(path.read_bytes()[:-8])
    assert "is damaged or incomplete" in complaint("pack", path, out)
    assert not out.exists()


def test_a_matlab_cell_array(path):
    """Its fill value refers to an object that may come later in the file."""
    cells = [spanning((30, 40), 0, 1, seed).astype("f8") for seed in range(3)]
    with h5py.File(path, "w", userblock_size=512) as file:
        empty = file.create_dataset("#refs#/a", data=np.zeros(2, "u8"))
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        hdf5.call(
            "H5Pset_fill_value",
            properties,
            h5py.h5t.STD_REF_OBJ,
            ctypes.byref(ctypes.c_uint64(hdf5.address_of(empty.id))),
        )
        trials = file["again"] = file.create_dataset(
            "trials", (4, 1), h5py.ref_dtype, chunks=(1, 1), dcpl=properties
        )
        for row, values in enumerate(cells):
            trials[row, 0] = file.create_dataset(f"#refs#/{row}", data=values).ref
    with h5py.File(verified(path)) as file:
        assert np.array_equal([file[cell][...] for cell in file["trials"][:3, 0]], cells)
        assert file[file["trials"][3, 0]].name == "/#refs#/a"
        assert file["#refs#/0"].chunks


@pytest.mark.skipif(h5py.version.hdf5_version_tuple < (1, 12), reason="HDF5 1.10 reads them")
def test_references_in_a_file_with_short_addresses_are_refused(path):
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_sizes(4, 4)
    with h5py.File(h5py.h5f.create(bytes(path), fcpl=creation)) as file:
        file["image"] = field()
    packed = verified(path)
    with h5py.File(path, "a") as file, h5py.File(packed, "a") as other:
        file.attrs["to"], other.attrs["to"] = file["image"].ref, h5py.Reference()
    assert "4-byte addresses" in complaint("pack", path, path.with_name("out.h5"))
    assert "4-byte addresses" in faults(packed, path)[0]
    assert not path.with_name("out.h5").exists()


@pytest.mark.needs("ncks")
def test_nco_copies_and_averages_a_packed_file(path):
    with open_netcdf(path, "w") as file:
        axes = [
            file.createDimension(name, length) for name, length in {"time": None, "y": 40, "x": 50}.items()
        ]
        for seed, name in enumerate("uvw"):
            file.createVariable(name, "f4", axes)[:] = spanning((6, 40, 50), 0, 30, seed)
    packed = verified(path, "--tolerance", "0.1%")
    for program in ("ncks", "ncra"):
        run(program, packed, result := path.with_name(f"{program}.nc"))
        for name in "uvw":
            expected = read(packed, name) if program == "ncks" else read(packed, name).mean(0, keepdims=True)
            assert np.abs(read(result, name) - expected).max() <= 0.031


def test_the_one_word_that_nco_passes_on_is_lossless(path, capfd):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=field(), compression=FILTER_ID, compression_opts=(1,))
    assert "storing losslessly" in capfd.readouterr().err
    assert np.array_equal(read(path), field())
    assert info(path)["data"]["settings"]["mode"] == "lossless"
