"""Find the table among titles and footnotes, and tell which way round it is."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from ...core import FileError
from ...core.dims import AXIS_UNITS
from ..headings import Heading, is_unit
from .cells import Cells
from .numbers import MISSING, is_censored, is_number, readings

_SEARCHED = 200  # rows above a table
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
    start = _last_heading_row(cells, start)
    stop = len(cells)
    while stop > start + 2 and _is_footnote(cells, stop - 1):
        stop -= 1
    notes = [" ".join(cells.row(n)).strip() for n in (*range(start), *range(stop, len(cells)))]
    cells = cells[start:stop]
    while not cells.row(-1, 1) and not any(cells.column(0)):
        rest = [line.partition(cells.separator)[2] for line in cells.lines]
        cells = cells.with_rows([line.split(cells.separator) for line in rest], cells.origin)
    return Trimmed(cells, notes)


def _last_heading_row(cells: Cells, start: int) -> int:
    """Skip the narrower rows of a preamble, such as `Operator, Ann`, above the headings."""
    widths = Counter(len(row) for row in cells[start:].spread(7))
    usual = widths.most_common(1)[0][0]
    for index in range(start, min(len(cells) - 1, _SEARCHED)):
        row = cells.row(index)
        if len(row) >= usual:
            return index if index == start or not _is_data(row) else start
    return start


def _is_data(row: list[str]) -> bool:
    """Whether a row is numbers that do not run one way, as the labels of an axis would."""
    numbers = [label_value(cell) for cell in row[1:20] if is_number(cell)]
    steps = np.sign(np.diff(numbers))
    return bool(numbers) and not (len(numbers) > 2 and abs(steps.sum()) == len(steps))


def _is_footnote(cells: Cells, index: int) -> bool:
    row = [cell for cell in cells.row(index) if cell]
    if not row or is_number(row[0]) or any(map(is_number, row[1:])):
        return False
    apart = abs(cells.origin[index] - cells.origin[index - 1]) > 1
    lone = len(row) == 1 and (apart or " " in row[0] or cells.separator not in cells.lines[index])
    return lone or row[0].startswith(("#", "//"))


def label_value(cell: str) -> float:
    """The number in a heading such as `254` or `254,5 nm`; NaN if it is not one."""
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
    roles = {Heading.of(cell).role for cell in first[:start]}
    if roles & set(AXIS_UNITS):
        return start
    if roles & {"sample", "compound", "class"} and start == 1:
        return None
    values = np.array([label_value(cell) for cell in first[start : start + 30]])
    steps = np.diff(values)
    if not steps.size or not ((steps >= 0).all() or (steps <= 0).all()):
        return None
    if (steps == 1).all() and values[0] in (0, 1):
        return None  # row numbers
    spectral = values.min() >= 150 and len(cells) > 20 and np.ptp(steps) <= abs(steps).max() / 2
    unnamed = not start or not first[start - 1] or first[start - 1].lower() == "x"
    return start if spectral or unnamed else None


def has_unit_row(cells: Cells) -> bool:
    """Whether the second row holds the units of the first."""
    row = [cell.strip("[]()") for cell in cells.row(1)] if len(cells) > 2 else []
    filled = [cell for cell in row[1:] if cell not in ("", "-")]
    return bool(filled) and all(map(is_unit, filled)) and not (row[0] and len(filled) == 1)


def merge_unit_row(cells: Cells) -> Cells:
    """Put the units of a second row in brackets after the headings."""
    if not has_unit_row(cells):
        return cells
    headings, units = cells.row(0), [cell.strip("[]()") for cell in cells.row(1)]
    for column, unit in enumerate(units[: len(headings)]):
        headings[column] += f" [{unit}]" if is_unit(unit) else ""
    rest = cells[2:]
    lines = [cells.separator.join(headings), *rest.lines]
    origin = [cells.origin[0], *rest.origin]
    return Cells(lines, origin, cells.separator, cells.given_decimal, cells.usual_decimal)


def samples_in_columns(cells: Cells) -> bool:
    """Whether each column is a sample, in a table with no axis down its first column."""
    headings, names = cells.row(0), cells[1:_SEARCHED].column(0)
    corner, others = Heading.of(headings[0]), headings[1:]
    if corner.role == "feature" and not any(Heading.of(cell).unit for cell in others):
        return True
    if np.isfinite([label_value(cell) for cell in others[-3:]]).all():
        counted = others == [str(n + 1) for n in range(len(others))]
        if not counted or is_numeric(names):
            return False
        if all(map(_SAMPLE_LIKE.fullmatch, names)):
            return False
        doubt = "its headings count from 1"
    elif is_numeric(names):
        values = np.array([label_value(cell) for cell in names])
        doubt = "its first column may hold wavelengths"
        steps = np.diff(values)
        if (
            len(values) < 3
            or not values.min() >= 150
            or not (abs(np.sign(steps).sum()) == len(steps))
        ):
            return False
        if (abs(steps) == 1).all() and (len(values) < 20 or values[0] % 5 or values.min() > 400):
            return False
        if np.ptp(steps) > abs(steps).max() / 2:
            return False
    else:
        doubt = ""
    body = [cells.row(n, 40)[1:] for n in range(1, min(len(cells), 40))]
    text_rows = [row for row in body if any(row) and not is_numeric(row)]
    all_text = [row for row in text_rows if not any(map(is_number, row))]
    clean = [row for row in body if row and all(is_number(cell) or not cell for cell in row)]
    if all_text and len(all_text) + len(clean) == len(body) and len(clean) >= len(all_text):
        return len(others) > 1 and not any(map(is_censored, all_text[0]))
    if not any(Heading.of(cell).unit for cell in others) and len(others) > 1:
        with_units = sum(is_unit(Heading.of(name).unit) for name in names)
        if 2 * with_units > len(names) or all(map(_SAMPLE_LIKE.fullmatch, others)):
            return True
    if doubt:
        raise FileError(
            f"{doubt}, so the samples may be its rows or its columns. "
            "Say which with samples='rows' or samples='columns'"
        )
    return False
