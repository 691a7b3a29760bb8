"""Simulated tables for the tests of supervised methods."""

import numpy as np
import scipy
import xarray as xr


def table(values, y, **coords):
    values = np.asarray(values, float)
    labels = {name: ("sample", np.asarray(each)) for name, each in ({"y": y} | coords).items()}
    axes = {
        "sample": [f"s{i:03}" for i in range(len(values))],
        "feature": [f"f{j}" for j in range(values.shape[1])],
    }
    return xr.DataArray(values, axes | labels, ("sample", "feature"))


def clouds(n=45, width=6, n_classes=3, gap=1.0, seed=0):
    """Classes `y` of unequal size, in features of unequal scale; a quantity `amount`; `pair`s."""
    rng = np.random.default_rng(seed)
    pair = np.arange(n) // 2
    codes = pair % (n_classes + 1) % n_classes
    values = rng.normal(size=(n, width)) + gap * rng.normal(size=(n_classes, width))[codes]
    amount = values[:, :2].sum(axis=1) + 0.1 * rng.normal(size=n)
    values = values * rng.uniform(0.5, 3, width) + rng.uniform(0, 20, width)
    return table(values, np.array(list("abcde"))[codes], amount=amount, pair=pair)


def noise(n=40, width=1000, seed=0):
    return table(np.random.default_rng(seed).normal(size=(n, width)), np.arange(n) % 2)


def opaque(fit):
    """`fit`, made to look at its data, so that validation has to call it in every fold."""
    return lambda x, *more: fit(x.isel(sample=slice(None)), *more)


def shifted(x, by):
    """Spectra whose bands lie higher `by` so many nm."""
    axis = x.wavelength.values
    return x.copy(data=scipy.interpolate.CubicSpline(axis, x.values, axis=1)(axis - by))
