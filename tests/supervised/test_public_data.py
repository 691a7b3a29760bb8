"""Values that other software gives on public measurements."""

import numpy as np
import pytest
import xarray as xr

import specpr
from tests.supervised.data import shifted


@pytest.fixture
def wines(shared):
    return specpr.read(shared / "data/wines/wines_full.csv").rename(Category="cultivar")


@pytest.fixture
def oils(shared):
    x = specpr.read(shared / "data/olive_oil/FTIR_Spectra_olive_oils.csv")
    return x.rename(Sample_Number="oil", label="country")


def n_right(x, fit, groups=None):
    return round(x.pr.cross_validate(fit, "loo", groups).prediction_rate.item() * len(x))


def test_wines_left_out(wines):
    assert n_right(wines, lambda x: x.pr.autoscale().pr.lda("cultivar")) == 176
    assert n_right(wines, lambda x: x.pr.autoscale().pr.knn("cultivar", k=1)) == 171


def test_barolo(wines):
    barolo = wines.cultivar == "Barolo"
    for model in (
        wines[barolo].pr.autoscale().pr.simca("cultivar", n_components=6, left_out=False),
        wines.pr.simca("cultivar", 6, classes="Barolo", scale=True, left_out=False),
    ):
        assert (model.n_h.item(), model.n_q.item()) == (7, 6)
        assert model.limit.item() == pytest.approx(22.362, abs=5e-4)
        accepted = model.pr.predict(wines).accepted
        assert (accepted[barolo].sum(), (~accepted[~barolo]).sum()) == (55, 116)


def test_oregano(shared):
    def read(name):
        return specpr.read(shared / f"data/oregano/{name}.csv").rename(Class="herb")

    model = read("Target_Train").pr.simca("herb", n_components=2, left_out=False)
    found = model.pr.evaluate(read("All_Test"))
    assert model.limit.item() == pytest.approx(11.070, abs=5e-4)
    assert (found.sensitivity.item(), found.specificity.item()) == (17 / 18, 1)


def test_olive_oils(oils):
    def nearest(x):
        return x.pr.autoscale().pr.knn("country", k=1)

    assert n_right(oils, lambda x: x.pr.autoscale().pr.pca(10).pr.lda("country"), "oil") == 107
    assert (n_right(oils, nearest, "oil"), n_right(oils, nearest)) == (101, 110)


def calibration(shared, name):
    x = xr.load_dataarray(shared / f"data/spectra/{name}.nc").astype(float)
    return x[x.train.values == 1].pr.pls("y"), x[x.train.values == 0]


def test_interpolated_tecator_spectra_are_flagged(shared):
    model, new = calibration(shared, "tecator")
    axis = new.wavelength.values
    moved = new.copy(data=[np.interp(axis + 1, axis, row) for row in new.values])
    sound, spoiled = model.pr.evaluate(new), model.pr.evaluate(moved)
    assert spoiled.rmse > 3 * sound.rmse
    assert spoiled.outlier.all()
    assert sound.outlier.mean() < 0.1


@pytest.mark.parametrize("name", ["tecator", "corn"])
@pytest.mark.parametrize("shift", [-4, -2, -1, -0.2, 0.2, 1, 2, 4])
def test_a_shifted_spectrum_is_flagged_or_within_its_interval(shared, name, shift):
    model, new = calibration(shared, name)
    found = model.pr.evaluate(shifted(new, shift))
    held = (found.predicted_low <= found.actual) & (found.actual <= found.predicted_high)
    assert (held | found.outlier).mean() >= 0.95


def test_the_error_curve_of_corn_goes_past_its_least(shared):
    model = calibration(shared, "corn")[0]
    assert 20 < model.sizes["component"] < model.sizes["n_components"]
    assert not model.at_component_limit


def test_simca_describes_the_raw_coffees(shared):
    x = xr.load_dataarray(shared / "data/spectra/coffee.nc").astype(float)
    for label in np.unique(x.label):
        own = (x.label == label).values
        model = x[own].pr.simca("label")
        assert model.n_components > 1
        assert model.pr.predict(x[~own]).accepted.mean() < 0.25
