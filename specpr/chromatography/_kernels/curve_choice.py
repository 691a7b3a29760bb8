"""Which calibration curve the standards call for, and which of them do not belong on it."""

from typing import NamedTuple

import numpy as np
import scipy

from ...numerics.arrays import Array
from .curves import USUAL_FREEDOM, USUAL_SCATTER, CalibrationCurve, Form, Standards, fit_curve

_INTERCEPT_LEVEL = 0.01  # strict, since a needless intercept spoils the lowest amounts
_BEND_LEVEL = 0.025  # for each of the two bent forms
_UNDECIDED = (0.55, 1.3)  # times the critical F: from none of a further parameter to all of it
_OWN = 0.5  # of an area's doubt: the rest is much the same in all standards
_LEVELS_FOR_BOTH = 6  # with fewer, a bend and an intercept together would fit any mistake
_LEAST_OUTLIER = 0.12  # of the response
_OUTLIER_RATIO = 7  # times the usual deviation
_NOISE_SIGMAS = 3  # a deviation within this much noise says nothing against a standard
_LEVELS_TO_BEND_AND_DROP = 5  # fewer cannot show both a bend and an outlier
_CLEARLY_BETTER = 0.5  # of the variance
_FLOORS_TRIED = 8
_FLOOR_EVIDENCE = 3.84  # twice the gain in log likelihood that chance gives once in twenty


def _n_sound(levels: Standards) -> int:
    """The number of levels that were measured well enough to say something of the shape."""
    return int(np.count_nonzero(levels.doubt < _LEAST_OUTLIER * levels.response))


def _support(
    levels: Standards, simple: CalibrationCurve, richer: CalibrationCurve, alpha: float
) -> float:
    """The share of one more parameter that the F test grants.

    It grows gradually around the critical value, or a trifle could change every amount.
    """
    x, y = levels.amount, levels.response
    gain = (y - simple.response(x)) ** 2 - (y - richer.response(x)) ** 2
    ratio = np.sum(gain / (richer.variance(x) + (_OWN * levels.doubt) ** 2))
    critical = scipy.special.fdtri(1, richer.freedom, 1 - alpha)
    return float(np.interp(ratio / critical, _UNDECIDED, [0, 1])) if richer.rises else 0


class _Terms(NamedTuple):
    """A curve's form, and the shares of an intercept and of a bend that it gets."""

    form: Form
    intercept: float
    bend: float = 1

    def trial(self, standards: Standards) -> CalibrationCurve:
        """The usual scatter does not fade here, so that a trifling departure is not followed."""
        return fit_curve(standards, *self, assumed=USUAL_FREEDOM)


def _terms(levels: Standards, form: Form, intercept: bool | None) -> _Terms:
    """With an intercept if asked for or, for None, as far as the standards demand one."""
    n_parameters = 2 + (form == "quadratic")
    possible = form != "power" and levels.n_levels >= n_parameters
    if intercept is None and possible and _n_sound(levels) > n_parameters:
        fixed, free = (_Terms(form, share).trial(levels) for share in (0, 1))
        return _Terms(form, _support(levels, fixed, free, _INTERCEPT_LEVEL))
    return _Terms(form, bool(intercept) and possible)


def _bent(levels: Standards, terms: _Terms) -> _Terms:
    """With as much of its bend as the standards demand."""
    line = terms._replace(form="line").trial(levels)
    return terms._replace(bend=_support(levels, line, terms.trial(levels), _BEND_LEVEL))


def _misfit(levels: Standards, terms: _Terms) -> float:
    """How badly the standards follow these terms in full. A line is preferred."""
    curve = _Terms(terms.form, terms.intercept > 0).trial(levels)
    variance = _relative_variance(levels, curve) + USUAL_SCATTER**2
    return variance * (_CLEARLY_BETTER if terms.form == "line" else 1)


def _relative_variance(standards: Standards, curve: CalibrationCurve) -> float:
    """The variance of the relative residuals, which compares curves of any form."""
    x, y = standards.amount, standards.response
    own = len(x) - 1 - (curve.form != "line") - bool(curve.intercept_error)
    return float(np.sum((curve.response(x) / y - 1) ** 2) / own) if own > 0 else np.inf


def _floor_raised(standards: Standards, curve: CalibrationCurve, terms: _Terms) -> CalibrationCurve:
    """The curve with more noise than was measured, if that is why its low standards scatter.

    Otherwise their scatter would count as a share of every amount, the highest too.
    """
    if standards.power != 2 or _relative_variance(standards, curve) < (2 * USUAL_SCATTER) ** 2:
        return curve

    def misfit(fit: CalibrationCurve) -> float:
        """Twice the negative restricted log likelihood, with the usual scatter as a prior."""
        variance = fit.variance(standards.amount)
        errors = np.array([fit.slope_error, fit.intercept_error, fit.bend_error])
        prior = USUAL_FREEDOM * np.log(fit.scatter**2)
        return float(np.log(variance).sum() - 2 * np.log(errors[errors > 0]).sum() + prior)

    # From the noise that the lowest standard would hardly feel to that which the highest would.
    tried = USUAL_SCATTER * np.geomspace(
        min(standards.response), max(standards.response), _FLOORS_TRIED
    )
    noises = [standards.noise, *tried[tried > standards.noise]]
    trials = [terms.trial(standards._replace(noise=n)) for n in noises]
    misfits = np.array([misfit(trial) if trial.rises else np.inf for trial in trials])
    misfits[0] -= _FLOOR_EVIDENCE
    return fit_curve(standards._replace(noise=noises[misfits.argmin()]), *terms)


def choose_curve(
    standards: Standards, form: Form | None, intercept: bool | None
) -> CalibrationCurve:
    """The curve of this `form`; for None a line, unless the standards reject it.

    Replicates share the error of their preparation, so the tests count each level once.
    """
    levels = standards.level_means()
    chosen = _terms(levels, form or "line", intercept)
    if form is None and _n_sound(levels) > 2 + bool(intercept):
        forms: tuple[Form, ...] = ("quadratic",) if intercept else ("quadratic", "power")
        offset = (
            None if intercept is None and _n_sound(levels) >= _LEVELS_FOR_BOTH else bool(intercept)
        )
        bent = [_bent(levels, _terms(levels, each, offset)) for each in forms]
        rivals = [terms for terms in bent if terms.bend] + [chosen] * bool(chosen.intercept)
        chosen = min(rivals, key=lambda terms: _misfit(levels, terms), default=chosen)
    curve = fit_curve(standards, *chosen)
    return _floor_raised(standards, curve, chosen) if curve.rises else curve


def _median_line(x: Array, y: Array) -> Array:
    """`y` on Siegel's line of repeated medians, which half of the points cannot move."""
    run, rise = x - x[:, None], y - y[:, None]
    slope = np.median(
        [np.median(up[on != 0] / on[on != 0]) for up, on in zip(rise, run, strict=True)]
    )
    return np.asarray(slope * x + np.median(y - slope * x))


def _far_from(standards: Standards, expected: Array, n_exact: int) -> Array:
    """The standards far off a robust curve, which passes exactly through `n_exact` of them."""
    size = np.abs(expected).clip(np.finfo(float).tiny)
    allowed = _NOISE_SIGMAS * np.maximum(standards.noise, standards.doubt)
    deviation = np.maximum(np.abs(standards.response - expected) - allowed, 0) / size
    # Standards with doubtful areas may agree by chance, which says nothing against another.
    agreement = np.sort(np.maximum(deviation, (standards.doubt - standards.noise) / size))
    usual = agreement[max((len(expected) + n_exact - 1) // 2, n_exact)]
    return np.asarray(deviation > max(_LEAST_OUTLIER, _OUTLIER_RATIO * usual))


def outliers(standards: Standards, form: Form | None) -> Array:
    """The standards far off the curve that most of the others follow. It takes three to tell.

    That curve is a line through the origin, unless another describes the standards clearly better.
    """
    x, y = standards.amount, standards.response
    if len(x) < 3:
        return np.zeros(len(x), bool)
    proportional = np.median(y / x) * x
    far = _far_from(standards, proportional, 1)
    if standards.n_levels < 3 or np.abs(y / proportional - 1).max() <= _LEAST_OUTLIER:
        return far
    relative = standards._replace(power=2)
    rivals: dict[Form, Array] = {
        "line": _median_line(x, y),
        "quadratic": x * _median_line(x, y / x),
        "power": np.exp(_median_line(np.log(x), np.log(y))),
    }
    kept = relative.only(~far)
    simple = _relative_variance(kept, fit_curve(kept, "line", False))
    least, best = _CLEARLY_BETTER * simple if form in (None, "line") else np.inf, far
    for each, expected in rivals.items():
        off = _far_from(standards, expected, 2)
        if standards.n_levels < _LEVELS_TO_BEND_AND_DROP:
            off &= far
        if off.any() and simple < USUAL_SCATTER**2:
            continue  # it would take a bend and an outlier to explain what outliers alone do
        kept = relative.only(~off)
        if form in (None, each) and kept.n_levels >= 3:
            curve = fit_curve(kept, each, each == "line")
            # Any curve fits fewer standards better, so each one that it drops has a price.
            variance = _relative_variance(kept, curve) / _CLEARLY_BETTER ** (
                2 * int((off & ~far).sum())
            )
            if curve.rises and variance < least:
                least, best = variance, off
    return best


def with_misfits(curve: CalibrationCurve, left_out: Standards) -> CalibrationCurve:
    """`curve`, knowing of the standards `left_out` beyond its ends: there it may be what errs."""
    x, found = left_out.amount, curve.in_proportion(left_out.response)
    misfits = []
    for distance in (np.log(curve.lowest / x), np.log(x / curve.highest)):
        beyond = distance > 0
        slopes = np.abs(np.log(x / found))[beyond] / distance[beyond]
        # However near it lies, the response is not taken to change faster than the amount.
        misfits.append(min(float(slopes.max(initial=0)), 1))
    return curve._replace(misfit_below=misfits[0], misfit_above=misfits[1])
