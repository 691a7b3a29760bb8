import numpy as np
import pytest
import scipy
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from sklearn.covariance import ledoit_wolf
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

import specpr
from specpr.supervised._kernels.downdating import LeftOut
from tests.contract.case import cube
from tests.supervised.data import clouds, table

seeds = st.integers(0, 1000)


@given(seeds, st.integers(2, 4))
def test_lda_is_scikit_learns(seed, n_classes):
    x = clouds(60, 5, n_classes, seed=seed)
    train, new = x[:48], x[48:]
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(train.values, train.y.values)
    sums, priors = peer.decision_function(new.values), np.log(peer.priors_)
    sums = np.column_stack([0 * sums, sums]) if n_classes == 2 else sums
    unbiased = (sums - priors) * (48 - n_classes) / 48  # its covariance is divided by n
    for name, bias in (("proportional", priors), ("equal", 0)):
        found = train.pr.lda("y", priors=name).pr.predict(new)
        np.testing.assert_allclose(
            found.evidence, scipy.special.softmax(unbiased + bias, 1), atol=1e-9
        )


def test_canonical_scores_are_white_within_classes():
    model = clouds().pr.lda("y")
    within = model.scores.values - model.centroids.sel(group=model.y).values
    np.testing.assert_allclose(within.T @ within / (45 - 3), np.eye(2), atol=1e-10)
    between = (model.group_size * model.centroids**2).sum("group") / (45 - 3)
    np.testing.assert_allclose(model.eigenvalues, between)
    assert model.samples_per_feature == 45 / 6
    assert model.class_balance == model.group_size.min() / model.group_size.max()


@pytest.mark.parametrize(("width", "shrinkage"), [(80, "auto"), (8, "auto"), (8, 0.3), (80, 0.3)])
def test_shrunk_lda_is_the_textbook_formula(width, shrinkage):
    x = clouds(30, width, gap=0.3)
    means = x.groupby("y").mean()
    residuals = x.values - means.sel(y=x.y).values
    share = shrinkage if shrinkage == 0.3 else ledoit_wolf(residuals, assume_centered=True)[1]
    pooled = residuals.T @ residuals / 27
    inverse = np.linalg.inv((1 - share) * pooled + share * np.eye(width) * pooled.trace() / width)
    squares = scipy.spatial.distance.cdist(x, means, "mahalanobis", VI=inverse) ** 2
    model = x.pr.lda("y", shrinkage=shrinkage, priors="equal")
    assert model.shrinkage == pytest.approx(share)
    squares = squares / float(model.get("temperature", 1))
    np.testing.assert_allclose(model.evidence, scipy.special.softmax(-squares / 2, 1), atol=1e-9)


def test_lda_with_degenerate_features():
    assert table([[0], [0], [1], [1]], [0, 0, 1, 1]).pr.lda("y").recognition_rate == 1
    with pytest.raises(specpr.DataError, match=r"Class 0 .* only one sample"):
        table([[0], [1], [1]], [0, 1, 1]).pr.lda("y")
    x = clouds()
    padded = table(np.column_stack([x, x[:, :2].sum("feature"), np.full(45, 0.1)]), x.y)
    np.testing.assert_allclose(padded.pr.lda("y").evidence, x.pr.lda("y").evidence, atol=1e-8)


def test_weighted_mean_cutoff_is_the_grand_mean():
    x = clouds(40, 1, 2)
    model = x.pr.lda("y", cutoff="weighted_mean")
    found = model.pr.predict(x[:2].copy(data=x.mean().item() + np.array([[-1e-6], [1e-6]])))
    assert set(found.predicted.values) == {"a", "b"}


@pytest.mark.parametrize("method", ["lda", "plsda"])
def test_loadings_keep_time_and_wavelength_through_a_pca(method):
    x = cube()
    model = getattr(x.pr.pca(3).pr, method)("origin")
    assert model.loadings.dims == ("component", "time", "wavelength")
    scores = xr.dot(x - x.mean("sample"), model.loadings).transpose("sample", ...)
    np.testing.assert_allclose(scores, model.scores, atol=1e-8)


def test_scores_of_a_model_are_a_learned_step():
    x = clouds()
    scores = x[:36].pr.lda("y")
    chained = scores.pr.knn("y", 1).pr.predict(x[36:])
    projected = scores.pr.predict(x[36:]).scores
    nearest = scipy.spatial.distance.cdist(projected, scores.scores).argmin(axis=1)
    np.testing.assert_array_equal(chained.predicted, x.y[nearest])
    with pytest.raises(specpr.RecipeError, match="learned from all samples"):
        scores.pr.cross_validate(lambda x: x.pr.knn("y"))


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "canberra", "cosine", "mahalanobis"])
def test_knn_is_scikit_learns(metric):
    x = clouds(60, n_classes=2, gap=0.5)
    train, new = x[:40], x[40:]
    options = {"VI": np.linalg.inv(np.cov(train.T))} if metric == "mahalanobis" else None
    peer = KNeighborsClassifier(5, algorithm="brute", metric=metric, metric_params=options)
    classes, codes = np.unique(train.y, return_inverse=True)  # scikit-learn 1.6 fails on text here
    distances, rows = peer.fit(train.values, codes).kneighbors(new.values)
    found = train.pr.knn("y", 5, metric=metric).pr.predict(new)
    np.testing.assert_array_equal(found.predicted, classes[peer.predict(new.values)])
    np.testing.assert_array_equal(found.neighbors, train["sample"].values[rows])
    np.testing.assert_allclose(found.neighbor_distance, distances)


@given(st.permutations(range(6)))
def test_knn_ties_do_not_depend_on_the_order(order):
    x = table([[0], [3], [3], [4], [9], [9]], list("babaab"))[list(order)]
    new = table([[1]], ["?"])
    shared = x.pr.knn("y", 2).pr.predict(new)
    np.testing.assert_allclose(shared.evidence, [[0.25, 0.75]])
    tied = x.pr.knn("y", 4).pr.predict(new)
    assert (tied.evidence == 0.5).all()
    assert tied.predicted == "b"


def test_learning_machine_follows_the_course():
    thyroid = specpr.datasets.thyroid()
    model = thyroid[:16].pr.llm("diagnosis", intercept=False, start=-1)
    np.testing.assert_allclose(model.weights, [-1.10, -0.39, -0.02, -1.38, -1.32], atol=0.005)
    assert model.n_corrections == 2
    assert model.pr.predict(thyroid[16:]).predicted.values.tolist() == [1, 1, 2, 2]


@given(seeds, st.integers(2, 4))
def test_learning_machine_separates_what_a_plane_can(seed, n_classes):
    x = clouds(50, 4, seed=seed)
    rng = np.random.default_rng(seed)
    sums = x.pr.autoscale().values @ rng.normal(size=(4, n_classes))
    clear = np.diff(np.sort(sums)[:, -2:])[:, 0] > 0.2
    labels = sums.argmax(axis=1)
    clear &= np.bincount(labels[clear], minlength=4)[labels] > 1
    model = table(1000 + x.values[clear], labels[clear]).pr.llm("y")
    assert model.converged
    assert model.recognition_rate == 1


def test_learning_machine_ends_on_overlapping_classes_with_its_best():
    x = clouds(80, 2, 2, gap=0.4)
    rates = [x.pr.llm("y", max_iter=count).recognition_rate.item() for count in (1, 10, 100, 999)]
    assert rates == sorted(rates)
    assert rates[-1] >= x.pr.lda("y").recognition_rate
    assert not x.pr.llm("y").converged


@pytest.mark.parametrize("width", [8, 70])
def test_pls_is_scikit_learns(width):
    x = clouds(40, width)
    train, new = x[:30], x[30:]
    for model, y in (
        (train.pr.pls("amount", 4), train.amount.values),
        (train.pr.plsda("y", 4), 1.0 * (train.y.values[:, None] == np.array(list("abc")))),
    ):
        peer = PLSRegression(4, scale=False, tol=1e-20, max_iter=5000).fit(train.values, y)
        found = model.pr.predict(new)
        fitted = found.get("evidence", found.predicted)
        np.testing.assert_allclose(fitted, peer.predict(new.values), atol=1e-6)
        explained = (peer.x_scores_**2).sum(axis=0) * (peer.y_loadings_**2).sum(axis=0)
        vip = np.sqrt(width * peer.x_weights_**2 @ explained / explained.sum())
        np.testing.assert_allclose(model.vip, vip, atol=1e-6)
        by_coefficients = model.y_center + xr.dot(new - model.center, model.coefficients)
        np.testing.assert_allclose(by_coefficients.transpose("sample", ...), fitted, atol=1e-9)


@pytest.mark.parametrize("level", [0, 0.01])
def test_pls_finds_the_number_of_absorbers(level):
    rng = np.random.default_rng(0)
    amounts = rng.random((40, 3))
    x = table(amounts @ rng.random((3, 60)) + level * rng.normal(size=(40, 60)), amounts[:, 0])
    assert x.pr.pls("y").sizes["component"] == 3
    assert x.pr.pls("y", 8).r2_calibration > 0.999


def test_simca_is_the_data_driven_formula():
    x = clouds(90, 7, gap=4)
    model = x.pr.simca("y", {"a": 2, "b": 3, "c": 1}, left_out=False)
    members = x.values[x.y == "b"]
    _, singular, axes = np.linalg.svd(members - members.mean(axis=0))
    scores = (x.values - members.mean(axis=0)) @ axes.T
    distance, dof = 0, 0
    for part in ((scores[:, :3] / singular[:3]) ** 2, scores[:, 3:] ** 2):
        own = part.sum(axis=1)[x.y == "b"]
        dof += (n := round(2 * own.mean() ** 2 / own.var(ddof=1)))
        distance += n * part.sum(axis=1) / own.mean()
    np.testing.assert_allclose(model.distance.sel(group="b"), distance)
    assert model.limit.sel(group="b") == pytest.approx(scipy.stats.chi2.ppf(0.95, dof))
    xr.testing.assert_equal(model.accepted, model.distance <= model.limit)


def test_simca_says_none_of_these():
    x = clouds(90, 7, gap=4)
    stranger = x[:1] + 100
    assert x.pr.simca("y").pr.predict(stranger).predicted == "none of these"
    numbered = x.assign_coords(y=x.y == "a")
    assert np.isnan(numbered.pr.simca("y").pr.predict(stranger).predicted)
    alone = x[x.y == "a"].pr.simca("y", 2).pr.predict(x)
    xr.testing.assert_equal(alone.accepted, x.pr.simca("y", 2, classes="a").accepted)
    assert not alone.accepted[x.y != "a"].any()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_stored_network_is_the_trained_one(n_classes):
    x = clouds(n_classes=n_classes)
    scaled = x.pr.autoscale().values.round(6)
    peer = MLPClassifier((4,), "tanh", solver="lbfgs", alpha=0.1, max_iter=30, random_state=0)
    expected = peer.fit(scaled, x.y.values).predict_proba(scaled)
    np.testing.assert_allclose(x.pr.mlp("y", 4, max_iter=30).evidence, expected, atol=1e-4)


def test_network_learns_what_no_plane_can():
    values = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    x = table(values, values.prod(axis=1) > 0)
    assert x[:200].pr.mlp("y").pr.evaluate(x[200:]).prediction_rate > 0.9


@given(seeds, st.sampled_from([(12, 30), (30, 5), (30, 3)]))
def test_downdated_components_are_those_without_the_row(seed, shape):
    matrix = np.random.default_rng(seed).normal(5, 1, shape)
    row = seed % len(matrix)
    found, others = LeftOut(matrix, 3).axes(row), np.delete(matrix, row, axis=0)
    _, singular, axes = np.linalg.svd(others - others.mean(axis=0))
    np.testing.assert_allclose(found.singular_values, singular[:3])
    np.testing.assert_allclose(np.abs(found.loadings @ axes[:3].T), np.eye(3), atol=1e-8)
    np.testing.assert_allclose(found.scores, (others - found.center) @ found.loadings.T, atol=1e-9)


def test_downdating_declines_tied_eigenvalues():
    assert LeftOut(np.vstack([np.eye(4), -np.eye(4)]), 2).axes(0) is None
