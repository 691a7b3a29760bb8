"""Measure the tracked compounds in one run, with a verdict and remarks for each."""

from dataclasses import dataclass, field

import numpy as np

from ..numerics.arrays import Array, row_norms
from ..numerics.clusters import FINE_BANDS, Cluster
from ..numerics.shapes import apex_offsets
from ..numerics.target_tests import ABSENT, PRESENT, UNDECIDED
from ..numerics.traces import to_bands
from .compounds import Roster
from .detection import CUT, SATURATED, Detector, ResolvedRun, Solution, is_cut
from .sharing import Shared, Sharer
from .tracking import NO_PEAK, at_peaks

_DETECTABLE = 2.75  # the least area that is found, in lengths of the noise times the peak's width
_WIDER = 1.1  # than its standards: an isomer that overlaps it widens a peak
_UNSEEN = 0.005  # of a pure peak: as much of another compound as could hide under it


@dataclass
class Measured:
    """One value for each compound. Areas are sums over scans, and `limit` is the least one seen.

    `pieces` holds each profile as (compound, cluster, rows). `unexplained` is a share of signal.
    """

    area: Array
    low: Array
    high: Array
    limit: Array
    apex: Array
    verdict: Array
    flags: list[list[str]]
    pieces: list[tuple[int, Cluster, Array]] = field(default_factory=list)
    unexplained: float = 0.0

    def doubt(self, compound: int, remark: str) -> None:
        """Make a verdict undecided, and say why."""
        self.verdict[compound] = UNDECIDED
        self.flags[compound].append(remark)


def measure(
    roster: Roster, detector: Detector, run: ResolvedRun, found: Array, due: Array
) -> Measured:
    """`found` is each compound's row in the run's peaks, and `due` where it is expected."""
    count, widths = len(found), np.where(np.isnan(roster.widths), run.width, roster.widths)
    limit = _DETECTABLE * run.noise * widths / row_norms(roster.bands)
    result = Measured(
        area=np.zeros(count),
        low=np.zeros(count),
        high=limit.copy(),
        limit=limit,
        apex=np.full(count, np.nan),
        verdict=np.full(count, ABSENT),
        flags=[[] for _ in range(count)],
    )
    sharer, homes = Sharer(roster, detector, run.usual, due), at_peaks(run.peaks.cluster, found, -1)
    missing = np.flatnonzero((found == NO_PEAK) & roster.named).tolist()
    clusters: list[tuple[Cluster, Solution | None]] = [(s.cluster, s) for s in run.solutions]
    spread = _general_widening(roster, run, found)
    total = left = 0.0
    leftovers = []
    for number, (cluster, solution) in enumerate(clusters + [(faint, None) for faint in run.faint]):
        owners = {
            c: int(run.peaks.number[found[c]]) for c in np.flatnonzero(homes == number).tolist()
        }
        here = (cluster.start <= due) & (due < cluster.stop) | np.isnan(due) & bool(solution)
        signal = rest = to_bands(cluster.values)
        if (sought := [compound for compound in missing if here[compound]]) or owners:
            shared = sharer.share(cluster, solution, owners, sought)
            _record(shared, roster, cluster, len(run.trace), spread, result)
            rows = list(shared.rows.values())
            rest = signal - shared.shares.profiles[rows].T @ to_bands(shared.shares.spectra[rows])
            missing = [compound for compound in missing if not result.area[compound]]
        leftovers.append((cluster, rest))
        if not cluster.disturbed.all():
            total, left = total + _above_noise(signal, cluster), left + _above_noise(rest, cluster)
    result.unexplained = left / total if total else 0.0
    for compound in missing:
        _judge_absence(roster, run, compound, found, due[compound], result)
        _judge_leftovers(roster, run, compound, due[compound], leftovers, result)
    return result


def _general_widening(roster: Roster, run: ResolvedRun, found: Array) -> float:
    """How much wider than in their standards all known peaks of a run are, as on an aged column."""
    standard = np.array([compound.standard_width for compound in roster.compounds])
    ratios = at_peaks(run.peaks.width, found, np.nan) / standard
    ratios = ratios[~np.isnan(ratios)]
    return max(1.0, float(ratios.min())) if len(ratios) > 1 else 1.0


def _above_noise(bands: Array, cluster: Cluster) -> float:
    return float(np.maximum(row_norms(bands) - 2 * cluster.noise, 0) @ cluster.rows)


def _record(
    shared: Shared, roster: Roster, cluster: Cluster, n_scans: int, spread: float, result: Measured
) -> None:
    shares, centres, widths = shared.shares, shared.theta[:, 0], np.exp(shared.theta[:, 1])
    apexes, bands = centres + apex_offsets(shared.theta), to_bands(shares.spectra, FINE_BANDS)
    for compound, row in shared.rows.items():
        # An unknown's area is at the strongest wavelength of its spectrum in the whole study.
        reference = roster.bands[compound]
        scale = max(bands[row] @ reference / (reference @ reference), 0)
        area, low, high = (
            scale * values[row] for values in (shares.areas, shares.low, shares.high)
        )
        if area < result.limit[compound] / 2 or (low <= 0 and area < 0.003 * shares.areas.max()):
            result.high[compound] = max(result.high[compound], high)
            continue
        flags, distance = result.flags[compound], np.abs(cluster.times - centres[row])
        result.verdict[compound] = PRESENT if low > 0 else UNDECIDED
        if high - low > 0.5 * area and area > 10 * max(
            result.limit[compound], cluster.baseline_error * widths[row]
        ):
            flags.append("ambiguous overlap")
        if (cluster.saturated & (distance < 1.2 * widths[row])).any():
            flags.append(SATURATED)
            low, high = min(low, 0.9 * area), max(high, 1.3 * area)
        if is_cut(centres[row], widths[row], n_scans):
            flags.append(CUT)
            high = max(high, 2 * area)
        if cluster.disturbed[distance.argmin()]:
            flags.append("beside a negative peak")
        if (wider := widths[row] / roster.compounds[compound].standard_width / spread) > _WIDER:
            flags.append("poor fit: the peak is wider than in its standards")
            low = min(low, area / wider**4)
        if compound in shared.impure:
            angle = shared.impure[compound]
            result.doubt(compound, f"poor fit: its spectrum is {np.degrees(angle):.0f}° off")
            low, high = low * max(0, 1 - 4 * np.sin(angle)), high * (1 + np.sin(angle))
        elif compound in shared.unexplained:
            flags.append("poor fit: signal under the peak is unexplained")
        result.area[compound], result.low[compound], result.high[compound] = area, low, high
        result.apex[compound] = apexes[row]
        result.pieces.append((compound, cluster, scale * shares.profiles[row]))


def _judge_absence(
    roster: Roster, run: ResolvedRun, compound: int, found: Array, due: float, result: Measured
) -> None:
    """Raise the upper limit of a known compound that was not found but could be there."""
    peaks, width, spectrum = run.peaks, roster.widths[compound], roster.compounds[compound].spectrum
    if due < width / 2 or due > len(run.trace) - 1 - width / 2:
        result.high[compound] = np.inf
        result.doubt(compound, "elutes outside the run")
        return
    for row in np.flatnonzero(peaks.credible & (np.abs(peaks.centre - due) < 0.25 * peaks.width)):
        result.high[compound] = max(result.high[compound], _UNSEEN * peaks.area[row])
        if row not in found[roster.named]:
            room = (peaks.spectrum[row, spectrum > 0.3] / spectrum[spectrum > 0.3]).min(initial=1)
            result.high[compound] = max(result.high[compound], room * peaks.area[row])
            if room > 0.1 and room * peaks.area[row] > 10 * result.limit[compound]:
                result.doubt(compound, "an unknown peak at its retention time could hide it")
                return


def _judge_leftovers(
    roster: Roster,
    run: ResolvedRun,
    compound: int,
    due: float,
    leftovers: list[tuple[Cluster, Array]],
    result: Measured,
) -> None:
    """Doubt the absence of a compound where signal that no compound explains could be it."""
    spectrum = to_bands(roster.compounds[compound].spectrum[None])[0]
    length, width = np.linalg.norm(spectrum), np.fmax(roster.widths[compound], run.width)
    for cluster, rest in leftovers:
        near = rest[~(np.abs(cluster.times - due) > width)]
        sizes = row_norms(near)
        # A disturbance hides anything when it is due; other signal must have its spectrum.
        if np.isnan(due) or not cluster.disturbed.all():
            sizes = sizes[near @ spectrum > 0.9 * length * sizes]
        if sizes.max(initial=0) > max(2 * cluster.clear_height, 0.03 * cluster.height):
            result.high[compound] = max(result.high[compound], 2 * sizes.max() * width / length)
            if result.verdict[compound] == ABSENT:
                result.doubt(compound, "signal that is not explained could hide it")
