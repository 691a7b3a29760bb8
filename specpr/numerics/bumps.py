"""Find the bumps in a run at every width, without knowing its baseline."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .arrays import Array

_BANDS = 16
_BOX_PER_WIDTH = 1.25  # the box length that answers most to a peak, in widths at half height
_RESPONSE = 0.66  # that answer, as a share of the peak's height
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


def row_norms(values: Array) -> Array:
    """The length of each row."""
    norms: Array = np.sqrt(np.einsum("ij,ij->i", values, values))
    return norms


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
    measured = noise_norm(row_norms(np.diff(bands, order, axis=0)), bands.shape[1]) / gain
    return float(max(measured, _QUIETEST * np.ptp(bands, axis=0).max(), 1e-100))


@dataclass(frozen=True)
class Bumps:
    """Positions and widths at half height in scans, and heights as signed lengths across bands.

    `width` is that of the tallest peaks. `noise` is the length of a scan's noise as it is felt at
    that width, so it includes slow noise.
    """

    positions: Array
    widths: Array
    heights: Array
    width: float
    noise: float

    def reach(self, scans: Array) -> Array:
        """A generous guess at how much the bumps add at each of the ascending `scans`."""
        starts = np.searchsorted(scans, self.positions - 5 * self.widths)
        counts = np.searchsorted(scans, self.positions + 14 * self.widths) - starts
        bump = np.repeat(np.arange(len(counts)), counts)
        index = np.arange(len(bump)) + (starts - np.cumsum(counts) + counts)[bump]
        away = (scans[index] - self.positions[bump]) / self.widths[bump]
        after = 0.4 * np.exp(-away / 0.7) + 0.015 * np.exp(-away / 2.2)
        shape = np.maximum(
            np.exp(-1.8 * away**2), np.where(away > 0, after, 0.4 * np.exp(away / 0.3))
        )
        return np.bincount(index, np.abs(self.heights[bump]) * shape, len(scans))


@dataclass(frozen=True)
class _Level:
    """How far each box of `box` scans stands above the mean of the boxes beside it."""

    box: int
    stride: int
    positions: Array
    response: Array
    size: Array
    noise: float

    @classmethod
    def of(cls, sums: Array, margin: int, box: int) -> "_Level":
        n_scans, stride = len(sums) - 1 - 2 * margin, max(1, box // 3)
        # A box beyond each end lets a peak at the very end show both of its flanks.
        first = margin - box // 2 - box
        edges = [
            sums[first + k * box :: stride][: (n_scans + 2 * box) // stride] for k in (-1, 0, 1, 2)
        ]
        response = edges[2] - edges[1]
        response *= 3
        response += edges[0]
        response -= edges[3]
        response /= 2 * box
        positions = first - margin + (box - 1) / 2 + stride * np.arange(len(response))
        size = row_norms(response)
        noise = noise_norm(size, response.shape[1]) * np.sqrt(box / 1.5)
        return cls(box, stride, positions, response, size, noise)

    def near(self, positions: Array, directions: Array) -> Array:
        """The largest response beside each position, along its unit direction."""
        index = np.searchsorted(self.positions[1:-1], positions) + np.array([[0], [1]])
        sizes: Array = np.einsum("sij,ij->si", self.response[index], directions).max(axis=0)
        return sizes


def find_bumps(bands: Array) -> Bumps:
    """Peaks, dips and spikes in `(time, band)`: the maxima of curvature over time and width."""
    n_scans, white = len(bands), white_noise(bands)
    boxes = np.unique(
        np.round(
            2 ** np.arange(0, np.log2(max(min(n_scans / 1.2, 100 + n_scans / 3), 2)), 0.5)
        ).astype(int)
    )
    margin = 3 * int(boxes[-1]) + 2
    padded = np.pad(bands - bands[0], ((margin + 1, margin), (0, 0)), mode="reflect")
    sums = np.cumsum(padded, axis=0, out=padded)
    levels = [_Level.of(sums, margin, int(box)) for box in boxes]
    found = np.hstack(
        [np.empty((7, 0))] + [_maxima(levels, n, white, n_scans) for n in range(len(levels) - 1)]
    )
    position, box, size, sign, lobes, noise, growth = found
    width, height = box / _BOX_PER_WIDTH, size / _RESPONSE
    # A change of refractive index adds at some wavelengths and takes away at others: no peak does.
    apex, beside = position.astype(int), (3 * width).astype(int) + 1
    foot = np.minimum(
        bands[np.maximum(apex - beside, 0)], bands[np.minimum(apex + beside, n_scans - 1)]
    )
    absorbing = (sign > 0) & (row_norms(np.minimum(bands[apex] - foot, 0)) < 0.2 * height)
    clearance = size * np.sqrt(box / 1.5) / (3 + 3 / np.sqrt(bands.shape[1]))
    keep = (clearance > noise) & (width < n_scans / 8)
    # Where peaks fill the data they raise the measured noise, so judge the tallest by white noise.
    drift = np.linalg.norm(bands[-1] - bands[0])
    tall = (sign > 0) & (size > 20 * white) & (height > 2 * drift) & (lobes > -0.75)
    tall &= (width < n_scans / 2.5) & (height > 0.3 * np.linalg.norm(np.ptp(bands, axis=0)))
    if tall.any():
        keep |= tall | ((clearance > 10 * white) & (box <= box[tall].min()) & (box > 2))
    # A bump that is still growing counts only if it is not found again, alone, at the next width.
    for i in np.flatnonzero(keep & (growth > 1)):
        again = keep & (box > box[i]) & (box < 1.7 * box[i] + 1) & (sign == sign[i])
        keep[i] = not (again & (np.abs(position - position[i]) < 0.35 * box[i] + 0.6)).any()
    keep[keep] = _not_echoes(position[keep], width[keep], (height * sign)[keep])
    sure = clearance > 4 * np.where(width < n_scans / 40, np.minimum(noise, 10 * white), noise)
    inside = np.minimum(position, n_scans - 1 - position) > width / 2
    peaks = keep & absorbing & inside & (box > 1) & (sure | tall)
    if not peaks.any():
        typical = max(3.0, n_scans / 200)
        felt = levels[min(int(np.searchsorted(boxes, typical)), len(levels) - 1)].noise
    else:
        order = np.flatnonzero(peaks)[np.argsort(width[peaks])]
        share = np.cumsum(height[order])
        middle = order[np.searchsorted(share, 0.4 * share[-1])]
        typical, felt = width[middle], noise[middle]
    # Late peaks of an isocratic run are wide too, but a column of any quality limits how wide.
    widest = np.where(absorbing & sure, np.maximum(6 * typical, position / 15), 4 * typical)
    keep &= (width < widest) | peaks & (height > 0.2 * height[keep].max(initial=0)) & (
        lobes > -0.75
    )
    noise_felt = float(np.clip(felt, white, 10 * white))
    keep &= height > 2.5 * noise_felt * np.sqrt(np.minimum(typical / width, 1))
    order = np.flatnonzero(keep)[np.argsort(position[keep])]
    return Bumps(position[order], width[order], (height * sign)[order], float(typical), noise_felt)


def _maxima(levels: list[_Level], number: int, white: float, n_scans: int) -> Array:
    """Position, box, size, sign, mean side lobe, noise and growth of the bumps at one level."""
    level = levels[number]
    size, side = level.size, round(level.box / level.stride)
    least = 3 * min(max(level.noise, white), 10 * white) * np.sqrt(1.5 / level.box)
    inner = size[1:-1]
    index = 1 + np.flatnonzero((inner > least) & (inner >= size[:-2]) & (inner > size[2:]))
    if not index.size:
        return np.empty((7, 0))
    at, centre = level.positions[index], level.response[index]
    unit = centre / size[index, None]
    growth = levels[number + 1].near(at, unit) / size[index]
    # Among overlapping peaks the response goes on growing with width, but only slowly.
    keep = (growth < 1.2) & (at > -level.stride) & (at < n_scans - 1 + level.stride)
    if number:
        keep &= levels[number - 1].near(at, unit) <= size[index]
    # A peak curves the other way on both flanks; a bend in the baseline does so on one at most.
    sides = index + np.array([[-side], [side]])
    sides = np.where((sides < 0) | (sides >= len(size)), sides[::-1], sides)  # the ends are mirrors
    flanks = level.response[np.clip(sides, 0, len(size) - 1)]
    lobes = np.einsum("sij,ij->si", flanks, unit) / size[index]
    rows = (
        np.minimum(np.maximum(at, 0), n_scans - 1),
        np.full(len(at), level.box),
        size[index],
        np.where(centre.sum(axis=1) < 0, -1, 1),
        (lobes[0] + lobes[1]) / 2,
        np.full(len(at), max(level.noise, white)),
        growth,
    )
    return np.array(rows)[:, keep & (lobes.max(axis=0) < -0.08)]


def _not_echoes(position: Array, width: Array, height: Array) -> Array:
    """False for a flank or valley of the other sign, and for a group of bumps seen as one."""
    keep = np.ones(len(position), bool)
    size, area = np.abs(height), np.abs(height) * width
    # Dips go first: most are flanks of peaks, and must not discredit the small peak next to them.
    for i in np.lexsort((width, height > 0)):
        distance, alike = np.abs(position - position[i]), height * height[i] > 0
        parts = keep & alike & (width < width[i]) & (distance < 1.2 * width[i])
        beside = (
            keep & ~alike & (distance < 2.2 * np.maximum(width, width[i])) & (width < 3 * width[i])
        )
        rival = size[beside].max(initial=0) * (1.4 if height[i] < 0 else 0.7)
        keep[i] = area[parts].sum() < 0.4 * area[i] and rival < size[i]
    return keep


def pool(values: Array, factor: int) -> Array:
    """The means of each `factor` consecutive rows; the last group may be shorter."""
    if factor == 1:
        return values
    whole = len(values) // factor * factor
    means: Array = values[:whole].reshape(-1, factor, *values.shape[1:]).mean(axis=1, dtype=float)
    return means if whole == len(values) else np.concatenate([means, [values[whole:].mean(axis=0)]])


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
