import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import specpr
from specpr.numerics.rank import count_factors
from tests.chromatography.made import SPECTRA, library, run
from tests.contract import case

PAH, TARGETS = specpr.datasets.pah(), specpr.datasets.pah_targets()
WINDOW = np.linspace(1.4, 1.9, 101)
ALL = library(*"abcd")


def present(result):
    assert "undecided" not in result.verdict.values
    return "".join(result.compound.values[result.verdict == "present"])


@pytest.mark.parametrize("data", [PAH, PAH.pr.autoscale(), PAH.pr.autoscale().pr.pca()])
def test_the_lecture_s_table(data):
    result = data.pr.ttfa(TARGETS, method="textbook")
    printed = [
        [111.23, 38.04, 52.66, 110.54, 14.73],
        [112.88, 85.86, 70.73, 32.72, 25.21],
        [282.74, 73.30, 15.28, 3.99, 7.39],
        [274.61, 28.35, -24.93, 10.65, 1.38],
    ]
    np.testing.assert_allclose(result.predicted, printed, atol=0.006)
    np.testing.assert_allclose(
        result.relative_deviation, [0.0014, 0.0111, 0.022, 0.2444], atol=6e-5
    )
    assert result.verdict.values.tolist() == ["present"] * 3 + ["absent"]
    physical = data.pr.ttfa(TARGETS).relative_deviation
    np.testing.assert_allclose(physical, [0.300, 0.132, 0.148, 0.108], atol=6e-4)


@pytest.mark.parametrize("time", [PAH.time.values, np.arange(6.3, 7.2, 0.01)])
def test_only_the_default_is_right_on_a_true_mixture(time):
    centres = xr.DataArray([6.72, 6.6, 6.84], dims="compound")
    profiles = np.exp(-0.5 * ((xr.DataArray(time, {"time": time}) - centres) / 0.09) ** 2)
    mixture = xr.dot(profiles, TARGETS[:3]) + np.random.default_rng(0).normal(
        0, 0.1, (len(time), 5)
    )
    result = mixture.pr.autoscale().pr.ttfa(TARGETS)
    assert result.verdict.values.tolist() == ["present"] * 3 + ["absent"]
    assert (result.relative_deviation[:3] < 0.003).all()
    assert result.relative_deviation[3] == pytest.approx(0.30, abs=0.01)
    np.testing.assert_allclose(
        result.profiles[:3] / TARGETS[:3].max("wavelength"), profiles.T, atol=0.01
    )
    textbook = mixture.pr.ttfa(TARGETS, 3, method="textbook").relative_deviation
    assert textbook[3] < textbook[1]


@given(st.permutations("abcd"), st.integers(1, 3), st.sampled_from([1, 0.1, 0.02]))
def test_verdicts_and_count(order, count, minor):
    peaks = [(order[n], 1.55 + 0.04 * n, 20 * (minor if n else 1)) for n in range(count)]
    cluster = run(*peaks, time=WINDOW)
    cluster = cluster - 2e-5 * cluster**2  # a real detector's response is curved
    assert count_factors(cluster.values) == count
    assert present(cluster.pr.ttfa(ALL)) == "".join(sorted(order[:count]))


def test_a_whole_run_is_tested_cluster_by_cluster():
    halfway = ((ALL[0] + ALL[2]) / 2).assign_coords(compound="halfway")
    x = run(("a", 1, 10), ("b", 1.04, 5), ("c", 3, 8), drift=20)
    result = x.pr.ttfa(xr.concat([ALL, halfway], "compound"))
    assert present(result) == "abc"
    np.testing.assert_allclose(result.profiles.integrate("time"), [10, 5, 8, 0, 0], rtol=0.02)


def test_each_run_of_a_cube_and_its_pca():
    cube = xr.concat(
        [run(("a", 1.6, 9), time=WINDOW), run(("a", 1.6, 3), ("d", 1.65, 5), time=WINDOW)], "sample"
    )
    for data in (cube, cube.pr.center().pr.pca()):
        result = data.pr.ttfa(ALL)
        assert [present(result.isel(sample=n)) for n in range(2)] == ["a", "ad"]


@pytest.mark.parametrize("scale", [lambda x: x, lambda x: x.pr.autoscale()])
def test_what_a_pca_discarded_decides_between_absent_and_undecided(scale):
    cluster = scale(run(("a", 1.55, 10), ("b", 1.6, 10), ("c", 1.65, 10), time=WINDOW))
    assert present(cluster.pr.pca(10).pr.ttfa(ALL)) == "abc"
    assert "absent" not in cluster.pr.pca(1).pr.ttfa(ALL).verdict.values


def test_compounds_that_elute_exactly_together_are_not_absent():
    verdict = run(("a", 1.6, 10), ("c", 1.6, 10), time=WINDOW).pr.ttfa(ALL).verdict
    assert verdict.values.tolist() == ["undecided", "absent", "undecided", "absent"]


def test_twins_are_undecided():
    twins = xr.concat([ALL[0], ALL[0].assign_coords(compound="isomer")], "compound")
    assert (run(("a", 1.6, 10), time=WINDOW).pr.ttfa(twins).verdict == "undecided").all()


@pytest.mark.parametrize("along", ["time", "wavelength"])
def test_targets_on_another_grid_follow_a_derivative(along):
    finer = ALL.interp(wavelength=np.arange(210, 399.1, 0.5), method="cubic")
    cluster = run(("a", 1.6, 10), ("d", 1.65, 5), time=WINDOW)
    assert present(cluster.pr.derivative(along=along).pr.ttfa(finer)) == "ad"


def test_a_table_of_mixtures():
    stranger = xr.DataArray(
        np.interp(case.WAVELENGTH, ALL.wavelength, SPECTRA["d"]), {"wavelength": case.WAVELENGTH}
    )
    targets = xr.concat([case.library(), stranger.assign_coords(compound="z")], "compound")
    assert present((case.spectra() - 5).pr.ttfa(targets)) == "abc"


def test_stale_scaling_is_refused_unless_taken_as_it_is():
    changed = run(("a", 1.6, 10), time=WINDOW).pr.center() * 2
    with pytest.raises(specpr.RecipeError, match="preprocessed=True"):
        changed.pr.ttfa(ALL)
    assert present(changed.pr.ttfa(ALL, preprocessed=True)) == "a"
