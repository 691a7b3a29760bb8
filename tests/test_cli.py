import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import specpr
from specpr.cli import commands, main

ROOT = Path(__file__).parent.parent
SIMULATED = specpr.datasets.simulate_study(n_samples=6, n_times=400, n_wavelengths=20)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    runs, sheet = specpr.datasets.write_study(SIMULATED, tmp_path_factory.mktemp("study"))
    return [str(runs), "--sheet", str(sheet)]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_is_true(study):
    truth = specpr.datasets.true_concentration(SIMULATED).sel(sample=study["sample"].values)
    np.testing.assert_allclose(study.concentration.sel(compound=truth.compound), truth, rtol=0.03)


def test_the_demo_can_be_run_twice(capsys):
    main(["demo"])
    main(["demo"])
    shown = capsys.readouterr().out
    assert "simulated" in shown
    assert "true" in shown
    assert "report.html" in shown
    assert "simulated" in Path("specpr-demo/report.html").read_text(encoding="utf-8").lower()


def test_analyze_predict_report_and_info(files, capsys):
    main(["analyze", *files, "--out", "s.nc", "--table", "s.csv", "--report", "s.html"])
    assert "sample_06" in capsys.readouterr().out
    study = specpr.load("s.nc")
    assert_is_true(study)
    exported = pd.read_csv("s.csv")["concentration [mg/L]"]
    np.testing.assert_allclose(exported, study.concentration.values.ravel())
    main(
        ["predict", "s.nc", f"{files[0]}/sample_02.D", f"{files[0]}/sample_03.D", "--out", "new.nc"]
    )
    assert_is_true(specpr.load("new.nc"))
    main(["report", "new.nc"])
    assert "sample_03" in Path("new.html").read_text(encoding="utf-8")
    main(["info", "s.nc"])
    assert "study" in capsys.readouterr().out


@pytest.mark.parametrize(("memory", "in_chunks"), [(10**12, False), (10**6, True)])
def test_converted_runs_keep_their_sheet(files, monkeypatch, memory, in_chunks):
    monkeypatch.setattr(commands, "total_memory", lambda: memory)
    assert commands.Source([Path(files[0])]).is_large() == in_chunks
    main(["convert", *files, "--out", "runs.nc"])
    main(["analyze", "runs.nc", "--out", "s.nc"])
    assert_is_true(specpr.load("s.nc"))


def test_targets_without_a_sheet_and_names_that_look_like_markup(files, capsys):
    spectra = SIMULATED.pr.analyze().spectra[:2].assign_coords(compound=["[bold]x[/]", "[/]"])
    spectra.to_pandas().to_csv("targets.csv")
    main(["analyze", files[0], "--targets", "targets.csv", "--out", "s.nc"])
    assert "[bold]x[/]" in capsys.readouterr().out
    assert specpr.load("s.nc").area.sel(sample="alpha_40", compound="[bold]x[/]") > 5


def test_models_of_tables_and_of_runs(files, capsys):
    thyroid = specpr.datasets.thyroid()
    thyroid[:16].pr.autoscale().pr.lda("diagnosis").pr.save("table.nc")
    thyroid[16:].to_pandas().to_csv("new.csv")
    main(["predict", "table.nc", "new.csv", "--out", "out.nc"])
    assert specpr.load("out.nc").predicted.values.tolist() == [1, 1, 2, 2]
    assert "predicted" in capsys.readouterr().out
    SIMULATED[13:19].pr.baseline().pr.pca(3).pr.knn("variety", k=1).pr.save("runs.nc")
    main(["predict", "runs.nc", f"{files[0]}/sample_02.D", "--out", "out.nc"])
    assert specpr.load("out.nc").predicted.item() == "south"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze"], "Missing argument"),
        (["analyse"], "No such command"),
        (["analyze", "nowhere"], "nowhere"),
        (["analyze", "RUNS", "--sheet", "keep.csv"], "keep.csv"),
        (["analyze", "RUNS", "--out", "missing/s.nc"], "does not exist"),
        (["analyze", "RUNS", "--out", "keep.csv"], "would be lost"),
        (["analyze", "RUNS", "--table", "keep.csv"], "would be lost"),
        (["analyze", "RUNS", "--report", "keep.csv"], "keep.csv"),
        (["analyze", "RUNS", "--table", "s.txt"], ".csv"),
        (["analyze", "RUNS", "--retention", "a"], "NAME=MINUTES"),
        (["analyze", "RUNS", "--internal-standard", "x"], "'x' needs a sample sheet"),
        (["analyze", "hair.nc", "--out", "hair.nc"], "named twice"),
        (["predict", "hair.nc", "keep.csv"], "needs a fitted model"),
        (["predict", "keep.csv", "keep.csv"], "keep.csv"),
        (["report", "nowhere.nc"], "nowhere.nc"),
        (["demo", "."], "already holds"),
    ],
)
def test_a_mistake_gets_one_line_and_damages_nothing(arguments, message, files, capsys):
    Path("keep.csv").write_text("name,x,y\na,1,2\n")
    specpr.datasets.hair().pr.save("hair.nc")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit) as stop:
        main([f"{files[0]}/sample_01.D" if word == "RUNS" else word for word in arguments])
    assert stop.value.code in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_module_without_arguments_prints_the_help():
    done = subprocess.run(
        [sys.executable, "-m", "specpr"], cwd=ROOT, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "analyze" in done.stdout
