"""Evidence of a compound that has no apex of its own.

A real detector is not bilinear to within its noise, and no shape fits a real peak exactly. So a
residual counts only for what neither of them can explain: a peak-shaped signal, with a spectrum
that the compounds already there do not have.
"""

import numpy as np
import scipy

from ...numerics.arrays import Array
from ...numerics.detector import ARTEFACT, SKEW, curvature
from .model import Model
from .shapes import CENTRE, LOG_WIDTH, peaks_of

_SHAPE_ERROR = 0.3  # of a peak's height: what its misfit may leave in its own spectrum
_NOISE_MARGIN = 5  # standard deviations that noise is allowed in each spectral direction
_STEP = 3e-3  # of a peak: the baseline is not quite the same behind it
_NARROW = 0.35  # of the usual width: a narrow peak may ride on a broad one
_NOISIEST = 0.03  # of the signal: noise that grows with it is no larger than this
_SPECTRUM = 0.02  # radians: a spectrum that is twice this far off betrays a compound by itself
_LEAST_HEIGHT = 60  # times the noise: a lower foreign signal is not worth a compound
_CANDIDATES = 4  # places tried in each peak width


def evidence(model: Model, absorbance: Array, least_share: float) -> tuple[Array, Array, Array]:
    """Shapes along the window, and in each run their evidence and the spectrum found there.

    Evidence above 1 is more than noise, baseline and detector can make. A foreign signal under the
    `least_share` of the window's top has none. `absorbance` is that top in each run, in AU.
    """
    window, residual = model.window, model.residual
    heights, times = model.profiles.max(axis=2), model.window.times
    typical = model.usual[heights.max(axis=0).argmax()]
    width = min(np.exp(typical[1]), np.median(np.exp(model.usual[:, 1])))
    centres = np.arange(times[0] + width / 2, times[-1] - width / 4, width / _CANDIDATES)
    shapes = np.tile([0, np.log(width), *typical[2:]], (len(centres), 1))
    shapes[:, CENTRE] = centres
    if _NARROW * width > 2 * window.step:
        shapes = np.vstack(
            [shapes, shapes + np.log(_NARROW) * (np.arange(len(typical)) == LOG_WIDTH)]
        )
    candidates = peaks_of(shapes, times)[0]

    # Only what the compounds' spectra do not span is looked at.
    sized = model.spectra * (_SHAPE_ERROR * heights)[..., None]
    faint = ARTEFACT * heights.max(axis=1) + window.noise_level
    spanned = sized.mT @ sized / faint[:, None, None] ** 2 + np.eye(sized.shape[2])
    strength, axes = np.linalg.eigh(spanned)
    foreign = residual @ (axes / np.sqrt(strength)[:, None]) @ axes.mT

    # The errors that have a known course in time: a spectrum that is a little off, a curved
    # response, the time that a scan takes, and the baseline.
    level = window.level / np.maximum(window.level.max(axis=1, keepdims=True), 1e-300)
    passed = np.cumsum(level, axis=1) / (level.sum(axis=1, keepdims=True) + 1e-100)
    ramp = np.linspace(-1, 1, len(times))
    courses = [
        model.profiles * (2 * _SPECTRUM * model.expected.free[:, None]),
        model.profiles * (level * curvature(absorbance)[:, None])[:, None],
        model.slopes[:, :, 1 + CENTRE] * SKEW * model.widths[..., None],
        (_STEP * window.level.max(axis=1, keepdims=True) * passed)[:, None],
        window.baseline_error[:, None] * np.array([0 * ramp + 1, ramp]),
    ]
    rough = np.diff(np.pad(foreign, ((0, 0), (2, 2), (0, 0)), "reflect"), 4, axis=1)
    rough = scipy.ndimage.uniform_filter1d((rough**2).mean(axis=2), 5, axis=1) / scipy.special.comb(
        8, 4
    )
    noise = np.maximum(
        window.noise_level[:, None] ** 2,
        np.minimum(rough, (_NOISIEST * window.level) ** 2 / foreign.shape[2]),
    )
    points = width / window.step
    variance = noise * (_NOISE_MARGIN + np.sqrt(foreign.shape[2])) ** 2
    variance += points * ARTEFACT**2 * level * window.level.max(axis=1, keepdims=True) ** 2
    variance += points * (window.baseline_error) ** 2
    scale = window.inside / np.sqrt(variance)
    known = np.concatenate(courses, axis=1) * scale[:, None]
    probes = candidates * scale[:, None]
    gram = known @ known.mT + np.eye(known.shape[1])
    cleared = probes - probes @ known.mT @ np.linalg.solve(gram, known)
    precision = np.maximum(np.vecdot(cleared, probes), 1e-300)
    found = cleared @ (foreign * scale[..., None])
    length = np.sqrt(np.vecdot(found, found))
    least = np.maximum(least_share * window.level.max(axis=1), _LEAST_HEIGHT * window.noise_level)
    worthwhile = length / precision / width > least[:, None]
    return shapes, worthwhile * length / np.sqrt(precision), found / precision[..., None]
