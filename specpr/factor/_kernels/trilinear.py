"""PARAFAC and PARAFAC2 of a (runs, scans, channels) array. Factors have a row per component."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...numerics.arrays import Array, unit_rows
from ...numerics.nnls import nnls
from .alternation import Factors, Fit, alternate
from .purest import purest_spectra
from .subspace import Spectra
from .unimodal import improve_unimodal

# Each start gets this short trial, and only the best is fitted to the end.
_TRIAL_ROUNDS, _TRIAL_TOL = 200, 1e-4
# Two starts have reached the same minimum if their misfits differ by less than this share.
_SAME_MINIMUM = 2e-3

Update = Callable[[Factors], tuple[Factors, float]]


@dataclass(frozen=True)
class Trilinear:
    """A cube, the same compressed, and which of its three modes may be negative.

    Where cells are `missing`, both hold a rough guess of them, which only the starts use.
    """

    whole: Spectra
    small: Spectra
    count: int
    signed: tuple[bool, bool, bool]
    one_maximum: bool = False
    missing: Array | None = None

    def parafac(self, n_starts: int, seed: int, max_iter: int, tol: float) -> Fit:
        """The factors (amounts, profiles, spectra)."""
        starts = (
            (*_rank_one(profiles), spectra) for profiles, spectra in self._starts(n_starts, seed)
        )
        if self.missing is not None:
            return _best(starts, self._update_around_gaps, self._update_around_gaps, max_iter, tol)
        rough = partial(self._update, self.small)
        return _best(starts, rough, partial(self._update, self.whole), max_iter, tol)

    def parafac2(self, n_starts: int, seed: int, max_iter: int, tol: float) -> tuple[Fit, Array]:
        """The factors (amounts, Fᵀ, spectra), and the P that makes each run's profiles P F.

        The direct fit of Kiers, ten Berge and Bro, J. Chemom. 13 (1999) 275.
        """

        def update(data: Spectra, factors: Factors) -> tuple[Factors, float]:
            turned = _rotations(data, factors).transpose(0, 2, 1) @ data.values
            return self._update(Spectra(turned, data.basis), factors)

        starts = (
            (*_shared_overlap(profiles), spectra)
            for profiles, spectra in self._starts(n_starts, seed)
        )
        # The fit depends only on each run's cross-product, so the R of its QR decomposition can
        # replace the run.
        triangles = np.asarray(np.linalg.qr(self.small.values, mode="r"))
        rough = partial(update, Spectra(triangles, self.small.basis))
        fit = _best(starts, rough, partial(update, self.whole), max_iter, tol)
        return fit, _rotations(self.whole, fit.factors)

    @cached_property
    def _total(self) -> float:
        return float(np.vdot(self.whole.values, self.whole.values))

    def _update(self, data: Spectra, factors: Factors) -> tuple[Factors, float]:
        """One round of alternating least squares."""
        amounts, old_profiles, old_spectra = factors[0], *map(unit_rows, factors[1:])
        traces = data.overlaps(old_spectra).reshape(self.count, *data.values.shape[:2])
        spectral = old_spectra @ old_spectra.T
        gram, cross = old_profiles @ old_profiles.T * spectral, traces @ old_profiles[:, :, None]
        amounts = nnls(gram, cross[:, :, 0], amounts, signed=self.signed[0])
        overlap, cross = amounts @ amounts.T, amounts[:, None] @ traces
        equations = overlap * spectral, cross[:, 0], old_profiles
        if self.one_maximum:
            profiles = improve_unimodal(*equations, traces.shape[2], self.signed[1])
        else:
            profiles = nnls(*equations, signed=self.signed[1])
        gram = overlap * (profiles @ profiles.T)
        cross = data.sums((amounts[:, :, None] * profiles[:, None]).reshape(self.count, -1))
        spectra = nnls(gram, cross, old_spectra, signed=self.signed[2])
        misfit = 1 - np.vdot(spectra, 2 * cross - gram @ spectra) / self._total
        lost = ~spectra.any(axis=1)  # such a component keeps its shapes, so that it can return
        amounts[lost], profiles[lost], spectra[lost] = 0, old_profiles[lost], old_spectra[lost]
        return (amounts, profiles, spectra), float(misfit)

    def _update_around_gaps(self, factors: Factors) -> tuple[Factors, float]:
        """One round on the cube with its gaps filled by `factors`: expectation maximisation."""
        assert self.missing is not None
        cube = self.whole.values
        factors = self._update(Spectra(np.where(self.missing, modelled(factors), cube)), factors)[0]
        residuals = np.where(self.missing, 0, modelled(factors) - cube)
        return factors, float(np.vdot(residuals, residuals)) / self._total

    def _starts(self, n_starts: int, seed: int) -> Iterator[tuple[Array, Array]]:
        """Guessed spectra, each with its (component, run, scan) profiles."""
        rng, small = np.random.default_rng(seed), self.small.values
        rows = small.reshape(-1, small.shape[2])
        clean = Spectra(rows, self.small.basis).leading(self.count)
        for number in range(n_starts):
            if number == 0:
                spectra = purest_spectra(clean, self.count)
            elif number == 1 and small.shape[2] >= self.count:
                spectra = clean.expand(_pencil_spectra(small[:, :, : self.count]))
            else:
                chance = np.einsum("ij,ij->i", rows, rows)
                spectra = rows[rng.choice(len(rows), self.count, p=chance / chance.sum())]
                spectra = unit_rows(spectra) + 0.2 * unit_rows(rng.normal(size=spectra.shape))
                spectra = self.small.expand(spectra)
            spectra = unit_rows(spectra)
            profiles = np.linalg.pinv(self.small.coordinates(spectra), 1e-6).T @ rows.T
            sign = np.where((profiles**3).sum(axis=1) < 0, -1.0, 1.0)[:, None]
            if not self.signed[2]:
                sign = np.where(spectra.sum(axis=1) < 0, -1.0, 1.0)[:, None]
            yield (profiles * sign).reshape(self.count, *small.shape[:2]), spectra * sign


def modelled(factors: Factors) -> Array:
    """The cube that (amounts, profiles, spectra) describe."""
    amounts, profiles, spectra = factors
    return np.asarray((amounts.T[:, None] * profiles.T) @ spectra)


def _best(
    starts: Iterator[Factors], rough: Update, exact: Update, max_iter: int, tol: float
) -> Fit:
    """The best fit from the starts, which are tried until two have reached it."""
    fit = Fit(())
    for start in starts:
        trial = alternate(rough, Fit(start), min(_TRIAL_ROUNDS, max_iter), max(tol, _TRIAL_TOL))
        confirmed = abs(trial.misfit - fit.misfit) <= _SAME_MINIMUM * trial.misfit + 1e-12
        fit = min(fit, trial, key=lambda each: each.misfit)
        if confirmed:
            break
    return alternate(exact, alternate(rough, fit, max_iter - 1, tol), max_iter, tol)


def _rank_one(profiles: Array) -> tuple[Array, Array]:
    """Amounts and one shape per component, from its profiles in all runs, by power iteration."""
    lengths = np.einsum("kst,kst->ks", profiles, profiles)
    shapes = profiles[np.arange(len(profiles)), lengths.argmax(axis=1)]
    for _ in range(3):
        amounts = np.einsum("kst,kt->ks", profiles, unit_rows(shapes))
        shapes = np.einsum("kst,ks->kt", profiles, amounts)
    return amounts, shapes


def _shared_overlap(profiles: Array) -> tuple[Array, Array]:
    """Amounts, and a root of the profiles' mean cross-product."""
    rows = unit_rows(profiles.reshape(len(profiles), -1))
    values, vectors = np.linalg.eigh(rows @ rows.T)
    return np.linalg.norm(profiles, axis=2), vectors * np.sqrt(np.maximum(values, 1e-6))


def _pencil_spectra(small: Array) -> Array:
    """Spectra from the two leading mixtures of the runs: exact for trilinear data without noise.

    Direct trilinear decomposition: doi:10.1002/cem.1180040105.
    """
    runs = small.reshape(len(small), -1)
    first, second = np.linalg.svd(runs, full_matrices=False)[2][:2].reshape(2, *small.shape[1:])
    values, vectors = np.linalg.eig((np.linalg.pinv(first, 1e-9) @ second).T)
    spectra: Array = np.where(values.imag < 0, vectors.imag, vectors.real).T
    return spectra


def _rotations(data: Spectra, factors: Factors) -> Array:
    """For each run, the orthonormal columns P that bring the model closest to it."""
    amounts, shared, spectra = factors
    targets = data.values @ (data.coordinates(spectra).T @ (amounts.T[:, :, None] * shared))
    left, _, right = np.linalg.svd(targets, full_matrices=False)
    rotations: Array = left @ right
    return rotations


def core_consistency(cube: Array, factors: Factors) -> float:
    """100 (1 - ‖G - I‖² / k) for the least-squares Tucker core G of the factors.

    The size is put in the first factor. Where a mode is too short to determine G, the G nearest
    to I is taken. Bro and Kiers, J. Chemom. 17 (2003) 274.
    """
    size = np.prod([np.linalg.norm(factor, axis=1) for factor in factors[1:]], axis=0)
    scaled = (factors[0] * size[:, None], *map(unit_rows, factors[1:]))
    inverses = [np.linalg.pinv(factor, 1e-10) for factor in scaled]
    core = np.tensordot(inverses[0], inverses[1].T @ (cube @ inverses[2]), (0, 0))
    reached = [factor @ inverse for factor, inverse in zip(scaled, inverses, strict=True)]
    excess = core - np.einsum("ka,kb,kc->abc", *reached)
    return float(100 * (1 - (excess**2).sum() / len(size)))
