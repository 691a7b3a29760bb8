"""Put new data through the steps that a model's training data went through."""

from collections.abc import Sequence
from dataclasses import replace

import xarray as xr

from .errors import DataError, LabelError, RecipeError, listing
from .labels import match
from .recipe import Entry, Grid, Recipe, same_span
from .registry import method
from .step import Step
from .table import Table, as_array

_WAY_OUT = "Use specpr's steps throughout, or pass preprocessed=True to take the data as it is."


def replay(
    model: xr.Dataset,
    data: xr.DataArray | xr.Dataset,
    preprocessed: bool = False,
    free: Sequence[str] = (),
) -> Table:
    """`data` as the model's training data was. It keeps its labels along the dimensions `free`."""
    recipe, x = Recipe.parse(model.attrs), as_array(data)
    if recipe.grid is None:
        raise RecipeError("The model has lost the attributes that hold its steps. Fit it again.")
    if preprocessed:
        return run_entries(_as_table(x, recipe.grid).with_units(None), (), recipe.grid, free)
    if recipe.stale:
        raise RecipeError(
            f"The training data's steps cannot be replayed: {recipe.stale}. {_WAY_OUT}"
        )
    remaining = recipe.entries[_steps_done(recipe, {recipe.grid.dim, *free}, Recipe.of(x)) :]
    first = remaining[0].grid if remaining else recipe.grid
    return run_entries(_as_table(x, first), remaining, recipe.grid, free)


def run_entries(
    table: Table, entries: Sequence[Entry], final: Grid, free: Sequence[str] = ()
) -> Table:
    """`table` through recorded steps and the selections between them, ending on `final`."""
    for entry in entries:
        # A dimension that the model observes along, such as a cluster's time, is never matched.
        step, unmatched = Step.named(entry.name), [] if entry.stats else [final.dim, *free]
        if step.any_grid and entry.params["along"] in table.dims:
            unmatched.append(entry.params["along"])
        table = step.transform(conform(table, entry.grid, unmatched), entry)
    return conform(table, final, free)


def conform(table: Table, grid: Grid, free: Sequence[str] = ()) -> Table:
    """`table` on the variables of `grid`. Runs are interpolated; other data needs each label."""
    if None not in (table.units, grid.units) and table.units != grid.units:
        raise DataError(f"The data is in {table.units}, but the training data was in {grid.units}.")
    is_run = "time" in table.dims
    for dim in table.dims:
        if dim in grid.picked:
            wanted = {dim: xr.Variable((), grid.picked[dim]).values.reshape(1)}
            table = match(table, wanted, resample=is_run).take(0, dim)
    extra = [dim for dim in table.dims if dim not in grid.axes]
    observed = grid.dim if grid.dim in extra or not extra else extra[0]
    for dim in extra:
        if dim != observed:
            if len(table.labels(dim)) > 1:
                raise LabelError(
                    f"The data has the dimension {dim!r}, which the training data lacked; "
                    f"that had {listing([grid.dim, *grid.axes])}. Select one {dim}."
                )
            table = table.take(0, dim)
    axes = {dim: labels for dim, labels in grid.axes.items() if dim not in free}
    return match(table.observing(observed), axes, resample=is_run)


def _as_table(x: xr.DataArray, grid: Grid) -> Table:
    extra = [str(dim) for dim in x.dims if dim not in grid.axes and dim not in grid.picked]
    return Table.of(x, grid.dim if grid.dim in x.dims else extra[0] if extra else "sample")


def _steps_done(recipe: Recipe, free: set[str], own: Recipe) -> int:
    """How many of the model's steps the new data has been through already."""
    if own.stale and (own.entries or not own.mark):
        raise RecipeError(f"The new data's steps are no longer known: {own.stale}. {_WAY_OUT}")
    for number, done in enumerate(own.entries):
        wanted = recipe.entries[number] if number < len(recipe.entries) else None
        if wanted is not None and done.fingerprint() == wanted.fingerprint():
            alike = same_span(done.grid, wanted.grid, free, any_rate=done.effect == "background")
            if alike or Step.named(done.name).pointwise:
                continue
            cause = "on another selection of variables than the training data"
        elif done.learned:
            cause = "with its own statistics, not those of the training data"
        else:
            cause = "unlike the training data"
        raise RecipeError(
            f"The new data has been through {done.name} {cause}. "
            "Pass the raw data: the model applies its own steps."
        )
    return len(own.entries)


def replayed_recipe(model: xr.Dataset) -> Recipe:
    """The recipe of what `replay` returns."""
    return replace(Recipe.parse(model.attrs), grid=None)


@method
def steps(data: xr.DataArray | xr.Dataset) -> list[str]:
    """The recorded steps of an array or a model, in order, with their parameters.

    Examples
    --------
    >>> specpr.datasets.hair().pr.autoscale().pr.steps()
    ['autoscale()']
    """
    return [
        f"{entry.name}({', '.join(f'{key}={value!r}' for key, value in entry.params.items())})"
        for entry in Recipe.parse(data.attrs).entries
    ]
