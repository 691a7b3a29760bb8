import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import specpr
from specpr.datasets import hair, serum
from tests.contract.case import cube, library, spectra


def naive(x, y, metric, spread):
    least = np.minimum(x, y).sum()
    return {
        "cosine": x @ y / np.sqrt(x @ x * (y @ y)),
        "correlation": np.corrcoef(x, y)[0, 1],
        "exponential": np.exp(-0.75 * (x - y) ** 2 / spread**2).mean(),
        "min_max": least / np.maximum(x, y).sum(),
        "min_mean": least / (0.5 * (x + y).sum()),
        "min_geometric": least / np.sqrt(x * y).sum(),
    }[metric]


SIMILARITIES = ["cosine", "correlation", "exponential", "min_max", "min_mean", "min_geometric"]


@pytest.mark.parametrize("metric", SIMILARITIES)
def test_similarities_follow_their_definitions(metric):
    rows, spread = hair().values, hair().values.std(axis=0, ddof=1)
    expected = np.array([[naive(x, y, metric, spread) for y in rows] for x in rows])
    np.testing.assert_allclose(hair().pr.similarity(metric), expected)
    np.testing.assert_allclose(hair()[:2].pr.similarity(metric, hair()), expected[:2])


def test_similarities_from_distances():
    distances = cdist(hair(), hair(), "cityblock")
    np.testing.assert_allclose(hair().pr.similarity("cityblock"), 1 - distances / distances.max())
    bits = xr.DataArray([[1, 1, 1, 0], [0, 1, 1, 1]], dims=("sample", "mz"))
    assert bits.pr.similarity("tanimoto")[0, 1] == 0.5
    assert bits.pr.distance("hamming")[0, 1] == 2


@given(st.integers(0, 99), st.sampled_from([*SIMILARITIES, "euclidean", "canberra"]))
def test_similarities_are_symmetric_and_highest_for_equals(seed, metric):
    values = np.random.default_rng(seed).exponential(size=(12, 6))
    values[values < 0.5], values[:, 0], values[:, 1] = 0, 0, 0.1
    found = xr.DataArray(values, dims=("sample", "mz")).pr.similarity(metric).values
    np.testing.assert_array_equal(found, found.T)
    np.testing.assert_allclose(found.diagonal(), 1)
    assert np.abs(found).max() <= 1


def test_serum_distances_and_hair_correlations():
    distances = serum().pr.distance()
    assert distances.units == "mg/100 mL"
    assert distances.sel(sample=[1, 4], sample2=3).round(3).values.tolist() == [1.063, 3.547]
    found = hair().pr.correlation().round(3).to_series()
    pairs = [("Cu", "Mn"), ("Cu", "Cl"), ("Mn", "I"), ("Br", "I")]
    assert found[pairs].tolist() == [0.697, -0.95, -0.749, -0.084]


def test_covariance_of_a_cube_keeps_both_axes_and_survives_an_offset():
    x = cube().isel(time=slice(60, 70))
    found = (x + 1e6).pr.covariance()
    assert found.dims == ("time", "wavelength", "time2", "wavelength2")
    expected = np.cov(x.values.reshape(9, -1).T)
    np.testing.assert_allclose(found.values.reshape(320, 320), expected, atol=1e-7)
    np.testing.assert_allclose(spectra().pr.correlation(), np.corrcoef(spectra().values.T))


def test_both_sides_keep_their_labels():
    found = spectra().assign_coords(origin2=("sample", np.arange(18))).pr.distance()
    assert found.origin22.dims == found.origin222.dims == ("sample2",)
    assert spectra().pr.distance("cosine", library()).dims == ("sample", "compound")


def test_the_raw_array_follows_the_steps_of_the_other():
    known, new = hair()[:6], hair()[6:, ::-1]
    expected = cdist(known, hair()[6:], "seuclidean", V=known.var("sample", ddof=1))
    np.testing.assert_allclose(known.pr.autoscale().pr.distance(other=new), expected)
    np.testing.assert_allclose(new.pr.distance(other=known.pr.autoscale()), expected.T)
    np.testing.assert_allclose(known.pr.autoscale().pr.pca().pr.distance(other=new), expected)
    with pytest.raises(specpr.RecipeError, match="its own statistics"):
        known.pr.autoscale().pr.distance(other=new.pr.autoscale())


@given(st.integers(0, 99))
def test_mahalanobis_is_the_same_in_any_coordinates(seed):
    x = hair()
    mixed = x.copy(data=x.pr.autoscale().values @ np.random.default_rng(seed).normal(size=(5, 5)))
    expected = cdist(x, x, "mahalanobis", VI=np.linalg.inv(np.cov(x.values.T)))
    np.testing.assert_allclose(mixed.pr.distance("mahalanobis"), expected, rtol=1e-6)


def huge(*shape):
    return xr.DataArray(np.broadcast_to(1.0, shape), dims=("sample", "feature"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.pr.distance("tanimoto"), "feature 'Cu'.*binarize"),
        (lambda x: x[:5].pr.distance("mahalanobis"), "5 variables need over 5"),
        (
            lambda x: x.pr.combine({"sum": "Cu + I"}).pr.distance("mahalanobis"),
            "feature 'Cu', 'I', 'sum':",
        ),
        (lambda x: x.where(x.feature != "I", 1).pr.distance("mahalanobis"), "feature 'I':"),
        (lambda x: x.where(x.feature != "I", 0.1).pr.correlation(), "feature 'I'"),
        (lambda x: x.where(x["sample"] != 4, 0).pr.distance("cosine"), "sample 4"),
        (lambda x: x.where(x["sample"] != 4, 2).pr.similarity("correlation"), "sample 4"),
        (lambda x: x.where(x["sample"] != 4, 0).pr.similarity("min_max"), "sample 4"),
        (lambda x: (x - 0.21).pr.similarity("min_mean"), "sample 6; feature 'Mn'"),
        (lambda x: x.pr.distance("manhattan"), "'cityblock'"),
        (lambda x: x.pr.distance(p=3), "minkowski"),
        (lambda x: x.pr.distance("minkowski", p=0), "at least 1"),
        (lambda x: x.pr.distance("minkowski", p=200), "at most 20"),
        (lambda x: x.pr.distance(other=x[:, 1:]), "lacks feature 'Cu'"),
        (lambda x: x.pr.distance(other=x.assign_attrs(units="mg/g")), "mg/g"),
        (lambda x: huge(10**6, 2).pr.distance(), "1,000,000 × 1,000,000"),
        (lambda x: huge(10**6, 2).pr.hca(), "1,000,000 × 1,000,000"),
        (lambda x: huge(2, 10**6).pr.covariance(), "1,000,000 × 1,000,000"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(specpr.SpecprError, match=message):
        call(hair())


def test_mahalanobis_to_a_few_rows_uses_the_covariance_of_the_many():
    x = specpr.datasets.thyroid()
    found, expected = x.pr.distance("mahalanobis", x[:2]), x.pr.distance("mahalanobis")[:, :2]
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert x.pr.similarity("mahalanobis", x[:2]).shape == (20, 2)
