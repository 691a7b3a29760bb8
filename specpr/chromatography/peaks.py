"""The peak table of a trace, a run or each run of a cube."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..core import Variables, axis, method
from ..core.parallel import track as progress
from ..preprocess.runs import Runs
from .background import separate
from .doubts import Judgement, judge
from .measurement import Reading
from .quantify import peak_variables, read_all
from .signals import Signals
from .variables import PER_COMPOUND, PER_PEAK

_NOT_OF_PEAKS = ("verdict", "detection_limit")


def peak_table(
    runs: Runs, kind: str, describe: Callable[[list[Reading], Judgement, Signals], Variables]
) -> xr.Dataset:
    """What `describe` says of each run's peaks, along `peak`. Each run is a study of one."""
    found = separate(replace(runs, single=False), {})
    signals, tables = Signals.of(found), []
    for row in progress(range(len(signals)), len(signals), "Peaks"):
        run = signals.of_runs(np.array([row]))
        readings = read_all(run, [])
        tables.append(describe(readings, judge(readings, run), run))
    counts = np.array([table["flags"][1].shape[1] for table in tables])
    variables: Variables = {}
    for name, (dims, first, *attrs) in tables[0].items():
        empty: Any = {"U": "", "b": False}.get(first.dtype.kind, np.nan)
        rest = [(0, 0)] * (first.ndim - 2)
        rows = [
            np.pad(
                table[name][1], [(0, 0), (0, counts.max() - count), *rest], constant_values=empty
            )
            for table, count in zip(tables, counts, strict=True)
        ]
        variables[name] = ((*PER_PEAK, *dims[2:]), np.concatenate(rows), *attrs)
    variables["n_peaks"] = ("sample", counts)
    for name in ("run_flags", "trace", "baseline"):
        variables[name] = (found[name].dims, found[name].values, found[name].attrs)
    return runs.result(kind, variables, axis("peak", np.arange(1, counts.max() + 1)))


def _figures(readings: list[Reading], result: Judgement, signals: Signals) -> Variables:
    table = peak_variables(readings, result, signals)
    if signals.spectral:
        spectra = np.reshape(
            [each.compound.spectrum for each in readings], (1, len(readings), signals.n_wavelengths)
        )
        table["spectrum"] = (
            (*PER_COMPOUND, *signals.spectral),
            spectra * table["height"][1][..., None],
            {"units": signals.units},
        )
    return {name: column for name, column in table.items() if name not in _NOT_OF_PEAKS}


@method
def peaks(x: xr.DataArray, *, preprocessed: bool = False) -> xr.Dataset:
    """The peak table of a trace, a run or each run of a cube, along `peak` in order of retention.

    Overlapping peaks are shared as by `resolve`, and thresholds come from the measured noise and
    peak width. The figures are read off each peak's measured signal, at its strongest wavelength.

    Parameters
    ----------
    x
        `(time)`, `(time, wavelength)`, or either along `sample`. Each run is taken by itself.
    preprocessed
        Take the data as it is, without undoing recorded scaling.

    Returns
    -------
    xarray.Dataset
        `retention_time`, `height`, `area` from `area_low` to `area_high`, the `spectrum` at the
        apex, and `flags`.
        `start` and `end` are at 1 % of the height, `width` w at half of it. As in USP <621>,
        `tailing` is W(5 %) / 2f, `plates` 5.54 (t / w)², `resolution` from the peak before
        1.18 Δt / (w₁ + w₂), and `signal_to_noise` 2 H / h. Runs with fewer than the most peaks are
        padded with NaN. Each run has its `n_peaks`, `run_flags`, corrected `trace` and `baseline`.

    Examples
    --------
    >>> run = specpr.datasets.simulate_study().sel(sample="sample_01")
    >>> run.pr.peaks().retention_time.values.round(1)
    array([1. , 1.8, 1.9, 2.7, 2.8])
    """
    return peak_table(Runs.of(x, "peaks", preprocessed), "peaks", _figures)
