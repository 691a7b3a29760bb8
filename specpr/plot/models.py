"""Classifiers and regressions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from ..core import DataError, LabelError, require_result
from ..supervised.target import NONE_OF_THESE
from .access import labels, other_dim, position, positions, values
from .canvas import (
    GREY,
    INK,
    LIMIT_LINE,
    MOST_PANELS,
    canvas,
    color_bar,
    legend,
    name_points,
    tall,
    tiles,
    title,
    zero_lines,
)
from .colors import RED, Color, Coloring, target
from .data import overlay, paint, profile
from .registry import view
from .text import label_of, plain, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def as_names(x: xr.DataArray) -> xr.DataArray:
    """`x` with text for labels, so that numbered classes are not taken for an axis."""
    names = {d: [plain(n) if n == n else NONE_OF_THESE for n in x[d].values] for d in x.dims}
    return x.assign_coords(names)


@view("evidence", "predicted")
def evidence(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """A classifier's evidence for each sample and class. Marks show the decisions.

    Parameters
    ----------
    result
        A classifier, its prediction or its validation.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.thyroid().pr.knn("diagnosis").pr.plot.evidence()
    """
    dim = other_dim(result["evidence"], "group")
    decided = values(result["predicted"], dim)
    actual = values(result["actual"], dim) if "actual" in result else decided
    order, groups = np.argsort(actual, kind="stable"), labels(result, "group")
    cells = values(result["evidence"], dim, "group")[order]
    x = as_names(
        xr.DataArray(cells, {dim: labels(result, dim)[order], "group": groups}, (dim, "group"))
    )
    ax = canvas(ax, (float(np.clip(4.5 + 0.5 * len(groups), 6, 11)), min(tall(len(x)) + 0.5, 9)))
    bounded = np.nanmin(cells) >= 0 and np.nanmax(cells) <= 1
    mesh = paint(
        ax, x, dim, "group", **({"cmap": "Blues", "vmin": 0, "vmax": 1} if bounded else {})
    )
    color_bar(ax, mesh, label_of(result["evidence"]))
    called = decided[:, None] == groups
    called = values(result["accepted"], dim, "group") if "accepted" in result else called
    marks = {"accepted" if "accepted" in result else "predicted": (called, "o", "white")}
    if "actual" in result:
        marks["actual, but missed"] = ((actual[:, None] == groups) & ~called, "X", RED)
    if "outlier" in result:
        marks["outlier"] = (called & values(result["outlier"], dim)[:, None], "D", RED)
    entries = []
    for name, (where, marker, fill) in marks.items():
        style: dict[str, Any] = {"marker": marker, "mfc": fill, "mec": INK, "mew": 0.5, "ls": ""}
        if where.any() and (len(x) <= 150 or fill == RED):
            ax.plot(*np.nonzero(where[order])[::-1], ms=6 if len(x) <= 60 else 3.5, **style)
            entries.append((name, style))
    legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    ax.set_xlabel(short([target(result)])[0])
    return ax


def _simca(result: xr.Dataset, model: xr.Dataset | None) -> xr.Dataset:
    if model is None and "limit" not in result:
        raise DataError("The limits are in the SIMCA model. Pass it as model=.")
    return require_result(result if model is None else model, "simca", "limit", "h0", "q0")


@view("h", "q", "accepted")
def acceptance(
    result: xr.Dataset,
    groups: Any = None,
    *,
    model: xr.Dataset | None = None,
    color: Color = None,
    ax: Axes | None = None,
) -> Axes:
    """For each class of a SIMCA model, ln(1 + h / h0) against ln(1 + q / q0), and its limit.

    Parameters
    ----------
    result
        A `simca` model, or its prediction.
    groups
        The classes to draw; by default the first 24.
    model
        The model, if `result` is a prediction.
    color
        The name of a coordinate or variable to colour by, a DataArray, or False for one colour.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> model = specpr.datasets.thyroid().pr.simca("diagnosis", 1)
    >>> ax = model.pr.plot.acceptance()
    """
    model, dim = _simca(result, model), other_dim(result["h"], "group")
    names = labels(result, "group")
    chosen = positions(result, "group", groups, range(len(names))[:MOST_PANELS])
    panels, coloring = tiles(ax, len(chosen), "groups=", (4, 3.6)), Coloring.of(result, dim, color)
    for panel, n in zip(panels, chosen, strict=True):
        own = position(model, "group", names[n])
        h0, q0, n_h, n_q, limit = (
            values(model[name], "group")[own] for name in ("h0", "q0", "n_h", "n_q", "limit")
        )
        h, q, accepted = (
            values(result[name], dim, "group")[:, n] for name in ("h", "q", "accepted")
        )
        x, y = np.log1p(h / h0), np.log1p(q / q0)
        share = np.linspace(0, 1, 200)
        border = np.log1p(share * limit / n_h), np.log1p((1 - share) * limit / n_q)
        panel.fill_between(*border, color=GREY, alpha=0.12, linewidth=0)
        panel.plot(*border, **LIMIT_LINE)
        coloring.scatter(panel, x, y)
        panel.set(xlabel="ln(1 + h / h₀)", ylabel="ln(1 + q / q₀)", xlim=(0, None), ylim=(0, None))
        title(panel, names[n], f"{accepted.sum()} of {len(accepted)} accepted")
        if "actual" in result:
            wrong = np.flatnonzero((values(result["actual"], dim) == names[n]) != accepted)[:8]
            name_points(panel, np.c_[x[wrong], y[wrong]], labels(result, dim)[wrong])
    coloring.explain(panels[-1])
    return panels[0]


@view("distance", "accepted")
def coomans(
    result: xr.Dataset,
    groups: Any = None,
    *,
    model: xr.Dataset | None = None,
    color: Color = None,
    ax: Axes | None = None,
) -> Axes:
    """The distances from two SIMCA classes, by default the first two, as multiples of their limits.

    A sample below 1 on an axis is accepted by that class.

    Parameters
    ----------
    result
        A `simca` model, or its prediction.
    groups
        The two classes.
    model
        The model, if `result` is a prediction.
    color
        The name of a coordinate or variable to colour by, a DataArray, or False for one colour.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.thyroid().pr.simca("diagnosis", 1).pr.plot.coomans()
    """
    from matplotlib.ticker import LogLocator

    model, dim = _simca(result, model), other_dim(result["distance"], "group")
    names = labels(result, "group")
    chosen = positions(result, "group", groups, range(len(names))[:2])
    if len(chosen) != 2:
        raise LabelError("A Coomans plot needs two classes. Draw acceptance for one.")
    limits = values(model["limit"], "group")[[position(model, "group", names[n]) for n in chosen]]
    points = values(result["distance"], dim, "group")[:, chosen] / limits
    ax, coloring = canvas(ax, (6.6, 5)), Coloring.of(result, dim, color)
    coloring.scatter(ax, *points.T)
    coloring.explain(ax)
    first, second = (f"distance from {name} / limit" for name in short(names[chosen]))
    ax.set(xscale="log", yscale="log", xlabel=first, ylabel=second)
    for axis, reach in zip(
        (ax.xaxis, ax.yaxis), np.ptp(np.log10(points.clip(1e-9)), axis=0), strict=True
    ):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if reach < 2.5 else (1,)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    ax.axvline(1, **LIMIT_LINE)
    ax.axhline(1, **LIMIT_LINE)
    return ax


@view("actual")
def coefficients(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """The coefficients of a PLS model, or the weights of a learning machine.

    Parameters
    ----------
    result
        A result of `pls`, `plsda` or `llm`.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.thyroid().pr.llm("diagnosis").pr.plot.coefficients()
    """
    name = next((name for name in ("coefficients", "weights") if name in result), None)
    if name is None:
        raise DataError("Only pls, plsda and llm models have coefficients.")
    x, each = result[name], "response" if "response" in result.dims else "group"
    if each not in x.dims:
        profile(ax := canvas(ax, (7.5, 4.2)), x)
    elif x.ndim == 2:
        zero_lines(ax := overlay(canvas(ax, (7.5, 4.2)), x, other_dim(x, each)))
    else:
        panels = tiles(ax, x.sizes[each], f".sel({each}=...)", (4.2, 3.4))
        for n, panel in enumerate(panels):
            profile(panel, x.isel({each: n}), key=False)
            title(panel, labels(x, each)[n])
        ax = panels[0]
    return ax
