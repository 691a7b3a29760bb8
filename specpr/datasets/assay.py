"""A simulated assay of tablets with their impurities, as a quality-control laboratory runs it."""

from typing import Any

import numpy as np
import xarray as xr

from ..core import require_number
from .simulation import band_spectrum, simulated, tailing_peaks

_TIME, _WAVELENGTH = np.linspace(0, 5, 1001), np.arange(220.0, 341, 4)
_WIDTH, _SKEW, _NOISE = 0.06, 0.15, 0.01  # minutes at half height; mAU
# Retention in minutes, and spectral bands as in `band_spectrum`.
_PEAKS = {
    "caffeine": (2.4, ((272, 14, 5.0), (215, 12, 4.0))),
    "impurity_a": (3.3, ((272, 18, 4.0), (310, 12, 1.0))),
    "impurity_b": (1.6, ((250, 22, 5.0),)),
    "impurity_c": (4.2, ((280, 20, 5.0),)),
    "solvent": (0.4, ((220, 30, 5.0),)),
}
_STANDARD, _LOW_STANDARD, _PURITY = 200.0, 0.2, 99.6  # mg/L as weighed; %
_VOLUME, _DILUTION = 100.0, 5.0  # mL
_WEIGHTS = (251.3, 248.9, 250.6, 252.0)  # mg
_CONTENTS = ((400, 1.2, 0.6, 0.1), (396, 1.6, 0.5, 0.1), (404, 2.0, 0.7, 0.1), (392, 1.0, 0.6, 0.1))
_SHORT_INJECTION, _SPLIT = 0.9, (0.4, 0.15)  # the second hump's share, and its delay in minutes


def simulate_assay(seed: int = 0, *, response: float = 1.0, mishaps: bool = True) -> xr.DataArray:
    """Simulated runs of four batches of caffeine tablets, with the columns of their sample sheet.

    A blank, a dilute standard, six injections of the working standard, the batches and that
    standard again. Three impurities have no standard. The true contents in mg/g are the coordinates
    `true_caffeine` and `true_impurity_a` to `true_impurity_c`.

    Parameters
    ----------
    seed
        Of the noise, and of the scatter in injection and retention.
    response
        What the detector gives, as a share of the usual.
    mishaps
        Whether `std_3` is injected short, and impurity A is split in two humps in `batch_3`.

    Returns
    -------
    xarray.DataArray
        `(sample, time, wavelength)`, as `read_runs` gives it. `write_study` makes files of it.

    Examples
    --------
    >>> specpr.datasets.simulate_assay().sample.values[-3:].tolist()
    ['batch_3', 'batch_4', 'std_7']
    """
    require_number("response", response, positive=True)
    rng = np.random.default_rng(seed)
    names = ["blank", "std_low", *(f"std_{n}" for n in range(1, 7))]
    names += [*(f"batch_{n}" for n in range(1, 5)), "std_7"]
    batch, standard = (np.strings.startswith(names, start) for start in ("batch", "std"))
    stated = np.where(standard, _STANDARD, np.nan)
    stated[names.index("std_low")] = _LOW_STANDARD
    weight, content = np.full(len(names), np.nan), np.full((len(names), 4), np.nan)
    weight[batch], content[batch] = _WEIGHTS, _CONTENTS
    in_vial = np.nan_to_num(content * weight[:, None] / _VOLUME / _DILUTION)
    in_vial[standard, 0] = stated[standard] * _PURITY / 100
    # The blank is only the mobile phase, so it lacks the peak of the solvent.
    injected = np.c_[in_vial, 10 * (batch | standard)] * rng.normal(1, 0.002, (len(names), 1))
    injected[names.index("std_3")] *= _SHORT_INJECTION if mishaps else 1
    spectra = np.array([band_spectrum(_WAVELENGTH, bands) for _, bands in _PEAKS.values()])
    values = rng.normal(0, _NOISE, (len(names), len(_TIME), len(_WAVELENGTH)))
    values += np.outer(_TIME, np.exp(-(_WAVELENGTH - 220) / 40))
    for run, name, amounts in zip(values, names, injected, strict=True):
        times = np.array([time for time, _ in _PEAKS.values()]) * rng.normal(1, 0.0005)
        profiles = tailing_peaks(_TIME, times, _WIDTH, _SKEW)
        if mishaps and name == "batch_3":
            share, delay = _SPLIT
            late = tailing_peaks(_TIME, times + delay, _WIDTH, _SKEW)
            profiles[:, 1] += share * (late - profiles)[:, 1]
        run += response * (profiles * amounts) @ spectra

    def column(values: Any, name: str, units: str, **attrs: str) -> tuple[Any, ...]:
        return "sample", values, {"units": units, "long_name": f"{name} [{units}]", **attrs}

    coords: dict[str, Any] = {
        "sample": names,
        "kind": ("sample", np.select([batch, standard], ["sample", "standard"], "blank")),
        "caffeine": column(stated, "caffeine", "mg/L", compound="caffeine"),
        "purity": column(np.where(standard, _PURITY, np.nan), "purity", "%"),
        "weight": column(weight, "weight", "mg"),
        "volume": column(np.where(batch, _VOLUME, np.nan), "volume", "mL"),
        "dilution": ("sample", np.where(batch, _DILUTION, np.nan)),
    }
    for name, truth in zip(_PEAKS, content.T, strict=False):
        coords[f"true_{name}"] = column(truth, name, "mg/g")
    return simulated(values, "mAU", seed, {"time": _TIME, "wavelength": _WAVELENGTH}, coords)
