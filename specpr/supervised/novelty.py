"""How far a sample lies from everything that a model was trained on."""

import numpy as np
import xarray as xr

from ..core import Recipe, Table, kind_of
from ..core.recipe import Entry
from ..factor.pca import projected
from ..numerics.arrays import Array
from ..numerics.left_out import margin
from ..numerics.limits import left_out_q
from ._kernels.class_models import Plane, fit_envelope
from .learner import VARIABLES, Arrays

ENVELOPE: dict[str, tuple[str, ...]] = {
    "envelope_center": (VARIABLES,),
    "envelope_scale": (VARIABLES,),
    "envelope_loadings": ("envelope_component", VARIABLES),
    "envelope_eigenvalues": ("envelope_component",),
    "envelope_limits": ("envelope_limit",),
}

OMITTED = "omitted_limit"


def fit_novelty(table: Table) -> Arrays:
    """The envelope of `table`, for a model that has no distances of its own."""
    plane, limits = fit_envelope(table.matrix())
    return dict(zip(ENVELOPE, (*plane, limits), strict=True))


def omitted_limit(table: Table, recipe: Recipe, source: xr.DataArray | xr.Dataset) -> Arrays:
    """If `table` holds the scores of a PCA, the limit of what they may omit."""
    last = [entry.name for entry in recipe.entries[-1:]]
    after_pca = kind_of(source) == "pca" and last == ["pca"]
    if not (after_pca and {"q", "q_limit_new", "eigenvalues"} <= set(source.variables)):
        return {}
    q = source["q"].values
    if source["eigenvalues"].size == len(recipe.entries[-1].stats["loadings"]):
        scores = source["scores"].transpose(table.dim, ...).values.reshape(len(q), -1)
        q = left_out_q(scores, np.atleast_1d(source["eigenvalues"].values), q)
    farthest = max(q.max(), source["q_limit_new"].item())
    return {OMITTED: np.array(farthest * margin(len(table)) ** 2)}


def beyond_pca(state: Arrays, table: Table, pca: Entry) -> Array:
    """The length of what the recorded step `pca` leaves out of each row, over its limit."""
    stats = pca.stats
    q = projected(table, stats["center"], stats["loadings"], stats["signal_share"])[1]
    return np.asarray(np.sqrt(q / state[OMITTED]))


def beyond_envelope(state: Arrays, table: Table) -> Array:
    """The larger of each row's two distances, each over its limit."""
    *plane, limits = (state[name] for name in ENVELOPE)
    squares = np.column_stack(Plane(*plane).distances(table.rows))
    return np.asarray(np.sqrt((squares / limits).max(axis=1)))
