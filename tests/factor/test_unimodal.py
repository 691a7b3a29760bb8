import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.isotonic import isotonic_regression

from specpr.factor._kernels.unimodal import unimodal


def best_of_all_splits(curve):
    fits = [
        np.r_[isotonic_regression(curve[:at]), isotonic_regression(curve[at:], increasing=False)]
        for at in range(1, len(curve))
    ]
    return min(fits, key=lambda fit: np.linalg.norm(fit - curve))


@given(st.integers(0, 10**6))
def test_noisy_peaks_get_the_least_squares_curve(seed):
    rng = np.random.default_rng(seed)
    curves = np.exp(-(((np.arange(25) - rng.uniform(-1, 25, (3, 1))) / 2.5) ** 2))
    curves = (curves + rng.normal(0, 0.02, curves.shape)) * [[1], [1e3], [1e-2]]
    np.testing.assert_allclose(unimodal(curves), list(map(best_of_all_splits, curves)), atol=1e-7)


def test_a_spike_does_not_take_the_apex():
    assert unimodal(np.array([0, 5, 0, 0, 1, 3, 4, 3, 1, 0.0])).argmax() == 6
