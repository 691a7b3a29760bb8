from itertools import combinations

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import specpr
from tests.contract.case import cube
from tests.supervised.data import clouds, noise, table


def test_fisher_ratios_of_the_course():
    scores = specpr.datasets.thyroid().pr.feature_scores("fisher", "diagnosis")
    np.testing.assert_allclose(scores, [1.413, 7.032, 1.588, 1.464, 1.152], atol=5e-4)


def test_scores_and_selection_on_a_cube():
    x = cube()
    means, variances = x.groupby("origin").mean(), x.groupby("origin").var(ddof=1)
    pairs = [
        (means[a] - means[b]) ** 2 / (variances[a] + variances[b])
        for a, b in combinations(range(3), 2)
    ]
    scores = x.pr.feature_scores("fisher", "origin")
    xr.testing.assert_allclose(scores, sum(pairs) / 3)
    xr.testing.assert_allclose(x.pr.feature_scores("variance"), x.var("sample", ddof=1))
    chosen = x.pr.select("fisher", 7, by=x.origin)
    cells = {"time": chosen.time, "wavelength": chosen.wavelength}
    np.testing.assert_array_equal(chosen, x.sel(cells))
    assert scores.sel(cells).min() == np.sort(scores, axis=None)[-7]
    np.testing.assert_allclose(x.pr.weight_by("fisher", "origin"), x * scores)


def test_probability_ratio_and_what_it_drops():
    counts = {"a": [16, 0, 1, 10, 2, 8], "b": [4, 0, 0, 10, 20, 0]}
    values = np.vstack([np.arange(20)[:, None] < counts[name] for name in "ab"])
    x = table(values, np.repeat(["a", "b"], 20))
    expected = np.log10([4, 1, 1, 1, 0.1, 16])
    np.testing.assert_allclose(x.pr.feature_scores("probability", "y"), expected)
    assert x.pr.select("probability", by="y").feature.values.tolist() == ["f0", "f4", "f5"]
    with pytest.raises(specpr.DataError, match="threshold="):
        (x + 1).pr.select("probability", by="y")


def wilks(x, columns):
    part = x[:, sorted(columns)]
    within = part.values - part.groupby("y").mean().sel(y=x.y).values
    total = (part - part.mean("sample")).values
    return np.linalg.det(within.T @ within) / np.linalg.det(total.T @ total)


@given(st.integers(0, 1000))
def test_stepwise_ends_where_nothing_may_enter_or_leave(seed):
    x = clouds(60, 6, gap=0.6, seed=seed)
    x = x.copy(data=x.values @ (np.eye(6) + np.random.default_rng(seed).normal(0, 0.4, (6, 6))))
    scores = x.pr.feature_scores("stepwise", "y").values
    chosen = set(np.flatnonzero(scores))
    for column in range(6):
        others = chosen - {column}
        ratio = (wilks(x, others) if others else 1) / wilks(x, others | {column})
        partial_f = (ratio - 1) * (60 - 3 - len(others)) / 2
        if column in chosen:
            assert scores[column] == pytest.approx(partial_f)
            assert partial_f >= 2.71
        else:
            assert partial_f < 3.84


def test_collinear_features_stay_out():
    x = clouds(60, 2, gap=3)
    x = table(np.column_stack([x, x.sum("feature"), 2 * x[:, 0], np.ones(60)]), x.y)
    assert x.pr.select("stepwise", 4, by="y").sizes["feature"] == 2
    assert x.pr.stepwise_lda("y").shrinkage == 0


def test_learning_machine_selection_ends_with_agreeing_signs():
    x = noise(120, 10)
    x[:, :2] += 3 * x.y
    chosen = x.pr.select("llm", by="y")
    assert {"f0", "f1"} <= set(chosen.feature.values) < set(x.feature.values)
    up, down = (chosen.pr.llm("y", start=start).weights for start in (1, -1))
    assert (up * down > 0).all()


@pytest.mark.parametrize("method", ["variance", "fisher", "stepwise", "llm"])
def test_selection_finds_the_signal_and_is_replayed(method):
    x = noise(60, 30)
    x[:, 7] += 6 * x.y
    chosen = x[:50].pr.select(method, 3, by="y")
    assert chosen.sizes["feature"] == 3
    assert "f7" in chosen.feature
    np.testing.assert_array_equal(chosen.pr.lda("y").pr.predict(x[50:]).predicted, x.y[50:])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.pr.autoscale().pr.select("variance", 2), "Select before scaling"),
        (lambda x: x.pr.select("fisher", 2), "by="),
        (lambda x: x.pr.select("fisher", 7, by="y"), "from 1 to 6"),
        (lambda x: x.pr.select("best", 2), "'fisher'"),
        (lambda x: x.pr.select("stepwise", by="y", f_in=2), "'f_enter'"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(specpr.SpecprError, match=message):
        call(clouds())
