"""Figures that must not flatter."""

import numpy as np
import pytest
import xarray as xr

import specpr
from specpr.supervised._kernels.discriminant import left_out_distances, scatter
from tests.supervised.data import clouds, noise, table


def knn(x):
    return x.pr.knn("y")


LEAKS = {
    "predicted scores": lambda x: x.pr.plsda("y", 2).pr.predict(x).scores,
    "predicted evidence": lambda x: x.pr.lda("y").pr.predict(x).evidence,
    "evidence, then a step": lambda x: x.pr.lda("y").evidence.pr.sqrt(),
    "distances": lambda x: x.pr.select("fisher", 20, by="y").pr.distance(),
    "similarities": lambda x: x.pr.select("fisher", 20, by="y").pr.similarity(),
    "k-means": lambda x: x.pr.select("fisher", 20, by="y").pr.kmeans(2).distance,
    "weighted by hand": lambda x: x * x.pr.feature_scores("fisher", "y"),
}


@pytest.mark.parametrize("name", LEAKS)
def test_outputs_of_learning_cannot_be_validated(name):
    with pytest.raises(specpr.RecipeError, match="learned from"):
        LEAKS[name](noise()).pr.cross_validate(knn)


def test_a_fold_may_weight_by_its_own_scores_only():
    x = noise()
    own = x.pr.cross_validate(lambda d: knn(d.pr.weight(d.pr.feature_scores("fisher", "y"))))
    step = x.pr.cross_validate(lambda d: knn(d.pr.weight_by("fisher", "y")))
    np.testing.assert_array_equal(own.predicted, step.predicted)
    with pytest.raises(specpr.RecipeError, match="may have seen"):
        x.pr.cross_validate(lambda d: knn(d.pr.weight(x.pr.feature_scores("fisher", "y"))))


def test_evaluate_knows_its_training_samples():
    x = clouds()
    model = x[:30].pr.autoscale().pr.pca(3).pr.lda("y")
    again = model.pr.evaluate(x[:30][::-1])
    assert again.recognition_rate == model.recognition_rate
    assert not [name for name in again if name.startswith("prediction_rate")]
    assert again.pr.plot.confusion().get_ylabel() == "actual y"
    assert "rmse" not in x.pr.pls("amount", 2).pr.evaluate(x)
    assert "prediction_rate" in model.pr.evaluate(clouds(seed=1))  # the same names, other samples
    with pytest.raises(specpr.DataError, match="trained on sample 's028', 's029', which"):
        model.pr.evaluate(x[28:])


@pytest.mark.parametrize("fit", [specpr.lda, specpr.simca])
def test_evaluate_refuses_labels_of_another_type(fit):
    x = specpr.datasets.thyroid()
    with pytest.raises(specpr.LabelError, match=r"'1', '2' is among the model's classes 1, 2"):
        fit(x, "diagnosis").pr.evaluate(x.assign_coords(diagnosis=x.diagnosis.astype(str)))


@pytest.mark.parametrize("gap", [0, 0.2, 1])
def test_evidence_of_a_wide_lda_is_near_its_accuracy(gap, tmp_path):
    x = noise(440)
    x = x + gap * x.y
    x[:40].pr.lda("y").to_netcdf(tmp_path / "model.nc")
    found = xr.load_dataset(tmp_path / "model.nc").pr.evaluate(x[40:])
    assert abs(found.evidence.max("group").mean() - found.prediction_rate) < 0.15


@pytest.mark.parametrize("width", [5, 30])
def test_left_out_discriminant_is_a_refit(width):
    matrix, codes = noise(15, width).values, np.arange(15) % 3
    specimens = np.array([0, 1, 2, 0, 1, 3, 0, 4, 4, 5, 6, 7, 8, 8, 8])
    whole, shares = scatter(matrix, codes), np.array([1e-6, 0.3])
    for share, found in zip(
        shares, left_out_distances(whole, codes, specimens, shares), strict=True
    ):
        ridge = share * np.sum(whole.residuals**2) / width * np.eye(width)
        for row, others in enumerate(specimens != specimens[:, None]):
            rest = scatter(matrix[others], codes[others])
            inverse = np.linalg.inv((1 - share) * rest.residuals.T @ rest.residuals + ridge)
            gaps = matrix[row] - rest.center - rest.means
            np.testing.assert_allclose(
                found[row], np.vecdot(gaps @ inverse, gaps) * whole.dof, 1e-6
            )


@pytest.mark.parametrize("left_out", [False, True])
@pytest.mark.parametrize(("n", "width"), [(15, 200), (100, 8)])
def test_simca_says_how_many_new_members_it_will_accept(n, width, left_out):
    x = table(noise(n + 500, width).values, np.zeros(n + 500, int))
    model = x[:n].pr.simca("y", 2, left_out=left_out)
    accepted = model.pr.predict(x[n:]).accepted.mean()
    assert abs(model.sensitivity_left_out.item() - accepted) < 0.2
