"""Principal components, factor analysis and curve resolution."""

from . import new_mixtures as new_mixtures  # it registers predictions
from .common import factor_analysis, rotate
from .direct_resolution import ittfa, simplisma
from .efa import efa
from .mcr import mcr
from .parafac import parafac, parafac2
from .pca import pca
from .reconstruction import contributions, reconstruct
from .rules import component_rules
from .ttfa import ttfa

__all__ = [
    "component_rules",
    "contributions",
    "efa",
    "factor_analysis",
    "ittfa",
    "mcr",
    "parafac",
    "parafac2",
    "pca",
    "reconstruct",
    "rotate",
    "simplisma",
    "ttfa",
]
