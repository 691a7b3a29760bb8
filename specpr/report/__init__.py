"""A result as one HTML file."""

from .page import report

__all__ = ["report"]
