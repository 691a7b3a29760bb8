"""How far a spectrum's bands have moved along the axis, judged by what a model leaves of it.

A small shift adds a multiple of the mean spectrum's slope. In Q that is lost among all other
residuals, so the part of the residual that has this shape is tested by itself.
"""

import numpy as np

from ..core import Recipe, Step, Table
from ..core.dims import SPECTRAL
from ..core.labels import grid_step, locate
from ..numerics.arrays import Array
from .learner import Arrays

_FEWEST_POINTS = 20


def residual_of_shift(state: Arrays, table: Table, recipe: Recipe, floor: float) -> Array | None:
    """The residual that a shift of 1 towards higher labels gives the mean spectrum.

    It is None for data that is no spectrum, or if the squares of a shift by one point are below
    `floor`, as after centring by hand.
    """
    if len(table.dims) != 2 or table.dims[1] not in SPECTRAL:
        return None
    labels = table.labels(table.dims[1])
    if labels.dtype.kind not in "fiu" or len(np.unique(labels)) < max(len(labels), _FEWEST_POINTS):
        return None
    order, change = labels.argsort(), np.empty(len(labels))
    with np.errstate(invalid="ignore"):  # a weight of 0 is a scale of infinity
        mean, scale = _unscaled(state["center"], table.dims[1], labels, recipe)
        change[order] = -np.gradient(mean[order], labels[order].astype(float))
        change /= scale
        residual = change - change @ state["rotations"].T @ state["x_loadings"]
    return residual if residual @ residual * grid_step(labels) ** 2 > floor else None


def _unscaled(mean: Array, dim: str, labels: Array, recipe: Recipe) -> tuple[Array, Array]:
    """`mean` before the centring and scaling that end the recipe, and what it was divided by."""
    total = np.ones(len(labels))
    for entry in reversed(recipe.entries[recipe.sound_from :]):
        if Step.named(entry.name).selects:
            continue
        if entry.effect != "scaling" or list(entry.grid.axes) != [dim]:
            break
        known = entry.grid.axes[dim]
        center, scale = (
            np.broadcast_to(entry.stats.get(name, neutral), known.shape)[locate(known, labels)]
            for name, neutral in (("center", 0), ("scale", 1))
        )
        mean, total = mean * scale + center, total * scale
    return mean, total


def shift_weights(state: Arrays, residual: Array) -> Array:
    """The weights of x - center that give the multiple of `residual` in the residual of x."""
    weights = residual - state["x_loadings"] @ residual @ state["rotations"]
    return np.asarray(weights / (residual @ residual))
