"""Reading each format, whole studies, and saving, on simulated files."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

import specpr
from tests.benchmarks.harness import Contest, Row, public_data, scratch
from tests.io import binary_writers as binary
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


def trace(count):
    """Whole numbers with peaks and noise, as a detector stores them."""
    return (1000 * run(count, 1)[2][:, 0]).round()


def against_opus():
    from brukeropus import read_opus

    path = write(scratch() / "a.0", binary.opus_bytes(trace(5000)))
    return Contest(
        lambda: specpr.read(path),
        lambda: read_opus(path).a.y,
        lambda ours, theirs: np.array_equal(ours[::-1], theirs),
    )


def against_rainbow():
    from rainbow.agilent.chemstation import decode_double_delta

    path = write(scratch() / "a.ch", binary.gc_bytes(trace(40_000) // 20, step=50))

    def decode():
        with path.open("rb") as file:
            return decode_double_delta(file, 6144)

    return Contest(
        lambda: specpr.read(path),
        decode,
        lambda ours, theirs: np.array_equal(8 * (ours - 1), theirs),
    )


def alone(write_bytes, make_values, as_written):
    """A reader with no peer, checked against what was written."""
    values = make_values()
    path = write(scratch() / "simulated", write_bytes(values))
    return Contest(
        lambda: specpr.read(path), None, lambda ours, _: np.allclose(as_written(ours), values)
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
BINARIES = {
    ("an .lcd channel", "40,000"): (binary.lcd_bytes, partial(trace, 40_000), lambda x: 8 * x[1:]),
    ("an .lcd cube", "3,000 × 200"): (
        lambda cube: binary.lcd_bytes(cube[:, 0], cube),
        lambda: (1000 * run(3000)[2]).round(),
        lambda x: 1000 * x,
    ),
    ("Galactic .spc", "100 × 300"): (
        binary.galactic_bytes,
        lambda: (run(100, 300)[2] * 4).round() / 8,
        lambda x: x[:, ::-1],
    ),
    ("UVProbe .spc", "5,000"): (
        partial(binary.uvprobe_bytes, 190 + np.arange(5000) / 10),
        partial(trace, 5000),
        lambda x: x,
    ),
    ("OMNIC .spa", "5,000"): (binary.omnic_bytes, partial(trace, 5000), lambda x: x[::-1]),
}
ROWS = [
    *(
        Row(
            f"Read {name}",
            f"{n:,} × 200",
            "bare pandas.read_csv",
            WITHIN,
            partial(against_pandas, writer, n),
            "The text is decoded and split into lines, to find the table and check its rows",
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
    Row("Read Agilent .ch 181", "40,000", "rainbow, decoding only", None, against_rainbow),
    Row(
        "Read Bruker OPUS",
        "5,000",
        "brukeropus",
        None,
        against_opus,
        "It calls brukeropus, checks for damage and labels the result",
    ),
    *(
        Row(f"Read {name}", size, "", None, partial(alone, *parts))
        for (name, size), parts in BINARIES.items()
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
