"""PARAFAC and PARAFAC2 of a (runs, scans, channels) array. Factors have a row per component."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from .alternation import Factors, Fit, alternate, unit_rows
from .arrays import Array
from .nnls import nnls
from .purest import purest_spectra
from .unimodal import improve_unimodal

_TRIAL_ROUNDS, _TRIAL_TOL = 200, 1e-4  # for every start, before the best one goes on alone
_SAME_MINIMUM = 2e-3  # of the misfit

Update = Callable[[Factors], tuple[Factors, float]]


@dataclass(frozen=True)
class Trilinear:
    """A cube, orthonormal rows that span its spectra, and which of its modes may be negative.

    Nearly all of a fit works on the cube's coordinates in `basis`. The last rounds use the cube
    itself, so the result is a least-squares fit to the data, not to its compression.
    """

    cube: Array
    basis: Array
    count: int
    signed: tuple[bool, bool, bool]
    one_maximum: bool = False

    def parafac(self, n_starts: int, seed: int, max_iter: int, tol: float) -> Fit:
        """The factors (amounts, profiles, spectra)."""
        small, total = self.cube @ self.basis.T, float(np.vdot(self.cube, self.cube))
        starts = (
            (*_rank_one(profiles), spectra)
            for profiles, spectra in self._starts(small, n_starts, seed)
        )
        rough = partial(self._update, small, self.basis, total)
        return _best(starts, rough, partial(self._update, self.cube, None, total), max_iter, tol)

    def parafac2(self, n_starts: int, seed: int, max_iter: int, tol: float) -> tuple[Fit, Array]:
        """The factors (amounts, Fᵀ, spectra), and the P that makes each run's profiles P F.

        The direct fit of Kiers, ten Berge and Bro, J. Chemom. 13 (1999) 275.
        """
        small, total = self.cube @ self.basis.T, float(np.vdot(self.cube, self.cube))

        def update(cube: Array, basis: Array | None, factors: Factors) -> tuple[Factors, float]:
            turned = _rotations(cube, basis, factors).transpose(0, 2, 1) @ cube
            return self._update(turned, basis, total, factors)

        starts = (
            (*_shared_overlap(profiles), spectra)
            for profiles, spectra in self._starts(small, n_starts, seed)
        )
        # The model sees a run only through its cross-product, which the R of its QR keeps.
        rough = partial(update, np.asarray(np.linalg.qr(small, mode="r")), self.basis)
        fit = _best(starts, rough, partial(update, self.cube, None), max_iter, tol)
        return fit, _rotations(self.cube, None, fit.factors)

    def _update(
        self, cube: Array, basis: Array | None, total: float, factors: Factors
    ) -> tuple[Factors, float]:
        """One round of alternating least squares on a cube whose channels are on `basis`."""
        amounts, old_profiles, old_spectra = factors[0], *map(unit_rows, factors[1:])
        rows = cube.reshape(-1, cube.shape[2])
        traces = (_on(basis, old_spectra) @ rows.T).reshape(self.count, *cube.shape[:2])
        spectral = old_spectra @ old_spectra.T
        gram, cross = old_profiles @ old_profiles.T * spectral, traces @ old_profiles[:, :, None]
        amounts = nnls(gram, cross[:, :, 0], amounts, signed=self.signed[0])
        overlap, cross = amounts @ amounts.T, amounts[:, None] @ traces
        equations = overlap * spectral, cross[:, 0], old_profiles
        if self.one_maximum:
            profiles = improve_unimodal(*equations, cube.shape[1], self.signed[1])
        else:
            profiles = nnls(*equations, signed=self.signed[1])
        gram = overlap * (profiles @ profiles.T)
        cross = (amounts[:, :, None] * profiles[:, None]).reshape(self.count, -1) @ rows
        cross = cross if basis is None else cross @ basis
        spectra = nnls(gram, cross, old_spectra, signed=self.signed[2])
        misfit = 1 - np.vdot(spectra, 2 * cross - gram @ spectra) / total
        lost = ~spectra.any(axis=1)  # such a component keeps its shapes, so that it can return
        amounts[lost], profiles[lost], spectra[lost] = 0, old_profiles[lost], old_spectra[lost]
        return (amounts, profiles, spectra), float(misfit)

    def _starts(self, small: Array, n_starts: int, seed: int) -> Iterator[tuple[Array, Array]]:
        """Guessed spectra, each with its (component, run, scan) profiles."""
        rng, rows = np.random.default_rng(seed), small.reshape(-1, small.shape[2])
        for number in range(n_starts):
            if number == 0:
                leading = self.basis[: self.count]
                spectra = purest_spectra(self.cube.reshape(len(rows), -1), leading, self.count)
            elif number == 1:
                spectra = _pencil_spectra(small[:, :, : self.count]) @ self.basis[: self.count]
            else:
                chance = np.einsum("ij,ij->i", rows, rows)
                spectra = rows[rng.choice(len(rows), self.count, p=chance / chance.sum())]
                spectra = unit_rows(spectra) + 0.2 * unit_rows(rng.normal(size=spectra.shape))
                spectra = spectra @ self.basis
            spectra = unit_rows(spectra)
            profiles = np.linalg.pinv(spectra @ self.basis.T, 1e-6).T @ rows.T
            sign = np.where((profiles**3).sum(axis=1) < 0, -1.0, 1.0)[:, None]
            if not self.signed[2]:
                sign = np.where(spectra.sum(axis=1) < 0, -1.0, 1.0)[:, None]
            yield (profiles * sign).reshape(self.count, *small.shape[:2]), spectra * sign


def _on(basis: Array | None, spectra: Array) -> Array:
    return spectra if basis is None else spectra @ basis.T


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
    return alternate(exact, alternate(rough, fit, max_iter, tol), max_iter, tol)


def _leading_vectors(matrices: Array, count: int) -> Array:
    """The first left singular vectors of each matrix, as columns."""
    vectors: Array = np.linalg.svd(matrices, full_matrices=False)[0][..., :count]
    return vectors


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

    Direct trilinear decomposition: Sanchez and Kowalski, J. Chemom. 4 (1990) 29.
    """
    runs = small.reshape(len(small), -1)
    first, second = _leading_vectors(runs.T, 2).T.reshape(2, *small.shape[1:])
    values, vectors = np.linalg.eig((np.linalg.pinv(first, 1e-9) @ second).T)
    spectra: Array = np.where(values.imag < 0, vectors.imag, vectors.real).T
    return spectra


def _rotations(cube: Array, basis: Array | None, factors: Factors) -> Array:
    """For each run, the orthonormal columns P that bring the model closest to it."""
    amounts, shared, spectra = factors
    targets = cube @ (_on(basis, spectra).T @ (amounts.T[:, :, None] * shared))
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
