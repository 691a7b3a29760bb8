"""Take from a run what it shares with its blank, and no more."""

from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Array
from ..numerics.clusters import survey
from ..numerics.traces import to_bands

_DIP = 0.15  # of a blank's peak: a deeper hole after subtraction shows that the run lacks it


@dataclass(frozen=True)
class Blank:
    """A blank run, and the signal of each cluster of peaks in it."""

    values: Array
    peaks: list[tuple[slice, Array]]

    @classmethod
    def of(cls, values: Array, per_au: float | None) -> "Blank":
        """Find the peaks in `(time, wavelength)`."""
        seen = survey(values, per_au)
        spans = [
            slice(cluster.start, cluster.stop) for cluster in seen.clusters() if cluster.telling
        ]
        return cls(values, [(scans, seen.corrected(scans)) for scans in spans])

    def shared_with(self, run: Array) -> Array:
        """The blank without the peaks that `run` lacks or has elsewhere: they leave holes."""
        shared = self.values
        for scans, peak in self.peaks:
            rest = to_bands(run[scans]) - to_bands(self.values[scans])
            floor = np.minimum(rest[0], rest[-1])
            if (rest - floor).min() < -_DIP * to_bands(peak).max():
                shared = np.array(shared, dtype=float)
                shared[scans] -= peak
        return shared
