import numpy as np
import xarray as xr

from tests.contract.case import Case, cube, library, run, spectra


def with_blank():
    return cube().assign_coords(kind=("sample", ["blank"] + ["sample"] * 8))


def amounts(x):
    stated = np.full((x.sizes["sample"], 1), np.nan)
    stated[:3, 0] = 2.2, 1.2, 1.1
    return xr.DataArray(stated, {"sample": x["sample"].values, "compound": ["a"]})


def areas():
    return (
        (cube().sel(wavelength=[244, 280]).sum("time"))
        .rename(wavelength="compound")
        .assign_coords(compound=["a", "b"])
    )


CASES = [
    Case("ttfa", cube, lambda x: x.pr.ttfa(library()), tolerance=1e-4),
    Case("ttfa", run, lambda x: x.pr.autoscale().pr.ttfa(library()), tolerance=1e-4),
    Case("resolve", run, lambda x: x.pr.resolve(), tolerance=1e-4),
    Case("resolve", cube, lambda x: x.pr.resolve(library()), tolerance=1e-4),
    Case("peaks", cube, lambda x: x.pr.peaks(), tolerance=1e-4),
    Case("purity", run, lambda x: x.pr.purity(), tolerance=1e-4),
    Case("calibrate", areas, lambda x: x.pr.calibrate(amounts(x)), predicts=True),
    Case("analyze", cube, lambda x: x.pr.analyze(library(), amounts=amounts(x)), True, 1e-4),
    Case("subtract_blank", with_blank, lambda x: x.pr.subtract_blank()),
    Case("baseline", cube, lambda x: x.pr.baseline()),
    Case("baseline", spectra, lambda x: x.pr.baseline("asls", lam=1e3)),
]
CASES += [
    Case("background", with_blank, lambda x: x.pr.background(), tolerance=1e-4),
    Case(
        "identify",
        cube,
        lambda x: x.pr.background().pr.identify(library(), amounts=amounts(x)),
        tolerance=1e-4,
        keeps_observations=False,
    ),
    Case("quantify", cube, lambda x: x.pr.background().pr.quantify(), tolerance=1e-4),
]
