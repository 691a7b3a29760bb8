"""The verdicts of the suitability test, on tables of areas and figures."""

import numpy as np
import pytest
import xarray as xr

from specpr.chromatography.calibrate import stated_amounts
from specpr.chromatography.method import SuitabilityLimits
from specpr.chromatography.suitability import with_suitability


def judged(kinds, areas, internal_standard=None, figures=None, **limits):
    """`kinds` has an S for each standard, which holds 1 of each compound, and an x for a sample."""
    areas, standard = np.reshape(areas, (len(kinds), -1)), np.array(list(kinds)) == "S"
    labels = {"sample": range(len(kinds)), "compound": list("abc")[: areas.shape[1]]}
    amounts = xr.DataArray(np.where(standard[:, None], 1 + 0 * areas, np.nan), labels)
    result = xr.DataArray(areas, labels).pr.calibrate(amounts, internal_standard=internal_standard)
    for name, row in (figures or {}).items():
        result[name] = ("sample", "compound"), np.broadcast_to(row, areas.shape)
    return with_suitability(result, SuitabilityLimits(**limits), stated_amounts(result, amounts))


@pytest.mark.parametrize(
    ("count", "limit", "verdict"),
    [
        (1, 2, "not measured"),
        (4, 2, "too few injections"),
        (5, 2, "pass"),
        (5, 2.5, "too few injections"),
        (6, 2.5, "pass"),
        (3, 0.5, "fail"),
    ],
)
def test_an_rsd_needs_five_injections_or_six(count, limit, verdict):
    result = judged("S" * count, [100.0, 101, 99, 100, 102, 98][:count], rsd=limit)
    assert result.suitability.sel(criterion="rsd").item() == verdict


def test_an_outlier_cannot_hide_from_the_rsd():
    areas = np.array([100.0, 100, 60, 100, 100])
    result = judged("SSSSS", areas, rsd=2).sel(criterion="rsd", compound="a")
    assert not result.in_calibration[2]
    assert result.suitability_value == pytest.approx(100 * areas.std(ddof=1) / areas.mean())


def test_drift_needs_standards_on_both_sides_of_a_sample():
    def drift(kinds):
        areas = 103.0 - 1.5 * np.arange(5)
        return judged(kinds, areas, drift=2).sel(criterion="drift", compound="a")

    assert drift("SxSxS").suitability_value == pytest.approx(-6)
    assert drift("SxSxS").flags.values[1] == "system suitability failed: drift"
    assert drift("SSSxx").suitability == "not measured"


def test_with_an_internal_standard_the_ratio_is_judged():
    volumes = np.array([1.0, 1.05, 0.95, 1.1, 0.9])
    result = judged("SSSSS", np.outer(volumes, [3, 5]), "b", rsd=2).sel(criterion="rsd")
    np.testing.assert_allclose(result.suitability_value, [0, 100 * volumes.std(ddof=1)], atol=1e-9)
    assert result.suitability.values.tolist() == ["pass", ""]


def test_resolution_is_from_the_nearer_neighbour():
    figures = {"retention_time": [2.0, 1, 2.1], "resolution": [9, np.nan, 1.2]}
    result = judged("S", [1.0, 1, 1], figures=figures, resolution=1.5).sel(criterion="resolution")
    assert result.suitability_value.values.tolist() == [1.2, 9, 1.2]
    assert result.suitability.values.tolist() == ["fail", "pass", "fail"]
