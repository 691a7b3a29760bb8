"""Multivariate curve resolution by alternating least squares."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from ..core import DataError, LabelError, SpecprError, listing, method
from ..numerics.arrays import Array, unit_rows
from ._kernels.bilinear import Constraints, fit_bilinear
from ._kernels.purest import purest_spectra
from ._kernels.subspace import Spectra
from .absences import Absences, assign, forbidden_rows
from .mixture import Mixture, convergence, require_limits

# So many rounds are first run without the absences, to learn which component each of them means.
_SKETCH_ROUNDS = 20


@method
def mcr(
    x: xr.DataArray,
    n_components: int,
    *,
    nonnegative: bool | str | Collection[str] = True,
    unimodal: bool = False,
    closure: float | xr.DataArray | None = None,
    targets: xr.DataArray | None = None,
    absent: Absences | None = None,
    start: xr.DataArray | None = None,
    max_iter: int = 1000,
    tol: float = 1e-3,
    dim: str | None = None,
    preprocessed: bool = False,
) -> xr.Dataset:
    """Split a run, a study or a table of spectra into `profiles` and `spectra`: X = C Sᵀ + E.

    The runs of a study share their spectra, and each has its own profiles. The result is one of the
    solutions that fit: where no scan or sample holds a compound alone, others fit as well.

    Parameters
    ----------
    x
        A peak cluster of one run or of several, without its baseline; or a table of mixtures.
    n_components
        How many there are, the targets included.
    nonnegative
        True for both factors, or the dimensions whose factors cannot be negative.
    unimodal
        Give each profile one maximum in each run.
    closure
        The sum of the concentrations in every row: a number, or an array along the rows. The
        result then has `concentration`.
    targets
        Known spectra, whose shapes are held. `compound` names their components.
    absent
        `{name or number: where}`, with sample labels or a condition such as `x.time > 2.4`; or a
        boolean array along `compound`. Without targets, a name labels the component it describes.
    start
        Spectra or profiles of the unknown components. By default, the purest measured spectra.
    max_iter, tol
        Stop when the residual sum of squares changes by less than `tol` of itself.
    dim
        The dimension of the observations; by default `sample`, else `time`.
    preprocessed
        Take the data as it is, without undoing or refusing its recorded steps.

    Returns
    -------
    xarray.Dataset
        A model, whose `predict` fits new samples or runs with these spectra.

        - `spectra`, `profiles`: the model is their product. Spectra have a maximum of 1, so
          profiles are in the data's units at that maximum.
        - `area`, `retention_time`: given a time axis, each profile's integral and the time of its
          highest scan.
        - `profiles_low`, `profiles_high`, `area_low`, `area_high`: the reach of the solutions that
          fit about as well.
        - `concentration`: with `closure`, the amounts that add up to it.
        - `lack_of_fit`: √(Σ residual² / Σ data²), a fraction.
        - `lack_of_fit_floor`: that of the best unconstrained bilinear model with as many
          components.
        - `residual`: the root mean square of what is left of each scan or sample.
        - `iterations`, `converged`: how many rounds were made, and whether `tol` came before
          `max_iter`.

    References
    ----------
    Tauler, Chemom. Intell. Lab. Syst. 30 (1995) 133.

    Examples
    --------
    >>> fit = specpr.datasets.pah().pr.mcr(3, unimodal=True)
    >>> fit.spectra.shape, bool(fit.converged), bool(fit.lack_of_fit < 0.02)
    ((3, 5), True, True)
    """
    mixture = Mixture.of(x, "mcr", dim, preprocessed)
    data, count = mixture.matrix, mixture.count(n_components)
    require_limits(max_iter, tol)
    if unimodal:
        mixture.require_unimodal(mixture.row_dims)
    names, known = _known_spectra(mixture, targets, count)
    constraints = Constraints(
        signed_profiles=mixture.signed(nonnegative, mixture.row_dims),
        signed_spectra=mixture.signed(nonnegative, mixture.column_dims),
        unimodal_length=mixture.row_shape[-1] if unimodal else 0,
        n_known=len(known),
        totals=_totals(mixture, closure),
    )
    n_unknown = count - len(known)
    small = mixture.compressed(count, needed=n_unknown)
    solve = partial(fit_bilinear, Spectra(data), small)
    if start is None:
        guess = purest_spectra(small.leading(count), n_unknown, known)
    else:
        guess = _given_start(mixture, start, n_unknown, constraints)
    spectra = np.vstack([known, guess])

    keys: dict[Any, int] = {name: number for number, name in enumerate(names)}
    if absent is not None:
        masks = forbidden_rows(mixture, absent, names, count)
        if unknown := {key: mask for key, mask in masks.items() if key not in keys}:
            profiles, spectra = solve(spectra, constraints, _SKETCH_ROUNDS, tol).factors
            places = np.argsort(mixture.order(profiles, spectra, unimodal)) + 1
            found = assign(unknown, profiles[len(known) :], places[len(known) :])
            keys |= {key: len(known) + number for key, number in found.items()}
        allowed = np.ones((count, len(data)), bool)
        for key, mask in masks.items():
            allowed[keys[key]] = ~mask
        constraints = replace(constraints, allowed=allowed)

    fit = solve(spectra, constraints, max_iter, tol)
    profiles, spectra = fit.factors
    mixture.require_alive(profiles[len(known) :])
    numbers = {
        key: row for key, row in keys.items() if key not in names and not isinstance(key, str)
    }
    order = [
        row for row in mixture.order(profiles, spectra, unimodal) if row not in numbers.values()
    ]
    for number in sorted(numbers):  # a component that the user numbered keeps its number
        order.insert(number - 1, numbers[number])
    variables = mixture.factors(profiles, spectra, constraints, order)
    if closure is not None:
        variables["concentration"] = mixture.laid_out(profiles[order])
    named = {row: str(key) for key, row in keys.items() if key not in numbers}
    labels = {"compound": np.array([named.get(row, "") for row in order])} if named else {}
    variables |= mixture.floor(small, count) | convergence(fit)
    result = mixture.result(variables, count, **labels)
    return result.assign_attrs(nonnegative_amounts=int(not constraints.signed_profiles))


def _known_spectra(
    mixture: Mixture, targets: xr.DataArray | None, count: int
) -> tuple[list[Any], Array]:
    if targets is None:
        return [], np.empty((0, mixture.matrix.shape[1]))
    library = mixture.library(targets)
    if len(library) > count:
        raise SpecprError(
            f"n_components counts the targets too, so it must be at least {len(library)}."
        )
    names: list[Any] = library.labels().tolist()
    if np.linalg.matrix_rank(unit_rows(library.values), 1e-6) < len(library):
        raise DataError(
            f"One of the targets {listing(names)} is a mixture of the others, so their amounts "
            "cannot be told apart. Leave it out."
        )
    return names, library.values


def _totals(mixture: Mixture, closure: float | xr.DataArray | None) -> Array | None:
    if closure is None or closure is False:
        return None
    if not isinstance(closure, Real | xr.DataArray):
        raise SpecprError(f"closure must be a number or a labelled array, not {closure!r}.")
    totals = mixture.on_rows(xr.DataArray(closure), "closure").astype(float)
    if not (np.isfinite(totals) & (totals > 0)).all():
        raise SpecprError(
            "closure must be positive in every row. Leave out rows that hold nothing."
        )
    if mixture.source.signed.intersection(mixture.row_dims):
        raise DataError("Derivatives of profiles do not add up to a total. Leave out closure.")
    return totals


def _given_start(
    mixture: Mixture, start: xr.DataArray, n_unknown: int, constraints: Constraints
) -> Array:
    if not isinstance(start, xr.DataArray):
        raise SpecprError("start must be a labelled array: a result's .spectra or .profiles, say.")
    if set(mixture.column_dims) <= set(start.dims):
        spectra: Array = mixture.library(start).values
    else:
        along = [dim for dim in start.dims if dim not in mixture.row_dims]
        if len(along) != 1:
            raise LabelError(f"start must hold a profile per component, not {listing(start.dims)}.")
        profiles = np.array([mixture.on_rows(one, "start") for one in start.transpose(*along, ...)])
        if not np.isfinite(profiles).all():
            raise DataError("start has missing or infinite values. Fill them with 0.")
        spectra = constraints.spectra(Spectra(mixture.matrix), profiles[profiles.any(axis=1)])
    if len(spectra) != n_unknown:
        raise SpecprError(f"start has {len(spectra)} components, but {n_unknown} are unknown.")
    return spectra
