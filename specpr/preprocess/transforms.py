"""Fourier, Hadamard and Walsh transforms along an axis."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ..core import (
    Coord,
    Coords,
    LabelError,
    Step,
    Table,
    as_array,
    axis,
    free_dim,
    method,
    require_count,
)
from ..numerics.arrays import Array, row_blocks
from ..numerics.interpolation import is_even
from ._kernels.orthogonal import fourier_amplitudes, fourier_terms, hadamard_terms, sequencies
from .axes import SPECTRUM_FIRST, ascending, axis_units, choose_axis


def _transformed(
    table: Table, along: str, kernel: Callable[[Array], Array], kept: Array, coords: Coords
) -> Table:
    """The terms at the positions `kept` of `kernel`, which stand under `coords`."""
    position = table.dims.index(along)
    source = np.moveaxis(table.values, position, -1)
    result = np.empty((*source.shape[:-1], len(kept)))
    for rows in row_blocks(len(source), source[0].size):
        terms = kernel(source[rows].astype(float, copy=False))
        np.take(terms, kept, axis=-1, out=result[rows], mode="clip")
    return table.with_axis(np.moveaxis(result, -1, position), (along,), coords)


def _kept(n_terms: int | None, available: int) -> Array:
    return np.arange(
        available if n_terms is None else require_count("n_terms", n_terms, 1, available)
    )


def _fourier(table: Table, along: str, n_terms: int | None, amplitude: bool = False) -> Table:
    table, points, _ = ascending(table, along, "fourier")
    if len(points) < 2 or not is_even(points):
        raise LabelError(
            f"fourier needs even steps along {along!r}, with no gaps. Use .pr.regrid first."
        )
    fundamental = (len(points) - 1) / len(points) / np.ptp(points)
    units = f"1/{axis_units(table, along)}".replace("1/(1/cm)", "cm")
    if amplitude:
        kept = _kept(n_terms, len(points) // 2 + 1)
        coords = axis("frequency", kept * fundamental, units=units)
        return _transformed(table, along, fourier_amplitudes, kept, coords)
    kept = _kept(n_terms, len(points))
    coords = axis("term", kept) | {
        "frequency": Coord(("term",), (kept + 1) // 2 * fundamental, {"units": units}),
        "wave": Coord(("term",), np.where((kept % 2 == 0) & (kept > 0), "sin", "cos"), {}),
    }
    return _transformed(table, along, fourier_terms, kept, coords)


def _hadamard(table: Table, along: str, n_terms: int | None, by_sequency: bool = False) -> Table:
    table, points, _ = ascending(table, along, "This transform")
    changes = sequencies(len(points))
    kept = np.argsort(changes)[_kept(n_terms, len(changes))]
    kept = kept if by_sequency else np.sort(kept)
    coords = axis("sequency", changes[kept], long_name=f"sign changes along {along}")
    return _transformed(table, along, hadamard_terms, kept, coords)


# The coefficients of a pure spectrum have either sign, as its derivative has.
_FOURIER = Step("fourier", "derivative", _fourier)
_AMPLITUDE = Step("fourier_amplitude", "nonlinear", partial(_fourier, amplitude=True))
_HADAMARD = Step("hadamard", "derivative", _hadamard)
_WALSH = Step("walsh", "derivative", partial(_hadamard, by_sequency=True))


def _run(step: Step, x: xr.DataArray, n_terms: Any, along: str | None, new: str) -> xr.DataArray:
    x = as_array(x)
    along = choose_axis(x, along, SPECTRUM_FIRST)
    if new in x.dims and new != along:
        raise LabelError(f"The data has a dimension {new!r} already. Rename it first.")
    return step.run(x, free_dim(x, along), along=along, n_terms=n_terms)


@method
def fourier(
    x: xr.DataArray,
    n_terms: int | None = None,
    *,
    amplitude: bool = False,
    along: str | None = None,
) -> xr.DataArray:
    """The real Fourier coefficients along the spectrum (or else time); the lowest `n_terms`.

    The basis is orthonormal, so all terms together keep Euclidean distances.

    Parameters
    ----------
    x
        The data.
    n_terms
        How many of the slowest terms to keep; by default all.
    amplitude
        Give each wave's amplitude, which a cyclic shift of the signal leaves alone.
    along
        The axis, which must be even; by default the spectral axis, else time.

    Returns
    -------
    xarray.DataArray
        Coefficients along `term`, with the coordinates `frequency` (cycles per unit of the axis)
        and `wave` ("cos" or "sin", from the lowest label); or amplitudes along `frequency`.

    Examples
    --------
    >>> time = np.arange(100) / 50
    >>> ripple = xr.DataArray(3 * np.sin(2 * np.pi * 4 * time), {"time": time})
    >>> found = ripple.pr.fourier(amplitude=True)
    >>> round(found.idxmax().item(), 6), round(found.max().item(), 6)
    (4.0, 3.0)
    """
    if amplitude:
        return _run(_AMPLITUDE, x, n_terms, along, "frequency")
    return _run(_FOURIER, x, n_terms, along, "term")


@method
def hadamard(
    x: xr.DataArray, n_terms: int | None = None, *, along: str | None = None
) -> xr.DataArray:
    """H x / √n along the spectrum (or else time), with Sylvester's matrix H of 1 and -1.

    The data is padded with zeros at its high end to a power of two, n.

    Parameters
    ----------
    x
        The data.
    n_terms
        How many terms of the lowest sequencies to keep; by default all.
    along
        The axis; by default the spectral axis, else time.

    Returns
    -------
    xarray.DataArray
        The terms in the order of the rows of H, labelled by `sequency`, the number of sign changes.

    Examples
    --------
    >>> xr.DataArray([4, 2, 1, 1], dims="mz").pr.hadamard().to_series().to_dict()
    {0: 4.0, 3: 1.0, 1: 2.0, 2: 1.0}
    """
    return _run(_HADAMARD, x, n_terms, along, "sequency")


@method
def walsh(x: xr.DataArray, n_terms: int | None = None, *, along: str | None = None) -> xr.DataArray:
    """The terms of `hadamard` in order of `sequency`; the lowest `n_terms`.

    Parameters
    ----------
    x
        The data.
    n_terms
        How many terms of the lowest sequencies to keep; by default all.
    along
        The axis; by default the spectral axis, else time.

    Returns
    -------
    xarray.DataArray
        The terms along `sequency`, the number of sign changes.

    Examples
    --------
    >>> xr.DataArray([4, 2, 1, 1], dims="mz").pr.walsh(3).values
    array([4., 2., 1.])
    """
    return _run(_WALSH, x, n_terms, along, "sequency")
