"""What attributes declare of a dataset's numbers: which are missing, and how readers take the rest."""

import math
import posixpath
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._rounding import Numbers, is_among, storable
from .attributes import Attributes
from .numbers import Numeric
from .stored import Stored
from .tree import Node, Tree

# Plain names, as CF, HDF-EOS, GDAL, ODIM, CDF, FITS, ENVI and others have them.
MISSING = re.compile(
    r".*(fill(ed)?|missing|miss|nodata|undetect(ed)?|undef(ined)?|invalid|novalue|blank)"
    r"(data|pixel)?(val(ue)?|code|flag|constant|marker)?s?(scaled|unscaled)?"
    r"|.*(bad|null|nan|ignore|mask(ed)?|special|sentinel|error|saturation|absent|void)"
    r"(data|pixel)?(val(ue)?|code|flag|constant|marker)s?(scaled|unscaled)?"
)
LOWER_LIMITS = ("validmin", "validminimum", "minvalid", "minvalidvalue")
UPPER_LIMITS = ("validmax", "validmaximum", "maxvalid", "maxvalidvalue")
ACTUAL_RANGES = re.compile(r"actualrange|(actual|data)?(min|max)(imum)?(value)?|datarange")
NETCDF_INTEGER_FILLS = {
    "int8": -127,
    "uint8": 255,
    "int16": -32767,
    "uint16": 65535,
    "int32": -2147483647,
    "uint32": 4294967295,
    "int64": -9223372036854775806,
    "uint64": 18446744073709551614,
}


@dataclass(frozen=True)
class Declared:
    missing: tuple[Any, ...] = ()
    low: float = -math.inf  # Of the valid values.
    high: float = math.inf
    scale: float | None = None  # By how much readers multiply an error.
    is_unsigned: bool | None = None
    states_range: bool = False

    def __or__(self, other: "Declared") -> "Declared":
        """For numbers that are read both ways."""
        if other == NOTHING:
            return self
        scales = [scale for scale in (self.scale, other.scale) if scale]
        return Declared(
            tuple(dict.fromkeys(self.missing + other.missing)),
            max(self.low, other.low),
            min(self.high, other.high),
            max(scales, default=None),
            other.is_unsigned if self.is_unsigned is None else self.is_unsigned,
            self.states_range or other.states_range,
        )


NOTHING = Declared()


def missing_in(attributes: Attributes) -> tuple[Any, ...]:
    names = filter(MISSING.fullmatch, attributes.spellings)
    return tuple(value for name in names for value in attributes.numbers(name))


def declared_in(attributes: Attributes) -> Declared:
    def first_of(names: tuple[str, ...], default: float) -> Any:
        return next((value for name in names for value in attributes.numbers(name)), default)

    low, high = first_of(LOWER_LIMITS, -math.inf), first_of(UPPER_LIMITS, math.inf)
    if len(limits := attributes.numbers("validrange")) == 2:
        low, high = limits
    scale = abs(first_of(("scalefactor",), 0))
    if b"scale_factor" not in attributes.spellings.get("scalefactor", ()):
        scale = max(scale, 1) if scale else 0  # Outside CF, some readers divide by it.
    unsigned = attributes.text("unsigned").lower()
    return Declared(
        missing_in(attributes),
        low,
        high,
        scale if 0 < scale < math.inf else None,
        {"true": True, "false": False}.get(unsigned),
        any(map(ACTUAL_RANGES.fullmatch, attributes.spellings)),
    )


class Declarations:
    """A dataset's own, and the missing values that the groups around it declare."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._of_groups: dict[bytes, tuple[Any, ...]] = {}

    def of(self, node: Node, attributes: Attributes) -> Declared:
        inherited = Declared(self._within(posixpath.dirname(node.path)))
        return declared_in(attributes) | inherited if attributes.spellings else inherited

    def _within(self, path: bytes) -> tuple[Any, ...]:
        if path not in self._of_groups:
            found = self._within(posixpath.dirname(path)) if path != b"/" else ()
            for name in (b".", b"what"):  # Where weather radars have them.
                if isinstance(group := self._tree.find(name, path), Node):
                    found += missing_in(Attributes(self._tree.open(group)))
            self._of_groups[path] = found
        return self._of_groups[path]


def fill_numbers(dataset: Stored) -> list[Any]:
    """The parts of its own fill value. Zeros are data, unless an attribute says not."""
    if not dataset.numeric or dataset.fill is None:
        return []
    return [part for part in dataset.numeric.numbers_in(dataset.fill).ravel().tolist() if part]


@dataclass(frozen=True)
class Validity:
    """Which of a dataset's numbers its readers take as missing."""

    numeric: Numeric  # With the sign that they see.
    missing: list[Any]
    implied: list[Any]  # Missing too, to netCDF's readers, though nothing declares them.
    low: float
    high: float

    @property
    def has_limits(self) -> bool:
        return (self.low, self.high) != (-math.inf, math.inf)

    def is_outside(self, values: Numbers) -> NDArray[np.bool_]:
        with np.errstate(over="ignore"):  # A limit may be beyond their type.
            return (values < self.low) | (values > self.high)

    def is_missing(self, values: Numbers) -> NDArray[np.bool_]:
        return ~np.isfinite(values) | is_among(values, self.missing)

    def is_masked(self, values: Numbers) -> NDArray[np.bool_]:
        missing = self.is_missing(values)
        return missing | self.is_outside(values) if self.has_limits else missing


def validity_of(dataset: Stored, declared: Declared, keep: float | None = None) -> Validity:
    assert dataset.numeric
    stored, seen = dataset.numeric, dataset.numeric.with_sign(declared.is_unsigned)

    def as_seen(value: Any) -> Any:
        """An attribute may have the dataset's stored sign."""
        if seen == stored or not storable([value], stored.dtype):
            return value
        return np.array(value, stored.dtype).view(seen.dtype).item()

    named = [*declared.missing, *fill_numbers(dataset), *([keep] if keep else [])]
    implied = [NETCDF_INTEGER_FILLS[stored.dtype.name]] if stored.is_integer else []
    missing = storable(list(map(as_seen, named)), seen.dtype)
    return Validity(seen, missing, list(map(as_seen, implied)), as_seen(declared.low), as_seen(declared.high))
