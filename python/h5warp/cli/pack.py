"""Compress a whole file into a new one."""

import argparse
from functools import partial

from .chunks import held_bytes
from .datasets import Plan
from .failure import Failure, concerning
from .options import PACK_OPTIONS, Options, add_options, is_lossy, options_in, share_in
from .planning import plan_for
from .rewrite import add_file_arguments, rewrite
from .roles import roles_in
from .rules import Rule, options_for, parse_rule
from .terminal import progress, shape_text
from .tree import Node, Tree


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)
    parser.add_argument(
        "--set",
        dest="rules",
        metavar="PATTERN:SETTINGS",
        type=parse_rule,
        action="append",
        default=[],
        help="for the datasets that match, such as 'u*:keepbits=10,chunks=1x180x360'; later ones win",
    )
    add_options(parser, PACK_OPTIONS)


def require_effect(tree: Tree, rule: Rule) -> None:
    """A rule that does nothing is a slip, which could cost a dataset its precision."""
    matched = [node for node in tree.datasets if rule.matches(node)]
    if not matched:
        raise tree.no_such_dataset(rule.pattern)
    chunks = rule.options.get("chunks")
    if chunks and all(tree.dataset(node).ndim != len(chunks) for node in matched):
        raise Failure(
            f"chunks of {shape_text(chunks)} suit no dataset that matches {rule.pattern}; "
            "give a length for each axis"
        )


def plan_all(tree: Tree, defaults: Options, rules: list[Rule], quiet: bool) -> dict[Node, Plan]:
    for rule in [Rule("*", defaults)] * ("chunks" in defaults) + rules:
        require_effect(tree, rule)
    options = {node: options_for(node, defaults, rules) for node in tree.datasets}
    roles = roles_in(tree) if any(map(is_lossy, options.values())) else {}
    to_measure = sum(held_bytes(tree.dataset(node)) for node in tree.datasets if share_in(options[node]))
    plans = {}
    with progress("finding ranges", to_measure, quiet) as advance:
        for node in tree.datasets:
            with concerning(node.name):
                plans[node] = plan_for(tree.dataset(node), options[node], roles.get(node), advance)
    return plans


def run(arguments: argparse.Namespace) -> None:
    plan = partial(plan_all, defaults=options_in(arguments), rules=arguments.rules, quiet=arguments.quiet)
    rewrite(arguments, "packing", plan)
