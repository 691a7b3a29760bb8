"""Plots. `specpr.plot(x)` is `x.pr.plot()`, and `specpr.plot.biplot(x)` is `x.pr.plot.biplot()`."""

import sys
from types import ModuleType

from .data import chromatograms, compare, heatmap, run, spectra
from .factors import biplot, loadings, scores, scree
from .grouping import clusters, dendrogram, matches, silhouette, spanning_tree
from .models import acceptance, coefficients, coomans, evidence
from .modes import modes
from .natural import plot, series
from .outliers import contributions, influence
from .quantities import calibration, concentrations
from .regression import error_curve, predicted, residuals, vip
from .resolution import efa, peaks, resolved, targets, warps
from .trends import trend
from .validation import confusion, permutations, search

__all__ = [
    "acceptance",
    "biplot",
    "calibration",
    "chromatograms",
    "clusters",
    "coefficients",
    "compare",
    "concentrations",
    "confusion",
    "contributions",
    "coomans",
    "dendrogram",
    "efa",
    "error_curve",
    "evidence",
    "heatmap",
    "influence",
    "loadings",
    "matches",
    "modes",
    "peaks",
    "permutations",
    "plot",
    "predicted",
    "residuals",
    "resolved",
    "run",
    "scores",
    "scree",
    "search",
    "series",
    "silhouette",
    "spanning_tree",
    "spectra",
    "targets",
    "trend",
    "vip",
    "warps",
]


class PlotFunctions:
    """What type checkers are shown in place of this module, since they cannot call a module."""

    __call__ = staticmethod(plot)
    acceptance = staticmethod(acceptance)
    biplot = staticmethod(biplot)
    calibration = staticmethod(calibration)
    chromatograms = staticmethod(chromatograms)
    clusters = staticmethod(clusters)
    coefficients = staticmethod(coefficients)
    compare = staticmethod(compare)
    concentrations = staticmethod(concentrations)
    confusion = staticmethod(confusion)
    contributions = staticmethod(contributions)
    coomans = staticmethod(coomans)
    dendrogram = staticmethod(dendrogram)
    efa = staticmethod(efa)
    error_curve = staticmethod(error_curve)
    evidence = staticmethod(evidence)
    heatmap = staticmethod(heatmap)
    influence = staticmethod(influence)
    loadings = staticmethod(loadings)
    matches = staticmethod(matches)
    modes = staticmethod(modes)
    peaks = staticmethod(peaks)
    permutations = staticmethod(permutations)
    plot = staticmethod(plot)
    predicted = staticmethod(predicted)
    residuals = staticmethod(residuals)
    resolved = staticmethod(resolved)
    run = staticmethod(run)
    scores = staticmethod(scores)
    scree = staticmethod(scree)
    search = staticmethod(search)
    series = staticmethod(series)
    silhouette = staticmethod(silhouette)
    spanning_tree = staticmethod(spanning_tree)
    spectra = staticmethod(spectra)
    targets = staticmethod(targets)
    trend = staticmethod(trend)
    vip = staticmethod(vip)
    warps = staticmethod(warps)


class _CallableModule(ModuleType):
    __call__ = staticmethod(plot)


sys.modules[__name__].__class__ = _CallableModule
