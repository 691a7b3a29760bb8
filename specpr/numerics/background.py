"""One run, split into its baseline and its peaks."""

from dataclasses import dataclass

import numpy as np
import scipy

from .apexes import Apexes, find_apexes
from .arrays import Array, row_norms
from .baseline import Baseline, Nodes
from .noise import UNSEEN, least_noise, scan_noise
from .peak_width import clear_peaks, usual_width
from .reach import NODES
from .traces import band_weights, detection_trace, to_bands

_SHORT = 12  # peak widths: a shorter window shows no baseline but its ends
FEWEST_SCANS = 24  # nor do fewer scans than this
_END = 0.05  # of a short window: the part at each end that shows its level
_LEVEL_END = 0.03  # of the peaks' height: an end that changes more is a flank, not baseline
_WANDER = 2.5  # peak widths: the baseline is as uncertain as it is crooked over this length


@dataclass(frozen=True)
class EndLine:
    """The baseline of a window cut close around its peaks: the line through its ends, or none."""

    length: int

    @classmethod
    def of(cls, trace: Array, noise: float) -> "EndLine":
        """The line if both ends are level and clearly off zero. Otherwise there is none."""
        length = max(2, round(_END * len(trace)))
        ends = np.array([trace[:length], trace[-length:]])
        change = np.abs(ends[:, : length // 2].mean(axis=1) - ends[:, length // 2 :].mean(axis=1))
        level = change.max() < _LEVEL_END * np.ptp(trace) and len(trace) >= FEWEST_SCANS
        off = (np.abs(ends.mean(axis=1)) > 3 * noise + _SHORT * change).any()
        return cls(length if level and off else 0)

    def anchors(self, pooling: int) -> Array:
        """Nothing: the line takes no part of a peak."""
        return np.zeros(1)

    def under(self, values: Array) -> Array:
        """The baseline of `(scan, ...)`."""
        if not self.length:
            return np.zeros(values.shape)
        first, last = (
            part.mean(axis=0, dtype=float)
            for part in (values[: self.length], values[-self.length :])
        )
        way = (np.arange(len(values)) - (self.length - 1) / 2) / (len(values) - self.length)
        return np.asarray(first + np.multiply.outer(way, last - first))


@dataclass(frozen=True)
class Separation:
    """How to take the baseline from a run, and what was measured on the way.

    `scan_noise` is the standard deviation from scan to scan in each band, and `band_noise` what
    white noise would need to move an area as much as the real noise does.
    `noise` and `relief` are as `find_apexes` takes them, and `clutter` is the noise together with
    the small peaks, as far as the baseline passes through them.
    """

    baseline: Baseline | EndLine
    scan_noise: Array
    band_noise: Array
    noise: Array
    clutter: Array
    relief: Array

    @classmethod
    def of(
        cls, bands: Array, nodes: Nodes, weights: Array, signed: bool = False, level: bool = False
    ) -> "Separation":
        """Look at `(scan, band)` with these band `weights`.

        A short window that is `level` already keeps its ends.
        """
        band_noise, scans = scan_noise(bands), np.arange(len(bands))
        if len(nodes.at) < _SHORT * NODES or len(bands) < FEWEST_SCANS:
            band_noise = np.minimum(band_noise, _spectral_noise(bands))
            trace = detection_trace(np.abs(bands) if signed else bands, weights)
            usual = UNSEEN * float(np.median(band_noise) / np.sqrt(bands.shape[1]))
            line = EndLine(0) if level else EndLine.of(trace, usual)
            noise = np.full(len(bands), usual)
            return cls(line, band_noise, band_noise, noise, 0 * noise, trace - line.under(trace))
        trace = detection_trace(bands, weights, signed)
        found = Baseline.of(trace, nodes)
        white = float(scan_noise(trace[:, None])[0])
        slow = np.quantile(found.clutter * np.sqrt(nodes.length), 0.25) / white
        along = (
            np.interp(scans, nodes.at, each) for each in (found.noise, found.clutter, found.peaks)
        )
        return cls(found, band_noise, band_noise * max(slow, 1), *along)


def _spectral_noise(bands: Array) -> float:
    """The noise in the third of the spectral directions that hold least.

    Narrow peaks that fill a short window leave no quiet stretch, but they do leave these.
    """
    if min(bands.shape) < 4:
        return np.inf
    sizes = np.linalg.svd(bands, compute_uv=False)
    weakest = np.sqrt(np.mean(sizes[-(len(sizes) // 3) :] ** 2) / max(bands.shape))
    # The least singular values of pure noise read low, the more so the squarer the matrix.
    shortfall = 1 - 0.75 * np.sqrt(min(bands.shape) / max(bands.shape))
    return max(1.2 * float(weakest / shortfall), least_noise(bands))


def baseline_error(line: Array, width: Array) -> Array:
    """How far the baseline `(scan, band)` may be off at each scan, as a length across the bands."""
    scans = np.arange(len(line))
    lag = np.minimum(np.round(_WANDER * width).astype(int), np.minimum(scans, scans[::-1]))
    crooked = row_norms(line - (line[scans - lag] + line[scans + lag]) / 2)
    return np.asarray(scipy.ndimage.uniform_filter1d(crooked, int(_WANDER * np.median(width)) | 1))


def width_of(trace: Array, dead: float = 0) -> Array:
    """The usual peak width at each scan of one trace, which began `dead` scans late."""
    return usual_width(clear_peaks(trace, dead), len(trace), dead)


def run_baseline(values: Array, dead: float = 0, width: float | None = None) -> Array:
    """The baseline of `(scan, wavelength)`, by one smoother for all wavelengths."""
    bands = to_bands(values)
    weights = band_weights(scan_noise(bands))
    widths = (
        np.full(len(values), width) if width else width_of(detection_trace(bands, weights), dead)
    )
    return Separation.of(bands, Nodes.of(widths), weights).baseline.under(values)


def corrected_apexes(values: Array, signed: bool = False) -> tuple[Baseline | EndLine, Apexes]:
    """The baseline and the apexes of `(scan, wavelength)`."""
    bands = to_bands(values)
    weights = band_weights(scan_noise(bands))
    width = width_of(detection_trace(bands, weights, signed))
    nodes = Nodes.of(width)
    found = Separation.of(bands, nodes, weights, signed)
    signal = bands - found.baseline.under(bands)
    trace = detection_trace(np.abs(signal) if signed else signal, weights)
    return found.baseline, find_apexes(trace, found.relief, found.noise, nodes)
