"""Hotelling's T² and the residual Q of a principal component model, and their limits."""

import numpy as np
import scipy

from .arrays import Array

_GROSS = 0.001  # the chance that a sound training set loses a row as a gross outlier
# Subtracting from a row's sum of squares can leave this share of it as rounding.
_ROUNDING = 1e-13


def hotelling(scores: Array, eigenvalues: Array) -> Array:
    """Σ score² / eigenvalue over the components that have variance."""
    t2: Array = scores**2 @ inverse(eigenvalues)
    return t2


def inverse(eigenvalues: Array) -> Array:
    """1 / eigenvalue, and 0 for a component without variance."""
    return 1 / np.where(eigenvalues > 0, eigenvalues, np.inf)


def residual_squares(squares: Array, scores: Array) -> Array:
    """Q: what the scores leave of each centred row's sum of `squares`."""
    q = squares - np.vecdot(scores, scores)
    return np.where(q > _ROUNDING * squares, q, 0)


def t2_limits(n: int, k: int, alpha: float) -> tuple[float, float]:
    """For the `n` training rows (a beta distribution) and for new ones (F), with `k` components."""
    beta = scipy.special.betaincinv(k / 2, (n - k - 1) / 2, 1 - alpha) if n > k + 1 else 1.0
    f = scipy.special.fdtri(k, n - k, 1 - alpha)
    return (n - 1) ** 2 / n * beta * (1 + 1e-6), k * (n * n - 1) / (n * (n - k)) * f


def q_floor(mean_squares: float) -> float:
    """The lowest limit of Q, which rounding in rows of this sum of squares does not reach."""
    return 1e3 * _ROUNDING * float(mean_squares)


def q_limit(q: Array, squares: Array, alpha: float) -> float:
    """Box's limit: the quantile of the scaled χ² that has the mean and variance of `q`.

    Gross outliers, up to a tenth of the rows, are left out, since they would hide the lesser ones.
    """
    floor, q = q_floor(squares.mean()), np.sort(q)
    kept = len(q) - len(q) // 10
    while kept < len(q):
        plausible = int(np.searchsorted(q, _quantile(q[:kept], _GROSS / len(q)), "right"))
        if plausible <= kept:
            break
        kept = plausible
    return max(_quantile(q[:kept], alpha), floor)


def _quantile(q: Array, alpha: float) -> float:
    if not (mean := float(q.mean())):
        return 0.0
    # The mean and variance are estimates, which Student's t allows for.
    freedom = 2 / max(float(np.var(q / mean, ddof=1)), 1e-9)
    tail = max(scipy.special.ndtr(scipy.special.stdtrit(len(q) - 1, alpha)), 1e-300)
    return float(2 * mean / freedom * scipy.special.gammainccinv(freedom / 2, tail))


def left_out_q(scores: Array, eigenvalues: Array, q: Array) -> Array:
    """The Q that each training row would have had in a model fitted without it.

    The loadings are fitted to the training rows, so a new row has a larger Q, especially if there
    are few rows. The formula is exact if the row's residual is one more component.
    """
    n = len(scores)
    free = 1 - 1 / n - hotelling(scores, eigenvalues) / (n - 1)
    pull = np.square(scores * inverse(eigenvalues) / (n - 1)).sum(axis=1)
    spanned = free < 1e-7  # as with n - 1 components
    left_out: Array = np.where(spanned, 1, q) / np.where(spanned, pull, free**2 + pull * q)
    return np.where(left_out > q, left_out, q)
