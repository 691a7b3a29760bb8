"""Tables with times or wavelengths down the first column: runs, and spectra side by side."""

import re
from dataclasses import replace

import numpy as np

from ...core import FileError, listing
from ...core.dims import AXIS_UNITS
from ...numerics.arrays import Array
from ..headings import Heading, is_unit, plain
from ..signal import Signal, ascending, in_mau, printed_run, spectrum, x_axis, y_quantity
from .cells import Cells
from .columns import as_coords, observations, require_unique, typed
from .layout import is_unit_row, label_value, with_units
from .numbers import MISSING, is_censored, is_number
from .options import SHORTEST_WAVELENGTH, TableOptions

ADVICE = ". Correct it, or read such cells as missing with missing=[...]"
_STEP_WORDS = ("step", "timestep", "interval", "dt", "schritt")
_QUANTITY_WORDS = ("y", "value", "signal", "intensity", "response", "吸光度")


def read_by_axis(cells: Cells, start: int, options: TableOptions) -> Signal:
    """The table whose numbers begin at row `start`."""
    (corner, *headings), label_rows = _header(cells, start)
    texts = _text_columns(cells[start:], headings, options)
    steps = {1} if _holds_steps(cells[start:], headings) else set()
    kept = [n for n in range(1 + len(headings)) if n not in {*texts, *steps}]
    body = cells[start:].numbers(1 + len(headings), kept, options.missing, ADVICE)
    x, titles = body[:, 0], [corner, *headings]
    if np.isnan(x).any():
        raise FileError(f"{cells.place(start + int(np.isnan(x).argmax()))} has an empty first cell")
    wanted = [
        position
        for position, n in enumerate(kept)
        if n and not _adds_nothing(titles[n], body[:, position], corner, x)
    ]
    if not wanted:
        raise FileError("it holds no table of two or more columns of numbers")
    values = body[:, 1:] if len(wanted) == len(kept) - 1 else body[:, wanted]
    headings = [titles[kept[position]] for position in wanted]
    label_rows = [[row[0], *(row[kept[position]] for position in wanted)] for row in label_rows]
    signal = _signal(x, values, corner, headings, label_rows, cells, options)
    if not texts:
        return signal
    order = np.argsort(x, kind="stable")
    if signal.is_run and len(x) not in signal.values.shape:  # rows that came twice
        order = np.unique(x, return_index=True)[1]
    is_turned = signal.is_run and np.array_equal(signal.coords[signal.dims[-1]].values, x[order])
    dim = "time" if signal.is_run and not is_turned else signal.dims[-1]
    columns = [(Heading.of(titles[n]), typed(column, cells)[order]) for n, column in texts.items()]
    labels = as_coords(dim, columns, {*signal.coords, *AXIS_UNITS, "sample"})
    return replace(signal, coords=signal.coords | labels)


def _text_columns(body: Cells, headings: list[str], options: TableOptions) -> dict[int, list[str]]:
    """The columns of remarks, such as the names of peaks, and those that `labels` names."""
    chosen, seen = set(map(plain, options.labels)), list(body.spread(2))
    texts = {}
    for index, title in enumerate(headings, 1):
        if chosen & {plain(title), plain(Heading.of(title).name)}:
            texts[index] = body.column(index)
        elif title and not any(index < len(row) and is_number(row[index]) for row in seen):
            if np.isfinite(label_value(title)):
                continue
            column = body.column(index)
            filled = {c for c in column if c.lower() not in MISSING and c not in options.missing}
            if filled and not any(is_number(cell) or is_censored(cell) for cell in filled):
                texts[index] = column
    return texts


def _holds_steps(body: Cells, headings: list[str]) -> bool:
    """Whether the second column is the time since the row above, as Chromeleon writes it."""
    if len(headings) < 2 or headings[0]:
        return len(headings) > 1 and plain(Heading.of(headings[0]).name) in _STEP_WORDS
    rows = np.array([[label_value(c) for c in [*row, "", ""][:2]] for row in body[:50].rows()])
    if len(rows) < 3:
        return False
    elapsed, steps = rows[-1, 0] - rows[0, 0], rows[1:, 1]
    is_even = np.allclose(steps, steps[0], rtol=0.05)
    return bool(is_even and np.isclose(steps.sum(), [elapsed, 60 * elapsed], rtol=0.05).any())


def _adds_nothing(title: str, column: Array, corner: str, x: Array) -> bool:
    """Whether a column is a spacer, the rows' numbers, or the axis again in any unit."""
    if not title:
        return bool(np.isnan(column[0]) and np.isnan(column).all())
    if title[0].isdigit():
        return title == corner and np.array_equal(column, x)
    if title == "RI":  # a retention index that was never worked out
        return not column.any()
    role = Heading.of(title.partition(" - ")[0]).role
    if role == "time" == Heading.of(corner).role and title != corner:
        scaled = x * (np.ptp(column) / (np.ptp(x) or 1))
        return bool(abs(column - scaled).max() <= 0.01 * np.ptp(column))
    if role == "number":
        return bool((np.diff(column) == 1).all())
    return title == corner and np.array_equal(column, x)


def _signal(
    x: Array,
    values: Array,
    corner: str,
    headings: list[str],
    label_rows: list[list[str]],
    cells: Cells,
    options: TableOptions,
) -> Signal:
    if cube := _as_run(x, values, corner, headings, options):
        return cube
    if len(headings) == 1 and not _is_name(headings[0]):
        signal = spectrum(x, values[:, 0], options.axis_title(x, corner), headings[0])
        # Unlike a spectrophotometer's, a table's "Absorbance" may be in AU or in mAU.
        stated = signal.is_run or signal.units != "AU" or "AU" in headings[0]
        return signal if stated else replace(signal, units=None)
    coords = options.numeric_axis(x, corner)
    (dim,) = coords
    parsed = [Heading.of(cell) for cell in headings]
    if any(heading.role == dim for heading in parsed):
        raise FileError(f"it has several {dim} columns. Keep one, or save each pair by itself")
    if dim in AXIS_UNITS and (other := [h.text for h in parsed if h.role in AXIS_UNITS]):
        raise FileError(
            f"its column {other[0]!r} is a second axis, but the two make no grid of one value each"
        )
    units = {heading.unit for heading in parsed}
    if len(units) > 1 and len({plain(unit) for unit in units} & {"au", "abs", "mau", "t"}) > 1:
        raise FileError(f"its columns are in different units: {listing(headings)}")
    unit = parsed[0].unit if len(units) == 1 and is_unit(parsed[0].unit) else ""
    names = [heading.name for heading in parsed] if unit else headings
    columns = [(Heading("", "sample", ""), names)] if any(names) else []
    columns += [(Heading.of(row[0].rstrip(": ")), row[1:]) for row in label_rows]
    rows = "compound" if Heading.of(corner).role == "compound" else "sample"
    coords |= observations(rows, columns, len(headings), cells, dim)
    signal = Signal(np.ascontiguousarray(values.T), (rows, dim), coords, *y_quantity(unit))
    return ascending(in_mau(signal) if dim == "time" else signal)


def _header(cells: Cells, start: int) -> tuple[list[str], list[list[str]]]:
    """The row of headings, which is the one that names the axis, and the other rows of labels."""
    rows = list(cells[:start].rows())
    if len(rows) > 1 and is_unit_row(rows[-1]):
        rows[-2:] = [with_units(*rows[-2:])]
    main = max(rows[::-1], key=lambda row: Heading.of(row[0]).role in AXIS_UNITS, default=[])
    width = max(len(main), len(cells.row(start)))
    others = [
        row for row in rows if row is not main and width / 2 < len(row) <= width and width > 2
    ]
    main, *others = (row + [""] * (width - len(row)) for row in (main, *others))
    return main, others


def _is_name(heading: str) -> bool:
    """Whether the one heading over a column of values names a sample, not a quantity."""
    is_quantity = plain(heading) in _QUANTITY_WORDS or is_unit(heading)
    return not is_quantity and y_quantity(heading) == ("signal", heading)


def _as_run(
    down: Array, values: Array, corner: str, headings: list[str], options: TableOptions
) -> Signal | None:
    """The run in a table of times by wavelengths, either way round; None for any other table."""
    across = np.array([label_value(cell) for cell in headings])
    title = Heading.of(re.split(r"\s*[\\/]\s*(?=wave)", corner, flags=re.IGNORECASE)[0])
    if not np.isfinite(across).all() or options.axis not in (None, "time"):
        return None
    is_time = title.role == "time" or (not title.role and down.min() < SHORTEST_WAVELENGTH)
    if down.min() >= SHORTEST_WAVELENGTH > across.min() and (across % 1).any():
        if title.role == "wavenumber" or options.samples or not (np.diff(across) > 0).all():
            return None
        down, across, values = across, down, values.T
    elif across.min() < SHORTEST_WAVELENGTH or not is_time:
        return None
    require_unique(across.tolist(), "wavelength")
    time = x_axis(down, title.text if title.role == "time" else "time")["time"].values
    unit = Heading.of(headings[-1]).unit
    return printed_run(time, values, None if unit == "nm" else unit, across)
