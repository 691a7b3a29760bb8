"""Partial least squares, for many training sets of one matrix at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array, row_blocks
from ...numerics.left_out import deal
from ...numerics.limits import hotelling

_EXHAUSTED = 1e-11  # of the first component's covariance
_INNER_FOLDS, _MOST_COMPONENTS = 7, 50
_ENOUGH_TESTED = 500  # specimens: more folds of a large set would hardly change the error
_PATIENCE = 8  # components without a gain, after which no more are tried
WORTHWHILE = 1.05  # an error within this factor of the least is not worth more components


class Component(NamedTuple):
    """One component of each training set. `scores` and `fitted` cover the other rows too."""

    weights: Array
    loadings: Array
    scores: Array
    response_loadings: Array
    fitted: Array


def components(
    centred: Array, responses: Array, training: Array, count: int, spreads: Array | None = None
) -> Iterator[Component]:
    """The components that NIPALS gives, by deflating XᵀY alone (Dayal and MacGregor, 1997).

    Each row of the mask `training` is a training set, which is centred by its own means and divided
    by its row of `spreads`. `centred` needs to be centred only for the sake of precision.
    """
    mask = training.astype(float)
    share = mask / mask.sum(axis=1, keepdims=True)
    scaling = np.ones((len(mask), 1)) if spreads is None else 1 / spreads
    mean = (share @ responses)[:, :, None]
    deviations = (responses.T - mean) * mask[:, None]
    cross = (deviations.reshape(-1, len(centred)) @ centred).reshape(*mean.shape[:2], -1)
    cross *= scaling[:, None]
    smallest = _EXHAUSTED**2 * np.vecdot(cross, cross).sum(axis=1)
    earlier = np.zeros((len(mask), count, len(centred)))
    fitted = np.broadcast_to(mean, deviations.shape)
    for number in range(count):
        strengths, mixes = np.linalg.eigh(np.vecdot(cross[:, None], cross[:, :, None]))
        live = strengths[:, -1] > smallest
        mix = mixes[:, :, -1] / np.sqrt(np.where(live, strengths[:, -1], np.inf))[:, None]
        weights = (mix[:, None] @ cross)[:, 0]
        scores = (weights * scaling) @ centred.T
        scores -= np.vecdot(share, scores)[:, None]
        basis = earlier[:, :number]
        scores -= (((scores * mask)[:, None] @ basis.mT) @ basis)[:, 0]
        length = np.sqrt(np.where(live, np.vecdot(scores * mask, scores), np.inf))[:, None]
        unit = earlier[:, number] = scores / length
        along = (unit * mask) @ centred
        along *= scaling
        explained = deviations @ unit[:, :, None]
        for response in range(cross.shape[1]):  # one at a time stays in the cache
            cross[:, response] -= explained[:, response] * along
        fitted = fitted + explained * unit[:, None]
        yield Component(weights, along / length, scores, explained[..., 0] / length, fitted)


def fit_pls(centred: Array, responses: Array, count: int) -> dict[str, Array]:
    """One model: `centred @ rotations.T` are its scores."""
    found = components(centred, responses, np.ones((1, len(centred)), bool), count)
    weights, loadings, scores, response_loadings = (
        np.concatenate(part) for part in zip(*(each[:4] for each in found), strict=True)
    )
    largest = np.abs(response_loadings).max(axis=1, keepdims=True)
    leading = np.argmax(np.abs(response_loadings) >= largest / 2, axis=1)
    signs = np.where(response_loadings[np.arange(count), leading] < 0, -1, 1)[:, None]
    weights, loadings, response_loadings = (
        signs * part for part in (weights, loadings, response_loadings)
    )
    rotations = np.linalg.solve(np.tril(weights @ loadings.T, -1) + np.eye(count), weights)
    squares = np.sum(scores**2, axis=1)
    explained = squares * np.sum(response_loadings**2, axis=1)
    total = np.sum((responses - responses.mean(axis=0)) ** 2)
    return {
        "rotations": rotations,
        "x_loadings": loadings,
        "y_loadings": response_loadings,
        "y_center": responses.mean(axis=0),
        "coefficients": response_loadings.T @ rotations,
        "score_variances": squares / (len(centred) - 1),
        "vip": np.sqrt(centred.shape[1] * explained @ weights**2 / (explained.sum() or 1)),
        "explained_y_ratio": explained / (total or 1),
    }


class InnerValidation:
    """Folds of the training data, each fitted with up to `count` components.

    Without a `count`, components are added until the error has stopped falling. `errors` is on
    (components, tested rows, responses), each row's from the fold that lacks it.
    """

    def __init__(
        self, centred: Array, responses: Array, specimens: Array, count: int | None = None
    ) -> None:
        self._centred, self._squares = centred, np.vecdot(centred, centred)
        self._fold = fold = inner_folds(specimens, responses, self._squares)
        sizes = np.bincount(fold[np.unique(specimens, return_index=True)[1]])
        n_folds = min(len(sizes), int(np.cumsum(sizes).searchsorted(_ENOUGH_TESTED)) + 1)
        self.n_specimens = int(sizes[:n_folds].sum())
        self._training = training = fold != np.arange(n_folds)[:, None]
        self._tested = rows = np.flatnonzero(fold < n_folds)
        width = centred.shape[1]
        most = count or max(1, min(_MOST_COMPONENTS, width, training.sum(axis=1).min() - 1))
        self._scores, self._loadings, errors, totals = [], [], [], []
        for each in components(centred, responses, training, most):
            self._scores.append(each.scores)
            self._loadings.append(each.loadings)
            errors.append(each.fitted[fold[rows], :, rows] - responses[rows])
            totals.append(np.sum(errors[-1] ** 2))
            self.count = count or _sufficient(np.array(totals))
            if len(totals) >= self.count + _PATIENCE:
                break
        self.errors = np.array(errors)
        self.at_limit = not count and self.count == most < width

    @property
    def rmse(self) -> float:
        """The error with `count` components, over all responses."""
        return float(np.sqrt(np.mean(self.errors[self.count - 1] ** 2)))

    def distances(self) -> tuple[Array, Array, float]:
        """Each tested row's T² and Q in the fold that lacks it, and the mean sum of squares."""
        scores = np.stack(self._scores[: self.count], 2)
        loadings = np.stack(self._loadings[: self.count], 1)
        sizes = self._training.sum(axis=1)
        centers = self._training.astype(float) @ self._centred / sizes[:, None]
        t2, q = np.empty(len(self._fold)), np.empty(len(self._fold))
        for number, training in enumerate(self._training):
            own, held = scores[number], np.flatnonzero(~training)
            variances = np.sum(own[training] ** 2, axis=0) / max(sizes[number] - 1, 1)
            t2[held] = hotelling(own[held], variances)
            for block in row_blocks(len(held), self._centred.shape[1]):
                residuals = self._centred[held[block]] - centers[number]
                residuals -= own[held[block]] @ loadings[number]
                q[held[block]] = np.vecdot(residuals, residuals)
        return t2[self._tested], q[self._tested], float(self._squares.mean())


def inner_folds(specimens: Array, responses: Array, squares: Array) -> Array:
    """Each row's fold, spread over the responses whatever the order of the rows."""
    return deal(specimens, _INNER_FOLDS, squares, *responses.T)


def _sufficient(squared_errors: Array) -> int:
    """The fewest components whose squared error is within 5 % of the least."""
    good = squared_errors <= WORTHWHILE * squared_errors.min() + 1e-16 * squared_errors[0]
    return int(np.argmax(good)) + 1
