"""Files of format versions 1 and 2, which every later version must read. If one fails, the code is wrong."""

import hashlib
import json
import re
import shutil
import zipfile
import zlib
from fractions import Fraction

import h5py
import numpy as np
import plain_decoder
import pytest
from cli_helpers import attempt, command, faults, info
from golden_files import GOLDEN, HDF5_FILES, cases_of, is_bfloat16, read_unconverted, stored_words
from helpers import assert_as_h5py, assert_same_bits, moved_to, on_host, run_python, stored_chunks

import h5warp

SHA256 = {
    "compact.h5": "86bf74ee6ac701198dbf54dfafaad3431b6972ce390d2b73660b9452e1078967",
    "compact.npz": "3f2c2be2510bd41ec15443068006c1b7fb04d8a9c455bc79d9828cdaae08075f",
    "compact_damaged.h5": "d9ecec20ac8d2c6513b0b8648b9bb18b586e26d89ab5a3c77aad8f9c92b8ab0d",
    "converted.h5": "d650b8f275a6640d39b0167c92509a03730d2ea7e6cc110b53d1a12ff6926dd2",
    "converted.npz": "5853dfd6b313ed524c6c9b9df718809da9f4d2d1cc3e6af4997217222755426c",
    "damaged.h5": "f7404631aa3181d0eda17c2d0c2f996e1adb6dc0e7e140347f66dc0982a3e626",
    "datasets.h5": "4f96c9f77f42e780830e0fe3ddfc24fd2594aa233ca00e76f192014ccae20b37",
    "datasets.npz": "d6363ea4f625ecef83acfa0942bfb89c1b759bfa2263763729e19196e4cc9dca",
    "lattice.h5": "b814d4b27a2ee1bc7d7f13676180243bb6d7d32f1583773dcd78852b768abfd3",
    "lattice.npz": "a1b17cfdd3aa47042ff9993eebdbec5e04e9a32cb94878517de3d72293bac331",
    "netcdf.nc": "0b9b5a0b5e35825561712c32ca6c0bed9d8637fcafe81cde20edfe47590d853e",
    "netcdf.npz": "25d2bc5d59824124618d394b872f87c50dd11bc7ffad0686d3e613951992327c",
    "packed.nc": "a7e28abc18e7bd280d53181dab091d527d66e5f5220b1fb0a4ab020fea3e21a5",
    "packed.npz": "99d15b5a73336b1768f598567b3c6b47fc1d81437c546575fe5a41da40536f54",
    "recorded.h5": "7d401b9e863318561ba8bb6c133469fe94a62e267b1d227d4306574b506f1168",
    "recorded.npz": "e2b21b2bdc3a4c317a26003fe6f652dfac2aa97f60d1587a97eee0c3cf78f9c9",
    "synthesised.h5": "522fe2581a37b233e85c086dcd62587696be1665f71f1146b13e86410bab77e3",
    "synthesised.npz": "5fc5292930ee704a1951c4c3c82e2fa870520a9cf36fc78e3e934d0f14a479bc",
    "zarr.npz": "28ac6492ac03cc078bf30b5c07e99df0fa81b5d7619e8e1ac3f7aa97df3e9420",
    "zarr.zip": "a323de3ff619f490430334eef9e26594d80d59e24aa48160dac3bd1da55e7e61",
    "zarr3.npz": "695517b1af044f5bea5c3e83a7e1e2bac9a92b22c71c91222b91a79f638e3eaf",
    "zarr3.zip": "937bfed1203dc5efecc17aa549de93e5e5daf7873efbb5672d1cc0bea6b56c8b",
    "zfp.h5": "bc6fbf473a7eafa0a0bfe4980a8bfd4a39a78a946b16af705ebcf0d5ea4f3d09",
    "zfp.npz": "8c061e4630084ef34c0f1f645575f79a9d89bc63a29e38d9304235dbdcddb625",
}
DAMAGED_FILES = ["damaged.h5", "compact_damaged.h5"]
# Their groups, and what h5warp says of each.
FAULTS = {
    "signature": "signature",
    "version": "newer h5warp",
    "parameters": "parameters are damaged|mode|maxbits",
    "length": "shorter than a header|cut short",
    "checksum": "checksum",
    "header": "not the dataset's|header is inconsistent|longer than",
    "index": "index is inconsistent",
    "unit": "malformed",
    "model": "malformed",
    "compact tile": "malformed",
}

each_file = pytest.mark.parametrize("file_name", HDF5_FILES)


@pytest.fixture(params=["portable", "avx2", "avx512", "neon"])
def simd(request, monkeypatch, capfd):
    monkeypatch.setenv("H5WARP_SIMD", request.param)
    with monkeypatch.context() as logging:
        logging.setenv("H5WARP_LOG", "1")
        h5warp.compress([1.0], h5warp.Filter())[...]
    if f"({request.param}," not in capfd.readouterr().err:
        pytest.skip(f"needs {request.param}")


def test_no_file_has_changed():
    files = [path for path in GOLDEN.iterdir() if path.name != "README.md"]
    assert {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files} == SHA256


def real_numbers(values, bfloat16):
    if bfloat16:
        return (values.astype("u4") << 16).view("f4").ravel()
    if values.dtype.kind in "cV":
        return values.view(values.dtype[0] if values.dtype.names else values.real.dtype).ravel()
    return values.ravel()


def assert_as_claimed(values, original, claims, bfloat16=False):
    """In exact arithmetic."""
    new, old = real_numbers(values, bfloat16), real_numbers(original, bfloat16)
    kept = ~np.isfinite(old) | np.isin(old, np.array(claims.get("kept", []), old.dtype))
    assert_same_bits(new[kept], old[kept])
    absolute, relative = (Fraction(np.ravel(claims.get(key, 0)).item()) for key in ("absolute", "relative"))
    assert absolute or relative
    changed = ~kept & (new != old)
    for after, before in set(zip(new[changed].tolist(), old[changed].tolist(), strict=True)):
        assert abs(Fraction(after) - Fraction(before)) <= absolute + relative * abs(Fraction(before))


@each_file
def test_the_expected_values_are_within_their_bounds(file_name):
    with h5py.File(GOLDEN / file_name) as file:
        for name, expected, original in cases_of(file_name):
            claims = file[name].attrs
            if "absolute" in claims or "relative" in claims:
                assert_as_claimed(expected, original, claims, is_bfloat16(file[name]))
            elif "h5z_zfp" not in claims:
                assert_same_bits(expected, original)


@pytest.mark.parametrize("file_name", ["zfp.h5", "converted.h5"])
def test_the_expected_values_of_zfp_are_h5z_zfps(path, file_name):
    hdf5plugin = pytest.importorskip("hdf5plugin")
    with h5py.File(GOLDEN / file_name) as golden:
        cases = [case for case in cases_of(file_name) if "h5z_zfp" in golden[case[0]].attrs]
        with h5py.File(path, "w") as file:
            for name, _, original in cases:
                file.create_dataset(
                    name,
                    data=original.astype(original.dtype.newbyteorder("=")),
                    chunks=golden[name].chunks,
                    compression=hdf5plugin.ZFP_ID,
                    compression_opts=tuple(golden[name].attrs["h5z_zfp"]),
                )
    assert cases
    with h5py.File(path) as file:
        for name, expected, _ in cases:
            assert file[name][...].astype(expected.dtype).tobytes() == expected.tobytes(), name


def test_the_plugin_alone_reads_them():
    run_python(
        "import golden_files, sys; golden_files.check_through_hdf5(); assert 'h5warp' not in sys.modules"
    )


def assert_read_directly(dataset, expected, device):
    inner = tuple(slice(length // 3, None) for length in dataset.shape)
    for key in (..., inner):
        result = h5warp.read(dataset, key, device=device)
        if not is_bfloat16(dataset):
            assert_as_h5py(result, expected[key])
        elif device == "cuda":
            assert_same_bits(on_host(result).view("u2"), expected[key].astype("u2"))
        else:
            assert_same_bits(result.astype("f4").view("u4"), expected[key].astype("u4") << 16)


def fixed_size_cases(file_name):
    return [case for case in cases_of(file_name) if case[0] != "variable_length"]


def assert_all_read_directly(file_name, device):
    with h5py.File(GOLDEN / file_name) as file:
        for name, expected, _ in fixed_size_cases(file_name):
            print(file_name, name)
            assert_read_directly(file[name], expected, device)


@each_file
def test_every_route_reads_them(file_name, device):
    assert_all_read_directly(file_name, device)


def test_every_instruction_set_reads_them(simd):
    for file_name in HDF5_FILES:
        assert_all_read_directly(file_name, "cpu")


def decode_plainly(dataset, skipped_filters, chunk):
    if skipped_filters:
        return chunk
    chunk = chunk[:-4] if dataset.fletcher32 else chunk
    return plain_decoder.decode(
        zlib.decompress(chunk) if dataset.compression == "gzip" else chunk, stored_words(dataset)
    )


def assert_holds(decoded, expected, corner, chunks, order="C"):
    part = expected[tuple(map(slice, corner, np.add(corner, chunks)))]
    values = np.frombuffer(decoded, expected.dtype).reshape(
        chunks + expected.shape[len(chunks) :], order=order
    )
    assert_same_bits(values[tuple(map(slice, part.shape))], part)


@each_file
def test_the_plain_decoder_reads_them(file_name):
    with h5py.File(GOLDEN / file_name) as file:
        for name, expected, _ in fixed_size_cases(file_name):
            print(name)
            for corner, stored in stored_chunks(file[name]).items():
                assert_holds(decode_plainly(file[name], *stored), expected, corner, file[name].chunks)


def test_the_plain_decoder_reads_the_references_of_variable_length_data():
    with h5py.File(GOLDEN / "datasets.h5") as file:
        dataset = file["variable_length"]
        references = decode_plainly(dataset, *dataset.id.read_direct_chunk((0,)))
        assert np.frombuffer(references, "<u4")[::4].tolist() == list(map(len, dataset[...]))


def test_the_compact_file_has_every_feature():
    seen, codecs = set(), {}
    with h5py.File(GOLDEN / "compact.h5") as file:
        for name, dataset in file.items():
            chunks = [chunk for _, chunk in stored_chunks(dataset).values()]
            codecs[name] = {chunk[5] for chunk in chunks}
            for chunk in chunks:
                plain_decoder.decode(chunk, stored_words(dataset), seen if chunk[5] == 3 else None)
    assert {name: each for name, each in codecs.items() if each != {3}} == {
        "edges": {2, 3},
        "fast_fallback": {2},
        "mixed": {2, 3},
        "verbatim_fallback": {0, 3},
    }
    expected = {
        "constant",
        "line",
        "one strip",
        "strips",
        "many tiles",
        "y after z",
        "big-endian",
        "patches",
    }
    expected |= {
        "low bits",
        "over 16 low bits",
        "over 4 raw bits",
        "over 20 raw bits",
        "fitted weights",
        "fixed weights",
    }
    expected |= {f"compact mapping {each}" for each in (0, 1, 2, 3, *(f"{n} shifted" for n in (0, 1, 2, 4)))}
    expected |= {f"parts of {bits} bits" for bits in (8, 16, 32, 64)}
    expected |= {f"dictionary of {bits} bits" for bits in (32, 64)}
    ranges = {"mask": range(4), "x is axis": range(4), "border": range(24), "context": range(1, 52)}
    expected |= {f"{name} {number}" for name, numbers in ranges.items() for number in numbers}
    assert expected - seen == set()


def damaged(fault, file_names=DAMAGED_FILES):
    for file_name in file_names:
        with h5py.File(GOLDEN / file_name) as file:
            for dataset in file.get(fault, {}).values():
                print(file_name, dataset.name)
                yield dataset


def test_every_fault_has_examples():
    groups = set()
    for file_name in DAMAGED_FILES:
        with h5py.File(GOLDEN / file_name) as file:
            groups |= {name for name in file if len(file[name])}
    assert groups == set(FAULTS)


def assert_refused(fault, device):
    for dataset in damaged(fault):
        if len(stored_words(dataset)) != 20:  # Only the filter reads it.
            continue
        errors = (OSError, ValueError) if "parameters" in dataset.name else h5warp.DamagedChunkError
        with pytest.raises(errors, match=FAULTS[fault]):
            h5warp.read(dataset, device=device)


@pytest.mark.parametrize("fault", FAULTS)
def test_every_route_refuses_damage(fault, device):
    assert_refused(fault, device)


def test_every_instruction_set_refuses_damage(simd):
    for fault in FAULTS:
        assert_refused(fault, "cpu")


@pytest.mark.parametrize("fault", FAULTS)
def test_the_filter_and_the_plain_decoder_refuse_damage(fault, capfd):
    for dataset in damaged(fault):
        with pytest.raises(OSError, match="read data"):
            dataset[...]
        assert re.search(FAULTS[fault], capfd.readouterr().err), dataset.name
        with pytest.raises(plain_decoder.Refusal, match=fault):
            decode_plainly(dataset, *dataset.id.read_direct_chunk((0,) * dataset.ndim))


@pytest.mark.parametrize(
    ("sound", "other"), [("datasets.h5", "damaged.h5"), ("compact.h5", "compact_damaged.h5")]
)
def test_the_command_tells_the_sound_from_the_damaged(sound, other):
    command("verify", GOLDEN / sound)
    lines = attempt("verify", "--quiet", GOLDEN / other).out.splitlines()
    assert sorted(line.partition(":")[0] for line in lines) == sorted(
        dataset.name for fault in FAULTS for dataset in damaged(fault, [other])
    )


def test_the_records_of_loss_mean_what_they_did(path):
    recorded = GOLDEN / "recorded.h5"
    losses = {name: facts["loss"] for name, facts in info(recorded).items()}
    assert {name: loss["axes"] for name, loss in losses.items() if loss and loss["axes"]} == {
        "levels": [1],
        "written": [0],
    }
    with h5py.File(recorded) as golden, h5py.File(path, "w") as file:
        for name, expected, original in cases_of("recorded.h5"):
            old, attributes = golden[name], golden[name].attrs
            new = file.create_dataset(name, data=original, maxshape=old.maxshape, fillvalue=old.fillvalue)
            new.attrs.update({key: attributes[key] for key in attributes if not key.startswith("h5warp_")})
            if "h5warp_tolerance_shape" in attributes:
                bounds = attributes["h5warp_tolerance"].reshape(attributes["h5warp_tolerance_shape"])
                assert (np.abs(expected.astype(float) - original) <= bounds).all()
    command("verify", recorded, path)
    with h5py.File(path, "r+") as file:
        file["levels"][0, 1, -1, -1] += 1e-4  # Far within the other level's bound.
    assert [line.partition(" (")[0] for line in faults(recorded, path)] == [
        "/levels: 1 value beyond the bound"
    ]


@pytest.mark.parametrize("file_name", ["lattice.h5", "packed.nc", "compact.h5"])
def test_the_lattice_still_rounds_as_it_did(tmp_path, file_name):
    """Or rewriting an old chunk would add error. The originals go in under the stored parameters."""
    path = shutil.copy(GOLDEN / file_name, tmp_path)
    with h5py.File(path, "r+") as file:
        for name, _, original in cases_of(file_name):
            for values in (np.zeros_like(original), original):
                file[name].id.write(h5py.h5s.ALL, h5py.h5s.ALL, values, file[name].id.get_type())
    with h5py.File(path) as file:
        for name, expected, _ in cases_of(file_name):
            assert read_unconverted(file[name], expected).tobytes() == expected.tobytes(), name


def assert_appends(tmp_path, write):
    path = shutil.copy(GOLDEN / "datasets.h5", tmp_path)
    cases = {name: arrays for name, *arrays in cases_of("datasets.h5")}
    for name in ("growing_lattice", "growing_lossless", "growing_zfp"):
        expected, original = cases[name]
        with h5py.File(path, "r+") as file:
            words = stored_words(file[name])
            file[name].resize(2 * len(original), 0)
            write(file[name], slice(len(original), None), original)
        with h5py.File(path) as file:
            values = file[name][...]
            assert stored_words(file[name]) == words
            if name == "growing_zfp":  # Its last chunk is rounded a second time.
                assert_as_claimed(values, np.concatenate([expected, original]), file[name].attrs)
            else:
                assert_same_bits(values, np.concatenate([expected, expected], dtype=expected.dtype))


def test_the_filter_appends_to_them(tmp_path):
    assert_appends(tmp_path, h5py.Dataset.__setitem__)


def test_a_direct_write_appends_to_them(tmp_path, place):
    assert_appends(tmp_path, lambda dataset, key, values: h5warp.write(dataset, moved_to(place, values), key))


@each_file
def test_a_dataset_like_one_of_them_gets_the_same_parameters(file, file_name):
    """As h5repack and nccopy make one."""
    with h5py.File(GOLDEN / file_name) as golden:
        for name, _, _ in fixed_size_cases(file_name):
            old = golden[name].id
            new = h5py.h5d.create(
                file.id, None, old.get_type().copy(), old.get_space(), old.get_create_plist()
            )
            assert stored_words(h5py.Dataset(new)) == stored_words(golden[name]), name


@pytest.mark.parametrize("file_name", ["netcdf.nc", "packed.nc"])
def test_netcdf_reads_them(file_name):
    netcdf4 = pytest.importorskip("netCDF4")
    pytest.importorskip("h5warp.integrations.netcdf4")
    with netcdf4.Dataset(GOLDEN / file_name) as file:
        file.set_auto_mask(False)
        for name, expected, _ in cases_of(file_name):
            assert_same_bits(file[name][...], expected)


def test_the_plain_decoder_reads_zarrs_chunks():
    with zipfile.ZipFile(GOLDEN / "zarr.zip") as store:
        for name, expected, original in cases_of("zarr.zip"):
            array, claims = (json.loads(store.read(f"{name}/{key}")) for key in (".zarray", ".zattrs"))
            chunks = tuple(array["chunks"])
            for row in range(2):
                decoded = plain_decoder.decode(store.read(f"{name}/{row}.0"))
                assert_holds(decoded, expected, (row * chunks[0], 0), chunks, array["order"])
            if claims:
                assert_as_claimed(expected, original, claims)


def test_zarr_reads_them_and_keeps_their_configuration():
    zarr = pytest.importorskip("zarr")
    with zarr.storage.ZipStore(GOLDEN / "zarr.zip", mode="r") as store, zipfile.ZipFile(store.path) as files:
        for name, expected, original in cases_of("zarr.zip"):
            array = zarr.open_array(store, path=name, mode="r", zarr_format=2)
            assert_same_bits(array[...].astype(expected.dtype), expected)
            (codec,) = array.compressors
            assert codec.get_config() == json.loads(files.read(f"{name}/.zarray"))["compressor"]
            assert codec.decode(codec.encode(original[:8])).tobytes() == expected[:8].tobytes()


def test_zarr_reads_format_3_and_keeps_its_configuration():
    zarr = pytest.importorskip("zarr", "3.1.6")
    with zarr.storage.ZipStore(GOLDEN / "zarr3.zip", mode="r") as store, zipfile.ZipFile(store.path) as files:
        for name, expected, _ in cases_of("zarr3.zip"):
            array = zarr.open_array(store, path=name, mode="r")
            assert_same_bits(array[...], expected)
            assert_same_bits(array[1, 5:9], expected[1, 5:9])
            (codec,) = json.loads(files.read(f"{name}/zarr.json"))["codecs"]
            assert array.serializer.to_dict() == codec["configuration"].get("codecs", [codec])[0]


def test_the_plain_decoder_reads_a_compact_chunk_of_zarrs():
    _, expected, original = cases_of("zarr3.zip")[0]
    with zipfile.ZipFile(GOLDEN / "zarr3.zip") as store:
        chunk, array = store.read("compact/c/0/0/0"), json.loads(store.read("compact/zarr.json"))
    assert chunk[4:6] == b"\2\3"
    assert plain_decoder.decode(chunk) == expected.tobytes()
    assert_as_claimed(expected, original, array["attributes"])
