"""The tables of a study's results, with a row for each run and a column for each compound."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from ..chromatography.method import method_of
from ..chromatography.variables import PER_COMPOUND
from ..io.sheet import preparation
from ..numerics.arrays import Array
from ..plot.access import labels, values
from ..plot.quantities import Amount, amount_of
from ..plot.text import NOTHING, number, plain
from .blocks import Cell, CellGrid, fixed, interval
from .flags import Flags, peak_anchor, run_anchor

Column = tuple[Cell, list[Cell]]

_COLUMNS = 5  # compounds in one table, so that it fits a printed page
_MOST_LABELS = 4


def _descriptions(study: xr.Dataset, rows: Array) -> list[str]:
    """What the sheet and the instrument say of each run, where that tells the runs apart.

    What a content is calculated from is always given.
    """
    parts, factors = list[list[str]](), list[list[str]]()
    for name, coord in study.coords.items():
        if coord.dims != ("sample",) or name in ("sample", "source_file", "acquired"):
            continue
        if "compound" in coord.attrs or str(name).startswith("true_"):
            continue
        texts = [number(value, 6).replace(NOTHING, "") for value in coord.values[rows]]
        what = f"{coord.attrs.get('long_name', name)} " * (coord.dtype.kind in "fiub")
        is_factor = name in preparation.NAMES
        if is_factor or len(set(texts)) > 1:
            (factors if is_factor else parts).append([text and what + text for text in texts])
    parts = parts[:_MOST_LABELS] + factors
    return [" · ".join(filter(None, (part[n] for part in parts))) for n in range(len(rows))]


def _marked(flags: Flags, row: int, n: int, text: str, note: str = "") -> Cell:
    return Cell(text, note, flags.marks(row, n), peak_anchor(row, n) * ("trace" in flags.result))


def amounts(flags: Flags, n: int, rows: Array, content: bool = False) -> Column:
    """One compound's contents or concentrations; its areas if it has neither."""
    study = flags.result
    amount: Amount = amount_of(study, n, content)
    detected = values(study["area" if "area" in study else "response"], *PER_COMPOUND)[:, n] > 0
    is_vial = amount.quantity == "concentration"
    stated = values(study["stated"], *PER_COMPOUND)[:, n] if is_vial else np.zeros(len(detected))
    cells = []
    for row in rows:
        value, low, high = amount.value[row], amount.low[row], amount.high[row]
        if np.isnan(value):
            text, note = NOTHING, f"> {number(low, 3)}" * bool(low > 0)
        elif detected[row]:
            text, note = interval(value, low, high)
        else:
            text, note = "n.d.", f"< {number(high, 2)}" * bool(high > 0)
        note += f"\nstated {number(stated[row])}" * bool(stated[row] > 0)
        cells.append(_marked(flags, row, n, text, note.strip()))
    name = plain(labels(study, "compound")[n])
    role = "internal standard\n" * (name == study.attrs.get("internal_standard"))
    return Cell(name, role + amount.caption), cells


def percentages(flags: Flags, columns: list[int], rows: Array) -> list[Column]:
    """The total of the impurities, then each compound's area % over its relative retention."""
    study, limit = flags.result, method_of(flags.result).report_from
    percent, area, retention = (
        values(study[name], *PER_COMPOUND)
        for name in ("area_percent", "area", "relative_retention")
    )
    total = values(study["total_impurities"], "sample")
    found = [(Cell("total impurities", "area %"), [Cell(fixed(total[row], 2)) for row in rows])]
    for n in columns:
        cells = []
        for row in rows:
            text = (
                fixed(percent[row, n], 2 + (percent[row, n] < 0.1)) if area[row, n] > 0 else "n.d."
            )
            text = f"< {limit:g}" if limit and text == NOTHING else text
            note = f"RRT {retention[row, n]:.3f}" * bool(np.isfinite(retention[row, n]))
            cells.append(_marked(flags, row, n, text, note))
        found.append((Cell(plain(labels(study, "compound")[n]), "area %"), cells))
    return found


def tables(
    flags: Flags, rows: Array, columns: Sequence[Column], caption: str = ""
) -> list[CellGrid]:
    """The `columns` beside the names of the runs, in as many tables as a page needs."""
    study = flags.result
    names, linked = labels(study, "sample"), "trace" in study
    first = [
        Cell(plain(names[row]) or "the run", note, flags.marks(row), run_anchor(row) * linked)
        for row, note in zip(rows, _descriptions(study, rows), strict=True)
    ]
    parts = (columns[start : start + _COLUMNS] for start in range(0, len(columns), _COLUMNS))
    return [
        CellGrid(
            ["run", *(top for top, _ in part)],
            list(zip(first, *(cells for _, cells in part), strict=True)),
            caption=caption,
        )
        for part in parts
    ]
