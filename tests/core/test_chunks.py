"""Dask without a cluster."""

import subprocess
import sys
from pathlib import Path

SCRIPT = """
import numpy as np, specpr, xarray as xr
time = np.linspace(0, 5, 500)
traces = [np.exp(-(((time - apex) / 0.05) ** 2)) for apex in (1.5, 1.55, 1.42)]
x = xr.DataArray(traces, {"time": time}, ("sample", "time")).chunk(sample=1)
print(np.ptp(x.pr.align("shift").argmax("time").values) <= 1)
"""


def test_dask_works_in_a_process_that_has_not_imported_distributed():
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=root, capture_output=True, text=True)
    assert done.stdout.strip() == "True", done.stderr
