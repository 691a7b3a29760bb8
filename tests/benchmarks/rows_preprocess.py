"""Preprocessing beside chemotools, scipy, scikit-learn and xarray."""

from functools import partial

import numpy as np
import scipy
import xarray as xr

import specpr
from tests.benchmarks.harness import Contest, Row


def spectra(n=5000, width=1000):
    rng = np.random.default_rng(0)
    wavelength = 1000.0 + 2 * np.arange(width)
    shape = 2 + np.sin(wavelength / 90)
    values = rng.uniform(0.5, 2, (n, 1)) * shape + rng.random((n, 1)) + rng.random((n, width)) / 20
    return xr.DataArray(values, {"sample": np.arange(n), "wavelength": wavelength})


def same(ours, theirs):
    return np.allclose(ours, theirs, atol=1e-9)


def contest(ours, peer, x=None):
    x = spectra() if x is None else x
    return Contest(partial(ours, x), partial(peer, x.values), same)


def snv():
    from chemotools.scatter import StandardNormalVariate

    return contest(lambda x: x.pr.snv(ddof=0), StandardNormalVariate().fit_transform)


def msc():
    from chemotools.scatter import MultiplicativeScatterCorrection

    return contest(lambda x: x.pr.msc(), MultiplicativeScatterCorrection().fit_transform)


def smooth():
    return contest(lambda x: x.pr.smooth(11), lambda x: scipy.signal.savgol_filter(x, 11, 2))


def derivative():
    run = spectra(6000, 200).rename(sample="time")
    peer = partial(scipy.signal.savgol_filter, window_length=15, polyorder=2, deriv=1, axis=0)
    return contest(lambda x: x.pr.derivative(window=15), peer, run)


def scikit_learn(name, ours):
    from sklearn import preprocessing

    return contest(ours, getattr(preprocessing, name))


def binned():
    x = spectra()
    return Contest(lambda: x.pr.bin(8), lambda: x.coarsen(wavelength=4).mean(), same)


def regrid():
    x, grid = spectra(), np.arange(1001, 2990, 3.0)
    return Contest(lambda: x.pr.regrid(grid), lambda: x.interp(wavelength=grid), same)


def fourier():
    def peer(x):
        return np.abs(scipy.fft.rfft(x)[:, 1:100]) / 500

    return contest(lambda x: x.pr.fourier(100, amplitude=True)[:, 1:], peer)


def hadamard():
    matrix = scipy.linalg.hadamard(1024)[:1000] / 32
    return contest(lambda x: x.pr.hadamard(), lambda x: x @ matrix)


SIZE = "5,000 × 1,000"
ROWS = [
    Row("SNV", SIZE, "chemotools", 2, snv),
    Row("MSC", SIZE, "chemotools", 2, msc),
    Row("Savitzky-Golay smoothing", SIZE, "scipy", None, smooth),
    Row("Savitzky-Golay derivative of a run", "6,000 × 200", "scipy", None, derivative),
    Row(
        "Unit length",
        SIZE,
        "scikit-learn",
        None,
        partial(scikit_learn, "normalize", specpr.normalize),
    ),
    Row(
        "Range scaling",
        SIZE,
        "scikit-learn",
        None,
        partial(scikit_learn, "minmax_scale", specpr.range_scale),
    ),
    Row("Binning", SIZE, "xarray coarsen", None, binned),
    Row("Regridding", SIZE, "xarray interp", None, regrid),
    Row(
        "Fourier amplitudes",
        SIZE,
        "bare scipy",
        None,
        fourier,
        "It is scipy's transform, plus the check for bad values and the recipe",
    ),
    Row("Hadamard transform", SIZE, "a matrix product", None, hadamard),
]
