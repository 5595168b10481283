"""An attribute as text or as numbers, however it was written."""

import contextlib
from typing import Any

import h5py
import numpy as np
from h5py import h5a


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
