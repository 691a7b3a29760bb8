"""From principal components back to the variables: the fitted data, and what T² and Q rest on."""

from dataclasses import replace

import numpy as np
import xarray as xr

from ..core import (
    Recipe,
    RecipeError,
    Table,
    as_array,
    kind_of,
    make_result,
    match,
    method,
    replay,
    require_memory,
    require_result,
)
from ..core.recipe import Preprocessed
from ..numerics.arrays import Array
from ..numerics.limits import inverse, residual_squares
from ..preprocess.physical import unscale
from .diagnostics import squared
from .pca import (
    INPUT,
    RENAME,
    PCAModel,
    on_variables,
    projected,
    recipe_of_scores,
    score_table,
    with_components,
)


def fitted(model: xr.Dataset, scores: xr.DataArray | None = None) -> xr.DataArray:
    """center + scores @ loadings, in the units that PCA saw and with no recipe in its attributes.

    The steps that led to those units are `Recipe.parse(model.attrs)`.
    """
    model = with_components(require_result(model, "pca", "scores", "loadings", "center"))
    loadings = Table.of(model["loadings"], "component")
    rows = Table.of(model["scores"] if scores is None else scores, "component")
    rows = match(rows, {"component": loadings.labels()}, "The array of scores").loaded()
    require_memory(8 * rows.values[0].size * loadings.values[0].size, "The reconstruction")
    values = np.tensordot(rows.values, loadings.values, (0, 0))
    values += model["center"].transpose(*loadings.variable_dims).values
    coords = loadings.coords_on(*loadings.variable_dims) | rows.coords_on(*rows.variable_dims)
    dims = (*rows.variable_dims, *loadings.variable_dims)
    return Table(values, dims, coords, model["center"].attrs.get("units")).to_array()


def discarded(model: xr.Dataset) -> xr.DataArray:
    """Each observation's `q` for the components that `model` has now, a selection included."""
    model = with_components(require_result(model, "pca", "scores", "q", "sum_of_squares"))
    scores = model["scores"].transpose(..., "component").values
    return model["q"].copy(data=residual_squares(model["sum_of_squares"].values, scores))


def _made_by_another(scores: xr.DataArray, model: xr.Dataset) -> bool:
    own = recipe_of_scores(model).entries[-1].fingerprint()
    return any(last.fingerprint() != own for last in Recipe.parse(scores.attrs).entries[-1:])


@method
def reconstruct(
    model: xr.Dataset,
    data: xr.DataArray | xr.Dataset | None = None,
    *,
    scaled: bool = False,
) -> xr.DataArray:
    """The data as a PCA describes it: center + T Lᵀ, with missing values filled.

    Parameters
    ----------
    model
        A result of `pca`.
    data
        Raw data, or scores of this model such as `predict` returns; by default the training data.
    scaled
        Keep the scaling that came directly before the PCA, which is otherwise undone.

    Returns
    -------
    xarray.DataArray
        The fitted data. Other steps stay applied, and its recipe lists them.

    Examples
    --------
    >>> hair = specpr.datasets.hair()
    >>> fitted = hair.pr.autoscale().pr.pca(2).pr.reconstruct()
    >>> fitted.sel(sample=1).to_series().round(1).to_dict()
    {'Cu': 9.5, 'Mn': 0.3, 'Cl': 1577.8, 'Br': 22.5, 'I': 4.4}
    """
    recipe = replace(Recipe.parse(require_result(model, "pca").attrs), grid=None)
    scores = None if data is None else as_array(data)
    renamed = [entry.name for entry in recipe.entries[-1:]] == [RENAME.name]
    if scores is not None and (
        len(Recipe.parse(scores.attrs).entries) <= len(recipe.entries)
        if renamed
        else "component" not in scores.coords
    ):
        table = replay(model, scores)
        own = PCAModel.of(model, table)
        values = projected(table, own.center, own.loadings, own.signal_share)[0]
        scores = score_table(table, values, own.components).to_array()
    elif scores is not None and _made_by_another(scores, model):
        raise RecipeError("These are not this model's scores. Pass the raw data.")
    x = fitted(model, scores)
    dim = str(x.dims[0])
    if renamed:
        x, recipe = x.rename({INPUT: "component"}), replace(recipe, entries=recipe.entries[:-1])
    while not scaled and recipe.entries and recipe.entries[-1].effect == "scaling":
        if len(recipe.entries) <= recipe.sound_from:
            raise RecipeError(
                f"The scaling cannot be undone: {recipe.stale}. "
                "Pass scaled=True for the values in the units that PCA saw."
            )
        x, recipe = unscale(x, recipe.entries[-1]), replace(recipe, entries=recipe.entries[:-1])
    return recipe.stamp(x, dim) if recipe != Recipe() else x


@method
def contributions(
    model: xr.Dataset, data: xr.DataArray | xr.Dataset, *, preprocessed: Preprocessed = False
) -> xr.Dataset:
    """Each variable's part in the T² and Q of raw `data`, which they add up to.

    A fault in one variable also raises the contributions of those that it correlates with.

    Parameters
    ----------
    model
        A result of `pca`, `pls` or `plsda`.
    data
        The samples to explain, as measured.
    preprocessed
        As in `predict`.

    Returns
    -------
    xarray.Dataset
        - `residual`: what the components leave of each cell; 0 for a missing one.
        - `q_contribution`: the squared residual.
        - `t2_contribution`: for a PCA, the square of Σ score × loading / √eigenvalue over the
          components. For PLS it is (x - center) × Σ score × rotation / variance, and may be
          negative.

    Examples
    --------
    >>> hair = specpr.datasets.hair()
    >>> parts = hair.pr.autoscale().pr.pca(2).pr.contributions(hair)
    >>> parts.q_contribution.sel(sample=1).to_series().round(3).to_dict()
    {'Cu': 0.014, 'Mn': 0.076, 'Cl': 0.037, 'Br': 0.102, 'I': 0.24}
    """
    table = replay(require_result(model, ("pca", "pls", "plsda")), data, preprocessed)
    require_memory(24 * table.values.size, "The table of contributions")
    table = table.loaded()
    t2, residuals = (_of_pca if kind_of(model) == "pca" else _of_pls)(model, table)
    shape, units = table.values.shape, model["center"].attrs.get("units", table.units)
    variables = {
        "t2_contribution": (table.dims, t2.reshape(shape)),
        "q_contribution": (table.dims, residuals.reshape(shape) ** 2, squared(units)),
        "residual": (table.dims, residuals.reshape(shape), {"units": units}),
    }
    return make_result("contributions", variables, table.coords)


def _of_pca(model: xr.Dataset, table: Table) -> tuple[Array, Array]:
    own = PCAModel.of(model, table)
    scores = projected(table, own.center, own.loadings, own.signal_share)[0]
    residuals = np.nan_to_num(table.rows - own.center - scores @ own.loadings)
    return ((scores * np.sqrt(inverse(own.eigenvalues))) @ own.loadings) ** 2, residuals


def _of_pls(model: xr.Dataset, table: Table) -> tuple[Array, Array]:
    require_result(model, ("pls", "plsda"), "center", "rotations", "x_loadings", "scores")
    centred = table.matrix("contributions")
    if "component" in table.dims:  # the scores of a PCA, which the model calls its input
        table = Table(table.values, (table.dim, INPUT), {INPUT: table.coords["component"]})
    center, rotations, loadings = (
        on_variables(model[name], table) for name in ("center", "rotations", "x_loadings")
    )
    variances = model.get("score_variances", model["scores"].var(table.dim, ddof=1)).values
    centred = centred - center
    scores = centred @ rotations.T
    return centred * ((scores * inverse(variances)) @ rotations), centred - scores @ loadings
