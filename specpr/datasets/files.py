"""A simulated study as the files that an instrument and a chemist would leave."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ..core import FileError

_NOTE = "SIMULATED.txt"


def write_study(runs: xr.DataArray, folder: str | Path) -> tuple[Path, Path]:
    """Write ChemStation 3D exports and a sample sheet, and return the runs' folder and the sheet.

    Parameters
    ----------
    runs
        Simulated runs, with the columns of their sheet as coordinates.
    folder
        A folder that is new, empty, or was written by this function before.

    Returns
    -------
    tuple
        The paths of the runs' folder and of the sheet, for `read_runs`.

    Examples
    --------
    >>> simulated = specpr.datasets.simulate_study(n_samples=1)
    >>> runs, sheet = specpr.datasets.write_study(simulated, "demo")
    >>> specpr.read_runs(runs, sheet=sheet).sizes["sample"]
    15
    """
    folder = Path(folder)
    if (
        folder.exists()
        and not (folder / _NOTE).is_file()
        and (folder.is_file() or any(folder.iterdir()))
    ):
        raise FileError(f"{folder} already holds something else. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _NOTE).write_text("The runs here are simulated by specpr, not measured.\n")
    header = ",".join(["", *(f"{nm:g}" for nm in runs["wavelength"].values)])
    formats = ["%.7g"] + ["%.3f"] * runs.sizes["wavelength"]
    for name, run in zip(runs["sample"].values, runs.transpose("sample", "time", ...), strict=True):
        path = folder / "runs" / f"{name}.D" / "DAD1.CSV"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-16", newline="\r\n") as file:
            np.savetxt(
                file, np.column_stack([runs["time"], run]), formats, ",", header=header, comments=""
            )
    columns = {
        coord.attrs.get("long_name", name): coord.values
        for name, coord in runs.coords.items()
        if coord.dims == ("sample",) and not str(name).startswith("true_")
    }
    pd.DataFrame(columns).to_csv(folder / "sheet.csv", index=False)
    return folder / "runs", folder / "sheet.csv"
