"""A study's compounds against a number that describes its samples, such as a reaction time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from ..chromatography.variables import PER_COMPOUND
from ..core import LabelError, listing
from ..io.sheet import preparation
from .access import labels, positions, require_some, samples, values
from .canvas import INK, canvas, stack, title
from .colors import Color, Coloring
from .elution import known
from .quantities import amount_of, analytes
from .registry import view
from .text import label_of, literal, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COMPOUNDS = 6
_LEAST_VALUES = 3


def _numbers(result: xr.Dataset) -> list[str]:
    numeric = {name for name, coord in result.coords.items() if coord.dtype.kind in "fiu"}
    return [
        str(name) for name in result.coords if name in numeric and result[name].dims == ("sample",)
    ]


def numeric_labels(result: xr.Dataset) -> list[str]:
    """The numbers that describe the samples: neither amounts, preparation, nor a mere count."""
    found = []
    for name in _numbers(result):
        coord, given = result[name], result[name].values[samples(result)]
        distinct = np.unique(given[np.isfinite(given)])
        counts = "units" not in coord.attrs and (np.diff(np.sort(given)) == 1).all()
        other = name in preparation.NAMES or "compound" in coord.attrs or name.startswith("true_")
        if len(distinct) >= _LEAST_VALUES and not (counts or other):
            found.append(name)
    return found


@view("area", "flags")
def trend(
    result: xr.Dataset,
    against: str | None = None,
    compounds: Any = None,
    *,
    color: Color = False,
    ax: Axes | None = None,
) -> Axes:
    """Compounds against a numeric label of the samples, with their 95 % intervals.

    A compound is drawn as its content, or else its concentration, or else its area. Flagged values
    are ringed.

    Parameters
    ----------
    result
        A result of `analyze`, `resolve` or `calibrate`.
    against
        A column of the sample sheet; by default the first that describes the samples by a number.
    compounds
        One or several names; by default the first six known compounds, or else the largest.
    color
        A label of the samples that tells their series apart.
    ax
        The axes to draw in.

    Returns
    -------
    matplotlib.axes.Axes
        The panel of the first compound.

    Examples
    --------
    >>> runs = specpr.datasets.simulate_study(n_samples=3)
    >>> hours = [np.nan] * 13 + [0.5, 2, 24, np.nan]
    >>> study = runs.assign_coords(hours=("sample", hours)).pr.analyze()
    >>> ax = study.pr.plot.trend("hours", "beta")
    """
    against = against or next(iter(numeric_labels(result)), "")
    if against not in (numbers := _numbers(result)):
        raise LabelError(
            f"against must name a number for each sample, not {against!r}. "
            f"These samples have {listing(numeric_labels(result) or numbers) or 'none'}."
        )
    x = result[against].values.astype(float)
    rows = [row for row in samples(result) if np.isfinite(x[row])] or np.flatnonzero(np.isfinite(x))
    largest = np.argsort(-values(result["area"], *PER_COMPOUND).max(axis=0))
    usual = analytes(result) or np.flatnonzero(known(result)).tolist() or largest.tolist()
    chosen = positions(result, "compound", compounds, usual[:_MOST_COMPOUNDS])
    require_some(len(chosen) * len(rows), f"no compound has a value of {against!r}")
    panels = stack(canvas(ax, (6.8, 1.6 + 1.3 * len(chosen))), [1] * len(chosen))
    coloring = Coloring.of(result.isel(sample=rows), "sample", color)
    flagged = values(result["flags"], *PER_COMPOUND)[rows] != ""
    for panel, n in zip(panels, chosen, strict=True):
        amount = amount_of(result, n)
        panel.vlines(x[rows], amount.low[rows], amount.high[rows], coloring.each(), linewidth=1)
        coloring.scatter(panel, x[rows], amount.value[rows])
        ringed = x[rows][flagged[:, n]], amount.value[rows][flagged[:, n]]
        panel.plot(*ringed, "o", mfc="none", mec=INK, ms=11, mew=0.6)
        name = short(labels(result, "compound"), 16)[n]
        panel.set_ylabel(f"{name}\n{literal(amount.caption)}".strip())
        panel.update_datalim([(x[rows][0], 0)])
        panel.margins(y=0.14)
    title(panels[0], "", "95 % intervals" + "; ringed: flagged" * bool(flagged[:, chosen].any()))
    coloring.explain(panels[0])
    panels[-1].set_xlabel(label_of(result[against]))
    return panels[0]
