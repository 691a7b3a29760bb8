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
