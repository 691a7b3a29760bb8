"""Limits for new rows, from the distances that training rows have in models fitted without them.

A model bends towards its own rows, and towards their replicates, so those lie closer than new ones.
"""

import numpy as np
import scipy

from .arrays import Array, safe_spread
from .limits import inverse
from .svd import principal_axes

_FEWEST_FOLDS = 5
_ROWS_TIMES_FOLDS = 1000  # a small set can afford a fold for each specimen, and needs it
# A row beyond this many times the median squared distance is a gross outlier, and is not used for a
# limit.
_GROSS = 100
# A residual below this share of a row's sum of squares is rounding.
_NULL = 1e-12


def deal(specimens: Array, n_folds: int, *keys: Array) -> Array:
    """Each row's fold. Specimens go round in the order of their mean `keys`, the last key first."""
    sizes = np.bincount(specimens)
    present = np.flatnonzero(sizes)
    means = [np.bincount(specimens, key)[present] / sizes[present] for key in keys]
    order = means[-1].argsort()
    if not np.diff(means[-1][order]).all():  # only ties need the other keys
        order = np.lexsort(means)
    fold = np.empty(len(sizes), int)
    fold[present[order]] = np.arange(len(order)) % n_folds
    return np.asarray(fold[specimens])


def left_out_distances(
    matrix: Array, specimens: Array, count: int, scale: bool = False
) -> tuple[Array, Array]:
    """T² and Q of each row with 1 to `count` principal components, fitted without its specimen.

    With `scale`, each fold is autoscaled by its own standard deviations.
    """
    n, rows = len(matrix), matrix - matrix.mean(axis=0)
    fold = deal(specimens, max(_FEWEST_FOLDS, _ROWS_TIMES_FOLDS // n), np.vecdot(rows, rows))
    if not scale and matrix.shape[1] > n:
        rows = principal_axes(rows).scores
    t2, q = np.empty((n, count)), np.empty((n, count))
    for number in range(fold.max() + 1):
        held = fold == number
        training, test = rows[~held], rows[held]
        if scale:
            spread = safe_spread(matrix[~held].mean(axis=0), training.var(axis=0, ddof=1))
            training, test = training / spread, test / spread
        axes = principal_axes(training, count)
        test = test - axes.center
        squares = np.square(test @ axes.loadings.T)
        variances = axes.singular_values**2 / (len(training) - 1)
        # A fold with too few rows for all the components makes do with those it has.
        used = np.minimum(np.arange(count), len(variances) - 1)
        t2[held] = np.cumsum(squares * inverse(variances), axis=1)[:, used]
        total = np.vecdot(test, test)[:, None]
        left = total - np.cumsum(squares, axis=1)[:, used]
        q[held] = np.where(left > _NULL * total, left, 0)
    return t2, q


def is_ordinary(distances: Array) -> Array:
    """Which squared distances are not gross outliers. At most a tenth are."""
    ranked = np.sort(distances, axis=0)
    farthest = np.maximum(_GROSS * ranked[len(ranked) // 2], ranked[-1 - len(ranked) // 10])
    return np.asarray(distances <= farthest)


def prediction_limit(distances: Array, n_specimens: int, alpha: float) -> Array:
    """The squared distance that a new row exceeds with probability `alpha`, for each column.

    The cube root of a scaled χ² is nearly normal (Wilson and Hilferty), so this is Student's
    prediction limit of the cube roots. Only different specimens count as evidence of their spread.
    """
    roots, kept = np.cbrt(distances), is_ordinary(distances)
    factor = scipy.special.stdtrit(n_specimens - 1, 1 - alpha) * np.sqrt(1 + 1 / n_specimens)
    return np.asarray((roots.mean(0, where=kept) + factor * roots.std(0, ddof=1, where=kept)) ** 3)


def scale_allowance(n: int) -> float:
    """The mean of σ² / s²: how much farther new rows lie when `n` others have set the scales."""
    return (n - 1) / max(n - 3, 1)


def margin(n: int) -> float:
    """How many times farther than the farthest of `n` rows an ordinary new row may lie."""
    return 1.5 + 4 / n
