"""A calibration curve with its uncertainty, fitted to standards by weighted least squares."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np
import scipy

from ...numerics.arrays import Array

Form = Literal["line", "quadratic", "power"]
Weighting = Literal["1/x2", "1/x", "none"]

WEIGHTINGS = {"none": 0, "1/x": 1, "1/x2": 2}  # the power of the amount in the variance
LOD_SIGMAS, LOQ_SIGMAS = 3.3, 10  # ICH Q2
# One or two standards show little or none of their scatter. So up to two degrees of freedom's worth
# of this relative scatter are pooled with theirs, and none once they have six of their own.
USUAL_SCATTER, USUAL_FREEDOM, _ENOUGH_FREEDOM = 0.02, 2, 6


class Standards(NamedTuple):
    """The points of one calibration.

    `doubt` is the standard deviation that the measuring leaves in each response, and `noise` that
    of a response near zero. The variance grows with the amount to the `power`.
    """

    amount: Array
    response: Array
    doubt: Array
    noise: float
    power: int

    @property
    def n_levels(self) -> int:
        """The number of different amounts."""
        return len(np.unique(self.amount))

    def only(self, rows: Array) -> Standards:
        """Some of the points."""
        return Standards(self.amount[rows], self.response[rows], self.doubt[rows], *self[3:])

    def level_means(self) -> Standards:
        """One point for each amount."""
        levels, level, counts = np.unique(self.amount, return_inverse=True, return_counts=True)
        response, doubt = (np.bincount(level, values) / counts for values in self[1:3])
        return Standards(levels, response, doubt, self.noise, self.power)


class CalibrationCurve(NamedTuple):
    """response = intercept + slope × amount^exponent + curvature × amount².

    A response has the variance scatter² × (amount^(exponent × power) + floor). `covariance` is that
    of slope and intercept. The bend is the curvature or the exponent, whichever was fitted.
    `misfit_below` and `misfit_above` come from a standard that was left out beyond that end: the
    logarithm of the factor by which it reads off, per logarithm of its distance from the end.
    """

    slope: float
    intercept: float
    slope_error: float
    intercept_error: float
    covariance: float
    scatter: float
    power: float
    floor: float
    freedom: float
    r_squared: float
    lowest: float
    highest: float
    curvature: float = 0.0
    exponent: float = 1.0
    bend_error: float = 0.0
    bend_with_slope: float = 0.0
    bend_with_intercept: float = 0.0
    misfit_below: float = 0.0
    misfit_above: float = 0.0
    form: Form = "line"

    def response(self, amount: Array) -> Array:
        """The responses that `amount` gives."""
        rise = self.slope * amount**self.exponent + self.curvature * amount**2
        return np.asarray(self.intercept + rise)

    def amount(self, response: Array) -> Array:
        """The amounts that give `response`: 0 under the curve, and infinite over its top."""
        rise = np.maximum(response - self.intercept, 0)
        if self.form != "quadratic":
            return np.asarray((rise / self.slope) ** (1 / self.exponent))
        with np.errstate(all="ignore"):
            square = self.slope**2 + 4 * self.curvature * rise
            root = 2 * rise / (self.slope + np.sqrt(square))
        return np.where((square < 0) | np.isinf(rise), np.inf, np.where(rise == 0, 0, root))

    def in_proportion(self, response: Array) -> Array:
        """As `amount`, but beyond the standards in proportion to the nearest of them."""
        ends = self.response(np.array([self.lowest, self.highest]))
        nearest = np.clip(response, *np.maximum(ends, np.finfo(float).tiny))
        return np.asarray(
            self.amount(nearest).clip(self.lowest, self.highest) * (response / nearest)
        )

    @property
    def rises(self) -> bool:
        """Whether each response within the standards belongs to one amount."""
        ends = np.array([self.lowest, self.highest])
        return bool(self.exponent > 0 and (self.slope + 2 * self.curvature * ends > 0).all())

    def variance(self, amount: Array) -> Array:
        """The variance of one response."""
        return np.asarray(self.scatter**2 * (amount ** (self.exponent * self.power) + self.floor))

    def margin(self, amount: Array) -> Array:
        """Half the width of the 95 % prediction interval of the response to `amount`."""
        terms = self.terms(amount)
        variance = self.variance(amount) + np.vecdot(terms @ self._covariances(), terms)
        return np.asarray(scipy.special.stdtrit(self.freedom, 0.975) * np.sqrt(variance.clip(0)))

    def misfit(self, amount: Array) -> Array:
        """The factor by which `amount` is off, if the curve errs and not the standards left out."""
        found = np.where((amount > 0) & np.isfinite(amount), amount, self.lowest)
        below, above = np.maximum(self.lowest / found, 1), np.maximum(found / self.highest, 1)
        with np.errstate(over="ignore"):
            return np.asarray(below**self.misfit_below * above**self.misfit_above)

    def terms(self, amount: Array) -> Array:
        """The derivatives of the response by slope, intercept and bend."""
        size = amount**self.exponent
        bend = amount**2
        if self.form == "power":
            bend = self.slope * scipy.special.xlogy(size, amount)
        return np.stack([size, np.ones_like(size), bend], axis=-1)

    def scaled(self, factor: float, error: float = 0.0) -> CalibrationCurve:
        """The curve for `factor` times the response, which has the relative `error`."""
        factors = np.array([factor, factor, 1 if self.form == "power" else factor])
        slope, intercept, curvature = linear = factor * np.array(
            [self.slope, self.intercept, self.curvature]
        )
        covariances = self._covariances() * np.outer(factors, factors)
        return self._replace(
            slope=slope, intercept=intercept, curvature=curvature, scatter=factor * self.scatter
        ).with_covariances(covariances + error**2 * np.outer(linear, linear))

    def with_covariances(self, matrix: Array) -> CalibrationCurve:
        """The curve with these covariances of slope, intercept and bend."""
        slope, intercept, bend = np.sqrt(matrix.diagonal())
        return self._replace(
            slope_error=slope,
            intercept_error=intercept,
            bend_error=bend,
            covariance=matrix[0, 1],
            bend_with_slope=matrix[0, 2],
            bend_with_intercept=matrix[1, 2],
        )

    def _covariances(self) -> Array:
        return np.array(
            [
                [self.slope_error**2, self.covariance, self.bend_with_slope],
                [self.covariance, self.intercept_error**2, self.bend_with_intercept],
                [self.bend_with_slope, self.bend_with_intercept, self.bend_error**2],
            ]
        )


def assumed_freedom(own: int) -> float:
    """The degrees of freedom of the usual scatter that are pooled with the standards' `own`."""
    return float(np.clip((_ENOUGH_FREEDOM - own) / 2, 0, USUAL_FREEDOM))


def _solved(design: Array, values: Array, weights: Array) -> tuple[Array, Array]:
    """Weighted least squares: the coefficients, and their covariances for a variance of 1."""
    root = np.sqrt(weights)
    weighted = design * root[:, None]
    sizes = np.linalg.norm(weighted, axis=0)  # amounts and their squares differ by many decades
    inverse = np.linalg.inv((weighted / sizes).T @ (weighted / sizes)) / np.outer(sizes, sizes)
    return inverse @ (weighted.T @ (root * values)), inverse


def _drawn_in(
    coefficients: Array, covariances: Array, k: int, towards: float, kept: float
) -> Array:
    """The best coefficients if number `k` keeps only a share of its distance from a value."""
    if kept == 1 or not covariances[k, k]:
        return coefficients
    step = (1 - kept) * (coefficients[k] - towards)
    return np.asarray(coefficients - step * covariances[k] / covariances[k, k])


def fit_curve(
    standards: Standards,
    form: Form,
    intercept: float,
    bend: float = 1,
    assumed: float | None = None,
) -> CalibrationCurve:
    """The curve of this `form`, for which the standards must have enough levels.

    It gets the shares `intercept` and `bend` of those that least squares give. A power curve is
    fitted to the logarithms, and has no intercept. `assumed` overrules `assumed_freedom`.
    """
    x, y, doubt, noise, power = standards
    fitted = np.array([True, intercept > 0 and form != "power", form != "line"])
    logs = np.column_stack([np.ones(len(x)), np.log(x)])
    size = x ** (_solved(logs, np.log(y), logs[:, 0])[0][1] if form == "power" else 1)
    rough = float(np.median(y / size))
    floor, weights = 0.0, size ** -float(power)
    if power == 2:
        # Noise and a doubtful area do not shrink with the amount, as these weights suppose.
        floor = (noise / (USUAL_SCATTER * rough)) ** 2
        excess = np.maximum(doubt**2 - noise**2 - (USUAL_SCATTER * y) ** 2, 0)
        weights = 1 / (size**2 + floor + excess / (USUAL_SCATTER * rough) ** 2)
    curve = CalibrationCurve(1, 0, 0, 0, 0, 0, power, floor, 0, 0, x.min(), x.max(), form=form)
    if form == "power":
        logarithm, exponent = _drawn_in(*_solved(logs, np.log(y), weights * size**2), 1, 1, bend)
        curve = curve._replace(slope=np.exp(logarithm), exponent=exponent)
    coefficients, unscaled = np.zeros(3), np.zeros((3, 3))
    coefficients[fitted], unscaled[np.ix_(fitted, fitted)] = _solved(
        curve.terms(x)[:, fitted], y, weights
    )
    if form != "power":
        coefficients = _drawn_in(coefficients, unscaled, 1, 0, intercept)
        slope, offset, curvature = _drawn_in(coefficients, unscaled, 2, 0, bend)
        curve = curve._replace(slope=slope, intercept=offset, curvature=curvature)
    residual, own = y - curve.response(x), len(x) - int(fitted.sum())
    assumed = assumed_freedom(own) if assumed is None else assumed
    usual = np.mean(((USUAL_SCATTER * y) ** 2 + noise**2) / (size**power + floor))
    freedom = own + assumed
    variance = (weights @ residual**2 + assumed * usual) / freedom if freedom else np.nan
    spread = np.sum((y - y.mean()) ** 2) * (x.max() > x.min())
    return curve._replace(
        scatter=np.sqrt(variance),
        freedom=freedom,
        r_squared=1 - residual @ residual / spread if spread else np.nan,
    ).with_covariances(variance * unscaled)


def blank_deviation(standards: Standards, curve: CalibrationCurve) -> float:
    """The σ of ICH Q2's limits, from what the standards show and with nothing assumed.

    It is the measured noise, with the error of any intercept. Where no noise was measured, it is
    the residual standard deviation, or for a weighted fit the error of a free intercept.
    """
    if standards.noise and not curve.intercept_error:
        return standards.noise
    bent = curve.form != "line"
    if standards.n_levels < 2 + bent or len(standards.amount) < 3 + bent:
        return standards.noise or np.nan
    straightened = standards._replace(amount=standards.amount**curve.exponent)
    free = fit_curve(straightened, "line" if curve.form == "power" else curve.form, True, assumed=0)
    if standards.noise or standards.power:
        return float(np.hypot(standards.noise, free.intercept_error))
    return free.scatter


def rescaled(curve: CalibrationCurve, standards: Standards) -> CalibrationCurve:
    """An earlier `curve`, scaled to standards that are too few to show a shape of their own."""
    expected = curve.response(standards.amount)
    weights = expected**2 / curve.variance(standards.amount).clip(1e-30 * expected.max() ** 2)
    ratios = standards.response / expected
    factor = float(np.average(ratios, weights=weights))
    # Standards that scatter more than the earlier ones did widen the intervals.
    own = len(ratios) - 1
    growth = (curve.freedom + weights @ (ratios / factor - 1) ** 2) / (curve.freedom + own)
    growth = max(float(growth), 1)
    return curve._replace(scatter=curve.scatter * np.sqrt(growth), r_squared=np.nan).scaled(
        factor, np.sqrt(growth / weights.sum())
    )
