"""Start-up and each command, run from a wheel that is built and installed for the purpose."""

import os
import subprocess
import sys
import time
from functools import cache, partial
from pathlib import Path

import psutil

import specpr
from specpr.datasets.files import write_study
from tests.benchmarks.harness import Contest, Row, UnavailableError, scratch

IMPORTS = "All of the package's own modules are loaded, so that `.pr` has every method"
SIZES = {"17 × 960 × 96": (3, 960, 96), "44 × 3,000 × 150": (30, 3000, 150)}


@cache
def installed():
    """The folder that holds the package and its `specpr` script."""
    folder, project = scratch() / "installed", Path(__file__).parents[2]
    command = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, project]
    if subprocess.run(command, capture_output=True).returncode:
        raise UnavailableError("pip could not build and install the wheel")
    return folder


class Process:
    """A call that runs Python with these arguments, and returns what it printed."""

    def __init__(self, *arguments, folder=None):
        environment = os.environ | {"PYTHONPATH": str(installed())}
        self.command = [sys.executable, *arguments]
        self.options = {"cwd": folder or scratch(), "env": environment}

    def __call__(self):
        return subprocess.check_output(self.command, text=True, **self.options)

    def peak_bytes(self):
        process = psutil.Popen(self.command, stdout=subprocess.DEVNULL, **self.options)
        peak = 0
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
        return peak


def script(*arguments, folder=None):
    return Process(installed() / "bin/specpr", *arguments, folder=folder)


@cache
def study(n_samples, n_times, n_wavelengths):
    """A folder with exported runs, their sheet and their analysis."""
    folder = scratch() / f"study_{n_samples}"
    shape = {"n_samples": n_samples, "n_times": n_times, "n_wavelengths": n_wavelengths}
    runs, sheet = write_study(specpr.datasets.simulate_study(7, **shape), folder)
    specpr.read_runs(runs, sheet=sheet).pr.analyze().pr.save(folder / "study.nc")
    return folder


def importing():
    return Contest(Process("-c", "import specpr"), Process("-c", "import xarray"))


def helping():
    return Contest(
        script("--help"), Process("-c", "import xarray"), lambda out, _: "analyze" in out
    )


def command(line, expected, size=None):
    call = script(*line.split(), folder=size and study(*size))
    return Contest(call, agree=lambda printed, _: expected in printed)


COMMANDS = {
    "analyze runs --sheet sheet.csv --out new.nc --table new.csv": "sample_03",
    "predict study.nc runs --sheet sheet.csv": "sample_03",
    "convert runs --sheet sheet.csv --out runs.nc": "runs.nc",
    "report study.nc": "study.html",
    "info runs/blank_1.D": "wavelength",
}
ROWS = [
    Row("`import specpr`", "", "`import xarray`", 1 / 1.25, importing, IMPORTS, budget=5),
    Row("`specpr --help`", "", "`import xarray`", None, helping),
    Row("`specpr demo`", "23 × 960 × 96", "", None, partial(command, "demo", "simulated")),
    *(
        Row(f"`specpr {line.split()[0]}`", name, "", None, partial(command, line, expected, size))
        for line, expected in COMMANDS.items()
        for name, size in SIZES.items()
    ),
]
