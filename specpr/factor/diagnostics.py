"""T² and Q as the variables of a result, with their limits."""

import numpy as np

from ..core import DataError, Recipe, Variables
from ..numerics import limits
from ..numerics.arrays import Array
from ..numerics.left_out import left_out_distances, prediction_limit, scale_allowance

DISTANCES = {"t2": "Hotelling's T²", "q": "Q residual"}


def squared(units: str | None) -> dict[str, str | None]:
    """The attributes of a variance or a sum of squares."""
    return {"units": units if units in (None, "1") else f"({units})^2"}


def diagnostics(
    dim: str, t2: Array, q: Array, limit: tuple[float, float], units: str | None
) -> Variables:
    """The variables that say how well each observation belongs to a model."""
    return {
        "t2": (dim, t2, {"long_name": DISTANCES["t2"]}),
        "q": (dim, q, {"long_name": DISTANCES["q"]} | squared(units)),
        "t2_limit": ((), limit[0]),
        "q_limit": ((), limit[1], squared(units)),
        "outlier": (dim, (t2 > limit[0]) | (q > limit[1])),
    }


def has_learned_scales(recipe: Recipe) -> bool:
    """Whether a step divided by a spread of the training data."""
    return any(entry.learned and "scale" in entry.stats for entry in recipe.entries)


def new_limits(
    scores: Array, eigenvalues: Array, squares: Array, alpha: float, scaled: bool
) -> tuple[float, float]:
    """The limits of T² and Q for observations that the model was not fitted to."""
    n = len(scores)
    left_out = limits.left_out_q(scores, eigenvalues, limits.residual_squares(squares, scores))
    if scaled:
        left_out *= scale_allowance(n)
    t2_limit = limits.t2_limits(n, max(int(np.count_nonzero(eigenvalues)), 1), alpha)[1]
    return t2_limit, limits.q_limit(left_out, squares, alpha)


def limits_by_specimen(
    matrix: Array, specimens: Array, count: int, alpha: float, scaled: bool
) -> tuple[Array, Array]:
    """`new_limits` for 1 to `count` components, with replicates left out together."""
    n_specimens = len(np.unique(specimens))
    if n_specimens < 3:
        raise DataError(
            f"Limits need at least 3 groups of replicates, and there are {n_specimens}. Measure "
            "more, or pass groups=False."
        )
    t2, q = left_out_distances(matrix, specimens, count)
    q *= scale_allowance(n_specimens) if scaled else 1
    by_theory = [limits.t2_limits(len(matrix), k, alpha)[1] for k in range(1, count + 1)]
    floor = limits.q_floor(matrix.var(axis=0).sum())
    t2_limits, q_limits = (prediction_limit(each, n_specimens, alpha) for each in (t2, q))
    return np.maximum(t2_limits, by_theory), np.maximum(q_limits, floor)
