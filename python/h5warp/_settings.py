"""The filter's settings, in the form that h5py's create_dataset takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._library import library, lock

Words = tuple[int, ...]


class Mode(NamedTuple):
    """What the filter's words mean."""

    name: str
    parameters: dict[str, Any]  # By the names of Filter's and Zfp's arguments.
    keep: float | None
    is_lossy: bool
    is_compact: bool
    has_both_codings: bool  # Fast and compact.
    words: Words  # The user's.


def mode_asked(words: Words) -> Mode:
    """From the user's words."""
    return Mode(*_native.mode_asked(words))


def mode_in_effect(words: Sequence[int]) -> Mode:
    """From a dataset's stored words. A mode that does not suit the type stores it losslessly."""
    return Mode(*_native.mode_in_effect(words))


def recoded(words: Words, compact: bool) -> Words:
    """The same settings in the compact coding or the fast one, if their mode has both."""
    return tuple(_native.recoded(words, compact))


class Settings(h5py.filters.FilterRefBase):  # type: ignore[misc]
    filter_id = _native.FILTER_ID
    filter_options: Words

    def _choose(
        self, modes: list[str], keep: float | None, integers: bool, compact: bool, /, **arguments: Any
    ) -> None:
        arguments = {name: value for name, value in arguments.items() if value is not None}
        given = arguments | {"keep": keep, "integers": integers, "compact": compact}
        self._given = {
            name: value for name, value in given.items() if value is not None and value is not False
        }
        if len(modes) != 1:
            raise ValueError(f"{self!r} needs exactly one mode")
        self.filter_options = tuple(
            _native.words_for(modes[0], arguments, keep, bool(integers), bool(compact))
        )

    def max_size(self, shape: Sequence[int], dtype: DTypeLike, *, special_values: bool = True) -> int:
        """The most bytes that a chunk of that shape takes.

        zfp's rate and expert modes have a lower bound for data with no special values: no NaN, no fill,
        and nothing that it must store exactly.
        """
        with lock:
            element = h5py.h5t.py_create(np.dtype(dtype), logical=True)
            return library.size_bounds(self.filter_options, element.id, shape)[special_values]

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._given.items())
        return f"h5warp.{type(self).__name__}({arguments})"


def words_of(settings: Settings) -> Words:
    if not isinstance(settings, Settings):
        raise TypeError(f"settings must be an h5warp.Filter or an h5warp.Zfp, not {settings!r}")
    return settings.filter_options


class Filter(Settings):
    """The lattice codec: lossless, or with an absolute `tolerance`, or with `keepbits` mantissa bits.

    `keep` is one more value that stays exact. Integers change only with `integers=True`. `compact` stores the
    same values in fewer bytes, and is slower.

        file.create_dataset("u", data=array, **h5warp.Filter(tolerance=1e-3))
    """

    def __init__(
        self,
        *,
        tolerance: float | None = None,
        keepbits: int | None = None,
        keep: float | None = None,
        integers: bool = False,
        compact: bool = False,
    ) -> None:
        given = {"tolerance": tolerance, "keepbits": keepbits}
        modes = [name for name, value in given.items() if value is not None]
        self._choose(modes or ["lossless"], keep, integers, compact, **given)


class Zfp(Settings):
    """zfp's codec, with one of `rate`, `precision`, `accuracy` and `reversible`, or with expert limits.

    Limits that are left out are zfp's widest. `keep` and `integers` are as for Filter.
    """

    def __init__(
        self,
        *,
        rate: float | None = None,
        precision: int | None = None,
        accuracy: float | None = None,
        reversible: bool = False,
        minbits: int | None = None,
        maxbits: int | None = None,
        maxprec: int | None = None,
        minexp: int | None = None,
        keep: float | None = None,
        integers: bool = False,
    ) -> None:
        given = {"rate": rate, "precision": precision, "accuracy": accuracy}
        limits = {"minbits": minbits, "maxbits": maxbits, "maxprec": maxprec, "minexp": minexp}
        modes = [f"zfp-{name}" for name, value in given.items() if value is not None]
        if reversible:
            modes.append("zfp-reversible")
        if any(value is not None for value in limits.values()):
            modes.append("zfp-expert")
        self._choose(modes, keep, integers, False, **given, reversible=reversible, **limits)
