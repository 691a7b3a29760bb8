import numpy as np
import pytest

import specpr
from specpr.factor._kernels.purest import purest
from specpr.factor._kernels.subspace import Spectra
from tests.factor.mixtures import SPECTRA, amounts, assert_close, mix, one_run, peaks

both = pytest.mark.parametrize("method", [specpr.simplisma, specpr.ittfa])


def test_purity_is_that_of_the_determinant_formula():
    data = np.random.default_rng(0).random((15, 8))
    mean, spread = data.mean(axis=0), data.std(axis=0)
    alpha = 0.05 * mean.max()
    scaled = data / np.sqrt(mean**2 + (spread + alpha) ** 2)
    correlation = scaled.T @ scaled / len(data)
    picks, purity = purest(Spectra(data.T), 3, 0.05)
    for number in range(3):
        subsets = [[column, *picks[:number]] for column in range(8)]
        weights = [np.linalg.det(correlation[np.ix_(subset, subset)]) for subset in subsets]
        expected = weights * spread / (mean + alpha)
        np.testing.assert_allclose(purity[number], expected, 1e-5, 1e-12)
        assert picks[number] == expected.argmax()


@both
def test_partly_separate_peaks_are_recovered(method):
    for x in one_run(), one_run().pr.autoscale(), mix(amounts(3) * peaks()):
        fit = method(x, 3)
        assert_close(fit.spectra, SPECTRA, 0.01)
        assert fit.lack_of_fit < 0.01 and fit.profiles.min() >= 0


@both
def test_derivative_spectra_keep_their_sign(method):
    fit = method(one_run().pr.derivative(along="wavelength"), 3)
    assert fit.spectra.min() < -0.5 and fit.lack_of_fit < 0.01


def test_simplisma_names_its_picks():
    fit = one_run().pr.simplisma(3)
    np.testing.assert_allclose(fit.purest_time, [10.7, 11, 11.3], atol=0.06)
    np.testing.assert_array_equal(fit.purity.idxmax("time"), fit.purest_time)
    truth = amounts(9)
    truth[4:7] *= np.eye(3)
    table = mix(truth)
    assert set(table.pr.simplisma(3, along="sample").purest_sample.values) == {"s4", "s5", "s6"}
    assert table.pr.simplisma(3).purest_wavelength.max() > 325


def test_ittfa_needs_no_pure_scan():
    x = one_run(0.14)
    errors = [abs(fit.spectra[1] - SPECTRA[1]).max() for fit in (x.pr.ittfa(3), x.pr.simplisma(3))]
    assert errors[0] < errors[1] / 2
    assert x.pr.ittfa(3).converged and not x.pr.ittfa(3, max_iter=1).converged


def test_refusals():
    with pytest.raises(specpr.SpecprError, match="offset"):
        one_run().pr.simplisma(3, offset=5)
    with pytest.raises(specpr.SpecprError, match="along"):
        one_run().pr.simplisma(3, along="scan")
    with pytest.raises(specpr.DataError, match="derivative"):
        one_run().pr.derivative().pr.ittfa(3)
