"""A second opinion on a known compound that lies in an unresolved extract."""

from dataclasses import replace

import numpy as np

from ..numerics.arrays import Array
from ._kernels.matched_filter import AROUND, matched_amounts
from ._kernels.model import Model
from ._kernels.shapes import CENTRE
from .resolution import Resolved
from .windows import Frame

_CLEAN = 0.03  # of its own signal: a peak with less of other signal under it needs no filter,
_SURE = 0.025  # if the model gives its amount to within this share
_IN_BASELINE = 2  # times the baseline's error: the part of an extract that has gone into it
_ALIKE = 0.01  # of the largest singular value: known spectra span no weaker direction
_FOREIGN = (0.1, 0.3)  # of the misfit under a peak: the ramp over which it becomes an extract's
_CLUTTER = 3.5  # times the matched filter's error, that the model has at least
_UNDERRATED = 5  # times its own error, that the model's may be for that reason


def _surroundings(window: Resolved, known: Array, k: int) -> tuple[Frame, Model]:
    """The `known` compounds alone, on every point around compound `k` whatever else is there."""
    frame, model, signals = window.frame, window.chosen(known).model, window.frame.signals
    compound = window.compounds[k]
    reach = int((AROUND + 0.5) * compound.width / signals.step) + 2
    origin = round((compound.time - signals.times[0]) / signals.step) - reach
    times = signals.times[0] + signals.step * (origin + np.arange(2 * reach + 1))
    first = origin + np.round(frame.late / signals.step).astype(int)
    close = replace(frame, first=first, pooling=1, times=times)
    swallowed = np.zeros((len(first), 1, 1))  # the baseline is left in
    data = replace(model.window, times=times, inside=close.inside)
    return close, replace(model, window=data, expected=replace(model.expected, swallowed=swallowed))


def second_opinion(window: Resolved, k: int, errors: Array) -> tuple[Array, Array, Array]:
    """Compound k's amounts by the matched filter, their weights, and a least error for the model.

    `errors` are those that the model claims.
    """
    model, signals = window.model, window.frame.signals
    amounts, weights, least = np.zeros((3, len(errors)))
    if len(signals.weights) == 1 or window.compounds[k].origin != "standards":
        return amounts, weights, least
    known = np.flatnonzero([compound.origin == "standards" for compound in window.compounds])
    rest = model.window.values - model.profiles[:, known].mT @ model.spectra[known]
    peak, fitted = model.peaks[:, k], model.amounts[:, k]
    # What has the spectra of the known compounds is a change of their shapes, and no extract.
    foreign = rest - rest @ np.linalg.pinv(model.spectra[known], _ALIKE) @ model.spectra[known]
    extract, left = (
        np.vecdot(np.sqrt(np.vecdot(each, each)) + _IN_BASELINE * model.window.baseline_error, peak)
        / (np.vecdot(peak, peak) + 1e-100)
        for each in (foreign, rest)
    )
    needed = np.clip(np.maximum(extract / _CLEAN, errors / _SURE) / (fitted + 1e-100) - 1, 0, 1)
    needed *= np.interp(extract / (left + 1e-100), _FOREIGN, [0, 1])
    rows = np.flatnonzero(needed)
    if not rows.size:
        return amounts, weights, least

    frame, near = _surroundings(window, known, k)
    near, own = near.of_runs(rows), int(np.searchsorted(known, k))
    # The extract may have bent the fitted peak, so it gets the shape of its standards again.
    shapes, expected = near.shapes.copy(), near.usual + near.expected.offsets(near.amounts)
    shapes[:, own] = expected[:, own]
    shapes[:, own, CENTRE] = (near.shapes + expected)[:, own, CENTRE] / 2
    near, spectra, others = replace(near, shapes=shapes), near.spectra @ frame.basis, known != k
    bands = (frame.cut(signals.signal) + frame.cut(signals.beneath))[rows] * signals.weights
    bands -= near.profiles[:, others].mT @ spectra[others]
    noise = signals.scan_noise[rows] * signals.weights
    kindred = signals.spectra_beyond(rows, frame.late + frame.times[[0, -1], None])
    amounts[rows], error, clutter = matched_amounts(near, own, bands, noise, spectra[own], kindred)
    # What disturbs the filter disturbs the model too, though its errors may not show it.
    least[rows] = np.minimum(_CLUTTER * clutter, _UNDERRATED * errors[rows])
    apart = np.abs(amounts - fitted)[rows] - error
    least[rows] = np.maximum(least[rows], np.minimum(apart, extract[rows]))
    variance = np.maximum(errors, least)[rows] ** 2
    weights[rows] = variance / (variance + error**2)
    return amounts, weights * needed, least * needed
