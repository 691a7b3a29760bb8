"""A result as one HTML file."""

from .page import report
from .summaries import summary

__all__ = ["report", "summary"]
