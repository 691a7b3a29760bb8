"""What is drawn is what the result holds."""

import numpy as np
import pytest
import scipy
import xarray as xr
from matplotlib.colors import to_hex

import specpr
from tests.contract.case import cube, run, spectra
from tests.plot.results import result


def points(ax):
    return np.vstack([dots.get_offsets() for dots in ax.collections if hasattr(dots, "get_sizes")])


def assert_same_points(drawn, *expected):
    expected = np.column_stack(expected)
    np.testing.assert_allclose(*(p[np.lexsort(p.T)] for p in (np.asarray(drawn), expected)))


def key(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_chromatograms_are_at_the_nearest_wavelength_and_coloured_by_class():
    ax = cube().transpose().pr.plot.chromatograms(281, color="origin")
    curves = ax.collections[0]
    np.testing.assert_allclose(curves.get_segments()[4][:, 1], cube()[4].sel(wavelength=280))
    assert key(ax) == ["north", "south", "west"]
    colors = [to_hex(color) for color in curves.get_colors()]
    assert colors == colors[:3] * 3
    assert len(set(colors)) == 3
    assert (ax.get_title("left"), ax.get_ylabel()) == ("at 280 nm", "absorbance (mAU)")


def test_a_quantity_gets_a_colour_bar():
    x = spectra().assign_coords(age=("sample", np.linspace(0, 2, 18), {"units": "year"}))
    ax = x.pr.plot(color="age")
    assert ax.get_legend() is None
    assert ax.child_axes[0].get_ylabel() == "age (year)"


def test_colours_are_matched_by_label():
    model = result("pca")
    ax = model.pr.plot(color=spectra().origin[::-1])
    north = model.scores[model.origin == "north", :2]
    np.testing.assert_allclose(ax.collections[0].get_offsets(), north)


def test_wavenumbers_run_downwards():
    assert spectra().rename(wavelength="wavenumber").pr.plot().xaxis_inverted()


def test_margins_of_a_run_cross_its_highest_point():
    x = run()
    _, top, side, *_ = x.pr.plot().figure.axes
    at = x.argmax(...)
    np.testing.assert_allclose(top.lines[0].get_ydata(), x.isel(wavelength=at["wavelength"]))
    np.testing.assert_allclose(side.lines[0].get_xdata(), x.isel(time=at["time"]))


def test_ellipses_lie_at_the_chi_square_distance():
    model = result("pca")
    ax = model.pr.plot.scores([1, 3])
    assert_same_points(points(ax), model.scores[:, 0], model.scores[:, 2])
    north = model.scores[model.origin == "north", [0, 2]].values
    off = ax.patches[0].get_xy() - north.mean(axis=0)
    distance = np.einsum("ij,jk,ik->i", off, np.linalg.inv(np.cov(north.T)), off)
    np.testing.assert_allclose(distance, scipy.stats.chi2.ppf(0.95, 2))


def test_biplot_arrows_read_as_loadings_on_their_own_scale():
    model = specpr.datasets.hair().pr.autoscale().pr.pca()
    ax = model.pr.plot.biplot()
    ax.figure.draw_without_rendering()
    tip = ax.transData.transform(next(text.xy for text in ax.texts if text.get_text() == "Cu"))
    read = [scale.transData.inverted().transform(tip)[n] for n, scale in enumerate(ax.child_axes)]
    np.testing.assert_allclose(read, model.loadings.sel(feature="Cu")[:2], atol=1e-6)


def test_loadings_take_the_form_that_fits():
    assert key(result("pca").pr.plot.loadings())[0].startswith("PC 1 (")
    assert len(cube().pr.pca(2).pr.plot.loadings().figure.axes) == 2
    names = {
        text.get_text()
        for text in specpr.datasets.hair().pr.autoscale().pr.pca().pr.plot.loadings().texts
    }
    assert names == {"Cu", "Mn", "Cl", "Br", "I"}


def test_influence_names_the_outlier():
    odd = spectra()
    odd[7, 5] += 40
    predicted = result("pca").pr.predict(odd)
    ax = predicted.pr.plot.influence()
    assert ax.texts[0].get_text() == "s07"
    assert ax.lines[1].get_ydata()[0] == predicted.q_limit


def test_dendrogram_has_the_heights_and_leaves_of_scipy():
    x = specpr.datasets.hair()
    ax = x.pr.hca("complete").pr.plot()
    tree = scipy.cluster.hierarchy.linkage(x.values, "complete")
    heights = np.unique([branch[1, 0] for branch in ax.collections[0].get_segments()])
    np.testing.assert_allclose(heights, tree[:, 2])
    order = [int(label.get_text()) - 1 for label in ax.get_yticklabels()]
    assert (
        np.count_nonzero(np.diff(scipy.cluster.hierarchy.fcluster(tree, 3, "maxclust")[order])) == 2
    )


def test_distance_map_follows_a_tree():
    tree, apart = result("hca"), spectra().pr.distance()
    order = np.argsort(tree.position.values)
    cells = apart.pr.plot.heatmap(tree).collections[0].get_array()
    np.testing.assert_allclose(cells, apart.values[np.ix_(order, order)])


def test_confusion_has_actual_classes_in_rows():
    checked = result("validation").copy(deep=True)
    checked.confusion[0, 2] = 41
    cell = next(text for text in checked.pr.plot().texts if text.get_text() == "41")
    assert cell.get_position() == (2, 0)


def test_simca_plots_put_accepted_samples_within_the_limits():
    model = result("simca")
    new = model.pr.predict(spectra() * 1.01, preprocessed=True)
    accepted = new.accepted.sel(group="north").values
    assert 0 < accepted.sum() < 18
    ax = new.pr.plot.acceptance("north", model=model, color=False)
    x, y = ax.collections[-1].get_offsets().T
    np.testing.assert_array_equal(y < np.interp(x, *ax.lines[0].get_data(), right=0), accepted)
    coomans = points(new.pr.plot.coomans(model=model, color=False))
    np.testing.assert_array_equal(coomans[:, 0] <= 1, accepted)


def test_resolved_parts_add_up_to_the_trace():
    one = result("study").sel(sample="sample_02")
    ax = result("study").pr.plot.resolved("sample_02")
    raw, baseline, total = (line.get_ydata() for line in ax.lines[:3])
    np.testing.assert_allclose(raw - baseline, one.trace, atol=1e-4)
    shares = (one.profiles * one.spectra.mean("wavelength")).sum("compound")
    drawn = np.isfinite(total)
    np.testing.assert_allclose((total - baseline)[drawn], shares[drawn], atol=1e-3)
    assert np.abs(ax.figure.axes[1].lines[-1].get_ydata()).max() < 0.02 * one.trace.max()
    assert key(ax.figure.axes[2])[:5] == ["measured", "baseline", "sum", "alpha", "beta"]


def test_calibration_crosses_out_a_wrong_standard():
    labels = {"sample": [*"abcde"], "compound": ["caffeine"]}
    areas = xr.DataArray([[2.0], [4], [12], [8], [10]], labels)
    ax = areas.pr.calibrate(xr.DataArray([[1.0], [2], [3], [4], [5]], labels)).pr.plot()
    crosses = [next(line for line in p.lines if line.get_marker() == "x") for p in ax.figure.axes]
    np.testing.assert_allclose([line.get_xydata()[0] for line in crosses], [[3, 12], [3, 100]])
    assert ax.texts[0].get_text().startswith("y = 2 x")


def test_concentrations_leave_out_blanks_and_standards():
    study = result("study")
    drawn = points(study.pr.plot.concentrations("beta", color=False))
    np.testing.assert_allclose(drawn[:, 1], study.concentration[study.kind == "sample", 1])


def test_targets_carry_their_verdicts():
    tested = result("ttfa")
    for n, ax in enumerate(tested.pr.plot().figure.axes):
        assert f"{tested.verdict.values[n]}, {tested.angle.values[n]:.2f}°" in ax.get_title("left")
        np.testing.assert_allclose(ax.lines[1].get_ydata(), tested.predicted[n])


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda: spectra().pr.plot(color="colour"), "Choose among 'sample', 'origin'"),
        (lambda: cube().pr.plot.run(), "'sample'. Choose one"),
        (lambda: cube().pr.plot(wavelength=900), "220 to 344 nm"),
        (lambda: spectra()[:0].pr.plot(), "empty"),
        (lambda: result("pca").pr.plot(components=[1, 9]), "no component 9"),
        (lambda: result("study").pr.plot.resolved("nobody"), "no sample 'nobody'"),
        (lambda: result("prediction").pr.plot.coomans(), "model="),
        (lambda: result("hca").isel(sample=slice(5)).pr.plot(), "drawn whole"),
    ],
)
def test_refusals_name_the_way_out(draw, words):
    with pytest.raises(specpr.SpecprError, match=words):
        draw()


def test_fluorescence_shows_every_sample_and_both_spectral_modes():
    model = result("fluorescence")
    amounts, emission, excitation = model.pr.plot().figure.axes
    heights = [bar.get_height() for bar in amounts.patches]
    np.testing.assert_allclose(heights, model.amounts.values.T.ravel())
    np.testing.assert_allclose(emission.lines[1].get_ydata(), model.profiles[1])
    np.testing.assert_allclose(excitation.lines[2].get_ydata(), model.spectra[2])


def test_each_response_has_a_panel_of_its_own():
    model = result("several responses")
    assert [ax.get_ylabel() for ax in model.pr.plot().figure.axes] == [
        "predicted protein (%)",
        "predicted oil (%)",
    ]
    curve = model.pr.plot.error_curve().figure.axes[1].lines[0].get_ydata()
    np.testing.assert_allclose(curve, model.rmse_cv.sel(response="oil"))
