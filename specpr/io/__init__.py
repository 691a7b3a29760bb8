"""Instrument files and tables in, netCDF and spreadsheets out."""

__all__: list[str] = []
