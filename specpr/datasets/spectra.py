"""Simulated near-infrared spectra of grain, as two instruments measure them."""

import numpy as np
import xarray as xr

from ..core import require_count
from .simulation import band_spectrum, simulated

# Each constituent's bands: centre (nm), width (nm), and absorbance when pure.
_BANDS = {
    "protein": [(1510, 35, 0.7), (1695, 25, 0.4), (2055, 30, 1.1), (2180, 30, 1.2)],
    "moisture": [(1450, 45, 1.2), (1935, 45, 2.2)],
    "oil": [(1210, 25, 0.5), (1725, 18, 1.0), (1762, 15, 0.7), (2310, 16, 1.8), (2348, 15, 1.4)],
    "starch": [(1200, 35, 0.2), (1470, 70, 0.5), (1780, 40, 0.2), (2100, 60, 0.8), (2285, 45, 0.6)],
}
_RANGES = {"protein": (8, 16), "moisture": (9, 15), "oil": (2, 6)}  # %
_NOISE, _REFERENCE_ERROR = 3e-4, 0.08  # absorbance; %
# Each instrument's wavelength error (nm), broadening of bands, and the tilt of its gain.
_INSTRUMENTS = {1: (0.0, 1.0, 0.0), 2: (2.5, 1.04, 0.06)}


def simulate_nir(
    seed: int = 0, n_samples: int = 60, *, instrument: int = 1, replicates: int = 1
) -> xr.DataArray:
    """Simulated NIR spectra of grain, with reference values of `protein`, `moisture` and `oil`.

    Parameters
    ----------
    seed, n_samples
        The same two give the same samples on both instruments.
    instrument
        1 or 2. The second has shifted and broader bands, another gain and an offset.
    replicates
        Spectra of each sample, which then share a label in `lot`.

    Returns
    -------
    xarray.DataArray
        Absorbance on `(sample, wavelength)`, with the scatter of ground samples.

    Examples
    --------
    >>> specpr.datasets.simulate_nir().shape
    (60, 351)
    """
    n, repeats = require_count("n_samples", n_samples), require_count("replicates", replicates)
    shift, broadening, drift = _INSTRUMENTS[require_count("instrument", instrument, 1, 2)]
    rng = np.random.default_rng(require_count("seed", seed, 0))
    wavelength = np.arange(1100.0, 2501, 4)
    shares = {name: rng.uniform(*ends, n) for name, ends in _RANGES.items()}
    references = {name: each + rng.normal(0, _REFERENCE_ERROR, n) for name, each in shares.items()}
    shares["starch"] = 100 - np.sum(list(shares.values()), axis=0)
    broadened = (np.array(_BANDS[name]) * [1, broadening, 1 / broadening] for name in shares)
    pure = np.array([band_spectrum(wavelength + shift, bands.tolist()) for bands in broadened])
    values = np.repeat(np.column_stack(list(shares.values())) / 100 @ pure, repeats, axis=0)
    ramp = np.linspace(-1, 1, len(wavelength))
    scatter = rng.normal([1, 0.3, 0.1], [0.06, 0.03, 0.01], (len(values), 3))
    path, level, tilt = np.hsplit(scatter, 3)
    values = (path * values + level + tilt * ramp) * (1 + drift * ramp) + drift * ramp**2
    values += np.random.default_rng([seed, instrument]).normal(0, _NOISE, values.shape)
    lots = np.repeat([f"grain_{number + 1:02}" for number in range(n)], repeats)
    endings = np.tile([f"_{number + 1}" * (repeats > 1) for number in range(repeats)], n)
    coords = {
        "sample": np.strings.add(lots, endings),
        "lot": ("sample", lots),
        **{
            name: ("sample", each.round(2).repeat(repeats), {"units": "%"})
            for name, each in references.items()
        },
    }
    return simulated(values, "AU", seed, {"wavelength": wavelength}, coords)
