"""Principal components, factor analysis and curve resolution."""

from .common import factor_analysis, rotate
from .pca import pca
from .reconstruction import contributions, reconstruct
from .rules import component_rules

__all__ = ["component_rules", "contributions", "factor_analysis", "pca", "reconstruct", "rotate"]
