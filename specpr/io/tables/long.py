"""Tidy tables, with a row for each value, as `export` and R write them."""

import numpy as np
import pandas as pd

from ...core import Coords, FileError, axis
from ...core.dims import AXIS_UNITS
from ..headings import Heading
from ..signal import Signal, ascending, in_mau, run, x_axis
from .by_axis import ADVICE
from .cells import Cells
from .columns import as_coords, observations, repeated, typed
from .layout import is_numeric, label_value
from .options import TableOptions

# Of two such columns, the earlier labels the rows of the result.
_KEYS = ("sample", "compound", "time", "wavelength", "wavenumber", "feature")
_WIDEST = 40


def read_long(cells: Cells, options: TableOptions) -> Signal | None:
    """The matrix that two columns of labels and one of values spell out; else None."""
    headings = [Heading.of(cell) for cell in cells.row(0, _WIDEST)]
    roles, body = [heading.role for heading in headings], cells[1:]
    keys = [roles.index(role) for role in _KEYS if role in roles]
    if len(keys) < 2 or len(headings) == _WIDEST or roles[keys[-1]] == "compound":
        return None
    if any(np.isfinite(label_value(heading.text)) for heading in headings):
        return None
    across = keys[-1]
    if roles[across] == "time" and "compound" in roles:
        return None  # a table of peaks with their retention times
    if not repeated(body.column(across)):
        return None
    columns = [np.array(body.column(index)) for index in range(len(headings))]
    codes = [pd.factorize(column)[0] for column in columns]
    down = next((key for key in keys[:-1] if codes[key].max()), keys[-2])
    shape = codes[down].max() + 1, codes[across].max() + 1
    if min(shape) < 2 or len(body) <= max(shape) or 2 * len(body) <= shape[0] * shape[1]:
        return None
    firsts = {key: np.unique(codes[key], return_index=True)[1] for key in (down, across)}
    follow = {
        key: [n for n, code in enumerate(codes) if (code[first][codes[key]] == code).all()]
        for key, first in firsts.items()
    }
    rest = [n for n in range(len(headings)) if n not in (*follow[down], *follow[across])]
    if len(rest) == 2 and rest[0] in keys and roles[rest[0]] == "time":
        raise FileError("it holds several runs. Give each a file, or save them as netCDF")
    places = codes[down] * shape[1] + codes[across]
    if len(rest) != 1 or len(np.unique(places)) < len(body):
        return None
    if not is_numeric(columns[rest[0]][:200].tolist(), frozenset(options.missing)):
        return None
    values = np.full(shape, np.nan)
    values.flat[places] = body.numbers(len(headings), rest, options.missing, ADVICE)[:, 0]

    def labels(key: int) -> list[tuple[Heading, list[str]]]:
        own = [n for n in follow[key] if n != key and (key == down or n not in follow[down])]
        return [(headings[n], columns[n][firsts[key]].tolist()) for n in (key, *own)]

    def numeric(key: int) -> Coords:
        return x_axis(body.numbers(len(headings), [key])[firsts[key], 0], headings[key].text)

    quantity, dim = headings[rest[0]], roles[across]
    coords = numeric(across) if dim in AXIS_UNITS else axis(dim, labels(across)[0][1])
    if roles[down] == "time" and dim == "wavelength":
        return run(numeric(down)["time"].values, values, quantity.unit, coords[dim].values)
    if roles[down] in AXIS_UNITS:
        return None
    (dim,) = coords
    coords |= observations(roles[down], labels(down), shape[0], body, dim)
    coords |= as_coords(dim, [(h, typed(c, body)) for h, c in labels(across)[1:]], coords)
    signal = Signal(values, (roles[down], dim), coords, quantity.name, quantity.unit or None)
    return signal if dim == "feature" else ascending(in_mau(signal) if dim == "time" else signal)
