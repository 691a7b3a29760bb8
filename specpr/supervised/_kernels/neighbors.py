"""The vote of the nearest neighbours, and the choice of points that are far apart."""

import numpy as np

from ...numerics.arrays import Array
from ...numerics.distances import pairwise

_SAME = 1e-9  # distances this close, relatively, are tied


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

    `squares` is `centred**2`. Distances that lose their digits to cancellation are computed
    directly.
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
