import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.decomposition import FactorAnalysis

import specpr
from specpr.core import Recipe, Step, Table

PATTERN = np.array([[0.9, 0.8, 0.7, 0.6, 0, 0, 0], [0, 0, 0, 0, 0.8, 0.7, 0.6]])


def simulated(n=400, correlation=0.0, seed=0):
    rng = np.random.default_rng(seed)
    factors = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n)
    specific = rng.normal(size=(n, 7)) * np.sqrt(1 - np.square(PATTERN).sum(axis=0))
    values = (factors @ PATTERN + specific) * np.arange(1, 8) + 5
    return xr.DataArray(values, {"sample": np.arange(n), "feature": list("abcdefg")})


def test_maximum_likelihood_agrees_with_scikit_learn():
    x = simulated()
    z = ((x - x.mean("sample")) / x.std("sample")).values
    peer = FactorAnalysis(2, tol=1e-11, svd_method="lapack", max_iter=9999).fit(z)
    found = x.pr.factor_analysis(2)
    assert found.converged and not found.heywood.any()
    assert_allclose(found.specific_variances, peer.noise_variance_, atol=1e-4)
    assert_allclose(abs(found.loadings), abs(peer.components_), atol=1e-4)
    assert_allclose(abs(found.scores) * np.sqrt(400 / 399), abs(peer.transform(z)), atol=1e-3)
    assert_allclose(found.communalities + found.specific_variances, 1, atol=1e-5)
    assert x.pr.factor_analysis().sizes["component"] == 2


def test_principal_solution_is_the_scaled_pca():
    hair = specpr.datasets.hair()
    model, found = hair.pr.autoscale().pr.pca(2), hair.pr.factor_analysis(2, method="principal")
    assert_allclose(found.loadings, model.loadings * np.sqrt(model.eigenvalues))
    assert_allclose(found.explained_variance, model.eigenvalues)


@pytest.mark.parametrize("normalize", [True, False])
def test_varimax_is_the_best_of_all_angles(normalize):
    model = specpr.datasets.hair().pr.autoscale().pr.pca(2)

    def criterion(loadings):
        lengths = np.linalg.norm(loadings, axis=0) if normalize else 1
        return np.var((loadings / lengths) ** 2, axis=1).sum()

    start = (model.loadings * np.sqrt(model.eigenvalues)).values
    turns = [[[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]] for a in np.linspace(0, 1.6, 2000)]
    best = max(criterion(turn @ start) for turn in turns)
    assert 0 <= criterion(model.pr.rotate(normalize=normalize).loadings.values) - best < 1e-6


@pytest.mark.parametrize("rotation", ["promax", "oblimin"])
def test_oblique_rotations_recover_correlated_factors(rotation):
    found = simulated(20000, 0.5).pr.factor_analysis(2, rotation=rotation)
    assert_allclose(found.loadings, PATTERN, atol=0.03)
    assert_allclose(found.factor_correlation, [[1, 0.5], [0.5, 1]], atol=0.03)


@given(st.sampled_from(["varimax", "promax", "oblimin"]), st.integers(1, 4), st.integers(0, 99))
def test_rotation_keeps_the_fit(rotation, count, seed):
    x = simulated(30, 0.3, seed)
    model = x.pr.pca(count)
    rotated = model.pr.rotate(rotation)
    assert_allclose(
        xr.dot(rotated.scores, rotated.loadings, dim="component") + model.center,
        model.pr.reconstruct(),
    )
    assert_allclose(rotated.communalities, (model.loadings**2 * model.eigenvalues).sum("component"))
    assert_allclose(rotated.factor_correlation, np.cov(rotated.scores.T), atol=1e-9)
    new, plain = rotated.pr.predict(x), model.pr.predict(x)
    assert_allclose(new.scores, rotated.scores, atol=1e-9)
    for name in ("t2", "q", "q_limit"):
        assert_allclose(new[name], plain[name])


@pytest.mark.parametrize(
    "fit",
    [
        lambda x: x.pr.factor_analysis(2),
        lambda x: x.pr.factor_analysis(2, rotation="promax"),
        lambda x: x.pr.pca(4).sel(component=[1, 3]).pr.rotate(),
    ],
)
def test_scores_carry_a_step_that_can_be_refitted(fit):
    (entry,) = Recipe.of(fit(simulated()).scores).entries
    step, other = Step.named(entry.name), simulated(seed=1)
    refitted = step.fit(Table.of(other), entry.params)
    assert_allclose(step.transform(Table.of(other), refitted).values, fit(other).scores, atol=1e-9)


def test_predict_flags_what_does_not_belong():
    x = simulated(1400)
    model = x[:400].pr.factor_analysis(2, rotation="varimax")
    assert model.pr.predict(x[400:]).outlier.mean() < 0.04
    assert model.pr.predict(x[400:] + 10 * (x.feature == "a")).outlier.all()
    assert_allclose(model.sel(component=2).pr.predict(x[:400]).scores[:, 0], model.scores[:, 1])


def test_a_heywood_case_is_marked():
    correlation = [[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]]  # asks for a loading above 1
    values = np.random.default_rng(0).multivariate_normal([0, 0, 0], correlation, 500)
    found = xr.DataArray(values, dims=("sample", "feature")).pr.factor_analysis(1)
    assert found.heywood.values.tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.pr.factor_analysis(4), "at most 3 factors"),
        (lambda x: x.where(x.feature != "c", 1).pr.factor_analysis(2), "'c' is constant"),
        (lambda x: x.pr.factor_analysis(2, rotation="varimax").pr.rotate(), "rotated already"),
        (lambda x: x.pr.factor_analysis(2).sel(component=[1]).pr.rotate(), "whole result"),
        (lambda x: x.pr.pca(2).pr.rotate("quartimax"), "'oblimin'"),
        (lambda x: x.pr.rotate(), "result of pca"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(specpr.SpecprError, match=message):
        call(simulated())
