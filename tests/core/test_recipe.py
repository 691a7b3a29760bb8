import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import specpr
from specpr.core import Recipe, Step, Table, make_result, replay
from specpr.preprocess.physical import physical
from tests.contract.case import cube, library, spectra

DOUBLE = Step("test_double", "background", lambda table: table.with_values(2.0 * table.values))
SQUARE = Step("test_square", "nonlinear", lambda table: table.with_values(table.values**2))


def model_of(x):
    return make_result("test", {}, {}, Recipe.of(x).for_model(Table.of(x)))


HARMLESS = {
    "rows": lambda x: x.isel(sample=[4, 1]),
    "one row": lambda x: x.sel(sample="s03"),
    "one row, label dropped": lambda x: x.isel(sample=3, drop=True),
    "repeated rows": lambda x: x.isel(sample=[1, 1, 2]),
    "window": lambda x: x.sel(time=slice(1.5, 1.9)),
    "one wavelength": lambda x: x.sel(wavelength=248),
    "reversed": lambda x: x.isel(wavelength=slice(None, None, -1)),
    "transposed": lambda x: x.transpose("wavelength", "sample", "time"),
    "float32": lambda x: x.astype("float32"),
    "new coordinate": lambda x: x.assign_coords(batch=("sample", np.arange(9))),
    "split and joined": lambda x: xr.concat([x[:3], x[3:]], "sample"),
    "chunked": lambda x: x.chunk(sample=2),
}
HARMFUL = {
    "product": lambda x: x * 2,
    "difference": lambda x: x - x.isel(sample=0, drop=True),
    "mean over time": lambda x: x.mean("time"),
    "mean over samples": lambda x: x.mean("sample"),
    "rolling": lambda x: x.rolling(time=3, min_periods=1).mean(),
    "clip": lambda x: x.clip(max=1),
    "shift": lambda x: x.shift(time=1),
    "interp": lambda x: x.interp(time=x.time[:-1] + 0.003),
    "one row changed": lambda x: x.where(x["sample"] != "s05", 0),
    "scaled apart": lambda x: xr.concat(
        [cube()[:4].pr.autoscale(), cube()[4:].pr.autoscale()], "sample"
    ),
    "two recipes": lambda x: x + cube().pr.center(),
    "lazy product": lambda x: x.chunk(sample=2) * 2,
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_operations_keep_the_recipe(name):
    recipe = Recipe.of(HARMLESS[name](cube().pr.autoscale()))
    assert recipe.learned == ["autoscale"]
    assert not recipe.stale


@pytest.mark.parametrize("name", HARMFUL)
def test_changes_make_it_stale(name):
    changed = HARMFUL[name](cube().pr.autoscale())
    assert Recipe.of(changed).stale
    with pytest.raises(specpr.RecipeError, match="preprocessed=True"):
        physical(changed, "ttfa")


def test_stale_stays_stale_and_can_be_overridden():
    x = (spectra().pr.center() * 2).pr.autoscale()
    with pytest.raises(specpr.RecipeError, match="changed outside specpr"):
        replay(model_of(x), spectra())
    np.testing.assert_array_equal(replay(model_of(x), x, preprocessed=True).values, x)


@given(st.permutations(range(32)), st.floats(-1e-3, 1e-3))
def test_replay_uses_training_statistics_and_selections(order, offset):
    train, new = spectra()[:12], spectra()[12:]
    window = {"wavelength": slice(240, 300)}
    model = model_of(DOUBLE.run(train.pr.autoscale().sel(window)))
    expected = 2 * ((new - train.mean("sample")) / train.std("sample", ddof=1)).sel(window)
    moved = new.isel(wavelength=order).T
    moved = moved.assign_coords(wavelength=moved.wavelength + offset)
    np.testing.assert_allclose(replay(model, moved).values, expected)


def test_replay_applies_only_missing_steps(tmp_path):
    prepared = DOUBLE.run(spectra()).pr.autoscale()
    model_of(prepared).to_netcdf(tmp_path / "model.nc")
    model = xr.load_dataset(tmp_path / "model.nc")
    for stage in (spectra(), DOUBLE.run(spectra()), prepared):
        np.testing.assert_allclose(replay(model, stage[:2]).values, prepared[:2])
    np.testing.assert_allclose(replay(model, spectra()[3]).values, prepared[[3]])


def test_replay_follows_a_scalar_selection_and_interpolates_runs():
    prepared = cube().pr.center().sel(wavelength=248)
    finer = cube().interp(time=np.linspace(1, 2.5, 1000))
    np.testing.assert_allclose(replay(model_of(prepared), cube()).values, prepared)
    np.testing.assert_allclose(replay(model_of(prepared), finer).values, prepared, atol=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x[:6].pr.autoscale(), "its own statistics"),
        (SQUARE.run, "unlike the training data"),
        (lambda x: x.drop_sel(wavelength=[248]), "lacks wavelength 248"),
        (lambda x: x.assign_attrs(units="AU"), "in AU"),
    ],
)
def test_replay_refuses(change, message):
    with pytest.raises(specpr.SpecprError, match=message):
        replay(model_of(spectra().pr.autoscale()), change(spectra()))


def test_scaling_is_undone_on_a_selection():
    part = {"sample": "s02", "time": slice(1.5, 1.9), "wavelength": slice(230, 300)}
    restored = physical(cube().pr.center().pr.autoscale().sel(part), "ttfa")
    xr.testing.assert_allclose(restored.data, cube().sel(part))
    assert restored.data.attrs == {"units": "mAU"}
    assert restored.spectra(library()).values.shape == (3, restored.data.sizes["wavelength"])


def test_arithmetic_is_ordinary_use_where_nothing_was_scaled():
    difference = DOUBLE.run(cube()[0]) - DOUBLE.run(cube()[1])
    xr.testing.assert_allclose(physical(difference.pr.autoscale(), "ttfa").data, difference)
    with pytest.raises(specpr.RecipeError, match="test_square"):
        physical(SQUARE.run(cube()), "ttfa")


def test_steps_stay_lazy_and_large_statistics_are_saved(tmp_path):
    x = xr.DataArray(np.random.default_rng(0).random((5, 50_000)), dims=("sample", "feature"))
    scaled = DOUBLE.run(x.chunk(sample=2)).pr.autoscale()
    assert scaled.chunks is not None
    scaled.to_netcdf(tmp_path / "scaled.nc")
    loaded = xr.load_dataarray(tmp_path / "scaled.nc")
    np.testing.assert_allclose(physical(loaded, "mcr").data, 2 * x, atol=1e-12)
