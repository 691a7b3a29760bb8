"""The rules that every plot keeps."""

import inspect
import itertools

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.font_manager import findSystemFonts, get_font
from matplotlib.text import Text

import specpr
from specpr.plot.registry import VIEWS
from specpr.plot.text import short
from tests.contract.case import cube, kinds_of_result, run, spectra
from tests.plot.results import MAKERS, result

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning",  # missing glyphs, collapsed layouts
    "ignore::DeprecationWarning",  # pyparsing's, to matplotlib 3.9, are UserWarnings too
)

ARRAYS = {
    "cube": cube,
    "run": run,
    "lazy cube": lambda: cube().chunk(sample=4),
    "trace": lambda: run().isel(wavelength=3),
    "spectra": spectra,
    "spectrum": lambda: spectra()[0],
    "table": specpr.datasets.hair,
    "row": lambda: specpr.datasets.hair()[0],
    "no labels": lambda: xr.DataArray(np.eye(3), dims=("sample", "feature")),
    "gaps": lambda: spectra().where(spectra() > 30),
    "distances": lambda: spectra().pr.distance(),
    "correlations": lambda: specpr.datasets.hair().pr.correlation(),
    "clusters": lambda: result("hca").pr.cut(3),
    "scores": lambda: result("pca").scores,
    "areas": lambda: result("study").area,
}


def has_ink(ax):
    return bool(ax.lines or ax.collections or ax.patches)


def test_every_kind_of_result_is_tried():
    assert kinds_of_result() <= set(MAKERS)


@pytest.mark.parametrize("name", [*MAKERS, *ARRAYS])
def test_natural_view_is_labelled_and_changes_nothing(name):
    data = result(name) if name in MAKERS else ARRAYS[name]()
    before, settings = data.copy(deep=True), mpl.rcParams.copy()
    ax = data.pr.plot()
    ax.figure.draw_without_rendering()
    assert has_ink(ax)
    assert any(panel.get_xlabel() for panel in ax.figure.axes)
    assert mpl.rcParams == settings
    xr.testing.assert_identical(data, before)


@pytest.mark.parametrize("kind", MAKERS)
def test_one_selected_sample_is_drawn_or_refused_clearly(kind):
    one = result(kind).isel(sample=-2, missing_dims="ignore")
    if kind in ("hca", "spanning_tree"):
        with pytest.raises(specpr.DataError, match="drawn whole"):
            one.pr.plot()
    else:
        assert has_ink(one.pr.plot())


@pytest.mark.parametrize("name", VIEWS)
def test_view_is_a_documented_free_function_that_refuses_other_results(name):
    assert getattr(specpr.plot, name) is VIEWS[name]
    assert ">>>" in inspect.getdoc(getattr(xr.DataArray().pr.plot, name))
    assert "ax" in inspect.signature(VIEWS[name]).parameters
    with pytest.raises(specpr.SpecprError, match=f"plot.{name}"):
        VIEWS[name](xr.Dataset())


@pytest.mark.parametrize("kind", ["pca", "resolve", "calibration", "ttfa"])
def test_a_plot_stays_in_the_place_of_the_axes_it_is_given(kind):
    figure, (left, right) = plt.subplots(1, 2, figsize=(14, 6))
    assert specpr.plot(result(kind), ax=right) is right
    assert plt.get_fignums() == [figure.number]
    assert tuple(figure.get_size_inches()) == (14, 6)
    assert not has_ink(left)
    assert all(ax.get_position().x0 > 0.5 for ax in figure.axes if ax is not left)


def test_panels_fit_in_axes_that_are_on_no_grid():
    ax = plt.figure().add_axes((0.5, 0.5, 0.4, 0.4))
    run().pr.plot(ax=ax)
    assert all(min(panel.get_position().min) > 0.499 for panel in ax.figure.axes)


def renamed(names):
    x = specpr.datasets.hair()
    classes = ("sample", np.repeat(names, 3))
    return x.assign_coords(origin=classes, sample=[f"{names[0]} {n}" for n in range(9)])


def test_dollars_and_underscores_stay_text():
    names = [r"$\nonsense$", "_first", "US$ 5 or $6"]
    ax = renamed(names).pr.pca().pr.plot()
    ax.figure.canvas.draw()
    shown = [text.get_text().replace(r"\$", "$") for text in ax.get_legend().get_texts()]
    assert shown == sorted(names)


@pytest.mark.parametrize("draw", ["biplot", "dendrogram"])
def test_chinese_labels_get_a_font_that_has_them(draw):
    if not any(
        "CJK" in path and get_font(path).get_char_index(0x4E91) for path in findSystemFonts()
    ):
        pytest.skip("no CJK font is installed")
    x = renamed(["云南", "贵州", "四川"])
    ax = getattr(specpr.plot, draw)(x.pr.pca() if draw == "biplot" else x.pr.hca())
    ax.figure.canvas.draw()  # a missing glyph warns
    assert any("云南" in text.get_text() for text in ax.findobj(Text))


@pytest.mark.parametrize("count", [3, 60, 1000])
def test_long_labels_do_not_overlap(count):
    names = [f"tobacco leaf of the 2024 harvest, lot {n}, ground and dried" for n in range(count)]
    values = np.random.default_rng(0).normal(size=(count, 3))
    ax = xr.DataArray(values, {"sample": names, "feature": [*"abc"]}).pr.hca().pr.plot()
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert len(boxes) >= min(count, 30)
    assert not any(a.padded(-1.5).overlaps(b.padded(-1.5)) for a, b in itertools.pairwise(boxes))
    assert ax.get_position().width > 0.6


@given(st.lists(st.text("ab_ 云", max_size=60), max_size=8, unique=True), st.text(max_size=50))
def test_shortened_labels_stay_distinct(names, start):
    assert len(set(short([start + name for name in names], 12))) == len(names)
