"""The flags of the calibration and of the method, with what each means and what to do."""

SATURATED = "saturated"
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
STALE = "not recalibrated, though the response to other compounds has changed"
UNSUITABLE = "system suitability failed"
BY_HAND = "integrated by hand"
ABSORBED = "part of a peak integrated by hand"
COUNTED_TWICE = "lies within a peak integrated by hand"
NO_OWN_PEAK = "another peak elutes at its time"
EXCLUDED = "excluded by the method"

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
        "Near this amount the standards miss the curve by over 10 %. The interval allows for it.",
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


def explain(flag: str) -> tuple[str, str]:
    """What a flag means and what to do about it."""
    table = CALIBRATION_FLAGS | _METHOD_FLAGS
    return next((table[start] for start in table if flag.startswith(start)), ("", ""))
