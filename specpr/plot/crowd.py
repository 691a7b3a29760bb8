"""Thousands of curves as one image, which is far quicker than stroking each of them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.image import AxesImage
from matplotlib.transforms import IdentityTransform

from ..numerics.arrays import Array, row_blocks
from ..numerics.interpolation import interpolate


class Crowd(AxesImage):
    """The rows of `y` as translucent curves over the ascending `x`. All values must be finite.

    The image is made anew for each view and resolution, so zooming loses nothing. A pixel has the
    mean colour of the curves that cross it, and is as opaque as they would be on top of each other.
    """

    def __init__(
        self, ax: Axes, x: Array, y: Array, colors: list[Any], opacity: float, linewidth: float
    ) -> None:
        super().__init__(ax)
        self._points, self._curves = np.asarray(x, float), np.ascontiguousarray(y.T)
        self._rgb, self._opacity, self._linewidth = to_rgba_array(colors)[:, :3], opacity, linewidth
        self.set_data(np.zeros((1, 1, 4)))  # matplotlib skips an image without data
        self.set_in_layout(False)
        ax.update_datalim([(x[0], y.min()), (x[-1], y.max())])

    def make_image(
        self, renderer: Any, magnification: float = 1.0, unsampled: bool = False
    ) -> tuple[Any, float, float, Any]:
        """The pixels of the whole axes, and the position of their lower left corner."""
        ax: Any = self.axes
        left, bottom, right, top = np.round(ax.bbox.extents * magnification).astype(int)
        width, height = max(right - left, 1), max(top - bottom, 1)
        borders = np.column_stack([left + np.arange(width + 1), np.full(width + 1, bottom)])
        edges = ax.transData.inverted().transform(borders / magnification)[:, 0]
        forward = slice(None, None, 1 if edges[0] < edges[-1] else -1)
        edges = edges[forward]

        def scale(values: Array) -> Array:
            return np.reshape(ax.yaxis.get_transform().transform(values.ravel()), values.shape)

        lowest, highest = scale(np.array(ax.get_ylim()))
        margin = max(renderer.points_to_pixels(self._linewidth) * magnification - 1, 0) / 2
        sums = np.zeros((4, width, height))
        for part in row_blocks(width, len(self._rgb)):
            ranges = column_ranges(self._points, self._curves, edges[part.start : part.stop + 1])
            one, other = ((scale(each) - lowest) * (height / (highest - lowest)) for each in ranges)
            low, high = np.minimum(one, other) - margin, np.maximum(one, other) + margin
            sums[:, part] = _summed(low, high, self._rgb, height)
        sums[:, (edges[1:] < self._points[0]) | (edges[:-1] > self._points[-1])] = 0

        count = sums[0]
        rgba = np.stack([*sums[1:] / np.maximum(count, 1), 1 - (1 - self._opacity) ** count])
        pixels = np.ascontiguousarray(np.round(255 * rgba[:, forward].T), np.uint8)
        return pixels, left / magnification, bottom / magnification, IdentityTransform()

    def get_cursor_data(self, event: Any) -> None:
        """The pixels hold no values to show under the mouse."""


def column_ranges(points: Array, curves: Array, edges: Array) -> tuple[Array, Array]:
    """The least and the greatest value of each curve between each two `edges`.

    `curves` is `(point, curve)`. Every point counts, so a spike narrower than a pixel still shows.
    """
    at_edges = interpolate(curves, points, edges)
    low, high = np.minimum(at_edges[:-1], at_edges[1:]), np.maximum(at_edges[:-1], at_edges[1:])
    starts = points.searchsorted(edges)
    for column in np.flatnonzero(np.diff(starts)):
        inside = curves[starts[column] : starts[column + 1]]
        np.minimum(low[column], inside.min(axis=0), out=low[column])
        np.maximum(high[column], inside.max(axis=0), out=high[column])
    return low, high


def _summed(low: Array, high: Array, rgb: Array, height: int) -> Array:
    """For each pixel, the number of curves that cross it and the sums of their three colours.

    A curve is added at the first pixel that it covers in a column and taken away after the last.
    """
    offsets = (height + 1) * np.arange(len(low))[:, None]
    first, after = (
        (each.clip(0, height).astype(int) + offsets).ravel() for each in (low, high + 1)
    )
    size = len(low) * (height + 1)
    changes = [
        np.bincount(first, weights, size) - np.bincount(after, weights, size)
        for weights in (None, *np.tile(rgb.T, len(low)))
    ]
    return np.reshape(changes, (4, len(low), -1)).cumsum(axis=2)[..., :-1]
