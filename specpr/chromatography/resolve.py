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

    Parameters
    ----------
    x
        A trace, a peak cluster or a run, or several along `sample`, which are resolved together.
    targets
        Spectra of compounds to look for.
    preprocessed
        Take the data as it is, without undoing recorded scaling.

    Returns
    -------
    xarray.Dataset
        Along `compound`: `spectra` with a maximum of 1, so that `area` and `profiles` are at each
        compound's strongest wavelength. `area_low` to `area_high` spans the solutions that fit
        about equally well. `verdict` and `flags` say what was found and what needs attention, and
        `detection_limit` is the least area that would count as found.
        The figures of each peak are those of `peaks`: `retention_time`, `height`, `width`,
        `tailing`, `plates`, `resolution`, `signal_to_noise`, `start` and `end`. `reference_*` and
        `spectrum_uncertainty` describe the compounds as `identify` does. For each run there are
        the corrected `trace`, its `baseline`, the usual `peak_width`, the `residual` that the
        compounds leave, its percentage `unexplained`, and `run_flags`.

    Examples
    --------
    >>> run = specpr.datasets.simulate_study().sel(sample="sample_01", time=slice(1.5, 2.2))
    >>> run.pr.resolve().compound.values.tolist()
    ['unknown 1.80', 'unknown 1.85']
    """
    runs = Runs.of(x := as_array(x), "resolve", preprocessed)
    found = separate(runs, described(x, runs, preprocessed))
    return quantify(found, identify_targets(found, targets))
