"""Public measurements by Haas et al., ACS Cent. Sci. 2023, doi:10.1021/acscentsci.2c01042."""

import runpy

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import specpr


@pytest.fixture(scope="module")
def coelution(shared):
    tool = runpy.run_path(str(shared / "tools/coelution.py"))
    return tool, list(tool["cases"]())


def test_aldehydes(shared):
    folder = shared / "data/aldehydes"
    runs = specpr.read_runs(folder / "runs", sheet=folder / "sheet.csv")
    study, reference = runs.pr.analyze(), pd.read_csv(folder / "reference_mM.csv", index_col=0)
    errors = np.abs(
        study.concentration.to_pandas().loc[reference.index, reference.columns] / reference - 1
    )
    assert np.median(errors) <= 0.02
    assert errors.to_numpy().max() <= 0.07
    assert study.concentration.where(study.stated == 0).max() <= 0.02
    mixtures = study.sel(sample=reference.index.tolist())
    for time in (2.59, 2.63, 2.74):
        near = abs(mixtures.retention_time - time) < 0.008
        assert near.sum("sample").max() == near.sum() == 8


@pytest.mark.xfail(strict=True, reason="a hump of the gradient is listed, though with flags")
def test_the_aldehyde_blanks_have_no_peak_among_the_aldehydes(shared):
    folder = shared / "data/aldehydes"
    blanks = specpr.read_runs(folder / "runs", sheet=folder / "sheet.csv")[[0, -1]].pr.peaks()
    assert not ((blanks.retention_time > 2) & (blanks.retention_time < 3)).any()


def test_aldehydes_without_the_sheet(shared):
    study = specpr.read_runs(shared / "data/aldehydes/runs").pr.analyze()
    major = study.isel(compound=(study.area.max("sample") > 10).values)
    np.testing.assert_allclose(
        major.retention_time.median("sample"), [2.28, 2.31, 2.34, 2.53], atol=0.006
    )
    assert (major.area > 1).sum("sample").values.tolist() == [12] * 4


def test_cyanation(shared):
    data = xr.load_dataset(shared / "data/cyanation/cyanation.nc")
    study = data.absorbance.pr.analyze(amounts=data.amount, internal_standard="tetralin")
    reactions = study.isel(sample=(study.kind == "reaction").values)
    assert (reactions.verdict.sel(compound="tetralin") == "present").all()
    used = study.in_calibration & (study.compound != "tetralin")
    assert used.sum() == 4
    assert abs(study.concentration / study.stated - 1).where(used).max() < 0.03


def test_blind_overlaps(coelution):
    tool, cases = coelution
    table = tool["score"](tool["blind"], cases)
    pairs = table[table.compounds == 2]
    assert pairs.passed.sum() >= 41
    assert (pairs.groupby("ratio").error.median() <= [2, 5, 20]).all()
    assert (pairs.found == 2).sum() >= 68
    assert (table[table.compounds == 1].found == 1).all()
    assert pairs.covered.sum() >= 65
    assert pairs.range.median() < 30


def test_overlaps_with_targets(coelution):
    tool, cases = coelution
    pairs = tool["score"](tool["with_targets"], cases).query("compounds == 2")
    assert pairs.passed.sum() >= 68
    assert pairs.covered.sum() >= 65
    assert pairs.range.median() < 5


def test_target_tests_and_purity(coelution):
    tool, cases = coelution
    table = tool["verdicts"](cases)
    assert ((table.verdict == table.truth) | (table.verdict == "undecided")).all()
    assert (table.verdict == "undecided").mean() <= 0.1
    assert all(case.run.pr.purity().pure.all() for case in cases[:4])


def test_an_autoscaled_pca_that_lost_an_aldehyde_does_not_call_it_absent(shared):
    folder = shared / "data/aldehydes"
    runs = specpr.read_runs(folder / "runs", sheet=folder / "sheet.csv")
    library = runs.pr.analyze().spectra[:4]
    cluster = runs[-2].sel(time=slice(2.2, 2.45)).pr.autoscale()
    assert cluster.pr.pca(2).pr.ttfa(library).verdict.sel(compound="ba") == "undecided"
    verdicts = cluster.pr.pca(6).pr.ttfa(library).verdict.sel(compound=["ba", "ome", "nme2"])
    assert (verdicts == "present").all()
