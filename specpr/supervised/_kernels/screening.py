"""The nearest neighbours by Euclidean distance, with the far ones ruled out in single precision.

That is twice as fast, and its error is bounded, so the answer is that of double precision.
"""

import numpy as np

from ...numerics.arrays import Array, row_blocks
from ...numerics.distances import left_factor, with_squares

_STRIP, _SETS, _GROUP = 512, 128, 32  # rows at a time, sets of their columns, rows in a group
MOST_NEIGHBORS, FEWEST_ROWS = _SETS // 4, 4 * _SETS


def nearest_candidates(rows: Array, training: Array | None, k: int) -> tuple[Array, Array] | None:
    """Distances to training rows that include each row's `k` nearest, and their columns.

    Unused places hold infinity. `training` is None for the rows themselves. The result is None if
    too few can be ruled out.
    """
    if (pairs := _possible_pairs(rows, training, k)) is None:
        return None
    others = rows if training is None else training
    owners, found = np.divmod(np.sort(pairs[0] * len(others) + pairs[1]), len(others))
    exact = np.empty(len(owners))
    for part in row_blocks(len(owners), rows.shape[1]):
        gaps = others[found[part]]
        gaps -= rows[owners[part]]
        exact[part] = np.vecdot(gaps, gaps)
    places = np.arange(len(owners)) - owners.searchsorted(owners)
    distances = np.full((len(rows), places.max() + 1), np.inf)
    columns = np.zeros(distances.shape, int)
    distances[owners, places], columns[owners, places] = np.sqrt(exact), found
    return distances, columns


def _possible_pairs(rows: Array, training: Array | None, k: int) -> Array | None:
    """The rows and columns of the pairs that may be among the `k` nearest.

    The k-th least among the minima of separate sets is no less than the k-th least of all, and only
    the sets with a minimum below it are searched. Among the rows themselves, a strip begins at the
    diagonal, and finds the rest in the columns of the strips above.
    """
    error = 2 * (rows.shape[1] + 4) * float(np.finfo(np.float32).eps)  # of |a|² + |b|²
    left, right = _factors(rows, training, error)
    mirrored, n_columns = training is None, -(-len(right) // _SETS) * _SETS
    lowest = np.empty((n_columns if mirrored else _STRIP, n_columns), np.float32)
    groups = lowest.reshape(-1, _GROUP, n_columns)
    group_minima, pairs = np.empty((len(groups), n_columns), np.float32), []
    for start in range(0, len(rows), _STRIP):
        own, first = slice(start, min(start + _STRIP, len(rows))), start * mirrored
        strip = lowest[first : first + own.stop - start, first:]
        np.matmul(left[own], right[first:].T, out=strip[:, : len(right) - first])
        strip[:, len(right) - first :] = np.inf
        sets = strip.reshape(len(strip), -1, _SETS)
        minima = sets.min(axis=1)
        if mirrored:
            minima = np.hstack([minima, group_minima[: start // _GROUP, own].T])
            if own.stop < len(rows):
                here = slice(start // _GROUP, own.stop // _GROUP)
                group_minima[here, own.stop :] = groups[here, :, own.stop :].min(axis=1)
        slack = 8 * error * left[own, -1] + np.finfo(np.float32).tiny / error**2
        reach = (np.partition(minima, k - 1, axis=1)[:, k - 1] + slack) * (1 + 8 * error)
        row, number = np.nonzero(minima <= reach[:, None])
        if len(row) > len(strip) * _SETS // 2:
            return None
        beside, above = number < _SETS, number >= _SETS
        hit, turn = np.nonzero(sets[row[beside], :, number[beside]] <= reach[row[beside], None])
        pairs.append([start + row[beside][hit], first + turn * _SETS + number[beside][hit]])
        row, group = row[above], number[above] - _SETS
        hit, turn = np.nonzero(groups[group, :, start + row] <= reach[row, None])
        pairs.append([start + row[hit], group[hit] * _GROUP + turn])
    return np.hstack(pairs)


def _factors(rows: Array, training: Array | None, error: float) -> tuple[Array, Array]:
    """Two matrices whose product is no more than the squared distances, in spite of rounding.

    They are in units of the data's range, so that nothing overflows. The first ends in a column of
    the rows' squared lengths.
    """
    others = rows if training is None else training
    origin = others.mean(axis=0)
    unit = max(rows.max(), others.max()) - min(rows.min(), others.min()) or 1.0

    def extended(matrix: Array) -> Array:
        result = with_squares(matrix, origin, unit, np.float32)
        result[:, -2] *= 1 - error
        return result

    right = extended(others)
    return left_factor(right if training is None else extended(rows)), right
