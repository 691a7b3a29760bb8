"""Share one cluster among the compounds of a study, now that their spectra are known."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ..numerics.apportion import Shares, apportion
from ..numerics.arrays import Array, row_norms
from ..numerics.clusters import Cluster
from ..numerics.fingerprints import LIBRARY_ERROR, MATCH, Fingerprints
from ..numerics.nnls import nnls
from ..numerics.peak_fit import Fit
from ..numerics.shapes import Prior, dual
from ..numerics.unmixing import unmix
from .compounds import Roster
from .detection import Detector, Solution

_TWINS = np.cos(np.radians(6))  # spectra too alike to share an overlap by
_FAINTEST_HIDDEN = 0.45  # the surprise from which a peak with an expected spectrum is believed
_AGREEMENT = 0.85  # the cosine between the residual there and the expected spectrum
_POOR_FIT = 3.0  # the surprise, near a compound, from which its cluster counts as unexplained

Owners = dict[int, int]  # the peak of each compound


@dataclass(frozen=True)
class Shared:
    """`rows` gives each compound's row in `shares`, and `theta` the shapes of those rows.

    `impure` holds the angle by which a compound's spectrum is off, where that is too much, and
    `unexplained` the compounds with signal under them that the fit leaves.
    """

    shares: Shares
    theta: Array
    rows: dict[int, int]
    impure: dict[int, float]
    unexplained: list[int]


@dataclass(frozen=True)
class Sharer:
    """Works on one run, whose tallest peak has the shape `usual` and where compounds are `due`."""

    roster: Roster
    detector: Detector
    usual: Array | None
    due: Array

    def share(
        self, cluster: Cluster, solution: Solution | None, owners: Owners, sought: list[int]
    ) -> Shared:
        """Fit again with what the study knows. `sought` compounds are due here without a peak."""
        named = self.roster.named
        if (
            solution
            and not sought
            and not any(self._lends(c, solution, p) for c, p in owners.items())
        ):
            return Shared(solution.shares, solution.theta, owners, {}, [])
        fit, owners = self._with_twins(
            self.detector.fit(cluster, self.usual, solution), owners, sought
        )
        for compound in sought:
            if compound not in owners and (larger := self._with_hidden(fit, compound)):
                fit, owners = larger, owners | {compound: len(fit)}
        blind = solution.unmixed if solution and fit.theta is solution.theta else unmix(fit)
        prints = Fingerprints.of(fit, blind)
        owners = self._with_blends(fit, prints, owners, sought)
        if anew := self._from_spectra(fit, prints, owners, sought):
            (fit, owners), solution = anew, None
            prints = Fingerprints.of(fit, blind := unmix(fit))
        mismatch, angle = prints.compare(self.roster.bands)
        tenants = Counter(owners.values())
        off = {
            c: angle[p, c] for c, p in owners.items() if tenants[p] == 1 and mismatch[p, c] >= MATCH
        }
        claimed = [
            c
            for c, p in owners.items()
            if named[c] or (c not in off and self._lends(c, solution, p))
        ]
        shares = apportion(fit, [self.roster.compounds[c].claim(owners[c]) for c in claimed], blind)
        rows = {c: shares.peaks.tolist().index(p) for c, p in owners.items()}
        rows |= {compound: row for row, compound in enumerate(claimed)}
        impure = {compound: value for compound, value in off.items() if named[compound]}
        unexplained = [c for c in claimed if named[c] and fit.misfits[owners[c]] > _POOR_FIT]
        return Shared(shares, fit.theta[shares.peaks], rows, impure, unexplained)

    def _lends(self, compound: int, solution: Solution | None, peak: int) -> bool:
        """Whether the study knows this compound's spectrum better than this run shows it."""
        if self.roster.named[compound] or solution is None or peak >= len(solution.theta):
            return True
        theirs = self.roster.compounds[compound].ambiguity
        return bool(len(solution.theta) > 1 and solution.shares.ambiguity[peak] > 0.02 + 2 * theirs)

    def _near(self, compound: int, times: Array) -> Array:
        """Which `times` the compound may elute at: all, if its retention is unknown."""
        near: Array = ~(np.abs(times - self.due[compound]) > 2.5 * self.roster.tolerance[compound])
        return near

    def _with_twins(self, fit: Fit, owners: Owners, sought: list[int]) -> tuple[Fit, Owners]:
        """Fit overlapping known compounds of one spectrum with the shapes of their standards."""
        roster, due = self.roster, self.due
        here = [c for c in (*owners, *sought) if roster.named[c] and not np.isnan(due[c])]
        close = np.abs(due[here] - due[here][:, None]) < 2.5 * roster.widths[here]
        alike = (roster.units[here] @ roster.units[here].T > _TWINS) & close
        twins = [c for c, row in zip(here, alike, strict=True) if row.sum() > 1]
        if not set(twins) & set(owners):
            return fit, owners
        kept = [peak for peak in range(len(fit)) if peak not in [owners.get(c) for c in twins]]
        expected = np.array([roster.compounds[c].theta for c in twins])
        expected[:, 0] = due[twins]
        theta, first = np.vstack([fit.theta[kept], expected]), len(kept)
        general = fit.signal.prior(len(theta))
        mean, own = general.mean.copy(), general.own.copy()
        mean[:, 1:] = expected[:, 1:].mean(axis=0)
        mean[first:], own[first:] = expected, own[first:] / 5
        own[first:, 0] = 0.05 * roster.widths[twins]
        common = np.append(0.4 * roster.widths[twins].mean(), general.common[1:] / 15)
        moved = {c: kept.index(p) for c, p in owners.items() if c not in twins}
        moved |= {compound: peak for peak, compound in enumerate(twins, first)}
        return fit.signal.fit(theta, Prior(mean, own, common)), moved

    def _from_spectra(
        self, fit: Fit, prints: Fingerprints, owners: Owners, sought: list[int]
    ) -> tuple[Fit, Owners] | None:
        """Start again from the known spectra, if they explain what the shapes have mixed up."""
        roster, bands = self.roster, fit.signal.bands
        held = {c: peak for c, peak in owners.items() if roster.named[c]}
        known = [*held, *(compound for compound in sought if compound not in owners)]
        if len(known) == len(held) or not 1 < len(known) <= bands.shape[1] / 2:
            return None
        mismatch = prints.compare(roster.bands)[0]
        settled = [
            p for c, p in held.items() if mismatch[p, c] < MATCH or list(held.values()).count(p) > 1
        ]
        if np.delete(fit.heights, settled).max(initial=0) < max(
            0.03 * fit.heights.max(), fit.cluster.clear_height
        ):
            return None
        units = roster.units[known]
        profiles = nnls(units @ units.T, units @ bands.T)
        left = np.linalg.norm(bands - profiles.T @ units)
        if left > np.hypot(
            1.3 * np.linalg.norm(fit.residual), LIBRARY_ERROR / 2 * np.linalg.norm(bands)
        ):
            return None
        there = np.flatnonzero(
            profiles.max(axis=1) > max(0.01 * profiles.max(), fit.cluster.clear_height)
        )
        theta = np.tile(fit.theta[fit.heights.argmax()], (len(there), 1))
        theta[:, 0] = fit.cluster.times[profiles[there].argmax(axis=1)]
        theta[:, 1] = np.log(
            (profiles[there] @ fit.cluster.rows) / profiles[there].max(axis=1) / 1.1
        )
        if not len(there) or not all(
            self._near(known[n], at) for n, at in zip(there, theta[:, 0], strict=True)
        ):
            return None
        # The profiles are better known than shapes could tell, so the peaks are held near them.
        prior = fit.signal.prior(len(theta))
        mean, own = np.hstack([theta[:, :2], prior.mean[:, 2:]]), prior.own.copy()
        own[:, 0] = 0.05 * np.exp(theta[:, 1])
        anew = fit.signal.fit(theta, Prior(mean, own, prior.common))
        if anew.surprises.max() > max(_POOR_FIT, fit.surprises.max()):
            return None
        return anew, {known[n]: peak for peak, n in enumerate(there)}

    def _with_hidden(self, fit: Fit, compound: int) -> Fit | None:
        """The fit with a further peak, if the residual has the compound's spectrum when due."""
        seeds, probes, _ = fit.candidates
        near = self._near(compound, seeds[:, 0]) & (fit.surprises > _FAINTEST_HIDDEN)
        if not near.any():
            return None
        vectors = np.vstack([self.roster.units[compound], probes[near] @ fit.residual])
        vectors -= (vectors @ dual(fit.spectra, 1e-6).T) @ fit.spectra
        lengths = np.maximum(row_norms(vectors), 1e-100)
        agrees = vectors[1:] @ vectors[0] / lengths[1:] / lengths[0] >= _AGREEMENT
        if lengths[0] < 0.1 or not agrees.any():
            return None
        larger = fit.plus(seeds[near][np.argmax(fit.surprises[near] * agrees)], restart=False)
        steady = (np.abs(larger.centres[:-1] - fit.centres) < 0.3 * fit.widths).all()
        if not (steady and larger.need[-1] > _FAINTEST_HIDDEN):
            return None
        mismatch = Fingerprints.of(larger, unmix(larger)).compare(self.roster.bands[[compound]])[0]
        return larger if mismatch[-1, 0] < MATCH else None

    def _with_blends(
        self, fit: Fit, prints: Fingerprints, owners: Owners, sought: list[int]
    ) -> Owners:
        """Also give a peak to sought compounds that it is, or that elute exactly within it."""
        named, bands = self.roster.named, self.roster.bands
        for peak in np.argsort(-fit.heights).tolist():
            free = [c for c in sought if c not in owners and self._near(c, fit.centres[peak])]
            if not free:
                continue
            holders = [compound for compound, held in owners.items() if held == peak]
            known = [compound for compound in holders if named[compound]][:1]
            choice = known + free
            members = [choice[n] for n in prints.blend(peak, bands[choice], 0 if known else None)]
            mismatch = prints.take(peak).compare(bands[free])[0][0]
            best = free[int(mismatch.argmin())]
            if not (members or holders or np.isnan(self.due[best])) and mismatch.min() < MATCH:
                members = [best]
            if members:
                others = {c: p for c, p in owners.items() if p != peak or named[c]}
                owners = others | dict.fromkeys(members, peak)
        return owners
