"""The factors of mixtures that are no chromatograms: amounts, and a curve for each other mode."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from .access import is_continuous, other_dim, values
from .canvas import along, canvas, divide, legend, title
from .elution import compound_colors, compound_names
from .registry import view
from .text import label_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 130


def _draw_amounts(ax: Axes, result: xr.Dataset, name: str, colors: list[str]) -> None:
    x = result[name]
    dim = other_dim(x, "component")
    at, rows = along(ax, result, dim), values(x, "component", dim)
    as_bars = rows.size <= _MOST_BARS and not is_continuous(result, dim)
    width = 0.8 / len(rows)
    for n, row in enumerate(rows):
        where = at + width * (n + 0.5) - 0.4 if as_bars else at
        if as_bars:
            ax.bar(where, row, width, color=colors[n])
        else:
            ax.plot(where, row, "o", color=colors[n], markersize=3)
        if f"{name}_low" in result:
            ends = (values(result[f"{name}_{end}"], "component", dim)[n] for end in ("low", "high"))
            ax.vlines(
                where, *ends, color="black" if as_bars else colors[n], linewidth=0.6, alpha=0.6
            )
    ax.set_ylabel(label_of(x, "concentration" if name == "concentration" else "amount"))


@view("profiles", "spectra", "lack_of_fit")
def modes(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """Each component's amount in every sample, above its curves along the other dimensions.

    It suits `mcr` of a table of mixtures, where lines show how far other solutions reach, and
    `parafac` of any cube, such as excitation-emission matrices.

    Parameters
    ----------
    result
        A result of `mcr`, `simplisma`, `ittfa` or `parafac`.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.simulate_nir(n_samples=8).pr.mcr(2).pr.plot.modes()
    """
    amounts = next(name for name in ("amounts", "concentration", "profiles") if name in result)
    shapes = ("profiles", "spectra") if amounts == "amounts" else ("spectra",)
    curves = [result[name] for name in shapes if len({*result[name].dims} - {"component"}) == 1]
    cells = [np.s_[0, :], *(np.s_[1, n] for n in range(len(curves)))]
    ax, *below = divide(canvas(ax, (9, 6.2)), 1 + bool(curves), max(len(curves), 1), cells)
    colors = compound_colors(result)
    _draw_amounts(ax, result, amounts, colors)
    for panel, x in zip(below, curves, strict=True):
        dim = other_dim(x, "component")
        x = x.sortby(dim) if is_continuous(x, dim) else x
        at = along(panel, x, dim)
        for color, curve in zip(colors, values(x, "component", dim), strict=True):
            panel.plot(at, curve, color=color, marker="o" * (len(at) <= 20), markersize=3)
        panel.set_ylabel("scaled to 1")
    names = zip(compound_names(result), colors, strict=True)
    legend(ax, [(name, {"color": color, "linewidth": 3}) for name, color in names])
    title(ax, "", fit_in_words(result))
    return ax


def fit_in_words(result: xr.Dataset) -> str:
    """The lack of fit of a curve resolver, and whether it stalled."""
    stalled = "converged" in result and not result["converged"]
    return f"lack of fit {100 * float(result['lack_of_fit']):.2g} %" + ", not converged" * stalled


def is_chromatographic(result: xr.Dataset) -> bool:
    """Whether a curve resolver's profiles lie along time."""
    return "time" in result["profiles"].coords or "time" in result["profiles"].dims
