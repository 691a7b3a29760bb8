"""The errors of a model's amounts."""

import numpy as np

from ...numerics.arrays import Array
from .fitting import Equations
from .model import Model

_EXPOSED = 0.25  # a peak with this share of other signal under it has the whole error of its shape


def amount_errors(model: Model, shape_variance: Array | None) -> Array:
    """The standard deviation of each amount, with all shapes free to move as far as they may.

    `shape_variance` is that of the usual shapes, where they were learned.
    """
    equations, (n_runs, count) = Equations.of(model), model.amounts.shape
    matrix, own = equations.matrix.copy(), equations.gradient.shape[2]
    if shape_variance is not None:
        precision = equations.precision
        kept = 1 / np.sqrt(1 + shape_variance.T * np.einsum("...kk->...k", precision))
        blocks = np.einsum("rkplp->rpkl", matrix.reshape(n_runs, count, own, count, own))
        blocks[:, 1:] -= precision * (1 - kept[..., None] * kept[..., None, :])
    scale = 1 / np.sqrt(np.abs(np.einsum("rii->ri", matrix)))
    inverse = np.linalg.inv(
        matrix * scale[:, None] * scale[..., None] + 1e-10 * np.eye(count * own)
    )
    return np.asarray((np.sqrt(np.abs(np.einsum("rii->ri", inverse))) * scale)[:, ::own])


def exposure(model: Model) -> Array:
    """The share of each amount's error that reaches its area.

    An error of shape moves signal between neighbours, but none from a peak that stands alone. Where
    the standards have shown the shape, what the model leaves is no error of shape, and all counts.
    """
    overlaps = np.abs(model.peaks @ model.profiles.mT)
    foreign = 1 - np.einsum("rkk->rk", overlaps) / (overlaps.sum(axis=2) + 1e-300)
    foreign[:, model.expected.measured] = 1
    return np.asarray(np.sqrt(np.clip(foreign / _EXPOSED, 0, 1)))
