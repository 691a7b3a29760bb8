import contextlib

import numpy as np
import pytest
import scipy
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import specpr
from specpr.supervised.probe import is_plain_chain
from tests.supervised.data import clouds, noise, opaque, table

STEPS = {
    "none": lambda x: x,
    "center": lambda x: x.pr.center(),
    "autoscale": lambda x: x.pr.snv().pr.autoscale(),
    "select": lambda x: x.pr.select("fisher", 4, by="y").pr.snv(),
    "pca": lambda x: x.pr.autoscale().pr.pca(4).scores,
}
MODELS = {
    "lda": lambda x: x.pr.lda("y"),
    "shrunk": lambda x: x.pr.lda("y", shrinkage=0.2, priors={"a": 1, "b": 3}),
    "stepwise": lambda x: x.pr.stepwise_lda("y", f_enter=0.01, f_remove=0),
    "knn": lambda x: x.pr.knn("y", 4),
    "cosine": lambda x: x.pr.knn("y", 2, metric="cosine"),
    "simca": lambda x: x.pr.simca("y", 2, left_out=False),
    "left out": lambda x: x.pr.simca("y"),
    "one class": lambda x: x.pr.simca("y", classes="b", scale=True),
    "plsda": lambda x: x.pr.plsda("y", 2),
    "pls": lambda x: x.pr.pls("amount", 3),
    "pls by default": lambda x: x.pr.pls("amount"),
    "llm": lambda x: x.pr.llm("y", max_iter=20),
}


def lda(x):
    return x.pr.autoscale().pr.lda("y")


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=8)
@given(
    st.sampled_from(list(STEPS)),
    st.sampled_from([("loo", None), ("loo", "pair"), (4, None)]),
    st.sampled_from([6, 30]),
    st.booleans(),
    st.integers(0, 1000),
)
def test_arrays_predict_as_calling_fit_does(model, step, folding, width, awkward, seed):
    x = clouds(22, width, 2, 0.6, seed)
    if awkward:  # a constant feature, one that a single sample has, and an unlabelled standard
        x[:, 0], x[1:, 1] = 3, 0
        standard = x["sample"] == "s021"
        kind = xr.where(standard, "standard", "sample")
        x = x.assign_coords(kind=kind, y=x.y.where(~standard, ""), amount=x.amount.where(~standard))

    def fit(x):
        return MODELS[model](STEPS[step](x))

    assert is_plain_chain(fit)
    fast, slow = (x.pr.cross_validate(each, *folding) for each in (fit, opaque(fit)))
    xr.testing.assert_allclose(fast, slow, atol=1e-8)


@pytest.mark.parametrize("step", ["none", "center", "autoscale"])
@pytest.mark.parametrize("model", ["lda", "knn", "simca", "plsda"])
def test_shared_work_with_ties_and_rare_features(step, model):
    values = np.random.default_rng(0).integers(0, 3, (24, 6))
    values[1:, 0], values[0, 0], values[5] = 0, 2, values[6]
    x = table(values, np.tile(["a", "b"], 12))

    def fit(x):
        return MODELS[model](x if step == "none" else getattr(x.pr, step)())

    fast, slow = (x.pr.cross_validate(each, "loo") for each in (fit, opaque(fit)))
    xr.testing.assert_allclose(fast, slow, atol=1e-8)


def test_large_folds_on_threads_give_the_same():
    x = clouds(30, 2000, gap=0.1)
    xr.testing.assert_allclose(x.pr.cross_validate(lda), x.pr.cross_validate(opaque(lda)))


def test_figures_are_scikit_learns():
    x = clouds(60, gap=0.6)
    found = x.pr.cross_validate(lambda x: x.pr.autoscale().pr.knn("y", 1), "loo", "pair")
    y, peer = x.y.values, make_pipeline(StandardScaler(), KNeighborsClassifier(1))
    expected = cross_val_predict(peer, x.values, y, groups=x.pair.values, cv=LeaveOneGroupOut())
    np.testing.assert_array_equal(found.predicted, expected)
    np.testing.assert_array_equal(found.confusion, metrics.confusion_matrix(y, expected))
    np.testing.assert_allclose(found.sensitivity, metrics.recall_score(y, expected, average=None))
    assert found.specificity.sel(group="b") == metrics.recall_score(y != "b", expected != "b")
    assert found.prediction_rate == metrics.accuracy_score(y, expected)
    assert found.recognition_rate == peer.fit(x.values, y).score(x.values, y)
    single = x.pr.cross_validate(lda)
    wilson = scipy.stats.binomtest(int((single.predicted == y).sum()), 60).proportion_ci(
        method="wilson"
    )
    np.testing.assert_allclose([single.prediction_rate_low, single.prediction_rate_high], wilson)
    regression = x.pr.cross_validate(MODELS["pls"])
    assert regression.r2 == pytest.approx(metrics.r2_score(x.amount, regression.predicted))
    assert regression.rmse**2 == pytest.approx(
        metrics.mean_squared_error(x.amount, regression.predicted)
    )


def test_one_class_is_validated_against_the_others():
    x = clouds(90, gap=20)
    found = x.pr.cross_validate(lambda x: x.pr.simca("y", 2, classes="a"))
    assert found.specificity == 1
    assert (
        found.confusion.sel(actual_group="b", predicted_group="none of these") == (x.y == "b").sum()
    )
    assert found.prediction_rate == pytest.approx(
        1 - (1 - found.sensitivity.item()) * (x.y == "a").mean()
    )


@given(st.integers(2, 7), st.integers(0, 99))
def test_folds_are_stratified_keep_groups_and_follow_labels(folds, seed):
    x = clouds(48)
    found = x.pr.cross_validate(lda, folds, "pair", seed=seed)
    fold = found.fold.values
    assert (fold[::2] == fold[1::2]).all()
    for name in "abc":
        assert np.ptp(np.bincount(fold[x.y == name] - 1, minlength=folds)) <= 2
    backwards = x[::-1].pr.cross_validate(lda, folds, "pair", seed=seed)
    np.testing.assert_array_equal(backwards.fold[::-1], fold)


def by_step(x):
    return x.pr.select("fisher", 20, by="y").pr.lda("y")


def by_hand(x):
    scores = x.pr.feature_scores("fisher", "y")
    return x.sel(feature=scores.sortby(scores).feature.values[-20:]).pr.lda("y")


def by_hand_with_a_fallback(x):
    with contextlib.suppress(Exception):
        x = x.isel(feature=np.argsort(x.pr.feature_scores("fisher", "y").values)[-20:])
    return x.pr.lda("y")


def by_weights(x):
    return x.pr.weight_by("fisher", "y").pr.knn("y")


@pytest.mark.parametrize("fit", [by_step, by_hand, by_hand_with_a_fallback, by_weights])
def test_selection_among_noise_validates_at_chance(fit):
    found = xr.concat([noise(seed=seed).pr.cross_validate(fit) for seed in range(5)], "trial")
    assert found.recognition_rate.mean() > 0.95
    assert 0.38 < found.prediction_rate.mean() < 0.62


def test_a_parameter_from_the_data_is_taken_in_each_fold():
    seen = []

    def fit(x):
        seen.append(k := len(x) // 4)
        return x.pr.knn("y", k)

    clouds(40).pr.cross_validate(fit, 2)
    assert seen == [10, 5, 5]
    assert not is_plain_chain(lambda x: x.pr.knn("y", x.pr.steps()))
    assert not is_plain_chain(lambda x: x.pr.knn("y", 1 if isinstance(x, xr.DataArray) else 3))


@pytest.mark.parametrize("step", ["center", "select", "pca"])
@pytest.mark.parametrize("after", [lambda x: x, lambda x: 2 * x[:40], lambda x: x.pr.snv()])
def test_data_that_has_learned_is_refused(step, after):
    x = after(STEPS[step](clouds()))
    with pytest.raises(specpr.RecipeError, match=f"'{step}'.* put the step in fit"):
        x.pr.cross_validate(lda, preprocessed=True)
    with pytest.raises(specpr.RecipeError, match="Split the data from before"):
        x.pr.split(by="y")


def test_steps_that_learn_nothing_may_come_first():
    x = clouds()
    inside = x.pr.cross_validate(lambda x: lda(x.pr.snv()))
    xr.testing.assert_allclose((2 * x.pr.snv()).pr.cross_validate(opaque(lda)), inside)
    with pytest.raises(specpr.RecipeError, match="preprocessed=True"):
        (x.pr.center() + x.pr.autoscale()).pr.cross_validate(lda)


def test_a_fit_that_ignores_its_argument_is_refused():
    everything, first = clouds(), []

    def remembering(x):
        first.append(x)
        return lda(first[0])

    for fit in (
        lambda x: lda(everything),
        lambda x: everything.pr.autoscale().sel(sample=x["sample"]).pr.lda("y"),
        remembering,
    ):
        with pytest.raises(specpr.RecipeError, match="from its argument alone"):
            everything.pr.cross_validate(fit)


def test_samples_that_fit_throws_out_are_still_tested():
    x = clouds(gap=0.5)

    def fit(x):
        return lda(x[lda(x).predicted == x.y])

    found = x.pr.cross_validate(fit)
    np.testing.assert_array_equal(found.actual, x.y)
    assert found.prediction_rate < 0.9


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.pr.cross_validate(lda(x)), "must be a function"),
        (lambda x: x.pr.cross_validate(lambda x: x.pr.pca(2)), "not a pca result"),
        (lambda x: x.pr.cross_validate(lambda x: lda(x - x.mean("sample"))), "held-out samples"),
        (lambda x: x.pr.cross_validate(lda, 46), "from 2 to 45"),
        (lambda x: x.pr.cross_validate(lda, "loo", "y"), "All of class 'a', 'b', 'c'"),
        (lambda x: x.pr.cross_validate(lda, 3, x.pair.where(x.pair > 0)), "'s000', 's001'"),
        (lambda x: x[:5].pr.cross_validate(lda, 2), "Class 'c' .* only one sample"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(specpr.SpecprError, match=message):
        call(clouds())


@pytest.mark.parametrize("groups", [None, "pair", "day"])
def test_permutation_test_on_both_routes(groups):
    x = clouds(41, gap=1.5).assign_coords(day=("sample", np.arange(41) % 3))

    def with_arrays(part):
        return part.pr.select("fisher", 4, by=x.y).pr.lda(x.y)

    fast = x.pr.permutation_test(
        lambda x: x.pr.select("fisher", 4, by="y").pr.lda("y"), 9, 3, groups
    )
    xr.testing.assert_allclose(fast, x.pr.permutation_test(with_arrays, 9, 3, groups))
    assert fast.p_value == 0.1
    assert 0.25 < fast.permuted.mean() < 0.5


def test_shuffled_labels_may_leave_no_significant_feature():
    found = clouds(30, 2, gap=3).pr.permutation_test(lambda x: x.pr.stepwise_lda("y"), 9)
    assert found.p_value == 0.1


def test_a_fit_that_writes_to_its_argument_spoils_nothing():
    def fit(x):
        x -= x.mean("sample")
        return lda(x)

    x = clouds()
    with pytest.raises(specpr.RecipeError, match="held-out samples"):
        x.pr.cross_validate(fit)
    xr.testing.assert_identical(x, clouds())


def test_permutation_p_values_are_even_on_replicated_noise():
    found = []
    for seed in range(30):
        x = noise(12, 4, seed)
        x = table(np.repeat(x.values, 3, 0), np.repeat(x.y.values, 3), oil=np.arange(36) // 3)
        found.append(x.pr.permutation_test(MODELS["knn"], 19, 3, "oil").p_value)
    assert 0.4 < np.mean(found) < 0.7


def test_search_is_a_cross_validation_of_the_choosing():
    x = clouds(36, gap=0.5)

    def fit(x, k):
        return x.pr.autoscale().pr.knn("y", k)

    def choosing(x):
        rates = [
            x.pr.cross_validate(lambda x, k=k: fit(x, k), 4).prediction_rate for k in (1, 3, 7)
        ]
        return fit(x, (1, 3, 7)[np.argmax(rates)])

    found = x.pr.search(fit, [1, 3, 7], 3, inner_folds=4)
    xr.testing.assert_allclose(found.evidence, x.pr.cross_validate(choosing, 3).evidence)
    xr.testing.assert_allclose(found, x.pr.search(opaque(fit), [1, 3, 7], 3, inner_folds=4))
    assert found.best == found.curve.idxmax()


def test_search_does_not_flatter_noise():
    def fit(x, k):
        return x.pr.knn("y", k)

    found = xr.concat(
        [noise(40, 5, seed).pr.search(fit, range(1, 12)) for seed in range(12)], "trial"
    )
    assert found.prediction_rate.mean() < 0.55
    assert found.curve.max("value").mean() > found.prediction_rate.mean() + 0.05


def test_long_runs_show_progress(monkeypatch, capsys):
    monkeypatch.setattr("specpr.core.parallel._PATIENCE", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    clouds().pr.cross_validate(opaque(lda))
    assert "Validating" in capsys.readouterr().err


def test_kennard_stone_spreads_the_training_set():
    x = table([[4], [0], [10], [1], [5.5], [8], [9]], np.zeros(7))
    training, test = x.pr.split("kennard_stone", 0.4)
    assert training.values.ravel().tolist() == [0, 10, 5.5, 8]
    assert test.values.ravel().tolist() == [4, 1, 9]


@pytest.mark.parametrize("method", ["stratified", "kennard_stone"])
def test_split_keeps_shares_and_groups(method):
    x = clouds(96)
    training, test = x.pr.split(method, 0.25, "y", "pair")
    assert not set(training.pair.values) & set(test.pair.values)
    assert len(training) == 72
    assert np.unique(test.y, return_counts=True)[1].tolist() == [12, 6, 6]


def test_split_covers_the_range_of_a_quantity():
    x = clouds(40)
    ranks = np.searchsorted(np.sort(x.amount), x.pr.split(by="amount")[1].amount)
    assert sorted(ranks // 4) == list(range(10))


def test_large_folds_of_knn_are_those_of_scikit_learn():
    from sklearn.neighbors import KNeighborsClassifier

    rng, y = np.random.default_rng(3), np.arange(900) % 2
    x = xr.DataArray(rng.normal(size=(900, 6)) + y[:, None], {"y": ("sample", y)}, ("sample", "f"))
    found = x.pr.cross_validate(lambda x: x.pr.knn("y", 3))
    for fold in np.unique(found.fold):
        test = found.fold.values == fold
        theirs = KNeighborsClassifier(3).fit(x.values[~test], y[~test])
        np.testing.assert_allclose(found.evidence[test], theirs.predict_proba(x.values[test]))
