import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st

from specpr.numerics.nnls import nnls

seeds, sizes = st.integers(0, 10**6), st.integers(1, 16)


def problem(seed, size, rows=30):
    rng = np.random.default_rng(seed)
    design = (rng.random((rows, size)) - 0.2) * 10.0 ** rng.integers(-4, 5, size)
    return rng, design, rng.normal(0.3, 1, (rows, 12))


def reference(design, data):
    return np.array([scipy.optimize.nnls(design, column)[0] for column in data.T]).T


@given(seeds, sizes, st.booleans())
def test_agrees_with_scipy_from_any_start(seed, size, warm):
    rng, design, data = problem(seed, size)
    start = rng.normal(size=(size, 12)) if warm else None
    x = nnls(design.T @ design, design.T @ data, start)
    assert x.min() >= 0
    np.testing.assert_allclose(design @ x, design @ reference(design, data), atol=1e-8)


@given(seeds, sizes)
def test_dependent_and_empty_columns_still_give_the_best_fit(seed, size):
    _, design, data = problem(seed, size, rows=8)
    design = np.hstack([design, design[:, :1], np.zeros((8, 1))])
    x = nnls(design.T @ design, design.T @ data)
    assert x.min() >= 0 and not x[-1].any()
    np.testing.assert_allclose(design @ x, design @ reference(design, data), atol=1e-5)


@given(seeds)
def test_held_and_signed_entries(seed):
    rng, design, data = problem(seed, 4)
    allowed, signed = rng.random((4, 12)) < 0.7, np.array([[True], [False], [False], [False]])
    x = nnls(design.T @ design, design.T @ data, allowed=allowed, signed=signed)
    assert not x[~allowed].any()
    for found, used, column in zip(x.T, allowed.T, data.T, strict=True):
        both_signs = np.hstack([design * used, -design[:, :1] * used[0]])
        best = scipy.optimize.nnls(both_signs, column)[1]
        assert np.linalg.norm(design @ found - column) == pytest.approx(best)


@given(seeds, sizes)
def test_total_is_a_constraint_of_the_fit(seed, size):
    rng = np.random.default_rng(seed)
    design, data = rng.random((30, size)), rng.normal(1, 1, (30, 12))
    x = nnls(design.T @ design, design.T @ data, np.zeros((size, 12)), total=2.0)
    heavy = np.vstack([design, np.full(size, 1e6)]), np.vstack([data, np.full(12, 2e6)])
    np.testing.assert_allclose(x, reference(*heavy), atol=1e-6)


def test_one_right_hand_side():
    np.testing.assert_allclose(nnls(np.eye(2), np.array([3.0, -1.0])), [3, 0])
