"""Single chromatograms in text, as people and programs write them."""

import numpy as np
import pytest

import specpr
from specpr.cli import main
from tests.io import writers as w

TIME = np.arange(600) / 300
TRACE = (100 * np.exp(-0.5 * ((TIME - 1) / 0.1) ** 2) + np.sin(1e4 * TIME) / 10).round(3)
ROWS = w.rows(TIME, TRACE, form="{:.6f}").splitlines(keepends=True)
STEPS = w.rows(TIME, 0.2 + 0 * TIME, TRACE, separator="\t", form="{:.6f}")
STEPS = STEPS.replace("0.200000", "n.a.", 1)
TEXTS = {
    "no headings": "".join(ROWS),
    "spaces": "".join(ROWS).replace(",", "  "),
    "decimal commas": "".join(ROWS).replace(",", ";").replace(".", ","),
    "x and y": "x,y\n" + "".join(ROWS),
    "a comment": "# from the old HPLC\n" + "".join(ROWS),
    "milliseconds": "RT(milliseconds),mAU\n" + w.rows(60000 * TIME, TRACE),
    "seconds": "Sec,Intensity\n" + w.rows(60 * TIME, TRACE),
    "two times": "RT(milliseconds),RT(minutes) - NOT USED BY IMPORT,RI,TIC\n"
    + w.rows(60000 * TIME, TIME, 0 * TIME, TRACE),
    "steps": f"Time (min)\tStep (s)\tValue (mAU)\n{STEPS}",
    "steps with no headings": STEPS,
    "each row twice": "time,signal\n" + "".join(row * 2 for row in ROWS),
    "some rows twice": "".join(ROWS[:300] + ROWS[290:]),
    "all of it twice": "time,signal\n" + 2 * "".join(ROWS),
    "rounded times": "time,signal\n" + w.rows(TIME.round(2), TRACE),
    "rounded to three digits": "".join(f"{t:.3g},{y}\n" for t, y in zip(TIME, TRACE, strict=True)),
    "rounded and twice": w.rows(TIME.round(2).repeat(2), TRACE.repeat(2)),
}


@pytest.mark.parametrize("name", TEXTS)
def test_each_is_one_trace_in_minutes(name, tmp_path):
    for file in ("a.xy", "b.csv"):
        w.write(tmp_path / file, TEXTS[name])
    runs = specpr.read_runs(tmp_path)
    assert runs.sample.values.tolist() == ["a", "b"]
    np.testing.assert_allclose(runs.time, TIME, atol=1e-4)
    np.testing.assert_allclose(runs[0], TRACE, atol=1e-3)


def test_rounded_times_in_an_instruments_export(tmp_path):
    x = specpr.read(w.write(tmp_path / "a.arw", w.rows(TIME.round(2), TRACE, separator="\t")))
    np.testing.assert_allclose(x.time, TIME, atol=1e-4)


@pytest.mark.parametrize(
    "values", [np.c_[TRACE, 50 - TRACE], np.c_[TRACE, TRACE + 0.01]], ids=["channels", "replicates"]
)
def test_several_values_for_each_time_are_not_one_trace(values, tmp_path):
    path = w.write(tmp_path / "a.csv", "time,signal\n" + w.rows(TIME.repeat(2), values.ravel()))
    with pytest.raises(specpr.FileError, match="different values for 0 min"):
        specpr.read(path)


def test_a_text_that_ends_in_zero_bytes_is_refused(tmp_path):
    with pytest.raises(specpr.FileError, match=r"a\.csv.*zero bytes"):
        specpr.read(w.write(tmp_path / "a.csv", "time,y\n" + "".join(ROWS[:400]) + "\0" * 4000))


def test_a_folder_without_runs_says_what_it_holds(tmp_path):
    w.write(tmp_path / "a.csv", "Время,220,230\n0.5,1,2\n1.0,3,4\n")
    with pytest.raises(specpr.FileError, match=r"no runs.*a\.csv: it holds sample by.*'time'"):
        specpr.read_runs(tmp_path)


def test_bare_columns_too_long_for_minutes_need_a_heading(tmp_path):
    w.write(tmp_path / "a.xy", w.rows(900 * TIME, TRACE))
    with pytest.raises(specpr.FileError, match=r"a\.xy.*'time \(s\)'"):
        specpr.read_runs(tmp_path)


def test_bare_columns_with_a_sheet_and_beside_other_runs(tmp_path):
    for name in "ab":
        w.write(tmp_path / f"runs/{name}.xy", TEXTS["no headings"])
    sheet = w.write(tmp_path / "sheet.csv", "sample,kind\na,blank\nb,sample\n")
    assert specpr.read_runs(tmp_path / "runs", sheet).kind.values.tolist() == ["blank", "sample"]
    w.write(tmp_path / "runs/c.xy", TEXTS["no headings"])
    with pytest.raises(specpr.FileError, match=r"No row names the runs 'c\.xy'"):
        specpr.read_runs(tmp_path / "runs", sheet)
    w.write(tmp_path / "other/gradient.csv", "0,5\n2.5,50\n10,95\n")
    assert len(specpr.read_runs(w.andi(tmp_path / "other").parent)) == 1


def test_bare_columns_are_spectra_to_a_model_of_spectra(tmp_path):
    for amount in range(1, 7):
        text = w.rows(100 + 900 * TIME, amount * TRACE, separator=" ")
        w.write(tmp_path / f"spectra/s{amount}.xy", text)
    known = specpr.read(tmp_path / "spectra", axis="wavenumber")
    assert known.sizes == {"sample": 6, "wavenumber": 600}
    known.assign_coords(c=("sample", np.arange(1.0, 7))).pr.pls("c", 1).pr.save(tmp_path / "m.nc")
    main(["predict", f"{tmp_path}/m.nc", f"{tmp_path}/spectra", f"--out={tmp_path}/found.nc"])
    np.testing.assert_allclose(specpr.load(tmp_path / "found.nc").predicted, range(1, 7), 1e-4)
