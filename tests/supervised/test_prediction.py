import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import specpr
from tests.contract.case import WAVELENGTH, amounts, bands, cube, labelled, spectra
from tests.supervised.data import clouds, noise

CLASSIFIERS = ["llm", "lda", "stepwise_lda", "knn", "simca", "plsda", "mlp"]
each_classifier = pytest.mark.parametrize("name", CLASSIFIERS)


def fit(name, x, by):
    return getattr(specpr, name)(x, by)


def test_saved_chains_predict_identically_in_a_new_process(tmp_path):
    x = spectra()
    prepared = x.pr.snv().pr.autoscale().pr.select("fisher", 20, by="origin").pr.pca(4)
    models = {name: fit(name, prepared, "origin") for name in CLASSIFIERS}
    models["pls"] = prepared.pr.pls("group")
    new = x + np.random.default_rng(1).normal(size=x.shape)
    new.to_netcdf(tmp_path / "new.nc")
    for name, model in models.items():
        model.to_netcdf(tmp_path / f"model_{name}.nc")
    code = """
import sys, pathlib, specpr, xarray as xr
folder = pathlib.Path(sys.argv[1])
for path in folder.glob("model_*"):
    found = xr.load_dataset(path).pr.predict(xr.load_dataarray(folder / "new.nc"))
    found.to_netcdf(folder / path.name.replace("model", "found"))
"""
    root = Path(specpr.__file__).parents[1]
    subprocess.run([sys.executable, "-c", code, tmp_path], cwd=root, check=True)
    for name, model in models.items():
        xr.testing.assert_equal(
            xr.load_dataset(tmp_path / f"found_{name}.nc"), model.pr.predict(new)
        )


@each_classifier
def test_one_sample_or_many_in_any_order(name):
    x = clouds(gap=3)
    model = fit(name, x.pr.autoscale(), "y")
    many = model.pr.predict(x)
    np.testing.assert_array_equal(many.predicted, model.predicted)
    assert model.recognition_rate == (many.predicted == x.y).mean()
    one = model.pr.predict(x[5, ::-1])
    xr.testing.assert_allclose(one.evidence, many.evidence[[5]])
    backwards = model.isel(feature=slice(None, None, -1), group=[2, 0, 1]).transpose()
    xr.testing.assert_allclose(backwards.pr.predict(x.T).evidence, many.evidence)


@each_classifier
@pytest.mark.parametrize("label", ["group", "class", "time", "component", "predicted"])
def test_a_label_may_have_one_of_our_names(name, label, tmp_path):
    x = clouds(gap=3).rename(y=label)

    def chain(x):
        return fit(name, x.pr.select("fisher", 5, by=label).pr.pca(3), label)

    chain(x).to_netcdf(tmp_path / "model.nc")
    found = xr.load_dataset(tmp_path / "model.nc").pr.evaluate(x)
    np.testing.assert_array_equal(found.actual, x[label])
    assert x.pr.cross_validate(chain, 2).prediction_rate > 0.7


@pytest.mark.parametrize(
    "names",
    [[-1, 0, 7], [0.5, 1.5, 2.0], ["Côte d'Or", "a/b", "=1"], np.array(["x", "y", "z"], object)],
)
def test_labels_are_any_text_or_numbers(names, tmp_path):
    x = clouds(gap=4)
    labels = x.y.copy(data=np.asarray(names)[np.unique(x.y, return_inverse=True)[1]])
    x.pr.lda(labels[::-1]).to_netcdf(tmp_path / "model.nc")
    np.testing.assert_array_equal(
        xr.load_dataset(tmp_path / "model.nc").pr.predict(x).predicted, labels
    )


@each_classifier
def test_bad_input_is_named(name):
    x = clouds()
    with pytest.raises(specpr.LabelError, match="missing for sample 's003'"):
        fit(name, x, x.y.where(x["sample"] != "s003"))
    with pytest.raises(specpr.DataError, match=r"Class 'z' .* only one sample"):
        fit(name, x, x.y.where(x["sample"] != "s003", "z"))
    with pytest.raises(specpr.LabelError, match=r"no coordinate 'country'.*'y'"):
        fit(name, x, "country")
    with pytest.raises(specpr.LabelError, match="lacks feature 'f2'"):
        fit(name, x, "y").pr.predict(x.drop_sel(feature="f2"))
    if name != "simca":
        with pytest.raises(specpr.DataError, match="single class 'a'"):
            fit(name, x[x.y == "a"], "y")


def test_a_damaged_model_is_refused():
    x = clouds()
    for damaged, message in (
        (x.pr.lda("y").drop_vars("centroids"), "lost the variables 'centroids'"),
        (x.pr.lda("y").sel(group=["a", "b"]), "cut along 'group'"),
        (x.pr.knn("y").isel(sample=slice(9)), "cut along 'sample'"),
        (x.pr.plsda("y").drop_sel(feature="f1"), "model lacks feature 'f1'"),
    ):
        with pytest.raises(specpr.SpecprError, match=message):
            damaged.pr.predict(x)


def mixtures(n, seed):
    rng = np.random.default_rng(seed)
    values = 100 * amounts(n, rng) @ bands(WAVELENGTH, [245, 280, 315], 16)
    return labelled(values + rng.normal(0, 0.5, values.shape), {"wavelength": WAVELENGTH})


@pytest.mark.parametrize("prepare", [lambda x: x, lambda x: x.pr.autoscale().pr.pca(3)])
def test_a_foreign_band_is_flagged_and_ordinary_samples_are_not(prepare):
    model, new = prepare(mixtures(30, 0)).pr.lda("origin"), mixtures(300, 1)
    assert model.pr.predict(new).outlier.mean() <= 0.01
    assert model.pr.predict(new + 20 * bands(WAVELENGTH, [265], 4)).outlier.all()
    assert model.pr.predict(new * 4).outlier.all()


@pytest.mark.parametrize(("n", "width"), [(8, 1), (12, 3), (12, 300), (60, 40)])
def test_few_false_alarms_at_any_shape(n, width):
    rates = [
        noise(n, width, seed).pr.knn("y").pr.predict(noise(100, width, 99)).outlier.mean()
        for seed in range(10)
    ]
    assert np.mean(rates) < 0.02


def test_a_dask_array_is_read_once():
    x, reads = xr.concat([cube()] * 4, "sample"), []

    def counted(block, block_id=None):
        reads.append(block_id[0])
        return block

    model = cube().pr.autoscale().pr.pca(3).pr.lda("origin")
    chunks = x.chunk(sample=3).data
    found = model.pr.predict(x.copy(data=chunks.map_blocks(counted, meta=chunks._meta)))
    xr.testing.assert_allclose(found.evidence, model.pr.predict(x).evidence)
    assert sorted(block for block in reads if block) == list(range(1, 12))


def test_the_limit_behind_a_pca_is_read_where_format_1_kept_it():
    model, new = mixtures(30, 0).pr.pca(3).pr.lda("origin"), mixtures(9, 1) + 3
    about = json.loads(model.attrs["specpr_model"])
    about["optional"].remove("omitted_limit")
    about["sizes"]["envelope_limit"] = 3
    old = model.drop_vars("omitted_limit").reindex(envelope_limit=[1, 2, 3])
    old["envelope_limits"][2], old.attrs["specpr_model"] = model.omitted_limit, json.dumps(about)
    xr.testing.assert_equal(old.pr.predict(new), model.pr.predict(new))
