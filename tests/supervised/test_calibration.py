"""PLS as a calibration: several responses, diagnostics, and the selection of variables."""

import numpy as np
import pytest
import xarray as xr
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import specpr
from tests.supervised.data import clouds, noise, opaque, table

NIR = specpr.datasets.simulate_nir().isel(wavelength=slice(None, None, 4))
BOTH = ["protein", "oil"]


def test_several_responses_are_scikit_learns_on_scaled_responses(tmp_path):
    training, new = NIR[:40], NIR[40:]
    y = np.column_stack([training[name] for name in BOTH])
    spreads = y.std(axis=0, ddof=1)
    peer = PLSRegression(5, scale=False, tol=1e-20, max_iter=5000).fit(training.values, y / spreads)
    training.pr.pls(BOTH, 5).to_netcdf(tmp_path / "model.nc")
    model = xr.load_dataset(tmp_path / "model.nc").sortby("response")
    found = model.pr.evaluate(new, BOTH[::-1])
    assert found.response.values.tolist() == BOTH
    np.testing.assert_allclose(found.predicted, peer.predict(new.values) * spreads, 1e-6)
    np.testing.assert_allclose(found.actual.sel(response="oil"), new.oil)
    as_table = xr.DataArray(y, {"sample": training["sample"].values, "analyte": BOTH})
    np.testing.assert_allclose(
        training.pr.pls(as_table[::-1], 5).pr.predict(new).predicted, found.predicted
    )


def test_several_responses_are_validated_on_both_routes():
    def fit(x):
        return x.pr.snv().pr.center().pr.pls(BOTH, 5)

    found = NIR.pr.cross_validate(fit)
    xr.testing.assert_allclose(found, NIR.pr.cross_validate(opaque(fit)))
    errors = found.predicted.sel(response="oil").values - NIR.oil.values
    own = found.sel(response="oil")
    assert (own.bias, own.sep) == pytest.approx((errors.mean(), errors.std(ddof=1)))
    assert own.rpd == pytest.approx(NIR.oil.std(ddof=1).item() / errors.std(ddof=1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NIR.pr.pls(["oil", "fat"]), "no coordinate 'fat'"),
        (lambda: NIR.pr.pls(["oil", "lot"]), "needs numbers, which 'lot'"),
        (lambda: NIR.pr.pls(["oil", "oil"]), "Name each once"),
        (lambda: NIR.assign_coords(oil=NIR.oil * 0).pr.pls(BOTH), "'oil' is the same"),
        (lambda: NIR[:9].pr.pls(BOTH, 2).pr.evaluate(NIR[9:], "oil"), "predicts 'protein', 'oil'"),
        (lambda: NIR.pr.pls("oil", groups=np.zeros(60)), "two groups"),
        (lambda: NIR.pr.pls("oil", confidence=95), "between 0 and 1"),
        (lambda: NIR.pr.select("vip"), "needs a quantity"),
        (lambda: NIR.pr.select("intervals", 30, by="oil"), "from 1 to 20"),
        (lambda: clouds().pr.select("intervals", by="amount"), "axis of numbers"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(specpr.SpecprError, match=message):
        call()


def test_diagnostics_are_those_of_a_regression_on_the_scores():
    training, new = NIR[:40], NIR[40:]
    model, peer = training.pr.pls("oil", 4), PLSRegression(4, scale=False)
    peer.fit(training.values, training.oil.values)
    design = np.column_stack([np.ones(40), peer.x_scores_])
    for x in (training, new):
        found, scores = model.pr.evaluate(x), peer.transform(x.values)
        rows = np.column_stack([np.ones(len(x)), scores])
        leverage = np.vecdot(rows @ np.linalg.inv(design.T @ design), rows)
        np.testing.assert_allclose(found.leverage, leverage)
        np.testing.assert_allclose(found.t2, (scores**2 / peer.x_scores_.var(0, ddof=1)).sum(1))
        np.testing.assert_allclose(
            found.q, ((x.values - peer.inverse_transform(scores)) ** 2).sum(1)
        )
        parts = model.pr.contributions(x).sum("wavelength")
        np.testing.assert_allclose(
            [parts.t2_contribution, parts.q_contribution], [found.t2, found.q]
        )
    errors = peer.predict(training.values) - training.oil.values
    expected = errors / np.sqrt(errors @ errors / 35 * (1 - model.leverage.values))
    np.testing.assert_allclose(model.studentized_residual, expected)
    np.testing.assert_allclose(model.pr.evaluate(training[:5]).studentized_residual, expected[:5])


def test_contributions_behind_a_pca():
    model = NIR.pr.pca(6).pr.pls("oil", 3)
    np.testing.assert_allclose(model.pr.contributions(NIR).q_contribution.sum("component"), model.q)


def test_the_error_curve_is_a_cross_validation():
    folds = PredefinedSplit(np.argsort(NIR.protein.values + 1e-9 * np.arange(60)).argsort() % 7)
    x = NIR.assign_coords(protein=NIR.protein + 1e-9 * np.arange(60))
    curve = x.pr.pls("protein").rmse_cv
    for count in (1, 4, 9):
        found = cross_val_predict(PLSRegression(count, scale=False), x.values, x.protein, cv=folds)
        assert curve.sel(n_components=count) == pytest.approx(
            np.sqrt(np.mean((found - x.protein.values) ** 2))
        )


def test_a_limit_of_components_that_was_reached_is_said():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 80)) * np.geomspace(1, 1e-5, 80)
    x = table(values, values @ np.geomspace(1, 1e5, 80))
    with pytest.warns(UserWarning, match="still falling at 50"):
        model = x.pr.pls("y")
    assert "still falling" in repr(model.pr.summary())
    assert not NIR.pr.pls("oil").at_component_limit


def test_selection_by_vip_keeps_those_above_one():
    peer = PLSRegression(3, scale=False).fit(NIR.values, NIR.oil.values)
    explained = (peer.x_scores_**2).sum(axis=0) * peer.y_loadings_[0] ** 2
    vip = np.sqrt(NIR.shape[1] * peer.x_weights_**2 @ explained / explained.sum())
    np.testing.assert_allclose(NIR.pr.feature_scores("vip", "oil", n_components=3), vip)
    chosen = NIR.pr.select("vip", by="oil", n_components=3)
    np.testing.assert_array_equal(chosen.wavelength, NIR.wavelength[vip >= 1])
    assert NIR.pr.select("vip", 7, by=BOTH).shape == (60, 7)


def test_intervals_are_those_that_carry_the_quantity():
    x = noise(60, 100).assign_coords(feature=np.arange(100.0))
    y = (x[:, 20:30].sum("feature") + 0.7 * x[:, 70:80].sum("feature")).values
    x = x.assign_coords(y=("sample", y))[:, ::-1]
    chosen = x.pr.select("intervals", by="y", n_intervals=10)
    assert sorted(chosen.feature.values) == [*range(20, 30), *range(70, 80)]
    folds, part = PredefinedSplit(y.argsort().argsort() % 7), x.sel(feature=np.arange(20, 30))
    errors = cross_val_predict(PLSRegression(2, scale=False), part.values, y, cv=folds) - y
    scores = x.pr.feature_scores("intervals", "y", n_intervals=10, n_components=2)
    assert scores.sel(feature=25) == pytest.approx(1 - np.mean(errors**2) / y.var())


@pytest.mark.parametrize(("rule", "n"), [("vip", 10), ("intervals", 2)])
def test_selection_among_noise_flatters_neither_validation_nor_intervals(rule, n):
    x = noise(240, 300).assign_coords(feature=np.arange(300.0))
    x = x.assign_coords(y=("sample", np.random.default_rng(1).normal(size=240)))

    def fit(x):
        return x.pr.select(rule, n, by="y", n_components=2).pr.pls("y", 2)

    validated = x[:40].pr.cross_validate(fit)
    xr.testing.assert_allclose(validated, x[:40].pr.cross_validate(opaque(fit)))
    assert validated.r2 < 0.1 < 0.5 < validated.r2_calibration
    found = fit(x[:40]).pr.predict(x[40:])
    assert ((found.predicted_low < found.y) & (found.y < found.predicted_high)).mean() > 0.88
    with pytest.raises(specpr.RecipeError, match="'select'"):
        x[:40].pr.select(rule, n, by="y", n_components=2).pr.cross_validate(fit)


@pytest.mark.parametrize("by", ["oil", BOTH])
@pytest.mark.parametrize("offset", [0, 1e5])
def test_distances_of_many_spectra_are_those_of_their_residuals(offset, by):
    x = specpr.datasets.simulate_nir(n_samples=1800) + offset
    model = x[:900].pr.pls(by, 6)
    x[-1] = model.center + 1e-7 * (x[-1] - model.center)  # a Q that a subtraction would lose
    for found, rows in ((model, x[:900]), (model.pr.predict(x[900:]), x[900:])):
        centred = rows.values - model.center.values
        scores = centred @ model.rotations.values.T
        residuals = centred - scores @ model.x_loadings.values
        np.testing.assert_allclose(found.scores, scores, 1e-7, 1e-10)
        np.testing.assert_allclose(found.q, (residuals**2).sum(axis=1), 1e-6)
    x[-2, 5] = np.inf
    with pytest.raises(specpr.DataError, match="infinite values at sample 'grain_1799'"):
        model.pr.predict(x)
