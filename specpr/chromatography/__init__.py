"""Peaks, their resolution, calibration and whole studies."""

__all__: list[str] = []
