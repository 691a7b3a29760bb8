"""A cloud of points as a plane: distances within it (h) and from it (q)."""

from typing import NamedTuple

import numpy as np
import scipy

from ...numerics.arrays import Array
from ...numerics.limits import hotelling, left_out_q, residual_squares
from ...numerics.svd import Axes, svd

_EXPLAINED = 0.9
_NULL = 1e-12  # of the sum of squares: what single precision leaves of a dependence
_MOST_DOF = 1e6  # stands for infinity when the training distances are all equal
_MOST_COMPONENTS = 10


class Plane(NamedTuple):
    """A principal component model. `eigenvalues` are the variances of its scores."""

    center: Array
    scale: Array
    loadings: Array
    eigenvalues: Array

    def distances(self, matrix: Array) -> tuple[Array, Array]:
        """h, the squared scores over their variances, and q, the squared residuals."""
        rows = matrix - self.center
        rows /= self.scale
        scores = rows @ self.loadings.T
        rows -= scores @ self.loadings
        return hotelling(scores, self.eigenvalues), np.vecdot(rows, rows)


def most_components(n: int, width: int) -> int:
    """The most that a class of `n` samples gets by default: one for every four."""
    return max(1, min(n // 4, width - 1, _MOST_COMPONENTS))


def class_model(
    axes: Axes, spread: Array, count: int | None, left_out: bool
) -> tuple[Plane, Array] | None:
    """A class's plane and its (h0, q0, N_h, N_q); None if `count` components leave no residual.

    `axes` are those of the class divided by `spread`. By default, as many are used as explain 90 %.
    With `left_out`, q0 and N_q come from the residual that each row has in a model fitted without
    it.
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
    if count == width:  # the plane is the whole space
        return plane, np.array([h.mean(), 1, _dof(h), 0])
    if q.sum() <= _NULL * total:
        return None
    if left_out:
        q = left_out_q(axes.scores[:, :count], plane.eigenvalues, q)
    return plane, np.array([h.mean(), q.mean(), _dof(h), _dof(q)])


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
    order = np.argsort(matrix.sum(axis=1), kind="stable")  # whatever the order of the rows
    halves = matrix[order[::2]], matrix[order[1::2]]
    floor = 1e-6 * (np.ptp(matrix, axis=0).max() or 1)
    measured = [
        _loose_plane(one, count, floor).distances(other) for one, other in (halves, halves[::-1])
    ]
    limits = np.maximum(np.hstack(measured).max(axis=1), 1e-6) * margin(n) ** 2
    return _loose_plane(matrix, count, floor), limits


def margin(n: int) -> float:
    """How many times farther than the farthest of `n` rows an ordinary new row may lie."""
    return 1.5 + 4 / n


def _loose_plane(matrix: Array, count: int, floor: float) -> Plane:
    """The plane of autoscaled rows, in which no spread is too small to divide by."""
    center = matrix.mean(axis=0)
    rows = matrix - center
    spread = np.sqrt(np.einsum("ij,ij->j", rows, rows) / max(len(rows) - 1, 1))
    spread = np.maximum(spread, floor)
    rows /= spread
    singular, axes = svd(rows, count)[1:]
    return Plane(center, spread, axes, np.maximum(singular**2 / max(len(rows) - 1, 1), 1e-6))
