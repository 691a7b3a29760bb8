"""The amount of a known compound inside an extract that no model resolves.

A high-pass filter along time leaves the sharp part of each peak. What the known peak's course does
not explain then shows the spectra of everything around it, and the compound is measured in the
spectral directions that these leave free. What elutes exactly with it shows no spectrum of its own,
and is taken to be like the other peaks of its run. No neighbour needs a shape or a count.
"""

import numpy as np
import scipy

from ...numerics.arrays import Array
from .model import Model
from .shapes import CENTRE

_SHARP = 0.4  # widths: the filter removes what is smoother than this
AROUND = 3.0  # widths on each side that show the surroundings
_FREEDOM = 8  # independent looks at the surroundings that are left once their spectra are known
_KINDRED = 0.02  # of the surroundings' signal: the weight of the spectra from the rest of the run
_CAUTION = 2  # times the true variance, that this weight makes of it
_ARTEFACT = 1.5e-3  # of the compound's own signal, in any spectral direction
_NOISY = 5  # times the error that white noise makes: what it may look like with so few points
_LEEWAY = 0.15  # widths: the standard deviation of the peak's place
_PLACES = np.linspace(-2, 2, 17)[:, None]  # that are tried, in those standard deviations
# The logs of the widths that are tried, over that in the standards, and how common each is. Another
# solvent or an older column changes the width, and the filter is twice as sensitive to that.
_WIDTHS = np.array([-0.15, -0.1, -0.06, -0.03, 0, 0.03, 0.06, 0.1, 0.15, 0.22])
_COMMON = np.array([1, 2, 4, 10, 60, 10, 6, 4, 2, 1])


def _courses(model: Model, k: int, width: float) -> Array:
    """Compound k's peak on `(run, trial, time)`, at each place and width that is tried."""
    times, centres = model.window.times, model.shapes[:, k, CENTRE]
    late, wider = _LEEWAY * width * _PLACES[..., None], np.exp(_WIDTHS)[:, None]
    moved = np.median(centres) + (times - np.median(centres) - late) / wider
    spline = scipy.interpolate.CubicSpline(times, model.peaks[:, k], axis=1)
    courses = spline(np.clip(moved, times[0], times[-1])) / wider
    return np.reshape(courses, (len(centres), -1, len(times)))


def matched_amounts(
    model: Model, k: int, bands: Array, noise: Array, spectrum: Array, kindred: Array
) -> tuple[Array, Array, Array]:
    """The amounts of a model's compound `k`, their errors, and the extract's part in these.

    The signal is `bands` on `(run, time, band)`, with the `noise` of each band. The compound's
    `spectrum` on these has length 1, and `kindred` is the cross product of the run's other spectra,
    with a trace of 1. Its peak is tried at places and widths around those in the
    `model`, and each counts by how small it leaves the determinant of the rest.
    """
    times, step, width = model.window.times, model.window.step, float(np.median(model.widths[:, k]))
    near = (np.abs(times - model.shapes[:, [k], CENTRE]) < AROUND * width) & (
        model.window.inside > 0
    )
    near &= np.minimum(times - times[0], times[-1] - times) > 2 * _SHARP * width
    sharpen = np.eye(len(times))
    sharpen -= scipy.ndimage.gaussian_filter1d(
        sharpen, _SHARP * width / step, axis=0, mode="nearest"
    )
    values = sharpen @ bands * near[..., None]
    courses = _courses(model, k, width) @ sharpen.T * near[:, None]
    lengths = np.sqrt(np.vecdot(courses, courses)) + 1e-100
    found = courses @ values / lengths[..., None]
    floor = (
        _FREEDOM * noise**2
        + (_ARTEFACT * model.amounts[:, [k]] * lengths.mean(axis=1, keepdims=True)) ** 2
    )
    rest = values - (model.profiles[:, k] @ sharpen.T * near)[..., None] * spectrum
    kindred = kindred * _KINDRED * (rest**2).sum(axis=(1, 2), keepdims=True)
    inverse = np.linalg.inv(values.mT @ values + kindred + floor[..., None] * np.eye(len(spectrum)))
    # The determinant after an amount a is taken out is (1 - a along)² + a² left times that before.
    along = np.vecdot(found, (inverse @ spectrum)[:, None])
    left = (inverse @ spectrum @ spectrum)[:, None] * np.maximum(
        1 - np.vecdot(found @ inverse, found), 1e-12
    )
    curvature = along**2 + left
    amounts, determinant = along / curvature / lengths, left / curvature
    variances = determinant / (_FREEDOM * curvature * lengths**2)
    prior = (np.log(_COMMON) - _PLACES**2 / 2).ravel()
    weights = scipy.special.softmax(prior - _FREEDOM / 2 * np.log(determinant), axis=1)
    mean = np.vecdot(weights, amounts)
    clutter = np.vecdot(weights, variances) / _CAUTION
    variance = clutter + np.vecdot(weights, (amounts - mean[:, None]) ** 2) / _CAUTION
    quiet = _NOISY**2 * (noise**2 @ spectrum**2) / lengths.mean(axis=1) ** 2
    return mean, np.sqrt(variance), np.sqrt(np.maximum(clutter - quiet, 0))
