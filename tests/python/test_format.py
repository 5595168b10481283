"""The plugin's chunks against a decoder written from docs/format.md."""

import h5py
import numpy as np
import plain_decoder
import pytest
from helpers import accuracy, double, field, round_trip, stored_chunk, write

SHAPES = [(2301,), (45, 54), (9, 14, 21), (5, 7, 8, 11), (2, 4, 4, 4, 8)]
MODES = {
    "rate": (111, *double(5.3)),
    "precision": (112, 20),
    "accuracy": (113, *double(2)),
    "expert": (114, 30, 200, 24, 2**32 - 6),
    "reversible": (15,),
}


def test_the_checksum_is_crc32c():
    assert plain_decoder.crc32c(b"123456789") == 0xE3069283


def decode_plainly(path):
    chunk = stored_chunk(path)
    return plain_decoder.read_header(chunk).codec, plain_decoder.decode(chunk)


@pytest.mark.parametrize("dtype", ["<f4", ">f8", ">i4", "<i8"])
@pytest.mark.parametrize("words", MODES.values(), ids=MODES)
def test_every_mode_type_and_rank(path, words, dtype):
    if words[0] == 113 and "i" in dtype:
        words = (113, *double(4000))
    for shape in SHAPES:
        values = (100 * (field(shape) - 280)).astype(dtype)
        values.flat[values.size // 2 :] = 0
        decoded = round_trip(path, values, words)
        assert decode_plainly(path) == (1, decoded.tobytes())


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", SHAPES[:4])
def test_every_source_of_patches(path, shape, dtype):
    values = field(shape, dtype)
    specials = [-999, -5, np.nan, -np.nan, 1e20, 9.969209968386869e36, np.inf, -1e30]
    for number, special in enumerate(specials):
        values.flat[100 * number : 100 * number + 3] = special
    values.flat[900:908] = specials
    values.flat[values.size // 2 :] = -999
    decoded = round_trip(path, values, (*accuracy(1), *double(-5)), fillvalue=-999)
    assert decode_plainly(path) == (1, decoded.tobytes())


def test_a_verbatim_chunk(path):
    values = np.arange(4099, dtype="u1")
    write(path, values, ())
    assert decode_plainly(path) == (0, values.tobytes())


def test_the_stored_parameters(path):
    write(path, field((3, 1, 5), ">f4"), (12, 20), fillvalue=-2)
    with h5py.File(path) as file:
        _, _, words, name = file["data"].id.get_create_plist().get_filter(0)
    assert words == (12, 20, 0, 0, 0, 0, 0, 0x57480102, 0x010104, 4, 5, 3, 1, 1, 1, 0xC0000000, 0, 0, 0, 0)
    assert b"install the h5warp plugin" in name
