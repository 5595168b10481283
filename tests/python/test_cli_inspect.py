"""info and verify."""

import struct

import h5py
import numpy as np
import pytest
from cli_helpers import command, faults, info, pack
from cli_zoo import links, references, strings
from helpers import (
    FILTER_ID,
    absolute,
    accuracy,
    double,
    field,
    flipped,
    read,
    stored_chunk,
    stored_size,
    write,
)

import h5warp

MODES = {0: "lossless", 2: "tolerance", 3: "keepbits", 12: "zfp-precision", 15: "zfp-reversible"}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ((), "lossless"),
        ((1, 25, 4), "error at most 0.0025"),
        ((3, 10, *double(-77)), "10 mantissa bits kept, -77 exact"),
        ((3, 10, *double(np.nan)), "10 mantissa bits kept, nan exact"),
        ((111, *double(8)), "zfp, 8 bits a value"),
        ((12, 16), "zfp, 16 bit planes"),
        (accuracy(), "zfp, error at most 0.001"),
        ((14, 1, 512, 32, 2**32 - 10), "zfp, 1 to 512 bits a block, 32 bit planes, down to 2^-10"),
        ((15,), "zfp, lossless"),
    ],
)
def test_info_says_the_settings_in_words(path, words, said):
    write(path, field(), words)
    ratio = field().nbytes / stored_size(path)
    assert command("info", path).splitlines()[1].endswith(f"{ratio:.2f}  {said}")
    assert (info(path)["data"]["description"], info(path)["data"]["ratio"]) == (said, ratio)
    assert "NaN" not in command("info", "--json", path)


@pytest.mark.parametrize("dtype", ["f2", ">f4", "f8", "g", "c8", "i2", "i4", "u4", "S4", "f4,f4"])
def test_info_gives_the_mode_that_the_chunks_have(path, dtype):
    for words in (
        absolute(2),
        (102, *double(2)),
        (102, *double(0.5)),
        (3, 10),
        (3, 30),
        (12, 9),
        (112, 9),
        (15,),
    ):
        write(path, np.ones(64, dtype), words)
        assert info(path)["data"]["settings"]["mode"] == MODES[stored_chunk(path)[14]], words


def test_info_names_what_is_left_raw(path):
    noise = np.random.default_rng(0).integers(0, 256, 4000, "u1")
    with h5py.File(path, "w") as file:
        file["plain"] = np.zeros(250, "f4")
        file.create_dataset("zipped", data=noise, compression="gzip")
        mixed = file.create_dataset("mixed", (16_000,), "u1", chunks=(4000,), **h5warp.Filter())
        mixed[:4000], mixed[4000:8000] = noise, 0
        mixed.id.write_direct_chunk((8000,), bytes(4000), filter_mask=1)
    facts = info(path)
    assert [facts[name]["description"] for name in facts] == ["lossless; 2 chunks left raw", "raw", "gzip"]
    assert facts["mixed"]["value_bytes"] == 12_000
    assert command("info", path).endswith("1 kB in 1 dataset left raw\n")


def damage(path, corner, offset):
    with h5py.File(path, "r+") as file:
        _, chunk = file["data"].id.read_direct_chunk(corner)
        file["data"].id.write_direct_chunk(corner, bytes(flipped(chunk, offset)))


@pytest.mark.parametrize("settings", [h5warp.Filter(), h5warp.Zfp(rate=8), {"compression": "gzip"}], ids=str)
def test_verify_names_each_damaged_chunk(path, settings):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=field(), chunks=(8, 32, 32), **settings)
    assert command("verify", path) == f"{path}: no fault in 1 dataset\n"
    damage(path, (0, 32, 0), 200)
    damage(path, (16, 0, 64), 5)
    assert [line.partition(" is damaged: ")[0] for line in faults(path)] == [
        "/data: the chunk at [0:8, 32:50, 0:32]",
        "/data: the chunk at [16:20, 0:32, 64:70]",
    ]


@pytest.mark.parametrize(
    "options", [{"fletcher32": True}, {"chunks": (400, 64, 128), "maxshape": (None,) * 3}]
)
def test_verify_checks_what_a_direct_read_skips(path, options):
    write(path, field(), (11, *double(16)), **options)
    damage(path, (0, 0, 0), -1)
    assert "is damaged" in faults(path)[0]


def test_verify_finds_a_chunk_that_the_index_has_lost(path):
    write(path, field((3000,)), (0,), chunks=(1000,))
    path.write_bytes(
        path.read_bytes().replace(struct.pack("<IQQ", 0, 2000, 0), struct.pack("<IQQ", 0, 3000, 0))
    )
    assert not read(path)[2000:].any()
    assert faults(path) == ["/data: the chunk at [2000:3000] is damaged: the dataset's index has lost it"]


def test_verify_says_when_there_are_no_checksums(path):
    with h5py.File(path, "w") as file:
        file["data"] = field()
    assert "have no checksums" in command("verify", path)


@pytest.mark.parametrize(
    ("option", "value", "bound"), [("--tolerance", 0.01, 0.01), ("--keepbits", 12, 0.036)]
)
def test_verify_checks_the_bound_of_every_value(path, option, value, bound):
    with h5py.File(path, "w") as file:
        file["data"] = field()
        file["data"].attrs["missing_value"] = -5.0
    packed, _ = pack(path, option, value)
    decoded = read(packed).astype(float)
    assert f" {np.abs(decoded - field()).max():g} " in command("verify", packed, path)
    changes = {
        decoded[-1, -1, -1] + 1.1 * bound: "1 value beyond the bound",
        np.nan: "1 value missing",
        -5: "1 value missing",
    }
    for changed, expected in changes.items():
        with h5py.File(path, "r+") as file:
            file["data"][-1, -1, -1] = changed
        assert expected in "".join(faults(packed, path))


def test_verify_admits_that_a_mode_has_no_bound(path):
    write(path, field(), (0,))
    assert "(no bound)" in command("verify", pack(path, "--zfp-rate", 2)[0], path)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            "file['a/b/data'][3, 4] += 1e-4",
            "/second name: its values should be exact, but differ, first at [3, 4]",
        ),
        ("file['variable'][600] = 'other'", "/variable: its values should be exact"),
        ("file['objects'][7] = file['a'].ref", "/objects: its values should be exact"),
        ("file['sparse'][-1] = 1", "/sparse: its values should be exact"),
        ("file['sparse'].resize((5,))", "/sparse: its shape is"),
        ("file.attrs['region'] = file['z data'].regionref[1]", "/: its attribute region differs"),
        ("file['x'].attrs['units'] = 'm'", "/x: its attribute units is missing"),
        ("file['new'] = 1", "/new: it is missing"),
        ("del file['soft']", "/soft: it is not in the original"),
        ("del file['soft']; file['soft'] = h5py.SoftLink('/x')", "/soft: it leads to something else"),
        ("del file['padding']; file['padding'] = [0] * 5000", "/padding: its type differs"),
    ],
)
def test_verify_finds_any_difference_from_the_original(path, change, expected):
    with h5py.File(path, "w") as file:
        for add in (links, references, strings):
            add(file)
        file.create_dataset("sparse", (10**7,), "f4", chunks=(100,))[0] = 1
    packed, _ = pack(path, "--quiet")
    with h5py.File(path, "r+") as file:
        exec(change)
    (fault,) = faults(packed, path)
    assert fault.startswith(expected)


def test_verify_takes_files_that_the_filter_wrote(path, tmp_path):
    with h5py.File(tmp_path / "original.h5", "w") as file:
        file["data"] = field()
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=field(), compression=FILTER_ID, compression_opts=(1, 1, 3))
    assert "error at most 0.001" in command("verify", path, tmp_path / "original.h5")
