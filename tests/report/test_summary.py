import pandas as pd
import pytest
import xarray as xr

import specpr
from specpr.cli import main
from tests.contract.case import cube, spectra
from tests.plot.results import MAKERS, result
from tests.test_stored import RESULTS

INTERNAL = ("envelope", "checksum", "signal share", "coverage factor", "score variances", "line ")


@pytest.mark.parametrize("kind", MAKERS)
def test_every_result_has_a_short_summary_that_info_prints(kind, tmp_path, capsys):
    table = result(kind).pr.summary()
    assert isinstance(table, pd.DataFrame) and table.size and len(repr(table).splitlines()) < 50
    assert not [word for word in INTERNAL if word in repr(table)]
    result(kind).pr.save(tmp_path / "result.nc")
    main(["info", str(tmp_path / "result.nc")])
    assert capsys.readouterr().out.endswith(f"\n\n{table}\n")


def test_values_are_the_results_own():
    validation, study = result("validation"), result("study")
    assert (
        validation.pr.summary().loc["prediction rate (%)", "value"]
        == 100 * validation.prediction_rate
    )
    contents = study.content.sel(compound="beta")[study.kind == "sample"]
    assert study.pr.summary().loc["beta", "median"] == contents.median()
    assert cube().pr.summary().loc["highest", "value"] == cube().max()


@pytest.mark.parametrize(
    ("kind", "dim"),
    [("study", "sample"), ("study", "compound"), ("pca", "component"), ("prediction", "sample")],
)
def test_one_label_may_have_been_selected(kind, dim):
    assert len(result(kind).isel({dim: -2}).pr.summary()) >= 1


def test_labels_stay_text():
    x = spectra()
    x = x.assign_coords(origin=x.origin.str.replace("north", "<b>$x$\x1b[2J"))
    for table in (x.pr.lda("origin").pr.summary(), x.pr.lda("origin").pr.predict(x).pr.summary()):
        assert "\x1b" not in repr(table)
        assert "&lt;b&gt;$x$" in table._repr_html_() and "mathjax_ignore" in table._repr_html_()


def test_a_plain_dataset_is_refused():
    with pytest.raises(specpr.SpecprError, match="Choose a variable"):
        xr.Dataset({"a": 1}).pr.summary()


def test_a_report_leaves_internal_variables_out(tmp_path):
    result("pls").pr.report(tmp_path / "model.html")
    page = (tmp_path / "model.html").read_text(encoding="utf-8")
    assert "studentised residual" in page
    assert not [word for word in (*INTERNAL[:-1], "optimism") if word in page]


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.stem)
def test_results_of_earlier_formats_have_one_too(path):
    assert specpr.load(path).pr.summary().size
