"""Principal components, common factors and discriminant axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from ..core import Data, LabelError, kind_of, listing, require_count
from ..numerics.arrays import Array
from .access import is_continuous, labels, other_dim, positions, values
from .canvas import (
    FEW,
    GREY,
    along,
    canvas,
    legend,
    name_points,
    tiles,
    title,
    zero_lines,
)
from .colors import BLUE, RED, Color, Coloring, hue
from .data import overlay, profile
from .registry import view
from .text import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# What components are called, by the first word of the kind of result.
_STEMS = {
    "pca": "PC",
    "factor": "factor",
    "lda": "LD",
    "stepwise": "LD",
    "pls": "LV",
    "plsda": "LV",
}


def _component_names(result: Data) -> list[str]:
    kind = str(result.attrs.get("model", kind_of(result)))
    stem = _STEMS.get(kind.split("_")[0], "component")
    names = [f"{stem} {number}" for number in labels(result, "component")]
    if isinstance(result, xr.Dataset) and "explained_variance_ratio" in result:
        shares = values(result["explained_variance_ratio"], "component")
        return [f"{name} ({100 * s:.3g} %)" for name, s in zip(names, shares, strict=True)]
    return names


def _plane(result: Data, components: Sequence[int] | None) -> list[int]:
    chosen = positions(result, "component", components, range(len(labels(result, "component")))[:2])
    if not 0 < len(chosen) <= 2:
        raise LabelError(f"components must name one or two, not {listing(components or ())}.")
    return chosen


def _ellipse(points: Array) -> Array:
    """The outline that holds 95 % of a normal class with the mean and covariance of `points`."""
    variances, axes = np.linalg.eigh(np.cov(points.T))
    turn = np.linspace(0, 2 * np.pi, 100)
    circle = np.column_stack([np.cos(turn), np.sin(turn)]) * np.sqrt(-2 * np.log(0.05))
    outline: Array = points.mean(axis=0) + circle * np.sqrt(variances.clip(0)) @ axes.T
    return outline


@view("scores", arrays=True)
def scores(
    result: Data,
    components: Sequence[int] | None = None,
    *,
    color: Color = None,
    ellipses: bool = True,
    names: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The observations on two `components` of a PCA, a factor analysis, an LDA or a PLS.

    Parameters
    ----------
    result
        A model that has scores, or its prediction.
    components
        Two component numbers; by default the first two. One is drawn against the observations.
    color
        The name of a coordinate or variable to colour by, a DataArray, or False for one colour.
    ellipses
        Give each class of four or more an ellipse, at a Mahalanobis distance of √χ²(2, 0.95) from
        its mean.
    names
        Whether to name the points; by default if there are up to 30.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> model = specpr.datasets.thyroid().pr.lda("diagnosis")
    >>> ax = model.pr.plot.scores()
    """
    x = result if isinstance(result, xr.DataArray) else result["scores"]
    dim, chosen = other_dim(x, "component"), _plane(result, components)
    points, coloring = values(x, dim, "component")[:, chosen], Coloring.of(result, dim, color)
    headings, ax = [_component_names(result)[n] for n in chosen], canvas(ax, (6.8, 4.8))
    zero_lines(ax, vertical=len(chosen) == 2)
    coloring.explain(ax)
    ax.set_ylabel(headings[-1])
    if len(chosen) == 1:
        coloring.scatter(ax, along(ax, x, dim), points[:, 0])
        return ax
    ax.set_xlabel(headings[0])
    coloring.scatter(ax, *points.T)
    for code in range(len(coloring.names) if ellipses else 0):
        members = points[(coloring.codes == code) & np.isfinite(points).all(axis=1)]
        if len(members) >= 4:
            ax.fill(*_ellipse(members).T, fc=(hue(code), 0.07), ec=(hue(code), 0.6), lw=0.9)
    ax.margins(0.08)
    if names or (names is None and len(points) <= FEW):
        order = np.argsort(-np.hypot(*(points / (np.ptp(points, axis=0) + 1e-300)).T))
        name_points(ax, points[order], labels(x, dim)[order])
    return ax


@view("eigenvalues", "explained_variance_ratio")
def scree(result: xr.Dataset, n_components: int = 15, *, ax: Axes | None = None) -> Axes:
    """The share of variance in each of the first `n_components`, and their running total.

    For a result of `component_rules`, the rules are named at the count that each one keeps.

    Parameters
    ----------
    result
        A result of `pca` or `component_rules`.
    n_components
        The most components to draw.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.hair().pr.autoscale().pr.pca().pr.plot.scree()
    """
    count = require_count("n_components", n_components)
    numbers = labels(result, "component")[:count]
    shares = 100 * values(result["explained_variance_ratio"], "component")[:count]
    ax = canvas(ax)
    bars = ax.bar(numbers, shares, 0.7, color=BLUE)
    if len(numbers) <= 15:
        texts = [f"{s:.1f}" if s >= 0.05 else "<0.1" for s in shares]
        first, *_ = ax.bar_label(bars, texts, padding=3, fontsize=8)
        if shares[0] > 12:  # the running total starts on this bar
            first.set(position=(0, -16), color="white")
    total = {"color": RED, "marker": "o", "markersize": 4}
    ax.plot(numbers, shares.cumsum(), **total)  # type: ignore[arg-type]
    entries = [("each", {"color": BLUE, "linewidth": 7}), ("cumulative", total)]
    if "rule" in result.dims:
        kept = result["n_components"].values
        for number in np.unique(kept):
            rules = ", ".join(labels(result, "rule")[kept == number]).replace("_", " ")
            place = min(number, numbers[-1]) + 0.5
            ax.axvline(place, color=GREY, linestyle=":", linewidth=1)
            words = f"{number}: {rules}" if number <= numbers[-1] else ""
            ax.text(place + 0.08, 107, words, rotation=90, va="top", fontsize=8)
    ax.set(xlabel="component", ylabel="explained variance (%)", ylim=(0, 108))
    ax.set_xticks(numbers[:: -(-len(numbers) // 20)])
    legend(ax, entries)
    return ax


def _variables(result: xr.Dataset, chosen: list[int]) -> tuple[Array, list[str], bool]:
    """Loadings as `(variable, component)`, the variables' names, and whether they form a curve."""
    x = result["loadings"]
    dims = [str(dim) for dim in x.dims if dim != "component"]
    weights = values(x, *dims, "component")[..., chosen]
    units = [x[dim].attrs.get("units", "") for dim in dims]
    axes = [
        [f"{plain(n)} {u}".strip() for n in labels(x, d)] for d, u in zip(dims, units, strict=True)
    ]
    names = [
        ", ".join(a[n] for a, n in zip(axes, at, strict=True))
        for at in np.ndindex(weights.shape[:-1])
    ]
    curve = len(dims) == 1 and is_continuous(x, dims[0]) and len(names) > 15
    return weights.reshape(-1, len(chosen)), names, curve


def _arrows(ax: Axes, tips: Array, names: list[str], curve: bool, color: str) -> None:
    """Arrows to the longest of `tips`; along a curve, to its turning points."""
    length = np.nan_to_num(np.hypot(*tips.T))
    if curve:
        ax.plot(*tips.T, color=color, linewidth=0.6, alpha=0.5)
        padded = np.pad(length, 1)
        length = length * (length >= np.maximum(padded[:-2], padded[2:]))
    longest = np.argsort(-length)[
        : min(6 if curve else 12, np.count_nonzero(length > 0.2 * length.max()))
    ]
    style = {"arrowstyle": "-|>", "color": color, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}
    for tip in tips[longest]:
        ax.annotate("", tuple(tip), (0, 0), arrowprops=style, zorder=4)
    ax.update_datalim(1.15 * tips[longest])
    ax.margins(0.08)
    name_points(ax, tips[longest], [names[n] for n in longest], color)


@view("loadings")
def loadings(
    result: xr.Dataset, components: Sequence[int] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Loadings as curves over an axis, as maps over two, or as points for named features.

    Parameters
    ----------
    result
        A result that has loadings.
    components
        Their numbers; by default the first three, or two as points.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.pah().pr.pca(3).pr.plot.loadings()
    """
    x, headings = result["loadings"].assign_attrs(long_name="loading"), _component_names(result)
    if kind_of(result) == "simca" and "group" in x.dims:
        raise LabelError("Each class has loadings of its own. Choose one with .sel(group=...).")
    x = x if "component" in x.dims else x.expand_dims("component")
    dims = [str(dim) for dim in x.dims if dim != "component"]
    chosen = positions(result, "component", components, range(len(headings))[:3])
    if len(dims) == 1 and is_continuous(x, dims[0]):
        named = x.assign_coords(component=headings).isel(component=chosen)
        ax = overlay(canvas(ax, (7.5, 4.2)), named, dims[0])
        zero_lines(ax)
        title(ax, headings[chosen[0]] if len(chosen) == 1 else "")
        return ax
    if len(dims) == 1 and len(chosen if components else chosen[:2]) == 2:
        tips, names, _ = _variables(result, chosen[:2])
        ax = canvas(ax, (6.2, 4.8))
        Coloring(np.zeros(len(tips), int)).scatter(ax, *tips.T)
        zero_lines(ax, vertical=True)
        ax.margins(0.12)
        ax.set(
            xlabel=f"loading on {headings[chosen[0]]}", ylabel=f"loading on {headings[chosen[1]]}"
        )
        longest = np.argsort(-np.hypot(*tips.T))[:40]
        name_points(ax, tips[longest], [names[n] for n in longest])
        return ax
    panels = tiles(ax, len(chosen), "components=", (4.2, 3.4))
    for panel, number in zip(panels, chosen, strict=True):
        profile(panel, x.isel(component=number), key=False)
        title(panel, headings[number])
    return panels[0]


@view("scores", "loadings")
def biplot(
    result: xr.Dataset,
    components: Sequence[int] | None = None,
    *,
    color: Color = None,
    names: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """`scores`, with arrows for the variables that have the largest loadings.

    The arrows are stretched to the scores, each axis by itself, and are read on the upper and
    right scales.

    Parameters
    ----------
    result
        A result of `pca`, `factor_analysis`, `rotate`, `lda`, `pls` or `plsda`.
    components
        Two component numbers; by default the first two.
    color
        The name of a coordinate or variable to colour by, a DataArray, or False for one colour.
    names
        Whether to name the points; by default if there are up to 15.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.hair().pr.autoscale().pr.pca().pr.plot.biplot()
    """
    chosen = _plane(result, components)
    if len(chosen) < 2:
        raise LabelError("A biplot needs two components. Draw scores and loadings instead.")
    dim = other_dim(result["scores"], "component")
    points = values(result["scores"], dim, "component")[:, chosen]
    coloring, ax = Coloring.of(result, dim, color), canvas(ax, (7.2, 5.2))
    coloring.scatter(ax, *points.T)
    zero_lines(ax, vertical=True)
    headings = _component_names(result)
    ax.set(xlabel=headings[chosen[0]], ylabel=headings[chosen[1]])
    tips, variables, curve = _variables(result, chosen)
    reach = np.nanmax(np.abs(points), axis=0) + 1e-300
    stretch = 0.85 * reach / (np.nanmax(np.abs(tips), axis=0) + 1e-300)
    _arrows(ax, tips * stretch, variables, curve, "#4d4d4d")
    if names or (names is None and len(points) <= FEW // 2):
        name_points(ax, points, labels(result, dim))
    for add, side, factor in zip(
        (ax.secondary_xaxis, ax.secondary_yaxis), ("top", "right"), stretch, strict=True
    ):
        scale = add(side, functions=(lambda v, f=factor: v / f, lambda v, f=factor: v * f))  # type: ignore[arg-type, misc]
        scale.tick_params(labelsize=8, colors=GREY)
        scale.spines[side].set_color(GREY)
        if side == "top":
            scale.set_xlabel("loading", fontsize=8, color=GREY)
    coloring.explain(ax, gap=0.09)
    return ax
