"""HDF5's own tools, which have another version of the library than h5py has."""

import h5py
import numpy as np
import pytest
from helpers import (
    absolute,
    accuracy,
    assert_in_bound,
    assert_same_bits,
    compact,
    datasets,
    each_codec,
    field,
    flipped,
    read,
    repack_filter,
    replace_chunk,
    run,
    stored_chunk,
    stored_size,
    user_words,
    write,
)

pytestmark = [pytest.mark.needs("h5repack"), pytest.mark.needs("h5dump")]


@pytest.fixture
def plain(tmp_path):
    with h5py.File(tmp_path / "plain.h5", "w") as file:
        file["data"] = field()
        file["ids"] = np.random.default_rng(6).integers(-(2**31), 2**31, 5000, "i4")
        file["counts"] = np.arange(5000, dtype=">i8") * 7
        file["names"] = np.array([f"name {i}" for i in range(500)], h5py.string_dtype())
    return tmp_path / "plain.h5"


@each_codec
def test_h5repack_writes_the_bytes_that_h5py_writes(path, plain, tmp_path, bound):
    run("h5repack", "-l", "data:CHUNK=20x50x70", "-f", "data:" + repack_filter(bound()), plain, path)
    write(tmp_path / "h5py.h5", field(), bound())
    assert stored_chunk(path) == stored_chunk(tmp_path / "h5py.h5")


@each_codec
def test_h5dump_reads_what_h5py_wrote(path, tmp_path, bound):
    write(path, field(), bound(), chunks=(8, 32, 32))
    run("h5dump", "-d", "data", "-b", "LE", "-o", tmp_path / "dump", path)
    assert (tmp_path / "dump").read_bytes() == read(path).tobytes()


@each_codec
def test_repacking_a_whole_file_changes_only_floats(path, plain, bound):
    run("h5repack", "-f", repack_filter(bound(8)), plain, path)
    assert all(user_words(path, name) == bound(8) for name in ("data", "ids", "counts"))
    assert_in_bound(read(path), field(), 8)
    for name in ("ids", "counts", "names"):
        assert np.array_equal(read(path, name), read(plain, name))
    assert stored_size(path, "counts") < stored_size(plain, "counts") / 2


@pytest.mark.parametrize("words", [absolute(), (3, 12), (0,), compact(), (203, 12), accuracy(), (15,)])
def test_rechunking_keeps_the_settings(path, tmp_path, words):
    write(tmp_path / "first.h5", field(), words)
    run("h5repack", "-l", "CHUNK=7x9x33", tmp_path / "first.h5", path)
    with h5py.File(path) as file:
        assert file["data"].chunks == (7, 9, 33)
    assert user_words(path) == words
    assert_in_bound(read(path), read(tmp_path / "first.h5"), 0.001 if words[0] == 13 else 0)


def test_h5repack_can_remove_the_filter(path, tmp_path):
    write(tmp_path / "first.h5", field(), accuracy())
    run("h5repack", "-f", "NONE", tmp_path / "first.h5", path)
    assert stored_size(path) == field().nbytes
    assert_same_bits(read(path), read(tmp_path / "first.h5"))


def test_h5repack_hides_a_refusal_so_we_print_it(path, plain):
    result = run("h5repack", "-f", "data:UD=43217,0,3,13,0.001,0", plain, path, check=False)
    assert "0.001 is spelled 13,3539053052,1062232653" in result.stderr
    assert_same_bits(read(path), field())


def test_h5dump_fails_on_damage(path):
    write(path, field(), accuracy())
    replace_chunk(path, flipped(stored_chunk(path), 5000))
    result = run("h5dump", "-d", "data", path, check=False)
    assert result.returncode != 0
    assert "h5warp: damaged chunk" in result.stderr


@pytest.mark.parametrize(
    "name",
    ["files/moving7_0010.cpu0000.h5", "files/ci_test_file.nc", "files/orig.TS.10days.nc", "h5z-zfp/mesh.h5"],
)
def test_repacking_real_files(path, data, name):
    original = datasets(data / name)
    for words in ((0,), absolute(), compact(), (15,), accuracy()):
        run("h5repack", "-f", repack_filter(words), data / name, path)
        repacked = datasets(path)
        assert repacked.keys() == original.keys()
        assert user_words(path, max(original, key=lambda key: original[key].nbytes)) == words
        for key, values in original.items():
            if words[0] in (2, 13, 202) and values.dtype.kind == "f" and values.size:
                assert_in_bound(repacked[key], values)
            else:
                assert np.array_equal(repacked[key], values)
