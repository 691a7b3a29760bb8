"""Ridge regressions that turn one instrument's spectra into another's.

They predict the difference between the instruments, so what few samples cannot show stays as it was
measured, and the strongest ridge leaves a plain offset.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

from ...numerics.arrays import Array, row_blocks

# The ridges to try, as shares of the sum of squares.
_RIDGES = (np.inf, 1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-9)


class Candidate(NamedTuple):
    """A ridge, the degrees of freedom that it leaves, and the rows as mapped without themselves."""

    ridge: float
    freedom: float
    left_out: Array


class Regression:
    """The differences `first - second` on `second`: all columns at once, or each on its `window`.

    `windows` is (columns, the neighbours of each).
    """

    def __init__(self, first: Array, second: Array, windows: Array | None = None) -> None:
        self._first, self._windows = first, windows
        self.center, self.offset = second.mean(axis=0), (first - second).mean(axis=0)
        centred, self._gaps = second - self.center, first - second - self.offset
        inputs = centred[None] if windows is None else centred[:, windows].swapaxes(0, 1)
        outputs = self._gaps[None] if windows is None else self._gaps.T[:, :, None]
        self._left, self._singular, self._right = np.linalg.svd(inputs, full_matrices=False)
        self._along = self._left.mT @ outputs

    def _inverses(self, ridge: float) -> Array:
        """s / (s² + λ) for each singular value s."""
        squares = self._singular**2
        total = squares.sum(axis=1, keepdims=True)
        return np.asarray(self._singular / (squares + ridge * np.where(total > 0, total, 1)))

    def candidates(self) -> Iterator[Candidate]:
        """Each ridge. A row's left-out residual is its own over 1 - its leverage."""
        for ridge in _RIDGES:
            shares = self._singular * self._inverses(ridge)
            fitted = self._left @ (shares[:, :, None] * self._along)
            leverage = 1 / len(self._gaps) + self._left**2 @ shares[:, :, None]
            fitted, leverage = (
                each[0] if self._windows is None else each[:, :, 0].T for each in (fitted, leverage)
            )
            left_out = self._first - (self._gaps - fitted) / (1 - leverage)
            yield Candidate(ridge, float(leverage.mean()), left_out)

    def solution(self, ridge: float) -> dict[str, Array]:
        """The arguments of `standardized`."""
        effects = self._inverses(ridge)[:, :, None] * self._along
        shared = {"second_center": self.center, "offset": self.offset}
        if self._windows is None:
            return shared | {"directions": self._right[0], "effects": effects[0]}
        return shared | {"windows": self._windows, "effects": (self._right.mT @ effects)[:, :, 0]}


def standardized(
    matrix: Array,
    second_center: Array,
    offset: Array,
    effects: Array,
    directions: Array | None = None,
    windows: Array | None = None,
) -> Array:
    """The rows of the second instrument as the first would have measured them."""
    if windows is not None:
        starts = np.arange(0, windows.size + 1, windows.shape[1])
        banded = scipy.sparse.csr_array((effects.ravel(), windows.ravel(), starts))
    result, mapped_center = np.empty(matrix.shape), second_center + offset
    for block in row_blocks(*matrix.shape):
        rows = np.subtract(matrix[block], second_center, out=result[block])
        rows += (banded @ rows.T).T if directions is None else rows @ directions.T @ effects
        rows += mapped_center
    return result


def windows_along(labels: Array, width: int) -> Array:
    """For each label the positions of the `width` around it, moved inwards at the ends."""
    order = labels.argsort()
    starts = np.clip(order.argsort() - width // 2, 0, len(labels) - width)
    return np.asarray(order[starts[:, None] + np.arange(width)])
