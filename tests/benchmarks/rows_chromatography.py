"""A whole study beside MOCCA2, and the baseline of a run beside pybaselines."""

import contextlib
import io

import numpy as np
import pandas as pd

import specpr
from tests.benchmarks.harness import Contest, Row, public_data


def mocca_study(runs):
    """MOCCA2 at its fastest: Fraser-Suzuki peaks, 4 nm bins, and only the window with the peaks."""
    import mocca2

    binned = runs.sel(wavelength=slice(220, 399)).coarsen(wavelength=4).mean()
    data = [
        mocca2.classes.Data2D(binned.time.values, binned.wavelength.values, run.T.astype(float))
        for run in binned.values
    ]
    blanks = np.flatnonzero(runs.kind == "blank")
    names = [name for name in runs.coords if "compound" in runs[name].attrs]
    settings = mocca2.ProcessingSettings(
        peak_model="FraserSuzuki", min_elution_time=2.1, max_elution_time=3.0
    )

    def process():
        study = mocca2.MoccaDataset()
        for row in np.flatnonzero(runs.kind != "blank"):
            blank = data[blanks[np.abs(blanks - row).argmin()]]
            run = mocca2.Chromatogram(data[row], blank, name=str(runs["sample"].values[row]))
            held = [name for name in names if runs[name].values[row] > 0]
            amount = float(runs[held[0]][row]) if held else None
            study.add_chromatogram(run, None, held[0] if held else None, amount)
        with contextlib.redirect_stdout(io.StringIO()):
            study.process_all(settings, verbose=False)
        return study.get_concentrations()[0].set_index("Chromatogram")

    return process


def whole_study():
    folder = public_data() / "data/aldehydes"
    runs = specpr.read_runs(folder / "runs", sheet=folder / "sheet.csv")
    reference = pd.read_csv(folder / "reference_mM.csv", index_col=0)

    def median_error(found):
        found = found.loc[:, ~found.columns.duplicated()]
        found = found.reindex(index=reference.index, columns=reference.columns).fillna(0)
        return np.median(np.abs(found / reference - 1))

    def at_least_as_good(ours, theirs):
        return median_error(ours.concentration.to_pandas()) <= max(median_error(theirs), 0.02)

    return Contest(runs.pr.analyze, mocca_study(runs), at_least_as_good)


def run_baseline():
    from pybaselines import Baseline

    study = specpr.datasets.simulate_study(n_samples=1, n_times=6000, n_wavelengths=200)
    run = study.sel(sample="sample_01").astype(float)
    quiet = specpr.datasets.simulate_study(n_samples=1, n_times=6000, n_wavelengths=200, noise=0)
    truth = (quiet.sel(sample="sample_01") - quiet.sel(sample="blank_1")).values
    area = truth.sum(axis=1) > 0.01 * truth.sum(axis=1).max()

    def per_wavelength():
        fitter = Baseline(run.time.values)
        return np.column_stack([y - fitter.arpls(y, lam=1e10)[0] for y in run.values.T])

    def error(corrected):
        return np.abs((corrected - truth)[area].mean(axis=0)).mean()

    # The blank's drift differs a little from the run's, which bounds what the truth can tell.
    return Contest(
        run.pr.baseline, per_wavelength, lambda ours, peer: error(ours.values) < 1.5 * error(peer)
    )


ROWS = [
    Row(
        "Whole study, `analyze`",
        "26 runs of 2,400 × 241",
        "MOCCA2",
        10,
        whole_study,
        "It takes every wavelength and the whole run; MOCCA2 gets 4 nm bins and a window",
    ),
    Row("Baseline of a run", "6,000 × 200", "pybaselines arPLS", 10, run_baseline),
]
