"""The example of each plot draws what the reference is to show."""

import doctest

import numpy as np
import pytest
import xarray as xr

import specpr

EXPECTED = {
    "acceptance": (lambda ax: len(ax.figure.axes), 2),
    "coomans": (lambda ax: ax.get_xlabel(), "distance from 1 / limit"),
    "biplot": (lambda ax: ax.get_xlabel()[:6], "PC 1 ("),
    "scores": (lambda ax: ax.get_ylabel(), "LD 1"),
    "loadings": (lambda ax: ax.get_xlabel(), "wavelength (nm)"),
    "calibration": (lambda ax: ax.get_title("left"), "caffeine"),
    "chromatograms": (lambda ax: ax.get_xlabel(), "time (min)"),
    "clusters": (lambda ax: ax.get_xlabel(), "distance from the centre (µg/g)"),
    "coefficients": (lambda ax: ax.get_ylabel(), "weights"),
    "compare": (lambda ax: len(ax.figure.axes), 2),
    "concentrations": (lambda ax: ax.get_ylabel(), "beta\n(mg/L)"),
    "confusion": (lambda ax: ax.get_ylabel(), "actual diagnosis"),
    "contributions": (lambda ax: ax.get_title("left"), "sample 3"),
    "dendrogram": (lambda ax: ax.get_xlabel(), "euclidean distance"),
    "efa": (lambda ax: ax.get_yscale(), "log"),
    "error_curve": (lambda ax: ax.get_xlabel(), "components"),
    "vip": (lambda ax: ax.get_ylabel(), "VIP"),
    "evidence": (lambda ax: ax.get_xlabel(), "diagnosis"),
    "heatmap": (lambda ax: len(ax.get_yticklabels()), 9),
    "influence": (lambda ax: ax.get_xlabel(), "Hotelling's T²"),
    "matches": (lambda ax: ax.get_xlabel(), "angle to the library spectrum (degree)"),
    "modes": (lambda ax: ax.get_ylabel(), "amount (AU)"),
    "peaks": (lambda ax: ax.get_title("left"), "sample_01: 5 peaks"),
    "permutations": (lambda ax: ax.get_title("left"), "p = 0.05"),
    "plot": (lambda ax: ax.get_xlabel()[:6], "PC 1 ("),
    "predicted": (lambda ax: "RMSE" in ax.get_title("left"), True),
    "residuals": (lambda ax: ax.get_xlabel(), "leverage"),
    "resolved": (lambda ax: ax.get_ylabel(), "profile (mAU)"),
    "run": (lambda ax: ax.get_ylabel(), "wavelength (nm)"),
    "scree": (lambda ax: ax.get_ylabel(), "explained variance (%)"),
    "search": (lambda ax: ax.get_ylabel(), "prediction rate (%)"),
    "series": (lambda ax: ax.get_xlabel(), "sample"),
    "silhouette": (lambda ax: ax.get_xlabel(), "silhouette"),
    "spanning_tree": (lambda ax: ax.get_xlabel(), "principal coordinate 1 (mg/100 mL)"),
    "spectra": (lambda ax: ax.get_ylabel(), "absorbance (mAU)"),
    "targets": (lambda ax: len(ax.figure.axes), 4),
    "trend": (lambda ax: ax.get_xlabel(), "hours"),
    "warps": (lambda ax: ax.get_ylabel(), "displacement (min)"),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_example_draws_its_view(name):
    names = {"np": np, "xr": xr, "specpr": specpr}
    for example in doctest.DocTestParser().get_examples(getattr(specpr.plot, name).__doc__):
        exec(example.source, names)
    look, expected = EXPECTED[name]
    assert look(names["ax"]) == expected
