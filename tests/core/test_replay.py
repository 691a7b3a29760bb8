"""New data against a model: changes by hand, missing labels, repeated names, selections."""

import numpy as np
import pytest
import xarray as xr

import specpr
from specpr.core import METHODS, Recipe
from tests.contract.case import cube, spectra
from tests.supervised.data import clouds, opaque


def assert_same_scores(found, expected):
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-8)


@pytest.mark.parametrize("tail", [lambda x: x.pr.lda("y"), lambda x: x.pr.pca(3).pr.lda("y")])
def test_steps_after_a_change_by_hand_are_applied_once(tail):
    changed = clouds().pr.snv() * 2
    model = tail(changed.pr.autoscale())
    with pytest.raises(specpr.RecipeError, match=r"preprocessed=True.*applies 'autoscale'"):
        model.pr.predict(changed)
    for stage in (changed, changed.pr.autoscale()):
        assert_same_scores(
            model.pr.predict(stage[:5], preprocessed=True), model.isel(sample=slice(5))
        )


def test_what_no_recipe_tells_is_not_guessed():
    changed = clouds().pr.snv() * 2
    scaled = changed.pr.autoscale()
    model = scaled.pr.lda("y")
    with pytest.raises(specpr.RecipeError, match=r'"partly".*"fully"'):
        model.pr.predict(changed.drop_attrs(), preprocessed=True)
    assert_same_scores(model.pr.predict(changed.drop_attrs(), preprocessed="partly"), model)
    assert_same_scores(model.pr.predict(scaled.drop_attrs(), preprocessed="fully"), model)


def test_preprocessed_with_a_sound_chain():
    x = clouds().pr.snv()
    model = x.pr.autoscale().pr.lda("y")
    for stage in (x, x.pr.autoscale().drop_attrs()):
        assert_same_scores(model.pr.predict(stage, preprocessed=True), model)
    with pytest.raises(specpr.RecipeError, match="Nothing tells"):
        model.pr.predict(x + 1, preprocessed=True)


def test_labels_without_a_coordinate_are_paired_by_position():
    x = clouds()
    bare, y = x.drop_vars("sample"), xr.DataArray(x.y.values, dims="sample")
    for data, by in [(x, y), (bare, x.y), (x, y.values), (x, y.values.tolist())]:
        np.testing.assert_array_equal(data.pr.lda(by).actual, y)
    for data, by in [(x[4:], y), (bare[4:], y), (bare[4:].pr.center(), bare.pr.center().y)]:
        with pytest.raises(specpr.LabelError, match="45 values along 'sample', not 41"):
            data.pr.lda(by)
    found = bare.pr.cross_validate(opaque(lambda d: d.pr.lda(y)), groups=x.pair.values)
    named = bare.pr.cross_validate(lambda d: d.pr.lda("y"), groups="pair")
    np.testing.assert_array_equal(found.predicted, named.predicted)


def test_variables_without_a_coordinate_are_paired_by_position():
    x = clouds()
    bare = x.drop_vars("feature")
    for training, new in [(x, bare), (bare, x)]:
        model = training.pr.autoscale()[:, 1:].pr.lda("y")
        assert_same_scores(model.pr.predict(new), model)
    for new in (bare, x, bare.pr.log10(9)):
        with pytest.raises(specpr.LabelError, match="6 values along 'feature', not 4"):
            bare[:, 2:].pr.log10(9).pr.lda("y").pr.predict(new)


def replicates(seed=0):
    return clouds(width=20, seed=seed).assign_coords(sample=np.arange(45) // 2)


@pytest.mark.parametrize(
    "make",
    [
        lambda: replicates().pr.autoscale().sortby("y"),
        lambda: replicates().pr.autoscale()[5:, ::2],
        lambda: replicates().pr.autoscale()[3],
        lambda: clouds().pr.snv().assign_coords(sample=np.arange(45)),
        lambda: clouds(width=200).pr.snv()[::-1, :60].assign_coords(sample=np.arange(45)),
    ],
)
def test_witnesses_do_not_need_unique_or_lasting_names(make):
    x = make()
    assert not Recipe.of(x).stale
    assert Recipe.of(x * 5 + 3).stale


def test_replicates_that_were_scaled_apart_are_stale():
    for step, stale in [(specpr.autoscale, True), (specpr.snv, False)]:
        joined = xr.concat([step(replicates(seed)) for seed in (0, 1)], "sample")
        assert bool(Recipe.of(joined).stale) == stale


def test_a_model_of_one_wavelength_refuses_another():
    model = cube().sel(wavelength=248).pr.pca(2)
    assert_same_scores(model.pr.predict(cube().sel(wavelength=248)), model)
    with pytest.raises(specpr.LabelError, match="training data was of 248"):
        model.pr.predict(cube().isel(wavelength=0))


def test_dropped_variables_are_needed_only_if_a_step_mixed_them_in():
    x = clouds()
    for kept in (x.pr.autoscale()[:, [4, 1]], x.pr.center().pr.select("fisher", 3, by="y")):
        model = kept.pr.lda("y")
        assert_same_scores(model.pr.predict(x.sel(feature=kept.feature)), model)
    with pytest.raises(specpr.LabelError, match="lacks feature"):
        x.pr.snv().pr.autoscale()[:, :3].pr.lda("y").pr.predict(x[:, :3])


def test_predict_says_plainly_what_is_wrong():
    with pytest.raises(specpr.SpecprError, match="no option 'foo' for pca"):
        spectra().pr.pca(2).pr.predict(spectra(), foo=1)
    with pytest.raises(specpr.SpecprError, match=r"needs a fitted model.*not a plain DataArray"):
        spectra().pr.predict(spectra())


def test_all_lists_the_public_names():
    assert set(METHODS) | {"read", "SpecprError"} <= set(specpr.__all__) <= set(vars(specpr))
