import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import specpr
from tests.factor.mixtures import amounts, mix, one_run, peaks, per_compound


def eigenvalues(rows, count):
    return np.append(np.linalg.svd(rows, compute_uv=False) ** 2, np.zeros(count))[:count]


@given(st.integers(3, 90), st.sampled_from([3, 10, 70]), st.integers(2, 11))
def test_eigenvalues_are_those_of_each_window(length, width, window):
    values = 100 + np.random.default_rng(length).normal(size=(length, width))
    found = xr.DataArray(values, dims=("time", "wavelength")).pr.efa(3, window=window)
    for row in range(length):
        around = values[max(row - window // 2, 0) : row + (window + 1) // 2]
        parts = {"forward": values[: row + 1], "backward": values[row:], "moving": around}
        for name, part in parts.items():
            np.testing.assert_allclose(found[name].values[:, row], eigenvalues(part, 3), 1e-6, 1e-7)


def test_windows_enclose_the_peaks():
    found = one_run(0.15).pr.efa()
    centres = np.array([10.85, 11, 11.15])
    assert found.n_factors == 3
    np.testing.assert_allclose(found.appears[:3], centres - 0.26, atol=0.07)
    np.testing.assert_allclose(found.disappears[:3], centres + 0.26, atol=0.07)
    assert found.appears[3:].isnull().all() and not found.profiles[3:].any()


def test_each_run_has_its_own_count():
    truth = amounts(4) * np.tri(4, 3, -1)
    x = mix(truth * peaks())
    found = x.pr.efa()
    assert found.n_factors.values.tolist() == [0, 1, 2, 3]
    xr.testing.assert_allclose(found.sel(sample="s2"), x.sel(sample="s2").pr.efa())
    assert not (0 * x).pr.efa().n_factors.any()


def test_a_given_count_finds_what_lies_below_a_detectors_artefacts():
    x = mix(per_compound([1000, 0, 0.5]) * peaks())
    assert x.pr.efa().n_factors == 1
    found = x.pr.efa(n_factors=2)
    assert found.appears[1] < 11.3 < found.disappears[1]


def test_a_table_evolves_along_its_samples():
    truth = amounts(12) * (np.arange(12)[:, None] >= [0, 4, 8])
    assert mix(truth).pr.efa(3).appears.values.tolist() == ["s0", "s4", "s8"]


def test_too_much_work_is_refused_at_once():
    x = xr.DataArray(np.broadcast_to(1.0, (5000, 2000)), dims=("time", "wavelength"))
    with pytest.raises(specpr.DataError, match="Select a peak cluster"):
        x.pr.efa()


@pytest.mark.parametrize("seed", range(5))
def test_noise_that_grows_towards_short_wavelengths_is_no_factor(seed):
    clean = one_run(0.15)
    spread = 0.003 * clean.max().item() * (1 + 4 * np.exp(-np.arange(40) / 4))
    x = clean + spread * np.random.default_rng(seed).normal(size=clean.shape)
    assert x.pr.efa().n_factors == 3
    assert x.pr.component_rules("detector").n_components == 3
