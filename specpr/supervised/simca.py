"""SIMCA: a principal component model of each class, with data-driven limits."""

from collections.abc import Mapping, Sequence
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
import scipy
import xarray as xr

from ..core import DataError, LabelError, SpecprError, Table, listing, method, require_count
from ..numerics.arrays import Array
from ..numerics.limits import left_out_q
from ..numerics.spreads import mean_and_spread
from ..numerics.svd import principal_axes
from ._kernels.class_models import Plane, chi_square_limit, class_model, most_components
from ._kernels.downdating import LeftOut
from .learner import PER_GROUP, VARIABLES, Arrays, Folds, Learner, joined
from .model import Training, fit_model
from .target import Labels, Target

Counts = list[int | None]
ClassModel = tuple[Plane, Array]

_MOMENTS = ("h0", "q0", "n_h", "n_q")


def _fit_class(
    members: Array, group: Any, count: int | None, scale: bool, left_out: bool
) -> ClassModel:
    n, width = members.shape
    model = None
    if (count or 1) <= min(n - 2, width):
        spread = mean_and_spread(members)[1] if scale else np.ones(width)
        axes = principal_axes(
            members / spread if scale else members, count or most_components(n, width)
        )
        model = class_model(axes, spread, count, left_out)
    if model is None:
        raise DataError(
            f"Class {listing([group])} has {n} samples of {width} features, which leave nothing "
            f"to set a limit by after {count or 1} components. Use fewer components or more "
            "samples, or model other classes only with classes=."
        )
    return model


def _fit(
    table: Table, target: Target, counts: Counts, alpha: float, scale: bool, left_out: bool
) -> Arrays:
    matrix, groups = table.matrix(), target.classes.tolist()
    models = [
        _fit_class(matrix[target.y == code], group, count, scale, left_out)
        for code, (group, count) in enumerate(zip(groups, counts, strict=True))
    ]
    used = np.array([len(plane.loadings) for plane, _ in models])
    loadings = np.zeros((len(used), used.max(), matrix.shape[1]))
    eigenvalues = np.zeros(loadings.shape[:2])
    for code, (plane, _) in enumerate(models):
        loadings[code, : used[code]] = plane.loadings
        eigenvalues[code, : used[code]] = plane.eigenvalues
    moments = np.array([moments for _, moments in models])
    return dict(zip(_MOMENTS, moments.T, strict=True)) | {
        "center": np.array([plane.center for plane, _ in models]),
        "scale": np.array([plane.scale for plane, _ in models]),
        "loadings": loadings,
        "eigenvalues": eigenvalues,
        "n_components": used,
        "limit": chi_square_limit(moments[:, 2:].sum(axis=1), alpha),
    }


def _decide(models: Sequence[ClassModel], matrix: Array, alpha: float) -> Arrays:
    h, q = np.stack([plane.distances(matrix) for plane, _ in models], axis=-1)
    h0, q0, n_h, n_q = np.array([moments for _, moments in models]).T
    distance = n_h * h / h0 + n_q * q / q0
    evidence = scipy.special.chdtrc(n_h + n_q, distance)
    accepted = evidence >= alpha
    choice = np.where(accepted.any(axis=1), evidence.argmax(axis=1), -1)
    found = {"evidence": evidence, "accepted": accepted, "distance": distance, "h": h, "q": q}
    return found | {"choice": choice}


def _assess(state: Arrays, table: Table, alpha: float, **_: Any) -> Arrays:
    models = []
    for code, used in enumerate(state["n_components"]):
        axes = (state[name][code, :used] for name in ("loadings", "eigenvalues"))
        plane = Plane(state["center"][code], state["scale"][code], *axes)
        models.append((plane, np.array([state[name][code] for name in _MOMENTS])))
    return _decide(models, table.matrix(), alpha)


def _held_out(
    table: Table,
    target: Target,
    folds: Folds,
    counts: Counts,
    alpha: float,
    scale: bool,
    left_out: bool,
) -> Arrays:
    """Unless a fold rescales the data, only the classes that it takes samples from change."""
    matrix, groups, rescaled = table.matrix(), target.classes.tolist(), folds.rescaled
    matrix = matrix if scale else folds.compressed(matrix)
    members = [np.flatnonzero(target.y == code) for code in range(len(groups))]
    width, downdates = matrix.shape[1], not (rescaled or scale) and len(folds.tests) > 10

    @cache
    def whole(code: int) -> ClassModel:
        return _fit_class(matrix[members[code]], groups[code], counts[code], scale, left_out)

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
            if axes and (model := class_model(axes, np.ones(width), counts[code], left_out)):
                return model
        kept = np.delete(members[code], members[code].searchsorted(lost))
        return _fit_class(data[kept], groups[code], counts[code], scale, left_out)

    def assess(fold: int, rows: Array) -> Arrays:
        data = matrix / folds.spreads[fold] if rescaled and folds.spreads is not None else matrix
        return _decide(
            [without(code, rows, data) for code in range(len(groups))], data[rows], alpha
        )

    return joined(assess(fold, rows) for fold, rows in enumerate(folds.tests))


def _figures(state: Arrays, table: Table, target: Target, outputs: Arrays) -> dict[str, Any]:
    """The share of each class that is accepted with the residual it has when left out."""
    matrix, shares = table.values.reshape(len(table), -1), []
    for code, used in enumerate(state["n_components"]):
        own = {name: values[code] for name, values in state.items() if name in _SIMCA.state}
        members, loadings = target.y == code, own["loadings"][:used] / own["scale"]
        scores = (matrix @ loadings.T)[members] - loadings @ own["center"]
        q = outputs["q"][members, code]
        grown = left_out_q(scores, own["eigenvalues"][:used], q) - q
        distance = outputs["distance"][members, code] + own["n_q"] * grown / own["q0"]
        shares.append(np.mean(distance <= own["limit"]))
    return {"sensitivity_left_out": (("group",), np.array(shares))}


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
    },
    evidence="p-value of membership",
    outputs=dict.fromkeys(("evidence", "accepted", "distance", "h", "q"), PER_GROUP),
    held_out=_held_out,
    figures=_figures,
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
    left_out: bool = False,
    dim: str | None = None,
) -> xr.Dataset:
    """Model each class by its own principal components, so that a sample may fit none or several.

    A class has `accepted` a sample if its `distance` N_h h / h0 + N_q q / q0 is within the `limit`
    that χ²(N_h + N_q) exceeds with probability `alpha`. h is the score distance and q the squared
    residual, h0 and q0 are their training means, and each N is 2 mean² / variance, rounded.
    `predicted` is the accepting class with the highest p-value, or "none of these" (NaN among
    numbered classes).

    `n_components` is one number or one for each class; by default enough for 90 % of a class's
    variance, at most ten and one for every four samples. `classes` names the one or more classes to
    model, by default all. `scale` autoscales each class by its own standard deviations.

    A small class with many features lies closer to its own model than new members will, so more
    than `alpha` of those are rejected. `sensitivity_left_out` estimates the share that will be
    accepted, and `left_out` corrects q0 and N_q for the effect.

    Examples
    --------
    >>> thyroid = specpr.datasets.thyroid()
    >>> model = thyroid[:16].pr.simca("diagnosis", 1, classes=1, alpha=0.01)
    >>> model.pr.predict(thyroid[16:]).accepted.sel(group=1).values
    array([ True,  True, False, False])
    """
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise SpecprError(f"alpha must lie between 0 and 1, not {alpha!r}.")
    training = Training.of(x, by, dim, _SIMCA)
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
    return fit_model(
        _SIMCA, training, counts=counts, alpha=alpha, scale=bool(scale), left_out=bool(left_out)
    )
