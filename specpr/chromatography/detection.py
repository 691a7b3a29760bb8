"""Resolve one run with no knowledge of what is in it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core.runs import Runs
from ..numerics.apportion import Shares, apportion
from ..numerics.arrays import Array, row_norms
from ..numerics.clusters import FINE_BANDS, Cluster, survey
from ..numerics.deconvolution import deconvolve
from ..numerics.fingerprints import Fingerprints
from ..numerics.peak_fit import Fit, Signal
from ..numerics.shapes import N_PARAMETERS, Prior
from ..numerics.traces import to_bands
from ..numerics.unmixing import Unmixed, unmix
from .blanks import Blank

SATURATED, CUT = "saturated", "cut by the end of the run"


def is_cut(centre: Array, width: Array, n_scans: int) -> Array:
    """Whether peaks lose part of their area beyond an end of the run."""
    cut: Array = (centre < 1.2 * width) | (centre > n_scans - 1 - 1.5 * width)
    return cut


class Solution(NamedTuple):
    """A resolved cluster, without the working arrays of its fit."""

    cluster: Cluster
    theta: Array
    prior: Prior
    unlike: bool
    unmixed: Unmixed
    shares: Shares


class Peaks(NamedTuple):
    """One row for each fitted peak of a run, as peak `number` of `cluster`. Times are in scans.

    `credible` peaks stand clear of the noise and of solvent disturbances, and can be compounds.
    `clearance` is the height over that from which a peak is reported.
    """

    cluster: Array
    number: Array
    theta: Array
    area: Array
    spectrum: Array
    ambiguity: Array
    clearance: Array
    credible: Array
    saturated: Array

    @property
    def centre(self) -> Array:
        """Where each peak is."""
        return self.theta[:, 0]

    @property
    def width(self) -> Array:
        """Each peak's width at half height."""
        return np.exp(self.theta[:, 1])


@dataclass(frozen=True)
class ResolvedRun:
    """What a run holds. `faint` clusters are resolved only if a known compound is due there.

    `trace` is the mean over wavelengths, without baseline; `noise` the length of a scan's noise.
    `width` is the usual peak width, and `usual` the shape of the tallest peak if it fits well.
    """

    solutions: list[Solution]
    faint: list[Cluster]
    peaks: Peaks
    fingerprints: Fingerprints
    trace: Array
    width: float
    noise: float
    spikes: list[slice]
    usual: Array | None


@dataclass(frozen=True)
class Detector:
    """How a study's runs are to be read. `level` is False if their baseline is gone already."""

    per_au: float | None
    signed: bool
    level: bool
    differentiated: int

    @classmethod
    def of(cls, runs: Runs) -> Detector:
        """The settings that the units and recorded steps of `runs` call for."""
        entries = runs.source.entries
        orders = [
            e.params.get("order", 1)
            for e in entries
            if e.effect == "derivative" and e.params["along"] == "time"
        ]
        return cls(runs.per_au, runs.signed, "baseline" not in runs.source.steps, sum(orders))

    def fit(self, cluster: Cluster, usual: Array | None, solution: Solution | None = None) -> Fit:
        """The peaks of `cluster`, found anew or as in its `solution`."""
        signal = Signal.of(cluster, self.per_au, self.signed, usual)
        if solution is None:
            return deconvolve(signal)
        return Fit(replace(signal, unlike=solution.unlike), solution.theta, solution.prior)

    def resolve(self, run: Array, blank: Blank | None = None, step: float = 1.0) -> ResolvedRun:
        """Resolve `(time, wavelength)`, less its `blank`. `step` is the time between scans."""
        shared = None if blank is None else blank.shared_with(run)
        if self.differentiated:  # shapes are fitted to the peaks themselves
            run, shared = np.subtract(run, 0 if shared is None else shared, dtype=float), None
            for _ in range(self.differentiated):
                run = (run.cumsum(axis=0) - run / 2) * step
        level = self.level or self.differentiated > 0
        seen = survey(run, self.per_au, shared, level=level, signed=self.signed)
        clusters = sorted(seen.clusters(), key=lambda cluster: -cluster.height)
        solutions, usual = [], None
        peaks = [_no_peaks(run.shape[1])]
        prints = [Fingerprints.none(min(run.shape[1], FINE_BANDS))]
        for number, cluster in enumerate(cluster for cluster in clusters if cluster.telling):
            fit = self.fit(cluster, usual)
            unmixed = unmix(fit)
            shares = apportion(fit, [], unmixed)
            if not number and fit.surprises.max() <= 2 and not cluster.saturated.any():
                usual = fit.theta[fit.heights.argmax()]
            solutions.append(
                Solution(cluster, fit.theta, fit.prior, fit.signal.unlike, unmixed, shares)
            )
            peaks.append(_peaks_of(fit, shares, number, len(run)))
            prints.append(Fingerprints.of(fit, unmixed))
        return ResolvedRun(
            solutions=solutions,
            faint=[cluster for cluster in clusters if not cluster.telling],
            peaks=Peaks(*map(np.concatenate, zip(*peaks, strict=True))),
            fingerprints=Fingerprints.join(prints),
            trace=seen.mean_trace().astype(np.float32),
            width=seen.bumps.width,
            noise=seen.noise,
            spikes=seen.spikes,
            usual=usual,
        )


def _no_peaks(n_wavelengths: int) -> Peaks:
    index, value, mark = np.empty(0, int), np.empty(0), np.empty(0, bool)
    theta, spectrum = np.empty((0, N_PARAMETERS)), np.empty((0, n_wavelengths))
    return Peaks(index, index, theta, value, spectrum, value, value, mark, mark)


def _peaks_of(fit: Fit, shares: Shares, number: int, n_scans: int) -> Peaks:
    """The peaks of cluster `number`, in the order of `shares`."""
    cluster, theta = fit.cluster, fit.theta[shares.peaks]
    centre, width = theta[:, 0], np.exp(theta[:, 1])
    coarse = to_bands(shares.spectra)
    clearance = shares.profiles.max(axis=1) * row_norms(coarse) / cluster.clear_height
    apex = fit.peaks[shares.peaks].argmax(axis=1)
    # A peak centred beyond its cluster is the flank of something else.
    credible = (
        (clearance >= 1)
        & (centre > cluster.start + width / 4)
        & (centre < cluster.stop - 1 - width / 4)
    )
    credible &= ~cluster.disturbed[apex]
    credible &= width < (8 if fit.signal.unlike else 3) * cluster.widths.max()
    credible &= shares.areas > 0.5 * shares.profiles.max(axis=1) * width
    level = row_norms(fit.signal.bands)
    credible &= fit.heights[shares.peaks] < 2 * level[apex]  # else two peaks cancel each other
    if cluster.in_run:  # in a whole run, half a peak may be anything
        ends = level[[0, -1]] * [cluster.start == 0, cluster.stop == n_scans]
        reaches = fit.forms[shares.peaks][:, [0, -1]] > 0.02
        credible &= (reaches * ends).max(axis=1) < 0.4 * level[apex]
    if not fit.signal.signed:
        credible &= row_norms(np.minimum(coarse, 0)) < 0.35 * row_norms(coarse)
    numbers = np.full(len(theta), number)
    return Peaks(
        numbers,
        shares.peaks,
        theta,
        shares.areas,
        shares.spectra,
        shares.ambiguity,
        clearance,
        credible,
        fit.saturated[shares.peaks],
    )
