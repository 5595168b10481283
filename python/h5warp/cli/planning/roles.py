"""Which datasets say where, when or which, and so should stay exact: by many conventions, and by custom."""

import functools
import math
import posixpath
import re
from collections.abc import Iterator

from ..contents.attributes import Attributes

COORDINATE, BOUNDS, TIME = "a coordinate", "a coordinate's bounds", "a time"
MEASURE, MESH, INDEX = "a measure of cells", "part of a mesh", "an index"
FORMULA_TERMS = "formulaterms"

# The attributes by which an object names datasets, as patterns for plain names.
NAMING_ATTRIBUTES = (
    (r".*(coordinates|coords)|coordinateinterpolation|tiepointmapping|interpolationparameters", COORDINATE),
    (rf"{FORMULA_TERMS}|gridmapping|axes|dependson|depend\d|dimensionnames|coordinateaxes", COORDINATE),
    (r"bounds|climatology|edges", BOUNDS),
    (r"cellmeasures", MEASURE),
    (r".*connectivity|nodecount|partnodecount|interiorring", MESH),
)
# An attribute of its own, and what its whole text must match.
TELLING_ATTRIBUTES = (
    ("units", r"\w+ +(since|after|from) +.*\d.*|day as .*|m?jd|(modified )?julian da(y|te)s?", TIME),
    ("flagmeanings", r".+", "flags"),
    ("calendar", r".+", TIME),
    ("standardname", r"time|forecast_reference_time|forecast_period", TIME),
    ("valuetype", r"(datetime|timedelta).*", TIME),
    ("class", r"DIMENSION_SCALE", COORDINATE),
    ("class", r"INDEXARRAY|CACHEARRAY|LASTROWARRAY", INDEX),
    ("axis", r"[XYZT]|\d*", COORDINATE),
    ("coordinateaxistype", r".+", COORDINATE),
    ("transformationtype", r".+", COORDINATE),
    ("cfrole", r".+", MESH),
    ("compress", r"[a-z_]\w*( +\w+)+", INDEX),
    ("units", r"deg(rees?)?[_ ]*(north|south|east|west|[NSEW]|lat(itude)?|lon(gitude)?)", COORDINATE),
    ("standardname", r"(grid_)?(latitude|longitude)|projection_[xy]_.*|.*_coordinate", COORDINATE),
    ("standardname", r"cell_(area|thickness|volume)|ocean_volume", MEASURE),
    ("longname", r"(\w+ )?(latitude|longitude)s?([ ,(].*)?", COORDINATE),
)
TIMES = r"x?times?|time ?stamps?|date ?times?|dates?|[mbh]?jd|julian|epochs?|utc|tai"
PLACES = r"[xgcn]?(lat|lon)[a-z]?|xlong|(lat|long)itudes?|coord(inate)?s?|coord(inate)?[xyz]|glam.|gphi."
# The terms of its name, and the most axes that it may have.
TELLING_NAMES = (
    (r"(.* )?(bnds|bounds|vertices)", math.inf, BOUNDS),
    (rf"(.* )?({TIMES})", 2, TIME),
    (rf"(.* )?({TIMES}) .*", 1, TIME),
    (rf"(.* )?({PLACES})( .*)?|long", math.inf, COORDINATE),
    (r"[xyzt]|lev|level|depth|height|(.* )?(axis|wavelengths?|wavenumbers?|frequenc(y|ies))", 1, COORDINATE),
    (r"zn[uw]|d?zs|hy[ab][im]|[xyz] (cell|edge|vertex)|(.* )?(node|edge|face) [xyz]", 2, COORDINATE),
    (r"(.* )?(nodes|points|xyz)", 2, MESH),
    (r"(.* )?connectivity", math.inf, MESH),
    (
        r"area|(area|vol)cell[a-z]?|(cell|grid) (area|volume)|area (cell|triangle)|mapfac .*",
        math.inf,
        MEASURE,
    ),
    (r"index|indices|indptr", 1, INDEX),
)
TELLING_GROUPS = re.compile(rb".*/(_i_[^/]+/.*|GridCoordinates/.*)")  # PyTables's indexes, and CGNS's meshes.
PANDAS_VALUES = re.compile(rb"(block\d+_)?values|table")


def terms_in(path: bytes) -> str:
    name = posixpath.basename(path).decode(errors="replace").removeprefix("_nc4_non_coord_")
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()


@functools.lru_cache(1024)
def role_by_terms(terms: str, rank: int) -> str | None:
    roles = (role for pattern, most, role in TELLING_NAMES if rank <= most and re.fullmatch(pattern, terms))
    return next(roles, None)


def role_by_name(path: bytes, rank: int) -> str | None:
    """`rank` counts the axes that are longer than 1."""
    return role_by_terms(terms_in(path), rank) or (INDEX if TELLING_GROUPS.fullmatch(path) else None)


def role_by_attributes(attributes: Attributes) -> str | None:
    for name, pattern, role in TELLING_ATTRIBUTES:
        if name in attributes and re.fullmatch(pattern, attributes.text(name), re.IGNORECASE):
            return role
    return None


def role_in_group(group: Attributes, path: bytes) -> str | None:
    """pandas keeps a frame's labels beside its values."""
    is_label = "pandastype" in group and not PANDAS_VALUES.fullmatch(posixpath.basename(path))
    return INDEX if is_label else None


def names_in(attributes: Attributes) -> Iterator[tuple[str, str, str]]:
    """Each name that they may give, the attribute that gives it, and the role of what it names."""
    for key, spellings in attributes.spellings.items():
        if spellings[0].endswith(b"_indices"):  # NeXus lists a group's further axes that way.
            yield spellings[0].removesuffix(b"_indices").decode(errors="replace"), key, COORDINATE
        for pattern, role in NAMING_ATTRIBUTES:
            if re.fullmatch(pattern, key):
                text = attributes.text(key)
                names = {*attributes.texts(key), *re.findall(r"[^\s,:;\[\]'\"]+", text)}
                yield from ((name, key, role) for name in sorted(names - {"", "."}))
