"""The array kernels of the peak model, each against a plain reference."""

from dataclasses import replace

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from specpr.chromatography._kernels import fitting, shapes
from specpr.chromatography._kernels.sharing import shared_profiles
from specpr.chromatography.signals import Signals
from specpr.chromatography.spans import spans
from specpr.chromatography.tracking import track
from specpr.chromatography.windows import first_model
from specpr.numerics.baseline import Nodes, _taut_string, smoothed
from specpr.numerics.reach import _spread
from specpr.numerics.traces import running_quantile
from tests.chromatography.made import sample, study

TIMES = np.linspace(-8, 25, 1321)
seeds = st.integers(0, 999)


def random_shape(rng):
    return np.append(rng.uniform(-0.5, 0.5, 2), rng.uniform([-1.5, 0, 0, -0.5], [1, 0.3, 0.3, 0.5]))


@pytest.fixture(scope="module")
def model():
    rows = {f"x{n}": sample(("a", 1.5, 3 + n), ("c", 1.58, 6 - n)) for n in range(3)}
    signals = Signals.of(study(rows).pr.background())
    tracks = track(signals, [])
    start = first_model(spans(tracks)[0], tracks, signals)[1]
    return replace(start, window=replace(start.window, basis=None))


@pytest.mark.parametrize("tail", [0.2, 1, 3])
def test_a_plain_tail_is_the_exponentially_modified_gaussian(tail):
    sigma = 1 / 2.355 / np.sqrt(1 + 0.4 * tail**2)
    expected = scipy.stats.exponnorm.pdf(TIMES, tail, -sigma * tail / np.hypot(1, tail), sigma)
    peak = shapes.peaks_of(np.array([0, 0, np.log(tail), 0, 0, 0]), TIMES)[0]
    np.testing.assert_allclose(peak, expected, atol=1e-9)


@given(seeds)
def test_the_derivatives_of_a_peak_but_for_its_size(seed):
    shape = random_shape(np.random.default_rng(seed))
    peak, differentiate = shapes.peaks_of(shape, TIMES)
    moved = [shapes.peaks_of(shape + side * 1e-6 * np.eye(6), TIMES)[0] for side in (1, -1)]
    error = np.subtract(*moved) / 2e-6 - differentiate()
    np.testing.assert_allclose(error, np.outer(error @ peak / (peak @ peak), peak), atol=1e-6)


def test_a_departure_moves_and_widens_with_its_peak():
    departure, shape = np.exp(-(shapes.OFFSETS**2)), shapes.usual_shape(0.3, 1.7)
    added, slopes = shapes.departed(departure, shape, TIMES)
    away = (TIMES - 0.3) / 1.7
    np.testing.assert_allclose(added, np.exp(-(away**2)) / 1.7, atol=3e-3)
    np.testing.assert_allclose(slopes, 2 * away * added * [1 / 1.7 + 0 * away, away], atol=0.1)


def test_the_gradient_of_the_criterion(model):
    model = fitting.with_amounts(model, model.whitening)
    equations, numeric = fitting.Equations.of(model), np.zeros((3, 2, 7))
    for k, p in np.ndindex(2, 7):
        step = np.zeros((2, 7))
        step[k, p] = 1e-7
        ends = [
            replace(model, amounts=model.amounts + s[:, 0], shapes=model.shapes + s[:, 1:])
            for s in (step, -step)
        ]
        numeric[:, k, p] = -np.subtract(*map(equations.cost, ends)) / 4e-7
    # The derivatives of a shape leave out a change of its size, which counts for little here.
    np.testing.assert_allclose(
        equations.gradient, numeric, rtol=0.03, atol=0.03 * np.abs(numeric[..., 2:]).max()
    )


def test_amounts_are_those_of_non_negative_least_squares(model):
    negative = model.window.values - 1.5 * model.profiles[:, [1]].mT @ model.spectra[[1]]
    model = replace(model, window=replace(model.window, values=negative))
    found = fitting.with_amounts(model, np.eye(negative.shape[2]) * np.full((3, 1, 1), 1e3))
    for peaks, values, weights, amounts in zip(
        model.peaks, negative, model.window.weights, found.amounts, strict=True
    ):
        design = np.einsum("kt,kf,t->tfk", peaks, model.spectra, weights**0.5).reshape(-1, 2)
        expected = scipy.optimize.nnls(design, (values * weights[:, None] ** 0.5).ravel())[0]
        np.testing.assert_allclose(amounts, expected, rtol=1e-6)
    assert (found.amounts[:, 1] == 0).all()


def test_learning_reaches_the_noise_and_sharing_leaves_no_area(model):
    learned = fitting.learn(model)
    assert learned.residual.std() < 2 * model.window.noise_level.mean()
    np.testing.assert_allclose(
        learned.amounts / learned.amounts[0], [[1, 1], [4 / 3, 5 / 6], [5 / 3, 4 / 6]], rtol=0.005
    )
    bent = replace(
        learned,
        shapes=learned.shapes + np.array([0.002, 0.1, 0, 0, 0, 0]),
        amounts=0.9 * learned.amounts,
    )
    shared = (shared_profiles(bent).mT @ bent.spectra).sum(axis=1)
    whole = model.window.values.sum(axis=1)
    np.testing.assert_allclose(shared, whole, atol=0.005 * np.abs(whole).max())


@given(seeds)
def test_the_taut_string_is_the_least_squares_path(seed):
    rng = np.random.default_rng(seed)
    at, level = np.cumsum(rng.uniform(0.5, 2, 30)), np.cumsum(rng.normal(0, 1, 30))
    low, high = level - rng.uniform(0.01, 3, 30), level + rng.uniform(0.01, 1, 30)
    slopes = np.diff(np.eye(30), axis=0) / np.sqrt(np.diff(at))[:, None]
    ends = -slopes[:, [0, -1]] @ level[[0, -1]]
    inner = scipy.optimize.lsq_linear(slopes[:, 1:-1], ends, (low[1:-1], high[1:-1]), "bvls").x
    np.testing.assert_allclose(_taut_string(at, low, high, level)[1:-1], inner, atol=1e-6)


def test_the_smoother_bridges_a_gap_by_a_line():
    at, level = np.arange(20.0) ** 1.3, np.random.default_rng(0).normal(0, 1, 20)
    weights = np.where((at > 10) & (at < 30), 0, 1e9)
    expected = np.interp(at, at[weights > 0], level[weights > 0])
    np.testing.assert_allclose(smoothed(level, at, weights), expected, atol=1e-6)


@given(st.floats(3, 40), st.floats(0, 0.1))
def test_nodes_keep_a_line(width, growth):
    scans = np.arange(500.0)
    nodes = Nodes.of(width + growth * scans)
    np.testing.assert_allclose(nodes.on_scans(nodes.averaged(3 * scans - 7)), 3 * scans - 7)


@given(seeds, st.integers(2, 40))
def test_spreading_stops_at_a_low_ceiling(seed, count):
    values, ceiling = np.random.default_rng(seed).random((2, count))
    expected = [
        max(min(values[j], *ceiling[min(j, k) : max(j, k) + 1]) for j in range(count))
        for k in range(count)
    ]
    np.testing.assert_allclose(_spread(values, ceiling), expected)


@given(seeds, st.integers(1, 30))
def test_a_running_median_may_be_longer_than_its_values(seed, half):
    values = np.random.default_rng(seed).random(12)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(values, half, "reflect"), 2 * half + 1
    )
    np.testing.assert_array_equal(
        running_quantile(values, 2 * half + 1), np.median(windows, axis=1)
    )
