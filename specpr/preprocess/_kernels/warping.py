"""Displacements that bring the peaks of a run onto those of a reference, and the warp itself.

Lengths are in scans. A displacement d says that the aligned run at scan i is the run at i + d[i].
The searches compare `peak_pattern`s, which are (scans, channels).
"""

from itertools import pairwise

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from ...numerics.arrays import Array, row_norms
from ...numerics.traces import quartile

_SIGMA_PER_WIDTH = 0.425  # of a Gaussian, with its width at half height
# Spectral directions below this share of the strongest are not amplified further.
_WEAKEST_SPECTRUM = 0.05
# Peaks below this share of the tallest get less and less weight.
_FAINTEST_PEAK = 0.003
# Unrelated peaks reach this correlation by chance, so it does not justify a shift.
_CHANCE = 0.4
# What the largest allowed stretch and shift cost. A segment that matches perfectly gains 1.
_STRETCH_COST, _SHIFT_COST = 0.4, 0.1
_SPECTRA_PER_SEGMENT = 3
_CATMULL_ROM = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2


def _blurred(values: Array, sigma: float) -> Array:
    """A Gaussian blur along the first axis that keeps a straight line, and so both ends."""
    reach = int(4 * sigma) + 1
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    margins = [(reach, reach)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values, margins, "reflect", reflect_type="odd")
    blurred: Array = scipy.ndimage.correlate1d(padded, kernel / kernel.sum(), 0)[reach:-reach]
    return blurred


def curvature(bands: Array, width: float) -> Array:
    """The second derivative at the scale of a peak, in which no baseline is left."""
    smooth = _blurred(bands, max(0.7 * _SIGMA_PER_WIDTH * width, 0.7))
    return np.pad(-np.diff(smooth, 2, axis=0), ((1, 1), (0, 0)))


def spectral_weights(curvatures: list[Array]) -> Array:
    """The matrix that makes the spectra of these runs about orthogonal and equally strong."""
    variances, directions = np.linalg.eigh(sum(run.T @ run for run in curvatures))
    variances = np.maximum(variances / (variances[-1] or 1), 0)
    noise = 10 * np.median(variances) if len(variances) >= 8 else 0
    weights: Array = directions / np.sqrt(variances + _WEAKEST_SPECTRUM**2 + noise) @ directions.T
    return weights


def peak_pattern(curved: Array, width: float) -> Array:
    """`curved` with peaks of all heights brought near 1, and noise far below."""
    envelope = scipy.ndimage.uniform_filter1d(row_norms(curved), 2 * int(width) + 1)
    envelope = np.maximum(envelope, 0)
    top = envelope.max() or 1.0
    # If peaks fill the run, even its quietest part holds more than noise.
    floor = np.clip(10 * quartile(envelope), _FAINTEST_PEAK * top, top)
    pattern: Array = curved / (np.hypot(envelope, floor) ** 0.8 * top**0.2)[:, None]
    return pattern


def correlation(first: Array, second: Array) -> float:
    """The cosine of two patterns, whose means are zero."""
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def most_typical(patterns: list[Array], width: float) -> int:
    """The pattern that has most in common with the others, small shifts aside."""
    outlines = np.array([_blurred(row_norms(pattern), width) for pattern in patterns])
    outlines /= np.maximum(row_norms(outlines), 1e-300)[:, None]
    return int(np.argmax((outlines @ outlines.sum(axis=0)).round(9)))


def _quiet(reference: Array, width: float) -> float:
    """A sum of squares that a peak exceeds by far and noise does not."""
    return float(0.04 * width * np.square(row_norms(reference).max())) or 1.0


def _agreement(moved: Array, reference: Array, width: float) -> Array:
    """The overlap of two patterns about each scan, and 0 unless they hold the same peak there."""
    pairs = ((moved, reference), (moved, moved), (reference, reference))
    products = np.column_stack([np.vecdot(*pair) for pair in pairs])
    overlap, *squares = _blurred(products, 0.7 * width).T
    sizes = np.maximum(squares, _quiet(reference, width) / width)
    agreement: Array = overlap * (overlap > _CHANCE * np.sqrt(sizes.prod(axis=0)))
    return agreement


def best_shift(pattern: Array, reference: Array, width: float, most: int) -> float:
    """The lag of the greatest cross-correlation, to a fraction of a scan; 0 if nothing matches."""
    size = scipy.fft.next_fast_len(len(pattern) + most + 1, real=True)
    spectra = scipy.fft.rfft(pattern, size, 0) * scipy.fft.rfft(reference, size, 0).conj()
    lags = np.arange(-most - 1, most + 2)
    products = scipy.fft.irfft(spectra.sum(axis=1), size)[lags]
    best = 1 + np.argmax((products * (1 - _SHIFT_COST * (lags / most) ** 2))[1:-1])
    best += np.argmax(products[best - 1 : best + 2]) - 1 if abs(lags[best]) < most else 0
    before, top, after = products[best - 1 : best + 2]
    if not _agreement(
        resampled(pattern, np.arange(len(pattern)) + lags[best]), reference, width
    ).any():
        return 0.0
    offset = np.clip((before - after) / (2 * min(before - 2 * top + after, -1e-300)), -1, 1)
    return float(np.clip(lags[best] + offset, -most, most))


def cow(
    pattern: Array, reference: Array, width: float, most: int, segment: int, slack: int
) -> Array:
    """Correlation-optimised warping: Nielsen et al., J. Chromatogr. A 805 (1998) 17.

    Each segment of the reference is matched to a stretch of the run that is up to `slack` longer
    or shorter, and dynamic programming finds the greatest sum of correlations. Stretching and
    shifting cost something, so a segment without a good match follows its neighbours.
    """
    n = len(reference)
    n_segments = max(1, round((n - 1) / segment))
    knots = np.linspace(0, n - 1, n_segments + 1).round().astype(int)
    shifts, changes = np.arange(-most, most + 1), np.arange(-slack, slack + 1)
    padded = np.pad(pattern, ((most, most + slack + 1), (0, 0)))
    energy = np.append(0, np.cumsum(np.vecdot(padded, padded)))
    quiet = _quiet(reference, width)
    stretch_cost = _STRETCH_COST * (changes[:, None] / slack) ** 2
    shift_cost = _SHIFT_COST / len(knots) * (shifts / most) ** 2
    # reached[c, s + c] is the total after starting at shift s with change c: a sheared view.
    reached = np.full((len(changes), len(shifts) + 2 * slack + 1), -np.inf)
    arrivals = reached.ravel()[: -len(changes)].reshape(len(changes), -1)[:, slack:-slack]
    total, choices = -shift_cost, []
    for start, end in pairwise(knots):
        gain = np.zeros((1, 1))
        piece = reference[start : end + 1]
        if (size := float(np.vdot(piece, piece))) > 0.1 * quiet:
            span, least = slice(start, end + 2 * most + slack + 2), min(size, quiet)
            gain = _correlations(padded[span], energy[span], piece, changes, len(shifts), least)
            gain = np.square(np.maximum(gain - _CHANCE, 0)) * (least / quiet / (1 - _CHANCE) ** 2)
        reached[:, : len(shifts)] = total + gain - stretch_cost
        choices.append(arrivals.argmax(axis=0).astype(np.int32))
        total = arrivals[choices[-1], np.arange(len(shifts))] - shift_cost
    path = [int(total.argmax())]
    for choice in reversed(choices):
        path.append(path[-1] - changes[choice[path[-1]]])
    return np.interp(np.arange(n), knots, shifts[path[::-1]])


def _correlations(
    run: Array, energy: Array, piece: Array, changes: Array, n_starts: int, least: float
) -> Array:
    """(change of length, start): the correlation of `piece` with each stretch of `run`.

    `energy` is the running sum of squares of `run`. A stretch with less than `least` counts less.
    """
    if piece.shape[1] > _SPECTRA_PER_SEGMENT:
        spectra = np.linalg.eigh(piece.T @ piece)[1][:, -_SPECTRA_PER_SEGMENT:]
        run, piece = run @ spectra, piece @ spectra
    # Stretching the reference, not the run, turns all starts into one product of sliding windows.
    lengths = len(piece) + changes
    scans = np.arange(lengths[-1])
    places = scans * ((len(piece) - 1) / (lengths[:, None] - 1))
    inside = scans < lengths[:, None]
    stretched = np.stack([np.interp(places, scans[: len(piece)], c) * inside for c in piece.T], -1)
    stretched = stretched.reshape(len(changes), -1)
    windows = sliding_window_view(run.ravel(), stretched.shape[1])[:: run.shape[1]][:n_starts]
    stretched /= np.sqrt(np.maximum(np.vecdot(stretched, stretched), 1e-6 * least))[:, None]
    squares = sliding_window_view(energy, n_starts)[lengths[0] : lengths[-1] + 1]
    products: Array = stretched @ np.ascontiguousarray(windows).T
    products /= np.sqrt(np.maximum(squares - energy[:n_starts], least))
    return products


def parametric(
    pattern: Array, reference: Array, width: float, most: int, start: Array, degree: int
) -> Array:
    """The polynomial displacement of greatest correlation: Eilers, Anal. Chem. 76 (2004) 404.

    The search is local, so it begins at the polynomial through the displacement `start`.
    """
    scans = np.arange(len(pattern))
    agreement = _agreement(resampled(pattern, scans + start), reference, width)
    if not agreement.any():
        return np.zeros(len(scans))
    # Use no more terms than there are peaks, and penalise the higher terms if the peaks lie close
    # together.
    middle = agreement[1:-1]
    apexes = (middle > np.maximum(agreement[:-2], 0.05 * agreement.max())) & (
        middle >= agreement[2:]
    )
    degree = int(np.clip(apexes.sum() - 1, 0, degree))
    basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(scans)), degree)
    ridge = 1e-5 * np.arange(degree + 1.0) ** 4
    weighted = basis.T * (agreement / agreement.sum())
    terms = np.linalg.solve(weighted @ basis + np.diag(ridge), weighted @ start)
    slopes = np.gradient(pattern, axis=0)
    sharpness = np.vdot(slopes, slopes) / np.vdot(pattern, pattern) * agreement.sum()
    both, rise = np.hstack([pattern, slopes]), np.gradient(basis, axis=0)

    def objective(terms: Array) -> tuple[float, Array]:
        values, slope = np.hsplit(resampled(both, scans + basis @ terms), 2)
        # Stretching a run raises its overlap by itself. The square root of the stretch corrects
        # that.
        root = np.sqrt(np.maximum(1 + rise @ terms, 0.1))
        overlap = np.vecdot(values, reference)
        gradient = (np.vecdot(slope, reference) * root) @ basis + (overlap / root / 2) @ rise
        return (
            ridge @ terms**2 / 2 - overlap @ root / sharpness,
            ridge * terms - gradient / sharpness,
        )

    found = scipy.optimize.minimize(
        objective, terms, jac=True, method="L-BFGS-B", options={"gtol": 1e-3, "maxiter": 30}
    )
    # No data constrains the polynomial beyond the outermost matching peaks, so the shift is held
    # constant there.
    held = np.clip(scans, *np.flatnonzero(agreement)[[0, -1]])
    displacement: Array = np.clip(basis[held] @ found.x, -most, most)
    return displacement


def source_scans(displacement: Array, width: float) -> Array:
    """Where each aligned scan comes from: rising, smooth, and with both ends in place.

    So no scan is lost or used twice. The scans next to the ends take up the difference.
    """
    scans = np.arange(len(displacement), dtype=float)
    tied = displacement.copy()
    for side in (tied, tied[::-1]):
        margin = min(int(1.5 * abs(side[0])) + 1, len(side) // 2)
        side[:margin] = np.linspace(0, side[margin], margin, endpoint=False)
    sources = np.clip(scans + _blurred(tied, _SIGMA_PER_WIDTH * width), 0, scans[-1])
    return np.maximum.accumulate(sources)


def resampled(values: Array, sources: Array) -> Array:
    """The rows of `values` at the fractional scans `sources`: cubic, which keeps peaks sharp."""
    n = len(values)
    sources = np.clip(sources, 0, n - 1)
    left = sources.astype(int)
    weights = np.vander(sources - left, 4, increasing=True) @ _CATMULL_ROM
    columns = np.clip(left[:, None] + np.arange(-1, 3), 0, n - 1)
    parts = (weights.ravel(), columns.ravel(), 4 * np.arange(len(sources) + 1))
    rows: Array = scipy.sparse.csr_array(parts, shape=(len(sources), n)) @ values
    return rows
