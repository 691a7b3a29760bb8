"""Follow compounds through the runs by their apexes, to give the fit its start.

Each run is first aligned as a whole with the compounds seen so far. An apex is then the compound
that is due there, a blend of several, or a new compound.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from ..numerics.arrays import Array, row_norms, unit_rows
from ._kernels.shapes import CENTRE, LEAN, LOG_WIDTH, N_PARAMETERS, usual_shape
from .compounds import BY_LOAD, Compound
from .drift import NEIGHBOURHOOD, alignment, search_range
from .signals import Sightings, Signals

NO_APEX = -1
BROADER = 3  # times as wide: such a peak is of another kind

_NEAR = 0.75  # widths: an apex further off is another compound
_SPECTRUM = 3.0  # the evidence of a matching spectrum; that of a matching time is 1
_SAME = 3.0  # a spectrum within so many times its blur is the same
_BLEND = np.radians(10)  # a spectrum this near to a blend of its neighbours' is no new compound
_OVERLOAD = 2.5  # an apex moves by up to this many times what overloading adds to the width
_EVEN = 0.1  # flanks that differ by this share of the width, or twice that in tailing, are usual
_PRECEDENCE = 2  # of a known compound over an unknown that is as near to an apex
_STATED = 4  # times the evidence: the peak of a compound that the run is stated to hold
_LEAST_LIKE = 0.3  # the evidence of a spectrum, below which it is another compound's
_FAINT = 0.5  # the mean square clearance over all runs that makes a faint apex a compound
_CERTAIN = 4.0  # the clearance that does so in a single run
_CLEAREST = 30  # the clearance from which all apexes count alike

# Ramps, from no sign of overloading to a clear one.
_WIDENING = (0.1, 0.25)  # the log of the width at the greatest load over that at the least
_STEADY = (0.5, 0.75)  # the share of the variance of the log widths that the load explains
_SEVERALFOLD = (2, 4)  # the greatest load over the least


@dataclass(frozen=True)
class Tracks:
    """The `compounds`, and on `(run, compound)` the number of each one's `apex` and its `shift`."""

    compounds: list[Compound]
    apex: Array
    shift: Array
    sightings: list[Sightings]

    def only(self, numbers: list[int]) -> Tracks:
        """The tracks of some of the compounds."""
        compounds = [self.compounds[k] for k in numbers]
        return Tracks(compounds, self.apex[:, numbers], self.shift[:, numbers], self.sightings)

    def seen(self, field: str) -> Array:
        """A field of the apexes on `(run, compound)`; NaN where there is none."""
        rows = zip(self.sightings, self.apex, strict=True)
        return np.array([np.append(getattr(run, field), np.nan)[apex] for run, apex in rows])


class _Matches(NamedTuple):
    """An `apex` that may be compound `k`. The match is `plain` as far as it needs no overload."""

    apex: Array
    k: Array
    delay: Array
    leeway: Array
    plain: Array

    def only(self, chosen: Array) -> _Matches:
        return _Matches(*(each[chosen] for each in self))


class _Register:
    """The compounds seen so far, as arrays that follow the latest runs.

    A known compound may be `slack` from its place until a mixture shows it, and then `moves`.
    """

    def __init__(self, known: list[Compound], signals: Signals, reach: float) -> None:
        self.reach = reach
        bands = signals.on_bands(np.array([compound.spectrum for compound in known]))
        self.known, self.lengths, self.spectra = known, row_norms(bands), unit_rows(bands)
        self.time = np.array([compound.time for compound in known])
        self.width = np.array([compound.width for compound in known])
        self.height, self.blur, self.slack, self.moves = np.zeros((4, len(known)))

    def pairs(self, run: Sightings) -> _Matches:
        """The apexes and compounds that are within reach of each other."""
        apex, k = np.nonzero(
            np.abs(run.time[:, None] - self.time)
            < search_range(run.width, run.time)[:, None] + self.width
        )
        due, width, height = self.time[k], self.width[k], self.height[k]
        for number, compound in enumerate(self.known):
            own = k == number
            areas = (run.height * run.width)[apex[own]] / self.lengths[number]
            shape = compound.shape_at(areas)
            due[own], width[own] = (
                shape[:, CENTRE] + self.moves[number],
                np.exp(shape[:, LOG_WIDTH]),
            )
            nearest = (
                np.clip(areas, *compound.loads[[0, -1]])
                if compound.origin == "standards"
                else areas
            )
            height[own] = run.height[apex[own]] * nearest / areas
        delay, wider = run.time[apex] - due, run.width[apex] - width
        # As the load grows, a peak widens towards one side and takes its apex along.
        growth = np.log((run.height[apex] + 1e-300) / (height + 1e-300))
        overload = np.abs(wider) * np.clip(np.sign(wider) * growth / 0.1, 0, 1)
        slid = np.clip(delay, -_OVERLOAD * overload, _OVERLOAD * overload)
        leeway = np.minimum(width, run.width[apex]) + np.abs(wider) / 2
        leeway = np.hypot(leeway, 2 * np.pad(self.slack, (0, len(self.time) - len(self.slack)))[k])
        # It widens no faster than it grows. Beyond that, one is a hump and the other rides on it.
        widening = np.abs(np.log(run.width[apex] / width))
        alike = widening < np.log(BROADER) + np.maximum(np.sign(wider) * growth, 0)
        # An apex that is in its place goes before one that needs this excuse.
        plain = 1 / (1 + (slid / leeway) ** 2)
        return _Matches(apex, k, delay - slid, leeway, plain).only(alike)

    def likeness(self, run: Sightings, apex: Array, k: Array) -> Array:
        """The evidence, up to `_SPECTRUM`, that each apex has the spectrum of its compound."""
        if self.spectra.shape[1] == 1:
            return np.ones(len(apex))
        cosines = np.maximum(
            *(np.vecdot(seen[apex], self.spectra[k]) for seen in (run.bend, run.spectrum))
        )
        blur = np.hypot(run.blur[apex], self.blur[k])
        sharpness = np.log(2 * blur / np.radians(3)).clip(0, _SPECTRUM - 1)
        return np.asarray(
            (_SPECTRUM - sharpness)
            / (1 + (np.arccos(cosines.clip(-1, 1)) / (_SAME * blur)) ** 2) ** 2
        )

    def size_likeness(self, run: Sightings, apex: Array, k: Array) -> Array:
        """An unknown is expected at its last height, a known compound in a clear apex."""
        decades = np.log10(run.height[apex] / (self.height[k] + 1e-300))
        clear = run.clearance[apex] / (run.clearance[apex] + 3)
        return np.asarray(np.where(k < len(self.known), _PRECEDENCE * clear, 1 / (1 + decades**2)))

    def explains(self, run: Sightings, apex: int, time: float, taken: Array) -> bool:
        """Whether an apex at `time` is a blend of compounds that are due there."""
        distance = np.abs(time - self.time) / np.maximum(self.width, run.width[apex] / 2)
        distance[self.width > BROADER * run.width[apex]] = np.inf
        if not ((distance < _NEAR) & ~taken).any():
            return False
        near = self.spectra[distance < 2 * _NEAR]
        spectrum = run.spectrum[apex]
        left = spectrum - np.linalg.lstsq(near.T, spectrum, rcond=0.03)[0] @ near
        return bool(
            np.linalg.norm(left) < np.hypot(_BLEND, 2 * run.blur[apex]) + 2 / run.clearance[apex]
        )

    def enter(
        self, run: Sightings, usual: Array, shift: Array, stated: Array
    ) -> tuple[dict[int, int], Array]:
        """The apex of each compound in a run, and the shift at each apex.

        The run's peaks have the `usual` widths, and its neighbour in the sequence had the `shift`.
        """
        pairs = self.pairs(run)
        gain = self.likeness(run, pairs.apex, pairs.k)
        like = gain > _LEAST_LIKE
        (apex, k, delay, leeway, plain), gain = pairs.only(like), gain[like]
        if apex.size:
            amount = np.append(stated, np.full(len(self.time) - len(stated), np.nan))[k]
            say = np.select([amount == 0, amount > 0], [0, _STATED], 1)
            shift = alignment(run, usual, shift, apex, delay, leeway, gain * say * plain)
            off = (delay - shift[apex]) / leeway
            merit = gain * np.exp(-0.5 * (off / _NEAR) ** 2) * np.maximum(say, 0.5)
            merit *= plain * self.size_likeness(run, apex, k)
            chosen = _matched(apex, k, merit * (np.abs(off) < self.reach))
            # The matched apexes place the run more finely than the grid of shifts can.
            apex, k, delay, leeway, gain = (each[chosen] for each in (apex, k, delay, leeway, gain))
            near = np.exp(
                -np.abs(run.time[:, None] - run.time[apex]) / (NEIGHBOURHOOD * usual[:, None])
            )
            near *= gain * np.minimum(run.clearance[apex] / 10, 1)
            near *= np.minimum(usual[apex] / leeway, 1) ** 2
            shift = shift + near @ (delay - shift[apex]) / (near.sum(axis=1) + 0.05)
            self.settle(k, delay - shift[apex], run.clearance[apex])
        found = dict(zip(k.tolist(), apex.tolist(), strict=True))
        taken = np.isin(np.arange(len(self.time)), k)
        spare = np.setdiff1d(np.arange(len(usual)), apex).tolist()
        new = [a for a in spare if not self.explains(run, a, run.time[a] - shift[a], taken)]
        found |= {len(self.time) + number: a for number, a in enumerate(new)}
        self.follow(run, apex, k, shift)
        self.add(run, np.array(new, int), shift)
        return found, shift

    def settle(self, k: Array, delay: Array, clearance: Array) -> None:
        """Fix the places of known compounds that one run shows clearly and together."""
        clear = (k < len(self.known)) & (clearance > _CERTAIN)
        if clear.sum() > 1:
            k, delay = k[clear], delay[clear]
            moves = delay * self.slack[k] ** 2 / (self.slack[k] ** 2 + (self.width[k] / 2) ** 2)
            self.moves[k] += moves
            self.time[k] += moves
            self.slack[k] = 0

    def follow(self, run: Sightings, apex: Array, k: Array, shift: Array) -> None:
        """Let unknowns move towards their latest apexes, and keep their clearest spectra."""
        apex, k = apex[k >= len(self.known)], k[k >= len(self.known)]
        self.time[k] += (run.time[apex] - shift[apex] - self.time[k]) / 2
        self.width[k] += (run.width[apex] - self.width[k]) / 2
        self.height[k] += (run.height[apex] - self.height[k]) / 2
        clearer = run.blur[apex] < self.blur[k]
        self.spectra[k[clearer]], self.blur[k[clearer]] = (
            run.bend[apex[clearer]],
            run.blur[apex[clearer]],
        )

    def add(self, run: Sightings, apex: Array, shift: Array) -> None:
        """Enter apexes as new compounds."""
        self.time = np.append(self.time, (run.time - shift)[apex])
        self.spectra = np.vstack([self.spectra, run.bend[apex]])
        for name in ("width", "height", "blur"):
            setattr(self, name, np.append(getattr(self, name), getattr(run, name)[apex]))


def _matched(apex: Array, k: Array, merit: Array) -> Array:
    """The pairs that join each apex to one compound, the best first."""
    chosen, apexes, compounds = [], set(), set()
    for pair in np.argsort(-merit)[: np.count_nonzero(merit > 0)].tolist():
        if apex[pair] not in apexes and k[pair] not in compounds:
            chosen.append(pair)
            apexes.add(apex[pair])
            compounds.add(k[pair])
    return np.array(chosen, int)


def _order(stated: Array) -> tuple[Array, Array]:
    """The standards, from the strongest down, and then the other runs in their sequence.

    The first run sets the times of all unknowns, so its known compounds must be beyond doubt.
    """
    stated = stated[:, (stated > 0).any(axis=0)]
    levels = np.nan_to_num((stated / np.nanmax(stated, axis=0)).sum(axis=1))
    order = np.argsort(-levels, kind="stable")
    standards, others = order[levels[order] > 0], order[levels[order] == 0]
    # Drift adds up from run to run, so the runs before the standards are taken backwards.
    ahead = others < (standards.min() if standards.size else 0)
    return standards, np.append(others[ahead][::-1], others[~ahead])


def _run_apart(stated: Array) -> bool:
    """Whether some compounds with standards are linked by no chain of mixed standards."""
    held = (stated > 0)[:, (stated > 0).any(axis=0)]
    return bool(held.size and scipy.sparse.csgraph.connected_components(held.T @ held)[0] > 1)


def track(
    signals: Signals, known: list[Compound], stated: Array | None = None, reach: float = _NEAR
) -> Tracks:
    """Tracks of the `known` compounds and of all other apexes.

    The amounts that are `stated` on `(run, compound)`, else NaN, say which peaks a run must have.
    An apex is not taken for a compound that is due over `reach` widths from it.
    """
    stated = np.full((len(signals), len(known)), np.nan) if stated is None else stated
    register, (standards, others) = _Register(known, signals, reach), _order(stated)
    matches: dict[int, dict[int, int]] = {}
    warps: dict[int, tuple[Array, Array]] = {}
    places, moves = register.time.copy(), np.zeros(stated.shape)

    def shifts(rows: Iterable[int], times: Array) -> Array:
        return np.array([np.interp(times, *warps[row]) for row in rows])

    for number, row in enumerate([*standards.tolist(), *others.tolist()]):
        if number == len(standards) and _run_apart(stated):
            # Standards that were run apart may have drifted apart, as far as each has by itself.
            register.slack[: len(known)] = np.ptp(shifts(standards, places), axis=0)
        run = signals.sightings[row]
        nearest = (
            row - 1 if row - 1 in warps else min(warps, key=lambda n: abs(n - row), default=-1)
        )
        warps[row] = warps.get(nearest, (np.zeros(1), np.zeros(1)))
        before = np.interp(run.time, *warps[row])
        matches[row], shift = register.enter(run, signals.width_at(run.time), before, stated[row])
        moves[row] = register.moves
        if shift.size:
            warps[row] = np.maximum.accumulate(run.time - shift), shift
    table = np.full((len(signals), len(register.time)), NO_APEX)
    for row, found in matches.items():
        table[row, list(found)] = list(found.values())
    late = shifts(range(len(signals)), register.time)
    if not known:  # then nothing but the runs themselves says which of them is on time
        late -= np.median(late, axis=0)
    # A compound that a mixture has put in its place was not yet there in its own standards.
    late[:, : len(known)] += (moves - register.moves) * (table[:, : len(known)] != NO_APEX)
    known = [compound.later(move) for compound, move in zip(known, register.moves, strict=True)]
    tracks = Tracks(known, table, late, signals.sightings)
    compounds = known + _unknowns(tracks, register, signals)
    # The more runs there are, the more often noise makes a faint apex in one of them.
    clearance = np.nan_to_num(tracks.seen("clearance"))
    real = (clearance**2).sum(axis=0) > min(_FAINT * len(signals), _CERTAIN**2)
    keep = np.flatnonzero(real | (np.arange(len(real)) < len(known)))
    return replace(tracks, compounds=compounds).only(keep.tolist())


def _overload(areas: Array, shapes: Array, weights: Array) -> tuple[Array, Array]:
    """The least and the greatest of a compound's `areas`, and how its shape differs at these.

    That is nothing unless its apexes widen steadily with a load that varies severalfold, which a
    blend of two compounds does not do.
    """
    loads = np.array([areas.min(), areas.max()])
    excess = np.sqrt(areas) - weights @ np.sqrt(areas)
    slopes = weights * excess @ shapes / (weights @ excess**2 + 1e-300)
    changes = np.outer([excess.min(), excess.max()], slopes)
    widths = shapes[:, LOG_WIDTH] - weights @ shapes[:, LOG_WIDTH]
    steady = weights @ (excess * slopes[LOG_WIDTH]) ** 2 / (weights @ widths**2 + 1e-300)
    signs = (
        (np.diff(changes[:, LOG_WIDTH])[0], _WIDENING),
        (steady, _STEADY),
        (loads[1] / loads[0], _SEVERALFOLD),
    )
    return loads, changes * np.prod([np.interp(sign, ramp, [0, 1]) for sign, ramp in signs])


def _unknowns(tracks: Tracks, register: _Register, signals: Signals) -> list[Compound]:
    """Describe each unknown by its apexes, the clearer ones counting more."""
    clearance, widths, leans = map(tracks.seen, ("clearance", "width", "lean"))
    shapes = np.tile(usual_shape(0, 1), (*widths.shape, 1))
    shapes[..., CENTRE], shapes[..., LOG_WIDTH] = tracks.seen("time") - tracks.shift, np.log(widths)
    shapes[..., LEAN] += np.clip(1.5 * (leans - np.clip(leans, -_EVEN, 2 * _EVEN)), -0.7, 0.7)
    spectra = signals.on_wavelengths(register.spectra)
    spectra /= np.maximum(np.abs(spectra).max(axis=1, keepdims=True), 1e-300)
    areas = tracks.seen("height") * widths / (row_norms(signals.on_bands(spectra)) + 1e-300)
    unknowns = []
    for k in range(len(register.known), len(spectra)):
        rows = tracks.apex[:, k] != NO_APEX
        weights = np.minimum(clearance[rows, k], _CLEAREST)
        weights /= weights.sum()
        shape = weights @ shapes[rows, k]
        loads, changes = _overload(areas[rows, k], shapes[rows, k], weights)
        by_load = np.pad(changes, ((0, 0), (0, BY_LOAD - N_PARAMETERS)))
        unknowns.append(Compound("", "apex", spectra[k], shape, loads=loads, by_load=by_load))
        # The fit would rather ignore an apex than reach far for it, so the run is that much later.
        astray = shapes[rows, k, CENTRE] - unknowns[-1].shape_at(areas[rows, k])[:, CENTRE]
        leeway = _NEAR * widths[rows, k]
        tracks.shift[rows, k] += astray - np.clip(astray, -leeway, leeway)
    return unknowns
