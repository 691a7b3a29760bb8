"""The amounts of new samples, from the factors that `mcr` or `parafac` has found."""

from dataclasses import replace

import numpy as np
import xarray as xr

from ..core import (
    Data,
    DataError,
    Table,
    Variables,
    listing,
    predicts,
    replay,
    require_result,
)
from ..core.recipe import Preprocessed
from ..core.replay import replayed_recipe
from ..numerics.arrays import Array
from ..numerics.left_out import margin
from ..numerics.nnls import nnls
from .mixture import Mixture
from .pca import on_variables

# A residual below this share of the signal is never flagged, however exact the training data.
_ROUNDING = 1e-6
_DEPENDENT = 1e-10  # the least eigenvalue of the cosines between components that can be told apart


def _mixture(model: xr.Dataset, table: Table, kind: str) -> Mixture:
    if model.sizes.get("component") != model.attrs["n_components"]:
        raise DataError(
            "The components that were selected away would be counted as the others. Predict with "
            "the whole model, and select afterwards."
        )
    x = replayed_recipe(model).stamp(table.to_array(), table.dim)
    mixture = Mixture.of(x, f"{kind}_prediction", table.dim, True, kind == "parafac")
    return replace(mixture, table=mixture.table.loaded("predict"))


def _misfit(residual: Array) -> Array:
    """Each observation's root mean square, from that of each of its rows."""
    return np.asarray(np.sqrt(np.mean(residual.reshape(len(residual), -1) ** 2, axis=1)))


def _result(model: xr.Dataset, mixture: Mixture, variables: Variables) -> xr.Dataset:
    """With a flag on observations that the factors fit far worse than any in training."""
    dim, (_, residual, _) = mixture.table.dim, variables["residual"]
    trained = Table.of(model["residual"]).values
    # A run is judged as a whole against runs, and a spectrum against spectra.
    before = _misfit(trained) if trained.ndim == residual.ndim else trained.ravel()
    floor = _ROUNDING * np.sqrt(mixture.total / mixture.matrix.size)
    novelty = _misfit(residual) / max(before.max() * margin(len(before)), floor)
    variables |= {"novelty": ((dim,), novelty), "outlier": ((dim,), novelty > 1)}
    names = {"compound": model["compound"].values} if "compound" in model.coords else {}
    result = mixture.result(variables, model.sizes["component"], **names)
    return result.assign_coords(component=model["component"].values)


@predicts("mcr")
def _predict_mcr(model: xr.Dataset, data: Data, preprocessed: Preprocessed = False) -> xr.Dataset:
    require_result(model, "mcr", "spectra", "profiles", "residual")
    mixture = _mixture(model, replay(model, data, preprocessed, free=("time",)), "mcr")
    columns = mixture.table.take(0, "time") if len(mixture.row_dims) > 1 else mixture.table
    spectra, signed = (
        on_variables(model["spectra"], columns),
        not model.attrs["nonnegative_amounts"],
    )
    profiles = nnls(spectra @ spectra.T, spectra @ mixture.matrix.T, signed=signed)
    variables = mixture.described(profiles.reshape(-1, *mixture.row_shape), spectra)
    variables["profiles"] = (*mixture.laid_out(profiles), mixture.units)
    if "concentration" in model:  # each is in proportion to its profile
        rows = [dim for dim in model["profiles"].dims if dim != "component"]
        factors = model["concentration"].sum(rows) / model["profiles"].sum(rows)
        variables["concentration"] = mixture.laid_out(profiles * factors.fillna(0).values[:, None])
    return _result(model, mixture, variables)


@predicts("parafac")
def _predict_parafac(
    model: xr.Dataset, data: Data, preprocessed: Preprocessed = False
) -> xr.Dataset:
    require_result(model, "parafac", "spectra", "profiles", "residual")
    mixture = _mixture(model, replay(model, data, preprocessed), "parafac")
    table = mixture.table.require_finite("predict", allow_missing=True)
    profiles = on_variables(model["profiles"], table.take(0, table.dims[2]))
    spectra = on_variables(model["spectra"], table.take(0, table.dims[1]))
    shapes = (profiles[:, :, None] * spectra[:, None]).reshape(len(spectra), -1)
    missing = np.isnan(table.rows)
    if "masked" in model:
        missing |= on_variables(model["masked"], table).astype(bool)
    amounts = _amounts(table, shapes, missing, not model.attrs["nonnegative_amounts"])
    filled = np.where(missing, amounts.T @ shapes, table.rows).reshape(table.values.shape)
    mixture = replace(
        mixture, table=table.with_values(filled), missing=missing.reshape(filled.shape)
    )
    variables = {
        "amounts": ((table.dim, "component"), amounts.T, mixture.units),
        "profiles": (("component", table.dims[1]), profiles, model["profiles"].attrs),
        **mixture.described(amounts[:, :, None] * profiles[:, None], spectra),
    }
    return _result(model, mixture, variables)


def _amounts(table: Table, shapes: Array, missing: Array, signed: bool) -> Array:
    """Least squares on each row's own cells. Rows with the same gaps are solved together."""
    amounts, sizes = np.empty((len(shapes), len(table))), np.linalg.norm(shapes, axis=1)
    alike: dict[bytes, list[int]] = {}
    for row, gaps in enumerate(missing):
        alike.setdefault(gaps.tobytes(), []).append(row)
    for rows in alike.values():
        seen = ~missing[rows[0]]
        gram = shapes[:, seen] @ shapes[:, seen].T
        if np.linalg.eigvalsh(gram / sizes / sizes[:, None])[0] < _DEPENDENT:
            raise DataError(
                f"The values that {table.dim} {listing(table.labels()[rows].tolist())} has do not "
                "tell the components apart. Mask less, or leave it out with .drop_sel."
            )
        amounts[:, rows] = nnls(gram, shapes[:, seen] @ table.rows[rows][:, seen].T, signed=signed)
    return amounts
