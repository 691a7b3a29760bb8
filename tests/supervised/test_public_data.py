"""Values that other software gives on public measurements."""

import pytest

import specpr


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
