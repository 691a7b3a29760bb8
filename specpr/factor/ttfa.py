"""Target transformation factor analysis: which of these spectra are in the data?"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np
import xarray as xr

from ..core import (
    Recipe,
    Table,
    Variables,
    as_array,
    kind_of,
    make_result,
    require_count,
    require_option,
    unclashed,
)
from ..core import method as register
from ..numerics.arrays import Array, row_norms
from ..numerics.background import FEWEST_SCANS, corrected_apexes
from ..numerics.detector import ARTEFACT, LIBRARY_ERROR
from ..numerics.nnls import nnls
from ..numerics.rank import count_factors
from ..numerics.target_tests import (
    ABSENT,
    PRESENT,
    UNDECIDED,
    VERDICTS,
    Tested,
    project_as_textbook,
    project_targets,
    relative_deviation,
)
from ..numerics.traces import quartile
from ..preprocess.physical import physical
from ..preprocess.runs import Runs
from .reconstruction import discarded, fitted

Method = Literal["physical", "textbook"]

_CROWDED = 3  # with more factors than this, most smooth spectra fit, so narrower windows are tested
# An autoscaled PCA may discard this share of a cluster as mere drift at short wavelengths.
_DRIFT = 0.025


class _Loss(NamedTuple):
    """The norms of what a PCA has discarded from a run: in all, and beyond even noise."""

    total: float = 0.0
    signal: float = 0.0


@dataclass(frozen=True)
class _Tester:
    targets: Array
    n_factors: int | None
    textbook: bool
    per_au: float | None
    signed: frozenset[str]

    def __call__(self, run: Array, loss: _Loss) -> tuple[Tested, Array]:
        """The best test of each target in any cluster of the run, and the targets' profiles."""
        run, clusters = self._clusters(np.asarray(run, dtype=float))
        profiles = np.zeros((len(self.targets), len(run)))
        tests = []
        for cluster, windows in clusters:
            local = [self._test(run[window], loss) for window in windows]
            present = np.any([test.verdict == PRESENT for test in local], axis=0)
            if present.any():
                profiles[present, cluster] = self._profiles(run[cluster], self.targets[present])
            tests += local
        best = np.argmin([test.angle - 2 * test.verdict for test in tests], axis=0)
        chosen = (
            np.array(column)[best, np.arange(len(best))] for column in zip(*tests, strict=True)
        )
        tested = Tested(*chosen)
        if loss.signal > 1.5 * ARTEFACT * np.linalg.norm(run):
            # The remaining factors are blends of the true spectra, and an absent compound may
            # resemble one.
            unsure = (tested.verdict == ABSENT) | (tested.angle > LIBRARY_ERROR)
            tested.verdict[unsure] = UNDECIDED
        return tested, profiles

    def _test(self, matrix: Array, loss: _Loss) -> Tested:
        if self.textbook:
            return project_as_textbook(matrix, self.targets, self.n_factors, self.per_au)
        noise = np.sqrt(max(loss.total**2 - loss.signal**2, 0))
        return project_targets(matrix, self.targets, self.n_factors, self.per_au, noise)

    def _profiles(self, matrix: Array, targets: Array) -> Array:
        units = targets / np.abs(targets).max(axis=1, keepdims=True)
        if "time" in self.signed:
            profiles: Array = np.linalg.pinv(units.T) @ matrix.T
            return profiles
        return nnls(units @ units.T, units @ matrix.T)

    def _clusters(self, run: Array) -> tuple[Array, list[tuple[slice, list[slice]]]]:
        """The run without its baseline, and each cluster with the windows to test in it."""
        whole = [(slice(None), [slice(None)])]
        if self.n_factors or self.textbook or len(run) < FEWEST_SCANS:
            return run, whole
        outline = run.cumsum(axis=0) if "time" in self.signed else run
        baseline, apexes = corrected_apexes(outline, bool(self.signed - {"time"}))
        run = run if "time" in self.signed else run - baseline.under(run)
        clusters = []
        for span, widths in apexes.clusters(len(run)):
            windows = [span]
            if len(widths) > 1 and count_factors(run[span], self.per_au) > _CROWDED:
                step = max(3, int(np.median(widths)))
                starts = range(span.start, max(span.stop - 2 * step, span.start + 1), step)
                tall = row_norms(run) > 0.005 * row_norms(run[span]).max()
                windows = [
                    slice(s, s + 3 * step) for s in starts if tall[s + step : s + 2 * step].any()
                ]
            clusters.append((span, windows or [span]))
        return run, clusters or whole


def _losses(model: xr.Dataset, runs: Runs) -> list[_Loss]:
    """What the PCA `model` has discarded from each run, in physical units."""
    q, gain, lopsided = discarded(model).values, 1.0, 0.0
    scalings = [
        e for e in Recipe.parse(model.attrs).entries if "scale" in e.stats and e.effect == "scaling"
    ]
    if scalings:
        # Scaled variables that hold only noise are small in physical units, but make up most of q.
        weights = (model["loadings"] ** 2 * model["eigenvalues"]).sum("component")
        scale = np.prod([np.mean(entry.stats["scale"] ** 2) for entry in scalings])
        if scalings[-1].name == "autoscale":
            left = np.maximum(1 - weights, 1e-300)
            spread = runs.source.data.var(str(model["q"].dims[0]), ddof=1)
            lost = (left * spread / np.maximum(weights, 1e-6)).values.ravel()
            scale = lost.sum() / left.sum().item()
            # Noise is much the same at all wavelengths, and a lost compound is not.
            excess = np.maximum(lost - 3 * quartile(lost), 0).sum()
            lopsided = (len(q) - 1) * excess - _DRIFT**2 * (runs.source.data**2).sum().item()
        gain = float(scale)
    if model["q"].dims == ("time",):
        uneven = (
            max(q.sum() - 1.5 * np.median(q) * len(q), 0) if len(q) >= FEWEST_SCANS else q.sum()
        )
        return [_Loss(np.sqrt(gain * q.sum()), np.sqrt(max(gain * uneven, lopsided)))] * len(
            runs.table
        )
    totals = np.sqrt(
        gain * (q if model["q"].dims == ("sample",) else np.full(len(runs.table), q.sum()))
    )
    return [_Loss(total, total) for total in totals]


@register
def ttfa(
    x: xr.DataArray | xr.Dataset,
    targets: xr.DataArray,
    n_factors: int | None = None,
    *,
    method: Method = "physical",
    preprocessed: bool = False,
) -> xr.Dataset:
    """Test which `targets` are in a peak cluster, a run, each run of a cube, or a PCA of these.

    A target l is predicted from the loadings L as L (LᵀL)⁻¹ Lᵀ l.

    Parameters
    ----------
    x
        A cluster, a run, a cube, a table of mixtures, or a PCA of these. Recorded scaling is
        undone.
    targets
        Spectra along `compound`, as measured, on any grid that covers the data's.
    n_factors
        The number of factors. By default it is estimated, and a run is tested cluster by cluster.
    method
        "physical", or "textbook", which regresses the targets on the loadings of the autoscaled
        data and a column of ones. That is for teaching and can be badly wrong.
    preprocessed
        Take the data as it is, without undoing or refusing its recorded steps.

    Returns
    -------
    xarray.Dataset
        - `verdict`: "present" near the expected angle, "absent" far beyond it, else "undecided".
        - `predicted`, `targets`: each target as predicted, and as given on the data's grid.
        - `angle`, `relative_deviation`: between the two, in degrees; and `Σ|predicted - l| / Σ|l|`.
        - `expected_angle`: what a compound that is present would show: 1.5°, and more as the
          factors that it needs get weaker.
        - `n_factors`: that of the cluster where the target fitted best.
        - `spoil`, `f_ratio`, `p_value`: Malinowski's statistics. They assume white noise, and
          reject true targets on real data.
        - `profiles`: the least-squares profiles of the targets that are present. A neighbour
          without a target biases them; `resolve` allows for it.

    References
    ----------
    Malinowski, Factor Analysis in Chemistry, 3rd ed., Wiley, 2002.

    Examples
    --------
    >>> pah, targets = specpr.datasets.pah(), specpr.datasets.pah_targets()
    >>> pah.pr.ttfa(targets, method="textbook").verdict.values.tolist()
    ['present', 'present', 'present', 'absent']
    """
    require_option("method", method, get_args(Method))
    model = x if isinstance(x, xr.Dataset) and kind_of(x) == "pca" else None
    if model is None:
        data, recipe = as_array(x), None
    else:
        data, recipe = fitted(model), replace(Recipe.parse(model.attrs), grid=None)
    is_table = "time" not in data.dims and "sample" in data.dims
    if is_table:  # mixtures in place of scans: one matrix, with no clusters to look for
        return _on_mixtures(data, recipe, targets, n_factors, method, preprocessed)
    runs = Runs.of(data, "ttfa", preprocessed, recipe)
    library = runs.library(targets)
    if n_factors is not None:
        require_count("n_factors", n_factors, 1, min(runs.table.variable_shape))
    tester = _Tester(
        library.values, n_factors, method == "textbook", runs.per_au, runs.source.signed
    )
    losses = [_Loss()] * len(runs.table) if model is None else _losses(model, runs)
    tests, profiles = zip(*runs.map(tester, "ttfa", losses), strict=True)
    tested = Tested(*(np.array(column) for column in zip(*tests, strict=True)))
    variables = _variables(tested, library, ("sample", "compound"))
    profile = runs.time.restored(np.array(profiles))
    variables["profiles"] = (("sample", "compound", "time"), profile, {"units": runs.table.units})
    return runs.result("ttfa", variables, library.coords_on("compound"), {"method": method})


def _on_mixtures(
    data: xr.DataArray,
    recipe: Recipe | None,
    targets: xr.DataArray,
    n_factors: int | None,
    method: str,
    preprocessed: bool,
) -> xr.Dataset:
    source = physical(data, "ttfa", preprocessed, recipe)
    table, library = Table.of(source.data), source.spectra(targets)
    matrix = table.matrix("ttfa")
    if n_factors is not None:
        require_count("n_factors", n_factors, 1, min(matrix.shape))
    project = project_as_textbook if method == "textbook" else project_targets
    tested = project(matrix, library.values, n_factors, None)
    if (
        recipe is not None
        and tested.n_factors[0] >= np.linalg.matrix_rank(matrix) - 1 < min(matrix.shape) - 1
    ):
        tested.verdict[tested.verdict == ABSENT] = UNDECIDED  # the PCA kept nothing but signal
    coords = unclashed(table.coords_on(*table.variable_dims), {"compound"})
    coords |= library.coords_on("compound")
    return make_result(
        "ttfa", _variables(tested, library, ("compound",)), coords, {"method": method}
    )


def _variables(tested: Tested, library: Table, dims: tuple[str, ...]) -> Variables:
    degrees, units = {"units": "degree"}, {"units": library.units}
    return {
        "verdict": (dims, VERDICTS[tested.verdict]),
        "angle": (dims, np.degrees(tested.angle), degrees),
        "expected_angle": (dims, np.degrees(tested.expected_angle), degrees),
        "relative_deviation": (dims, relative_deviation(library.values, tested.predicted)),
        "predicted": ((*dims, library.dims[1]), tested.predicted, units),
        "targets": (library.dims, library.values, units),
        "n_factors": (dims, tested.n_factors),
        "spoil": (dims, tested.spoil),
        "f_ratio": (dims, tested.f_ratio),
        "p_value": (dims, tested.p_value),
    }
