"""A simulated study that is larger than the memory allowed, and how time grows with its peaks."""

import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.stats
import xarray as xr

import specpr

N_TIMES, N_WAVELENGTHS = 6000, 200
_OTHER_RUNS = 14  # the blanks and standards of a simulated study
MOST_BYTES, MOST_SLOWDOWN = 2e9, 1.3
# Peaks and runs. The first is the size that the others are compared with.
SIZES = ((25, 50), (50, 50), (100, 50), (200, 50), (200, 25), (200, 12))
_SIGMA, _SCANS_A_PEAK, _STEP = 0.018, 120, 0.005  # minutes, but for the scans
_MOST_ERROR = 0.02


def simulate(folder, n_runs):
    runs = specpr.datasets.simulate_study(
        n_samples=n_runs - _OTHER_RUNS, n_times=N_TIMES, n_wavelengths=N_WAVELENGTHS, chunks=5
    )
    runs.pr.save(folder / "runs.nc")


def analyze(folder, n_runs):
    """Right if the median error of the samples' concentrations is under 2 %."""
    study = specpr.load(folder / "runs.nc", chunks="auto").pr.analyze()
    study.pr.save(folder / "study.nc")
    truth = specpr.datasets.true_concentration(study)[study.kind == "sample"]
    return study.sizes["sample"] == n_runs and abs(study.concentration / truth - 1).median() < 0.02


def reduce(folder, n_runs):
    """Right if the model gives some of the saved runs the scores that it has for them."""
    level = specpr.load(folder / "runs.nc", chunks="auto").pr.baseline()
    model = level.pr.pca(5)
    model.pr.save(folder / "model.nc")
    level.pr.save(folder / "level.nc")
    some = specpr.load(folder / "level.nc", chunks=1)[:: n_runs // 4].compute()
    found = model.pr.predict(some).scores
    return np.allclose(
        found, model.scores.sel(sample=some["sample"]), 1e-5, 1e-5 * found.std().item()
    )


STAGES = {"`analyze` and `save`": analyze, "`baseline`, `pca(5)`, and `save` of both": reduce}


def _in_own_process(stage, folder, n_runs):
    command = [sys.executable, "-m", __name__, stage.__name__, str(folder), str(n_runs)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def table(n_runs):
    """The lines of a table for a tenth of `n_runs`, and for all."""
    needed = 20 * n_runs * N_TIMES * N_WAVELENGTHS  # the runs, their corrected copy, PCA's file
    if shutil.disk_usage(tempfile.gettempdir()).free < needed:
        raise SystemExit(f"This needs {needed / 1e9:.0f} GB in {tempfile.gettempdir()}.")
    yield "| Work | Runs | Seconds | ms a run | Against a tenth of the runs | Peak GB | Right |"
    yield "| --- " * 7 + "|"
    paces = {}
    for count in (max(n_runs // 10, _OTHER_RUNS + 6), n_runs):
        with tempfile.TemporaryDirectory() as folder:
            _in_own_process(simulate, folder, count)
            for name, stage in STAGES.items():
                seconds, peak, right = _in_own_process(stage, folder, count)
                pace = seconds / count
                growth = pace / paces.setdefault(name, pace)
                cells = (
                    name,
                    f"{count:,}",
                    f"{seconds:.1f}",
                    f"{1000 * pace:.0f}",
                    (f"{growth:.2f}×" + " (short)" * (growth > MOST_SLOWDOWN)) * (count == n_runs),
                    f"{peak / 1e9:.2f}" + " (short)" * (peak > MOST_BYTES),
                    "yes" if right else "NO",
                )
                yield f"| {' | '.join(cells)} |"


def crowded(n_peaks, n_runs):
    """Runs whose length is in proportion to their peaks, the peaks' times, and their areas.

    Every fourth peak overlaps the one before it, at a resolution of about 1.
    """
    rng, place = np.random.default_rng(0), np.arange(n_peaks)
    times, wavelengths = _STEP * np.arange(_SCANS_A_PEAK * (n_peaks + 4)), np.arange(210.0, 400, 3)
    centres = _STEP * _SCANS_A_PEAK * (place + 2.5)
    centres[3::4] = centres[2:-1:4] + 5 * _SIGMA
    tops, breadths, heights = rng.uniform((210, 10, 0.2), (350, 30, 1), (n_peaks, 3, 3)).T[
        ..., None
    ]
    spectra = (heights * np.exp(-0.5 * ((wavelengths - tops) / breadths) ** 2)).sum(axis=0)
    spectra /= spectra.max(axis=1, keepdims=True)
    areas = rng.uniform(2, 10, n_peaks) * rng.uniform(0.5, 1.5, (n_runs, n_peaks))
    values = rng.normal(0, 0.05, (n_runs, len(times), len(wavelengths)))
    for run, amounts in zip(values, areas, strict=True):
        shifted = centres + rng.normal(0, _SIGMA / 3)
        run += scipy.stats.exponnorm.pdf(times[:, None], 0.8, shifted, _SIGMA) * amounts @ spectra
    labels = {"sample": np.arange(n_runs), "time": times, "wavelength": wavelengths}
    return xr.DataArray(values, labels, attrs={"units": "mAU"}), centres + 0.6 * _SIGMA, areas


def growth_table(sizes=SIZES):
    """The lines of a table of the time that `analyze` takes for each peak of each run."""
    yield "| Peaks | Runs | Seconds | ms a peak and run | Against the first | Within 2 % | Right |"
    yield "| --- " * 7 + "|"
    crowded(4, 3)[0].pr.analyze()  # start-up is not counted
    paces = []
    for n_peaks, n_runs in sizes:
        runs, apexes, areas = crowded(n_peaks, n_runs)
        start = time.perf_counter()
        study = runs.pr.analyze()
        seconds = time.perf_counter() - start
        nearest = np.abs(study.reference_time.values - apexes[:, None]).argmin(axis=1)
        close = np.mean(np.abs(study.area.values[:, nearest] / areas - 1) < _MOST_ERROR)
        paces.append(seconds / areas.size)
        growth = paces[-1] / paces[0]
        cells = (
            str(n_peaks),
            str(n_runs),
            f"{seconds:.1f}",
            f"{1000 * paces[-1]:.2f}",
            f"{growth:.2f}×" + " (short)" * (growth > MOST_SLOWDOWN),
            f"{100 * close:.1f} %",
            "yes" if close > 0.99 else "NO",
        )
        yield f"| {' | '.join(cells)} |"


def _peak_bytes():
    """The peak resident memory of this process, plus that of each of its workers."""
    import psutil

    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    return own + sum(child.memory_info().rss for child in psutil.Process().children(recursive=True))


if __name__ == "__main__":
    # Start-up would count ten times as much in the smaller study, and flatter the larger.
    specpr.datasets.simulate_study(n_samples=2, chunks=8).pr.baseline().pr.pca(2)
    start = time.perf_counter()
    right = globals()[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]))
    print(json.dumps([time.perf_counter() - start, _peak_bytes(), bool(right)]))
