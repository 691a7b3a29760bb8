"""Scores of features, and the steps that select or weight features by them."""

from typing import Any, Literal

import numpy as np
import xarray as xr

from ..core import (
    Coord,
    Data,
    DataError,
    LabelError,
    Recipe,
    SpecprError,
    Step,
    Table,
    as_array,
    axis,
    method,
    per_observation,
    require_count,
    require_number,
    require_option,
    unclashed,
)
from ..core.labels import Labels
from ..core.storage import PREFIX
from ..numerics.arrays import Array, moments
from ..preprocess.replicates import Groups
from ..preprocess.scaling import apply_weights
from . import selection_by_pls
from ._kernels import feature_ranking as ranking
from .target import names_responses, read_target

Rule = Literal["variance", "fisher", "probability", "stepwise", "llm", "vip", "intervals"]

GIVEN = {"by": f"{PREFIX}labels", "groups": f"{PREFIX}groups"}
"""The coordinates that carry those arguments, if they came as arrays."""

_BY_PLS = ("vip", "intervals")
_OPTIONS: dict[str, dict[str, Any]] = {
    "variance": {},
    "fisher": {},
    "probability": {"threshold": 0.0, "rare": 0.1},
    "stepwise": {"f_enter": 3.84, "f_remove": 2.71},
    "llm": {},
    "vip": {"threshold": 1.0, "n_components": None},
    "intervals": {"n_intervals": None, "n_components": None},
}
_NAMES = {
    "variance": "variance",
    "fisher": "Fisher ratio",
    "probability": "probability ratio",
    "stepwise": "partial F",
    "llm": "learning-machine weight",
    "vip": "VIP",
    "intervals": "R² of the interval",
}


def _moments(table: Table, what: str) -> tuple[Array, Array]:
    batches = (batch.require_finite(what).values for batch in table.batches())
    _, mean, variance = moments(batches)
    return mean.reshape(-1), variance.reshape(-1)


def _rank(
    table: Table, rule: str, n: int | None, by: str | None, **options: Any
) -> ranking.Ranking:
    what = f"The {_NAMES[rule]}"
    if by is None:
        return ranking.by_size(_moments(table, what)[1])
    if rule in _BY_PLS:
        return selection_by_pls.rank(table, by=by, rule=rule, n=n, **options)
    table, target = read_target(table, by)
    if rule == "stepwise":
        return ranking.stepwise(table.matrix(what), target.y, n, **options)
    if rule == "llm":
        return ranking.stable_weights(table.matrix(what), target.y)
    classes = (table.take(target.y == code) for code in range(len(target.classes)))
    if rule == "fisher":
        means, variances = np.stack([_moments(members, what) for members in classes], axis=1)
        return ranking.by_size(ranking.fisher_ratios(means, variances))
    occurrences = [
        sum(
            np.sum(batch.require_finite(what).values > np.float64(options["threshold"]), axis=0)
            for batch in members.batches()
        )
        for members in classes
    ]
    counts = np.reshape(occurrences, (len(occurrences), -1))
    return ranking.probability_ratios(counts, np.bincount(target.y), options["rare"])


def _learn_selection(
    table: Table, rule: str, n: int | None, in_fold: bool = False, **params: Any
) -> dict[str, Array]:
    if rule in _BY_PLS and not in_fold:  # a fold's model has no intervals to widen
        found, stats = selection_by_pls.rank_with_optimism(table, rule=rule, n=n, **params)
    else:
        found, stats = _rank(table, rule, n, **params), {}
    scores, order, kept = found
    # With shuffled labels no feature may pass. A fold then keeps the best one.
    if in_fold and n is None and not kept:
        order, kept = _rank(table, rule, 1, **params).order, 1
    alike = np.isclose(scores[scores > 0], scores.max(), rtol=1e-9, atol=0)
    if rule == "variance" and alike.all() and len(alike) > (n or 0):
        raise DataError("All variances are equal, as after autoscale. Select before scaling.")
    chosen = order[: kept if rule in _BY_PLS else n or kept]
    if not chosen.size:
        advice = {
            "probability": "A feature occurs where it is above threshold=; choose another.",
            "stepwise": "Lower f_enter, or give n.",
            "vip": "Lower threshold, or give n.",
        }
        raise DataError(f"No feature passes the {rule} rule. {advice.get(rule, 'Give n.')}")
    return {"chosen": np.sort(chosen)} | stats


def _apply_selection(table: Table, chosen: Array, **_: Any) -> Table:
    dims = table.variable_dims
    if len(dims) == 1:
        return table.take(chosen, dims[0]).loaded()
    # Cells of a cube do not form a grid, so they become features that remember where they lay.
    where = dict(zip(dims, np.unravel_index(chosen, table.variable_shape), strict=True))
    places = {
        name: Coord(("feature",), coord.values[tuple(where[d] for d in coord.dims)], coord.attrs)
        for name, coord in table.coords_on(*dims).items()
        if coord.dims
    }
    cells = zip(*(places[dim].values.tolist() for dim in dims), strict=True)
    names = [
        ", ".join(
            f"{dim} {label:.8g}" if isinstance(label, float) else f"{dim} {label}"
            for dim, label in zip(dims, cell, strict=True)
        )
        for cell in cells
    ]
    values = table.values[(slice(None), *where.values())].astype(float)
    return table.with_axis(values, dims, unclashed(places, {"feature"}) | axis("feature", names))


def _learn_weights(table: Table, rule: str, **params: Any) -> dict[str, Array]:
    weights = np.abs(_rank(table, rule, None, **params).scores).reshape(table.variable_shape)
    if not weights.any():
        raise DataError(f"No feature has any {_NAMES[rule]}, so all weights would be 0.")
    return {"scale": np.divide(1, weights, out=np.full(weights.shape, np.inf), where=weights > 0)}


_SELECT = Step("select", "nonlinear", _apply_selection, _learn_selection, selects=True)
_WEIGHT = Step("weight_by", "scaling", apply_weights, _learn_weights, pointwise=True)


def _arguments(
    data: Data,
    rule: str,
    by: Labels | None,
    groups: Groups,
    dim: str | None,
    options: dict[str, float],
) -> tuple[xr.DataArray, dict[str, Any]]:
    """The data with its labels as a coordinate, and the checked parameters of `_rank`."""
    require_option("method", rule, _OPTIONS)
    for name, value in options.items():
        require_option(f"An option of {rule!r}", name, _OPTIONS[rule] or ["(none)"])
        require_number(name, value)
    options = _OPTIONS[rule] | options
    if options.get("f_remove", 0) > options.get("f_enter", 0):
        raise SpecprError("f_remove must not exceed f_enter, or features would leave at once.")
    x = as_array(data)
    table = Table.of(x, dim)
    if len(table) < 2 or not table.variable_dims:
        raise DataError(f"This needs variables, and at least 2 observations along {table.dim!r}.")
    if rule == "variance":
        return x, {"rule": rule, "by": None}
    if by is None:
        needed = "a quantity: name its" if rule in _BY_PLS else "classes: name their"
        raise LabelError(f"The {_NAMES[rule]} needs {needed} coordinate with by=.")
    labels: dict[str, Any] = {"by": by}
    if rule in _BY_PLS:
        labels["groups"] = groups
    else:
        in_fold = Recipe.parse(x.attrs).mark
        read_target(table, by)[1].require_classes(members=1 if in_fold else 2)
    for name, given in labels.items():
        several = name == "by" and rule in _BY_PLS and names_responses(table, given)
        if not (several or given is None or isinstance(given, str | bool)):
            x = x.assign_coords({GIVEN[name]: (table.dim, per_observation(table, given).values)})
            labels[name] = GIVEN[name]
    return x, {"rule": rule} | labels | options


@method
def feature_scores(
    x: Data,
    method: Rule,
    by: Labels | None = None,
    *,
    groups: Groups = None,
    dim: str | None = None,
    **options: float,
) -> xr.DataArray:
    """Each variable's score by a `method` of `select`, on the dimensions of the variables.

    Parameters
    ----------
    x
        The data.
    method
        A method of `select`.
    by
        The classes or the quantity: a coordinate's name or a DataArray.
    groups
        Replicates, which "vip" and "intervals" leave out together.
    dim
        The dimension of the observations; by default `sample`, else `time`.
    **options
        The method's settings, as in `select`.

    Returns
    -------
    xarray.DataArray
        The scores. A feature that the method drops has 0.

    Examples
    --------
    >>> specpr.datasets.thyroid().pr.feature_scores("fisher", "diagnosis").values.round(3)
    array([1.413, 7.032, 1.588, 1.464, 1.152])
    """
    x, params = _arguments(x, method, by, groups, dim, options)
    table = Table.of(x, dim)
    scores = _rank(table, n=1 if method == "intervals" else None, **params).scores.reshape(
        table.variable_shape
    )
    dims, attrs = table.variable_dims, {"long_name": _NAMES[method]}
    attrs |= Recipe.parse(x.attrs).informed_attrs(learns=True)
    return xr.DataArray(scores, table.coords_on(*dims), dims, f"{method}_score", attrs)


@method
def select(
    x: Data,
    method: Rule,
    n: int | None = None,
    by: Labels | None = None,
    *,
    groups: Groups = None,
    dim: str | None = None,
    **options: float,
) -> xr.DataArray:
    """Keep the `n` best variables, in their own order. Cells of a cube come back along `feature`.

    - "variance": the largest variances. It needs no classes `by`.
    - "fisher": (mean1 - mean2)² / (var1 + var2), averaged over the pairs of classes.
    - "probability": log10(p1 / p2), p being how often a value is above `threshold` (0) in a class.
      Features that occur equally often, or in a share below `rare` (0.1) of both, are dropped.
    - "stepwise": features enter while their partial F on Wilks' lambda is at least `f_enter` (3.84)
      and leave below `f_remove` (2.71), up to one for every three samples. Collinear ones stay out.
    - "llm": the learning machine is trained from all +1 and from all -1, and features whose weights
      differ in sign are dropped, until none does.

    - "vip", for a quantity `by`: the variables whose VIP in a `pls` model is at least `threshold`
      (1). `n_components` is that model's, and is by default chosen as `pls` does.
    - "intervals", for a quantity: the axis is cut into `n_intervals` (20), and the one that lowers
      the validated error of `pls` most is added, while its square falls by 5 %. `n` counts
      intervals.

    Parameters
    ----------
    x
        The data.
    method
        One of the above.
    n
        How many to keep. All methods but "variance" and "fisher" stop by themselves without it.
    by
        The classes or the quantity: a coordinate's name or a DataArray.
    groups
        Replicates, which "vip" and "intervals" leave out together.
    dim
        The dimension of the observations; by default `sample`, else `time`.
    **options
        The method's settings, which are named above with their defaults.

    Returns
    -------
    xarray.DataArray
        The variables that are kept, with this step added to the recipe. "vip" and "intervals" also
        record by how much a later `pls` must widen its intervals.

    Examples
    --------
    >>> specpr.datasets.thyroid().pr.select("fisher", 2, by="diagnosis").feature.values.tolist()
    ['v2', 'v3']
    """
    x, params = _arguments(x, method, by, groups, dim, options)
    if n is not None or method in ("variance", "fisher"):
        n = require_count("n", n, 1, int(np.prod(Table.of(x, dim).variable_shape)))
    if Recipe.parse(x.attrs).mark:
        params["in_fold"] = True
    return _SELECT.run(x, dim, n=n, **params).drop_vars(GIVEN.values(), errors="ignore")


@method
def weight_by(
    x: Data,
    method: Rule,
    by: Labels | None = None,
    *,
    groups: Groups = None,
    dim: str | None = None,
    **options: float,
) -> xr.DataArray:
    """Multiply each variable by the size of its score by a `method` of `select`.

    Parameters
    ----------
    x
        The data.
    method
        A method of `select`.
    by
        The classes or the quantity: a coordinate's name or a DataArray.
    groups
        Replicates, which "vip" and "intervals" leave out together.
    dim
        The dimension of the observations; by default `sample`, else `time`.
    **options
        The method's settings, as in `select`.

    Returns
    -------
    xarray.DataArray
        The new values under the same labels, with this step added to the recipe.

    Examples
    --------
    >>> specpr.datasets.thyroid().pr.weight_by("fisher", "diagnosis")[0].values.round(2)
    array([-1.85,  5.63,  1.24, -1.02, -0.7 ])
    """
    x, params = _arguments(x, method, by, groups, dim, options)
    return _WEIGHT.run(x, dim, **params).drop_vars(GIVEN.values(), errors="ignore")
