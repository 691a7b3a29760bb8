"""Recorded steps that prepare data for a model."""

from .align import align, warps
from .baseline import baseline
from .blank import subtract_blank
from .combination import combine
from .emsc import emsc
from .normalization import msc, normalize, snv
from .pointwise import binarize, log10, sqrt, to_absorbance
from .reference import divide_by_band, subtract_reference
from .resampling import bin, regrid
from .scaling import autoscale, center, pareto_scale, range_scale, weight
from .smoothing import derivative, smooth
from .transforms import fourier, hadamard, walsh

__all__ = [
    "align",
    "autoscale",
    "baseline",
    "bin",
    "binarize",
    "center",
    "combine",
    "derivative",
    "divide_by_band",
    "emsc",
    "fourier",
    "hadamard",
    "log10",
    "msc",
    "normalize",
    "pareto_scale",
    "range_scale",
    "regrid",
    "smooth",
    "snv",
    "sqrt",
    "subtract_blank",
    "subtract_reference",
    "to_absorbance",
    "walsh",
    "warps",
    "weight",
]
