"""Partial least squares, for many training sets of one matrix at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array, row_blocks
from ...numerics.left_out import deal
from ...numerics.limits import hotelling
from .products import thin_product
from .projection import residual_of_known_scores

# A covariance below this share of the first component's is rounding, and gives a component of
# zeros.
_EXHAUSTED = 1e-11
_INNER_FOLDS, _MOST_COMPONENTS = 7, 50
# Once this many specimens have been tested, more folds would hardly change the error.
_ENOUGH_TESTED = 500
_PATIENCE = 8  # components without a gain, after which no more are tried
# Data whose mean is up to this many times its spread is not centred in a copy. That costs at most
# two digits.
_HARMLESS_OFFSET = 100
WORTHWHILE = 1.05  # an error within this factor of the least is not worth more components


class Component(NamedTuple):
    """One component of each training set. `scores` covers the rows that it lacks too.

    `squares` is that of the training rows' scores. `predicted` holds the other rows' responses so
    far, one training set after another.
    """

    weights: Array
    loadings: Array
    scores: Array
    response_loadings: Array
    squares: Array
    predicted: Array


def components(
    matrix: Array, responses: Array, training: Array, count: int, spreads: Array | None = None
) -> Iterator[Component]:
    """The components that NIPALS gives, by deflating XᵀY alone (Dayal and MacGregor, 1997).

    Each row of the mask `training` is a training set, which is centred by its own means and divided
    by its row of `spreads`. A large offset in `matrix` costs precision.
    """
    mask, (owners, held) = training.astype(float), np.nonzero(~training)
    share = mask / mask.sum(axis=1, keepdims=True)
    scaling = 1.0 if spreads is None else 1 / spreads
    mean = share @ responses
    deviations = (responses.T - mean[:, :, None]) * mask[:, None]
    cross = thin_product(deviations.reshape(-1, len(matrix)), matrix).reshape(*mean.shape, -1)
    if spreads is not None:
        cross /= spreads[:, None]
    smallest = _EXHAUSTED**2 * np.vecdot(cross, cross).sum(axis=1)
    all_scores = np.empty((len(mask), count, len(matrix)))
    inverse_squares, predicted = np.empty((len(mask), count, 1)), mean[owners]
    for number in range(count):
        direction = _strongest(cross)
        strength = np.vecdot(direction, direction)
        exhausted = np.where(strength > smallest, 0, np.inf)  # as a divisor it gives zeros
        weights = direction / np.sqrt(strength + exhausted)[:, None]
        scores, earlier = all_scores[:, number], all_scores[:, :number]
        raw = thin_product(weights * scaling, matrix.T)
        np.subtract(raw, np.vecdot(share, raw)[:, None], out=scores)
        overlaps = earlier @ np.multiply(scores, mask, out=raw)[:, :, None]
        scores -= ((overlaps * inverse_squares[:, :number]).mT @ earlier)[:, 0]
        own = np.multiply(scores, mask, out=raw)
        squares = np.vecdot(own, own)
        inverse = inverse_squares[:, number] = 1 / (squares + exhausted)[:, None]
        loadings = thin_product(own, matrix)
        loadings *= scaling * inverse
        covariances = np.vecdot(deviations, own[:, None])
        for response in range(cross.shape[1]):  # one at a time stays in the cache
            cross[:, response] -= covariances[:, response, None] * loadings
        slopes = covariances * inverse
        predicted = predicted + slopes[owners] * scores[owners, held, None]
        yield Component(weights, loadings, scores, slopes, squares, predicted)


def _strongest(cross: Array) -> Array:
    """For each training set, the combination of the rows of YᵀX that is longest."""
    if cross.shape[1] == 1:
        return cross[:, 0]
    mixes = np.linalg.eigh(np.vecdot(cross[:, None], cross[:, :, None])).eigenvectors
    return np.asarray((mixes[:, None, :, -1] @ cross)[:, 0])


def fit_pls(centred: Array, responses: Array, count: int) -> dict[str, Array]:
    """One model: `centred @ rotations.T` are its scores."""
    found = components(centred, responses, np.ones((1, len(centred)), bool), count)
    return _model(list(found), responses)[0]


def _model(found: Sequence[Component], responses: Array) -> tuple[dict[str, Array], Array]:
    """The model of the last training set in the components `found`, and its scores."""
    weights, loadings, scores, response_loadings, squares = (
        np.array([each[part][-1] for each in found]) for part in range(5)
    )
    count = len(found)
    largest = np.abs(response_loadings).max(axis=1, keepdims=True)
    leading = np.argmax(np.abs(response_loadings) >= largest / 2, axis=1)
    signs = np.where(response_loadings[np.arange(count), leading] < 0, -1, 1)[:, None]
    weights, loadings, response_loadings = (
        signs * part for part in (weights, loadings, response_loadings)
    )
    rotations = np.linalg.solve(np.tril(weights @ loadings.T, -1) + np.eye(count), weights)
    explained = squares * np.sum(response_loadings**2, axis=1)
    total = np.sum((responses - responses.mean(axis=0)) ** 2)
    model = {
        "rotations": rotations,
        "x_loadings": loadings,
        "y_loadings": response_loadings,
        "y_center": responses.mean(axis=0),
        "coefficients": response_loadings.T @ rotations,
        "score_variances": squares / (len(responses) - 1),
        "vip": vip(found)[-1],
        "explained_y_ratio": explained / (total or 1),
    }
    scores *= signs
    return model, scores.T


def vip(found: Sequence[Component]) -> Array:
    """Each variable's importance in each training set: √(p Σ SS w² / Σ SS), over the components."""
    weights = np.array([each.weights for each in found])
    explained = np.array([c.squares * np.sum(c.response_loadings**2, axis=1) for c in found])
    total = explained.sum(axis=0)
    shares = weights.shape[2] * explained / np.where(total > 0, total, 1)
    return np.asarray(np.sqrt(np.einsum("as,asp->sp", shares, weights**2)))


class InnerValidation:
    """A model of all the rows, and beside it folds of them, each with up to `count` components.

    Without a `count`, components are added until the error has stopped falling. `errors` is on
    (components, tested rows, responses), each row's from the fold that lacks it. `training` marks
    the rows of each fold.
    """

    def __init__(
        self, matrix: Array, responses: Array, specimens: Array, count: int | None = None
    ) -> None:
        self._matrix, self._origin, self.squares, removed = _near_origin(matrix)
        self.center, self._responses = removed + self._origin, responses
        training, self.n_specimens = inner_folds(specimens, responses, self.squares)
        self.training = training
        width, answers = matrix.shape[1], responses[np.nonzero(~training)[1]]
        most = count or max(1, min(_MOST_COMPONENTS, width, training.sum(axis=1).min() - 1))
        with_all = np.vstack([training, np.ones(len(matrix), bool)])
        self._found, errors, totals = [], [], []
        for each in components(self._matrix, responses, with_all, most):
            self._found.append(each)
            errors.append(each.predicted - answers)
            totals.append(np.vdot(errors[-1], errors[-1]))
            self.count = count or _sufficient(np.array(totals))
            if len(totals) >= self.count + _PATIENCE:
                break
        self.errors = np.array(errors)
        self.chose_count, self.at_limit = not count, not count and self.count == most < width

    @property
    def rmse(self) -> float:
        """The error with `count` components, over all responses."""
        return float(np.sqrt(np.mean(self.errors[self.count - 1] ** 2)))

    def unbiased_errors(self) -> Array:
        """The errors of the tested rows, without the bias of having chosen `count` from them.

        If it was chosen, each fold is scored at the count that the other folds choose.
        """
        found, owners = self.errors[self.count - 1], np.nonzero(~self.training)[0]
        # A single fold has at least 500 specimens, so its choice has little bias.
        if not (self.chose_count and owners.any()):
            return np.asarray(found)
        others = owners[:, None] != np.arange(len(self.training))
        squares = np.sum(self.errors**2, axis=2) @ others
        counts = np.array([_sufficient(each) for each in squares.T])
        nested = self.errors[counts[owners] - 1, np.arange(len(owners))]
        worse = np.sum(nested**2, axis=0) > np.sum(found**2, axis=0)
        return np.asarray(np.where(worse, nested, found))

    def vip(self) -> Array:
        """The VIP of each fold, and in the last row that of all the data."""
        return vip(self._found[: self.count])

    def model(self) -> tuple[dict[str, Array], Array, Array]:
        """What `fit_pls` gives for all the rows, and their scores and Q."""
        model, scores = _model(self._found[: self.count], self._responses)
        axes = self._origin, model["rotations"], model["x_loadings"]
        return model, scores, residual_of_known_scores(self._matrix, *axes, scores, self.squares)

    def distances(self, shape: Array | None = None) -> tuple[Array, Array, Array]:
        """Each tested row's T² and Q in the fold that lacks it, and its residual times `shape`."""
        found, t2, q, along = self._found[: self.count], [], [], [np.empty(0)]
        for number, training in enumerate(self.training):
            held, size = np.flatnonzero(~training), training.sum()
            scores = np.column_stack([each.scores[number, held] for each in found])
            squares = np.array([each.squares[number] for each in found])
            t2.append(hotelling(scores, squares / max(size - 1, 1)))
            loadings = np.array([each.loadings[number] for each in found])
            rows = self._matrix[held]
            center = (len(training) * self._origin - np.ones(len(held)) @ rows) / size
            for block in row_blocks(*rows.shape):
                residuals = rows[block]
                residuals -= center
                residuals -= scores[block] @ loadings
                q.append(np.vecdot(residuals, residuals))
                along += [] if shape is None else [residuals @ shape]
        return np.concatenate(t2), np.concatenate(q), np.concatenate(along)


def _near_origin(matrix: Array) -> tuple[Array, Array, Array, Array]:
    """The matrix, its mean, its rows' squares about that, and the offset taken off, if any."""
    squares, mean = np.vecdot(matrix, matrix), np.ones(len(matrix)) @ matrix / len(matrix)
    removed = np.zeros_like(mean)
    if mean @ mean > _HARMLESS_OFFSET**2 * (squares.mean() - mean @ mean):
        matrix, removed = matrix - mean, mean
        squares, mean = np.vecdot(matrix, matrix), matrix.mean(axis=0)
    return matrix, mean, squares - 2 * (matrix @ mean) + mean @ mean, removed


def inner_folds(specimens: Array, responses: Array, squares: Array) -> tuple[Array, int]:
    """The training rows of each fold, and how many specimens the folds test.

    The folds are spread over the responses, and then the `squares`, whatever the order of the rows.
    """
    fold = deal(specimens, _INNER_FOLDS, squares, *responses.T)
    sizes = np.bincount(fold, 1 / np.bincount(specimens)[specimens]).round()
    n_folds = min(len(sizes), int(np.cumsum(sizes).searchsorted(_ENOUGH_TESTED)) + 1)
    return fold != np.arange(n_folds)[:, None], int(sizes[:n_folds].sum())


def _sufficient(squared_errors: Array) -> int:
    """The fewest components whose squared error is within 5 % of the least."""
    good = squared_errors <= WORTHWHILE * squared_errors.min() + 1e-16 * squared_errors[0]
    return int(np.argmax(good)) + 1
