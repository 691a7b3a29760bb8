"""Fisher's linear discriminant."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal, get_args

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

Cutoff = Literal["bayes", "weighted_mean"]
PriorRule = Literal["proportional", "equal"]
Priors = str | list[float]

_SHRINKAGES = np.append(np.geomspace(1e-7, 0.1, 13), [0.3, 0.6, 0.9])
# With fewer samples for each feature than this, the covariance must be shrunk.
_UNSTABLE = 2
# With fewer samples for each feature than this, the plain probabilities are too confident.
_TOO_SURE = 5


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
    scores = (table.matrix("predict") - state["center"]) @ state["rotations"].T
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
    priors: PriorRule | Mapping[Any, float] = "proportional",
    shrinkage: float | Literal["auto"] | None = None,
    cutoff: Cutoff = "bayes",
    groups: Groups = None,
    dim: str | None = None,
) -> xr.Dataset:
    """Fisher's linear discriminant of the classes `by`: a coordinate's name or a DataArray.

    A sample goes to the class of the highest posterior probability, prior × exp(-d² / 2), where d
    is its distance from the class's centroid among the canonical scores.

    Parameters
    ----------
    x
        The training data, or a PCA of it.
    by
        The classes: a coordinate's name or a DataArray.
    priors
        "proportional" to the class sizes, "equal", or a dict with a number for each class.
    shrinkage
        The γ that shrinks the pooled covariance S to (1 - γ) S + γ mean(diag S) I, or "auto" for
        Ledoit and Wolf's estimate. By default S is shrunk where there are fewer than 2 samples for
        each feature, by the γ that suits left-out samples best.
    cutoff
        "bayes", or "weighted_mean", which cuts two classes at (n₁Z₁ + n₂Z₂) / N and so favours the
        smaller one.
    groups
        Replicates, which are left out together: a coordinate's name, or labels. By default, samples
        of one name; False for none.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        A model for `predict`. Its evidence is the posterior probability.

        - `actual`, `predicted`, `evidence`: the training samples' classes, and what the model makes
          of them.
        - `recognition_rate`: the share of them that it gets right. This flatters: validate the
          model.
        - `samples_per_feature`: aim for 3 at least, better 10.
        - `group_size`, `class_balance`: the size of each class, and the smallest over the largest.
        - `replicate_set`: with replicates, the set that each sample belongs to.
        - `checksum`: lets `evaluate` recognise the training samples.
        - `scores`: the canonical scores, (x - `center`) · `rotations`, with variance 1 within
          classes.
        - `loadings`: the directions that maximise between-class over within-class scatter. Straight
          after a PCA they are traced back to its variables.
        - `eigenvalues`: those ratios of scatter.
        - `centroids`, `log_priors`: each class's mean score, and the logarithm of its prior.
        - `shrinkage`: the γ that was used.
        - `temperature`: with fewer than 5 samples for each feature the probabilities are too sure,
          even on noise. Their logarithms are divided by this, which changes no prediction.
        - `envelope_*`: a plane through the training data, from which `predict` measures novelty.

    References
    ----------
    Ledoit and Wolf, J. Multivar. Anal. 88 (2004) 365.

    Examples
    --------
    >>> thyroid = specpr.datasets.thyroid()
    >>> thyroid[:16].pr.lda("diagnosis").pr.predict(thyroid[16:]).predicted.values
    array([1, 1, 2, 2])
    """
    require_option("cutoff", cutoff, get_args(Cutoff))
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
        require_option("priors", stated := priors, get_args(PriorRule))
    return fit_model(_LDA, training, priors=stated, shrinkage=shrinkage, cutoff=cutoff)


@method
def stepwise_lda(
    x: xr.DataArray | xr.Dataset,
    by: Labels,
    *,
    f_enter: float = 3.84,
    f_remove: float = 2.71,
    priors: PriorRule | Mapping[Any, float] = "proportional",
    dim: str | None = None,
) -> xr.Dataset:
    """Stepwise discriminant analysis: `select("stepwise")`, then `lda`.

    Features enter and leave by their partial F on Wilks' lambda, and collinear ones stay out.

    Parameters
    ----------
    x
        The training data, or a PCA of it.
    by
        The classes: a coordinate's name or a DataArray.
    f_enter
        The partial F from which a feature enters.
    f_remove
        The partial F below which it leaves again.
    priors
        As in `lda`.
    dim
        The dimension of the observations; by default `sample`, else `time`.

    Returns
    -------
    xarray.Dataset
        All that `lda` returns, for the chosen features.

    Examples
    --------
    >>> specpr.datasets.thyroid().pr.stepwise_lda("diagnosis").feature.values.tolist()
    ['v1', 'v2', 'v5']
    """
    chosen = select(x, "stepwise", by=by, f_enter=f_enter, f_remove=f_remove, dim=dim)
    return lda(chosen, by, priors=priors, dim=dim)
