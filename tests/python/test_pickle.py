"""A Dataset in another process."""

import io
import os
import pickle

import h5py
import numpy as np
import pytest
from ecosystem import SHAPE, write_field
from helpers import assert_as_h5py, field, run_python

import h5warp

VALUES = field(SHAPE)


def pickled(path, name="data", **options):
    with h5py.File(path) as file:
        return pickle.dumps(h5warp.Dataset(file[name], **options))


def test_a_relative_path_survives_a_change_of_folder(path, monkeypatch):
    write_field(path)
    monkeypatch.chdir(path.parent)
    with h5py.File(path.name) as file:
        os.mkdir("elsewhere")
        os.chdir("elsewhere")
        write_field(path.name, -VALUES)
        text = pickle.dumps(h5warp.Dataset(file["data"])).hex()
    script = "import pickle, sys; print(pickle.loads(bytes.fromhex(sys.argv[1]))[3, 4, 5].item())"
    assert float(run_python(script, text, HDF5_PLUGIN_PATH="").stdout) == VALUES[3, 4, 5]


def test_a_copy_does_all_that_the_original_does(path, device):
    write_field(path, VALUES.astype(">f4"))
    text = pickled(path, device=device)
    expected = VALUES.astype(">f4")
    assert_as_h5py(pickle.loads(text)[2, ::3], expected[2, ::3])
    assert_as_h5py(pickle.loads(text).gather([(1, 2, 3)], (1, 1, 9)), expected[None, 1:2, 2:3, 3:12])
    assert_as_h5py(h5warp.load(pickle.loads(text))[...], expected)
    used = pickle.loads(text)
    assert (used.shape, used.dtype, used.device[:3]) == (SHAPE, ">f4", device[:3])
    assert_as_h5py(pickle.loads(pickle.dumps(used))[0], expected[0])
    with pytest.raises(ValueError, match="read-only"):
        pickle.loads(text)[0] = 0


def test_strings_and_datasets_behind_links_pickle(path, tmp_path):
    write_field(tmp_path / "other.h5")
    with h5py.File(path, "w") as file:
        file["group/names"] = ["ab", "cde"]
        file["linked"] = h5py.ExternalLink("other.h5", "data")
    assert pickle.loads(pickled(path, "group/names"))[1] == b"cde"
    assert np.array_equal(pickle.loads(pickled(path, "linked")), VALUES)


def test_a_copy_opens_the_file_as_the_original_did(path):
    write_field(path)
    with h5py.File(path, locking=False) as file:
        assert np.array_equal(pickle.loads(pickle.dumps(h5warp.Dataset(file["data"]))), VALUES)


def test_a_copy_holds_the_file_only_from_its_first_use_to_its_end(path):
    write_field(path)
    copy = pickle.loads(pickled(path))
    moved = path.rename(path.with_name("moved.h5"))
    copy = pickle.loads(pickle.dumps(copy))
    with pytest.raises(FileNotFoundError, match=path.name):
        copy[0]
    moved.rename(path)
    assert np.array_equal(copy, VALUES)
    del copy
    h5py.File(path, "r+").close()


def test_a_changed_file_is_refused(path):
    write_field(path)
    os.utime(path, (0, 0))  # The clock may not tick before the change.
    text = pickled(path)
    with h5py.File(path, "r+") as file:
        file.attrs["edited"] = True
    with pytest.raises(OSError, match="has changed since"):
        pickle.loads(text)[0]


def test_what_no_other_process_could_read_is_refused_at_once(path):
    def refused(file, cause):
        with file, pytest.raises(TypeError, match=cause):
            pickle.dumps(h5warp.Dataset(file["data"]))

    write_field(path)
    refused(h5py.File(path, "r+"), "open for writing")
    refused(h5py.File(io.BytesIO(path.read_bytes())), "driver 'fileobj'")
    file = h5py.File(path)
    path.unlink()
    write_field(path)
    refused(file, "deleted or replaced")
