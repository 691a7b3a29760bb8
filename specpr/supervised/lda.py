"""Fisher's linear discriminant."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from ..core import SpecprError, Table, listing, method, require_option
from ..core.labels import Labels
from ..numerics.arrays import Array
from ..preprocess.replicates import Groups
from ._kernels.discriminant import (
    Scatter,
    canonical,
    last_as_good,
    least_shrinkage,
    leave_one_out_distances,
    left_out_distances,
    scatter,
    softmax,
    temperature,
)
from .learner import OBSERVATIONS, PER_GROUP, VARIABLES, Arrays, Folds, Learner, by_largest
from .model import Training, fit_model
from .selection import select
from .target import Target

Priors = str | list[float]

_SHRINKAGES = np.append(np.geomspace(1e-7, 0.1, 13), [0.3, 0.6, 0.9])
_UNSTABLE = 2  # samples for each feature, below which the covariance is too poor to use unshrunk
_TOO_SURE = 5  # samples for each feature, below which the plain probabilities overstate


def _log_priors(counts: Array, priors: Priors) -> Array:
    given = counts if priors == "proportional" else 1 if priors == "equal" else priors
    shares = np.broadcast_to(given, counts.shape)
    return np.asarray(np.log(shares / shares.sum(axis=-1, keepdims=True)))


def _fit(
    table: Table, target: Target, priors: Priors, shrinkage: float | str | None, cutoff: str
) -> Arrays:
    parts = scatter(table.matrix(), target.y)
    log_priors, divisor = _log_priors(parts.counts, priors), None
    per_feature = parts.dof / max(parts.varies.sum(), 1)
    if shrinkage is None and per_feature < _UNSTABLE:
        candidates = np.unique(np.maximum(_SHRINKAGES, least_shrinkage(parts)))
        shrinkage, divisor = _best_shrinkage(parts, target, log_priors, candidates)
    rotations, eigenvalues, used = canonical(parts, shrinkage)
    if divisor is None and per_feature < _TOO_SURE:
        divisor = _temperature(parts, target, log_priors, used)
    centroids = parts.means @ rotations.T
    if cutoff == "weighted_mean":  # the priors that put the boundary at the grand mean, 0
        log_priors = centroids[:, 0] ** 2 / 2
        log_priors -= np.logaddexp.reduce(log_priors)
    state = {
        "center": parts.center,
        "rotations": rotations,
        "centroids": centroids,
        "log_priors": log_priors,
        "eigenvalues": eigenvalues,
        "shrinkage": np.array(used),
    }
    return state if divisor is None else state | {"temperature": np.array(divisor)}


def _best_shrinkage(
    parts: Scatter, target: Target, log_priors: Array, candidates: Array
) -> tuple[float, float]:
    """The largest candidate that suits left-out specimens as well as any, and its temperature.

    Barely shrunk models vary so much that one of them often wins by luck.
    """
    distances = left_out_distances(parts, target.y, target.specimens, candidates)
    fits = [temperature(log_priors - each / 2, target.y, target.n_specimens) for each in distances]
    best = last_as_good(np.array([losses for _, losses in fits]))
    return float(candidates[best]), fits[best][0]


def _temperature(parts: Scatter, target: Target, log_priors: Array, shrinkage: float) -> float:
    if not shrinkage:  # the plain discriminant is that of scaled variables, which need no ridge
        factors = 1 / np.sqrt(np.where(parts.varies, parts.total_squares, np.inf))
        parts = parts._replace(means=parts.means * factors, residuals=parts.residuals * factors)
    return _best_shrinkage(parts, target, log_priors, np.array([shrinkage or _SHRINKAGES[0]]))[1]


def _decide(squared_distances: Array, log_priors: Array, divisor: Array | float = 1) -> Arrays:
    return by_largest(softmax((log_priors - squared_distances / 2) / divisor))


def _assess(state: Arrays, table: Table, **_: Any) -> Arrays:
    scores = (table.matrix() - state["center"]) @ state["rotations"].T
    squares = np.stack([np.sum((scores - each) ** 2, axis=1) for each in state["centroids"]], 1)
    return _decide(squares, state["log_priors"], state.get("temperature", 1)) | {"scores": scores}


def _held_out(
    table: Table,
    target: Target,
    folds: Folds,
    priors: Priors,
    shrinkage: float | str | None,
    cutoff: str,
) -> Arrays | None:
    """Without shrinkage the discriminant does not depend on the scaling of its variables."""
    rows = np.concatenate(folds.tests)
    if shrinkage or cutoff != "bayes" or len(rows) > len(folds.tests):
        return None
    if len(table) - len(target.classes) - 1 < _TOO_SURE * table.values[0].size:
        return None
    if (squares := leave_one_out_distances(table.matrix(), target.y)) is None:
        return None
    counts = np.bincount(target.y) - np.eye(len(target.classes))[target.y[rows]]
    return _decide(squares[rows], _log_priors(counts, priors))


_LDA = Learner(
    "lda",
    _fit,
    _assess,
    state={
        "center": (VARIABLES,),
        "rotations": ("component", VARIABLES),
        "centroids": ("group", "component"),
        "log_priors": ("group",),
        "eigenvalues": ("component",),
        "shrinkage": (),
        "temperature": (),
    },
    evidence="posterior probability",
    outputs={"evidence": PER_GROUP, "scores": (OBSERVATIONS, "component")},
    held_out=_held_out,
    optional=("temperature",),
)


@method
def lda(
    x: xr.DataArray | xr.Dataset,
    by: Labels,
    *,
    priors: str | Mapping[Any, float] = "proportional",
    shrinkage: float | str | None = None,
    cutoff: str = "bayes",
    groups: Groups = None,
    dim: str | None = None,
) -> xr.Dataset:
    """Fisher's linear discriminant of the classes `by`: a coordinate's name or a DataArray.

    The canonical `scores` lie along the `loadings` that maximise between-class over within-class
    scatter, with variance 1 within classes. A sample goes to the class of the highest posterior
    probability, prior × exp(-d² / 2), d being its distance from the class's centroid.

    `priors` is "proportional" to the class sizes, "equal", or a number for each class. The pooled
    covariance S can be shrunk to (1 - γ) S + γ mean(diag S) I: `shrinkage` is γ, or "auto" for
    Ledoit and Wolf's estimate. By default it is shrunk where there are fewer than 2 samples for
    each feature, by the γ that suits left-out samples best. `cutoff="weighted_mean"` cuts two
    classes at (n1 Z1 + n2 Z2) / N instead, which favours the smaller class.

    With fewer than 5 samples for each feature that probability is too sure, even on noise. Its
    logarithm is then divided by the `temperature` that suits left-out samples best, which changes
    no prediction. Replicates, which share a label in `groups` or by default a name, are left out
    together.

    Examples
    --------
    >>> thyroid = specpr.datasets.thyroid()
    >>> thyroid[:16].pr.lda("diagnosis").pr.predict(thyroid[16:]).predicted.values
    array([1, 1, 2, 2])
    """
    require_option("cutoff", cutoff, ("bayes", "weighted_mean"))
    if isinstance(shrinkage, Real) and 0 <= float(shrinkage) <= 1:
        shrinkage = float(shrinkage)
    elif shrinkage not in (None, "auto"):
        raise SpecprError(f"shrinkage must be None, 'auto' or from 0 to 1, not {shrinkage!r}.")
    training = Training.of(x, by, dim, _LDA, groups)
    classes = training.target.classes.tolist()
    if cutoff != "bayes" and (len(classes) > 2 or priors != "proportional"):
        raise SpecprError("cutoff='weighted_mean' is for two classes, and takes no priors.")
    stated: Priors
    if isinstance(priors, Mapping):
        stated = [priors.get(group, 0) for group in classes]
        if not all(isinstance(share, Real) and 0 < float(share) < np.inf for share in stated):
            raise SpecprError(f"priors needs a positive number for each of {listing(classes)}.")
    else:
        require_option("priors", stated := priors, ("proportional", "equal"))
    return fit_model(_LDA, training, priors=stated, shrinkage=shrinkage, cutoff=cutoff)


@method
def stepwise_lda(
    x: xr.DataArray | xr.Dataset,
    by: Labels,
    *,
    f_enter: float = 3.84,
    f_remove: float = 2.71,
    priors: str | Mapping[Any, float] = "proportional",
    dim: str | None = None,
) -> xr.Dataset:
    """Stepwise discriminant analysis: `select("stepwise")`, then `lda`.

    Features enter and leave by their partial F on Wilks' lambda, and collinear ones stay out.

    Examples
    --------
    >>> specpr.datasets.thyroid().pr.stepwise_lda("diagnosis").feature.values.tolist()
    ['v1', 'v2', 'v5']
    """
    chosen = select(x, "stepwise", by=by, f_enter=f_enter, f_remove=f_remove, dim=dim)
    return lda(chosen, by, priors=priors, dim=dim)
