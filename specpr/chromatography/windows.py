"""The data of one retention window in all runs, and what its fit starts from."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..numerics.arrays import Array, row_norms, unit_rows
from ..numerics.rank import absorbance
from ..preprocess.runs import per_au
from ._kernels.fitting import with_amounts, with_spectra
from ._kernels.model import Expected, Model, Window
from ._kernels.shapes import CENTRE, LEAN, LOG_WIDTH, peaks_of
from .compounds import BY_LOAD, Compound, by_level
from .signals import Signals
from .spans import Span
from .tracking import Tracks

_POINTS = 5  # to the narrowest peak's width, that are enough for the fit
_SPARE_FACTORS = 6  # spectral directions beyond the compounds', to show what else is there
_FAINT = 30  # times the noise
_FOOT = 0.03  # of a peak's height: the baseline is free to cut what is lower
_SAME = np.cos(np.radians(3))  # between two spectra
_COVERED = 0.03  # what is then left of the amount that it may have
_KEPT = 0.3  # of the amount that an apex or an earlier fit suggests: the least to start from
_EVIDENCE = 1.5  # independent misfits in each peak width

# Standard deviations of a usual shape about its expected value. That of the centre is in widths.
_NEIGHBOUR = np.array([0.3, 0.08, 0.12, 0.02, 0.015, 0.015])  # against the peaks beside it
_GENERAL = np.array([0, 0.5, 0.6, 0.08, 0.06, 0.15])  # all peaks of a window together
_UNLIKE = np.array([0.5, np.inf, np.inf, np.inf, 0.3])  # an apex this far off has its own shape
_SETTLED = 1e-4  # of these, and as an angle, for a compound that is not to change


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

    @property
    def inside(self) -> Array:
        """1 at the times of the window that each run has, else 0."""
        return np.floor(self.cut(np.broadcast_to(1, self.signals.noise.shape)))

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

    def absorbance(self, window: Window) -> Array:
        """Each run's top at its strongest wavelength, in AU; 1 if the units do not tell."""
        tops = window.values[np.arange(len(self.first)), window.level.argmax(axis=1)]
        one = per_au(self.signals.units)
        return np.array([absorbance(top, one) for top in self.spectra(tops)])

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
        sizes = np.array([compound.sighted_area for compound in compounds]) + 1e-300
        like = (
            np.average(shapes[:, 1:], axis=0, weights=sizes)
            if free.all()
            else shapes[~free, 1:].mean(axis=0)
        )
        apart = np.abs(shapes[:, 1:] - like) > _UNLIKE
        unlike = apart.any(axis=1) & free
        shapes[free & ~unlike, 1:], own[unlike, 1:] = like, _GENERAL[1:] / 2
        angles = [_SETTLED if c.settled else c.uncertainty if c.known else 1 for c in compounds]
        angles = angles if len(self.basis) > 1 else [_SETTLED] * len(compounds)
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
            by_level([compound.fitted_loads for compound in compounds]) * lengths[:, None],
            by_level([compound.by_load for compound in compounds], BY_LOAD),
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
    # Every run has the same say in the factors, unless it holds little but noise.
    faint = _FAINT * row_norms(signals.band_noise) * np.sqrt(length / pooling)
    scaled = bands / (row_norms(bands.reshape(len(bands), -1)) + faint)[:, None, None]
    scaled = scaled.reshape(-1, bands.shape[2])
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
        inside=frame.inside,
        basis=None if signals.signed else basis[:, :: signals.direction],
        evidence=_EVIDENCE * max((times[-1] - times[0]) / np.median(widths), 2 * len(compounds)),
    )
    apex_time, apex_width, height = (
        tracks.seen(name)[:, span.members] for name in ("time", "width", "height")
    )
    amounts = np.nan_to_num(height * apex_width)
    # An unknown that some runs do not show is nowhere much larger than its largest apex.
    most = amounts.max(axis=0) * [
        compound.origin == "apex" and not compound.settled for compound in compounds
    ]
    most *= np.isnan(apex_time).any(axis=0)
    restraint = 0 * amounts + np.where(most > 0, 2 * most, np.inf) ** -2
    # Nor does it take from a known peak with its spectrum, in a run where only that has an apex.
    spectra, times_of = frame.factors(compounds)[0], np.array([c.time for c in compounds])
    covers = ~np.isnan(apex_time) & [compound.known for compound in compounds]
    under = np.abs(times_of + shifts[:, None] - apex_time[..., None]) < 1.5 * apex_width[..., None]
    covered = (covers[..., None] & under & (spectra @ spectra.T > _SAME)).any(axis=1)
    restraint *= np.where(covered & np.isnan(apex_time), _COVERED**-2, 1)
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
        peak = peaks_of(shapes[:, k], frame.times)[0]
        body = np.maximum(peak - _FOOT * peak.max(axis=1, keepdims=True), 0)
        swallowed = signals.swallowed(frame.whole(body))
        # One channel cannot tell a clear peak's foot from the baseline any better than that did.
        doubtful = np.isnan(apex_time[:, [k]]) | (len(basis) > 1)
        expected.swallowed[:, k] = frame.cut(swallowed) * doubtful
    return frame, started(Model(window, expected, expected.spectra, usual, shapes, amounts))


def started(model: Model) -> Model:
    """`model` with the spectra and amounts that suit its peaks by plain least squares."""
    window = model.window
    rough = (0.02 * window.level.max(axis=1)) ** 2 + window.noise_level**2
    whitening = np.eye(model.spectra.shape[1]) / rough[:, None, None]
    if model.expected.free.any():
        # A first guess may be far below zero, and the bound would hold it there.
        plain = with_amounts(replace(model, window=replace(window, basis=None)), whitening)
        # A poor first spectrum gets no amount, and would then have nothing to improve on.
        amounts = np.maximum(plain.amounts, _KEPT * model.amounts * model.expected.free)
        plain = with_spectra(plain.with_linear(plain.spectra, amounts), whitening)
        sound = (
            np.ones(len(plain.spectra), bool)
            if window.basis is None
            else (plain.spectra @ window.basis).sum(axis=1) > 0
        )
        model = model.with_linear(
            np.where(sound[:, None], plain.spectra, model.spectra), plain.amounts * sound
        )
    return with_amounts(model, whitening)
