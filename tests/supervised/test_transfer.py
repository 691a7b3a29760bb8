import numpy as np
import pytest
import xarray as xr
from sklearn.linear_model import Ridge

import specpr
from specpr.supervised._kernels.standardization import Regression, standardized, windows_along

FIRST, SECOND = (
    specpr.datasets.simulate_nir(n_samples=140, instrument=number)[:, ::2] for number in (1, 2)
)
BOTH, NEW = slice(12), slice(50, None)


@pytest.mark.parametrize("width", [None, 5])
def test_standardization_is_a_ridge_regression_of_the_differences(width):
    first, second = FIRST.values[:10, :30], SECOND.values[:10, :30]
    windows = width and windows_along(np.arange(30), width)

    def by_ridge(rows, new):
        columns = []
        for column, around in enumerate([slice(None)] * 30 if width is None else windows):
            ridge = 1e-3 * np.sum((second - second.mean(axis=0))[:, around] ** 2)
            peer = Ridge(ridge).fit(second[rows][:, around], (first - second)[rows, column])
            columns.append(new[:, column] + peer.predict(new[:, around]))
        return np.transpose(columns)

    regression, new = Regression(first, second, windows), SECOND.values[10:14, :30]
    np.testing.assert_allclose(
        standardized(new, **regression.solution(1e-3)), by_ridge(slice(None), new)
    )
    (left_out,) = (each.left_out for each in regression.candidates() if each.ridge == 1e-3)
    np.testing.assert_allclose(left_out[:1], by_ridge(slice(1, None), second[:1]))


@pytest.mark.parametrize("by", ["protein", ["protein", "oil"]])
@pytest.mark.parametrize("method", ["auto", "direct", "piecewise", "slope_bias"])
def test_a_transferred_model_keeps_its_word(method, by, tmp_path):
    model = FIRST[:50].pr.emsc().pr.pls(by)
    before = model.pr.evaluate(SECOND[NEW])
    assert before.outlier.all()
    model.pr.transfer(FIRST[BOTH], SECOND[BOTH][::-1], method).to_netcdf(tmp_path / "model.nc")
    moved = xr.load_dataset(tmp_path / "model.nc")
    assert [step.split("(")[0] for step in moved.pr.steps()] == ["transfer", "emsc"]
    found, at_home = moved.pr.evaluate(SECOND[NEW]), model.pr.evaluate(FIRST[NEW])
    assert (found.rmse < 1.3 * at_home.rmse).all() and (before.rmse > 3 * at_home.rmse).any()
    assert found.outlier.mean() < 0.15
    assert (
        (found.predicted_low < found.actual) & (found.actual < found.predicted_high)
    ).mean() > 0.88
    assert moved.pr.predict(SECOND[NEW] + 0.1 * (SECOND.wavelength == 1900).values).outlier.all()
    xr.testing.assert_identical(model, FIRST[:50].pr.emsc().pr.pls(by))


def test_slope_and_bias_is_a_line_through_the_predictions():
    model = FIRST[:50].pr.snv().pr.pca(8).pr.pls("oil", 5)
    first, second = (model.pr.predict(x).predicted.values for x in (FIRST, SECOND))
    line = np.polyfit(second[BOTH], first[BOTH], 1)
    moved = model.pr.transfer(FIRST[BOTH], SECOND[BOTH], "slope_bias")
    found = moved.pr.predict(SECOND)
    np.testing.assert_allclose(found.predicted, np.polyval(line, second))
    assert f"bias={line[1]:.8f}"[:-2] in moved.pr.steps()[0]
    assert found.outlier.mean() < 0.15


def test_the_second_instrument_may_have_another_grid():
    first, finer = (
        FIRST[:, 2:-2],
        specpr.datasets.simulate_nir(n_samples=140, instrument=2)[:, 1::2],
    )
    moved = first[:50].pr.snv().pr.pls("oil").pr.transfer(first[BOTH], finer[BOTH])
    assert moved.pr.evaluate(finer[NEW, 1:-1]).rmse < 0.15


@pytest.mark.parametrize("fit", [specpr.simca, specpr.lda, specpr.plsda])
def test_a_classifier_is_transferred(fit):
    model = fit(FIRST[:50].pr.snv(), FIRST.oil > 4)
    found = model.pr.transfer(FIRST[BOTH], SECOND[BOTH]).pr.predict(SECOND[NEW])
    assert (found.predicted == model.pr.predict(FIRST[NEW]).predicted).mean() > 0.85
    assert found.outlier.mean() < 0.15


@pytest.mark.parametrize(
    ("first", "second", "options", "message"),
    [
        (FIRST[:2], SECOND[:2], {}, "at least 3"),
        (FIRST[:5], SECOND[1:5], {}, "second lacks sample 'grain_01'"),
        (FIRST[:5], SECOND[:5, 9:], {}, "second lacks wavelength 1100.*both instruments"),
        (FIRST[:5].pr.snv(), SECOND[:5], {}, "first has been through 'snv'"),
        (FIRST[:5], SECOND[:5], {"window": 5}, "piecewise"),
        (FIRST[:5], SECOND[:5], {"method": "pds"}, "must be one of"),
    ],
)
def test_refusals(first, second, options, message):
    with pytest.raises(specpr.SpecprError, match=message):
        FIRST.pr.pls("oil", 3).pr.transfer(first, second, **options)


def test_corn(shared):
    x, second = (
        xr.load_dataarray(shared / f"data/spectra/{n}.nc") for n in ("corn", "corn_second")
    )
    training, test = x.train.values == 1, x.train.values == 0
    model = x[training].pr.pls("y").pr.transfer(x[training][::4], second[training][::4])
    assert model.pr.evaluate(second[test]).rmse < 0.085
