"""A calibration line with its uncertainty, and the standards that do not belong on it."""

from typing import NamedTuple

import numpy as np
import scipy

from .arrays import Array

WEIGHTINGS = {"none": 0, "1/x": 1, "1/x2": 2}  # the power of the amount in the variance
LOD_SIGMAS, LOQ_SIGMAS = 3.3, 10  # ICH Q2
# Two degrees of freedom's worth of this relative scatter are pooled with what the standards show,
# so that one or two of them, which show little or none, still give an honest interval.
_USUAL_SCATTER, _USUAL_FREEDOM = 0.02, 2
_LEAST_OUTLIER = 0.12  # of the response
_INTERCEPT_LEVEL = 0.01  # strict, since a needless intercept spoils the lowest amounts


class Line(NamedTuple):
    """response = intercept + slope × amount, with variance scatter² × (amount^power + floor)."""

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

    def amount(self, response: Array) -> Array:
        """The amounts that give `response`."""
        return (response - self.intercept) / self.slope

    def margin(self, amount: Array) -> Array:
        """Half the width of the 95 % prediction interval of `amount`."""
        variance = self.scatter**2 * (np.abs(amount) ** self.power + self.floor)
        variance += (
            self.intercept_error**2
            + (amount * self.slope_error) ** 2
            + 2 * amount * self.covariance
        )
        margin: Array = scipy.special.stdtrit(self.freedom, 0.975) * np.sqrt(variance) / self.slope
        return margin


def fit_line(
    amount: Array, response: Array, power: int, intercept: bool | None, noise: float = 0.0
) -> Line:
    """Weighted least squares, with an intercept if asked for or, if None, if the data demand one.

    `noise`, in the response, keeps the weights of standards near the detection limit finite.
    """
    n_levels = len(np.unique(amount))
    if intercept is None:
        intercept = False
        if n_levels >= 3:
            free = fit_line(amount, response, power, True, noise)
            critical = scipy.special.stdtrit(free.freedom, 1 - _INTERCEPT_LEVEL / 2)
            intercept = abs(free.intercept) > critical * free.intercept_error
    design = np.column_stack([amount, np.ones(len(amount))])[:, : 1 + (intercept and n_levels > 1)]
    rough = np.median(response / amount)
    floor = (noise / (_USUAL_SCATTER * rough)) ** 2 if power == 2 else 0.0
    weights = 1 / (amount**power + floor)
    unscaled = np.linalg.inv(design.T @ (design * weights[:, None]))
    coefficients = unscaled @ (design.T @ (weights * response))
    residual = response - design @ coefficients
    usual = np.mean(weights * ((_USUAL_SCATTER * response) ** 2 + noise**2))
    freedom = len(amount) - design.shape[1] + _USUAL_FREEDOM
    variance = (weights @ residual**2 + _USUAL_FREEDOM * usual) / freedom
    covariance = np.pad(variance * unscaled, (0, 1))
    slope, offset = np.append(coefficients, 0)[:2]
    spread = np.sum((response - response.mean()) ** 2)
    r_squared = 1 - residual @ residual / spread if n_levels > 1 and spread else np.nan
    errors = np.sqrt(covariance.diagonal()[:2])
    return Line(
        slope,
        offset,
        errors[0],
        errors[1],
        covariance[0, 1],
        np.sqrt(variance),
        power,
        floor,
        freedom,
        r_squared,
        amount.min(),
        amount.max(),
    )


def outliers(amount: Array, response: Array, noise: float = 0.0) -> Array:
    """Standards far off the line that most of the others follow. It takes three to tell."""
    if len(amount) < 3:
        return np.zeros(len(amount), bool)

    def far_from(expected: Array, n_exact: int) -> Array:
        beyond_noise = np.maximum(np.abs(response - expected) - 3 * noise, 0)
        deviation = beyond_noise / np.abs(expected).clip(1e-300)
        usual = np.sort(deviation)[max((len(amount) + n_exact - 1) // 2, n_exact)]
        far: Array = deviation > max(_LEAST_OUTLIER, 7 * usual)
        return far

    far = far_from(np.median(response / amount) * amount, 1)
    if far.any() and len(np.unique(amount)) >= 3:
        # A true intercept also takes the lowest standard off the line through the origin.
        run, rise = amount - amount[:, None], response - response[:, None]
        slope = np.median(
            [np.median(up[on != 0] / on[on != 0]) for up, on in zip(rise, run, strict=True)]
        )
        line = slope * amount + np.median(response - slope * amount)
        if np.abs(line - slope * amount).max() < response[amount.argmin()]:
            far &= (
                np.abs(response - line) > 0.02 * np.abs(line)
                if len(amount) == 3
                else far_from(line, 2)
            )
    return far
