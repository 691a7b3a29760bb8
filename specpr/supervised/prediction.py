"""Apply a supervised model to raw data."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..core import Recipe, Table, as_array, make_result, method, predicts, replay, unclashed
from ..core.replay import run_entries
from . import knn, lda, llm, mlp, pls, simca  # noqa: F401  (each registers its learner)
from .figures import prediction_figures
from .learner import LEARNERS, Arrays, joined
from .model import Fitted, label_outputs, own_axes, own_dims, read_model
from .novelty import novelty, omitted, watches_pca
from .target import Labels, Target, read_target

Data = xr.DataArray | xr.Dataset


def apply_model(
    model: xr.Dataset, data: Data, preprocessed: bool = False
) -> tuple[Fitted, Table, Arrays]:
    """The model's arrays, a table with the labels of the observations, and the outputs for them.

    A dask array is read once, a chunk at a time.
    """
    fitted, recipe = read_model(model), Recipe.parse(model.attrs)
    n_done = len(Recipe.parse(as_array(data).attrs).entries)
    # What a PCA leaves out of a sample can be seen only before it.
    before_pca = watches_pca(fitted.state) and n_done < len(recipe.entries) and not preprocessed
    if before_pca:
        earlier = replace(recipe, entries=recipe.entries[:-1], grid=recipe.entries[-1].grid)
        model = xr.Dataset(attrs=earlier.attrs())
    table = replay(model, data, preprocessed)

    def assessed() -> Iterator[Arrays]:
        for batch in table.batches():
            q = []
            if before_pca and recipe.grid is not None:
                q = [omitted(batch, recipe.entries[-1])]
                batch = run_entries(batch, recipe.entries[-1:], recipe.grid)
            batch = batch.loaded().require_finite("predict")
            outputs = fitted.learner.assess(fitted.state, batch, **fitted.params)
            if "envelope_limits" in fitted.state:
                outputs["novelty"] = novelty(fitted.state, batch, *q)
            yield outputs

    return fitted, table, joined(assessed())


@predicts(*LEARNERS)
def _predict(model: xr.Dataset, data: Data, preprocessed: bool = False) -> xr.Dataset:
    fitted, table, outputs = apply_model(model, data, preprocessed)
    variables = label_outputs(fitted, outputs, table.dim, model["actual"].attrs)
    if "novelty" in outputs:
        variables["novelty"] = ((table.dim,), outputs["novelty"])
        variables["outlier"] = ((table.dim,), outputs["novelty"] > 1)
    own = own_dims(fitted.learner.outputs)
    coords = own_axes(variables, table.coords_on(table.dim), fitted, own)
    attrs = {"model": fitted.learner.name, "by": fitted.by}
    return make_result("prediction", variables, coords, attrs)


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
    outputs = per_group(fitted, outputs)
    variables = label_outputs(fitted, outputs, table.dim, target.attrs)
    variables["actual"] = ((table.dim,), target.values, target.attrs)
    figures, axes = prediction_figures(target, outputs, n_units)
    coords = own_axes(variables, table.coords_on(table.dim), fitted, {"group"})
    attrs = {"model": fitted.learner.name, "by": fitted.by}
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
    model: xr.Dataset, data: Data, by: Labels | None = None, *, preprocessed: bool = False
) -> xr.Dataset:
    """The figures of `cross_validate` for a model's predictions of a labelled test set.

    `by` gives the right answers, by default from the coordinate that the model was trained by.

    Examples
    --------
    >>> thyroid = specpr.datasets.thyroid()
    >>> thyroid[:16].pr.lda("diagnosis").pr.evaluate(thyroid[16:]).confusion.values
    array([[2, 0],
           [0, 2]])
    """
    fitted, table, outputs = apply_model(model, data, preprocessed)
    rows = Table(np.arange(len(table)), (table.dim,), table.coords_on(table.dim))
    rows, target = read_target(rows, fitted.by if by is None else by, fitted.learner.numeric)
    target = target.among(fitted.groups)
    outputs = {name: values[rows.values] for name, values in outputs.items()}
    more = {"outlier": ((table.dim,), outputs["novelty"] > 1)} if "novelty" in outputs else {}
    return validation_result(fitted, rows, target, outputs, len(rows), more)
