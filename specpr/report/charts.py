"""Small line charts as SVG paths.

A study has one for each run and compound. As Matplotlib figures, a thousand would take minutes and
tens of megabytes, and their text would shrink on a phone. The paths hold the data as whole numbers
of a small step, so a view of any part is only another view box, and the page's script can zoom and
read values with no second copy.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array
from ..plot.text import width

# Unevenly spaced scans are placed on a raster this many times finer than their usual step.
_UNEVEN_STEPS = 20
# Browsers draw in single precision, so the height is divided into no more steps than this.
_MOST_STEPS = 2e6
_STEPS_IN_NOISE = 8
_LEAST_STEPS = 500


class Curve(NamedTuple):
    """An SVG path. `layer` says what it shows, and `peak` is the anchor of its row in a table."""

    path: str
    layer: str
    color: str = ""
    name: str = ""
    peak: str = ""


class Label(NamedTuple):
    """Text at percentages from the left and from the bottom."""

    text: str
    left: float
    bottom: float = 0
    color: str = ""


class Raster(NamedTuple):
    """The whole numbers that paths are written in: x is `origin` + n `x_step`, y is −n `y_step`."""

    origin: float
    x_step: float
    y_step: float

    @classmethod
    def of(cls, x: Array, y: Array) -> "Raster":
        """Steps that lose nothing of the noisy curve `y` over ascending `x`."""
        gaps = np.diff(x) if len(x) > 1 else np.ones(1)
        even = np.abs(x - np.linspace(x[0], x[-1], len(x))).max() <= 0.05 * gaps.mean()
        size = float(np.abs(y).max()) or 1.0
        noise = float(np.median(np.abs(np.diff(y, 2)))) if len(y) > 2 else 0
        y_step = np.clip(noise / _STEPS_IN_NOISE, size / _MOST_STEPS, size / _LEAST_STEPS)
        x_step = gaps.mean() if even else np.median(gaps) / _UNEVEN_STEPS
        return cls(float(x[0]), float(x_step), float(f"{y_step:.2g}"))

    def path(self, x: Array, y: Array) -> str:
        """A line through the points, without those in the middle of a straight stretch."""
        points = np.column_stack([(x - self.origin) / self.x_step, y / -self.y_step])
        points = points.round().astype(int)
        moves = np.diff(points, axis=0)
        turns = np.concatenate([[True], (moves[1:] != moves[:-1]).any(axis=1), [True]])
        moves = np.diff(points[turns[: len(points)]], axis=0)
        steps = " ".join(map(str, moves.ravel().tolist())).replace(" -", "-")
        return f"M{points[0, 0]} {points[0, 1]}l{steps or '0 0'}"


def extremes(y: Array, stride: int) -> Array:
    """The positions of the lowest and the highest of every `stride` values, so no peak is lost."""
    if stride <= 2:
        return np.arange(len(y))
    groups = np.pad(y, (0, -len(y) % stride), "edge").reshape(-1, stride)
    starts = np.arange(0, len(y), stride)
    found = [[0, len(y) - 1], starts + groups.argmin(axis=1), starts + groups.argmax(axis=1)]
    return np.unique(np.concatenate(found))


def _round_up(size: float) -> float:
    """The least of 1, 2 and 5 times a power of ten that is at least `size`."""
    steps = 10 ** np.floor(np.log10(size)) * np.array([1, 2, 5, 10])
    return float(steps[np.argmax(steps >= size)])


def _ticks(low: float, high: float, count: int) -> list[tuple[str, float]]:
    """Round values, at most `count` steps apart in all, with their percentages of the axis."""
    step = _round_up((high - low) / count)
    at = step * np.arange(np.ceil(low / step - 1e-6), np.floor(high / step + 1e-6) + 1)
    return [(f"{v + 0.0:.10g}", round(100 * (v - low) / (high - low), 1)) for v in at.tolist()]


@dataclass
class Chart:
    """Curves from `left` to `right` and from `bottom` to `top`, with a strip `below` them.

    A chart with an `anchor` can be zoomed. One that is a `copy_of` it shows its curves again.
    """

    raster: Raster
    left: float
    right: float
    bottom: float
    top: float
    x_label: str
    y_label: str = ""
    curves: list[Curve] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    below: "Chart | None" = None
    anchor: str = ""
    copy_of: str = ""

    @classmethod
    def around(
        cls, raster: Raster, x: Sequence[float], y: Array, x_label: str, y_label: str = ""
    ) -> "Chart":
        """A chart from `x[0]` to `x[-1]` that holds the values `y`."""
        low, high = float(np.min(y)), float(np.max(y))
        room = high - low or 1
        right = x[-1] if x[-1] != x[0] else x[0] + 1
        return cls(raster, x[0], right, low - 0.04 * room, low + 1.12 * room, x_label, y_label)

    def add_strip(self, y: Array, y_label: str) -> None:
        """Put a strip below, which holds the values `y` between a round tick on either side."""
        reach = 1.2 * _round_up(max(float(np.abs(y).max()), self.raster.y_step))
        self.below = Chart(self.raster, self.left, self.right, -reach, reach, "", y_label)

    def showing(self, other: "Chart") -> "Chart":
        """This view of the curves of the `other` chart."""
        below = self.below and other.below and self.below.showing(other.below)
        return replace(self, copy_of=other.anchor, below=below)

    @property
    def view_box(self) -> str:
        """What is in view, in the paths' numbers."""
        origin, across, up = self.raster
        sizes = (self.right - self.left) / across, (self.top - self.bottom) / up
        return " ".join(f"{v:.8g}" for v in ((self.left - origin) / across, -self.top / up, *sizes))

    @property
    def x_ticks(self) -> list[tuple[str, float]]:
        """The text and percentage of each tick along the bottom."""
        return _ticks(self.left, self.right, 7 if self.below else 5)

    @property
    def y_ticks(self) -> list[tuple[str, float]]:
        """The text and percentage of each tick up the side."""
        return _ticks(self.bottom, self.top, 5 if self.below else 3)

    def name(self, text: str, x: float, y: float, color: str) -> None:
        """Write `text` over a point, or a little higher, unless earlier labels are in the way."""
        text = text if width(text) <= 16 else f"{text[: 15 * len(text) // width(text)]}…"
        left = 100 * (x - self.left) / (self.right - self.left)
        bottom = 100 * (y - self.bottom) / (self.top - self.bottom)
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
