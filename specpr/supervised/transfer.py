"""Carry a model over to a second instrument, from samples that were measured on both."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import xarray as xr

from ..core import (
    DataError,
    LabelError,
    Recipe,
    RecipeError,
    SpecprError,
    Step,
    Table,
    as_array,
    listing,
    match,
    method,
    require_count,
    require_option,
)
from ..core.dims import CONTINUOUS
from ..core.labels import locate
from ..core.recipe import Entry, Grid
from ..core.replay import as_table, conform, run_entries
from ..core.storage import PREFIX
from ..core.table import is_unlabelled, numbering
from ..numerics.arrays import Array
from ..numerics.left_out import margin
from ._kernels.discriminant import last_as_good
from ._kernels.standardization import Regression, standardized, windows_along
from .learner import Arrays
from .model import Fitted, read_model, with_state
from .novelty import OMITTED, beyond_pca

Method = Literal["auto", "direct", "piecewise", "slope_bias"]

_FEWEST_SAMPLES = 3
_WINDOWS = (1, 5, 11, 21)  # points
_LABELS = "first_"  # starts the names of the first instrument's axes among a step's statistics


def _apply(table: Table, units: str | None, **stats: Any) -> Table:
    axes = {dim: stats[_LABELS + dim] for dim in table.variable_dims if _LABELS + dim in stats}
    table = match(table, axes, resample=True).with_units(units).loaded()
    names = ("second_center", "offset", "effects", "directions", "windows")
    if not (solution := {name: stats[name] for name in names if name in stats}):
        return table  # slope and bias are in the model's coefficients
    return table.with_values(standardized(table.rows, **solution).reshape(table.values.shape))


_TRANSFER = Step("transfer", "nonlinear", _apply)


def _needed(have: Array, wanted: Array) -> Array:
    """Those labels of the second instrument from which the `wanted` ones are interpolated."""
    if (locate(have, wanted) >= 0).all():
        return wanted
    have = np.sort(have)
    first, last = have.searchsorted([wanted.min(), wanted.max()])
    return have[max(first - 1, 0) : last + 1]


@dataclass(frozen=True)
class _Pairs:
    """The samples as both instruments measured them, on the model's grid for raw data."""

    first: Table
    second: Table
    recipe: Recipe
    second_grid: Grid

    @classmethod
    def of(cls, recipe: Recipe, first: xr.DataArray, second: xr.DataArray) -> "_Pairs":
        assert recipe.grid is not None
        if recipe.stale:
            raise RecipeError(
                f"The model's steps cannot be repeated on another instrument's data: "
                f"{recipe.stale}. Fit it with specpr's steps alone."
            )
        for name, x in (("first", first), ("second", second)):
            if done := [entry.name for entry in Recipe.parse(x.attrs).entries]:
                raise RecipeError(
                    f"{name} has been through {listing(done)}. Pass the raw spectra: the model "
                    "applies its own steps."
                )
        grid = recipe.entries[0].grid if recipe.entries else recipe.grid
        one = conform(as_table(first, grid), grid).loaded().require_finite("transfer")
        if len(one) < _FEWEST_SAMPLES:
            raise DataError(
                f"transfer needs at least {_FEWEST_SAMPLES} samples that were measured on both "
                f"instruments, better 10, and first has {len(one)}."
            )
        other = as_table(second, grid)
        if numbering(one.coords[one.dim]) and not is_unlabelled(other.coords[other.dim]):
            other = as_table(second.drop_vars(other.dim), grid)  # so positions decide
        way_out = "Give both the same samples, under the same names."
        other = match(other, {one.dim: one.labels()}, "second", way_out=way_out)
        way_out = "Fit the model to the range that both instruments measure."
        moved = match(other, grid.axes, "second", True, way_out)
        if moved.dims != one.dims:
            raise LabelError(f"second has the dimensions {listing(moved.dims)}, unlike first.")
        axes = {d: _needed(other.labels(d), grid.axes[d]) for d in grid.axes if d in CONTINUOUS}
        own_grid = replace(grid, axes=grid.axes | axes, units=other.units)
        return cls(one, moved.loaded().require_finite("transfer"), recipe, own_grid)

    def prepared(self, rows: Array, n_steps: int | None = None) -> Table:
        """Raw `rows`, as of the first instrument, through the model's steps or its first few."""
        entries, final = self.recipe.entries, self.recipe.grid
        assert final is not None
        table = self.first.with_values(rows.reshape(self.first.values.shape))
        return run_entries(table, entries[:n_steps], entries[n_steps].grid if n_steps else final)

    def step(self, params: dict[str, Any], stats: Arrays) -> Entry:
        """The step that goes before the model's own."""
        for dim in set(self.first.variable_dims) & set(CONTINUOUS):
            stats = stats | {_LABELS + dim: self.first.labels(dim)}
        params = params | {"units": self.first.units}
        return Entry(_TRANSFER.name, _TRANSFER.effect, True, params, stats, self.second_grid)


def _as_the_model_sees(fitted: Fitted, differences: Array) -> Array:
    """What `differences` in the model's input do to its answers, where those are linear in it."""
    directions = fitted.state.get("coefficients", fitted.state.get("rotations"))
    if directions is None:
        return differences
    effects = differences @ np.atleast_2d(directions).T
    return np.asarray(effects / fitted.state["residual_sd"] if fitted.responses else effects)


def _standardize(
    fitted: Fitted, pairs: _Pairs, how: Method, window: int | None
) -> tuple[Entry, Array]:
    """The simplest map that serves left-out samples as well as any, and those samples as mapped."""
    first, dims = pairs.first, pairs.first.variable_dims
    along_axis = len(dims) == 1 and first.labels(dims[0]).dtype.kind in "fiu"
    if how == "piecewise" and not along_axis:
        raise LabelError(
            f'"piecewise" needs one axis of numbers, not {listing(dims)}. Use "direct".'
        )
    widths: list[int | None] = [] if how == "piecewise" else [None]
    if window is not None:
        widths = [require_count("window", window, 1, first.values.shape[1])]
    elif how != "direct" and along_axis:
        widths += [width for width in _WINDOWS if width <= first.values.shape[1]]
    wanted, tried = pairs.prepared(first.rows).rows, []
    for width in widths:
        windows = None if width is None else windows_along(first.labels(dims[0]), width)
        regression = Regression(first.rows, pairs.second.rows, windows)
        for each in regression.candidates():
            try:
                errors = _as_the_model_sees(fitted, pairs.prepared(each.left_out).rows - wanted)
            except DataError:
                if each.ridge == np.inf:
                    raise
                # The model's steps refuse the spectra from this map, so it is no candidate.
                continue
            tried.append((each, width, regression, np.sum(errors**2, axis=1)))
    tried.sort(key=lambda trial: -round(trial[0].freedom, 9))
    losses = np.array([trial[-1] for trial in tried])
    best, width, regression, _ = tried[last_as_good(losses / (losses[-1].mean() or 1))]
    params: dict[str, Any] = {"method": "direct"}
    if width is not None:
        params = {"method": "piecewise", "window": width}
    params["ridge"] = best.ridge if best.ridge < np.inf else "offset only"
    return pairs.step(params, regression.solution(best.ridge)), best.left_out


def _slope_and_bias(fitted: Fitted, pairs: _Pairs) -> tuple[Entry, Arrays, Array, Array]:
    """The step, the corrected model, and the left-out differences in its input and its answers."""
    state = fitted.state
    first, second = (pairs.prepared(each.rows).rows for each in (pairs.first, pairs.second))
    coefficients, n = np.atleast_2d(state["coefficients"]), len(first)
    shift = (second - first).mean(axis=0)
    wanted, found = ((x - state["center"]) @ coefficients.T for x in (first, second - shift))
    deviations = found - found.mean(axis=0)
    squares = np.sum(deviations**2, axis=0)
    leverage = 1 / n + deviations**2 / np.where(squares > 0, squares, np.nan)
    if not (leverage < 1 - 1e-9).all():
        raise DataError("A slope needs samples of several different values. Measure others.")
    slope = np.sum(deviations * wanted, axis=0) / squares
    lift = wanted.mean(axis=0) - slope * found.mean(axis=0)
    errors = (slope * found + lift - wanted) / (1 - leverage)
    shape = state["y_center"].shape
    bias = state["y_center"] + lift - slope * (state["y_center"] + coefficients @ shift)
    corrected = {
        "center": state["center"] + shift,
        "y_center": state["y_center"] + lift.reshape(shape),
        "y_loadings": state["y_loadings"] * slope.reshape(shape),
        "coefficients": (coefficients * slope[:, None]).reshape(state["coefficients"].shape),
    }
    params = {"slope": slope.reshape(shape).tolist(), "bias": bias.reshape(shape).tolist()}
    step = pairs.step({"method": "slope_bias"} | params, {})
    return step, corrected, (second - shift - first) * n / (n - 1), errors


@method
def transfer(
    model: xr.Dataset,
    first: xr.DataArray,
    second: xr.DataArray,
    method: Method = "auto",
    *,
    window: int | None = None,
) -> xr.Dataset:
    """A model for the raw spectra of a second instrument, from samples measured on both.

    Standardisation maps a spectrum x to x + offset + (x - mean) F before the model's own steps. F
    is a ridge regression of the differences between the instruments. Of all ridges and windows, the
    simplest is taken whose left-out samples change the model's answers as little as any.

    Parameters
    ----------
    model
        A classifier or a `pls` model of the first instrument.
    first, second
        Raw spectra of the same samples, matched by name, with no need of reference values. The
        second instrument may have another grid, if it covers that of the first.
    method
        "direct" regresses each point on the whole spectrum, and "piecewise" on the points around
        it. "auto" tries both. "slope_bias", for `pls`, corrects the predictions by a straight line.
    window
        The number of points for "piecewise". By default the best of 1, 5, 11 and 21.

    Returns
    -------
    xarray.Dataset
        The model with the step `transfer` before its own. It has all that `pls`, or the classifier,
        returns. Intervals, and the limits of `pls`, `plsda` and `simca`, allow for the transfer.

        - `transfer_rmse`: for `pls`, how far the left-out samples' predictions lay from the first
          instrument's.

    Examples
    --------
    >>> x, other = (specpr.datasets.simulate_nir(instrument=number) for number in (1, 2))
    >>> model = x[:45].pr.pls("protein")
    >>> moved = model.pr.transfer(x[:12], other[:12])
    >>> [round(each.pr.evaluate(other[45:]).rmse.item(), 1) for each in (model, moved)]
    [1.2, 0.1]
    """
    require_option("method", method, ("auto", "direct", "piecewise", "slope_bias"))
    fitted, recipe = read_model(model), Recipe.parse(model.attrs)
    if window is not None and method != "piecewise":
        raise SpecprError('window is the width for method="piecewise"; the others have none.')
    if method == "slope_bias" and not fitted.learner.numeric:
        raise SpecprError('"slope_bias" corrects a quantity. For classes, use "auto".')
    pairs, state = _Pairs.of(recipe, as_array(first), as_array(second)), fitted.state
    wanted, errors = pairs.prepared(pairs.first.rows), None
    changed: Arrays = {}
    if method == "slope_bias":
        step, changed, differences, errors = _slope_and_bias(fitted, pairs)
        left_out = pairs.second.rows
    else:
        step, left_out = _standardize(fitted, pairs, method, window)
        differences = pairs.prepared(left_out).rows - wanted.rows
        if fitted.learner.numeric:
            errors = differences @ np.atleast_2d(state["coefficients"]).T
    if fitted.learner.widened:
        changed |= fitted.learner.widened(state, differences, errors, **fitted.params)
    if OMITTED in state:
        farthest = beyond_pca(state, pairs.prepared(left_out, -1), recipe.entries[-1]).max()
        changed[OMITTED] = state[OMITTED] * max(1, farthest * margin(len(wanted))) ** 2
    result = with_state(model, fitted, changed)
    if errors is not None:
        like = result["y_center"].variable
        rmse = np.sqrt(np.mean(errors**2, axis=0)).reshape(like.shape)
        units = {key: v for key, v in result["actual"].attrs.items() if key == "units"}
        result["transfer_rmse"] = (like.dims, rmse, {"long_name": "transfer rmse"} | units)
    numbered = tuple(f"{PREFIX}{number}_" for number in range(len(recipe.entries)))
    result.attrs = {key: v for key, v in result.attrs.items() if not key.startswith(numbered)}
    result.attrs |= replace(recipe, entries=(step, *recipe.entries)).attrs()
    return result
