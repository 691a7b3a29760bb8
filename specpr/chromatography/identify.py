"""The second stage: the known compounds, from standards and from target spectra."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import scipy
import xarray as xr

from ..core import LabelError, Table, listing, make_result, method
from ..core.table import coords_of
from ..numerics.arrays import Array, unit_rows
from ..numerics.detector import LIBRARY_ERROR
from ._kernels.shapes import usual_shape
from .amounts import Amounts
from .compounds import Compound, compound_table
from .measurement import measure_all
from .signals import Signals
from .standards import learn_standards
from .tracking import track

_LEFT = 0.3  # of the angle that targets leave of a spectrum: their error in any one direction
_EXACT, _LOOSE = 3e-4, 0.01  # radians between which that error lies
SAME_SPECTRUM = 2.5 * LIBRARY_ERROR  # spectra closer than this may be one compound's


def stated_amounts(signals: Signals, amounts: xr.DataArray | None) -> Amounts:
    """What the sheet, or `amounts`, says of each run."""
    return Amounts.of(Table.of(signals.background["noise"], "sample"), amounts)


def _targets(signals: Signals, targets: xr.DataArray | None) -> list[Compound]:
    if targets is None:
        return []
    library = signals.library(targets)
    spectra = library.values / np.abs(library.values).max(axis=1, keepdims=True)
    return [
        Compound(str(n), "spectrum", s, uncertainty=LIBRARY_ERROR / 3)
        for n, s in zip(library.labels(), spectra, strict=True)
    ]


def unit_spectra(signals: Signals, compounds: list[Compound]) -> Array:
    """The compounds' spectra on bands, at length 1."""
    return unit_rows(signals.on_bands(np.array([compound.spectrum for compound in compounds])))


def _without_doubles(
    signals: Signals, targets: list[Compound], standards: list[Compound]
) -> list[Compound]:
    """The `targets` but those that may be a standard under another name, and would rob its peak."""
    kept = []
    for target, cosines in zip(
        targets, unit_spectra(signals, targets) @ unit_spectra(signals, standards).T, strict=True
    ):
        if target.origin == "stated time" or cosines.max(initial=0) < np.cos(SAME_SPECTRUM):
            kept.append(target)
            continue
        warnings.warn(
            f"The target {target.name!r} has the spectrum of {standards[cosines.argmax()].name!r}, "
            "and appears only as a library_match. If it is another compound, give its "
            "retention_times.",
            stacklevel=2,
        )
    return kept


def located(signals: Signals, compounds: list[Compound]) -> list[Compound]:
    """`compounds`, with those that lack a retention time placed where their spectra are found.

    The runs are first resolved without them. A peak whose spectrum is a target's, or a blend of
    targets, then gives those targets its place.
    """
    loose = [k for k, compound in enumerate(compounds) if np.isnan(compound.time)]
    if not loose:
        return compounds
    placed = [compound for compound in compounds if not np.isnan(compound.time)]
    peaks = [r for _, r in measure_all(signals, track(signals, placed)) if r.found.any()]
    wanted = unit_spectra(signals, [compounds[k] for k in loose])
    spectra, merit = (
        unit_spectra(signals, [peak.compound for peak in peaks]),
        np.zeros((len(peaks), len(loose))),
    )
    times, widths = (
        np.array([[peak.compound.time, peak.compound.width] for peak in peaks]).reshape(-1, 2).T
    )
    lefts = np.zeros(len(peaks))
    for number, peak in enumerate(peaks):
        # A neighbour may have leaked into the peak's spectrum, or out of it.
        near = np.abs(times - times[number]) < widths
        near[number] = False
        beside = spectra[near] if not peak.compound.known else spectra[[number]]
        columns = np.vstack([wanted, beside, -beside]).T
        ridge = np.diag(np.repeat([1e-3, 0.05, 0.05], [len(wanted), len(beside), len(beside)]))
        shares = scipy.optimize.nnls(
            np.vstack([columns, ridge]), np.append(spectra[number], np.zeros(len(ridge)))
        )[0]
        left = np.linalg.norm(spectra[number] - columns @ shares)
        lefts[number] = left
        allowed = np.hypot(SAME_SPECTRUM, 2 * peak.compound.uncertainty)
        own = shares[: len(wanted)] * (shares[: len(wanted)] > 0.01)
        if left < min(allowed, 4 * SAME_SPECTRUM) and not peak.compound.known:
            merit[number] = (
                own**2 * peak.area.max() ** 0.25 / (left**2 + LIBRARY_ERROR**2) * (own > 3 * left)
            )
    result = list(compounds)
    for k, column in zip(loose, merit.T, strict=True):
        if column.any():
            # What the targets leave of a peak's spectrum shows how good the library is.
            best = column.argmax()
            angle = float(np.clip(lefts[best] * _LEFT, _EXACT, _LOOSE))
            spectrum, name = compounds[k].spectrum, compounds[k].name
            result[k] = replace(
                peaks[best].compound,
                name=name,
                origin="spectrum",
                spectrum=spectrum,
                uncertainty=angle,
                settled=compounds[k].settled,
            )
    return result


def known_compounds(
    signals: Signals,
    targets: xr.DataArray | None,
    stated: Amounts | None = None,
    times: Mapping[str, float] | None = None,
) -> list[Compound]:
    """The compounds that have standards, then the other targets."""
    spectra, times = _targets(signals, targets), dict(times or {})
    names = [] if stated is None else stated.calibrated_names
    if strangers := set(times) - set(names) - {target.name for target in spectra}:
        raise LabelError(
            f"retention_times names {listing(sorted(strangers))}, with no standard or target."
        )
    standards = [] if stated is None else learn_standards(signals, stated, spectra, times)
    others = [
        replace(
            t,
            origin="stated time",
            shape=usual_shape(times[t.name], float(signals.width_at(times[t.name]))),
        )
        if t.name in times
        else t
        for t in spectra
        if t.name not in names
    ]
    return located(signals, standards + _without_doubles(signals, others, standards))


@method
def identify(
    background: xr.Dataset,
    targets: xr.DataArray | None = None,
    *,
    amounts: xr.DataArray | None = None,
    retention_times: Mapping[str, float] | None = None,
) -> xr.Dataset:
    """Learn the known compounds from standards and targets: the second stage of `analyze`.

    Parameters
    ----------
    background
        The result of `background`.
    targets, amounts, retention_times
        As in `analyze`.

    Returns
    -------
    xarray.Dataset
        Along `compound`: `spectra`, `reference_time`, `reference_width` and `reference_shape`, and
        the `reference_change` of these at each `reference_load`. A target that was not found has
        no `reference_time`. `reference_origin` says where a compound was learned, and
        `spectrum_uncertainty` how well its spectrum is known.

    Examples
    --------
    >>> known = specpr.datasets.simulate_study(n_samples=1).pr.background().pr.identify()
    >>> known.reference_time.values.round(1)
    array([1. , 1.8, 1.9, 2.8])
    """
    signals = Signals.of(background)
    return _table(
        signals,
        known_compounds(signals, targets, stated_amounts(signals, amounts), retention_times),
    )


def identify_targets(background: xr.Dataset, targets: xr.DataArray | None) -> xr.Dataset:
    """As `identify`, with no regard to any standards."""
    signals = Signals.of(background)
    return _table(signals, known_compounds(signals, targets))


def _table(signals: Signals, compounds: list[Compound]) -> xr.Dataset:
    variables, labels = compound_table(compounds, signals)
    spectral = {
        name: coord
        for name, coord in coords_of(signals.background).items()
        if name in signals.spectral
    }
    return make_result("compounds", variables, labels | spectral, signals.background.attrs)
