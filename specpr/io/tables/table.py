"""A table as labelled data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core import Coord, Coords, FileError, axis, listing
from ...core.dims import AXIS_UNITS
from ...numerics.arrays import Array
from ..headings import Heading, is_unit, plain
from ..signal import Signal, Signals, ascending, run, spectrum, x_axis, y_quantity
from ..source import Source
from .cells import Cells
from .columns import as_coords, names, repeated, require_unique, typed
from .layout import (
    axis_rows,
    is_numeric,
    label_value,
    merge_unit_row,
    samples_in_columns,
    trim,
)
from .numbers import is_number
from .workbook import is_workbook, worksheets

_ADVICE = (
    ". Correct it, read such cells as missing with missing=[...], "
    "or keep the column as a label with labels=[...]"
)
_ULTRAVIOLET_TO_SILICON = (150, 1100)  # nm
_BEYOND_NEAR_INFRARED = 3400  # nm: no spectrophotometer scans further


@dataclass(frozen=True)
class TableOptions:
    """What the user has settled. `read` documents each."""

    separator: str | None = None
    decimal: str = ""
    samples: str | None = None
    axis: str | None = None
    labels: Sequence[str] = ()
    missing: Sequence[str] = ()


def sheets_of(source: Source, options: TableOptions) -> dict[str, Cells]:
    """The worksheets of a workbook, or the one table of a text."""
    if is_workbook(source):
        return worksheets(source, options.decimal)
    if not source.text:
        raise FileError("it is neither text nor an xlsx workbook")
    return {"table": Cells.of(source.text, options.separator, options.decimal)}


def signals(source: Source, options: TableOptions) -> Signals:
    """One signal for each worksheet. Those that hold few numbers, like a cover page, come last."""
    sheets = sheets_of(source, options)
    order = sorted(sheets, key=lambda name: len(sheets) > 1 and _is_prose(sheets[name]))
    return {name: partial(to_signal, sheets[name], options) for name in order}


def _is_prose(cells: Cells) -> bool:
    return sum(is_number(cell) for row in cells.spread(20, 20) for cell in row) < 4


def to_signal(cells: Cells, options: TableOptions) -> Signal:
    """The table in `cells`, whichever way round it is."""
    cells, notes = trim(cells)
    if len(cells) < 2:
        raise FileError("it holds no table: there is only one row")
    start = None if options.samples == "rows" else axis_rows(cells)
    if start is None and options.samples == "columns" and is_numeric(cells[1:200].column(0)):
        start = 1
    if start is not None:
        signal = _axis_in_rows(cells, start, options)
    elif options.samples == "columns" or (not options.samples and samples_in_columns(cells)):
        signal = _samples_in_rows(cells.transposed(), options)
    else:
        signal = _samples_in_rows(cells, options)
    return signal.about("", "", {"notes": "\n".join(notes)})


def _axis_title(labels: Array, stated: str, options: TableOptions) -> str:
    """The title of a numeric axis: as chosen, as stated, or as its range allows; else ""."""
    role = Heading.of(stated).role
    if role in AXIS_UNITS and options.axis in (None, role):
        return stated
    if options.axis:
        return options.axis if options.axis in AXIS_UNITS else ""
    low, high = _ULTRAVIOLET_TO_SILICON
    if low <= labels.min() and labels.max() <= high:
        return "wavelength"
    is_infrared = low <= labels.min() and labels.max() > _BEYOND_NEAR_INFRARED and len(labels) > 50
    return "wavenumber" if is_infrared else ""


def _spectral_axis(labels: Array, stated: str, options: TableOptions) -> Coords:
    title = _axis_title(labels, stated, options)
    return x_axis(labels, title) if title else axis("feature", labels)


def _axis_in_rows(cells: Cells, start: int, options: TableOptions) -> Signal:
    """A table with times or wavelengths down its first column."""
    header = list(cells[:start].rows())
    titled = [row for row in header if Heading.of(row[0]).role in AXIS_UNITS]
    last = titled[0] if titled else header[-1] if header else [""]
    width = max(len(last), len(cells.row(start)))
    header = [row + [""] * (width - len(row)) for row in header if len(row) <= width]
    if len(header) > 1 and all(is_unit(cell.strip("[]()")) for cell in header[-1]):
        units = [cell.strip("[]()") for cell in header.pop()]
        header[-1] = [f"{cell} [{unit}]" for cell, unit in zip(header[-1], units, strict=True)]
    main = max(
        header[::-1], key=lambda r: Heading.of(r[0]).role in AXIS_UNITS, default=[""] * width
    )
    corner, headings = main[0], main[1:]
    body = cells[start:].numbers(width, None, options.missing, _ADVICE.partition(", or")[0])
    x, values = body[:, 0], body[:, 1:]
    if np.isnan(x).any():
        raise FileError(f"{cells.place(start + int(np.isnan(x).argmax()))} has an empty first cell")
    if not values.size:
        raise FileError("it holds no table of two or more columns")
    across = np.array([label_value(cell) for cell in headings])
    if np.isfinite(across).all() and (cube := _as_run(x, across, values, main, options)):
        return cube
    title = _axis_title(x, corner, options)
    if width == 2 and not _is_name(headings[0]):
        return spectrum(x, values[:, 0], title, headings[0])
    coords = _spectral_axis(x, corner, options)
    (dim,) = coords
    if any(Heading.of(cell).role == dim for cell in headings):
        raise FileError(f"it has several {dim} columns. Keep one, or save each pair by itself")
    parsed = [Heading.of(cell) for cell in headings]
    shared = {heading.unit for heading in parsed}
    unit = shared.pop() if len(shared) == 1 and is_unit(parsed[0].unit) else ""
    if len({heading.unit for heading in parsed if plain(heading.unit) in ("au", "mau", "t")}) > 1:
        raise FileError(f"its columns are in different units: {listing(headings)}")
    columns = [(Heading.of(row[0].rstrip(": ")), row[1:]) for row in header if row is not main]
    own = [heading.name for heading in parsed] if unit else headings
    columns = [(Heading.of("sample"), own), *columns] if any(own) else columns
    rows = "compound" if Heading.of(corner).role == "compound" else "sample"
    coords |= _observations(rows, columns, width - 1, cells.decimal, dim)
    signal = Signal(np.ascontiguousarray(values.T), (rows, dim), coords, *y_quantity(unit))
    return ascending(signal)


def _is_name(heading: str) -> bool:
    """Whether the one heading over a column of values names a sample, not a quantity."""
    quantity, unit = y_quantity(heading)
    generic = plain(heading) in ("y", "value", "signal", "intensity", "response", "吸光度")
    return quantity == "signal" and unit == heading and not generic and not is_unit(heading)


def _as_run(
    down: Array, across: Array, values: Array, headings: list[str], options: TableOptions
) -> Signal | None:
    """The run in a table of times by wavelengths, either way round; None for any other table."""
    low = _ULTRAVIOLET_TO_SILICON[0]
    corner = Heading.of(re.split(r"\s*[\\/]\s*(?=wave)", headings[0], flags=re.IGNORECASE)[0])
    unit = Heading.of(headings[-1]).unit
    title = corner.text if corner.role == "time" else "time"
    if down.min() >= low > across.min() and (across % 1).any():
        down, across, values = across, down, values.T
    elif (
        corner.role not in ("time", "")
        or across.min() < low
        or (not corner.role and (down.min() >= low or options.axis not in (None, "time")))
    ):
        return None
    require_unique(across.tolist(), "wavelength")
    return run(x_axis(down, title)["time"].values, values, unit * (unit != "nm"), across)


def _observations(
    dim: str, columns: list[tuple[Heading, list[str]]], count: int, decimal: str, other: str
) -> Coords:
    """The labels of the observations. The first column that can name them does; else a count."""
    coords = axis(dim, np.arange(1, count + 1))
    for position, (heading, cells) in enumerate(columns):
        if heading.role in ("sample", "compound") and all(cells) and not repeated(cells):
            coords = axis(dim, names(cells))
            columns = columns[:position] + columns[position + 1 :]
            break
    labelled = [
        (Heading("", "label", "") if heading.text == "sample" else heading, typed(cells, decimal))
        for heading, cells in columns
    ]
    return coords | as_coords(dim, labelled, {dim, other, *AXIS_UNITS})


def _samples_in_rows(cells: Cells, options: TableOptions) -> Signal:
    """A table with one row of headings, and one sample in each later row."""
    cells = merge_unit_row(cells)
    first, body = cells.row(0), cells[1:]
    sample = list(body.spread(100 if len(first) < 200 else 3))
    if all(map(is_number, first)) and not np.all(np.diff(list(map(label_value, first))) != 0):
        raise FileError("its first row holds data. Add a row of headings")
    if all(len(row) == len(first) + 1 and not is_number(row[0]) for row in sample):
        first = ["", *first]  # R leaves out the heading over its row names
    headings = [Heading.of(cell) for cell in first]
    across = np.array([label_value(cell) for cell in first])
    spectral = 2 * np.isfinite(across).sum() >= len(first) and np.isfinite(across).sum() > 1
    if spectral and (abs(np.sign(np.diff(across[np.isfinite(across)])).sum()) < 1):
        raise FileError("its first row holds data. Add a row of headings")
    chosen = {plain(label) for label in options.labels}
    if unknown := chosen - {plain(text) for h in headings for text in (h.text, h.name)}:
        raise FileError(f"it has no column {listing(unknown)}; it has {listing(first)}")
    measured, columns = [], []
    for index, heading in enumerate(headings):
        if spectral and np.isfinite(across[index]):
            measured.append(index)
            continue
        seen = [row[index] if index < len(row) else "" for row in sample]
        is_label = spectral or chosen & {plain(heading.text), plain(heading.name)}
        is_label = is_label or heading.role in ("sample", "compound", "class", "kind")
        is_label = is_label or (not index and (heading.role == "feature" or not heading.text))
        is_label = is_label or any(
            cell[:1] == "0" and cell.isdigit() and cell != "0" for cell in seen
        )
        if not is_label and is_numeric(seen, frozenset(options.missing)):
            measured.append(index)
        elif any(column := body.column(index)):
            if not is_label and is_numeric(column, frozenset(options.missing)):
                measured.append(index)
            else:
                columns.append((index, heading, column))
    if not measured:
        raise FileError("it holds no column of numbers")
    values = body.numbers(len(first), measured, options.missing, _ADVICE)
    if spectral:
        require_unique(across[measured].tolist(), "heading")
        in_cells = _heading_unit(first[measured[-1]])
        stated = in_cells or (first[0] if headings[0].role in AXIS_UNITS else "")
        coords, unit = _spectral_axis(across[measured], stated, options), None
    else:
        coords, unit = _features([headings[index] for index in measured], measured)
    dim = next(iter(coords))
    rows, labels = _ranked(columns)
    coords |= _observations(rows, labels, len(body), body.decimal, dim)
    signal = Signal(values, (rows, dim), coords, "signal" if spectral else "value", unit)
    return ascending(signal) if spectral else signal


def _heading_unit(cell: str) -> str:
    return next((u for u in ("nm", "cm-1", "1/cm", "min") if u in cell.lower()), "")


def _ranked(
    columns: list[tuple[int, Heading, list[str]]],
) -> tuple[str, list[tuple[Heading, list[str]]]]:
    """The dimension of the rows, and the label columns with the best names for them first."""
    named = [column for column in columns if column[1].role in ("sample", "compound")]
    named.sort(key=lambda column: (plain(column[1].name) == "no", column[1].sureness))
    rest = [
        (heading, cells)
        for _, heading, cells in columns
        if not any(heading is other for _, other, _ in named)
    ]
    labels = [(heading, cells) for _, heading, cells in named]
    if not named and columns and columns[0][0] == 0 and not repeated(columns[0][2]):
        heading = columns[0][1]
        if heading.role != "class" and not (heading.text and is_numeric(columns[0][2])):
            labels, rest = [(heading._replace(name="sample"), rest[0][1])], rest[1:]
    is_library = labels and labels[0][0].role == "compound" and not repeated(labels[0][1])
    return "compound" if is_library else "sample", labels + rest


def _features(headings: list[Heading], columns: list[int]) -> tuple[Coords, str | None]:
    """The axis of named variables, and their unit if they share one."""
    if blank := [n + 1 for n, heading in zip(columns, headings, strict=True) if not heading.text]:
        raise FileError(f"column {listing(blank)} holds numbers but has no heading. Add one")
    if repeated(heading.name for heading in headings):
        headings = [heading._replace(name=heading.text) for heading in headings]
    require_unique((heading.name for heading in headings), "heading")
    coords = axis("feature", [heading.name for heading in headings])
    units = [heading.unit for heading in headings]
    if len(set(units)) == 1:
        return coords, units[0] or None
    return coords | {"feature_units": Coord(("feature",), np.array(units), {})}, None
