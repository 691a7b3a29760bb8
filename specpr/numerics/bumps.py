"""Find the bumps in a run at every width, without knowing its baseline."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Array, row_norms
from .detector import noise_margin
from .traces import noise_norm, weakest_directions, white_noise

_BOX_PER_WIDTH = 1.25  # the box length that answers most to a peak, in widths at half height
_RESPONSE = 0.66  # that answer, as a share of the peak's height
_DYNAMIC_RANGE = 5e-5  # no detector shows less than this share of its signal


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

    def plus(self, positions: Array, widths: Array, heights: Array) -> "Bumps":
        """These bumps and some more."""
        added = (
            np.append(self.positions, positions),
            np.append(self.widths, widths),
            np.append(self.heights, heights),
        )
        order = np.argsort(added[0])
        return Bumps(added[0][order], added[1][order], added[2][order], self.width, self.noise)

    def end_scans(self, n_scans: int) -> int:
        """How many scans at each end of a window are taken as its baseline."""
        return max(1, min(round(self.width / 3), n_scans // 16))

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


class _Candidates(NamedTuple):
    """Maxima of curvature. `lobes` is the mean curvature beside one, relative to its own.

    `noise` is that of its level, and `growth` its response at the next level over its own.
    """

    position: Array
    box: Array
    size: Array
    sign: Array
    lobes: Array
    noise: Array
    growth: Array


def _candidates(bands: Array, white: float) -> tuple[_Candidates, list[_Level]]:
    n_scans = len(bands)
    longest = max(min(n_scans / 1.2, 100 + n_scans / 3), 2)
    boxes = np.unique(np.round(2 ** np.arange(0, np.log2(longest), 0.5)).astype(int)).tolist()
    margin = 3 * boxes[-1] + 2
    padded = np.pad(bands - bands[0], ((margin + 1, margin), (0, 0)), mode="reflect")
    sums = np.cumsum(padded, axis=0, out=padded)
    levels = [_Level.of(sums, margin, box) for box in boxes]
    found = [_maxima(levels, number, white, n_scans) for number in range(len(levels) - 1)]
    return _Candidates(*np.hstack([np.empty((len(_Candidates._fields), 0)), *found])), levels


def _is_white(bands: Array) -> bool:
    """Whether the noise is white in time, as the weakest spectral directions show."""
    if bands.shape[1] < 8:
        return False
    weakest = weakest_directions(bands)
    return bool(np.sum(np.diff(weakest, axis=0) ** 2) > 1.5 * np.sum(weakest**2))


def find_bumps(bands: Array) -> Bumps:
    """Peaks, dips and spikes in `(time, band)`: the maxima of curvature over time and width."""
    n_scans, white = len(bands), white_noise(bands)
    (position, box, size, sign, lobes, noise, growth), levels = _candidates(bands, white)
    width, height = box / _BOX_PER_WIDTH, size / _RESPONSE
    span = float(np.linalg.norm(np.ptp(bands, axis=0)))
    clearance = size * np.sqrt(box / 1.5) / noise_margin(bands.shape[1])
    # Where peaks fill the data they raise the measured noise, so judge the tallest by white noise.
    tall = (sign > 0) & (size > 20 * white) & (height > 0.3 * span) & (lobes > -0.75)
    tall &= (width < n_scans / 2.5) & (height > 2 * np.linalg.norm(bands[-1] - bands[0]))
    is_filled = tall.any() and n_scans < 30 * width[tall].min()
    loudest = max((2 if is_filled and _is_white(bands) else 10) * white, 2 * _DYNAMIC_RANGE * span)
    keep = (clearance > noise) & (width < n_scans / 8)
    if tall.any():
        keep |= tall | ((clearance > loudest) & (box <= box[tall].min()) & (box > 2))
    # A bump that is still growing counts only if it is not found again, alone, at the next width.
    for i in np.flatnonzero(keep & (growth > 1)):
        again = keep & (box > box[i]) & (box < 1.7 * box[i] + 1) & (sign == sign[i])
        keep[i] = not (again & (np.abs(position - position[i]) < 0.35 * box[i] + 0.6)).any()
    keep &= height > _DYNAMIC_RANGE * span
    keep[keep] = _not_echoes(position[keep], width[keep], (height * sign)[keep])

    sure = clearance > 4 * np.where(width < n_scans / 40, np.minimum(noise, loudest), noise)
    absorbing = (sign > 0) & (_taken_away(bands, position, width) < 0.2 * height)
    inside = np.minimum(position, n_scans - 1 - position) > width / 2
    peaks = keep & absorbing & inside & (box > 1) & (sure | tall)
    if peaks.any():
        order = np.flatnonzero(peaks)[np.argsort(width[peaks])]
        share = np.cumsum(height[order])
        usual = order[np.searchsorted(share, 0.4 * share[-1])]
        typical, felt = width[usual], noise[usual]
    else:
        typical = max(3.0, n_scans / 200)
        felt = next((level for level in levels if level.box >= typical), levels[-1]).noise
    felt = max(min(felt, loudest), white, _DYNAMIC_RANGE * span)
    # A wide hump is baseline, unless it is late in an isocratic run or stands far above the drift.
    widest = np.where(absorbing & sure, np.maximum(6 * typical, position / 15), 4 * typical)
    prominent = (height > 0.2 * height[keep].max(initial=0)) | (
        (height > 100 * felt) & (clearance > 10 * noise)
    )
    keep &= (width < widest) | (peaks & prominent & (lobes > -0.75))
    keep &= height > 2.5 * felt * np.sqrt(np.minimum(typical / width, 1))
    order = np.flatnonzero(keep)[np.argsort(position[keep])]
    return Bumps(position[order], width[order], (height * sign)[order], float(typical), float(felt))


def _taken_away(bands: Array, position: Array, width: Array) -> Array:
    """How far bumps lie below both their sides in some bands, as a change of refraction does."""
    apex, beside = position.astype(int), (3 * width).astype(int) + 1
    sides = bands[np.maximum(apex - beside, 0)], bands[np.minimum(apex + beside, len(bands) - 1)]
    return row_norms(np.minimum(bands[apex] - np.minimum(*sides), 0))


def _maxima(levels: list[_Level], number: int, white: float, n_scans: int) -> Array:
    """The candidates at one level, as rows."""
    level = levels[number]
    size, side = level.size, round(level.box / level.stride)
    least = 3 * min(max(level.noise, white), 10 * white) * np.sqrt(1.5 / level.box)
    inner = size[1:-1]
    index = 1 + np.flatnonzero((inner > least) & (inner >= size[:-2]) & (inner > size[2:]))
    if not index.size:
        return np.empty((len(_Candidates._fields), 0))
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
