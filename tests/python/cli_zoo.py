"""Files with all that HDF5 and netCDF can hold. Each function adds one kind of thing."""

import h5py
import numpy as np
from cli_helpers import open_netcdf
from h5py import h5a, h5d, h5p, h5s, h5t
from helpers import field, land_mask


def create(file, name, datatype, values, properties=None):
    """Stores the bytes of `values` as they are."""
    dataset = h5d.create(file.id, name, datatype, h5s.create_simple(values.shape), properties)
    dataset.write(h5s.ALL, h5s.ALL, values, datatype)


def links(file):
    file["a/b/data"] = field((30, 40))
    file["second name"] = file["a/b/data"]
    file["a/b/up"] = file["a"]
    file["a/root"] = file["/"]
    file["soft"] = h5py.SoftLink("/a/b/data")
    file["a/relative"] = h5py.SoftLink("b/data")
    file["dangling"] = h5py.SoftLink("/nowhere")
    file["loop"] = h5py.SoftLink("/loop")
    file["elsewhere"] = h5py.ExternalLink("absent.h5", "/data")


def order(file):
    group = file.create_group("ordered", track_order=True)
    for number in np.random.default_rng(0).permutation(20):
        dataset = group.create_dataset(f"d{number}", data=field((300,)), track_order=True)
        group.attrs[f"a{number}"] = file.attrs[f"a{number}"] = number
        dataset.attrs["z"], dataset.attrs["a"] = 1, 2


def committed_types(file):
    file["z type"] = np.dtype([("id", "i4"), ("mass", ">f8")])
    file["z type"].attrs["meaning"] = "particles"
    file["alias"] = file["z type"]
    file["unnamed"] = np.dtype("f4")
    file["unnamed"].attrs["note"] = 5
    for name in ("first", "second"):
        file.create_dataset(name, data=np.ones(200, file["z type"].dtype), dtype=file["z type"])
    file.attrs.create("one", np.ones(1, file["z type"].dtype), dtype=file["z type"])
    file.create_dataset("third", data=field((400,)), dtype=file["unnamed"])
    del file["unnamed"]


def references(file):
    file["padding"] = np.zeros(5000)  # Which shrinks, so that all addresses move.
    data, group = file.create_dataset("z data", data=field((20, 30))), file.create_group("z group")
    file["z type"] = np.dtype("i2")
    objects = [data.ref, group.ref, file["/"].ref, file["z type"].ref, h5py.Reference()]
    file.create_dataset("objects", data=objects * 60, dtype=h5py.ref_dtype, compression="gzip")
    regions = [data.regionref[2:4, ::9], data.regionref[data[...] > 289.99], h5py.RegionReference()]
    file.create_dataset("regions", data=regions, dtype=h5py.regionref_dtype)
    file.attrs["object"], file.attrs["region"] = data.ref, regions[0]
    record = np.dtype([("n", "u1"), ("to", h5py.ref_dtype), ("name", h5py.string_dtype())])
    file["records"] = np.array([(1, data.ref, "data"), (2, group.ref, "group")], record)
    file["x"] = np.arange(30.0)
    file["x"].make_scale("x")
    data.dims[1].attach_scale(file["x"])
    data.dims[0].label = "rows"


def dataspaces(file):
    file["null"], file["scalar"], file["text"] = h5py.Empty("f4"), 1.5, "words"
    file.attrs["null"], file.attrs["empty"] = h5py.Empty("S3"), np.zeros((0, 2))
    file.create_dataset("empty", (0, 5), "f4", maxshape=(None, 5))
    file.create_dataset("unwritten", (40, 50), "f4", fillvalue=3)
    file.create_dataset("growing", data=field((9, 40)), maxshape=(None, 100), chunks=(2, 7))
    file["many axes"] = field((2, 3, 2, 3, 2, 3, 4))


def strings(file):
    for name, padding in {
        b"null": h5t.STR_NULLTERM,
        b"zero": h5t.STR_NULLPAD,
        b"space": h5t.STR_SPACEPAD,
    }.items():
        datatype = h5t.C_S1.copy()
        datatype.set_size(4)
        datatype.set_strpad(padding)
        datatype.set_cset(h5t.CSET_UTF8 if name == b"zero" else h5t.CSET_ASCII)
        values = np.array([b"full", b"a\0b", b"c  ", "é".encode()] * 100, "S4")
        create(file, name, datatype, values)
        h5a.create(file.id, name, datatype, h5s.create_simple((4,))).write(values[:4], datatype)
    file.create_dataset("variable", data=[f"größe {i}" for i in range(700)], dtype=h5py.string_dtype())
    file.create_dataset("bytes", data=[b"\xff\xfe", b""], dtype=h5py.string_dtype("ascii"))


def other_types(file):
    values = field((700,))
    for dtype in (">f4", "f2", "g", "c8", ">c16", ">i2", "u8", "?"):
        file[f"as {dtype}"] = values.astype(dtype)
    file.create_dataset("enum", data=np.arange(2000) % 2, dtype=h5py.enum_dtype({"sea": 0, "land": 1}, "i1"))
    file["aligned"] = np.ones(200, np.dtype([("a", "u1"), ("b", "f8", (2,)), ("c", "S3")], align=True))
    file["opaque"] = np.frombuffer(values.tobytes(), "V7")
    file.create_dataset("arrays", (100,), "(7,)f4")[...] = values.reshape(100, 7)
    ragged = file.create_dataset(
        "ragged", (300, 2), h5py.vlen_dtype("i4"), chunks=(200, 2), compression="gzip"
    )
    for row in range(0, 300, 7):
        ragged[row, 1] = np.arange(row % 5)
    narrow = h5t.STD_I32LE.copy()
    narrow.set_precision(24)
    narrow.set_size(3)
    create(file, b"three bytes", narrow, np.frombuffer(values.tobytes()[:2100], "V3"))
    create(file, b"bits", h5t.STD_B16BE, np.arange(700, dtype="u2"))


def attributes(file):
    group = file.create_group("group", track_order=True)
    group.attrs["large"] = np.arange(10_000.0)
    group.attrs["texts"] = ["one", "", "drei"]
    file.attrs.update({f"untracked {number}": number for number in range(20, 0, -1)})
    file.id.set_comment(b"group", b"a comment")


def names(file):
    file[b"caf\xe9"] = field((300,))
    file["température [bold]\n"] = field((300,))
    file.create_group(b"\xff").attrs[b"\xfe"] = 1


def storage(file):
    values = field((20, 30))
    file.create_dataset("summed", data=values, fletcher32=True, shuffle=True, compression="gzip")
    file.create_dataset("scaled", data=values[0], scaleoffset=2)
    file.create_dataset("holes", (50, 60), "f4", chunks=(8, 8), fillvalue=-1)[10:30, 25:55] = values
    compact = h5p.create(h5p.DATASET_CREATE)
    compact.set_layout(h5d.COMPACT)
    create(file, b"compact", h5t.IEEE_F32LE, values[0], compact)
    layout = h5py.VirtualLayout((2, 20, 30), "f4")
    layout[1] = h5py.VirtualSource(file["summed"])
    file.create_virtual_dataset("virtual", layout, fillvalue=7)


EVERYTHING = (
    links,
    order,
    committed_types,
    references,
    dataspaces,
    strings,
    other_types,
    attributes,
    names,
    storage,
)


def write_climate(path):
    with open_netcdf(path, "w") as file:
        file.title = "a small climate"
        for name, length in {"time": None, "row": 40, "column": 50, "ends": 2, "member": None}.items():
            file.createDimension(name, length)

        def add(name, axes, values, fill_value=None, **attributes):
            variable = file.createVariable(name, values.dtype, axes.split(), zlib=True, fill_value=fill_value)
            variable[...] = values
            variable.setncatts(attributes)

        days, maps = np.arange(300) * 1.37, field((6, 40, 50))
        file.createDimension("step", 6)
        add("time", "time", days, units="days since 2000-01-01", bounds="intervals")
        add("intervals", "time ends", np.stack([days - 0.6, days + 0.6], 1))
        add("glat", "row column", maps[0] / 7)
        add("glon", "row column", maps[1] / 3, units="degrees_east")
        sea = np.where(land_mask(maps.shape), np.float32(-888.8), maps)
        add("temperature", "step row column", sea, fill_value=-888.8, coordinates="glat")
        add("precipitation", "step row column", np.maximum(maps - 280, 0) * 1e-6)
        add("packed", "step row column", (maps * 100).astype("i2"), scale_factor=0.01)
        add("ensemble", "row member", maps[0, :, :9])
        group = file.createGroup("stations")
        group.createVariable("names", str, "row")[:3] = np.array(["Ny-Ålesund", "", "Vostok"], object)
        pair = group.createCompoundType(np.dtype([("a", "f4"), ("b", "i4")]), "pair")
        group.createVariable("pairs", pair, "time")[:] = np.ones(300, pair.dtype)
        group.createVariable("ragged", group.createVLType("i4", "list"), "row")[1] = np.arange(3, dtype="i4")
