"""The examples and the demo, as their readers run them."""

import re
import sys

import h5py
import numpy as np
import pytest
from helpers import field, land_mask, run
from paths import BUILD, ROOT

DEMO = (sys.executable, ROOT / "scripts" / "demo.py")


def figure(name, output):
    return float(re.search(name + r" +([\d.e+-]+)", output)[1])


@pytest.mark.parametrize(
    "command",
    [(BUILD / "h5examples" / "write_and_read",), (sys.executable, ROOT / "h5examples" / "masked_field.py")],
    ids=["c", "python"],
)
def test_example(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    output = run(*command).stdout
    assert figure("ratio", output) > 2
    assert 0 < figure("largest error", output) <= 0.001


def test_demo_on_its_own_simulation():
    output = run(*DEMO).stdout
    assert figure("ratio", output) > 2
    assert 0 < figure("largest error", output) <= figure("tolerance", output)
    assert figure("read", output) > 0
    assert re.search(r"device +(cpu \(|cuda:0)", output)


def test_demo_finds_the_largest_field_and_leaves_its_fill_out_of_the_range(path):
    values = field()
    with h5py.File(path, "w") as file:
        file["small"] = values[0]
        file["group/sea"] = np.where(land_mask(values.shape), np.float32(-999), values)
        file["group/sea"].attrs["_FillValue"] = np.float32(-999)
    output = run(*DEMO, path).stdout
    assert "group/sea" in output
    assert figure("tolerance", output) == pytest.approx(0.02, rel=0.05)


def test_demo_names_what_is_wrong_with_a_file(path):
    def complaint(*arguments):
        result = run(*DEMO, *arguments, check=False)
        assert result.returncode == 1
        assert "Traceback" not in result.stderr
        return result.stderr

    assert "does not exist" in complaint(path)
    path.write_bytes(b"CDF\x01" + bytes(100))
    assert "is not an HDF5" in complaint(path)
    with h5py.File(path, "w") as file:
        file["ids"] = np.arange(10)
    assert "has no float32 or float64 dataset" in complaint(path)
    assert "has no float32 or float64 dataset named u" in complaint(path, "u")
