import runpy

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import specpr
from tests.factor.mixtures import (
    SPECTRA,
    TIME,
    amounts,
    assert_close,
    mix,
    one_run,
    peaks,
    per_compound,
)


def has_one_maximum(profile):
    steps, apex = np.diff(profile), profile.argmax()
    return (steps[:apex] >= -1e-8).all() and (steps[apex:] <= 1e-8).all()


def test_a_run_is_resolved_in_order_of_elution_and_in_its_units():
    fit = one_run().pr.mcr(3, unimodal=True)
    truth = amounts(1)[0] * peaks()
    assert_close(fit.spectra, SPECTRA, 0.005)
    assert_close(fit.profiles, truth, 0.005)
    assert_close(fit.area, truth.integrate("time"), 0.005)
    np.testing.assert_allclose(fit.retention_time, [10.7, 11, 11.3])
    np.testing.assert_array_equal(fit.spectra.max("wavelength"), 1)
    assert (fit.area.units, fit.profiles.units) == ("mAU min", "mAU")
    assert fit.converged and fit.component.values.tolist() == [1, 2, 3]


@given(st.integers(0, 1000), st.integers(1, 5), st.booleans(), st.floats(0.05, 0.3))
def test_constraints_hold_and_the_misfit_is_true(seed, count, unimodal, spacing):
    x = mix(amounts(2, seed) * peaks(spacing), noise=1, seed=seed)
    fit = x.pr.mcr(count, unimodal=unimodal)
    assert fit.profiles.min() >= 0 and fit.spectra.min() >= 0
    assert (fit.profiles_low <= fit.profiles).all() and (fit.profiles <= fit.profiles_high).all()
    assert not unimodal or all(map(has_one_maximum, fit.profiles.values.reshape(-1, len(TIME))))
    residual = x - xr.dot(fit.profiles, fit.spectra, dim="component")
    assert fit.lack_of_fit == pytest.approx(np.linalg.norm(residual) / np.linalg.norm(x))
    left = np.linalg.svd(x.values.reshape(-1, x.shape[-1]), compute_uv=False)[count:]
    assert fit.lack_of_fit_floor == pytest.approx(np.linalg.norm(left) / np.linalg.norm(x))
    assert count < 3 or fit.lack_of_fit < 1.1 * fit.lack_of_fit_floor


def test_the_band_holds_the_truth_and_widens_with_overlap():
    widths = []
    for spacing in (0.35, 0.08):
        fit = one_run(spacing).pr.mcr(3, unimodal=True)
        truth = (amounts(1)[0] * peaks(spacing)).integrate("time").values
        assert (fit.area_low <= truth).all() and (truth <= fit.area_high).all()
        widths.append(float(((fit.area_high - fit.area_low) / truth).max()))
    assert widths[0] < 0.05 < 0.3 < widths[1]


def test_targets_are_held_named_and_may_be_absent():
    x = mix(per_compound([50, 0, 80]) * peaks(0.03))
    fit = x.pr.mcr(3, targets=SPECTRA[::-1, ::-1] * 7).swap_dims(component="compound")
    np.testing.assert_allclose(fit.spectra.sortby("compound"), SPECTRA)
    heights = fit.profiles.max("time").sortby("compound")
    np.testing.assert_allclose(heights, [50, 0, 80], atol=0.5)


def test_known_spectra_still_leave_the_noise_in_the_range():
    truth = amounts(30) * peaks(0.05)
    fit = mix(truth, noise=0.5).pr.mcr(3, targets=SPECTRA)
    areas = truth.integrate("time").values
    assert ((fit.area_low < areas) & (areas < fit.area_high)).mean() > 0.95
    assert ((fit.area_high - fit.area_low) / areas).median() < 0.1


def test_an_unknown_is_found_beside_targets():
    fit = one_run().pr.mcr(3, targets=SPECTRA.sel(compound=["c", "a"]), unimodal=True)
    assert fit.compound.values.tolist() == ["a", "", "c"]
    assert_close(fit.spectra, SPECTRA, 0.01)


@pytest.fixture(scope="module")
def pairs():
    """Peaks that coincide, in samples that each lack one compound."""
    truth = amounts(6) * np.tile(1 - np.eye(3), (2, 1))
    return truth, mix(truth * peaks(0.02))


def test_absences_decide_what_the_data_alone_cannot(pairs):
    truth, x = pairs
    fit = x.pr.mcr(3, absent=truth == 0)
    assert fit.compound.values.tolist() == ["a", "b", "c"]
    assert_close(fit.spectra, SPECTRA, 0.01)
    assert not fit.area.values[truth == 0].any()
    assert abs(x.pr.mcr(3).spectra.values - SPECTRA.values).max() > 0.1


def test_a_numbered_component_keeps_its_number(pairs):
    fit = pairs[1].pr.mcr(3, absent={3: ["s0", "s3"], 1: ["s1", "s4"], 2: ["s2", "s5"]})
    assert_close(fit.spectra, SPECTRA[[1, 2, 0]], 0.01)


def test_absence_in_a_stretch_of_time():
    x = one_run()
    fit = x.pr.mcr(3, absent={1: x.time > 11, 3: x.time < 11}, unimodal=True)
    assert not fit.profiles.sel(component=1, time=slice(11.001, None)).any()
    assert_close(fit.spectra, SPECTRA, 0.01)


@pytest.mark.parametrize("options", [{}, {"unimodal": True}, {"targets": SPECTRA[:1] * 9}])
def test_closure_gives_concentrations(options):
    first = np.exp(-8 * (TIME - 10))
    second = 8 / 5 * (np.exp(-3 * (TIME - 10)) - first)
    truth = 2 * xr.concat([first, second, 1 - first - second], SPECTRA.compound)
    x = mix(truth * per_compound([30, 50, 20]))
    fit = x.pr.mcr(3, closure=2, **options)
    np.testing.assert_allclose(fit.concentration.sum("component"), 2)
    assert fit.lack_of_fit < 1.2 * fit.lack_of_fit_floor
    known = x.pr.mcr(3, closure=2, targets=SPECTRA)
    assert_close(known.concentration, truth, 0.002)


def test_a_table_with_a_total_for_each_sample():
    truth = amounts(12)
    truth[:3] *= np.eye(3)
    fit = mix(truth).pr.mcr(3, closure=truth.sum("compound")[::-1])
    assert fit.profiles.dims == ("sample", "component") and "area" not in fit
    largest_first = np.argsort(-((truth**2).sum("sample") * (SPECTRA**2).sum("wavelength")).values)
    assert_close(fit.concentration, truth[:, largest_first], 0.01)


def test_scaling_is_undone_and_a_derivative_lifts_non_negativity():
    x = one_run()
    assert_close(x.pr.autoscale().pr.mcr(3, unimodal=True).spectra, SPECTRA, 0.005)
    slopes = x.pr.derivative(along="wavelength")
    for fit in slopes.pr.mcr(3), slopes.pr.mcr(3, targets=SPECTRA):
        assert fit.spectra.min() < -0.5 and fit.profiles.min() >= 0 and fit.lack_of_fit < 0.002
    fit = x.pr.derivative(along="time").pr.mcr(3)
    assert fit.profiles.min() < 0 <= fit.spectra.min() and fit.lack_of_fit < 0.002
    with pytest.raises(specpr.RecipeError, match="add up"):
        (x + 1).pr.log10().pr.mcr(3)
    assert (x + 1).pr.log10().pr.mcr(3, preprocessed=True).lack_of_fit < 0.2


def test_given_starts():
    x = one_run()
    for start in SPECTRA, x.pr.efa().profiles:
        assert_close(x.pr.mcr(3, start=start, unimodal=True).spectra, SPECTRA, 0.01)


def test_order_of_times_and_size_of_values_are_irrelevant():
    x = one_run()
    other = (x[np.random.default_rng(0).permutation(len(x))] * 1e-9).pr.mcr(3, unimodal=True)
    np.testing.assert_allclose(other.spectra, x.pr.mcr(3, unimodal=True).spectra, atol=1e-6)


@pytest.mark.parametrize("unimodal", [False, True])
@pytest.mark.parametrize("limit", [1, 3])
def test_running_out_of_iterations_is_reported(limit, unimodal):
    fit = one_run(0.1).pr.mcr(3, max_iter=limit, unimodal=unimodal)
    assert not fit.converged and fit.iterations == limit


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.pr.mcr(0), "n_components"),
        (lambda x: x[0].pr.mcr(1), "spectra along"),
        (lambda x: (x * 0).pr.mcr(2), "all zero"),
        (lambda x: (-abs(x)).pr.mcr(2), "positive"),
        (lambda x: one_run(noise=0).pr.mcr(4), "holds 3 independent"),
        (lambda x: x.pr.mcr(2, targets=SPECTRA), "at least 3"),
        (lambda x: x.pr.mcr(3, targets=SPECTRA[:, 5:]), "lacks wavelength 220"),
        (lambda x: x.pr.mcr(3, targets=SPECTRA * 0 + SPECTRA[0].values), "mixture of the others"),
        (lambda x: x.pr.mcr(3, targets=SPECTRA[:1], absent={"A": x.time > 11}), "names 'A'"),
        (lambda x: x.pr.mcr(3, absent={4: x.time > 11}), "from 1 to 3"),
        (lambda x: x.pr.mcr(3, absent={1: x.time > 0}), "absent everywhere"),
        (lambda x: x.pr.mcr(3, absent={1: (10, 11)}), "labelled condition"),
        (lambda x: mix(amounts(5)).pr.mcr(3, absent={1: ["s9"]}), "no sample 's9'"),
        (
            lambda x: x.pr.mcr(3, absent={"a": x.time > 11, "b": x.time > 11}),
            "do not tell 'a', 'b'",
        ),
        (lambda x: mix(amounts(5)).pr.mcr(3, absent=amounts(5)), "labelled condition"),
        (lambda x: x.pr.mcr(3, closure=-1), "positive"),
        (lambda x: x.pr.mcr(3, nonnegative="spectra"), "'time', 'wavelength'"),
        (lambda x: x.pr.mcr(2, start=SPECTRA), "3 components"),
        (lambda x: x.pr.mcr(3, tol=-1), "tol"),
        (lambda x: x.pr.derivative().pr.mcr(3, unimodal=True), "derivative"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(specpr.SpecprError, match=message):
        call(one_run())


def test_real_standards_lie_on_their_calibration_lines(shared):
    study = xr.load_dataset(shared / "data/aldehydes/slow_gradient.nc")
    runs = study.absorbance.sel(wavelength=slice(220, 399, 4)).pr.subtract_blank().pr.baseline()
    runs = runs.sel(time=slice(3, 3.45))
    standards = runs.kind.values == "standard"
    stated = study.concentration.sel(sample=runs.sample, compound=["ba", "ome", "nme2"]).values
    for fit in runs.pr.mcr(3, unimodal=True), runs.pr.parafac2(3), runs.pr.ittfa(3):
        area, known = fit.area.values[standards], stated[standards]
        slope = (area * known).sum(axis=0) / (known**2).sum(axis=0)
        np.testing.assert_allclose(area / slope, known, atol=0.025)


def test_ranges_hold_the_truth_on_overlaps_of_real_peaks(shared):
    overlaps = runpy.run_path(shared / "tools/coelution.py")

    def resolve(case):
        return case.run.pr.mcr(len(case.names), unimodal=True).rename(component="compound")

    table = overlaps["score"](resolve, overlaps["cases"]()).query("compounds == 2")
    assert table.covered.sum() >= 68
    assert table.query("ratio <= 10").error.median() < 6
