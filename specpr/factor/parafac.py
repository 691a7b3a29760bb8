"""Trilinear models of a set of runs: PARAFAC and PARAFAC2."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import xarray as xr

from ..core import DataError, LabelError, listing, method, require_count
from ..numerics.arrays import Array, unit_rows
from ._kernels.alternation import Fit
from ._kernels.subspace import Spectra
from ._kernels.trilinear import Trilinear, core_consistency, modelled
from .mixture import RATIO, Mixture, convergence, elution_order, peak_values, require_limits


@method
def parafac(
    x: xr.DataArray,
    n_components: int,
    *,
    nonnegative: bool | str | Collection[str] = True,
    unimodal: bool = False,
    n_starts: int = 8,
    seed: int = 0,
    max_iter: int = 2000,
    tol: float = 1e-6,
    dim: str | None = None,
    preprocessed: bool = False,
) -> xr.Dataset:
    """Fit x[sample, time, wavelength] = Σ amounts × profiles × spectra, over the components.

    Each compound must have the same profile in every run. The solution is then unique, unless two
    components are proportional in a mode.

    Parameters
    ----------
    x
        Two or more runs, or any other cube. Missing values, such as scatter masked with `.where`,
        are left out of the fit.
    n_components
        The number of compounds.
    nonnegative
        True, False, or the dimensions whose factors cannot be negative.
    unimodal
        Give each profile one maximum.
    n_starts
        The most starts to try. The search ends when two have reached the best fit.
    seed
        Of the random starts.
    max_iter
        The most iterations.
    tol
        Stop when the residual sum of squares changes by less than this share of itself.
    dim
        The dimension of the observations; by default `sample`, else `time`.
    preprocessed
        Take the data as it is, without undoing or refusing its recorded steps.

    Returns
    -------
    xarray.Dataset
        A model, whose `predict` gives the amounts in new samples.

        - `amounts`, `profiles`, `spectra`: the model is their product. Profiles and spectra have a
          maximum of 1.
        - `area`, `retention_time`: given a time axis, the integral at the spectrum's maximum, and
          the time of the highest scan.
        - `core_consistency`: near 100 % while the components are distinct, and far below with too
          many.
        - `collinearity`: a component's largest cosine with another in any mode. Near 1, the two are
          not separated.
        - `lack_of_fit`: √(Σ residual² / Σ data²), a fraction.
        - `lack_of_fit_floor`: that of the best unconstrained bilinear model with as many
          components.
        - `residual`: the root mean square of what is left of each scan or sample.
        - `iterations`, `converged`: how many rounds were made, and whether `tol` came before
          `max_iter`.

    References
    ----------
    Bro, Chemom. Intell. Lab. Syst. 38 (1997) 149.

    Bro and Kiers, J. Chemom. 17 (2003) 274, for the core consistency.

    Examples
    --------
    >>> time = xr.DataArray(np.linspace(0, 1, 50), dims="time")
    >>> peaks = np.exp(-(((time - xr.DataArray([0.45, 0.55], dims="k")) / 0.1) ** 2))
    >>> spectra = xr.DataArray([[1, 0.5, 0.1], [0.2, 1, 0.6]], dims=("k", "wavelength"))
    >>> amounts = xr.DataArray([[1, 2, 3], [3, 1, 2]], dims=("k", "sample"))
    >>> fit = xr.dot(amounts, peaks, spectra, dim="k").pr.parafac(2)
    >>> fit.spectra.values.round(3), round(float(fit.core_consistency))
    (array([[1. , 0.5, 0.1], [0.2, 1. , 0.6]]), 100)
    """
    mixture = Mixture.of(x, "parafac", dim, preprocessed, three_way=True)
    mixture = _with_gaps_guessed(mixture, n_components)
    model = replace(_model(mixture, n_components, nonnegative), missing=mixture.missing)
    if unimodal:
        mixture.require_unimodal(mixture.row_dims[1:])
        model = replace(model, one_maximum=True)
    fit = model.parafac(*_effort(n_starts, seed, max_iter, tol))
    cube, more = model.whole.values, {}
    if (missing := mixture.missing) is not None:
        cube = np.where(missing, modelled(fit.factors), cube)
        mixture = replace(mixture, table=mixture.table.with_values(cube))
        more["masked"] = (mixture.table.variable_dims, missing.all(axis=0))
    result = _result(
        mixture, model, fit, fit.factors[1][:, None], core_consistency(cube, fit.factors)
    )
    return result.assign(more).assign_attrs(nonnegative_amounts=int(not model.signed[0]))


def _with_gaps_guessed(mixture: Mixture, n_components: int) -> Mixture:
    """`mixture` with missing cells at their mean over the samples, or at 0 if none has them."""
    table = mixture.table.loaded("parafac").require_finite("parafac", allow_missing=True)
    mixture, missing = replace(mixture, table=table), np.isnan(table.values)
    if len(table.dims) != 3 or not missing.any():
        return mixture
    for position, dim in enumerate(table.dims):
        counts = np.sum(~missing, axis=tuple({0, 1, 2} - {position}))
        if (few := counts < require_count("n_components", n_components)).any():
            raise DataError(
                f"parafac has too few values at {dim} {listing(table.labels(dim)[few].tolist())}. "
                f"Leave those out with .dropna({dim!r}, thresh={n_components})."
            )
    means = np.nansum(table.values, axis=0) / np.maximum(np.sum(~missing, axis=0), 1)
    guessed = table.with_values(np.where(missing, means, table.values))
    return replace(mixture, table=guessed, missing=missing)


@method
def parafac2(
    x: xr.DataArray,
    n_components: int,
    *,
    nonnegative: bool | str | Collection[str] = True,
    n_starts: int = 8,
    seed: int = 0,
    max_iter: int = 2000,
    tol: float = 1e-6,
    dim: str | None = None,
    preprocessed: bool = False,
) -> xr.Dataset:
    """PARAFAC in which each run has profiles of its own, so that peaks may move between runs.

    The profiles' cross-products must be the same in every run, as when a cluster shifts as a whole.

    Parameters
    ----------
    x
        Runs of one peak cluster. A unique solution needs four or more.
    n_components
        The number of compounds.
    nonnegative
        True, False or some dimensions. It holds for amounts and spectra only.
    n_starts
        The most starts to try. The search ends when two have reached the best fit.
    seed
        Of the random starts.
    max_iter
        The most iterations.
    tol
        Stop when the residual sum of squares changes by less than this share of itself.
    dim
        The dimension of the observations; by default `sample`, else `time`.
    preprocessed
        Take the data as it is, without undoing or refusing its recorded steps.

    Returns
    -------
    xarray.Dataset
        - `amounts`, `profiles`, `spectra`: the model is their product. Profiles and spectra have a
          maximum of 1.
        - `area`, `retention_time`: given a time axis, the integral at the spectrum's maximum, and
          the time of the highest scan.
        - `core_consistency`: near 100 % while the components are distinct, and far below with too
          many.
        - `collinearity`: a component's largest cosine with another in any mode. Near 1, the two are
          not separated.
        - `lack_of_fit`: √(Σ residual² / Σ data²), a fraction.
        - `lack_of_fit_floor`: that of the best unconstrained bilinear model with as many
          components.
        - `residual`: the root mean square of what is left of each scan or sample.
        - `iterations`, `converged`: how many rounds were made, and whether `tol` came before
          `max_iter`.

    References
    ----------
    Kiers, ten Berge and Bro, J. Chemom. 13 (1999) 275.

    Examples
    --------
    >>> time = xr.DataArray(np.linspace(0, 1, 50), dims="time")
    >>> time = time + xr.DataArray([0, 0.1, -0.1, 0.05], dims="sample")
    >>> peaks = np.exp(-(((time - xr.DataArray([0.45, 0.55], dims="k")) / 0.1) ** 2))
    >>> spectra = xr.DataArray([[1, 0.5, 0.1], [0.2, 1, 0.6]], dims=("k", "wavelength"))
    >>> amounts = xr.DataArray([[1, 2, 3, 4], [3, 1, 2, 1]], dims=("k", "sample"))
    >>> xr.dot(amounts, peaks, spectra, dim="k").pr.parafac2(2).spectra.values.round(3)
    array([[1. , 0.5, 0.1], [0.2, 1. , 0.6]])
    """
    mixture = Mixture.of(x, "parafac2", dim, preprocessed, three_way=True)
    model = _model(mixture, n_components, nonnegative)
    require_count("n_components", n_components, 1, model.whole.values.shape[1])
    model = replace(model, signed=(model.signed[0], True, model.signed[2]))
    fit, rotations = model.parafac2(*_effort(n_starts, seed, max_iter, tol))
    profiles = (rotations @ fit.factors[1].T).transpose(2, 0, 1)
    consistency = core_consistency(rotations.transpose(0, 2, 1) @ model.whole.values, fit.factors)
    return _result(mixture, model, fit, profiles, consistency)


def _model(
    mixture: Mixture, n_components: int, nonnegative: bool | str | Collection[str]
) -> Trilinear:
    dims, shape = mixture.table.dims, mixture.table.values.shape
    if len(dims) != 3:
        raise LabelError(
            f"{mixture.what} needs three dimensions, such as sample, time and wavelength, not "
            f"{listing(dims)}. For one run or a table, use mcr."
        )
    if min(shape) < 2:
        raise DataError(
            f"{mixture.what} needs more than one {dims[int(np.argmin(shape))]}. Use mcr instead."
        )
    count = mixture.count(n_components)
    scores, basis = mixture.compressed(count)
    whole = Spectra(mixture.matrix.reshape(shape))
    small = Spectra(scores.reshape(*shape[:2], -1), basis)
    first, second, third = (mixture.signed(nonnegative, [dim]) for dim in dims)
    return Trilinear(whole, small, count, (first, second, third))


def _effort(n_starts: int, seed: int, max_iter: int, tol: float) -> tuple[int, int, int, float]:
    require_limits(max_iter, tol)
    return require_count("n_starts", n_starts), require_count("seed", seed, 0), max_iter, tol


def _result(
    mixture: Mixture, model: Trilinear, fit: Fit, profiles: Array, consistency: float
) -> xr.Dataset:
    """The labelled result, for `profiles` on (component, each run or one for all, scan)."""
    amounts, _, spectra = fit.factors
    mixture.require_alive(amounts)
    order = elution_order(amounts[:, :, None] * profiles)
    amounts, profiles, spectra = amounts[order], profiles[order], spectra[order]
    cosines = np.array([unit_rows(f[order]) @ unit_rows(f[order]).T for f in fit.factors])
    collinearity = (np.abs(cosines) * (1 - np.eye(model.count))).max(axis=(0, 2))

    # Signs move into the amounts only where those may be negative.
    top = peak_values(spectra, keep_sign=not any(model.signed[:2]))
    profiles = profiles * top[:, None, None] if model.signed[1] else profiles
    amounts = amounts if model.signed[1] else amounts * top[:, None]
    height = peak_values(profiles.reshape(model.count, -1), keep_sign=not model.signed[0])
    amounts, profiles = amounts * height[:, None], profiles / height[:, None, None]

    runs, scans = mixture.row_dims
    variables = {
        "amounts": ((runs, "component"), amounts.T, mixture.units),
        "profiles": (("component", scans), profiles[:, 0], RATIO)
        if profiles.shape[1] == 1
        else ((runs, "component", scans), profiles.swapaxes(0, 1), RATIO),
        **mixture.described(amounts[:, :, None] * profiles, spectra / top[:, None]),
        "core_consistency": ((), consistency, {"units": "%"}),
        "collinearity": (("component",), collinearity, RATIO),
    }
    variables |= mixture.floor(model.small, model.count) | convergence(fit)
    return mixture.result(variables, model.count)
