"""Columns of labels as coordinates."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from ...core import Coord, Coords, FileError, axis, listing
from ...core.dims import AXIS_UNITS
from ...numerics.arrays import Array
from ..headings import Heading, identifier
from .cells import Cells
from .numbers import MISSING, is_number, to_number

_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")


def names(cells: list[str]) -> Array:
    """Labels as typed. Only plain whole numbers become integers, so `007` stays `007`."""
    if all(map(_WHOLE.fullmatch, cells)):
        return np.array(list(map(int, cells)))
    return np.array([unicodedata.normalize("NFC", cell) for cell in cells], str)


def typed(cells: list[str], table: Cells) -> Array:
    """Numbers if every cell is one or is missing, else the text as typed."""
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    coded = any(re.match(r"0\d|\d{16,}$", cell) for cell in filled)
    if not filled or coded or not all(map(is_number, filled)) or all(map(_WHOLE.fullmatch, cells)):
        return names(cells)
    decimal = table.decimal_in(cells)
    return np.array([to_number(cell, decimal) for cell in cells])


def as_coords(dim: str, columns: Iterable[tuple[Heading, Array]], taken: Collection[str]) -> Coords:
    """Coordinates along `dim`, named by identifiers that are not `taken`."""
    coords: Coords = {}
    for heading, values in columns:
        name = identifier(heading.name, {*taken, *coords})
        coords[name] = Coord((dim,), values, heading.attrs if heading.text else {})
    return coords


def observations(
    dim: str, columns: list[tuple[Heading, list[str]]], count: int, table: Cells, other_dim: str
) -> Coords:
    """The labels of the observations. The first column that can name them does; else a count."""
    coords = axis(dim, np.arange(1, count + 1))
    for position, (heading, cells) in enumerate(columns):
        if heading.role in ("sample", "compound") and all(cells) and not repeated(cells):
            coords = axis(dim, names(cells))
            columns = columns[:position] + columns[position + 1 :]
            break
    labels = [(h if h.text else h._replace(name="label"), typed(c, table)) for h, c in columns]
    return coords | as_coords(dim, labels, {dim, other_dim, *AXIS_UNITS})


def repeated(labels: Iterable[object]) -> list[object]:
    """The labels that occur more than once."""
    return [label for label, count in Counter(labels).items() if count > 1]


def require_unique(labels: Iterable[object], what: str) -> None:
    """Refuse labels that cannot be told apart."""
    if twice := repeated(labels):
        raise FileError(f"it has the {what} {listing(twice)} more than once. Keep or rename one")
