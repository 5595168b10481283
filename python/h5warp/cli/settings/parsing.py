"""An option's value, from its text."""

import argparse
import math
import re
from typing import NamedTuple

from ..._selection import Shape


class Share(NamedTuple):
    """Of a dataset's range."""

    percent: float

    def __str__(self) -> str:
        return f"{self.percent:g}%"


def number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        has_comma = re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", text)
        way_out = (
            f"write it with a point: {text.replace(',', '.')}"
            if has_comma
            else "write one like 0.001 or 1e-3"
        )
        raise argparse.ArgumentTypeError(f"'{text}' is not a number; {way_out}") from None
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(f"'{text}' is not a finite number")
    return value


def positive(text: str) -> float:
    if (value := number(text)) <= 0:
        raise argparse.ArgumentTypeError(
            f"'{text}' must be above 0; to change no value, leave the option out"
        )
    return value


def bound(text: str) -> float | Share:
    if not text.endswith("%"):
        return positive(text)
    if (percent := positive(text[:-1])) >= 100:
        raise argparse.ArgumentTypeError(f"'{text}' would leave nothing of the data; it must be below 100%")
    return Share(percent)


def integer(text: str) -> int:
    if not re.fullmatch(r"[-+]?\d+", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def axis(text: str) -> int | str:
    return text if text == "none" else integer(text)


def chunking(text: str) -> Shape | str:
    if text in ("keep", "auto"):
        return text
    if not re.fullmatch(r"[1-9]\d*([x,][1-9]\d*)*", text):
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a chunk shape; write one like 16x128x128, or keep, or auto"
        )
    return tuple(map(int, re.split("[x,]", text)))
