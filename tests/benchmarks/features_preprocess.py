"""Every preprocessing step beside the line of numpy, scipy or xarray that does its arithmetic."""

import numpy as np
import scipy
from pybaselines import Baseline

from tests.benchmarks.feature import Feature, close
from tests.benchmarks.inputs import SPECTRA, STUDY, TABLE


def step(name, ours, peer, beside="numpy", **more):
    return Feature(name, SPECTRA, ours, beside, lambda x: peer(x.values), **more)


def scaled(values, power):
    return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1) ** power


def scatter_corrected(values):
    slope, offset = np.polyfit(values.mean(axis=0), values.T, 1)[:, :, None]
    return (values - offset) / slope


def extended_scatter_corrected(values):
    design = np.vstack([values.mean(axis=0), np.vander(np.linspace(-1, 1, values.shape[1]), 3).T])
    fit = values @ np.linalg.pinv(design)
    return (values - fit[:, 1:] @ design[1:]) / fit[:, :1]


def by_hadamard_matrix(values):
    size = 1 << (values.shape[1] - 1).bit_length()
    return values @ (scipy.linalg.hadamard(size)[: values.shape[1]] / np.sqrt(size))


def without_blanks(x):
    half = len(x) // 2
    values = x.values.astype(float)
    return np.concatenate([values[1:half] - values[0], values[half:-1] - values[-1]])


def each_baseline(x):
    fitter = Baseline(x.wavelength.values)
    return [trace - fitter.asls(trace)[0] for trace in x.values]


GRID = np.arange(230, 390, 0.7)
FEATURES = [
    step("emsc", lambda x: x.pr.emsc(), extended_scatter_corrected),
    step("divide_by_band", lambda x: x.pr.divide_by_band(220), lambda v: v / v[:, :1]),
    step("center", lambda x: x.pr.center(), lambda v: v - v.mean(axis=0)),
    step("autoscale", lambda x: x.pr.autoscale(), lambda v: scaled(v, 1)),
    step("pareto_scale", lambda x: x.pr.pareto_scale(), lambda v: scaled(v, 0.5)),
    step("range_scale", lambda x: x.pr.range_scale(), lambda v: (v - v.min(0)) / np.ptp(v, 0)),
    Feature(
        "weight",
        SPECTRA,
        lambda x, weights: x.pr.weight(weights),
        "xarray",
        lambda x, weights: x * weights,
        given=lambda x: (x, x.mean("sample")),
    ),
    step("normalize", lambda x: x.pr.normalize(), lambda v: v / np.linalg.norm(v, axis=1)[:, None]),
    step("snv", lambda x: x.pr.snv(), lambda v: scaled(v.T, 1).T),
    step("msc", lambda x: x.pr.msc(), scatter_corrected),
    step("sqrt", lambda x: x.pr.sqrt(), np.sqrt),
    step("log10", lambda x: x.pr.log10(), np.log10),
    step("binarize", lambda x: x.pr.binarize(9), lambda v: (v > 9).astype(float)),
    Feature(
        "to_absorbance",
        SPECTRA,
        lambda x: x.pr.to_absorbance(),
        "numpy",
        lambda x: -np.log10(x.values / 100),
        given=lambda x: (x.assign_attrs(units="%"),),
    ),
    step(
        "subtract_reference",
        lambda x: x.pr.subtract_reference((360, 400)),
        lambda v: v - v[:, np.linspace(220, 400, v.shape[1]) >= 360].mean(axis=1, keepdims=True),
    ),
    step(
        "smooth", lambda x: x.pr.smooth(21), lambda v: scipy.signal.savgol_filter(v, 21, 2), "scipy"
    ),
    step(
        "derivative",
        lambda x: x.pr.derivative(window=9),
        lambda v: scipy.signal.savgol_filter(v, 9, 2, 1, 180 / (v.shape[1] - 1)),
        "scipy",
    ),
    Feature(
        "bin",
        SPECTRA,
        lambda x: x.pr.bin(5),
        "xarray",
        lambda x: x.coarsen(wavelength=5).mean(),
        given=lambda x: (x.assign_coords(wavelength=np.arange(x.shape[1]) + 200.5),),
    ),
    Feature(
        "regrid",
        SPECTRA,
        lambda x: x.pr.regrid(GRID),
        "xarray",
        lambda x: x.interp(wavelength=GRID),
    ),
    step(
        "fourier",
        lambda x: x.pr.fourier(),
        lambda v: scipy.fft.rfft(v, norm="ortho"),
        "scipy",
        agree=lambda ours, theirs: close(ours[:, 1::2][:, :9], 2**0.5 * theirs.real[:, 1:10]),
        why="It is scipy's transform, plus the scaling to a real orthonormal basis",
    ),
    step("hadamard", lambda x: x.pr.hadamard(), by_hadamard_matrix),
    step(
        "walsh",
        lambda x: x.pr.walsh(),
        by_hadamard_matrix,
        agree=lambda ours, theirs: close(np.sort(ours), np.sort(theirs)),
    ),
    step(
        "combine",
        lambda x: x.pr.combine({"ratio": "`220` / `400`"}),
        lambda v: np.column_stack([v, v[:, 0] / v[:, -1]]),
    ),
    Feature(
        "baseline('asls')",
        TABLE,
        lambda x: x.pr.baseline("asls"),
        "pybaselines",
        each_baseline,
        why="It calls pybaselines for each spectrum",
    ),
    Feature("baseline", STUDY, lambda x: x.pr.baseline()),
    Feature("subtract_blank", STUDY, lambda x: x.pr.subtract_blank(), "numpy", without_blanks),
    *(
        Feature(f"align({how!r})", STUDY, lambda x, how=how: x.pr.align(how))
        for how in ("shift", "ptw", "cow")
    ),
    Feature("warps", STUDY, lambda x, done: x.pr.warps(done), given=lambda x: (x, x.pr.align())),
    Feature("steps", SPECTRA, lambda x: x.pr.steps(), given=lambda x: (x.pr.snv().pr.center(),)),
]
