"""A size that a file claims is checked before memory is spent on it."""

import struct

import h5py
import pytest
from helpers import absolute, accuracy, each_codec, field, replace_chunk, run_python, stored_chunk, write
from paths import BUILD
from plain_decoder.container import crc32c

# Prints how each call on each file ended. The cap is 1 GiB beyond what the imports have mapped.
UNDER_A_CAP = """
import h5py, h5warp, resource, sys
{preamble}
with open("/proc/self/statm") as sizes:
    cap = int(sizes.read().split()[0]) * resource.getpagesize() + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    for call in {calls!r}:
        try:
            eval(call)
            print(path, call, "was accepted")
        except (OSError, ValueError, MemoryError) as error:
            print(path, call, type(error).__name__, error)
"""

FILTER = "h5py.File(path)['data'][:1, :1, :1]"
DIRECT = (
    "h5warp.read(h5py.File(path)['data'], (0, 0, slice(0, 50, 7)))",
    "h5warp.read(h5py.File(path, 'r+')['data'], (0, 0, slice(0, 50, 7)))",
    "h5warp.load(h5py.File(path)['data'])",
)
ZARR_CODEC = "from h5warp.integrations.zarr import Codec"
ZARR = "Codec().decode(open(path, 'rb').read())"

# h5warp_decode, of one lossless chunk of float32.
C_DECODE = f"""
import ctypes, numpy, struct
library = ctypes.CDLL({str(BUILD / "lib" / "libh5warp.so")!r})
library.h5warp_message.restype = ctypes.c_char_p

def decode(chunk):
    chunk, shape, out = numpy.frombuffer(chunk, "u1"), numpy.uint64([20, 50, 70]), numpy.empty(70000, "f4")
    format = struct.pack("10I2P", *[0] * 8, 10, 3, shape.ctypes.data, 0)
    request = struct.pack("6P", chunk.ctypes.data, chunk.size, 0, 0, out.ctypes.data, 0)
    if status := library.h5warp_decode(format, ctypes.c_size_t(1), request, -1, -1, None):
        raise OSError(f"{{status}} {{library.h5warp_message().decode()}}")
"""

BODY_WORDS, ELEMENT_SIZE, PARTS, SHAPE = 8, 16, 20, 24  # Offsets in the header.
CLAIMS = [
    {BODY_WORDS: [2**32 - 1]},
    {BODY_WORDS: [1000 << 20]},
    {ELEMENT_SIZE: [2**32 - 4], PARTS: [2**30 - 1]},
    {SHAPE: [1024, 1024, 1000]},
    {SHAPE: [1024, 1024, 1000], BODY_WORDS: [1000 << 20]},
    {SHAPE: [2**16, 2**16, 2**16, 2**16, 2]},  # Zero, modulo 2^64.
    {SHAPE: [2**32 - 1] * 5},
]


def outcomes(paths, *calls, preamble=""):
    script = UNDER_A_CAP.format(preamble=preamble, calls=calls)
    result = run_python(script, *paths, H5WARP_THREADS="2", H5WARP_DEVICE="cpu")
    assert len(result.stdout.splitlines()) == len(paths) * len(calls)
    return result.stdout.splitlines(), result.stderr.splitlines()


def assert_all_say(lines, cause):
    assert lines
    assert [line for line in lines if cause not in line] == []


def claiming(chunk, claim):
    chunk = bytearray(chunk)
    for offset, words in claim.items():
        struct.pack_into(f"<{len(words)}I", chunk, offset, *words)
    struct.pack_into("<I", chunk, 84, crc32c(chunk[:84]))
    return chunk


def replace_in_file(path, old, new):
    """HDF5's oldest format, which is h5py's default, has no checksums to repair."""
    content = path.read_bytes()
    assert content.count(old) == 1
    path.write_bytes(content.replace(old, new))


def claim_stored_size(path, size):
    with h5py.File(path) as file:
        info = file["data"].id.get_chunk_info(0)
    rest = struct.pack("<I5Q", 0, 0, 0, 0, 0, info.byte_offset)  # Of its entry: mask, corner, address.
    replace_in_file(path, struct.pack("<I", info.size) + rest, struct.pack("<I", size) + rest)


def test_a_chunks_header_against_its_dataset(tmp_path):
    paths = []
    for words in (absolute(), accuracy()):
        for claim in CLAIMS:
            paths.append(path := tmp_path / f"{len(paths)}.h5")
            write(path, field(), words)
            replace_chunk(path, claiming(stored_chunk(path), claim))
    lines, log = outcomes(paths, FILTER, *DIRECT)
    assert_all_say([line for line in lines if FILTER not in line], "DamagedChunkError")
    assert_all_say([line for line in lines if FILTER in line], "OSError")
    assert_all_say(log, "h5warp: damaged chunk")
    assert not any("checksum" in line for line in lines + log)


def test_a_chunks_header_on_its_own(path, tmp_path):
    pytest.importorskip("numcodecs")
    paths = []
    for words in (absolute(), accuracy()):
        write(path, field((4, 8, 8)), words)
        for claim in CLAIMS:
            paths.append(tmp_path / f"{len(paths)}.chunk")
            paths[-1].write_bytes(claiming(stored_chunk(path), claim))
    lines, _ = outcomes(paths, ZARR, preamble=ZARR_CODEC)
    assert_all_say(lines, "DamagedChunkError")
    assert not any("checksum" in line for line in lines)


def test_a_chunks_header_against_the_c_librarys_format(path, tmp_path):
    write(path, field(), ())
    paths = [tmp_path / f"{number}.chunk" for number in range(len(CLAIMS))]
    for each, claim in zip(paths, CLAIMS, strict=True):
        each.write_bytes(claiming(stored_chunk(path), claim))
    lines, _ = outcomes(paths, "decode(open(path, 'rb').read())", preamble=C_DECODE)
    assert_all_say(lines, "OSError 2 damaged chunk in request 0")
    assert not any("checksum" in line for line in lines)


def test_a_lone_chunk_that_is_consistent_with_its_claim_is_out_of_memory(path, tmp_path):
    """A few kilobytes can stand for the largest chunk, and no dataset is there to contradict them."""
    pytest.importorskip("numcodecs")
    write(path, field(), absolute())
    lone = tmp_path / "lone.chunk"
    chunk = bytearray(stored_chunk(path))
    chunk[6] = 10  # The largest partitions, and so the shortest index.
    lone.write_bytes(claiming(chunk, {SHAPE: [1024, 1024, 1000]}))
    assert_all_say(outcomes([lone], ZARR, preamble=ZARR_CODEC)[0], "MemoryError")


def test_the_header_of_a_chunk_of_variable_size(path):
    with h5py.File(path, "w") as file:
        options = {"dtype": h5py.string_dtype(), "compression": 43217}
        file.create_dataset("data", data=[[["a", "b"]]], chunks=(1, 1, 2), **options)
    replace_chunk(path, claiming(stored_chunk(path), {SHAPE: [4000 << 20], BODY_WORDS: [1000 << 20]}))
    assert_all_say(outcomes([path], FILTER)[1], "h5warp: damaged chunk")


@each_codec
def test_a_small_chunk_of_a_dataset_whose_chunks_are_huge(path, bound):
    write(path, field(), bound())
    chunk = claiming(stored_chunk(path), {SHAPE: [1024, 1024, 1000]})
    with h5py.File(path, "w") as file:
        shape = (1000, 1024, 1024)
        file.create_dataset("data", shape, "f4", chunks=shape, compression=43217, compression_opts=bound())
    replace_chunk(path, chunk)
    lines, log = outcomes([path], FILTER, *DIRECT)
    assert_all_say(lines[1:], "DamagedChunkError")
    assert_all_say(log, "h5warp: damaged chunk")


def test_the_size_in_hdf5s_index(tmp_path):
    hdf5plugin = pytest.importorskip("hdf5plugin")
    paths = [tmp_path / "ours.h5", tmp_path / "theirs.h5"]
    write(paths[0], field(), absolute())
    with h5py.File(paths[1], "w") as file:
        file.create_dataset("data", data=field(), chunks=(20, 50, 70), **hdf5plugin.Zfp(accuracy=0.001))
    for path in paths:
        claim_stored_size(path, 2**32 - 8)
    assert_all_say(outcomes(paths, *DIRECT)[0], "longer than its header says")


def test_the_shape_in_the_filters_parameters(path):
    write(path, field(), absolute())
    replace_in_file(
        path,
        struct.pack("<8I", 4, 70, 50, 20, 1, 1, 0, 0),
        struct.pack("<8I", 4, 1024, 1024, 1000, 1, 1, 0, 0),
    )
    lines, log = outcomes([path], FILTER, *DIRECT)
    assert_all_say(lines[1:], "filter parameters are damaged")
    assert_all_say(log, "not the dataset's")


def test_the_shape_in_h5z_zfps_header(path):
    hdf5plugin = pytest.importorskip("hdf5plugin")
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("data", data=field(), chunks=(20, 50, 70), **hdf5plugin.Zfp(rate=8))
        words = dataset.id.get_create_plist().get_filter(0)[2]
    header = struct.pack(f"<{len(words) - 1}I", *words[1:])
    longest = int.from_bytes(header, "little") | (2**48 - 1) << 36  # 65,536 along each axis.
    replace_in_file(path, header, longest.to_bytes(len(header), "little"))
    assert_all_say(outcomes([path], *DIRECT)[0], "H5Z-ZFP parameters are damaged")


def test_a_short_stream_in_a_huge_chunk_of_h5z_zfps(path):
    hdf5plugin = pytest.importorskip("hdf5plugin")
    with h5py.File(path, "w") as file:
        shape = (1000, 1024, 1024)
        file.create_dataset("data", shape, "f4", chunks=shape, **hdf5plugin.Zfp(accuracy=0.001))
    replace_chunk(path, bytes(4096))
    assert_all_say(outcomes([path], *DIRECT)[0], "its zfp blocks do not end where it does")
