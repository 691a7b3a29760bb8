"""Least-squares regression on curves that rise and then fall."""

import numpy as np
import scipy

from .arrays import Array

_ROUNDING = 1e-10  # of a curve's height


def unimodal(curves: Array) -> Array:
    """The nearest curves, along the last axis, that rise to their apex and then fall."""
    rows = curves.reshape(-1, curves.shape[-1])
    height = np.abs(rows).max(axis=1, keepdims=True)
    falling = np.arange(rows.shape[1]) > _apexes(rows)[:, None]
    sign = 1.0 - 2.0 * falling
    # Lifting each flank above the one before lets one monotone regression fit them all.
    lift = 3.0 * (2 * np.arange(len(rows))[:, None] + falling)
    stacked = rows * sign / np.where(height > 0, height, 1) + lift
    fitted = scipy.optimize.isotonic_regression(stacked.ravel()).x.reshape(rows.shape) - lift
    fitted = np.where(np.abs(fitted) < _ROUNDING, 0, fitted * sign * height)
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
        inside = 1 if allowed is None else allowed[row]
        best = unimodal((best * inside).reshape(-1, length)).ravel() * inside
        rows[row] = best if signed else np.maximum(best, 0)
    return rows


def _apexes(rows: Array) -> Array:
    """The position of each row's maximum, unless that is a lone spike on a lower part."""
    before, after = np.roll(rows, 1, axis=1), np.roll(rows, -1, axis=1)
    before[:, 0], after[:, -1] = rows[:, 0], rows[:, -1]
    near = (before + rows + after).argmax(axis=1)[:, None] + np.arange(-1, 2)
    near = near.clip(0, rows.shape[1] - 1)
    each = np.arange(len(rows))
    found: Array = near[each, rows[each[:, None], near].argmax(axis=1)]
    return found
