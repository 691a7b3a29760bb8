"""Recorded steps that prepare data for a model."""

from .scaling import autoscale, center

__all__ = ["autoscale", "center"]
