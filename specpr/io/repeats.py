"""Times that repeat in a run: rows that were written twice, or times with too few digits."""

import numpy as np

from ..core import FileError
from ..numerics.arrays import Array

_FEWEST_TIMES = 4  # fewer distinct times cannot show whether the steps are even
_UNLIKE = 2.5  # ratio of changes in the signal beyond which rows are not consecutive scans


def without_repeats(time: Array, values: Array) -> tuple[Array, Array]:
    """One row for each scan, at a time of its own. Any other disorder is left as it is."""
    steps = np.diff(time)
    if (steps > 0).all() or (steps < 0).all() or not np.isfinite(time).all():
        return time, values
    _, firsts, owner = np.unique(time, return_index=True, return_inverse=True)
    if np.array_equal(values, values[firsts[owner]], equal_nan=True):
        return time[np.sort(firsts)], values[np.sort(firsts)]
    if (steps < 0).any():
        return time, values
    if np.array_equal(time[::2], time[1::2]) and np.array_equal(values[::2], values[1::2]):
        return without_repeats(time[::2], values[::2])
    even = _unrounded(time, time[firsts], owner) if len(firsts) >= _FEWEST_TIMES else None
    if even is None or not _are_consecutive(values, steps > 0):
        raise FileError(
            f"it has different values for {time[steps.argmin()]:g} min. Keep one row for each time"
        )
    return even, values


def _unrounded(time: Array, distinct: Array, owner: Array) -> Array | None:
    """The even times that round to these, if there are any. The last digit may grow with time."""
    gaps = np.diff(distinct)
    digit = np.maximum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])[owner]
    scans = np.arange(len(time))
    even: Array = np.polyval(np.polyfit(scans, time, 1, w=1 / digit), scans)
    # A long gap is a pause in the recording, and must not be taken for coarse rounding.
    allowed = np.minimum(digit, 10 * np.median(digit))
    return even if (abs(even - time) <= 0.7 * allowed).all() else None


def _are_consecutive(values: Array, is_new_time: Array) -> bool:
    """Whether the signal changes from row to row as one trace does.

    Replicates change little until the time does. Interleaved channels change least from a row to
    its like at the next time.
    """
    rows = np.nan_to_num(values.reshape(len(values), -1))
    change = abs(np.diff(rows, axis=0)).sum(axis=1)
    per_time = round(len(rows) / (is_new_time.sum() + 1))
    like = abs(rows[per_time:] - rows[:-per_time]).sum(axis=1).mean()
    # This test needs most times to repeat. If few do, they may all lie on the flat baseline.
    is_stepped = per_time > 1 and change[is_new_time].mean() > _UNLIKE * change[~is_new_time].mean()
    return not is_stepped and bool(change.mean() <= _UNLIKE * like)
