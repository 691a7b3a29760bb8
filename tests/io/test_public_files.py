"""Real instruments' files against the values that other readers or the vendors' exports give."""

import json

import numpy as np
import pytest

import specpr

FORMATS = """
agilent_chemstation agilent_masshunter agilent_openlab_dx andi_cdf bruker_opus chemstation_csv
chromeleon galactic_spc jcamp omnic_spa shimadzu_ascii shimadzu_lcd shimadzu_uvprobe
spectrophotometer waters_arw waters_masslynx
""".split()  # noqa: SIM905


def manifest(shared):
    """The entries of both manifests. The second corrects the first."""
    first, second = (
        json.loads((shared / "formats" / name).read_text(encoding="utf-8"))
        for name in ("MANIFEST.json", "MANIFEST-2.json")
    )
    entries = [*first["files"], *second["files"], *second["replaces"]]
    return list({entry["path"]: entry for entry in entries}.values())


def check(x, expected):
    assert list(x.shape) == expected["shape"]
    if expected.get("sample_name"):
        assert x.attrs["sample_name"] == expected["sample_name"]
    unit, factor = expected["units"], 1
    if "x0.001 gives mAU" in unit:
        unit, factor = "mAU", 1e-3
    if unit.startswith(("not stated", "stored")):
        assert "units" not in x.attrs
    elif "time" in x.dims or unit in ("AU", "%", "counts"):
        assert x.attrs["units"] == unit.split()[0]
    ranges = {"time": expected["time_min"], x.dims[-1] + " ": expected.get("x_first_last")}
    for dim, ends in (ranges | {"wavelength": expected.get("wavelength_nm")}).items():
        if ends:
            found = np.atleast_1d(x[dim.strip()])[[0, -1]]
            np.testing.assert_allclose(found, sorted(ends), 1e-6, 1e-6)
    if dim := {"nm": "wavelength", "1/cm": "wavenumber"}.get(expected.get("x_units", "")[:4]):
        assert x.dims[-1] == dim
    for number, (time, label, value) in enumerate(expected["spots"]):
        at = x if time is None else x.sel(time=time, method="nearest", tolerance=1e-5)
        if "spot_rows" in expected:
            at = x[expected["spot_rows"][number]]
        if at.ndim:
            at = at[abs(at[at.dims[0]] - label) < 1e-6 * abs(label) + 1e-5]
        tolerance = expected.get("abs_tolerance", 1e-9)
        assert np.isclose(at, value * factor, 1e-6, tolerance).any()


@pytest.mark.parametrize("folder", FORMATS)
def test_files_give_their_known_values(shared, folder):
    listed = manifest(shared)
    assert {entry["path"].partition("/")[0] for entry in listed} == set(FORMATS)
    entries = [entry for entry in listed if entry["path"].startswith(f"{folder}/")]
    assert entries
    for entry in entries:
        path, expected = shared / "formats" / entry["path"], entry["expected"]
        print(path)
        if "malformed" in expected.get("role", ""):
            with pytest.raises(specpr.FileError, match=path.name):
                specpr.read(path)
        elif "spectra" in expected:
            for spectrum in expected["spectra"]:
                check(specpr.read(path, spectrum["sample_name"]), spectrum)
        elif "role" not in expected:
            check(specpr.read(path), expected)
            for other in expected.get("other_signals", ()):
                check(specpr.read(path, other["signal"]), other)


@pytest.mark.parametrize(
    ("folder", "shape"),
    [
        ("agilent_chemstation/ba_1.D", (2494, 241)),
        ("agilent_chemstation/mwd.d", (1801,)),
        ("agilent_masshunter/example.d", (240, 276)),
        ("waters_masslynx/blue.raw", (3001, 190)),
        ("agilent_openlab_dx/teal.dx", (750, 226)),
        ("shimadzu_ascii/multichannel_chrom.txt", (3360,)),
    ],
)
def test_the_diode_array_is_the_default_and_every_signal_reads(shared, folder, shape):
    path = shared / "formats" / folder
    assert specpr.read(path).shape == shape
    assert all(specpr.read(path, name).dims[0] == "time" for name in specpr.signals(path))


def test_a_real_study_keeps_its_areas_and_its_sheet(shared):
    study = shared / "data/aldehydes"
    runs = specpr.read_runs(study / "runs", study / "sheet.csv")
    assert runs.dims == ("sample", "time", "wavelength")
    assert list(runs.acquired.values) == sorted(runs.acquired.values)
    assert [name for name, c in runs.coords.items() if "compound" in c.attrs] == [
        "ba",
        "cl",
        "ome",
        "nme2",
    ]
    for run in runs.sel(wavelength=250):
        raw = specpr.read(run.source_file.item()).sel(wavelength=250)
        window = run.sel(time=slice(2.1, 2.9))
        inside = raw.time.values[(raw.time > window.time[0]) & (raw.time < window.time[-1])]
        raw = raw.interp(time=[window.time.values[0], *inside, window.time.values[-1]])
        assert window.integrate("time") == pytest.approx(float(raw.integrate("time")), abs=2e-3)


def test_public_tables_read_with_defaults(shared):
    oils = specpr.read(shared / "data/olive_oil/FTIR_Spectra_olive_oils.csv")
    assert oils.sizes == {"sample": 120, "wavenumber": 570}
    assert (len(set(oils.label.values)), len(set(oils.Sample_Number.values))) == (4, 60)
    oregano = specpr.read(shared / "data/oregano/Target_Train.csv")
    assert oregano.sel(sample="Bio01", wavenumber=8998.367) == -1.0366
    wines = specpr.read(shared / "data/wines/wines_full.csv")
    assert wines.shape == (178, 27)
    assert (wines.sel(sample=1, feature="Alcohol"), wines.Category[0]) == (14.23, "Barolo")
