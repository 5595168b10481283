"""What attributes and names say about a dataset, by the CF conventions and by custom."""

import contextlib
import math
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
from h5py import h5a, h5d
from numpy.typing import NDArray

from .failure import concerning
from .tree import Node, Tree
from .values import Numbers

COORDINATE, BOUNDS, TIME = "a coordinate", "a coordinate's bounds", "a time"

# The attributes by which one dataset names others.
NAMING_ATTRIBUTES = {
    "coordinates": COORDINATE,
    "formula_terms": COORDINATE,
    "node_coordinates": COORDINATE,
    "bounds": BOUNDS,
    "climatology": BOUNDS,
}
# An attribute of its own, and what its whole text must match.
TELLING_ATTRIBUTES = (
    ("units", r"\w+ +since +.*", TIME),
    ("flag_meanings", r".+", "flags"),
    ("calendar", r".+", TIME),
    ("standard_name", r"time|forecast_reference_time|forecast_period", TIME),
    ("CLASS", r"DIMENSION_SCALE", COORDINATE),
    ("axis", r"[XYZT]", COORDINATE),
    ("_CoordinateAxisType", r".+", COORDINATE),
    ("units", r"degrees?[_ ]?(north|east|N|E)", COORDINATE),
    ("standard_name", r"(grid_)?(latitude|longitude)|projection_[xy]_coordinate", COORDINATE),
)
# Its name, and the most axes that it may have.
TELLING_NAMES = (
    (r".*_(bnds|bounds)", math.inf, BOUNDS),
    (r"(.*_)?(times?|timestamps?)", 2, TIME),
    (r"(.*_)?(lats?|lons?|latitudes?|longitudes?|coords|coordinates)", math.inf, COORDINATE),
    (r"[xyzt]|lev|level|depth|height", 1, COORDINATE),
)


def attribute(dataset: h5py.Dataset, name: str) -> list[Any]:
    """Its values, if h5py can read it."""
    with contextlib.suppress(OSError, TypeError):
        if h5a.exists(dataset.id, name.encode()) and not isinstance(value := dataset.attrs[name], h5py.Empty):
            return list(np.ravel(value))
    return []


def text_of(dataset: h5py.Dataset, name: str) -> str:
    values = (
        each.decode(errors="replace") if isinstance(each, bytes) else each
        for each in attribute(dataset, name)
    )
    return " ".join(value for value in values if isinstance(value, str)).strip()


def numbers_of(dataset: h5py.Dataset, name: str) -> list[Any]:
    """Some programs write them as text."""
    with contextlib.suppress(ValueError):
        if text := text_of(dataset, name):
            return [float(word) for word in text.replace(",", " ").split()]
    return [value.item() for value in attribute(dataset, name) if isinstance(value, np.number)]


def own_role(node: Node, dataset: h5py.Dataset) -> str | None:
    for name, pattern, role in TELLING_ATTRIBUTES:
        if re.fullmatch(pattern, text_of(dataset, name), re.IGNORECASE):
            return role
    names = [posixpath.basename(path).decode(errors="replace") for path in node.paths]
    for pattern, most_axes, role in TELLING_NAMES:
        if dataset.ndim <= most_axes and any(re.fullmatch(pattern, name, re.IGNORECASE) for name in names):
            return role
    return None


def places_of(name: str, referrer: bytes) -> Iterator[bytes]:
    """A name is looked for in the referrer's group, and then in those above it."""
    while referrer != b"/":
        referrer = posixpath.dirname(referrer)
        yield posixpath.normpath(posixpath.join(referrer, name.encode(errors="surrogateescape")))


def roles_in(tree: Tree) -> dict[Node, str]:
    """The datasets that say where, when or which, and so should stay exact."""
    by_path = {path: node for node in tree.datasets for path in node.paths}
    roles = {}
    for node in tree.datasets:
        with concerning(node.name):
            dataset = tree.dataset(node)
            if role := own_role(node, dataset):
                roles[node] = role
            for key, role in NAMING_ATTRIBUTES.items():
                for name in text_of(dataset, key).replace(",", " ").split():
                    named = next(filter(None, map(by_path.get, places_of(name, node.path))), None)
                    # A formula's terms include whole fields, such as the surface pressure.
                    if named and (key != "formula_terms" or tree.dataset(named).ndim <= 2):
                        roles.setdefault(named, role)
    return roles


def own_fill(dataset: h5py.Dataset) -> list[Any]:
    is_set = dataset.id.get_create_plist().fill_value_defined() == h5d.FILL_VALUE_USER_DEFINED
    return [dataset.fillvalue] if is_set else []


def storable(values: list[Any], dtype: np.dtype[Any]) -> list[Any]:
    """The distinct finite numbers that they become in that type, or in each part of a complex one."""
    parts = [
        part
        for value in values
        for part in ((value.real, value.imag) if np.iscomplexobj(value) else (value,))
    ]
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return sorted({int(part) for part in parts if limits.min <= part <= limits.max and part == int(part)})
    with np.errstate(over="ignore"):
        rounded = np.array(parts, np.finfo(dtype).dtype)
    return sorted(set(rounded[np.isfinite(rounded)].tolist()))


@dataclass(frozen=True)
class Validity:
    """Which of a dataset's numbers its readers take as missing."""

    missing: list[Any]
    low: float
    high: float

    @property
    def has_limits(self) -> bool:
        return (self.low, self.high) != (-math.inf, math.inf)

    def is_outside(self, values: Numbers) -> NDArray[np.bool_]:
        return (values < self.low) | (values > self.high)

    def is_missing(self, values: Numbers) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = ~np.isfinite(values)
        for value in self.missing:
            found |= values == value
        return found

    def is_masked(self, values: Numbers) -> NDArray[np.bool_]:
        return (
            self.is_missing(values) | self.is_outside(values) if self.has_limits else self.is_missing(values)
        )


def validity_of(dataset: h5py.Dataset, keep: float | None = None) -> Validity:
    named = numbers_of(dataset, "_FillValue") + numbers_of(dataset, "missing_value")
    named += [
        value for value in (*own_fill(dataset), keep) if value
    ]  # Zeros are data, unless an attribute says not.
    limits = numbers_of(dataset, "valid_range")
    low = limits[:1] or numbers_of(dataset, "valid_min") or [-math.inf]
    high = limits[1:] or numbers_of(dataset, "valid_max") or [math.inf]
    return Validity(storable(named, dataset.dtype), low[0].real, high[0].real)


def scale_of(dataset: h5py.Dataset) -> float:
    """By how much readers multiply an error."""
    return max(
        (abs(scale) for scale in numbers_of(dataset, "scale_factor") if np.isfinite(scale)), default=1.0
    )
