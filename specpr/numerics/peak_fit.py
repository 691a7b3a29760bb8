"""A cluster fitted with some peaks, and how surprising the rest is for a real detector.

A probe is a profile whose product with the data gives a spectrum. That spectrum's surprise is its
length over what noise, the detector's artefacts and errors of shape could make: above 1 it is real.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from . import detector
from .arrays import Array, row_norms
from .clusters import FINE_BANDS, Cluster
from .shapes import (
    GENERAL_SPREAD,
    NEIGHBOUR_SPREAD,
    UNLIKE_SPREAD,
    USUAL_SHAPE,
    Prior,
    dual,
    fit_shapes,
    shapes,
)
from .traces import to_bands

_FACTORS = 10  # shapes are fitted to this many principal components of the spectra
_ALIKE = 0.04  # radians by which a spectrum may change between the apex and the tail of its peak
_SHAPE_ALLOWANCE = 0.07  # a misfit up to this in a peak's own spectrum is shape, not a neighbour
_SPILL = 0.12  # a curved response brings further artefacts of this relative size
_RESTART = 8.0  # the surprise from which shapes are fitted afresh when a peak is added


@dataclass(frozen=True)
class Signal:
    """A cluster as the fit sees it. `usual` is the shape of the run's tallest peak, if known.

    With `unlike`, its peaks may differ widely in shape, as an overloaded or a late compound does.
    """

    cluster: Cluster
    bands: Array
    scores: Array
    per_au: float | None
    signed: bool
    usual: Array | None
    unlike: bool = False

    @classmethod
    def of(
        cls,
        cluster: Cluster,
        per_au: float | None,
        signed: bool = False,
        usual: Array | None = None,
    ) -> Signal:
        """Compress the spectra of `cluster`."""
        bands = to_bands(cluster.values, FINE_BANDS)
        coarse = to_bands(cluster.values, 2 * _FACTORS + 4)
        axes = np.linalg.eigh(coarse.T @ coarse)[1][:, -_FACTORS:]
        return cls(cluster, bands, coarse @ axes, per_au, signed, usual)

    def prior(self, n_peaks: int) -> Prior:
        """Neighbouring peaks have much the same shape, and so do the peaks of one run."""
        shape = USUAL_SHAPE if self.usual is None else self.usual[2:]
        mean = np.tile([0, np.log(np.median(self.cluster.widths)), *shape], (n_peaks, 1))
        own = np.tile(UNLIKE_SPREAD if self.unlike else NEIGHBOUR_SPREAD, (n_peaks, 1))
        freedom = 1 if self.usual is None or self.unlike else [1, 1, 0.4, 0.4, 0.4, 0.4]
        return Prior(mean, own, GENERAL_SPREAD * freedom)

    def fit(self, theta: Array, prior: Prior | None = None) -> Fit:
        """The best peaks near `theta`."""
        cluster, prior = self.cluster, prior or self.prior(len(theta))
        tolerance = 0.12 if cluster.height > 10 * cluster.clear_height else 0.6
        for _ in range(2):
            theta = fit_shapes(self.scores, cluster.times, cluster.noise, theta, prior, tolerance)
            fit = Fit(self, theta, prior)
            if len(fit) == 1 or fit.heights.max() < 2 * row_norms(self.bands).max():
                break
            # Two peaks cancel each other to mimic a third. Start again with them apart.
            theta, pair = fit.theta.copy(), np.argsort(fit.heights)[-2:]
            theta[:, 1:], theta[pair, 0] = prior.mean[:, 1:], fit.centres[pair].mean()
            theta[pair, 1] = fit.theta[pair, 1].min() - 0.2
            theta[pair, 0] += np.array([-0.35, 0.35]) * fit.widths[pair].min()
        return fit


class Candidates(NamedTuple):
    """Shapes, unit probes for what each would explain anew, and its height per unit found."""

    seeds: Array
    probes: Array
    gains: Array


class Fit:
    """Peaks of unit area with the parameters `theta`, and the spectra that least squares gives.

    `forms` are the `peaks` at height 1, and `heights` the length of each one's signal at its top.
    """

    def __init__(self, signal: Signal, theta: Array, prior: Prior) -> None:
        self.signal, self.theta, self.prior, self.cluster = signal, theta, prior, signal.cluster
        self.centres, self.widths = theta[:, 0], np.exp(theta[:, 1])
        self.peaks, self._differentiate = shapes(theta, self.cluster.times)
        self.inverse = dual(self.peaks, 1e-7)
        self.spectra = self.inverse @ signal.bands
        self.residual = signal.bands - self.peaks.T @ self.spectra
        self.tops = np.maximum(self.peaks.max(axis=1), 1e-6 / self.widths)
        self.heights = row_norms(self.spectra) * self.tops
        self.forms = self.peaks / self.tops[:, None]

    def __len__(self) -> int:
        return len(self.theta)

    @cached_property
    def derivatives(self) -> Array:
        """Those of the peaks, on `(peak, parameter, time)`."""
        return self._differentiate()

    @cached_property
    def units(self) -> Array:
        """The spectra at length 1."""
        units: Array = self.spectra / np.maximum(row_norms(self.spectra), 1e-100)[:, None]
        return units

    @property
    def saturated(self) -> Array:
        """Which peaks reach into saturated scans."""
        saturated: Array = (self.forms * self.cluster.saturated).max(axis=1) > 0.1
        return saturated

    def within(self, widths: float) -> Array:
        """`[j, k]`: whether peak j is nearer to peak k than this many of k's widths."""
        near: Array = np.abs(self.centres - self.centres[:, None]) < widths * self.widths
        return near

    @cached_property
    def _away(self) -> Array:
        """How far each row lies after each peak, in its widths."""
        away: Array = (self.cluster.times - self.centres[:, None]) / self.widths[:, None]
        return away

    @cached_property
    def absorbance(self) -> Array:
        """The height of the whole signal at each peak, in AU; 1 if the unit is unknown."""
        if self.signal.per_au is None:
            return np.ones(len(self))
        rows = self.cluster.values[self.peaks.argmax(axis=1)]
        height: Array = np.abs(rows).max(axis=1) / self.signal.per_au
        return height

    @cached_property
    def baseline_errors(self) -> Array:
        """The length of what an error in the baseline adds to each spectrum."""
        errors: Array = self.cluster.baseline_error * np.abs(self.inverse.sum(axis=1))
        return errors

    @cached_property
    def hidden(self) -> Array:
        """Which peaks have no apex of their own."""
        distance = np.abs(self.centres[:, None] - self.cluster.apexes)
        hidden: Array = distance.min(axis=1) > 0.4 * self.widths
        return hidden | ~np.isin(np.arange(len(self)), distance.argmin(axis=0))

    @cached_property
    def envelopes(self) -> Array:
        """Where each peak may depart from its shape, relative to its height: mostly in its tail."""
        away = self._away
        tail = 0.3 * np.exp(-np.abs(away) / np.where(away > 0, 2.5, 0.7))
        envelopes: Array = np.maximum(np.sqrt(np.abs(self.forms)), tail)
        return envelopes

    @cached_property
    def _tails(self) -> Array:
        """The envelopes, with room for the faint tail that can follow a peak for ten widths."""
        away = self._away
        tails: Array = np.maximum(self.envelopes, (away > 0) * 0.15 / (1 + (away / 6) ** 2))
        return tails

    @cached_property
    def _sizes(self) -> Array:
        """Heights, no larger than the signal: two close peaks can cancel in a poor fit."""
        signal = row_norms(self.signal.bands)[self.peaks.argmax(axis=1)]
        sizes: Array = np.minimum(self.heights, signal)
        return sizes

    @cached_property
    def curves(self) -> Array:
        """The profile that a curved response adds to each peak, relative to its height."""
        level = row_norms(self.signal.bands)
        under = np.maximum((level * self.forms).max(axis=1), 1e-100)
        curves: Array = self.forms * (level / under[:, None] - 0.7)
        return curves

    @cached_property
    def curvature(self) -> Array:
        """How curved the response under each peak is seen to be, within what detectors do."""
        allowed = detector.curvature(self.absorbance)
        rows, inverse = self._designs[-1]
        found = inverse[len(self) + 2 :] @ self.residual
        if len(rows) == len(self):
            return allowed
        found -= (found @ dual(self.spectra, 1e-4).T) @ self.spectra
        seen = row_norms(found).max() / self._sizes.max()
        curvature: Array = np.minimum(seen * self._sizes / self._sizes.max(), allowed)
        return curvature

    def blur(self, probes: Array) -> Array:
        """The length of what the detector alone may add to `probes @ bands`."""
        rows = self.widths / self.cluster.factor
        local = (probes**2 @ self.forms.T**2) * rows
        artefact = local * (detector.ARTEFACT**2 + (_SPILL * self.curvature) ** 2)
        curved = probes @ self.curves.T * detector.curvature(self.absorbance)
        lengths: Array = np.sqrt((artefact + curved**2) @ self._sizes**2)
        return lengths

    def surprise(self, probes: Array, found: Array, own: Array | None = None) -> Array:
        """How many times the spectra `found` by `probes` exceed noise, artefacts and shape errors.

        `own` names a peak for each probe whose shape errors do not count.
        """
        n_bands = self.spectra.shape[1]
        floor = np.full(len(probes), self.cluster.clutter)
        if own is not None:
            floor[~self.hidden[own]] = self.cluster.noise
        noise = detector.noise_margin(n_bands) * floor * row_norms(probes)
        blur = np.sqrt(noise**2 + self.blur(probes) ** 2 + (_ALIKE * row_norms(found)) ** 2)
        rows = self.widths / self.cluster.factor
        shape = _SHAPE_ALLOWANCE * np.sqrt(probes**2 @ self._tails.T**2 * rows)
        slopes = self.derivatives[:, 0].T * self.widths / self.tops
        skew = 2 * detector.SKEW * np.abs(probes @ slopes)
        if own is not None:
            # So close to another peak, only a different spectrum tells of a second compound.
            shape = np.where(self.within(0.9)[own], 100 * shape, shape)
            shape[np.arange(len(own)), own] = skew[np.arange(len(own)), own] = 0
        sized = self.spectra * (self._sizes / np.maximum(row_norms(self.spectra), 1e-300))[:, None]
        directions = np.vstack([sized, sized * np.linspace(-1, 1, n_bands)])
        sizes = np.hstack([shape, skew]) / blur[:, None]
        return _whitened_norms(found / blur[:, None], directions, sizes)

    @cached_property
    def _designs(self) -> list[tuple[Array, Array]]:
        """The peaks with a remnant of baseline, then with a curved response too, and duals."""
        rise = np.cumsum(self._sizes @ self.forms)
        rows = np.vstack([self.peaks, np.ones_like(rise), rise / max(rise[-1], 1e-300)])
        if len(rise) < 4 * len(self) + 8:
            return [(self.peaks, self.inverse)]
        curved = np.vstack([rows, self.curves[self._sizes > 0.25 * self._sizes.max()]])
        return [(design, dual(design, 1e-7)) for design in (rows, curved)]

    @cached_property
    def need(self) -> Array:
        """For each peak, the surprise in the signal that it alone explains."""
        probes = np.vstack([inverse[: len(self)] for _, inverse in self._designs])
        own = np.arange(len(probes)) % len(self)
        surprises = self.surprise(probes, probes @ self.signal.bands, own)
        need: Array = surprises.reshape(-1, len(self)).max(axis=0)
        return need

    @cached_property
    def candidates(self) -> Candidates:
        """Further peaks all along the cluster."""
        times, lead = self.cluster.times, self.theta[np.argmax(self._sizes)]
        usual = min(np.exp(lead[1]), np.sort(self.widths)[len(self) // 2])
        widths = np.array([1, 0.4, 3] if self.signal.unlike else [1]) * usual
        seeds, peaks = [], []
        for width in widths[(widths == usual) | (widths > 2 * self.cluster.factor)]:
            centres = np.arange(times[0], times[-1], max(width / 4, self.cluster.factor / 2))
            offsets = np.arange(-24, 72) * (width / 8)
            shape = np.array([0, np.log(width), *lead[2:]])
            form = shapes(shape[None], offsets)[0][0]
            peaks.append(np.interp(times - centres[:, None], offsets, form, 0, 0))
            seeds.append(shape + np.outer(centres, np.arange(len(shape)) == 0))
        found = np.vstack(peaks)
        probes = np.vstack([found - (found @ inverse.T) @ rows for rows, inverse in self._designs])
        lengths = np.maximum(row_norms(probes), 1e-300)
        gains = np.tile(found.max(axis=1), len(self._designs)) / lengths
        return Candidates(np.vstack(seeds * len(self._designs)), probes / lengths[:, None], gains)

    @property
    def candidate_heights(self) -> Array:
        """How high each candidate would be."""
        heights: Array = row_norms(self.candidates.probes @ self.residual) * self.candidates.gains
        return heights

    @cached_property
    def surprises(self) -> Array:
        """The surprise of each candidate. Above 1, something is left unexplained."""
        probes = self.candidates.probes
        return self.surprise(probes, probes @ self.residual)

    @cached_property
    def misfits(self) -> Array:
        """The largest surprise under each peak."""
        near = (
            np.abs(self.candidates.seeds[:, 0] - self.centres[:, None]) < 1.5 * self.widths[:, None]
        )
        misfits: Array = np.where(near, self.surprises, 0).max(axis=1)
        return misfits

    @cached_property
    def strain(self) -> float:
        """How far the widths lie apart, against what is expected of neighbours."""
        clear = self.heights > 0.08 * self.heights.max()
        return float(np.ptp(self.theta[clear, 1]) / NEIGHBOUR_SPREAD[1])

    def without(self, peak: int) -> Fit:
        """The fit with one peak fewer."""
        return self.signal.fit(np.delete(self.theta, peak, axis=0))

    def plus(self, seeds: Array, restart: bool = True) -> Fit:
        """The fit with more peaks, started at `seeds` or just outside a peak already there."""
        seeds = np.array(seeds, ndmin=2)
        for seed in seeds:
            nearest = np.argmin(np.abs(self.centres - seed[0]) / self.widths)
            gap = (seed[0] - self.centres[nearest]) / self.widths[nearest]
            if abs(gap) < 0.3:
                seed[0] = self.centres[nearest] + np.copysign(0.3, gap) * self.widths[nearest]
        start = np.vstack([self.theta, seeds])
        if restart and not self.signal.unlike and self.surprises.max() > _RESTART:
            # With so much missing, the shapes have been bent to make up for it.
            start[:, 1:] = self.signal.prior(len(start)).mean[:, 1:]
            start[:, 1] = np.minimum(start[:, 1], self.theta[:, 1].min()) - 0.2
        return self.signal.fit(start)


def _whitened_norms(vectors: Array, directions: Array, sizes: Array) -> Array:
    """The length of each vector under unit errors plus errors of `sizes` along `directions`."""
    along = (vectors @ directions.T) * sizes
    gram = directions @ directions.T
    system = gram * sizes[:, :, None] * sizes[:, None] + np.eye(len(gram))
    excused = np.einsum("ij,ij->i", along, np.linalg.solve(system, along[:, :, None])[:, :, 0])
    lengths: Array = np.sqrt(np.maximum(row_norms(vectors) ** 2 - excused, 0))
    return lengths
