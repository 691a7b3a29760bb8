"""Which peaks a study lists, and under which names, as its method says."""

import re
from collections.abc import Collection, Mapping
from typing import TypeVar

import numpy as np
import xarray as xr

from ..core import listing
from ..numerics.arrays import Array
from .flags import NO_OWN_PEAK
from .method import UNKNOWN, Method, MethodError
from .variables import PER_COMPOUND, cells, mean_signals, usual_retention

Labelled = TypeVar("Labelled", xr.DataArray, xr.Dataset)

_RETENTION_TOLERANCE = 0.02  # of the retention time, or the peak's width if that is more
_AMBIGUOUS = 2  # a second peak within this many times the distance of the first fits as well
_EMPTY = {"f": np.nan, "b": False, "i": 0, "U": "", "O": ""}
_ZEROS = ("area", "area_low", "height", "profiles", "spectra")


def without(measured: xr.Dataset, dropped: Array) -> xr.Dataset:
    """`measured` without some compounds, whose signal goes to the residual."""
    if not dropped.any():
        return measured
    kept = measured.isel(compound=~dropped)
    signal = mean_signals(measured.isel(compound=dropped))
    return kept.assign(residual=kept["residual"].copy(data=kept["residual"].variable + signal))


def without_ignored(measured: xr.Dataset, method: Method) -> xr.Dataset:
    """`measured` without the peaks in the stretches to ignore, and without remarks on them."""
    if not method.ignore:
        return measured
    times = usual_retention(measured)
    ignored = method.ignores(times)
    if (clash := ignored & measured["known"].values).any():
        raise MethodError(
            f"The method's ignore covers {listing(measured['compound'].values[clash].tolist())}, "
            f"at {listing(times[clash].round(3).tolist())}. Narrow it."
        )

    def heeded(remark: str) -> bool:
        places = np.array(re.findall(r"\d+\.\d+", remark.partition(" at ")[2]), float)
        return not (places.size and method.ignores(places).all() and not remark.endswith("..."))

    remarks = ["; ".join(filter(heeded, run.split("; "))) for run in measured["run_flags"].values]
    return without(measured, ignored).assign(run_flags=measured["run_flags"].copy(data=remarks))


def relabelled(data: Labelled, renames: Mapping[str, str]) -> Labelled:
    """`data` with new names along `compound`, and in the sheet's columns of amounts."""
    changed = {
        name: coord.assign_attrs(compound=renames[coord.attrs["compound"]]).variable
        for name, coord in data.coords.items()
        if coord.attrs.get("compound") in renames
    }
    if renames and "compound" in data.dims:
        names = [renames.get(name, name) for name in data["compound"].values.tolist()]
        changed["compound"] = xr.Variable("compound", np.array(names, str))
    return data.assign_coords(changed) if changed else data


def _matches(measured: xr.Dataset, method: Method, sought: dict[str, float]) -> dict[str, str]:
    """The new name of each peak that one of the `sought` times means, the nearest pairs first."""
    names, times = measured["compound"].values.tolist(), usual_retention(measured)
    widths = np.nan_to_num(np.fmax.reduce(cells(measured, "width"), axis=0))
    claimed = {*method.compounds, method.main, method.internal_standard}
    claimed |= {measured.attrs.get("internal_standard"), *(r for r, _ in method.relative.values())}
    free, known = np.array([name not in claimed for name in names], bool), measured["known"].values
    # A known compound is renamed only by a time that is on its apex.
    reach = np.where(known, widths / 2, np.maximum(widths, _RETENTION_TOLERANCE * times))
    pairs = sorted(
        (abs(times[peak] - time), name, peak)
        for name, time in sought.items()
        for peak in np.flatnonzero(free & (np.abs(times - time) <= reach)).tolist()
        if not (known[peak] and name.startswith(UNKNOWN))
    )
    taken: dict[int, tuple[str, float]] = {}
    for distance, name, peak in pairs:
        if peak not in taken and name not in dict(taken.values()):
            taken[peak] = name, distance
    for distance, name, peak in pairs:
        rival = peak not in taken and distance < _AMBIGUOUS * dict(taken.values()).get(name, 0)
        if rival and not name.startswith(UNKNOWN):
            both = np.sort([times[p] for _, other, p in pairs if other == name])
            raise MethodError(
                f"The retention of {name!r} in the method, {method.retention[name]:g}, fits the "
                f"peaks at {listing(both.round(3).tolist())}. Give it more exactly."
            )
    return {names[peak]: name for peak, (name, _) in taken.items()}


def _with_missing(measured: xr.Dataset, missing: dict[str, float]) -> xr.Dataset:
    """`measured` with compounds that no run shows, which are due at these times."""
    fills = {
        name: _EMPTY[variable.dtype.kind]
        for name, variable in measured.variables.items()
        if "compound" in variable.dims
    }
    fills |= dict.fromkeys(_ZEROS, 0) | {"known": True}
    count, names = measured.sizes["compound"], [*measured["compound"].values.tolist(), *missing]
    result = measured.reindex(compound=names, fill_value=fills)
    # Nothing is known of its spectrum, so it gets the poorest limit of any other compound.
    limit = np.fmax.reduce(cells(measured, "detection_limit"), axis=1, initial=np.nan)[:, None]
    start, end, area = (cells(measured, name)[..., None] for name in ("start", "end", "area"))
    due = np.array(list(missing.values()))
    hidden = ((area > 0) & (start < due) & (due < end)).any(axis=1)
    columns = {
        "detection_limit": np.broadcast_to(limit, hidden.shape),
        "area_high": np.where(hidden, np.inf, limit),
        "verdict": np.where(hidden, "undecided", "absent"),
        "flags": np.where(hidden, NO_OWN_PEAK, ""),
    }
    for name, values in columns.items():
        whole = np.hstack([cells(measured, name)[:, :count], values])
        result[name] = PER_COMPOUND, whole, measured[name].attrs
    if result["spectra"].ndim == 1:
        result["spectra"] = xr.ones_like(result["spectra"])
    return result


def named(measured: xr.Dataset, method: Method) -> tuple[xr.Dataset, dict[str, str], list[str]]:
    """`measured` under the method's names.

    Also returns the new names of known compounds, and the compounds added without a peak.
    """
    if not method.compounds:
        return measured, {}, []
    names, known = measured["compound"].values.tolist(), measured["known"].values
    sought = {name: time for name, time in method.retention.items() if name not in names}
    # The compounds that have standards show how far retention has moved since it was written down.
    times = dict(zip(names, usual_retention(measured), strict=True))
    moves = [
        times[n] / method.retention[n] for n in np.array(names)[known] if method.retention.get(n)
    ]
    moves = [move for move in moves if np.isfinite(move)]
    sought = {name: time * (np.median(moves) if moves else 1) for name, time in sought.items()}
    renames = _matches(measured, method, sought)
    by_hand = {each.compound for each in method.integrate}
    missing = {
        name: time
        for name, time in sought.items()
        if name not in renames.values() and (name in by_hand or not name.startswith(UNKNOWN))
    }
    for name, time in missing.items():
        if name not in by_hand and not method.compounds[name].optional:
            _refuse_time(
                name,
                method.retention[name],
                sorted(times.values(), key=lambda t: np.nan_to_num(abs(t - time), nan=np.inf)),
            )
    given = [name for name in method.compounds if not name.startswith(UNKNOWN)]
    now_known = known | np.isin([renames.get(name, name) for name in names], given)
    result = relabelled(measured, renames).assign_coords(known=("compound", now_known.astype(bool)))
    result = _with_missing(result, missing) if missing else result
    result = result.isel(compound=np.argsort(~result["known"].values, kind="stable"))
    return (
        result,
        {old: new for old, new in renames.items() if known[names.index(old)]},
        list(missing),
    )


def _refuse_time(name: str, time: float, nearest: Collection[float]) -> None:
    others = sorted(round(float(each), 3) for each in list(nearest)[:3] if np.isfinite(each))
    raise MethodError(
        f"The method has {name!r} at {time:g}, but no run has a peak there that is free to be named"
        + f"; the nearest are at {listing(others)}" * bool(others)
        + ". Correct the retention, or add optional = true if the compound may be absent."
    )
