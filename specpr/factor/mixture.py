"""Mixture data as the curve resolvers see it, and the result that they share."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from ..core import (
    Coord,
    Coords,
    DataError,
    LabelError,
    Recipe,
    SpecprError,
    Table,
    Variables,
    as_array,
    axis,
    kind_of,
    listing,
    make_result,
    match,
    require_count,
    unclashed,
)
from ..core.table import coords_of
from ..numerics.arrays import Array, row_blocks
from ..numerics.interpolation import trapezoid_weights
from ..numerics.svd import principal_axes
from ..preprocess.physical import Physical, physical, without_scaling
from ._kernels.alternation import Fit
from ._kernels.ambiguity import profile_bands, widened
from ._kernels.bilinear import Constraints
from ._kernels.subspace import Spectra
from .reconstruction import reconstruct

RATIO = {"units": "1"}
# The share of the residual sum of squares by which an alternative solution may fit worse. On a real
# detector most of that residual is not noise.
_ALLOWANCE = 0.5
_SPARE_DIRECTIONS = 3  # principal axes kept beyond the number of components
# A singular value below this share of the largest is rounding.
_ROUNDING = 1e-7


@dataclass(frozen=True)
class Mixture:
    """Data in physical units and in order of time, with the runs of a study laid end to end.

    The cells that are `missing` have been filled, and count in no sum of squares.
    """

    what: str
    table: Table
    source: Physical
    recipe: Recipe
    row_dims: tuple[str, ...]  # those of the profiles
    missing: Array | None = None

    @classmethod
    def of(
        cls,
        data: xr.DataArray,
        what: str,
        dim: str | None,
        preprocessed: bool,
        three_way: bool = False,
    ) -> Mixture:
        """`data` for the method `what`. With `three_way`, any second dimension acts as time."""
        if isinstance(data, xr.Dataset) and kind_of(data) == "pca":
            data = reconstruct(data, scaled=preprocessed)
        x = as_array(data)
        if x.ndim < 2 or "component" in x.dims:
            raise LabelError(
                f"{what} needs measured spectra along 'time' or 'sample', not data on "
                f"{listing(x.dims)}."
            )
        recipe = Recipe.of(x)
        source = physical(x, what, preprocessed, recipe)
        table = Table.of(source.data, dim)
        if "time" in table.dims:
            time = table.labels("time")
            if time.dtype.kind not in "fiu":
                raise LabelError(f"{what} needs times as numbers, in minutes, not {time.dtype}.")
            if (time[1:] < time[:-1]).any():
                table = table.take(np.argsort(time, kind="stable"), "time")
        stacked = len(table.dims) > 2 and (three_way or table.dims[1] == "time")
        recipe = recipe if preprocessed else without_scaling(recipe)
        return cls(what, table, source, recipe, table.dims[: 1 + stacked])

    @property
    def column_dims(self) -> tuple[str, ...]:
        """The dimensions of the spectra."""
        return self.table.dims[len(self.row_dims) :]

    @property
    def row_shape(self) -> tuple[int, ...]:
        """The shape of one profile."""
        return tuple(self.table.values.shape[: len(self.row_dims)])

    @cached_property
    def matrix(self) -> Array:
        """A spectrum in each row."""
        matrix = np.ascontiguousarray(self.table.matrix(self.what))
        if not (matrix[0].any() or matrix.any()):
            raise DataError(f"{self.what} has nothing to resolve: the data is all zero.")
        return matrix.reshape(np.prod(self.row_shape), -1)

    @cached_property
    def total(self) -> float:
        """The data's sum of squares."""
        measured = self.matrix if self.missing is None else self.table.values[~self.missing]
        return float(np.vdot(measured, measured))

    def count(self, n_components: int) -> int:
        """`n_components`, refused if the data is too small for that many."""
        return require_count("n_components", n_components, 1, min(self.matrix.shape))

    def compressed(self, count: int, needed: int = 0) -> Spectra:
        """The data on enough of its axes for `count` components, `needed` being above rounding."""
        size = min(count + _SPARE_DIRECTIONS, *self.matrix.shape)
        axes = principal_axes(self.matrix, size, center=False)
        values = axes.singular_values
        if (found := int((values > _ROUNDING * values[0]).sum())) < needed:
            raise DataError(f"The data holds {found} independent components. Ask for no more.")
        return Spectra(axes.scores, axes.loadings)

    def signed(self, nonnegative: bool | str | Collection[str], dims: Collection[str]) -> bool:
        """Whether the factor on `dims` may be negative, by choice or after a derivative."""
        if isinstance(nonnegative, bool | np.bool_):
            nonnegative = self.table.dims if nonnegative else ()
        chosen = {nonnegative} if isinstance(nonnegative, str) else set(nonnegative)
        if not chosen <= set(self.table.dims):
            raise LabelError(
                f"nonnegative must be True, False or some of the dimensions "
                f"{listing(self.table.dims)}, not {nonnegative!r}."
            )
        return not chosen.intersection(dims) or bool(self.source.signed.intersection(dims))

    def require_unimodal(self, dims: Collection[str]) -> None:
        """Refuse unimodality for derivatives."""
        if along := self.source.signed.intersection(dims):
            raise DataError(
                f"{self.what} cannot look for single peaks after a derivative along "
                f"{listing(sorted(along))}. Leave that step out."
            )

    def library(self, spectra: xr.DataArray) -> Table:
        """Spectra as measured, on the data's axis and processed like it."""
        library = self.source.spectra(spectra)
        if library.variable_dims != self.column_dims:
            raise LabelError(
                f"Spectra along {listing(library.variable_dims)} do not describe variables along "
                f"{listing(self.column_dims)}."
            )
        return library

    def on_rows(self, given: xr.DataArray, what: str) -> Array:
        """A value for each row, from an array on some of the rows' dimensions, by label."""
        dims = tuple(map(str, given.dims))
        if not set(dims) <= set(self.row_dims):
            raise LabelError(
                f"{what} must lie along {listing(self.row_dims)}, not {listing(dims)}."
            )
        table = Table(given.values, dims, coords_of(given))
        table = match(table, {dim: self.table.labels(dim) for dim in dims}, what)
        shape = [len(table.labels(dim)) if dim in dims else 1 for dim in self.row_dims]
        values = table.values.transpose([dims.index(d) for d in self.row_dims if d in dims])
        return np.broadcast_to(values.reshape(shape), self.row_shape).reshape(-1)

    def order(self, profiles: Array, spectra: Array, by_position: bool = False) -> Array:
        """The components in order of elution, or of size where rows have no order."""
        if "time" in self.row_dims or by_position:
            return elution_order(profiles.reshape(len(profiles), -1, self.row_shape[-1]))
        size = np.linalg.norm(profiles, axis=1) * np.linalg.norm(spectra, axis=1)
        return np.argsort(-size, kind="stable")

    def require_alive(self, *factors: Array) -> None:
        """Refuse a fit in which components have vanished."""
        alive = np.array([factor.any(axis=1) for factor in factors]).all(axis=0)
        if not alive.all():
            raise DataError(
                f"{self.what} found nothing for {(~alive).sum()} of the components under these "
                "constraints. Ask for fewer, or check that the peaks are positive."
            )

    def factors(
        self, profiles: Array, spectra: Array, constraints: Constraints, order: Any
    ) -> Variables:
        """The variables of a bilinear model in `order`, with spectra scaled to a maximum of 1."""
        top = peak_values(spectra, keep_sign=not constraints.signed_profiles)[:, None]
        profiles, spectra, shape = profiles * top, spectra / top, (len(top), *self.row_shape)
        stored = self.described(profiles[order].reshape(shape), spectra[order])
        allowance = _ALLOWANCE * self.total * stored["lack_of_fit"][1] ** 2
        band = profile_bands(profiles, spectra, constraints, allowance)
        misfits = stored["residual"][1].ravel() * np.sqrt(spectra.shape[1])
        signed = constraints.signed_profiles
        shown = (profiles, *widened(band, spectra, misfits, signed))
        for ending, rows in zip(("", "_low", "_high"), shown, strict=True):
            stored[f"profiles{ending}"] = (*self.laid_out(rows[order]), self.units)
        if "area" in stored:  # integrated first, so that noise averages out as it does in an area
            weights, length = trapezoid_weights(self.table.labels("time")), self.row_shape[-1]
            areas, low, high = (
                a.reshape(len(top), -1, length) @ weights for a in (profiles, *band)
            )
            left = weights @ self.matrix.reshape(-1, length, spectra.shape[1]) - areas.T @ spectra
            ends = widened((low, high), spectra, np.linalg.norm(left, axis=1), signed)
            dims, values, unit = stored["area"]
            for name, end in zip(("area_low", "area_high"), ends, strict=True):
                stored[name] = (dims, end[order].T.reshape(values.shape), unit)
        return stored

    def laid_out(self, rows: Array) -> tuple[tuple[str, ...], Array]:
        """The dimensions and values of an array with a row per component and a column per row."""
        dims, values = ("component", *self.row_dims), rows.reshape(len(rows), *self.row_shape)
        if dims[1] == "time":
            return dims, values
        return (dims[1], dims[0], *dims[2:]), values.swapaxes(0, 1)

    def described(self, profiles: Array, spectra: Array) -> Variables:
        """Spectra, areas and misfit, for `profiles` of shape (component, *row_shape)."""
        count, rows = len(spectra), self.row_dims
        shape = self.table.values.shape[len(rows) :]
        squares = _residual_squares(self.matrix, profiles.reshape(count, -1), spectra)
        misfit = np.sqrt(squares.sum() / self.total)
        counts = spectra.shape[1]
        if self.missing is not None:
            counts = np.maximum(counts - self.missing.reshape(len(squares), -1).sum(axis=1), 1)
        residual = np.sqrt(squares / counts).reshape(self.row_shape)
        stored: Variables = {
            "spectra": (("component", *self.column_dims), spectra.reshape(count, *shape), RATIO),
            "lack_of_fit": ((), misfit, RATIO),
            "residual": (rows, residual, self.units),
        }
        # The derivative of a peak has no area, and is largest on a flank.
        if rows[-1] == "time" and "time" not in self.source.signed:
            time, per_run = self.table.labels("time"), (*rows[:-1], "component")
            unit = self.table.coords["time"].attrs.get("units", "min")
            area_unit = self.table.units and f"{self.table.units} {unit}"
            apex = np.where(profiles.any(axis=-1), time[np.abs(profiles).argmax(axis=-1)], np.nan)
            stored["area"] = (per_run, (profiles @ trapezoid_weights(time)).T, {"units": area_unit})
            stored["retention_time"] = (per_run, apex.T, {"units": unit})
        return stored

    @property
    def units(self) -> dict[str, str | None]:
        """The attributes of a variable in the data's units."""
        return {"units": self.table.units}

    def floor(self, small: Spectra, count: int) -> Variables:
        """The lack of fit of the best unconstrained model with `count` components."""
        if self.missing is not None:
            return {}
        left = 1 - (small.leading(count).values ** 2).sum() / self.total
        return {"lack_of_fit_floor": ((), np.sqrt(max(left, 0)), RATIO)}

    def result(self, variables: Variables, count: int, **labels: Array) -> xr.Dataset:
        """The method's result, with `labels` as coordinates along `component`."""
        new: Coords = axis("component", np.arange(1, count + 1))
        new |= {name: Coord(("component",), values, {}) for name, values in labels.items()}
        coords = unclashed(self.table.coords, set(new)) | new
        attrs = {"n_components": count} | self.recipe.for_model(self.table)
        return make_result(self.what, variables, coords, attrs)


def require_limits(max_iter: int, tol: float) -> None:
    """Refuse limits with which an iteration cannot run."""
    require_count("max_iter", max_iter)
    if not isinstance(tol, Real) or not 0 <= tol < 1:
        raise SpecprError(f"tol must be a number from 0 to below 1, not {tol!r}.")


def convergence(fit: Fit) -> Variables:
    """How an iteration ended."""
    return {"converged": ((), fit.converged), "iterations": ((), fit.iterations)}


def peak_values(rows: Array, keep_sign: bool = False) -> Array:
    """Each row's value of largest size, or only that size; 1 for a row of zeros."""
    top = rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)]
    return np.where(top == 0, 1, np.abs(top) if keep_sign else top)


def elution_order(profiles: Array) -> Array:
    """The order of (component, run, scan) profiles by their centres.

    Fourth powers put the centre near the apex whatever the tail, and also suit derivatives.
    """
    weights = np.square(np.square(profiles)).sum(axis=1)
    total = weights.sum(axis=1)
    centres = weights @ np.arange(weights.shape[1]) / np.where(total > 0, total, np.nan)
    return np.argsort(centres, kind="stable")


def _residual_squares(matrix: Array, profiles: Array, spectra: Array) -> Array:
    squares = np.empty(len(matrix))
    for rows in row_blocks(*matrix.shape):
        residual = profiles[:, rows].T @ spectra
        residual -= matrix[rows]
        squares[rows] = np.einsum("ij,ij->i", residual, residual)
    return squares
