from itertools import product

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import specpr
from specpr.core import Recipe
from specpr.preprocess._kernels import warping
from tests.contract.case import PURE, WAVELENGTH, bands

TIME = np.linspace(10, 16, 1201)
CENTRES = np.array([10.8, 11.6, 12.3, 13.2, 14.1, 15.2])
SIGMA = 0.03
METHODS = ("shift", "ptw", "cow")


def study(centres, time=TIME, seed=0, noise=0.01):
    """Simulated runs with a peak at each of their `centres`, and the areas over all wavelengths."""
    rng = np.random.default_rng(seed)
    heights = rng.uniform(10, 100, np.shape(centres))
    spectra = PURE[np.arange(heights.shape[1]) % 3]
    values = np.array(
        [bands(time, c, SIGMA).T * h @ spectra for c, h in zip(centres, heights, strict=True)]
    )
    coords = {"sample": list("abcdefgh")[: len(values)], "time": time, "wavelength": WAVELENGTH}
    x = xr.DataArray(values + rng.normal(0, noise, values.shape), coords, attrs={"units": "mAU"})
    return x, heights * spectra.sum(axis=1) * SIGMA * np.sqrt(2 * np.pi)


def measured(x, centres=CENTRES):
    """The centroid and the area of each peak, as (sample, peak)."""
    peaks = [x.sortby("time").sel(time=slice(c - 0.2, c + 0.2)).sum("wavelength") for c in centres]
    areas = np.array([peak.integrate("time") for peak in peaks])
    return (np.array([(p * p.time).integrate("time") for p in peaks]) / areas).T, areas.T


def drifted(method):
    u = (CENTRES - 13) / 3
    shape = {"shift": u**0, "ptw": 0.3 + u - 0.6 * u**2, "cow": np.sin(3 * u)}[method]
    return CENTRES + np.array([[0], [0.123], [-0.087], [0.041]]) * shape


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "time",
    [TIME, TIME[::-1], np.r_[TIME[:600], TIME[600::2]]],
    ids=["even", "descending", "uneven"],
)
def test_peaks_meet_and_keep_their_areas(method, time):
    x, areas = study(drifted(method), time)
    apexes, found = measured((x + 40).pr.align(method, reference="a") - 40)
    assert abs(apexes - CENTRES).max() < (0.2 if method == "cow" else 0.05) * SIGMA
    assert_allclose(found, areas, rtol=2e-3)


def test_heights_can_be_kept_instead():
    x, areas = study(13 + (CENTRES - 13) * np.array([[1], [1.06]]))
    aligned = x.pr.align("ptw", reference="a", preserve="height")
    assert_allclose(measured(aligned)[1][1], areas[1] / 1.06, rtol=2e-3)
    assert_allclose(x.pr.warps(aligned).stretch[1].interp(time=CENTRES), 1.06, rtol=2e-3)


@given(st.sampled_from(METHODS), st.floats(-0.25, 0.25), st.integers(0, 99))
def test_no_area_leaves_the_run(method, shift, seed):
    centres = np.r_[10.4, CENTRES, 15.6]
    x = study([centres, centres + shift], seed=seed)[0].sum("wavelength")
    aligned = x.pr.align(method, reference="a")
    assert_allclose(aligned.integrate("time"), x.integrate("time"), rtol=2e-3)
    assert_allclose(aligned[0], x[0], atol=1e-3 * float(x.max()))
    assert (x.pr.warps(aligned).stretch > 0).all()


def test_one_warp_keeps_a_run_bilinear():
    x = study(drifted("cow"), noise=0)[0]
    values = np.linalg.svd(x.pr.align().sel(sample="b"), compute_uv=False)
    assert values[3] < 1e-10 * values[0]


@pytest.mark.parametrize("method", METHODS)
def test_a_neighbour_with_another_spectrum_and_a_blank_stay_put(method):
    values = [
        np.outer(bands(TIME, [c], SIGMA), s)
        for c, s in zip([13, 13.1, 13], [*PURE[::2], 0 * PURE[0]], strict=True)
    ]
    x = study(drifted("shift")[:3])[0]
    x = x.copy(data=100 * np.array(values) + np.random.default_rng(0).normal(0, 0.05, x.shape))
    assert float(abs(x.pr.warps(x.pr.align(method, reference="a")).displacement).max()) < 1e-3


def test_the_dynamic_programme_finds_the_best_path():
    scans = np.arange(61.0)
    reference, pattern = (
        np.sin((scans + lag) / 2.1)[:, None] for lag in (0, 2 * np.sin(scans / 13))
    )
    knots, most, slack = np.arange(0, 61, 20), 3, 2
    padded = np.pad(pattern[:, 0], most)

    def merit(path):
        total = -warping._SHIFT_COST / 4 * np.square(path / most).sum()
        for start, end, first, last in zip(knots, knots[1:], path, path[1:], strict=False):
            run = padded[start + first + most : end + last + most + 1]
            piece = np.interp(np.linspace(start, end, len(run)), scans, reference[:, 0])
            alike = run @ piece / np.sqrt((run @ run) * (piece @ piece))
            total += (max(alike - warping._CHANCE, 0) / (1 - warping._CHANCE)) ** 2
            total -= warping._STRETCH_COST * ((last - first) / slack) ** 2
        return total

    paths = [np.array(p) for p in product(range(-3, 4), repeat=4) if abs(np.diff(p)).max() <= slack]
    found = warping.cow(pattern, reference, 4, most, 20, slack)[knots]
    assert found.any()
    assert_allclose(found, max(paths, key=merit))


def test_a_model_aligns_new_runs_to_its_own_reference(tmp_path):
    x = study(drifted("ptw"))[0]
    x[:3].pr.align("ptw").pr.pca(2).to_netcdf(tmp_path / "model.nc")
    model = xr.load_dataset(tmp_path / "model.nc")
    assert_allclose(model.pr.predict(x[:3]).scores, model.scores, atol=1e-6)
    late = x[:1].roll(time=20)
    assert_allclose(model.pr.predict(late).scores, model.scores[:1], rtol=0.01, atol=5)
    assert late.pr.warps(model).correlation_after > 0.95 > late.pr.warps(model).correlation_before


def test_a_given_reference_is_not_learned_and_may_have_another_grid():
    x = study(drifted("shift"))[0]
    aligned = x.sel(sample="b").pr.align(reference=x.sel(sample="a")[::2])
    assert aligned.dims == ("time", "wavelength") and not Recipe.of(aligned).learned
    assert abs(measured(aligned)[0] - CENTRES).max() < 0.2 * SIGMA
    assert Recipe.of(x.pr.align()).learned == ["align"]


def test_runs_along_another_dimension_get_a_warp_each():
    x = study(drifted("shift"))[0]
    assert_allclose(x.rename(sample="run").pr.align(), x.pr.align())


def test_dask_stays_lazy():
    x = study(drifted("cow"))[0]
    aligned = x.chunk(sample=2).pr.align()
    assert aligned.chunks is not None
    assert_allclose(aligned, x.pr.align())


def test_real_runs_line_up(shared):
    x = xr.load_dataset(shared / "data/aldehydes/slow_gradient.nc").absorbance
    x = x.where(x.kind == "reaction", drop=True).pr.baseline()

    def spread(runs):
        peak = runs.sel(time=slice(3.27, 3.39)).sum("wavelength")
        return ((peak**2 * peak.time).sum("time") / (peak**2).sum("time")).std(), peak.sum("time")

    (before, areas), (after, kept) = spread(x), spread(x.pr.align())
    assert after < before / 3
    assert_allclose(kept, areas, rtol=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.pr.align("dtw"), "'cow'"),
        (lambda x: x.pr.align(max_shift=20), "units of time"),
        (lambda x: x.pr.align(reference="z"), "lacks sample 'z'"),
        (lambda x: x.pr.align(reference=x), "one observation"),
        (lambda x: x.pr.align(reference=x[0, :600]), "The reference lacks time"),
        (lambda x: x[0].pr.align(), "reference="),
        (lambda x: x[:, :9].pr.align(), "at least 16"),
        (lambda x: x.roll(time=5, roll_coords=True).pr.align(), "sortby"),
        (lambda x: x.pr.align().pr.warps(x.pr.align()), "just before"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(specpr.SpecprError, match=message):
        call(study(drifted("shift"))[0])
