"""Simulated runs with known areas, made independently of the package's own simulator."""

import numpy as np
import scipy.stats
import xarray as xr

WAVELENGTH = np.arange(210.0, 400, 3)
TIME = np.linspace(0, 4, 801)


def spectrum(*bands):
    values = sum(top * np.exp(-0.5 * ((WAVELENGTH - at) / sd) ** 2) for at, sd, top in bands)
    return values / values.max()


SPECTRA = {
    "a": spectrum((245, 14, 1), (290, 12, 0.2)),
    "b": spectrum((220, 10, 0.6), (275, 18, 1)),
    "c": spectrum((235, 12, 0.3), (335, 20, 1)),
    "d": spectrum((215, 15, 0.7), (305, 15, 1)),
}


def library(*names):
    coords = {"compound": list(names), "wavelength": WAVELENGTH}
    return xr.DataArray([SPECTRA[name] for name in names], coords)


def profile(time, centre, sigma=0.018, tail=0.8):
    return scipy.stats.exponnorm.pdf(time, tail, centre, sigma)


def run(*peaks, time=TIME, noise=0.05, drift=0.0, seed=0, sigma=0.018):
    """`peaks` are (spectrum's name, centre in min, area in mAU min)."""
    values = np.random.default_rng(seed).normal(0, noise, (len(time), len(WAVELENGTH)))
    progress = (time - time.min()) / np.ptp(time)
    values += drift * np.outer(progress**2 + 0.3 * progress + 0.1, np.exp(-(WAVELENGTH - 210) / 60))
    for name, centre, area in peaks:
        values += area * np.outer(profile(time, centre, sigma), SPECTRA[name])
    coords = {"time": ("time", time, {"units": "min"}), "wavelength": WAVELENGTH}
    return xr.DataArray(values, coords, ("time", "wavelength"), "absorbance", {"units": "mAU"})


def study(rows, **options):
    """`rows` maps a run's name to (kind, stated amounts, peaks). The sheet becomes coordinates."""
    options = {"drift": 8.0} | options
    runs = [run(*peaks, seed=seed, **options) for seed, (_, _, peaks) in enumerate(rows.values())]
    cube = xr.concat(runs, "sample").assign_coords(
        sample=list(rows), kind=("sample", [kind for kind, _, _ in rows.values()])
    )
    for name in dict.fromkeys(name for _, stated, _ in rows.values() for name in stated):
        column = [stated.get(name, np.nan) for _, stated, _ in rows.values()]
        cube.coords[name] = ("sample", np.array(column, float), {"compound": name, "units": "mM"})
    return cube


def standards(name, centre, levels=(2, 5, 10, 20), like=None):
    """Standards whose area is their amount."""
    return {
        f"{name}{level}": ("standard", {name: level}, [(like or name, centre, level)])
        for level in levels
    }


def sample(*peaks, **stated):
    return ("sample", stated, list(peaks))
