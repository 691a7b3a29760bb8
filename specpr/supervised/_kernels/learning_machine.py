"""The linear learning machine: a plane is reflected across each sample that it gets wrong."""

from functools import lru_cache

import numpy as np

from ...numerics.arrays import Array
from .spreads import mean_and_spread

_CACHED_CELLS = 1 << 23


def train_machine(
    matrix: Array, codes: Array, start: float | None, intercept: bool, max_iter: int
) -> tuple[Array, Array, int, bool]:
    """Weights and intercept per class, the corrections made, and whether no error is left.

    With an intercept the machine works on autoscaled features, where it needs far fewer
    corrections. `start` is each of the first class's weights less the others'; by default the class
    means are used.
    """
    n_classes, width = codes.max() + 1, matrix.shape[1]
    center, spread = mean_and_spread(matrix) if intercept else (np.zeros(width), np.ones(width))
    rows = np.column_stack([(matrix - center) / spread, np.full(len(matrix), float(intercept))])
    if start is None:
        weights = np.array([rows[codes == code].mean(axis=0) for code in range(n_classes)])
        weights[:, -1] = -0.5 * intercept * np.sum(weights[:, :-1] ** 2, axis=1)
    else:
        halves = np.where(np.arange(n_classes), -0.5, 0.5)
        weights = np.outer(halves, np.append(np.full(width, start), 0))
    weights, corrections, converged = _correct(rows, codes, weights, max_iter)
    slopes = weights[:, :-1] / spread * (np.ptp(matrix, axis=0) > 0 if intercept else 1)
    return slopes, weights[:, -1] - slopes @ center, corrections, converged


def _correct(rows: Array, codes: Array, weights: Array, max_iter: int) -> tuple[Array, int, bool]:
    """Visit the rows in turn, again and again, and keep the weights with the fewest errors."""
    n, lengths = len(rows), np.vecdot(rows, rows)
    own = codes * n + np.arange(n)
    best, fewest, position = weights, n + 1, 0
    sums = weights @ rows.T

    @lru_cache(_CACHED_CELLS // n)  # the same few rows are wrong again and again
    def overlaps(row: int) -> Array:
        return np.asarray(rows @ rows[row])

    for corrections in range(max_iter + 1):
        scores = sums.copy()
        margins = scores.take(own)
        scores.put(own, -np.inf)
        margins -= scores.max(axis=0)
        tiny = 1e-9 * (np.abs(margins).max() or 1)  # on the plane is wrong, however it is rounded
        errors = margins < tiny
        if (count := np.count_nonzero(errors)) < fewest:
            best, fewest = weights.copy(), int(count)
        wrong = np.flatnonzero(errors & (lengths > 0))
        if not wrong.size or corrections == max_iter:
            break
        row = wrong[wrong.searchsorted(position) % wrong.size]
        # The difference of two classes' weights changes by -2 s x / (x·x).
        step = max(-margins[row], 1e6 * tiny) / lengths[row]
        for code, change in ((codes[row], step), (scores[:, row].argmax(), -step)):
            weights[code] += change * rows[row]
            sums[code] += change * overlaps(row)
        position = row + 1
    return best, corrections, not fewest
