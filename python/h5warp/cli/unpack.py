"""Copy a file into one that needs no plugin."""

import argparse

import h5py
from h5py import h5z

from .datasets import Plan, without_plugins
from .elements import points_elsewhere
from .hdf5 import Stage
from .rewrite import add_file_arguments, rewrite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)
    parser.add_argument("--gzip", action="store_true", help="put shuffle and gzip in the plugins' place")


def plan_for(dataset: h5py.Dataset, gzip: bool) -> Plan:
    plan = without_plugins(dataset)
    if gzip and plan.chunks and not points_elsewhere(dataset.id.get_type()):
        return Plan(pipeline=(Stage(h5z.FILTER_SHUFFLE), Stage(h5z.FILTER_DEFLATE, (4,))), chunks=plan.chunks)
    return plan


def run(arguments: argparse.Namespace) -> None:
    rewrite(
        arguments,
        "unpacking",
        lambda tree: {node: plan_for(tree.dataset(node), arguments.gzip) for node in tree.datasets},
    )
