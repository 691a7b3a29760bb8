"""Principal component analysis, and its use on new data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ..core import (
    Coords,
    LabelError,
    Recipe,
    RecipeError,
    SpecprError,
    Step,
    Table,
    Variables,
    as_array,
    axis,
    listing,
    make_result,
    match,
    method,
    predicts,
    replay,
    require_result,
    unclashed,
)
from ..core.recipe import Entry, Grid, Preprocessed
from ..numerics import limits
from ..numerics.arrays import Array, row_blocks
from ..preprocess.replicates import Groups, replicates
from ._kernels.imputation import project
from .decomposition import Components, Decomposition, completed, decompose, require_observed
from .diagnostics import diagnostics, has_learned_scales, limits_by_specimen, new_limits, squared

_BLOCK_CELLS = 1 << 20
INPUT = "input_component"
_BY_COUNT = ("t2_limit_by_count", "q_limit_by_count")


def _statistics(fit: Decomposition, table: Table) -> dict[str, Array]:
    return {
        "center": fit.axes.center.reshape(table.variable_shape),
        "loadings": fit.axes.loadings.reshape(-1, *table.variable_shape),
        "signal_share": fit.signal_shares,
    }


def _learn(table: Table, n_components: Components) -> dict[str, Array]:
    return _statistics(decompose(table, n_components), table)


def _apply(
    table: Table, n_components: Components, center: Array, loadings: Array, signal_share: Array
) -> Table:
    scores = projected(table, center, loadings, signal_share)[0]
    return score_table(table, scores, numbered(len(loadings)))


_PCA = Step("pca", "nonlinear", _apply, _learn, allows_missing=True)


def _rename(table: Table) -> Table:
    def renamed(*dims: str) -> tuple[str, ...]:
        return tuple(INPUT if dim == "component" else dim for dim in dims)

    coords = {renamed(n)[0]: c._replace(dims=renamed(*c.dims)) for n, c in table.coords.items()}
    return Table(table.values, renamed(*table.dims), coords, table.units).observing(table.dim)


RENAME = Step("rename_components", "background", _rename)


def as_input(data: xr.DataArray | xr.Dataset, dim: str | None) -> xr.DataArray:
    """`data`, with variables along `component` moved out of the way of the new components."""
    x = as_array(data)
    return RENAME.run(x, dim) if "component" in x.dims and dim != "component" else x


def numbered(count: int) -> Coords:
    """The coordinate of components 1 to `count`."""
    return axis("component", np.arange(1, count + 1))


def score_table(table: Table, scores: Array, components: Coords) -> Table:
    """`scores` under the labels of the observations of `table`."""
    coords = unclashed(table.coords_on(table.dim), {"component"}) | components
    return Table(scores, (table.dim, "component"), coords, table.units)


def carrying(recipe: Recipe, scores: Table) -> tuple[Any, ...]:
    """The variable `scores` of a result, with its recipe."""
    return scores.dims, scores.values, recipe.for_array(scores) | {"units": scores.units}


def projected(
    table: Table, center: Array, loadings: Array, signal_share: Array
) -> tuple[Array, Array, Array]:
    """Scores, Q and the number of missing cells of each observation."""
    center, loadings = center.reshape(-1), loadings.reshape(len(loadings), -1)
    parts = []
    for batch in table.batches():
        for rows in row_blocks(len(batch), center.size, _BLOCK_CELLS):
            centred = batch.values[rows].reshape(-1, center.size) - center
            squares, n_missing = np.vecdot(centred, centred), np.zeros(len(centred), int)
            if np.isfinite(squares).all():
                scores = centred @ loadings.T
            else:
                missing = np.isnan(centred)
                require_observed(batch.take(rows).require_finite("pca", True), missing)
                scores, n_missing = project(centred, loadings, signal_share), missing.sum(axis=1)
                residuals = np.where(missing, 0, centred - scores @ loadings)
                squares = np.vecdot(scores, scores) + np.vecdot(residuals, residuals)
            parts.append((scores, limits.residual_squares(squares, scores), n_missing))
    scores, q, n_missing = map(np.concatenate, zip(*parts, strict=True))
    return scores, q, n_missing


def _diagnostics(
    scores: Table, eigenvalues: Array, q: Array, n_missing: Array, limit: tuple[float, float]
) -> Variables:
    t2 = limits.hotelling(scores.values, eigenvalues)
    return diagnostics(scores.dim, t2, q, limit, scores.units) | {
        "n_missing": (scores.dim, n_missing, {"long_name": "missing values that were fitted"})
    }


@method
def pca(
    x: xr.DataArray,
    n_components: Components = None,
    *,
    alpha: float = 0.01,
    groups: Groups = None,
    dim: str | None = None,
) -> xr.Dataset:
    """Principal components: X = center + T Lᵀ + E, with orthonormal loadings L.

    The data is always centred, and scaled only by the steps before.

    Parameters
    ----------
    x
        A table, a run or a cube of runs. Missing values are fitted.
    n_components
        A count, a share of the variance such as 0.9, or a rule of `component_rules` such as
        "kaiser". By default every component that has variance is kept. One beyond the rank of the
        data is all 0.
    alpha
        The share of sound observations that may exceed each limit.
    groups
        Replicates, which are left out together: a coordinate's name, or labels. By default, samples
        of one name; False for none.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        A model for `predict`, `reconstruct`, `contributions` and `rotate`.

        - `scores`: T. It carries the recipe, so a model fitted to it predicts from raw data.
        - `loadings`: L, of unit length, with the largest of each component positive.
        - `eigenvalues`, `explained_variance_ratio`: the variance of the scores (with n - 1), and
          its share of the total.
        - `center`: the mean, in the units that PCA saw.
        - `t2`, `q`: each observation's Σ score² / eigenvalue, and its Σ E².
        - `t2_limit`, `q_limit`, `outlier`: the limits for the training data, and who is above
          either.
        - `t2_limit_new`, `q_limit_new`: the limits for new data, which allow for a model lying
          closer to its own.
        - `t2_limit_by_count`, `q_limit_by_count`: with replicates, those limits for each count of
          components.
        - `sum_of_squares`: each observation's squared distance from the mean.
        - `n_missing`, `signal_share`: the cells filled in each observation, and each component's
          weight in filling them.

    Examples
    --------
    >>> model = specpr.datasets.hair().pr.autoscale().pr.pca(0.9)
    >>> model.eigenvalues.values.round(3)
    array([3.352, 1.182])
    """
    if not (isinstance(alpha, float) and 0 < alpha < 0.5):
        raise SpecprError(f"alpha must lie between 0 and 0.5, such as 0.05, not {alpha!r}.")
    x = as_input(x, dim)
    table, recipe = Table.of(x, dim), Recipe.of(x)
    fit = decompose(table, n_components)
    axes, stats, n = fit.axes, _statistics(fit, table), len(table)
    given = {"n_components": np.asarray(n_components).item()}
    entry = Entry(_PCA.name, _PCA.effect, True, given, stats, Grid.of(table))
    components = numbered(len(axes.loadings))
    scores = score_table(table, axes.scores, components)
    eigenvalues = axes.singular_values**2 / (n - 1)
    q = limits.residual_squares(axes.squares, axes.scores)
    t2_limit = limits.t2_limits(n, int(np.count_nonzero(eigenvalues)), alpha)[0]
    own = t2_limit, limits.q_limit(q, axes.squares, alpha)
    specimens, scaled = replicates(table, groups), has_learned_scales(recipe)
    by_count: Variables = {}
    if specimens is not None:
        whole = completed(table, len(eigenvalues))[0] if fit.n_missing.any() else table
        matrix = whole.matrix("PCA of replicates, unless groups=False,")
        curves = limits_by_specimen(matrix, specimens, len(eigenvalues), alpha, scaled)
        by_count = {
            name: ("component", curve) for name, curve in zip(_BY_COUNT, curves, strict=True)
        }
        new = curves[0][-1], curves[1][-1]
    else:
        new = new_limits(axes.scores, eigenvalues, axes.squares, alpha, scaled)
    variables = {
        "scores": carrying(recipe.then(entry), scores),
        "loadings": (("component", *table.variable_dims), stats["loadings"]),
        "eigenvalues": ("component", eigenvalues, squared(table.units)),
        "explained_variance_ratio": ("component", axes.singular_values**2 / axes.squares.sum()),
        "center": (table.variable_dims, stats["center"], {"units": table.units}),
        **_diagnostics(scores, eigenvalues, q, fit.n_missing, own),
        "t2_limit_new": ((), new[0]),
        "q_limit_new": ((), new[1], squared(table.units)),
        "sum_of_squares": (table.dim, axes.squares, squared(table.units)),
        "signal_share": ("component", fit.signal_shares),
        **by_count,
    }
    attrs = {"n_components": len(eigenvalues), "n_observations": n, "alpha": alpha}
    coords = unclashed(table.coords, {"component"}) | components
    return make_result("pca", variables, coords, attrs | recipe.for_model(table))


@dataclass(frozen=True)
class PCAModel:
    """A PCA result as arrays, on the variables that it was fitted to."""

    result: xr.Dataset
    center: Array
    loadings: Array
    eigenvalues: Array
    signal_share: Array
    components: Coords

    @classmethod
    def of(cls, result: xr.Dataset, table: Table) -> "PCAModel":
        """`result`, of which components may have been selected, on the variables of `table`."""
        require_result(result, "pca", "scores", "loadings", "center", "eigenvalues", "signal_share")
        result = with_components(result)
        return cls(
            result,
            on_variables(result["center"], table)[0],
            on_variables(result["loadings"], table),
            result["eigenvalues"].values,
            result["signal_share"].values,
            axis("component", result["component"].values),
        )

    def new_limits(self) -> tuple[float, float]:
        """The limits for new observations, worked out anew if components have been selected."""
        result, attrs = self.result, self.result.attrs
        if len(self.eigenvalues) == attrs["n_components"]:
            require_result(result, "pca", "t2_limit_new", "q_limit_new")
            return float(result["t2_limit_new"]), float(result["q_limit_new"])
        if _BY_COUNT[0] in result:
            kept = result["component"].values
            if kept.max() != len(kept):
                raise LabelError(
                    "A model of replicates has limits for its first so many components only, not "
                    f"for {listing(kept.tolist())}. Select from 1 on, or fit with groups=False."
                )
            t2, q = (np.atleast_1d(result[name].values)[kept.argmax()] for name in _BY_COUNT)
            return float(t2), float(q)
        squares = require_result(result, "pca", "sum_of_squares")["sum_of_squares"].values
        if squares.size != attrs["n_observations"]:
            raise LabelError(
                "The limits for a selection of components need all of the model's observations. "
                "Select only components, or fit again with fewer."
            )
        scores = result["scores"].transpose(..., "component").values
        scaled = has_learned_scales(Recipe.parse(attrs))
        return new_limits(scores, self.eigenvalues, squares, attrs["alpha"], scaled)


def with_components(result: xr.Dataset) -> xr.Dataset:
    """`result` with `component` as a dimension, also after `.sel(component=1)`."""
    if "component" not in result.dims:
        names = ("scores", "loadings", "eigenvalues", "signal_share")
        along = {name: result[name].expand_dims("component") for name in names if name in result}
        result = result.drop_vars("component").assign(along)
    labels = result["component"].values
    if not 0 < len(set(labels)) == len(labels):
        raise LabelError(f"Select at least one component, and each only once, not {labels}.")
    return result


def on_variables(learned: xr.DataArray, table: Table) -> Array:
    """A model's array as (components, the variables of `table` unfolded), matched by label."""
    own = Table.of(learned, "component" if "component" in learned.dims else "sample")
    axes = {dim: table.labels(dim) for dim in table.variable_dims}
    values: Array = match(own, axes, "The model").values.reshape(len(own), -1)
    return values


def recipe_of_scores(model: xr.Dataset) -> Recipe:
    """The recipe that the scores of new data carry: the model's own."""
    recipe = Recipe.parse(model["scores"].attrs)
    if not recipe.entries:
        raise RecipeError("The model's scores have lost their attributes. Fit it again.")
    return recipe


@predicts("pca")
def _predict(
    result: xr.Dataset, data: xr.DataArray | xr.Dataset, preprocessed: Preprocessed = False
) -> xr.Dataset:
    table = replay(result, data, preprocessed)
    model = PCAModel.of(result, table)
    values, q, n_missing = projected(table, model.center, model.loadings, model.signal_share)
    scores = score_table(table, values, model.components).with_units(
        result["scores"].attrs.get("units")
    )
    variables = {
        "scores": carrying(recipe_of_scores(result), scores),
        **_diagnostics(scores, model.eigenvalues, q, n_missing, model.new_limits()),
    }
    return make_result("pca_prediction", variables, scores.coords)
