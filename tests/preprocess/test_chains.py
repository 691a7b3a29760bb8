"""Each step in a chain: replayed by a saved model, and followed by library spectra."""

import numpy as np
import pytest
import xarray as xr

import specpr
from specpr.preprocess.physical import physical
from tests.contract.case import bands, cube, library, run, spectra
from tests.contract.cases_preprocess import CASES

LINEAR = {
    "smooth in time": lambda x: x.pr.smooth(),
    "derivative in time": lambda x: x.pr.derivative(),
    "smooth": lambda x: x.pr.smooth(9, along="wavelength"),
    "derivative": lambda x: x.pr.derivative(2, along="wavelength"),
    "bin": lambda x: x.pr.bin(wavelength=12, time=0.02),
    "regrid": lambda x: x.pr.regrid(wavelength=7, time=0.013),
    "regrid to labels": lambda x: x.pr.regrid(wavelength=np.arange(330, 230, -7)),
    "band": lambda x: x.pr.subtract_reference((300, 320)),
    "fourier": lambda x: x.pr.fourier(11),
    "hadamard": lambda x: x.pr.hadamard(12),
    "walsh": lambda x: x.pr.walsh(12),
    "chain": lambda x: x.pr.bin(wavelength=8)[..., 2:].pr.derivative(along="wavelength").pr.walsh(),
}
UNSIGNED = ("smooth in time", "smooth", "bin", "regrid", "regrid to labels")
STEPS = [case for case in CASES if case.method not in ("baseline", "subtract_blank")]


def mixture():
    time = np.linspace(0, 1, 101)
    profiles = xr.DataArray(
        bands(time, [0.4, 0.5, 0.6], 0.05), [library().compound, ("time", time)]
    )
    return xr.dot(profiles, library())


@pytest.mark.parametrize("name", LINEAR)
@pytest.mark.parametrize("whole_study", [False, True])
def test_library_spectra_still_explain_the_data(name, whole_study):
    x = xr.DataArray([1, 2], dims="sample") * mixture() if whole_study else mixture()
    found = physical(LINEAR[name](x).pr.autoscale(), "ttfa")
    finer = library().interp(wavelength=np.arange(344, 219, -1))
    pure = found.spectra(finer).values
    data = found.data.values.reshape(-1, pure.shape[1])
    np.testing.assert_allclose(data @ np.linalg.pinv(pure) @ pure, data, atol=1e-9)
    assert bool(found.signed) == (name not in UNSIGNED)


def test_a_library_that_has_been_through_a_step_does_not_repeat_it():
    found = physical(LINEAR["derivative"](mixture()), "ttfa")
    once = found.spectra(LINEAR["derivative"](library()))
    np.testing.assert_allclose(once.values, found.spectra(library()).values)


@pytest.mark.parametrize(
    "step",
    [specpr.snv, specpr.msc, specpr.normalize, specpr.sqrt, specpr.log10, specpr.binarize],
)
def test_steps_that_destroy_additivity_are_refused(step):
    with pytest.raises(specpr.RecipeError, match=step.__name__):
        physical(step(spectra()), "mcr")


def test_absorbance_from_normalised_transmittance_adds_up():
    x = (10 ** -mixture()).pr.normalize("max", dim="sample").pr.to_absorbance()
    np.testing.assert_allclose(physical(x, "mcr").data, mixture(), atol=1e-9)


@pytest.mark.parametrize("case", STEPS, ids=lambda case: case.method)
def test_a_saved_model_replays_the_step(case, tmp_path):
    x = case.data()
    model = case.call(x).pr.pca(2)
    model.to_netcdf(tmp_path / "model.nc")
    loaded = xr.load_dataset(tmp_path / "model.nc")
    slack = 1e-8 * abs(model.scores).max().item()
    for new in (x[[4, 1], ..., ::-1].T, case.call(x)[[4, 1]]):
        np.testing.assert_allclose(loaded.pr.predict(new).scores, model.scores[[4, 1]], atol=slack)
    np.testing.assert_allclose(loaded.pr.predict(x[4]).scores[0], model.scores[4], atol=slack)


@pytest.mark.parametrize("name", LINEAR)
def test_a_model_of_one_run_replays_the_step(name):
    model = LINEAR[name](run()).pr.pca(2)
    np.testing.assert_allclose(model.pr.predict(run().T).scores, model.scores, atol=1e-7)


@pytest.mark.parametrize("case", STEPS, ids=lambda case: case.method)
def test_steps_stay_lazy(case):
    assert case.call(case.data().chunk(sample=4)).chunks is not None


def test_a_lazy_run_is_smoothed_across_its_chunks():
    xr.testing.assert_allclose(run().chunk(time=20).pr.smooth(), cube().pr.smooth()[0])


@pytest.mark.parametrize("step", [specpr.normalize, lambda x: x.pr.fourier(5)])
def test_a_step_done_at_another_resolution_does_not_pass_for_the_models(step):
    model, finer = step(spectra()).pr.pca(2), spectra().interp(wavelength=np.arange(220, 345))
    np.testing.assert_allclose(model.pr.predict(finer).scores, model.scores, atol=1e-9)
    with pytest.raises(specpr.RecipeError, match="Pass the raw data"):
        model.pr.predict(step(finer))
