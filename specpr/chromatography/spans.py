"""Cut a study into retention windows, each small enough for one fit over all runs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Array
from ._kernels.shapes import LOG_WIDTH
from .tracking import BROADER, NO_APEX, Tracks

_MOST = 6  # compounds that a window reports; a longer row is cut at its widest gaps
_GUESTS = 4  # neighbours that are fitted with them, the nearest and highest
# A peak matters to a neighbour within so many widths, and so many more for each tenfold in height.
_FRONT, _BACK = (1.7, 0.2), (1.9, 0.6)
_GIVEN_UP = 0.5  # of these widths, for each tenfold by which it is the lower one
_TRACE = 0.03  # a known compound is looked for at this share of its greatest height
_LOW = 0.1  # of a narrow peak: a lower broad one is no more than its background
_APART = 0.02  # of the smaller peak: a lower valley separates two
_MARGINS = (2.0, 3.0)  # widths of signal that a window holds before and after a peak, if it can


@dataclass(frozen=True)
class Span:
    """A window from `start` to `end`, with its `members` among the compounds.

    It has `reported` ones, and any hidden ones at the times that it `owns`. The others only stand
    in for their flanks. It is `complete` if no higher peak within it is left out.
    """

    members: Array
    reported: Array
    start: float
    end: float
    owns: Callable[[float], bool]
    complete: bool


class _Layout:
    """Where the compounds lie in all runs together. Pairs are on `[j, k]`.

    `touches` says whether j matters to k. A window for a later k begins no sooner than `ending`,
    unless j is in it, and a window for j ends no later than `beginning`.
    """

    def __init__(self, tracks: Tracks) -> None:
        compounds, most, least = tracks.compounds, np.fmax.reduce, np.fmin.reduce
        known = np.array([compound.known for compound in compounds])
        self.time = time = np.array([compound.time for compound in compounds])
        self.width = width = np.array(
            [c.width * np.exp(c.by_load[:, LOG_WIDTH].max()) for c in compounds]
        )
        apex, start, end = (tracks.seen(name) - tracks.shift for name in ("time", "start", "end"))
        self.first, self.last = np.fmin(time, least(apex)), np.fmax(time, most(apex))
        self.start = np.fmin(self.first - _MARGINS[0] * width, least(start))
        self.end = np.fmax(self.last + _MARGINS[1] * width, most(end))
        height = np.nan_to_num(most(tracks.seen("height")))
        # A known compound that shows no apex may be nearly as high as the peaks that cover it.
        cover = (height * (np.abs(time[:, None] - time) < _FRONT[0] * width)).max(axis=1)
        self.height = height = np.where(height > 0, height, cover / 2) + 1e-100

        decades = np.clip(np.log10(height[:, None] / height / np.where(known, _TRACE, 1)), 0, 3)
        ahead = self.first[:, None] - width[:, None] * (_FRONT[0] + _FRONT[1] * decades)
        behind = self.last[:, None] + width[:, None] * (_BACK[0] + _BACK[1] * decades)
        # A far broader peak matters only as far as it is seen to reach.
        broad = width[:, None] > BROADER * width
        ahead = np.where(broad, np.fmax(ahead, least(start)[:, None] - width), ahead)
        behind = np.where(broad, np.fmin(behind, most(end)[:, None] + width), behind)
        # Whatever their widths suggest, two peaks are apart if the signal vanishes between them.
        shown, sides = tracks.apex != NO_APEX, ("valley_behind", "valley_before")
        valley = np.where(time[:, None] > time, *(most(tracks.seen(side)) for side in sides))
        always = shown.T.astype(float) @ ~shown == 0
        apart = (valley < _APART) & (height[:, None] > height) & always & ~known
        apart |= apart.T
        self.touches = (ahead < self.last + width) & (behind > self.first - width) & ~apart
        self.touches &= ~(broad & (height[:, None] < _LOW * height))
        # A peak need not give up its flank before a far lower neighbour has risen above it.
        lower = _GIVEN_UP * np.clip(np.log10(height / height[:, None]), 0, 2) * width[:, None]
        ahead, behind = ahead + lower, behind - lower
        between, border = (behind + ahead.T) / 2, (most(end)[:, None] + least(start)) / 2
        self.ending = np.where(apart, border, np.maximum(between, behind))
        self.beginning = np.where(apart, border, np.minimum(between, ahead.T))

    def groups(self) -> list[Array]:
        """Rows of peaks of one kind that are reported together. A hump divides no row."""
        order = np.argsort(self.time)
        logs, rows = np.log(self.width[order]), np.arange(len(order))
        for place, k in enumerate(order):
            before = np.flatnonzero(np.abs(logs[:place] - logs[place]) < np.log(BROADER))[-1:]
            if (self.touches[order[before], k] | self.touches[k, order[before]]).any():
                rows[place] = rows[before[0]]
        pending, groups = [order[rows == row] for row in np.unique(rows)], []
        while pending:
            if len(row := pending.pop()) <= _MOST:
                groups.append(row)
            else:
                gaps = np.diff(self.time[row]) / (self.width[row[1:]] + self.width[row[:-1]])
                pending += np.split(row, [2 + int(gaps[1:-1].argmax())])
        return sorted(groups, key=lambda row: self.time[row[0]])

    def nearest(self, time: float) -> int:
        """The compound whose peak is likeliest to cover `time`."""
        return int((np.abs(time - self.time) / self.width + np.log(self.width)).argmin())

    def span(self, core: Array) -> Span:
        """The window that reports the compounds `core`."""
        time, width = self.time, self.width
        early, late = (self.first - width)[core].min(), (self.last + width)[core].max()
        member = np.isin(np.arange(len(time)), core)
        # A far broader peak neither lengthens a window nor ends it.
        narrow = width < BROADER * width[core].max()
        near = self.touches[:, core].any(axis=1) | (narrow & (time > early) & (time < late))
        guests = np.flatnonzero(near & ~member)
        distance = np.abs(time[guests, None] - time[core]).min(axis=1) / width[guests]
        member[guests[np.argsort(distance - np.log(self.height[guests]))[:_GUESTS]]] = True
        members, inner, outside = np.flatnonzero(member), member & narrow, ~member & narrow
        # A neighbour is fitted to just beyond its apex, short of the peak that follows it.
        early = min(early, (self.first - width / 3)[inner].min())
        late = max(late, (self.last + width / 3)[inner].max())
        one, other = np.flatnonzero(inner)[time[inner].argsort()[[0, -1]]]
        before = self.ending[outside & (time < time[one]), one].max(initial=-np.inf)
        after = self.beginning[other, outside & (time > time[other])].min(initial=np.inf)
        start = min(max(self.start[core].min(), before), early)
        end = max(min(self.end[core].max(), after), late)
        left_out = (
            ~member & (time > start) & (time < end) & (self.height > self.height[core].max() / 2)
        )
        return Span(
            members,
            np.isin(members, core),
            start,
            end,
            lambda at: self.nearest(at) in core,
            not left_out.any(),
        )


def spans(tracks: Tracks) -> list[Span]:
    """The windows that cover all compounds, in order of retention."""
    if not tracks.compounds:
        return []
    layout = _Layout(tracks)
    return [layout.span(core) for core in layout.groups()]
