"""Settings as the command line spells them."""

import argparse
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ..._selection import Shape
from ..._settings import Filter, Settings, Zfp
from ..console.failure import UsageFailure
from .parsing import Share, axis, bound, chunking, integer, number, positive

Options = dict[str, Any]  # Those that were given, by name.


class Option(NamedTuple):
    help: str
    parse: Callable[[str], Any] | None = None  # None for a switch.
    metavar: str = "N"


MODE_OPTIONS = {
    "lossless": Option("change no value (the default)"),
    "tolerance": Option("the largest error: 0.001, or 0.1% of a dataset's range", bound, "T"),
    "keepbits": Option("the mantissa bits to keep", integer),
    "zfp-accuracy": Option("zfp with that largest error, spelled as --tolerance is", bound, "T"),
    "zfp-rate": Option("zfp with that many bits a value", positive, "R"),
    "zfp-precision": Option("zfp with that many bit planes", integer),
    "zfp-reversible": Option("zfp, changing no value"),
    "zfp-minbits": Option("zfp expert: the fewest bits a block", integer),
    "zfp-maxbits": Option("zfp expert: the most bits a block", integer),
    "zfp-maxprec": Option("zfp expert: the most bit planes", integer),
    "zfp-minexp": Option("zfp expert: the exponent of the lowest bit plane", integer),
}
FILTER_OPTIONS = MODE_OPTIONS | {
    "keep": Option("one more value that stays exact", number, "VALUE"),
    "integers": Option("let a lossy mode change integers too"),
    "compact": Option("the same values in fewer bytes; slower, and h5warp 1.0 cannot read them"),
}
CODINGS = {"fast", "compact"}
PACK_OPTIONS = FILTER_OPTIONS | {
    "fast": Option("never compact, also for data that is compact now"),
    "coordinates": Option("let a lossy mode change coordinates, their bounds and times too"),
    "keep-zfp": Option("keep the blocks of H5Z-ZFP's datasets, and so their values, whatever the mode"),
    "chunks": Option(
        "keep (the default), auto, or a shape such as 16x128x128 for the datasets with that many axes",
        chunking,
        "CHUNKS",
    ),
    "per-axis": Option(
        "apply a share of the range to each slice along that axis, counted from 0, or none", axis
    ),
}


def add_options(parser: argparse.ArgumentParser, known: dict[str, Option]) -> None:
    group = parser.add_argument_group("settings")
    for name, option in known.items():
        kind: Any = (
            {"type": option.parse, "metavar": option.metavar} if option.parse else {"action": "store_true"}
        )
        group.add_argument(f"--{name}", dest=name, default=None, help=option.help.replace("%", "%%"), **kind)


def options_in(arguments: argparse.Namespace) -> Options:
    return checked(
        {name: value for name, value in vars(arguments).items() if name in PACK_OPTIONS and value is not None}
    )


def parse_options(text: str) -> Options:
    """From a list like tolerance=0.1%,chunks=1x180x360,integers."""
    options = {}
    for item in re.split(r",\s*(?=[A-Za-z-])", text):
        spelled, has_value, value = item.strip().partition("=")
        name = spelled.lstrip("-").replace("_", "-")
        if name not in PACK_OPTIONS:
            raise argparse.ArgumentTypeError(f"'{spelled}' is none of {', '.join(PACK_OPTIONS)}")
        parse = PACK_OPTIONS[name].parse
        if bool(parse) != bool(has_value):
            raise argparse.ArgumentTypeError(f"{name} takes {'a value, after =' if parse else 'no value'}")
        options[name] = parse(value) if parse else True
    return checked(options)


def checked(options: Options) -> Options:
    modes = [name for name in options if name in MODE_OPTIONS]
    if len({"expert" if name.startswith(("zfp-min", "zfp-max")) else name for name in modes}) > 1:
        raise UsageFailure(f"{' and '.join(modes)} are different modes; choose one")
    if options.keys() >= CODINGS:
        raise UsageFailure("fast and compact are different codings; choose one")
    if "compact" in options and is_zfp(options):
        raise UsageFailure(f"{modes[0]} cannot be compact; only lossless, tolerance and keepbits can")
    try:
        settings_for(resolved(options, 1))
    except ValueError as error:
        # Without the library's advice on spelling it in words.
        cause = re.sub(r"^mode .*?: |;.*", "", str(error))
        raise UsageFailure(f"{', '.join(modes)}: {cause}") from None
    return options


def overridden(options: Options, later: Options) -> Options:
    """A later mode replaces an earlier one, and so does a later coding."""
    replaced = {name for rivals in (MODE_OPTIONS, CODINGS) if later.keys() & rivals for name in rivals}
    return {name: value for name, value in options.items() if name not in replaced} | later


def chunks_in(options: Options) -> Shape:
    """Empty unless they give a shape."""
    chunks = options.get("chunks")
    return chunks if isinstance(chunks, tuple) else ()


def is_lossy(options: Options) -> bool:
    return bool(options.keys() & MODE_OPTIONS.keys() - {"lossless", "zfp-reversible"})


def is_zfp(options: Options) -> bool:
    return any(name.startswith("zfp-") for name in options)


def share_in(options: Options) -> Share | None:
    return next((value for value in options.values() if isinstance(value, Share)), None)


def resolved(options: Options, span: float) -> Options:
    """For a dataset whose values span that much."""
    return {
        name: value.percent / 100 * span if isinstance(value, Share) else value
        for name, value in options.items()
    }


def settings_for(options: Options) -> Settings:
    given = {name: value for name, value in options.items() if name in FILTER_OPTIONS and name != "lossless"}
    codec = Zfp if is_zfp(given) else Filter
    return codec(**{name.removeprefix("zfp-"): value for name, value in given.items()})
