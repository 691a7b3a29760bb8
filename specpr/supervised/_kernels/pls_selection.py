"""Rules that rank the columns of a matrix by what they give a PLS model."""

from collections.abc import Callable

import numpy as np

from ...numerics.arrays import Array
from .feature_ranking import Ranking, by_size
from .pls import WORTHWHILE, InnerValidation, fit_pls, inner_folds

_EXACT = 1e-16  # of the response's variance: a smaller gain in the squared error is rounding


def _validated(
    centred: Array, responses: Array, specimens: Array, count: int | None
) -> InnerValidation:
    """With `count` components, or as many as few columns allow."""
    return InnerValidation(centred, responses, specimens, count and min(count, centred.shape[1]))


def by_vip(
    matrix: Array, responses: Array, specimens: Array, count: int | None, threshold: float
) -> Ranking:
    """By VIP in a model of `count` components. The rule keeps those of at least `threshold`."""
    centred = matrix - matrix.mean(axis=0)
    count = count or InnerValidation(centred, responses, specimens).count
    vip = fit_pls(centred, responses, count)["vip"]
    return by_size(vip)._replace(kept=int(np.sum(vip >= threshold * (1 - 1e-9))))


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


def optimism(
    matrix: Array,
    responses: Array,
    specimens: Array,
    choose: Callable[[Array], Array],
    chosen: Array,
) -> float:
    """How many times larger the error is if each fold must `choose` its columns for itself.

    `choose` takes a mask of the rows, and `chosen` is what it made of them all.
    """
    centred = matrix - matrix.mean(axis=0)
    flattering = InnerValidation(centred[:, chosen], responses, specimens)
    fold, errors = inner_folds(specimens, responses, np.vecdot(centred, centred)), []
    for held in fold == np.arange(fold.max() + 1)[:, None]:
        columns = centred[:, choose(~held)]
        columns = columns - columns[~held].mean(axis=0)
        count = InnerValidation(columns[~held], responses[~held], specimens[~held]).count
        model = fit_pls(columns[~held], responses[~held], count)
        errors.append(model["y_center"] + columns[held] @ model["coefficients"].T - responses[held])
    honest = np.sqrt(np.mean(np.concatenate(errors) ** 2))
    return float(max(honest / (flattering.rmse or np.inf), 1))
