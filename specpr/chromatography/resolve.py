"""Resolve overlapping peaks into compounds."""

import xarray as xr

from ..core import as_array, method
from ..preprocess.runs import Runs
from .background import described, separate
from .identify import identify_targets
from .quantify import quantify


@method
def resolve(
    x: xr.DataArray, targets: xr.DataArray | None = None, *, preprocessed: bool = False
) -> xr.Dataset:
    """Find the compounds in a peak cluster or a run, with their profiles, spectra and areas.

    The model is X = Σ profile × spectrum. Flexible tailing peaks are added until the rest is no
    more than noise and the artefacts of a real detector. Known spectra, the `targets`, then decide
    how an overlap is shared; without them, peak shape and non-negativity do. The targets come first
    along `compound`, absent ones with an area of 0, and then the unknowns, named by retention time.

    `spectra` have a maximum of 1, so `area` and `profiles` are at each compound's strongest
    wavelength. `area_low` to `area_high` spans the solutions that fit about equally well. The runs
    of a cube are resolved together.

    Examples
    --------
    >>> run = specpr.datasets.simulate_study().sel(sample="sample_01", time=slice(1.5, 2.2))
    >>> run.pr.resolve().compound.values.tolist()
    ['unknown 1.80', 'unknown 1.85']
    """
    runs = Runs.of(x := as_array(x), "resolve", preprocessed)
    found = separate(runs, described(x, runs, preprocessed))
    return quantify(found, identify_targets(found, targets))
