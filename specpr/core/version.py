"""The version of the package, and of the format that its results are stored in."""

__version__ = "0.1.0"
FORMAT_VERSION = 2
