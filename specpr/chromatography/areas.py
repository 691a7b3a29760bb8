"""Measured areas as the calibration takes them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import xarray as xr

from ..numerics.arrays import Array
from .flags import CALIBRATION_FLAGS
from .variables import cells, split_flags


@dataclass(frozen=True)
class Areas:
    """Areas on `(sample, compound)` with their range, the least detectable one, and remarks."""

    names: list[str]
    area: Array
    low: Array
    high: Array
    limit: Array
    flags: list[list[list[str]]]

    @classmethod
    def of(cls, measured: xr.Dataset) -> Areas:
        """The areas of a result, without the flags of any earlier calibration."""
        area = cells(measured, "area").astype(float)
        low, high, limit, texts = (
            cells(measured, name) if name in measured.data_vars else default
            for name, default in (
                ("area_low", area),
                ("area_high", area),
                ("detection_limit", np.zeros(area.shape)),
                ("flags", np.full(area.shape, "")),
            )
        )
        flags = [
            [[flag for flag in cell if flag not in CALIBRATION_FLAGS] for cell in run]
            for run in split_flags(texts)
        ]
        return cls(
            [str(name) for name in measured["compound"].values], area, low, high, limit, flags
        )

    def flag(self, where: Array, compound: int, remark: str) -> None:
        """Add `remark` for the samples `where`."""
        for sample in np.flatnonzero(where):
            self.flags[sample][compound].append(remark)

    def flagged(self, compound: int, start: str | tuple[str, ...] = "") -> Array:
        """The samples with a remark on this compound that has this `start`."""
        return np.array([any(f.startswith(start) for f in run[compound]) for run in self.flags])
