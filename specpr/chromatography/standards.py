"""Learn each compound's spectrum, retention and peak shape from its standards."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from ..core import DataError, LabelError, listing
from ..core.runs import TimeAxis
from ..numerics.arrays import Array
from ..numerics.fingerprints import MATCH
from .amounts import Amounts
from .compounds import Compound, band_spectra, dead_scans, retention_tolerance, search_range
from .detection import ResolvedRun
from .tracking import NO_PEAK, at_peaks, mismatches, track

_MARGIN = 0.5  # how much worse the next best choice of peak must be; as much as half the area


@dataclass(frozen=True)
class _Lineup:
    """The peaks tracked through the standards of some compounds, with areas `(standard, peak)`.

    `elsewhere` is the share of the other standards that have each peak too, and `mismatch` on
    `(compound, peak)` compares it with each compound's target spectrum, if there is one.
    """

    peaks: list[Compound]
    areas: Array
    elsewhere: Array
    mismatch: Array


def learn_compounds(
    resolved: list[ResolvedRun],
    amounts: Amounts,
    time: TimeAxis,
    targets: list[Compound],
    retention_times: Mapping[str, float],
) -> list[Compound]:
    """The compounds that have standards, each as the peak that behaves as its amounts say."""
    held = (amounts.values > 0) & amounts.standard[:, None]
    learned: dict[int, Compound] = {}
    # Compounds that are in the very same standards have to be told apart together.
    for pattern in np.unique(held[:, amounts.calibrated], axis=1).T:
        members = np.flatnonzero((held == pattern[:, None]).all(axis=0))
        names = [amounts.names[member] for member in members]
        library = [next((t for t in targets if t.name == name), None) for name in names]
        others = [
            run for run, other in zip(resolved, amounts.standard & ~pattern, strict=True) if other
        ]
        lineup = _line_up(
            [resolved[n] for n in np.flatnonzero(pattern)], others, library, dead_scans(time)
        )
        if len(lineup.peaks) < len(names):
            raise DataError(
                f"The standards of {listing(names)} show {len(lineup.peaks)} peaks"
                f"{_peak_list(lineup, time)}. Check the sample sheet, and that the runs "
                "cover their retention times."
            )
        costs = _costs(lineup, amounts.values[np.ix_(pattern, members)])
        for row, name in enumerate(names):
            if name in retention_times:
                costs[row] = costs[row] / 10 + _lateness(lineup, name, retention_times[name], time)
        for member, name, column in zip(
            members, names, _choose(costs, names, lineup, time), strict=True
        ):
            peak = lineup.peaks[column]
            learned[int(member)] = Compound(name, peak.spectrum, peak.theta, peak.ambiguity)
    compounds = [learned[member] for member in sorted(learned)]
    _require_distinct(compounds, time)
    return compounds


def _line_up(
    own: list[ResolvedRun], others: list[ResolvedRun], library: list[Compound | None], dead: float
) -> _Lineup:
    tracks, n_wavelengths = track(own, [], dead), own[0].peaks.spectrum.shape[1]
    areas = np.array(
        [at_peaks(run.peaks.area, row, 0) for run, row in zip(own, tracks.peak, strict=True)]
    )
    real = np.flatnonzero(areas.max(axis=0) > 0)
    areas, peaks = areas[:, real], [_consensus(own, column) for column in tracks.peak.T[real]]
    bands, elsewhere = band_spectra(peaks, n_wavelengths), np.zeros(len(peaks))
    centres, widths = np.array([p.centre for p in peaks]), np.array([p.width for p in peaks])
    tolerance = retention_tolerance(widths, centres, dead)
    for run in others:
        same = np.abs(run.peaks.centre[:, None] - centres) < 2.5 * tolerance
        same &= run.fingerprints.compare(bands)[0] < MATCH
        least = np.where(areas > 0, areas, np.inf).min(axis=0)
        elsewhere += (same & (run.peaks.area[:, None] > 0.3 * least)).any(axis=0) / len(others)
    mismatch = np.zeros((len(library), len(peaks)))
    for row, target in enumerate(library):
        if target is not None:
            wanted = band_spectra([target], n_wavelengths)
            mismatch[row] = [mismatches(tracks, own, n, wanted)[0][0] for n in real.tolist()]
    return _Lineup(peaks, areas, elsewhere, mismatch)


def _consensus(runs: list[ResolvedRun], rows: Array) -> Compound:
    """The mean of a tracked peak, with most weight where it is pure, clear and not saturated."""
    found = [(run.peaks, row) for run, row in zip(runs, rows, strict=True) if row != NO_PEAK]
    ambiguity = np.array(
        [peaks.ambiguity[row] + 0.1 * peaks.saturated[row] for peaks, row in found]
    )
    weights = 1 / (ambiguity**2 + 0.003**2)
    spectrum = weights @ np.array([peaks.spectrum[row] for peaks, row in found])
    thetas = np.array([peaks.theta[row] for peaks, row in found])
    theta = np.append(np.median(thetas[:, 0]), np.average(thetas[:, 1:], axis=0, weights=weights))
    return Compound("", spectrum / np.abs(spectrum).max(), theta, float(ambiguity.min()))


def _costs(lineup: _Lineup, amounts: Array) -> Array:
    """`(compound, peak)`: how badly each peak plays the part of each compound."""
    areas, seen = lineup.areas, lineup.areas > 0
    response = np.where(seen, np.log(np.where(seen, areas, 1) / amounts.T[:, :, None]), np.nan)
    scatter = np.minimum(np.abs(response - np.nanmedian(response, axis=1, keepdims=True)), 0.5)
    size = np.nanmedian(np.where(seen, areas, np.nan), axis=0)
    general = 4 * (1 - seen.mean(axis=0)) + 6 * lineup.elsewhere - 0.7 * np.log(size)
    costs: Array = (
        general
        + 6 * np.nanmean(scatter, axis=1)
        + 2 * np.log1p(np.minimum(lineup.mismatch, 30) ** 2)
    )
    return costs


def _lateness(lineup: _Lineup, name: str, stated: float, time: TimeAxis) -> Array:
    centres, widths = np.array([[peak.centre, peak.width] for peak in lineup.peaks]).T
    distance = np.abs(centres - time.scans(stated))
    near = distance < search_range(widths, centres, dead_scans(time)) / 2
    if not near.any():
        raise DataError(
            f"The standards of {name!r} have no peak near {stated:g}{_peak_list(lineup, time)}."
        )
    # A stated time is rounded, so a trace of something else beside it must not win by a hair.
    size = lineup.areas.max(axis=0)
    lateness: Array = 3 * distance / widths + 100 * ~near + 10 * (size < 0.03 * size[near].max())
    return lateness


def _choose(costs: Array, names: list[str], lineup: _Lineup, time: TimeAxis) -> Array:
    """Each compound's peak, refused where another choice would do nearly as well."""
    rows, columns = scipy.optimize.linear_sum_assignment(costs)
    unsure = []
    for row, column in zip(rows, columns, strict=True):
        barred = costs.copy()
        barred[row, column] = 1e6
        if (
            barred[scipy.optimize.linear_sum_assignment(barred)].sum()
            < costs[rows, columns].sum() + _MARGIN
        ):
            unsure.append(names[row])
    if unsure:
        raise LabelError(
            f"The standards do not tell which peak is {listing(unsure)}{_peak_list(lineup, time)}. "
            "Give retention_times={name: minutes}, or targets."
        )
    chosen: Array = columns
    return chosen


def _peak_list(lineup: _Lineup, time: TimeAxis) -> str:
    if not lineup.peaks:
        return ""
    largest = np.argsort(-lineup.areas.max(axis=0))[:12]
    listed = sorted(
        (time.at(lineup.peaks[n].centre), lineup.areas[:, n].max() * time.step) for n in largest
    )
    return "; the peaks found are at " + ", ".join(
        f"{at:.3f} (area {area:.3g})" for at, area in listed
    )


def _require_distinct(compounds: list[Compound], time: TimeAxis) -> None:
    for number, one in enumerate(compounds):
        for other in compounds[:number]:
            product = one.spectrum @ other.spectrum
            cosine = product / np.linalg.norm(one.spectrum) / np.linalg.norm(other.spectrum)
            if cosine > np.cos(np.radians(1)) and abs(one.centre - other.centre) < 0.2 * one.width:
                raise DataError(
                    f"{other.name!r} and {one.name!r} have the same spectrum and retention time "
                    f"({time.at(one.centre):.3f}), so they cannot be told apart. Check the sheet."
                )
