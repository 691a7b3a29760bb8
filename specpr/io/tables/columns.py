"""Columns of labels as coordinates."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from ...core import Coord, Coords, FileError, listing
from ...numerics.arrays import Array
from ..headings import Heading, identifier
from .numbers import MISSING, is_number, to_number

_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")


def names(cells: list[str]) -> Array:
    """Labels as typed. Only plain whole numbers become integers, so `007` stays `007`."""
    if all(map(_WHOLE.fullmatch, cells)):
        return np.array(list(map(int, cells)))
    return np.array(cells, str)


def typed(cells: list[str], decimal: str) -> Array:
    """Numbers if every cell is one or is missing, else the text as typed."""
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    coded = any(re.match(r"0\d|\d{16,}$", cell) for cell in filled)
    if not filled or coded or not all(map(is_number, filled)) or all(map(_WHOLE.fullmatch, cells)):
        return names(cells)
    return np.array([to_number(cell, decimal) for cell in cells])


def as_coords(dim: str, columns: Iterable[tuple[Heading, Array]], taken: Collection[str]) -> Coords:
    """Coordinates along `dim`, named by identifiers that are not `taken`."""
    coords: Coords = {}
    for heading, values in columns:
        name = identifier(heading.name, {*taken, *coords})
        coords[name] = Coord((dim,), values, heading.attrs if heading.text else {})
    return coords


def repeated(labels: Iterable[object]) -> list[object]:
    """The labels that occur more than once."""
    return [label for label, count in Counter(labels).items() if count > 1]


def require_unique(labels: Iterable[object], what: str) -> None:
    """Refuse labels that cannot be told apart."""
    if twice := repeated(labels):
        raise FileError(f"it has the {what} {listing(twice)} more than once. Keep or rename one")
