"""What share of a run each peak is: area %, total impurities and relative retention."""

import numpy as np
import xarray as xr

from ..core import Variables
from ..numerics.arrays import Array
from .amounts import Amounts
from .method import Method, MethodError
from .variables import PER_COMPOUND, cells, extended

_AT_WAVELENGTH = ("area", "area_low", "area_high", "detection_limit", "height")
_SAME_WAVELENGTH = 1.0  # nm, for a single channel


def spectral_axis(result: xr.Dataset) -> str | None:
    """The dimension of the spectra; None for a single channel."""
    return next((str(dim) for dim in result["spectra"].dims if dim != "compound"), None)


def require_wavelength(runs: xr.DataArray, wavelength: float | None) -> None:
    """Refuse a method's wavelength that was not recorded."""
    if wavelength is None:
        return
    recorded = np.atleast_1d(runs.coords.get("wavelength", ()))
    margin = _SAME_WAVELENGTH * (len(recorded) == 1)
    if not len(recorded) or not min(recorded) - margin <= wavelength <= max(recorded) + margin:
        ends = dict.fromkeys(f"{nm:g}" for nm in np.sort(recorded)[[0, -1] * bool(len(recorded))])
        have = f"{' to '.join(ends)} nm" if ends else "one channel of no stated wavelength"
        raise MethodError(f"The method's wavelength is {wavelength:g}, but the runs have {have}.")


def absorbance_at(result: xr.Dataset, wavelength: float) -> Array:
    """Each compound's absorbance at `wavelength`, over that at its strongest."""
    if (dim := spectral_axis(result)) is None or np.isnan(wavelength):
        return np.ones(result.sizes["compound"])
    axis, spectra = result[dim].values, result["spectra"].transpose("compound", dim).values
    order = np.argsort(axis)
    return np.array([np.interp(wavelength, axis[order], each[order]) for each in spectra]).clip(0)


def at_wavelength(measured: xr.Dataset, wavelength: float | None) -> xr.Dataset:
    """`measured` with its areas and heights at one `wavelength`, not at each one's strongest."""
    if wavelength is None:
        return measured
    factors = absorbance_at(measured, wavelength)
    scaled: Variables = {}
    for name in set(_AT_WAVELENGTH) & set(measured.data_vars):
        values = cells(measured, name)
        product = np.multiply(values, factors, out=values.astype(float), where=np.isfinite(values))
        scaled[name] = (PER_COMPOUND, product, measured[name].attrs)
    return extended(measured, scaled, {"area_wavelength": wavelength})


def main_compound(measured: xr.Dataset, method: Method, amounts: Amounts, internal: str) -> str:
    """The compound of the method, or else the largest in the samples; a known one if any is."""
    names = measured["compound"].values.astype(str)
    references = [reference for reference, _ in method.relative.values()]
    if method.main or not names.size:
        return method.main or ""
    samples = ~amounts.standard & ~amounts.blank
    size = cells(measured, "area")[samples | ~samples.any()].sum(axis=0)
    known = measured["known"].values & (size > 0)
    return str(names[np.lexsort((size, known, np.isin(names, references), names != internal))[-1]])


def percent_wavelength(measured: xr.Dataset, method: Method, main: str) -> float:
    """The wavelength of area %: the method's, or else the main compound's strongest."""
    dim = spectral_axis(measured)
    if method.wavelength or dim is None or not main or measured[dim].dtype.kind not in "fiu":
        return method.wavelength or np.nan
    return float(measured[dim].values[measured["spectra"].sel(compound=main).values.argmax()])


def shares(measured: xr.Dataset, wavelength: float, internal: str) -> Array:
    """Each peak's percentage of all in its run but the internal standard, at `wavelength`."""
    area = cells(measured, "area") * (measured["compound"].values != internal)
    if "area_wavelength" not in measured.attrs:
        area = area * absorbance_at(measured, wavelength)
    total = area.sum(axis=1, keepdims=True)
    return np.asarray(100 * area / np.where(total > 0, total, np.nan))


def composition(
    study: xr.Dataset, method: Method, main: str, wavelength: float, blank: Array
) -> Variables:
    """Area %, which disregards the peaks under the reporting limit, and what follows from it."""
    names, internal = study["compound"].values.tolist(), study.attrs.get("internal_standard", "")
    percent = shares(study, wavelength, internal)
    disregarded = (percent > 0) & (percent < (method.report_from or 0))
    percent[disregarded | blank[:, None] | (np.array(names) == internal)] = np.nan
    total = np.nansum(percent, axis=1, keepdims=True)
    percent *= 100 / np.where(total > 0, total, np.nan)
    times = np.where(cells(study, "area") > 0, cells(study, "retention_time"), np.nan)
    references = [names.index(method.relative.get(name, (main,))[0]) for name in names]
    own = percent[:, names.index(main)] if main else np.zeros(len(percent))
    with np.errstate(divide="ignore", invalid="ignore"):
        relative_retention = times / times[:, references]
    return {
        "area_percent": (PER_COMPOUND, percent, {"units": "%"}),
        "relative_retention": (PER_COMPOUND, relative_retention),
        "total_impurities": (
            "sample",
            np.where(own > 0, 100 - own, np.nan).clip(0),
            {"units": "%"},
        ),
    }
