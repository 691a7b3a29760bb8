"""Measure the tracked compounds in one run, now that their spectra and retention are known."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..numerics.apportion import Shares, apportion
from ..numerics.arrays import Array
from ..numerics.bumps import row_norms, to_bands
from ..numerics.clusters import FINE_BANDS, Cluster
from ..numerics.deconvolution import deconvolve
from ..numerics.fingerprints import MATCH, Fingerprints
from ..numerics.peak_fit import Fit
from ..numerics.shapes import Prior, apex_offsets, dual
from ..numerics.target_tests import ABSENT, PRESENT, UNDECIDED
from ..numerics.unmixing import unmix
from .detection import Detector, ResolvedRun, Solution
from .tracking import NO_PEAK, Compound, band_spectra, retention_tolerance

_POOR_FIT = 3.0  # the surprise, near a compound, from which its cluster counts as unexplained
_TWINS = np.cos(np.radians(6))
_DETECTABLE = 2.5  # the height, in lengths of the noise, at which a peak is found
_FAINTEST_HIDDEN = 0.45  # the surprise from which a peak with an expected spectrum is believed


@dataclass
class Measured:
    """One value for each compound. Areas are sums over scans, and `limit` is the least one seen.

    `pieces` holds each profile as (compound, cluster, rows). `unexplained` is a share of the signal.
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


class Meter:
    """Measures `compounds` in the runs of one study. The runs began `dead` scans before scan 0."""

    def __init__(
        self, detector: Detector, compounds: list[Compound], dead: float, n_wavelengths: int
    ) -> None:
        self.detector, self.compounds, self.dead = detector, compounds, dead
        self.bands = band_spectra(compounds, n_wavelengths)
        self.units = self.bands / row_norms(self.bands)[:, None]
        self.named = np.array([bool(compound.name) for compound in compounds], bool)
        self.widths = np.array([compound.width for compound in compounds])

    def __call__(self, run: ResolvedRun, found: Array, due: Array) -> Measured:
        """`found` is each compound's row in the run's peaks, and `due` where it is expected."""
        count, widths = len(self.compounds), np.where(np.isnan(self.widths), run.width, self.widths)
        limit = _DETECTABLE * run.noise * 1.1 * widths / row_norms(self.bands)
        zeros = np.zeros((2, count))
        flags: list[list[str]] = [[] for _ in range(count)]
        result = Measured(
            *zeros, limit.copy(), limit, np.full(count, np.nan), np.full(count, ABSENT), flags
        )
        missing = set(np.flatnonzero((found == NO_PEAK) & self.named))
        homes = np.append(run.peaks.cluster, -1)[found]
        total = left = 0.0
        faint = [None] * len(run.faint)
        for number, (solution, cluster) in enumerate(
            zip(
                [*run.solutions, *faint],
                [*(s.cluster for s in run.solutions), *run.faint],
                strict=True,
            )
        ):
            owners = {
                int(c): int(run.peaks.number[found[c]]) for c in np.flatnonzero(homes == number)
            }
            sought = [
                c
                for c in missing
                if cluster.start <= due[c] < cluster.stop or (solution and np.isnan(due[c]))
            ]
            rest = to_bands(cluster.values)
            counts = not cluster.disturbed.all()
            total += counts * _signal(rest, cluster)
            if owners or sought:
                rest = rest - self._cluster(
                    run, cluster, solution, owners, sorted(sought), due, result
                )
                missing -= {c for c in sought if result.area[c] > 0}
            left += counts * _signal(rest, cluster)
        result.unexplained = left / total if total else 0.0
        for compound in missing:
            self._explain_absence(run, compound, found, due[compound], result)
        return result

    def _cluster(
        self,
        run: ResolvedRun,
        cluster: Cluster,
        solution: Solution | None,
        owners: dict[int, int],
        sought: list[int],
        due: Array,
        result: Measured,
    ) -> Array:
        """Record the compounds of one cluster, and return their signal on coarse bands."""
        if (
            solution
            and not sought
            and not any(self._lends_spectrum(c, solution, p) for c, p in owners.items())
        ):
            rows = list(owners.values())
            return self._record(
                list(owners), rows, solution.shares, solution.theta, cluster, len(run.trace), result
            )
        signal = self.detector.signal(cluster, run.usual)
        fit = Fit(signal, solution.theta, solution.prior) if solution else deconvolve(signal)
        fit, owners = self._with_twins(fit, owners, sought, due)
        for compound in sought:
            if compound not in owners and (
                larger := self._with_hidden(fit, compound, due[compound])
            ):
                fit, owners = larger, owners | {compound: len(fit)}
        blind = solution.unmixed if solution and fit.theta is solution.theta else unmix(fit)
        prints = Fingerprints.of(fit, blind)
        owners = self._with_blends(fit, prints, owners, sought, due)
        claimed = [
            c for c, p in owners.items() if self.named[c] or self._lends_spectrum(c, solution, p)
        ]
        claimed = [
            c for c in claimed if self.named[c] or list(owners.values()).count(owners[c]) == 1
        ]
        mismatch, angle = prints.compare(self.bands)
        alone = {c: list(owners.values()).count(p) == 1 for c, p in owners.items()}
        impure = {c: angle[p, c] for c, p in owners.items() if alone[c] and mismatch[p, c] >= MATCH}
        claimed = [c for c in claimed if self.named[c] or c not in impure]
        claims = [self.compounds[c].claim(owners[c]) for c in claimed]
        shares = apportion(fit, claims, blind)
        others = [
            c for c in owners if c not in claimed and owners[c] not in [owners[k] for k in claimed]
        ]
        rows = [*range(len(claimed)), *(shares.peaks.tolist().index(owners[c]) for c in others)]
        explained = self._record(
            claimed + others, rows, shares, fit.theta, cluster, len(run.trace), result
        )
        seeds, surprises = fit.candidates[0][:, 0], fit.surprises
        for compound in claimed:
            peak, flags = owners[compound], result.flags[compound]
            if compound in impure and result.area[compound] > 0:
                result.verdict[compound] = UNDECIDED
                result.low[compound] *= max(0, 1 - 4 * np.sin(impure[compound]))
                result.high[compound] *= 1 + np.sin(impure[compound])
                flags.append(f"poor fit: its spectrum is {np.degrees(impure[compound]):.0f}° off")
            elif (
                surprises[np.abs(seeds - fit.centres[peak]) < 1.5 * fit.widths[peak]].max(initial=0)
                > _POOR_FIT
            ):
                flags.append("poor fit: signal under the peak is unexplained")
        return explained

    def _lends_spectrum(self, compound: int, solution: Solution | None, peak: int) -> bool:
        """Whether the study knows this compound's spectrum better than this run shows it."""
        if self.named[compound] or solution is None or peak >= len(solution.theta):
            return True
        own = solution.shares.ambiguity[peak]
        return bool(len(solution.theta) > 1 and own > 0.02 + 2 * self.compounds[compound].ambiguity)

    def _with_twins(
        self, fit: Fit, owners: dict[int, int], sought: list[int], due: Array
    ) -> tuple[Fit, dict[int, int]]:
        """Fit overlapping known compounds of one spectrum with the shapes of their standards."""
        here = [
            c for c in (*owners, *sought) if self.named[c] and self.compounds[c].theta is not None
        ]
        close = np.abs(due[here] - due[here][:, None]) < 2.5 * self.widths[here]
        alike = (self.units[here] @ self.units[here].T > _TWINS) & close
        np.fill_diagonal(alike, False)
        twins = [c for c, row in zip(here, alike, strict=True) if row.any()]
        if not set(twins) & set(owners):
            return fit, owners
        kept = [peak for peak in range(len(fit)) if peak not in [owners.get(c) for c in twins]]
        expected = np.array([self.compounds[c].theta for c in twins])
        expected[:, 0] = due[twins]
        theta = np.vstack([fit.theta[kept], expected])
        general = fit.signal.prior(len(theta))
        mean, own = general.mean.copy(), general.own.copy()
        mean[:, 1:], mean[len(kept) :] = expected[:, 1:].mean(axis=0), expected
        own[len(kept) :] /= 5
        own[len(kept) :, 0] = 0.05 * self.widths[twins]
        common = np.append(0.4 * self.widths[twins].mean(), general.common[1:] / 15)
        moved = {c: kept.index(p) for c, p in owners.items() if c not in twins}
        return fit.signal.fit(theta, Prior(mean, own, common)), moved | {
            c: len(kept) + n for n, c in enumerate(twins)
        }

    def _near(self, compound: int, due: float, times: Array) -> Array:
        reach = 2.5 * retention_tolerance(self.widths[compound], due, self.dead)
        near: Array = ~(np.abs(times - due) > reach)  # all of them, if its retention is unknown
        return near

    def _with_hidden(self, fit: Fit, compound: int, due: float) -> Fit | None:
        """The fit with a further peak, if the residual has this compound's spectrum where it is due."""
        seeds, probes = fit.candidates
        near = self._near(compound, due, seeds[:, 0]) & (fit.surprises > _FAINTEST_HIDDEN)
        if not near.any():
            return None
        vectors = np.vstack([self.units[compound], probes[near] @ fit.residual])
        vectors -= (vectors @ dual(fit.spectra, 1e-6).T) @ fit.spectra
        lengths = np.maximum(row_norms(vectors), 1e-100)
        agreement = vectors[1:] @ vectors[0] / lengths[1:] / lengths[0]
        if lengths[0] < 0.1 or agreement.max() < 0.85:
            return None
        larger = fit.plus(
            seeds[near][np.argmax(fit.surprises[near] * (agreement >= 0.85))], restart=False
        )
        mismatch = Fingerprints.of(larger, unmix(larger)).compare(self.bands[[compound]])[0]
        steady = np.abs(larger.centres[:-1] - fit.centres) < 0.3 * fit.widths
        return (
            larger
            if mismatch[-1, 0] < MATCH and steady.all() and larger.need[-1] > _FAINTEST_HIDDEN
            else None
        )

    def _with_blends(
        self, fit: Fit, prints: Fingerprints, owners: dict[int, int], sought: list[int], due: Array
    ) -> dict[int, int]:
        """Also give a peak to sought compounds that it is, or that elute exactly within it."""
        owners = dict(owners)
        for peak in np.argsort(-fit.heights).tolist():
            free = [
                c for c in sought if c not in owners and self._near(c, due[c], fit.centres[peak])
            ]
            holders = [c for c, p in owners.items() if p == peak]
            if not free:
                continue
            known = [c for c in holders if self.named[c]]
            choice = known[:1] + free
            members = [
                choice[n] for n in prints.blend(peak, self.bands[choice], 0 if known else None)
            ]
            mismatch = prints.take(peak).compare(self.bands[free])[0][0]
            if (
                not members
                and not holders
                and mismatch.min() < MATCH
                and not np.isnan(due[free[mismatch.argmin()]])
            ):
                members = [free[int(mismatch.argmin())]]
            if members:
                owners = {c: p for c, p in owners.items() if p != peak or self.named[c]}
                owners |= dict.fromkeys(members, peak)
        return owners

    def _record(
        self,
        compounds: list[int],
        rows: list[int],
        shares: Shares,
        theta: Array,
        cluster: Cluster,
        n_scans: int,
        result: Measured,
    ) -> Array:
        theta = theta[shares.peaks]
        centres, widths = theta[:, 0], np.exp(theta[:, 1])
        apexes = centres + apex_offsets(theta)
        bands = to_bands(shares.spectra, FINE_BANDS)
        for compound, row in zip(compounds, rows, strict=True):
            # An unknown's area is at the strongest wavelength of its spectrum in the whole study.
            scale = max(
                bands[row] @ self.bands[compound] / (self.bands[compound] @ self.bands[compound]), 0
            )
            area, low, high = (
                scale * values[row] for values in (shares.areas, shares.low, shares.high)
            )
            if area < result.limit[compound] / 2 or (
                low <= 0 and area < 0.003 * shares.areas.max()
            ):
                result.high[compound] = max(result.high[compound], high)
                continue
            result.area[compound], result.low[compound], result.high[compound] = area, low, high
            result.apex[compound] = apexes[row]
            result.verdict[compound] = PRESENT if low > 0 else UNDECIDED
            result.pieces.append((compound, cluster, scale * shares.profiles[row]))
            flags = result.flags[compound]
            if (
                cluster.saturated & (np.abs(cluster.times - centres[row]) < 1.2 * widths[row])
            ).any():
                flags.append("saturated")
                result.low[compound], result.high[compound] = (
                    min(low, 0.9 * area),
                    max(high, 1.3 * area),
                )
            if centres[row] < 1.2 * widths[row] or centres[row] > n_scans - 1 - 1.5 * widths[row]:
                flags.append("cut by the end of the run")
                result.high[compound] = max(high, 2 * area)
            if cluster.disturbed[np.abs(cluster.times - centres[row]).argmin()]:
                flags.append("beside a negative peak")
            if high - low > 0.5 * area and area > 10 * result.limit[compound]:
                flags.append("ambiguous overlap")
        explained: Array = shares.profiles[rows].T @ to_bands(shares.spectra[rows])
        return explained

    def _explain_absence(
        self, run: ResolvedRun, compound: int, found: Array, due: float, result: Measured
    ) -> None:
        """Raise the upper limit of a known compound that could hide under another peak."""
        peaks = run.peaks
        if not -self.widths[compound] < due < len(run.trace) + self.widths[
            compound
        ] and not np.isnan(due):
            result.verdict[compound], result.high[compound] = UNDECIDED, np.inf
            result.flags[compound].append("elutes outside the run")
            return
        for row in np.flatnonzero(
            peaks.credible & (np.abs(peaks.centre - due) < 0.25 * peaks.width)
        ):
            telling = self.compounds[compound].spectrum > 0.3
            room = (peaks.spectrum[row, telling] / self.compounds[compound].spectrum[telling]).min()
            share = 0.005 if row in found[self.named] else max(room, 0.005)
            result.high[compound] = max(result.high[compound], share * peaks.area[row])
            if share > 0.1 and share * peaks.area[row] > 10 * result.limit[compound]:
                result.verdict[compound] = UNDECIDED
                result.flags[compound].append("an unknown peak at its retention time could hide it")


def _signal(bands: Array, cluster: Cluster) -> float:
    """The area of what stands above the noise."""
    return float(np.maximum(row_norms(bands) - 2 * cluster.noise, 0) @ cluster.rows)
