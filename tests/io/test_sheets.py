"""Sample sheets as people type them."""

import numpy as np
import pytest

import specpr
from tests.io import writers as w

NAMES = ["a", "b", "c", "d", "e"]
KINDS = ["blank", "standard", "standard", "sample", "sample"]
AMOUNTS = ["", "1", "2", "", ""]
READ = [np.nan, 1, 2, np.nan, np.nan]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name in NAMES:
        w.write(folder / f"{name}.csv", "time,220,230\n0,1,2\n0.1,3,4\n0.2,1,2\n")
    return folder


@pytest.fixture
def read(folder, tmp_path):
    def with_columns(columns, kinds=KINDS, saved_as="utf-8", **options):
        table = {"sample": NAMES, "kind": kinds} | columns
        lines = [table, *zip(*table.values(), strict=True)]
        text = "".join(",".join(map(str, line)) + "\n" for line in lines)
        return specpr.read_runs(folder, w.write(tmp_path / "sheet.csv", text, saved_as), **options)

    return with_columns


def compounds(runs):
    return [c.attrs["compound"] for c in runs.coords.values() if "compound" in c.attrs]


@pytest.mark.parametrize(
    ("blank", "standard"),
    [
        ("BLK", "Calibration"),
        ("Solvent blank", "Cal"),
        ("Blank 1", "STD 1"),
        ("blank_02", "Std.3"),
        ("Calibration blank", "1:Standard"),
        ("Mobile phase blank", "Calibration standard (level 2)"),
        ("Double Blank", "Inject Standards"),
        ("Blindwert", "ba standard 0.5 mg/L"),
        ("溶剂空白", "对照品溶液"),
    ],
)
def test_kinds_in_other_words(blank, standard, read):
    runs = read({"ba [mM]": AMOUNTS}, [blank, standard, standard, "Unknown", "QC low"])
    assert runs.kind.values.tolist() == ["blank", "standard", "standard", "unknown", "qc low"]
    assert compounds(runs) == ["ba"]


@pytest.mark.parametrize(
    "word",
    ["Ref", "S", "Solvent", "check standard", "spiked blank", "Standard addition", "standrad", "B"],
)
def test_a_kind_that_could_mean_either_is_refused_by_name(word, read):
    with pytest.raises(specpr.FileError, match=f"line 5, the kind '{word}'"):
        read({"ba [mM]": AMOUNTS}, [*KINDS[:3], word, "sample"])


def test_amounts_under_a_kind_that_says_nothing_are_refused(read):
    with pytest.raises(specpr.FileError, match="line 3, the kind 'Eichung'"):
        read({"ba [mM]": AMOUNTS}, ["blank", "Eichung", "Eichung", "tea", "tea"])
    with pytest.raises(specpr.FileError, match="line 4, the kind is missing"):
        read({"ba": AMOUNTS}, ["blank", "standard", "", "sample", "sample"])
    with pytest.raises(specpr.FileError, match="line 3, the kind is missing"):
        read({"ba [mM]": AMOUNTS}, [""] * 5)


@pytest.mark.parametrize("kinds", [["black", "green", "green", "white", ""], list("AABBC")])
def test_classes_are_samples(kinds, read):
    runs = read({"dose [mM]": [1, 2, 3, 4, 5]}, kinds)
    assert runs.kind.values.tolist() == [kind.lower() or "sample" for kind in kinds]
    assert not compounds(runs)


@pytest.mark.parametrize(
    ("heading", "cells", "unit"),
    [
        ("ba mM", AMOUNTS, "mM"),
        ("ba_mg_L", AMOUNTS, "mg/L"),
        ("ba in µg/mL", AMOUNTS, "µg/mL"),
        ("ba / mg L-1", AMOUNTS, "mg L-1"),
        ("ba %", AMOUNTS, "%"),
        ("ba", ["", 1, 2, 0, "0.0"], None),
        ("ba [mM]", ["-", 1, 2, 0, "?"], "mM"),
        ("ba", ["", "1 ug/ml", "2µg/mL", "", ""], "ug/ml"),
    ],
)
def test_a_compound_however_it_is_headed(heading, cells, unit, read):
    runs = read({heading: cells})
    assert (compounds(runs), runs.ba.attrs.get("units")) == (["ba"], unit)
    np.testing.assert_array_equal(runs.ba, READ)


def test_words_of_other_columns_in_a_compounds_name(read):
    names = ["Ph-OH", "solvent yellow [mM]", "ethanol by volume [%]", "impurity h"]
    assert len(compounds(read(dict.fromkeys(names, AMOUNTS)))) == 4


def test_a_control_and_an_internal_standard_keep_their_amounts(read):
    columns = {"impurity M": ["", 1, 2, 1.5, ""], "tetralin mM": [5] * 5, "IS [%]": [1] * 5}
    runs = read(columns, [*KINDS[:3], "QC", "sample"])
    assert compounds(runs) == ["impurity M", "tetralin", "IS"]
    assert runs.impurity_M[3] == 1.5


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("MeCN [%]", [50] * 5),
        ("MeCN [%]", ["", 50, 50, 50, 50]),
        ("MeOH (% v/v)", [40, 40, 50, 50, 60]),
        ("buffer [mM]", [10] * 5),
        ("level", AMOUNTS),
        ("Cal Level", AMOUNTS),
        ("level [%]", ["", 80, 120, "", ""]),
        ("Vial", AMOUNTS),
        ("purity [%]", ["", 99.5, 99.5, "", ""]),
        ("ba purity [%]", ["", 99.5, 99.5, "", ""]),
        ("weight [mg]", ["", 10.2, 20.1, "", ""]),
        ("RT (min)", ["", 2.2, 2.2, "", ""]),
    ],
)
def test_what_is_no_compound(heading, cells, read):
    runs = read({"ba [mM]": AMOUNTS, heading: cells})
    assert compounds(runs) == ["ba"]
    assert heading in [coord.attrs["long_name"] for coord in runs.coords.values() if coord.attrs]


def test_standards_whose_amounts_read_as_a_label_are_pointed_out(read):
    with pytest.warns(UserWarning, match="If 'ba' is a compound"):
        read({"ba": [0, 1, 2, 3, 4]})


def test_a_column_of_names_beside_one_of_concentrations(read):
    columns = {"Compound": ["", "ba", "cl", "", ""], "Conc.": AMOUNTS}
    runs = read(columns | {"Unit": ["", "mM", "µM", "", ""]})
    assert (compounds(runs), runs.ba.units, runs.cl.units) == (["ba", "cl"], "mM", "µM")
    np.testing.assert_array_equal([runs.ba[1:3], runs.cl[1:3]], [[1, np.nan], [np.nan, 2]])


def test_two_units_in_one_column_are_refused(read):
    with pytest.raises(specpr.FileError, match="line 4, under 'ba', '2 µM' is not a number"):
        read({"ba": ["", "1 mM", "2 µM", "", ""]})


@pytest.mark.parametrize(
    ("heading", "name", "unit"),
    [
        ("Dilution", "dilution", None),
        ("Dil. Factor", "dilution", None),
        ("dilution (fold)", "dilution", None),
        ("稀释倍数", "dilution", None),
        ("injection volume [µL]", "injection_volume", "µL"),
        ("Inj. Vol. (ul)", "injection_volume", "ul"),
        ("inj_vol_uL", "injection_volume", "uL"),
        ("Injection (µL)", "injection_volume", "µL"),
        ("Sample Weight (g)", "weight", "g"),
        ("mass/mg", "weight", "mg"),
        ("weight g", "weight", "g"),
        ("Final volume [mL]", "volume", "mL"),
        ("volume", "volume", None),
        ("Purity%", "purity", "%"),
        ("potency (%)", "purity", "%"),
    ],
)
def test_the_preparation_has_fixed_names(heading, name, unit, read):
    runs = read({"ba [mM]": AMOUNTS, heading: ["-", 1, 2, "", ""]})
    assert (compounds(runs), runs[name].attrs.get("units")) == (["ba"], unit)
    assert runs[name].dtype == float
    np.testing.assert_array_equal(runs[name], READ)


def test_the_preparation_as_people_type_its_cells(read):
    runs = read(
        {
            "dilution": ["neat", "10x", "1:20", "1 in 50", "2.5-fold"],
            "purity": ["", "99.5%", "98 %", "", ""],
            "weight": ["", "", "", "25.1 mg", "24mg"],
        }
    )
    assert runs.dilution.values.tolist() == [1, 10, 20, 50, 2.5]
    assert (runs.purity[1], runs.purity.units) == (99.5, "%")
    assert (runs["weight"][4], runs["weight"].units) == (24, "mg")


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"dilution": [1, 1, 1, "twice", 1]}, "line 5, under 'dilution', 'twice'"),
        ({"weight": ["", "", "", "1 g", "24 mg"]}, "line 6, under 'weight', '24 mg'"),
        ({"weight": AMOUNTS, "mass [g]": AMOUNTS}, "both mean the weight"),
    ],
)
def test_a_preparation_that_cannot_be_used_is_refused(columns, cause, read):
    with pytest.raises(specpr.FileError, match=cause):
        read(columns)


@pytest.mark.parametrize(
    ("name", "unit", "saved_as"),
    [
        ("rutin", "μg/mL", "gbk"),
        ("芦丁", "mg/L", "gbk"),
        ("β-carotene", "mM", "gbk"),
        ("caféine", "µM", "cp1252"),
        ("Süßstoff", "mg/L", "cp1252"),
        ("カフェイン", "mg/L", "cp932"),
    ],
)
def test_a_few_letters_beyond_ascii(name, unit, saved_as, read):
    runs = read({f"{name} [{unit}]": AMOUNTS}, saved_as=saved_as)
    assert compounds(runs) == [name]
    assert unit in [coord.attrs.get("units") for coord in runs.coords.values()]


def test_the_encoding_can_be_given(read):
    columns = {"кофеин [mM]": AMOUNTS}
    for saved_as in ("cp1251", "utf-16"):  # a byte-order mark is surer still
        assert compounds(read(columns, saved_as=saved_as, encoding="cp1251")) == ["кофеин"]
    with pytest.raises(specpr.FileError, match=r"sheet\.csv.*not text in utf-8"):
        read(columns, saved_as="cp1251", encoding="utf-8")
    with pytest.raises(specpr.SpecprError, match="encoding must be"):
        read(columns, encoding="russian")
