"""Cut a study into retention windows, each small enough for one fit over all runs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..numerics.arrays import Array, row_norms, unit_rows
from ..numerics.detector import LIBRARY_ERROR
from ._kernels.fitting import with_amounts, with_spectra
from ._kernels.model import Expected, Model, Window
from ._kernels.shapes import CENTRE, LEAN, LOG_WIDTH, peaks_of
from .compounds import Compound, by_level
from .signals import Signals
from .tracking import Tracks

_MOST = 6  # compounds that a window reports; a longer row is cut at its widest gaps
# A peak matters to a neighbour within so many widths, and so many more for each tenfold in height.
_FRONT, _BACK = (1.7, 0.2), (1.9, 0.6)
_GUESTS = 4  # neighbours that are fitted with them, the nearest and highest
_TRACE = 0.03  # a known compound is looked for at this share of its greatest height
_MARGINS = (2.0, 3.0)  # widths of signal that a window holds before and after a peak, at least
_POINTS = 6  # to the narrowest peak's width, that are enough for the fit
_SPARE_FACTORS = 6  # spectral directions beyond the compounds', to show what else is there
_EVIDENCE = 1.5  # independent misfits in each peak width

# Standard deviations of a usual shape about its expected value. That of the centre is in widths.
_NEIGHBOUR = np.array([0.3, 0.08, 0.12, 0.02, 0.015, 0.015])  # against the peaks beside it
_GENERAL = np.array([0, 0.5, 0.8, 0.12, 0.12, 0.2])  # all peaks of a window together
_SETTLED = 1e-4  # of these, and as an angle, for a compound that is not to change


@dataclass(frozen=True)
class Span:
    """A window from `start` to `end`, with its `members` among the compounds.

    It reports those that elute within `own`. The others only stand in for their flanks.
    """

    members: Array
    reported: Array
    start: float
    end: float
    own: tuple[float, float]


def spans(tracks: Tracks) -> list[Span]:
    """The windows that cover all compounds, in order of retention."""
    compounds, top = tracks.compounds, np.fmax.reduce
    if not compounds:
        return []
    time = np.array([compound.time for compound in compounds])
    width = np.array(
        [np.exp(c.shape[LOG_WIDTH] + c.by_load[:, LOG_WIDTH].max()) for c in compounds]
    )
    seen = tracks.seen("time") - tracks.shift
    first, last = np.fmin(time, np.fmin.reduce(seen)), np.fmax(time, top(seen))
    height = np.nan_to_num(top(tracks.seen("height"))) + 1e-300
    least = height * np.where([compound.known for compound in compounds], _TRACE, 1)
    decades = np.clip(np.log10(height[:, None]) - np.log10(least), 0, 3)
    ahead = first[:, None] - width[:, None] * (_FRONT[0] + _FRONT[1] * decades)
    behind = last[:, None] + width[:, None] * (_BACK[0] + _BACK[1] * decades)
    touches = (ahead < last + width) & (behind > first - width)  # [j, k]: j matters to k
    between = (behind + ahead.T) / 2  # [j, k]: where j ends and the later k begins
    ending, beginning = np.maximum(between, behind), np.minimum(between, ahead.T)
    starts = np.fmin(
        first - _MARGINS[0] * width, np.fmin.reduce(tracks.seen("start") - tracks.shift)
    )
    ends = np.fmax(last + _MARGINS[1] * width, top(tracks.seen("end") - tracks.shift))

    order = np.argsort(time)
    gaps = np.diff(time[order]) / (width[order][1:] + width[order][:-1])
    joined = (touches | touches.T)[order[:-1], order[1:]]
    cuts = [0, *(np.flatnonzero(~joined) + 1), len(order)]
    pending, groups = list(pairwise(cuts)), []
    while pending:
        a, b = pending.pop()
        if b - a <= _MOST:
            groups.append((a, b))
        else:
            cut = a + 2 + int(gaps[a + 1 : b - 2].argmax())
            pending += [(a, cut), (cut, b)]
    borders = np.concatenate([[-np.inf], (time[order][1:] + time[order][:-1]) / 2, [np.inf]])
    found = []
    for a, b in sorted(groups):
        core = order[a:b]
        inner = (first - width)[core].min(), (last + width)[core].max()
        guests = touches[:, core].any(axis=1) | ((time > inner[0]) & (time < inner[1]))
        guests[core] = False
        distance = np.abs(time[:, None] - time[core]).min(axis=1) / width
        member = np.isin(np.arange(len(time)), core)
        member[
            np.flatnonzero(guests)[np.argsort((distance - np.log(height))[guests])[:_GUESTS]]
        ] = True
        # A neighbour is fitted to just beyond its apex, short of the peak that follows it.
        inner = (
            min(inner[0], (first - width / 3)[member].min()),
            max(inner[1], (last + width / 3)[member].max()),
        )
        # A window ends where the next peak outside it begins.
        one, other = np.flatnonzero(member)[time[member].argsort()[[0, -1]]]
        before = ending[~member & (time < time[one]), one].max(initial=-np.inf)
        after = beginning[other, ~member & (time > time[other])].min(initial=np.inf)
        start = min(max(starts[core].min(), before), inner[0])
        end = max(min(ends[core].max(), after), inner[1])
        members = np.flatnonzero(member)
        found.append(Span(members, np.isin(members, core), start, end, (borders[a], borders[b])))
    return found


@dataclass(frozen=True)
class Frame:
    """How a window's arrays lie in the study.

    A run's window begins at its point `first`, is `late` by so much time, and has `pooling` points
    in each of its own. The rows of `basis` are the factors, on the weighted bands.
    """

    signals: Signals
    first: Array
    late: Array
    pooling: int
    times: Array
    basis: Array

    def cut(self, values: Array) -> Array:
        """The window's part of an array on `(run, point, ...)`; 0 beyond the ends of the run."""
        points = self.first[:, None] + np.arange(len(self.times) * self.pooling)
        inside = (points >= 0) & (points < values.shape[1])
        part = values[np.arange(len(values))[:, None], np.where(inside, points, 0)].astype(float)
        part[~inside] = 0
        return np.asarray(part.reshape(len(part), -1, self.pooling, *part.shape[2:]).mean(axis=2))

    def whole(self, values: Array) -> Array:
        """Values on `(run, time)` of the window, at every point of the runs."""
        times = self.signals.times
        return np.array(
            [
                np.interp(times - late, self.times, row, 0, 0)
                for late, row in zip(self.late, values, strict=True)
            ]
        )

    def factors(self, compounds: list[Compound]) -> tuple[Array, Array]:
        """The compounds' spectra on the factors at length 1, and the length at a maximum of 1."""
        bands = self.signals.on_bands(np.array([compound.spectrum for compound in compounds]))
        return unit_rows(bands @ self.basis.T), np.maximum(row_norms(bands), 1e-300)

    def spectra(self, factors: Array) -> Array:
        """Spectra on the factors, at every wavelength."""
        return self.signals.on_wavelengths(factors @ self.basis)

    def expected(
        self, compounds: list[Compound], shifts: Array, restraint: Array, swallowed: Array
    ) -> Expected:
        """What the fit may assume of `compounds` that are `shifts` late in each run."""
        spectra, lengths = self.factors(compounds)
        shapes = np.array([compound.shape for compound in compounds])
        free = np.array([not compound.settled for compound in compounds])
        own = np.where(free[:, None], _NEIGHBOUR, _SETTLED * _NEIGHBOUR)
        own[:, CENTRE] *= np.exp(shapes[:, LOG_WIDTH]) * [
            3 if c.origin != "apex" else 1 for c in compounds
        ]
        # Peaks that elute together have much the same shape, so settled ones stand for the rest.
        sizes = (
            np.array([compound.loads[0] * (compound.origin == "apex") for compound in compounds])
            + 1e-300
        )
        like = (
            np.average(shapes[:, 1:], axis=0, weights=sizes)
            if free.all()
            else shapes[~free, 1:].mean(axis=0)
        )
        shapes[free, 1:] = like
        angles = [_SETTLED if c.settled else LIBRARY_ERROR / 3 if c.known else 1 for c in compounds]
        loads, by_load = by_level(compounds)
        common = _GENERAL if free.all() else _GENERAL / 5
        return Expected(
            shapes,
            own,
            common,
            free,
            spectra,
            np.array(angles),
            shifts,
            restraint,
            swallowed,
            loads * lengths[:, None],
            by_load,
        )


def first_model(span: Span, tracks: Tracks, signals: Signals) -> tuple[Frame, Model]:
    """The window of `span` in all runs, with peaks where the apexes suggest."""
    compounds = [tracks.compounds[k] for k in span.members]
    widths, step = np.array([compound.width for compound in compounds]), signals.step
    steepest = min(c.width * (1 - abs(c.shape[LEAN])) for c in compounds)
    pooling = max(1, int(steepest / step / _POINTS))
    length = max(4, int((span.end - span.start) / step / pooling) + 1)
    shifts = tracks.shift[:, span.members]
    late = np.round(np.median(shifts, axis=1) / step).astype(int)
    origin = int(np.floor((span.start - signals.times[0]) / step))
    times = signals.times[0] + step * (origin + pooling * np.arange(length) + (pooling - 1) / 2)
    frame = Frame(signals, origin + late, late * step, pooling, times, np.eye(len(signals.weights)))

    bands = frame.cut(signals.signal) * signals.weights
    scaled = (bands / (row_norms(bands.reshape(len(bands), -1))[:, None, None] + 1e-300)).reshape(
        -1, bands.shape[2]
    )
    given = frame.factors(compounds)[0] * [[c.known or c.settled] for c in compounds]
    axes = np.linalg.eigh(scaled.T @ scaled + given.T @ given)[1]
    basis = axes[:, ::-1][:, : len(compounds) + _SPARE_FACTORS].T
    frame = replace(frame, basis=basis)
    noise = (signals.band_noise * signals.weights) ** 2 / pooling
    window = Window(
        values=bands @ basis.T,
        times=times,
        noise=(basis * noise[:, None]) @ basis.T,
        baseline_error=frame.cut(signals.baseline_error),
        inside=np.floor(frame.cut(np.broadcast_to(1, signals.noise.shape))),
        basis=None if signals.signed else basis,
        evidence=_EVIDENCE * max((times[-1] - times[0]) / np.median(widths), 2 * len(compounds)),
    )
    apex_time, apex_width, height = (
        tracks.seen(name)[:, span.members] for name in ("time", "width", "height")
    )
    amounts = np.nan_to_num(height * apex_width)
    # Where an unknown shows no apex, there is hardly more of it than where it does.
    most = amounts.max(axis=0) * [
        compound.origin == "apex" and not compound.settled for compound in compounds
    ]
    restraint = np.isnan(apex_time) / np.where(most > 0, most, np.inf) ** 2
    expected = frame.expected(
        compounds, shifts - frame.late[:, None], restraint, np.zeros((*amounts.shape, length))
    )
    usual = np.array([compound.shape for compound in compounds])
    shapes = usual + expected.offsets(amounts)
    own = ~np.isnan(apex_time) & [not compound.known for compound in compounds]
    shapes[own, CENTRE], shapes[own, LOG_WIDTH] = (
        (apex_time - frame.late[:, None])[own],
        np.log(apex_width[own]),
    )
    astray = np.abs(apex_time - frame.late[:, None] - shapes[..., CENTRE]) > apex_width / 4
    shapes[astray, CENTRE] = (apex_time - frame.late[:, None])[astray]
    # The baseline is a linear filter, so what it takes of a known peak can be allowed for.
    for k in np.flatnonzero([compound.known for compound in compounds]):
        swallowed = signals.swallowed(frame.whole(peaks_of(shapes[:, k], frame.times)[0]))
        expected.swallowed[:, k] = frame.cut(swallowed)
    return frame, started(Model(window, expected, expected.spectra, usual, shapes, amounts))


def started(model: Model) -> Model:
    """`model` with the spectra and amounts that suit its peaks by plain least squares."""
    window = model.window
    rough = (0.02 * window.level.max(axis=1)) ** 2 + window.noise_level**2
    whitening = np.eye(model.spectra.shape[1]) / rough[:, None, None]
    if model.expected.free.any():
        # A first guess may be far below zero, and the bound would hold it there.
        plain = with_amounts(replace(model, window=replace(window, basis=None)), whitening)
        plain = with_spectra(plain, whitening)
        model = model.with_linear(plain.spectra, plain.amounts)
    return with_amounts(model, whitening)
