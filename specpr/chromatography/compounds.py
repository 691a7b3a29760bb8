"""What a study looks for: compounds with their spectra, retention and shape."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
import xarray as xr

from ..core.runs import Runs, TimeAxis
from ..numerics.apportion import Claim
from ..numerics.arrays import Array, row_norms
from ..numerics.clusters import FINE_BANDS
from ..numerics.fingerprints import LIBRARY_ERROR, MATCH
from ..numerics.traces import to_bands


@dataclass(frozen=True)
class Compound:
    """What to look for. `theta` is its peak shape in scans, or None while it has not been seen.

    `ambiguity` is how far off `spectrum` may be, in radians. An unknown has no `name`. `origin` is
    what its retention was learned from.
    """

    name: str
    spectrum: Array
    theta: Array | None = None
    ambiguity: float = 0.0
    origin: Literal["standards", "stated time", "spectrum"] = "standards"

    @property
    def standard_width(self) -> float:
        """Its width in its standards; NaN if it has none."""
        return self.width if self.name and self.origin == "standards" else np.nan

    @property
    def timed(self) -> bool:
        """Whether its retention is known from more than its spectrum."""
        return self.theta is not None and self.origin != "spectrum"

    def claim(self, peak: int) -> Claim:
        """That `peak` is this compound."""
        return Claim(peak, self.spectrum, self.ambiguity, self.standard_width)

    @property
    def centre(self) -> float:
        """Where it elutes."""
        return np.nan if self.theta is None else float(self.theta[0])

    @property
    def width(self) -> float:
        """Its width at half height."""
        return np.nan if self.theta is None else float(np.exp(self.theta[1]))


def targets_of(runs: Runs, targets: xr.DataArray | None) -> list[Compound]:
    """The library `targets`, which may be None, as compounds that have yet to be located."""
    if targets is None:
        return []
    library = runs.library(targets)
    spectra = library.values / np.abs(library.values).max(axis=1, keepdims=True)
    return [Compound(str(name), s) for name, s in zip(library.labels(), spectra, strict=True)]


def without_doubles(targets: list[Compound], standards: list[Compound]) -> list[Compound]:
    """The `targets` but those that may be a standard under another name, and would rob its peak."""
    if not targets or not standards:
        return targets
    own, theirs = (Roster(each, 0, len(each[0].spectrum)).units for each in (targets, standards))
    kept = []
    for target, cosines in zip(targets, own @ theirs.T, strict=True):
        if target.timed or cosines.max() < np.cos(MATCH * LIBRARY_ERROR):
            kept.append(target)
            continue
        warnings.warn(
            f"The target {target.name!r} has the spectrum of {standards[cosines.argmax()].name!r}, "
            "and appears only as a library_match. If it is another compound, give its "
            "retention_times.",
            stacklevel=2,
        )
    return kept


def dead_scans(time: TimeAxis) -> float:
    """The scans between the injection and the start of the data."""
    return -float(time.scans(0.0))


def retention_tolerance(width: Array | float, scans: Array | float, dead: float) -> Array:
    """How far a compound strays from its run's general shift. The run began `dead` scans early."""
    tolerance: Array = np.hypot(0.3 * np.asarray(width), 0.0015 * np.abs(np.asarray(scans) + dead))
    return tolerance


def search_range(width: Array | float, scans: Array | float, dead: float) -> Array:
    """How far retention may drift in all."""
    limit: Array = np.maximum(6 * np.asarray(width), 0.06 * np.abs(np.asarray(scans) + dead))
    return limit


def band_spectra(compounds: list[Compound], n_wavelengths: int) -> Array:
    """The compounds' spectra on fine bands."""
    return to_bands(np.reshape([c.spectrum for c in compounds], (-1, n_wavelengths)), FINE_BANDS)


class Roster:
    """Compounds as arrays, for runs that began `dead` scans after their injection."""

    def __init__(self, compounds: list[Compound], dead: float, n_wavelengths: int) -> None:
        self.compounds, self.bands = compounds, band_spectra(compounds, n_wavelengths)
        self.units = self.bands / row_norms(self.bands)[:, None]
        self.named = np.array([bool(compound.name) for compound in compounds], bool)
        self.centres = np.array([compound.centre for compound in compounds])
        self.widths = np.array([compound.width for compound in compounds])
        self.tolerance = retention_tolerance(self.widths, self.centres, dead)
        self.reach = search_range(self.widths, self.centres, dead)
