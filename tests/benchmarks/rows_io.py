"""Reading text formats, whole studies, and saving, on simulated files."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

import specpr
from tests.benchmarks.harness import Contest, Row, public_data, scratch
from tests.io.writers import rows, write

WITHIN = 1 / 1.3  # at most 1.3 times the time of a bare parse


def run(n_times, n_wavelengths=200):
    rng = np.random.default_rng(0)
    time, wavelength = np.arange(n_times) / 600, 200 + np.arange(n_wavelengths)
    values = 500 * np.outer(np.sin(time * 9) ** 40, rng.random(n_wavelengths))
    return time, wavelength, values + rng.normal(0, 0.1, values.shape)


def chemstation(n_times):
    time, wavelength, values = run(n_times)
    text = "," + ",".join(map(str, wavelength)) + "\r\n" + rows(time, values, form="{:.5f}")
    return write(scratch() / "run.D/DAD1.CSV", text, "utf-16"), {
        "skiprows": 1,
        "encoding": "utf-16",
    }


def labsolutions(n_times):
    time, wavelength, values = run(n_times)
    text = (
        "[Header]\r\nApplication Name,LabSolutions\r\n\r\n[PDA 3D]\r\n"
        f"# of Wavelength Axis Points,200\r\n# of Time Axis Points,{n_times}\r\nR.Time (min)\r\n"
        f"     ,{','.join(map(str, wavelength * 100))}\r\n"
    )
    body = rows(time.round(5), (values * 1000).round(), form="{:.10g}")
    return write(scratch() / "run.txt", text + body), {"skiprows": 8}


def empower(n_times):
    time, wavelength, values = run(n_times)
    text = '"SampleName"\r"mix"\rWavelength\t' + "\t".join(map(str, wavelength)) + "\rTime\r"
    body = rows(time, values, separator="\t", end="\r", form="{:.7g}")
    return write(scratch() / "run.arw", text + body), {"skiprows": 4, "sep": "\t"}


def table(n_samples):
    _, wavelength, values = run(n_samples)
    frame = pd.DataFrame(values.round(5), [f"s{n}" for n in range(n_samples)], wavelength)
    frame.to_csv(scratch() / "table.csv", index_label="sample")
    return scratch() / "table.csv", {"skiprows": 1}


def proportional(ours, theirs):
    """The peers differ from us, and from each other, in the unit."""
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    return np.allclose(ours / ours.max(), theirs / theirs.max(), atol=1e-6)


def against_pandas(writer, size):
    path, options = writer(size)
    return Contest(
        lambda: specpr.read(path),
        lambda: pd.read_csv(path, header=None, **options),
        lambda ours, theirs: proportional(ours, theirs.iloc[:, 1:]),
    )


def against_mocca(writer, parser):
    from mocca2 import parsers

    path, _ = writer(3000)
    return Contest(
        lambda: specpr.read(path),
        lambda: parsers.load_data2d(str(path), format=parser),
        lambda ours, theirs: proportional(ours, theirs.data.T),
    )


def study():
    import rainbow

    runs = public_data() / "data/aldehydes/runs"
    return Contest(
        lambda: specpr.read_runs(runs),
        lambda: [rainbow.read(str(path)).datafiles[0] for path in sorted(runs.iterdir())],
        lambda ours, theirs: np.allclose(
            ours.max(["time", "wavelength"]), [file.data.max() for file in theirs], 0.02
        ),
    )


def saving():
    values = np.random.default_rng(0).random((20, 3000, 200), np.float32)
    x = xr.DataArray(values, dims=("sample", "time", "wavelength"))
    ours, theirs = scratch() / "ours.nc", scratch() / "theirs.nc"
    return Contest(
        lambda: x.pr.save(ours),
        lambda: x.to_netcdf(theirs),
        lambda *_: specpr.load(ours).equals(xr.load_dataarray(theirs)),
    )


TEXTS = {
    "ChemStation CSV": chemstation,
    "LabSolutions text": labsolutions,
    "Empower text": empower,
    "a table of spectra": table,
}
ROWS = [
    *(
        Row(
            f"Read {name}",
            f"{n:,} × 200",
            "bare pandas.read_csv",
            WITHIN,
            partial(against_pandas, writer, n),
            "The encoding is detected and the text decoded, which pandas is told or skips",
        )
        for name, writer in TEXTS.items()
        for n in (3000, 30_000)
    ),
    *(
        Row(f"Read {name}", "3,000 × 200", "MOCCA2", 2, partial(against_mocca, TEXTS[name], parser))
        for name, parser in (
            ("ChemStation CSV", "chemstation"),
            ("LabSolutions text", "labsolutions"),
        )
    ),
    Row(
        "Read runs onto one grid",
        "26 × 2,500 × 241",
        "rainbow, decoding only",
        None,
        study,
        "It also checks each file for cuts, and interpolates the runs to one grid",
    ),
    Row(
        "Save, synced to disk",
        "20 × 3,000 × 200",
        "to_netcdf, not synced",
        None,
        saving,
        "It waits until the disk has the file",
    ),
]
