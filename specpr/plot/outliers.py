"""T² and Q: which observations a model does not describe, and why."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from .access import labels, other_dim, position, values
from .canvas import (
    LIMIT_LINE,
    canvas,
    name_points,
    stack,
    title,
)
from .colors import Color, Coloring
from .data import profile
from .registry import view
from .text import label_of, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@view("t2", "q", "t2_limit", "q_limit")
def influence(result: xr.Dataset, *, color: Color = None, ax: Axes | None = None) -> Axes:
    """Hotelling's T² against the residual Q, with their limits. Outliers are named.

    Parameters
    ----------
    result
        A result of `pca`, `pls` or `plsda`, or its prediction.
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
    >>> ax = specpr.datasets.thyroid().pr.pca(2).pr.plot.influence()
    """
    dim, ax = other_dim(result["t2"]), canvas(ax)
    t2, q = values(result["t2"], dim), values(result["q"], dim)
    limits = np.array([float(result["t2_limit"]), float(result["q_limit"])])
    coloring = Coloring.of(result, dim, color)
    coloring.scatter(ax, t2, q)
    coloring.explain(ax)
    for line, limit in zip((ax.axvline, ax.axhline), limits, strict=True):
        if 0 < limit < np.inf:
            line(limit, **LIMIT_LINE)
    ax.update_datalim(np.outer([0, 1], np.where(np.isfinite(limits), limits, 0)))
    ax.set(xlabel=label_of(result["t2"]), ylabel=label_of(result["q"]))
    level = f" at α = {result.attrs['alpha']:g}" if "alpha" in result.attrs else ""
    title(ax, "", f"dashed: limits{level}" if limits[1] > 0 else "the components leave no residual")
    excess = np.fmax(*(np.array([t2, q]) / np.where(limits > 0, limits, np.nan)[:, None]))
    if "axis_shift" in result:
        shifts = abs(values(result["axis_shift"], dim))
        excess = np.fmax(excess, (shifts / float(result["axis_shift_limit"])) ** 2)
    named = np.argsort(-excess)[: len(q) if len(q) <= 12 else min((excess > 1).sum(), 20)]
    name_points(ax, np.c_[t2[named], q[named]], labels(result, dim)[named])
    return ax


@view("t2_contribution", "q_contribution")
def contributions(result: xr.Dataset, sample: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each variable's part in the T² and Q of one observation, by default that of the largest Q.

    Parameters
    ----------
    result
        A result of `contributions`.
    sample
        The label of the observation.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> hair = specpr.datasets.hair()
    >>> ax = hair.pr.pca(2).pr.contributions(hair).pr.plot.contributions(3)
    """
    dim = "sample" if "sample" in result.coords else other_dim(result["q_contribution"])
    if dim in result.dims:
        q = result["q_contribution"]
        worst = int(np.argmax(q.sum([d for d in q.dims if d != dim]).values))
        result = result.isel({dim: worst if sample is None else position(result, dim, sample)})
    panels = stack(canvas(ax, (7.2, 5.4)), [1, 1])
    for panel, name, words in zip(panels, ("t2", "q"), ("part of T²", "part of Q"), strict=True):
        profile(panel, result[f"{name}_contribution"].assign_attrs(long_name=words))
    panels[0].set_xlabel("")
    title(panels[0], f"{dim} {plain(labels(result, dim)[0])}")
    return panels[0]
