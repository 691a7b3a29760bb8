"""From a fitted model to measured signal: each compound's share of a window, and its errors.

The model only decides how the signal is shared. What it leaves goes to the compounds that elute
there and have its spectrum, so a peak that stands alone gets its whole area whatever its shape.
"""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array
from .model import Model

# A peak may claim signal beyond its shape: a share of its height, fading over so many widths.
_CLAIM, _FRONT, _BACK = 0.02, 0.5, 1.0
_BODY = 2  # times its own profile, that it may claim
_MISSHAPEN = 0.15  # of its height: a peak with this much misfit may claim all that is around it
_ALIKE = 0.05  # radians: spectra closer than this cannot tell whose a residual is
_SLACK = 3  # times the noise, by which a valley may lie too low
_INTEGRATION = 0.004  # of an area: where a tail ends and the baseline begins is never sure
# A tail sinks into the baseline from three times the clutter, and fades within three widths.
_SUNK = 3  # times the area of a peak as high as the clutter, that it then has
_RAISED = (0.01, 0.03)  # of the highest peak: from what may be its foot to a clear pedestal
_FAR = 1.7  # widths from its centre, where little is left of a peak's front
_BUMP = 4  # times its crookedness, that a bump of the baseline may be high
_SKIM = 0.25  # of a pedestal: it is no straight line


class Shares(NamedTuple):
    """On `(run, compound)`, as areas on spectra of length 1.

    `skimmed` is what was left out of each profile as its pedestal or tail, `feet` what was left in
    but may be baseline, and `odd` the area between the profile and its fitted shape.
    `noise` is the standard deviation of an area on a bare baseline, and `error` that from the
    baseline and the integration. `foreign` is the angle by which the signal under a peak has
    another spectrum than the model's, and `foreign_error` the angle that chance would give.
    """

    profiles: Array
    skimmed: Array
    feet: Array
    odd: Array
    noise: Array
    error: Array
    foreign: Array
    foreign_error: Array


def _ceilings(model: Model) -> Array:
    """The most that each peak can hold at each time: it does not rise again beyond a valley."""
    window = model.window
    level = (window.level + _SLACK * np.sqrt(np.einsum("rff->r", window.noise))[:, None])[:, None]
    after = np.arange(len(window.times)) > model.peaks.argmax(axis=2)[..., None]
    behind = np.minimum.accumulate(np.where(after, level, np.inf), axis=2)
    ahead = np.minimum.accumulate(np.where(after, np.inf, level)[..., ::-1], axis=2)[..., ::-1]
    ceilings = np.where(after, behind, ahead)
    # The baseline may have cut into a known peak, whose shape the standards have shown.
    cut = _BUMP * window.baseline_error.max(axis=1)
    ceilings[:, model.expected.measured] += cut[:, None, None]
    return ceilings


def shared_profiles(model: Model) -> Array:
    """The profiles, with the residual shared among them by generalised least squares."""
    window, ceilings = model.window, _ceilings(model)
    fitted = np.minimum(model.profiles, ceilings)
    residual = window.values - fitted.mT @ model.spectra
    away = model.away
    heights = fitted.max(axis=2, keepdims=True, initial=0)
    misfit = np.vecdot(np.abs(model.spectra @ residual.mT), model.peaks) / (
        model.peaks.sum(axis=2) + 1e-300
    )
    odd = np.clip(misfit[..., None] / (_MISSHAPEN * heights + 1e-100), 0, 1) ** 2
    reach = np.where(away > 0, _BACK, _FRONT) * (1 + odd)
    feet = heights * (_CLAIM + odd) * np.exp(-np.abs(away) / reach)
    claims = np.minimum(_BODY * np.abs(fitted) + feet, _BODY * ceilings).mT
    # The errors of one point, which no compound claims, are those of the window as a whole.
    scatter = (residual.mT * window.weights[:, None]) @ residual + window.floor
    seen = np.linalg.solve(scatter / len(window.times), model.spectra.T).mT
    system = (seen @ model.spectra.T)[:, None] * claims[..., None] * claims[..., None, :]
    diagonal = np.einsum("...ii->...i", system)
    diagonal += 1 + _ALIKE**2 * diagonal
    extra = np.linalg.solve(system, (residual @ seen.mT * claims)[..., None])[..., 0] * claims
    return np.asarray((fitted + extra.mT) * window.inside[:, None])


def _valleys(model: Model, profiles: Array, reach: float) -> tuple[Array, Array, Array]:
    """The residual in each peak's spectrum, and the levels to which it falls with the peak.

    These are the lowest within `reach` widths before the centre, and behind it.
    """
    window, away = model.window, model.away
    left = model.spectra @ (window.values - profiles.mT @ model.spectra).mT
    alone = (profiles + left) * window.inside[:, None]
    # Where the window ends close to a peak, nothing shows what it stands on.
    alone[..., [0, -1]] *= np.abs(away[..., [0, -1]]) > _FAR
    before, behind = (
        alone.min(2, keepdims=True, initial=np.inf, where=side & (np.abs(away) < reach))
        for side in (away < 0, away >= 0)
    )
    return left, *np.nan_to_num([before, behind], posinf=0).clip(0)


def _pedestals(model: Model, profiles: Array) -> Array:
    """The part of each profile that lies under a line between its two valleys.

    A peak whose own signal does not fall to zero stands on something that the window does not
    hold, such as a solvent's tail. It is skimmed off that, as it would be by hand.
    """
    left, before, behind = _valleys(model, profiles, np.inf)
    raised = (before + behind) / 2 / (model.window.level.max(axis=1)[:, None, None] + 1e-300)
    clear = np.interp(raised, _RAISED, [0, 1])
    clear[:, model.expected.measured] = 0  # the standards have shown where these end
    return _under_line(model, profiles, left, clear * before, clear * behind)


def _feet(model: Model, profiles: Array) -> Array:
    """The part of each profile below the level that the signal keeps far out on both sides.

    A peak seldom has a long front as well as a tail, so this may be a bump of the baseline.
    """
    left, before, behind = _valleys(model, profiles, _FAR)
    level = np.minimum([before, behind], 2 * np.minimum(before, behind))
    level = np.minimum(level, _BUMP * model.window.baseline_error.mean(axis=1)[:, None, None])
    return _under_line(model, profiles, left, *level)


def _under_line(model: Model, profiles: Array, left: Array, before: Array, behind: Array) -> Array:
    """What the profiles hold of the signal under a line, which is all that was not `left`."""
    line = before + np.interp(model.away, [-_FAR, _FAR], [0, 1]) * (behind - before)
    return np.asarray(np.clip(line - left, 0, np.minimum(line, profiles.clip(0))))


def share(model: Model, clutter: Array) -> Shares:
    """Each compound's measured signal, and what limits its accuracy.

    `clutter` is the noise with the small peaks, on `(run, compound, time)`.
    """
    window, profiles = model.window, shared_profiles(model)
    pedestals = _pedestals(model, profiles)
    profiles = profiles - pedestals
    parts = np.array([profiles, pedestals, _feet(model, profiles)])
    areas, skimmed, feet = parts.sum(axis=3) * window.step
    energy = np.vecdot(model.peaks, model.peaks) + 1e-300
    along = np.vecdot(model.spectra @ window.noise, model.spectra)
    # A faint peak is integrated, on a baseline that is itself drawn through noise.
    noise = 2 * np.sqrt(along / energy)
    under = np.vecdot(model.peaks, window.baseline_error[:, None]) / energy
    hidden = np.vecdot(model.peaks, clutter) / energy
    # With spectra, only a part of anything foreign passes for the compound.
    passing = 1 / np.sqrt(min(model.spectra.shape[1], 4))
    baseline = passing * np.hypot(under, hidden)
    # A profile that dips below zero has traded signal with a neighbour.
    traded = profiles.clip(max=0).sum(axis=2) * window.step
    error = np.linalg.norm([baseline, _INTEGRATION * areas, _SKIM * skimmed, traded], axis=0)
    # Only the standards can tell how much of its tail a faint peak has lost to the baseline.
    sunk = _SUNK * hidden
    sunk[:, model.expected.measured] = 0
    odd = np.abs(profiles - model.profiles * window.inside[:, None]).sum(axis=2)
    odd *= passing * window.step

    left = window.values - profiles.mT @ model.spectra
    found = model.peaks @ left / energy[..., None]
    found -= np.vecdot(found, model.spectra)[..., None] * model.spectra
    length = np.sqrt(np.vecdot(found, found))
    # Chance is what the rest of the residual, which has another course in time, would give.
    direction = found / (length[..., None] + 1e-300)
    course = direction @ left.mT - length[..., None] * model.peaks
    near = np.abs(model.away) < 2
    spread = np.sqrt((course**2 * near).sum(axis=2) / 4 / energy)
    chance = np.sqrt(spread**2 + under**2 + np.einsum("rff->r", window.noise)[:, None] / energy)
    scale = np.maximum(np.abs(areas), 1e-3 * chance + 1e-100)
    return Shares(profiles, skimmed + sunk, feet, odd, noise, error, length / scale, chance / scale)
