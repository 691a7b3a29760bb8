"""System suitability after USP <621>, judged on the standards."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from ..core import Variables, axis
from ..numerics.arrays import Array
from .amounts import Amounts
from .flags import UNSUITABLE
from .method import SuitabilityLimits
from .variables import PER_COMPOUND, cells, extended, joined_flags, split_flags

PASS, FAIL, TOO_FEW, NOT_MEASURED = "pass", "fail", "too few injections", "not measured"

_STRICT_RSD, _INJECTIONS = 2.0, (5, 6)  # USP: five injections for a limit up to 2.0 %, else six


class Criterion(NamedTuple):
    """What a figure is called, and whether its limit is the most that it may be."""

    title: str
    is_most: bool
    decimals: int = 2

    def allowing(self, limit: float) -> str:
        """A limit with its sign; "" if there is none."""
        return f"{'≤' if self.is_most else '≥'} {limit:g}" * bool(np.isfinite(limit))


CRITERIA = {
    "rsd": Criterion("RSD (%)", True),
    "drift": Criterion("drift (%)", True),
    "tailing": Criterion("tailing", True),
    "plates": Criterion("plates", False, 0),
    "resolution": Criterion("resolution", False),
    "signal_to_noise": Criterion("S/N", False, 0),
}


def _replicates(stated: Array, load: Array, rows: Array) -> list[Array]:
    """The `rows` in groups of one amount and one injection volume, where there are several."""
    groups: dict[tuple[float, float], list[int]] = {}
    for row in rows:
        groups.setdefault((stated[row], load[row]), []).append(row)
    return [np.array(group) for group in groups.values() if len(group) > 1]


def _rsd(response: Array, groups: list[Array]) -> tuple[float, int]:
    """The worst RSD among the levels that were injected most often, and that count."""
    count = min(max(map(len, groups), default=0), max(_INJECTIONS))
    largest = [group for group in groups if len(group) >= count]
    spreads = [100 * response[g].std(ddof=1) / response[g].mean() for g in largest]
    worst = int(np.argmax(spreads)) if spreads else None
    return (np.nan, 0) if worst is None else (float(spreads[worst]), len(largest[worst]))


def _drift(response: Array, groups: list[Array], sample: Array) -> float:
    """The change of response from the first repeated standard to the last, on a line through all.

    Only levels that come again after a sample count.
    """
    groups = [group for group in groups if sample[group[0] : group[-1]].any()]
    if not groups:
        return np.nan
    position = np.concatenate([group - group.mean() for group in groups])
    change = np.concatenate([response[group] / response[group].mean() - 1 for group in groups])
    return float(100 * (position @ change) / (position @ position) * np.ptp(np.concatenate(groups)))


def _from_both_sides(resolution: Array, times: Array) -> Array:
    """The lesser of a peak's resolution from the one before it and from the one after."""
    order, after = np.argsort(times, axis=1), np.full(times.shape, np.nan)
    np.put_along_axis(after, order[:, :-1], np.take_along_axis(resolution, order[:, 1:], 1), 1)
    return np.asarray(np.fmin(resolution, after))


def _verdict(key: str, value: float, limit: float | None, count: int) -> str:
    if limit is None:
        return ""
    if np.isnan(value):
        return NOT_MEASURED
    if abs(value) > limit if CRITERIA[key].is_most else value < limit:
        return FAIL
    return TOO_FEW if key == "rsd" and count < _INJECTIONS[limit > _STRICT_RSD] else PASS


def with_suitability(study: xr.Dataset, limits: SuitabilityLimits, amounts: Amounts) -> xr.Dataset:
    """`study` with each calibrated compound's worst figures in its standards, and their verdicts.

    A standard that was left out of the calibration counts all the same. Where a limit is not met,
    the compound's results are flagged, with those that are read on its curve.
    """
    names, load = study["compound"].values.tolist(), study["relative_injection"].values
    stated, response, area = (cells(study, name) for name in ("stated", "response", "area"))
    sample, flags = ~amounts.standard & ~amounts.blank, split_flags(cells(study, "flags"))
    figures = {key: cells(study, key) for key in CRITERIA if key in study.data_vars}
    if "resolution" in figures:
        figures["resolution"] = _from_both_sides(
            figures["resolution"], cells(study, "retention_time")
        )
    values = np.full((len(names), len(CRITERIA)), np.nan)
    verdicts, counts = np.full(values.shape, "", object), np.zeros(len(names), int)
    references = study["relative_to"].values
    for column, name in enumerate(names):
        rows = np.flatnonzero(amounts.standard & (stated[:, column] > 0))
        if not rows.size:
            continue
        # The response of an internal standard is the same by definition. Its area is not.
        own = area if name == study.attrs.get("internal_standard") else response
        each = np.nan_to_num(own[:, column])
        groups = [g for g in _replicates(stated[:, column], load, rows) if each[g].any()]
        found = dict.fromkeys(CRITERIA, np.nan) | {"drift": _drift(each, groups, sample)}
        found["rsd"], counts[column] = _rsd(each, groups)
        for key, figure in figures.items():
            worst = np.fmax if CRITERIA[key].is_most else np.fmin
            found[key] = worst.reduce(figure[rows, column])
        values[column] = list(found.values())
        # An internal standard corrects for the injected volume, so its own area may vary.
        judged = {
            key: getattr(limits, key) for key in CRITERIA if own is response or key in figures
        }
        verdicts[column] = [_verdict(k, v, judged.get(k), counts[column]) for k, v in found.items()]
        if failed := [k for k, v in zip(CRITERIA, verdicts[column], strict=True) if v == FAIL]:
            affected = (references == name) | (np.array(names) == name)
            for row, other in np.argwhere(sample[:, None] & affected):
                flags[row][other].append(f"{UNSUITABLE}: {', '.join(failed)}")
    both = ("compound", "criterion")
    variables: Variables = {
        "flags": (PER_COMPOUND, joined_flags(flags).reshape(area.shape)),
        "replicates": ("compound", counts, {"long_name": "injections that give the RSD"}),
        "suitability_value": (both, values),
        "suitability_limit": ("criterion", np.array([getattr(limits, k) for k in CRITERIA], float)),
        "suitability": (both, verdicts.astype(str)),
    }
    return extended(study, variables, coords=axis("criterion", list(CRITERIA)))
