import numpy as np
import pytest
import xarray as xr
from sklearn.preprocessing import minmax_scale

import specpr
from specpr.core import Recipe
from specpr.preprocess.physical import physical
from tests.contract.case import cube, library, spectra


def test_scalings_follow_their_definitions():
    x = specpr.datasets.hair()
    centred, spread = x - x.mean("sample"), x.std("sample", ddof=1)
    np.testing.assert_allclose(x.pr.center(), centred)
    np.testing.assert_allclose(x.pr.autoscale(), centred / spread)
    np.testing.assert_allclose(x.pr.pareto_scale(), centred / spread**0.5)
    np.testing.assert_allclose(x.pr.range_scale(), minmax_scale(x.values), atol=1e-15)


@pytest.mark.parametrize("name", ["autoscale", "pareto_scale", "range_scale"])
def test_constant_and_missing_values(name):
    x, scale = spectra(), getattr(specpr, name)
    x[:, 0], x[0, 1] = 0.1, np.nan
    scaled = scale(x)
    assert (scaled[:, 0] == 0).all()
    assert scaled.isnull().sum() == 1
    np.testing.assert_allclose(scaled[1:, 1], scale(x[1:])[:, 1])
    x[:, 2] = np.nan
    with pytest.raises(specpr.DataError, match="wavelength 228"):
        scale(x)
    with pytest.raises(specpr.DataError, match="at least 2"):
        scale(spectra()[:1])


@pytest.mark.parametrize(
    "scale", [specpr.pareto_scale, specpr.range_scale, lambda x: x.pr.weight(library()[0] - 0.5)]
)
def test_scaling_is_undone(scale):
    xr.testing.assert_allclose(physical(scale(cube()), "mcr").data, cube())


def test_weights_are_matched_by_label_and_spread_over_a_cube():
    weights = library()[0].drop_vars("compound")
    weights[3] = 0
    np.testing.assert_allclose(cube().pr.weight(weights[::-1]), cube() * weights)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"calcium": 2}, "lacks feature 'phosphate'"),
        ({"calcium": 2, "phosphate": np.inf}, "feature 'phosphate'"),
        ({"calcium": 0, "phosphate": 0}, "All weights"),
        ([1, 2], "labelled"),
        (specpr.datasets.serum(), "not 'sample'"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(specpr.SpecprError, match=message):
        specpr.datasets.serum().pr.weight(weights)


def test_weights_from_scores_cannot_leak_into_validation():
    x = spectra()
    scores = x.pr.feature_scores("fisher", "origin")
    assert Recipe.of(x.pr.weight(scores)).learned
    with pytest.raises(specpr.RecipeError, match="weight"):
        x.pr.weight(scores).pr.cross_validate(lambda x: x.pr.knn("origin"), 3)
    with pytest.raises(specpr.RecipeError, match="weight_by"):
        x.pr.cross_validate(lambda x: x.pr.weight(scores).pr.knn("origin"), 3)


def test_fixed_weights_may_be_validated():
    def fit(x):
        return x.pr.autoscale().pr.weight(library()[0], fixed=True).pr.knn("origin", 1)

    assert spectra().pr.cross_validate(fit, 3).prediction_rate > 0.9
