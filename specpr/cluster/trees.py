"""Hierarchical clustering, the minimum spanning tree, and their cuts."""

from numbers import Real

import numpy as np
import scipy
import xarray as xr

from ..core import (
    Data,
    SpecprError,
    Variables,
    axis,
    kind_of,
    make_result,
    method,
    require_count,
    require_option,
    require_result,
    unclashed,
)
from ..core.table import coords_of
from ..numerics.arrays import Array
from ..numerics.distances import condensed, fill
from ..numerics.svd import signs
from ._kernels import linkage as kernels
from ._kernels.linkage import BETA, LINKAGES, LinkageName
from .dissimilarities import Dissimilarities, MetricOrGiven

_CACHED = 1500  # observations whose distances fit a processor's cache
_BETAS = {"median": (-0.25, 0.0), "flexible": (-10.0, 1.0), "flexible_average": (-10.0, 1.0)}


def _checked_beta(linkage: str, beta: float | None) -> float:
    if beta is None:
        return BETA
    if linkage not in _BETAS:
        raise SpecprError(f"beta belongs to the median and flexible linkages, not to {linkage!r}.")
    low, high = _BETAS[linkage]
    if not isinstance(beta, Real) or not low <= float(beta) <= high or beta == 1:
        span = f"from {low:g} to {'below ' * (high == 1)}{high:g}"
        raise SpecprError(f"beta of the {linkage} linkage must be {span}, not {beta!r}.")
    return float(beta)


def _grow(apart: Dissimilarities, linkage: str, beta: float) -> tuple[Array, float]:
    """The tree and its cophenetic correlation."""
    n, order = len(apart.table), None
    if n > _CACHED:
        # With neighbours stored together, merging reads far less of the matrix out of order.
        block = apart.block()
        outermost = int(block(slice(0, 1), slice(0, n)).argmax())
        order = np.argsort(block(slice(outermost, outermost + 1), slice(0, n))[0], kind="stable")
    distances = condensed(apart.block(order), n)
    tree = kernels.agglomerate(distances, linkage, beta)
    correlation = kernels.cophenetic_correlation(tree, distances)
    if order is not None:
        tree[:, :2] = np.append(order, np.arange(n, 2 * n))[tree[:, :2].astype(int)]
    return tree, correlation


@method
def hca(
    x: Data,
    linkage: LinkageName = "average",
    metric: MetricOrGiven = None,
    *,
    beta: float | None = None,
    p: float = 2,
    dim: str | None = None,
) -> xr.Dataset:
    """Hierarchical clustering of data, of a PCA's scores, or of a matrix from `distance`.

    Parameters
    ----------
    x
        Data, a PCA result, or a matrix of distances.
    linkage
        "single", "complete", "weighted", "average", "median", "centroid", "mean_square",
        "flexible_average", "flexible" or "ward". Ward, centroid and median need a Euclidean metric.
    metric
        A metric of `distance`, by default Euclidean; or "precomputed" for a matrix on any two
        dimensions.
    beta
        The β of the median and flexible linkages; by default -0.25.
    p
        The power of the "minkowski" metric.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        A tree for `cut` and `plot.dendrogram`. As in scipy, the n observations are the nodes from
        0, and merge m makes node n + m - 1.

        - `left`, `right`, `height`: the two nodes that each `merge` joins, and their distance.
        - `n_members`: the size of each new cluster.
        - `sum_of_squares`: that of each new cluster, for Ward's linkage.
        - `leaf`: each observation's node.
        - `position`, `merge_position`: the places of observations and merges in the dendrogram.
        - `cophenetic_correlation`: that of each pair's distance with the height at which it joins.

    Examples
    --------
    >>> specpr.datasets.serum().pr.hca("weighted").height.values.round(3)
    array([0.354, 0.559, 0.869, 0.887, 2.92 ])
    """
    require_option("linkage", linkage, LINKAGES)
    beta = _checked_beta(linkage, beta)
    apart = Dissimilarities.of(x, metric, p, dim, 1 if kernels.in_scipy(linkage, beta) else 1.5)
    if LINKAGES[linkage].geometric:
        apart.require_euclidean(f"The {linkage} linkage")
    table, n = apart.table, len(apart.table)
    tree, correlation = _grow(apart, linkage, beta)
    children, heights = tree[:, :2].astype(int), tree[:, 2]
    positions = kernels.first_positions(tree)[0][:n]
    variables: Variables = {
        "height": ("merge", heights, {"units": apart.units}),
        "left": ("merge", children[:, 0]),
        "right": ("merge", children[:, 1]),
        "n_members": ("merge", tree[:, 3].astype(int)),
        "merge_position": (
            "merge",
            kernels.upwards(children, positions, lambda _, left, right: (left + right) / 2),
        ),
        "leaf": (table.dim, np.arange(n)),
        "position": (table.dim, positions, {"long_name": "position in the dendrogram"}),
        "cophenetic_correlation": ((), correlation),
    }
    if linkage == "ward":
        added = (heights**2 / 2).tolist()
        squares = kernels.upwards(children, np.zeros(n), lambda m, a, b: a + b + added[m])
        variables["sum_of_squares"] = ("merge", squares)
    coords = unclashed(table.coords_on(table.dim), {"merge"}) | axis("merge", np.arange(1, n))
    attrs = {"linkage": linkage, "metric": apart.name, "n_observations": n}
    return make_result(
        "hca", variables, coords, attrs | {"beta": beta if linkage in _BETAS else None}
    )


def _layout(matrix: Array) -> Array:
    """The first two principal coordinates: the flat map that best keeps the distances."""
    n = len(matrix)
    if not matrix.any():
        return np.zeros((n, 2))
    products = kernels.inner_products(matrix)
    if n > 200:
        start = np.random.default_rng(0).standard_normal(n)
        values, vectors = scipy.sparse.linalg.eigsh(products, 2, which="LA", v0=start)
    else:
        values, vectors = np.linalg.eigh(products)
    values, vectors = values[:-3:-1], vectors[:, :-3:-1]
    return np.asarray(vectors * signs(vectors.T) * np.sqrt(values * (values > 1e-12 * values[0])))


@method
def spanning_tree(
    x: Data, metric: MetricOrGiven = None, *, p: float = 2, dim: str | None = None
) -> xr.Dataset:
    """The minimum spanning tree: the shortest set of edges that connects all observations.

    Parameters
    ----------
    x
        Data, a PCA result, or a matrix of distances.
    metric
        A metric of `distance`, by default Euclidean; or "precomputed" for a matrix on any two
        dimensions.
    p
        The power of the "minkowski" metric.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        A tree, from which `cut` removes the longest edges.

        - `length`, `start`, `end`: each `edge`, shortest first, with the labels that it joins.
        - `leaf`, `left`, `right`: each observation's number, and those of the two ends of each
          edge.
        - `layout`: two principal coordinates to draw on.

    Examples
    --------
    >>> longest = specpr.datasets.serum().pr.spanning_tree().isel(edge=-1)
    >>> longest.start.item(), longest.end.item(), round(longest.length.item(), 3)
    (2, 5, 2.658)
    """
    apart = Dissimilarities.of(x, metric, p, dim, copies=2)
    table, n = apart.table, len(apart.table)
    matrix = fill(apart.block(), n, None)
    ends, lengths = kernels.prim(matrix)
    variables = {
        "length": ("edge", lengths, {"units": apart.units}),
        "start": ("edge", table.labels()[ends[:, 0]]),
        "end": ("edge", table.labels()[ends[:, 1]]),
        "left": ("edge", ends[:, 0]),
        "right": ("edge", ends[:, 1]),
        "leaf": (table.dim, np.arange(n)),
        "layout": ((table.dim, "principal_coordinate"), _layout(matrix), {"units": apart.units}),
    }
    new = axis("edge", np.arange(1, n)) | axis("principal_coordinate", [1, 2])
    coords = unclashed(table.coords_on(table.dim), set(new)) | new
    attrs = {"metric": apart.name, "n_observations": n}
    return make_result("spanning_tree", variables, coords, attrs)


@method
def cut(
    tree: xr.Dataset, n_clusters: int | None = None, *, height: float | None = None
) -> xr.DataArray:
    """A cluster number for each observation, from 1 in order of appearance.

    Parameters
    ----------
    tree
        A result of `hca` or `spanning_tree`.
    n_clusters
        Cut into exactly this many clusters.
    height
        Or keep the merges, or edges, up to this distance.

    Returns
    -------
    xarray.DataArray
        The cluster numbers, along the observations.

    Examples
    --------
    >>> specpr.datasets.serum().pr.hca("ward").pr.cut(2).values
    array([1, 1, 1, 2, 2, 2])
    """
    size, along = ("height", "merge") if kind_of(tree) == "hca" else ("length", "edge")
    require_result(tree, ("hca", "spanning_tree"), size, "left", "right", "leaf")
    heights, n = tree.variables[size].values, int(tree.attrs["n_observations"])
    if not np.array_equal(tree.variables[along], np.arange(1, n)):
        raise SpecprError(f"cut needs the whole tree, with every {along} in its order.")
    if (n_clusters is None) == (height is None):
        raise SpecprError("Give cut either n_clusters or height.")
    ends = np.stack([tree.variables[side].values for side in ("left", "right")], axis=1)
    if n_clusters is not None:
        kept = np.arange(n - require_count("n_clusters", n_clusters, 1, n))
    elif not isinstance(height, Real) or not float(height) >= 0:
        raise SpecprError(f"height must be a number of at least 0, not {height!r}.")
    else:
        # A centroid or median merge can be lower than the merges that it joins.
        if along == "merge":
            heights = kernels.upwards(ends, np.zeros(n), lambda m, *below: max(heights[m], *below))
        kept = np.flatnonzero(heights <= height)
    edges = ends[kept]
    if along == "merge":
        edges = np.stack([edges.ravel(), (n + kept).repeat(2)], axis=1)
    leaf = tree.variables["leaf"]
    groups = kernels.connected(edges, 2 * n - 1)[leaf.values.reshape(-1)]
    numbers = kernels.numbered_in_order(groups).reshape(leaf.shape)
    return make_result("cut", {"cluster": (leaf.dims, numbers)}, coords_of(tree))["cluster"]
