"""Direct reads of other filters' chunks, against h5py with hdf5plugin and against netCDF4."""

import ctypes
import pickle
import struct
import zlib

import h5py
import numpy as np
import pytest
from helpers import assert_as_h5py, assert_same_bits, field, flipped, on_host, random_key, run_python
from paths import ROOT

import h5warp

hdf5plugin = pytest.importorskip("hdf5plugin")

HDF5 = ctypes.CDLL(h5py.defs.__file__)
SHAPE, CHUNKS = (20, 50, 70), (8, 32, 40)
TYPES = ["u1", "i2", ">u2", "i4", "f4", ">f4", "f8", ">i8", "c16", "S3", "S7", "i2,f8,u2", "S40"]

# Each filter's id and the parameters that a user gives it, by its name in the log.
FILTERS = {
    "deflate": (1, (4,)),
    "shuffle": (2, ()),
    "fletcher32": (3, ()),
    "szip": (4, (h5py.h5z.SZIP_NN_OPTION_MASK, 8)),
    "LZF": (32000, ()),
    "LZ4": (32004, (5000,)),
    "zstd": (32015, (3,)),
    "bitshuffle": (32008, (0, 0)),
    "bitshuffle with LZ4": (32008, (0, 2)),
    "bitshuffle with zstd": (32008, (0, 3, 3)),
    "Blosc": (32001, (0, 0, 0, 0, 5, 1, 1)),
    "Blosc2": (32026, (0, 0, 0, 0, 5, 1, 1)),
}
COMPRESSORS = [name for name in FILTERS if name not in ("shuffle", "fletcher32", "bitshuffle")]
GZIP = ["shuffle", "deflate"]


def require(*numbers):
    if missing := set(numbers) - set(h5warp._native.OTHER_FILTERS):
        pytest.skip(f"this build lacks the library for filter {min(missing)}")


def properties_of(names, chunks, parameters=None):
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_chunk(chunks)
    for name in names:
        number, words = FILTERS[name]
        require(number, *(FILTERS[codec][0] for codec in name.split(" with ")[1:]))
        words = tuple(map(int, (parameters or {}).get(name, words)))
        if name == "szip":
            properties.set_szip(*words)
        else:
            properties.set_filter(number, h5py.h5z.FLAG_OPTIONAL, words)
    return properties


def create(file, name, values, properties, shape=None):
    space = h5py.h5s.create_simple(shape or values.shape)
    dataset = h5py.Dataset(
        h5py.h5d.create(file.id, name.encode(), h5py.h5t.py_create(values.dtype), space, properties)
    )
    dataset[tuple(map(slice, values.shape))] = values
    return dataset


def steps(shape=SHAPE, dtype="i4"):
    """Which every filter shrinks."""
    return (4 * field(shape) - 1000).astype("i4").astype(dtype)


def write(path, names, values=None, chunks=CHUNKS, parameters=None):
    with h5py.File(path, "w") as file:
        create(file, "data", steps() if values is None else values, properties_of(names, chunks, parameters))


def change_chunk(path, change, mask=0, corner=(8, 0, 0)):
    with h5py.File(path, "r+") as file:
        dataset = file["data"].id
        dataset.write_direct_chunk(corner, bytes(change(dataset.read_direct_chunk(corner)[1])), mask)


@pytest.fixture
def origins(monkeypatch, capfd):
    """Gives what the log says that the reads since the last call came from."""
    monkeypatch.setenv("H5WARP_LOG", "1")

    def since_last_call():
        lines = [line for line in capfd.readouterr().err.splitlines() if " bytes from " in line]
        return {line.partition(" bytes from ")[2].partition(" on ")[0] for line in lines}

    return since_last_call


@pytest.fixture
def check(device, origins):
    """Reads all of a dataset and parts of it, which must go around HDF5's filters. Gives their origin."""

    def check_dataset(dataset, expected=None, keys=()):
        expected = dataset[...] if expected is None else expected
        origins()
        assert_as_h5py(h5warp.read(dataset, device=device), expected)
        for key in keys:
            assert_as_h5py(h5warp.read(dataset, key, device=device), dataset[key])
        (origin,) = origins()
        assert origin != "HDF5"
        assert_as_h5py(h5warp.load(dataset, device=device)[...], expected)
        return origin

    return check_dataset


@pytest.mark.parametrize("mode", ["r", "r+"])
@pytest.mark.parametrize("name", FILTERS)
def test_each_filter(path, check, name, mode):
    write(path, [name])
    with h5py.File(path, mode) as file:
        assert file["data"].id.get_chunk_info(0).filter_mask == 0
        assert check(file["data"], steps(), [np.s_[3:17, 30:, ::3]]) == name


def random_pipeline(random, dtype, elements):
    """szip, bitshuffle and Blosc2 need whole elements, so they come first."""
    names = [str(random.choice([*FILTERS, "deflate", "deflate"]))]
    if names == ["szip"] and (dtype.kind not in "iuf" or elements < 32):
        names = ["deflate"]
    if names[0] in ("deflate", "LZF", "LZ4", "zstd", "Blosc"):
        names = [*random.permutation(["shuffle", "fletcher32"])[: random.integers(3)].tolist(), *names]
    for name in ("deflate", "LZ4", "shuffle", "fletcher32"):
        names += [name] * (name not in names and random.random() < 0.15)
    block = 8 * random.choice([0, 1, 17, 1000])
    blosc = (0, 0, 0, 0, random.integers(10), random.integers(3), random.choice([0, 1, 2, 4, 5]))
    coding = random.choice([h5py.h5z.SZIP_NN_OPTION_MASK, h5py.h5z.SZIP_EC_OPTION_MASK])
    return names, {
        "deflate": (random.integers(10),),
        "szip": (coding, random.choice([8, 10, 16, 32])),
        "LZ4": (random.choice([0, 3, 1000, 65536]),),
        "zstd": (random.integers(1, 10),),
        "bitshuffle": (block, 0),
        "bitshuffle with LZ4": (block, 2),
        "bitshuffle with zstd": (block, 3, 1),
        "Blosc": blosc,
        "Blosc2": blosc,
    }


def random_values(random, shape, dtype):
    """From constant to noise, so that some chunks skip an optional filter."""
    size = int(np.prod(shape)) * dtype.itemsize
    noise = random.integers(random.choice([1, 2, 16, 256]), size=size, dtype="u1")
    noise[: random.integers(size)] //= 64
    return noise.view(dtype).reshape(shape)


def h5py_takes(dataset, key):
    try:
        dataset[key]
    except (TypeError, ValueError):  # Some masks, and some lists beside an empty slice.
        return False
    return True


@pytest.mark.parametrize("seed", range(12))
def test_random_pipelines_types_shapes_and_selections(path, check, seed):
    random = np.random.default_rng(seed)
    with h5py.File(path, "w") as file:
        for number in range(20):
            rank, dtype = random.integers(1, 5), np.dtype(random.choice(TYPES))
            shape = tuple(random.integers(2, 2 + 30_000 ** (1 / rank), rank).tolist())
            chunks = tuple(int(random.integers(1 + length // 4, length + 1)) for length in shape)
            names, parameters = random_pipeline(random, dtype, np.prod(chunks))
            written = (random.integers(1, shape[0] + 1), *shape[1:]) if random.random() < 0.2 else shape
            properties = properties_of(names, chunks, parameters)
            create(file, f"{number} {names}", random_values(random, written, dtype), properties, shape)
    with h5py.File(path) as file:
        for dataset in file.values():
            keys = [random_key(random, dataset.shape) for _ in range(4)]
            check(dataset, keys=[key for key in keys if h5py_takes(dataset, key)])


@pytest.mark.parametrize("threads", ["1", "5"])
@pytest.mark.parametrize("name", [name for name in FILTERS if name != "szip"])
def test_threads_share_a_large_chunk(path, check, monkeypatch, name, threads):
    monkeypatch.setenv("H5WARP_THREADS", threads)
    values = steps((2, 503, 601))
    write(path, [name], values, (1, 503, 601))
    with h5py.File(path) as file:
        check(file["data"], values)


@pytest.mark.parametrize(
    ("compression", "checksum"),
    [("zlib", False), ("zlib", True), ("szip", False), ("zstd", True), ("blosc_lz4", True)],
)
def test_what_netcdf4_writes(path, check, compression, checksum):
    netcdf4 = pytest.importorskip("netCDF4")
    require({"zlib": 1, "szip": 4, "zstd": 32015, "blosc_lz4": 32001}[compression])
    script = """
        import sys, netCDF4, numpy as np
        compression, checksum = sys.argv[2], sys.argv[3] == "True"
        with netCDF4.Dataset(sys.argv[1], "w") as file:
            axes = [file.createDimension(name, length) for name, length in zip("zyx", (20, 50, 70))]
            for dtype in "i2", "f4", "f8":
                options = {"compression": compression, "fletcher32": checksum, "chunksizes": (7, 31, 41)}
                variable = file.createVariable(dtype, dtype, axes, **options)
                variable[:12] = np.arange(42000).reshape(12, 50, 70) // 9
        with netCDF4.Dataset(sys.argv[1]) as file:
            file.set_auto_mask(False)
            np.savez(sys.argv[1], **{name: each[...] for name, each in file.variables.items()})
    """
    # In a process of its own, with its own plugins.
    plugins = f"{netcdf4.__path__[0]}/plugins"
    result = run_python(script, path, compression, checksum, check=False, HDF5_PLUGIN_PATH=plugins)
    if result.returncode and compression not in ("zlib", "szip"):
        pytest.skip(f"this netCDF4 cannot write {compression}")
    assert result.returncode == 0, result.stderr
    with h5py.File(path) as file, np.load(f"{path}.npz") as theirs:
        for name, expected in theirs.items():
            assert check(file[name], expected).startswith("fletcher32") == checksum


def test_real_files(data, check):
    require(*(number for number, _ in FILTERS.values()))
    paths = sorted((data / "filters").glob("*.h5"))
    assert paths
    for path in paths:
        with h5py.File(path) as file:
            names = []
            file.visit(names.append)
            found = [file[name] for name in names if getattr(file[name], "chunks", None)]
            assert found
            for dataset in found:
                check(dataset)


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_each_chunk_may_skip_other_filters(path, check, mode):
    names, values = ["shuffle", "deflate", "fletcher32"], steps((8, 50, 70))
    with h5py.File(path, "w") as file:
        dataset = create(file, "data", values, properties_of(names, (1, 50, 70)))
        for mask in range(8):
            kept = [name for bit, name in enumerate(names) if not mask >> bit & 1]
            other = create(file, str(mask), values, properties_of(kept, (1, 50, 70)))
            dataset.id.write_direct_chunk((mask, 0, 0), b"resized, or HDF5 keeps the old mask")
            dataset.id.write_direct_chunk((mask, 0, 0), other.id.read_direct_chunk((mask, 0, 0))[1], mask)
    with h5py.File(path, mode) as file:
        assert check(file["data"], values, [np.s_[:, 5:9]]) == "shuffle, deflate and fletcher32"


def test_edge_chunks_without_filters(path, check):
    properties = properties_of(GZIP, CHUNKS)
    assert HDF5.H5Pset_chunk_opts(ctypes.c_int64(properties.id), 2) == 0
    with h5py.File(path, "w", libver="latest") as file:
        create(file, "data", steps(), properties)
    with h5py.File(path) as file:
        assert file["data"].id.get_chunk_info_by_coord((16, 0, 0)).size == 4 * np.prod(CHUNKS)
        check(file["data"], steps())


def swap_pairs(chunk):
    return chunk[:-4] + bytes(chunk[i] for i in (-3, -4, -1, -2))


def deflated(strategy, window=15, flushes=0):
    def change(chunk):
        stream, data = zlib.compressobj(6, wbits=window, strategy=strategy), zlib.decompress(chunk)
        parts = [stream.compress(data[i : i + 1]) + stream.flush(zlib.Z_FULL_FLUSH) for i in range(flushes)]
        return b"".join(parts) + stream.compress(data[flushes:]) + stream.flush()

    return change


@pytest.mark.parametrize(
    ("name", "change"),
    [
        *(
            (name, lambda chunk: chunk + b"more")
            for name in ("deflate", "szip", "LZ4", "bitshuffle with LZ4", "Blosc")
        ),
        *(("deflate", deflated(strategy)) for strategy in range(5)),
        ("deflate", deflated(0, window=9)),
        ("deflate", deflated(0, flushes=5000)),
        ("fletcher32", swap_pairs),
    ],
)
def test_odd_chunks_that_h5py_accepts(path, check, name, change):
    write(path, [name])
    change_chunk(path, change)
    with h5py.File(path) as file:
        assert_same_bits(file["data"][...], steps())
        check(file["data"])


@pytest.mark.parametrize("kind", ["several chunks", "zeros", "bytedelta", "plugin"])
def test_blosc2_arrays_that_were_written_directly(path, device, origins, kind):
    blosc2 = pytest.importorskip("blosc2")
    values = steps(dtype="f4") * (kind != "zeros")
    array = {
        "several chunks": lambda: blosc2.asarray(values, chunks=(7, 30, 70), blocks=(3, 11, 32)),
        "zeros": lambda: blosc2.zeros(SHAPE, "f4"),
        "bytedelta": lambda: blosc2.asarray(
            values,
            cparams={"filters": [blosc2.Filter.SHUFFLE, blosc2.Filter.BYTEDELTA], "filters_meta": [0, 0]},
        ),
        "plugin": lambda: blosc2.asarray(
            values, cparams={"filters": [blosc2.Filter.NDCELL], "filters_meta": [4]}
        ),
    }[kind]()
    write(path, ["Blosc2"], values, SHAPE)
    change_chunk(path, lambda _: array.to_cframe(), corner=(0, 0, 0))
    with h5py.File(path) as file:
        assert_as_h5py(h5warp.read(file["data"], device=device), values)
    assert origins() == {"HDF5" if kind == "plugin" else "Blosc2"}


@pytest.mark.parametrize(
    "options", [{"scaleoffset": 0, "compression": "gzip"}, hdf5plugin.BZip2(), hdf5plugin.Blosc("snappy")]
)
def test_what_is_unknown_goes_through_hdf5(path, device, origins, options):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=steps(), chunks=CHUNKS, **options)
    with h5py.File(path) as file:
        assert_as_h5py(h5warp.read(file["data"], device=device), steps())
    assert origins() == {"HDF5"}


def assert_damaged(path, device, cause=""):
    with h5py.File(path) as file:
        for function in h5warp.read, h5warp.load:
            with pytest.raises(h5warp.DamagedChunkError, match=rf"\(8, 0, 0\).*{cause}"):
                function(file["data"], device=device)
        assert_as_h5py(h5warp.read(file["data"], np.s_[:8], device=device), steps()[:8])


@pytest.mark.parametrize("kept", [1, 0.5, -5])
@pytest.mark.parametrize("name", FILTERS)
def test_a_cut_chunk_is_named(path, device, name, kept):
    write(path, [name])
    change_chunk(path, lambda chunk: chunk[: len(chunk) // 2 if kept == 0.5 else kept])
    assert_damaged(path, device)


@pytest.mark.parametrize("planes", [7, 9])
@pytest.mark.parametrize("name", FILTERS)
def test_a_chunk_of_another_size_is_named(path, device, name, planes):
    write(path, [name], chunks=(planes, 32, 40))
    with h5py.File(path) as file:
        _, other = file["data"].id.read_direct_chunk((0, 0, 0))
    write(path, [name])
    change_chunk(path, lambda _: other)
    assert_damaged(path, device)


@pytest.mark.parametrize("place", [0, 0.5, -1])
@pytest.mark.parametrize("names", [GZIP, ["fletcher32", "LZF"], ["zstd", "fletcher32"]], ids=str)
def test_checksums_notice_a_flipped_bit(path, device, names, place):
    write(path, names)
    change_chunk(path, lambda chunk: flipped(chunk, len(chunk) // 2 if place == 0.5 else place))
    assert_damaged(path, device)


@pytest.mark.parametrize("header", [(2**62, 8192), (40960, 4), (40960, 2**32 - 32)], ids=str)
@pytest.mark.parametrize("name", ["LZ4", "bitshuffle with LZ4"])
def test_sizes_in_a_header_are_not_trusted(path, device, name, header):
    write(path, [name])
    change_chunk(path, lambda chunk: struct.pack(">QI", *header) + chunk[12:])
    assert_damaged(path, device)


@pytest.mark.parametrize("name", COMPRESSORS)
def test_random_damage_is_reported_or_stays_in_its_chunk(path, device, name):
    """h5py cannot be the judge, since several plugins crash."""
    write(path, [name])
    random, outside = np.random.default_rng(0), np.ones(SHAPE, bool)
    outside[8:16, :32, :40] = False
    with h5py.File(path, "r+") as file:
        dataset = file["data"]
        _, chunk = dataset.id.read_direct_chunk((8, 0, 0))
        for reach in [200, len(chunk)] * 20:
            damaged = flipped(chunk, random.integers(reach), 1 << random.integers(8))
            dataset.id.write_direct_chunk((8, 0, 0), bytes(damaged))
            try:
                values = h5warp.Dataset(dataset).read(device=device)
            except h5warp.DamagedChunkError:
                continue
            assert_same_bits(on_host(values)[outside], steps()[outside])


def test_no_plugin_is_needed(tmp_path):
    require(*(number for number, _ in FILTERS.values()))
    script = """
        import os, sys
        sys.modules["hdf5plugin"] = None
        import h5py, h5warp
        from h5warp.cli import main
        assert not h5py.h5z.filter_avail(32008)
        with h5py.File(sys.argv[1]) as file:
            for dataset in file["filtered"].values():
                values = file[dataset.attrs["values"]][...]
                assert h5warp.read(dataset).tobytes() == values.tobytes()
                with h5warp.accelerate():
                    assert dataset[1:3].tobytes() == values[1:3].tobytes()
        assert not main(["unpack", sys.argv[1], sys.argv[2]])
        assert not main(["verify", sys.argv[2], sys.argv[1]])
    """
    run_python(script, ROOT / "tests/fuzz/pipelines.h5", tmp_path / "plain.h5")


def test_joined_arrays_loaders_and_pickles(tmp_path, device, origins):
    paths = [tmp_path / "gzip.h5", tmp_path / "frames.h5"]
    write(paths[0], GZIP)
    write(paths[1], ["bitshuffle with LZ4"], chunks=(1, 50, 70))
    values = np.concatenate([steps()] * 2)
    joined = pickle.loads(pickle.dumps(h5warp.concatenate([(path, "data") for path in paths])))
    assert_as_h5py(joined.read([30, 3, 30], device=device), values[[30, 3, 30]])
    batches = list(h5warp.Loader(joined, batch_size=16, shuffle=False, device=device))
    assert_same_bits(np.concatenate([on_host(batch) for batch in batches]), values)
    assert all("deflate" in origin or "LZ4" in origin for origin in origins())


def test_accelerate_and_xarray(path, origins):
    pytest.importorskip("h5netcdf")
    xarray = pytest.importorskip("xarray")
    require(1)
    encoding = {"t": {"zlib": True, "shuffle": True, "chunksizes": CHUNKS}}
    xarray.Dataset({"t": (("z", "y", "x"), field())}).to_netcdf(path, engine="h5netcdf", encoding=encoding)
    with h5py.File(path) as file, h5warp.accelerate():
        assert_same_bits(file["t"][2:], field()[2:])
    assert origins() == {"shuffle and deflate"}
    with xarray.open_dataset(path, engine="h5warp") as opened:
        assert_same_bits(opened["t"].values, field())
    assert origins() == {"shuffle and deflate"}


def test_a_loaded_array_is_stored_with_our_filter(path, device):
    write(path, GZIP)
    with h5py.File(path, "r+") as file:
        resident = h5warp.load(file["data"], device=device)
        h5warp.write(file.create_dataset("ours", SHAPE, "i4", chunks=CHUNKS, **h5warp.Filter()), resident)
    with h5py.File(path) as file:
        assert_same_bits(file["ours"][...], steps())


@pytest.mark.parametrize(("cache_bytes", "is_kept"), [(1 << 20, False), (16 << 20, True)])
def test_chunks_are_kept_decoded_where_hdf5_would_keep_them(path, monkeypatch, capfd, cache_bytes, is_kept):
    values = np.arange(9 << 18, dtype="i4").reshape(9, -1) // 1000
    write(path, GZIP, values, values.shape)
    monkeypatch.setenv("H5WARP_LOG", "1")
    with h5py.File(path, rdcc_nbytes=cache_bytes) as file:
        array = h5warp.Dataset(file["data"])
        for row in range(2):
            assert_same_bits(array[row], values[row])
    assert capfd.readouterr().err.count("kept decoded") == 2 * is_kept
