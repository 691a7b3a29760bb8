"""K nearest neighbours."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ..cluster.metrics import metric_input, require_metric
from ..core import Recipe, Table, method, require_count
from ..core.labels import Labels, plain
from ..numerics.arrays import Array, row_blocks
from ..numerics.distances import Metric, pairwise
from ..numerics.left_out import margin
from ..preprocess.replicates import Groups
from ._kernels.neighbors import rescaled_squares, vote
from ._kernels.screening import FEWEST_ROWS, MOST_NEIGHBORS, nearest_candidates
from .learner import OBSERVATIONS, PER_GROUP, VARIABLES, Arrays, Folds, Learner, joined
from .model import Training, fit_model
from .target import Target

_PAIRS = 1 << 22  # distances held at a time
# From this many new rows on, it pays to rule out the far neighbours first.
_SCREENED = 32
_SQUARED = ("sqeuclidean", "cosine", "correlation")  # these grow as the square of a length
# The limit would be 0 if every training sample had an exact twin.
_LEAST_LIMIT = 1e-100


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


def _screens(metric: str, n_training: int, k: int) -> bool:
    """Whether the far neighbours can be ruled out first."""
    return metric == "euclidean" and n_training >= FEWEST_ROWS and k <= MOST_NEIGHBORS


def _candidates(
    matrix: Array, training: Array, k: int, metric: str, p: float
) -> Iterator[tuple[Array, Array]]:
    """For each block of rows, distances that include the `k` least, and their columns."""
    screens = _screens(metric, len(training), k)
    for rows in row_blocks(len(matrix), len(training), 8 * _PAIRS if screens else _PAIRS):
        part, found = matrix[rows], None
        if screens and len(part) >= _SCREENED:
            same = part.shape == training.shape and np.array_equal(part, training)
            found = nearest_candidates(part, None if same else training, k)
        if found is not None:
            yield found
            continue
        for some in row_blocks(len(part), len(training), _PAIRS):
            distances = _distances(part, some, training, metric, p)
            yield distances, np.broadcast_to(np.arange(len(training)), distances.shape)


def _voted(state: Arrays, distances: Array, columns: Array, k: int) -> Arrays:
    codes = state["training_group"]
    evidence, choice, places = vote(distances, codes[columns], codes.max() + 1, k)
    return {
        "evidence": evidence,
        "choice": choice,
        "neighbors": plain(state["training_name"])[np.take_along_axis(columns, places, 1)],
        "neighbor_distance": np.take_along_axis(distances, places, 1),
    }


def _assess(state: Arrays, table: Table, k: int, metric: str, p: float) -> Arrays:
    matrix = metric_input(table.require_finite("predict"), metric, reference=False)
    blocks = _candidates(matrix, state["training"], k, metric, p)
    outputs = joined(_voted(state, *block, k) for block in blocks)
    if "distance_limit" in state:
        nearest = outputs["neighbor_distance"][:, 0] / state["distance_limit"]
        outputs["novelty"] = np.sqrt(nearest) if metric in _SQUARED else nearest
    return outputs


def _fit_with_limit(
    table: Table, target: Target, _: Recipe, k: int, metric: str, p: float
) -> tuple[Arrays, Arrays]:
    """The limit is a margin beyond the largest distance from a sample to another specimen.

    The same distances classify the training samples.
    """
    state = _fit(table, target, k=k, metric=metric, p=p)
    training, specimens, start = state["training"], target.specimens, 0
    count = min(max(k, np.bincount(specimens).max() + 1), len(training))
    outputs, gaps = [], []
    for distances, columns in _candidates(training, training, count, metric, p):
        own = specimens[start : (start := start + len(distances)), None]
        gaps.append(distances.min(axis=1, where=specimens[columns] != own, initial=np.inf))
        outputs.append(_voted(state, distances, columns, k))
    limit = np.concatenate(gaps).max() * margin(target.n_specimens) ** (1 + (metric in _SQUARED))
    return state | {"distance_limit": np.maximum(limit, _LEAST_LIMIT)}, joined(outputs)


def _screened_fold(matrix: Array, target: Target, test: Array, k: int) -> Arrays:
    """The votes for the rows `test` by all the others."""
    training, codes = np.delete(matrix, test, axis=0), np.delete(target.y, test)
    votes = (
        vote(distances, codes[columns], len(target.classes), k)
        for distances, columns in _candidates(matrix[test], training, k, "euclidean", 2)
    )
    return joined({"evidence": evidence, "choice": choice} for evidence, choice, _ in votes)


def _held_out(
    table: Table, target: Target, folds: Folds, k: int, metric: str, p: float
) -> Arrays | None:
    """Vote for each fold from the distances to all rows, without the fold's own rows."""
    scaled = folds.spreads is not None
    if metric == "mahalanobis" or (scaled and metric not in ("euclidean", "sqeuclidean")):
        return None
    n_training = len(table) - max(map(len, folds.tests))
    if k > n_training:
        return None
    matrix, tested, owners = metric_input(table, metric), np.concatenate(folds.tests), folds.owners
    if not scaled and _screens(metric, n_training, k) and min(map(len, folds.tests)) >= _SCREENED:
        return joined(_screened_fold(matrix, target, test, k) for test in folds.tests)
    fold, squares = folds.of_rows(len(matrix)), matrix**2 if scaled else matrix

    def assess(block: slice) -> Arrays:
        rows = tested[block]
        if folds.spreads is None:
            distances = _distances(matrix, rows, matrix, metric, p)
        else:
            spreads = folds.spreads[owners[block]]
            distances = rescaled_squares(matrix[rows], spreads, matrix, squares)
        distances[fold == owners[block, None]] = np.inf
        evidence, choice, _ = vote(distances, target.y, len(target.classes), k)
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
        "distance_limit": (),
    },
    evidence="share of the votes",
    outputs={
        "evidence": PER_GROUP,
        "neighbors": (OBSERVATIONS, "neighbor"),
        "neighbor_distance": (OBSERVATIONS, "neighbor"),
    },
    held_out=_held_out,
    optional=("distance_limit",),
    fit_with_limits=_fit_with_limit,
)


@method
def knn(
    x: xr.DataArray | xr.Dataset,
    by: Labels,
    k: int = 3,
    *,
    metric: Metric = "euclidean",
    p: float = 2,
    groups: Groups = None,
    dim: str | None = None,
) -> xr.Dataset:
    """Classify by the majority of the `k` nearest samples, with any `metric` of `distance`.

    Samples tied for the last place share its vote. Of classes with equal votes, the one with the
    nearest sample wins, then the first in sorted order. A training sample is its own nearest
    neighbour, so the recognition rate for k = 1 says nothing.

    Parameters
    ----------
    x
        The training data, or a PCA of it.
    by
        The classes: a coordinate's name or a DataArray.
    k
        The number of neighbours that vote.
    metric
        Any metric of `distance`.
    p
        The power of the "minkowski" metric.
    groups
        Replicates, which are left out together: a coordinate's name, or labels. By default, samples
        of one name; False for none.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        A model for `predict`. Its evidence is the share of the votes.

        - `actual`, `predicted`, `evidence`: the training samples' classes, and what the model makes
          of them.
        - `recognition_rate`: the share of them that it gets right. This flatters: validate the
          model.
        - `samples_per_feature`: aim for 3 at least, better 10.
        - `group_size`, `class_balance`: the size of each class, and the smallest over the largest.
        - `replicate_set`: with replicates, the set that each sample belongs to.
        - `checksum`: lets `evaluate` recognise the training samples.
        - `neighbors`, `neighbor_distance`: the names and distances of each sample's nearest.
        - `training`, `training_group`, `training_name`: the training data, its classes and its
          names.
        - `distance_limit`: a new sample is an outlier if its nearest neighbour is farther than
          this.

    Examples
    --------
    >>> thyroid = specpr.datasets.thyroid()
    >>> found = thyroid[:16].pr.knn("diagnosis", k=3).pr.predict(thyroid.sel(sample=19))
    >>> found.predicted.item(), found.neighbors.values
    (2, array([[14, 10, 15]]))
    """
    require_metric(metric, p)
    training = Training.of(x, by, dim, _KNN, groups)
    return fit_model(_KNN, training, k=require_count("k", k), metric=metric, p=p)
