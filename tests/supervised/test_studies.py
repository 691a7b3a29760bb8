"""From a cube of runs to a validated classifier, in one chain."""

import numpy as np
import xarray as xr

import specpr


def test_simulated_study(tmp_path):
    def study(seed):
        return specpr.datasets.simulate_study(seed, n_samples=24, n_times=320, n_wavelengths=16)

    def fit(x):
        return x.pr.pca(5).pr.lda("variety")

    runs = study(0).pr.subtract_blank().pr.baseline()
    found = runs.pr.cross_validate(fit)
    assert found.sizes["sample"] == 24
    assert found.prediction_rate > 0.9
    fit(runs).to_netcdf(tmp_path / "model.nc")
    model = xr.load_dataset(tmp_path / "model.nc")
    assert model.loadings.dims == ("component", "time", "wavelength")
    assert model.pr.evaluate(study(1)).prediction_rate > 0.9
    new = model.pr.predict(study(1))
    assert new.outlier[new.kind == "sample"].mean() < 0.1

    inside = study(0).pr.cross_validate(lambda x: fit(x.pr.subtract_blank()), 3)
    np.testing.assert_array_equal(inside["sample"], found["sample"])
    assert inside.prediction_rate > 0.85


def test_cyanation_by_ligand(shared):
    runs = xr.load_dataset(shared / "data/cyanation/cyanation.nc").absorbance
    runs = runs.pr.subtract_blank().pr.baseline()
    found = runs.pr.cross_validate(lambda x: x.pr.lda("ligand"))
    assert found.sizes["sample"] == 84
    assert found.prediction_rate_low > 0.6  # chance is a third
    assert runs.pr.lda("ligand").loadings.dims == ("component", "time", "wavelength")
