"""Small tables from a university lecture on chemical pattern recognition, author unknown."""

from pathlib import Path

import pandas as pd
import xarray as xr

from ..core.dims import AXIS_UNITS

# A wheel holds the tables beside this file; a checkout has them at its top level.
_PACKAGED = Path(__file__).with_name("tables")
_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "datasets"


def _table(name: str, quantity: str, units: str, columns: str = "feature") -> xr.DataArray:
    frame = pd.read_csv(_FOLDER / f"{name}.csv", index_col=0)
    rows = frame.index.name
    labels = {rows: frame.index.tolist(), columns: frame.columns.tolist()}
    if columns == "wavelength":
        labels[columns] = [float(label) for label in labels[columns]]
    coords = {
        dim: (dim, values, {"units": AXIS_UNITS[dim]} if dim in AXIS_UNITS else {})
        for dim, values in labels.items()
    }
    values = frame.to_numpy(float, copy=True)
    return xr.DataArray(values, coords, (rows, columns), quantity, {"units": units})


def hair() -> xr.DataArray:
    """Five elements in nine hair samples from three people.

    Returns
    -------
    xarray.DataArray
        Concentrations on `(sample, feature)`.

    Examples
    --------
    >>> specpr.datasets.hair().feature.values.tolist()
    ['Cu', 'Mn', 'Cl', 'Br', 'I']
    """
    return _table("hair", "content", "µg/g")


def pah() -> xr.DataArray:
    """An HPLC-DAD cluster of three polycyclic aromatic hydrocarbons.

    Returns
    -------
    xarray.DataArray
        Absorbance on `(time, wavelength)`.

    Examples
    --------
    >>> specpr.datasets.pah().dims
    ('time', 'wavelength')
    """
    return _table("pah", "absorbance", "mAU", "wavelength")


def pah_targets() -> xr.DataArray:
    """Four candidate spectra for the cluster in `pah`.

    Returns
    -------
    xarray.DataArray
        Absorbance on `(compound, wavelength)`.

    Examples
    --------
    >>> specpr.datasets.pah_targets().dims
    ('compound', 'wavelength')
    """
    return _table("pah_targets", "absorbance", "mAU", "wavelength")


def serum() -> xr.DataArray:
    """Calcium and phosphate in six sera.

    Returns
    -------
    xarray.DataArray
        Concentrations on `(sample, feature)`.

    Examples
    --------
    >>> specpr.datasets.serum().shape
    (6, 2)
    """
    return _table("serum", "concentration", "mg/100 mL")


def thyroid() -> xr.DataArray:
    """Five autoscaled tests of 20 patients, with `diagnosis` 1 or 2 as a coordinate.

    Returns
    -------
    xarray.DataArray
        Test results on `(sample, feature)`.

    Examples
    --------
    >>> specpr.datasets.thyroid().diagnosis.values[6:10]
    array([1, 1, 2, 2])
    """
    table = _table("thyroid", "test_result", "1")
    diagnosis = table.sel(feature="diagnosis").values.astype(int)
    return table.drop_sel(feature="diagnosis").assign_coords(diagnosis=("sample", diagnosis))
