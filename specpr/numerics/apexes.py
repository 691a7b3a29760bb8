"""The apexes and shoulders of a trace that has lost its baseline."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy

from .arrays import Array
from .baseline import Nodes
from .reach import NODES

CLEAR = 8  # times the noise: from this height an apex is a peak

_VALLEY = 0.02  # of its height: the least dip that sets an apex apart from a higher one
_SHOULDER = 0.1  # of a shoulder's own bend: how much the trace must bend back on both sides
_FOOT = 1e-3  # of its height: where a peak ends, unless a valley or the noise ends it sooner


class Apexes(NamedTuple):
    """Positions and lengths in scans. `front` and `back` are the two halves of the width.

    `valleys` are the lowest levels before and behind each apex, over its height.
    """

    at: Array
    front: Array
    back: Array
    start: Array
    end: Array
    height: Array
    clearance: Array
    valleys: Array

    @property
    def width(self) -> Array:
        """The width at half height."""
        return np.asarray(self.front + self.back)

    def clusters(self, n_scans: int) -> list[tuple[slice, Array]]:
        """The scans of each group of peaks that touch, and their widths."""
        starts = np.minimum(self.start, self.at - 1.5 * self.width).clip(0)
        ends = np.maximum.accumulate(np.maximum(self.end, self.at + 2 * self.width))
        groups = np.split(np.arange(len(starts)), np.flatnonzero(starts[1:] > ends[:-1]) + 1)
        return [
            (
                slice(int(starts[each].min()), min(int(ends[each[-1]]) + 1, n_scans)),
                self.width[each],
            )
            for each in groups
            if each.size
        ]


def find_apexes(trace: Array, relief: Array, noise: Array, nodes: Nodes) -> Apexes:
    """The peaks of `trace`, whose `noise` at each scan is that of the baseline's nodes.

    `relief` is what stood out as peaks before the baseline was taken away. A maximum without any
    is only a place where the baseline has cut a corner.
    """
    level, scans = nodes.averaged(trace), np.arange(len(trace))
    relief, noise = (np.interp(nodes.at, scans, each) for each in (relief, noise))
    least = CLEAR * noise
    standing = scipy.ndimage.maximum_filter1d(relief, 3) + least / 2
    clear = np.minimum(level, 4 * standing - 1.5 * least) > least
    tops = scipy.signal.find_peaks(level, prominence=np.maximum(least, _VALLEY * level))[0]
    tops = tops[clear[tops]]
    shoulders, bulge = _shoulders(level, least, tops)
    keep = clear[shoulders]
    tops = np.concatenate([tops, shoulders[keep]])
    heights = np.concatenate([level[tops[: len(tops) - keep.sum()]], bulge[keep]])
    order = np.argsort(tops)
    tops, heights = tops[order], heights[order]
    valleys = [a + int(level[a : b + 1].argmin()) for a, b in pairwise(tops)]
    edges, rows = [0, *valleys, len(level) - 1], np.zeros((len(tops), 5))
    for number, top in enumerate(tops):
        flanks = level[edges[number] : top + 1][::-1], level[top : edges[number + 1] + 1]
        foot = max(_FOOT * level[top], noise[top])
        halves = np.array([_fall(flank, level[top] / 2) for flank in flanks])
        halves = np.where(np.isnan(halves), halves[::-1], halves)
        if heights[number] < level[top] or np.isnan(halves[0]):
            halves[:] = NODES / 2
        ends = [np.fmin(_fall(flank, foot), len(flank) - 1) for flank in flanks]
        before, at, after = level[top - 1 : top + 2]
        vertex = np.clip((after - before) / max(4 * at - 2 * (before + after), 1e-300), -0.5, 0.5)
        rows[number] = top + np.array([vertex, -halves[0], halves[1], -ends[0], ends[1]])
    at, rise, fall, start, end = np.interp(rows, np.arange(len(level)), nodes.at).T
    front, back = np.maximum(at - rise, 0.5), np.maximum(fall - at, 0.5)
    lowest = np.append(0, np.append(level[valleys], 0))
    sides = np.column_stack([lowest[:-1], lowest[1:]])[: len(tops)] / heights[:, None]
    return Apexes(at, front, back, start, end, heights, heights / least[tops], sides)


def _fall(flank: Array, level: float) -> float:
    """How far from its start a flank falls through `level`; NaN if it does not."""
    below = int((flank <= level).argmax())
    if not below:
        return np.nan
    return below - float((level - flank[below]) / (flank[below - 1] - flank[below]))


def _shoulders(level: Array, least: Array, tops: Array) -> tuple[Array, Array]:
    """Bulges on the flanks of other peaks, with a guess of their heights.

    The trace must bend upwards on both sides, which the corners of a flat top do not.
    """
    lag = 2
    padded = np.pad(level, lag, mode="edge")
    bend = 2 * level - padded[: -2 * lag] - padded[2 * lag :]
    found = scipy.signal.find_peaks(bend, height=np.maximum(1.5 * least, _VALLEY * level))[0]
    stretch = np.cumsum(np.diff(bend < 0, prepend=False))
    first = np.flatnonzero(np.diff(stretch, prepend=-1))
    highest, lowest = np.maximum.reduceat(bend, first), np.minimum.reduceat(bend, first)
    own = stretch[found] - stretch[0]
    back = -np.maximum(*(np.pad(lowest, 1)[own + side] for side in (0, 2)))
    found = found[
        (bend[found] == highest[own])
        & (back > np.maximum(_SHOULDER * bend[found], least[found] / 2))
        & ~np.isin(stretch[found], stretch[np.clip(tops[:, None] + [-1, 0, 1], 0, len(level) - 1)])
    ]
    return found, np.minimum(4 * bend[found], 0.99 * level[found])
