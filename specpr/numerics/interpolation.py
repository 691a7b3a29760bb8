"""Linear interpolation and integration over uneven axes."""

import numpy as np

from .arrays import Array


def interpolate(values: Array, source: Array, target: Array, axis: int = 0) -> Array:
    """`values`, given at `source` along `axis`, at `target`. The ends are held beyond `source`."""
    if len(source) == 1:
        return np.take(values, np.zeros(len(target), int), axis=axis)
    order = np.argsort(source, kind="stable")
    position = np.interp(target, source[order], np.arange(len(source)))
    left = np.minimum(position.astype(int), len(source) - 2)
    share = (position - left).reshape((-1,) + (1,) * (values.ndim - 1 - axis % values.ndim))
    result: Array = np.take(values, order[left], axis=axis) * (1 - share)
    result += np.take(values, order[left + 1], axis=axis) * share
    return result


def trapezoid_weights(axis: Array) -> Array:
    """Weights whose product with values on `axis` is their trapezoid integral."""
    half_steps = np.abs(np.diff(axis)) / 2
    weights: Array = np.append(half_steps, 0) + np.append(0, half_steps)
    return weights
