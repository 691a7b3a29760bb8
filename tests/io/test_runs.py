"""Folders of simulated runs, with their sheets."""

import sys

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import specpr
from specpr.io.grid import on_times
from tests.io import writers as w

TIME = np.linspace(10, 12, 201)
SHEET = (
    "sample,kind,Caffeine [mg/L],IS,dilution,my class,time\n"
    "run10,Blank,,,1,x,1\nrun2.csv, STANDARD ,0.5,2,1,y,2\nrun1,QC,0.25,,10,NA,3\n"
)


def peak(time):
    return 100 * np.exp(-0.5 * ((time - 11) / 0.05) ** 2)


def write_run(path, time=TIME, wavelength=(220, 230, 240), unit=""):
    headings = ",".join(f"{each}{unit}" for each in wavelength)
    values = np.outer(peak(time), np.array(wavelength) / 220)
    return w.write(path, f"time,{headings}\n" + w.rows(time, values, form="{:.7f}"))


@pytest.fixture
def folder(tmp_path):
    for name in ("run1", "run2", "run10"):
        write_run(tmp_path / f"{name}.csv")
    w.write(tmp_path / "sheet.csv", SHEET)
    return tmp_path


def with_sheet(folder, text, **options):
    return specpr.read_runs(folder, w.write(folder / "sheet.csv", text), **options)


def test_the_sheet_becomes_coordinates(folder):
    runs = with_sheet(folder, SHEET)
    assert (runs.name, runs.dims) == ("absorbance", ("sample", "time", "wavelength"))
    assert runs.sample.values.tolist() == ["run10", "run2", "run1"]
    assert runs.kind.values.tolist() == ["blank", "standard", "qc"]
    np.testing.assert_array_equal(runs.Caffeine, [np.nan, 0.5, 0.25])
    assert runs.Caffeine.attrs == {
        "long_name": "Caffeine [mg/L]",
        "units": "mg/L",
        "compound": "Caffeine",
    }
    assert [n for n, c in runs.coords.items() if "compound" in c.attrs] == ["Caffeine", "IS"]
    assert (runs.my_class[2], runs.time_label[2]) == ("NA", 3)
    assert runs.source_file[0] == str(folder / "run10.csv")
    np.testing.assert_allclose(runs.time, TIME)
    np.testing.assert_allclose(runs[0, :, 0], peak(TIME), atol=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        SHEET.replace(",", ";").replace("0.", "0,").encode("utf-16"),
        f"Sample sheet\nSample,of Monday\n\n{SHEET}\n\nChecked by Ann\n",
        SHEET.replace("sample,kind", "样品,类型").replace("Blank", "空白").encode("utf-8-sig"),
        SHEET.replace("sample,kind", " Sample Name ,Type").replace("run1,", "RUN1,"),
        SHEET.replace("0.5", "0.5 mg/L").replace("\n", ",,\r\n"),
        "\n".join(map(",".join, zip(*(r.split(",") for r in SHEET.splitlines()), strict=True))),
    ],
)
def test_a_sheet_as_people_save_it(folder, text):
    xr.testing.assert_equal(with_sheet(folder, text), with_sheet(folder, SHEET))


def test_a_sheet_in_a_workbook(folder):
    path = w.workbook(folder, [line.split(",") for line in SHEET.splitlines()])
    xr.testing.assert_equal(specpr.read_runs(folder, path), with_sheet(folder, SHEET))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "run1,",
            "run1b,",
            r"No row names the runs 'run1\.csv'.*'run1b' \(line 4\)\. Is it 'run1'",
        ),
        ("run1,", "run10,", "'run10' more than once"),
        ("run1,", ",", "line 4 names no sample"),
        ("0.5", "<0.1", "line 3, under 'Caffeine"),
        ("0.5", "-0.5", "negative"),
        ("0.5", "0,5", "line 3 has more cells"),
        ("kind", "sort", "headed 'kind'"),
        ("sample", "vial", "headed 'sample'"),
    ],
)
def test_a_faulty_sheet_is_refused_by_row(folder, old, new, cause):
    with pytest.raises(specpr.FileError, match=cause):
        with_sheet(folder, SHEET.replace(old, new))


def test_run_order_and_paperwork(folder):
    runs = specpr.read_runs(folder)
    runs.pr.save(folder / "runs.nc")
    runs.sum("time").pr.export(folder / "areas.csv")
    w.write(folder / "targets.csv", "nm,a,b\n220,1,2\n230,3,4\n")
    w.jcamp(folder)
    w.write(folder / "notes.csv", "The column was new.")
    w.write(folder / "method/report.pdf", b"%PDF\0\1")
    assert specpr.read_runs(folder).sample.values.tolist() == ["run1", "run2", "run10"]
    assert len(specpr.read_runs(folder / "run?.csv")) == 2
    assert len(specpr.read(folder)) == len(with_sheet(folder, SHEET)) == 3


def test_acquisition_time_comes_before_the_sheet(tmp_path):
    for name, hour in (("a_0.5", 12), ("b", 9)):
        w.write(tmp_path / f"{name}.D/DAD1.UV", w.uv_bytes(name, f"26-Jan-22, {hour}:00:00"))
    runs = with_sheet(tmp_path, "sample,kind\na_0.5,standard\nb.D,blank\n")
    assert runs.kind.values.tolist() == ["blank", "standard"]
    assert runs.acquired.values.tolist() == ["2022-01-26T09:00:00", "2022-01-26T12:00:00"]
    assert specpr.read_runs(sorted(tmp_path.glob("*/*.UV"))).sample.values.tolist() == [
        "b",
        "a_0.5",
    ]


def test_files_of_one_name_are_told_apart(tmp_path):
    paths = [write_run(tmp_path / day / "a.csv") for day in ("mon", "tue")]
    assert specpr.read_runs(paths).sample.values.tolist() == ["mon/a", "tue/a"]
    with pytest.raises(specpr.FileError, match="give more of the path"):
        specpr.read_runs(paths, w.write(tmp_path / "s.csv", "sample,kind\na,blank\n"))


def test_single_channels_have_no_wavelength_dimension(tmp_path):
    runs = specpr.read_runs([w.agilent_ch(tmp_path / day).parent for day in "ab"])
    assert (runs.dims, runs.wavelength) == (("sample", "time"), 230)


@pytest.mark.parametrize(
    "time",
    [TIME + 0.005, TIME + 1e-9, TIME[::2], np.r_[10:11:0.005, 11:12.001:0.01], np.delete(TIME, 96)],
)
def test_other_time_axes_keep_area_and_shape(folder, time):
    write_run(folder / "run2.csv", time)
    run = specpr.read_runs(folder).sel(sample="run2", wavelength=220)
    assert np.ptp(np.diff(run.time)) < 1e-9
    assert run.integrate("time") == pytest.approx(np.trapezoid(peak(time), time), rel=1e-6)
    np.testing.assert_allclose(run, peak(run.time), atol=1)


@given(
    st.lists(st.floats(0.2, 3), min_size=60, max_size=90), st.floats(0.4, 2.5), st.integers(0, 99)
)
def test_any_axis_keeps_areas_and_constants(steps, step, seed):
    time = np.cumsum(np.r_[np.ones(15), steps, np.ones(15)])
    grid = np.arange(time[0], time[-1], step)
    values = np.pad(np.random.default_rng(seed).random(len(steps)), 15)
    assert np.trapezoid(on_times(values, time, grid), grid) == pytest.approx(
        np.trapezoid(values, time)
    )
    np.testing.assert_allclose(on_times(np.ones_like(time), time, grid), 1)


def test_bad_files_are_listed_together_and_skipped_only_when_asked(folder):
    w.write(folder / "cut.D/DAD1.UV", w.uv_bytes()[:-50])
    w.write(folder / "empty.csv", "")
    write_run(folder / "short.csv", TIME[:100])
    write_run(folder / "narrow.csv", wavelength=(220, 222))
    write_run(folder / "other_unit.csv", unit=" [mV]")
    write_run(folder / "holed.csv", np.delete(TIME, slice(60, 140)))
    with pytest.raises(specpr.FileError, match=r"6 of 9 files.*skip_bad") as refusal:
        specpr.read_runs(folder)
    for name in ("cut.D", "empty", "short", "narrow", "other_unit", "holed"):
        assert name in str(refusal.value)
    with pytest.warns(UserWarning, match="6 of 9 files were left out"):
        assert len(specpr.read_runs(folder, skip_bad=True)) == 3


def test_a_skipped_run_takes_its_row_with_it(folder):
    w.write(folder / "run2.csv", "")
    with pytest.warns(UserWarning, match="run2"):
        assert with_sheet(folder, SHEET, skip_bad=True).kind.values.tolist() == ["blank", "qc"]


def test_different_ranges_are_cut_only_when_asked(folder):
    write_run(folder / "run10.csv", np.linspace(10, 14, 401))
    assert with_sheet(folder, SHEET).time[-1] == 12  # a blank may run longer
    write_run(folder / "run1.csv", wavelength=(220, 225, 230, 235, 240, 260, 280))
    with pytest.raises(specpr.FileError, match=r"(?s)run1\.csv.*wavelength=.*time="):
        specpr.read_runs(folder)
    runs = specpr.read_runs(folder, time=(10.5, 11.5), wavelength=slice(225, 240))
    assert runs.shape == (3, 101, 2)
    np.testing.assert_allclose(runs[0], runs[1])


def test_saved_runs_take_a_new_sheet(folder):
    specpr.read_runs(folder).pr.save(folder / "runs.nc")
    runs = specpr.read_runs(folder / "runs.nc", folder / "sheet.csv")
    assert runs.kind.sel(sample="run2") == "standard"


@pytest.mark.parametrize(
    ("chunks", "sizes"), [(2, (2, 1)), ({"sample": 1}, (1, 1, 1)), ("auto", (3,))]
)
def test_chunks_give_the_same_runs(folder, chunks, sizes):
    write_run(folder / "run2.csv", TIME + 0.003)
    lazy = with_sheet(folder, SHEET, chunks=chunks)
    assert lazy.chunks[0] == sizes
    xr.testing.assert_identical(lazy.compute(), with_sheet(folder, SHEET))
    write_run(folder / "run2.csv", TIME[:50])
    with pytest.raises(specpr.FileError, match="has changed"):
        lazy.compute()


def test_chunks_without_dask_name_the_install_command(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "dask.array", None)
    for call in (specpr.read_runs, specpr.load):
        with pytest.raises(specpr.SpecprError, match=r'pip install "specpr\[dask\]"'):
            call(folder, chunks=2)
