"""Instrument files and tables in, netCDF and spreadsheets out."""

from .description import describe
from .export import export
from .netcdf import load, save
from .reading import read, signals
from .runs import read_runs

__all__ = ["describe", "export", "load", "read", "read_runs", "save", "signals"]
