import numpy as np
import pytest
import scipy.stats
import xarray as xr

import specpr

LEVELS = np.array([1.0, 2, 5, 10, 20, 50])


def calibrated(areas, levels=LEVELS, **options):
    """`areas` beyond the `levels` are samples."""
    labels = {"sample": np.arange(len(areas)), "compound": ["a"]}
    stated = np.append(levels, np.full(len(areas) - len(levels), np.nan))
    table, amounts = (xr.DataArray(np.reshape(v, (-1, 1)), labels) for v in (areas, stated))
    return table.pr.calibrate(amounts, **options)


@pytest.mark.parametrize(("weighting", "power"), [("none", 0), ("1/x", 1), ("1/x2", 2)])
def test_the_line_is_numpy_s(weighting, power):
    areas = (3 * LEVELS + 1) * np.random.default_rng(0).normal(1, 0.01, 6)
    line = calibrated(areas, weighting=weighting, intercept=True).squeeze()
    expected = np.polyfit(LEVELS, areas, 1, w=LEVELS ** (-power / 2))
    np.testing.assert_allclose([line.slope, line.intercept], expected)
    np.testing.assert_allclose(line.concentration, (areas - expected[1]) / expected[0])
    if not power:
        assert line.r_squared == pytest.approx(scipy.stats.linregress(LEVELS, areas).rvalue ** 2)


def test_an_intercept_is_fitted_only_when_the_standards_demand_it():
    scatter = np.random.default_rng(1).normal(1, 0.01, 6)
    assert calibrated(3 * LEVELS * scatter).intercept == 0
    offset = calibrated((3 * LEVELS + 1.5) * scatter)
    assert offset.intercept.item() == pytest.approx(1.5, rel=0.1)
    assert offset.in_calibration.all()


@pytest.mark.parametrize("scatter", [0.005, 0.02, 0.04])
def test_intervals_cover_about_95_percent(scatter):
    rng, truth, hits = np.random.default_rng(2), np.geomspace(1.5, 40, 10), []
    for _ in range(60):
        areas = 3 * np.append(LEVELS, truth) * rng.normal(1, scatter, 16)
        result = calibrated(areas).isel(sample=slice(6, None), compound=0)
        hits.append((result.concentration_low <= truth) & (truth <= result.concentration_high))
    assert np.mean(hits) > 0.89


def test_a_calibration_applies_to_new_areas():
    new = xr.DataArray([[30.0], [300]], {"sample": ["x", "y"], "compound": ["a"]})
    result = calibrated(3 * LEVELS).pr.predict(new)
    np.testing.assert_allclose(result.concentration[:, 0], [10, 100])
    assert result.flags.values[:, 0].tolist() == ["", "extrapolated above the standards"]


def test_two_standards_that_disagree_are_a_poor_calibration():
    result = calibrated([3.0, 9, 5], levels=[1, 2])
    assert "poor calibration" in result.flags[-1].item()


def test_negative_amounts_are_refused():
    with pytest.raises(specpr.DataError, match="sample 1"):
        calibrated([3.0, 9], levels=[1, -2])


def test_resolved_runs_are_calibrated_with_their_ranges_and_flags():
    labels = {"sample": ["s1", "s2", "x"], "compound": ["a"]}
    area = xr.DataArray([[10.0], [40], [20]], labels)
    flags = xr.DataArray([[""], [""], ["poor fit"]], labels)
    resolved = xr.Dataset({"area": area, "area_low": area - 5, "area_high": area, "flags": flags})
    result = resolved.pr.calibrate(xr.DataArray([[1.0], [4], [np.nan]], labels)).sel(sample="x")
    assert result.concentration.item() == pytest.approx(2)
    assert result.concentration_low.item() < 1.5
    assert result.flags.item() == "poor fit"


FIVE = np.array([1.0, 2, 5, 10, 20])
BETWEEN = np.array([1.5, 3, 7, 15])
SHAPES = {
    "power": lambda x: 3 * x**1.4,
    "quadratic": lambda x: 3 * x - 0.04 * x**2,
    "line": lambda x: 3 * x,
}


def read(result, n_standards):
    """The samples' part of a calibration of one compound."""
    return result.isel(sample=slice(n_standards, None), compound=0)


def covered(result, truth):
    return ((result.concentration_low <= truth) & (truth <= result.concentration_high)).values


@pytest.mark.parametrize("form", SHAPES)
def test_the_standards_choose_their_curve_and_its_intervals_hold(form):
    rng, chosen, errors, hits = np.random.default_rng(3), [], [], []
    for _ in range(40):
        areas = SHAPES[form](np.append(FIVE, BETWEEN)) * rng.normal(1, 0.012, 9)
        result = read(calibrated(areas, FIVE), 5)
        chosen.append(result.curve.item())
        errors.append(result.concentration / BETWEEN - 1)
        hits.append(covered(result, BETWEEN))
        assert (result.flags == "").all()
    assert chosen.count(form) >= 36
    assert np.quantile(np.abs(errors), 0.98) < 0.05
    assert np.mean(hits) > 0.93


def test_curves_are_numpy_s():
    areas = SHAPES["quadratic"](LEVELS / 2) * np.random.default_rng(4).normal(1, 0.01, 6)
    fit = calibrated(areas, curve="quadratic", intercept=True).squeeze()
    expected = np.polyfit(LEVELS, areas, 2, w=1 / LEVELS)
    np.testing.assert_allclose([fit.curvature, fit.slope, fit.intercept], expected)
    np.testing.assert_allclose(np.polyval(expected, fit.concentration), areas)
    fit = calibrated(areas, curve="power").squeeze()
    exponent, logarithm = np.polyfit(np.log(LEVELS), np.log(areas), 1)
    np.testing.assert_allclose([fit.exponent, fit.slope], [exponent, np.exp(logarithm)])


def test_the_interval_of_a_quadratic_is_the_textbook_s():
    x = np.arange(1.0, 11)
    y = SHAPES["quadratic"](x) + np.random.default_rng(5).normal(0, 0.05, 10)
    result = read(calibrated([*y, 14], x, curve="quadratic", intercept=True, weighting="none"), 10)
    coefficients, unscaled = np.polyfit(x, y, 2, cov="unscaled")
    variance = np.sum((y - np.polyval(coefficients, x)) ** 2) / 7
    at = result.concentration.item() ** np.array([2, 1, 0])
    margin = scipy.stats.t.ppf(0.975, 7) * np.sqrt(variance * (1 + at @ unscaled @ at))
    ends = np.polyval(coefficients, [result.concentration_low, result.concentration_high])
    np.testing.assert_allclose(ends.ravel(), [14 - margin, 14 + margin])


def test_a_line_that_is_asked_for_is_kept_and_flagged():
    result = read(calibrated(SHAPES["power"](np.append(FIVE, 7)), FIVE, curve="line"), 5)
    assert result.curve == "line"
    assert "poor calibration" in result.flags.item()
    assert covered(result, 7).all()


def test_an_outlier_on_a_curve_is_left_out():
    areas = SHAPES["power"](np.append(LEVELS, 7)) * [1, 1.01, 1.5, 0.99, 1, 1, 1]
    result = calibrated(areas).squeeze()
    assert result.in_calibration.values.tolist() == [True, True, False, True, True, True, False]
    assert result.concentration[-1] == pytest.approx(7, rel=0.01)


def test_an_area_over_the_top_of_a_curve_has_only_a_lower_limit():
    result = read(calibrated([*SHAPES["quadratic"](FIVE), 70], FIVE), 5)
    assert np.isnan(result.concentration.item())
    assert 20 < result.concentration_low < result.concentration_high == np.inf
    assert "beyond the top" in result.flags.item()


def test_below_the_standards_an_interval_does_not_trust_the_bend():
    levels = np.array([10.0, 20, 50, 100])
    result = read(calibrated([*(3 * levels + 6), 3.6], levels), 4)
    assert result.intercept == pytest.approx(6)
    assert covered(result, 1).all()


@pytest.mark.parametrize("low", [[0.5, 1], [1.3, 0.7], [0.8, 1.25]])
def test_poor_low_standards_spoil_only_their_own_range(low):
    levels, truth = np.array([2.5, 10, 50, 250, 750, 2500]), np.array([3, 500, 1000])
    areas = np.append(levels, truth) * [*low, 0.99, 1, 1.01, 1, 1, 1, 1]
    result = read(calibrated(areas, levels), 6)
    assert "poor calibration" in result.flags.values[0]
    assert result.flags.values[1:].tolist() == ["", ""]
    assert (result.concentration_high[1:] < 1.07 * truth[1:]).all()
    assert covered(result, truth)[1:].all()


def test_beyond_a_standard_that_was_left_out_the_curve_is_doubted():
    levels = np.array([1.0, 2, 5, 10, 100])
    result = read(calibrated([1.01, 1.98, 5, 10.1, 70, 7, 60], levels), 5)
    assert result.flags.values[0] == ""
    assert "poor calibration" in result.flags.values[1]
    assert covered(result, [7, 60]).all() and covered(result, [7, 82]).all()


def test_the_assumed_scatter_fades():
    def half_width(count):
        levels = np.geomspace(1, 50, count)
        areas = np.append(3 * levels * (1 + 0.002 * (-1) ** np.arange(count)), 30)
        return read(calibrated(areas, levels), count).concentration_high.item() / 10 - 1

    widths = [half_width(count) for count in (2, 3, 4, 5, 6, 7)]
    assert widths == sorted(widths, reverse=True)
    assert widths[0] > 0.05
    assert widths[-1] == pytest.approx(scipy.stats.t.ppf(0.975, 6) * 0.00214 * (8 / 7) ** 0.5, 0.1)


def test_unweighted_limits_are_those_of_ich_q2():
    levels = np.array([10.0, 20, 40, 60, 80, 100])
    areas = 3 * levels + [0.2, -0.3, 0.1, 0.2, -0.25, 0.05]
    line = scipy.stats.linregress(levels, areas)
    sigma = np.sqrt(np.sum((areas - line.intercept - line.slope * levels) ** 2) / 4)
    result = calibrated(areas, levels, weighting="none").squeeze()
    assert [result.lod, result.loq] == pytest.approx(np.array([3.3, 10]) * sigma / line.slope, 1e-3)


def new_day(model, areas, stated):
    labels = {"sample": [f"new {n}" for n in range(len(areas))], "compound": model.compound.values}
    table, amounts = (
        xr.DataArray(np.reshape(v, (len(areas), -1)), labels) for v in (areas, stated)
    )
    return model.pr.predict(table, amounts=amounts)


@pytest.mark.parametrize("form", SHAPES)
@pytest.mark.parametrize("levels", [[10], [10, 10, 10], [2, 20], [1, 3, 9, 20]])
def test_a_new_day_is_calibrated_on_its_standards(form, levels):
    model = calibrated(SHAPES[form](FIVE), FIVE)
    areas = 0.95 * SHAPES[form](np.append(levels, BETWEEN))
    result = read(new_day(model, areas, [*levels, *np.nan * BETWEEN]), len(levels))
    np.testing.assert_allclose(result.concentration, BETWEEN)
    assert (result.flags == "").all()
    assert result.calibrated_on.item().endswith("its standards")


def test_a_compound_left_on_its_saved_curve_is_flagged_if_the_response_has_changed():
    labels = {"sample": FIVE, "compound": ["a", "b"]}
    model = xr.DataArray(np.outer(FIVE, [3, 4]), labels).pr.calibrate(
        xr.DataArray(np.outer(FIVE, [1, 1]), labels)
    )
    stated = [[10, np.nan], [np.nan, np.nan]]
    for response, flag in (1.0, ""), (0.9, "not recalibrated"):
        result = new_day(model, response * np.array([[30, 0], [15, 20]]), stated)
        assert result.calibrated_on.values[1] == "the saved study"
        assert result.flags.values[1, 1].split(",")[0] == flag


@pytest.mark.parametrize("write", ["save", "export", "report"])
def test_an_area_edited_by_hand_is_refused(write, tmp_path):
    result = calibrated(3 * np.append(LEVELS, 7))
    result["area"][-1] = 25
    with pytest.raises(specpr.DataError, match=r"'a' in 6 has been changed by hand.*method file"):
        getattr(result.pr, write)(tmp_path / "result.csv")
    assert not list(tmp_path.iterdir())
