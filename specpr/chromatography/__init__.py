"""Peaks, their resolution, calibration and whole studies."""

from .analyze import analyze
from .background import background
from .calibrate import calibrate
from .identify import identify
from .method import MethodError as MethodError
from .method_file import save_method
from .peaks import peaks
from .purity import purity
from .quantify import quantify
from .resolve import resolve

__all__ = [
    "analyze",
    "background",
    "calibrate",
    "identify",
    "peaks",
    "purity",
    "quantify",
    "resolve",
    "save_method",
]
