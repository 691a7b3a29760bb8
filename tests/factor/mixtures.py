"""Simulated mixtures whose factors are known."""

import numpy as np
import xarray as xr

TIME = xr.DataArray(np.linspace(10, 12, 121), dims="time")
TIME = TIME.assign_coords(time=TIME)
WAVELENGTH = xr.DataArray(np.arange(220.0, 380, 4), dims="wavelength")
WAVELENGTH = WAVELENGTH.assign_coords(wavelength=WAVELENGTH)


def per_compound(values):
    return xr.DataArray(values, {"compound": ["a", "b", "c"]})


def bell(axis, centre, width):
    return np.exp(-0.5 * ((axis - centre) / width) ** 2)


SPECTRA = bell(WAVELENGTH, per_compound([290, 240, 330]), 14)
SPECTRA = SPECTRA + 0.4 * bell(WAVELENGTH, per_compound([235, 300, 260]), 12)
SPECTRA = (SPECTRA / SPECTRA.max("wavelength")).transpose("compound", ...)


def amounts(n, seed=0):
    values = np.random.default_rng(seed).uniform(20, 100, (n, 3))
    return xr.DataArray(
        values, {"sample": [f"s{i}" for i in range(n)], "compound": SPECTRA.compound}
    )


def peaks(spacing=0.3, shift=0.0):
    return bell(TIME, 11 + spacing * per_compound([-1, 0, 1]) + shift, 0.07)


def mix(profiles, noise=0.01, seed=0):
    x = xr.dot(profiles, SPECTRA, dim="compound")
    x = x.transpose("sample", "time", ..., missing_dims="ignore")
    return (x + np.random.default_rng(seed).normal(0, noise, x.shape)).assign_attrs(units="mAU")


def one_run(spacing=0.3, **options):
    return mix(amounts(1)[0] * peaks(spacing), **options)


def assert_close(found, truth, share):
    """`found`, along `component`, is `truth`, along `compound`, within a share of its maximum."""
    truth = truth.rename(compound="component").transpose(*found.dims)
    np.testing.assert_allclose(found, truth, atol=share * float(abs(truth).max()))
