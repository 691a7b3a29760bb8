"""Simulated single-channel runs whose peaks are not of the package's own family of shapes."""

import numpy as np
import scipy.stats
import xarray as xr

TIME = np.arange(0, 10, 0.004)
WIDTH = 0.06


def _unit(shape):
    return shape / np.trapezoid(shape, TIME)


def skewed(at, width=WIDTH):
    """A gamma distribution: it starts at once, and tails."""
    return _unit(scipy.stats.gamma.pdf(TIME, 9, at - 1.2 * width, width / 6.7))


def heavy(at, width=WIDTH):
    """A hyperbolic secant: both flanks fall slowly."""
    return _unit(1 / np.cosh(np.clip(2.63 * (TIME - at) / width, -50, 50)))


def overloaded(at, width=WIDTH):
    """A triangle with a steep front, three times as wide as usual."""
    triangle = np.interp(TIME, [at - 0.3 * width, at, at + 6 * width], [0, 1, 0])
    return _unit(np.convolve(triangle, np.hanning(9), "same"))


def flat(at, width=WIDTH):
    """A plateau, as a large injection gives."""
    edges = (TIME[:, None] - at + np.array([2, -2]) * width) / (width / 4)
    return _unit(np.subtract(*np.tanh(edges).T))


SHAPES = (skewed, heavy, overloaded, flat)


def trace(signal, noise=0.02, seed=0):
    values = signal + np.random.default_rng(seed).normal(0, noise, len(TIME))
    return xr.DataArray(values, {"time": TIME}, attrs={"units": "mV"})


def sequence(signals, amounts, **options):
    """Runs, and the amounts of one compound in the first of them."""
    names = [f"run {n}" for n in range(len(signals))]
    runs = xr.concat([trace(s, seed=n, **options) for n, s in enumerate(signals)], "sample")
    stated = np.append(amounts, [np.nan] * (len(signals) - len(amounts)))[:, None]
    labels = {"sample": names, "compound": ["x"]}
    return runs.assign_coords(sample=names), xr.DataArray(stated, labels)
