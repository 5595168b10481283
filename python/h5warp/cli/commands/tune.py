"""Try tolerances and each codec on a sample of a dataset."""

import argparse
import contextlib
import importlib.util
import os
from pathlib import Path

from ..console.failure import Failure, concerning, no_such_dataset
from ..console.terminal import print_table, ratio_text, size_text
from ..contents.tree import Node, Tree
from ..files.inputs import open_input
from ..files.output import IfExists, new_file
from ..planning.meanings import Meanings
from ..settings.parsing import Share, bound
from ..tuning.trials import CODECS, LATTICES, Result, Sample

SHARES = [Share(percent) for percent in (1, 0.1, 0.01, 0.001)]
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


def bytes_of_floats(tree: Tree, node: Node) -> int | None:
    dataset = tree.dataset(node)
    return dataset.held_bytes if dataset.numeric and not dataset.numeric.is_integer else None


def find_dataset(tree: Tree, name: str | None) -> Node:
    if name is None:
        sizes = {node: size for node in tree.datasets if (size := bytes_of_floats(tree, node)) is not None}
        if not sizes:
            raise Failure(f"{tree.path} has no dataset of floats; name the one to try")
        return max(sizes, key=sizes.__getitem__)
    if isinstance(node := tree.find(os.fsencode(name)), Node) and node in tree.datasets:
        return node
    raise no_such_dataset(tree.path, name, (node.path for node in tree.datasets))


def sample_of(tree: Tree, node: Node) -> Sample:
    dataset = tree.dataset(node)
    if not dataset.numeric or not dataset.shape or not dataset.held_bytes:
        raise ValueError("it stores no array of numbers, so no tolerance applies; name another dataset")
    return Sample(dataset, Meanings(tree, {}).of(node, len(dataset.shape)).declared)


def row_of(result: Result, sample: Sample, total_bytes: int) -> list[str]:
    setting = f"--{CODECS[result.codec]} {result.tolerance:g}" if result.tolerance else "--lossless"
    share = f"{100 * result.tolerance / sample.span:.2g}%" if result.tolerance and sample.span else ""
    errors = f"{result.largest_error:.3g}", f"{result.rms_error:.3g}"
    return [
        result.codec,
        setting + " --compact" * (result.codec == "compact"),
        share,
        size_text(total_bytes / result.ratio),
        ratio_text(result.ratio),
        *errors,
    ]


def run(arguments: argparse.Namespace) -> None:
    if arguments.plot and not importlib.util.find_spec("matplotlib"):
        raise Failure("--plot needs matplotlib: pip install matplotlib")
    with open_input(arguments.file) as tree, contextlib.ExitStack() as outputs:
        node = find_dataset(tree, arguments.dataset)
        picture = arguments.plot and outputs.enter_context(
            new_file(arguments.plot, arguments.file, IfExists.REPLACE if arguments.force else IfExists.REFUSE)
        )
        with concerning(node.name):
            sample = sample_of(tree, node)
            # Short, so that the table shows exactly what was tried.
            tolerances = [
                float(f"{each.percent / 100 * sample.span:.3g}") if isinstance(each, Share) else each
                for each in arguments.tolerance
            ]
            if not all(tolerances):
                raise ValueError(
                    "its sample is constant or missing, so it has no range; give --tolerance as a number"
                )
            lossless = [sample.result(codec, 0) for codec in LATTICES]
            results = [sample.result(codec, tolerance) for tolerance in tolerances for codec in LATTICES]
            results += [sample.result("zfp", tolerance) for tolerance in tolerances]

        total = sample.dataset.held_bytes
        print(
            f"{node.name}: {size_text(total)}; "
            f"a sample of {size_text(sample.nbytes)} has a range of {sample.span:g}"
        )
        columns = ("codec", "setting", ">of range", ">size", ">ratio", ">largest error", ">rms error")
        print_table(columns, (row_of(result, sample, total) for result in lossless + results))
        if sample.validity.numeric.is_integer:
            print("These are integers, so pack needs --integers too.")
        if picture:
            from ..tuning.plot import draw

            shown = sorted(tolerances)[len(tolerances) // 2]
            picture.write(
                draw(node.name, sample, lossless, results, shown, arguments.plot.suffix[1:].lower())
            )
