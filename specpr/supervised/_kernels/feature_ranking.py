"""Rules that rank the columns of a matrix by how well they tell classes apart."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import ROUNDING, Array
from .discriminant import scatter
from .learning_machine import train_machine

_TOLERANCE = 1e-4  # a feature with less of its variance left is collinear with those entered
_SEPARATED = 1e-12  # the least spread within classes, as a share of the whole
_CORRECTIONS = 1000  # the most for each training of the learning machine


class Ranking(NamedTuple):
    """`order` lists the features that may be chosen, best first; the rule itself keeps `kept`."""

    scores: Array
    order: Array
    kept: int | None = None


def by_size(scores: Array, eligible: Array | None = None) -> Ranking:
    """The largest scores first, whatever their sign. Equal ones keep their order."""
    size = np.abs(scores)
    order = np.argsort(-size.astype(np.float32), kind="stable")  # rounding must not break ties
    if eligible is None:
        return Ranking(scores, order)
    return Ranking(scores, order[eligible[order]], int(eligible.sum()))


def fisher_ratios(means: Array, variances: Array) -> Array:
    """(mean1 - mean2)² / (var1 + var2), averaged over the pairs of rows."""
    pairs, total = list(combinations(range(len(means)), 2)), np.zeros(means.shape[1:])
    for one, other in pairs:
        gap = (means[one] - means[other]) ** 2
        noise = np.maximum(variances[one] + variances[other], _SEPARATED * gap)
        total += gap / np.where(gap > (ROUNDING * means[one]) ** 2, noise, np.inf)
    return total / len(pairs)


def probability_ratios(occurrences: Array, sizes: Array, rare: float) -> Ranking:
    """log10(p1 / p2); for more classes its mean size over pairs. 0 marks a dropped feature."""
    shares = occurrences / sizes[:, None]
    # A share of 0 is replaced by half the least share that a class can show, which keeps the ratio
    # finite.
    logs = np.log10(np.maximum(shares, 0.5 / sizes.max()))
    ratios = [
        (logs[one] - logs[other]) * (np.maximum(shares[one], shares[other]) >= rare)
        for one, other in combinations(range(len(sizes)), 2)
    ]
    scores = ratios[0] if len(ratios) == 1 else np.abs(ratios).mean(axis=0)
    return by_size(scores, scores != 0)


def stepwise(
    matrix: Array, codes: Array, count: int | None, f_enter: float, f_remove: float
) -> Ranking:
    """Enter and remove by partial F on Wilks' lambda. The score is the F to remove, 0 if left out.

    If the thresholds stop it short of `count` features, the best of the others enter regardless.
    """
    parts = scatter(matrix, codes)
    spread = np.sqrt(np.where(parts.varies, parts.total_squares, np.inf))
    within = _Residuals(parts.residuals / spread)
    total = _Residuals((matrix - parts.center) / spread)
    most = min(count or max(1, len(matrix) // 3), parts.dof)

    def partial_f(in_total: Array, in_within: Array, others: int) -> Array:
        ratio = in_total / np.maximum(in_within, _SEPARATED)
        values: Array = (ratio - 1) * (parts.dof - others) / (len(parts.counts) - 1)
        return values

    chosen: list[int] = []
    seen, forced, to_remove = set(), False, np.empty(0)
    while len(chosen) < most:
        to_enter = np.where(
            total.left > _TOLERANCE, partial_f(total.left, within.left, len(chosen)), -np.inf
        )
        best = int(to_enter.astype(np.float32).argmax())
        forced = forced or to_enter[best] < f_enter or frozenset(chosen) in seen
        if to_enter[best] == -np.inf or (forced and count is None):
            break
        seen.add(frozenset(chosen))
        chosen.append(best)
        for residuals in (within, total):
            residuals.enter(best)
        while True:
            to_remove = partial_f(total.unique(chosen), within.unique(chosen), len(chosen) - 1)
            if forced or len(chosen) == 1 or to_remove.min() >= f_remove:
                break
            del chosen[to_remove.argmin()]
            for residuals in (within, total):
                residuals.restart(chosen)
    scores = np.zeros(matrix.shape[1])
    scores[chosen] = to_remove
    return Ranking(scores, np.array(chosen, int), len(chosen))


class _Residuals:
    """The sum of squares `left` in each column after regression on the columns entered."""

    def __init__(self, matrix: Array) -> None:
        tall = len(matrix) > 2 * matrix.shape[1]  # then a triangle has the same cross products
        self.matrix = np.asarray(np.linalg.qr(matrix, mode="r")) if tall else matrix
        self.restart([])

    def restart(self, columns: list[int]) -> None:
        self.basis = np.empty((len(self.matrix), 0))
        self.left = np.einsum("ij,ij->j", self.matrix, self.matrix)
        for column in columns:
            self.enter(column)

    def enter(self, column: int) -> None:
        new = self.matrix[:, column]
        for _ in range(2):
            new = new - self.basis @ (new @ self.basis)
        if new @ new > _SEPARATED:
            new = new / np.linalg.norm(new)
            self.basis = np.column_stack([self.basis, new])
            self.left = self.left - (new @ self.matrix) ** 2

    def unique(self, columns: list[int]) -> Array:
        """What is left of each of `columns` after regression on the rest of them."""
        part = self.matrix[:, columns]
        gram = part.T @ part + 0.01 * _SEPARATED * np.eye(len(columns))
        return np.asarray(1 / np.diag(np.linalg.inv(gram)))


def stable_weights(matrix: Array, codes: Array) -> Ranking:
    """Train from all +1 and from all -1, drop the weights that differ in sign, and repeat.

    The score is the mean size of a surviving weight on autoscaled features. With more than two
    classes each is set against the rest, and a feature survives if it does for any of them.
    """
    varying = np.flatnonzero(np.ptp(matrix, axis=0) > 0)
    spread, n_classes = matrix.std(axis=0), codes.max() + 1
    scores, merit = np.zeros(matrix.shape[1]), np.zeros(matrix.shape[1])
    for code in range(n_classes if n_classes > 2 else 1):
        alive, sides, rounds = varying, (codes != code).astype(int), 0
        while alive.size:
            up, down = (
                train_machine(matrix[:, alive], sides, start, True, _CORRECTIONS)[0]
                for start in (1.0, -1.0)
            )
            up, down = ((weights[0] - weights[1]) * spread[alive] for weights in (up, down))
            size, agree = np.abs(up + down) / 2, up * down > 0
            merit[alive] = np.maximum(merit[alive], rounds + size / (1 + size))
            if agree.all():
                scores[alive] = np.maximum(scores[alive], size)
                break
            alive, rounds = alive[agree], rounds + 1
    order = varying[np.lexsort((-merit[varying], -scores[varying]))]
    return Ranking(scores, order, int(np.count_nonzero(scores)))
