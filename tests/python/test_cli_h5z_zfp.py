"""The command on files that H5Z-ZFP wrote."""

import shutil

import h5py
import numpy as np
import pytest
from cli_helpers import attempt, command, complaint, pack, start
from helpers import assert_same_bits, datasets, field, read, replace_chunk, stored_chunk, stored_size

hdf5plugin = pytest.importorskip("hdf5plugin")

NO_PLUGIN = "import sys; sys.modules['hdf5plugin'] = None"


@pytest.mark.parametrize(
    ("mode", "words"),
    [
        ({"rate": 6.5}, "zfp, 6.5 bits a value"),
        ({"rate": 40}, "chunks left raw"),
        ({"precision": 17}, "zfp, 17 bit planes"),
        ({"accuracy": 0.3}, "zfp, error at most 0.25"),
        ({"minbits": 16, "maxbits": 300, "maxprec": 22, "minexp": -40}, "zfp, 16 to 300 bits a block"),
        ({"reversible": True}, "zfp, lossless"),
    ],
)
@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_keep_zfp_changes_no_value_and_hardly_the_size(path, mode, words, dtype):
    values = (1000 * field((40, 50, 70))).astype(dtype)
    with h5py.File(path, "w") as file:
        options = {"chunks": (16, 32, 32), "fillvalue": -5, **hdf5plugin.Zfp(**mode)}
        file.create_dataset("data", values.shape, dtype, **options)[18:] = values[18:]
        file["plain"] = values.astype("f8")
    packed, rows = pack(path, "--keep-zfp", "--tolerance", 2)
    assert_same_bits(read(packed), read(path))
    assert 8 * (stored_size(packed) - stored_size(path)) / (32 * 64 * 96) < 0.3  # Bits a value.
    assert words in rows["data"]
    assert "error at most 2" in rows["plain"]
    command("verify", packed, path)


def test_keep_zfp_leaves_an_unfiltered_chunk_as_it_is(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=field(), chunks=(10, 50, 70), **hdf5plugin.Zfp(rate=2))
    with h5py.File(path, "r+") as file:
        file["data"].id.write_direct_chunk((0, 0, 0), field()[:10].tobytes(), filter_mask=1)
    assert_same_bits(read(pack(path, "--keep-zfp")[0]), np.concatenate([field()[:10], read(path)[10:]]))


def test_keep_zfp_packs_unsigned_integers_losslessly(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=(1000 * field()).astype("u4"), **hdf5plugin.Zfp(precision=25))
    packed, rows = pack(path, "--keep-zfp", "--tolerance", 100, "--integers")
    assert_same_bits(read(packed), read(path))
    assert "blocks cannot be kept" in rows["data"]


def test_another_lossy_mode_says_that_errors_add_up(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=field(), **hdf5plugin.Zfp(rate=8))
    assert "on top of any loss in H5Z-ZFP" in pack(path, "--tolerance", 0.1)[1]["data"]


@pytest.mark.parametrize("name", ["test_zfp_030235.h5", "test_zfp_be.h5"])
def test_their_own_files_need_no_plugin(data, tmp_path, name):
    source, target = data / "h5z-zfp" / name, tmp_path / name
    process = start("pack", "--keep-zfp", source, target, before=NO_PLUGIN)
    assert "H5Z-ZFP's blocks" in process.communicate()[0]
    for key, values in datasets(source).items():
        assert_same_bits(read(target, key), values)


def test_a_newer_codec_is_named_with_or_without_their_plugin(data, tmp_path):
    source = shutil.copy(data / "h5z-zfp" / "test_zfp_110xxx.h5", tmp_path)
    assert "version 7 of zfp's codec" in complaint("pack", "--keep-zfp", source, tmp_path / "new.h5")
    assert "version 7 of" in start("pack", source, tmp_path / "new.h5", before=NO_PLUGIN).communicate()[1]
    assert not (tmp_path / "new.h5").exists()


def test_damage_is_named_and_not_packed(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=field(), chunks=(10, 50, 70), **hdf5plugin.Zfp(accuracy=0.1))
    replace_chunk(path, stored_chunk(path)[:-9])
    assert "[0:10, 0:50, 0:70] is damaged" in start("verify", path, before=NO_PLUGIN).communicate()[0]
    assert "damaged chunk" in attempt("pack", "--keep-zfp", path, path.with_name("new.h5")).err
    assert not path.with_name("new.h5").exists()
