"""The loop of every alternating fit: extrapolation, and the test of convergence."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array

Factors = tuple[Array, ...]

_EXACT = 1e-14  # a change in the misfit this small is rounding
# A fit has converged after this many rounds in a row that gain less than the tolerance.
_CALM_ROUNDS = 2
# The least momentum. Building it up from 0 after each restart wastes rounds.
_MOMENTUM = 0.85


class Fit(NamedTuple):
    """Factors, and the share of the data's sum of squares that they leave unexplained."""

    factors: Factors
    misfit: float = np.inf
    iterations: int = 0
    converged: bool = False


def alternate(
    update: Callable[[Factors], tuple[Factors, float]], fit: Fit, max_iter: int, tol: float
) -> Fit:
    """Repeat `update` until the misfit changes by less than `tol` of itself, twice in a row.

    Each update starts a little further along the last move (Nesterov's momentum, restarted when
    the misfit rises), which crosses the long flat valleys of overlapping components.
    """
    factors, misfit, iterations = fit.factors, fit.misfit, fit.iterations
    previous, streak, calm = factors, 0, 0
    while iterations < max_iter and calm < _CALM_ROUNDS:
        iterations += 1
        momentum = max(_MOMENTUM, streak / (streak + 2)) if streak > 1 else 0
        start = factors
        if momentum:
            start = tuple(f + momentum * (f - p) for f, p in zip(factors, previous, strict=True))
        moved, reached = update(start)
        if momentum and reached > misfit:
            streak = 0
            continue
        calm = calm + 1 if abs(misfit - reached) <= tol * reached + _EXACT else 0
        calm = _CALM_ROUNDS if reached <= 0 else calm
        previous, factors, misfit, streak = factors, moved, reached, streak + 1
    if iterations == fit.iterations:
        return fit
    return Fit(factors, misfit, iterations, calm == _CALM_ROUNDS)
