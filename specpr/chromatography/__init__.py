"""Peaks, their resolution, calibration and whole studies."""

from .resolve import resolve

__all__ = ["resolve"]
