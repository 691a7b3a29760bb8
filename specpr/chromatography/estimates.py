"""What the fit of a window says of each compound that it reports."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array
from ._kernels.errors import amount_errors, exposure
from ._kernels.matched_filter import matched_amounts
from ._kernels.shapes import CENTRE, LOG_WIDTH
from .compounds import Compound
from .resolution import Resolved
from .tracking import NO_APEX, Tracks
from .windows import Span

COVERAGE = 2.0  # standard deviations on each side of a 95 % range

_NOTHING, _ALL = 1.5, 3.0  # standard deviations between which a doubtful peak comes into its own
_SURE = 0.01  # an amount that the model gives to within this share needs no second opinion
_CLUTTER = 0.8  # of the matched filter's error, that the model has at least
_SHARPENED = 0.03  # of an amount: the matched filter is sensitive to a peak's exact shape
_UNDER = 1.5  # widths from its centre, within which something lies under a peak
_ALIKE = 0.1  # radians: spectra closer than this hide no more of each other than these do


class Estimate(NamedTuple):
    """One compound's model in each run. Amounts are areas at its strongest wavelength.

    `number` is its place in the tracks, if it has an apex anywhere. Of the fitted `amount`, the
    share `kept` is believed. `swallowed`, on `(run, point)`, is signal that the baseline took from
    it. `matched` is the amount by the matched filter, which gets the weight `trust`. `error` is a
    standard deviation, and `below` and `above` are what the spectra leave open. `expected` is the
    shape that the run's alignment and the amount give, and `unexplained` the evidence of a further
    compound under the peak.
    """

    compound: Compound
    number: int | None
    has_apex: Array
    shapes: Array
    expected: Array
    amount: Array
    kept: Array
    swallowed: Array | None
    matched: Array
    trust: Array
    error: Array
    below: Array
    above: Array
    unexplained: Array


def _leaks(window: Resolved, spectra: Array, tops: Array) -> tuple[Array, Array]:
    """How far below and above its amount each compound may be, if the spectra hold each other."""
    model, amounts = window.model, window.model.amounts
    # A settled spectrum has only an angle for its error, which its neighbours might fill.
    peaks = model.peaks / np.sqrt(np.vecdot(model.peaks, model.peaks) + 1e-300)[..., None]
    overlap = (peaks @ peaks.mT).mean(axis=0) * (1 - np.eye(len(tops)))
    sines = np.sqrt(np.maximum(1 - (model.spectra @ model.spectra.T) ** 2, _ALIKE**2))
    angles = np.array([compound.uncertainty * compound.settled for compound in window.compounds])
    high = COVERAGE * angles[:, None] * overlap / sines
    low = -high
    if window.leaks is not None:
        low, high = low + window.leaks.low, high + window.leaks.high
    below, above = amounts**2 @ low**2, amounts**2 @ high**2
    # What leaves a spectrum also changes its maximum, at which the area is taken.
    for j in np.flatnonzero((high > low).any(axis=1)):
        purer = spectra[j] - np.array([low[j], high[j]])[..., None] * spectra
        change = np.abs(purer).max(axis=2) / tops[j] - 1
        below[:, j] += amounts[:, j] ** 2 * (np.minimum(change.min(axis=0), 0) ** 2).sum()
        above[:, j] += amounts[:, j] ** 2 * (np.maximum(change.max(axis=0), 0) ** 2).sum()
    return np.sqrt(below), np.sqrt(above)


def _matched(window: Resolved, k: int, errors: Array) -> tuple[Array, Array, Array]:
    """A known compound's amounts by the matched filter, their weights, and a least model error."""
    frame, model, signals = window.frame, window.model, window.frame.signals
    amounts, weights, least = np.zeros((3, len(errors)))
    rows = np.flatnonzero(errors > _SURE * model.amounts[:, k])
    if rows.size and len(signals.weights) > 1 and window.compounds[k].origin == "standards":
        bands = frame.cut(signals.signal)[rows] * signals.weights
        others = [
            j
            for j, compound in enumerate(window.compounds)
            if compound.origin == "standards" and j != k
        ]
        bands -= model.profiles[rows][:, others].mT @ (model.spectra[others] @ frame.basis)
        noise = signals.scan_noise[rows] * signals.weights / np.sqrt(frame.pooling)
        alone = window.chosen(np.array([k])).model.of_runs(rows)
        shapes = alone.usual + alone.expected.offsets(alone.amounts)
        shapes[..., CENTRE] = alone.shapes[..., CENTRE]
        amounts[rows], error, clutter = matched_amounts(
            replace(alone, shapes=shapes), bands, noise, model.spectra[k] @ frame.basis
        )
        # What disturbs the filter disturbs the model too, though its errors may not show it.
        least[rows] = np.minimum(_CLUTTER * clutter, 5 * errors[rows])
        variance = np.maximum(errors, least)[rows] ** 2
        weights[rows] = variance / (variance + error**2 + (_SHARPENED * amounts[rows]) ** 2)
    return amounts, weights, least


def estimates(window: Resolved, span: Span, tracks: Tracks) -> Iterator[Estimate]:
    """Those of the compounds that `span` reports."""
    frame, model, leaks = window.frame, window.model, window.leaks
    spectra = frame.spectra(model.spectra)
    tops = np.maximum(np.abs(spectra).max(axis=1), 1e-300)
    below, above = _leaks(window, spectra, tops)
    errors = amount_errors(model, None if leaks is None else leaks.shapes)
    clear = np.clip((model.amounts / errors - _NOTHING) / (_ALL - _NOTHING), 0, 1)
    errors *= exposure(model)
    late = frame.late[:, None, None] * (np.arange(model.usual.shape[1]) == CENTRE)
    expected = model.usual + model.expected.offsets(model.amounts) + late
    for k, (compound, source) in enumerate(zip(window.compounds, window.sources, strict=True)):
        centre, top = model.usual[k, CENTRE], tops[k]
        if not (span.own[0] <= centre < span.own[1] if source is None else span.reported[source]):
            continue
        if compound.settled:
            top = 1 / frame.factors([compound])[1][0]
        else:
            angle = 0.0 if leaks is None else float(leaks.angles[k])
            compound = replace(
                compound, spectrum=spectra[k] / top, shape=model.usual[k], uncertainty=angle
            )
        number = None if source is None else int(span.members[source])
        has_apex = (
            np.zeros(len(late), bool) if number is None else tracks.apex[:, number] != NO_APEX
        )
        under = np.abs(window.places - centre) < _UNDER * np.exp(model.usual[k, LOG_WIDTH])
        matched, weight, least = _matched(
            window, k, np.hypot(errors[:, k], np.maximum(below, above)[:, k] / COVERAGE)
        )
        yield Estimate(
            compound=compound,
            number=number,
            has_apex=has_apex,
            shapes=(model.shapes + late)[:, k],
            expected=expected[:, k],
            amount=top * model.amounts[:, k],
            # Without an apex or a standard, a peak takes signal only as far as it is sure.
            kept=np.where(has_apex | compound.known, 1, clear[:, k]),
            swallowed=frame.whole(
                top * model.amounts[:, [k]] * model.expected.swallowed[:, k]
            ).astype(np.float32)
            if compound.known
            else None,
            matched=top * matched,
            trust=weight,
            error=top * np.maximum(errors[:, k], least),
            below=top * below[:, k],
            above=top * above[:, k],
            unexplained=np.zeros(len(late)) + (window.evidence * under).max(axis=1, initial=0),
        )
