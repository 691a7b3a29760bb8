"""Fits of data = profilesᵀ spectra under constraints. Both factors have a row per component."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...numerics.arrays import Array, unit_rows
from ...numerics.nnls import nnls
from .alternation import Factors, Fit, alternate
from .subspace import Spectra
from .unimodal import improve_unimodal, unimodal

_LOOSE_ROUNDS, _LOOSE_TOL = 100, 1e-2  # for the first stage, which only finds a start


@dataclass(frozen=True)
class Constraints:
    """What is known of the factors.

    The first `n_known` spectra keep their shape. Profiles are 0 where `allowed` is false, have one
    maximum in each stretch of `unimodal_length` rows, and add up to each row's value in `totals`.
    """

    signed_profiles: bool = False
    signed_spectra: bool = False
    unimodal_length: int = 0
    n_known: int = 0
    allowed: Array | None = None
    totals: Array | None = None

    def profiles(self, data: Spectra, spectra: Array, start: Array | None = None) -> Array:
        """The profiles that fit `data` best with `spectra`; if unimodal, better than `start`."""
        gram, cross, totals = spectra @ spectra.T, data.overlaps(spectra), self.totals
        signed, allowed = self.signed_profiles, self.allowed
        if start is None or not self.unimodal_length:
            if totals is None:
                return nnls(gram, cross, start, allowed=allowed, signed=signed)
            return totals * nnls(
                gram, cross / totals, start, allowed=allowed, signed=signed, total=1
            )
        if totals is None:
            return improve_unimodal(gram, cross, start, self.unimodal_length, signed, allowed)
        # One profile cannot move alone under closure, so closure is a penalty and then a rescaling.
        weight = gram.diagonal().mean()
        gram, cross = gram + weight, cross + weight * totals
        profiles = improve_unimodal(gram, cross, start, self.unimodal_length, signed, allowed)
        sums = profiles.sum(axis=0)
        closed: Array = profiles * (totals / np.where(sums > 0, sums, 1))
        return closed

    def spectra(self, data: Spectra, profiles: Array) -> Array:
        """The spectra that fit `data` best with these profiles, none being known."""
        return nnls(profiles @ profiles.T, data.sums(profiles), signed=self.signed_spectra)


def fit_bilinear(
    whole: Spectra,
    small: Spectra,
    spectra: Array,
    constraints: Constraints,
    max_iter: int,
    tol: float,
) -> Fit:
    """Alternating least squares from `spectra`, first on `small`. Gives (profiles, spectra)."""
    total = float(np.vdot(whole.values, whole.values))
    known, free = slice(constraints.n_known), slice(constraints.n_known, None)
    spectra = unit_rows(spectra)
    shapes = spectra[known].copy()
    if constraints.totals is not None:
        spectra = _closing_scale(small, spectra, constraints.totals, constraints.signed_profiles)

    def update(data: Spectra, constraints: Constraints, factors: Factors) -> tuple[Factors, float]:
        profiles, spectra = factors[0], factors[1].copy()
        profiles = constraints.profiles(data, spectra, profiles)
        gram, cross = profiles @ profiles.T, data.sums(profiles)
        if len(shapes) and constraints.totals is not None:  # closure fixes the size of a spectrum
            left = ((cross[known] - gram[known, free] @ spectra[free]) * shapes).sum(axis=1)
            size = nnls(gram[known, known] * (shapes @ shapes.T), left)[:, None]
            spectra[known] = np.where(size > 0, size * shapes, spectra[known])
        if len(shapes) < len(spectra):
            left = cross[free] - gram[free, known] @ spectra[known]
            spectra[free] = nnls(
                gram[free, free], left, spectra[free], signed=constraints.signed_spectra
            )
        misfit = 1 - np.vdot(spectra, 2 * cross - gram @ spectra) / total
        if not spectra.any(axis=1).all():
            _revive(whole.values, profiles, spectra, constraints.signed_spectra)
        return (profiles, spectra), float(misfit)

    fit = Fit((np.ones((len(spectra), len(whole.values))), spectra))
    # Fit without unimodality first, so that the peaks can still move to their places.
    if constraints.unimodal_length:
        loose = partial(update, small, replace(constraints, unimodal_length=0))
        fit = alternate(loose, fit, min(_LOOSE_ROUNDS, max_iter // 2), max(tol, _LOOSE_TOL))
    fit = alternate(partial(update, small, constraints), fit, max_iter - 1, tol)
    return alternate(partial(update, whole, constraints), fit, max_iter, tol)


def _closing_scale(data: Spectra, spectra: Array, totals: Array, signed: bool) -> Array:
    """`spectra` at the sizes with which their profiles come closest to adding up to `totals`."""
    profiles = Constraints(signed).profiles(data, spectra)
    weights = nnls(profiles @ profiles.T, profiles @ totals)
    scaled: Array = spectra / np.where(weights > 0, weights, weights.max() or 1)[:, None]
    return scaled


def _revive(data: Array, profiles: Array, spectra: Array, signed: bool) -> None:
    """Start each vanished component again, from the rows that are explained worst."""
    residual = data - profiles.T @ spectra
    if not signed:
        np.maximum(residual, 0, out=residual)
    vanished = np.flatnonzero(~spectra.any(axis=1))
    worst = np.argsort(-np.einsum("ij,ij->i", residual, residual))[: len(vanished)]
    profiles[vanished], spectra[vanished] = 0, residual[worst]


def refine_targets(
    scores: Array, noise: Array, needles: Array, unimodal_length: int, max_iter: int, tol: float
) -> Fit:
    """Project profiles on the orthonormal rows `scores` and constrain them, in turn.

    Each starts as a needle at its position in `needles`. It stops once the constraints remove no
    more than the `noise`, a sum of squares for each row of scores: going on would only lead it
    towards the mixture that holds the least noise.
    """

    def update(factors: Factors) -> tuple[Factors, float]:
        weights = unit_rows(factors[0] @ scores.T)
        profile = projected = weights @ scores
        if unimodal_length:
            profile = unimodal(projected.reshape(-1, unimodal_length)).reshape(1, -1)
        profile = np.maximum(profile, 0)
        excess = ((profile - projected) ** 2).sum() - (weights**2 @ noise).sum()
        return (profile,), max(float(excess), 0)

    starts = (np.eye(1, scores.shape[1], needle) for needle in needles)
    fits = [alternate(update, Fit((start,)), max_iter, tol) for start in starts]
    return Fit(
        (np.vstack([fit.factors[0] for fit in fits]),),
        max(fit.misfit for fit in fits),
        max(fit.iterations for fit in fits),
        all(fit.converged for fit in fits),
    )
