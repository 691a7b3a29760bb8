"""The principal components of a table: in memory or not, complete or not, by count or by rule."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Literal

import numpy as np

from ..core import (
    DataError,
    LabelError,
    SpecprError,
    Table,
    listing,
    require_count,
    require_memory,
)
from ..numerics.arrays import Array
from ..numerics.strips import Strips, spooled
from ..numerics.svd import Axes, NotFiniteError, principal_axes
from ._kernels import component_rules as rules
from ._kernels.imputation import fill, filling_count, signal_shares

Rule = Literal["kaiser", "scree", "indicator", "f_test", "cross_validation"]
Components = int | float | Rule | None


def longer_side(table: Table) -> int:
    """The longer side of the centred matrix, which has lost one row's freedom."""
    return max(len(table) - 1, table.values.size // len(table))


def _n_varying(table: Table) -> int:
    origin, varies = None, np.zeros(table.variable_shape, bool)
    for batch in table.batches():
        origin = batch.values[0] if origin is None else origin
        varies |= (batch.values != origin).any(axis=0)
    return int(varies.sum())


def validation_errors(table: Table) -> Array:
    """The cross-validated squared error with 0, 1, ... components."""
    if len(table) < 4:
        raise DataError(f"Cross-validation needs at least 4 observations along {table.dim!r}.")
    return rules.press(table.matrix("Cross-validation of the components"))


def above_rounding(squares: Array) -> Array:
    """The eigenvalues that the tests of noise may use.

    A constant or copied variable adds an eigenvalue of 0, which is left out. If most are 0, the
    data has no noise, and they are kept.
    """
    real: Array = squares[squares > 0]
    return real if 2 * len(real) > len(squares) else squares


# Each takes all squared singular values and the complete table.
RULES: dict[str, Callable[[Array, Table], int]] = {
    "kaiser": lambda squares, table: rules.by_kaiser(squares, _n_varying(table)),
    "scree": lambda squares, table: rules.by_scree(squares),
    "indicator": lambda squares, table: rules.by_indicator(
        above_rounding(squares), longer_side(table)
    ),
    "f_test": lambda squares, table: rules.by_f_test(above_rounding(squares), longer_side(table)),
    "cross_validation": lambda squares, table: rules.by_press(validation_errors(table)),
}


@dataclass(frozen=True)
class Decomposition:
    """`axes`, each component's part in filling a missing cell, and the cells filled in each row."""

    axes: Axes
    signal_shares: Array
    n_missing: Array


def decompose(table: Table, n_components: Components) -> Decomposition:
    """The components of `table` that `n_components` asks for."""
    count = _checked_count(table, n_components)
    try:
        with strips_of(table) as strips:
            axes = _axes(strips, table, n_components, count)
        return Decomposition(axes, signal_shares(axes), np.zeros(len(table), int))
    except NotFiniteError:
        filled, missing, shares = completed(table, count)
    axes = _axes(Strips(filled.matrix()), filled, n_components, count)
    shares = np.append(shares, np.zeros(len(axes.loadings)))[: len(axes.loadings)]
    # A filled cell is no measurement, so it has no residual.
    gaps = np.flatnonzero(missing.any(axis=1))
    residuals = filled.matrix()[gaps] - axes.center - axes.scores[gaps] @ axes.loadings
    squares = axes.squares.copy()
    squares[gaps] -= np.square(residuals * missing[gaps]).sum(axis=1)
    return Decomposition(replace(axes, squares=squares), shares, missing.sum(axis=1))


def completed(table: Table, count: int | None = None) -> tuple[Table, Array, Array]:
    """`table` with its missing cells fitted, where those are, and the shares that fitted them."""
    table = table.loaded("PCA with missing values").require_finite("pca", allow_missing=True)
    matrix = table.values.reshape(len(table), -1)
    missing = np.isnan(matrix)
    if not missing.any():
        raise DataError("The values are too large to be squared. Divide them by a constant.")
    require_observed(table, missing)
    if (sparse := (~missing).sum(axis=0) < 2).any():
        raise DataError(
            f"There are fewer than 2 values at {table.name_variables(sparse)}. "
            "Leave those variables out with .dropna or .drop_sel."
        )
    # With every component, any value would fit a gap.
    if count is None or count >= min(len(matrix) - 1, matrix.shape[1]):
        count = filling_count(matrix)
    filled, shares, settled = fill(matrix, count)
    if not settled:
        raise DataError(
            f"{count} components do not determine the missing values at "
            f"{table.name_cells(missing)}. Ask for fewer, or leave those out with .dropna."
        )
    return table.with_values(filled.reshape(table.values.shape)), missing, shares


def require_observed(table: Table, missing: Array) -> None:
    """Refuse observations of which every value is missing."""
    if (empty := missing.all(axis=1)).any():
        raise DataError(
            f"Every value of {table.dim} {listing(table.labels()[empty].tolist())} is missing. "
            f"Leave it out with .dropna({table.dim!r}, how='all')."
        )


@contextmanager
def strips_of(table: Table) -> Iterator[Strips]:
    """The unfolded table. A dask array is computed once, chunk by chunk, into a temporary file."""
    shape = (len(table), table.values.size // len(table))
    require_memory(24 * min(shape) ** 2, "PCA's matrix of cross products")
    if not table.lazy:
        yield Strips(table.values.reshape(shape))
        return
    folder = tempfile.gettempdir()
    if table.values.nbytes > shutil.disk_usage(folder).free:
        raise DataError(
            f"PCA of this dask array needs {table.values.nbytes / 1e9:.1f} GB of free space in "
            f"{folder}. Set TMPDIR to a larger disk, or select or bin the data first."
        )
    batches = (batch.values.reshape(len(batch), -1) for batch in table.batches())
    with spooled(batches, shape, table.values.dtype) as strips:
        yield strips


def require_unfoldable(table: Table) -> None:
    """Refuse a table that has no components, or whose dimensions would clash with them."""
    if "component" in table.dims:
        raise LabelError(
            "The data has a 'component' dimension already. To keep fewer components use "
            ".sel(component=...); to analyse scores, .rename(component='feature') first."
        )
    if len(table) < 2 or not table.variable_dims:
        raise DataError(
            f"This needs at least 2 observations along {table.dim!r} and a dimension of variables; "
            f"the data has {dict(zip(table.dims, table.values.shape, strict=True))}. "
            "For one run, select it with .sel(sample=name) or pass dim='time'."
        )


def _checked_count(table: Table, n_components: Components) -> int | None:
    """The number of components, if it is given as one."""
    require_unfoldable(table)
    n_variables = table.values.size // len(table)
    most = min(len(table) - 1, n_variables)
    count = None
    if isinstance(n_components, Integral):
        count = require_count("n_components", n_components, 1, most)
    elif not (
        n_components is None
        or (isinstance(n_components, str) and n_components in RULES)
        or (isinstance(n_components, Real) and 0 < float(n_components) < 1)
    ):
        raise SpecprError(
            f"n_components must be a whole number, a share of variance between 0 and 1, or one of "
            f"{listing(RULES)}, not {n_components!r}."
        )
    if count or n_components is None:
        _require_room(table, count or most)
    return count


def _require_room(table: Table, count: int) -> None:
    n_cells = count * (len(table) + table.values.size // len(table))
    require_memory(8 * n_cells, f"Ask for fewer components: a model with {count} of them")


def _axes(strips: Strips, table: Table, n_components: Components, count: int | None) -> Axes:
    def by_rule(values: Array) -> int:
        if n_components is None or not values.any():
            chosen = int(np.count_nonzero(values))
        elif isinstance(n_components, str):
            chosen = RULES[n_components](values**2, table)
        else:
            chosen = rules.by_share(values**2, n_components)
        _require_room(table, chosen)
        return max(chosen, 1)

    axes = principal_axes(strips, count or by_rule)
    if not axes.singular_values.any():
        raise DataError(f"Every variable is constant along {table.dim!r}: there are no components.")
    return axes
