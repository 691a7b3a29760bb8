"""Classifiers, regressions and their validation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from ..core import DataError, LabelError, require_result
from .access import labels, other_dim, position, positions, values
from .canvas import (
    GREY,
    INK,
    MOST_PANELS,
    along,
    canvas,
    color_bar,
    legend,
    name_points,
    name_ticks,
    tall,
    tiles,
    title,
    zero_lines,
)
from .colors import BLUE, RED, Color, Coloring, target
from .data import overlay, paint, profile, write_cells
from .registry import view
from .text import label_of, literal, plain, short, with_units

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LIMIT: dict[str, Any] = {"color": INK, "linestyle": "--", "linewidth": 0.9}


def _as_names(x: xr.DataArray) -> xr.DataArray:
    """`x` with text for labels, so that numbered classes are not taken for an axis."""
    names = {d: [plain(n) if n == n else "none of these" for n in x[d].values] for d in x.dims}
    return x.assign_coords(names)


@view("confusion")
def confusion(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """The counts of a validation by actual and predicted class, shaded by the share of each row.

    Examples
    --------
    >>> checked = specpr.datasets.thyroid().pr.cross_validate(lambda x: x.pr.lda("diagnosis"))
    >>> checked.pr.plot.confusion().get_ylabel()
    'actual diagnosis'
    """
    counts = _as_names(result["confusion"].transpose(..., "predicted_group"))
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


@view("evidence", "predicted")
def evidence(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """A classifier's evidence for each sample and class. Marks show the decisions.

    Examples
    --------
    >>> specpr.datasets.thyroid().pr.knn("diagnosis").pr.plot.evidence().get_xlabel()
    'diagnosis'
    """
    dim = other_dim(result["evidence"], "group")
    decided = values(result["predicted"], dim)
    actual = values(result["actual"], dim) if "actual" in result else decided
    order, groups = np.argsort(actual, kind="stable"), labels(result, "group")
    cells = values(result["evidence"], dim, "group")[order]
    x = _as_names(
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

    A prediction is drawn within the limits of its `model`.

    Examples
    --------
    >>> model = specpr.datasets.thyroid().pr.simca("diagnosis", 1)
    >>> len(model.pr.plot.acceptance().figure.axes)
    2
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
        panel.plot(*border, **_LIMIT)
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

    A sample below 1 on an axis is accepted by that class. A prediction needs its `model`.

    Examples
    --------
    >>> specpr.datasets.thyroid().pr.simca("diagnosis", 1).pr.plot.coomans().get_xlabel()
    'distance from 1 / limit'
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
    ax.axvline(1, **_LIMIT)
    ax.axhline(1, **_LIMIT)
    return ax


@view("predicted")
def predicted(result: xr.Dataset, *, color: Color = None, ax: Axes | None = None) -> Axes:
    """A regression's predictions against the actual values; without these, against the samples.

    Examples
    --------
    >>> hair = specpr.datasets.hair()
    >>> model = hair.drop_sel(feature="Br").pr.pls(hair.sel(feature="Br", drop=True), 2)
    >>> "RMSE" in model.pr.plot.predicted().get_title("left")
    True
    """
    if "evidence" in result or result["predicted"].dtype.kind != "f":
        raise DataError("plot.predicted is for a regression. Draw confusion or evidence instead.")
    dim, ax = other_dim(result["predicted"]), canvas(ax, (6, 4.8))
    y, units = values(result["predicted"], dim), result["predicted"].attrs.get("units")
    coloring = Coloring.of(result["predicted"], dim, color)
    if "actual" in result:
        x = values(result["actual"], dim)
        ends = [min(x.min(), y.min()), max(x.max(), y.max())]
        ax.plot(ends, ends, color=GREY, linewidth=0.9)
        ax.set_xlabel(short([with_units(f"actual {target(result)}", units)], 60)[0])
        ending = "" if "rmse" in result else "_calibration"
        rmse, r2 = float(result[f"rmse{ending}"]), float(result[f"r2{ending}"])
        words = literal(f"RMSE {rmse:.3g} {units or ''}".strip() + f", R² {r2:.3f}")
        title(ax, "training data" if ending else "validation", words)
    else:
        x = along(ax, result, dim)
    coloring.scatter(ax, x, y)
    coloring.explain(ax)
    ax.set_ylabel(label_of(result["predicted"]))
    if "outlier" in result and (odd := values(result["outlier"], dim)).any():
        ax.plot(x[odd], y[odd], "o", mfc="none", mec=RED, ms=11)
        ax.set_title("ringed: outlier", loc="right", fontsize="small")
    return ax


@view("actual")
def coefficients(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """The coefficients of a PLS model, or the weights of a learning machine.

    Examples
    --------
    >>> specpr.datasets.thyroid().pr.llm("diagnosis").pr.plot.coefficients().get_ylabel()
    'weights'
    """
    name = next((name for name in ("coefficients", "weights") if name in result), None)
    if name is None:
        raise DataError("Only pls, plsda and llm models have coefficients.")
    x = result[name]
    if "group" not in x.dims:
        profile(ax := canvas(ax, (7.5, 4.2)), x)
    elif x.ndim == 2:
        zero_lines(ax := overlay(canvas(ax, (7.5, 4.2)), x, other_dim(x, "group")))
    else:
        panels = tiles(ax, x.sizes["group"], ".sel(group=...)", (4.2, 3.4))
        for n, panel in enumerate(panels):
            profile(panel, x.isel(group=n), key=False)
            title(panel, labels(x, "group")[n])
        ax = panels[0]
    return ax


def _merit(result: xr.Dataset) -> tuple[str, float, str]:
    """The variable that a validation is judged by, its factor for display, and its label."""
    if "prediction_rate" in result:
        return "prediction_rate", 100, "prediction rate (%)"
    return "rmse", 1, label_of(result["rmse"], "RMSE")


@view("permuted", "p_value")
def permutations(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """What shuffled labels achieve in `permutation_test`, beside what the real ones do.

    Examples
    --------
    >>> x = specpr.datasets.thyroid()
    >>> x.pr.permutation_test(lambda x: x.pr.lda("diagnosis"), 19).pr.plot().get_title("left")
    'p = 0.05'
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

    Examples
    --------
    >>> found = specpr.datasets.thyroid().pr.search(lambda x, k: x.pr.knn("diagnosis", k), [1, 3])
    >>> found.pr.plot.search().get_ylabel()
    'prediction rate (%)'
    """
    (name, factor, words), ax = _merit(result), canvas(ax, (7, 4))
    curve, best = (
        factor * values(result["curve"], "value"),
        position(result, "value", result["best"].item()),
    )
    ring: dict[str, Any] = {"marker": "o", "mfc": "none", "mec": RED, "ms": 12, "ls": ""}
    ax.plot(curve, "o-", color=BLUE)
    ax.plot(best, curve[best], **ring)
    ax.axhline(factor * float(result[name]), **_LIMIT)
    name_ticks(ax, "x", labels(result, "value"))
    ax.set(xlabel="value", ylabel=words)
    if name == "prediction_rate":
        ax.set_ylim(top=min(ax.get_ylim()[1], 100.9))
    legend(ax, [("each value", {"color": BLUE}), ("best", ring), ("outer validation", _LIMIT)])
    return ax
