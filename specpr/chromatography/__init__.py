"""Peaks, their resolution, calibration and whole studies."""

from .analyze import analyze
from .calibrate import calibrate
from .method import MethodError as MethodError
from .method_file import save_method
from .peaks import peaks
from .purity import purity
from .resolve import resolve

__all__ = ["analyze", "calibrate", "peaks", "purity", "resolve", "save_method"]
