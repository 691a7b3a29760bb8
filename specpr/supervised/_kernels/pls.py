"""Partial least squares, for many training sets of one matrix at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array

_EXHAUSTED = 1e-11  # of the first component's covariance
_INNER_FOLDS, _MOST_COMPONENTS = 7, 20
_WORTHWHILE = 1.05  # an error within this factor of the least is not worth more components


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


def fit_pls(matrix: Array, responses: Array, count: int) -> dict[str, Array]:
    """One model: `(x - center) @ rotations.T` are its scores."""
    center = matrix.mean(axis=0)
    found = components(matrix - center, responses, np.ones((1, len(matrix)), bool), count)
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
    explained = np.sum(scores**2, axis=1) * np.sum(response_loadings**2, axis=1)
    return {
        "center": center,
        "rotations": rotations,
        "x_loadings": loadings,
        "y_loadings": response_loadings,
        "y_center": responses.mean(axis=0),
        "coefficients": response_loadings.T @ rotations,
        "vip": np.sqrt(matrix.shape[1] * explained @ weights**2 / (explained.sum() or 1)),
        "explained_y_ratio": explained / np.sum((responses - responses.mean(axis=0)) ** 2),
    }


def best_count(matrix: Array, responses: Array) -> int:
    """The fewest components whose cross-validated squared error is within 5 % of the least."""
    n, centred = len(matrix), matrix - matrix.mean(axis=0)
    order = np.lexsort((np.vecdot(centred, centred), *responses.T))  # whatever the rows' order
    n_folds = min(_INNER_FOLDS, n)
    training = np.argsort(order) % n_folds != np.arange(n_folds)[:, None]
    most = max(1, min(_MOST_COMPONENTS, matrix.shape[1], training.sum(axis=1).min() - 1))
    errors = np.array(
        [
            np.sum((each.fitted - responses.T).mT[~training] ** 2)
            for each in components(centred, responses, training, most)
        ]
    )
    return int(np.argmax(errors <= _WORTHWHILE * errors.min() + 1e-16 * errors[0])) + 1
