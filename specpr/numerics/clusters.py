"""Cut a run into clusters of peaks that can be resolved one at a time."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .arrays import Array, row_norms
from .baseline import Baseline, is_cut_out, settle_baseline
from .bumps import Bumps, find_bumps
from .detector import desaturate, find_saturation, find_spikes, without_spikes
from .traces import effective_width, in_dips, noise_norm, pool, smoothed_sum, to_bands, white_noise

FINE_BANDS = 64  # spectra are compared on at most this many bands
SHORTEST_RUN = 24  # fewer scans than this are one cluster, with no baseline to be seen
_CELLS_PER_WIDTH = 5.5  # scans are pooled, for speed, down to this many rows across a peak
_MOST_APEXES = 5  # a longer chain of peaks is cut at its deepest valley
_RUN_WIDTHS = 14  # data this many peak widths long is a run, and shorter data a cluster cut out
_BASELINE_ERROR = 1.5  # times the noise
_NOISE_SCANS = 300  # on each side of the middle, enough to measure white noise
_CLEAR = 10  # times the noise, for a peak that is reported without being asked for
_TRACES = 1e-3  # of the tallest peak: what any real run is full of
_REPORTED = 4e-4  # of the tallest peak, likewise


@dataclass(frozen=True)
class Cluster:
    """Scans `start` to `stop` of a run, pooled `factor` at a time into `values` at `times`.

    Times, apexes and widths are in scans of the run. `noise` is the length of the noise in one row
    of `values` across fine bands. Heights are such lengths too: a peak is worth reporting from
    `clear_height`, and one with no apex of its own must stand out from the `clutter` of traces that
    any real run has. `disturbed` marks rows beside a negative peak.
    """

    start: int
    stop: int
    factor: int
    times: Array
    values: Array
    noise: float
    apexes: Array
    widths: Array
    height: float
    clear_height: float
    clutter: float
    baseline_error: float
    in_run: bool
    saturated: Array
    disturbed: Array

    @property
    def telling(self) -> bool:
        """Whether this is more than a trace, or the disturbance that an injection makes."""
        return self.height >= self.clear_height and not self.disturbed.all()

    @property
    def rows(self) -> Array:
        """The number of scans in each row."""
        return np.diff(np.append(np.arange(self.start, self.stop, self.factor), self.stop))

    def on_scans(self, profile: Array) -> Array:
        """A profile on the rows, for each of the scans."""
        if self.factor == 1:
            return profile
        return np.interp(np.arange(self.start, self.stop), self.times, profile)


@dataclass(frozen=True)
class Survey:
    """A run without its spikes, its `baseline`, and what stands above that.

    `outline` is the run without baseline on coarse bands, and `trace` its smoothed sum. `noise` is
    the length of a scan's noise across fine bands.
    """

    values: Array
    baseline: Baseline | None
    outline: Array
    trace: Array
    bumps: Bumps
    noise: float
    spikes: list[slice]
    saturated: Array | None

    def corrected(self, scans: slice) -> Array:
        """Some scans without their baseline."""
        part: Array = self.values[scans] - (0 if self.baseline is None else self.baseline.at(scans))
        return part

    def mean_trace(self) -> Array:
        """The mean over wavelengths, without baseline."""
        share = np.full(self.values.shape[1], 1 / self.values.shape[1])
        mean: Array = self.values @ share
        return (
            mean
            if self.baseline is None
            else mean - self.baseline.basis @ (self.baseline.coefficients @ share)
        )

    def clusters(self) -> list[Cluster]:
        """The clusters, in order of time."""
        bumps, trace = self.bumps, self.trace
        dips = in_dips(trace, bumps.width, bumps.noise)
        # Slow noise limits less than its size at the peaks' width suggests, and white noise least.
        scatter = noise_norm(row_norms(self.outline), self.outline.shape[1])
        is_white = bumps.noise < 1.5 * white_noise(self.outline[: 2 * _NOISE_SCANS])
        least = bumps.noise / 2 if self.outline.shape[1] < 8 else bumps.noise
        noise = 0.7 * bumps.noise if is_white else np.clip(1.5 * scatter, least, bumps.noise)
        clear = max(_CLEAR * noise, _REPORTED * bumps.heights.max(initial=0))
        return [self._cluster(*span, dips, clear) for span in _spans(bumps, trace, clear)]

    def _cluster(self, start: int, stop: int, members: Array, dips: Array, clear: float) -> Cluster:
        bumps, scans = self.bumps, slice(start, stop)
        part = self.corrected(scans)
        spoiled = (
            np.zeros((len(part), 1), bool) if self.saturated is None else self.saturated[scans]
        )
        if spoiled.any():
            part = desaturate(part, spoiled)
        height = float(bumps.heights[members].max())
        members = members[bumps.heights[members] >= min(height, max(clear, 0.002 * height))]
        apexes, widths = bumps.positions[members], bumps.widths[members]
        width = widths[np.argmax(bumps.heights[members])]
        # Peaks that merge into one bump are narrower than it, as their curvature tells.
        if (narrower := effective_width(self.outline[scans], width, bumps.noise)) < 0.65 * width:
            widths, width = np.minimum(widths, 1.1 * narrower), 1.1 * narrower
        factor = max(1, int(min(width, 1.5 * widths.min()) / _CELLS_PER_WIDTH))
        in_run = len(self.trace) > _RUN_WIDTHS * width
        clear *= 1 if in_run else 0.6  # with no stretch of baseline, the noise is overestimated
        bend = self._bend(scans, width)
        clear = max(clear, min(bend, max(0.5 * height, 2 * clear)))
        traces = min(max(_TRACES * bumps.heights.max(), bend / 2), 0.04 * height)
        swamped = self._is_disturbance(
            scans, width, bool(dips[scans].any()), in_run and np.ptp(apexes) < width
        )
        return Cluster(
            start=start,
            stop=stop,
            factor=factor,
            times=pool(np.arange(start, stop, dtype=float), factor),
            values=pool(part, factor).astype(np.float32),  # a study keeps all of its clusters
            noise=self.noise / np.sqrt(factor),
            apexes=apexes,
            widths=widths,
            height=height,
            clear_height=clear,
            clutter=max(self.noise * (1 if height > 30 * clear else 2), traces) / np.sqrt(factor),
            baseline_error=_BASELINE_ERROR * bumps.noise * in_run + bend / 2.5 + self._offset(),
            in_run=bool(in_run),
            saturated=pool(spoiled.sum(axis=1), factor) > 0,
            disturbed=pool(dips[scans] | swamped, factor) > 0,
        )

    def _bend(self, scans: slice, width: float) -> float:
        """How much the baseline bends under a cluster, which limits how well it is known there."""
        if self.baseline is None:
            return 0.0
        knots = self.baseline.coefficients
        spacing = len(self.trace) / (len(knots) - 3)
        lag = min(max(1, round(3 * width / spacing)), (len(knots) - 1) // 2)
        near = to_bands(
            knots[max(0, int(scans.start / spacing) - lag) : int(scans.stop / spacing) + 3 + lag]
        )
        bends = row_norms(near[2 * lag :] - 2 * near[lag:-lag] + near[: -2 * lag])
        return max(float(bends.max(initial=0)) - 3 * self.bumps.noise, 0.0)

    def _offset(self) -> float:
        """How far off zero data may be whose ends show no baseline to remove."""
        if self.baseline is not None or not len(self.bumps.heights):
            return 0.0
        tails = self.bumps.reach(np.array([0, len(self.trace) - 1]))
        ends = row_norms(self.outline[[0, -1]]) - tails
        return max(float(ends.min()) - 3 * self.bumps.noise, 0.0) / 2

    def _is_disturbance(self, scans: slice, width: float, has_dip: bool, is_lone: bool) -> bool:
        """Whether a cluster swings far below zero, is partly negative, or is half a lone peak."""
        trace, margin = self.trace, int(2 * width)
        around = trace[max(0, scans.start - margin) : scans.stop + margin]
        top = scans.start + int(trace[scans].argmax())
        ends = trace[[0, -1]] * [scans.start == 0, scans.stop == len(trace)]
        negative = np.linalg.norm(np.minimum(self.outline[top], 0))
        return bool(
            (has_dip and around.min() < -0.25 * around.max())
            or negative > 0.4 * np.linalg.norm(self.outline[top])
            or (is_lone and ends.max() > 0.5 * trace[top])
        )


def survey(
    raw: Array,
    per_au: float | None,
    blank: Array | None = None,
    *,
    level: bool = True,
    signed: bool = False,
) -> Survey:
    """Look over `(time, wavelength)` on an even grid, less its `blank`.

    The baseline is found if `level` is set and there is any to be seen beside the peaks. `per_au`
    is the value of 1 AU, if known. `signed` spectra, such as derivatives, may be negative.
    """
    n_scans, saturated = len(raw), find_saturation(raw, per_au)
    values = np.asarray(raw, dtype=float) if blank is None else np.subtract(raw, blank, dtype=float)
    bands = to_bands(values)
    if spikes := find_spikes(bands):
        bands = to_bands(values := without_spikes(values, spikes))
        if saturated is not None:
            saturated[np.r_[tuple(spikes)]] = False
    outline, baseline = row_norms(bands)[:, None] if signed else bands, None
    bumps = find_bumps(outline) if n_scans >= SHORTEST_RUN else _no_bumps(outline)
    if level and not signed and _shows_baseline(bumps, bands):
        baseline, bumps = settle_baseline(values, bands, np.arange(n_scans), bumps)
        outline = bands - baseline.on_bands()
    middle = slice(max(0, n_scans // 2 - _NOISE_SCANS), n_scans // 2 + _NOISE_SCANS)
    slow = max(bumps.noise**2 - white_noise(outline[middle]) ** 2, 0.0)
    noise = float(np.sqrt(slow + white_noise(to_bands(values[middle], FINE_BANDS)) ** 2))
    if n_scans < SHORTEST_RUN:  # differences of so few scans are all signal
        noise = min(noise, _rank_noise(values))
        bumps = replace(bumps, noise=noise)
    trace = smoothed_sum(outline, min(2 * int(bumps.width / 5) + 1, n_scans))
    is_short = n_scans < 4 * SHORTEST_RUN or not level
    if is_short and not (bumps.heights > 0).any() and trace.max() > 20 * noise:
        bumps = _tallest_only(trace, bumps)
    return Survey(values, baseline, outline, trace, bumps, noise, spikes, saturated)


def _rank_noise(values: Array) -> float:
    """The length of a scan's noise if the smallest singular value is noise, within reason."""
    sizes = np.linalg.svd(values, compute_uv=False)
    return float(np.clip(2 * sizes[-1], 1e-6 * sizes[0] + 1e-100, 3e-3 * sizes[0] + 1e-100))


def _no_bumps(bands: Array) -> Bumps:
    none = np.empty(0)
    return Bumps(none, none, none, max(2.0, len(bands) / 4), white_noise(bands))


def _tallest_only(trace: Array, bumps: Bumps) -> Bumps:
    width = max(2.0, float(np.count_nonzero(trace > trace.max() / 2)))
    apex = np.array([[trace.argmax()], [width], [trace.max()]])
    return Bumps(apex[0], apex[1], apex[2], width, bumps.noise)


def _shows_baseline(bumps: Bumps, bands: Array) -> bool:
    """False for a window cut so close around its peaks that its ends are their flanks."""
    n_scans = len(bands)
    if n_scans < SHORTEST_RUN:
        return False
    if not len(bumps.heights):
        return n_scans >= 4 * SHORTEST_RUN
    if not is_cut_out(bumps, n_scans):
        return True
    # Flat ends that are well off zero can only be baseline.
    tallest, lag = bumps.heights.max(), bumps.end_scans(n_scans)
    ends = row_norms(bands[[0, -1]])
    flat = row_norms(bands[[0, -1]] - bands[[lag, -1 - lag]]) < 0.003 * tallest + 3 * bumps.noise
    tails = np.minimum(3 * bumps.reach(np.array([0, n_scans - 1])), 0.012 * tallest)
    return bool(flat.all() and (ends > tails + 5 * bumps.noise).any())


def _spans(bumps: Bumps, trace: Array, clear: float) -> list[tuple[int, int, Array]]:
    """Start, stop and bumps of each cluster."""
    # A faint bump much narrower than the peaks is noise.
    peaks = np.flatnonzero(bumps.heights > np.where(bumps.widths < 0.4 * bumps.width, clear, 0))
    if not peaks.size:
        return []
    position, width = bumps.positions[peaks], np.maximum(bumps.widths[peaks], 0.7 * bumps.width)
    decades = np.log(np.clip(bumps.heights[peaks] / bumps.noise, 2, 1e4))
    starts = np.maximum(position - width * (1.3 + 0.25 * decades), 0).astype(int)
    stops = np.minimum(position + width * (1.3 + 0.7 * decades) + 2, len(trace)).astype(int)
    # Shoulders have no bump of their own, so go on to where the signal ends.
    quiet = np.concatenate([[0], np.flatnonzero(trace < 3 * bumps.noise), [len(trace)]])
    margin = (6 * width).astype(int)
    starts = np.maximum(quiet[np.searchsorted(quiet, starts, "right") - 1], starts - margin)
    stops = np.minimum(quiet[np.searchsorted(quiet, stops)], stops + margin)
    apex = np.round(position).astype(int)
    valleys = [a + int(np.argmin(trace[a : b + 1])) for a, b in pairwise(apex)]
    lower = np.maximum(np.minimum(trace[apex[:-1]], trace[apex[1:]]), bumps.noise)
    apart = np.diff(position) > 1.5 * (width[:-1] + width[1:])
    depth = np.where(
        apart, np.maximum(trace[valleys] - bumps.noise, 0) / lower, 1 + trace[valleys] / lower
    )
    depth[np.maximum.accumulate(stops)[:-1] <= np.minimum.accumulate(starts[::-1])[::-1][1:]] = 0
    groups, spans = [(0, len(peaks))], []
    while groups:
        first, end = groups.pop()
        inner = depth[first : end - 1]
        if inner.size and (
            inner.min() < 0.01
            or np.count_nonzero(bumps.heights[peaks[first:end]] > clear) > _MOST_APEXES
        ):
            cut = first + int(inner.argmin()) + 1
            groups += [(cut, end), (first, cut)]
            continue
        start = max(starts[first:end].min(), valleys[first - 1] if first else 0)
        stop = min(stops[first:end].max(), valleys[end - 1] if end < len(peaks) else len(trace))
        if stop - start >= 4:
            spans.append((int(start), int(stop), peaks[first:end]))
    return spans
