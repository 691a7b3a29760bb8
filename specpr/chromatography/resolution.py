"""Decide which compounds a window holds, and learn their spectra and shapes from all its runs."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ..numerics.arrays import Array, unit_rows
from ._kernels.fitting import learn, measure
from ._kernels.hidden import evidence
from ._kernels.leaks import Leaks, leaks_of
from ._kernels.model import Model
from ._kernels.shapes import CENTRE, LOG_WIDTH, SIGMAS
from .compounds import Compound
from .tracking import BROADER
from .windows import Frame, started

_TEACHERS = 6  # runs from which spectra and shapes are learned, beside those with hidden compounds
_MOST_HIDDEN = 4  # compounds without an apex in one window
_CERTAIN = 2.0  # evidence that needs no second run to bear it out
_GAIN = 0.5  # in the log determinant of a run's residual: what a further compound must bring
_SAME, _AKIN = np.radians([2.5, 10])  # between spectra
_TWIN = 0.4  # widths within which an unknown with the same spectrum repeats its neighbour
_FLANK = 2.0  # the same for a hidden compound, which may be no more than a flank
_MINOR = 0.3  # of a peak: the most that its flank can hold
_TOGETHER = 0.2  # widths within which two peaks have the same course in time
_SHARPER = np.log(2)  # a bent response leaves a peak's top, which is up to so much narrower
_DOUBLE = np.radians(6)  # between a spectrum and the blend of its neighbours', if it is a double
_IN_STEP = np.radians(5)  # between the amounts of two compounds that rise and fall together
_UNSEEN = 10  # times the foreign signal that betrays a hidden compound: about the most there is
_HARDER = 1.5  # each further hidden compound needs so many times the evidence
_APART = 0.5  # widths from its neighbour at which a hidden compound starts


@dataclass(frozen=True)
class Resolved:
    """A window's `model` of its `compounds`. `sources` number them among those it was given."""

    frame: Frame
    model: Model
    compounds: list[Compound]
    sources: list[int | None]
    leaks: Leaks | None = None
    places: Array = field(default_factory=lambda: np.zeros(0))
    evidence: Array = field(default_factory=lambda: np.zeros((1, 0)))

    def chosen(self, keep: Array) -> Resolved:
        """Without some of the compounds."""
        model, compounds = self.model, [self.compounds[k] for k in keep]
        expected = self.frame.expected(
            compounds,
            model.expected.shifts[:, keep],
            model.expected.restraint[:, keep],
            model.expected.swallowed[:, keep],
        )
        smaller = Model(
            model.window,
            expected,
            model.spectra[keep],
            model.usual[keep],
            model.shapes[:, keep],
            model.amounts[:, keep],
        )
        return Resolved(self.frame, smaller, compounds, [self.sources[k] for k in keep])

    def without(self, k: int) -> Resolved:
        """Without one compound. The neighbour most like it takes over its signal."""
        model = self.model
        others = np.delete(np.arange(len(self.compounds)), k)
        gaps, widths = (
            model.usual[k, CENTRE] - model.usual[:, CENTRE],
            np.exp(model.usual[:, LOG_WIDTH]),
        )
        likeness = (model.spectra @ model.spectra[k] > np.cos(_AKIN)) * np.exp(
            -np.abs(gaps) / widths
        )
        heir, sizes = others[likeness[others].argmax()], model.amounts.sum(axis=0) + 1e-300
        share = (likeness[heir] > np.exp(-2)) * sizes[k] / (sizes[k] + sizes[heir])
        change = np.zeros(model.usual.shape)
        change[heir, CENTRE] = share * gaps[heir]
        change[heir, LOG_WIDTH] = (
            np.log1p(share * (1 - share) * (SIGMAS * gaps[heir] / widths[heir]) ** 2) / 2
        )
        merged = replace(model, usual=model.usual + change, shapes=model.shapes + change)
        return (replace(self, model=merged) if model.expected.free[heir] else self).chosen(others)

    def plus(self, shape: Array, spectrum: Array, amounts: Array) -> Resolved:
        """With a further compound."""
        model, shape = self.model, shape.copy()
        usual, shapes = model.usual, model.shapes
        widths = np.exp(np.minimum(usual[:, LOG_WIDTH], shape[LOG_WIDTH]))
        gaps = (shape[CENTRE] - usual[:, CENTRE]) / widths
        nearest = int(np.abs(gaps).argmin())
        if abs(gaps[nearest]) < 1:
            gap = np.copysign(max(abs(gaps[nearest]), _APART), gaps[nearest])
            shape[CENTRE] = usual[nearest, CENTRE] + gap * widths[nearest]
        full = self.frame.spectra(spectrum)
        compounds = [*self.compounds, Compound("", "residual", full / np.abs(full).max(), shape)]
        shift = model.expected.shifts[:, nearest]
        own = np.tile(shape, (len(shapes), 1))
        own[:, CENTRE] += shift
        expected = self.frame.expected(
            compounds,
            np.column_stack([model.expected.shifts, shift]),
            np.column_stack(
                [model.expected.restraint, 0 * shift + (_UNSEEN * amounts.max()) ** -2]
            ),
            np.pad(model.expected.swallowed, ((0, 0), (0, 1), (0, 0))),
        )
        larger = Model(
            model.window,
            expected,
            np.vstack([model.spectra, unit_rows(spectrum[None])]),
            np.vstack([usual, shape]),
            np.concatenate([shapes, own[:, None]], axis=1),
            np.column_stack([model.amounts, amounts]),
        )
        return Resolved(self.frame, larger, compounds, [*self.sources, None])

    def taught_by(self, rows: Array) -> Resolved:
        """With the spectra and shapes that the runs `rows` teach. The others are not fitted."""
        model = self.model
        if not model.expected.free.any():
            return self
        taught = learn(started(model.of_runs(rows)))
        shapes, amounts = model.shapes + (taught.usual - model.usual), model.amounts.copy()
        shapes[rows], amounts[rows] = taught.shapes, taught.amounts
        return replace(
            self,
            model=replace(
                model, spectra=taught.spectra, usual=taught.usual, shapes=shapes, amounts=amounts
            ),
        )

    def measured(self, rows: Array) -> Resolved:
        """With all runs fitted, as those in `rows` are already."""
        if len(rows) == len(self.model.amounts) and self.model.expected.free.any():
            return self
        return replace(self, model=measure(self.model))


def _teachers(model: Model) -> Array:
    """The runs in which the compounds that are free to change stand out best."""
    heights = model.profiles.max(axis=2)
    if len(heights) <= _TEACHERS:
        return np.arange(len(heights))
    under = np.vecdot(model.peaks, model.window.level[:, None]) / (model.peaks.sum(axis=2) + 1e-300)
    merit = heights**2 / (heights + under + 30 * model.window.noise_level[:, None])
    ranked = np.argsort(-merit[:, model.expected.free], axis=0)[:3].ravel()
    best = list(dict.fromkeys(ranked.tolist()))
    return np.sort(np.array(best[: max(_TEACHERS, model.expected.free.sum())], int))


def _redundant(window: Resolved) -> int | None:
    """The smallest unknown that is nowhere, or is no more than a part of its close neighbours."""
    model = window.model
    centres, widths = model.usual[:, CENTRE], np.exp(model.usual[:, LOG_WIDTH])
    courses, sizes = unit_rows(model.amounts.T), model.amounts.max(axis=0)
    # The order does not depend on the fit, so that two windows keep the same one of two twins.
    for k in np.argsort([compound.sighted_area for compound in window.compounds]).tolist():
        compound, hidden = window.compounds[k], window.compounds[k].origin == "residual"
        if compound.known or compound.settled or len(centres) == 1:
            continue
        gaps = np.abs(centres - centres[k]) / np.minimum(widths, widths[k])
        gaps[k] = np.inf
        gaps[(widths > BROADER * widths[k]) & (not hidden)] = np.inf  # a hump repeats no peak
        # An apex that blends with its neighbour in changing proportions may be tracked twice.
        double = not hidden and (gaps < _TOGETHER).any()
        flanked = (gaps < _FLANK) & (double | hidden & (_MINOR * sizes > sizes[k]))
        near = model.spectra[flanked | (gaps < _TWIN)]
        left = model.spectra[k] - np.linalg.lstsq(near.T, model.spectra[k], rcond=1e-3)[0] @ near
        # Under the very top of a peak, only runs with other proportions can show a second compound.
        alike = (model.spectra @ model.spectra[k] > np.cos(_AKIN)) | (
            courses @ courses[k] > np.cos(_IN_STEP)
        )
        half = (
            hidden
            and (alike & (gaps < _TOGETHER) & (np.abs(np.log(widths / widths[k])) < _SHARPER)).any()
        )
        negative = (
            model.window.basis is not None and (model.spectra[k] @ model.window.basis).sum() <= 0
        )
        repeated = np.linalg.norm(left) < (_DOUBLE if double else _SAME)
        if half or negative or repeated or not model.amounts[:, k].any():
            return int(k)
    return None


def _pruned(window: Resolved, rows: Array) -> Resolved:
    window = window.taught_by(rows)
    while (k := _redundant(window)) is not None:
        window = window.without(k).taught_by(rows)
    return window


def resolve_window(
    frame: Frame, model: Model, compounds: list[Compound], least_share: float
) -> Resolved:
    """Fit the `compounds`, and add hidden ones while the runs together demand them."""
    rows = _teachers(model)
    window = _pruned(Resolved(frame, model, compounds, list(range(len(compounds)))), rows).measured(
        rows
    )
    absorbance = frame.absorbance(model.window)
    earlier = sum(compound.origin == "residual" for compound in compounds)
    for added in range(_MOST_HIDDEN + 1 if model.spectra.shape[1] > 1 else 0):
        shapes, strength, spectra = evidence(window.model, absorbance, least_share)
        window = replace(window, places=shapes[:, CENTRE], evidence=strength)
        strength = strength / _HARDER ** (added + earlier)
        holds = (strength > 1).sum(axis=0) >= min(2, len(strength))
        holds |= strength.max(axis=0) > _CERTAIN
        if not holds.any() or added == _MOST_HIDDEN:
            break
        # On a log scale, so that an artefact in one run cannot outvote what many runs show.
        place = int((holds * np.log(np.maximum(strength, 1)).sum(axis=0)).argmax())
        best = np.argsort(-strength[:, place])[:2]
        more = np.union1d(rows, best)
        amounts = np.linalg.norm(spectra[:, place], axis=1)
        larger = _pruned(window.plus(shapes[place], spectra[best[0], place], amounts), more)
        gain = window.model.of_runs(best).misfit - larger.model.of_runs(best).misfit
        if (
            len(larger.compounds) < len(window.compounds)
            or gain.max() < _GAIN * model.window.evidence
        ):
            break
        window, rows = larger.measured(more), more
    if not window.model.expected.free.any():
        return window
    leaks, spectra = leaks_of(window.model.of_runs(rows))
    model = window.model
    if not np.allclose(spectra, model.spectra, atol=1e-3):
        model = measure(replace(model, spectra=spectra))
    return replace(window, model=model, leaks=leaks)
