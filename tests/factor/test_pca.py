import subprocess
import sys
import tracemalloc

import dask.array
import numpy as np
import pytest
import scipy.cluster.hierarchy
import scipy.stats
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

import specpr
from specpr.core import Recipe, Step, Table
from specpr.factor.reconstruction import discarded
from tests.contract.case import cube, run, spectra


def table(values):
    coords = {"sample": np.arange(len(values)), "feature": np.arange(values.shape[1])}
    return xr.DataArray(values, coords, ("sample", "feature"))


def low_rank(n, p, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    clean = rng.normal(size=(n, 3)) * [3, 2, 1] @ rng.normal(size=(3, p)) + 10
    return table(clean + rng.normal(0, noise, (n, p)))


def test_hair():
    hair = specpr.datasets.hair()
    model = hair.pr.autoscale().pr.pca()
    assert_allclose(model.eigenvalues, [3.352, 1.182, 0.285, 0.135, 0.045], atol=5e-4)
    assert_allclose(100 * model.explained_variance_ratio, [67.05, 23.65, 5.7, 2.7, 0.9], atol=5e-3)
    tree = scipy.cluster.hierarchy.linkage(model.scores.sel(component=[1, 2]), "average")
    person = scipy.cluster.hierarchy.fcluster(tree, 3, "maxclust")
    groups = sorted(hair["sample"].values[person == each].tolist() for each in set(person))
    assert groups == [[1, 4, 9], [2, 5, 8], [3, 6, 7]]
    three = hair.sel(feature=["Cu", "Mn", "Cl"]).pr.autoscale().pr.pca()
    assert_allclose(three.eigenvalues, [2.57, 0.38, 0.05], atol=5e-3)
    for rule in (0.9, "kaiser", "scree"):
        assert hair.pr.autoscale().pr.pca(rule).sizes["component"] == 2


def test_agrees_with_scikit_learn():
    x = cube()
    model, matrix = x.pr.pca(3), x.values.reshape(9, -1)
    peer = PCA(3, svd_solver="full").fit(matrix)
    scores = peer.transform(matrix)
    assert model.loadings.dims == ("component", "time", "wavelength")
    assert_allclose(model.loadings.values.reshape(3, -1), peer.components_, atol=1e-9)
    assert_allclose(model.scores, scores, atol=1e-7)
    assert_allclose(model.explained_variance_ratio, peer.explained_variance_ratio_)
    assert_allclose(model.t2, (scores**2 / peer.explained_variance_).sum(axis=1))
    assert_allclose(model.q, np.square(matrix - peer.inverse_transform(scores)).sum(axis=1), 1e-6)


@given(st.integers(3, 40), st.integers(2, 40), st.integers(0, 99))
def test_row_order_is_irrelevant_and_nothing_is_lost(n, p, seed):
    rng = np.random.default_rng(seed)
    x = table(rng.normal(size=(n, p)))
    model = x.pr.autoscale().pr.pca()
    other = x.isel(sample=rng.permutation(n)).pr.autoscale().pr.pca()
    assert_allclose(other.loadings, model.loadings, atol=1e-7)
    assert_allclose(model.eigenvalues.sum(), p)
    assert_allclose(model.pr.reconstruct(), x, atol=1e-9)
    assert not model.q.any()


def test_two_autoscaled_variables_have_fixed_signs():
    x = specpr.datasets.serum()
    for shift in range(6):
        loadings = x.roll(sample=shift, roll_coords=True).pr.autoscale().pr.pca().loadings
        assert (loadings[:, 0] > 0).all()


@pytest.mark.parametrize("shape", [(5000, 20), (300, 8)])
def test_float32_with_an_offset(shape):
    values = np.random.default_rng(0).normal(1000, 0.1, shape).astype(np.float32)
    assert_allclose(table(values).pr.pca().eigenvalues, 0.01, rtol=0.35)


def test_three_samples_predict_a_fourth():
    x = spectra().isel(sample=slice(4)).assign_coords(sample=list("abcd"))
    model = x.sel(sample=list("abc")).pr.autoscale().pr.pca()
    for new in (x.sel(sample=["d"]), x.sel(sample="d")):
        found = model.pr.predict(new)
        assert found["sample"].values.tolist() == ["d"]
        assert np.isfinite(found.scores).all() and np.isfinite(found.q_limit)


def test_a_dead_wavelength_adds_no_component():
    x = run()
    x[:, 3] = 0
    model = x.pr.autoscale().pr.pca()
    assert model.sizes["component"] == x.sizes["wavelength"] - 1
    assert_allclose(model.loadings[:, 3], 0, atol=1e-9)
    assert np.isfinite(model.t2).all()


def test_components_beyond_the_rank_are_zero():
    x = low_rank(20, 8, noise=0)
    model = x.pr.pca(5)
    assert not model.eigenvalues[3:].any() and not model.scores[:, 3:].any()
    assert_allclose(model.pr.predict(x).t2, x.pr.pca(3).t2)


@pytest.mark.parametrize("name", ["group", "class", "time", "component", "q", "scores"])
def test_labels_may_have_our_names(name):
    x = low_rank(9, 5).assign_coords({name: ("sample", list("abcabcabc"))})
    model = x.pr.pca(2)
    kept = name if name in ("group", "class", "time") else f"{name}_label"
    for result in (model, model.pr.predict(x), model.pr.rotate()):
        assert result.coords.get(kept, result.coords.get(name)).values.tolist() == list("abcabcabc")


def test_a_saved_model_works_in_another_process(tmp_path):
    x = spectra()
    model = x.pr.autoscale().pr.pca(3)
    model.to_netcdf(tmp_path / "model.nc")
    x.to_netcdf(tmp_path / "x.nc")
    code = (
        "import sys, specpr, xarray as xr; m, x, out = sys.argv[1:]\n"
        "xr.load_dataset(m).pr.predict(xr.load_dataarray(x)).to_netcdf(out)"
    )
    paths = [tmp_path / name for name in ("model.nc", "x.nc", "out.nc")]
    subprocess.run([sys.executable, "-c", code, *paths], check=True)
    xr.testing.assert_equal(xr.load_dataset(paths[2]), model.pr.predict(x))


@pytest.mark.parametrize("selection", [[1, 2], 1])
def test_a_selection_of_components_is_a_model(selection):
    x = spectra()
    selected = x.pr.autoscale().pr.pca(5).sel(component=selection)
    fitted = x.pr.autoscale().pr.pca(np.size(selection))
    xr.testing.assert_allclose(selected.pr.predict(x), fitted.pr.predict(x))
    assert_allclose(selected.pr.reconstruct(), fitted.pr.reconstruct())
    assert_allclose(discarded(selected), fitted.q)


def test_a_model_that_lost_variables_is_refused():
    x = spectra()
    with pytest.raises(specpr.LabelError, match="The model lacks wavelength 220"):
        x.pr.pca(2).isel(wavelength=slice(1, None)).pr.predict(x)


def test_scores_carry_a_step_that_can_be_refitted():
    x = spectra()
    model = x.pr.autoscale().pr.pca(0.9)
    for scores in (model.scores, model.pr.predict(x[:3]).scores):
        assert scores.pr.steps() == ["autoscale()", "pca(n_components=0.9)"]
        assert not Recipe.of(scores).stale
    step, other = Step.named("pca"), low_rank(30, 9)
    entry = step.fit(Table.of(other), {"n_components": 0.999})
    assert_allclose(step.transform(Table.of(other), entry).values, other.pr.pca(0.999).scores)


def test_reconstruction_of_new_data_and_of_scores():
    x = spectra()
    model = x[:12].pr.autoscale().pr.pca(3)
    restored = model.pr.reconstruct(x[12:])
    assert restored.attrs["units"] == "mAU" and restored.pr.steps() == []
    assert float(abs(restored - x[12:]).max()) < 3
    xr.testing.assert_allclose(model.pr.reconstruct(model.pr.predict(x[12:])), restored)
    scaled = model.pr.reconstruct(scaled=True)
    assert_allclose(model.pr.predict(scaled).scores, model.scores, atol=1e-9)
    with pytest.raises(specpr.RecipeError, match="not this model's scores"):
        model.pr.reconstruct(x.pr.pca(3).scores)
    with pytest.raises(specpr.RecipeError, match="scaled=True"):
        (x.pr.autoscale() * 2).pr.pca(2).pr.reconstruct()


def test_contributions_add_up_and_find_the_fault():
    x = cube()
    model = x.pr.pca(3)
    faulty = x[:2].copy()
    faulty[1, 40, 7] += 30
    found, parts = model.pr.predict(faulty), model.pr.contributions(faulty)
    assert found.outlier.values.tolist() == [False, True]
    assert_allclose(parts.t2_contribution.sum(["time", "wavelength"]), found.t2)
    assert_allclose(parts.q_contribution.sum(["time", "wavelength"]), found.q, rtol=1e-6)
    assert np.unravel_index(parts.q_contribution.values.argmax(), faulty.shape) == (1, 40, 7)


@pytest.mark.parametrize(("n", "p"), [(200, 10), (20, 500), (40, 40)])
@pytest.mark.parametrize("scaled", [False, True])
def test_limits_hold_for_new_samples(n, p, scaled):
    rates = []
    for seed in range(20):
        x = low_rank(n + 300, p, noise=1, seed=seed)
        model = (x[:n].pr.autoscale() if scaled else x[:n]).pr.pca(3, alpha=0.05)
        new = model.pr.predict(x[n:])
        rates.append(
            [(r[name] > r[f"{name}_limit"]).mean() for r in (model, new) for name in ("t2", "q")]
        )
    assert (np.mean(rates, axis=0) < 0.09).all()
    assert (np.mean(rates, axis=0)[[0, 2]] > 0.015).all()


@pytest.mark.parametrize("n_components", [3, None, 0.999, "cross_validation"])
def test_missing_values_are_fitted(n_components):
    x = low_rank(60, 15, noise=0.01)
    missing = np.random.default_rng(1).random(x.shape) < 0.15
    holed = x.where(~missing)
    model = holed.pr.autoscale().pr.pca(n_components)
    assert model.n_missing.values.tolist() == missing.sum(axis=1).tolist()
    assert float(abs(model.pr.reconstruct() - x).max()) < 0.1
    again = model.pr.predict(holed)
    assert_allclose(again.scores, model.scores, atol=1e-4)
    assert_allclose(again.q, model.q, atol=1e-6)


def test_weak_components_do_not_model_the_gaps():
    x = run()
    missing = np.random.default_rng(0).random(x.shape) < 0.05
    assert float(abs(x.where(~missing).pr.pca(10).pr.reconstruct() - x).max()) < 0.5


def test_a_gross_outlier_does_not_widen_the_limit():
    x = low_rank(50, 20, noise=0.1)
    spoilt = x.copy()
    spoilt[7, 3] += 5
    clean, model = x.pr.pca(3), spoilt.pr.pca(3)
    assert model.outlier[7]
    assert model.q_limit_new < 1.5 * clean.q_limit_new


def test_a_complete_model_predicts_samples_with_gaps():
    x = low_rank(60, 15, noise=0.01)
    model, holed = x.pr.pca(3), x.where(x.feature % 4 > 0)
    assert_allclose(model.pr.predict(holed).scores, model.scores, atol=0.1)
    with pytest.raises(specpr.DataError, match="Every value of sample 5"):
        model.pr.predict(x.where(x["sample"] != 5))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.pr.pca(6), "from 1 to 5"),
        (lambda x: x.pr.pca(True), "whole number"),
        (lambda x: x.pr.pca(2.0), "share of variance"),
        (lambda x: x.pr.pca("elbow"), "'scree'"),
        (lambda x: x.pr.pca(alpha=0.95), "alpha"),
        (lambda x: x[:1].pr.pca(), "at least 2 observations"),
        (lambda x: (0 * x + 0.1).pr.pca(), "constant"),
        (lambda x: x.where(x.feature != "Br").pr.pca(2), "'Br'"),
        (lambda x: x.pr.pca().pr.pca(dim="component"), "component"),
        (lambda x: x.pr.pca().pr.component_rules(), "takes the data"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(specpr.SpecprError, match=message):
        call(specpr.datasets.hair())


@pytest.mark.parametrize("shape", [(80, 30), (30, 200)])
def test_rules_find_a_known_rank(shape):
    x = low_rank(*shape)
    rules = x.pr.component_rules()
    for rule in ("indicator", "f_test", "cross_validation"):
        assert rules.n_components.sel(rule=rule) == 3 == x.pr.pca(rule).sizes["component"]
    for odd in (low_rank(*shape, noise=0), x.where(x.feature > 0, 0)):
        found = odd.pr.component_rules(["indicator", "f_test", "cross_validation"])
        assert found.n_components.values.tolist() == [3, 3, 3]


def test_the_detector_rule_is_offered_for_a_run():
    for x in (run(), run().pr.autoscale()):
        assert x.pr.component_rules().n_components.sel(rule="detector") == 3
    assert "detector" not in run().pr.snv().pr.component_rules().rule
    with pytest.raises(specpr.SpecprError, match="one run"):
        cube().pr.component_rules("detector")


def test_malinowski_by_the_definitions():
    x = low_rank(13, 6, noise=0.5)
    rules, r, c = x.pr.component_rules(), 12, 6
    values = r * rules.eigenvalues.values
    for k in range(1, c):
        real_error = np.sqrt(values[k:].sum() / (r * (c - k)))
        assert_allclose(rules.indicator.sel(component=k), real_error / (c - k) ** 2)
        pool = sum((r - j + 1) * (c - j + 1) for j in range(k + 1, c + 1))
        f = pool / ((r - k + 1) * (c - k + 1)) * values[k - 1] / values[k:].sum()
        assert_allclose(rules.f_test_p.sel(component=k), scipy.stats.f.sf(f, 1, c - k))


def test_cross_validation_finds_nothing_in_noise():
    x = table(np.random.default_rng(0).normal(size=(60, 20)))
    assert x.pr.component_rules("cross_validation").n_components.item() == 0


@pytest.mark.parametrize(("rows", "columns"), [(2, 50_000), (2500, 40)])
def test_dask_is_read_once_and_never_held(rows, columns):
    reads = []

    def chunk(block_id=None):
        reads.append(block_id)
        return np.random.default_rng(block_id[0]).random((rows, columns))

    values = dask.array.map_blocks(chunk, chunks=((rows,) * 60, columns), meta=np.empty((0, 0)))
    x = xr.DataArray(values, dims=("sample", "feature"))
    expected = x.compute().pr.pca(2)
    reads.clear()
    tracemalloc.start()
    model = x.pr.pca(2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(reads) == 60
    assert peak < x.nbytes / 2
    assert_allclose(model.scores, expected.scores, atol=1e-7)
    assert_allclose(model.pr.predict(x).scores, expected.scores, atol=1e-7)
    assert len(reads) == 120


def test_a_model_too_large_is_refused_before_any_work():
    x = xr.DataArray(dask.array.zeros((5000, 10**7), chunks=(1, -1)), dims=("sample", "feature"))
    with pytest.raises(specpr.DataError, match="fewer components"):
        x.pr.pca()
