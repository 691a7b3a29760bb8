"""How far the profiles of a bilinear fit can move without spoiling it.

Adding t times profile j to profile i, while taking t times spectrum i from spectrum j, leaves the
model as it is. Only the constraints limit t. Each pair's limits are found by bisection, and their
effects are added up: an estimate of the band of feasible solutions, not its exact border.
"""

from collections.abc import Callable

import numpy as np

from ...numerics.arrays import Array, row_blocks
from .bilinear import Constraints

# The step t between factors of length 1 is sought in this range. So many halvings find it to 13 %.
_SMALLEST, _LARGEST, _HALVINGS = 1e-5, 1e2, 7


def profile_bands(
    profiles: Array, spectra: Array, constraints: Constraints, allowance: float
) -> tuple[Array, Array]:
    """The lowest and highest profiles, for spectra whose largest value is 1 throughout.

    A move may break the constraints by as much as would add `allowance` to the sum of squares.
    """
    count = len(profiles)
    down, up = np.zeros((count, count)), np.zeros((count, count))
    movable = ~np.eye(count, dtype=bool) & (np.arange(count) >= constraints.n_known)
    pairs = np.argwhere(movable & profiles.any(axis=1))
    for part in row_blocks(len(pairs), profiles.shape[1]):
        i, j = pairs[part].T
        down[i, j], up[i, j] = _limits(profiles, spectra, i, j, constraints, allowance)
    # The largest value of spectrum j changes too, and with it the scale of profile j.
    least, most = np.ones((count, 1)), np.ones((count, 1))
    for spectrum, steps in zip(spectra, np.stack([-down, up], axis=1), strict=True):
        scales = np.abs(spectra - steps[:, :, None] * spectrum).max(axis=2, keepdims=True)
        least, most = least * scales.min(axis=0, initial=1), most * scales.max(axis=0, initial=1)
    rising, falling = np.maximum(profiles, 0), np.maximum(-profiles, 0)
    low, high = profiles - down @ rising - up @ falling, profiles + up @ rising + down @ falling
    low, high = np.minimum(low * least, low * most), np.maximum(high * least, high * most)
    allowed = 1 if constraints.allowed is None else constraints.allowed
    return allowed * (low if constraints.signed_profiles else np.maximum(low, 0)), allowed * high


def widened(
    band: tuple[Array, Array], spectra: Array, misfits: Array, signed: bool
) -> tuple[Array, Array]:
    """A band of amounts, allowing for an error as large as each column's residual length.

    The part of an error that looks like the spectra goes into the amounts and leaves no residual.
    """
    lengths = np.linalg.norm(spectra, axis=1, keepdims=True)
    reach = np.linalg.norm(np.linalg.pinv(spectra / lengths), axis=0)[:, None] / lengths
    low, high = band[0] - reach * misfits, band[1] + reach * misfits
    return low if signed else np.maximum(low, 0), high


def _limits(
    profiles: Array, spectra: Array, i: Array, j: Array, constraints: Constraints, allowance: float
) -> tuple[Array, Array]:
    """The largest -t and t for each pair (i, j)."""
    own, added, taken, other = profiles[i], profiles[j], spectra[i], spectra[j]
    profile_weight, spectrum_weight = _squares(taken), _squares(added)
    forbidden = 0 if constraints.allowed is None else _squares(added * ~constraints.allowed[i])

    def harm_down(t: Array) -> Array:
        negative = 0 if constraints.signed_profiles else _below_zero(own - t[:, None] * added)
        harm: Array = profile_weight * (t**2 * forbidden + negative)
        return harm

    def harm_up(t: Array) -> Array:
        harm: Array = profile_weight * t**2 * forbidden
        if not constraints.signed_spectra:
            harm += spectrum_weight * _below_zero(other - t[:, None] * taken)
        if constraints.unimodal_length:
            harm += profile_weight * _valleys(own + t[:, None] * added, constraints.unimodal_length)
        return harm

    unit = np.sqrt(_squares(other) / profile_weight)
    return _largest(harm_down, unit, allowance), _largest(harm_up, unit, allowance)


def _largest(harm: Callable[[Array], Array], unit: Array, allowance: float) -> Array:
    t, factor = _SMALLEST * unit, _LARGEST / _SMALLEST
    for _ in range(_HALVINGS):
        factor **= 0.5
        t = np.where(harm(t * factor) <= allowance, t * factor, t)
    return t * factor


def _squares(rows: Array) -> Array:
    squares: Array = np.vecdot(rows, rows)
    return squares


def _below_zero(rows: Array) -> Array:
    return _squares(np.minimum(rows, 0))


def _valleys(rows: Array, length: int) -> Array:
    """The squared change that makes each stretch unimodal, by levelling its dips half way."""
    curves = rows.reshape(-1, length)
    left = np.maximum.accumulate(curves, axis=1)
    right = np.maximum.accumulate(curves[:, ::-1], axis=1)[:, ::-1]
    return _squares((np.minimum(left, right) - curves).reshape(rows.shape)) / 4
