"""Tables as people save them."""

import numpy as np
import openpyxl
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import specpr
from specpr.io import source
from tests.io import writers as w

ROWS = [
    ["sample", "origin", "Cu [µg/g]", "Cl [µg/g]"],
    ["007", "north", "9.2", "1730"],
    ["NA", "south", "12.4", "930"],
    ["h3", "Zürich", "-0.125", "2750.5"],
]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
VARIANTS = {
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "quoted commas": "\n".join(
        ",".join(f'"{c}"' for c in r.split(";")) for r in SEMICOLONS.splitlines()
    ),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "mark": CLEAN.encode("utf-8-sig"),
    "bare CR": CLEAN.replace("\n", "\r"),
    "title": f"Hair, by ICP\nOperator,Ann\n\n{CLEAN}\nEnd of the report\n",
    "wide title": f"Title,Hair,by ICP,2024\n\n{CLEAN}",
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "capitals": CLEAN.replace("sample", "SAMPLE"),
    "Chinese": CLEAN.replace("sample", "样品名称"),
    "round brackets": CLEAN.replace("[", "(").replace("]", ")"),
    "row of units": CLEAN.replace(" [µg/g]", "").replace("Cl\n", "Cl\n,,µg/g,µg/g\n"),
    "thousands": CLEAN.replace("1730", '"1,730"').replace("2750", '"2,750').replace("0.5", '0.5"'),
    "European thousands": SEMICOLONS.replace("1730", "1.730").replace("2750", "2.750"),
    "minus sign": CLEAN.replace("-", "−"),
    "total": CLEAN + "Total,,21.475,5410.5\n",
    "in columns": "".join(",".join(column) + "\n" for column in zip(*ROWS, strict=True)),
}


@pytest.fixture
def read(tmp_path):
    return lambda text, **options: specpr.read(w.write(tmp_path / "t.csv", text), **options)


def test_the_clean_table(read):
    x = read(CLEAN)
    assert x.values.tolist() == [[9.2, 1730], [12.4, 930], [-0.125, 2750.5]]
    assert x.sample.values.tolist() == ["007", "NA", "h3"]
    assert (x.feature.values.tolist(), x.units, x.origin[2]) == (["Cu", "Cl"], "µg/g", "Zürich")


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_clean_result(name, read):
    found = read(VARIANTS[name])
    xr.testing.assert_equal(found, read(CLEAN))
    assert found.units == "µg/g"


def test_a_workbook_gives_the_clean_result(read, tmp_path):
    cells = [["Hair"], [], ROWS[0], *([*row[:2], *map(float, row[2:])] for row in ROWS[1:])]
    book = openpyxl.load_workbook(path := w.workbook(tmp_path, cells))
    book.active["A4"], book.active["A4"].number_format = 7, "000"
    book.create_sheet("Cover", 0).append(["Read", "me"])
    book.save(path)
    xr.testing.assert_equal(specpr.read(path), read(CLEAN))
    assert specpr.signals(path) == ["Sheet", "Cover"]


def test_a_formula_with_no_result_is_not_an_empty_cell(tmp_path):
    with pytest.raises(specpr.FileError, match="B3 has no stored result"):
        specpr.read(w.workbook(tmp_path, [["sample", "x"], ["a", 1], ["b", "=B2*2"]]))


@pytest.mark.parametrize("cell", ["n.d.", "<0.1", "#DIV/0!", "12 mg", "inf"])
def test_text_among_numbers_is_refused_until_it_is_settled(cell, read):
    text = CLEAN.replace("12.4", cell)
    with pytest.raises(specpr.FileError, match=r"line 3, cell 3.*missing=.*labels="):
        read(text)
    assert np.isnan(read(text, missing=cell)[1, 0])
    assert read(text, labels="Cu").Cu[1] == cell


@pytest.mark.parametrize(
    ("text", "argument", "settled", "expected"),
    [
        ("sample\tx\na\t1,234\nb\t2,345\n", "decimal=", {"decimal": ","}, [[1.234], [2.345]]),
        (
            "sample;x;y\na;1.234;0,5\nb;2.345;1\n",
            "decimal=",
            {"decimal": ","},
            [[1234, 0.5], [2345, 1]],
        ),
        ("sample,1,2\nCu,3,4\nMn,5,6\n", "samples=", {"samples": "columns"}, [[3, 5], [4, 6]]),
        ("sample,a\n220,3\n230,4\n240,5\n", "samples=", {"samples": "rows"}, [[3], [4], [5]]),
        ("a,1.5,7,2\nb,3,4,5\n", "axis=", {"axis": "feature"}, [[3, 5, 4]]),
    ],
)
def test_an_ambiguous_table_names_the_argument(text, argument, settled, expected, read):
    with pytest.raises(specpr.FileError, match=argument):
        read(text)
    assert read(text, **settled).values.tolist() == expected


@pytest.mark.parametrize(
    ("text", "dims", "last_axis"),
    [
        ("compound,230,220\na,1,2\n", ("compound", "wavelength"), [220, 230]),
        ("Name,220 nm,230 nm\na,1,2\n", ("sample", "wavelength"), [220, 230]),
        ("sample,1200,1300\na,1,2\n", ("sample", "feature"), [1200, 1300]),
        ("波长（nm）,a,b\n220,1,2\n230,3,4\n", ("sample", "wavelength"), [220, 230]),
        ("Wavenumber,a,b\n900,1,2\n800,3,4\n", ("sample", "wavenumber"), [800, 900]),
        ("Time (s),220,230\n0,1,2\n30,3,4\n", ("time", "wavelength"), [220, 230]),
        ("wavelength,0.5,1.0\n220,1,2\n230,3,4\n", ("time", "wavelength"), [220, 230]),
        ("Time (s),Signal (AU)\n0,1\n30,3\n", ("time",), [0, 0.5]),
        ("340 0.1\n340.5 0.2\n", ("wavelength",), [340, 340.5]),
        ('"u","v"\n"a",1,2\n"b",3,4\n', ("sample", "feature"), ["u", "v"]),
        ("element,a,b\nCu,1,2\nMn,3,4\n", ("sample", "feature"), ["Cu", "Mn"]),
        ("sample,Cr(VI),Fe (%)\na,1,2\n", ("sample", "feature"), ["Cr(VI)", "Fe"]),
        (
            ",nm,a,b\n" + "".join(f"{n},{220 + n},1,2\n" for n in range(5)),
            ("sample", "wavelength"),
            range(220, 225),
        ),
    ],
)
def test_headings_decide_the_dimensions(text, dims, last_axis, read):
    x = read(text)
    assert (x.dims, x[dims[-1]].values.tolist()) == (dims, list(last_axis))


def test_absorbance_is_converted_only_from_a_stated_unit(read):
    assert read("time,Signal (AU)\n0,1\n1,2\n").values.tolist() == [1000, 2000]
    assert read("time,a [AU],b [AU]\n0,1,3\n1,2,4\n").sel(sample="b")[0] == 3000
    for text in ("time,Absorbance\n0,1\n1,2\n", "nm,Absorbance\n220,1\n230,2\n"):
        assert (read(text).values.tolist(), read(text).attrs.get("units")) == ([1, 2], None)


def test_rows_of_labels_above_spectra_become_coordinates(read):
    x = read("Oil no.:,1,1,2\nWavenumbers,Crete,Crete,Spain\n800,1,2,3\n802,4,5,6\n")
    assert (x.Oil_no.values.tolist(), x.label[2], x[2, 1]) == ([1, 1, 2], "Spain", 6)


def test_labels_never_clash_with_dimensions(read):
    x = read("sample,time,my class,group,220,230,240,250\na,3,x,1,1,2,3,4\nb,4,y,2,3,4,5,6\n")
    assert set(x.coords) == {"sample", "time_label", "my_class", "group", "wavelength"}
    assert x.my_class.long_name == "my class"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN[:-9], "line 4 has 3 cells"),
        (CLEAN.replace("9.2", "9,2"), "line 2 has 5 cells"),
        (CLEAN.replace("Cl", "Cu"), "more than once"),
        (CLEAN.replace("south", '"south'), "line 3 is never closed"),
        ("time,220,230\n0,1,2\n0.2,1,2\n0.1,1,2\n", "stop rising after 0.2"),
    ],
)
def test_a_broken_table_is_refused_by_line(text, cause, read):
    with pytest.raises(specpr.FileError, match=cause):
        read(text)


@given(
    st.lists(st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=3), min_size=1, max_size=6),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), ("|", ".")]),
    st.sampled_from(["{:.12e}", "{:.5f}", "{:,.5f}"]),
)
def test_numbers_survive_any_spelling(tmp_path_factory, values, marks, form):
    separator, decimal = marks
    swap = str.maketrans(".,", ",." if decimal == "," else ".,")
    rows = [
        [f"r{n}", *(form.format(v).translate(swap) for v in row)] for n, row in enumerate(values)
    ]
    quoted = [[f'"{c}"' if separator in c else c for c in row] for row in [list("nabc"), *rows]]
    path = w.write(tmp_path_factory.mktemp("t") / "t.txt", "\n".join(map(separator.join, quoted)))
    np.testing.assert_allclose(specpr.read(path), values, 1e-11, 1e-5)


@pytest.mark.parametrize(
    "heading", ["Nr", "#", "vial", "Unnamed: 0", "Inj. No.", "序号", "Lfd. Nr"]
)
@pytest.mark.parametrize("place", [0, 2])
def test_a_column_of_row_numbers_is_a_label(heading, place, read):
    rows = [["Cu", "class", "Mn"], [1.5, "a", 3], [2.5, "b", 4], [0.5, "b", 2]]
    for row, number in zip(rows, [heading, 11, 12, 15], strict=True):
        row.insert(place, number)
    x = read("".join(",".join(map(str, row)) + "\n" for row in rows))
    assert x.feature.values.tolist() == ["Cu", "Mn"]
    assert [11, 12, 15] in [coord.values.tolist() for coord in x.coords.values()]


def test_the_numbers_of_selected_rows_are_no_axis(read):
    x = read(",Cu,Mn\n0,1,2\n1,3,4\n2,5,6\n7,7,8\n")
    assert (x.feature.values.tolist(), x.sample.values.tolist()) == (["Cu", "Mn"], [0, 1, 2, 7])


def test_a_count_is_a_label_under_any_heading_unlike_a_measured_number(read):
    rows = (f"{n},{n % 3 + 8},{n + 40},{n / 7}\n" for n in range(1, 9))
    x = read("X,carbon number,Tree no,Cu\n" + "".join(rows))
    assert x.feature.values.tolist() == ["carbon number", "Cu"]


@pytest.mark.parametrize("text", ["Nr,nm,a,b", "nm,Nr,a,b"])
def test_row_numbers_beside_an_axis_are_no_spectrum(text, read):
    cells = [{"Nr": n, "nm": 220 + 2 * n, "a": 1, "b": 2} for n in range(6)]
    x = read("\n".join([text, *(",".join(str(c[k]) for k in text.split(",")) for c in cells)]))
    assert x.sample.values.tolist() == ["a", "b"]


@given(
    st.lists(st.sampled_from(["1,2", "芦", "\r", "\n", "\r\n"]), max_size=20),
    st.sampled_from(["utf-8-sig", "utf-16", "gbk"]),
    st.integers(2, 7),
)
def test_lines_do_not_depend_on_where_blocks_end(tmp_path_factory, pieces, encoding, size):
    path = w.write(tmp_path_factory.mktemp("t") / "t.txt", text := "".join(pieces), encoding)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "_BLOCK", size)
        assert source.InputFile(path, encoding).lines() == text.splitlines()


def test_a_folder_of_spectra(tmp_path):
    w.jcamp(tmp_path).rename(tmp_path / "b10.jdx")
    w.jasco(tmp_path).rename(tmp_path / "b9.txt")
    w.write(tmp_path / "notes.txt", "Measured on Monday")
    x = specpr.read(tmp_path)
    assert (x.dims, x.sample.values.tolist()) == (("sample", "wavelength"), ["b9", "b10"])
    np.testing.assert_allclose(x.sel(wavelength=w.X), [w.TRACE, w.TRACE])
    assert specpr.read(tmp_path, library=True).dims == ("compound", "wavelength")
    w.write(tmp_path / "c.jdx", w.jcamp_block("380 1 2 3", 3, first=380, last=390))
    with pytest.raises(specpr.FileError, match=r"c\.jdx.*380 to 390.*wavelength="):
        specpr.read(tmp_path)
    assert specpr.read(tmp_path, wavelength=(380, 390)).sel(sample="c", wavelength=385) == 2
