"""Recorded steps that prepare data for a model."""

from .baseline import baseline
from .blank import subtract_blank
from .normalization import msc, normalize, snv
from .scaling import autoscale, center
from .smoothing import derivative, smooth

__all__ = [
    "autoscale",
    "baseline",
    "center",
    "derivative",
    "msc",
    "normalize",
    "smooth",
    "snv",
    "subtract_blank",
]
