"""Say how each dataset is stored."""

import argparse
import json
from pathlib import Path
from typing import Any

import h5py
from h5py import h5t

from .._library import library, lock
from .failure import concerning
from .hdf5 import pipeline_of
from .inputs import open_input
from .storage import storage_of
from .terminal import counted, print_table, printable, ratio_text, shape_text, size_text
from .tree import Node
from .values import number_kind

TYPE_CLASSES = (
    "integer",
    "float",
    "time",
    "string",
    "bitfield",
    "opaque",
    "compound",
    "reference",
    "enum",
    "vlen",
    "array",
    "complex",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path)
    parser.add_argument("--json", action="store_true", help="print it for programs")


def type_name(dataset: h5py.Dataset) -> str:
    datatype: h5t.TypeID = dataset.id.get_type()
    with lock:
        if library.is_bfloat16(datatype.id):
            return "bfloat16"
    if number_kind(dataset) and dataset.dtype.itemsize == datatype.get_size():
        return str(dataset.dtype.name)
    return TYPE_CLASSES[datatype.get_class()]


def facts_of(node: Node, dataset: h5py.Dataset) -> dict[str, Any]:
    storage = storage_of(dataset)
    mode = storage.mode
    return {
        "name": node.name,
        "other_names": [printable(path) for path in node.paths[1:]],
        "shape": dataset.shape,
        "type": type_name(dataset),
        "layout": storage.layout,
        "chunks": storage.chunks,
        "filters": storage.filters,
        "filter_ids": [stage.number for stage in pipeline_of(dataset)],
        "settings": mode
        and {"mode": mode.name, "lossy": mode.is_lossy, **mode.parameters, "keep": finite(mode.keep)},
        "description": storage.description,
        "value_bytes": storage.value_bytes,
        "stored_bytes": storage.stored_bytes,
        "ratio": storage.ratio,
        "raw_chunks": storage.raw_chunks,
    }


def finite(value: float | None) -> float | None:
    """JSON has no other numbers, and they are kept in any case."""
    return value if value is not None and abs(value) < float("inf") else None


def row_of(facts: dict[str, Any]) -> list[str]:
    shape = "null" if facts["shape"] is None else shape_text(facts["shape"]) or "scalar"
    sizes = size_text(facts["stored_bytes"]), ratio_text(facts["ratio"])
    return [
        facts["name"],
        facts["type"],
        shape,
        shape_text(facts["chunks"] or ()),
        *sizes,
        facts["description"],
    ]


def run(arguments: argparse.Namespace) -> None:
    datasets = []
    with open_input(arguments.file) as tree:
        for node in tree.datasets:
            with concerning(node.name):
                datasets.append(facts_of(node, tree.dataset(node)))
    file_bytes = arguments.file.stat().st_size
    if arguments.json:
        print(
            json.dumps(
                {"file": str(arguments.file), "file_bytes": file_bytes, "datasets": datasets}, indent=2
            )
        )
        return
    print_table(("dataset", "type", "shape", "chunks", ">size", ">ratio", "stored"), map(row_of, datasets))
    values = size_text(sum(facts["value_bytes"] for facts in datasets))
    raw = [facts["stored_bytes"] for facts in datasets if facts["stored_bytes"] and not facts["filters"]]
    left_raw = f"; {size_text(sum(raw))} in {counted(len(raw), 'dataset')} left raw" if raw else ""
    print(f"{values} of values in a file of {size_text(file_bytes)}{left_raw}")
