"""Peaks integrated by hand: the raw signal above a straight line between two times."""

import numpy as np
import xarray as xr

from ..numerics.arrays import Array
from ..numerics.interpolation import interpolate
from ..preprocess.runs import Runs
from ._kernels.curves import LOD_SIGMAS
from ._kernels.figures import figures_of
from .composition import spectral_axis
from .flags import ABSORBED, BY_HAND, COUNTED_TWICE, SATURATED
from .method import Integration, Method, MethodError, require_name
from .quantify import plates
from .variables import PER_COMPOUND, joined_flags, mean_signals, split_flags

_LEAST_SCANS = 3
_RANGE_SIGMAS = 2
_FIGURES = ("retention_time", "start", "end", "width", "tailing", "plates", "resolution")
_SIZES = ("area", "area_low", "area_high", "height", "signal_to_noise")


def require_times(method: Method, time: Array) -> None:
    """Refuse the times of a method that are not within the runs."""
    first, last = float(time.min()), float(time.max())
    spans = {f"ignore from {a:g} to {b:g}": (a, b) for a, b in method.ignore}
    spans |= {f"retention of {name!r}, {at:g},": (at, at) for name, at in method.retention.items()}
    outside = [place for place, (start, end) in spans.items() if end < first or start > last]
    for each in method.integrate:
        place = f"integration of {each.compound!r} from {each.start:g} to {each.end:g}"
        if each.start < first or each.end > last:
            outside.append(place)
        elif np.count_nonzero((time >= each.start) & (time <= each.end)) < _LEAST_SCANS:
            raise MethodError(f"The method's {place} holds fewer than {_LEAST_SCANS} scans.")
    if outside:
        raise MethodError(
            f"The method's {outside[0]} is outside the runs, which go from {first:g} to {last:g}."
        )


def _above_line(runs: Runs, row: int, start: float, end: float) -> tuple[Array, Array]:
    """The times from `start` to `end`, and the signal above the line on `(time, wavelength)`."""
    given = runs.time.given
    time = np.concatenate([[start], np.sort(given[(given > start) & (given < end)]), [end]])
    values = np.asarray(runs.table.values[row], float).reshape(len(given), -1)
    signal = interpolate(values, given, time)
    along = ((time - start) / (end - start))[:, None]
    return time, signal - signal[0] - along * (signal[-1] - signal[0])


def _noise_of_line(time: Array, signal: Array) -> float:
    """The standard deviation of the area that noise in the line's two ends causes."""
    # The median size of a normal value is σ / 1.4826, and a second difference has 6 σ².
    noise = 1.4826 * np.median(np.abs(np.diff(signal, 2))) / np.sqrt(6)
    return float(noise * np.ptp(time) / np.sqrt(2))


class _Editor:
    """Copies of a study's variables, which integrations change one after another."""

    def __init__(self, measured: xr.Dataset, runs: Runs) -> None:
        self.measured, self.runs, self.axis = measured, runs, spectral_axis(measured)
        names = (*_FIGURES, *_SIZES, "detection_limit", "profiles", "spectra", "verdict")
        self.variables = {
            name: measured.variables[name].transpose(*PER_COMPOUND, ..., missing_dims="ignore")
            for name in (*names, "flags")
        }
        self.values = {name: self.variables[name].values.copy() for name in names}
        self.values["verdict"] = self.values["verdict"].astype(object)
        self.flags = split_flags(self.variables["flags"].values)
        self.by_hand = np.zeros(self.values["area"].shape, bool)

    def integrate(self, each: Integration, column: int, rows: list[int]) -> None:
        """Set a compound's peak in these runs."""
        pieces = [_above_line(self.runs, row, each.start, each.end) for row in rows]
        spectra = self.values["spectra"].reshape(len(self.flags[0]), -1)
        if not spectra[column].any() and pieces:
            total = np.sum([np.trapezoid(signal, time, axis=0) for time, signal in pieces], axis=0)
            spectra[column] = total / (total.max() if total.max() > 0 else np.inf)
        reason = " ".join(each.reason.replace(";", ",").split())
        for row, (time, signal) in zip(rows, pieces, strict=True):
            profile = signal[:, spectra[column].argmax()]
            wavelength = self.measured.attrs.get("area_wavelength")
            if wavelength is not None and self.axis and signal.shape[1] > 1:
                axis = self.measured[self.axis].values
                signal = interpolate(signal, axis, np.array([wavelength]), -1)
            else:
                signal = profile[:, None]
            self._set(row, column, time, signal[:, 0], profile)
            # A clipped signal stays clipped. All other doubts were about the automatic area.
            kept = [flag for flag in self.flags[row][column] if flag.startswith(SATURATED)]
            self.flags[row][column] = [*kept, BY_HAND + f": {reason}" * bool(reason)]

    def _set(self, row: int, column: int, time: Array, signal: Array, profile: Array) -> None:
        values, cell = self.values, (row, column)
        area, height = float(np.trapezoid(signal, time)), float(signal.max())
        limit = np.nan_to_num(values["detection_limit"][cell])
        margin = _RANGE_SIGMAS * np.hypot(_noise_of_line(time, signal), limit / LOD_SIGMAS)
        clarity = values["signal_to_noise"][cell] / (values["height"][cell] or np.nan)
        self._clear(*cell)
        self.by_hand[cell] = True
        values["area_high"][cell] = max(area, 0) + margin
        values["start"][cell], values["end"][cell] = time[[0, -1]]
        if area <= margin:
            return
        found = {"area": area, "area_low": area - margin, "height": height, "verdict": "present"}
        figures = figures_of(signal, time)
        found |= {key: getattr(figures, key) for key in ("retention_time", "width", "tailing")}
        found["plates"] = plates(figures.retention_time, figures.width)
        found["signal_to_noise"] = clarity * height
        for name, value in found.items():
            values[name][cell] = value
        values["profiles"][cell] = np.interp(self.runs.time.given, time, profile, 0, 0)

    def _clear(self, row: int, column: int) -> None:
        for name in (*_FIGURES, *_SIZES, "profiles"):
            self.values[name][row, column] = np.nan if name in _FIGURES else 0
        self.values["signal_to_noise"][row, column] = np.nan
        self.values["verdict"][row, column] = "absent"

    def settle_overlaps(self) -> None:
        """A peak with its apex inside an integration is in that area: an unknown loses its own."""
        apex, start, end = (self.values[name].copy() for name in ("retention_time", "start", "end"))
        for row, column in np.argwhere(self.by_hand & (self.values["area"] > 0)):
            inside = (apex[row] > start[row, column]) & (apex[row] < end[row, column])
            for other in set(np.flatnonzero(inside & (self.values["area"][row] > 0)).tolist()) - {
                column
            }:
                if self.measured["known"].values[other] or self.by_hand[row, other]:
                    self.flags[row][other].append(COUNTED_TWICE)
                else:
                    self._clear(row, other)
                    self.flags[row][other] = [ABSORBED]

    def result(self) -> xr.Dataset:
        """The study with the changes, whose compounds and residual still add up to its trace."""
        self.values["verdict"] = self.values["verdict"].astype(str)
        changed = self.values | {"flags": joined_flags(self.flags)}
        result = self.measured.assign(
            {name: self.variables[name].copy(data=values) for name, values in changed.items()}
        )
        moved = mean_signals(self.measured) - mean_signals(result)
        return result.assign(
            residual=result["residual"].copy(data=result["residual"].variable + moved)
        )


def integrated(measured: xr.Dataset, runs: Runs, method: Method) -> xr.Dataset:
    """`measured` with the method's integrations. One for a single run overrules one for all."""
    if not method.integrate:
        return measured
    editor, names = _Editor(measured, runs), measured["compound"].values.tolist()
    samples = [str(name) for name in measured["sample"].values]
    for each in sorted(method.integrate, key=lambda each: each.run is not None):
        require_name(each.compound, names, "integrate", "a compound")
        rows = [
            row for row, name in enumerate(samples) if each.run is None or str(each.run) == name
        ]
        editor.integrate(each, names.index(each.compound), rows)
    editor.settle_overlaps()
    return editor.result()
