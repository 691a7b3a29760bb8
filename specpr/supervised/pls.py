"""Partial least squares, for classes and for quantities."""

from collections import deque
from typing import Any

import numpy as np
import scipy
import xarray as xr

from ..core import DataError, Table, method, require_count
from ..numerics.arrays import Array, row_blocks
from ._kernels.pls import best_count, components, fit_pls
from .learner import (
    OBSERVATIONS,
    PER_GROUP,
    VARIABLES,
    Arrays,
    Folds,
    Layout,
    Learner,
    by_largest,
)
from .model import Training, fit_model
from .target import Labels, Target

_CELLS = 1 << 16  # of one quantity for a batch of folds


def _responses(target: Target) -> Array:
    return target.y[:, None] if target.groups is None else np.eye(len(target.groups))[target.y]


def _fit(table: Table, target: Target, n_components: int | None) -> Arrays:
    matrix, responses = table.matrix(), _responses(target)
    if not np.ptp(responses, axis=0).any():
        raise DataError(
            f"{target.name!r} is the same for every sample, so there is nothing to fit."
        )
    count = best_count(matrix, responses) if n_components is None else n_components
    require_count("n_components", count, 1, min(len(matrix) - 1, matrix.shape[1]))
    state = fit_pls(matrix, responses, count)
    if target.groups is None:
        state["y_loadings"] = state["y_loadings"][:, 0]
        state |= {name: state[name][0] for name in ("coefficients", "y_center")}
    return state


def _decide(fitted: Array) -> Arrays:
    return {"choice": fitted} if fitted.ndim == 1 else by_largest(fitted)


def _assess(state: Arrays, table: Table, **_: Any) -> Arrays:
    scores = (table.matrix() - state["center"]) @ state["rotations"].T
    return _decide(state["y_center"] + scores @ state["y_loadings"]) | {"scores": scores}


def _held_out(
    table: Table, target: Target, folds: Folds, n_components: int | None
) -> Arrays | None:
    """The folds are fitted in batches, which turns products of vectors into ones of matrices."""
    fewest = len(table) - max(map(len, folds.tests))
    if n_components is None or n_components >= fewest:
        return None
    matrix, responses = folds.compressed(table.matrix()), _responses(target)
    if target.groups is not None:  # memberships add up to 1, so one contrast fewer holds them all
        contrasts = scipy.linalg.helmert(len(target.groups))
        responses = responses @ contrasts.T
    spreads = folds.spreads if folds.rescaled else None
    centred, fold = matrix - matrix.mean(axis=0), folds.of_rows(len(matrix))
    fitted, numbers = np.empty_like(responses), np.arange(len(folds.tests))
    for batch in row_blocks(len(numbers), max(matrix.shape), max(_CELLS, 8 * max(matrix.shape))):
        training = fold != numbers[batch, None]
        own = None if spreads is None else spreads[batch]
        (last,) = deque(components(centred, responses, training, n_components, own), 1)
        owners, rows = np.nonzero(~training)
        fitted[rows] = last.fitted[owners, :, rows]
    fitted = fitted[np.concatenate(folds.tests)]
    return _decide(
        fitted[:, 0] if target.groups is None else fitted @ contrasts + 1 / len(contrasts.T)
    )


def _state(*response: str) -> Layout:
    return {
        "center": (VARIABLES,),
        "rotations": ("component", VARIABLES),
        "x_loadings": ("component", VARIABLES),
        "y_loadings": ("component", *response),
        "y_center": response,
        "coefficients": (*response, VARIABLES),
        "vip": (VARIABLES,),
        "explained_y_ratio": ("component",),
    }


_SCORES = {"scores": (OBSERVATIONS, "component")}
_PLS = Learner("pls", _fit, _assess, _state(), outputs=_SCORES, held_out=_held_out)
_PLSDA = Learner(
    "plsda",
    _fit,
    _assess,
    _state("group"),
    evidence="fitted membership, about 0 to 1",
    outputs={"evidence": PER_GROUP} | _SCORES,
    held_out=_held_out,
)


@method
def pls(
    x: xr.DataArray | xr.Dataset,
    by: Labels,
    n_components: int | None = None,
    *,
    dim: str | None = None,
) -> xr.Dataset:
    """Regress the quantity `by` on the centred data by partial least squares.

    A prediction is `y_center` + (x - `center`) · `coefficients`. By default the model has the
    fewest components, up to 20, whose squared error in seven folds of the training data is within 5
    % of the least. `vip` is each variable's importance, √(p Σ SS_a w_a² / Σ SS_a), where component
    a has weights w_a and explains the sum of squares SS_a. Its mean square is 1.

    Examples
    --------
    >>> hair = specpr.datasets.hair()
    >>> model = hair.drop_sel(feature="Cu").pr.autoscale().pr.pls(hair.sel(feature="Cu"), 2)
    >>> model.vip.idxmax().item()
    'Cl'
    """
    return _model(_PLS, x, by, n_components, dim)


@method
def plsda(
    x: xr.DataArray | xr.Dataset,
    by: Labels,
    n_components: int | None = None,
    *,
    dim: str | None = None,
) -> xr.Dataset:
    """PLS discriminant analysis: `pls` of a column of 0 and 1 for each class. The largest wins.

    Examples
    --------
    >>> model = specpr.datasets.thyroid().pr.plsda("diagnosis", 2)
    >>> model.recognition_rate.item(), model.vip.idxmax().item()
    (1.0, 'v2')
    """
    return _model(_PLSDA, x, by, n_components, dim)


def _model(
    learner: Learner, x: xr.DataArray | xr.Dataset, by: Labels, count: int | None, dim: str | None
) -> xr.Dataset:
    count = None if count is None else require_count("n_components", count)
    return fit_model(learner, Training.of(x, by, dim, learner), n_components=count)
