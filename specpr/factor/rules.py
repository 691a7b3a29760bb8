"""The rules for the number of principal components, side by side."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import numpy as np
import xarray as xr

from ..core import DataError, SpecprError, Table, axis, kind_of, make_result, method, require_option
from ..core.dims import SPECTRAL
from ..numerics.arrays import Array
from ..numerics.rank import count_factors
from ..numerics.svd import NotFiniteError, singular_values
from ..preprocess.runs import Runs
from ._kernels import component_rules as numerics
from .decomposition import (
    RULES,
    Rule,
    above_rounding,
    completed,
    longer_side,
    require_unfoldable,
    strips_of,
    validation_errors,
)
from .diagnostics import squared
from .pca import numbered

AnyRule = Rule | Literal["share", "detector"]


def _is_run(table: Table) -> bool:
    return table.dims in [("time", dim) for dim in SPECTRAL]


def _compounds(x: xr.DataArray, table: Table) -> int:
    if not _is_run(table):
        raise SpecprError("The rule 'detector' needs one run, on time and wavelength.")
    runs = Runs.of(x, "The rule 'detector'")
    return count_factors(runs.table.loaded().values[0], runs.per_au)


@method
def component_rules(
    x: xr.DataArray,
    rules: AnyRule | Sequence[AnyRule] | None = None,
    *,
    share: float = 0.9,
    dim: str | None = None,
) -> xr.Dataset:
    """How many principal components each rule keeps, as `n_components` along `rule`.

    - "share": the fewest that hold `share` of the variance.
    - "kaiser": those whose eigenvalue is above 1, or above the mean variance if not autoscaled.
    - "scree": those before the elbow, the point farthest below the chord of the scree plot.
    - "indicator", "f_test": Malinowski's minimum of IND, and his F test at 5 %.
    - "cross_validation": the least error in predicting left-out cells.
    - "detector", for one peak cluster: the compounds above a real detector's noise and artefacts.

    Parameters
    ----------
    x
        The data.
    rules
        The rules to apply; by default all that suit the data.
    share
        The share of the variance for the rule "share".
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        A value that a rule does not define is NaN.

        - `n_components`: the count of each `rule`, which may be 0.
        - `eigenvalues`, `explained_variance_ratio`, `cumulative_variance_ratio`: each component's
          variance, its share of the total, and the running sum of the shares.
        - `indicator`, `f_test_p`: Malinowski's IND, and the p-value of his F test.
        - `q2`: the share of the variance that cross-validation predicts, 1 - PRESS / PRESS of the
          mean.

    Examples
    --------
    >>> table = specpr.datasets.hair().pr.autoscale().pr.component_rules()
    >>> table.n_components.sel(rule=["share", "kaiser", "scree"]).values
    array([2, 2, 2])
    """
    if kind_of(x) == "pca":
        raise SpecprError("component_rules takes the data, not its PCA: x.pr.component_rules().")
    if not (isinstance(share, float) and 0 < share < 1):
        raise SpecprError(f"share must lie between 0 and 1, such as 0.9, not {share!r}.")
    table = Table.of(x, dim)
    require_unfoldable(table)
    counts: dict[str, int] = {}
    names: list[str]
    if rules is None:
        with suppress(SpecprError):  # it applies only to a complete run in additive units
            counts["detector"] = _compounds(x, table)
        usable = (rule for rule in RULES if rule != "cross_validation" or len(table) > 3)
        names = ["share", *usable, *counts]
    else:
        names = [rules] if isinstance(rules, str) else list(rules)
    for rule in names:
        require_option("Each rule", rule, ["share", *RULES, "detector"])
    if "detector" in names and not counts:
        counts["detector"] = _compounds(x, table)
    if "cross_validation" in names:
        table = table.loaded("Leave 'cross_validation' out of rules=: it")
    try:
        with strips_of(table) as strips:
            squares = singular_values(strips, center=True) ** 2
    except NotFiniteError:
        table = completed(table)[0]
        squares = singular_values(table.matrix(), center=True) ** 2
    if not squares.any():
        raise DataError(f"Every variable is constant along {table.dim!r}: there are no components.")

    def padded(values: Array) -> tuple[str, Array]:
        return "component", np.append(values, np.full(len(squares) - len(values), np.nan))

    counts["share"] = numerics.by_share(squares, share)
    evidence = {
        "eigenvalues": ("component", squares / (len(table) - 1), squared(table.units)),
        "explained_variance_ratio": ("component", squares / squares.sum()),
        "cumulative_variance_ratio": ("component", np.cumsum(squares) / squares.sum()),
        "indicator": padded(numerics.indicator(above_rounding(squares), longer_side(table))),
        "f_test_p": padded(numerics.f_test(above_rounding(squares), longer_side(table))),
    }
    if "cross_validation" in names:
        errors = validation_errors(table)
        counts["cross_validation"] = numerics.by_press(errors)
        evidence["q2"] = padded(1 - errors[1:] / errors[0])
    chosen = [counts[rule] if rule in counts else RULES[rule](squares, table) for rule in names]
    coords = table.coords_on() | numbered(len(squares)) | axis("rule", names)
    variables = {"n_components": ("rule", np.array(chosen, int)), **evidence}
    return make_result("component_rules", variables, coords, {"share": share})
