"""What the fit of a window says of each compound that it reports."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array
from ._kernels.errors import amount_errors, area_errors
from ._kernels.shapes import CENTRE, LOG_WIDTH
from .compounds import Compound
from .extracts import second_opinion
from .resolution import Resolved
from .spans import Span
from .tracking import NO_APEX, Tracks

COVERAGE = 2.0  # standard deviations on each side of a 95 % range

_NOTHING, _ALL = 1.5, 3.0  # standard deviations between which a doubtful peak comes into its own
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
    # A given spectrum has only an angle for its error, which its neighbours might fill.
    peaks = model.peaks / np.sqrt(np.vecdot(model.peaks, model.peaks) + 1e-300)[..., None]
    overlap = (peaks @ peaks.mT).mean(axis=0) * (1 - np.eye(len(tops)))
    sines = np.sqrt(np.maximum(1 - (model.spectra @ model.spectra.T) ** 2, _ALIKE**2))
    angles = np.array([c.uncertainty * (c.settled or c.known) for c in window.compounds])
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


def estimates(window: Resolved, span: Span, tracks: Tracks) -> Iterator[Estimate]:
    """Those of the compounds that `span` reports."""
    frame, model, leaks = window.frame, window.model, window.leaks
    spectra = frame.spectra(model.spectra)
    tops = np.maximum(np.abs(spectra).max(axis=1), 1e-300)
    below, above = _leaks(window, spectra, tops)
    errors = amount_errors(model, None if leaks is None else leaks.shapes)
    clear = np.clip((model.amounts / errors - _NOTHING) / (_ALL - _NOTHING), 0, 1)
    # Under a known compound with the same spectrum, it cannot be told from an error of shape.
    known = np.array([compound.known for compound in window.compounds])
    cover = ((model.spectra @ model.spectra.T > np.cos(_ALIKE)) & known) @ model.profiles
    covered = np.vecdot(cover, model.peaks) > np.vecdot(model.profiles, model.peaks)
    errors = area_errors(model, errors)
    late = frame.late[:, None, None] * (np.arange(model.usual.shape[1]) == CENTRE)
    expected = model.usual + model.expected.offsets(model.amounts) + late
    for k, (compound, source) in enumerate(zip(window.compounds, window.sources, strict=True)):
        centre, top = model.usual[k, CENTRE], tops[k]
        if not (span.owns(centre) if source is None else span.reported[source]):
            continue
        if compound.settled:
            top = 1 / frame.factors([compound])[1][0]
        else:
            angle = (
                compound.uncertainty if leaks is None or compound.known else float(leaks.angles[k])
            )
            compound = replace(
                compound, spectrum=spectra[k] / top, shape=model.usual[k], uncertainty=angle
            )
        number = None if source is None else int(span.members[source])
        has_apex = (
            np.zeros(len(late), bool) if number is None else tracks.apex[:, number] != NO_APEX
        )
        under = np.abs(window.places - centre) < _UNDER * np.exp(model.usual[k, LOG_WIDTH])
        matched, weight, least = second_opinion(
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
            kept=np.where(
                has_apex | compound.known | (has_apex.mean() >= 0.5),
                1,
                clear[:, k] * ~covered[:, k],
            ),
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
