"""Missing cells fitted by principal components.

This is regularised iterative PCA (Josse and Husson, 2012): each component's part in a filled cell
is shrunk by its share of noise, so that weak components cannot run away in the gaps.
"""

import numpy as np

from ...numerics.arrays import Array
from ...numerics.limits import inverse
from ...numerics.svd import Axes, principal_axes

_MOST_ITERATIONS = 300
# Three tolerances for the change of the filled cells in one round, as shares of the residual.
_ROUGH, _SETTLED, _FINE = 0.03, 0.01, 1e-6
# This share of the known cells is hidden, to choose the number of components.
_HELD_OUT = 0.1
_PATIENCE = 2  # components tried beyond the best so far


def signal_shares(axes: Axes) -> Array:
    """1 - noise / eigenvalue for each component. The noise is the mean discarded eigenvalue."""
    squares = axes.singular_values**2
    discarded = min(len(axes.scores) - 1, len(axes.center)) - len(squares)
    noise = max(axes.squares.sum() - squares.sum(), 0) / discarded if discarded else squares[-1]
    shares: Array = np.maximum(squares - noise, 0) * inverse(squares)
    return shares


def project(centred: Array, loadings: Array, shares: Array) -> Array:
    """Scores of rows that may hold NaN: those that the rows have once the model has filled them."""
    scores: Array = centred @ loadings.T
    for row in np.flatnonzero(np.isnan(scores[:, 0])):
        missing = np.isnan(centred[row])
        absent = loadings[:, missing]
        system = np.eye(len(shares)) - absent @ absent.T * shares
        known = loadings @ np.where(missing, 0, centred[row])
        scores[row] = np.linalg.lstsq(system, known, rcond=1e-10)[0]
    return scores


def fill(matrix: Array, n: int) -> tuple[Array, Array, bool]:
    """`matrix` filled by `n` components, their signal shares, and whether the filling settled.

    Components join one by one. Started together, the weak ones would model the first, poor filling.
    """
    start = None
    for fewer in range(1, n):
        start = _refill(matrix, fewer, start, _ROUGH)[0]
    filled, shares, change = _refill(matrix, n, start, _FINE)
    return filled, shares, change <= _SETTLED


def _refill(
    matrix: Array, n: int, start: Array | None, tolerance: float
) -> tuple[Array, Array, float]:
    """The filled matrix, the signal shares, and the last step as a share of a cell's residual."""
    rows, columns = np.nonzero(np.isnan(matrix))
    filled = matrix.copy()

    def refit(guess: Array) -> tuple[Array, Array, float]:
        filled[rows, columns] = guess
        axes = principal_axes(filled, n)
        shares = signal_shares(axes)
        fitted = axes.center[columns]
        for scores, loadings in zip((axes.scores * shares).T, axes.loadings, strict=True):
            fitted += scores[rows] * loadings[columns]
        residual = axes.squares.sum() * (1 + 1e-8) - np.sum(axes.singular_values**2)
        return fitted, shares, np.sqrt(residual / matrix.size * len(rows)) or 1.0

    guess = np.nanmean(matrix, axis=0)[columns] if start is None else start[rows, columns]
    for _ in range(_MOST_ITERATIONS // 3):
        once, shares, size = refit(guess)
        step = once - guess
        if (change := float(np.linalg.norm(step) / size)) <= tolerance:
            break
        # Squared extrapolation (Varadhan and Roland, 2008): the plain iteration creeps.
        bend = refit(once)[0] - once - step
        reach = np.clip(np.linalg.norm(step) / max(float(np.linalg.norm(bend)), 1e-300), 1, 50)
        guess = refit(guess + 2 * reach * step + reach**2 * bend)[0]
    return filled, shares, change


def filling_count(matrix: Array) -> int:
    """The number of components that best fills cells which are hidden on purpose."""
    # The rows are sorted, so that the same cells are hidden in whatever order they come.
    matrix = matrix[np.argsort(np.nansum(matrix, axis=1), kind="stable")]
    known = ~np.isnan(matrix)
    trials = []
    for seed in range(int(np.clip(2000 // matrix.size, 1, 5))):
        hidden = known & (np.random.default_rng(seed).random(matrix.shape) < _HELD_OUT)
        hidden &= (known & ~hidden).any(axis=0)
        trials.append((hidden, np.where(hidden, np.nan, matrix)))
    starts: list[Array | None] = [None] * len(trials)
    best, least = 1, np.inf
    for n in range(1, min(len(matrix) - 1, matrix.shape[1])):
        error = 0.0
        for number, (hidden, holed) in enumerate(trials):
            starts[number] = filled = _refill(holed, n, starts[number], _ROUGH)[0]
            error += np.square(filled[hidden] - matrix[hidden]).sum()
        if error < 0.98 * least:
            best, least = n, error
        elif n >= best + _PATIENCE:
            break
    return best
