"""Retention that moves from run to run, by drift and by load."""

import numpy as np
import pytest

from specpr.chromatography.drift import run_drifts
from tests.chromatography.columns import WIDTH, heavy, overloaded, sequence, skewed
from tests.chromatography.made import sample, standards, study

FWHM = 0.0475  # of the peaks in a made study


@pytest.mark.parametrize("in_proportion", [False, True])
def test_the_drift_of_each_run_is_told_from_the_places(in_proportion):
    places, late = np.array([1.0, 3, 4, 9]), np.array([-0.02, 0, 0.01, 0.03, -0.01])
    drifts = np.outer(late, places if in_proportion else 1 + 0 * places)
    centres = places + drifts
    centres[0, 1] = np.nan
    centres[3, 2] += 0.2  # one peak has moved by its load
    np.testing.assert_allclose(run_drifts(centres), drifts, atol=1e-3)


def test_a_lone_compound_shows_no_drift():
    assert not run_drifts(np.array([[1.0, np.nan], [1.1, np.nan], [np.nan, 2]])).any()


@pytest.mark.parametrize(
    "stretches",
    [[1, 1, 1, 1.025, 1.025], np.linspace(0.98, 1.02, 5), [1.02, 0.99, 1, 0.98, 1.015]],
    ids=["step", "ramp", "scatter"],
)
def test_a_crowded_channel_that_drifts_in_proportion(stretches):
    places = np.array([1.5, 2.4, 3.9, 5.2, 5.5, 6.8, 7.7, 8.0, 8.4, 9.1])
    amounts = [2, 5, 10, 3, 7]
    signals = [
        sum(1.5 * heavy(at * stretch) for at in places if at != 8) + amount * skewed(8 * stretch)
        for amount, stretch in zip(amounts, stretches, strict=True)
    ]
    runs, stated = sequence(signals, amounts[:3])
    found = runs.pr.analyze(amounts=stated)
    np.testing.assert_allclose(found.concentration[:, 0], amounts, rtol=0.03)
    assert found.sizes["compound"] == len(places)
    assert (found.area > 1).all()


def drifting(name, centre, delays):
    """Standards of one compound, each with its own delay."""
    rows = [standards(name, centre + d, [n]) for n, d in zip((5, 20, 2, 10), delays, strict=True)]
    return {key: row for each in rows for key, row in each.items()}


@pytest.mark.parametrize("gap", [1, 3, 20])
def test_a_mixture_places_compounds_whose_standards_have_drifted_apart(gap):
    a, b = 1.5, 1.5 + gap * FWHM
    rows = drifting("a", a, FWHM * np.array([-2, -1.5, -1, 0])) | standards("b", b + FWHM / 2)
    rows |= {f"x{n}": sample(("a", a + FWHM, n), ("b", b + FWHM, 8)) for n in (4, 9)}
    found = study(rows).pr.analyze().sel(sample=["x4", "x9"])
    np.testing.assert_allclose(found.concentration, [[4, 8], [9, 8]], rtol=0.03)


def test_a_compound_never_seen_beside_the_others_is_not_absent_beside_its_double():
    rows = standards("a", 1.5) | standards("b", 1.8)
    rows |= {"x": sample(("a", 1.5 + 2.5 * FWHM, 6), ("b", 1.8, 8))}
    found = study(rows).pr.analyze().sel(sample="x", compound="a")
    assert found.verdict == "undecided"
    assert "has its spectrum too" in found["flags"].item()
    assert found.concentration_high > 6


def test_an_unknown_that_widens_and_moves_with_its_load_is_one_compound():
    loads = np.array([1, 4, 16, 40, 80])
    widths = WIDTH * (0.3 + 0.06 * np.sqrt(loads))
    signals = [
        n * overloaded(5 - 6 * w, w) + 5 * skewed(2) + 5 * skewed(8)
        for n, w in zip(loads, widths, strict=True)
    ]
    found = sequence(signals, [])[0].pr.analyze()
    assert found.sizes["compound"] == 3
    np.testing.assert_allclose(found.area[:, 1], loads, rtol=0.02)
