"""The figures of docs/accuracy.md: `python -m tests.benchmarks.accuracy`."""

import importlib
import runpy
import sys

import numpy as np
import pandas as pd
import xarray as xr

import specpr
from tests.benchmarks.harness import public_data

CYANATION_PEAKS = {  # the run for the overlaps, another for the library, and the retention time
    "tetralin": ("educt_88", "product_93", 3.75),
    "2-chlorotoluene": ("educt_89", "educt_88", 3.45),
    "o-tolunitrile": ("product_93", "product_92", 2.68),
    "cyanide source": ("cnsource_a_98", "cnsource_a_98", 3.05),
}


def real_studies(folder):
    """Each study of the public data that has a truth, with the scorer that comes with them."""
    sys.path.append(str(folder / "tools"))
    board = importlib.import_module("scoreboard")
    for name, about in board.real_studies(board.DATA):
        table = board.scored(about, board.read(about))
        present, errors = table[table.truth > 0], 100 * table.error.abs()
        print(
            f"{name}: {len(present)} values, median {errors[present.index].median():.1f} %, worst "
            f"{errors.max():.1f} %, {present.covered.sum()} covered, "
            f"{present.doubted.sum()} flagged"
        )
    rng = np.random.default_rng(2027)
    for name, cube in board.crowded_runs(board.DATA):
        if "wavelength" in cube.dims:
            table = pd.concat(board.spiked(cube, rng) for _ in range(100))
            figures = board.recovery(table, 0.85, 0.3)[1]
            print(f"Spikes in {name}: {figures}, {100 * table.doubted.mean():.0f} % flagged")
    for row in [*board.rows("replicates", seed=2027), *board.rows("vendor")]:
        print(f"{row.name}: {row.figures}")


def cyanation(data):
    study = data.absorbance.pr.analyze(amounts=data.amount, internal_standard="tetralin")
    found = (study.verdict.sel(compound="tetralin") == "present") & (study.kind == "reaction")
    error = 100 * abs(study.concentration / study.stated - 1).where(study.in_calibration).max()
    print(
        f"Cyanation: tetralin present in {int(found.sum())} reactions, standards within "
        f"{float(error):.1f} %, {int((~study.known).sum())} unknowns, median unexplained "
        f"{float(study.unexplained.median()):.1f} %"
    )


def simulated():
    for seconds, n_times in [(0.5, 400), (3, 960), (60, 3000)]:
        errors, covered = [], []
        for seed in range(100, 105):
            runs = specpr.datasets.simulate_study(seed, peak_width=seconds / 60, n_times=n_times)
            truth = specpr.datasets.true_concentration(runs)[(runs.kind == "sample").values]
            study = runs.pr.analyze().sel(sample=truth["sample"], compound=truth.compound)
            errors.append(100 * abs(study.concentration / truth - 1))
            covered.append((study.concentration_low <= truth) & (truth <= study.concentration_high))
        print(
            f"Simulated, {seconds} s peaks: median error {np.median(errors):.2f} %, worst "
            f"{np.max(errors):.1f} %, {100 * np.mean(covered):.0f} % covered"
        )


def cut_out(run, time, before=18, after=48):
    """One peak, on a straight baseline through its ends."""
    near = np.flatnonzero(abs(run.time.values - time) < 0.027)
    apex = near[run.values[near].sum(axis=1).argmax()]
    peak = run.values[apex - before : apex + after].astype(float)
    return peak - np.linspace(peak[:3].mean(axis=0), peak[-3:].mean(axis=0), len(peak))


def overlaps(tool, peaks, library, width, count, noise=0.0):
    """30 overlaps of `count` peaks, at resolutions of 0.45 to 1 and with some a tenth the size."""
    rng = np.random.default_rng(count)
    for _ in range(30):
        names = rng.choice(list(peaks), count, replace=False)
        shifts = np.cumsum([0, *np.round(rng.uniform(0.45, 1, count - 1) * width * 1.7)]).astype(
            int
        )
        sizes = rng.choice([1, 0.1], count, p=[0.75, 0.25])
        parts = [
            np.pad(peaks[name] * size / sizes.max(), ((shift, shifts[-1] - shift), (0, 0)))
            for name, shift, size in zip(names, shifts, sizes, strict=True)
        ]
        values = sum(parts) + rng.normal(0, noise, parts[0].shape)
        coords = {"time": 3 + 0.003 * np.arange(len(values)), "wavelength": library.wavelength}
        run = xr.DataArray(values, coords, ("time", "wavelength"), attrs={"units": "mAU"})
        areas = np.array([0.003 * part.sum(axis=0).max() for part in parts])
        spectra = np.array([tool["spectrum"](part) for part in parts])
        yield tool["Case"](tuple(names), 0, 1, run, library, areas, spectra)


def peak_sets(tool, data):
    """For each source: its peaks, a library from other injections, their width, and added noise."""

    def as_library(peaks, wavelength):
        spectra = [tool["spectrum"](peak) for peak in peaks.values()]
        return xr.DataArray(spectra, {"compound": list(peaks), "wavelength": wavelength})

    real = [tool["real_peaks"](level, 4) for level in (1, 2)]
    own, other = ({name: peak.values[105:226] for name, peak in each.items()} for each in real)
    yield "Aldehydes", own, as_library(other, real[0]["ba"].wavelength.values), 18, 0
    runs = data.absorbance - data.absorbance.sel(sample="gradient_97", drop=True)
    own, other = (
        {name: cut_out(runs.sel(sample=row[n]), row[2]) for name, row in CYANATION_PEAKS.items()}
        for n in (0, 1)
    )
    yield "Cyanation", own, as_library(other, runs.wavelength.values), 9.5, 0
    runs = specpr.datasets.simulate_study(noise=0).pr.baseline()
    times = {"alpha": 1.0, "beta": 1.8, "gamma": 1.85, "delta": 2.75}
    own = {
        name: cut_out(runs.sel(sample=f"{name}_40"), time, 30, 60) for name, time in times.items()
    }
    yield "Simulated", own, as_library(own, runs.wavelength.values), 12, 0.05


def main():
    folder = public_data()
    tool = runpy.run_path(str(folder / "tools/coelution.py"))
    data = xr.load_dataset(folder / "data/cyanation/cyanation.nc")
    real_studies(folder)
    cyanation(data)
    simulated()
    pairs = list(tool["cases"]())
    for way in ("blind", "with_targets"):
        print(f"72 pairs, {way}:", tool["summary"](tool["score"](tool[way], pairs)))
    print("ttfa:", tool["verdicts"](pairs).value_counts().to_dict())
    for source, *peaks, noise in peak_sets(tool, data):
        for count in (2, 3, 4):
            cases, cells = list(overlaps(tool, *peaks, count, noise)), []
            for way in ("blind", "with_targets"):
                table = tool["score"](tool[way], cases)
                right = (table.found == count).sum()
                cells += [
                    right,
                    table.passed.sum(),
                    f"{table.error.median():.1f} %",
                    table.covered.sum(),
                ]
            print("|", " | ".join(map(str, [source, count, *cells])), "|")


if __name__ == "__main__":
    main()
