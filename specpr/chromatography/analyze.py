"""A whole study: runs and a sample sheet in, identified and quantified compounds out."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..cluster.library import best_matches
from ..core import (
    DataError,
    LabelError,
    Recipe,
    Table,
    Variables,
    as_array,
    listing,
    method,
    predicts,
    require_option,
    require_result,
)
from ..core.labels import locate
from ..core.physical import as_library, without_scaling
from ..core.replay import replay, replayed_recipe
from ..core.runs import Runs
from ..numerics.calibration import WEIGHTINGS
from ..numerics.shapes import N_PARAMETERS, USUAL_SHAPE
from .amounts import Amounts
from .calibrate import calibrated, calibrated_by
from .compounds import Compound, targets_of, without_doubles
from .detection import ResolvedRun
from .inventory import Inventory
from .standards import learn_compounds
from .stocktaking import take_inventory

_ORIGIN = ("source", "metadata")
_REFERENCES = ("reference_time", "reference_width", "reference_shape", "spectrum_uncertainty")


def _about(x: xr.DataArray) -> dict[str, Any]:
    """What the runs say of their origin."""
    return {key: x.attrs[key] for key in _ORIGIN if isinstance(x.attrs.get(key), str)}


def _study(inventory: Inventory, extra: Variables, attrs: dict[str, Any]) -> xr.Dataset:
    runs, compounds = inventory.runs, inventory.compounds
    theta = np.array(
        [np.full(N_PARAMETERS, np.nan) if c.theta is None else c.theta for c in compounds]
    )
    theta, minutes = theta.reshape(-1, N_PARAMETERS), {"units": runs.time_units}
    references: Variables = {
        "reference_time": ("compound", runs.time.at(theta[:, 0]), minutes),
        "reference_width": ("compound", np.exp(theta[:, 1]) * runs.time.step, minutes),
        "reference_shape": (("compound", "shape_parameter"), theta[:, 2:]),
        "spectrum_uncertainty": (
            "compound",
            np.degrees([c.ambiguity for c in compounds]),
            {"units": "degree"},
        ),
    }
    return runs.result(
        "study", inventory.variables() | references | extra, inventory.coords(), attrs
    )


def _library_matches(inventory: Inventory, library: xr.DataArray | None) -> Variables:
    runs, count = inventory.runs, len(inventory.names)
    names, scores = np.full(count, ""), np.full(count, np.nan)
    if library is not None and count:
        # A library may cover only part of the range, unless it has steps to go through.
        entries = runs.library(library) if runs.source.entries else as_library(library)
        coords = inventory.coords() | runs.table.coords_on(*runs.spectral)
        found = np.array([compound.spectrum for compound in inventory.compounds])
        hits = best_matches(Table(found, ("compound", *runs.spectral), coords), entries)
        names, scores = hits.identified.astype(str), hits.scores[:, 0]
    return {"library_match": ("compound", names), "library_similarity": ("compound", scores)}


@method
def analyze(
    runs: xr.DataArray,
    targets: xr.DataArray | None = None,
    internal_standard: str | None = None,
    *,
    amounts: xr.DataArray | None = None,
    retention_times: Mapping[str, float] | None = None,
    library: xr.DataArray | None = None,
    weighting: str = "1/x2",
    intercept: bool | None = None,
    preprocessed: bool = False,
) -> xr.Dataset:
    """Identify and quantify everything in `(sample, time, wavelength)`, as `read_runs` returns it.

    Each run loses its nearest blank and its baseline and is resolved as by `resolve`. Compounds are
    followed through the runs by spectrum and retention, and calibrated as by `calibrate`.

    Known compounds come from the standards in the sheet or in `amounts`, and from the spectra
    `targets`. `retention_times` tells which peak is which where mixed standards do not. All other
    peaks follow as unknowns, with areas and the `library_match` among `library` or else `targets`.
    `concentration_low` to `concentration_high` is a 95 % interval, and `flags` says what needs
    attention. `predict` applies the result to new runs.

    Examples
    --------
    >>> study = specpr.datasets.simulate_study(n_samples=3).pr.analyze()
    >>> study.compound.values.tolist()
    ['alpha', 'beta', 'gamma', 'delta', 'unknown 2.82']
    >>> one = study.sel(sample="sample_01")
    >>> float(one.concentration.sel(compound="beta").round()), float(one.true_beta.round())
    (25.0, 25.0)
    """
    require_option("weighting", weighting, WEIGHTINGS)
    x = as_array(runs)
    recipe = Recipe.of(x)
    data = replace(Runs.of(x, "analyze", preprocessed, recipe), single=False)
    stated, spectra = Amounts.of(data.table, amounts), targets_of(data, targets)
    standards = stated.calibrated_names
    times = dict(retention_times or {})
    if strangers := set(times) - set(standards) - {target.name for target in spectra}:
        raise LabelError(
            f"retention_times names {listing(sorted(strangers))}, with no standard or target."
        )
    if internal_standard is not None:
        require_option("internal_standard", internal_standard, standards)

    def known(resolved: list[ResolvedRun]) -> list[Compound]:
        others = [target for target in spectra if target.name not in standards]
        usual = [np.log(np.median([run.width for run in resolved])), *USUAL_SHAPE]
        placed = [
            replace(
                t, theta=np.array([data.time.scans(times[t.name]), *usual]), origin="stated time"
            )
            if t.name in times
            else t
            for t in others
        ]
        learned = learn_compounds(resolved, stated, data.time, spectra, times)
        return learned + without_doubles(placed, learned)

    inventory = take_inventory(data, stated, known)
    matches = _library_matches(inventory, targets if library is None else library)
    settings = {
        "targets": ", ".join(target.name for target in spectra) or None,
        "retention_times": ", ".join(f"{name}={time:g}" for name, time in times.items()) or None,
    }
    steps = Recipe() if preprocessed else without_scaling(recipe)
    attrs = _about(x) | steps.for_model(data.table)
    measured = _study(inventory, matches, attrs | settings)
    return calibrated(measured, amounts, internal_standard, weighting, intercept)


def _saved_compounds(study: xr.Dataset, runs: Runs) -> list[Compound]:
    """The study's compounds, with their retention and shape in the scans of `runs`."""
    spectra = study["spectra"].transpose("compound", ...).values
    if runs.spectral:
        (dim,) = runs.spectral
        spectra = spectra[:, locate(study[dim].values, runs.table.labels(dim))]
    times = runs.time.scans(study["reference_time"].values)
    widths = np.log(study["reference_width"].values / runs.time.step)
    thetas = np.column_stack([times, widths, study["reference_shape"].transpose("compound", ...)])
    names = np.where(study["known"], study["compound"], "")
    angles = np.radians(study["spectrum_uncertainty"].values)
    has_lines = ~np.isnan(study["slope"].values)
    return [
        Compound(
            str(name),
            spectrum.reshape(-1),
            None if np.isnan(theta[0]) else theta,
            angle,
            "standards" if has_line else "stated time",
        )
        for name, spectrum, theta, angle, has_line in zip(
            names, spectra, thetas, angles, has_lines, strict=True
        )
    ]


@predicts("study")
def _predict(
    study: xr.Dataset,
    data: xr.DataArray,
    preprocessed: bool = False,
    amounts: xr.DataArray | None = None,
) -> xr.Dataset:
    study = require_result(study, "study", "spectra", "known", *_REFERENCES)
    if "compound" not in study.dims:
        raise LabelError("Keep the dimension 'compound': select with a list, as in compound=['a'].")
    x = replay(study, data, preprocessed, free=("time",)).to_array()
    runs = Runs.of(x, "predict", preprocessed, replayed_recipe(study))
    if (
        runs.spectral
        and (locate(study[runs.spectral[0]].values, x[runs.spectral[0]].values) < 0).any()
    ):
        raise LabelError(
            f"The study has lost part of its {runs.spectral[0]} axis. Select before analyze."
        )
    if (units := study["reference_time"].attrs.get("units", "min")) != runs.time_units:
        raise DataError(f"Time is in {runs.time_units}, but the study's was in {units}.")
    stated = Amounts.of(runs.table, amounts)
    names, compounds = study["compound"].values.tolist(), _saved_compounds(study, runs)
    inventory = take_inventory(runs, stated, lambda _: compounds, names)
    extra: Variables = {}
    for name, (dim, values) in _library_matches(inventory, None).items():
        saved = study[name].values if name in study else values[: len(names)]
        saved = saved.astype(str) if values.dtype.kind == "U" else saved
        extra[name] = (dim, np.append(saved, values[len(names) :]))
    kept = {key: value for key, value in study.attrs.items() if key not in _ORIGIN}
    measured = _study(inventory, extra, _about(as_array(data)) | kept)
    return calibrated_by(study, measured, amounts)
