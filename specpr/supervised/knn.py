"""K nearest neighbours."""

import numpy as np
import xarray as xr

from ..cluster.metrics import metric_input, require_metric
from ..core import Table, method, require_count
from ..numerics.arrays import Array, row_blocks
from ..numerics.distances import pairwise
from ._kernels.neighbors import rescaled_squares, vote
from .learner import OBSERVATIONS, PER_GROUP, VARIABLES, Arrays, Folds, Learner, joined
from .model import Training, fit_model
from .target import Labels, Target, plain

_PAIRS = 1 << 22  # distances held at a time


def _fit(table: Table, target: Target, k: int, metric: str, p: float) -> Arrays:
    require_count("k", k, 1, len(table))
    return {
        "training": metric_input(table, metric),
        "training_group": target.y,
        "training_name": plain(table.labels()),
    }


def _distances(matrix: Array, rows: Array | slice, training: Array, metric: str, p: float) -> Array:
    """From some `rows` of `matrix`. Between a matrix and itself, half of them need computing."""
    if len(training) ** 2 <= _PAIRS and np.array_equal(matrix, training):
        return np.asarray(pairwise(training, None, metric, p)[rows])
    return pairwise(matrix[rows], training, metric, p)


def _assess(state: Arrays, table: Table, k: int, metric: str, p: float) -> Arrays:
    matrix, training = metric_input(table, metric, reference=False), state["training"]

    def assess(rows: slice) -> Arrays:
        distances = _distances(matrix, rows, training, metric, p)
        evidence, choice, nearest = vote(distances, state["training_group"], k)
        return {
            "evidence": evidence,
            "choice": choice,
            "neighbors": plain(state["training_name"])[nearest],
            "neighbor_distance": np.take_along_axis(distances, nearest, 1),
        }

    return joined(map(assess, row_blocks(len(matrix), len(training), _PAIRS)))


def _held_out(
    table: Table, target: Target, folds: Folds, k: int, metric: str, p: float
) -> Arrays | None:
    """A fold's distances are those to all the rows, less its own."""
    scaled = folds.spreads is not None
    if metric == "mahalanobis" or (scaled and metric not in ("euclidean", "sqeuclidean")):
        return None
    if k > len(table) - max(map(len, folds.tests)):
        return None
    matrix, tested, owners = metric_input(table, metric), np.concatenate(folds.tests), folds.owners
    fold, squares = folds.of_rows(len(matrix)), matrix**2 if scaled else matrix

    def assess(block: slice) -> Arrays:
        rows = tested[block]
        if folds.spreads is None:
            distances = _distances(matrix, rows, matrix, metric, p)
        else:
            spreads = folds.spreads[owners[block]]
            distances = rescaled_squares(matrix[rows], spreads, matrix, squares)
        distances[fold == owners[block, None]] = np.inf
        evidence, choice, _ = vote(distances, target.y, k)
        return {"evidence": evidence, "choice": choice}

    return joined(map(assess, row_blocks(len(tested), len(matrix), _PAIRS)))


_KNN = Learner(
    "knn",
    _fit,
    _assess,
    state={
        "training": (OBSERVATIONS, VARIABLES),
        "training_group": (OBSERVATIONS,),
        "training_name": (OBSERVATIONS,),
    },
    evidence="share of the votes",
    outputs={
        "evidence": PER_GROUP,
        "neighbors": (OBSERVATIONS, "neighbor"),
        "neighbor_distance": (OBSERVATIONS, "neighbor"),
    },
    held_out=_held_out,
)


@method
def knn(
    x: xr.DataArray | xr.Dataset,
    by: Labels,
    k: int = 3,
    *,
    metric: str = "euclidean",
    p: float = 2,
    dim: str | None = None,
) -> xr.Dataset:
    """Classify by the majority of the `k` nearest samples, with any `metric` of `distance`.

    Samples tied for the last place share its vote. Of classes with equal votes, the one with the
    nearest sample wins, then the first in sorted order. Predictions name their `neighbors`.
    A training sample is its own nearest neighbour, so the recognition rate for k = 1 says nothing.

    Examples
    --------
    >>> thyroid = specpr.datasets.thyroid()
    >>> found = thyroid[:16].pr.knn("diagnosis", k=3).pr.predict(thyroid.sel(sample=19))
    >>> found.predicted.item(), found.neighbors.values
    (2, array([[14, 10, 15]]))
    """
    require_metric(metric, p)
    training = Training.of(x, by, dim, _KNN)
    return fit_model(_KNN, training, k=require_count("k", k), metric=metric, p=p)
