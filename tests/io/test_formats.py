"""Each instrument format, on small simulated files."""

import json
import struct
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import specpr
from specpr.io import source
from specpr.io.dates import iso_time
from tests.io import writers as w

CUBES = [w.agilent_uv, w.chemstation_csv, w.openlab, w.masshunter, w.shimadzu, w.empower]
TRACES = [w.agilent_ch, w.andi, w.chromeleon]
SPECTRA = [w.jcamp, w.cary, w.ocean, w.jasco]
ALL = [*CUBES, *TRACES, *SPECTRA, w.masslynx, w.table, w.workbook]


@pytest.mark.parametrize("writer", [*CUBES, *TRACES])
def test_runs_come_in_minutes_and_mau(writer, tmp_path):
    x = specpr.read(writer(tmp_path))
    np.testing.assert_allclose(x, w.CUBE if writer in CUBES else w.TRACE, atol=1e-9)
    np.testing.assert_allclose(x.time, w.TIME, atol=1e-9)
    assert (x.name, x.units, x.time.units) == ("absorbance", "mAU", "min")
    if writer in CUBES:
        np.testing.assert_array_equal(x.wavelength, w.WAVELENGTH)
    if writer is not w.chemstation_csv:
        assert (x.sample_name, x.acquired[:19]) == ("mix", "2022-01-26T19:49:32")


def test_a_unit_that_nothing_settles_is_left_out(tmp_path):
    x = specpr.read(w.masslynx(tmp_path).parent)
    np.testing.assert_array_equal(x, 8 * w.CUBE)
    np.testing.assert_array_equal(x.wavelength, w.WAVELENGTH)
    assert (x.sample_name, x.acquired) == ("mix", "2022-01-26T19:49:32")
    for writer in (w.masslynx, w.ocean, w.table):
        assert "units" not in specpr.read(writer(tmp_path)).attrs


@pytest.mark.parametrize("writer", SPECTRA)
def test_a_falling_axis_is_turned_with_its_values(writer, tmp_path):
    x = specpr.read(writer(tmp_path))
    np.testing.assert_allclose(x.sel(wavelength=w.X), w.TRACE)
    assert x.sel(wavelength=slice(380, 389)).size == 10


@pytest.mark.parametrize(
    "writer", [w.agilent_uv, w.openlab, w.andi, w.shimadzu, w.empower, *SPECTRA]
)
def test_content_decides_the_format(writer, tmp_path):
    path = writer(tmp_path)
    renamed = specpr.read(w.write(tmp_path / "other/renamed.dx", path.read_bytes()))
    assert renamed.equals(specpr.read(path))
    assert renamed.format == specpr.read(path).format


def test_the_diode_array_is_the_default_among_signals(tmp_path):
    w.agilent_ch(tmp_path)
    folder = w.agilent_uv(tmp_path).parent
    assert specpr.signals(folder) == ["DAD1.UV", "DAD1A.ch"]
    assert specpr.read(folder).ndim == 2
    assert specpr.read(folder, "dad1a").wavelength == 230
    assert specpr.signals(w.openlab(tmp_path)) == ["DAD1I", "DAD1A"]
    with pytest.raises(specpr.FileError, match=r"no signal 'DAD1Z'.*'DAD1\.UV', 'DAD1A\.ch'"):
        specpr.read(folder, "DAD1Z")


def test_half_a_channel_is_not_stretched_over_the_run(tmp_path):
    path = w.openlab_ch(tmp_path)
    np.testing.assert_allclose(specpr.read(path).sel(time=w.TIME, method="nearest"), w.TRACE)
    with pytest.raises(specpr.FileError, match=r"DAD1A\.ch.*cut"):
        specpr.read(w.write(path, path.read_bytes()[:-1200]))


def test_the_decimal_mark_can_be_given_for_an_instrument_too(tmp_path):
    path = w.write(tmp_path / "a.txt", ">>>>>Begin<<<<<\n400,125\t1,500\n401,125\t2,500\n")
    with pytest.raises(specpr.FileError, match="decimal="):
        specpr.read(path)
    assert specpr.read(path, decimal=",").values.tolist() == [1.5, 2.5]


def test_a_multiplier_is_applied(tmp_path):
    x = specpr.read(w.shimadzu(tmp_path), "LC Chromatogram(Detector A-Ch1)")
    assert (x.values.tolist(), x.units) == ([2, 3], "mV")


def test_a_micro_sign_in_cp1252_is_kept(tmp_path):
    assert json.loads(specpr.read(w.empower(tmp_path)).metadata)["Volume (µL)"] == "5"


def test_chromeleon_with_grouped_digits_and_wavelengths(tmp_path):
    head = "Injection Information:\nSignal Unit\tmAU\n\nRaw Data:\nTime (min)\tStep (s)\t"
    trace = head + "Value (mAU)\n0.000\tn.a.\t1,234.5\t\n0.010\t0.6\t2.5\t\n"
    assert specpr.read(w.write(tmp_path / "a.txt", trace)).values.tolist() == [1234.5, 2.5]
    cube = head + "220.0\t230.0\n0.00\tn.a.\t1\t2\n0.01\t0.6\t3\t4\n"
    assert specpr.read(w.write(tmp_path / "b.txt", cube)).sel(wavelength=230)[1] == 4


def test_cary_samples_are_stacked_only_if_alike(tmp_path):
    text = "a,,b,,\nWavelength (nm),Abs,Wavelength (nm),{},\n300,1,300,4,\n299,2,299,5,\n"
    both = specpr.read(w.write(tmp_path / "alike.csv", text.format("Abs")))
    assert both.sel(sample="b").values.tolist() == [5, 4]
    path = w.write(tmp_path / "unlike.csv", text.format("%T"))
    with pytest.warns(UserWarning, match="only the first"):
        assert specpr.read(path).sample_name == "a"
    assert (specpr.read(path, "b").name, specpr.read(path, "b").units) == ("transmittance", "%")


@pytest.mark.parametrize(
    ("table", "values"),
    [
        ("1AJS2\n13A3", range(1, 14)),
        ("1 5 ? 7", [5, np.nan, 7]),
        ("1+10-20+30", [10, -20, 30]),
        ("1 1.5E2 2e-1", [150, 0.2]),
        ("1E2e3", [52, -53]),
        ("1A0U@b $$ comment", [10, 10, 10, 0, -2]),
    ],
)
def test_jcamp_encodings(table, values, tmp_path):
    path = w.write(tmp_path / "a.jdx", w.jcamp_block(table, len(values)) + "\x1a")
    np.testing.assert_array_equal(specpr.read(path), values)


@given(st.lists(st.integers(-(10**6), 10**6), min_size=2, max_size=30))
def test_jcamp_differences_decode_to_what_was_encoded(tmp_path_factory, values):
    def spell(number, positive, negative):
        digits = str(abs(number))
        return (negative if number < 0 else positive)[int(digits[0])] + digits[1:]

    lines = [
        f"{start + 1} {spell(values[start], '@ABCDEFGHI', '@abcdefghi')}"
        + "".join(spell(d, "%JKLMNOPQR", "%jklmnopqr") for d in np.diff(values[start : start + 6]))
        for start in range(0, len(values), 5)
    ]
    path = tmp_path_factory.mktemp("jcamp") / "a.jdx"
    assert (
        specpr.read(w.write(path, w.jcamp_block("\n".join(lines), len(values)))).values.tolist()
        == values
    )


def test_a_jcamp_link_gives_the_absorbance(tmp_path):
    blocks = w.jcamp_block("1 9 9", 2, "VARIANCE") + w.jcamp_block("1 1 2", 2)
    path = w.write(tmp_path / "a.jdx", f"##TITLE= both\n##BLOCKS= 2\n{blocks}##END=\n")
    assert specpr.read(path).values.tolist() == [1, 2]
    assert specpr.read(path, specpr.signals(path)[1]).values.tolist() == [9, 9]


@pytest.mark.parametrize(
    ("table", "count", "cause"),
    [
        ("1AJJ\n3DJJ", 5, "check value"),
        ("1 1 2 3", 4, "declares 4 points but holds 3"),
        ("1As99999999999", 5, "more points than it declares"),
        ("1As99999999999", 10**12, "limit is 20,000,000"),
    ],
)
def test_bad_jcamp_is_refused(table, count, cause, tmp_path):
    with pytest.raises(specpr.FileError, match=cause):
        specpr.read(w.write(tmp_path / "a.jdx", w.jcamp_block(table, count)))


@pytest.mark.parametrize("writer", [each for each in ALL if each is not w.table])
@pytest.mark.filterwarnings("ignore:Cannot parse")
@pytest.mark.parametrize("lost", [0.5, 0.02])
def test_a_cut_file_is_refused_by_name(writer, lost, tmp_path):
    path = writer(tmp_path)
    data = path.read_bytes().partition(b"\r\nmix,\r\n")[0]  # without the log of a Cary
    start = {w.agilent_uv: 4096, w.agilent_ch: 6144}.get(writer, 0)
    kept = len(data) - int(lost * (len(data) - start)) - 1
    while writer in (w.empower, w.chemstation_csv, w.cary) and set(data[kept - 4 : kept + 4]) & {
        10,
        13,
    }:
        kept -= 2  # these state no count, so a cut at the end of a line cannot be noticed
    with pytest.raises(specpr.FileError, match=path.name):
        specpr.read(w.write(path, data[:kept]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("writer", ALL)
def test_damage_gives_data_or_our_error(writer, tmp_path):
    path = writer(tmp_path)
    data = path.read_bytes()
    places = st.integers(0, len(data) - 1)

    @settings(max_examples=30)
    @given(st.just(len(data)) | places, st.dictionaries(places, st.integers(0, 255), max_size=6))
    def attempt(length, changes):
        w.write(path, bytes(changes.get(n, byte) for n, byte in enumerate(data[:length])))
        try:
            x = specpr.read(path)
        except specpr.FileError as error:
            assert path.name in str(error)
        else:
            assert x.size and not np.isinf(x).any()

    attempt()


@pytest.mark.parametrize("content", [b"%PDF-1.7\n\0\1\2\xff" * 9, b"Dear colleague\nThanks\n", b""])
def test_a_foreign_file_names_itself_and_the_formats(content, tmp_path):
    with pytest.raises(specpr.FileError, match=r"letter\.txt.*JCAMP-DX"):
        specpr.read(w.write(tmp_path / "letter.txt", content))


def test_limits_are_checked_before_reading(tmp_path, monkeypatch):
    data = bytearray(w.uv_bytes())
    struct.pack_into(">I", data, 278, 2**31)
    with pytest.raises(specpr.FileError, match="limit is 250,000,000"):
        specpr.read(w.write(tmp_path / "a.uv", bytes(data)))
    monkeypatch.setattr(source, "MOST_BYTES", 50_000)
    with zipfile.ZipFile(w.openlab(tmp_path), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(100_000))
    with pytest.raises(specpr.FileError, match=r"unpacks to.*limit"):
        specpr.read(tmp_path / "mix.dx")
    with pytest.raises(specpr.FileError, match=r"takes.*limit"):
        specpr.read(w.write(tmp_path / "big.csv", "1,2\n" * 20_000))


@pytest.mark.parametrize(
    ("text", "others", "expected"),
    [
        ("02/08/2023 17:08:21", "", ""),
        ("02/08/2023 17:08:21", "21/08/2024", "2023-08-02T17:08:21"),
        ("02/08/2023 12:08:21 AM", "08/21/2024", "2023-02-08T00:08:21"),
        ("2023/8/2 5:08 pm", "", "2023-08-02T17:08:00"),
        ("31-Feb-22, 10:00:00", "", ""),
    ],
)
def test_an_ambiguous_date_is_not_guessed(text, others, expected):
    assert iso_time(text, others) == expected


def test_describe_lists_what_a_file_holds(tmp_path):
    text = specpr.describe(w.openlab(tmp_path))
    for fact in ("OpenLab", "mix", "DAD1A", "in mAU", "3 values from 220 to 240 nm"):
        assert fact in text
