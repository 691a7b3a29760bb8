"""Standard deviations that are safe to divide by."""

from collections.abc import Sequence

import numpy as np

from ...numerics.arrays import Array, moments, safe_spread


def mean_and_spread(matrix: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation (n - 1), which is 1 for a constant column."""
    _, mean, variance = moments([matrix])
    return mean, safe_spread(mean, variance)


def spreads_without(scaled: Array, tests: Sequence[Array]) -> Array:
    """The standard deviations of an autoscaled matrix without each set of rows, by downdating.

    They are NaN where the rows held nearly all of a column's variance, so that digits were lost.
    """
    sizes = np.array([len(rows) for rows in tests])
    held, starts = scaled[np.concatenate(tests)], np.cumsum(sizes) - sizes
    sums, remaining = held, np.square(held)
    if sizes.max() > 1:
        sums, remaining = np.add.reduceat(sums, starts), np.add.reduceat(remaining, starts)
    total, left = np.einsum("ij,ij->j", scaled, scaled), len(scaled) - sizes[:, None]
    # The work is done in place, since allocating a row for each fold would take most of the time.
    sums -= scaled.sum(axis=0)
    np.square(sums, out=sums)
    sums /= left
    remaining += sums
    np.subtract(total, remaining, out=remaining)
    remaining[remaining < 1e-4 * total] = np.nan
    remaining /= np.maximum(left - 1, 1)
    spreads: Array = np.sqrt(remaining, out=remaining)
    spreads[:, total < 0.5] = 1  # constant columns
    return spreads
