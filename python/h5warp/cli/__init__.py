"""The h5warp command. Its command line is public, but none of these modules."""

import argparse
import importlib
import io
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__
from .console.failure import FOREIGN_ERRORS, Failure, UsageFailure, cause_of
from .console.terminal import complain

# Each is a module in commands/ with add_arguments(parser) and run(arguments), whose docstring is its help.
COMMANDS = ("pack", "unpack", "info", "verify", "tune", "params", "doctor")
SIGPIPE = 13  # Windows has none.


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # A new option could make a prefix ambiguous.
        self._negative_number_matcher = re.compile(r"-\.?\d")  # Or -1e34 would count as an option.

    def _get_values(self, action: argparse.Action, arg_strings: list[str]) -> Any:
        if action.option_strings and arg_strings == ["--"]:  # Some Pythons would make an empty list of it.
            raise argparse.ArgumentError(action, "expected a value, not --")
        return super()._get_values(action, arg_strings)

    def error(self, message: str) -> NoReturn:
        raise UsageFailure(f"{message}; see {self.prog} --help")


def make_parser() -> Parser:
    parser = Parser(prog="h5warp", description="Compress, inspect and check whole HDF5 and netCDF-4 files.")
    parser.add_argument("--version", action="version", version=f"h5warp {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f".commands.{name}", __name__)
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # File names are any bytes.
    try:
        arguments = make_parser().parse_args((sys.argv[1:] if argv is None else argv) or ["--help"])
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`. Python would try to flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + SIGPIPE
    except KeyboardInterrupt:
        complain("interrupted")
        return 128 + signal.SIGINT
    except (Failure, *FOREIGN_ERRORS) as error:
        complain(cause_of(error))
        return 2 if isinstance(error, UsageFailure) else 1
    return 0
