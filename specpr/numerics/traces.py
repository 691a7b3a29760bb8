"""Runs in fewer numbers: wavelengths pooled into bands or one trace, and scans pooled."""

from functools import lru_cache

import numpy as np
import scipy

from .arrays import Array

_NOISY = 2  # times the usual noise, from which a band counts less
BANDS = 32  # enough to tell UV spectra apart; `background` keeps their finer detail aside


@lru_cache(maxsize=32)
def band_matrix(n_wavelengths: int, most: int) -> Array:
    """Orthonormal columns that pool neighbouring wavelengths into at most `most` bands."""
    n_bands = min(n_wavelengths, most)
    pooled = np.eye(n_bands)[np.arange(n_wavelengths) * n_bands // n_wavelengths]
    bands: Array = pooled / np.sqrt(pooled.sum(axis=0))
    return bands


def to_bands(values: Array, most: int = BANDS) -> Array:
    """`(time, wavelength)` pooled into bands, as float64."""
    bands: Array = np.ascontiguousarray(values, dtype=float) @ band_matrix(values.shape[1], most)
    return bands


def quartile(values: Array) -> float:
    """The lower quartile, which peaks do not reach unless they fill the run."""
    return float(np.partition(values, len(values) // 4)[len(values) // 4])


def pool(values: Array, factor: int) -> Array:
    """The means of each `factor` consecutive rows; the last group may be shorter."""
    if factor == 1:
        return values
    whole = len(values) // factor * factor
    means: Array = values[:whole].reshape(-1, factor, *values.shape[1:]).mean(axis=1, dtype=float)
    return means if whole == len(values) else np.concatenate([means, [values[whole:].mean(axis=0)]])


def running_quantile(values: Array, length: int, share: float = 0.5) -> Array:
    """The quantile of the `length` values around each one, mirrored at the ends."""
    # scipy's own modes give arbitrary numbers where the filter is longer than the values.
    half = length // 2
    padded = np.pad(values, half, mode="reflect")
    ranked: Array = scipy.ndimage.rank_filter(padded, round(2 * half * share), 2 * half + 1)
    return ranked[half : half + len(values)]


def band_weights(noise: Array) -> Array:
    """1 for each band, or less where its `noise` is far above the usual."""
    return np.asarray(np.minimum(_NOISY * np.median(noise) / noise, 1))


def detection_trace(bands: Array, weights: Array, signed: bool = False) -> Array:
    """The one trace of `(time, band)` on which peaks are sought: a mean by `band_weights`.

    Spectra that are `signed` would cancel in a mean, so each counts by how far it departs.
    """
    if signed:
        length = len(bands) // 4 | 1
        level = [running_quantile(band, length) for band in bands.T]
        bands = np.abs(bands - np.transpose(level))
    trace: Array = bands @ (weights**2 / (weights @ weights))
    return trace
