"""The distances that clustering works on: computed from data, or given as a matrix."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
import xarray as xr

from ..core import Data, DataError, LabelError, SpecprError, Table, as_array, listing, match
from ..numerics.arrays import Array, row_blocks
from ..numerics.distances import Block, Metric, distance_block
from ._kernels.linkage import inner_products
from .metrics import metric_input, require_metric, require_pairs
from .pairs import METRIC, distance_units, metric_name

MetricOrGiven = Metric | Literal["precomputed"] | None

GIVEN = "precomputed"
# "minkowski" has this plain name only with p = 2. Otherwise its p is part of the name.
_EUCLIDEAN = ("euclidean", "mahalanobis", "minkowski")
# This many observations of a given matrix are tested for being Euclidean.
_TESTED = 400
_BENT = 1e-3  # the share of the largest eigenvalue by which rounding can make one negative


@dataclass(frozen=True)
class Dissimilarities:
    """The distances among the observations of `table`: `matrix` if `given`, else among its rows."""

    table: Table
    matrix: Array
    metric: str
    p: float = 2
    given: bool = False

    @classmethod
    def of(
        cls, data: Data, metric: str | None, p: float, dim: str | None, copies: float = 0
    ) -> Dissimilarities:
        """Refused at once unless `copies` square matrices fit in memory."""
        x = as_array(data)
        if rows := matrix_rows(x, metric):
            if metric not in (None, GIVEN, x.attrs.get(METRIC)):
                raise SpecprError("The data is a matrix of pairs already. Leave metric out.")
            return cls._given(x, rows, copies)
        metric = metric or "euclidean"
        require_metric(metric, p)
        table = _several(Table.of(x, dim), copies)
        return cls(table, metric_input(table, metric), metric, p)

    @classmethod
    def _given(cls, x: xr.DataArray, rows: str, copies: float) -> Dissimilarities:
        table = _several(Table.of(x, rows), copies)
        table = match(table, {table.dims[1]: table.labels()}, "The distance matrix")
        matrix = table.matrix("A distance matrix")
        _require_distances(table, matrix)
        return cls(table, matrix, str(x.attrs.get(METRIC, GIVEN)), given=True)

    @property
    def name(self) -> str:
        """The metric, with its exponent if it has one."""
        return metric_name(self.metric, self.p)

    @property
    def units(self) -> str | None:
        """The units of the distances."""
        return self.table.units if self.given else distance_units(self.metric, self.table.units)

    def block(self, order: Array | None = None) -> Block:
        """The distances a part at a time, with the observations in `order`."""
        if not self.given:
            rows = self.matrix if order is None else self.matrix[order]
            return distance_block(rows, None, self.metric, self.p)
        if order is None:
            return lambda i, j: np.maximum(self.matrix[i, j], 0)
        return lambda i, j: np.maximum(self.matrix[order[i]].take(order[j], axis=1), 0)

    def require_euclidean(self, what: str) -> None:
        """Refuse distances that no points in a Euclidean space have."""
        fault = "" if self.name in (*_EUCLIDEAN, GIVEN) else f"{self.name} is not"
        if self.given and not fault:
            some = slice(None, None, -(-len(self.table) // _TESTED))
            eigenvalues = np.linalg.eigvalsh(inner_products(self.matrix[some, some]))
            fault = "those given are not" * bool(eigenvalues[0] < -_BENT * eigenvalues[-1])
        if fault:
            raise SpecprError(
                f"{what} needs Euclidean distances, and {fault}. Choose another linkage, such as "
                "'average'. For cosine or correlation, cluster .pr.normalize() or .pr.snv()."
            )


def matrix_rows(x: xr.DataArray, metric: str | None = None) -> str:
    """The dimension of the rows, if `x` is a matrix of pairs."""
    if x.ndim == 2:
        rows, columns = sorted(map(str, x.dims), key=len)
        if columns.rstrip("2") == rows.rstrip("2") or metric == GIVEN or METRIC in x.attrs:
            return "sample" if "sample" in x.dims else rows
    if metric == GIVEN:
        raise LabelError(f"A distance matrix has two dimensions, not {listing(x.dims)}.")
    return ""


def _several(table: Table, copies: float) -> Table:
    if len(table) < 2:
        raise DataError(f"Clustering needs at least 2 observations along {table.dim!r}.")
    require_pairs(len(table), len(table), copies)
    return table


def _require_distances(table: Table, matrix: Array) -> None:
    slack = 1e-6 * max(matrix.max(), -matrix.min())
    if (off := np.abs(matrix.diagonal()) > slack).any():
        raise DataError(
            f"This is not a distance matrix: {table.dim} {listing(table.labels()[off].tolist())} "
            "must be at 0 from itself. Turn a similarity s into a distance as 1 - s."
        )
    for rows in row_blocks(len(matrix), 1, 128):
        above = matrix[rows, rows.start :]
        bad = (above < -slack) | (np.abs(above - matrix[rows.start :, rows].T) > slack)
        if bad.any():
            where = table.take(rows).take(slice(rows.start, None), table.dims[1]).name_cells(bad)
            raise DataError(f"Distances must be symmetric and not negative, unlike at {where}.")
