"""Common factor analysis, and the rotation of its factors or of principal components."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import xarray as xr

from ..core import (
    Coords,
    DataError,
    Recipe,
    SpecprError,
    Step,
    Table,
    Variables,
    axis,
    kind_of,
    make_result,
    method,
    predicts,
    replay,
    require_count,
    require_option,
    require_result,
    unclashed,
)
from ..core.recipe import Entry, Grid, Preprocessed
from ..core.table import coords_of
from ..numerics.arrays import ROUNDING, Array, moments
from ..numerics.svd import principal_axes, signs, svd
from ._kernels import common_factors
from ._kernels.common_factors import ROTATIONS, Rotation
from .decomposition import decompose, require_unfoldable
from .diagnostics import diagnostics, new_limits, squared
from .pca import (
    PCAModel,
    as_input,
    carrying,
    numbered,
    recipe_of_scores,
    score_table,
    with_components,
)

Extraction = Literal["ml", "principal"]


@dataclass(frozen=True)
class _Factors:
    """With z = (x - center) / scale: scores = z @ weights.T, and z ≈ scores @ loadings."""

    center: Array
    scale: Array
    loadings: Array
    weights: Array
    covariance: Array  # of the training scores

    @classmethod
    def of_components(cls, center: Array, loadings: Array, eigenvalues: Array) -> "_Factors":
        if not eigenvalues.all():
            raise DataError("A component without variance cannot be rotated. Keep fewer.")
        spread = np.sqrt(eigenvalues)[:, None]
        return cls(center, np.ones(1), loadings * spread, loadings / spread, np.eye(len(spread)))

    def rotation(self, name: str, normalize: bool) -> Array:
        """The matrix that leads to rotated loadings, the strongest factor first."""
        lengths = np.linalg.norm(self.loadings, axis=0)
        live = lengths > 1e-10 * lengths.max()
        divisor = lengths[live] if normalize else lengths.max()
        matrix = ROTATIONS[name](self.loadings[:, live] / divisor)
        rotated = matrix @ self.loadings
        order = np.argsort(-np.square(rotated).sum(axis=1), kind="stable")
        ordered: Array = (matrix * signs(rotated)[:, None])[order]
        return ordered

    def turned(self, matrix: Array) -> "_Factors":
        back = np.linalg.inv(matrix)
        return replace(
            self,
            loadings=matrix @ self.loadings,
            weights=back.T @ self.weights,
            covariance=back.T @ self.covariance @ back,
        )

    def scores_and_q(self, table: Table) -> tuple[Array, Array]:
        scores, q = [], []
        for batch in table.batches():
            z = (batch.matrix("Factor analysis") - self.center) / self.scale
            scores.append(z @ self.weights.T)
            q.append(np.square(z - scores[-1] @ self.loadings).sum(axis=1))
        return np.concatenate(scores), np.concatenate(q)

    def t2(self, scores: Array) -> Array:
        t2: Array = np.vecdot(scores @ np.linalg.pinv(self.covariance), scores)
        return t2


def _fit(table: Table, n_factors: int | None, method: str) -> tuple[_Factors, Array, bool]:
    """The factors, each variable's specific variance, and whether the search converged."""
    require_unfoldable(table)
    matrix = table.matrix("factor_analysis")
    _, center, variance = moments([matrix])
    if (constant := np.sqrt(variance) <= ROUNDING * abs(center)).any():
        raise DataError(
            f"Factor analysis needs correlations, but {table.name_variables(constant)} is "
            "constant. Leave it out with .drop_sel."
        )
    z = (matrix - center) / np.sqrt(variance)
    _, values, rows = svd(z / np.sqrt(len(z) - 1))
    root, p = (values[:, None] * rows)[values > 0], len(center)
    # More factors would have more parameters than there are correlations.
    identified = int((2 * p + 1 - np.sqrt(8 * p + 1)) / 2 + 1e-9)
    most = len(root) if method == "principal" else min(identified, len(root) - 1)
    n = max(min(int((values > 1 + 1e-12).sum()), most), 1) if n_factors is None else n_factors
    if require_count("n_factors", n) > most:
        raise DataError(
            f"{p} variables and {len(z)} observations determine at most {most} factors by "
            f"method={method!r}, not {n}. Ask for fewer"
            + ", or use 'principal'."
            * (method == "ml")
        )
    if method == "principal":
        loadings, weights, converged = root[:n], rows[:n] / values[:n, None], True
        specific = np.maximum(1 - np.square(loadings).sum(axis=0), 0)
    else:
        loadings, specific, converged = common_factors.maximum_likelihood(root, n)
        if not loadings[-1].any():
            raise DataError(f"The correlations support fewer than {n} factors. Ask for fewer.")
        loadings *= signs(loadings)[:, None]
        weights = common_factors.regression_weights(loadings, specific)
    spread = root @ weights.T
    factors = _Factors(center, np.sqrt(variance), loadings, weights, spread.T @ spread)
    return factors, specific, converged


def _learn(table: Table, n_factors: int | None, method: str) -> dict[str, Array]:
    return vars(_fit(table, n_factors, method)[0])


def _learn_rotated(
    table: Table, source: str, options: dict[str, Any], kept: list[int] | None, **rotation: Any
) -> dict[str, Array]:
    chosen = slice(None) if kept is None else np.array(kept) - 1
    if source == "pca":
        axes = decompose(table, **options).axes
        eigenvalues = axes.singular_values[chosen] ** 2 / (len(table) - 1)
        factors = _Factors.of_components(axes.center, axes.loadings[chosen], eigenvalues)
    else:
        factors = _fit(table, **options)[0]
    return vars(factors.turned(factors.rotation(rotation["method"], rotation["normalize"])))


def _apply(table: Table, center: Array, scale: Array, weights: Array, **_: Any) -> Table:
    scores = (table.values.reshape(len(table), -1) - center) / scale @ weights.T
    return score_table(table, scores, numbered(len(weights))).with_units("1")


_FACTORS = Step("factor_analysis", "nonlinear", _apply, _learn)
# A rotation replaces the step that it rotates in the recipe, because it needs that step's loadings.
_ROTATED = Step("rotate", "nonlinear", _apply, _learn_rotated)


@method
def factor_analysis(
    x: xr.DataArray,
    n_factors: int | None = None,
    *,
    method: Extraction = "ml",
    rotation: Rotation | None = None,
    dim: str | None = None,
) -> xr.Dataset:
    """Common factors of the correlation matrix: R = L Lᵀ + diag(specific variances).

    Parameters
    ----------
    x
        The data.
    n_factors
        By default one for each eigenvalue of R above 1.
    method
        "ml" (maximum likelihood) or "principal" (the leading principal components).
    rotation
        A method of `rotate`; by default none.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        - `loadings`: L; after an oblique rotation, the pattern.
        - `scores`: regression estimates of the factors, which carry the recipe.
        - `communalities`: the part of each variable's variance that the factors share.
        - `explained_variance`: each factor's part of the summed communalities.
        - `factor_correlation`: on `(component, component2)`; the identity unless the rotation is
          oblique.
        - `t2_limit_new`, `q_limit_new`: the limits at 1 % by which `predict` finds outliers.
        - `specific_variances`: each variable's own share of its variance, 1 less its communality.
        - `heywood`: marks a variable whose specific variance has run to 0, so that a factor merely
          copies it. There are too many factors or too few observations.
        - `converged`: whether the search reached a maximum.

    Examples
    --------
    >>> factors = specpr.datasets.hair().pr.factor_analysis(2, method="principal")
    >>> factors.communalities.values.round(2)
    array([0.92, 0.81, 0.93, 0.94, 0.93])
    """
    require_option("method", method, get_args(Extraction))
    require_option("rotation", rotation, (None, *ROTATIONS))
    x = as_input(x, dim)
    table, recipe = Table.of(x, dim).loaded("factor_analysis"), Recipe.of(x)
    factors, specific, converged = _fit(table, n_factors, method)
    params = {"n_factors": n_factors, "method": method}
    entry = Entry(_FACTORS.name, _FACTORS.effect, True, params, vars(factors), Grid.of(table))
    values, q = factors.scores_and_q(table)
    components = numbered(len(factors.loadings))
    scores = score_table(table, values, components).with_units("1")
    fitted = principal_axes(values @ np.linalg.qr(factors.loadings.T).R.T)
    eigenvalues = fitted.singular_values**2 / (len(table) - 1)
    new = new_limits(fitted.scores, eigenvalues, fitted.squares + q, 0.01, scaled=True)
    dims, shape = table.variable_dims, table.variable_shape
    stuck = np.zeros(shape, bool)
    if method == "ml":
        stuck = common_factors.heywood(factors.loadings, specific).reshape(shape)
    variables = {
        "scores": carrying(recipe.then(entry), scores),
        **_structure(factors, np.eye(len(factors.loadings)), dims, shape, None),
        "specific_variances": (dims, specific.reshape(shape)),
        "heywood": (dims, stuck),
        "converged": ((), converged),
        "t2_limit_new": ((), new[0]),
        "q_limit_new": ((), new[1]),
    }
    coords = unclashed(table.coords, {"component", "component2"}) | _axes(len(factors.loadings))
    result = make_result("factor_analysis", variables, coords, recipe.for_model(table))
    return result if rotation is None else rotate(result, rotation)


def _axes(count: int) -> Coords:
    return numbered(count) | axis("component2", np.arange(1, count + 1))


def _structure(
    factors: _Factors,
    correlation: Array,
    dims: tuple[str, ...],
    shape: tuple[int, ...],
    units: str | None,
) -> Variables:
    shares = factors.loadings * (correlation @ factors.loadings)
    return {
        "loadings": (("component", *dims), factors.loadings.reshape(-1, *shape), {"units": units}),
        "communalities": (dims, shares.sum(axis=0).reshape(shape), squared(units)),
        "explained_variance": ("component", shares.sum(axis=1), squared(units)),
        "factor_correlation": (("component", "component2"), correlation),
    }


@method
def rotate(
    result: xr.Dataset, method: Rotation = "varimax", *, normalize: bool = True
) -> xr.Dataset:
    """Rotate common factors or principal components, so that each variable loads on few of them.

    Principal components enter as loading × √eigenvalue. The product of scores and loadings stays as
    it was.

    Parameters
    ----------
    result
        A result of `factor_analysis` or `pca`.
    method
        "varimax", which keeps the factors uncorrelated, or the oblique "promax" (power 4) or
        "oblimin" (γ = 0).
    normalize
        Give every variable the same say (Kaiser). Turn it off where many variables are only noise.

    Returns
    -------
    xarray.Dataset
        - `loadings`: L; after an oblique rotation, the pattern.
        - `scores`: regression estimates of the factors, which carry the recipe.
        - `communalities`: the part of each variable's variance that the factors share.
        - `explained_variance`: each factor's part of the summed communalities.
        - `factor_correlation`: on `(component, component2)`; the identity unless the rotation is
          oblique.
        - `t2_limit_new`, `q_limit_new`: the limits at 1 % by which `predict` finds outliers.
        - `specific_variances`, `heywood`, `converged`: kept from `factor_analysis`.

    References
    ----------
    Kaiser, Psychometrika 23 (1958) 187.

    Hendrickson and White, Br. J. Stat. Psychol. 17 (1964) 65.

    Examples
    --------
    >>> rotated = specpr.datasets.hair().pr.autoscale().pr.pca(2).pr.rotate("varimax")
    >>> abs(rotated.loadings).idxmax("component").values.astype(int)
    array([1, 1, 1, 2, 1])
    """
    require_option("method", method, ROTATIONS)
    result = with_components(require_result(result, ("pca", "factor_analysis"), "scores"))
    recipe, before = recipe_of_scores(result), Table.of(result["scores"], "component")
    source, values = recipe.entries[-1], before.values.T
    if source.name == _ROTATED.name:
        raise SpecprError("These factors are rotated already. Rotate the result they came from.")
    grid = source.grid
    dims, shape = tuple(grid.axes), tuple(map(len, grid.axes.values()))
    labels = {name: c for dim in dims for name, c in axis(dim, grid.axes[dim]).items()}
    count, kept = len(before), before.labels().tolist()
    others: Variables
    if kind_of(result) == "pca":
        model = PCAModel.of(result, Table(np.empty((0, *shape)), (grid.dim, *dims), labels))
        factors = _Factors.of_components(model.center, model.loadings, model.eigenvalues)
        values, units, new = values / np.sqrt(model.eigenvalues), grid.units, model.new_limits()
        others = {"t2_limit_new": ((), new[0]), "q_limit_new": ((), new[1], squared(units))}
    else:
        factors, units = _Factors(**source.stats), None
        names = ("specific_variances", "heywood", "converged", "t2_limit_new", "q_limit_new")
        require_result(result, "factor_analysis", *names)
        others = {name: (result[name].dims, result[name].values) for name in names}
    whole = kept == list(range(1, len(source.stats["loadings"]) + 1))
    coords = coords_of(result)
    unchanged = all(d in coords and np.array_equal(coords[d].values, grid.axes[d]) for d in dims)
    if not unchanged or not (whole or kind_of(result) == "pca"):
        raise SpecprError("A rotation needs the whole result. Rotate first, then select.")
    matrix = factors.rotation(method, normalize)
    back, factors = np.linalg.inv(matrix), factors.turned(matrix)
    params = {"source": source.name, "options": source.params, "kept": None if whole else kept}
    params |= {"method": method, "normalize": bool(normalize)}
    entry = Entry(_ROTATED.name, _ROTATED.effect, True, params, vars(factors), grid)
    coords = {n: c for n, c in coords.items() if "component" not in c.dims} | _axes(count)
    scores = score_table(Table(values, before.dims[::-1], coords), values @ back, numbered(count))
    recipe = replace(recipe, entries=(*recipe.entries[:-1], entry))
    correlation = np.eye(count) if method == "varimax" else back.T @ back
    variables = {
        "scores": carrying(recipe, scores.with_units("1")),
        **_structure(factors, correlation, dims, shape, units),
        **others,
    }
    attrs = Recipe.parse(result.attrs).attrs() | {"rotation": method}
    return make_result("factor_analysis", variables, coords, attrs)


@predicts("factor_analysis")
def _predict(
    result: xr.Dataset, data: xr.DataArray | xr.Dataset, preprocessed: Preprocessed = False
) -> xr.Dataset:
    require_result(result, "factor_analysis", "scores", "t2_limit_new", "q_limit_new")
    table, recipe = replay(result, data, preprocessed), recipe_of_scores(result)
    factors = _Factors(**recipe.entries[-1].stats)
    values, q = factors.scores_and_q(table)
    kept = with_components(result)["component"].values
    scores = score_table(table, values[:, kept - 1], axis("component", kept)).with_units("1")
    limit = float(result["t2_limit_new"]), float(result["q_limit_new"])
    units = result["loadings"].attrs.get("units") if "loadings" in result else None
    variables = {
        "scores": carrying(recipe, scores),
        **diagnostics(table.dim, factors.t2(values), q, limit, units),
    }
    return make_result("factor_prediction", variables, scores.coords)
