"""The vote of the nearest neighbours, and the choice of points that are far apart."""

import numpy as np

from ...numerics.arrays import Array, row_blocks
from ...numerics.distances import pairwise

_SAME = 1e-9  # distances this close, relatively, are tied
_BLOCKS, _BLOCK_ROWS = 128, 256


def vote(distances: Array, codes: Array, n_classes: int, k: int) -> tuple[Array, Array, Array]:
    """Each class's share of the `k` nearest columns of each row, the winner, and those columns.

    Samples tied for the last place share its vote. Of classes with equal votes the one with the
    nearest sample wins, then the first. So the order of the samples does not matter.
    """
    codes = np.broadcast_to(codes, distances.shape)
    last = np.partition(distances, k - 1, axis=1)[:, k - 1]
    within = np.flatnonzero(distances <= last[:, None] * (1 + _SAME))
    rows, columns = np.divmod(within, distances.shape[1])
    near, cells = distances[rows, columns], rows * n_classes + codes[rows, columns]
    tied = near >= last[rows] * (1 - _SAME)
    share = (k - np.bincount(rows, ~tied)) / np.bincount(rows, tied)
    shape = (len(distances), n_classes)
    votes = np.bincount(cells, np.where(tied, share[rows], 1), np.prod(shape)).reshape(shape)
    nearest = np.full(shape, np.inf)
    np.minimum.at(nearest.reshape(-1), cells, near)
    nearest[votes < votes.max(axis=1, keepdims=True) - _SAME] = np.inf
    winners = np.argmax(nearest <= nearest.min(axis=1, keepdims=True) * (1 + _SAME), axis=1)
    places = rows.searchsorted(np.arange(len(distances)))[:, None] + np.arange(k)
    return votes / k, winners, columns[np.lexsort((near, rows))[places]]


def rescaled_squares(rows: Array, spreads: Array, centred: Array, squares: Array) -> Array:
    """Squared distances from `rows` to `centred`, with each row's own `spreads` dividing both.

    `squares` is `centred**2`. Distances that cancellation has eaten are done directly.
    """
    weights = spreads**-2.0
    weighted = weights * rows
    own = np.vecdot(weighted, rows)[:, None]
    values: Array = weights @ squares.T
    values -= (2 * weighted) @ centred.T
    values += own
    for row, line in enumerate(values <= 1e-4 * own):
        values[row, line] = (centred[line] - rows[row]) ** 2 @ weights[row]
    return values


def kennard_stone(points: Array, count: int) -> Array:
    """`count` rows: the two farthest apart, then each time the one farthest from those taken."""
    distances = pairwise(points, metric="sqeuclidean")
    taken = [int(distances.max(axis=1).argmax())]
    nearest = np.full(len(points), np.inf)
    while len(taken) < count:
        np.minimum(nearest, distances[taken[-1]], out=nearest)
        nearest[taken[-1]] = -1
        taken.append(int(nearest.argmax()))
    return np.array(taken)


def nearest_candidates(rows: Array, training: Array | None, k: int) -> tuple[Array, Array] | None:
    """Euclidean distances to training rows that include each row's `k` nearest, and their columns.

    Single precision is twice as fast, and enough to rule the others out. Unused places hold
    infinity. `training` is None for the rows themselves. None if too few can be ruled out.
    """
    others = rows if training is None else training
    n_blocks = min(max(_BLOCKS, 4 * k), len(others))
    lowest, lengths = _lower_bounds(rows, training, -(-len(others) // n_blocks) * n_blocks)
    # The k-th least among the minima of the blocks is no less than the k-th least of all.
    minima = lowest.reshape(len(rows), -1, n_blocks).min(axis=1)
    error = _single_error(rows.shape[1])
    reach = (np.partition(minima, k - 1, axis=1)[:, k - 1] + 8 * error * lengths) * (1 + 8 * error)
    owners, blocks = np.nonzero(minima <= reach[:, None])
    if len(owners) > len(rows) * n_blocks // 2:
        return None
    near = lowest.reshape(len(rows), -1, n_blocks)[owners, :, blocks] <= reach[owners, None]
    pair, turn = np.nonzero(near)
    owners, found = owners[pair], turn * n_blocks + blocks[pair]
    order = np.lexsort((found, owners))
    owners, found, exact = owners[order], found[order], np.empty(len(order))
    for part in row_blocks(len(order), rows.shape[1]):
        gaps = rows[owners[part]] - others[found[part]]
        exact[part] = np.vecdot(gaps, gaps)
    places = np.arange(len(owners)) - owners.searchsorted(owners)
    distances = np.full((len(rows), places.max() + 1), np.inf)
    columns = np.zeros(distances.shape, int)
    distances[owners, places], columns[owners, places] = np.sqrt(exact), found
    return distances, columns


def _single_error(width: int) -> float:
    """The most that single precision adds to |a - b|², as a share of |a|² + |b|²."""
    return 2 * (width + 4) * float(np.finfo(np.float32).eps)


def _lower_bounds(rows: Array, training: Array | None, n_columns: int) -> tuple[Array, Array]:
    """What squared distances are at least, padded with infinity; and the rows' squared lengths.

    Both are in units of the largest value, so that nothing overflows.
    """
    others = rows if training is None else training
    origin = others.mean(axis=0)
    unit = max(np.ptp(others), np.ptp(rows), abs(rows[0, 0] - others[0, 0])) or 1.0
    share = 1 - _single_error(rows.shape[1])

    def extended(matrix: Array) -> Array:
        result = np.ones((len(matrix), matrix.shape[1] + 2), np.float32)
        for part in row_blocks(*matrix.shape):
            moved = (matrix[part] - origin) * (1 / unit)
            result[part, :-2], result[part, -2] = moved, share * np.vecdot(moved, moved)
        return result

    right = extended(others)
    own = right if training is None else extended(rows)
    left = -2 * own  # the two last columns make the product add the squared lengths too
    left[:, -2], left[:, -1] = 1, own[:, -2]
    lowest = np.empty((len(rows), n_columns), np.float32)
    lowest[:, len(others) :] = np.inf
    for start in range(0, len(rows), _BLOCK_ROWS):
        stop, first = min(start + _BLOCK_ROWS, len(rows)), start if training is None else 0
        np.matmul(left[start:stop], right[first:].T, out=lowest[start:stop, first : len(others)])
        if training is None:
            for corner in range(0, start, _BLOCK_ROWS):
                earlier = slice(corner, corner + _BLOCK_ROWS)
                lowest[start:stop, earlier] = lowest[earlier, start:stop].T
    return lowest, own[:, -2] + np.finfo(np.float32).tiny / _single_error(0) ** 2
