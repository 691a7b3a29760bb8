"""Simulated inputs in a small and a large size, unlike those of the rows with targets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import xarray as xr

import specpr


@dataclass(frozen=True)
class Input:
    name: str
    make: Callable
    sizes: tuple

    def __call__(self, size):
        return self.make(*self.sizes[size])


def bands(axis, count, rng):
    centres = rng.uniform(axis[0], axis[-1], (3, count, 1))
    return np.exp(-0.5 * ((axis - centres) / (np.ptp(axis) / 9)) ** 2).sum(axis=0)


@cache
def spectra(n, width):
    """Positive mixtures of six spectra, with a class `y` and a quantity `content`."""
    rng, wavelength = np.random.default_rng(11), np.linspace(220, 400, width)
    classes = np.arange(n) % 3
    amounts = rng.uniform(0.5, 1.5, (n, 6)) + np.eye(3, 6)[classes]
    values = 2 + 3 * amounts @ bands(wavelength, 6, rng) + rng.normal(0, 0.2, (n, width))
    coords = {
        "sample": [f"s{number}" for number in range(n)],
        "wavelength": wavelength,
        "y": ("sample", np.array(["a", "b", "c"])[classes]),
        "content": ("sample", amounts[:, 0]),
    }
    return xr.DataArray(values, coords, ("sample", "wavelength"), attrs={"units": "mAU"})


def library(x):
    """The three spectra in `clusters`, on the wavelengths of `x`."""
    values = bands(x.wavelength.values, 3, np.random.default_rng(12))
    return xr.DataArray(values, {"compound": ["a", "b", "c"], "wavelength": x.wavelength.values})


@cache
def clusters(n, scans, width):
    """Runs of three overlapping peaks."""
    rng, time = np.random.default_rng(13), np.linspace(2, 3, scans)
    x = xr.DataArray(
        rng.normal(0, 0.05, (n, scans, width)),
        {"sample": np.arange(n), "time": time, "wavelength": np.linspace(220, 400, width)},
        attrs={"units": "mAU"},
    )
    profiles = np.exp(-0.5 * ((time - np.array([[2.4], [2.49], [2.6]])) / 0.04) ** 2)
    x.values += np.einsum("sk,kt,kw->stw", rng.uniform(20, 90, (n, 3)), profiles, library(x))
    return x


@cache
def study(n, scans, width):
    return specpr.datasets.simulate_study(5, n_samples=n - 14, n_times=scans, n_wavelengths=width)


SPECTRA = Input("spectra", spectra, ((30, 120), (3500, 700)))
TABLE = Input("table", spectra, ((45, 12), (1500, 80)))
CLUSTER = Input("cluster", lambda *size: clusters(1, *size)[0], ((70, 40), (450, 160)))
CLUSTERS = Input("clusters", clusters, ((4, 70, 40), (24, 300, 120)))
STUDY = Input("study", study, ((16, 640, 40), (40, 3200, 130)))
