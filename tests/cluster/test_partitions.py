from itertools import product

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, silhouette_samples

import specpr
from specpr.datasets import hair
from tests.contract.case import cube, spectra


def test_kmeans_finds_the_best_of_all_partitions():
    x = hair().pr.autoscale()

    def squares(codes):
        return sum(
            ((part - part.mean(0)) ** 2).sum() for part in (x.values[codes], x.values[~codes])
        )

    splits = [np.array([True, *rest]) for rest in product([False, True], repeat=8)][:-1]
    best = min(splits, key=squares)
    found = x.pr.kmeans(2)
    np.testing.assert_array_equal(found.cluster == 1, best)
    np.testing.assert_allclose(found.sum_of_squares.sum(), squares(best))
    np.testing.assert_allclose(found.centers[0], x[best].mean("sample"))


@given(st.permutations(range(40)))
def test_kmeans_does_not_depend_on_the_order_of_rows(order):
    x = xr.DataArray(np.random.default_rng(0).normal(size=(40, 3)), dims=("sample", "feature"))
    found = x[order].pr.kmeans(6, n_starts=1).cluster
    assert adjusted_rand_score(found, x.pr.kmeans(6, n_starts=1).cluster[order]) == 1


def test_kmeans_predicts_raw_runs_and_flags_strangers():
    model = cube()[:6].pr.center().pr.kmeans(3)
    assert model.centers.dims == ("group", "time", "wavelength")
    assert model.pr.predict(cube()[6:]).predicted.values.tolist() == [1, 2, 3]
    assert not model.pr.predict(cube()[:6]).outlier.any()
    assert model.pr.predict(5 * cube()).outlier.all()


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
@pytest.mark.parametrize("n_groups", [2, 7, 200])
def test_silhouettes_agree_with_scikit_learn(metric, n_groups):
    rng = np.random.default_rng(0)
    labels = rng.integers(n_groups, size=450)
    x = xr.DataArray(rng.normal(size=(450, 3)), {"group": ("sample", labels)}, ("sample", "x"))
    expected = silhouette_samples(x.values, labels, metric=metric)
    for found in (x.pr.silhouette("group", metric), x.pr.distance(metric).pr.silhouette("group")):
        np.testing.assert_allclose(found.silhouette, expected, atol=1e-9)
        np.testing.assert_allclose(
            found.group_silhouette[1], expected[labels == found.group[1].item()].mean()
        )
        assert (found.nearest != found.cluster).all()


def test_silhouettes_find_the_three_people():
    x = hair().pr.autoscale()
    widths = {k: x.pr.silhouette(x.pr.kmeans(k)).mean_silhouette.item() for k in range(2, 7)}
    assert max(widths, key=widths.get) == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.pr.kmeans(19), "from 1 to 18"),
        (lambda x: x[[0, 1, 0, 1]].pr.kmeans(3), "Only 2"),
        (lambda x: x.pr.distance().pr.kmeans(3), "needs the data"),
        (lambda x: x[::3].pr.silhouette("origin"), "only 'north'"),
        (lambda x: x.pr.silhouette(x.group.where(x.group > 0)), "'s00', 's01'"),
        (lambda x: x.pr.silhouette(x[1:].pr.hca().pr.cut(2)), "lacks sample 's00'"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(specpr.SpecprError, match=message):
        call(spectra())
