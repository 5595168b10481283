"""Settings for the datasets that a pattern matches."""

import argparse
import fnmatch
import posixpath
from typing import NamedTuple

from .options import MODE_OPTIONS, Options, overridden, parse_options
from .terminal import printable
from .tree import Node


class Rule(NamedTuple):
    pattern: str
    options: Options

    def _names_of(self, node: Node) -> list[str]:
        """A pattern without a slash is for the last part of a path, in any group."""
        paths = [printable(path) for path in node.paths]
        return [path.lstrip("/") if "/" in self.pattern else posixpath.basename(path) for path in paths]

    def names(self, node: Node) -> bool:
        return self.pattern.lstrip("/") in self._names_of(node)

    def matches(self, node: Node) -> bool:
        pattern = self.pattern.lstrip("/")
        return self.names(node) or any(fnmatch.fnmatchcase(name, pattern) for name in self._names_of(node))


def parse_rule(text: str) -> Rule:
    pattern, _, options = text.rpartition(":")
    if not pattern:
        raise argparse.ArgumentTypeError(
            f"'{text}' is not PATTERN:SETTINGS; write one like 'u*:tolerance=0.01'"
        )
    return Rule(pattern, parse_options(options))


def options_for(node: Node, defaults: Options, rules: list[Rule]) -> Options:
    """Whoever gives a mode to a dataset by its full name means it, also for a coordinate or for integers."""
    options, is_meant = defaults, False
    for rule in rules:
        if rule.matches(node):
            options = overridden(options, rule.options)
            is_meant = rule.names(node) if rule.options.keys() & MODE_OPTIONS else is_meant
    return options | {"coordinates": True, "integers": True} if is_meant else options
