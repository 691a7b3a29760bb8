"""Share a fitted cluster among its compounds, by their spectra and their shapes together."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import detector
from .arrays import Array, row_norms
from .clusters import FINE_BANDS
from .peak_fit import Fit
from .traces import to_bands
from .unmixing import Unmixed, unmix

_INTEGRATION = 0.006  # of an area: where a peak's tail ends and the baseline begins is never sure
_SAME_WIDTH = 0.04  # a peak this close to the width of its standards is taken to have their shape
_DEPARTURE = 0.05  # how far a profile may leave its shape, relative to the envelope
_SPECTRAL_DEGREES = 3.0  # a smooth spectral error is spread over about this many directions


class Claim(NamedTuple):
    """That `peak` is, or holds, the compound with this `spectrum`, known to `error` radians.

    `width` is that of the compound's standards, if it has any.
    """

    peak: int
    spectrum: Array
    error: float = 0.0
    width: float = np.nan


@dataclass(frozen=True)
class Shares:
    """One row for each claim, then one for each peak unclaimed. Areas are sums over scans.

    `ambiguity` is how far off each spectrum may be, in radians.
    """

    peaks: Array
    spectra: Array
    profiles: Array
    areas: Array
    low: Array
    high: Array
    ambiguity: Array


def apportion(fit: Fit, claims: list[Claim], blind: Unmixed | None = None) -> Shares:
    """Spectra of maximum 1, profiles, areas and their 95 % ranges. `blind` is `unmix(fit)`."""
    claimed = [claim.peak for claim in claims]
    unknown = [peak for peak in range(len(fit)) if peak not in claimed]
    given = np.array([claim.spectrum for claim in claims]).reshape(-1, fit.cluster.values.shape[1])
    sole = zip(claimed, to_bands(given, FINE_BANDS), strict=True)
    known = {peak: spectrum for peak, spectrum in sole if claimed.count(peak) == 1}
    vouched = [c.peak for c in claims if abs(fit.widths[c.peak] / c.width - 1) < _SAME_WIDTH]
    unmixed = blind if blind is not None and not (known and unknown) else unmix(fit, known, vouched)
    measured = np.linalg.solve(unmixed.mixing, fit.inverse @ fit.cluster.values)
    spectra = np.vstack([given, measured[unknown]])
    scale = np.maximum(np.abs(spectra).max(axis=1), 1e-100)
    spectra, peaks = spectra / scale[:, None], np.array(claimed + unknown)
    bands = to_bands(spectra, FINE_BANDS)
    amounts, variance = _amounts(fit, unmixed, peaks, bands, scale, claims)
    departures = _departures(fit, peaks, bands, np.abs(amounts.sum(axis=0)))
    profiles = amounts.T @ fit.peaks + departures
    rows = fit.cluster.rows
    areas, covered = profiles @ rows, (fit.peaks @ rows)[peaks]
    noise = fit.cluster.noise * row_norms(fit.inverse)[peaks] / row_norms(bands)
    noise *= 2 / np.sqrt(min(bands.shape[1], 9) + 3)
    variance += (fit.baseline_errors[peaks] / row_norms(bands)) ** 2
    variance += noise**2 + (_INTEGRATION * areas) ** 2
    below, above = 4 * variance, 4 * variance
    errors = np.hypot(unmixed.errors, fit.baseline_errors)[peaks]
    ambiguity = errors / (row_norms(bands) * np.maximum(np.abs(areas), 1e-100))
    for row, peak in list(enumerate(peaks))[len(claims) :]:
        for other in np.flatnonzero(unmixed.high[peak] > unmixed.low[peak]):
            theirs = peaks == other
            changes = np.array([unmixed.low[peak, other], unmixed.high[peak, other]])
            changes -= unmixed.mixing[peak, other]
            purer = measured[peak] - changes[:, None] * measured[other]
            own = (
                (np.abs(purer).max(axis=1) - np.abs(measured[peak]).max()) * areas[row] / scale[row]
            )
            below[row] += min(own.min(), 0) ** 2
            above[row] += max(own.max(), 0) ** 2
            home = amounts[other, theirs] * covered[theirs]
            below[theirs] += (changes[0] * home) ** 2
            above[theirs] += (changes[1] * home) ** 2
            turn = (
                np.abs(changes).max()
                * np.linalg.norm(measured[other])
                / np.linalg.norm(measured[peak])
            )
            ambiguity[row] = np.hypot(ambiguity[row], turn)
    low, high = np.maximum(areas - np.sqrt(below), 0), np.maximum(areas, 0) + np.sqrt(above)
    return Shares(peaks, spectra, profiles, np.maximum(areas, 0), low, high, ambiguity)


def _amounts(
    fit: Fit, unmixed: Unmixed, peaks: Array, bands: Array, scale: Array, claims: list[Claim]
) -> tuple[Array, Array]:
    """How much of each compound each peak holds, and the variance of each compound's total.

    Generalised least squares of the fitted spectra on the compounds' spectra, with the leaks that
    the shapes allow as the prior. Like spectra are thus told apart by shape, and like shapes by
    spectrum.
    """
    n_peaks, n_claims, lengths = len(fit), len(claims), row_norms(bands)
    guess = unmixed.mixing[:, peaks] * scale
    if not claims:
        return guess, (unmixed.errors[peaks] / lengths) ** 2 / _SPECTRAL_DEGREES
    rough = np.linalg.lstsq(bands.T, fit.spectra.sum(axis=0), rcond=0.05)[0]
    home = np.einsum("lb,lb->l", unmixed.spectra[peaks], bands) / lengths**2
    size = np.maximum(np.abs(home), np.minimum(np.abs(rough), 3 * np.abs(home)))
    guess[:, :n_claims] = unmixed.mixing[:, peaks[:n_claims]] * home[:n_claims]
    is_known = np.isin(np.arange(n_peaks), peaks[:n_claims])
    guess[is_known] *= np.arange(n_peaks)[is_known, None] == peaks
    spread = (
        np.where(is_known[:, None], 2 * unmixed.leaks[:, peaks], 0) * size + 1e-6 * size + 1e-100
    )
    spread[peaks[:n_claims], np.arange(n_claims)] = (
        1e3 * row_norms(fit.spectra).max() / lengths[:n_claims]
    )
    covariance = _spectral_errors(fit, bands, peaks, claims)
    rows = np.flatnonzero(is_known)
    weight = np.linalg.inv(covariance[np.ix_(rows, rows)])
    reach = spread[rows].ravel()
    precision = np.kron(weight, bands @ bands.T) * reach * reach[:, None] + np.eye(len(reach))
    posterior = np.linalg.inv(precision) * reach * reach[:, None]
    pull = weight @ (fit.spectra[rows] - guess[rows] @ bands) @ bands.T
    guess[rows] += (posterior @ pull.ravel()).reshape(len(rows), len(peaks))
    variance = np.einsum("iljl->l", posterior.reshape(len(rows), len(peaks), len(rows), len(peaks)))
    variance = np.maximum(variance, 0)
    variance[n_claims:] += (unmixed.errors[peaks] / lengths)[n_claims:] ** 2 / _SPECTRAL_DEGREES
    variance[:n_claims] += (np.array([claim.error for claim in claims]) * size[:n_claims] / 2) ** 2
    return guess, variance


def _spectral_errors(fit: Fit, bands: Array, peaks: Array, claims: list[Claim]) -> Array:
    """The covariance between the errors of the fitted spectra, in any one spectral direction."""
    lengths = row_norms(fit.spectra)
    skewed = fit.derivatives[:, 0] * (detector.SKEW * fit.widths * lengths)[:, None] / 2
    curved = fit.curves * ((fit.curvature + 0.003) * fit.heights)[:, None]
    effects = fit.inverse @ np.vstack([skewed, curved]).T
    covariance = effects @ effects.T + fit.cluster.noise**2 * fit.inverse @ fit.inverse.T
    # What no blend of the spectra can fit shows how wrong they are in the other directions too.
    misfit = fit.spectra - np.linalg.lstsq(bands.T, fit.spectra.T, rcond=1e-3)[0].T @ bands
    stated = np.zeros(len(fit))
    stated[peaks[: len(claims)]] = [claim.error / 2 for claim in claims]
    covariance += misfit @ misfit.T + np.diag((np.hypot(1e-3, stated) * lengths) ** 2)
    result: Array = covariance / _SPECTRAL_DEGREES
    return result


def _departures(fit: Fit, peaks: Array, bands: Array, amounts: Array) -> Array:
    """The residual, shared among the compounds that may be there and whose spectra it has."""
    reach = (_DEPARTURE * fit.envelopes[peaks] * (fit.tops[peaks] * amounts)[:, None]).T
    blur = np.hypot(fit.cluster.noise / 2, detector.ARTEFACT * row_norms(fit.signal.bands))
    reach = np.minimum(reach / blur[:, None], 1e3 / row_norms(bands))
    system = (bands @ bands.T) * reach[:, :, None] * reach[:, None] + np.eye(len(bands))
    residual = fit.residual
    if fit.cluster.in_run:  # a level that the peaks leave all along is baseline, not tail
        level = np.ones(len(residual)) - fit.inverse.sum(axis=1) @ fit.peaks
        residual = residual - np.outer(level, level @ residual / (level @ level + 0.1 * len(level)))
    right = (residual @ bands.T * reach)[:, :, None]
    departures: Array = (np.linalg.solve(system, right)[:, :, 0] * reach).T
    return departures
