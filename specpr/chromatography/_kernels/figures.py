"""The figures of a peak, read off its measured profile."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array

_EDGE = 0.01  # a peak begins and ends at this share of its height
_CROWN = 0.98  # the apex is the middle of what lies above this share, so a flat top has one too


class Figures(NamedTuple):
    """`width` is at half height, and `tailing` is the pharmacopoeias' W(5 %) / 2f."""

    retention_time: Array
    start: Array
    end: Array
    height: Array
    width: Array
    tailing: Array

    def of_compound(self, k: int, late: Array) -> Figures:
        """One column of figures on `(run, compound)`, later by `late`."""
        time, start, end, height, width, tailing = (each[:, k] for each in self)
        return Figures(time + late, start + late, end + late, height, width, tailing)


def figures_of(profiles: Array, times: Array) -> Figures:
    """The figures of `(..., time)`."""
    height, top = profiles.max(axis=-1), profiles.argmax(axis=-1)[..., None]
    forms, places = profiles / (np.maximum(height, 0)[..., None] + 1e-300), np.arange(len(times))
    forms = np.maximum(forms, -1)

    def crossings(level: float) -> list[Array]:
        under, found = forms < level, []
        before = np.where(under & (places < top), places, 0).max(axis=-1)
        after = np.where(under & (places > top), places, places[-1]).min(axis=-1)
        for outer, side in ((before, 1), (after, -1)):
            out, inner = (
                np.take_along_axis(forms, (outer + n)[..., None], -1)[..., 0] for n in (0, side)
            )
            share = np.clip((level - out) / np.maximum(inner - out, 1e-9), 0, 1)
            found.append(np.interp(outer + side * share, places, times))
        return found

    crown = np.maximum(forms - _CROWN, 0) ** 3 + 1e-300
    apex = crown @ times / crown.sum(axis=-1)
    (start, end), (rise, fall), (front, back) = (crossings(level) for level in (_EDGE, 0.5, 0.05))
    tailing = (back - front) / np.maximum(2 * (apex - front), times[1] - times[0])
    return Figures(apex, start, end, height, fall - rise, tailing)
