"""Simulated fluorescence of three compounds."""

import numpy as np
import xarray as xr

from tests.contract.case import bands

EMISSION, EXCITATION = np.arange(280.0, 460, 4), np.arange(230.0, 330, 5)
SHAPES = bands(EMISSION, [320, 350, 400], 22), bands(EXCITATION, [260, 290, 275], 15)


def fluorescence(n, seed):
    """Simulated excitation-emission matrices with Rayleigh scatter, and their true amounts."""
    rng = np.random.default_rng(seed)
    amounts = rng.uniform(0, 10, (n, 3))
    values = np.einsum("sk,ki,kj->sij", amounts, *SHAPES)
    values += 80 * (abs(EMISSION[:, None] - EXCITATION) < 8) + rng.normal(0, 0.02, values.shape)
    coords = {"sample": np.arange(n), "emission": EMISSION, "excitation": EXCITATION}
    return xr.DataArray(values, coords), amounts


def masked(x):
    return x.where(x.emission > x.excitation + 10)
