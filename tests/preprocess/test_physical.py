"""Steps on the library and on the data, as the curve resolvers see them."""

import numpy as np
import pytest

import specpr
from specpr.preprocess.physical import physical
from tests.contract.case import cube, library


def test_scaling_of_the_library_is_undone():
    source = physical(cube()[0], "ttfa")
    expected = source.spectra(library()).values
    np.testing.assert_allclose(source.spectra(library().pr.autoscale()).values, expected, atol=1e-9)
    unit = source.spectra(library().pr.normalize("max")).values
    np.testing.assert_allclose(unit, expected / library().max("wavelength").values[:, None])


@pytest.mark.parametrize(
    ("on_data", "on_library"),
    [
        (lambda x: x, specpr.snv),
        (specpr.derivative, specpr.derivative),
        (lambda x: x.pr.derivative(along="wavelength"), lambda x: x.pr.derivative(window=5)),
    ],
)
def test_other_steps_that_only_the_library_has_had_are_refused(on_data, on_library):
    run, targets = on_data(cube()[0]), on_library(library())
    with pytest.raises(specpr.RecipeError, match="library"):
        physical(run, "ttfa").spectra(targets)
    assert len(physical(run, "ttfa", preprocessed=True).spectra(targets)) == 3


def test_a_short_library_names_the_common_range():
    short = library().sel(wavelength=slice(240, 290))
    with pytest.raises(specpr.LabelError, match=r"common range.*wavelength=slice\(24"):
        physical(cube()[0], "ttfa").spectra(short)


def test_scaling_is_undone_through_smoothing_only_if_they_commute():
    run = cube()[0]
    restored = physical(run.pr.autoscale().pr.smooth(), "ttfa").data
    np.testing.assert_allclose(restored, run.pr.smooth(), atol=1e-9)
    for x in (run.pr.autoscale().pr.smooth(along="wavelength"), cube().pr.autoscale().pr.smooth()):
        with pytest.raises(specpr.RecipeError, match="Scale last"):
            physical(x, "ttfa")


def test_a_derivative_along_time_has_no_area_or_retention_time():
    slopes = cube().pr.derivative()
    for fit in (slopes[0].pr.mcr(2), slopes.pr.parafac(2)):
        assert "profiles" in fit
        assert not {"area", "area_low", "area_high", "retention_time"} & set(fit)


def test_mcr_resolves_what_a_pca_describes():
    run = cube()[0]
    fit = run.pr.autoscale().pr.pca().pr.mcr(3)
    np.testing.assert_allclose(fit.area, run.pr.mcr(3).area, rtol=1e-4)


def test_pca_of_variables_along_component():
    areas = cube().pr.parafac(3).area
    model = areas.pr.autoscale().pr.pca()
    expected = areas.rename(component="feature").pr.autoscale().pr.pca()
    assert model.loadings.dims == ("component", "input_component")
    np.testing.assert_allclose(model.pr.predict(areas).scores, expected.scores, atol=1e-9)
    for data in (None, areas, model.scores):
        np.testing.assert_allclose(model.pr.reconstruct(data), areas)
