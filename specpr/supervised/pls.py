"""Partial least squares, for classes and for quantities."""

import warnings
from collections import deque
from functools import partial
from typing import Any

import numpy as np
import scipy
import xarray as xr

from ..core import DataError, Recipe, SpecprError, Table, method, require_count
from ..core.labels import Labels
from ..numerics.arrays import Array, row_blocks
from ..numerics.limits import q_floor
from ..preprocess.replicates import Groups
from ._kernels.pls import InnerValidation, components, fit_pls
from ._kernels.projection import project
from .axis_shift import residual_of_shift, shift_weights
from .learner import OBSERVATIONS, PER_GROUP, VARIABLES, Arrays, Folds, Layout, Learner, by_largest
from .model import Training, fit_model
from .pls_limits import left_out_limits, outputs_of, studentized, widened
from .pls_responses import as_answers, response_matrix
from .target import Target

# Folds are fitted in batches whose arrays have about this many cells.
_CELLS = 1 << 16


def require_specimens(target: Target) -> None:
    """Refuse data that cannot be validated within itself."""
    if not np.ptp(target.specimens):
        raise DataError("PLS needs at least two groups of replicates; all samples are in one.")


def _in_units(model: Arrays, center: Array, target: Target, spreads: Array) -> Arrays:
    """The state of a `model` that was fitted to responses divided by `spreads`."""
    return model | {
        "center": center,
        "y_loadings": as_answers(target, model["y_loadings"] * spreads, 1),
        "coefficients": as_answers(target, model["coefficients"] * spreads[:, None], 0),
        "y_center": as_answers(target, model["y_center"] * spreads, 0),
    }


def _require_room(matrix: Array, n_components: int) -> None:
    require_count("n_components", n_components, 1, min(len(matrix) - 1, matrix.shape[1]))


def _fit(table: Table, target: Target, n_components: int | None, **_: Any) -> Arrays:
    if n_components is None:
        return _validated(table, target, None)[0]
    matrix, (responses, spreads) = table.rows, response_matrix(target)
    _require_room(matrix, n_components)
    center = matrix.mean(axis=0)
    return _in_units(fit_pls(matrix - center, responses, n_components), center, target, spreads)


def _validated(
    table: Table, target: Target, n_components: int | None
) -> tuple[Arrays, InnerValidation, Array, Array]:
    """The model and its folds, which are fitted together, and the scores and Q of its rows."""
    responses, spreads = response_matrix(target)
    _require_room(table.rows, n_components or 1)
    require_specimens(target)
    inner = InnerValidation(table.rows, responses, target.specimens, n_components)
    model, scores, q = inner.model()
    if n_components is None:
        model["at_component_limit"] = np.array(inner.at_limit)
    return _in_units(model, inner.center, target, spreads), inner, scores, q


def _fit_with_limits(
    table: Table, target: Target, recipe: Recipe, n_components: int | None, **params: Any
) -> tuple[Arrays, Arrays]:
    state, inner, scores, q = _validated(table, target, n_components)
    floor = q_floor(inner.squares.mean()) or float(np.finfo(float).tiny)
    if (shifted := residual_of_shift(state, table, recipe, floor)) is not None:
        state["axis_shift_weights"] = shift_weights(state, shifted)
    state |= left_out_limits(inner, target, shifted, floor, **params)
    return state, outputs_of(state, table, scores, q, numeric=target.groups is None)


def _assess(state: Arrays, table: Table, numeric: bool, **_: Any) -> Arrays:
    with np.errstate(invalid="ignore"):
        scores, q = project(table.rows, state["center"], state["rotations"], state["x_loadings"])
    if not np.isfinite(q.sum()):  # any bad value shows in Q, which saves a pass over the data
        table.require_finite("predict")
    return outputs_of(state, table, scores, q, numeric)


def _figures(state: Arrays, table: Table, target: Target, outputs: Arrays) -> dict[str, Any]:
    return {"outlier": ((table.dim,), outputs["novelty"] > 1)}


def _held_out(
    table: Table, target: Target, folds: Folds, n_components: int | None, **_: Any
) -> Arrays | None:
    """The folds are fitted in batches, which turns products of vectors into ones of matrices."""
    fewest = len(table) - max(map(len, folds.tests))
    if n_components is None or n_components >= fewest or target.responses:
        return None
    matrix, responses = folds.compressed(table.matrix()), response_matrix(target)[0]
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
        fitted[np.nonzero(~training)[1]] = last.predicted
    fitted = fitted[np.concatenate(folds.tests)]
    if target.groups is None:
        return {"choice": fitted[:, 0]}
    return by_largest(fitted @ contrasts + 1 / len(contrasts.T))


def _layouts(response: str) -> tuple[Layout, Layout]:
    """The dimensions of what every model has, and of what older or unfinished models lack."""
    always = {
        "center": (VARIABLES,),
        "rotations": ("component", VARIABLES),
        "x_loadings": ("component", VARIABLES),
        "y_loadings": ("component", response),
        "y_center": (response,),
        "coefficients": (response, VARIABLES),
        "vip": (VARIABLES,),
        "explained_y_ratio": ("component",),
    }
    scalars = ("t2_limit", "q_limit", "n_calibration", "coverage_factor", "at_component_limit")
    optional: Layout = {
        "score_variances": ("component",),
        "axis_shift_weights": (VARIABLES,),
        "axis_shift_limit": (),
        "rmse_cv": ("n_components", response),
        "residual_sd": (response,),
        **dict.fromkeys(scalars, ()),
    }
    return always, optional


def _learner(name: str, response: str, outputs: Layout, **more: Any) -> Learner:
    always, optional = _layouts(response)
    distances = dict.fromkeys(("t2", "q", "leverage", "axis_shift"), (OBSERVATIONS,))
    return Learner(
        name,
        _fit,
        state={**always, **optional},
        outputs={**outputs, "scores": (OBSERVATIONS, "component"), **distances},
        held_out=_held_out,
        optional=tuple(optional),
        fit_with_limits=_fit_with_limits,
        widened=widened,
        figures=_figures,
        **more,
    )


_PER_RESPONSE = ("predicted_low", "predicted_high", "studentized_residual")
_PLS = _learner(
    "pls",
    "response",
    dict.fromkeys(_PER_RESPONSE, (OBSERVATIONS, "response")),
    assess=partial(_assess, numeric=True),
    against=studentized,
)
_PLSDA = _learner(
    "plsda",
    "group",
    {"evidence": PER_GROUP},
    assess=partial(_assess, numeric=False),
    evidence="fitted membership, about 0 to 1",
)


@method
def pls(
    x: xr.DataArray | xr.Dataset,
    by: Labels,
    n_components: int | None = None,
    *,
    groups: Groups = None,
    alpha: float = 0.01,
    confidence: float = 0.95,
    dim: str | None = None,
) -> xr.Dataset:
    """Regress one or more quantities on the centred data by partial least squares.

    A prediction is `y_center` + (x - `center`) · `coefficients`, within ± t s √(1 + `leverage`).
    s is `residual_sd`, the error of left-out samples in seven folds of the training data.

    Parameters
    ----------
    x, dim
        The data, and the dimension of its observations.
    by
        A coordinate's name or a DataArray. A list of names, or a table, gives one model of several
        quantities along `response`, each weighted by 1 / its standard deviation.
    n_components
        By default the fewest, up to 50, whose squared error in those folds is within 5 % of the
        least.
    groups
        Replicates, which are left out together. By default, samples of one name.
    alpha
        The share of sound new samples that may exceed each of `t2_limit` and `q_limit`.
    confidence
        The share of reference values that `predicted_low` to `predicted_high` is to hold.

    Returns
    -------
    xarray.Dataset
        A model for `predict`.

        - `actual`, `predicted`, `predicted_low`, `predicted_high`: the training samples' values,
          and their predictions with intervals.
        - `rmse_calibration`, `r2_calibration`: the fit to the training data, which flatters.
        - `residual_sd`, `coverage_factor`: the s and t of the intervals.
        - `studentized_residual`: predicted - actual, over s √(1 - leverage) with the s of the fit
          for a training sample, and over s √(1 + leverage) for a new one. Beyond ±3, check the
          reference value.
        - `coefficients`, `center`, `y_center`: the regression.
        - `scores`, `rotations`: the scores are (x - center) · rotations.
        - `loadings`: the rotations, traced back to the variables of a PCA just before.
        - `x_loadings`, `y_loadings`: the regression of the data and of the response on the scores.
        - `score_variances`, `explained_y_ratio`: each component's variance, and its share of the
          response's.
        - `vip`: the importance of each of p variables, √(p Σ SSₐ wₐ² / Σ SSₐ), where component a
          has weights wₐ and explains SSₐ. Above 1 is more than average.
        - `rmse_cv`: the left-out error for each of `n_components`.
        - `at_component_limit`: true if that error was still falling where the search ended.
        - `t2`, `leverage`: how extreme a sample is within the model, Σ score² / variance; and 1 / n
          + T² / (n - 1).
        - `q`: the sum of squares that the components leave of a spectrum, as from a foreign band, a
          spike or another instrument.
        - `axis_shift`, `axis_shift_weights`: for spectra, about how far the bands lie above the
          mean spectrum's, in the units of the axis. It is (x - center) · these weights.
        - `t2_limit`, `q_limit`, `axis_shift_limit`, `outlier`: the limits, and who is beyond any.
        - `n_calibration`, `samples_per_feature`: the number of training samples, and that over the
          number of features.
        - `replicate_set`: with replicates, the set that each sample belongs to.
        - `checksum`: lets `evaluate` recognise the training samples.

    References
    ----------
    Dayal and MacGregor, J. Chemom. 11 (1997) 73.

    Examples
    --------
    >>> hair = specpr.datasets.hair()
    >>> model = hair.drop_sel(feature="Cu").pr.autoscale().pr.pls(hair.sel(feature="Cu"), 2)
    >>> model.vip.idxmax().item()
    'Cl'
    """
    training = Training.of(x, by, dim, _PLS, groups)
    # Variables that were selected for this response make the folds too optimistic. Each selection
    # step has recorded by what factor.
    factors = [float(entry.stats.get("optimism", 1)) for entry in training.recipe.entries]
    confidence, optimism = _share("confidence", confidence), float(np.prod(factors))
    return _model(_PLS, training, n_components, alpha, confidence=confidence, optimism=optimism)


@method
def plsda(
    x: xr.DataArray | xr.Dataset,
    by: Labels,
    n_components: int | None = None,
    *,
    groups: Groups = None,
    alpha: float = 0.01,
    dim: str | None = None,
) -> xr.Dataset:
    """PLS discriminant analysis: `pls` of a column of 0 and 1 for each class. The largest wins.

    Parameters
    ----------
    x
        The training data, or a PCA of it.
    by
        The classes: a coordinate's name or a DataArray.
    n_components
        By default chosen as `pls` does.
    groups
        Replicates, which are left out together: a coordinate's name, or labels. By default, samples
        of one name; False for none.
    alpha
        The share of sound new samples that may exceed each of the limits of T² and Q.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        A model for `predict`, whose evidence is the fitted membership, about 0 to 1. It has all
        that `pls` returns but the intervals, the residuals and the fit of a quantity, and:

        - `actual`, `predicted`, `evidence`: the training samples' classes, and what the model makes
          of them.
        - `recognition_rate`: the share of them that it gets right. This flatters: validate the
          model.
        - `samples_per_feature`: aim for 3 at least, better 10.
        - `group_size`, `class_balance`: the size of each class, and the smallest over the largest.
        - `replicate_set`: with replicates, the set that each sample belongs to.
        - `checksum`: lets `evaluate` recognise the training samples.

    Examples
    --------
    >>> model = specpr.datasets.thyroid().pr.plsda("diagnosis", 2)
    >>> model.recognition_rate.item(), model.vip.idxmax().item()
    (1.0, 'v2')
    """
    return _model(_PLSDA, Training.of(x, by, dim, _PLSDA, groups), n_components, alpha)


def _share(name: str, value: float) -> float:
    if not isinstance(value, float) or not 0 < value < 1:
        raise SpecprError(f"{name} must lie between 0 and 1, not {value!r}.")
    return value


def _model(
    learner: Learner, training: Training, count: int | None, alpha: float, **params: Any
) -> xr.Dataset:
    count = None if count is None else require_count("n_components", count)
    params |= {"n_components": count, "alpha": _share("alpha", alpha), "scaled": training.scaled}
    model = fit_model(learner, training, **params)
    if count is None and model["at_component_limit"] and not training.recipe.mark:
        warnings.warn(
            f"The error was still falling at {model.sizes['component']} components, the most that "
            "were tried. See rmse_cv; more samples or a larger n_components may do better.",
            stacklevel=3,
        )
    return model
