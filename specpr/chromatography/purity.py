"""Whether other compounds lie under a peak."""

import numpy as np
import xarray as xr

from ..core import Variables, method, spectral_dim
from ..numerics.apexes import CLEAR
from ..preprocess.runs import Runs
from .doubts import Judgement
from .identify import unit_spectra
from .measurement import Reading
from .peaks import peak_table
from .quantify import peak_variables
from .signals import Signals
from .variables import PER_COMPOUND

_TRACE_IMPURITY = 0.002  # a neighbour's share of the signal that does not make a peak impure
_DISTINCT = np.cos(np.radians(1))  # a neighbour with a closer spectrum cannot be told from the peak
_UNDER = 0.05  # of a peak's height: what lies under more of it counts
_FAINT = 10 * CLEAR  # times its noise: a smaller area cannot show a small impurity
_MISFIT = 1.5  # times what the detector may leave: more of it leaves the purity undecided


def _purity(readings: list[Reading], result: Judgement, signals: Signals) -> Variables:
    """What else lies under the top of each peak of one run."""
    compounds = [each.compound for each in readings]
    spectra = unit_spectra(signals, compounds)
    lengths = np.linalg.norm(signals.on_bands(np.array([c.spectrum for c in compounds])), axis=1)
    profiles = np.zeros((len(readings), len(signals.time.even)))
    for profile, each, length in zip(profiles, readings, lengths, strict=True):
        scans = each.first[0] + np.arange(each.profiles.shape[1])
        profile[:] = length * np.interp(np.arange(len(profile)), scans, each.profiles[0], 0, 0)
    under = (profiles > _UNDER * profiles.max(axis=1, keepdims=True)) @ np.maximum(profiles, 0).T
    # A single peak has no neighbour, but one with its own apex is another compound even if alike.
    apexes = np.array([each.has_apex[0] for each in readings], bool)
    other = ((spectra @ spectra.T < _DISTINCT) | apexes) & ~np.eye(len(readings), dtype=bool)
    foreign = (under * other).sum(axis=1) / np.maximum(under.sum(axis=1), 1e-300)
    misfit = np.array([each.unexplained[0] for each in readings], float)
    unsure = [each.saturated[0] or each.area[0] < _FAINT * each.noise[0] for each in readings]
    verdict = np.where((misfit > _MISFIT) | np.array(unsure, bool), "undecided", "pure")
    verdict = np.where(foreign > _TRACE_IMPURITY, "impure", verdict)[None]
    common = peak_variables(readings, result, signals)
    return {name: common[name] for name in ("retention_time", "flags")} | {
        "verdict": (PER_COMPOUND, verdict),
        "pure": (PER_COMPOUND, verdict == "pure"),
        "impurity": (PER_COMPOUND, 100 * foreign[None], {"units": "%"}),
        "misfit": (PER_COMPOUND, misfit[None]),
    }


@method
def purity(x: xr.DataArray, *, preprocessed: bool = False) -> xr.Dataset:
    """Test each of the `peaks` for other compounds under it.

    `impurity` is the percentage of the signal, where the peak is above 5 % of its height, that has
    another spectrum. The `verdict` is "impure" from 0.2 %. The test allows for the curved response
    and the scan time of a real detector, which fail a test against white noise. It is "undecided"
    for a peak that is saturated, too faint, or whose `misfit` is over 1.5 times that allowance.
    An impurity with the peak's own spectrum or its very profile cannot be seen.

    Parameters
    ----------
    x
        `(time, wavelength)`, or such runs along `sample`.
    preprocessed
        Take the data as it is, without undoing recorded scaling.

    Returns
    -------
    xarray.Dataset
        Along `peak`: `verdict`, `pure`, `impurity` and `misfit`, with all that `peaks` returns.

    Examples
    --------
    >>> run = specpr.datasets.simulate_study().sel(sample="sample_01")
    >>> run.pr.purity().verdict.values.tolist()
    ['pure', 'impure', 'impure', 'impure', 'impure']
    """
    runs = Runs.of(x, "purity", preprocessed)
    spectral_dim(runs.source.data)
    return peak_table(runs, "purity", _purity)
