"""Which datasets are coordinates, times or flags, by the CF conventions and by custom."""

import math
import posixpath
import re
from collections.abc import Iterator

import h5py

from .attributes import text_of
from .failure import concerning
from .tree import Node, Tree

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
