"""Small line charts as SVG paths.

A study has one for each run and compound. As Matplotlib figures, a thousand would take minutes and
tens of megabytes, and their text would shrink on a phone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array
from ..plot.text import width

WIDTH, HEIGHT = 2000, 500  # the template's viewBox
_COLUMNS = 500  # a curve keeps two points in each, which is as fine as a screen shows


class Curve(NamedTuple):
    """An SVG path, with the `name` that shows when the pointer is on it."""

    path: str
    color: str
    filled: bool
    name: str


class Label(NamedTuple):
    """Text at percentages from the left and from the bottom."""

    text: str
    left: float
    bottom: float = 0
    color: str = ""


def _ticks(low: float, high: float, count: int) -> list[tuple[str, float]]:
    from matplotlib.ticker import MaxNLocator

    at = np.asarray(MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high))
    places = 100 * (at - low) / (high - low)
    return [
        (f"{round(v, 12) + 0.0:g}", round(p, 1))
        for v, p in zip(at.tolist(), places.tolist(), strict=True)
        if -0.01 <= p <= 100.01
    ]


def _extremes(x: Array, y: Array) -> Array:
    """The positions of the lowest and highest point in each column, so that no peak is lost."""
    column = x * _COLUMNS // WIDTH
    order = np.lexsort((y, column))
    ends = np.flatnonzero(np.diff(column[order]))
    return np.unique(
        np.concatenate([[0, len(x) - 1], order[[0, -1]], order[ends], order[ends + 1]])
    )


@dataclass
class Chart:
    """Curves from `left` to `right` and from `bottom` to `top`."""

    left: float
    right: float
    bottom: float
    top: float
    x_label: str
    y_label: str = ""
    curves: list[Curve] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    @classmethod
    def around(cls, x: Sequence[float], y: Array, x_label: str, y_label: str = "") -> "Chart":
        """A chart from `x[0]` to `x[-1]` that holds 0 and the values `y`."""
        low, high = float(np.min(y, initial=0)), float(np.max(y, initial=0))
        room = high - low or 1
        right = x[-1] if x[-1] != x[0] else x[0] + 1
        return cls(x[0], right, low - 0.03 * room, low + 1.12 * room, x_label, y_label)

    @property
    def ticks(self) -> tuple[list[tuple[str, float]], list[tuple[str, float]]]:
        """The text and percentage of each tick on the two axes."""
        across = _ticks(self.left, self.right, 6 if self.y_label else 4)
        return across, _ticks(self.bottom, self.top, 4)

    def _place(self, x: Array | float, y: Array | float) -> Array:
        across = (x - self.left) / (self.right - self.left)
        return np.array([across, (y - self.bottom) / (self.top - self.bottom)])

    def draw(self, x: Array, y: Array, color: str, filled: bool = False, name: str = "") -> None:
        """Add the part of a curve that is in view, `filled` down to 0 or not."""
        inside = (x >= self.left) & (x <= self.right)
        if inside.sum() < 2:
            return
        x, y = x[inside], y[inside]
        if filled:
            x, y = np.concatenate([x[:1], x, x[-1:]]), np.pad(y, 1)
        across, up = self._place(x, y)
        points = np.column_stack([across * WIDTH, (1 - up) * HEIGHT]).round().astype(int)
        points = points[_extremes(*points.T)]
        level = np.diff(points[:, 1]) == 0
        points = points[np.concatenate([[True], ~(level[:-1] & level[1:]), [True]])]
        steps = " ".join(map(str, np.diff(points, axis=0).ravel().tolist())).replace(" -", "-")
        self.curves.append(Curve(f"M{points[0, 0]} {points[0, 1]}l{steps}", color, filled, name))

    def name(self, text: str, x: float, y: float, color: str) -> None:
        """Write `text` over a point, or a little higher, unless earlier labels are in the way."""
        text = text if width(text) <= 16 else f"{text[: 15 * len(text) // width(text)]}…"
        left, bottom = (100 * self._place(x, y)).round(1).tolist()
        if not 0 <= left <= 100:
            return
        left = min(max(left, 1.1 * width(text)), 100 - 1.1 * width(text))
        for height in (bottom, bottom + 11):
            if height < 95 and not any(
                abs(left - other.left) < 1.1 * (width(text) + width(other.text) + 1)
                and abs(height - other.bottom) < 10
                for other in self.labels
            ):
                self.labels.append(Label(text, round(left, 1), round(height, 1), color))
                return
