import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import specpr
from tests.chromatography.made import SPECTRA, TIME, WAVELENGTH, library, profile, run

WINDOW = np.linspace(1.3, 2.0, 141)


def assert_covers(result, areas):
    assert (result.area_low <= areas).all()
    assert (result.area_high >= areas).all()


@given(st.permutations("abcd"), st.integers(1, 4), st.floats(0.05, 0.09), st.integers(0, 99))
def test_blind_overlaps_of_up_to_four_compounds(order, count, gap, seed):
    areas = np.random.default_rng(seed).uniform(2, 12, count)
    peaks = [(order[n], 1.45 + n * gap, areas[n]) for n in range(count)]
    result = run(*peaks, time=WINDOW, seed=seed).pr.resolve()
    assert result.sizes["compound"] == count
    np.testing.assert_allclose(result.area, areas, rtol=0.06)
    np.testing.assert_allclose(result.spectra, [SPECTRA[name] for name in order[:count]], atol=0.06)
    np.testing.assert_allclose(result.profiles.integrate("time"), result.area, rtol=0.01)
    assert_covers(result, areas)


@pytest.mark.parametrize("gap", [-0.04, 0, 0.01, 0.04])
@pytest.mark.parametrize("minor", [0.1, 1, 10])
def test_targets_share_any_overlap(gap, minor):
    cluster = run(("a", 1.6, 10), ("b", 1.6 + gap, minor), time=WINDOW)
    result = cluster.pr.resolve(library("b", "a", "c"))
    assert result.compound.values.tolist() == ["b", "a", "c"]
    assert result.verdict.values.tolist() == ["present", "present", "absent"]
    np.testing.assert_allclose(result.area, [minor, 10, 0], rtol=0.05)
    assert_covers(result, [minor, 10, 0])


def test_the_range_widens_as_peaks_merge():
    def width(gap):
        result = run(("a", 1.6, 10), ("b", 1.6 + gap, 10), time=WINDOW).pr.resolve()
        return float((result.area_high - result.area_low).max())

    assert width(0.015) > 3 * width(0.1)


@pytest.mark.parametrize(
    "time",
    [
        TIME + 10,
        TIME[::2],
        TIME[::-1],
        np.concatenate([np.arange(0, 2, 0.0025), np.arange(2, 4, 0.005)]),
    ],
    ids=["late start", "half the rate", "descending", "step changes"],
)
def test_areas_are_integrals_over_the_coordinate(time):
    centre = time.min() + 2
    result = run(("a", centre, 10), time=time, drift=5).pr.resolve()
    fine = np.linspace(centre - 0.1, centre + 0.1, 2001)
    assert result.area.item() == pytest.approx(10, rel=0.01)
    assert result.retention_time.item() == pytest.approx(
        fine[profile(fine, centre).argmax()], abs=1e-3
    )
    assert result.area.units == "mAU min"


@pytest.mark.parametrize(
    "step",
    [
        lambda x: x.pr.autoscale(),
        lambda x: x.pr.baseline().pr.center(),
        lambda x: x.pr.derivative(along="time"),
        lambda x: (x / 1000).assign_attrs(units="AU") * 1000,
    ],
)
def test_steps_are_seen_through(step):
    result = step(run(("a", 1.6, 10), ("c", 1.64, 4))).pr.resolve(library("a", "c"))
    np.testing.assert_allclose(result.area, [10, 4], rtol=0.02)


def test_targets_follow_a_spectral_derivative():
    cluster = run(("a", 1.6, 10), ("c", 1.64, 4), time=WINDOW).pr.derivative(along="wavelength")
    result = cluster.pr.resolve(library("a", "c"))
    steepest = abs(library("a", "c").pr.derivative()).max("wavelength")
    np.testing.assert_allclose(result.area / steepest, [10, 4], rtol=0.02)
    assert result.spectra.min() < -0.5


def test_a_logarithm_is_refused():
    with pytest.raises(specpr.RecipeError, match="log10"):
        (run(("a", 1.6, 10)) + 5).pr.log10().pr.resolve()


def test_seven_scans_of_five_wavelengths():
    targets, time = specpr.datasets.pah_targets(), specpr.datasets.pah().time
    profiles = np.exp(
        -0.5 * ((time - xr.DataArray([6.72, 6.6, 6.84], dims="compound")) / 0.09) ** 2
    )
    result = xr.dot(profiles, targets[:3]).pr.resolve(targets[:3])
    np.testing.assert_allclose(
        result.area, profiles.sum("time") * 0.1 * targets[:3].max("wavelength").values, rtol=0.03
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("drift", [0, 30])
def test_a_blank_run_is_empty(seed, drift):
    blank = run(drift=drift, seed=seed)
    assert blank.pr.peaks().sizes["peak"] == blank.pr.purity().sizes["peak"] == 0
    assert blank.pr.resolve().sizes["compound"] == 0
    assert blank.pr.resolve(library("a")).verdict.item() == "absent"
    assert (0 * blank + seed).pr.peaks().sizes["peak"] == 0


def spiked(x):
    x = x.copy()
    x[100] += 300
    x[402, 5] -= 900
    x[600:602] += 3000
    return x


def with_solvent(x, at=0.5):
    swing = -profile(TIME, at) + 0.8 * profile(TIME, at + 0.06) - 0.5 * profile(TIME, at + 0.13)
    return x + 3 * np.outer(swing, np.exp(-(WAVELENGTH - 210) / 80))


@pytest.mark.parametrize(
    ("spoil", "remark"),
    [
        (spiked, "spike"),
        (lambda x: x + run(("c", 1, -4), noise=0), ""),
        (lambda x: x + run(("b", 4.0, 10), noise=0), "cut by the end"),
        (lambda x: x + run(("b", -0.02, 10), noise=0), "cut by the end"),
    ],
)
def test_faults_make_no_phantoms(spoil, remark):
    x = spoil(run(("a", 2, 10), drift=5))
    result, table = x.pr.resolve(), x.pr.peaks()
    assert result.area.item() == pytest.approx(10, rel=0.01)
    assert table.area.item() == pytest.approx(10, rel=0.01)
    assert remark in result.run_flags.item()


@pytest.mark.parametrize("at", [0.5, 3])
def test_the_swing_of_an_injection_is_no_confident_peak(at):
    table = with_solvent(run(("a", 2, 10), drift=5), at).pr.peaks()
    swing = abs(table.retention_time - at) < 0.2
    assert table.area[~swing].item() == pytest.approx(10, rel=0.01)
    assert table["flags"][swing].str.contains("beside a negative peak").all()


def test_a_peak_that_loses_its_tail_is_flagged():
    result = run(("a", 2, 10), ("b", 3.94, 10)).pr.resolve()
    assert result.flags.values.tolist() == ["", "cut by the end of the run"]
    assert_covers(result, [10, 10])


@pytest.mark.parametrize(
    "bend", [lambda x: x.clip(max=2600), lambda x: -1e3 * np.log10(10 ** (-x / 1e3) + 1e-3)]
)
def test_a_saturated_peak_is_one_flagged_peak(bend):
    table = bend(run(("a", 2, 220))).assign_attrs(units="mAU").pr.peaks()
    assert table.flags.item() == "saturated"
    assert table.area.item() == pytest.approx(220, rel=0.1)


@pytest.mark.parametrize("sigma", [0.006, 0.018, 0.06])
@pytest.mark.parametrize("trace", [False, True])
def test_the_peak_table_of_gaussians(sigma, trace):
    shapes = sum(h * np.exp(-0.5 * ((TIME - t) / sigma) ** 2) for t, h in [(1.5, 100), (2.5, 40)])
    x = run(drift=3) + np.outer(shapes, SPECTRA["a"])
    table = (x.isel(wavelength=SPECTRA["a"].argmax()) if trace else x).pr.peaks()
    width = np.sqrt(8 * np.log(2)) * sigma
    np.testing.assert_allclose(table.retention_time, [1.5, 2.5], atol=sigma / 20)
    np.testing.assert_allclose(table.height, [100, 40], rtol=0.01)
    np.testing.assert_allclose(
        table.area, np.sqrt(2 * np.pi) * sigma * np.array([100, 40]), rtol=0.01
    )
    np.testing.assert_allclose(table.width, width, rtol=0.01)
    np.testing.assert_allclose(table.tailing, 1, atol=0.03)
    np.testing.assert_allclose(table.plates, (np.array([1.5, 2.5]) / sigma) ** 2, rtol=0.02)
    np.testing.assert_allclose(table.resolution, [np.nan, 1 / (4 * sigma)], rtol=0.02)
    np.testing.assert_allclose(
        table.end - table.start, 2 * np.sqrt(2 * np.log(100)) * sigma, rtol=0.06
    )
    np.testing.assert_allclose(table.signal_to_noise, 2 * np.array([100, 40]) / 0.25, rtol=0.4)


def test_tailing_is_that_of_the_pharmacopoeia():
    fine = np.linspace(1.8, 2.5, 70001)
    shape = profile(fine, 2, tail=2)
    above = fine[shape > 0.05 * shape.max()]
    expected = np.ptp(above) / (2 * (fine[shape.argmax()] - above[0]))
    x = run() + 10 * np.outer(profile(TIME, 2, tail=2), SPECTRA["b"])
    assert x.pr.peaks().tailing.item() == pytest.approx(expected, rel=0.03)


def test_peaks_that_widen_tenfold_along_an_isocratic_run():
    time = np.linspace(0, 30, 6000)
    centres, areas = np.array([2, 3, 6, 12, 22]), np.array([20, 10, 5, 8, 4])
    shapes = np.array([profile(time, centre, centre / 90, 0.5) for centre in centres])
    x = run(time=time, drift=3) + (shapes.T * areas) @ np.array([SPECTRA[name] for name in "abcda"])
    np.testing.assert_allclose(x.pr.peaks().area, areas, rtol=0.05)
    assert_covers(x.pr.peaks(), areas)


def test_a_cube_is_padded():
    cube = xr.concat([run(("a", 1, 5), ("b", 2, 5)), run(("b", 2, 5)), run()], "sample")
    table = cube.pr.peaks()
    assert table.n_peaks.values.tolist() == [2, 1, 0]
    np.testing.assert_allclose(table.area, [[5, 5], [5, np.nan], [np.nan, np.nan]], rtol=0.01)


def test_purity_sees_one_percent_but_not_a_curved_response():
    pure = run(("a", 2, 50))
    curved = pure - 4e-5 * pure**2
    assert curved.pr.purity().verdict.item() == "pure"
    spoiled = (curved + run(("c", 2.03, 0.5), noise=0)).pr.purity()
    assert spoiled.verdict[0] == "impure"
    assert 0.5 < spoiled.impurity[0] < 2


def gaussian(centre, width, height, name):
    shape = height * np.exp(-4 * np.log(2) * ((TIME - centre) / width) ** 2)
    return np.outer(shape, SPECTRA[name]), height * width * 1.0645


@pytest.mark.parametrize(("width", "gap"), [(0.08, 0.05), (0.15, 0.07), (0.2, 0.2), (0.4, 1.2)])
@pytest.mark.parametrize("height", [20, 200])
def test_a_narrow_peak_on_or_beside_a_broad_one(width, gap, height):
    (broad, narrow), areas = zip(
        gaussian(1.5, width, 60, "a"), gaussian(1.5 + gap, 0.04, height, "c"), strict=True
    )
    np.testing.assert_allclose((run(drift=3) + broad + narrow).pr.resolve().area, areas, rtol=0.03)


@pytest.mark.parametrize("spoil", [lambda x: x, lambda x: x.round()], ids=["exact", "rounded"])
def test_noise_free_data_on_a_wavy_baseline(spoil):
    wave = 10 * np.outer(np.sin(2.4 * TIME), np.exp(-(WAVELENGTH - 210) / 60))
    x = run(("a", 1, 10), ("b", 2, 3), ("c", 3, 6), noise=0) + wave
    table = spoil(x).pr.peaks()
    # Rounding leaves ripples of its own, which are no higher than one step.
    np.testing.assert_allclose(table.area[table.height > 1], [10, 3, 6], rtol=0.03)


def test_a_short_window_loses_the_line_through_its_ends():
    cut = run(("a", 2, 10), ("c", 2.06, 4), drift=20).sel(time=slice(1.87, 2.3))
    np.testing.assert_allclose(cut.pr.resolve().area, [10, 4], rtol=0.02)


def test_what_cannot_be_known_is_undecided():
    x = run(("a", 1, 10), ("b", 2, 10))
    cut = x.sel(time=slice(0, 2.01)).pr.resolve(library("a", "b"))
    assert cut.verdict.values.tolist() == ["present", "undecided"]
    twins = xr.concat([library("a"), library("a").assign_coords(compound=["isomer"])], "compound")
    assert (x.pr.resolve(twins).verdict[:2] == "undecided").all()
    holed = x.isel(time=abs(TIME - 2.01) > 0.03).pr.resolve(library("a", "b"))
    assert "scans are missing" in holed.flags.sel(compound="b").item()


def test_targets_of_nearly_one_spectrum_get_wide_ranges_only_where_they_overlap(monkeypatch):
    monkeypatch.setitem(SPECTRA, "like", SPECTRA["a"] + 0.035 * SPECTRA["c"])
    close, apart = (
        run(("a", 1.5, 10), ("like", at, 6)).pr.resolve(library("a", "like")) for at in (1.56, 2.5)
    )
    assert close.flags[1].item().endswith("has nearly the spectrum of a")
    assert close.area_low[1] < 5 < 7 < close.area_high[1]
    assert 5.7 < apart.area_low[1] < 6 < apart.area_high[1] < 6.3
