"""Everyday mishaps of a sequence that must not give a wrong number in silence."""

import numpy as np
import pytest
import xarray as xr

import specpr
from specpr.chromatography.flags import ODD_INTERNAL, explain
from specpr.core import LabelError

from . import made

VOID, RETAINED, LATE = 0.6, 2.0, 3.0


def _assay(levels, other, blank=None):
    """Standards of "a" and a sample of 6, each with the peak `other(level)`."""
    rows = {"blank": ("blank", {}, blank)} if blank else {}
    for number, level in enumerate(levels):
        rows[f"s{number}"] = ("standard", {"a": level}, [("a", RETAINED, level), other(level)])
    return made.study(rows | {"x": made.sample(("a", RETAINED, 6), other(10))})


def _found(runs, **options):
    return float(runs.pr.analyze(**options).concentration.sel(sample="x", compound="a"))


@pytest.mark.parametrize(
    ("levels", "other"),
    [
        ((10, 10, 10), lambda level: ("b", VOID, 40)),
        ((9.5, 10.5), lambda level: ("b", VOID, 40)),
        ((2, 5, 10, 20), lambda level: ("b", VOID, 2.5 * level)),
        ((10, 10, 10), lambda level: ("b", LATE, 40)),
    ],
    ids=["solvent", "close levels", "counter-ion", "retained solvent"],
)
def test_size_alone_does_not_choose_between_comparable_peaks(levels, other):
    runs = _assay(levels, other)
    with pytest.raises(LabelError, match="retention_times"):
        runs.pr.analyze()
    assert _found(runs, retention_times={"a": RETAINED}) == pytest.approx(6, rel=0.02)


@pytest.mark.parametrize("other", [("b", LATE, 0.5), ("b", VOID, 4)], ids=["impurity", "void"])
def test_an_impurity_or_a_smaller_peak_at_the_void_needs_no_hint(other):
    assert _found(_assay((10, 10, 10), lambda level: other)) == pytest.approx(6, rel=0.02)


def test_a_blank_shows_which_peak_is_the_solvent():
    # The blank's peak is a little late, and so is not subtracted.
    runs = _assay((10, 10, 10), lambda level: ("b", VOID, 40), [("b", VOID + 0.012, 40)])
    assert _found(runs) == pytest.approx(6, rel=0.02)


def test_carry_over_into_a_blank_does_not_count_against_the_compound():
    runs = _assay((10, 10, 10), lambda level: ("b", LATE, 0.5), [("a", RETAINED, 0.5)])
    assert _found(runs) == pytest.approx(6, rel=0.02)


def _with_internal(samples):
    """Areas and amounts. A sample is its two areas, its internal standard and its volume."""
    rows = {f"s{level}": (10 * level, 50, 1, 10) for level in (1, 2, 4)} | samples
    values = np.array(list(rows.values()), float)
    labels = {"sample": list(rows), "compound": ["a", "internal"]}
    kinds = ["standard"] * 3 + ["sample"] * len(samples)
    areas = xr.DataArray(values[:, :2], labels).assign_coords(
        kind=("sample", kinds), injection_volume=("sample", values[:, 3])
    )
    stated = np.column_stack([[1, 2, 4] + [np.nan] * len(samples), values[:, 2]])
    return areas, xr.DataArray(stated, labels)


@pytest.mark.parametrize("saved", [False, True])
def test_an_internal_standard_of_the_wrong_size_is_flagged(saved, tmp_path):
    wrong = {"forgotten": (30, 1, 1, 10), "twice": (30, 100, 1, 10)}
    right = {"short": (21, 35, 1, 10), "more": (30, 150, 3, 10), "large": (90, 150, 1, 30)}
    areas, amounts = _with_internal(wrong | right)
    if saved:
        model = areas[:3].pr.calibrate(amounts, internal_standard="internal")
        model.pr.save(tmp_path / "model.nc")
        result = specpr.load(tmp_path / "model.nc").pr.predict(areas[3:], amounts=amounts)
    else:
        result = areas.pr.calibrate(amounts, internal_standard="internal")
    result = result.sel(compound="a")
    odd = result["flags"].str.contains(ODD_INTERNAL)
    assert result["sample"][odd].values.tolist() == list(wrong)
    np.testing.assert_allclose(result.concentration.sel(sample=list(right)), 3)
    assert explain(ODD_INTERNAL)


def _long_run(peaks):
    """`peaks` are (time, standard deviation, area)."""
    time = np.arange(0, 40, 0.01)
    signal = sum(area * made.profile(time, at, sigma) for at, sigma, area in peaks)
    return xr.DataArray(
        signal + np.random.default_rng(0).normal(0, 0.02, len(time)), {"time": time}
    )


EARLY = [(at, 0.024, 27) for at in (1, 1.2, 1.5, 1.9, 2.3)]


@pytest.mark.parametrize("late", [(12, 33), (33,)])
def test_sharp_early_peaks_do_not_cost_an_isocratic_run_its_late_ones(late):
    found = _long_run(EARLY + [(at, at / 100, 3) for at in late]).pr.peaks()
    areas = [found.area.values[abs(found.retention_time.values - at) < 1].sum() for at in late]
    np.testing.assert_allclose(areas, 3, rtol=0.05)


def test_a_broad_peak_among_sharp_ones_does_not_widen_the_usual_peak():
    run = _long_run([*EARLY, (20, 0.2, 3), (33, 0.024, 1)])
    assert run.pr.background().peak_width.max() < 0.15


def test_a_run_that_is_full_of_peaks_is_not_taken_for_noise():
    rng, time = np.random.default_rng(0), np.arange(0, 92, 0.005)
    centres, areas = 1 + 0.6 * np.arange(150), rng.uniform(2, 10, 150)
    signal = made.profile(time[:, None], centres) @ areas + rng.normal(0, 0.02, len(time))
    found = xr.DataArray(signal, {"time": time}).pr.peaks()
    np.testing.assert_allclose(found.area, areas, rtol=0.02)
