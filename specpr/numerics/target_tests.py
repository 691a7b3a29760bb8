"""Test whether spectra lie in the factor space of a peak cluster."""

from typing import NamedTuple

import numpy as np
import scipy

from .arrays import Array, row_norms
from .detector import LIBRARY_ERROR
from .nnls import nnls
from .rank import absorbance, factors_in

ABSENT, UNDECIDED, PRESENT = range(3)
VERDICTS = np.array(["absent", "undecided", "present"])

# Caps on the angles of these verdicts, since almost any spectrum is near a very weak factor.
_WIDEST_PRESENT, _WIDEST_UNDECIDED = np.radians(15), np.radians(24)
_TWINS = np.cos(2 * LIBRARY_ERROR)  # two library spectra this alike may be of one compound
_TEXTBOOK_LIMITS = (0.05, 0.15)  # relative deviations up to which it is present, and undecided


class Tested(NamedTuple):
    """One row for each target. Angles are in radians."""

    verdict: Array
    predicted: Array
    angle: Array
    expected_angle: Array
    spoil: Array
    f_ratio: Array
    p_value: Array
    n_factors: Array


def _angles(targets: Array, predicted: Array) -> Array:
    angles: Array = np.arcsin(np.minimum(row_norms(targets - predicted) / row_norms(targets), 1))
    return angles


def project_targets(
    matrix: Array, targets: Array, n_factors: int | None, per_au: float | None, lost: float = 0.0
) -> Tested:
    """Project the targets on the leading factors of `(time, wavelength)`.

    `lost` is the norm of noise that has been filtered out of `matrix`.
    """
    left, sizes, right = np.linalg.svd(matrix, full_matrices=False)
    n_times, n_channels = matrix.shape
    count = n_factors or factors_in(left, sizes, right, absorbance(matrix, per_au))
    sizes = np.maximum(sizes, 1e-14 * sizes[0] + 1e-150)
    scores = targets @ right.T
    predicted = scores[:, :count] @ right[:count]
    angle = _angles(targets, predicted)
    # Noise turns a factor by an angle of about the first discarded singular value over the factor's
    # own.
    leverage = row_norms(scores[:, :count] / sizes[:count]) + 1e-150
    discarded = sizes[count : count + 1].sum()
    error = np.hypot(discarded, lost / 3)
    expected = np.hypot(np.arctan(error * leverage / row_norms(targets)), LIBRARY_ERROR)
    verdict = np.full(len(targets), UNDECIDED)
    widest = np.minimum(1.5 * expected + 3 * LIBRARY_ERROR, _WIDEST_UNDECIDED + expected / 4)
    verdict[angle > widest] = ABSENT
    verdict[angle < np.minimum(expected + LIBRARY_ERROR, _WIDEST_PRESENT)] = PRESENT
    if lost and discarded < 1e-9 * sizes[0]:  # the last factor may be no signal
        verdict[(verdict == PRESENT) & (angle > 2 * LIBRARY_ERROR)] = UNDECIDED
    if count >= n_channels:
        verdict[:] = UNDECIDED
    elif count:
        _doubt(verdict, targets, angle, matrix, right[: count + 1], sizes[count:] / sizes[0])
    # Malinowski's statistics, from the real error in the data.
    freedom = max(n_channels - count, 1), max(len(sizes) - count, 1)
    real = (np.sum(sizes[count:] ** 2) + lost**2 + 1e-300) / (max(n_times - count, 1) * freedom[0])
    f_ratio = (
        row_norms(targets - predicted) ** 2 / freedom[0] / np.maximum(real * leverage**2, 1e-200)
    )
    spoil, p_value = np.sqrt(np.maximum(f_ratio - 1, 0)), scipy.special.fdtrc(*freedom, f_ratio)
    return Tested(
        verdict, predicted, angle, expected, spoil, f_ratio, p_value, np.full(len(angle), count)
    )


def _doubt(
    verdict: Array, targets: Array, angle: Array, matrix: Array, wider: Array, rest: Array
) -> None:
    """Make undecided the verdicts that the factor space alone cannot support."""
    units = targets / row_norms(targets)[:, None]
    # A target that is a combination of better-fitting targets fits whether it is present or not.
    kept: list[int] = []
    for target in sorted(np.flatnonzero(verdict == PRESENT), key=lambda number: angle[number]):
        basis = np.linalg.qr(units[kept].T)[0]
        if len(kept) >= len(wider) - 1 or np.linalg.norm(units[target] @ basis) > _TWINS:
            verdict[target] = UNDECIDED
            twins = [other for other in kept if units[other] @ units[target] > _TWINS]
            no_better = [other for other in twins if angle[other] >= angle[target] / 3 - 1e-9]
            verdict[no_better] = UNDECIDED
        else:
            kept.append(int(target))
    # A compound just too weak to count as a factor shows in the next one.
    with_next = _angles(units, units @ wider.T @ wider)
    if len(wider) < targets.shape[1] / 2:
        helped = with_next < np.minimum(0.6 * angle, _WIDEST_PRESENT)
        verdict[(verdict == ABSENT) & helped] = UNDECIDED
    # Compounds that elute exactly together make one factor, which neither of them fits.
    if 1 < len(units) < targets.shape[1]:
        signal = matrix @ wider[:-1].T @ wider[:-1]
        signal /= np.linalg.norm(signal)
        amounts = nnls(units @ units.T, units @ signal.T)
        misfit = np.linalg.norm(signal - amounts.T @ units)
        fitting = units[verdict != ABSENT]
        without = np.linalg.norm(signal - signal @ np.linalg.pinv(fitting) @ fitting)
        if misfit < min(np.hypot(LIBRARY_ERROR, 2 * np.linalg.norm(rest)), without / 2.5):
            verdict[(verdict == ABSENT) & (row_norms(amounts) > 0.003 + 3 * misfit)] = UNDECIDED


def project_as_textbook(
    matrix: Array, targets: Array, n_factors: int | None, per_au: float | None
) -> Tested:
    """Regress the unscaled targets on the loadings of the autoscaled data and a column of ones."""
    physical = project_targets(matrix, targets, n_factors, per_au)
    spread = matrix.std(axis=0, ddof=1)
    scaled = (matrix - matrix.mean(axis=0)) / np.where(spread > 0, spread, 1)
    loadings = np.linalg.svd(scaled, full_matrices=False)[2][: physical.n_factors[0]]
    design = np.vstack([loadings, np.ones(matrix.shape[1])])
    predicted = np.linalg.lstsq(design.T, targets.T)[0].T @ design
    verdict = PRESENT - np.searchsorted(_TEXTBOOK_LIMITS, relative_deviation(targets, predicted))
    if len(design) >= matrix.shape[1]:
        verdict[:] = UNDECIDED
    return physical._replace(
        verdict=verdict, predicted=predicted, angle=_angles(targets, predicted)
    )


def relative_deviation(targets: Array, predicted: Array) -> Array:
    """Σ|predicted - target| / Σ|target| along the last axis."""
    deviation: Array = np.abs(predicted - targets).sum(axis=-1) / np.abs(targets).sum(axis=-1)
    return deviation
