"""Evolving factor analysis."""

from functools import partial

import numpy as np
import xarray as xr

from ..core import DataError, Table, Variables, method, require_count
from ..core.observations import map_observations
from ..numerics.arrays import Array
from ..numerics.rank import factors_above_noise
from ._kernels.evolving import growing_eigenvalues, moving_eigenvalues
from .mixture import Mixture

_KEPT = 8  # eigenvalues by default along `component`
_MOST_WORK = 1e12  # rows × shorter side³ in one run: a few minutes


@method
def efa(
    x: xr.DataArray,
    n_components: int | None = None,
    *,
    n_factors: int | None = None,
    window: int = 9,
    dim: str | None = None,
    preprocessed: bool = False,
) -> xr.Dataset:
    """Evolving factor analysis: where each compound comes and goes, in each run.

    It assumes that the first compound to come is the first to go.

    Parameters
    ----------
    x
        A run, several runs, or a table, which evolves along its samples in their order.
    n_components
        How many singular values to follow; by default 8.
    n_factors
        The number of compounds; by default it is estimated.
    window
        The number of scans in the moving window.
    dim
        The dimension of the observations; by default `sample`, else `time`.
    preprocessed
        Take the data as it is, without undoing or refusing its recorded steps.

    Returns
    -------
    xarray.Dataset
        - `forward`, `backward`, `moving`: the squared singular values of the scans up to each time,
          from each time on, and in the window around it.
        - `n_factors`: the number of compounds.
        - `appears`, `disappears`: the ends of each compound's stretch.
        - `profiles`: a sketch of compound k of n, √min(forward k, backward n + 1 - k), which can
          start `mcr`.

    References
    ----------
    Maeder, Anal. Chem. 59 (1987) 527.

    Examples
    --------
    >>> found = specpr.datasets.pah().pr.efa(3)
    >>> found.appears.values, found.disappears.values
    (array([6.4, 6.5, 6.7]), array([6.7, 6.9, 7. ]))
    """
    mixture = Mixture.of(x, "efa", dim, preprocessed)
    table, (*runs, along) = mixture.table, mixture.row_dims
    length = mixture.row_shape[-1]
    side = min(length, int(np.prod(table.values.shape[len(mixture.row_dims) :])))
    if length * side**3 > _MOST_WORK:
        raise DataError(
            f"efa takes runs in which rows × (shorter side)³ is up to {_MOST_WORK:.0e}; this has "
            f"{length} × {side}³. Select a peak cluster, or bin the spectra with .pr.bin."
        )
    if n_factors is not None:
        n_factors = require_count("n_factors", n_factors, 1, side)
    if n_components is None:
        n_components = min(max(_KEPT, (n_factors or 0) + 1), side)
    count = require_count("n_components", n_components, 1, side)
    window = min(require_count("window", window, 2), 2 * length)
    if runs:
        table.require_finite("efa")
    else:
        table = Table(table.matrix("efa")[None], ("run", along, "variable"), {})
    found = map_observations(partial(_evolve, count, n_factors, window), table, "efa")
    *curves, ends, counts = (
        np.array(each) if runs else each[0] for each in zip(*found, strict=True)
    )
    labels, unit = mixture.table.labels(along), mixture.table.units
    dims = (*runs, "component", along)
    squared = {"units": unit and f"({unit})^2"}
    variables: Variables = {
        name: (dims, curve, mixture.units if name == "profiles" else squared)
        for name, curve in zip(("forward", "backward", "moving", "profiles"), curves, strict=True)
    }
    nowhere = "" if labels.dtype.kind in "USO" else None if labels.dtype.kind in "Mm" else np.nan
    places = labels[ends].astype(float if labels.dtype.kind in "fiub" else labels.dtype)
    places[ends < 0] = nowhere
    stated = {"units": mixture.table.coords[along].attrs.get("units")}
    variables["appears"] = (dims[:-1], places[..., 0], stated)
    variables["disappears"] = (dims[:-1], places[..., 1], stated)
    variables["n_factors"] = (tuple(runs), counts)
    return mixture.result(variables, count)


def _evolve(count: int, n_factors: int | None, window: int, run: Array) -> tuple[Array, ...]:
    """The three kinds of eigenvalue, the profiles, their first and last rows, and their number."""
    rows = np.ascontiguousarray(run, float).reshape(len(run), -1)
    left, strengths, right = np.linalg.svd(rows, full_matrices=False)
    found = factors_above_noise(left, strengths, right) if n_factors is None else n_factors
    forward = growing_eigenvalues(rows, max(count, found)).T
    backward = growing_eigenvalues(rows[::-1].copy(), max(count, found))[::-1].T
    profiles, ends = np.zeros_like(forward), np.full((len(forward), 2), -1)
    if found:
        # No part of the run has noise stronger than the whole run's first unused eigenvalue.
        weakest, noise = np.append(strengths, 0)[found - 1 : found + 1] ** 2
        threshold = max(min(2 * noise, np.sqrt(weakest * noise)), 1e-13 * strengths[0] ** 2)
        rising, falling = forward[:found], backward[:found][::-1]
        profiles[:found] = np.sqrt(np.minimum(rising, falling))
        ends[:found, 0] = (rising <= threshold).sum(axis=1)
        ends[:found, 1] = (falling > threshold).sum(axis=1) - 1
        ends[ends[:, 0] > ends[:, 1]] = -1  # no window: the compounds do not leave in their order
    moving = moving_eigenvalues(rows, window, count).T
    return (
        forward[:count],
        backward[:count],
        moving,
        profiles[:count],
        ends[:count],
        np.array(found),
    )
