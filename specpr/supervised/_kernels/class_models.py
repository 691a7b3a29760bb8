"""A cloud of points as a plane: distances within it (h) and from it (q)."""

from typing import NamedTuple

import numpy as np
import scipy

from ...numerics.arrays import Array
from ...numerics.left_out import is_ordinary, margin, prediction_limit
from ...numerics.limits import hotelling, residual_squares
from ...numerics.svd import Axes, svd
from .projection import project

_EXPLAINED = 0.9
# In single-precision data, an exact dependence leaves this share of the sum of squares.
_NULL = 1e-12
_MOST_DOF = 1e6  # stands for infinity when the training distances are all equal
_MOST_COMPONENTS = 10
# A component must explain this share of the residual more than a random direction would.
_WORTHWHILE = 0.05
# This many rows are enough to find the main directions, however many there are.
_ENVELOPE_ROWS = 250


class Plane(NamedTuple):
    """A principal component model. `eigenvalues` are the variances of its scores."""

    center: Array
    scale: Array
    loadings: Array
    eigenvalues: Array

    def distances(self, matrix: Array) -> tuple[Array, Array]:
        """h, the squared scores over their variances, and q, the squared residuals."""
        scores, q = project(matrix, self.center, self.loadings, self.loadings, self.scale)
        return hotelling(scores, self.eigenvalues), q


def most_components(n: int, width: int) -> int:
    """The most that a class of `n` samples gets under classical limits: one for every four."""
    return max(1, min(n // 4, width - 1, _MOST_COMPONENTS))


def class_model(axes: Axes, spread: Array, count: int | None) -> tuple[Plane, Array] | None:
    """A class's plane and its (h0, q0, N_h, N_q); None if `count` components leave no residual.

    `axes` are those of the class divided by `spread`. By default, as many are used as explain 90 %.
    """
    n, width = len(axes.scores), len(spread)
    squares, total = axes.singular_values**2, axes.squares.sum()
    if count is None:
        left = total - np.cumsum(squares)
        enough = int(np.sum(left > (1 - _EXPLAINED) * total)) + 1
        count = max(1, min(enough, int(np.sum(left > _NULL * total))))
    if len(squares) < count or squares[count - 1] <= _NULL * total:
        return None
    plane = Plane(axes.center * spread, spread, axes.loadings[:count], squares[:count] / (n - 1))
    h = hotelling(axes.scores[:, :count], plane.eigenvalues)
    q = residual_squares(axes.squares, axes.scores[:, :count])
    if count < width and q.sum() <= _NULL * total:
        return None
    return plane, _moments(h, q if count < width else None)


def _moments(h: Array, q: Array | None) -> Array:
    """(h0, q0, N_h, N_q). A plane that is the whole space has no `q`."""
    if q is None:
        return np.array([h.mean(), 1, _dof(h), 0])
    return np.array([h.mean(), q.mean(), _dof(h), _dof(q)])


def full_distance(moments: Array, h: Array, q: Array) -> Array:
    """N_h h / h0 + N_q q / q0."""
    h0, q0, n_h, n_q = moments
    return np.asarray(n_h * h / h0 + n_q * q / q0)


def counts_to_try(specimens: Array, width: int) -> int:
    """The most components by default: they must leave a residual without any one specimen."""
    fewest_rows = len(specimens) - np.bincount(specimens).max()
    return int(max(1, min(fewest_rows - 2, width - 1, _MOST_COMPONENTS)))


def describing_count(q: Array, width: int) -> int:
    """The last component that takes more of the left-out residual than any direction would.

    Column k of `q` holds each row's residual after k + 1 components.
    """
    left = q.mean(axis=0, where=is_ordinary(q))
    left = left[left > 0]
    by_chance = 1 / (width - np.arange(1, len(left)))
    describes = 1 - left[1:] / left[:-1] > by_chance + _WORTHWHILE
    return int(np.flatnonzero(describes).max(initial=-1)) + 2


def left_out_moments(h: Array, q: Array, n_specimens: int, alpha: float) -> Array:
    """`_moments` of left-out distances, so widened that a share `alpha` of new members fails.

    χ² takes the moments as exact and the two distances as independent. Neither holds in a small
    class, so h0 and q0 are scaled to put its limit at the prediction limit of the full distance.
    """
    kept = is_ordinary(h) & is_ordinary(q)
    moments = _moments(h[kept], q[kept] if q[kept].any() else None)
    limit = prediction_limit(full_distance(moments, h, q)[kept], n_specimens, alpha)
    moments[:2] *= limit / chi_square_limit(moments[2:].sum(), alpha)
    return moments


def _dof(distances: Array) -> float:
    relative = distances * (len(distances) / distances.sum()) - 1
    return max(1.0, round(2 / max(float(relative @ relative) / (len(relative) - 1), 2 / _MOST_DOF)))


def chi_square_limit(dof: Array, alpha: float) -> Array:
    """The value that χ² exceeds with probability `alpha`."""
    return np.asarray(scipy.special.chdtri(dof, alpha))


def fit_envelope(matrix: Array) -> tuple[Plane, Array]:
    """A plane through autoscaled data, and the h and q beyond which a row is unlike all of it.

    Rows lie closer to a plane that was fitted to them than new rows do, so each half of the data is
    measured against the other half's plane. The limits are a margin beyond the farthest row.
    """
    n = len(matrix)
    count = max(1, min(_MOST_COMPONENTS, n // 6, matrix.shape[1] - 1))
    order = np.argsort(matrix.sum(axis=1), kind="stable")  # the given order must not matter
    floor = 1e-6 * (np.ptp(matrix, axis=0).max() or 1)
    if n > 2 * _ENVELOPE_ROWS:  # a few rows give the plane, and all the others are new to it
        plane = _loose_plane(matrix[order[:: n // _ENVELOPE_ROWS]], count, floor)
        measured = [plane.distances(matrix)]
    else:
        plane, halves = _loose_plane(matrix, count, floor), (order[::2], order[1::2])
        measured = [
            _loose_plane(matrix[one], count, floor).distances(matrix[other])
            for one, other in (halves, halves[::-1])
        ]
    return plane, np.maximum(np.hstack(measured).max(axis=1), 1e-6) * margin(n) ** 2


def _loose_plane(matrix: Array, count: int, floor: float) -> Plane:
    """The plane of autoscaled rows, in which no spread is too small to divide by."""
    center = matrix.mean(axis=0)
    rows = matrix - center
    spread = np.sqrt(np.einsum("ij,ij->j", rows, rows) / max(len(rows) - 1, 1))
    spread = np.maximum(spread, floor)
    rows /= spread
    singular, axes = svd(rows, count)[1:]
    return Plane(center, spread, axes, np.maximum(singular**2 / max(len(rows) - 1, 1), 1e-6))
