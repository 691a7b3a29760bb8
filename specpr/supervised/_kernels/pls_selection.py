"""Rules that rank the columns of a matrix by what they give a PLS model."""

from typing import Any

import numpy as np

from ...numerics.arrays import Array
from .feature_ranking import Ranking, by_size
from .pls import WORTHWHILE, InnerValidation, components, fit_pls, inner_folds

# A gain in the squared error below this share of the response's variance is rounding.
_EXACT = 1e-16


def _validated(
    centred: Array, responses: Array, specimens: Array, count: int | None
) -> InnerValidation:
    """With `count` components, or as many as few columns allow."""
    return InnerValidation(centred, responses, specimens, count and min(count, centred.shape[1]))


def by_vip(
    matrix: Array,
    responses: Array,
    specimens: Array,
    count: int | None,
    threshold: float,
    n: int | None,
) -> Ranking:
    """By VIP in a model of `count` components. It keeps `n`, or all from `threshold` up."""
    if count is None:
        return _by_size(InnerValidation(matrix, responses, specimens).vip()[-1], threshold, n)
    return _by_size(fit_pls(matrix - matrix.mean(axis=0), responses, count)["vip"], threshold, n)


def by_vip_in_folds(
    matrix: Array,
    responses: Array,
    specimens: Array,
    count: int | None,
    threshold: float,
    n: int | None,
) -> tuple[Array, list[Ranking]]:
    """The training rows of some folds, and `by_vip` for each of them and lastly for all rows."""
    inner = InnerValidation(matrix, responses, specimens, count)
    return inner.training, [_by_size(each, threshold, n) for each in inner.vip()]


def _by_size(vip: Array, threshold: float, n: int | None) -> Ranking:
    return by_size(vip)._replace(kept=n or int(np.sum(vip >= threshold * (1 - 1e-9))))


def by_intervals(
    matrix: Array,
    responses: Array,
    specimens: Array,
    count: int | None,
    intervals: list[Array],
    n: int | None,
) -> Ranking:
    """Add the interval that lowers the validated error most: `n` times, or while that pays.

    A column's score is the share of the variance that its interval predicts alone. Forward iPLS.
    """
    centred, chosen = matrix - matrix.mean(axis=0), np.empty(0, int)
    scores, least, left = np.zeros(matrix.shape[1]), np.inf, list(intervals)
    variance = responses.var(axis=0).mean()
    for turn in range(n or len(intervals)):
        tried = (centred[:, np.append(chosen, columns)] for columns in left)
        errors = np.array([_validated(x, responses, specimens, count).rmse ** 2 for x in tried])
        if not turn:
            for columns, error in zip(intervals, errors, strict=True):
                scores[columns] = max(1 - error / variance, 0)
        best = int(errors.astype(np.float32).argmin())  # rounding must not break ties
        if n is None and WORTHWHILE * errors[best] + _EXACT * variance > least:
            break
        chosen, least = np.append(chosen, left.pop(best)), errors[best]
    return Ranking(scores, chosen, len(chosen))


def by_intervals_in_folds(
    matrix: Array, responses: Array, specimens: Array, *settings: Any
) -> tuple[Array, list[Ranking]]:
    """As `by_vip_in_folds`, with the `settings` of `by_intervals`."""
    centred = matrix - matrix.mean(axis=0)
    training = inner_folds(specimens, responses, np.vecdot(centred, centred))[0]
    sets = [*training, slice(None)]
    return training, [by_intervals(matrix[r], responses[r], specimens[r], *settings) for r in sets]


def optimism(
    matrix: Array, responses: Array, specimens: Array, training: Array, chosen: list[Array]
) -> float:
    """How many times larger the error is if each fold must choose its columns for itself.

    `chosen` holds the columns of each fold, whose rows are `training`, and lastly of all rows.
    """
    flattering = InnerValidation(matrix[:, chosen[-1]], responses, specimens)
    divisors = np.full((len(training), matrix.shape[1]), np.inf)  # infinity leaves a column out
    for fold, columns in enumerate(chosen[:-1]):
        divisors[fold, columns] = 1
    used = np.flatnonzero(divisors.min(axis=0) == 1)
    centred = matrix[:, used]
    centred -= centred.mean(axis=0)
    *_, last = components(centred, responses, training, flattering.count, divisors[:, used])
    errors = last.predicted - responses[np.nonzero(~training)[1]]
    return float(max(np.sqrt(np.mean(errors**2)) / (flattering.rmse or np.inf), 1))
