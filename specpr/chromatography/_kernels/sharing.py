"""From a fitted model to measured signal: each compound's share of a window, and its errors.

The model only decides how the signal is shared. What it leaves goes to the compounds that elute
there and have its spectrum, so a peak that stands alone gets its whole area whatever its shape.
"""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array
from .model import Model
from .shapes import CENTRE

# A peak may claim signal beyond its shape: a share of its height, fading over so many widths.
_CLAIM, _FRONT, _BACK = 0.02, 0.5, 1.0
_BODY, _MISSHAPEN = 3, 5
_ALIKE = 0.05  # radians: spectra closer than this cannot tell whose a residual is
_INTEGRATION = 0.004  # of an area: where a tail ends and the baseline begins is never sure
_BASELINE = 0.5  # of the baseline's crookedness, that is taken as its error under a peak


class Shares(NamedTuple):
    """On `(run, compound)`, as areas on spectra of length 1.

    `noise` is the standard deviation of an area on a bare baseline, and `error` that from the
    baseline and the integration. `foreign` is the angle by which the signal under a peak has
    another spectrum than the model's, and `foreign_error` the angle that chance would give.
    """

    profiles: Array
    areas: Array
    noise: Array
    error: Array
    foreign: Array
    foreign_error: Array


def shared_profiles(model: Model) -> Array:
    """The profiles, with the residual shared among them by generalised least squares."""
    window = model.window
    away = (window.times - model.shapes[..., CENTRE, None]) / model.widths[..., None]
    heights = model.profiles.max(axis=2, keepdims=True)
    misfit = np.abs(model.spectra @ model.residual.mT)
    misfit = np.vecdot(misfit, model.peaks) / (model.peaks.sum(axis=2) + 1e-300)
    feet = _CLAIM * heights + _MISSHAPEN * np.minimum(misfit[..., None], heights / _MISSHAPEN)
    feet = feet * np.exp(-np.abs(away) / np.where(away > 0, _BACK, _FRONT))
    claims = (_BODY * np.abs(model.profiles) + feet).mT
    seen = model.spectra @ model.whitening * (len(window.times) / window.evidence)
    system = (seen @ model.spectra.T)[:, None] * claims[..., None] * claims[..., None, :]
    diagonal = np.einsum("...ii->...i", system)
    diagonal += 1 + _ALIKE**2 * diagonal
    right = (model.residual @ seen.mT * claims)[..., None]
    extra = np.linalg.solve(system, right)[..., 0] * claims
    return np.asarray((model.profiles + extra.mT) * window.inside[:, None])


def share(model: Model) -> Shares:
    """Each compound's measured signal, and what limits its accuracy."""
    window, profiles = model.window, shared_profiles(model)
    areas = profiles.sum(axis=2) * window.step
    energy = np.vecdot(model.peaks, model.peaks) + 1e-300
    along = np.vecdot(model.spectra @ window.noise, model.spectra)
    # A faint peak is integrated, on a baseline that is itself drawn through noise.
    noise = 2 * np.sqrt(along / energy)
    under = np.vecdot(model.peaks, window.baseline_error[:, None]) / energy
    baseline = _BASELINE * under / np.sqrt(min(model.spectra.shape[1], 4))
    error = np.hypot(baseline, _INTEGRATION * areas)

    left = window.values - profiles.mT @ model.spectra
    found = model.peaks @ left / energy[..., None]
    found -= np.vecdot(found, model.spectra)[..., None] * model.spectra
    length = np.sqrt(np.vecdot(found, found))
    # Chance is what the rest of the residual, which has another course in time, would give.
    direction = found / (length[..., None] + 1e-300)
    course = direction @ left.mT - length[..., None] * model.peaks
    near = np.abs(window.times - model.shapes[..., CENTRE, None]) < 2 * model.widths[..., None]
    spread = np.sqrt((course**2 * near).sum(axis=2) / 4 / energy)
    chance = np.sqrt(spread**2 + under**2 + np.einsum("rff->r", window.noise)[:, None] / energy)
    scale = np.maximum(np.abs(areas), 1e-3 * chance + 1e-100)
    return Shares(profiles, areas, noise, error, length / scale, chance / scale)
