"""Apply a supervised model to raw data."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core import (
    Data,
    DataError,
    LabelError,
    Recipe,
    Table,
    as_array,
    listing,
    make_result,
    method,
    predicts,
    replay,
    unclashed,
)
from ..core.labels import Labels
from ..core.recipe import Preprocessed
from ..core.replay import run_entries, steps_vouched_for
from ..core.table import numbering
from ..numerics.arrays import Array
from . import knn, lda, llm, mlp, pls, simca  # noqa: F401  (each registers its learner)
from .figures import prediction_figures
from .learner import LEARNERS, Arrays, joined
from .model import Fitted, checksums, label_outputs, own_axes, own_dims, read_model, scores_carrying
from .novelty import OMITTED, beyond_envelope, beyond_pca
from .target import Target, read_target

_ON_TRAINING = {
    "prediction_rate": "recognition_rate",
    "rmse": "rmse_calibration",
    "r2": "r2_calibration",
}
_ONLY_FOR_NEW = ["prediction_rate_low", "prediction_rate_high", "sep", "rpd"]


def apply_model(
    model: xr.Dataset, data: Data, preprocessed: Preprocessed = False, checksum: bool = False
) -> tuple[Fitted, Table, Arrays]:
    """The model's arrays, a table with the labels of the observations, and the outputs for them.

    A dask array is read once, a chunk at a time.
    """
    fitted, recipe = read_model(model), Recipe.parse(model.attrs)
    x = as_array(data)
    n_done = len(Recipe.parse(x.attrs).entries)
    n_done = steps_vouched_for(recipe, x, preprocessed) if preprocessed else n_done
    # What a PCA leaves out of a sample can be seen only before it.
    before_pca = OMITTED in fitted.state and n_done < len(recipe.entries)
    if before_pca:
        earlier = replace(recipe, entries=recipe.entries[:-1], grid=recipe.entries[-1].grid)
        model = xr.Dataset(attrs=earlier.attrs())
    table = replay(model, data, preprocessed)

    def assessed() -> Iterator[Arrays]:
        for batch in table.batches():
            omitted = np.zeros(len(batch))
            if before_pca and recipe.grid is not None:
                omitted = beyond_pca(fitted.state, batch, recipe.entries[-1])
                batch = run_entries(batch, recipe.entries[-1:], recipe.grid)
            batch = batch.loaded()
            outputs = fitted.learner.assess(fitted.state, batch, **fitted.params)
            if "envelope_limits" in fitted.state:
                outputs["novelty"] = beyond_envelope(fitted.state, batch)
            if "novelty" in outputs:
                outputs["novelty"] = np.maximum(outputs["novelty"], omitted)
            yield outputs | ({"checksum": checksums(batch)} if checksum else {})

    return fitted, table, joined(assessed())


@predicts(*LEARNERS)
def _predict(model: xr.Dataset, data: Data, preprocessed: Preprocessed = False) -> xr.Dataset:
    fitted, table, outputs = apply_model(model, data, preprocessed)
    variables = label_outputs(fitted, outputs, table.dim, model["actual"].attrs)
    if "novelty" in outputs:
        variables["novelty"] = ((table.dim,), outputs["novelty"])
        variables["outlier"] = ((table.dim,), outputs["novelty"] > 1)
    variables |= _distance_limits(fitted)
    own = own_dims(fitted.learner.outputs)
    coords = own_axes(variables, table.coords_on(table.dim), fitted, own)
    attrs = {"model": fitted.learner.name, "by": fitted.by}
    if "scores" in variables and "scores" in model:
        recipe = Recipe.parse(model.variables["scores"].attrs)
        variables["scores"] = scores_carrying(recipe, table, outputs["scores"])
    return make_result("prediction", variables, coords, attrs)


def _distance_limits(fitted: Fitted) -> dict[str, Any]:
    """The limits that give the outputs `t2`, `q` and `axis_shift` their meaning."""
    names = filter(fitted.state.__contains__, ("t2_limit", "q_limit", "axis_shift_limit"))
    return {name: ((), fitted.state[name]) for name in names}


def validation_result(
    fitted: Fitted,
    table: Table,
    target: Target,
    outputs: Arrays,
    n_units: int,
    more: dict[str, Any],
    kind: str = "validation",
) -> xr.Dataset:
    """The `outputs` for the observations of `table`, set against the right answers."""
    variables = label_outputs(fitted, outputs, table.dim, target.attrs)
    variables["actual"] = ((table.dim, *target.response_dims), target.values, target.attrs)
    figures, axes = prediction_figures(target, outputs, n_units)
    coords = own_axes(variables, table.coords_on(table.dim), fitted, {"group"})
    attrs = {"model": fitted.learner.name, "by": fitted.by} | Recipe().informed_attrs(learns=True)
    coords = unclashed(coords, set(axes)) | axes
    return make_result(kind, variables | figures | more, coords, attrs)


def per_group(fitted: Fitted, outputs: Arrays) -> Arrays:
    """The outputs that mean the same in every model of a chain: unlike scores, say."""
    layout = fitted.learner.outputs
    return {
        name: values
        for name, values in outputs.items()
        if name == "choice" or "group" in layout.get(name, ())
    }


@method
def evaluate(
    model: xr.Dataset, data: Data, by: Labels | None = None, *, preprocessed: Preprocessed = False
) -> xr.Dataset:
    """The figures of `cross_validate` for a model's predictions of a labelled test set.

    Parameters
    ----------
    model
        A classifier or a `pls` model.
    data
        The test set, as measured. A mixture of training samples and new ones is refused.
    by
        The right answers; by default the coordinate that the model was trained by.
    preprocessed
        As in `predict`.

    Returns
    -------
    xarray.Dataset
        - `actual`, `predicted`: for each sample, with a classifier's `evidence`, SIMCA's
          `accepted`, or the interval `predicted_low` to `predicted_high`.
        - `prediction_rate`: the share of classes predicted right.
        - `prediction_rate_low`, `prediction_rate_high`: Wilson's 95 % interval, counting each group
          of replicates once.
        - `sensitivity`, `specificity`: for each class, the share of its members called so, and of
          the others not called so. For SIMCA they go by acceptance.
        - `confusion`: counts on `(group, predicted_group)`; on `actual_group` if some classes are
          not modelled.
        - `rmse`, `bias`, `r2`: for a regression, the root mean square and the mean of predicted -
          actual, and R².
        - `sep`, `rpd`: the standard deviation of the errors about their bias, and that of the
          actual values over it.
        - `outlier`: whether a sample is unlike anything in training.
        - `t2`, `q`, `axis_shift`, `t2_limit`, `q_limit`, `axis_shift_limit`, `leverage`,
          `studentized_residual`: as `pls` explains them.
        - `recognition_rate`, `rmse_calibration`, `r2_calibration`: what the figures are called if
          the data is the training data.

    Examples
    --------
    >>> thyroid = specpr.datasets.thyroid()
    >>> thyroid[:16].pr.lda("diagnosis").pr.evaluate(thyroid[16:]).confusion.values
    array([[2, 0],
           [0, 2]])
    """
    fitted, table, outputs = apply_model(model, data, preprocessed, checksum=True)
    rows = Table(np.arange(len(table)), (table.dim,), table.coords_on(table.dim))
    by = (list(fitted.responses) or fitted.by) if by is None else by
    rows, target = read_target(rows, by, fitted.learner.numeric, None)
    target = _in_order(fitted, target.among(fitted.groups))
    _require_known_classes(fitted, target)
    outputs = {name: values[rows.values] for name, values in outputs.items()}
    more = {"outlier": ((table.dim,), outputs["novelty"] > 1)} if "novelty" in outputs else {}
    seen = _in_training(model, rows, outputs["checksum"])
    # Rows without labels can equal a training row by chance, if their values are few.
    if seen.any() and not seen.all() and not numbering(rows.coords[rows.dim]):
        raise DataError(
            f"The model was trained on {rows.dim} {listing(rows.labels()[seen].tolist())}, which "
            "would flatter it. Leave those out with .drop_sel."
        )
    if fitted.learner.against:
        fit_rmse = None
        if seen.all():
            order = {"response": list(fitted.responses)} if fitted.responses else {}
            fit_rmse = model["rmse_calibration"].sel(order).values
        outputs |= fitted.learner.against(fitted.state, outputs, target, fit_rmse)
    layout = fitted.learner.outputs
    kept = {
        name: values
        for name, values in outputs.items()
        if own_dims({name: layout.get(name, ())}) <= {"group", "response"}
    }
    more |= _distance_limits(fitted)
    result = validation_result(fitted, rows, target, kept, target.n_specimens, more)
    if not seen.all():
        return result
    names = {old: new for old, new in _ON_TRAINING.items() if old in result}
    result = result.drop_vars(_ONLY_FOR_NEW, errors="ignore")
    for old, new in names.items():
        result.variables[old].attrs["long_name"] = new.replace("_", " ")
    return result.rename_vars(names)


def _in_order(fitted: Fitted, target: Target) -> Target:
    """`target` with its responses in the model's order, refused unless they are the model's."""
    if target.responses.keys() != fitted.responses.keys():
        raise LabelError(
            f"The model predicts {listing(fitted.responses or [fitted.by])}, but the answers are "
            f"of {listing(target.responses or [target.name])}. Give by= as it was for the model."
        )
    if not fitted.responses:
        return target
    order = [list(target.responses).index(name) for name in fitted.responses]
    values, y = target.values[:, order], target.y[:, order]
    return replace(target, values=values, y=y, responses=fitted.responses)


def _require_known_classes(fitted: Fitted, target: Target) -> None:
    if fitted.groups is None or (target.y >= 0).any():
        return
    same_type = (fitted.groups.dtype.kind == "U") == (target.values.dtype.kind == "U")
    if not (fitted.learner.may_reject and same_type):  # SIMCA may be tested on strangers alone
        raise LabelError(
            f"None of the labels {listing(np.unique(target.values).tolist())} is among the "
            f"model's classes {listing(fitted.groups.tolist())}. Give them the same names and type."
        )


def _in_training(model: xr.Dataset, rows: Table, sums: Array) -> Array:
    """Which rows have the label and the values of a training row."""
    if "checksum" not in model or model["checksum"].ndim != 1:
        return np.zeros(len(rows), bool)
    known = Table.of(model["checksum"], str(model["checksum"].dims[0]))
    tolerance = 1e-6 * np.ptp(known.values) + 1e-12 * np.abs(known.values).max()
    old = pd.DataFrame({"label": known.labels().astype(str), "sum": known.values})
    new = pd.DataFrame({"label": rows.labels().astype(str), "sum": sums, "row": range(len(rows))})
    pairs = pd.merge_asof(
        new.sort_values("sum"),
        old.sort_values("sum").assign(seen=True),
        on="sum",
        by="label",
        tolerance=float(tolerance),
        direction="nearest",
    )
    return np.asarray(pairs.sort_values("row")["seen"].notna())
