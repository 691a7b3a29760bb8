"""Recorded steps that prepare data for a model."""

from .baseline import baseline
from .blank import subtract_blank
from .scaling import autoscale, center

__all__ = ["autoscale", "baseline", "center", "subtract_blank"]
