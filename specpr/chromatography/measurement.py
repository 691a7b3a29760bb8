"""Every compound of a study, measured in every run: areas, ranges and the figures of its peak."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from ..core.parallel import serial_blas
from ..core.parallel import track as progress
from ..numerics.arrays import Array
from ..numerics.traces import detection_trace
from ._kernels.figures import Figures, figures_of
from ._kernels.model import Model, Window
from ._kernels.shapes import CENTRE
from ._kernels.sharing import share
from .compounds import Compound
from .estimates import COVERAGE, Estimate, estimates
from .resolution import resolve_window
from .signals import Signals
from .spans import spans
from .tracking import Tracks
from .windows import Frame, first_model

DETECTED = 3.3  # standard deviations from which an area is more than noise, as in ICH Q2

_LEAST_SHARE = 2e-3  # of a window's signal: a detector can add less than this by itself
_NARROWEST = 0.3  # of what a flat spectrum shows in the mean: the least that another is taken to
_FINE = 40  # places in a peak's width at which its figures are read
_NEIGHBOUR = 2.5  # widths from a window, within which a peak has a share of it
_SATURATED = 0.1  # of its height: a peak that is this high in saturated scans is spoiled by them


class Reading(NamedTuple):
    """One compound in each run. Areas are at its strongest wavelength.

    `area` is the estimate whether or not the compound is `found`, and `noise` its standard
    deviation on a bare baseline. `profiles` begin at each run's scan `first`. `due` is the
    retention time that the run's alignment gives, and
    `lost` the share of the fitted peak beyond the ends of the run. The rest is as in `Shares` and
    `Estimate`.
    """

    compound: Compound
    area: Array
    low: Array
    high: Array
    odd: Array
    noise: Array
    found: Array
    has_apex: Array
    shapes: Array
    due: Array
    foreign: Array
    foreign_error: Array
    unexplained: Array
    trust: Array
    saturated: Array
    lost: Array
    figures: Figures
    first: Array
    profiles: Array
    swallowed: Array | None


def measure_all(
    signals: Signals, tracks: Tracks, only: Array | None = None, least_share: float = _LEAST_SHARE
) -> Iterator[tuple[int | None, Reading]]:
    """The readings, each with its compound's number in `tracks`; None for a hidden compound.

    With `only`, just the windows that report those compounds are fitted. A hidden compound must
    show a foreign signal of the `least_share` of its window.
    """
    windows = [
        s for s in spans(tracks) if only is None or np.isin(s.members[s.reported], only).any()
    ]
    with serial_blas():
        fitted = []
        for span in progress(windows, len(windows), "Fitting"):
            frame, model = first_model(span, tracks, signals)
            window = resolve_window(
                frame,
                model,
                [tracks.compounds[k] for k in span.members],
                least_share if span.complete else np.inf,
            )
            # The copy has none of the working arrays, which all windows together could not hold.
            fitted.append((frame, replace(model.window), list(estimates(window, span, tracks))))
        # Every window shares its signal by the same peaks, so that none is lost or counted twice.
        every = [(number, each) for number, (_, _, own) in enumerate(fitted) for each in own]
        centres, widths = np.reshape(
            [[e.compound.time, e.compound.width] for _, e in every], (-1, 2)
        ).T
        for number, (frame, data, own) in enumerate(fitted):
            near = np.abs(centres - np.clip(centres, *data.times[[0, -1]])) < _NEIGHBOUR * widths
            guests = [every[k][1] for k in np.flatnonzero(near) if every[k][0] != number]
            if own:
                yield from _readings(frame, data, own, guests)


def _readings(
    frame: Frame, data: Window, own: list[Estimate], guests: list[Estimate]
) -> Iterator[tuple[int | None, Reading]]:
    signals, times, compounds = frame.signals, data.times, [each.compound for each in own + guests]
    spectra, lengths = frame.factors(compounds)
    shapes = np.stack([each.shapes for each in own + guests], axis=1)
    shapes[..., CENTRE] -= frame.late[:, None]
    amounts = np.column_stack([each.amount * each.kept for each in own + guests]) * lengths
    expected = frame.expected(compounds, 0 * amounts, 0 * amounts, np.zeros((1, 1, 1)))
    restored = [
        frame.cut(e.swallowed) if e.swallowed is not None else 0 * data.inside for e in own + guests
    ]
    data = replace(
        data, values=data.values + np.stack(restored, axis=2) @ (spectra * lengths[:, None])
    )
    model = Model(data, expected, spectra, expected.shapes, shapes, amounts)
    # The clutter is that of the mean over the bands, in which a narrow spectrum hardly shows.
    shown = np.abs(detection_trace(spectra @ frame.basis / signals.weights, signals.weights))
    faintest = _NARROWEST / np.linalg.norm(signals.weights)
    clutter = frame.cut(signals.clutter)[:, None] / np.maximum(shown, faintest)[:, None]
    shares, peaks = share(model, clutter), model.peaks
    forms = peaks / (peaks.max(axis=2, keepdims=True) + 1e-300)
    saturated = (forms * frame.cut(signals.saturated)[:, None]).max(axis=2) > _SATURATED
    lost = np.clip(1 - np.vecdot(peaks, data.inside[:, None]) / (peaks.sum(axis=2) + 1e-300), 0, 1)

    # The running total is interpolated, so the scans hold the very area of the pooled points.
    step, scan = model.window.step, signals.time.step
    edges = np.append(times, times[-1] + step) - step / 2
    trust, matched = (
        np.column_stack([getattr(each, name) for each in own])[..., None]
        for name in ("trust", "matched")
    )
    measured = shares.profiles[:, : len(own)] / lengths[: len(own), None]
    measured += trust * (matched * (peaks * data.inside[:, None])[:, : len(own)] - measured)
    totals = np.cumsum(np.pad(measured, ((0, 0), (0, 0), (1, 0))), axis=2) * step
    total = scipy.interpolate.CubicSpline(edges, totals, axis=2)

    def at(places: Array) -> Array:
        ends = (total(np.clip(places + side * scan / 2, edges[0], edges[-1])) for side in (1, -1))
        return np.asarray(np.subtract(*ends) / scan)

    scans = edges[0] + scan * (np.arange(round((edges[-1] - edges[0]) / scan)) + 0.5)
    first = np.round(signals.time.scans(scans[0] + frame.late)).astype(int)
    narrowest = min(each.compound.width for each in own)
    fine = np.arange(scans[0], scans[-1], max(narrowest / _FINE, step / 8))
    profiles, figures = at(scans).astype(np.float32), figures_of(at(fine), fine)
    for k, each in enumerate(own):
        noise, error = (values[:, k] / lengths[k] for values in (shares.noise, shares.error))
        skimmed, feet = (values[:, k] / lengths[k] for values in (shares.skimmed, shares.feet))
        area, left = totals[:, k, -1], np.sqrt(1 - each.trust)
        error = np.maximum(np.hypot(each.error, error), noise) * left
        least = np.maximum(DETECTED * noise, COVERAGE * error * each.compound.known)
        yield (
            each.number,
            Reading(
                compound=each.compound,
                area=np.maximum(area, 0),
                low=np.maximum(
                    area - feet * left - np.hypot(COVERAGE * error, each.below * left), 0
                ),
                high=np.maximum(area, 0)
                + each.amount * (1 - each.kept)
                + skimmed * left
                + np.hypot(COVERAGE * error, each.above * left),
                odd=shares.odd[:, k] / lengths[k],
                noise=noise,
                found=area > np.where(each.has_apex, noise, least),
                has_apex=each.has_apex,
                shapes=each.shapes,
                due=each.expected[:, CENTRE],
                foreign=shares.foreign[:, k],
                foreign_error=shares.foreign_error[:, k],
                unexplained=each.unexplained,
                trust=each.trust,
                saturated=saturated[:, k],
                lost=lost[:, k],
                figures=figures.of_compound(k, frame.late),
                first=first,
                profiles=profiles[:, k],
                swallowed=each.swallowed,
            ),
        )
