"""What fuzzing the package's parsers has found."""

import os

import h5py
import numpy as np
import pytest
from cli_helpers import command, complaint, info, lossy_in, spanning, store, verified
from helpers import assert_as_h5py, read

import h5warp

VALUES = spanning((30, 40), 270, 290)


@pytest.mark.parametrize(
    "value", [1.5, "time", np.zeros(2), h5py.Empty("f8"), np.array(["a", "b"], h5py.string_dtype())], ids=repr
)
def test_a_list_of_dimension_scales_that_is_none(path, value):
    assert info(verified(store(path, VALUES, DIMENSION_LIST=value)))["data"]["settings"]


@pytest.mark.parametrize("name", ["h5warp_tolerance", "h5warp_tolerance_shape", "h5warp_relative_tolerance"])
def test_what_is_left_of_a_record_is_replaced(path, name):
    packed = verified(store(path, VALUES, **{name: [40]}), "--tolerance", 0.1)
    loss = info(packed)["data"]["loss"]
    assert (loss["tolerance"], loss["relative_tolerance"]) == (0.1, 0)


@pytest.mark.parametrize(
    "record",
    [
        {"h5warp_tolerance": 1j},
        {"h5warp_tolerance": -1},
        {"h5warp_tolerance": [1, 2]},
        {"h5warp_tolerance_shape": 1.5},
        {"h5warp_relative_tolerance": h5py.Empty("f8")},
    ],
    ids=str,
)
def test_a_damaged_record_is_named(path, record):
    store(path, VALUES, h5warp_loss="some", **record)
    assert "attributes that go with h5warp_loss are damaged" in complaint("info", path)


def test_a_record_without_words(path):
    store(path, VALUES, h5warp_loss=np.array(b"", "S1"), h5warp_tolerance=0.5)
    assert info(verified(path))["data"]["loss"]["tolerance"] == 0.5


@pytest.mark.parametrize("option", ["--zfp-rate", "--chunks", "--set"])
def test_two_dashes_as_a_value(option):
    assert "expected a value" in complaint("pack", "in", "out", f"{option}=--")


def test_a_scale_that_leaves_no_bound(path):
    assert not lossy_in(verified(store(path, VALUES, scale_factor=5e-324), "--tolerance", 2))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("option", ["--tolerance", "--zfp-accuracy"])
def test_limits_beyond_the_type(path, option):
    store(path, VALUES, valid_max=1e308, valid_min=-1e308, actual_range=[-1e308, 1e308])
    assert lossy_in(verified(path, option, 0.01))


def test_a_virtual_source_whose_names_are_not_utf8(path, tmp_path):
    store(tmp_path / os.fsdecode(b"\xe9t\xe9.h5"), VALUES, b"\xb0C")
    properties, space = h5py.h5p.create(h5py.h5p.DATASET_CREATE), h5py.h5s.create_simple(VALUES.shape)
    properties.set_virtual(space, b"\xe9t\xe9.h5", b"\xb0C", space)
    with h5py.File(path, "w") as file:
        h5py.h5d.create(file.id, b"data", h5py.h5t.IEEE_F32LE, space, properties)
    assert np.array_equal(read(verified(path, "--tolerance", 1)), VALUES)


def test_a_garbled_journal_costs_only_its_entries(tmp_path):
    source, target = tmp_path / "in", tmp_path / "out"
    source.mkdir()
    target.mkdir()
    store(source / "a.h5", VALUES)
    (target / ".h5warp-unfinished").write_bytes(b"7\nnull\n[[], 1]\n\x80")
    command("pack", source, target)
    assert os.listdir(target) == ["a.h5"]


@pytest.mark.filterwarnings("error")
def test_blocks_of_any_kind_of_number(file):
    dataset = file.create_dataset("data", data=VALUES, **h5warp.Filter())
    for numbers, key in {
        (True, 2.0, None, 1): np.s_[1::2],
        (1, 2**100, None, 1): np.s_[1:2],
        (12, np.uint64(2**64 - 1), None, 3): np.s_[12:15],
    }.items():
        assert_as_h5py(h5warp.read(dataset, h5py.MultiBlockSlice(*numbers)), VALUES[key])
    with pytest.raises(ValueError, match="extends beyond"):
        h5warp.read(dataset, h5py.MultiBlockSlice(np.uint64(2**64 - 1), 8, 5))


def test_a_device_number_beyond_all_bounds():
    with pytest.raises(ValueError, match="device must be"):
        h5warp.compress(VALUES, h5warp.Filter()).read(device=f"cuda:{2**32}")


@pytest.mark.parametrize("parameters", [14, "1", None, [1.5], [-1], [2**32], [[0]]], ids=repr)
def test_a_codecs_parameters_that_are_no_words(parameters):
    codec = pytest.importorskip("h5warp.integrations.zarr").Codec
    with pytest.raises(ValueError, match="list of 32-bit words"):
        codec.from_config({"parameters": parameters})
