"""Each of verify's rules alone: on two files that differ only in what it looks at."""

import shutil

import h5py
import numpy as np
import pytest
from cli_helpers import attempt, command, complaint, faults, spanning, store

import h5warp

PART = spanning((30, 40), 1, 2)


@pytest.fixture
def pair(tmp_path):
    """Has `make(file, choice)` write a copy and its original, and gives verify's faults."""

    def compare(make, new, old, *options, **file_options):
        paths = tmp_path / "new.h5", tmp_path / "old.h5"
        for path, choice in zip(paths, (new, old), strict=True):
            with h5py.File(path, "w", **file_options) as file:
                make(file, choice)
        outcome = attempt("verify", "--quiet", *paths, *options)
        assert outcome.status == bool(outcome.out), outcome.err
        return outcome.out

    for name in ("part.h5", "twin.h5"):
        store(store(tmp_path / name, PART), PART, "same")
    return compare


def linked(file, target):
    file["data"] = file["same"] = PART
    file["zlink"] = file[target] if isinstance(target, str) else target


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("data", "same"),
        (h5py.ExternalLink("part.h5", "data"), h5py.ExternalLink("part.h5", "same")),
        (h5py.ExternalLink("part.h5", "/data"), h5py.SoftLink("/data")),
    ],
)
def test_a_link_to_an_equal_but_other_object(pair, new, old):
    assert "/zlink: it leads to something else" in pair(linked, new, old)


def test_an_external_link_that_leads_nowhere(pair, tmp_path):
    def make(file, name):
        file["link"] = h5py.ExternalLink(name, "data")

    store(tmp_path / "empty.h5", 0, "other")
    assert "data leads nowhere in" in pair(make, "empty.h5", "part.h5")
    assert not pair(make, "empty.h5", "empty.h5")
    assert "in the original too" in attempt("verify", tmp_path / "new.h5", tmp_path / "old.h5").err


@pytest.mark.parametrize(
    ("new", "old"),
    [(h5py.SoftLink("/data"), "part.h5"), (h5py.ExternalLink("part.h5", "data"), "old.h5")],
    ids=["to itself", "abroad"],
)
def test_a_link_that_stays_in_only_one_of_the_files(pair, new, old):
    assert "another file than in the original" in pair(linked, new, h5py.ExternalLink(old, "data"))


def virtual(file, changes):
    given = {"to": np.s_[:9], "name": "data", "of": np.s_[:9], "file": "part.h5", "fill": None} | changes
    layout = h5py.VirtualLayout(PART.shape, "f4")
    layout[given["to"]] = h5py.VirtualSource(given["file"], given["name"], PART.shape)[given["of"]]
    return file.create_virtual_dataset("whole", layout, given["fill"])


@pytest.mark.parametrize("change", [{"to": np.s_[1:10]}, {"name": "same"}, {"of": np.s_[1:10]}], ids=str)
def test_other_virtual_mappings(pair, change):
    assert pair(virtual, change, {}) == "/whole: its virtual sources differ\n"


def test_a_virtual_source_that_would_go_with_the_original(pair):
    def make(file, name):
        file["data"] = PART
        virtual(file, {"file": name})

    assert "would go with the original" in pair(make, "old.h5", ".")


def test_a_series_of_sources_that_ends_early(pair, tmp_path):
    def make(file, prefix):
        space = h5py.h5s.create_simple((60, 40), (h5py.h5s.UNLIMITED, 40))
        space.select_hyperslab((0, 0), (h5py.h5s.UNLIMITED, 1), (30, 1), PART.shape)
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        properties.set_virtual(space, prefix + b"%b.h5", b"data", h5py.h5s.create_simple(PART.shape))
        h5py.h5d.create(file.id, b"series", h5py.h5t.IEEE_F32LE, space, properties)

    for name in ("a0.h5", "b0.h5", "b1.h5"):
        store(tmp_path / name, PART)
    assert "its source a1.h5 is not found" in pair(make, b"a", b"b")


def test_external_storage_that_would_go_with_the_original(tmp_path):
    (source := tmp_path / "in").mkdir()
    PART.tofile(source / "values.bin")
    with h5py.File(source / "main.h5", "w") as file:
        file.create_dataset("data", PART.shape, "f4", external=[(source / "values.bin", 0, PART.nbytes)])
    assert "values.bin, which would go" in faults(shutil.copytree(source, tmp_path / "out"), source)[0]


def test_the_user_block_and_padding(pair, tmp_path):
    assert not pair(linked, "data", "data", userblock_size=512)
    new, old = tmp_path / "new.h5", tmp_path / "old.h5"
    old.write_bytes(old.read_bytes() + bytes(99))
    command("verify", new, old)
    old.write_bytes(b"#" + old.read_bytes()[1:])
    assert faults(new, old) == ["the user block differs"]


@pytest.mark.parametrize(
    ("new", "old", "expected"),
    [
        ({"_NCProperties": "4.9"}, {"_NCProperties": "4.7"}, ""),
        ({}, {"h5warp_loss": "some"}, "/: its attribute h5warp_loss is missing\n"),
        ({"a": np.int32(1)}, {"a": np.uint32(1)}, "/: its attribute a differs\n"),
        ({"a": [[1, 2]]}, {"a": [1, 2]}, "/: its attribute a differs\n"),
        (
            {"bad_value": 1},
            {},
            "/: it has gained the attribute bad_value, which changes what its values mean\n",
        ),
    ],
)
def test_attributes(pair, new, old, expected):
    assert pair(lambda file, attributes: file.attrs.update(attributes), new, old) == expected


@pytest.mark.parametrize(
    ("new", "old"),
    [(np.s_[[0, 1, 5]], np.s_[[0, 1, 6]]), (PART > 1.9, PART < 1.1), (np.s_[2:4], np.s_[2:5])],
    ids=["blocks", "points", "regular"],
)
def test_references_to_other_regions(pair, new, old):
    def make(file, key):
        file.attrs["region"] = file.create_dataset("data", data=PART).regionref[key]

    assert pair(make, new, old) == "/: its attribute region differs\n"


def test_another_committed_type(pair):
    assert (
        pair(lambda file, name: file.update(kind=np.dtype(name)), "i4", "u4") == "/kind: it is another type\n"
    )


@pytest.mark.parametrize(
    ("new", "old", "expected"),
    [
        ({"data": h5py.Empty("f4")}, {"shape": ()}, "its shape is null"),
        ({"data": PART}, {"data": PART, "maxshape": (None, 40)}, "its shape is"),
        ({"shape": (9,), "fillvalue": 1}, {"shape": (9,), "fillvalue": 2}, "its fill value differs"),
        ({"data": PART, "fillvalue": 7}, {"data": PART, "fillvalue": 8}, None),  # It shows nowhere.
    ],
)
def test_shapes_and_fill_values(pair, new, old, expected):
    said = pair(lambda file, options: file.create_dataset("data", dtype="f4", **options), new, old)
    assert expected in said if expected else not said


@pytest.mark.parametrize("owner", ["attribute", "dataset"])
def test_text_that_cannot_be_read(path, owner):
    with h5py.File(path, "w") as file:
        (file.attrs if owner == "attribute" else file)["text"] = ["rain", "snow"]
    assert "no fault" in command("verify", path)
    path.write_bytes(path.read_bytes().replace(b"GCOL", b"GCOX"))
    (fault,) = faults(path)
    assert fault.startswith("/: " if owner == "attribute" else "/text: ")


def test_only_datasets_without_checksums_are_counted(path):
    with h5py.File(store(path, PART), "a") as file:
        file.create_dataset("summed", data=PART, fletcher32=True)
    assert "1 of them could be read, but have no checksums" in command("verify", path)


def record(tolerance=0.0, relative=0.0, loss="some"):
    return {"h5warp_loss": loss, "h5warp_tolerance": tolerance, "h5warp_relative_tolerance": relative}


@pytest.fixture
def lossy(pair):
    """The copy has these values, and a record of its loss. Both files have the other attributes."""

    def make(file, choice):
        file.create_dataset("data", data=choice[0]).attrs.update(choice[1])

    def compare(values, originals, loss, earlier=None, options=("--allow-flat",), **shared):
        return pair(make, (values, shared | loss), (originals, shared | (earlier or {})), *options)

    return compare


def with_first(value, dtype="f8"):
    values = PART.astype(dtype)
    values[0, 0] = value
    return values


def test_the_bound_has_no_slack(lossy):
    assert not lossy(with_first(1.25), with_first(1), record(0.25))
    assert "1 value beyond" in lossy(with_first(np.nextafter(1.25, 2)), with_first(1), record(0.25))
    assert not lossy(with_first(9), with_first(8), record(relative=0.125))
    assert "1 value beyond" in lossy(with_first(9.001), with_first(8), record(relative=0.125))


def test_integers_that_no_float_tells_apart(lossy):
    assert "1 value beyond" in lossy(with_first(2**62 + 9, "i8"), with_first(2**62, "i8"), record(8))


@pytest.mark.parametrize("kind", ["tolerance", "relative"])
def test_an_earlier_loss_allows_nothing_more(lossy, kind):
    earlier, later = record(**{kind: 0.25}), record(**{kind: 0.375}, loss="more")
    assert not lossy(with_first(1.125), with_first(1), later, earlier)
    assert "1 value beyond" in lossy(with_first(1.2), with_first(1), later, earlier)
    assert "should be exact" in lossy(with_first(1 + 1e-14), with_first(1), earlier, earlier)


@pytest.mark.parametrize(
    ("new", "old", "declared"),
    [
        (3.01, 3, {"missing_value": 3}),
        (3, 3.01, {"missing_value": 3}),
        (3.01, 2.99, {"valid_max": 3}),
        (-0.01, 0.01, {"valid_range": [0, 3]}),
    ],
)
def test_a_value_that_is_missing_in_one_file(lossy, new, old, declared):
    assert not lossy(with_first(new), with_first(old), record(0.1))
    assert "1 value missing in only one" in lossy(with_first(new), with_first(old), record(0.1), **declared)


def test_netcdfs_default_fill_is_missing_only_in_netcdf(lossy):
    arguments = with_first(-32766, "i2"), with_first(-32767, "i2"), record(2)
    assert not lossy(*arguments)
    assert "1 value missing in only one" in lossy(*arguments, DIMENSION_LIST=0)


@pytest.mark.parametrize("way", ["attribute", "fill"])
def test_what_a_virtual_dataset_declares_missing(pair, way):
    def make(file, first):
        file.create_dataset("data", data=with_first(first, "f4")).attrs.update(
            record(0.1) if first > 3 else {}
        )
        whole = virtual(file, {"file": ".", "fill": 3 if way == "fill" else None})
        whole.attrs.update({"missing_value": 3} if way == "attribute" else {})

    assert "1 value missing in only one" in pair(make, 3.01, 3)


def test_the_value_that_the_filter_keeps_must_be_exact(pair):
    def make(file, first):
        settings = h5warp.Filter(tolerance=0.01, keep=3) if first == 3 else {}
        file.create_dataset("data", data=with_first(first), **settings)

    assert "1 value missing in only one" in pair(make, 3, 3.001)


@pytest.mark.parametrize("settings", [h5warp.Filter(), h5warp.Filter(tolerance=0.01)], ids=repr)
def test_a_chunk_that_only_the_original_has(pair, settings):
    def make(file, is_new):
        dataset = file.create_dataset("data", (9000,), "f4", chunks=(100,), **(settings if is_new else {}))
        dataset[0 if is_new else [0, 8999]] = 2

    assert pair(make, True, False).startswith("/data: ")


@pytest.mark.parametrize(("new", "old"), [(0.49, 0.5), (3.01, 3)])
def test_each_end_of_the_actual_range(lossy, new, old):
    arguments = with_first(new), with_first(old), record(0.1)
    assert "1 value outside its actual_range" in lossy(*arguments, actual_range=[0.5, 3])
    assert not lossy(*arguments, actual_range=[1.2, 1.8])  # It was not true of the original either.


def flattened(shape, *regions):
    """A field from 0 to 1,000 with errors of 1, in which each region spans only 2."""
    originals = np.random.default_rng(0).uniform(0, 1000, shape)
    for region in regions:
        originals[region] /= 500
    return originals + 1, originals


def outliers_beside(count, others):
    originals = np.r_[np.linspace(0, 2, count), 100 * np.arange(1, others + 1)]
    return originals + 1, originals


def with_few_changed():
    values, originals = flattened((3, 40, 40), 0)
    values[0, 0, 20:], values[0, 1:] = originals[0, 0, 20:], originals[0, 1:]
    return values, originals


def with_a_kept_code():
    values, originals = flattened((3, 40, 40), 0)
    values[0, 0, 0] = originals[0, 0, 0] = 900
    return values, originals


def with_a_coarser_level():
    _, originals = flattened((3, 40, 40))
    originals[0] /= 4
    return originals + np.reshape([60, 1, 1], (3, 1, 1)), originals


NOISE = 1 + np.arange(40) * np.finfo(float).eps
DETAILS = {
    "the bulk beside outliers": (outliers_beside(60, 9), "lost its detail: values from 0 to 2"),
    "a cluster among others": (outliers_beside(40, 50), None),
    "a few values": (outliers_beside(20, 0), None),
    "a constant's rounding errors": ((NOISE + 1, NOISE), None),
    "a channel": (flattened((3, 40, 40), 1), "in 1 of its slices along axis 0"),
    "a channel with a code": (with_a_kept_code(), "in 1 of its slices along axis 0"),
    "a channel with few changes": (with_few_changed(), None),
    "a level of the same scale": (with_a_coarser_level(), None),
    "many rows of a map": (flattened((60, 80), np.s_[:24]), "in 24 of its slices along axis 0"),
    "a few rows of a map": (flattened((60, 80), np.s_[:9]), None),
    "the background of a feature": (flattened((60, 80), np.s_[:22], np.s_[:, :10]), None),
}


@pytest.mark.parametrize("name", DETAILS)
def test_what_counts_as_lost_detail(lossy, name):
    arrays, expected = DETAILS[name]
    said = lossy(*arrays, record(99), options=())
    assert expected in said if expected else not said


@pytest.fixture
def folders(tmp_path):
    (source := tmp_path / "in").mkdir()
    store(source / "first.h5", PART)
    store(source / "second.h5", PART)
    (source / "latest").symlink_to("first.h5")
    (source / "twin.h5").hardlink_to(source / "first.h5")
    with h5py.File(source / "main.h5", "w") as file:
        file["link"] = h5py.ExternalLink("first.h5", "data")
    command("pack", source, tmp_path / "out")
    return tmp_path / "out", source


def relink(path):
    with h5py.File(path, "w") as file:
        file["link"] = h5py.ExternalLink("second.h5", "data")


@pytest.mark.parametrize(
    ("name", "replace", "expected"),
    [
        ("latest", lambda path: None, "it is missing, or no link"),
        ("latest", lambda path: path.symlink_to("second.h5"), "it leads to something else"),
        ("twin.h5", lambda path: None, "it is missing, or no ordinary file"),
        ("twin.h5", lambda path: store(path, PART + 1), "/data: its values should be exact"),
        ("main.h5", relink, "/link: it leads to another file"),
    ],
)
def test_links_in_a_folder(folders, name, replace, expected):
    (folders[0] / name).unlink()
    replace(folders[0] / name)
    (fault,) = faults(*folders)
    assert fault.startswith(f"{name}: {expected}")


def test_a_folders_file_that_the_original_lacks_is_read_too(folders):
    (folders[0] / "added.h5").write_bytes((folders[0] / "first.h5").read_bytes()[:900])
    assert faults(*folders)[0].startswith("added.h5: ")
    assert "is a folder, but" in complaint("verify", folders[0], folders[1] / "first.h5")
