"""Chemical pattern recognition for HPLC-DAD and spectral data, on xarray.

Every method is a free function, `specpr.pca(x)`, and an accessor method, `x.pr.pca()`.
"""

from typing import TYPE_CHECKING

from . import accessor as accessor
from . import chromatography, cluster, factor, io, preprocess, supervised
from . import datasets as datasets
from .chromatography import *
from .chromatography import MethodError as MethodError
from .cluster import *
from .core import DataError as DataError
from .core import FileError as FileError
from .core import LabelError as LabelError
from .core import RecipeError as RecipeError
from .core import SpecprError as SpecprError
from .core import predict as predict
from .core import steps as steps
from .core.version import __version__ as __version__
from .factor import *
from .io import *
from .preprocess import *
from .report import report as report
from .report import summary as summary
from .supervised import *

if TYPE_CHECKING:
    from .plot import PlotFunctions

    plot: PlotFunctions
else:
    from . import plot

__all__ = ["DataError", "FileError", "LabelError", "MethodError", "RecipeError", "SpecprError"]
__all__ += ["datasets", "plot", "predict", "report", "steps", "summary"]
__all__ += chromatography.__all__
__all__ += cluster.__all__
__all__ += factor.__all__
__all__ += io.__all__
__all__ += preprocess.__all__
__all__ += supervised.__all__
