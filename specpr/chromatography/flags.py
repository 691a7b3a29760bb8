"""The flags of a study, with what each means and what to do about it.

A flag describes a result. It changes no area, though the same doubt may widen a range. The tests
behind those of a measurement are in `doubts`.
"""

import numpy as np

from ..numerics.arrays import Array

SATURATED = "saturated"
AMBIGUOUS = "ambiguous overlap"
IN_EXTRACT = "in an unresolved extract"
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
# Of the calibration.
NOT_FOUND = "left out of the calibration"
OUTLIER = "outlying standard, left out of the calibration"
POOR_CALIBRATION = "poor calibration"
BEYOND_CURVE = "beyond the top of the calibration curve"
TOO_HIGH = "extrapolated above the standards"
TOO_LOW = "extrapolated below the standards"
BELOW_LOQ = "below LOQ"
NOT_AS_STATED = "differs from its stated amount"
UNEXPECTED = "found where stated absent"
NO_INTERNAL = "no internal standard, or no amount of it"
ASSUMED_INTERNAL = "amount of internal standard taken from the standards"
DOUBTFUL_INTERNAL = "the internal standard is flagged"
ODD_INTERNAL = "the internal standard is much larger or smaller than in the standards"
STALE = "not recalibrated, though the response to other compounds has changed"
# Of the method.
UNSUITABLE = "system suitability failed"
BY_HAND = "integrated by hand"
ABSORBED = "counted with a neighbour, by hand"
COUNTED_TWICE = "also counted with a neighbour, by hand"
NO_OWN_PEAK = "another peak elutes at its time"
EXCLUDED = "excluded by the method"

MEASUREMENT_FLAGS = {
    SATURATED: (
        "The detector was above 2.2 AU or clipped. Other wavelengths were used to restore the top.",
        "Dilute the sample and run it again.",
    ),
    AMBIGUOUS: (
        "The signal can be shared with its neighbours in ways that differ widely.",
        "Report the range, run standards of the neighbours, or improve the separation.",
    ),
    IN_EXTRACT: (
        "Unresolved compounds lie under the peak, and may have changed its area by over 10 %.",
        "Report the range, clean the sample up, or confirm the result on another gradient.",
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
CALIBRATION_FLAGS = {
    NOT_FOUND: (
        "This standard shows no peak of the compound, so the curve does not rest on it.",
        "Check its row in the sheet, and that the vial was injected.",
    ),
    OUTLIER: (
        "This standard is saturated, or lies far off the curve that the others follow.",
        "Check its amount in the sheet and its integration, or exclude it in the method.",
    ),
    POOR_CALIBRATION: (
        "Near this amount the standards scatter by over 5 %. The interval allows for it.",
        "Look at the calibration's errors. Mend the sheet, exclude the standard or make it again.",
    ),
    BEYOND_CURVE: (
        "The curve bends over before it reaches this area, so only a lower limit can be given.",
        "Dilute the sample and run it again.",
    ),
    TOO_HIGH: (
        "The amount is more than 5 % above the highest standard.",
        "Dilute the sample, or add a higher standard.",
    ),
    TOO_LOW: (
        "The amount is more than 5 % below the lowest standard.",
        "Add a lower standard if this value matters.",
    ),
    BELOW_LOQ: (
        "The compound is there, but too little of it to be measured well.",
        "Report it as below the limit of quantitation, or inject more.",
    ),
    NOT_AS_STATED: (
        "This standard or control reads more than 10 % off its amount in the sheet.",
        "Check the sheet and the solution. If a control fails, so may the samples near it.",
    ),
    UNEXPECTED: (
        "The compound is in a blank, or in a standard that should not hold it.",
        "Look for carry-over from the run before, or an impure standard.",
    ),
    NO_INTERNAL: (
        "The run shows no internal standard, or the sheet gives no amount of it.",
        "State its amount in the sheet, or make the sample again.",
    ),
    ASSUMED_INTERNAL: (
        "The sheet states no internal standard for this run, so it was given the standards'.",
        "State the amount in the sheet to confirm it.",
    ),
    DOUBTFUL_INTERNAL: (
        "The concentration shares the doubt on the internal standard's area in this run.",
        "See that flag.",
    ),
    ODD_INTERNAL: (
        "Its area, for its amount and the volume injected, is not 50 to 150 % of the standards'.",
        "Check that it was added, and only once, and that nothing else elutes with it.",
    ),
    STALE: (
        "These runs have no standard of it, and those of other compounds no longer read as saved.",
        "Run a standard of this compound too.",
    ),
}
_METHOD_FLAGS = {
    UNSUITABLE: (
        "The standards of this compound miss a limit of the method.",
        "See System suitability. Put the instrument right and run the sequence again.",
    ),
    NO_OWN_PEAK: (
        "No peak of this compound was found, but it could lie under the one that is there.",
        "Look at the chart, and integrate it by hand if it shows.",
    ),
    BY_HAND: (
        "The method sets this area, as the signal above a straight line between two times.",
        "Look at the line in the run's chart, and at the reason given.",
    ),
    ABSORBED: (
        "This unknown peak lies within another's integration, and counts as part of it.",
        "Narrow that integration if the peak is a compound of its own.",
    ),
    COUNTED_TWICE: (
        "Another compound's integration by hand takes in this peak too, so its area counts twice.",
        "Narrow that integration.",
    ),
}

_LISTED = 5  # times that a remark on a run names


def explain(flag: str) -> tuple[str, str] | None:
    """The meaning of a flag and the advice on it; None for any other text."""
    table = MEASUREMENT_FLAGS | CALIBRATION_FLAGS | _METHOD_FLAGS
    return next((text for start, text in table.items() if flag.startswith(start)), None)


def run_remarks(spikes: Array, cut: Array) -> str:
    """What was set aside in a run, and at which times."""
    remarks = []
    for what, times in ((SPIKE, spikes), (HALF_PEAK, cut)):
        if places := list(dict.fromkeys(f"{time:.2f}" for time in np.sort(times))):
            more = ", ..." * (len(places) > _LISTED)
            remarks.append(f"{what} at {', '.join(places[:_LISTED])}{more}")
    return "; ".join(remarks)
