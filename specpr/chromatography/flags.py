"""The flags of a measurement, with what each means and what to do about it.

A flag describes a result. It changes no area, though the same doubt may widen a range. The tests
behind them are in `doubts`.
"""

import numpy as np

from ..numerics.arrays import Array

SATURATED = "saturated"
AMBIGUOUS = "ambiguous overlap"
IMPURE = "poor fit: the spectrum is not quite the compound's"
WIDER = "poor fit: the peak is wider than in its standards"
CUT = "cut by the end of the run"
OUTSIDE = "elutes outside the run"
MISSING_SCANS = "scans are missing under the peak"
BESIDE_DIP = "beside a negative peak"
HIDDEN = "the signal there could hide it"
IN_EMPTY_RUNS = "nearly as much is found in runs that should have none"
# These go on with a time or a name.
SHIFTED = "retention shifted from"
RIVAL = "a peak at"
TWIN = "has the spectrum of"
NEAR_TWIN = "has nearly the spectrum of"
SPIKE = "spike bridged"
HALF_PEAK = "peak cut by the end of the run"

MEASUREMENT_FLAGS = {
    SATURATED: (
        "The detector was above 2.2 AU or clipped. Other wavelengths were used to restore the top.",
        "Dilute the sample and run it again.",
    ),
    AMBIGUOUS: (
        "The signal can be shared with its neighbours in ways that differ by half the area.",
        "Report the range, run standards of the neighbours, or improve the separation.",
    ),
    IMPURE: (
        "The signal under the peak has another spectrum, so something elutes exactly with it.",
        "Compare its spectrum with the standard's, and check it on another column or gradient.",
    ),
    WIDER: (
        "At this load the standards are narrower, so an isomer may lie within the peak.",
        "Look at the peak. If all peaks of the run are wide, check the column and the solvent.",
    ),
    CUT: (
        "Part of the peak lies beyond the data, so the area is too small.",
        "Record or select a longer stretch of the run.",
    ),
    OUTSIDE: (
        "The compound is due at or beyond an end of the data, so nothing can be said of it.",
        "Record or select a longer stretch of the run.",
    ),
    MISSING_SCANS: (
        "The file has a hole here, which was bridged by a line.",
        "Export the run again, or repeat it.",
    ),
    BESIDE_DIP: (
        "The baseline dips beside this peak, so its level under the peak is uncertain.",
        "Look at the baseline, and integrate the peak by hand if it is wrong.",
    ),
    HIDDEN: (
        "The compound was not found, but other signal there leaves room for much of it.",
        "Report the upper limit, or spike the sample to see whether it would be found.",
    ),
    IN_EMPTY_RUNS: (
        "Blanks or other standards show over a third as much, so it may have another source.",
        "Look for carry-over, or for an impurity of another compound at this retention time.",
    ),
    SHIFTED: (
        "The peak is far from its standards' time, and no other peak confirms such a shift.",
        "Run a standard next to this sample, or spike it.",
    ),
    RIVAL: (
        "Another peak has the same spectrum: an isomer, the other half of a split peak, or itself.",
        "Look at both peaks. Give the retention time, or integrate them together by hand.",
    ),
    TWIN: (
        "Two targets have one spectrum and no standard, so either may be this peak.",
        "Give their retention times.",
    ),
    NEAR_TWIN: (
        "Two targets have nearly one spectrum, so a fifth of their area may belong to either.",
        "Run their standards.",
    ),
    SPIKE: (
        "A jump of up to three scans was replaced by the curve through its neighbours.",
        "Nothing, unless spikes are frequent: then look for bubbles or a failing lamp.",
    ),
    HALF_PEAK: (
        "The run begins or ends on the flank of a peak, which was taken for baseline.",
        "Record or select a longer stretch of the run if that peak matters.",
    ),
}

_LISTED = 5  # times that a remark on a run names


def explain(flag: str) -> tuple[str, str] | None:
    """The meaning of a measurement's flag and the advice on it; None for any other text."""
    return next((text for start, text in MEASUREMENT_FLAGS.items() if flag.startswith(start)), None)


def run_remarks(spikes: Array, cut: Array) -> str:
    """What was set aside in a run, and at which times."""
    remarks = []
    for what, times in ((SPIKE, spikes), (HALF_PEAK, cut)):
        if places := list(dict.fromkeys(f"{time:.2f}" for time in np.sort(times))):
            more = ", ..." * (len(places) > _LISTED)
            remarks.append(f"{what} at {', '.join(places[:_LISTED])}{more}")
    return "; ".join(remarks)
