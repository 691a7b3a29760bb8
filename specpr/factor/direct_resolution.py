"""Curve resolution from the purest scans or variables: SIMPLISMA and target transformation."""

from numbers import Real

import numpy as np
import xarray as xr

from ..core import DataError, SpecprError, method, require_option
from ..numerics.arrays import Array, unit_rows
from ._kernels.bilinear import Constraints, refine_targets
from ._kernels.purest import OFFSET, purest
from ._kernels.subspace import Spectra
from .mixture import RATIO, Mixture, convergence, peak_values, require_limits

# Profiles with a higher cosine than this are the same.
_SAME_PROFILE = 0.9999


@method
def simplisma(
    x: xr.DataArray,
    n_components: int,
    *,
    along: str | None = None,
    offset: float = OFFSET,
    dim: str | None = None,
    preprocessed: bool = False,
) -> xr.Dataset:
    """Resolve from the scans, samples or wavelengths at which one compound stands most alone.

    Purity is σ / (μ + α), weighted by independence from earlier picks. The picks are taken as pure,
    and both factors follow by least squares.

    Parameters
    ----------
    x
        A peak cluster of one run or of several, without its baseline; or a table of mixtures.
    n_components
        The number of compounds.
    along
        Where to seek the picks. By default along time in a run, since UV spectra overlap
        everywhere, and along the variables in a table.
    offset
        α, as a share of the largest mean. It keeps noise from looking pure.
    dim
        The dimension of the observations; by default `sample`, else `time`.
    preprocessed
        Take the data as it is, without undoing or refusing its recorded steps.

    Returns
    -------
    xarray.Dataset
        - `spectra`, `profiles`: the model is their product. Spectra have a maximum of 1, so
          profiles are in the data's units at that maximum.
        - `area`, `retention_time`: given a time axis, each profile's integral and the time of its
          highest scan.
        - `profiles_low`, `profiles_high`, `area_low`, `area_high`: the reach of the solutions that
          fit about as well.
        - `lack_of_fit`: √(Σ residual² / Σ data²), a fraction.
        - `lack_of_fit_floor`: that of the best unconstrained bilinear model with as many
          components.
        - `residual`: the root mean square of what is left of each scan or sample.
        - `purity`: the purity curve behind each pick.
        - `purest_*`: the picks, named for their dimension, as in `purest_time`.

    References
    ----------
    Windig and Guilment, Anal. Chem. 63 (1991) 1425.

    Examples
    --------
    >>> found = specpr.datasets.pah().pr.simplisma(3)
    >>> found.purest_time.values
    array([6.4, 6.6, 6.9])
    """
    mixture = Mixture.of(x, "simplisma", dim, preprocessed)
    data, count = mixture.matrix, mixture.count(n_components)
    if not isinstance(offset, Real) or not 0 < offset <= 1:
        raise SpecprError(f"offset must be a fraction above 0, such as 0.03, not {offset!r}.")
    require_option("along", along, (None, *mixture.table.dims))
    in_rows = (along or "time") in mixture.row_dims
    dims = mixture.row_dims if in_rows else mixture.column_dims
    whole, small = Spectra(data), mixture.compressed(count, needed=count)
    constraints = Constraints(
        mixture.signed(True, mixture.row_dims), mixture.signed(True, mixture.column_dims)
    )
    picks, purity = purest(whole if in_rows else Spectra(data.T), count, offset)
    if in_rows:
        pure = data[picks] * (1 if constraints.signed_spectra else _signs(data[picks]))
        profiles = constraints.profiles(whole, pure)
        spectra = constraints.spectra(whole, profiles)
    else:
        pure = data.T[picks] * (1 if constraints.signed_profiles else _signs(data.T[picks]))
        spectra = constraints.spectra(whole, pure)
        profiles = constraints.profiles(whole, spectra)
    mixture.require_alive(profiles, spectra)
    order = mixture.order(profiles, spectra)
    variables = mixture.factors(profiles, spectra, constraints, order) | mixture.floor(small, count)
    labels = [mixture.table.labels(name) for name in dims]
    shape = tuple(map(len, labels))
    purity = purity[order] / peak_values(purity[order])[:, None]
    variables["purity"] = (("component", *dims), purity.reshape(count, *shape), RATIO)
    for name, known, at in zip(dims, labels, np.unravel_index(picks[order], shape), strict=True):
        unit = mixture.table.coords[name].attrs.get("units")
        variables[f"purest_{name}"] = (("component",), known[at], {"units": unit})
    return mixture.result(variables, count)


def _signs(rows: Array) -> Array:
    """-1 for a pick that lies in a negative lobe of a derivative."""
    return np.where(rows.sum(axis=1, keepdims=True) < 0, -1.0, 1.0)


@method
def ittfa(
    x: xr.DataArray,
    n_components: int,
    *,
    unimodal: bool | None = None,
    max_iter: int = 1000,
    tol: float = 1e-2,
    dim: str | None = None,
    preprocessed: bool = False,
) -> xr.Dataset:
    """Iterative target transformation: grow each profile from a needle, within the factor space.

    A needle at each of the purest scans is projected on the leading scores, made non-negative, and
    projected again until it settles. The spectra follow by least squares.

    Parameters
    ----------
    x
        A peak cluster of one run or of several, without its baseline; or a table of mixtures.
    n_components
        The number of compounds.
    unimodal
        Give each profile one maximum; by default if it lies along time.
    max_iter
        The most projections.
    tol
        Stop when the profile's distance from the factor space settles to within this share.
    dim
        The dimension of the observations; by default `sample`, else `time`.
    preprocessed
        Take the data as it is, without undoing or refusing its recorded steps.

    Returns
    -------
    xarray.Dataset
        - `spectra`, `profiles`: the model is their product. Spectra have a maximum of 1, so
          profiles are in the data's units at that maximum.
        - `area`, `retention_time`: given a time axis, each profile's integral and the time of its
          highest scan.
        - `profiles_low`, `profiles_high`, `area_low`, `area_high`: the reach of the solutions that
          fit about as well.
        - `lack_of_fit`: √(Σ residual² / Σ data²), a fraction.
        - `lack_of_fit_floor`: that of the best unconstrained bilinear model with as many
          components.
        - `residual`: the root mean square of what is left of each scan or sample.
        - `iterations`, `converged`: how many rounds were made, and whether `tol` came before
          `max_iter`.

    Examples
    --------
    >>> specpr.datasets.pah().pr.ittfa(3).retention_time.values
    array([6.6, 6.8, 6.9])
    """
    mixture = Mixture.of(x, "ittfa", dim, preprocessed)
    data, count = mixture.matrix, mixture.count(n_components)
    require_limits(max_iter, tol)
    mixture.require_unimodal(mixture.row_dims)
    unimodal = "time" in mixture.row_dims if unimodal is None else unimodal
    length = mixture.row_shape[-1] if unimodal else 0
    whole, small = Spectra(data), mixture.compressed(count, needed=count).leading(count)
    squares = (small.values**2).sum(axis=0)
    noise = max(mixture.total - squares.sum(), 0) / max(data.shape[1] - count, 1) / squares
    needles = purest(small, count)[0]
    fit = refine_targets(unit_rows(small.values.T), noise, needles, length, max_iter, tol)
    profiles = unit_rows(fit.factors[0])
    if np.triu(profiles @ profiles.T, 1).max() > _SAME_PROFILE:
        raise DataError("ittfa led two needles to one profile. Ask for fewer components.")
    constraints = Constraints(False, mixture.signed(True, mixture.column_dims), length)
    spectra = constraints.spectra(whole, profiles)
    mixture.require_alive(spectra)
    order = mixture.order(profiles, spectra, unimodal)
    variables = mixture.factors(profiles, spectra, constraints, order) | mixture.floor(small, count)
    return mixture.result(variables | convergence(fit), count)
