"""The linear learning machine: a plane is reflected across each sample that it gets wrong."""

from functools import lru_cache, reduce

import numpy as np
import scipy

from ...numerics.arrays import Array
from .spreads import mean_and_spread

_CACHED_CELLS = 1 << 23
# A margin below this share of the largest counts as wrong, so that rounding does not decide.
_ON_THE_PLANE = 1e-9
# A correction is at least this share of the largest margin, so it moves the plane off a sample.
_LEAST_STEP = 1e-3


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
    """Visit the rows in turn, again and again, and keep the weights with the fewest errors.

    Only the rows' weighted sums are kept up to date. The weights follow from the steps at the end.
    """
    n, lengths = len(rows), np.vecdot(rows, rows)
    correctable = None if lengths.all() else lengths > 0
    is_member = (codes == np.arange(len(weights))[:, None]).astype(float)
    sums = weights @ rows.T
    own, rivals = sums[codes, np.arange(n)], np.where(is_member, -np.inf, sums)
    # The arrays are short, so the cost of each call counts, and BLAS's is the least.
    add_multiple, largest_at = scipy.linalg.blas.daxpy, scipy.linalg.blas.idamax
    by_class = list(rivals)
    steps: list[tuple[int, int, float]] = []
    best, fewest, position = 0, n + 1, 0

    @lru_cache(_CACHED_CELLS // (2 * n))  # the same few rows are wrong again and again
    def effects(row: int, rival: int) -> tuple[Array, Array]:
        """What a step of 1 adds to the sums of the row's class, and to each row's own sum."""
        overlaps = rows @ rows[row]
        return overlaps, overlaps * (is_member[codes[row]] - is_member[rival])

    while True:
        margins = own - reduce(np.maximum, by_class)
        largest = abs(margins.item(largest_at(margins))) or 1.0
        errors = margins < _ON_THE_PLANE * largest
        if (count := np.count_nonzero(errors)) < fewest:
            best, fewest = len(steps), int(count)
        wrong = (errors if correctable is None else errors & correctable).tobytes()
        row = wrong.find(1, position)
        row = row if row >= 0 else wrong.find(1)
        if row < 0 or len(steps) == max_iter:
            break
        # The difference of two classes' weights changes by -2 s x / (x·x).
        step = max(-margins.item(row), _LEAST_STEP * largest) / lengths.item(row)
        rival = int(rivals[:, row].argmax())
        overlaps, on_own = effects(row, rival)
        add_multiple(overlaps, by_class[codes.item(row)], n, step)
        add_multiple(overlaps, by_class[rival], n, -step)
        add_multiple(on_own, own, n, step)
        steps.append((row, rival, step))
        position = row + 1

    multiples = np.zeros(sums.shape)
    for row, rival, step in steps[:best]:
        multiples[codes[row], row] += step
        multiples[rival, row] -= step
    return weights + multiples @ rows, len(steps), not fewest
