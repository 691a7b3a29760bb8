"""Non-negative least squares for many right-hand sides, on the normal equations."""

import numpy as np

from .arrays import Array, row_blocks

# This is added to a unit diagonal, so that dependent columns share the fit instead of failing.
_RIDGE = 1e-13
_ROUNDING = 1e-11  # a gradient this small, relative to the right-hand side, is zero
_CHANCES = 3  # exchanges of whole blocks that may pass without progress


def nnls(
    gram: Array,
    cross: Array,
    start: Array | None = None,
    *,
    allowed: Array | None = None,
    signed: Array | bool = False,
    total: float | None = None,
) -> Array:
    """The X ≥ 0 that minimises ‖A X - B‖, from `gram` = AᵀA (k, k) and `cross` = AᵀB (k[, n]).

    `start` is an earlier solution, whose zeros are tried first. Entries where `allowed` is false
    are held at 0, and those where `signed` is true may be negative; both broadcast against X.
    With a positive `total`, each column of X that has an allowed entry adds up to it.

    Block principal pivoting: Kim and Park, SIAM J. Sci. Comput. 33 (2011) 3261.
    """
    length = np.sqrt(gram.diagonal())
    scale = 1 / np.where(length > 0, length, 1)
    unit = gram * scale * scale[:, None]
    unit.flat[:: len(unit) + 1] = 1 + _RIDGE * len(unit)

    usable: Array = np.full(cross.shape, True if allowed is None else allowed, bool)
    if not length.all():
        usable[length == 0] = False
    bounded = usable & np.logical_not(signed)
    passive = usable if start is None else usable ^ (bounded & (start <= 0))
    usable, bounded, passive = (mask.reshape(len(gram), -1) for mask in (usable, bounded, passive))
    if total is not None:
        passive = passive | (usable & ~passive.any(axis=0))
    right = cross.reshape(len(gram), -1) * scale[:, None]
    solution = np.empty_like(right)
    for part in row_blocks(right.shape[1], gram.size, 1 << 20):
        solution[:, part] = _pivot(
            unit, right[:, part], passive[:, part], bounded[:, part], scale, total
        )
    solution *= scale[:, None]
    return solution.reshape(cross.shape)


def _pivot(
    gram: Array, right: Array, passive: Array, bounded: Array, weights: Array, total: float | None
) -> Array:
    """Move variables in and out of the `passive` set, where they are not 0, until optimal."""
    size, count = right.shape
    slack = -_ROUNDING * np.abs(right).max(axis=0)
    solution, wrong = _solve_passive(gram, right, passive, bounded, slack, weights, total)
    if not wrong.any():
        return solution
    todo, fewest, chances = np.arange(count), np.full(count, size + 1), np.full(count, _CHANCES)
    for _ in range(50 + 20 * size):  # the limit only ends a cycle caused by rounding
        n_wrong = wrong.sum(axis=0)
        left = n_wrong.nonzero()[0]
        todo, slack, n_wrong, fewest = todo[left], slack[left], n_wrong[left], fewest[left]
        right, bounded, passive, wrong = (a.take(left, 1) for a in (right, bounded, passive, wrong))
        chances = np.where(n_wrong < fewest, _CHANCES, chances[left] - 1)
        fewest = np.minimum(fewest, n_wrong)
        if chances.min() < 0:  # exchanging only the last wrong variable is slow but cannot cycle
            wrong &= (chances >= 0) | (wrong.cumsum(axis=0) == n_wrong)
        passive ^= wrong
        x, wrong = _solve_passive(gram, right, passive, bounded, slack, weights, total)
        solution[:, todo] = np.where(wrong, 0, x)
        if not wrong.any():
            break
    return solution


def _solve_passive(
    gram: Array,
    right: Array,
    passive: Array,
    bounded: Array,
    slack: Array,
    weights: Array,
    total: float | None,
) -> tuple[Array, Array]:
    """Least squares on each column's passive variables, and the variables in the wrong set."""
    # Two products with the inverse Cholesky factor are stable; one with the inverse is not.
    roots = _inverse_roots(gram, passive)
    rotated = np.einsum("ijn,jn->in", roots, right)
    if total is not None:
        normal = np.einsum("ijn,j->in", roots, weights)
        size = (normal * normal).sum(axis=0)
        multiplier = ((normal * rotated).sum(axis=0) - total) / np.where(size > 0, size, 1)
        rotated -= multiplier * normal
        right = right - multiplier * weights[:, None]
    x = np.einsum("ijn,in->jn", roots, rotated)
    return x, bounded & np.where(passive, x < 0, gram @ x - right < slack)


def _inverse_roots(gram: Array, passive: Array) -> Array:
    """Along the last axis, the inverse Cholesky factor for each column's passive variables."""
    if passive.all():
        return np.linalg.inv(np.linalg.cholesky(gram))[:, :, None]
    patterns, which = _distinct_columns(passive)
    both = patterns[:, :, None] & patterns[:, None, :]
    roots = np.linalg.inv(np.linalg.cholesky(np.where(both, gram, np.eye(len(gram))))) * both
    gathered: Array = roots.transpose(1, 2, 0).take(which, axis=2)
    return gathered


def _distinct_columns(mask: Array) -> tuple[Array, Array]:
    """The distinct columns of a boolean matrix, as rows, and which of them each column is."""
    if len(mask) > 12:
        packed = np.ascontiguousarray(np.packbits(mask, axis=0).T)
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        return mask.T[first], which
    bits = 1 << np.arange(len(mask))
    codes = bits @ mask
    seen = np.bincount(codes) > 0
    return seen.nonzero()[0][:, None] & bits > 0, (seen.cumsum() - 1)[codes]
