"""Cross-validation, and the tests and searches that are built on it."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ..core import Data, SpecprError, axis, method, require_count
from ..core.parallel import track
from ..numerics.arrays import Array
from ..preprocess.replicates import Groups
from .chain import Chain, Fit, validation_data
from .figures import merit
from .folds import FoldCount, levels_of, make_folds
from .learner import Arrays, Folds, joined
from .prediction import validation_result

_TRAINING_FIGURES = ("recognition_rate", "rmse_calibration", "r2_calibration")


@method
def cross_validate(
    x: Data,
    fit: Fit,
    folds: FoldCount = 5,
    groups: Groups = None,
    *,
    seed: int = 0,
    preprocessed: bool = False,
    dim: str | None = None,
) -> xr.Dataset:
    """Predict each sample by a model that never saw it. `fit` is a function from data to a model.

    Every step in `fit` is learned again in each fold, and data that has been through such a step
    already is refused.

    Parameters
    ----------
    x
        The data, before any step that learns.
    fit
        A function from data to a model.
    folds
        A number of folds, with each class or range of a quantity spread evenly; or "loo" to leave
        out one sample, or one group, at a time.
    groups
        Replicates, which stay together: a coordinate's name, or labels. By default those of the
        model in `fit`, or else samples of one name. False parts even those.
    seed
        Of the shuffling.
    preprocessed
        Accept data that has been through a step that learns, if it learned from other samples.
    dim
        The dimension of the observations; by default `sample`, else `time`.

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
        - `fold`: the fold in which each sample was left out.
        - `recognition_rate`, `rmse_calibration`, `r2_calibration`: the fit of a model of all the
          data.

    Examples
    --------
    >>> def fit(x):
    ...     return x.pr.autoscale().pr.knn("diagnosis", k=1)
    >>> specpr.datasets.thyroid().pr.cross_validate(fit, folds="loo").prediction_rate.item()
    1.0
    """
    chain = Chain.of(fit, x, validation_data(x, dim, preprocessed))
    units = chain.specimens(groups)
    tests = make_folds(chain.target, units, folds, seed)
    return _result(chain, units, tests, chain.held_out(tests, progress="Validating"), {})


def _result(
    chain: Chain,
    units: Array,
    tests: list[Array],
    outputs: Arrays,
    more: dict[str, Any],
    kind: str = "validation",
) -> xr.Dataset:
    order, labels, model = np.concatenate(tests).argsort(), chain.labels(), chain.model.variables
    outputs = {name: values[order] for name, values in outputs.items()}
    more = more | {"fold": ((labels.dim,), Folds(tests, None).owners[order] + 1)}
    for name in filter(model.__contains__, _TRAINING_FIGURES):
        more[name] = (model[name].dims, model[name].values, model[name].attrs)
    n_units = len(np.unique(units))
    return validation_result(chain.fitted, labels, chain.target, outputs, n_units, more, kind)


def _merit(chain: Chain, among: Array, units: Array, folds: FoldCount, seed: int) -> float:
    """How well the rows `among` are predicted from each other."""
    tests = [
        among[rows] for rows in make_folds(chain.target.take(among), units[among], folds, seed)
    ]
    return merit(chain.target.take(np.concatenate(tests)), chain.held_out(tests, among)["choice"])


def _figure(chain: Chain) -> str:
    if chain.target.responses:
        return "rmse over the standard deviation"
    return "rmse" if chain.target.groups is None else "prediction_rate"


@method
def permutation_test(
    x: Data,
    fit: Fit,
    n_permutations: int = 199,
    folds: FoldCount = 5,
    groups: Groups = None,
    *,
    seed: int = 0,
    preprocessed: bool = False,
    dim: str | None = None,
) -> xr.Dataset:
    """`cross_validate`, and the same again with the labels shuffled: could chance do as well?

    Where each of the `groups` has one label, whole groups exchange labels; otherwise labels are
    shuffled within each group.

    Parameters
    ----------
    x
        The data, before any step that learns.
    fit
        A function from data to a model.
    n_permutations
        How often to shuffle.
    folds
        A number of folds, with each class or range of a quantity spread evenly; or "loo" to leave
        out one sample, or one group, at a time.
    groups
        Replicates, which stay together: a coordinate's name, or labels. By default those of the
        model in `fit`, or else samples of one name. False parts even those.
    seed
        Of the shuffling.
    preprocessed
        Accept data that has been through a step that learns, if it learned from other samples.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        All that `cross_validate` returns, and:

        - `permuted`: the prediction rates, or RMSEs, by chance.
        - `p_value`: (1 + the number at least as good as the real one) / (1 + `n_permutations`).

    Examples
    --------
    >>> thyroid = specpr.datasets.thyroid()
    >>> thyroid.pr.permutation_test(lambda x: x.pr.lda("diagnosis"), 99).p_value.item()
    0.01
    """
    count = require_count("n_permutations", n_permutations)
    chain = Chain.of(fit, x, validation_data(x, dim, preprocessed))
    units, levels = chain.specimens(groups), levels_of(chain.target)
    tests = make_folds(chain.target, units, folds, seed)
    outputs = chain.held_out(tests, progress="Validating")
    real = merit(chain.target.take(np.concatenate(tests)), outputs["choice"])
    rng, everyone = np.random.default_rng([seed, 1]), np.arange(len(units))
    by_chance = np.array(
        [
            _merit(chain.relabelled(_donors(levels, units, rng)), everyone, units, folds, seed)
            for _ in track(range(count), count, "Permuting")
        ]
    )
    more = {
        "permuted": (
            ("permutation",),
            np.abs(by_chance),
            {"long_name": f"{_figure(chain)} by chance"},
        ),
        "p_value": ((), (1 + np.sum(by_chance >= real - 1e-12 * abs(real))) / (1 + count)),
    }
    return _result(chain, units, tests, outputs, more, "permutation_test")


def _donors(levels: Array, units: Array, rng: np.random.Generator) -> Array:
    """For each row, the row whose labels it takes."""
    members, sizes = units.argsort(kind="stable"), np.bincount(units)
    starts, donors = np.cumsum(sizes) - sizes, np.empty(len(units), int)
    if (levels != levels[members[starts]][units]).any():
        donors[members] = np.lexsort((rng.random(len(units)), units))
        return donors
    place, giver = members.argsort() - starts[units], rng.permutation(len(sizes))[units]
    return np.asarray(members[starts[giver] + place % sizes[giver]])


@method
def search(
    x: Data,
    fit: Callable[[xr.DataArray, Any], xr.Dataset],
    values: Iterable[Any],
    folds: FoldCount = 5,
    groups: Groups = None,
    *,
    inner_folds: FoldCount = 5,
    seed: int = 0,
    preprocessed: bool = False,
    dim: str | None = None,
) -> xr.Dataset:
    """Choose the parameter of `fit(x, value)` among `values`, and validate the choosing too.

    The top of a curve flatters, since it was picked for being the top. So each outer fold is
    predicted with a value that was chosen on the other samples alone.

    Parameters
    ----------
    x
        The data, before any step that learns.
    fit
        A function from data and one value to a model.
    values
        The candidates.
    folds
        A number of folds, with each class or range of a quantity spread evenly; or "loo" to leave
        out one sample, or one group, at a time.
    groups
        Replicates, which stay together: a coordinate's name, or labels. By default those of the
        model in `fit`, or else samples of one name. False parts even those.
    inner_folds
        The folds that choose the value within each outer fold.
    seed
        Of the shuffling.
    preprocessed
        Accept data that has been through a step that learns, if it learned from other samples.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        All that `cross_validate` returns, from the outer folds, and:

        - `best`: the value that cross-validates best on all the data, the earliest among equals.
        - `curve`: that figure for each `value`.
        - `chosen`: the value with which each sample was predicted.

    Examples
    --------
    >>> thyroid = specpr.datasets.thyroid()
    >>> found = thyroid.pr.search(lambda x, k: x.pr.knn("diagnosis", k), [1, 3, 5])
    >>> found.best.item(), found.prediction_rate.item()
    (1, 1.0)
    """
    candidates = (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
    )
    if not candidates or not callable(fit):
        raise SpecprError("search needs a function fit(x, value) and a list of values to try.")
    table = validation_data(x, dim, preprocessed)
    chains = [Chain.of(partial(_with_value, fit, value), x, table) for value in candidates]
    first = chains[0]
    if not all(first.answers_like(chain) for chain in chains):
        raise SpecprError("fit must model the same samples and classes with every value.")
    units = first.specimens(groups)
    tests, everyone = make_folds(first.target, units, folds, seed), np.arange(len(units))

    def merits(among: Array) -> Array:
        inner = inner_folds
        if not isinstance(inner, str):
            inner = min(require_count("inner_folds", inner, 2), len(np.unique(units[among])))
        return np.array([_merit(chain, among, units, inner, seed) for chain in chains])

    outputs, chosen = [], np.empty(len(units), int)
    for test in track(tests, len(tests), "Searching"):
        chosen[test] = winner = merits(np.setdiff1d(everyone, test)).argmax()
        outputs.append(chains[winner].held_out([test]))
    curve, names = merits(everyone), _storable(candidates)
    more = {
        "best": ((), names[curve.argmax()]),
        "chosen": ((table.dim,), names[chosen]),
        "curve": (("value",), np.abs(curve), {"long_name": _figure(first)}),
    }
    result = _result(chains[curve.argmax()], units, tests, joined(outputs), more, "search")
    return result.assign_coords(axis("value", names))


def _with_value(
    fit: Callable[[xr.DataArray, Any], xr.Dataset], value: Any, x: xr.DataArray
) -> xr.Dataset:
    return fit(x, value)


def _storable(values: list[Any]) -> Array:
    """Numbers as they are, and anything else as text."""
    numeric = all(isinstance(value, int | float | np.number) for value in values)
    return np.array(values if numeric else list(map(str, values)))
