"""How a method presents itself to the contract test. Each `cases_*.py` lists some in `CASES`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr

import specpr
from specpr.supervised.learner import LEARNERS


@dataclass(frozen=True)
class Case:
    """`call(data())` uses the registered `method`. `predicts` says that the result is a model."""

    method: str
    data: Callable
    call: Callable
    predicts: bool = False
    tolerance: float = 1e-7
    keeps_observations: bool = True


def kinds_of_result():
    """The kinds that the source names, and those of all classifiers and regressions."""
    source = "".join(p.read_text("utf-8") for p in Path(specpr.__file__).parent.rglob("*.py"))
    named = re.findall(r'(?:make_result|runs\.result)\(\s*"(\w+)"', source)
    return {*named, *LEARNERS} - {"cut"}  # only the one variable of that is returned, as an array


def labelled(values, axes):
    n = len(values)
    coords = {
        "sample": [f"s{i:02}" for i in range(n)],
        "origin": (
            "sample",
            np.array(["north", "south", "west"])[np.arange(n) % 3],
            {"note": "kept"},
        ),
        "group": ("sample", np.arange(n) // 2),
        **axes,
    }
    return xr.DataArray(values, coords, ("sample", *axes), "absorbance", {"units": "mAU"})


def bands(axis, centres, width):
    return np.exp(-0.5 * ((axis - np.array(centres)[:, None]) / width) ** 2)


WAVELENGTH = np.arange(220.0, 348, 4)
PURE = bands(WAVELENGTH, [245, 280, 315], 16) + 0.3 * bands(WAVELENGTH, [300, 225, 240], 12)


def amounts(n, rng):
    return 1 + 0.4 * rng.random((n, 3)) + np.eye(3)[np.arange(n) % 3]


def library():
    """The three spectra that `spectra`, `cube` and `run` are mixed from."""
    coords = {"compound": ["a", "b", "c"], "wavelength": WAVELENGTH}
    return xr.DataArray(PURE, coords, ("compound", "wavelength"))


def spectra():
    """18 positive simulated spectra in three classes, `origin`."""
    rng = np.random.default_rng(0)
    values = 5 + 100 * amounts(18, rng) @ PURE + rng.normal(0, 0.5, (18, len(WAVELENGTH)))
    return labelled(values, {"wavelength": ("wavelength", WAVELENGTH, {"units": "nm"})})


def cube():
    """Nine simulated runs with three overlapping peaks."""
    rng = np.random.default_rng(1)
    time = np.linspace(1, 2.5, 151)
    profiles = bands(time, [1.65, 1.74, 1.84], 0.03)
    values = 100 * np.einsum("sk,kt,kw->stw", amounts(9, rng), profiles, PURE)
    axes = {
        "time": ("time", time, {"units": "min"}),
        "wavelength": ("wavelength", WAVELENGTH, {"units": "nm"}),
    }
    return labelled(values + rng.normal(0, 0.05, values.shape), axes)


def run():
    """One run of `cube`."""
    return cube().isel(sample=0)
