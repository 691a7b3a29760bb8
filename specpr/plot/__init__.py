"""Plots. `specpr.plot(x)` is `x.pr.plot()`, and `specpr.plot.biplot(x)` is `x.pr.plot.biplot()`."""

import sys
from types import ModuleType

from .data import chromatograms, compare, heatmap, run, spectra
from .factors import biplot, contributions, influence, loadings, scores, scree
from .grouping import clusters, dendrogram, matches, silhouette, spanning_tree
from .models import acceptance, coefficients, coomans, evidence
from .modes import modes
from .natural import plot, series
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


class _CallableModule(ModuleType):
    __call__ = staticmethod(plot)


sys.modules[__name__].__class__ = _CallableModule
