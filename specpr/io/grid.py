"""One time axis and one spectral axis for many measurements."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from ..core import FileError
from ..core.labels import grid_step
from ..numerics.arrays import Array
from ..numerics.interpolation import interpolate, is_even

Span = tuple[float, float]

# Runs whose lengths differ by more than this share were not made by one method.
_SHORTER = 0.05
_HOLE_STEPS = 50
_UNEVEN = 4  # ratio of neighbouring steps beyond which a cubic would amplify noise


class Timing(NamedTuple):
    """Where a run starts and ends, and its typical step."""

    start: float
    end: float
    step: float

    @classmethod
    def of(cls, time: Array) -> "Timing":
        """The summary of rising times, refused if part of the run is missing."""
        steps = np.diff(time)
        usual = np.quantile(steps, 0.5, method="lower")
        widest = int(steps.argmax())
        if steps[widest] > max(_HOLE_STEPS * usual, _SHORTER * (time[-1] - time[0])):
            raise FileError(f"it has no data from {time[widest]:g} to {time[widest + 1]:g} min")
        typical = steps if _was_even(time) else steps[abs(steps - usual) < 0.3 * usual]
        return cls(float(time[0]), float(time[-1]), float(typical.mean()))


def _was_even(time: Array) -> bool:
    """Whether the steps were equal before the times were rounded to the digits of a text file."""
    if is_even(time):
        return True
    step = (time[-1] - time[0]) / (len(time) - 1)
    off = abs(time - np.linspace(time[0], time[-1], len(time))).max()
    digit = 10 ** np.ceil(np.log10(off))  # rounding moves a time by less than its last digit
    is_rounded = abs(time / digit - (time / digit).round()).max() < 1e-6
    return bool(is_rounded and digit < 0.75 * step and np.ptp(np.diff(time)) < 1.01 * digit)


def span_misfits(
    spans: Sequence[Span], models: Sequence[Span], slack: float, wanted: Span | None
) -> tuple[Span, Array]:
    """The span `wanted` or usual in `models`, and which `spans` are shorter (-1) or longer (1)."""
    starts, ends = np.array(models).T
    low, high = wanted or (-np.inf, np.inf)
    start = low if np.isfinite(low) else np.quantile(starts, 0.5, method="lower")
    end = high if np.isfinite(high) else np.quantile(ends, 0.5, method="higher")
    starts, ends = np.array(spans).T
    short = (starts > start + slack) | (ends < end - slack)
    long = ((starts < start - slack) & np.isinf(low)) | ((ends > end + slack) & np.isinf(high))
    return (float(start), float(end)), np.where(short, -1, long.astype(int))


def time_misfits(
    axes: Sequence[Timing], models: Sequence[Timing], wanted: Span | None
) -> tuple[Span, Array]:
    """`span_misfits` for runs, whose lengths always differ a little."""
    length = np.median([axis.end - axis.start for axis in axes])
    steps = 2 * max(axis.step for axis in axes)
    if wanted is not None:
        length = min(length, wanted[1] - wanted[0])
    spans, usual = ([axis[:2] for axis in each] for each in (axes, models))
    return span_misfits(spans, usual, max(_SHORTER * length, steps), wanted)


def common_time(axes: Sequence[Timing], wanted: Span | None) -> Array:
    """Even times where all runs have data, in step with the usual run of the fastest rate."""
    finest = min(axis.step for axis in axes)
    fastest = sorted(axis for axis in axes if axis.step < 1.2 * finest)
    model = max(fastest, key=Counter(fastest).__getitem__)
    low, high = wanted or (-np.inf, np.inf)
    start, end = max(low, *(a.start for a in axes)), min(high, *(a.end for a in axes))
    first = np.ceil((start - model.start) / model.step - 1e-3)
    last = np.floor((end - model.start) / model.step + 1e-3)
    if last <= first:
        raise FileError("The runs share fewer than two times. Check time=.")
    time: Array = (model.start + model.step * np.arange(first, last + 1)).round(12)
    return time


def common_labels(axes: Sequence[Array], wanted: Span | None) -> Array:
    """The most frequent spectral axis, where all of the others cover it."""
    keys = [labels.tobytes() for labels in axes]
    labels = np.unique(axes[keys.index(Counter(keys).most_common(1)[0][0])])
    low, high = wanted or (-np.inf, np.inf)
    slack = grid_step(labels) / 4
    low = max(low, max(each[0] for each in axes) - slack)
    high = min(high, min(each[-1] for each in axes) + slack)
    if not (kept := labels[(labels >= low) & (labels <= high)]).size:
        raise FileError("The files share no wavelength. Check wavelength=.")
    return np.asarray(kept)


def on_labels(values: Array, have: Array, wanted: Array) -> Array:
    """`values`, whose last axis is at the rising labels `have`, at `wanted`."""
    first = int(np.searchsorted(have, wanted[0]))
    if np.array_equal(have[first : first + len(wanted)], wanted):
        return values[..., first : first + len(wanted)]
    return interpolate(values, have, wanted, -1)


def on_times(values: Array, time: Array, grid: Array) -> Array:
    """`values` along their first axis on the even `grid`, with the area of every peak kept."""
    if _was_even(time):
        time = np.linspace(time[0], time[-1], len(time))
    step = grid[1] - grid[0]
    first = int(np.searchsorted(time, grid[0] - step / 2))
    same = time[first : first + len(grid)]
    if len(same) == len(grid) and abs(same - grid).max() < 2e-3 * step:
        return values[first : first + len(grid)]
    result: Array = _rebinning(time, grid).astype(values.dtype) @ values
    return result


def _rebinning(time: Array, grid: Array) -> Any:
    """The sparse matrix that takes values at `time` to their means over the cells of `grid`.

    Each value is the area of the cell around it. The running area is interpolated by cubics and
    differenced at the new cells' edges, so no area is lost and, unlike with linear interpolation,
    peaks are not broadened.
    """
    edges = _edges(time)
    cuts = np.clip(_edges(grid), edges[0], edges[-1])
    order = min(3, len(time))
    cell = np.clip(np.searchsorted(edges, cuts) - 1, 0, len(time) - 1)
    first = np.clip(cell - 1, 0, len(time) - order)
    nodes = edges[first[:, None] + np.arange(order + 1)]
    lagrange = np.ones_like(nodes)
    for one, other in zip(*np.nonzero(1 - np.eye(order + 1)), strict=True):
        lagrange[:, one] *= (cuts - nodes[:, other]) / (nodes[:, one] - nodes[:, other])
    # The share of each of the cells between the nodes that lies before the cut.
    shares = lagrange[:, :0:-1].cumsum(axis=1)[:, ::-1]
    widths = np.diff(nodes)
    uneven = widths.max(axis=1) > _UNEVEN * widths.min(axis=1)
    shares[uneven] = np.clip((cuts[:, None] - nodes[:, :-1]) / widths, 0, 1)[uneven]
    sparse = scipy.sparse.csr_array
    columns = (first[:, None] + np.arange(order)).ravel()
    partial = sparse(
        (shares.ravel(), columns, order * np.arange(len(cuts) + 1)), (len(cuts), len(time))
    )
    passed = np.arange(first[0], first[-1])
    whole = sparse((np.ones(len(passed)), passed, first - first[0]), (len(grid), len(time)))
    matrix = (whole + partial[1:] - partial[:-1]) @ _cell_areas(time, edges)
    matrix.data /= np.repeat(np.diff(cuts), np.diff(matrix.indptr))
    return matrix


def _edges(time: Array) -> Array:
    halves = np.diff(time) / 2
    return np.concatenate([time[:1] - halves[0], time[:-1] + halves, time[-1:] + halves[-1]])


def _cell_areas(time: Array, edges: Array) -> Any:
    """The matrix from values to the areas of their cells.

    Where the step changes, a value is off the centre of its cell. Neighbours then trade area in
    proportion to the slope between them, which makes a straight line come out exactly.
    """
    steps = np.diff(time)
    usual = np.median(steps)
    trade = np.maximum((steps**2 - usual**2) / (8 * steps), -usual / 4)
    diagonal = np.diff(edges) - np.append(trade, 0) - np.append(0, trade)
    return scipy.sparse.diags_array([trade, diagonal, trade], offsets=[-1, 0, 1], format="csr")
