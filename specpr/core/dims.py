"""The roles of dimensions."""

from collections.abc import Hashable, Iterable

import xarray as xr

from .errors import LabelError, listing

SPECTRAL = ("wavelength", "wavenumber")
CONTINUOUS = ("time", *SPECTRAL)
AXIS_UNITS = {"time": "min", "wavelength": "nm", "wavenumber": "1/cm"}
_OBSERVATIONS = ("sample", "time", "compound")


def observation_dim(x: xr.DataArray, dim: str | None = None) -> str:
    """`dim` if given, else `sample`, `time` or `compound`. A lone spectrum is one `sample`."""
    if dim is not None:
        return dim if dim == "sample" else require_dim(x, dim)
    for name in _OBSERVATIONS:
        if name in x.dims:
            return name
    if x.ndim == 1:
        return "sample"
    raise LabelError(
        f"None of the dimensions {listing(x.dims)} is 'sample' or 'time'. "
        "Say which holds the observations with dim=, or rename it."
    )


def free_dim(x: xr.DataArray, *along: str) -> str:
    """The observations of a step that works along the dimensions `along`."""
    others = [str(name) for name in x.dims if name not in along]
    for name in (*_OBSERVATIONS, *ordered(others)):
        if name in others:
            return name
    return "sample"


def spectral_dim(x: xr.DataArray) -> str:
    """`wavelength` or `wavenumber`, else the one dimension that holds no observations."""
    found = [name for name in SPECTRAL if name in x.dims]
    found = found or [str(name) for name in x.dims if name not in (*_OBSERVATIONS, "component")]
    if len(found) != 1:
        raise LabelError(
            f"This needs a 'wavelength' or 'wavenumber' dimension; the data has {listing(x.dims)}."
        )
    return found[0]


def require_dim(x: xr.DataArray, dim: str) -> str:
    """`dim`, refused unless `x` has it."""
    if dim not in x.dims:
        raise LabelError(f"The data has no dimension {dim!r}; it has {listing(x.dims)}.")
    return dim


def ordered(dims: Iterable[Hashable]) -> list[str]:
    """Dimensions in the one order that kernels see, whatever order the data has."""
    rank = {"sample": 0, "time": 1, "wavelength": 3, "wavenumber": 3}
    return sorted(map(str, dims), key=lambda name: (rank.get(name, 2), name))
