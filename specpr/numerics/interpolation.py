"""Whether an axis is even, and linear interpolation and integration over one that may not be."""

import numpy as np

from .arrays import Array

_EVEN = 0.02  # in steps: how far rounding may have moved the labels of an even axis


def is_even(axis: Array) -> bool:
    """Whether `axis` rises by the same step throughout, apart from rounding."""
    ideal, step = np.linspace(axis[0], axis[-1], len(axis), retstep=True)
    return bool(np.abs(axis - ideal).max() <= _EVEN * step)


def neighbours(source: Array, target: Array) -> tuple[Array, Array, Array]:
    """The places in the ascending `source` before and after each `target`, and the latter's weight.

    Beyond the ends of `source`, all the weight is on the nearer end.
    """
    position = np.interp(target, source, np.arange(len(source)))
    left = np.minimum(position.astype(int), max(len(source) - 2, 0))
    return left, np.minimum(left + 1, len(source) - 1), position - left


def interpolate(values: Array, source: Array, target: Array, axis: int = 0) -> Array:
    """`values`, given at `source` along `axis`, at `target`. The ends are held beyond `source`."""
    if len(source) == 1:
        return np.take(values, np.zeros(len(target), int), axis=axis)
    order = np.argsort(source, kind="stable")
    left, right, share = neighbours(source[order], target)
    share = share.reshape((-1,) + (1,) * (values.ndim - 1 - axis % values.ndim))
    result: Array = np.take(values, order[left], axis=axis) * (1 - share)
    result += np.take(values, order[right], axis=axis) * share
    return result


def trapezoid_weights(axis: Array) -> Array:
    """Weights whose product with values on `axis` is their trapezoid integral."""
    half_steps = np.abs(np.diff(axis)) / 2
    weights: Array = np.append(half_steps, 0) + np.append(0, half_steps)
    return weights
