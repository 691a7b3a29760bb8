"""Small measures of chromatographic traces: bands, noise, pooling, smoothing and dips."""

from functools import lru_cache

import numpy as np

from .arrays import Array, row_norms

_BANDS = 16  # coarse bands, on which peaks and the baseline are found
_FEW_SCANS = 150  # a window shorter than this may hold no stretch without peaks
_QUIETEST = 1e-6  # noise is taken to be at least this share of the signal, for noise-free data


@lru_cache(maxsize=32)
def band_matrix(n_wavelengths: int, most: int) -> Array:
    """Orthonormal columns that pool neighbouring wavelengths into at most `most` bands."""
    n_bands = min(n_wavelengths, most)
    pooled = np.eye(n_bands)[np.arange(n_wavelengths) * n_bands // n_wavelengths]
    bands: Array = pooled / np.sqrt(pooled.sum(axis=0))
    return bands


def to_bands(values: Array, most: int = _BANDS) -> Array:
    """`(time, wavelength)` pooled into bands, as float64."""
    bands: Array = np.asarray(values, dtype=float) @ band_matrix(values.shape[1], most)
    return bands


def quartile(values: Array) -> float:
    """The lower quartile, which peaks do not reach unless they fill the run."""
    return float(np.partition(values, len(values) // 4)[len(values) // 4])


def noise_norm(norms: Array, n_bands: int) -> float:
    """The root mean square of the noise among `norms`, from their lower quartile."""
    return quartile(norms) * (1 + 2.1 / n_bands)


def white_noise(bands: Array) -> float:
    """The length of one scan's noise across `bands`, from differences that peaks hardly reach."""
    order = min(4, len(bands) - 1)
    gain = np.linalg.norm(np.diff(np.eye(2 * order + 1)[order], order))
    steps = row_norms(np.diff(bands, order, axis=0))
    # Coarsely rounded data stands still for many scans, and errs by as much as it steps.
    steps = steps[steps > 1e-12 * steps.max()] if steps.any() else steps
    measured = noise_norm(steps, bands.shape[1]) / gain
    if 3 * bands.shape[1] // 2 < len(bands) < _FEW_SCANS and bands.shape[1] >= 8:
        # Narrow peaks that fill a short window do reach the differences.
        shrinkage = 1 - 0.75 * np.sqrt(bands.shape[1] / len(bands))
        spread = np.sqrt(np.mean(weakest_directions(bands) ** 2) * bands.shape[1])
        measured = min(measured, 1.2 * spread / shrinkage)
    return float(max(measured, _QUIETEST * np.ptp(bands, axis=0).max(), 1e-100))


def weakest_directions(bands: Array) -> Array:
    """The data along the third of the spectral directions that hold least: noise, if any."""
    weakest: Array = bands @ np.linalg.eigh(bands.T @ bands)[1][:, : bands.shape[1] // 3]
    return weakest


def pool(values: Array, factor: int) -> Array:
    """The means of each `factor` consecutive rows; the last group may be shorter."""
    if factor == 1:
        return values
    whole = len(values) // factor * factor
    means: Array = values[:whole].reshape(-1, factor, *values.shape[1:]).mean(axis=1, dtype=float)
    return means if whole == len(values) else np.concatenate([means, [values[whole:].mean(axis=0)]])


def smoothed_sum(bands: Array, length: int) -> Array:
    """The signed length of `(time, band)` along a flat spectrum, averaged over `length` scans."""
    box = np.ones(length) / length
    level: Array = np.convolve(bands.sum(axis=1), box, "same") / np.sqrt(bands.shape[1])
    return level


def running_max(values: Array, before: int, after: int) -> Array:
    """The largest of each value, the `before` that precede it and the `after` that follow it."""
    padded = np.concatenate([np.full(before, -np.inf), values, np.full(after, -np.inf)])
    span = 1
    while 2 * span <= before + after + 1:
        padded, span = np.maximum(padded[:-span], padded[span:]), 2 * span
    largest: Array = np.maximum(padded[: len(values)], padded[-len(values) :])
    return largest


def in_dips(level: Array, width: float, noise: float) -> Array:
    """Where a trace about zero has a negative peak, as the injection solvent makes."""
    near = int(3 * width) + 1
    before, after = running_max(level, near, 0), running_max(level, 0, near)
    narrow = np.minimum(before, after) > 0.3 * level
    bottom = (
        (level < -8 * noise) & narrow & (-level > 0.15 * running_max(level, 2 * near, 2 * near))
    )
    return running_max(bottom.astype(float), near // 2, near // 2) > 0


def effective_width(bands: Array, guess: float, noise: float) -> float:
    """The width of Gaussians that would bend as much as `(time, band)`; at most `guess`."""
    width = guess
    for _ in range(2):
        lag = max(1, min(round(width / 5), (len(bands) - 1) // 4))
        bend = np.sum((bands[2 * lag :] - 2 * bands[lag:-lag] + bands[: -2 * lag]) ** 2)
        if bend < 4 * 6 * noise**2 * len(bands):
            break
        width = min(guess, 2.355 * lag * (0.75 * np.sum(bands**2) / bend) ** 0.25)
    return float(width)
