"""Put new data through the steps that a model's training data went through."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from ..numerics.arrays import Array
from .dims import CONTINUOUS, SPECTRAL
from .errors import DataError, LabelError, RecipeError, listing, require_option
from .labels import locate, match
from .recipe import Entry, Grid, Preprocessed, Recipe, same_span
from .registry import method
from .step import Step
from .table import Coord, Table, as_array, is_unlabelled, numbering

_SAME_CHANNEL = 0.5  # nm or 1/cm: the nearest channel differs a little between instruments


def replay(
    model: xr.Dataset,
    data: xr.DataArray | xr.Dataset,
    preprocessed: Preprocessed = False,
    free: Sequence[str] = (),
) -> Table:
    """`data` as the model's training data was. It keeps its labels along the dimensions `free`."""
    recipe, x = Recipe.parse(model.attrs), as_array(data)
    if recipe.grid is None:
        raise RecipeError("The model has lost the attributes that hold its steps. Fit it again.")
    if preprocessed:
        done = steps_vouched_for(recipe, x, preprocessed)
    elif recipe.stale:
        later = _names(recipe.entries[recipe.sound_from :])
        raise RecipeError(
            f"The training data's steps cannot be replayed: {recipe.stale}. Treat the new data in "
            "the same way, up to and including that change, and pass it with preprocessed=True."
            + (f" The model then applies {listing(later)} itself." if later else "")
        )
    else:
        done = _steps_done(recipe, {recipe.grid.dim, *free}, Recipe.of(x))
    remaining = recipe.entries[done:]
    first = remaining[0].grid if remaining else recipe.grid
    table = as_table(x, first)
    if any(_lacks(table, dim, first.axes[dim]) for dim in first.axes if dim not in free):
        remaining = _narrowed(remaining, recipe.grid)
    table = table.with_units(None) if preprocessed else table
    return run_entries(table, remaining, recipe.grid, free)


def steps_vouched_for(recipe: Recipe, x: xr.DataArray, preprocessed: Preprocessed) -> int:
    """How many of the model's steps `x` has had, given that the user calls it `preprocessed`."""
    if isinstance(preprocessed, str):
        require_option("preprocessed", preprocessed, (False, True, "partly", "fully"))
    names, start = _names(recipe.entries), recipe.sound_from
    if preprocessed == "fully" or start == len(names):
        return len(names)
    own = Recipe.of(x)
    had = _names(own.entries)
    if len(had) >= start and had == names[: len(had)]:
        done = len(had)
        same_break = (done, own.stale, own.lost) == (start, recipe.stale, recipe.lost)
        # If the user has changed this data outside specpr, they may have done the remaining steps
        # that way too. Only in these cases does its recipe tell which steps are still to do.
        known = done == len(names) or (recipe.stale and same_break) or own.sound_from < done
    else:
        done = start + len(had) * (had == names[start : start + len(had)])
        known = own.sound_from < len(had) and done > start
    if known or preprocessed == "partly":
        return done
    could_apply = set(recipe.entries[done].grid.axes) <= set(x.dims)
    if not (could_apply and (recipe.stale or done)):
        return len(names)
    raise RecipeError(
        f"Nothing tells whether the data has been through {listing(names[done:])}. Pass "
        'preprocessed="partly" for the model to apply that, or "fully" to take the data as it is.'
    )


def _names(entries: Sequence[Entry]) -> list[str]:
    return [entry.name for entry in entries]


def _lacks(table: Table, dim: str, labels: Array) -> bool:
    labelled = dim in table.dims and not is_unlabelled(table.coords[dim])
    return labelled and bool((locate(table.labels(dim), labels) < 0).any())


def _narrowed(entries: Sequence[Entry], final: Grid) -> tuple[Entry, ...]:
    """`entries` without the variables that are dropped before any step mixes them with others."""
    kept: list[Entry] = []
    for entry in reversed(entries):
        step, axes = Step.named(entry.name), entry.grid.axes
        needed = (kept[-1].grid if kept else final).axes
        shape = tuple(map(len, axes.values()))
        if step.selects and axes.keys() == needed.keys():
            continue  # matching the labels later drops the same variables
        per_variable = all(values.shape == shape for values in entry.stats.values())
        if step.pointwise and not step.any_grid and per_variable and axes.keys() == needed.keys():
            cells = np.ix_(*(locate(labels, needed[dim]) for dim, labels in axes.items()))
            stats = {name: values[cells] for name, values in entry.stats.items()}
            entry = replace(entry, stats=stats, grid=replace(entry.grid, axes=needed))
        kept.append(entry)
    return tuple(reversed(kept))


def run_entries(
    table: Table, entries: Sequence[Entry], final: Grid, free: Sequence[str] = ()
) -> Table:
    """`table` through recorded steps and the selections between them, ending on `final`."""
    for entry in entries:
        # New observations have new labels, so their dimension (it may be time) is not matched.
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
    _require_same_pick(table, grid)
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


def _require_same_pick(table: Table, grid: Grid) -> None:
    """Refuse data selected at another wavelength. Another time is ordinary, since peaks move."""
    for name in {*SPECTRAL, "feature"} & grid.picked.keys() & table.coords_on().keys():
        found, wanted = table.coords[name].values.item(), grid.picked[name]
        measured = name in SPECTRAL and str not in (type(found), type(wanted))
        if abs(found - wanted) > _SAME_CHANNEL if measured else found != wanted:
            raise LabelError(
                f"The data is of {name} {listing([found])}, but the training data was of "
                f"{listing([wanted])}. Select that, or drop the coordinate if they do compare."
            )


def _with_named_axis(x: xr.DataArray, grid: Grid) -> xr.DataArray:
    """An axis in a file is read as `feature` or `x` if nothing says more. The model does."""
    absent = [dim for dim in grid.axes if dim not in x.dims]
    unknown = [dim for dim in x.indexes if dim not in (grid.dim, *grid.axes, *grid.picked)]
    if len(absent) != 1 or len(unknown) != 1 or absent[0] in x.coords:
        return x
    names = {absent[0], unknown[0]}
    numeric = {x[unknown[0]].dtype.kind, grid.axes[absent[0]].dtype.kind} <= set("fiu")
    if numeric and names & {"feature", "x"} and names & set(CONTINUOUS):
        return x.rename({unknown[0]: absent[0]})
    return x


def as_table(x: xr.DataArray, grid: Grid) -> Table:
    """`x` with the observations, and the names of dimensions, that `grid` implies."""
    x = _with_named_axis(x, grid)
    for dim in grid.axes.keys() & x.indexes.keys():
        own = x.coords.variables[dim]
        if numbering(Coord((dim,), own.values, own.attrs)) != grid.numbered.get(dim, 0):
            x = x.drop_vars(dim)  # one side has only positions, so positions decide
    extra = [str(dim) for dim in x.dims if dim not in grid.axes and dim not in grid.picked]
    return Table.of(x, grid.dim if grid.dim in x.dims else extra[0] if extra else "sample")


def _steps_done(recipe: Recipe, free: set[str], own: Recipe) -> int:
    """How many of the model's steps the new data has been through already."""
    if own.stale and (own.entries or not own.mark):
        raise RecipeError(
            f"The new data's steps are no longer known: {own.stale}. Pass the raw data, or "
            "preprocessed=True if it has had all that the training data had."
        )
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

    Parameters
    ----------
    data
        A preprocessed array, or a model.

    Returns
    -------
    list of str
        One text for each step, such as "log10(offset=0.0)".

    Examples
    --------
    >>> specpr.datasets.hair().pr.autoscale().pr.steps()
    ['autoscale()']
    """
    return [
        f"{entry.name}({', '.join(f'{key}={value!r}' for key, value in entry.params.items())})"
        for entry in Recipe.parse(data.attrs).entries
    ]
