"""Principal components, factor analysis and curve resolution."""

from .pca import pca
from .reconstruction import contributions, reconstruct

__all__ = ["contributions", "pca", "reconstruct"]
