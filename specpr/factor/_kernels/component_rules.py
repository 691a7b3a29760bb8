"""Rules for the number of principal components. `eigenvalues` are all of them, descending."""

import numpy as np
import scipy

from ...numerics.arrays import Array
from ...numerics.svd import principal_axes

_FOLDS = 7
MOST_VALIDATED = 40


def by_share(eigenvalues: Array, share: float) -> int:
    """The fewest components that hold `share` of the variance."""
    return int(np.searchsorted(np.cumsum(eigenvalues), (share - 1e-12) * eigenvalues.sum())) + 1


def by_kaiser(eigenvalues: Array, n_variables: int) -> int:
    """The eigenvalues above the mean variance of a variable, which autoscaling makes 1."""
    return int((eigenvalues > (1 + 1e-12) * eigenvalues.sum() / n_variables).sum())


def by_scree(eigenvalues: Array) -> int:
    """The components before the elbow: the point farthest below the chord of the scree plot."""
    chord = np.linspace(eigenvalues[0], eigenvalues[-1], len(eigenvalues))
    return int(np.argmax(chord - eigenvalues))


def _after(values: Array) -> Array:
    """For each value, the sum of those after it; NaN for the last."""
    return np.append(np.cumsum(values[:0:-1])[::-1], np.nan)


def indicator(eigenvalues: Array, longer_side: int) -> Array:
    """Malinowski's IND = RE / (c - k)², for eigenvalues of the cross-product matrix."""
    left = np.arange(len(eigenvalues) - 1, -1, -1.0)
    values: Array = np.sqrt(_after(eigenvalues) / (longer_side * left)) / left**2
    return values


def by_indicator(eigenvalues: Array, longer_side: int) -> int:
    """The minimum of the indicator."""
    return int(np.argmin(np.nan_to_num(indicator(eigenvalues, longer_side), nan=np.inf))) + 1


def f_test(eigenvalues: Array, longer_side: int) -> Array:
    """Malinowski's p-value of each reduced eigenvalue against the pool of all smaller ones."""
    left = np.arange(len(eigenvalues) - 1, -1, -1.0)
    weights = (longer_side - np.arange(len(eigenvalues))) * (left + 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = (eigenvalues / weights) / (_after(eigenvalues) / _after(weights))
    p: Array = scipy.special.fdtrc(1, left, ratio)
    return p


def by_f_test(eigenvalues: Array, longer_side: int, alpha: float = 0.05) -> int:
    """The last component that stands out from the pool, which is built from the smallest up."""
    significant = np.flatnonzero(f_test(eigenvalues, longer_side) < alpha)
    return int(significant[-1]) + 1 if significant.size else 0


def press(matrix: Array) -> Array:
    """The squared error of predicting each cell with 0, 1, ... components, up to `MOST_VALIDATED`.

    Rows are left out in folds. Each of their cells is predicted from the rest of its row, which
    divides its residual by 1 - leverage of its variable (Bro et al., 2008).
    """
    n_folds = min(_FOLDS, len(matrix))
    # Folds interleave along the first component, so the order of the rows is irrelevant.
    folds = np.argsort(np.argsort(principal_axes(matrix, 1).scores[:, 0])) % n_folds
    varying = int((np.ptp(matrix, axis=0) > 0).sum())
    most = min(len(matrix) - (folds == 0).sum() - 1, varying - 1, MOST_VALIDATED)
    errors = np.zeros(max(most, 0) + 1)
    for fold in range(n_folds):
        axes = principal_axes(matrix[folds != fold], max(most, 1))
        centred = matrix[folds == fold] - axes.center
        squares, free = np.square(centred).sum(axis=0), np.ones(matrix.shape[1])
        errors[0] += squares.sum()
        for k, loading in enumerate(axes.loadings[:most], 1):
            centred -= np.outer(centred @ loading, loading)
            free -= loading**2
            errors[k] += np.einsum("ij,ij->j", centred, centred) @ np.maximum(free, 1e-8) ** -2
    return errors


def by_press(errors: Array) -> int:
    """The fewest components that predict as well as any number does, rounding aside."""
    return int(np.argmax(errors <= errors.min() + 1e-20 * errors[0]))
