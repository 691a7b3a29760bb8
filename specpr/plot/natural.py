"""The view that each kind of data and result gets when none is named."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import xarray as xr

from ..core import Data, SpecprError, as_array, kind_of
from ..core.dims import SPECTRAL
from . import (
    data,
    factors,
    grouping,
    models,
    outliers,
    quantities,
    regression,
    resolution,
    validation,
)
from .access import is_continuous, labels
from .canvas import canvas
from .modes import is_chromatographic, modes
from .registry import view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

View = Callable[..., Any]


def _corrected(result: xr.Dataset, **options: Any) -> Axes:
    """The runs without their blanks and baselines."""
    return data.chromatograms(result["trace"], **options)


def _known(result: xr.Dataset, **options: Any) -> Axes:
    """The spectra of the known compounds, or their retention times from a single channel."""
    if result.sizes.get("wavelength", 1) > 1:
        return data.spectra(result, **options)
    return series(result["reference_time"], **options)


_BY_KIND: dict[str, View] = {
    "background": _corrected,
    "compounds": _known,
    **dict.fromkeys(
        ("pca", "pca_prediction", "factor_analysis", "factor_prediction"), factors.scores
    ),
    **dict.fromkeys(("lda", "stepwise_lda", "plsda"), factors.scores),
    **dict.fromkeys(("resolve", "mcr", "simplisma", "ittfa"), resolution.resolved),
    **dict.fromkeys(("parafac", "parafac2"), resolution.resolved),
    **dict.fromkeys(("mcr_prediction", "parafac_prediction"), resolution.resolved),
    **dict.fromkeys(("peaks", "purity"), resolution.peaks),
    **dict.fromkeys(("kmeans", "kmeans_prediction"), grouping.clusters),
    "component_rules": factors.scree,
    "contributions": outliers.contributions,
    "ttfa": resolution.targets,
    "efa": resolution.efa,
    "warps": resolution.warps,
    "hca": grouping.dendrogram,
    "spanning_tree": grouping.spanning_tree,
    "silhouette": grouping.silhouette,
    "library_search": grouping.matches,
    "simca": models.acceptance,
    "permutation_test": validation.permutations,
    "search": validation.search,
}
_BY_VARIABLE: dict[str, View] = {
    "confusion": validation.confusion,
    "evidence": models.evidence,
    "predicted": regression.predicted,
}


@view()
def series(x: xr.DataArray, *, ax: Axes | None = None) -> Axes:
    """One value for each label: a curve along an axis, or bars.

    Parameters
    ----------
    x
        An array of one dimension.
    ax
        The axes to draw in; by default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.hair().sel(feature="Cu").pr.plot.series()
    """
    ax = canvas(ax, (7.2, 4.2))
    data.profile(ax, x)
    return ax


def _for_array(x: xr.DataArray) -> View:
    dims = {str(dim) for dim in x.dims}
    spectral = bool(dims & set(SPECTRAL))
    if "time" in dims and spectral and all(x.sizes[d] == 1 for d in dims - {"time", *SPECTRAL}):
        return data.run
    if any(f"{dim}2" in dims for dim in dims):
        return data.heatmap
    if "component" in dims and x.name == "scores":
        return factors.scores
    if "time" in dims:
        return data.chromatograms
    if x.ndim < 2:
        return data.spectra if spectral else series
    curves = spectral or "feature" in dims or any(is_continuous(x, d) for d in dims - {"sample"})
    return data.spectra if curves else data.heatmap


def natural_view(result: xr.Dataset) -> View | None:
    """The view for a result; None for a Dataset that is none."""
    kind = kind_of(result)
    if kind == "study":
        several = len(labels(result, "sample")) > 1 and quantities.calibrated(result)
        return quantities.concentrations if several else resolution.resolved
    if kind == "calibration":
        return (
            quantities.calibration if result["in_calibration"].any() else quantities.concentrations
        )
    if _BY_KIND.get(kind) is resolution.resolved and not is_chromatographic(result):
        return modes
    by_variable = (draw for name, draw in _BY_VARIABLE.items() if kind and name in result)
    return _BY_KIND.get(kind) or next(by_variable, None)


def plot(x: Data, /, **options: Any) -> Axes:
    """Draw data or a result in its natural view, which gets the `options`, such as `ax`.

    Parameters
    ----------
    x
        An array, or any result.
    **options
        The arguments of the view that is chosen.

    Returns
    -------
    matplotlib.axes.Axes
        The main panel. Any others are in `ax.figure.axes`.

    Examples
    --------
    >>> ax = specpr.datasets.hair().pr.autoscale().pr.pca().pr.plot()
    """
    draw = natural_view(x) if isinstance(x, xr.Dataset) else None
    if draw is None:
        x = as_array(x)
        if x.ndim > 1 and x.dtype.kind not in "fiub":
            raise SpecprError(f"Only numbers can be drawn, and {x.name!r} holds text.")
        draw = _for_array(x)
    ax: Axes = draw(x, **options)
    return ax
