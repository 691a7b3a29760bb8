"""What must be true of any measurement, on peaks that the model's own shapes did not make."""

import numpy as np
import pytest
import scipy.ndimage
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import specpr
from tests.chromatography.columns import SHAPES, TIME, WIDTH, heavy, sequence, skewed, trace
from tests.chromatography.made import SPECTRA, WAVELENGTH, run, sample, standards, study

ORDINARY = 3 * skewed(2) + 5 * skewed(8)


def area_at(table, time, reach=0.2):
    return table.area.where(abs(table.retention_time - time) < reach).max().item()


def extract(seed):
    """Forty overlapping peaks with smooth random spectra, on a hump."""
    rng = np.random.default_rng(seed)
    spectra = scipy.ndimage.gaussian_filter1d(rng.random((41, len(WAVELENGTH))) ** 4, 5)
    peaks = [heavy(at) * rng.lognormal(1.5, 1) for at in rng.uniform(3, 7, 40)]
    return np.transpose([*peaks, 200 * heavy(5, 3)]) @ spectra * 5


def cube(runs, noise=0.02):
    values = np.array(runs) + np.random.default_rng(0).normal(0, noise, np.shape(runs))
    names = [f"run {n}" for n in range(len(runs))]
    return xr.DataArray(values, {"sample": names, "time": TIME, "wavelength": WAVELENGTH})


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("area", [2, 200])
def test_a_peak_of_any_shape_gets_its_area(shape, area):
    table = trace(ORDINARY + area * shape(5) + TIME).pr.peaks()
    np.testing.assert_allclose(table.area, [3, area, 5], rtol=0.02)
    assert table.area_low[1] < area < table.area_high[1]


def test_the_signal_adds_up():
    runs = cube([extract(1), 0.5 * extract(1) + extract(2)])
    result = runs.pr.analyze()
    compounds = (result.profiles * result.spectra.mean("wavelength")).sum("compound")
    np.testing.assert_allclose(compounds + result.residual, result.trace, atol=1e-3)
    np.testing.assert_allclose(result.trace + result.baseline, runs.mean("wavelength"), atol=1e-3)
    np.testing.assert_allclose(result.profiles.integrate("time"), result.area, atol=0.01, rtol=0.01)
    left = abs(result.residual).sum("time") / abs(result.trace).sum("time")
    assert (left < 0.15).all()
    np.testing.assert_allclose(result.unexplained, 100 * left, atol=2)


@pytest.mark.parametrize(
    "trouble",
    [
        40 * (TIME > 3.5),
        -60 * np.exp(-(((TIME - 4.2) / 0.1) ** 2)),
        np.interp(TIME, [0, 9, 9.05, 9.6, 9.65], [0, 100, 180, 180, 0]),
        40 * np.exp(-(((TIME - 5.5) / 2) ** 2)),
        1e4 * skewed(0.6) + 300 * np.exp(-(TIME - 0.6) / 0.4) * (TIME > 0.6),
    ],
    ids=["step", "dip", "wash", "hump", "solvent"],
)
def test_trouble_in_one_place_changes_no_area_in_another(trouble):
    table = trace(ORDINARY + 4 * skewed(5) + trouble).pr.peaks()
    np.testing.assert_allclose([area_at(table, at) for at in (2, 5, 8)], [3, 4, 5], rtol=0.04)


def test_a_long_row_is_not_baseline():
    areas = np.random.default_rng(0).uniform(3, 6, 25)
    row = sum(area * skewed(3 + 2.2 * WIDTH * n) for n, area in enumerate(areas))
    np.testing.assert_allclose(trace(row).pr.peaks().area, areas, rtol=0.04)


def test_the_threshold_follows_the_noise_and_not_the_tallest_peak():
    table = trace(1e4 * skewed(2) + 0.05 * skewed(6)).pr.peaks()
    np.testing.assert_allclose(table.area, [1e4, 0.05], rtol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_filtered_noise_makes_no_peaks(seed):
    noise = scipy.ndimage.gaussian_filter1d(trace(0, 0.3, seed).values, 3)
    np.testing.assert_allclose(trace(ORDINARY + noise, 0).pr.peaks().area, [3, 5], rtol=0.03)


@pytest.mark.parametrize(
    "nudge",
    [
        lambda x: x.isel(time=slice(3, None)),
        lambda x: x.copy(data=scipy.ndimage.shift(x, (0, 0.4), mode="nearest")),
        lambda x: x + np.random.default_rng(9).normal(0, 0.007, x.shape),
    ],
    ids=["scans dropped", "shifted", "noise added"],
)
def test_small_changes_stay_small(nudge):
    beside = 3 * heavy(5 + 1.6 * WIDTH)
    signals = [n * skewed(5) for n in (2, 5, 10)] + [n * skewed(5) + beside for n in (3, 8)]
    runs, amounts = sequence(signals, [2, 5, 10])
    before, after = (x.pr.analyze(amounts=amounts).isel(compound=0) for x in (runs, nudge(runs)))
    np.testing.assert_allclose(after.concentration, before.concentration, rtol=0.01)
    # On one channel the neighbour's slow front cannot be told from this peak, but the range holds.
    assert (before.concentration_low[3:] < [3, 8]).all()
    assert (before.concentration_high[3:] > [3, 8]).all()


def test_near_copies_of_a_crowded_run_give_one_table():
    volumes, crowded = np.array([0.98, 1, 1.01, 1.03]), extract(3)
    copies = [v * scipy.ndimage.shift(crowded, (20 * (v - 1), 0), mode="nearest") for v in volumes]
    areas = cube(copies).pr.analyze().area.values / volumes[:, None]
    main = areas[:, areas.mean(axis=0) > 0.05 * areas.max()]
    assert main.shape[1] >= 10
    assert np.mean(main.std(axis=0) / main.mean(axis=0) < 0.02) >= 0.9
    assert np.mean((areas > 0).all(axis=0)) >= 0.9


def test_ranges_and_upper_limits_hold_down_to_nothing():
    truth = np.append(0, np.geomspace(2e-4, 0.1, 39))
    runs, amounts = sequence([ORDINARY + n * heavy(5) for n in (1, 2, 4, *truth)], [1, 2, 4])
    found = runs.pr.analyze(amounts=amounts).sel(compound="x").isel(sample=slice(3, None))
    assert np.mean((found.area_low <= truth) & (truth <= found.area_high)) >= 0.95
    absent = (found.verdict == "absent").values
    assert 3 < absent.sum() < 30
    assert (found.area_high[absent] > truth[absent]).all()
    assert found.area_high[absent].max() < 0.02


def test_shape_and_retention_follow_the_load():
    def peak(load):
        width = WIDTH * (1 + load / 60)
        return load * skewed(5 - 1.5 * (width - WIDTH), width)

    neighbour = 10 * skewed(5 + 2.5 * WIDTH)
    signals = [*map(peak, (5, 20, 50, 100)), peak(12) + neighbour, peak(75) + neighbour]
    runs, amounts = sequence(signals, [5, 20, 50, 100])
    found = runs.pr.analyze(amounts=amounts)
    np.testing.assert_allclose(found.concentration[4:, 0], [12, 75], rtol=0.03)
    assert found.sizes["compound"] == 2


@pytest.mark.parametrize("seed", range(3))
def test_a_known_compound_is_measured_inside_an_extract(seed):
    unit, levels = np.outer(skewed(4 + seed), SPECTRA["b"]), np.array([2, 5, 10, 3, 7])
    runs = cube([n * unit + (row > 2) * extract(seed) for row, n in enumerate(levels)])
    amounts = xr.DataArray([[2.0], [5], [10]], {"sample": runs["sample"][:3], "compound": ["b"]})
    found = runs.pr.analyze(amounts=amounts).sel(compound="b")
    np.testing.assert_allclose(found.concentration, levels, rtol=0.1)
    assert ((found.concentration_low < levels) & (levels < found.concentration_high)).all()


def test_analyze_only_composes_its_stages():
    runs = study(standards("a", 1.5) | {"x": sample(("a", 1.5, 7), ("c", 1.56, 2))})
    background = runs.pr.background()
    staged = background.pr.quantify(background.pr.identify()).pr.calibrate()
    whole = runs.pr.analyze()
    for name in ("area", "concentration", "residual"):
        np.testing.assert_allclose(staged[name], whole[name], atol=1e-9)


def test_a_stage_can_be_changed_before_the_next():
    background = run(("a", 1, 5), ("b", 3, 4)).pr.background()
    for name in ("signal", "relief"):
        background[name] = background[name].where(background.point < 2, 0)
    assert background.pr.quantify().area.item() == pytest.approx(5, rel=0.01)
    with pytest.raises(specpr.SpecprError, match="needs a result of background"):
        specpr.quantify(background.pr.quantify())


@given(
    arrays(float, st.tuples(st.integers(3, 150), st.integers(1, 5)), elements=st.floats(-1e6, 1e6)),
    st.booleans(),
)
def test_no_finite_trace_raises(values, summed):
    values = values.cumsum(axis=0) if summed else values
    x = xr.DataArray(values, {"time": np.arange(len(values)) / 50}, ("time", "wavelength"))
    for table in (x.pr.peaks(), x[:, 0].pr.peaks()):
        assert (table.area_low <= table.area).all()
        assert (table.area <= table.area_high).all()
