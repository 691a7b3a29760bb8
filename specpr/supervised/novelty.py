"""How far a sample lies from everything that a model was trained on."""

import numpy as np
import xarray as xr

from ..core import Recipe, Table, kind_of
from ..core.recipe import Entry
from ..factor.pca import projected
from ..numerics.arrays import Array
from ..numerics.limits import left_out_q
from ._kernels.class_models import Plane, fit_envelope, margin
from .learner import VARIABLES, Arrays

ENVELOPE: dict[str, tuple[str, ...]] = {
    "envelope_center": (VARIABLES,),
    "envelope_scale": (VARIABLES,),
    "envelope_loadings": ("envelope_component", VARIABLES),
    "envelope_eigenvalues": ("envelope_component",),
    "envelope_limits": ("envelope_limit",),
}


def fit_novelty(table: Table, recipe: Recipe, source: xr.DataArray | xr.Dataset) -> Arrays:
    """The envelope of `table`. If it holds the scores of a PCA, also a limit of what they omit."""
    plane, limits = fit_envelope(table.matrix())
    after_pca = kind_of(source) == "pca" and [entry.name for entry in recipe.entries[-1:]] == [
        "pca"
    ]
    if after_pca and {"q", "q_limit_new", "eigenvalues"} <= set(source.variables):
        q = source["q"].values
        if source["eigenvalues"].size == len(recipe.entries[-1].stats["loadings"]):
            scores = source["scores"].transpose(table.dim, ...).values.reshape(len(q), -1)
            q = left_out_q(scores, np.atleast_1d(source["eigenvalues"].values), q)
        farthest = max(q.max(), source["q_limit_new"].item())
        limits = np.append(limits, farthest * margin(len(table)) ** 2)
    return dict(zip(ENVELOPE, (*plane, limits), strict=True))


def watches_pca(state: Arrays) -> bool:
    """Whether the model knows how much its PCA may omit."""
    return len(state.get("envelope_limits", ())) > 2


def omitted(table: Table, pca: Entry) -> Array:
    """Q: the squares that the recorded step `pca` leaves out of `table`."""
    stats = pca.stats
    return projected(table, stats["center"], stats["loadings"], stats["signal_share"])[1]


def novelty(state: Arrays, table: Table, *q: Array) -> Array:
    """The largest of each sample's distances, each over its limit."""
    *plane, limits = (state[name] for name in ENVELOPE)
    squares = np.column_stack([*Plane(*plane).distances(table.matrix()), *q])
    return np.asarray(np.sqrt((squares / limits[: squares.shape[1]]).max(axis=1)))
