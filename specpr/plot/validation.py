"""What a validation has found."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from .access import labels, other_dim, position, values
from .canvas import (
    GREY,
    LIMIT_LINE,
    canvas,
    legend,
    name_ticks,
    title,
)
from .colors import BLUE, RED, target
from .data import paint, write_cells
from .models import as_names
from .registry import view
from .text import label_of, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@view("confusion")
def confusion(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """The counts of a validation by actual and predicted class, shaded by the share of each row.

    Parameters
    ----------
    result
        A classifier's result of `cross_validate`, `evaluate`, `permutation_test` or `search`.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> checked = specpr.datasets.thyroid().pr.cross_validate(lambda x: x.pr.lda("diagnosis"))
    >>> ax = checked.pr.plot.confusion()
    """
    counts = as_names(result["confusion"].transpose(..., "predicted_group"))
    side = float(np.clip(2.8 + 0.4 * max(counts.shape), 4, 10))
    ax, rows = canvas(ax, (side + 1, side)), other_dim(counts, "predicted_group")
    shares = counts / counts.sum("predicted_group").clip(1)
    mesh = paint(ax, shares, rows, "predicted_group", cmap="Blues", vmin=0, vmax=1)
    if max(counts.shape) <= 30:
        hidden = (counts.values == 0) & (counts.size > 64)
        write_cells(ax, mesh, np.where(hidden, "", counts.values.astype(str)))
    name = short([target(result)])[0]
    ax.set(xlabel=f"predicted {name}", ylabel=f"actual {name}")
    if "prediction_rate" not in result:
        title(ax, "training data", f"{100 * float(result['recognition_rate']):.1f} % right")
        return ax
    rate, low, high = (
        100 * float(result[f"prediction_rate{end}"]) for end in ("", "_low", "_high")
    )
    title(ax, "", f"{rate:.1f} % right (95 % interval {low:.0f} to {high:.0f} %)")
    return ax


def _merit(result: xr.Dataset) -> tuple[str, float, str]:
    """The variable that a validation is judged by, its factor for display, and its label."""
    if "prediction_rate" in result:
        return "prediction_rate", 100, "prediction rate (%)"
    if "response" in result.dims:
        return "relative_rmse", 1, "RMSE over the standard deviation"
    return "rmse", 1, label_of(result["rmse"], "RMSE")


@view("permuted", "p_value")
def permutations(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """What shuffled labels achieve in `permutation_test`, beside what the real ones do.

    Parameters
    ----------
    result
        A result of `permutation_test`.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> x = specpr.datasets.thyroid()
    >>> ax = x.pr.permutation_test(lambda x: x.pr.lda("diagnosis"), 19).pr.plot()
    """
    (name, factor, words), ax = _merit(result), canvas(ax, (6.8, 4))
    chance = factor * result["permuted"].values
    ax.hist(chance, min(len(np.unique(chance)), 20), color=GREY, edgecolor="white")
    ax.axvline(factor * float(result[name]), color=RED, linewidth=2)
    ax.set(xlabel=words, ylabel="permutations")
    ax.locator_params(axis="y", integer=True)
    legend(ax, [("real labels", {"color": RED}), ("shuffled", {"color": GREY, "linewidth": 7})])
    title(ax, "", f"p = {float(result['p_value']):.2g}")
    return ax


@view("curve", "best")
def search(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """The figure that `search` found for each value, and the honest one from its outer loop.

    Parameters
    ----------
    result
        A result of `search`.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> found = specpr.datasets.thyroid().pr.search(lambda x, k: x.pr.knn("diagnosis", k), [1, 3])
    >>> ax = found.pr.plot.search()
    """
    (name, factor, words), ax = _merit(result), canvas(ax, (7, 4))
    curve = factor * values(result["curve"], "value")
    best = position(result, "value", result["best"].item())
    ring: dict[str, Any] = {"marker": "o", "mfc": "none", "mec": RED, "ms": 12, "ls": ""}
    ax.plot(curve, "o-", color=BLUE)
    ax.plot(best, curve[best], **ring)
    ax.axhline(factor * float(result[name]), **LIMIT_LINE)
    name_ticks(ax, "x", labels(result, "value"))
    ax.set(xlabel="value", ylabel=words)
    if name == "prediction_rate":
        ax.set_ylim(top=min(ax.get_ylim()[1], 100.9))
    legend(ax, [("each value", {"color": BLUE}), ("best", ring), ("outer validation", LIMIT_LINE)])
    return ax
