"""Fit a learner into a plain Dataset, and read it back."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..core import (
    Coords,
    Recipe,
    RecipeError,
    SpecprError,
    Step,
    Table,
    as_array,
    axis,
    make_result,
    match,
    require_result,
    unclashed,
)
from ..core.dims import AXIS_UNITS
from ..core.labels import Labels, plain
from ..core.recipe import Entry, Grid
from ..core.storage import PREFIX, to_json
from ..core.table import coords_of
from ..factor.diagnostics import DISTANCES, has_learned_scales
from ..factor.pca import carrying, numbered, score_table
from ..numerics.arrays import Array
from ..preprocess.replicates import Groups, has_replicates
from .figures import training_figures
from .learner import LEARNERS, OBSERVATIONS, VARIABLES, Arrays, Layout, Learner, for_responses
from .novelty import ENVELOPE, OMITTED, fit_novelty, omitted_limit
from .target import Target, class_labels, read_target, response_axis

_ABOUT = f"{PREFIX}model"
SPECIMEN = "replicate_set"


def _project(table: Table, center: Array, rotations: Array) -> Table:
    scores = (table.values.reshape(len(table), -1) - center) @ rotations.T
    return table.with_axis(scores, table.variable_dims, numbered(len(rotations))).with_units("1")


# A model's scores have seen the labels. As a recorded step they can be replayed, but not validated.
_PROJECTION = Step("discriminant_scores", "nonlinear", _project)


class Training(NamedTuple):
    """The labelled observations in memory, their answers, and the steps that led to them."""

    table: Table
    target: Target
    recipe: Recipe
    source: xr.DataArray | xr.Dataset
    checksums: Array

    @classmethod
    def of(
        cls,
        data: xr.DataArray | xr.Dataset,
        by: Labels,
        dim: str | None,
        learner: Learner,
        groups: Groups = False,
    ) -> "Training":
        """`data` with the labels `by`, refused if `learner` cannot use them."""
        x = as_array(data)
        table, target = read_target(Table.of(x, dim), by, learner.numeric, groups)
        recipe = Recipe.of(x)
        if not learner.numeric and not learner.may_reject:
            # A training fold may be left with one sample of a small class.
            target.require_classes(members=1 if recipe.mark else 2)
        table = table.with_values(np.ascontiguousarray(table.loaded(learner.name).values))
        with np.errstate(invalid="ignore"):
            sums = checksums(table)
        if not np.isfinite(sums).all():
            table.require_finite(learner.name)
        return cls(table, target, recipe, data, sums)

    @property
    def scaled(self) -> bool:
        """Whether the data has been divided by its own spreads."""
        return has_learned_scales(self.recipe)


class Fitted(NamedTuple):
    """A model as arrays."""

    learner: Learner
    state: Arrays
    params: dict[str, Any]
    groups: Array | None
    by: str
    responses: dict[str, str]

    def is_like(self, other: "Fitted") -> bool:
        """Whether the outputs of both models can be set side by side."""
        groups = [None if each.groups is None else each.groups.tolist() for each in (self, other)]
        return groups[0] == groups[1] and self.learner.may_reject == other.learner.may_reject


def fit_model(learner: Learner, training: Training, **params: Any) -> xr.Dataset:
    """The model of `learner` for `training`. `params` must be fit for JSON."""
    table, target, recipe, source, sums = training
    params = json.loads(to_json(params))
    n_groups = 0 if target.groups is None else len(target.groups)
    layout = dict(learner.layout(n_groups, bool(target.responses)))
    in_fold = bool(recipe.mark)  # validation never asks a fold's model for outliers
    if learner.fit_with_limits and not in_fold:
        state, outputs = learner.fit_with_limits(table, target, recipe, **params)
    else:
        state = learner.fit(table, target, **params)
        outputs = learner.assess(state, table, **params)
        if not in_fold:
            state, layout = state | fit_novelty(table), layout | ENVELOPE
    if not in_fold:
        state, layout = state | omitted_limit(table, recipe, source), layout | {OMITTED: ()}
    fitted = Fitted(learner, state, params, target.groups, target.name, target.responses)
    figures = training_figures(target, outputs["choice"], int(np.prod(table.variable_shape)))
    if learner.against:
        outputs |= learner.against(state, outputs, target, figures["rmse_calibration"][1])
    own = own_dims(layout, learner.outputs)
    inputs = _input_dims(table.variable_dims, own)
    variables = label_arrays(state, layout, table.dim, tuple(inputs.values()), table.variable_shape)
    for name in {"rmse_cv", "residual_sd"} & set(variables):
        variables[name] += ({"units": target.attrs.get("units")},)
    variables |= label_outputs(fitted, outputs, table.dim, target.attrs)
    variables["actual"] = ((table.dim, *target.response_dims), target.values, target.attrs)
    if has_replicates(target.specimens):
        variables[SPECIMEN] = ((table.dim,), target.specimens)
    variables |= figures
    if not in_fold:
        variables["checksum"] = ((table.dim,), sums)
        variables |= learner.figures(state, table, target, outputs) if learner.figures else {}
    coords = {
        inputs.get(name, name): coord._replace(dims=tuple(inputs.get(d, d) for d in coord.dims))
        for name, coord in table.coords.items()
    }
    if "rotations" in state:
        variables["loadings"], axes = _loadings(state["rotations"], variables, recipe, table)
        coords = unclashed(coords, set(axes)) | axes
    about = {
        "by": target.name,
        "params": params,
        "sizes": {dim: size for dim, size in _sizes(variables).items() if dim in own},
        "n_observations": len(table),
        "optional": [name for name in (*learner.optional, OMITTED) if name in state],
        "responses": target.responses,
    }
    attrs = recipe.for_model(table) | recipe.informed_attrs(learns=True) | {_ABOUT: to_json(about)}
    if "rotations" in state:
        stats = {name: state[name] for name in ("center", "rotations")}
        entry = Entry(_PROJECTION.name, _PROJECTION.effect, True, {}, stats, Grid.of(table))
        variables["scores"] = scores_carrying(recipe.then(entry), table, outputs["scores"])
    return make_result(learner.name, variables, own_axes(variables, coords, fitted, own), attrs)


def scores_carrying(recipe: Recipe, table: Table, scores: Array) -> tuple[Any, ...]:
    """The variable `scores` for the observations of `table`, with the recipe that leads to it."""
    return carrying(recipe, score_table(table, scores, numbered(scores.shape[1])).with_units(None))


def checksums(table: Table) -> Array:
    """A number for each observation, by which `evaluate` knows the training rows again."""
    rows = table.values.reshape(len(table), -1)
    return np.asarray(rows @ np.sin(np.arange(1.0, rows.shape[1] + 1)))


def label_arrays(
    arrays: Arrays,
    layout: Layout,
    dim: str,
    variable_dims: tuple[str, ...] = (),
    variable_shape: tuple[int, ...] = (),
) -> dict[str, Any]:
    """Those of `arrays` that `layout` describes, as `make_result` takes them."""
    variables = {}
    for name in filter(arrays.__contains__, layout):
        dims = tuple(dim if each == OBSERVATIONS else each for each in layout[name])
        values = np.asarray(arrays[name])
        if VARIABLES in dims:
            dims = dims[:-1] + variable_dims
            values = values.reshape(values.shape[:-1] + variable_shape)
        variables[name] = (dims, values)
    return variables


def label_outputs(
    fitted: Fitted, outputs: Arrays, dim: str, attrs: Mapping[Any, Any]
) -> dict[str, Any]:
    """`predicted` and the other outputs, as `make_result` takes them."""
    learner, predicted = fitted.learner, outputs["choice"]
    several = bool(fitted.responses)
    variables = label_arrays(outputs, for_responses(learner.outputs, several), dim)
    if fitted.groups is not None:
        predicted = class_labels(fitted.groups, predicted, learner.may_reject)
        variables["evidence"] += ({"long_name": learner.evidence},)
    about = {"long_name": f"predicted {fitted.by}", "units": attrs.get("units")}
    for name in {"predicted_low", "predicted_high"} & set(variables):
        variables[name] += ({"units": about["units"]},)
    for name in DISTANCES.keys() & variables.keys() if "t2" in variables else ():
        variables[name] += ({"long_name": DISTANCES[name]},)
    return {"predicted": ((dim, "response")[: 1 + several], predicted, about)} | variables


def own_axes(variables: Mapping[str, Any], coords: Coords, fitted: Fitted, own: set[str]) -> Coords:
    """`coords` and the labels of the dimensions `own`: the classes, or numbers from 1."""
    axes: Coords = {}
    for dim, size in _sizes(variables).items():
        if dim == "group":
            axes |= axis(dim, fitted.groups, long_name=fitted.by)
        elif dim == "response" and fitted.responses:
            axes |= response_axis(fitted.responses)
        elif dim in own:
            axes |= axis(dim, np.arange(1, size + 1))
    return unclashed(coords, set(axes)) | axes


def _sizes(variables: Mapping[str, Any]) -> dict[str, int]:
    return {
        dim: size
        for dims, values, *_ in variables.values()
        for dim, size in zip(dims, np.shape(values), strict=True)
    }


def own_dims(*layouts: Layout) -> set[str]:
    """The dimensions that a model adds to those of its data."""
    used = {dim for layout in layouts for dims in layout.values() for dim in dims}
    return used - {OBSERVATIONS, VARIABLES}


def _input_dims(dims: tuple[str, ...], own: set[str]) -> dict[str, str]:
    """What the model calls the variables' dimensions, which may clash with its own."""
    return {dim: f"input_{dim}" if dim in own else dim for dim in dims}


def _loadings(
    rotations: Array, variables: Mapping[str, Any], recipe: Recipe, table: Table
) -> tuple[Any, Coords]:
    """The model's directions among the variables, traced back through a PCA just before it."""
    last = recipe.entries[-1] if recipe.entries and not recipe.stale else None
    if last is None or last.name != "pca" or table.variable_dims != ("component",):
        return variables["rotations"], {}
    if set(last.grid.axes) & {"component", "group"}:
        return variables["rotations"], {}
    values = np.tensordot(rotations, last.stats["loadings"][table.labels("component") - 1], 1)
    shape = tuple(map(len, last.grid.axes.values()))
    axes: Coords = {}
    for dim, labels in last.grid.axes.items():
        axes |= axis(dim, labels, **({"units": AXIS_UNITS[dim]} if dim in AXIS_UNITS else {}))
    return (("component", *axes), values.reshape(len(values), *shape)), axes


def read_model(model: object, whole: bool = True) -> Fitted:
    """The arrays of a model, checked against what was fitted; its state only if `whole`."""
    model = require_result(model, tuple(sorted(LEARNERS)))
    learner, grid = LEARNERS[model.attrs[f"{PREFIX}kind"]], Recipe.parse(model.attrs).grid
    if grid is None or _ABOUT not in model.attrs:
        raise RecipeError("The model has lost the attributes that hold its steps. Fit it again.")
    about = json.loads(model.attrs[_ABOUT])
    sizes = about["sizes"]
    responses = about.get("responses", {})
    layout = {**learner.layout(sizes.get("group", 0), bool(responses)), OMITTED: ()}
    for name in {*learner.optional, OMITTED} - set(about.get("optional", ())):
        del layout[name]
    layout |= ENVELOPE if "envelope_limit" in sizes else {}
    require_result(model, learner.name, *layout, "actual", *([] if learner.numeric else ["group"]))
    if any(OBSERVATIONS in dims for dims in layout.values()):
        sizes = sizes | {grid.dim: about["n_observations"]}
    for dim, size in sizes.items():
        if model.sizes.get(dim) != size:
            raise SpecprError(f"The model has been cut along {dim!r}. Use the whole of it.")
    model = _in_order(model, responses)
    groups = None if learner.numeric else plain(model.variables["group"].values)
    state = _read_state(model, learner, layout, grid) if whole else {}
    return Fitted(learner, state, about["params"], groups, about["by"], responses)


def with_state(model: xr.Dataset, fitted: Fitted, changed: Arrays) -> xr.Dataset:
    """A copy of `model`, which `read_model` made `fitted` of, with some arrays `changed`."""
    grid, learner = Recipe.parse(model.attrs).grid, fitted.learner
    assert grid is not None
    n_groups = 0 if fitted.groups is None else len(fitted.groups)
    layout = {**learner.layout(n_groups, bool(fitted.responses)), OMITTED: ()}
    inputs = _input_dims(tuple(grid.axes), own_dims(layout, learner.outputs))
    order = {inputs[dim]: labels for dim, labels in grid.axes.items()}
    moved = {dim: own for dim, own in order.items() if not np.array_equal(model[dim], own)}
    model = _in_order(model, fitted.responses)
    model = (model.sel(moved) if moved else model).copy()
    shape = tuple(map(len, order.values()))
    for name, (dims, values) in label_arrays(changed, layout, grid.dim, (*order,), shape).items():
        if name in model:
            variable = model.variables[name]
            variable.data = values.transpose([dims.index(dim) for dim in variable.dims])
    return model


def _in_order(model: xr.Dataset, responses: dict[str, str]) -> xr.Dataset:
    """`model` with its own dimensions as they were fitted."""
    numbered = json.loads(model.attrs[_ABOUT])["sizes"].keys() - {"response"}
    if unsorted := [dim for dim in numbered if not model.indexes[dim].is_monotonic_increasing]:
        model = model.sortby(unsorted)
    return model.sel(response=list(responses)) if responses else model


def _read_state(model: xr.Dataset, learner: Learner, layout: Layout, grid: Grid) -> Arrays:
    inputs = _input_dims(tuple(grid.axes), own_dims(layout, learner.outputs))
    wanted = {inputs[dim]: labels for dim, labels in grid.axes.items()}
    coords, state = coords_of(model, wanted), {}
    for name, stated in layout.items():
        variable = model.variables[name]
        dims = tuple(grid.dim if dim == OBSERVATIONS else dim for dim in stated)
        folded = VARIABLES in dims
        dims = (*dims[:-1], *wanted) if folded else dims
        if set(variable.dims) != set(dims):
            raise SpecprError(f"The model's {name!r} has changed its dimensions. Fit it again.")
        values = (variable if variable.dims == dims else variable.transpose(*dims)).values
        if folded:
            values = match(Table(values, dims, coords), wanted, "The model").values
            values = values.reshape(*values.shape[: len(stated) - 1], -1)
        state[name] = np.array(values, order="C", copy=None)
    if len(state.get("envelope_limits", ())) > 2:  # where files of format 1 keep it
        state["envelope_limits"], (state[OMITTED],) = np.split(state["envelope_limits"], [2])
    return state
