"""Dimension roles, label matching, the recipe, results and errors."""

from .dims import free_dim, observation_dim, require_dim, spectral_dim
from .errors import (
    DataError,
    FileError,
    LabelError,
    RecipeError,
    SpecprError,
    listing,
    require_count,
    require_number,
    require_option,
)
from .labels import match, per_observation
from .memory import require_memory
from .recipe import Recipe
from .registry import METHODS, method
from .replay import replay, steps
from .results import Variables, kind_of, make_result, predict, predicts, require_result
from .step import Step
from .table import Coord, Coords, Data, Table, as_array, axis, unclashed

__all__ = [
    "METHODS",
    "Coord",
    "Coords",
    "Data",
    "DataError",
    "FileError",
    "LabelError",
    "Recipe",
    "RecipeError",
    "SpecprError",
    "Step",
    "Table",
    "Variables",
    "as_array",
    "axis",
    "free_dim",
    "kind_of",
    "listing",
    "make_result",
    "match",
    "method",
    "observation_dim",
    "per_observation",
    "predict",
    "predicts",
    "replay",
    "require_count",
    "require_dim",
    "require_memory",
    "require_number",
    "require_option",
    "require_result",
    "spectral_dim",
    "steps",
    "unclashed",
]
