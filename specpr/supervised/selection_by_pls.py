"""The rules of `select` that rest on a PLS model: "vip" and "intervals"."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core import DataError, LabelError, Table, listing, per_observation, require_count
from ..core.labels import plain
from ..numerics.arrays import Array
from ..preprocess.replicates import Groups
from ._kernels import pls_selection
from ._kernels.feature_ranking import Ranking
from .pls_responses import response_matrix
from .target import Target, read_target

_INTERVALS = 20
_FEWEST_SPECIMENS = 4  # for folds within folds
_RULES: dict[str, Callable[..., Ranking]] = {
    "vip": pls_selection.by_vip,
    "intervals": pls_selection.by_intervals,
}
_IN_FOLDS: dict[str, Callable[..., tuple[Array, list[Ranking]]]] = {
    "vip": pls_selection.by_vip_in_folds,
    "intervals": pls_selection.by_intervals_in_folds,
}


def _read(table: Table, by: str | list[str], groups: Groups) -> tuple[Table, Target]:
    """Text is taken for classes, and numbers for a quantity."""
    is_text = isinstance(by, str) and plain(per_observation(table, by).values).dtype.kind == "U"
    table, target = read_target(table, by, not is_text, groups)
    if is_text:
        target.require_classes(members=1)
    if target.n_specimens < _FEWEST_SPECIMENS:
        raise DataError(
            f"Selection by PLS needs {_FEWEST_SPECIMENS} independent samples, and there are "
            f"{target.n_specimens}. If samples of one name are not replicates, pass groups=False."
        )
    return table, target


def _intervals(table: Table, count: int | None) -> list[Array]:
    """Neighbours along the one axis, or along the first of several, as positions when unfolded."""
    if not table.variable_dims or table.labels(table.dims[1]).dtype.kind not in "fiu":
        raise LabelError(
            f"Intervals need an axis of numbers, which {listing(table.variable_dims)} is not. "
            'Select named features with "vip".'
        )
    labels = table.labels(table.dims[1])
    count = min(_INTERVALS, len(labels)) if count is None else count
    count = require_count("n_intervals", count, 1, len(labels))
    positions = np.arange(np.prod(table.variable_shape)).reshape(len(labels), -1)
    return [part.ravel() for part in np.array_split(positions[labels.argsort()], count)]


def _arguments(
    table: Table,
    by: str | list[str],
    groups: Groups,
    rule: str,
    n: int | None,
    n_components: int | None,
    threshold: float = 1,
    n_intervals: int | None = None,
) -> tuple[Target, tuple[Any, ...]]:
    """The answers, and the checked arguments of the rule's kernel."""
    table, target = _read(table, by, groups)
    matrix, responses = table.matrix("Selection by PLS"), response_matrix(target)[0]
    if n_components is not None:
        require_count("n_components", n_components, 1, min(len(matrix) - 1, matrix.shape[1]))
    data = matrix, responses, target.specimens, n_components
    if rule == "vip":
        return target, (*data, threshold, n)
    intervals = _intervals(table, n_intervals)
    n = n and require_count("n, the number of intervals to keep,", n, 1, len(intervals))
    return target, (*data, intervals, n)


def rank(table: Table, **params: Any) -> Ranking:
    """The ranking by a `rule`. Its `kept` allows for `n` already."""
    return _RULES[params["rule"]](*_arguments(table, **params)[1])


def rank_with_optimism(table: Table, **params: Any) -> tuple[Ranking, dict[str, Array]]:
    """`rank`, and the factor by which its choice flatters the folds within a later `pls`."""
    target, arguments = _arguments(table, **params)
    if target.groups is not None:
        return _RULES[params["rule"]](*arguments), {}
    training, rankings = _IN_FOLDS[params["rule"]](*arguments)
    chosen = [each.order[: each.kept or 1] for each in rankings]
    matrix, responses, specimens = arguments[:3]
    factor = pls_selection.optimism(matrix, responses, specimens, training, chosen)
    return rankings[-1], {"optimism": np.array(factor)}
