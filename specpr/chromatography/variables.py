"""What the results of this package share in their layout."""

import numpy as np

from ..numerics.arrays import Array

PER_COMPOUND = ("sample", "compound")
PER_PEAK = ("sample", "peak")


def joined_flags(flags: list[list[list[str]]]) -> Array:
    """The remarks on each sample and compound, as one text for each."""
    return np.array([["; ".join(remarks) for remarks in run] for run in flags], str)
