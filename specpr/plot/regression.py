"""A calibration: its predictions, its error curve, its residuals and its variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from ..core import DataError
from .access import labels, other_dim, values
from .canvas import GREY, LIMIT_LINE, along, canvas, name_points, tiles, title, zero_lines
from .colors import BLUE, RED, Color, Coloring, target
from .data import profile
from .registry import view
from .text import label_of, literal, plain, short, with_units

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SUSPECT = 3  # a studentised residual beyond this is worth a second look
_MOST_INTERVALS = 100


def _is_one_of_several(result: xr.Dataset) -> bool:
    """Whether one of several responses was selected.

    A coordinate `response` along the samples is the user's own, and does not count.
    """
    return "response" in result.coords and not result["response"].ndim


def _each_response(
    result: xr.Dataset, ax: Axes | None, draw: Callable[[Axes, xr.Dataset], None]
) -> Axes:
    """A panel for each response, drawn from the result as it would be for that one alone."""
    count = result.sizes.get("response", 1)
    panels = tiles(ax, count, ".sel(response=...)", (4.6, 4) if count > 1 else (6.4, 4.6))
    for number, panel in enumerate(panels):
        one = (result.isel(response=number) if "response" in result.dims else result).copy()
        if _is_one_of_several(one):
            one["predicted"].attrs["long_name"] = f"predicted {one['response'].item()}"
        if "response_units" in one.coords:
            one["predicted"].attrs["units"] = one["response_units"].item()
        draw(panel, one)
    return panels[0]


@view("predicted")
def predicted(result: xr.Dataset, *, color: Color = None, ax: Axes | None = None) -> Axes:
    """A regression's predictions against the actual values; without these, with their intervals.

    Parameters
    ----------
    result
        A `pls` model, its prediction or its validation.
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
    >>> hair = specpr.datasets.hair()
    >>> model = hair.drop_sel(feature="Br").pr.pls(hair.sel(feature="Br", drop=True), 2)
    >>> ax = model.pr.plot.predicted()
    """
    if "evidence" in result or result["predicted"].dtype.kind != "f":
        raise DataError("plot.predicted is for a regression. Draw confusion or evidence instead.")

    def draw(ax: Axes, result: xr.Dataset) -> None:
        dim, units = other_dim(result["predicted"]), result["predicted"].attrs.get("units")
        y = values(result["predicted"], dim)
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
            if "predicted_low" in result and len(y) <= _MOST_INTERVALS:
                low, high = (values(result[f"predicted_{end}"], dim) for end in ("low", "high"))
                ax.vlines(x, low, high, color=GREY, linewidth=1, zorder=0)
        several = _is_one_of_several(result)  # one key cannot be read beside every panel
        coloring = Coloring.of(
            result["predicted"], dim, False if several and color is None else color
        )
        coloring.scatter(ax, x, y)
        coloring.explain(ax)
        ax.set_ylabel(label_of(result["predicted"]))
        if "outlier" in result and (odd := values(result["outlier"], dim)).any():
            ax.plot(x[odd], y[odd], "o", mfc="none", mec=RED, ms=11)
            ax.text(0.02, 0.98, "ringed: outlier", size="small", va="top", transform=ax.transAxes)

    return _each_response(result, ax, draw)


@view("rmse_cv", "predicted")
def error_curve(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """The left-out error of a PLS model for each number of components. The model's is ringed.

    Parameters
    ----------
    result
        A result of `pls` or `plsda`.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.simulate_nir().pr.pls("oil").pr.plot.error_curve()
    """

    def draw(ax: Axes, result: xr.Dataset) -> None:
        curves = values(result["rmse_cv"], "n_components", "group")
        counts, curve = labels(result, "n_components"), np.sqrt(np.mean(curves**2, axis=1))
        chosen = counts == labels(result, "component").max()
        ax.plot(counts, curve, "o-", color=BLUE, markersize=4)
        ax.plot(counts[chosen], curve[chosen], "o", mfc="none", mec=RED, ms=12)
        units = result["predicted"].attrs.get("units")
        ax.set(xlabel="components", ylabel=literal(with_units("RMSECV", units)), ylim=(0, None))
        ax.locator_params(axis="x", integer=True)
        title(ax, target(result), "still falling" * bool(result.get("at_component_limit", False)))

    return _each_response(result, ax, draw)


@view("leverage", "studentized_residual")
def residuals(result: xr.Dataset, *, color: Color = False, ax: Axes | None = None) -> Axes:
    """Studentised residuals against leverage. Beyond ±3, check the reference value.

    Parameters
    ----------
    result
        A `pls` model, or its result of `evaluate`.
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
    >>> ax = specpr.datasets.simulate_nir().pr.pls("oil").pr.plot.residuals()
    """

    def draw(ax: Axes, result: xr.Dataset) -> None:
        dim = other_dim(result["leverage"])
        x, y = values(result["leverage"], dim), values(result["studentized_residual"], dim)
        coloring = Coloring.of(result, dim, color)
        coloring.scatter(ax, x, y)
        coloring.explain(ax)
        zero_lines(ax)
        for limit in (-_SUSPECT, _SUSPECT):
            ax.axhline(limit, **LIMIT_LINE)
        ax.set(xlabel="leverage", ylabel="studentised residual", xlim=(0, None))
        title(ax, plain(target(result)))
        odd = np.flatnonzero((abs(y) > _SUSPECT) | (x > _SUSPECT * x.mean()))[:20]
        name_points(ax, np.c_[x[odd], y[odd]], labels(result, dim)[odd])

    return _each_response(result, ax, draw)


@view("vip")
def vip(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """Each variable's importance in a PLS model. Above 1 is more than average.

    Parameters
    ----------
    result
        A result of `pls` or `plsda`.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.simulate_nir().pr.pls("oil").pr.plot.vip()
    """
    profile(ax := canvas(ax, (7.5, 4.2)), result["vip"].assign_attrs(long_name="VIP"))
    if result["vip"].ndim == 1:
        ax.axhline(1, **LIMIT_LINE)
    return ax
