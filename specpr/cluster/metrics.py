"""What each distance asks of its input, checked by label before `numerics.distances` runs."""

from numbers import Real

import numpy as np

from ..core import DataError, SpecprError, Table, listing, require_memory, require_option
from ..numerics.arrays import ROUNDING, Array
from ..numerics.distances import BINARY, DIRECTIONAL, METRICS, whitening

_HIGHEST_P = 20  # higher powers overflow


def require_metric(metric: str, p: float = 2, others: tuple[str, ...] = ()) -> None:
    """Refuse a `metric` that is no distance nor one of `others`, or a `p` that it cannot use."""
    require_option("metric", metric, (*METRICS, *others))
    if metric != "minkowski" and p != 2:
        raise SpecprError(f"p is the exponent of metric='minkowski'; {metric!r} has none.")
    if not isinstance(p, Real) or not (1 <= p <= _HIGHEST_P or p == np.inf):
        raise SpecprError(f"p must be at least 1 and at most {_HIGHEST_P}, or inf, not {p!r}.")


def metric_input(table: Table, metric: str, reference: bool = True) -> Array:
    """The matrix of `table`, refused if `metric` is not defined on it.

    The `reference` is the table whose covariance Mahalanobis uses: the only one, or the second.
    """
    what = f"The {metric} measure"
    matrix = table.matrix(what)
    if metric in BINARY and (other := (matrix != 0) & (matrix != 1)).any():
        raise DataError(
            f"{what} needs values of 0 and 1, but there are others at {table.name_cells(other)}. "
            "Turn the data into bits with .pr.binarize(threshold), or choose another metric."
        )
    if metric in DIRECTIONAL:
        low, high = matrix.min(axis=1), matrix.max(axis=1)
        centred = metric == "correlation"
        flat = high - low <= ROUNDING * np.abs(high) if centred else (low == 0) & (high == 0)
        if flat.any():
            raise DataError(
                f"{what} is undefined for {table.dim} {listing(table.labels()[flat].tolist())}, "
                f"whose values are all {'equal' if centred else 'zero'}. "
                "Leave those out with .drop_sel."
            )
    if metric == "mahalanobis" and reference:
        _require_covariance(table, matrix)
    return matrix


def require_pairs(n_rows: int, n_columns: int, copies: float = 1) -> None:
    """Refuse a pairwise matrix that cannot fit in memory, before it is allocated."""
    require_memory(8 * copies * n_rows * n_columns, f"A matrix of {n_rows:,} × {n_columns:,} pairs")


def _require_covariance(table: Table, matrix: Array) -> None:
    n, width = matrix.shape
    if n <= width:
        cause = f"{width} variables need over {width} observations, and {table.dim!r} has {n}"
    elif (dependent := whitening(matrix)[1]).any():
        cause = f"{table.name_variables(dependent)}: constant, or a combination of the others"
    else:
        return
    raise DataError(
        f"The covariance for the Mahalanobis distance is singular ({cause}). "
        "Leave variables out with .drop_sel, or use the scores of .pr.pca(n_components)."
    )
