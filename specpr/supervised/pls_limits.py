"""The limits and intervals of a PLS model, and where samples stand against them."""

from typing import Any

import numpy as np
import scipy

from ..core import Table
from ..numerics.arrays import Array
from ..numerics.left_out import prediction_limit, scale_allowance
from ..numerics.limits import hotelling, t2_limits
from ._kernels.pls import InnerValidation
from ._kernels.projection import project
from .learner import Arrays, by_largest
from .pls_responses import as_answers, response_matrix
from .target import Target

# The test of a shift uses this share of alpha, so that it adds few false alarms.
_SHIFT_ALPHA = 0.1
# The floor of 1 - leverage, which avoids a division by zero.
_LEAST_FREEDOM = 1e-12


def left_out_limits(
    inner: InnerValidation,
    target: Target,
    shifted: Array | None,
    floor: float,
    alpha: float,
    scaled: bool,
    confidence: float | None = None,
    optimism: float = 1,
) -> Arrays:
    """The error curve, the limits and the intervals, from left-out specimens.

    `shifted` is the residual that a shift of the axis leaves, and `floor` the lowest limit of Q.
    """
    n, m, count = len(target.y), inner.n_specimens, inner.count
    (t2, q, along), unit = inner.distances(shifted), response_matrix(target)[1] * optimism
    allowance = scale_allowance(m) if scaled else 1
    found = {
        "rmse_cv": as_answers(target, unit * np.sqrt(np.mean(inner.errors**2, axis=1)), 1),
        "t2_limit": np.maximum(prediction_limit(t2, m, alpha), t2_limits(n, count, alpha)[1]),
        "q_limit": np.maximum(prediction_limit(q, m, alpha) * allowance, floor),
        "n_calibration": np.array(n),
    }
    if shifted is not None:
        squares = shifted @ shifted
        limit = prediction_limit(along**2 / squares, m, _SHIFT_ALPHA * alpha) * allowance
        found["axis_shift_limit"] = np.sqrt(np.maximum(limit, floor) / squares)
    if confidence is not None:
        variance = np.mean(inner.unbiased_errors() ** 2 / (1 + _leverage(t2, n))[:, None], axis=0)
        found["residual_sd"] = as_answers(target, unit * np.sqrt(variance), 0)
        # Errors that also chose the count are worth less as evidence. In simulations, half the
        # degrees of freedom give the stated coverage.
        freedom = m / 2 if inner.chose_count else m - 1
        found["coverage_factor"] = scipy.special.stdtrit(freedom, (1 + confidence) / 2)
    return found


def widened(
    state: Arrays,
    differences: Array,
    errors: Array | None,
    alpha: float = 0.01,
    confidence: float = 0.95,
    **_: Any,
) -> Arrays:
    """The limits and intervals after a transfer.

    The `differences` between the instruments are independent of the model's errors, so their
    squares add.
    """
    if "q_limit" not in state:
        return {}
    n, origin = len(differences), np.zeros(differences.shape[1])
    scores, q = project(differences, origin, state["rotations"], state["x_loadings"])
    added = {"t2_limit": hotelling(scores, state["score_variances"]), "q_limit": q}
    found = {name: state[name] + prediction_limit(each, n, alpha) for name, each in added.items()}
    if "axis_shift_limit" in state:
        shifts = differences @ state["axis_shift_weights"]
        limit = prediction_limit(shifts**2, n, _SHIFT_ALPHA * alpha)
        found["axis_shift_limit"] = np.sqrt(state["axis_shift_limit"] ** 2 + limit)
    if errors is not None:
        # The few samples of a transfer have a larger t than the model's own.
        ratio = scipy.special.stdtrit(n - 1, (1 + confidence) / 2) / state["coverage_factor"]
        rmse = np.sqrt(np.mean(errors**2, axis=0)).reshape(state["residual_sd"].shape)
        found["residual_sd"] = np.hypot(state["residual_sd"], max(ratio, 1) * rmse)
    return found


def _leverage(t2: Array, n: Array | int) -> Array:
    return np.asarray(1 / n + t2 / (n - 1))


def _along_rows(values: Array, like: Array) -> Array:
    return values.reshape(-1, *[1] * (like.ndim - 1))


def outputs_of(state: Arrays, table: Table, scores: Array, q: Array, numeric: bool) -> Arrays:
    """The predictions, with the distances and intervals that the model has limits for."""
    fitted = state["y_center"] + scores @ state["y_loadings"]
    outputs = {"scores": scores} | ({"choice": fitted} if numeric else by_largest(fitted))
    if "q_limit" in state:
        q = q * (len(state["rotations"]) < len(state["center"]))  # a full-rank fit has Q = 0
        t2 = hotelling(scores, state["score_variances"])
        novelty = np.sqrt(np.maximum(t2 / state["t2_limit"], q / state["q_limit"]))
        leverage = _leverage(t2, state["n_calibration"])
        outputs |= {"t2": t2, "q": q, "leverage": leverage, "novelty": novelty}
    if "axis_shift_limit" in state:
        weights = state["axis_shift_weights"]
        outputs["axis_shift"] = shift = table.rows @ weights - state["center"] @ weights
        outputs["novelty"] = np.maximum(outputs["novelty"], abs(shift) / state["axis_shift_limit"])
    if "residual_sd" in state:
        spread = np.sqrt(1 + _along_rows(outputs["leverage"], fitted)) * state["residual_sd"]
        margin = state["coverage_factor"] * spread
        outputs |= {"predicted_low": fitted - margin, "predicted_high": fitted + margin}
    return outputs


def studentized(state: Arrays, outputs: Arrays, target: Target, fit_rmse: Array | None) -> Arrays:
    """Each error over its standard deviation. Leverage narrows that in training, else widens it."""
    if "residual_sd" not in state:
        return {}
    errors, n = outputs["choice"] - target.y, state["n_calibration"]
    leverage = _along_rows(outputs["leverage"], errors)
    if fit_rmse is None:
        spread = state["residual_sd"] * np.sqrt(1 + leverage)
    else:
        dof = max(n - len(state["rotations"]) - 1, 1)
        spread = fit_rmse * np.sqrt(n / dof * np.maximum(1 - leverage, _LEAST_FREEDOM))
    return {"studentized_residual": errors / np.where(spread > 0, spread, np.inf)}
