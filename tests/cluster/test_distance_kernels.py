import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, squareform

from specpr.numerics.distances import BINARY, METRICS, condensed, distance_block, pairwise


def expected(a, b, metric):
    if metric == "mahalanobis":
        return cdist(a, b, metric, VI=np.linalg.inv(np.cov(b.T)))
    if metric == "angle":
        return np.degrees(np.arccos(np.minimum(1 - cdist(a, b, "cosine"), 1)))
    if metric == "hamming":
        return cdist(a, b, metric) * a.shape[1]
    options = {"p": 3} if metric == "minkowski" else {}
    return cdist(a, b, metric.replace("tanimoto", "jaccard"), **options)


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_agrees_with_scipy_across_blocks(metric):
    a, b = np.split(np.random.default_rng(0).normal(0.3, 1, (630, 7)), [410])
    if metric in BINARY:
        a, b = (a > 0.8) * 1.0, (b > 0.8) * 1.0
    slack = 1e-5 if metric == "angle" else 1e-10
    np.testing.assert_allclose(pairwise(a, b, metric, 3), expected(a, b, metric), atol=slack)
    within = pairwise(a, None, metric, 3)
    np.testing.assert_allclose(within, expected(a, a, metric), atol=slack)
    above = condensed(distance_block(a, None, metric, 3), len(a))
    np.testing.assert_array_equal(above, squareform(within))


@given(st.integers(0, 99), st.integers(-12, 0), st.integers(0, 8))
def test_tiny_distances_and_offsets_lose_no_digits(seed, nearness, offset):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=(10, 30)) + 10.0**offset
    a = np.vstack([a, a, a + 10.0**nearness * rng.normal(size=a.shape)])
    np.testing.assert_allclose(pairwise(a), cdist(a, a), rtol=1e-9)
    np.testing.assert_allclose(pairwise(a[:15], a), cdist(a[:15], a), rtol=1e-9)


def test_ties_among_whole_numbers_are_exact():
    a = np.random.default_rng(0).integers(0, 5, (50, 4)).astype(float)
    np.testing.assert_array_equal(pairwise(a), cdist(a, a))
