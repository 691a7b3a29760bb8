"""Find the table among titles and footnotes, and tell which way round it is."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core import FileError
from ...core.dims import AXIS_UNITS
from ...numerics.arrays import Array
from ..headings import Heading, is_unit, plain
from .cells import Cells
from .numbers import MISSING, is_censored, is_number, readings
from .options import SHORTEST_WAVELENGTH

_SEARCHED = 200  # rows above a table
_PREAMBLE = 20
_COUNTERS = ("", "index", "no")
_UNIT_WORDS = ("unit", "units", "单位")
_SAMPLE_LIKE = re.compile(r"(?:s|sample|样品|样本)[ _#-]?\d+", re.IGNORECASE)
_QUANTITY = re.compile(r"([-+\d.,eE]+?) ?(nm|cm-1|1/cm|min)?|[a-z]{0,2}_?([\d.,]+) ?(nm)", re.I)


class Trimmed(NamedTuple):
    """The table itself, and the lines of text around it."""

    cells: Cells
    notes: list[str]


def trim(cells: Cells) -> Trimmed:
    """Take off titles, comments, footnotes and empty columns on the left."""
    filled = sorted(sum(map(bool, row)) for row in cells.spread(7, 40))
    typical = filled[len(filled) // 2] if filled else 0
    if typical < 2:
        typical = max(filled, default=0)
    if typical < 2:
        raise FileError("it holds no table of two or more columns")

    def is_note(index: int) -> bool:
        row = [cell for cell in cells.row(index, 40) if cell]
        if index + 1 < len(cells) and cells.row(index, 1) == [] and len(row) == typical - 1:
            return False  # headings with an empty corner
        commented = bool(row) and re.match(r"#.|//", row[0]) is not None and len(row) != typical
        return commented or len(row) < 2 or 2 * len(row) <= typical

    start = next((n for n in range(min(len(cells), _SEARCHED)) if not is_note(n)), 0)
    start = _after_a_gap(cells, _last_heading_row(cells, start))
    stop = len(cells)
    while stop > start + 2 and _is_footnote(cells, stop - 1):
        stop -= 1
    notes = [" ".join(cells.row(n)).strip() for n in (*range(start), *range(stop, len(cells)))]
    cells = _without_repeated_headings(cells[start:stop])
    while not cells.row(-1, 1) and not any(cells.column(0)):
        rest = [line.partition(cells.separator)[2] for line in cells.lines]
        cells = cells.with_rows([line.split(cells.separator) for line in rest], cells.origin)
    return Trimmed(cells, notes)


def _without_repeated_headings(cells: Cells) -> Cells:
    """Tables that were joined, or printed on several pages, repeat their headings."""
    first = cells.lines[0]
    if cells.lines.count(first) == 1 or all(map(is_number, cells.row(0, 1) or [""])):
        return cells
    kept = [n for n, line in enumerate(cells.lines) if not n or line != first]
    return replace(
        cells, lines=[cells.lines[n] for n in kept], origin=[cells.origin[n] for n in kept]
    )


def _last_heading_row(cells: Cells, start: int) -> int:
    """Skip the narrower rows of a preamble, such as `Operator, Ann`, above the headings."""
    widths = Counter(len(row) for row in cells[start:].spread(7))
    usual = widths.most_common(1)[0][0]
    for index in range(start, min(len(cells) - 1, _SEARCHED)):
        row = cells.row(index)
        if len(row) >= usual:
            return index if index == start or not _is_data(row) else start
    return start


def _after_a_gap(cells: Cells, start: int) -> int:
    """Skip a preamble as wide as the table, if an empty line and known headings follow it."""
    for index in range(start, min(len(cells) - 1, start + _PREAMBLE)):
        if role := Heading.of(next(iter(cells.row(index, 1)), "")).role:
            apart = cells.origin[index] - cells.origin[index - 1] > 1
            return index if apart and role in ("sample", "compound", "feature") else start
    return start


def _is_data(row: list[str]) -> bool:
    """Whether a row holds numbers that neither only rise nor only fall, unlike an axis."""
    numbers = [label_value(cell) for cell in row[1:20] if is_number(cell)]
    return bool(numbers) and not (len(numbers) > 2 and runs_one_way(np.array(numbers)))


def _is_footnote(cells: Cells, index: int) -> bool:
    row = [cell for cell in cells.row(index) if cell]
    if not row or is_number(row[0]) or any(map(is_number, row[1:])):
        return False
    apart = abs(cells.origin[index] - cells.origin[index - 1]) > 1
    lone = len(row) == 1 and (apart or " " in row[0] or cells.separator not in cells.lines[index])
    return lone or row[0].startswith(("#", "//"))


def label_value(cell: str) -> float:
    """The number in a heading such as `254` or `254,5 nm`; NaN if it is not one."""
    if cell.isascii() and cell.replace(".", "", 1).isdigit():
        return float(cell)
    found = _QUANTITY.fullmatch(Heading.of(cell).name if cell.endswith((")", "]")) else cell)
    values = readings(found[1] or found[3]) if found else {}
    return min(values.values(), key=abs, default=np.nan)  # nobody groups digits in a heading


def is_numeric(cells: list[str], missing: frozenset[str] = MISSING) -> bool:
    """Whether these cells are meant as numbers, though some may fail to be."""
    filled = [cell for cell in cells if cell.lower() not in MISSING and cell not in missing]
    numbers = sum(map(is_number, filled))
    failed = [cell for cell in filled if is_censored(cell)] if numbers < len(filled) else []
    if not numbers:
        return len(failed) == len(filled) and any(re.search(r"\d", cell) for cell in failed)
    return 2 * (numbers + len(failed)) > len(filled)


def axis_rows(cells: Cells) -> int | None:
    """How many rows of headings lie above an axis that runs down the first column, if one does."""
    first = [(cells.row(n, 1) or [""])[0] for n in range(min(len(cells), _SEARCHED))]
    start = next((n for n, cell in enumerate(first) if is_number(cell)), None)
    if start is None or not is_numeric(first[start:]):
        return None
    is_index = first[:start] == ["Unnamed: 0"]  # pandas' heading for a column that had none
    first[0] = "" if is_index else first[0]
    roles = {Heading.of(cell).role for cell in first[:start]}
    if roles & set(AXIS_UNITS):
        return start
    if roles & {"sample", "compound", "class", "number"} and start == 1:
        return None
    values = np.array([label_value(cell) for cell in first[start : start + 30]])
    steps = np.diff(values)
    if not steps.size or not ((steps >= 0).all() or (steps <= 0).all()):
        return None
    if (steps == 1).all() and values[0] in (0, 1):
        return None  # row numbers
    if (
        start == 1
        and not first[0]
        and not (values % 1).any()
        and values.min() < SHORTEST_WAVELENGTH
    ):
        are_named = not np.isfinite(label_value(cells.row(0)[-1]))
        if are_named and (is_index or np.median(steps) == 1):
            return None  # the numbers of rows, some of which were left out
    spectral = (
        values.min() >= SHORTEST_WAVELENGTH
        and len(cells) > 20
        and np.ptp(steps) <= abs(steps).max() / 2
    )
    unnamed = not start or not first[start - 1] or first[start - 1].lower() == "x"
    return start if spectral or unnamed else None


def axis_first(cells: Cells) -> Cells:
    """Move a column of wavelengths or times to the front, in place of any row numbers."""
    headings = cells.row(0, 40)
    roles = [Heading.of(cell).role for cell in headings]
    at = next((n for n, role in enumerate(roles) if role in AXIS_UNITS), 0)
    counts = at > 0 and (roles[0] == "number" or plain(headings[0]) in _COUNTERS)
    if (
        not at
        or {"sample", "compound"} & set(roles[counts:])
        or not is_numeric(cells[1:30].column(0))
    ):
        return cells
    labels = np.array([label_value(cell) for cell in cells[1:].column(at)])
    if len(labels) < 5 or not runs_one_way(labels):
        return cells
    width = len(cells.row(0))
    order = [at, *(n for n in range(counts, width) if n != at)]
    rows = (row + [""] * (width - len(row)) for row in cells.rows())
    return cells.with_rows([[row[n] for n in order] + row[width:] for row in rows], cells.origin)


def runs_one_way(values: Array) -> bool:
    """Whether the values only rise or only fall, as the labels of an axis do."""
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def is_unit_row(row: list[str]) -> bool:
    """Whether a row holds the units of the headings above it, or dashes for none."""
    corner, *units = (cell.strip("[]()") for cell in row)
    is_name = corner not in ("", "-") and not is_unit(corner) and plain(corner) not in _UNIT_WORDS
    return not is_name and any(units) and all(cell in ("", "-") or is_unit(cell) for cell in units)


def with_units(headings: list[str], units: list[str]) -> list[str]:
    """The headings, with the units of the row below in brackets."""
    pairs = zip(
        headings, (cell.strip("[]()") for cell in units + [""] * len(headings)), strict=False
    )
    return [
        f"{text} [{unit}]" if is_unit(unit) and not Heading.of(text).unit else text
        for text, unit in pairs
    ]


def merge_unit_row(cells: Cells) -> Cells:
    """The table with the units of a second row, if it has one, put in its headings."""
    if len(cells) < 3 or not is_unit_row(cells.row(1)):
        return cells
    lines = [cells.separator.join(with_units(cells.row(0), cells.row(1))), *cells.lines[2:]]
    return replace(cells, lines=lines, origin=[cells.origin[0], *cells.origin[2:]])


def percent_in_headings(cells: Cells, columns: list[int]) -> Cells:
    """The table with the `%` of cells such as `12.5%` moved up into these columns' headings."""
    rows = [line.split(cells.separator) for line in cells.lines]
    for index in columns:
        if not Heading.of(rows[0][index].strip()).unit:
            rows[0][index] = f"{rows[0][index].strip()} [%]"
        for row in rows[1:]:
            row[index : index + 1] = [c.strip().removesuffix("%") for c in row[index : index + 1]]
    return replace(cells, lines=list(map(cells.separator.join, rows)))


def samples_in_columns(cells: Cells) -> bool:
    """Whether each column is a sample, in a table with no axis down its first column."""
    (corner, *headings), names = cells.row(0), cells[1:_SEARCHED].column(0)
    have_units = any(Heading.of(cell).unit for cell in headings[:40])
    if Heading.of(corner).role == "feature" and not have_units:
        return True
    if np.isfinite([label_value(cell) for cell in headings[-3:]]).all():
        counted = headings == [str(n + 1) for n in range(len(headings))]
        if not counted or is_numeric(names) or all(map(_SAMPLE_LIKE.fullmatch, names)):
            return False
        doubt = "its headings count from 1"
    elif is_numeric(names):
        is_numbered = Heading.of(corner).role == "number"
        if is_numbered or not _may_be_wavelengths(np.array([*map(label_value, names)])):
            return False
        doubt = "its first column may hold wavelengths"
    else:
        doubt = ""
    if len(headings) > 1 and not have_units:
        named_with_units = 2 * sum(is_unit(Heading.of(name).unit) for name in names) > len(names)
        if named_with_units or all(map(_SAMPLE_LIKE.fullmatch, headings)) or _has_text_row(cells):
            return True
    if doubt:
        raise FileError(
            f"{doubt}, so the samples may be its rows or its columns. "
            "Say which with samples='rows' or samples='columns'"
        )
    return False


def _may_be_wavelengths(values: Array) -> bool:
    """Whether numbers step evenly through a spectral range, unlike a run of sample numbers."""
    if len(values) < 3 or not runs_one_way(values) or values.min() < SHORTEST_WAVELENGTH:
        return False
    steps = abs(np.diff(values))
    if (steps == 1).all():
        return bool(len(values) >= 20 and values[0] % 5 == 0 and values.min() <= 400)
    return bool(steps.min() >= steps.max() / 2)


def _has_text_row(cells: Cells) -> bool:
    """Whether some rows hold only labels, and all others, which are most, only numbers."""
    rows = [cells.row(n, 40)[1:] for n in range(1, min(len(cells), 40))]
    rows = [[c for c in row if c.lower() not in MISSING and not is_censored(c)] for row in rows]
    numeric = sum(all(map(is_number, row)) for row in rows)
    text = sum(len(set(row)) > 1 and not any(map(is_number, row)) for row in rows)
    return 0 < text <= numeric and text + numeric == len(rows)
