"""SIMCA: a principal component model of each class, with data-driven limits."""

from collections.abc import Mapping, Sequence
from functools import cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import scipy
import xarray as xr

from ..core import DataError, LabelError, Recipe, SpecprError, Table, listing, method, require_count
from ..core.labels import Labels
from ..numerics.arrays import Array
from ..numerics.left_out import left_out_distances, prediction_limit, scale_allowance
from ..numerics.svd import principal_axes
from ..preprocess.replicates import Groups
from ._kernels.class_models import (
    Plane,
    chi_square_limit,
    class_model,
    counts_to_try,
    describing_count,
    full_distance,
    left_out_moments,
    most_components,
)
from ._kernels.downdating import LeftOut
from ._kernels.spreads import mean_and_spread
from .learner import PER_GROUP, VARIABLES, Arrays, Folds, Learner, joined
from .model import Training, fit_model
from .target import Target

Counts = list[int | None]
ClassModel = tuple[Plane, Array]
Distances = tuple[Array, Array]  # h and q

_MOMENTS = ("h0", "q0", "n_h", "n_q")
_FEWEST_SPECIMENS = 3
_STRANGE = 0.001  # a sample with a lower p-value in every class is an outlier


class _Rule(NamedTuple):
    """How every class is modelled. `allowance` multiplies the left-out distances."""

    alpha: float
    scale: bool
    left_out: bool
    allowance: float

    @classmethod
    def of(
        cls, n_specimens: int, alpha: float, scale: bool, left_out: bool, scaled: bool
    ) -> "_Rule":
        allowance = scale_allowance(n_specimens) if scaled and not scale else 1
        return cls(alpha, scale, left_out, allowance)

    def distances(self, members: Array, specimens: Array, count: int) -> Distances:
        h, q = left_out_distances(members, specimens, count, self.scale)
        return h * self.allowance, q * self.allowance


def _fit_class(
    members: Array, specimens: Array, group: Any, count: int | None, rule: _Rule
) -> tuple[ClassModel, Distances | None]:
    """The model, and the left-out distances if its limit rests on them."""
    n, width = members.shape
    model, n_specimens = None, len(np.unique(specimens))
    if rule.left_out and n_specimens < _FEWEST_SPECIMENS:
        raise DataError(
            f"Class {listing([group])} has {n_specimens} independent samples, and its limit needs "
            f"{_FEWEST_SPECIMENS}. Measure more, or model other classes only with classes=. If "
            "samples of one name are not replicates, pass groups=False."
        )
    if (count or 1) <= min(n - 2, width):
        if rule.left_out:
            h, q = rule.distances(members, specimens, count or counts_to_try(specimens, width))
            count = count or describing_count(q, width)
        spread = mean_and_spread(members)[1] if rule.scale else np.ones(width)
        axes = principal_axes(members / spread, count or most_components(n, width))
        model = class_model(axes, spread, count)
    if model is None:
        raise DataError(
            f"Class {listing([group])} has {n} samples of {width} features, which leave nothing "
            f"to set a limit by after {count or 1} components. Use fewer components or more "
            "samples, or model other classes only with classes=."
        )
    if not rule.left_out:
        return model, None
    last = len(model[0].loadings) - 1
    distances = h[:, last], q[:, last]
    return (model[0], left_out_moments(*distances, n_specimens, rule.alpha)), distances


def _fit(table: Table, target: Target, counts: Counts, **options: Any) -> Arrays:
    return _fit_classes(table.matrix(), target, counts, _Rule.of(target.n_specimens, **options))[0]


def _fit_classes(
    matrix: Array, target: Target, counts: Counts, rule: _Rule
) -> tuple[Arrays, list[Distances | None]]:
    groups = target.classes.tolist()
    fitted = [
        _fit_class(matrix[target.y == code], target.specimens[target.y == code], group, count, rule)
        for code, (group, count) in enumerate(zip(groups, counts, strict=True))
    ]
    models = [model for model, _ in fitted]
    used = np.array([len(plane.loadings) for plane, _ in models])
    loadings = np.zeros((len(used), used.max(), matrix.shape[1]))
    eigenvalues = np.zeros(loadings.shape[:2])
    for code, (plane, _) in enumerate(models):
        loadings[code, : used[code]] = plane.loadings
        eigenvalues[code, : used[code]] = plane.eigenvalues
    moments = np.array([moments for _, moments in models])
    state = dict(zip(_MOMENTS, moments.T, strict=True)) | {
        "center": np.array([plane.center for plane, _ in models]),
        "scale": np.array([plane.scale for plane, _ in models]),
        "loadings": loadings,
        "eigenvalues": eigenvalues,
        "n_components": used,
        "limit": chi_square_limit(moments[:, 2:].sum(axis=1), rule.alpha),
    }
    return state, [distances for _, distances in fitted]


def _decide(models: Sequence[ClassModel], matrix: Array, alpha: float) -> Arrays:
    h, q = np.stack([plane.distances(matrix) for plane, _ in models], axis=-1)
    moments = np.array([moments for _, moments in models]).T
    distance, dof = full_distance(moments, h, q), moments[2:].sum(axis=0)
    evidence = scipy.special.chdtrc(dof, distance)
    novelty = np.sqrt((distance / chi_square_limit(dof, min(alpha, _STRANGE))).min(axis=1))
    accepted = evidence >= alpha
    choice = np.where(accepted.any(axis=1), evidence.argmax(axis=1), -1)
    found = {"evidence": evidence, "accepted": accepted, "distance": distance, "h": h, "q": q}
    return found | {"choice": choice, "novelty": novelty}


def _models(state: Arrays) -> list[ClassModel]:
    models = []
    for code, used in enumerate(state["n_components"]):
        axes = (state[name][code, :used] for name in ("loadings", "eigenvalues"))
        plane = Plane(state["center"][code], state["scale"][code], *axes)
        models.append((plane, np.array([state[name][code] for name in _MOMENTS])))
    return models


def _assess(state: Arrays, table: Table, alpha: float, **_: Any) -> Arrays:
    return _decide(_models(state), table.matrix("predict"), alpha)


def _widened(state: Arrays, differences: Array, errors: None, alpha: float, **_: Any) -> Arrays:
    """h0 and q0 grow by what keeps the distances of the `differences` alone within the limit."""
    added = np.array([plane.distances(plane.center + differences) for plane, _ in _models(state)])
    h, q = prediction_limit(added.T, len(differences), alpha)
    share = (state["n_h"] + state["n_q"]) / state["limit"]
    return {"h0": state["h0"] + share * h, "q0": state["q0"] + share * q}


def _held_out(
    table: Table, target: Target, folds: Folds, counts: Counts, **options: Any
) -> Arrays | None:
    """Unless a fold rescales the data, only the classes that it takes samples from change."""
    rule = _Rule.of(target.n_specimens, **options)
    if rule.left_out and options["scaled"]:
        return None  # the allowance depends on the size of each fold
    matrix, groups, rescaled = table.matrix(), target.classes.tolist(), folds.rescaled
    classical = not (rule.scale or rule.left_out)
    matrix = folds.compressed(matrix) if classical else matrix
    members = [np.flatnonzero(target.y == code) for code in range(len(groups))]
    width, downdates = matrix.shape[1], classical and not rescaled and len(folds.tests) > 10

    def fitted_to(code: int, rows: Array, data: Array) -> ClassModel:
        return _fit_class(data[rows], target.specimens[rows], groups[code], counts[code], rule)[0]

    @cache
    def whole(code: int) -> ClassModel:
        return fitted_to(code, members[code], matrix)

    @cache
    def downdater(code: int) -> LeftOut:
        count = counts[code] or most_components(len(members[code]) - 1, width)
        return LeftOut(matrix[members[code]], count)

    def without(code: int, rows: Array, data: Array) -> ClassModel:
        lost = rows[target.y[rows] == code]
        if not (lost.size or rescaled):
            return whole(code)
        if downdates and lost.size == 1:
            axes = downdater(code).axes(int(members[code].searchsorted(lost[0])))
            if axes and (model := class_model(axes, np.ones(width), counts[code])):
                return model
        return fitted_to(code, np.delete(members[code], members[code].searchsorted(lost)), data)

    def assess(fold: int, rows: Array) -> Arrays:
        data = matrix / folds.spreads[fold] if rescaled and folds.spreads is not None else matrix
        models = [without(code, rows, data) for code in range(len(groups))]
        return _decide(models, data[rows], rule.alpha)

    return joined(assess(fold, rows) for fold, rows in enumerate(folds.tests))


def _fit_with_sensitivity(
    table: Table, target: Target, _: Recipe, counts: Counts, **options: Any
) -> tuple[Arrays, Arrays]:
    """The model, with the share of each class that its limit accepts when left out."""
    matrix, rule, shares = table.matrix(), _Rule.of(target.n_specimens, **options), []
    state, known = _fit_classes(matrix, target, counts, rule)
    for code, used in enumerate(state["n_components"]):
        members, specimens = matrix[target.y == code], target.specimens[target.y == code]
        if len(np.unique(specimens)) < _FEWEST_SPECIMENS:
            shares.append(np.nan)
            continue
        h, q = known[code] or (each[:, -1] for each in rule.distances(members, specimens, used))
        moments = np.array([state[name][code] for name in _MOMENTS])
        shares.append(np.mean(full_distance(moments, h, q) <= state["limit"][code]))
    return state | {"sensitivity_left_out": np.array(shares)}, _assess(state, table, **options)


_SIMCA = Learner(
    "simca",
    _fit,
    _assess,
    state={
        "center": ("group", VARIABLES),
        "scale": ("group", VARIABLES),
        "loadings": ("group", "component", VARIABLES),
        "eigenvalues": ("group", "component"),
        **dict.fromkeys((*_MOMENTS, "n_components", "limit"), ("group",)),
        "sensitivity_left_out": ("group",),
    },
    evidence="p-value of membership",
    outputs=dict.fromkeys(("evidence", "accepted", "distance", "h", "q"), PER_GROUP),
    held_out=_held_out,
    optional=("sensitivity_left_out",),
    fit_with_limits=_fit_with_sensitivity,
    widened=_widened,
)


@method
def simca(
    x: xr.DataArray | xr.Dataset,
    by: Labels,
    n_components: int | Mapping[Any, int] | None = None,
    *,
    alpha: float = 0.05,
    classes: Any = None,
    scale: bool = False,
    left_out: bool = True,
    groups: Groups = None,
    dim: str | None = None,
) -> xr.Dataset:
    """Model each class by its own principal components, so that a sample may fit none or several.

    A class has `accepted` a sample if its `distance` N_h h / h0 + N_q q / q0 is within the `limit`
    that χ²(N_h + N_q) exceeds with probability `alpha`. h is the score distance and q the squared
    residual. `predicted` is the accepting class with the highest p-value, or "none of these" (NaN
    among numbered classes).

    Parameters
    ----------
    x, by, dim
        The data, the classes, and the dimension of the observations.
    n_components
        One number or one for each class. By default, up to the last of ten that takes 5 % more of
        the left-out residual than chance would; with `left_out=False`, enough for 90 % of the
        class's variance and at most one for every four samples.
    alpha
        The share of a class's new members that may be rejected.
    classes
        The one or more classes to model, by default all.
    scale
        Autoscale each class by its own standard deviations.
    left_out
        Set the limit by the distances that samples have in a model fitted without them. False gives
        the classical limit of other software, where h0 and q0 are the training means and each N is
        2 mean² / variance, rounded. That rejects far more than `alpha` of a small class of spectra.
    groups
        Replicates, which are left out together. By default, samples of one name.

    Returns
    -------
    xarray.Dataset
        A model for `predict`. Its evidence is the p-value of membership.

        - `actual`, `predicted`, `evidence`: the training samples' classes, and what the model makes
          of them.
        - `recognition_rate`: the share of them that it gets right. This flatters: validate the
          model.
        - `samples_per_feature`: aim for 3 at least, better 10.
        - `group_size`, `class_balance`: the size of each class, and the smallest over the largest.
        - `replicate_set`: with replicates, the set that each sample belongs to.
        - `checksum`: lets `evaluate` recognise the training samples.
        - `accepted`, `distance`, `limit`: for each class, whether it accepts a sample, the sample's
          distance, and the most that is accepted.
        - `h`, `q`: the sample's score distance and squared residual in each class.
        - `h0`, `q0`, `n_h`, `n_q`: their scales and degrees of freedom.
        - `center`, `scale`, `loadings`, `eigenvalues`, `n_components`: the PCA of each class.
        - `sensitivity_left_out`: the estimated share of new members that a class will accept.

    References
    ----------
    Kucheryavskiy, Rodionova and Pomerantsev, J. Chemom. 38 (2024) e3556.

    Examples
    --------
    >>> thyroid = specpr.datasets.thyroid()
    >>> model = thyroid[:16].pr.simca("diagnosis", 1, classes=1, alpha=0.01)
    >>> model.pr.predict(thyroid[16:]).accepted.sel(group=1).values
    array([ True,  True, False, False])
    """
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise SpecprError(f"alpha must lie between 0 and 1, not {alpha!r}.")
    training = Training.of(x, by, dim, _SIMCA, groups)
    target, known = training.target, training.target.classes.tolist()
    if classes is not None:
        wanted = np.atleast_1d(classes).tolist()
        if not wanted or any(name not in known for name in wanted):
            raise LabelError(f"classes must be among {listing(known)}, not {listing(wanted)}.")
        target = target.among(target.classes[[name in wanted for name in known]])
    target.require_classes(fewest=1)
    counts: Counts = [None] * len(target.classes)
    if n_components is not None:
        counts = [
            require_count(f"n_components of class {listing([group])}", n_components.get(group))
            if isinstance(n_components, Mapping)
            else require_count("n_components", n_components)
            for group in target.classes.tolist()
        ]
    training = training._replace(target=target)
    options = {"scale": bool(scale), "left_out": bool(left_out), "scaled": training.scaled}
    return fit_model(_SIMCA, training, counts=counts, alpha=alpha, **options)
