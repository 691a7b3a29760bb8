"""Trees, partitions and library matches."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from ..core import DataError
from .access import labels, other_dim, values
from .canvas import FEW, GREY, INK, LIMIT_LINE, canvas, legend, name_points, name_ticks, tall, title
from .colors import BLUE, RED, Color, Coloring
from .registry import view
from .text import label_of, plain, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _whole_tree(result: xr.Dataset, links: str) -> xr.Dataset:
    """The tree with its leaves in the order that its `links` count them in."""
    result = result.sortby("leaf") if result["leaf"].ndim else result
    leaves = result["leaf"].values
    if not np.array_equal(leaves, np.arange(result.sizes.get(links, 0) + 1)):
        raise DataError("A tree is drawn whole. Select the observations before clustering them.")
    return result


@view("height", "left", "right", "position", "merge_position", "leaf")
def dendrogram(result: xr.Dataset, *, color: Color = None, ax: Axes | None = None) -> Axes:
    """The tree of `hca`. A branch has the colour of its leaves while they are of one class.

    Parameters
    ----------
    result
        A result of `hca`.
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
    >>> tree = specpr.datasets.hair().pr.autoscale().pr.hca()
    >>> ax = tree.pr.plot.dendrogram(color=tree.pr.cut(3))
    """
    from matplotlib.collections import LineCollection

    result = _whole_tree(result, "merge")
    dim, leaves = other_dim(result["position"]), result["position"].values
    coloring, ax = Coloring.of(result, dim, color), canvas(ax, (7.2, min(tall(len(leaves)), 10)))
    across = np.append(leaves, result["merge_position"].values)
    heights = np.append(np.zeros(len(leaves)), result["height"].values)
    colors = coloring.each() if coloring.names else [INK] * len(leaves)
    branches, shades = [], []
    for pair in zip(result["left"].values, result["right"].values, strict=True):
        node = len(colors)
        for child in pair:
            corner = (heights[node], across[child])
            branches.append(
                [(heights[child], across[child]), corner, (heights[node], across[node])]
            )
            shades.append(colors[child])
        colors.append(colors[pair[0]] if colors[pair[0]] == colors[pair[1]] else INK)
    ax.add_collection(LineCollection(branches, colors=shades, lw=1.2 if len(leaves) < 150 else 0.5))
    if not coloring.is_plain:
        coloring.scatter(ax, np.zeros(len(leaves)), leaves)
    coloring.explain(ax)
    order = np.argsort(leaves)
    name_ticks(ax, "y", labels(result, dim)[order], leaves[order])
    top = heights.max() or 1
    ax.set(xlim=(-0.015 * top, 1.03 * top), ylim=(leaves.max() + 0.7, leaves.min() - 0.7))
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    ax.set_xlabel(label_of(result["height"], f"{result.attrs.get('metric', '')} distance"))
    title(ax, "", f"{result.attrs.get('linkage', '')} linkage".replace("_", " "))
    return ax


@view("layout", "left", "right", "leaf")
def spanning_tree(result: xr.Dataset, *, color: Color = None, ax: Axes | None = None) -> Axes:
    """The minimum spanning tree on its two principal coordinates, with the lengths of few edges.

    Parameters
    ----------
    result
        A result of `spanning_tree`.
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
    >>> ax = specpr.datasets.serum().pr.spanning_tree().pr.plot.spanning_tree()
    """
    from matplotlib.collections import LineCollection

    result = _whole_tree(result, "edge")
    dim, ax = other_dim(result["leaf"]), canvas(ax, (6.8, 5))
    points = values(result["layout"], dim, "principal_coordinate")
    edges = points[np.column_stack([result["left"].values, result["right"].values])]
    ax.add_collection(LineCollection(list(edges), colors=GREY, linewidths=0.9))
    coloring = Coloring.of(result, dim, color)
    coloring.scatter(ax, *points.T)
    coloring.explain(ax)
    ax.margins(0.08)
    ax.set_xlabel(label_of(result["layout"], "principal coordinate 1"))
    ax.set_ylabel(label_of(result["layout"], "principal coordinate 2"))
    if len(points) <= FEW:
        name_points(ax, points, labels(result, dim))
    if len(points) <= 12:
        box = {"facecolor": "white", "linewidth": 0, "pad": 1}
        for (x, y), length in zip(edges.mean(axis=1), result["length"].values, strict=True):
            ax.text(
                x,
                y,
                f"{length:.3g}",
                fontsize=7,
                color=GREY,
                ha="center",
                va="center",
                bbox=box,
                zorder=2,
            )
    return ax


def _bars_by_cluster(ax: Axes | None, lengths: xr.DataArray, clusters: xr.DataArray) -> Axes:
    dim = other_dim(lengths)
    x, coloring = values(lengths, dim), Coloring.by(values(clusters, dim).astype(str), "cluster")
    order, ax = np.lexsort((-x, coloring.codes)), canvas(ax, (6.8, min(tall(len(x)), 8)))
    colors = np.array(coloring.each())[order]
    thickness = 0.8 if len(x) < 100 else 1
    ax.barh(np.arange(len(x)), x[order], thickness, color=colors, rasterized=len(x) >= 100)
    name_ticks(ax, "y", labels(lengths, dim)[order])
    ax.set(xlabel=label_of(lengths), ylim=(len(x) - 0.3, -0.7))
    coloring.explain(ax, lines=True)
    return ax


@view("silhouette", "cluster", "mean_silhouette")
def silhouette(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """Each observation's silhouette, cluster by cluster, and their mean.

    Parameters
    ----------
    result
        A result of `silhouette`.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.thyroid().pr.silhouette("diagnosis").pr.plot.silhouette()
    """
    ax = _bars_by_cluster(ax, result["silhouette"], result["cluster"])
    mean = float(result["mean_silhouette"])
    ax.axvline(mean, **LIMIT_LINE)
    ax.set_xlim(right=1)
    title(ax, "", f"dashed: mean, {mean:.2f}")
    return ax


@view("distance")
def clusters(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """Each observation's distance from the centre of its cluster in `kmeans`.

    Parameters
    ----------
    result
        A result of `kmeans`, or its prediction.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.hair().pr.kmeans(3).pr.plot.clusters()
    """
    nearest = result["distance"].min("group", keep_attrs=True)
    nearest = nearest.assign_attrs(long_name="distance from the centre")
    return _bars_by_cluster(ax, nearest, result["cluster" if "cluster" in result else "predicted"])


@view("match", "angle", "identified")
def matches(result: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """The angle from each spectrum to its hits in `library_search`, named by the best.

    Parameters
    ----------
    result
        A result of `library_search`.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> library = specpr.datasets.pah_targets()
    >>> ax = library.pr.library_search(library).pr.plot.matches()
    """
    dim = other_dim(result["angle"], "hit")
    angles, best = values(result["angle"], dim, "hit"), values(result["match"], dim, "hit")[:, 0]
    sure, at = values(result["identified"], dim) != "", np.arange(len(angles))
    ax, size = canvas(ax, (7.5, min(tall(len(at)), 9))), 6 if len(at) < 60 else 2.5
    styles = {
        "identified": {"color": BLUE, "marker": "o"},
        "best, but unsure": {"color": RED, "marker": "s"},
        "other hits": {"color": GREY, "marker": "o", "markerfacecolor": "none"},
    }
    rest = (angles[:, 1:].ravel(), np.repeat(at, angles.shape[1] - 1))
    groups = ((angles[sure, 0], at[sure]), (angles[~sure, 0], at[~sure]), rest)
    for points, style in zip(groups, styles.values(), strict=True):
        ax.plot(*points, linestyle="", markersize=size, clip_on=False, **style)  # type: ignore[arg-type]
    name_ticks(ax, "y", [plain(name) for name in labels(result, dim)])
    for row, name in enumerate(short(best, 24) if len(at) <= 45 else ()):
        ax.annotate(name, (1.02, row), xycoords=ax.get_yaxis_transform(), va="center", size="small")
    ax.set_xlabel(label_of(result["angle"], "angle to the library spectrum"))
    ax.set(xlim=(0, None), ylim=(len(at) - 0.4, -0.6))
    entries = [(name, style | {"linestyle": ""}) for name, style in styles.items()]
    legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    return ax
