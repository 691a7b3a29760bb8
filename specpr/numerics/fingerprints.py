"""Compare resolved spectra with reference spectra, excusing what neighbours may have leaked in."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .arrays import Array, row_norms
from .nnls import nnls
from .peak_fit import Fit
from .unmixing import Unmixed

LIBRARY_ERROR = np.radians(1.5)  # a spectrum changes this much with level, solvent and instrument
MATCH = 2.5  # a mismatch, in tolerances, up to which the spectra are the same
DOUBTFUL_ANGLE = np.radians(18)  # up to here it may be the compound with another hidden under it
_WIDEST_MATCH = np.radians(40)  # no error excuses more than this
_EXCUSES = 3  # the most spectral directions in which leaks are allowed for


@dataclass(frozen=True)
class Fingerprints:
    """Spectra on fine bands. A product of two is reduced by their parts along `excuses`."""

    spectra: Array
    excuses: Array
    errors: Array
    lengths: Array

    @classmethod
    def of(cls, fit: Fit, unmixed: Unmixed) -> Fingerprints:
        """The fingerprints of a fit's peaks."""
        spectra = unmixed.spectra
        lengths, errors = row_norms(spectra), np.hypot(unmixed.errors, 1.5 * fit.baseline_errors)
        excuses = np.zeros((len(fit), _EXCUSES, spectra.shape[1]))
        if len(fit) > 1:
            tolerance = np.hypot(errors, LIBRARY_ERROR * lengths)
            spread = np.maximum((unmixed.high - unmixed.low) / 2, 2 * unmixed.leaks)
            leaks = spread[:, :, None] * spectra / tolerance[:, None, None]
            _, sizes, directions = np.linalg.svd(leaks, full_matrices=False)
            shrunk = (directions * (sizes / np.hypot(sizes, 1))[:, :, None])[:, :_EXCUSES]
            excuses[:, : shrunk.shape[1]] = shrunk
        return cls(spectra, excuses, errors, lengths)

    @classmethod
    def join(cls, parts: list[Fingerprints]) -> Fingerprints:
        """All of `parts` in one."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(column) for column in columns))

    @classmethod
    def none(cls, n_bands: int) -> Fingerprints:
        """The fingerprints of a run without peaks."""
        return cls(
            np.empty((0, n_bands)), np.empty((0, _EXCUSES, n_bands)), np.empty(0), np.empty(0)
        )

    def take(self, peak: int) -> Fingerprints:
        """The fingerprint of one peak."""
        return Fingerprints(*(column[[peak]] for column in vars(self).values()))

    def compare(self, references: Array) -> tuple[Array, Array]:
        """Mismatch in tolerances, and angle in radians, of each peak with each reference.

        The mismatch is infinite where the peak is too faint to tell one spectrum from another.
        """
        own = np.einsum("jeb,jb->je", self.excuses, self.spectra)
        theirs = self.excuses @ references.T
        product = self.spectra @ references.T - np.einsum("je,jel->jl", own, theirs)
        size = np.maximum(self.lengths**2 - (own**2).sum(axis=1), 1e-200)[:, None]
        their_size = np.maximum(row_norms(references) ** 2 - (theirs**2).sum(axis=1), 1e-200)
        angle = np.arccos(np.clip(product / np.sqrt(size * their_size), 0, 1))
        tolerance = np.hypot(self.errors, LIBRARY_ERROR * self.lengths)[:, None]
        mismatch = np.sqrt(size) * np.sin(angle) / tolerance
        return np.where(angle < _WIDEST_MATCH, mismatch, np.inf), angle

    def blend(self, peak: int, references: Array, first: int | None) -> list[int]:
        """Two or three references that together, and only together, make the spectrum of `peak`."""
        vectors = np.vstack([references, self.spectra[peak]])
        excused = vectors @ self.excuses[peak].T
        gram = vectors @ vectors.T - excused @ excused.T
        error, length = self.errors[peak], self.lengths[peak]

        def left_by(members: list[int]) -> float:
            cross = gram[members, -1]
            explained = cross @ nnls(gram[np.ix_(members, members)], cross)
            return float(np.sqrt(max(gram[-1, -1] - explained, 0)))

        if first is None:
            first = int(np.argmax(gram[:-1, -1] / np.sqrt(gram.diagonal()[:-1] + 1e-200)))
        members, best = [first], [first]
        left = left_by(members)
        while len(members) < min(3, len(references), references.shape[1] - 1):
            if left < 2 * error + 0.004 * length:
                break
            others = [number for number in range(len(references)) if number not in members]
            remains = [left_by([*members, number]) for number in others]
            members = [*members, others[int(np.argmin(remains))]]
            if min(remains) < min(left / 3, np.hypot(2 * error, LIBRARY_ERROR * length)):
                best, left = members, min(remains)
        return best if len(best) > 1 else []
