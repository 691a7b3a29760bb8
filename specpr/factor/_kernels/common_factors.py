"""The common factor model by maximum likelihood, and rotations to a simple structure.

Loadings are (factors, variables). A rotation is the matrix M of the new loadings M @ loadings.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Literal

import numpy as np
import scipy

from ...numerics.arrays import Array
from ...numerics.svd import svd

_LEAST_SPECIFIC = 1e-7  # specific variances are sought as logarithms, so they cannot reach 0
_MOST_SWEEPS = 500
_PROMAX_POWER = 4


def _minimize(
    objective: Callable[[Array], tuple[float, Array]], start: Array, **more: object
) -> tuple[float, Array]:
    options = {"ftol": 1e-14, "gtol": 1e-6, "maxiter": 2000}
    found = scipy.optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", options=options, **more
    )
    return found.fun, found.x


def maximum_likelihood(root: Array, n: int) -> tuple[Array, Array, bool]:
    """Loadings, specific variances and convergence for the correlation matrix `root.T @ root`.

    For given specific variances the best loadings come from an SVD (Jöreskog, 1967), so only
    those are searched, from two starts because the likelihood can have several maxima.
    """

    def best_loadings(specific: Array) -> tuple[Array, float]:
        weighted = root / np.sqrt(specific)
        left, values, rows = svd(weighted, n)
        excess = np.sqrt(np.maximum(values**2 - 1, 0))
        rest = np.square(weighted - left * values @ rows).sum()
        misfit = (
            np.log(specific).sum() + rest + np.sum(np.log1p(excess**2) + np.minimum(values, 1) ** 2)
        )
        return excess[:, None] * rows * np.sqrt(specific), misfit

    def objective(logs: Array) -> tuple[float, Array]:
        specific = np.exp(logs)
        loadings, misfit = best_loadings(specific)
        return misfit, (np.square(loadings).sum(axis=0) + specific - 1) / specific

    _, values, rows = svd(root, n)
    unexplained = np.maximum(1 - np.square(values) @ np.square(rows), _LEAST_SPECIFIC)
    floor = np.log(_LEAST_SPECIFIC)
    bounds = scipy.optimize.Bounds(floor, 0)
    starts = (unexplained, np.full(root.shape[1], 0.5))
    fits = [_minimize(objective, np.log(start), bounds=bounds) for start in starts]
    logs = min(fits, key=lambda fit: round(fit[0], 6))[1]
    converged = bool((abs(objective(logs)[1][logs > floor]) < 1e-3).all())
    return best_loadings(np.exp(logs))[0], np.exp(logs), converged


def regression_weights(loadings: Array, specific: Array) -> Array:
    """Thomson's weights: standardised data @ weights.T are the expected factors."""
    weighted = loadings / specific
    weights: Array = np.linalg.solve(np.eye(len(loadings)) + weighted @ loadings.T, weighted)
    return weights


def heywood(loadings: Array, specific: Array) -> Array:
    """Variables that a factor merely copies: their specific variance has run to zero.

    It is judged against what the other variables leave unexplained, since in spectra it is small
    at every wavelength.
    """
    own_share = 1 - (regression_weights(loadings, specific) * loadings).sum(axis=0)
    flagged: Array = (own_share < 1e-3) | (specific < 1.01 * _LEAST_SPECIFIC)
    return flagged


def varimax(loadings: Array) -> Array:
    """Maximise the variance of the squared loadings, one plane at a time (Kaiser, 1958)."""
    loadings, matrix = loadings.copy(), np.eye(len(loadings))
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for pair in map(list, combinations(range(len(loadings)), 2)):
            doubled = (loadings[pair[0]] + 1j * loadings[pair[1]]) ** 2
            gain = np.mean(doubled**2) - np.mean(doubled) ** 2
            angle = np.angle(gain) / 4 if abs(gain) > 1e-14 * np.mean(abs(doubled)) ** 2 else 0.0
            turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
            loadings[pair], matrix[pair] = turn @ loadings[pair], turn @ matrix[pair]
            largest = max(largest, abs(angle))
        if largest < 1e-10:
            break
    return matrix


def _of_unit_variance(matrix: Array) -> Array:
    scaled: Array = matrix * np.linalg.norm(np.linalg.inv(matrix), axis=0)[:, None]
    return scaled


def promax(loadings: Array) -> Array:
    """The oblique fit to the varimax loadings raised to a power (Hendrickson and White, 1964)."""
    first = varimax(loadings)
    simple = first @ loadings
    target = simple * abs(simple) ** (_PROMAX_POWER - 1)
    return _of_unit_variance(np.linalg.lstsq(simple.T, target.T)[0].T @ first)


def oblimin(loadings: Array) -> Array:
    """Direct oblimin with γ = 0: the least sum of products of a variable's squared loadings."""
    loadings = loadings / np.sqrt(np.square(loadings).sum(axis=0).mean())
    shape = (len(loadings), len(loadings))

    def objective(flat: Array) -> tuple[float, Array]:
        lengths = np.linalg.norm(flat.reshape(shape), axis=0)
        axes = flat.reshape(shape) / lengths
        matrix = np.linalg.inv(axes)
        pattern = matrix @ loadings
        slope = pattern * (np.square(pattern).sum(axis=0) - pattern**2) / pattern.shape[1]
        gradient = -matrix.T @ slope @ pattern.T
        gradient = (gradient - axes * (axes * gradient).sum(axis=0)) / lengths
        return float(np.sum(pattern * slope)) / 4, gradient.ravel()

    axes = _minimize(objective, varimax(loadings).T.ravel())[1].reshape(shape)
    return _of_unit_variance(np.linalg.inv(axes))


Rotation = Literal["varimax", "promax", "oblimin"]
ROTATIONS = {"varimax": varimax, "promax": promax, "oblimin": oblimin}
