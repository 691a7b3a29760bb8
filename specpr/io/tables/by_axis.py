"""Tables with times or wavelengths down the first column: runs, and spectra side by side."""

import re
from dataclasses import replace

import numpy as np

from ...core import FileError, listing
from ...core.dims import AXIS_UNITS
from ...numerics.arrays import Array
from ..headings import Heading, is_unit, plain
from ..signal import Signal, ascending, in_mau, run, spectrum, x_axis, y_quantity
from .cells import Cells
from .columns import observations, require_unique
from .layout import is_unit_row, label_value, with_units
from .options import SHORTEST_WAVELENGTH, TableOptions

_ADVICE = ". Correct it, or read such cells as missing with missing=[...]"
_QUANTITY_WORDS = ("y", "value", "signal", "intensity", "response", "吸光度")


def read_by_axis(cells: Cells, start: int, options: TableOptions) -> Signal:
    """The table whose numbers begin at row `start`."""
    (corner, *headings), label_rows = _header(cells, start)
    body = cells[start:].numbers(1 + len(headings), None, options.missing, _ADVICE)
    x, values = body[:, 0], body[:, 1:]
    if np.isnan(x).any():
        raise FileError(f"{cells.place(start + int(np.isnan(x).argmax()))} has an empty first cell")
    if not values.size:
        raise FileError("it holds no table of two or more columns")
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
    return run(time, values, None if unit == "nm" else unit, across)
