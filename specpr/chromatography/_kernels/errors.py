"""The errors of a model's amounts."""

import numpy as np

from ...numerics.arrays import Array
from .fitting import Equations
from .model import Model

_ARTEFACT = 1e-3  # of the signal: what a detector may add in any spectral direction
_ALIKE = np.radians(3)  # spectra this close are told apart by shape alone
_MIXED = 0.15  # of the signal that two such peaks have in common: its standard deviation
_SHARED = 0.01  # the same for any two peaks, since a detector does not add their signals exactly
_TAILS = 1.5  # times the error of a fit with fixed shapes: it rests on a handful of misfits only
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


def area_errors(model: Model, errors: Array) -> Array:
    """What the `errors` of the amounts leave in the areas, which are measured signal.

    An error of shape moves signal between neighbours, but none from a peak that stands alone, and
    none between spectra that can be told apart. Where the standards have shown the shape, what the
    model leaves is no error of shape, and all of it counts.
    """
    overlaps = np.abs(model.peaks @ model.profiles.mT)
    exposed = 1 - np.einsum("rkk->rk", overlaps) / (overlaps.sum(axis=2) + 1e-300)
    reduced = errors * np.sqrt(np.clip(exposed / _EXPOSED, 0, 1))
    (count, size), energy = model.spectra.shape, np.vecdot(model.peaks, model.peaks) + 1e-300
    if size > count:
        # The signal that no spectrum fits shows how much of it each may have taken for its own.
        foreign = model.residual - model.residual @ np.linalg.pinv(model.spectra) @ model.spectra
        blur = np.sqrt(np.vecdot(foreign, foreign)) + _ARTEFACT * model.window.level
        together = np.abs(model.peaks @ model.peaks.mT) / np.sqrt(
            energy[:, None] * energy[..., None]
        )
        gram = (model.spectra @ model.spectra.T) * together**0.25 + 1e-9 * np.eye(count)
        gains = np.sqrt(np.abs(np.einsum("rkk->rk", np.linalg.inv(gram))))
        reduced = np.minimum(
            reduced, gains * np.vecdot(np.abs(model.peaks), blur[:, None]) / energy / 2
        )
    reduced[:, model.expected.measured] = _TAILS * errors[:, model.expected.measured]
    # Compounds push each other about in the column, so a mixture is not quite its standards' sum.
    alike = (model.spectra @ model.spectra.T > np.cos(_ALIKE)) & ~np.eye(count, dtype=bool)
    shared, mixed = (
        np.minimum(model.profiles, others @ model.profiles).clip(0).sum(axis=2) * model.window.step
        for others in (1 - np.eye(count), alike)
    )
    return np.asarray(np.sqrt(reduced**2 + (_SHARED * shared) ** 2 + (_MIXED * mixed) ** 2))
