"""Measured data: overlaid curves, a run as a map, and tables as maps."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from ..core import (
    Data,
    DataError,
    LabelError,
    free_dim,
    kind_of,
    listing,
    require_dim,
    spectral_dim,
)
from ..core.dims import CONTINUOUS, SPECTRAL, ordered
from ..numerics.arrays import Array
from .access import is_continuous, labels, other_dim, position, run_name, values
from .canvas import (
    GREY,
    INK,
    along,
    canvas,
    color_bar,
    divide,
    name_ticks,
    stack,
    tall,
    title,
    zero_lines,
)
from .colors import BLUE, PALETTE, Color, Coloring, line_style
from .registry import view
from .text import label_of, number, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# With at least this many curves and this many points, the curves are drawn as one image.
_CROWD_CURVES, _CROWD_POINTS = 500, 300_000


def overlay(ax: Axes, x: xr.DataArray, dim: str, color: Color = None, key: bool = True) -> Axes:
    """One curve along `dim` for each observation."""
    from matplotlib.collections import LineCollection

    from .crowd import Crowd

    rows = other_dim(x, dim)
    x = x.sortby(dim) if is_continuous(x, dim) and dim in x.coords else x
    y = values(x, rows, dim).astype(float)
    at, count, coloring = along(ax, x, dim), len(y), Coloring.of(x, rows, color)
    if coloring.is_plain and color is None and 1 < count <= 2 * len(PALETTE):
        coloring = Coloring(np.arange(count), [plain(n) for n in labels(x, rows)], rows)
    linewidth, opacity = 1.3 if count <= 16 else 0.7, float(np.clip(6 / count**0.5, 0.2, 1))
    dashes = [line_style(code)["linestyle"] for code in coloring.codes]
    is_crowd = count >= _CROWD_CURVES and y.size >= _CROWD_POINTS and set(dashes) == {"-"}
    if is_crowd and is_continuous(x, dim) and np.isfinite(y).all():
        ax.add_image(Crowd(ax, at, y, coloring.each(), opacity, linewidth))
    else:
        curves = LineCollection(
            [np.column_stack([at, row]) for row in y],
            colors=coloring.each(),
            linestyles=dashes,
            linewidths=linewidth,
            alpha=opacity,
            rasterized=y.size > 50_000,
        )
        ax.add_collection(curves)
    if len(at) <= 15 and count <= 50:
        ax.scatter(np.tile(at, count), y, 14, [c for c in coloring.each() for _ in at], zorder=3)
    if not is_continuous(x, dim) and (y > 0).all() and np.ptp(np.log10(y.max(axis=0))) > 1.5:
        ax.set_yscale("log")  # features of very different size
    ax.autoscale_view(scalex=False)
    ax.set_ylabel(label_of(x))
    if key:
        coloring.explain(ax, lines=True)
    return ax


def _trace(x: xr.DataArray, wavelength: float | None) -> tuple[xr.DataArray, str]:
    """`x` at one wavelength or averaged over all, and words for which."""
    dim = next((name for name in SPECTRAL if name in x.dims), None)
    if dim is None and wavelength is not None:
        raise LabelError(f"The data has no wavelengths to choose from; it has {listing(x.dims)}.")
    if dim is None:
        return x, ""
    axis, units = labels(x, dim), plain(x[dim].attrs.get("units", ""))
    span = f"{axis.min():.4g} to {axis.max():.4g} {units}".strip()
    if wavelength is None:
        return x.mean(dim, skipna=False, keep_attrs=True), f"mean of {span}"
    if not axis.min() <= wavelength <= axis.max():
        raise LabelError(f"{dim} {wavelength:g} is outside the data, which has {span}.")
    nearest = int(np.abs(axis - wavelength).argmin())
    return x.isel({dim: nearest}), f"at {axis[nearest]:.4g} {units}"


@view()
def chromatograms(
    x: xr.DataArray, wavelength: float | None = None, *, color: Color = None, ax: Axes | None = None
) -> Axes:
    """Overlay runs, at the nearest `wavelength` or as the mean over all wavelengths.

    Parameters
    ----------
    x
        Runs or traces.
    wavelength
        In nm; by default the mean over all.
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
    >>> ax = specpr.datasets.pah().pr.plot.chromatograms(265)
    """
    require_dim(x, "time")
    trace, note = _trace(x, wavelength)
    ax = overlay(canvas(ax, (8, 4.2)), trace, "time", color)
    title(ax, run_name(x), note)
    return ax


@view("spectra", arrays=True)
def spectra(x: Data, *, color: Color = None, ax: Axes | None = None) -> Axes:
    """Overlay spectra, the rows of a table, or the `spectra` of a result.

    Parameters
    ----------
    x
        Spectra, a table, or a result that has `spectra`.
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
    >>> ax = specpr.datasets.pah_targets().pr.plot.spectra()
    """
    if isinstance(x, xr.Dataset):
        x = x["spectra"].drop_vars("known", errors="ignore")
        x = x.assign_attrs(long_name="spectrum, scaled to 1")
    dim = str(x.dims[0]) if x.ndim == 1 else spectral_dim(x)
    return overlay(canvas(ax, (7.5, 4.2)), x, dim, color)


@view()
def compare(
    before: xr.DataArray,
    after: xr.DataArray,
    wavelength: float | None = None,
    *,
    color: Color = None,
    ax: Axes | None = None,
) -> Axes:
    """Chromatograms or spectra before a step, such as `baseline` or `align`, and after it.

    Parameters
    ----------
    before
        The data before the step.
    after
        The data after it.
    wavelength
        For runs, the wavelength to draw; by default the mean over all.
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
    >>> raw = specpr.datasets.pah_targets()
    >>> ax = raw.pr.plot.compare(raw.pr.snv())
    """
    if not isinstance(after, xr.DataArray):
        raise DataError("compare takes the DataArray that a step has returned.")
    dim = "time" if "time" in before.dims else spectral_dim(before)
    require_dim(after, dim)
    rows = free_dim(before, dim, *SPECTRAL)
    if rows in before.indexes and rows in after.indexes:  # so that a run keeps its colour
        before = before.isel({rows: np.isin(labels(before, rows), labels(after, rows))})
    panels = stack(canvas(ax, (8, 5.8)), [1, 1])
    for panel, x, name in zip(panels, (before, after), ("before", "after"), strict=True):
        curves, note = _trace(x, wavelength) if dim == "time" else (x, "")
        overlay(panel, curves, dim, color, key=panel is panels[0])
        title(panel, name, note)
    panels[0].set_xlabel("")
    return panels[0]


def paint(ax: Axes, x: xr.DataArray, rows: str, columns: str, **style: Any) -> Any:
    """Draw `x` as a map, red and blue about zero if it has both signs."""
    for dim in (rows, columns):
        x = x.sortby(dim) if is_continuous(x, dim) and dim in x.coords else x
    cells = np.ma.masked_invalid(values(x, rows, columns).astype(float))
    low, high = (float(cells.min()), float(cells.max())) if cells.count() else (0, 1)
    if not style:
        reach = max(-low, high)
        signed = low < -0.15 * high
        style = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach} if signed else {"cmap": "viridis"}
    across, down = along(ax, x, columns), labels(x, rows)
    named = not is_continuous(x, rows)
    if named:
        name_ticks(ax, "y", down)
        down = np.arange(len(down))
        ax.set_ylim(len(down) - 0.5, -0.5)
    ax.set_xbound(*_edges(across)[[0, -1]])
    ax.set_ylabel(label_of(x[rows]))
    return ax.pcolormesh(_edges(across), _edges(down), cells, rasterized=True, **style)


def _edges(centres: Array) -> Array:
    steps = np.diff(centres) if len(centres) > 1 else np.ones(1)
    return np.append(
        centres - np.append(steps[0], np.diff(centres)) / 2, centres[-1] + steps[-1] / 2
    )


def write_cells(ax: Axes, mesh: Any, texts: Any) -> None:
    """Write `texts` on the cells of a map, in black or white as each needs."""
    shades = mesh.to_rgba(mesh.get_array())[..., :3] @ [0.3, 0.59, 0.11]
    for (row, column), text in np.ndenumerate(texts):
        if text:
            color = INK if shades[row, column] > 0.5 else "white"
            ax.text(column, row, text, ha="center", va="center", fontsize=8.5, color=color)


@view()
def run(x: xr.DataArray, *, ax: Axes | None = None) -> Axes:
    """A run as a map of time by wavelength, with its trace and spectrum through the highest point.

    Parameters
    ----------
    x
        One run, on `(time, wavelength)`.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.pah().pr.plot.run()
    """
    from matplotlib.colors import PowerNorm

    require_dim(x, "time")
    dim = spectral_dim(x)
    x = x.squeeze([d for d in x.dims if d not in ("time", dim) and x.sizes[d] == 1])
    values(x.isel(time=[0]), dim, "time")  # refuses a cube before it is loaded
    x = x.sortby(["time", dim]).compute()
    cells = np.ma.masked_invalid(values(x, dim, "time"))
    row, column = np.unravel_index(cells.argmax(), cells.shape)
    ax, top, side, key = divide(
        canvas(ax, (8, 5.6)), 2, 2, [2, 0, 3, 1], width_ratios=[5, 1.3], height_ratios=[1.3, 3.5]
    )
    # A square-root scale shows small peaks beside large ones.
    positive = cells.count() and cells.min() > -0.15 * cells.max()
    style = {"cmap": "viridis", "norm": PowerNorm(0.5, 0, cells.max(), True)} if positive else {}
    mesh = paint(ax, x, dim, "time", **style)
    time, axis = labels(x, "time"), labels(x, dim)
    top.sharex(ax)
    side.sharey(ax)
    top.plot(time, cells[row], color=BLUE, linewidth=1)
    side.plot(cells[:, column], axis if is_continuous(x, dim) else range(len(axis)), color=BLUE)
    top.tick_params(labelbottom=False)
    side.tick_params(labelleft=False)
    top.set_ylabel(label_of(x).replace(" (", "\n("))
    title(top, run_name(x), f"at {plain(axis[row])} {x[dim].attrs.get('units', '')}")
    side.set_xlabel(f"at {time[column]:.4g} {x['time'].attrs.get('units', '')}")
    key.set_axis_off()
    bar = ax.figure.colorbar(mesh, cax=key.inset_axes((0, 0, 0.12, 1)))
    bar.ax.tick_params(labelsize="small")
    bar.ax.locator_params(nbins=3)
    return ax


@view()
def heatmap(x: xr.DataArray, order: xr.Dataset | None = None, *, ax: Axes | None = None) -> Axes:
    """A matrix, such as distances or correlations, as a map; in the `order` of a tree from `hca`.

    Parameters
    ----------
    x
        An array of two dimensions.
    order
        A result of `hca`, by whose leaves to sort the labels.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> hair = specpr.datasets.hair().pr.autoscale()
    >>> ax = hair.pr.distance().pr.plot.heatmap(order=hair.pr.hca())
    """
    if x.ndim != 2:
        raise LabelError(f"A map has two dimensions, not {listing(x.dims)}. Use .sel() first.")
    rows = next((str(dim) for dim in x.dims if f"{dim}2" in x.dims), free_dim(x))
    columns = other_dim(x, rows)
    square = columns == f"{rows}2"
    if order is not None:
        if kind_of(order) != "hca":
            raise DataError("order must be a result of hca.")
        dim = require_dim(x, other_dim(order["position"]))
        leaves = labels(order, dim)[np.argsort(order["position"].values)]
        x = x.isel({d: [position(x, d, n) for n in leaves] for d in {dim, f"{dim}2"} & {*x.dims}})
        x = x.assign_coords({d: x[d].astype(str) for d in {dim, f"{dim}2"} & {*x.dims}})
    height = 5.6 if is_continuous(x, rows) else float(np.clip(tall(x.sizes[rows]), 4.6, 9))
    ax = canvas(ax, (height + 1.3 if square else 7.5, height))
    style = {"cmap": "RdBu_r", "vmin": -1, "vmax": 1} if x.name == "correlation" else {}
    mesh = paint(ax, x, rows, columns, **style)
    if square:
        ax.set_xlabel(ax.get_ylabel())
    if max(x.shape) <= 10 and not (is_continuous(x, rows) or is_continuous(x, columns)):
        cells = values(x, rows, columns).astype(float)
        cells = np.where(np.abs(cells) < 1e-4 * np.abs(np.nan_to_num(cells)).max(), 0, cells)
        write_cells(
            ax, mesh, [[number(cell, 2 if abs(cell) < 1 else 3) for cell in row] for row in cells]
        )
    color_bar(ax, mesh, label_of(x))
    return ax


def profile(ax: Axes, x: xr.DataArray, key: bool = True) -> None:
    """One value for each variable: a curve, a map or bars, whichever fits."""
    dims = ordered(x.dims) or [next(map(str, x.coords), "")]
    if len(dims) > 1:
        rows = dims[-1] if dims[0] in CONTINUOUS else dims[0]
        mesh = paint(ax, x, rows, other_dim(x, rows))
        color_bar(ax, mesh, label_of(x) if key else "")
        return
    if not x.ndim:
        raise DataError("There is nothing to draw: the data is a single value.")
    if is_continuous(x, dims[0]):
        overlay(ax, x, dims[0], False)
    else:
        at, heights = along(ax, x, dims[0]), x.values
        if heights.dtype.kind in "fiub" and x.name != "cluster":
            ax.bar(at, heights.astype(float), 0.75, color=BLUE if len(at) < 200 else GREY)
        else:
            names, codes = np.unique(heights.astype(str), return_inverse=True)
            Coloring(codes).scatter(ax, at, codes)
            name_ticks(ax, "y", names)
        ax.set_ylabel(label_of(x))
    if x.dtype.kind == "f" and (x < 0).any():
        zero_lines(ax)
