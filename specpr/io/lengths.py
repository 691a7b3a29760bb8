"""Runs of different lengths: cut to the time they share, unless that would lose a peak."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy

from ..core import listing
from ..numerics.arrays import row_norms
from ..numerics.noise import scan_noise
from ..numerics.traces import to_bands
from .batch import Member
from .grid import Span, Timing, time_misfits
from .signal import Signal

# A run shorter than this share of the usual length was aborted, or its file is cut.
_LEAST_SHARED = 0.6
# Anything wider than this share of a run is drift.
_WIDEST_PEAK = 0.2
# A peak lower than this share of the run's tallest may be cut off.
_LOWEST_PEAK = 0.002
# The share is higher at the very ends, where injection and flushing disturb the baseline.
_CLEAR_PEAK = 0.02
# A difference below this share of a run's length is too short to hold a peak.
_SAME = 0.005


def settle_lengths(
    members: list[Member],
    axes: dict[Path, Timing],
    wanted: Span | None,
    blanks: set[Path],
    whole: Callable[[Member], Signal | None],
) -> list[Member]:
    """Mark the runs whose length differs so much that a common range would cut off a peak.

    A blank may be longer than the others. `whole` gives a member's signal with its values.
    """
    read = [member for member in members if member.signal]
    if not read:
        return members
    judged = [member for member in read if member.path not in blanks] or read
    (start, end), misfits = time_misfits(
        [axes[m.path] for m in read], [axes[m.path] for m in judged], wanted
    )
    odd = [m for m, n in zip(read, misfits, strict=True) if n < 0 or (n and m.path not in blanks)]
    shared = max(axes[m.path].start for m in read), min(axes[m.path].end for m in read)
    slack = max(_SAME * (end - start), 2 * max(axes[m.path].step for m in read))
    longer = [m for m in judged if _excess(axes[m.path][:2], shared) > slack]
    is_slight, loss = not odd, ""
    if is_slight:
        odd = [m for m in read if _excess((start, end), axes[m.path][:2]) > slack] or longer
    if is_slight and (wanted is not None or not longer):
        return members
    if wanted is None and shared[1] - shared[0] > _LEAST_SHARED * (end - start):
        lowest = _CLEAR_PEAK if is_slight else _LOWEST_PEAK
        found = ((m, _peak_outside(whole(m), shared, lowest)) for m in longer)
        peaks = (f"{m.file_name} has a peak at {at:.4g} min" for m, at in found if at is not None)
        loss = next(peaks, "")
        if not loss and not is_slight:
            warnings.warn(
                f"The runs differ in length ({listing([m.file_name for m in odd])}). All were cut "
                f"to {shared[0]:.4g} to {shared[1]:.4g} min; no peak was found outside that.",
                stacklevel=3,
            )
        if not loss:
            return members
    refused = {
        member.path: member.refused(
            f"it runs from {axes[member.path].start:.4g} to {axes[member.path].end:.4g} min, not "
            f"from {start:.4g} to {end:.4g}{f', and {loss}' if loss else ''}. "
            "Choose a range that all have with time=(start, end)"
        )
        for member in odd
    }
    return [refused.get(member.path, member) for member in members]


def _excess(span: Span, other: Span) -> float:
    """How far `span` reaches beyond `other`, at the end where it does so most."""
    return max(other[0] - span[0], span[1] - other[1])


def _peak_outside(signal: Signal | None, span: Span, lowest: float) -> float | None:
    """The time at which the run stands highest over its baseline outside `span`, if a peak does."""
    if signal is None:
        return None
    time = signal.coords["time"].values
    outside = (time < span[0]) | (time > span[1])
    if not outside.any():
        return None
    bands = to_bands(signal.values.reshape(len(time), -1))
    half = max(int(_WIDEST_PEAK * len(time) / 2), 1)
    # Continue the signal past both ends, so that a slope there does not look like half a peak.
    padded = np.pad(bands, ((half, half), (0, 0)), "reflect", reflect_type="odd")
    height = row_norms(scipy.ndimage.white_tophat(padded, (2 * half + 1, 1))[half:-half])
    at = np.where(outside, height, 0).argmax()
    is_peak = height[at] > max(10 * np.linalg.norm(scan_noise(bands)), lowest * height.max())
    return float(time[at]) if is_peak else None
