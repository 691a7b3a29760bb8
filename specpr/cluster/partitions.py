"""K-means, and the silhouettes that judge any partition."""

import numpy as np
import pandas as pd
import xarray as xr

from ..core import (
    Data,
    DataError,
    LabelError,
    Recipe,
    Table,
    as_array,
    axis,
    listing,
    make_result,
    match,
    method,
    per_observation,
    predicts,
    replay,
    require_count,
    require_result,
    unclashed,
)
from ..core.recipe import Preprocessed
from ..numerics.arrays import Array, row_blocks
from ..numerics.distances import BLOCK_ROWS, pairwise
from ..numerics.svd import principal_axes
from ._kernels.linkage import numbered_in_order
from .dissimilarities import Dissimilarities, MetricOrGiven, matrix_rows
from .metrics import require_pairs

# An outlier lies this many times farther from its centre than any training observation does.
_FAR = 2
# With this many variables for each observation, a PCA first saves more time than it takes.
_WIDE = 4


def _partition(matrix: Array, n_clusters: int, n_starts: int, seed: int) -> Array:
    from sklearn.cluster import KMeans

    # The full set of principal scores keeps every distance, in fewer columns.
    if matrix.shape[1] > _WIDE * len(matrix):
        matrix = principal_axes(matrix).scores
    # Starts are drawn by position, so the rows go in an order that depends only on their values.
    offsets = matrix - matrix.mean(axis=0)
    order = np.argsort(np.vecdot(offsets, offsets), kind="stable")
    fit = KMeans(n_clusters, n_init=n_starts, tol=0, random_state=seed, copy_x=False)
    return numbered_in_order(fit.fit_predict(offsets[order])[np.argsort(order)])


def _count_distinct(matrix: Array, enough: int) -> int:
    seen = set()
    for row in matrix:
        seen.add((row + 0.0).tobytes())
        if len(seen) == enough:
            break
    return len(seen)


@method
def kmeans(
    x: Data, n_clusters: int, *, n_starts: int = 10, seed: int = 0, dim: str | None = None
) -> xr.Dataset:
    """The partition into `n_clusters` with the least sum of squares found from `n_starts` starts.

    Parameters
    ----------
    x
        The data.
    n_clusters
        How many clusters to make.
    n_starts
        How many k-means++ starts to try.
    seed
        Of the random starts.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        A model, whose `predict` gives new data the nearest centre.

        - `cluster`: each observation's cluster, from 1.
        - `distance`: from each observation to the centre of each `group`.
        - `centers`, `n_members`, `sum_of_squares`: each cluster's mean, size and scatter.
        - `distance_limit`: twice the largest distance of an observation from its own centre. A new
          sample beyond it is an outlier.

    Examples
    --------
    >>> specpr.datasets.hair().pr.autoscale().pr.kmeans(3).cluster.values
    array([1, 2, 3, 1, 2, 3, 3, 2, 1])
    """
    if matrix_rows(as_array(x)):
        raise DataError("kmeans needs the data itself. For a matrix of distances, use hca.")
    table = Table.of(x, dim)
    count = require_count("n_clusters", n_clusters, 1, len(table))
    matrix = table.matrix("kmeans")
    if (distinct := _count_distinct(matrix, count)) < count:
        raise DataError(f"Only {distinct} of the observations differ. Ask for no more clusters.")
    seed = require_count("seed", seed, 0, 2**32 - 1)
    numbers = _partition(matrix, count, require_count("n_starts", n_starts), seed)
    groups = np.arange(1, numbers.max() + 1)
    centers = np.stack([matrix[numbers == group].mean(axis=0) for group in groups])
    distances = pairwise(matrix, centers)
    own = distances[np.arange(len(table)), numbers - 1]
    units = {"units": table.units}
    variables = {
        "cluster": (table.dim, numbers),
        "distance": ((table.dim, "group"), distances, units),
        "centers": (
            ("group", *table.variable_dims),
            centers.reshape(-1, *table.variable_shape),
            units,
        ),
        "n_members": ("group", np.bincount(numbers)[1:]),
        "sum_of_squares": ("group", np.bincount(numbers, own**2)[1:]),
        "distance_limit": ((), _FAR * own.max(), units),
    }
    coords = unclashed(table.coords, {"group"}) | axis("group", groups)
    return make_result("kmeans", variables, coords, Recipe.of(as_array(x)).for_model(table))


@predicts("kmeans")
def _predict(model: xr.Dataset, data: Data, preprocessed: Preprocessed = False) -> xr.Dataset:
    require_result(model, "kmeans", "centers", "distance_limit")
    table = replay(model, data, preprocessed)
    axes = {dim: table.labels(dim) for dim in table.variable_dims}
    centers = match(Table.of(model["centers"], "group"), axes, "The model")
    matrix = centers.matrix("The model")
    distances = np.concatenate([pairwise(b.matrix("predict"), matrix) for b in table.batches()])
    variables = {
        "predicted": (table.dim, centers.labels()[distances.argmin(axis=1)]),
        "distance": ((table.dim, "group"), distances, {"units": table.units}),
        "outlier": (table.dim, distances.min(axis=1) > model["distance_limit"].item()),
    }
    coords = unclashed(table.coords_on(table.dim), {"group"}) | axis("group", centers.labels())
    return make_result("kmeans_prediction", variables, coords)


def _summed_distances(apart: Dissimilarities, codes: Array, n_groups: int) -> Array:
    """Each observation's summed distance to each cluster. Every pair is measured once."""
    require_pairs(len(codes), n_groups, copies=2)
    order = np.argsort(codes, kind="stable")
    block, codes, sums = apart.block(order), codes[order], np.zeros((len(codes), n_groups))
    for rows in row_blocks(len(codes), 1, BLOCK_ROWS):
        distances, first = block(rows, slice(rows.start, None)), codes[rows.start]
        starts = np.flatnonzero(np.diff(codes[rows.start :], prepend=-1))
        sums[rows, first:] += np.add.reduceat(distances, starts, axis=1)
        members = codes[rows, None] == np.arange(first, codes[rows][-1] + 1)
        later = distances[:, len(distances) :]
        sums[rows.stop :, first : first + members.shape[1]] += later.T @ members
    return sums[np.argsort(order)]


@method
def silhouette(
    x: Data,
    by: str | Data,
    metric: MetricOrGiven = None,
    *,
    p: float = 2,
    dim: str | None = None,
) -> xr.Dataset:
    """How well each observation sits in its cluster: (b - a) / max(a, b), from -1 to 1.

    a is its mean distance to the rest of its cluster, and b to the nearest other one. A cluster of
    one has 0.

    Parameters
    ----------
    x
        Data, a PCA result, or a matrix of distances.
    by
        The clusters: a coordinate's name, a result of `cut` or one of `kmeans`.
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
        - `silhouette`: the value of each observation.
        - `cluster`, `nearest`: its own cluster, and the nearest other one.
        - `group_silhouette`, `mean_silhouette`: the mean of each cluster, and of all observations.

    Examples
    --------
    >>> serum = specpr.datasets.serum()
    >>> round(serum.pr.silhouette(serum.pr.hca().pr.cut(2)).mean_silhouette.item(), 3)
    0.749
    """
    apart = Dissimilarities.of(x, metric, p, dim)
    table = apart.table
    if isinstance(by, xr.Dataset):
        by = require_result(by, "kmeans", "cluster")["cluster"]
    labels = per_observation(table, by).values
    if (unknown := pd.isna(labels) | (labels.astype(str) == "")).any():
        raise LabelError(
            f"There is no cluster for {table.dim} {listing(table.labels()[unknown].tolist())}. "
            "Leave those out with .drop_sel."
        )
    groups, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(groups) < 2:
        raise DataError(f"Silhouettes need 2 or more clusters; there is only {listing(groups)}.")
    sums, own = _summed_distances(apart, codes, len(groups)), (np.arange(len(table)), codes)
    within = sums[own] / np.maximum(sizes[codes] - 1, 1)
    sums[own] = np.inf
    sums /= sizes
    between, nearest = sums.min(axis=1), sums.argmin(axis=1)
    larger = np.maximum(within, between)
    defined = (sizes[codes] > 1) & (larger > 0)
    widths = np.divide(between - within, larger, out=np.zeros(len(table)), where=defined)
    variables = {
        "silhouette": (table.dim, widths),
        "cluster": (table.dim, labels),
        "nearest": (table.dim, groups[nearest]),
        "group_silhouette": ("group", np.bincount(codes, widths) / sizes),
        "mean_silhouette": ((), widths.mean()),
    }
    coords = unclashed(table.coords_on(table.dim), {"group"}) | axis("group", groups)
    return make_result("silhouette", variables, coords, {"metric": apart.name})
