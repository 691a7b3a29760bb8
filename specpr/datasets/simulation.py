"""A simulated HPLC-DAD study, with its truth attached."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ..core import SpecprError, require_count
from ..core.dims import AXIS_UNITS
from ..numerics.arrays import Array

_NAMES = ("alpha", "beta", "gamma", "delta")
_VARIETIES = ("north", "south", "west")
_LEVELS = (10.0, 40.0, 100.0)  # of the standards, in mg/L
_RUN_WIDTHS = 80  # the length of a run, in peak widths

# The four compounds, then the impurity: retention in peak widths, and spectral bands as (centre
# and standard deviation in nm, height in mAU per mg/L).
_RETENTION = np.array([20.0, 36.0, 37.1, 55.0, 56.2])
_BANDS = (
    ((205, 12, 3.0), (246, 13, 5.0), (285, 14, 0.7)),
    ((218, 10, 3.5), (274, 19, 5.5)),
    ((208, 14, 2.0), (240, 12, 1.8), (336, 22, 7.0)),
    ((212, 11, 4.0), (258, 14, 6.0)),
    ((222, 13, 3.0), (304, 20, 5.0)),
)
# The mean mg/L of the four compounds in each variety.
_TYPICAL = np.array([[60, 25, 40, 30], [35, 50, 25, 45], [45, 30, 65, 60]])


def simulated(
    values: Any, units: str, seed: int, axes: dict[str, Array], coords: dict[str, Any]
) -> xr.DataArray:
    """Absorbances on `sample` and the `axes`, marked as simulated. `coords` label the samples."""
    measured = {dim: (dim, labels, {"units": AXIS_UNITS[dim]}) for dim, labels in axes.items()}
    attrs = {"units": units, "source": f"simulated by specpr with seed {seed}"}
    coords = {"sample": coords["sample"]} | measured | coords
    return xr.DataArray(values, coords, ("sample", *axes), "absorbance", attrs)


def band_spectrum(wavelength: Array, bands: Sequence[tuple[float, float, float]]) -> Array:
    """The sum of Gaussian bands, each given by its centre, standard deviation and height."""
    each = [top * np.exp(-0.5 * ((wavelength - at) / sd) ** 2) for at, sd, top in bands]
    return np.asarray(np.sum(each, axis=0))


def tailing_peaks(
    time: Array, retention: Array, width: Array | float, skew: Array | float
) -> Array:
    """Fraser-Suzuki peaks of height 1, on `(time, peak)`."""
    stretched = np.maximum(1 + 2 * skew * (time[:, None] - retention) / width, 1e-9)
    return np.asarray(np.exp(-np.log(2) * (np.log(stretched) / skew) ** 2))


@dataclass(frozen=True)
class _Instrument:
    time: Array
    wavelength: Array
    peak_width: float
    noise: float

    def spectra(self) -> Array:
        return np.array([band_spectrum(self.wavelength, bands) for bands in _BANDS])

    def profiles(self, retention: Array) -> Array:
        """Peaks that widen and tail more as they elute later."""
        lateness = _RETENTION / _RUN_WIDTHS
        skew, width = 0.2 + 0.2 * lateness, self.peak_width * (0.9 + 0.2 * lateness)
        return tailing_peaks(self.time, retention, width, skew)

    def runs(self, amounts: Array, retention: Array, seeds: Array) -> Array:
        runs = np.empty((len(seeds), len(self.time), len(self.wavelength)), np.float32)
        progress = self.time[:, None] / self.time[-1]
        solvent = 1 + 25 * np.exp(-(self.wavelength - 200) / 25)
        for run, amount, times, seed in zip(runs, amounts, retention, seeds[:, 0], strict=True):
            rng = np.random.default_rng(seed)
            gradient = progress**2 * (3 - 2 * progress) * rng.normal(1, 0.05)
            wander = 0.03 * np.sin(2 * np.pi * (1.3 * progress + rng.random()))
            peaks = (self.profiles(times) * amount) @ self.spectra()
            run[:] = peaks + (gradient + wander) * solvent
            run += (
                rng.standard_normal(run.shape, np.float32)
                * self.noise
                * np.sqrt(solvent / 4 + 0.75)
            )
        return runs


def simulate_study(
    seed: int = 0,
    *,
    n_samples: int = 18,
    peak_width: float = 0.05,
    noise: float = 0.05,
    n_times: int = 960,
    n_wavelengths: int = 96,
    chunks: int | None = None,
) -> xr.DataArray:
    """Simulated runs, labelled as `read_runs` labels real ones.

    A blank, three standards for each of four compounds, samples of three classes (`variety`) and a
    last blank. The peaks tail, `beta` overlaps `gamma`, and an impurity with no standard lies on
    the tail of `delta`. Runs have gradient drift and retention shifts.

    Parameters
    ----------
    seed
        Of the amounts, the shifts and the noise.
    n_samples
        The number of samples, beside the blanks and standards.
    peak_width
        At half height, in minutes.
    noise
        Of the detector, in mAU.
    n_times
        The number of scans in a run.
    n_wavelengths
        The number of wavelengths in a scan.
    chunks
        Make the runs on demand, as a dask array, this many at a time.

    Returns
    -------
    xarray.DataArray
        `(sample, time, wavelength)`. The true concentrations are the coordinates `true_alpha` to
        `true_impurity`, which `datasets.true_concentration` gathers.

    Examples
    --------
    >>> runs = specpr.datasets.simulate_study(seed=1)
    >>> dict(runs.sizes)
    {'sample': 32, 'time': 960, 'wavelength': 96}
    """
    require_count("n_samples", n_samples, 0)
    require_count("n_times", n_times, 2 * _RUN_WIDTHS)
    require_count("n_wavelengths", n_wavelengths)
    if not (peak_width > 0 and noise >= 0):
        raise SpecprError("peak_width must be positive, and noise must not be negative.")
    rng = np.random.default_rng(seed)
    variety = np.arange(n_samples) % len(_VARIETIES)
    declared = np.kron(np.eye(len(_NAMES), len(_BANDS)), np.array(_LEVELS)[:, None])
    typical = np.c_[_TYPICAL[variety], np.full(n_samples, 6)]
    unknown = typical * rng.lognormal(0, [0.12] * len(_NAMES) + [0.4], typical.shape)
    none = np.zeros((1, len(_BANDS)))
    amounts = np.vstack([none, declared, unknown, none])
    n_runs = len(amounts)
    drift = np.linspace(-0.004, 0.004, n_runs) + rng.normal(0, 0.001, n_runs)
    retention = peak_width * (
        _RETENTION * (1 + drift[:, None]) + rng.normal(0, 0.02, amounts.shape)
    )
    injected = amounts * rng.normal(1, 0.003, (n_runs, 1))

    time = np.arange(n_times) * (_RUN_WIDTHS * peak_width / n_times)
    instrument = _Instrument(time, np.linspace(210, 400, n_wavelengths), peak_width, noise)
    values = _make(instrument, chunks, injected, retention, rng.integers(2**62, size=(n_runs, 1)))

    standards = [f"{name}_{level:g}" for name in _NAMES for level in _LEVELS]
    samples = [f"sample_{number + 1:02}" for number in range(n_samples)]
    kind = np.array(["blank", *["standard"] * len(standards), *["sample"] * n_samples, "blank"])
    coords: dict[str, Any] = {
        "sample": ["blank_1", *standards, *samples, "blank_2"],
        "kind": ("sample", kind),
        "variety": (
            "sample",
            [""] * (1 + len(standards)) + [_VARIETIES[v] for v in variety] + [""],
        ),
    }
    for name, amount in zip((*_NAMES, "impurity"), amounts.T, strict=True):
        coords[f"true_{name}"] = ("sample", amount, {"units": "mg/L"})
        if name in _NAMES:
            stated = np.where((kind == "standard") & (amount > 0), amount, np.nan)
            about = {"units": "mg/L", "compound": name, "long_name": f"{name} [mg/L]"}
            coords[name] = ("sample", stated, about)
    return simulated(
        values, "mAU", seed, {"time": time, "wavelength": instrument.wavelength}, coords
    )


def _make(instrument: _Instrument, chunks: int | None, *per_run: Array) -> Any:
    if chunks is None:
        return instrument.runs(*per_run)
    import dask.array

    blocks = [dask.array.from_array(values, (chunks, -1)) for values in per_run]
    shape = (blocks[0].chunks[0], len(instrument.time), len(instrument.wavelength))
    meta = np.empty((0, 0, 0), np.float32)
    return dask.array.map_blocks(
        instrument.runs, *blocks, chunks=shape, drop_axis=1, new_axis=(1, 2), meta=meta
    )


def true_concentration(study: xr.DataArray | xr.Dataset) -> xr.DataArray:
    """The truth of a simulated study, or of its analysis, on `(sample, compound)`.

    Parameters
    ----------
    study
        Runs from `datasets.simulate_study`, or a result of `analyze` on them.

    Returns
    -------
    xarray.DataArray
        The concentrations that were simulated.

    Examples
    --------
    >>> runs = specpr.datasets.simulate_study()
    >>> specpr.datasets.true_concentration(runs).sel(sample="beta_40").values
    array([ 0., 40.,  0.,  0.])
    """
    values = np.stack([study[f"true_{name}"].values for name in _NAMES], axis=-1)
    coords = {"sample": study["sample"].values, "compound": list(_NAMES)}
    return xr.DataArray(values, coords, ("sample", "compound"), "concentration", {"units": "mg/L"})
