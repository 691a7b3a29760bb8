"""Tables, sheets and runs that hold more, or are laid out otherwise, than the plain ones."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import specpr
from tests.io import writers as w

AXIS = [0.0, 0.1, 0.2, 0.3, 0.4]


@pytest.fixture
def read(tmp_path):
    return lambda text, **options: specpr.read(w.write(tmp_path / "t.csv", text), **options)


@pytest.mark.parametrize(
    "text",
    [
        "sample,Cu,Mn\na,1,2\n\nsample,Cu,Mn\nb,3,4\n",
        "sample,Cu,Mn\na,1,2\nb,3,4\n\nMean,2,3\nSD,1.41,1.41\n",
        "sample,Cu,Mn\na,1%,2 %\nb,3%,4 %\n",
        "sample,feature,value\na,Cu,1\nb,Cu,3\nb,Mn,4\na,Mn,2\n",
    ],
)
def test_the_same_table(text, read):
    x = read(text)
    assert x.to_pandas().to_dict("index") == {"a": {"Cu": 1, "Mn": 2}, "b": {"Cu": 3, "Mn": 4}}
    assert x.attrs.get("units") == ("%" if "%" in text else None)


def test_samples_called_like_statistics_are_kept(read):
    assert len(read("sample,Cu,Mn\na,1,2\nb,3,4\nMax,9,9\nSD,5,6\n")) == 4


def test_a_value_with_its_error_is_not_taken_for_a_label(read):
    text = "sample,Cu,Mn\na,1.2 ± 0.1,2\nb,3.1 ± 0.2,4\n"
    with pytest.raises(specpr.FileError, match="labels="):
        read(text)
    assert read(text, labels=["Cu"]).shape == (2, 1)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_export_reads_back(suffix, tmp_path, read):
    run = read("time,220 [mAU],230 [mAU],240 [mAU]\n0,1,2,3\n0.5,4,5,6\n")
    spectra = read("sample,class,220,230,240\n007,x,1,2,3\nNA,y,4,5,6\n")
    for number, x in enumerate((run, spectra, specpr.datasets.hair())):
        x.pr.export(path := tmp_path / f"{number}.{suffix}")
        back = specpr.read(path)
        assert back.equals(x)
        assert back.attrs.get("units") == x.attrs.get("units")


def test_a_second_axis_is_not_taken_for_a_sample(read):
    with pytest.raises(specpr.FileError, match="second axis"):
        read("time,wavelength,abs\n0,220,1\n0.1,230,2\n0.2,240,3\n")


def test_remarks_stay_with_their_wavelengths(read):
    x = read("nm,a,note,b\n240,1,,2\n230,3,,4\n220,5,lamp,6\n")
    assert x.values.tolist() == [[5, 3, 1], [6, 4, 2]]
    assert x.note.values.tolist() == ["lamp", "", ""]


def test_spectra_that_each_repeat_the_axis(read):
    x = read("nm,a,,nm,b\n220,1,,220,2\n230,3,,230,4\n")
    assert x.sel(sample="b").values.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("headings", "row"),
    [
        ("#Point,X(Minutes),Signal (mAU)", "{n},{t},{y}"),
        ("t/min,Signal/mAU", "{t},{y}"),
        ("t (min),Abs (mAU),Peak", "{t},{y},x"),
    ],
)
def test_a_chromatogram(headings, row, read, tmp_path):
    x = read("\n".join([headings, *(row.format(n=n, t=t, y=n * n) for n, t in enumerate(AXIS))]))
    assert (x.time.values.tolist(), x.values.tolist(), x.units) == (AXIS, [0, 1, 4, 9, 16], "mAU")
    assert specpr.read_runs(tmp_path, time=(0.1, 0.3)).shape == (1, 3)


def test_clock_times_do_not_make_wavelengths_times(read):
    assert read("time,220,230\n09:00:00,1,2\n09:00:06,3,4\n").dims == ("sample", "wavelength")


def write_runs(folder, ends, late_peak=0.0):
    rng = np.random.default_rng(0)
    for name, end in ends.items():
        time = np.arange(100 * end + 1) / 100
        peaks = np.exp(-0.5 * ((time[:, None] - [3, 9]) / 0.05) ** 2) @ [100, late_peak]
        values = (peaks + 2 * time)[:, None] + rng.normal(0, 0.02, (len(time), 2))
        w.write(folder / f"{name}.csv", "time,220,230\n" + w.rows(time, values, form="{:.4f}"))
    return folder


@pytest.mark.parametrize("chunks", [None, 1])
@pytest.mark.parametrize("ends", [{"a": 10, "b": 8}, {"a": 8, "b": 8, "c": 12}])
def test_runs_of_other_lengths_are_cut_unless_a_peak_is_lost(ends, chunks, tmp_path):
    with pytest.warns(UserWarning, match="cut to 0 to 8 min"):
        runs = specpr.read_runs(write_runs(tmp_path, ends), chunks=chunks)
    assert runs.shape == (len(ends), 801, 2)
    with pytest.raises(specpr.FileError, match=r"has a peak at (9|8\.9).*time="):
        specpr.read_runs(write_runs(tmp_path, ends, late_peak=1), chunks=chunks)


def test_a_slightly_shorter_run_costs_no_peak_in_silence(tmp_path):
    ends = {"a": 9.2, "b": 8.8, "c": 9.2}
    assert specpr.read_runs(write_runs(tmp_path, ends)).time[-1] == pytest.approx(8.8, abs=0.011)
    with pytest.raises(specpr.FileError, match=r"b\.csv: it runs.*a\.csv has a peak at 9"):
        specpr.read_runs(write_runs(tmp_path, ends, late_peak=10))


def test_half_a_run_is_refused(tmp_path):
    with pytest.raises(specpr.FileError, match=r"b\.csv: it runs from 0 to 5"):
        specpr.read_runs(write_runs(tmp_path, {"a": 10, "b": 5, "c": 10}))


@pytest.fixture
def runs(tmp_path):
    return write_runs(tmp_path / "runs", dict.fromkeys(["001", "002", "003"], 1))


@pytest.mark.parametrize(
    "text",
    [
        "sample,kind,c\n1,standard,1\n2,standard,2\n3,sample,-\n",
        "sample,file,kind,c\nlow,001,standard,1\nhigh,002,standard,2\ntea,003,sample,\n",
        "sample,kind,c\nC:\\Data\\runs\\001.csv,standard,1\n002,standard,2\n003,sample,\n",
    ],
)
def test_the_same_sheet(text, runs, tmp_path):
    x = specpr.read_runs(runs, w.write(tmp_path / "sheet.csv", text))
    np.testing.assert_array_equal(x.c, [1, 2, np.nan])
    assert (x.c.compound, x.sample.values.tolist()) == ("c", ["001", "002", "003"])


def test_a_sheet_as_a_dataframe(runs):
    sheet = pd.DataFrame({"sample": ["001", "002", "003"], "kind": "standard", "c": [1, 2, 1.125]})
    for frame in (sheet, sheet.set_index("sample")):
        assert specpr.read_runs(runs, frame).c.values.tolist() == [1, 2, 1.125]
    with pytest.raises(specpr.SpecprError, match="path or a DataFrame"):
        specpr.read_runs(runs, {"sample": []})


def test_a_merged_cell_holds_for_all_its_rows(runs, tmp_path):
    book = openpyxl.Workbook()
    rows = [["sample", "kind", "c"], [None, None, "mM"], ["001", "standard", 1], ["002", None, 2]]
    for row in [*rows, ["003"]]:
        book.active.append(row)
    for cells in ("A1:A2", "B1:B2", "B3:B4"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "sheet.xlsx")
    x = specpr.read_runs(runs, tmp_path / "sheet.xlsx")
    assert (x.kind.values.tolist(), x.c.units) == (["standard", "standard", "sample"], "mM")


def test_a_compound_split_by_its_comma_is_refused(runs, tmp_path):
    text = "sample,kind,2,4-D [mM]\n001,standard,1\n002,standard,2\n003,sample,\n"
    with pytest.raises(specpr.FileError, match="splits the heading '2,4-D"):
        specpr.read_runs(runs, w.write(tmp_path / "sheet.csv", text))
