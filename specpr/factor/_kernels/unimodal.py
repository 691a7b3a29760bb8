"""Least-squares regression on curves that rise and then fall."""

import numpy as np
import scipy

from ...numerics.arrays import Array

# A value below this share of the highest curve is rounding.
_ROUNDING = 1e-11
_THREE, _NEXT, _SIGNS = np.ones(3), np.arange(3), np.array([1.0, -1.0])


def unimodal(curves: Array) -> Array:
    """The nearest curves, along the last axis, that rise to their apex and then fall."""
    length, flat = curves.shape[-1], curves.ravel()
    height = np.abs(flat).max()
    if length < 3 or not height:
        return curves.copy()
    # A lone spike is no apex: the maximum is sought where three scans together are highest.
    starts = np.arange(0, flat.size, length)
    sums = np.correlate(flat, _THREE, "same").reshape(-1, length)
    near = starts + sums[:, 1:-1].argmax(axis=1)
    edges = np.full(2 * len(starts) + 1, flat.size)
    edges[:-1:2], edges[1::2] = starts, near + 1 + flat[near[:, None] + _NEXT].argmax(axis=1)
    # Mirror the falling flanks and lift each flank above the one before. Then a single monotone
    # regression fits them all.
    flanks = np.arange(len(edges) - 1).repeat(edges[1:] - edges[:-1])
    sign, lift = _SIGNS[flanks & 1], 3 * height * flanks
    fitted: Array = (scipy.optimize.isotonic_regression(flat * sign + lift).x - lift) * sign
    fitted[np.abs(fitted) < _ROUNDING * height] = 0
    return fitted.reshape(curves.shape)


def improve_unimodal(
    gram: Array, cross: Array, start: Array, length: int, signed: bool, allowed: Array | None = None
) -> Array:
    """Rows that solve `gram` X = `cross` better than `start`, unimodal in each stretch of `length`.

    Each row in turn gets its least-squares optimum given the others. Solving freely and flattening
    afterwards is no least-squares step, and can wreck the fit when the spectra are alike.
    Bro and Sidiropoulos, J. Chemom. 12 (1998) 223.
    """
    rows = start.copy()
    for row, weight in enumerate(gram.diagonal()):
        best = rows[row] + (cross[row] - gram[row] @ rows) / (weight or np.inf)
        if allowed is None:
            best = unimodal(best.reshape(-1, length)).ravel()
        else:
            best = unimodal((best * allowed[row]).reshape(-1, length)).ravel() * allowed[row]
        rows[row] = best if signed else np.maximum(best, 0)
    return rows
