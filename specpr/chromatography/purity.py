"""Whether other compounds lie under a peak."""

import numpy as np
import xarray as xr

from ..core import Variables, axis, method, spectral_dim
from ..core.runs import Runs
from ..numerics.arrays import row_norms
from ..numerics.clusters import FINE_BANDS
from ..numerics.traces import to_bands
from .detection import Detector, ResolvedRun, Solution
from .tabulation import Columns, tabulate
from .variables import PER_PEAK

_TRACE_IMPURITY = 0.002  # a neighbour's share of the signal that does not make a peak impure
_DISTINCT = np.cos(np.radians(2.5))  # a neighbour with a closer spectrum is no other compound


def _purity(run: ResolvedRun, solution: Solution, detector: Detector) -> Columns:
    """What else lies under the top of each peak."""
    shares = solution.shares
    fit = detector.fit(solution.cluster, run.usual, solution)
    bands = to_bands(shares.spectra, FINE_BANDS)
    units = bands / row_norms(bands)[:, None]
    under = (fit.forms > 0.05) @ (np.maximum(shares.profiles, 0).T * row_norms(bands))
    distinct = units @ units.T < _DISTINCT
    foreign = (under * distinct).sum(axis=1) / np.maximum(under.sum(axis=1), 1e-300)
    misfit = fit.misfits
    faint = fit.heights < 10 * solution.cluster.clear_height
    verdict = np.where((misfit > 1.5) | fit.saturated | faint, "undecided", "pure")
    verdict = np.where(foreign > _TRACE_IMPURITY, "impure", verdict)
    return {
        "verdict": verdict,
        "pure": verdict == "pure",
        "impurity": 100 * foreign,
        "misfit": misfit,
    }


@method
def purity(x: xr.DataArray, *, preprocessed: bool = False) -> xr.Dataset:
    """Test each of the `peaks` for other compounds under it.

    `impurity` is the percentage of the signal, where the peak is above 5 % of its height, that has
    another spectrum. The `verdict` is "impure" from 0.2 %. The test allows for the curved response
    and the scan time of a real detector, which fail a test against white noise. It is "undecided"
    for a peak that is saturated, too faint, or whose `misfit` is over 1.5 times that allowance.
    An impurity with the peak's own spectrum or its very profile cannot be seen.

    Examples
    --------
    >>> run = specpr.datasets.simulate_study().sel(sample="sample_01")
    >>> run.pr.purity().verdict.values.tolist()
    ['pure', 'impure', 'impure', 'impure', 'impure']
    """
    runs = Runs.of(x, "purity", preprocessed)
    spectral_dim(runs.source.data)
    column, variables, most = tabulate(runs, _purity)
    table: Variables = {
        "retention_time": variables["retention_time"],
        "verdict": (PER_PEAK, column("verdict", "")),
        "pure": (PER_PEAK, column("pure", False)),
        "impurity": (PER_PEAK, column("impurity"), {"units": "%"}),
        "misfit": (PER_PEAK, column("misfit")),
    }
    return runs.result("purity", table | variables, axis("peak", np.arange(1, most + 1)))
