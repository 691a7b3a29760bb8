"""From the vial to the original sample, against the arithmetic that a chemist would do."""

import numpy as np
import pytest
import xarray as xr

import specpr

NAN = np.nan


def result(areas=(20, 80, 50), stated=(10, 40, NAN), units="mg/L", **columns):
    """Runs without a stated amount are samples. A column is its values, or these and a unit."""
    table = xr.DataArray(
        np.reshape(areas, (-1, 1)), {"sample": list("abcdef")[: len(areas)], "compound": ["x"]}
    )
    table.coords["kind"] = "sample", np.where(np.isnan(stated), "sample", "standard")
    table.coords["x"] = "sample", np.array(stated, float), {"compound": "x", "units": units}
    for name, column in columns.items():
        values, unit = column if isinstance(column, tuple) else (column, "")
        table.coords[name] = "sample", np.array(values, float), {"units": unit}
    return table.pr.calibrate().isel(compound=0)


def test_without_a_preparation_the_content_is_the_concentration():
    plain = result()
    np.testing.assert_array_equal(plain.content, plain.concentration)
    assert plain.attrs["content_formula"] == ""


def test_a_dilution_multiplies_the_value_and_its_interval():
    one = result(dilution=[NAN, 1, 20])[{"sample": -1}]
    assert (one.concentration, one.content, one.content.units) == pytest.approx((25, 500, "mg/L"))
    assert one.content_high == pytest.approx(20 * one.concentration_high)
    assert next(iter(one.data_vars)) == "content"


@pytest.mark.parametrize(
    ("units", "volume", "weight", "expected", "expected_units"),
    [
        ("mg/L", (50, "mL"), (200, "mg"), 25 * 0.05 * 4 / 0.2, "mg/g"),
        ("µg/mL", (0.05, "L"), (0.2, "g"), 25 * 0.05 * 4 / 0.2, "mg/g"),
        ("ng mL-1", (500, "μL"), (2, "kg"), 25e-3 * 5e-4 * 4 / 2000, "mg/g"),
        ("g/100 mL", (10, "cm³"), (5, "克"), 25e4 * 0.01 * 4 / 5, "mg/g"),
        ("µM", (50, "ml"), (200, "mg"), 25e-3 * 0.05 * 4 / 0.2, "mmol/g"),
        ("M", (2, "mL"), None, 25e3 * 0.002 * 4, "mmol"),
        ("IU/mL", (50, "mL"), (2, "g"), 25 * 50 * 4 / 2, "IU/mL × mL / g"),
        ("mg/L", (50, ""), (2, "g"), 25 * 50 * 4 / 2, "mg/L × volume / g"),
    ],
)
def test_content_has_its_units(units, volume, weight, expected, expected_units):
    given = {"volume": volume} | ({"weight": weight} if weight else {})
    columns = {name: ([NAN, NAN, value], unit) for name, (value, unit) in given.items()}
    one = result(units=units, dilution=[1, 1, 4], **columns)[{"sample": -1}]
    assert one.content.item() == pytest.approx(expected)
    assert one.content.units == one.content_units == expected_units


def test_a_sample_without_its_weight_has_no_content():
    columns = {"weight": ([NAN, 2, NAN], "g"), "volume": ([NAN, 5, 5], "mL")}
    found = result((20, 50, 50), (10, NAN, NAN), **columns)
    assert np.isnan(found.content.values).tolist() == [True, False, True]


@pytest.mark.parametrize("purity", [([98, 98, 50], "%"), [98, 98, NAN], [0.98, 0.98, 0]])
def test_an_impure_standard_holds_less(purity):
    assert result(purity=purity).concentration[-1] == pytest.approx(25 * 0.98)


def test_concentration_is_that_in_the_vial_whatever_was_injected():
    found = result((20, 80, 25), injection_volume=([10, 10, 5], "µL"))
    assert found.concentration[-1] == pytest.approx(25)
    # One solution injected in three volumes is three levels, which can show a bend.
    volumes = np.array([2, 5, 20, 10])
    found = result((10 * volumes) ** 1.3, (10, 10, 10, NAN), injection_volume=volumes)
    assert found.curve == "power"
    np.testing.assert_allclose(found.concentration, 10)


def test_a_saved_calibration_knows_its_injection_volume():
    model = result(injection_volume=([10, 10, 10], "µL")).expand_dims("compound")
    new = xr.DataArray([[100.0]], {"sample": ["n"], "compound": ["x"]})
    new.coords["injection_volume"] = "sample", [0.02], {"units": "mL"}
    assert model.pr.predict(new).concentration.item() == pytest.approx(25)


def test_diluted_standards_pass_if_their_areas_follow_the_stated_amounts():
    assert result(dilution=[10, 2.5, 1]).concentration[-1] == pytest.approx(25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dilution": [1, 1, 0]}, "dilution must be a positive number .* 'c'"),
        ({"dilution": [10, 10, 10]}, "standards 'a', 'b' are diluted"),
        ({"dilution": [4, 1, 1], "stated": (40, 40, NAN)}, "standards 'a' are diluted"),
        ({"purity": ([0.99, 0.99, NAN], "%")}, "purity of 'a', 'b' is 0.99 %"),
        ({"injection_volume": [NAN, NAN, 5]}, "those of the standards are not known"),
        ({"injection_volume": [5, 10, NAN]}, "State the injection volume of 'c'"),
    ],
)
def test_a_preparation_that_could_mean_two_things_is_refused(options, message):
    with pytest.raises(specpr.DataError, match=message):
        result(**options)


def test_a_weight_without_a_volume_is_not_used_in_silence():
    with pytest.warns(UserWarning, match="needs a column 'volume'"):
        assert result(weight=[NAN, NAN, 3]).content[-1] == pytest.approx(25)
