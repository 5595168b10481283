"""Try tolerances and both codecs on a sample of a dataset."""

import argparse
import contextlib
import importlib.util
import os
from pathlib import Path

import h5py

from .chunks import held_bytes
from .failure import Failure, concerning
from .hdf5 import address_of
from .inputs import open_input
from .output import new_file
from .parsing import Share, bound
from .terminal import print_table, ratio_text, size_text
from .tree import Node, Tree
from .trials import Sample, Trial
from .values import number_kind

SHARES = [Share(percent) for percent in (1, 0.1, 0.01, 0.001)]
CODECS = {"lattice": "--tolerance", "zfp": "--zfp-accuracy"}
PICTURE_SUFFIXES = (".png", ".pdf", ".svg")


def picture_path(text: str) -> Path:
    if Path(text).suffix.lower() not in PICTURE_SUFFIXES:
        raise argparse.ArgumentTypeError(f"'{text}' must end in one of {', '.join(PICTURE_SUFFIXES)}")
    return Path(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path)
    parser.add_argument("dataset", metavar="DATASET", nargs="?", help="by default the largest of floats")
    parser.add_argument(
        "--tolerance",
        metavar="T",
        type=bound,
        nargs="+",
        default=SHARES,
        help="those to try, such as 0.01 or 0.1%% of the range; by default 1%% to 0.001%%",
    )
    parser.add_argument(
        "--plot",
        metavar="PICTURE",
        type=picture_path,
        nargs="?",
        const=Path("tune.png"),
        help="draw size against error, and a slice beside its errors; by default in tune.png",
    )
    parser.add_argument("-f", "--force", action="store_true", help="replace PICTURE if it exists")


def find_dataset(tree: Tree, name: str | None) -> Node:
    if name is None:
        floats = [node for node in tree.datasets if number_kind(tree.dataset(node)) in ("f", "c")]
        if not floats:
            raise Failure(f"{tree.file.filename} has no dataset of floats; name the one to try")
        return max(floats, key=lambda node: held_bytes(tree.dataset(node)))
    with contextlib.suppress(OSError):
        if (node := tree.nodes.get(address_of(tree.file.id, os.fsencode(name)))) in tree.datasets:
            return node
    raise tree.no_such_dataset(name)


def sample_of(dataset: h5py.Dataset) -> Sample:
    if not number_kind(dataset) or not dataset.shape or not held_bytes(dataset):
        raise ValueError("it stores no array of numbers, so no tolerance applies; name another dataset")
    return Sample(dataset)


def row_of(trial: Trial, sample: Sample, total_bytes: int) -> list[str]:
    setting = f"{CODECS[trial.codec]} {trial.tolerance:g}" if trial.tolerance else "--lossless"
    share = f"{100 * trial.tolerance / sample.span:.2g}%" if trial.tolerance and sample.span else ""
    errors = f"{trial.errors.largest:.3g}", f"{trial.errors.rms:.3g}"
    return [
        trial.codec,
        setting,
        share,
        size_text(total_bytes / trial.ratio),
        ratio_text(trial.ratio),
        *errors,
    ]


def run(arguments: argparse.Namespace) -> None:
    if arguments.plot and not importlib.util.find_spec("matplotlib"):
        raise Failure("--plot needs matplotlib: pip install matplotlib")
    with open_input(arguments.file) as tree, contextlib.ExitStack() as outputs:
        node = find_dataset(tree, arguments.dataset)
        picture = arguments.plot and outputs.enter_context(
            new_file(arguments.plot, arguments.file, arguments.force)
        )
        with concerning(node.name):
            sample = sample_of(tree.dataset(node))
            # Short, so that the table shows exactly what was tried.
            tolerances = [
                float(f"{each.percent / 100 * sample.span:.3g}") if isinstance(each, Share) else each
                for each in arguments.tolerance
            ]
            if not all(tolerances):
                raise ValueError(
                    "its sample is constant or missing, so it has no range; give --tolerance as a number"
                )
            trials = [sample.trial(codec, tolerance) for codec in CODECS for tolerance in tolerances]
            lossless = sample.trial("lattice", 0)

        total = held_bytes(sample.dataset)
        print(
            f"{node.name}: {size_text(total)}; "
            f"a sample of {size_text(sample.nbytes)} has a range of {sample.span:g}"
        )
        columns = ("codec", "setting", ">of range", ">size", ">ratio", ">largest error", ">rms error")
        print_table(columns, (row_of(trial, sample, total) for trial in (lossless, *trials)))
        if sample.dataset.dtype.kind in "iu":
            print("These are integers, so pack needs --integers too.")
        if picture:
            from .plot import draw

            shown = sorted(tolerances)[len(tolerances) // 2]
            picture.write(draw(node.name, sample, lossless, trials, shown, arguments.plot.suffix[1:].lower()))
