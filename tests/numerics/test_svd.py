import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specpr.numerics.strips import spooled
from specpr.numerics.svd import NotFiniteError, principal_axes, singular_values, svd


def with_values(n, p, values, seed=0):
    rng = np.random.default_rng(seed)
    left, right = rng.normal(size=(n, len(values))), rng.normal(size=(p, len(values)))
    return np.linalg.qr(left - left.mean(axis=0))[0] * values @ np.linalg.qr(right)[0].T


# Direct, Gram both ways, Lanczos both ways.
@pytest.mark.parametrize("shape", [(20, 8), (4000, 30), (30, 4000), (600, 520), (520, 600)])
@pytest.mark.parametrize("noise", [1e-3, 10])
def test_every_solver_agrees_with_lapack(shape, noise):
    rng = np.random.default_rng(1)
    matrix = 1000 + with_values(*shape, [9, 5, 2]) + rng.normal(0, noise, shape)
    centred = matrix - matrix.mean(axis=0)
    left, values, rows = np.linalg.svd(centred, full_matrices=False)
    axes = principal_axes(matrix, 3)
    np.testing.assert_allclose(axes.singular_values, values[:3], rtol=1e-9)
    expected = left[:, :3] * values[:3] @ rows[:3]
    np.testing.assert_allclose(axes.scores @ axes.loadings, expected, atol=1e-8 * values[0])
    np.testing.assert_allclose(axes.squares, np.square(centred).sum(axis=1), rtol=1e-8)
    assert (axes.loadings.max(axis=1) > -axes.loadings.min(axis=1)).all()


@pytest.mark.parametrize("shape", [(3000, 20), (20, 3000), (500, 480)])
def test_tiny_singular_values_survive(shape):
    values = 10.0 ** -np.arange(0, 12, 2)
    matrix = with_values(*shape, values)
    found = singular_values(matrix)
    np.testing.assert_allclose(found[:6], values, rtol=1e-5)
    assert not found[6:].any()
    np.testing.assert_allclose(svd(matrix, 6)[1], values, rtol=1e-5)


@given(st.integers(2, 150), st.integers(1, 150), st.integers(0, 99))
def test_factors_give_back_the_matrix(n, p, seed):
    matrix = np.random.default_rng(seed).normal(size=(n, p))
    left, values, rows = svd(matrix)
    np.testing.assert_allclose(left * values @ rows, matrix, atol=1e-8)
    np.testing.assert_allclose(rows @ rows.T, np.eye(len(rows)), atol=1e-7)


@pytest.mark.parametrize("shape", [(25, 9001), (9001, 25)])
def test_a_spooled_matrix_gives_the_same(shape):
    matrix = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    with spooled(np.array_split(matrix, 7), shape, matrix.dtype) as strips:
        found = principal_axes(strips, 3)
    np.testing.assert_allclose(found.loadings, principal_axes(matrix, 3).loadings, atol=1e-10)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite_are_noticed(bad):
    matrix = np.ones((40, 5000))
    matrix[-1, -1] = bad
    with pytest.raises(NotFiniteError):
        principal_axes(matrix, 2)
