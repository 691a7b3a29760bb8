import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import specpr
from tests.contract.case import bands, cube, library, spectra

CENTRES = {"a": 240, "b": 262, "c": 290, "d": 320}


def measured(wavelength, dim="compound"):
    values = bands(wavelength, list(CENTRES.values()), 20) + 0.4 * bands(wavelength, [275], 9)
    return xr.DataArray(values, {dim: list(CENTRES), "wavelength": wavelength})


def unknowns():
    return 30 * measured(np.arange(210.0, 360, 2), "sample")


@pytest.mark.parametrize("metric", ["correlation", "cosine"])
def test_scores_agree_with_scipy(metric):
    expected = 1 - cdist(spectra(), library(), metric)
    found = spectra().pr.library_search(library(), metric=metric)
    np.testing.assert_allclose(found.score, np.sort(expected)[:, ::-1])
    np.testing.assert_array_equal(found.match, library().compound.values[(-expected).argsort()])


@given(st.floats(0.3, 4), st.floats(190, 230), st.booleans())
def test_any_grid_finds_the_compound(step, start, descending):
    known = measured(np.arange(start, 345, step)[:: -1 if descending else 1])
    found = unknowns().pr.library_search(known, 1)
    assert found.identified.values.tolist() == list(CENTRES)
    assert (found.angle < 0.5).all()


def test_spectra_from_several_instruments_are_compared_where_each_was_measured():
    grids = [np.arange(200, 400, 1.2), np.arange(240, 300), np.arange(205, 330, 3), np.r_[350:400]]
    known = xr.concat([measured(g)[[n]] for n, g in enumerate(grids)], "compound", join="outer")
    found = unknowns().pr.library_search(known)
    assert found.identified.values.tolist() == ["a", "b", "c", ""]
    assert found.sizes["hit"] == 3
    window = {"wavelength": np.arange(240, 300, 2)}
    expected = np.corrcoef(unknowns()[0].sel(window), measured(grids[1])[1].sel(window))[0, 1]
    hit = found.isel(sample=0).swap_dims(hit="match").sel(match="b")
    np.testing.assert_allclose([hit.score, hit.overlap], [expected, 30 / 75])


def test_strangers_twins_and_flat_spectra_get_no_name():
    known = measured(np.arange(200.0, 400))
    twin = known[[0]].assign_coords(compound=["isomer"])
    x = unknowns()
    x[1] = 0.1
    found = x.pr.library_search(xr.concat([known[:3], twin], "compound"))
    assert found.identified.values.tolist() == ["", "", "c", ""]
    assert set(found.match.values[0, :2]) == {"a", "isomer"}
    assert found.score[1].isnull().all()


@pytest.mark.parametrize(
    "steps",
    [
        specpr.autoscale,
        specpr.snv,
        specpr.derivative,
        lambda x: x.pr.normalize().pr.derivative().pr.pareto_scale(),
        lambda x: x.pr.fourier(12),
    ],
)
def test_processed_unknowns_match_a_library_as_measured(steps):
    found = steps(unknowns()).pr.library_search(measured(np.arange(200.0, 400)))
    assert found.identified.values.tolist() == list(CENTRES)
    assert (found.angle[:, 0] < 1e-3).all()


def test_a_processed_library():
    known = measured(unknowns().wavelength.values)
    for steps in (specpr.sqrt, specpr.derivative):
        assert (steps(unknowns()).pr.library_search(steps(known)).angle[:, 0] < 1e-3).all()
    assert (unknowns().pr.library_search(known.pr.normalize("max")).angle[:, 0] < 1e-3).all()
    with pytest.raises(specpr.RecipeError, match="library has been through 'derivative'"):
        unknowns().pr.library_search(known.pr.derivative())
    with pytest.raises(specpr.RecipeError, match="sqrt"):
        unknowns().pr.sqrt().pr.library_search(known)


def test_binning_either_side_does_not_stand_in_the_way():
    known = measured(np.arange(230.0, 400))
    for found in (
        unknowns().pr.bin(4).pr.library_search(known),
        unknowns().pr.library_search(known.pr.bin(4)),
    ):
        assert found.identified.values.tolist() == list(CENTRES)


def test_terms_from_another_grid_are_not_compared():
    with pytest.raises(specpr.RecipeError, match="another grid"):
        unknowns().pr.walsh(8).pr.library_search(measured(np.arange(210.0, 359)).pr.walsh(8))


def test_real_standards_are_named_and_never_misnamed(shared):
    runs = specpr.read_runs(shared / "data/aldehydes/runs", shared / "data/aldehydes/sheet.csv")
    standards = runs.pr.subtract_blank().sel(time=slice(2, 2.9))[:16]
    apexes = standards.isel(time=standards.sum("wavelength").argmax("time")).drop_vars("time")
    names = ["ba", "cl", "ome", "nme2"]
    known = apexes[::4].assign_coords(sample=names).pr.bin(4)
    found = apexes.pr.library_search(known).identified
    assert found.values.tolist() == np.repeat(names, 4).tolist()
    assert (apexes[:4].pr.library_search(known[1:]).identified == "").all()


def test_every_scan_of_a_cube_is_searched():
    found = cube().pr.library_search(library()).identified
    assert found.dims == ("sample", "time")
    assert (found.sel(time=[1.1, 1.6, 1.9], method="nearest") == ["", "a", "c"]).all()


def test_refusals():
    with pytest.raises(specpr.LabelError, match="at most 5 of the 75"):
        unknowns().pr.library_search(measured(np.arange(350.0, 500)))
    with pytest.raises(specpr.LabelError, match="along 'wavenumber'"):
        unknowns().pr.library_search(library().rename(wavelength="wavenumber"))
    with pytest.raises(specpr.SpecprError, match="from 0 to 1"):
        unknowns().pr.library_search(library(), min_score=990)
