"""The model of one retention window in many runs: signal = Σ amount × peak × spectrum.

A compound has one spectrum and one usual shape. In each run it has an amount, and a shape near the
usual one for that amount. The criterion is the determinant of each run's residual cross product
and so gives little weight to the spectral directions in
which something is left over, so neither the misfit of a large peak nor an unresolved extract pulls
a compound out of place.

Arrays are on `(run, compound, ...)`. Spectra have length 1 on the window's few factors.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...numerics.arrays import Array
from .shapes import CENTRE, DEPARTURES, LOG_WIDTH, N_PARAMETERS, departed, peaks_of

# Standard deviations of the shape parameters. That of the centre is in peak widths.
_IN_A_RUN = np.array([0.08, 0.02, 0.04, 0.005, 0.005, 0.01])  # a compound against its usual shape
_WHOLE_RUN = np.array([0.4, 0.06, 0.1, 0.01, 0.01, 0.02])  # all compounds of a run together
_FREEDOM = 4  # of the Student's t that lets a shape depart from these, where the data insist

_MISFIT, _ARTEFACT = 3e-3, 1e-3  # of the signal: errors of shape and of spectrum too small to chase
_BASELINE = 0.3  # of the baseline's error: a residual below this is not worth chasing either
_TOP = 0.1  # of the highest signal: above this, errors are taken to grow with the signal
_LOUD = 30  # times the noise; nor do they grow below this
_NEGATIVE = 0.02  # of its length: how far below zero a spectrum may go


@dataclass(frozen=True)
class Window:
    """`values` on `(run, time, factor)`, with the covariance of their `noise` in each run.

    `basis` turns factors into bands; it is None where spectra may be negative. `evidence` is the
    number of independent misfits that the window can show, and `artefact` the share of the signal
    that is no misfit, in any spectral direction.
    """

    values: Array
    times: Array
    noise: Array
    baseline_error: Array
    inside: Array
    basis: Array | None
    evidence: float
    artefact: float = _ARTEFACT

    def of_runs(self, rows: Array) -> Window:
        """The window in some of its runs."""
        per_run = ("values", "noise", "baseline_error", "inside")
        return replace(self, **{name: getattr(self, name)[rows] for name in per_run})

    @property
    def step(self) -> float:
        """The time between two points."""
        return float(self.times[1] - self.times[0])

    @cached_property
    def level(self) -> Array:
        """The length of the signal at each time."""
        return np.asarray(np.sqrt(np.vecdot(self.values, self.values)))

    @cached_property
    def noise_level(self) -> Array:
        """The noise of each run along one spectral direction."""
        return np.asarray(np.sqrt(np.einsum("rff->r", self.noise) / self.noise.shape[1]))

    @cached_property
    def weights(self) -> Array:
        """The weight of each time: less on tall peaks, whose errors are larger."""
        knee = _TOP * self.level.max(axis=1) + _LOUD * self.noise_level
        return np.asarray(self.inside / (1 + self.level / knee[:, None]))

    @cached_property
    def floor(self) -> Array:
        """The residual cross product that is too small to mean anything."""
        energy = (self.values.mT * self.weights[:, None]) @ self.values
        everywhere = self.artefact**2 * np.einsum("rff->r", energy)[:, None, None]
        everywhere += _BASELINE**2 * np.vecdot(self.weights, self.baseline_error**2)[:, None, None]
        return np.asarray(_MISFIT**2 * energy + everywhere * np.eye(energy.shape[1]) + self.noise)


@dataclass(frozen=True)
class Expected:
    """What is known before the fit.

    A compound's usual shape lies within `own` of `shapes`, and those that are `free` may also
    depart together by `common`. Its spectrum lies within `angles` of `spectra`. In a run it is
    `shifts` late, and at each of its `loads` its shape differs by `by_load`: first in the
    parameters, then by the measured departure from them. `restraint` is the precision with which
    its amount is expected to be small, and `swallowed` the part of its peak in the baseline.
    """

    shapes: Array
    own: Array
    common: Array
    free: Array
    spectra: Array
    angles: Array
    shifts: Array
    restraint: Array
    swallowed: Array
    loads: Array
    by_load: Array

    def of_runs(self, rows: Array) -> Expected:
        """The same for some of the runs."""
        return replace(
            self,
            shifts=self.shifts[rows],
            restraint=self.restraint[rows],
            swallowed=self.swallowed[rows],
        )

    @cached_property
    def measured(self) -> Array:
        """The compounds whose standards have shown their peaks."""
        return np.flatnonzero(self.by_load[..., DEPARTURES].any(axis=(1, 2)))

    @cached_property
    def changing(self) -> Array:
        """The compounds whose shape depends on their amount."""
        return np.flatnonzero(self.by_load[..., :N_PARAMETERS].any(axis=(1, 2)))

    def at_load(self, amounts: Array, which: Array, columns: slice) -> Array:
        """Some `columns` of `by_load`, for the compounds `which` in these `amounts`."""
        levels = np.arange(self.loads.shape[1])
        places = [np.interp(np.sqrt(amounts[:, k]), np.sqrt(self.loads[k]), levels) for k in which]
        shares = np.maximum(1 - np.abs(np.array(places)[..., None] - levels), 0)
        return np.asarray((shares @ self.by_load[which, :, columns]).swapaxes(0, 1))

    def offsets(self, amounts: Array) -> Array:
        """How each peak's shape should differ from its compound's usual one."""
        offsets = np.zeros((*amounts.shape, N_PARAMETERS))
        if self.changing.size:
            offsets[:, self.changing] = self.at_load(amounts, self.changing, slice(N_PARAMETERS))
        offsets[..., CENTRE] += self.shifts
        return offsets


def _precision(deviations: Array, own: Array, common: Array, members: Array | float = 1) -> Array:
    """The inverse covariance `(..., parameter, compound, compound)` of shapes that vary together.

    A compound whose `deviations` set it apart from the rest is held less firmly.
    """
    firmness = 1 / own**2
    held = np.broadcast_to(firmness, deviations.shape)
    for _ in range(2):
        joint = held * members
        gain = common**2 / (1 + common**2 * joint.sum(axis=-2, keepdims=True))
        apart = deviations - members * gain * (joint * deviations).sum(axis=-2, keepdims=True)
        strain = apart**2 * firmness
        strain[..., LOG_WIDTH:] = strain[..., LOG_WIDTH:].sum(axis=-1, keepdims=True)
        held = firmness * np.minimum((_FREEDOM + 2) / (_FREEDOM + strain), 1)
    joint = (held * members).mT
    gain = (common**2).mT / (1 + (common**2).mT * joint.sum(axis=-1, keepdims=True))
    precision = -(gain * joint)[..., None] * joint[..., None, :]
    np.einsum("...kk->...k", precision)[...] += held.mT
    return np.asarray(precision)


def pull(precision: Array, deviations: Array) -> Array:
    """Half the gradient of the cost of `deviations` on `(..., compound, parameter)`."""
    return (precision @ deviations.mT[..., None])[..., 0].mT


@dataclass(frozen=True)
class Model:
    """The `spectra` and `usual` shapes of the compounds, with `shapes` and `amounts` by run."""

    window: Window
    expected: Expected
    spectra: Array
    usual: Array
    shapes: Array
    amounts: Array

    def of_runs(self, rows: Array) -> Model:
        """The model of some of the runs."""
        window, expected = self.window.of_runs(rows), self.expected.of_runs(rows)
        return Model(
            window, expected, self.spectra, self.usual, self.shapes[rows], self.amounts[rows]
        )

    def with_linear(self, spectra: Array, amounts: Array) -> Model:
        """The same peaks with other spectra and amounts."""
        model = replace(self, spectra=spectra, amounts=amounts)
        vars(model)["_peaks"] = self._peaks
        return model

    @cached_property
    def _peaks(self) -> tuple[Array, Callable[[], Array]]:
        times, own = self.window.times, self.expected.measured
        peaks, differentiate = peaks_of(self.shapes, times)
        peaks -= self.expected.swallowed
        if not own.size:
            return peaks, differentiate
        departures = self.expected.at_load(self.amounts, own, DEPARTURES)
        added, slopes = departed(departures, self.shapes[:, own], times)
        peaks[:, own] += added

        def with_departures() -> Array:
            derivatives = differentiate()
            derivatives[:, own, :2] += slopes
            return derivatives

        return peaks, with_departures

    @property
    def peaks(self) -> Array:
        """Each compound's peak for an amount of 1."""
        return self._peaks[0]

    @cached_property
    def slopes(self) -> Array:
        """The derivatives of the profiles by the amount and each shape parameter."""
        by_shape = self._peaks[1]() * self.amounts[..., None, None]
        return np.concatenate([self.peaks[:, :, None], by_shape], axis=2)

    @cached_property
    def profiles(self) -> Array:
        """Each compound's signal along time."""
        return self.peaks * self.amounts[..., None]

    @cached_property
    def widths(self) -> Array:
        """Each peak's width at half height."""
        return np.exp(self.shapes[..., LOG_WIDTH])

    @cached_property
    def away(self) -> Array:
        """How many widths each time lies behind each peak's centre."""
        centres = self.shapes[..., CENTRE, None]
        return np.asarray((self.window.times - centres) / self.widths[..., None])

    @cached_property
    def residual(self) -> Array:
        """The signal that the model leaves."""
        return np.asarray(self.window.values - self.profiles.mT @ self.spectra)

    @cached_property
    def scatter(self) -> Array:
        """The weighted cross product of each run's residual."""
        weighted = self.residual.mT * self.window.weights[:, None]
        return np.asarray(weighted @ self.residual + self.window.floor)

    @cached_property
    def whitening(self) -> Array:
        """The inverse covariance of each run's errors along the spectrum."""
        return self.window.evidence * np.linalg.inv(self.scatter)

    @cached_property
    def misfit(self) -> Array:
        """Each run's criterion, on the scale of χ²."""
        return np.asarray(self.window.evidence * np.linalg.slogdet(self.scatter)[1])

    def run_prior(self) -> tuple[Array, Array]:
        """The expected shapes in each run less the usual ones, and their precision."""
        offsets = self.expected.offsets(self.amounts)
        scale = np.ones(self.usual.shape)
        scale[:, CENTRE] = np.exp(self.usual[:, LOG_WIDTH])
        together = _WHOLE_RUN * np.median(scale, axis=0, keepdims=True)
        return offsets, _precision(self.shapes - self.usual - offsets, _IN_A_RUN * scale, together)

    def usual_prior(self) -> Array:
        """The precision of the usual shapes."""
        known = self.expected
        return _precision(
            self.usual - known.shapes,
            known.own,
            known.common[None],
            known.free[:, None],
        )

    def spectral_prior(self) -> tuple[Array, Array, float]:
        """The precision and the pull of what is expected of the spectra, and their cost."""
        known, basis = self.expected, self.window.basis
        identity = np.eye(self.spectra.shape[1])
        precision = identity / known.angles[:, None, None] ** 2
        force = (self.spectra - known.spectra) / known.angles[:, None] ** 2
        cost = float(np.vdot(force, self.spectra - known.spectra))
        if basis is not None:
            below = np.minimum(self.spectra @ basis, 0) * known.free[:, None] / _NEGATIVE
            precision = precision + (basis * (below < 0)[:, None]) @ basis.T / _NEGATIVE**2
            force = force + below @ basis.T / _NEGATIVE
            cost += float(np.vdot(below, below))
        return precision, force, cost
