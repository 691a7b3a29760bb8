"""The binary formats, on simulated files, and the scales that files state."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import specpr
from specpr.cli import main
from tests.io import binary_writers as b
from tests.io import writers as w


@pytest.mark.parametrize("writer", [b.lcd, b.lcd_cube, b.gc_81, b.gc_181, w.openlab_uv])
def test_runs_come_in_minutes_and_mau(writer, tmp_path):
    x = specpr.read(writer(tmp_path))
    np.testing.assert_allclose(x, w.CUBE if writer in (b.lcd_cube, w.openlab_uv) else w.TRACE)
    np.testing.assert_allclose(x.time, w.TIME)
    assert (x.units, x.sample_name) == ("mAU", "mix")


@pytest.mark.parametrize(
    ("writer", "dim"),
    [
        (b.opus, "wavenumber"),
        (b.omnic, "wavenumber"),
        (b.galactic, "wavelength"),
        (b.galactic_old, "wavelength"),
        (b.uvprobe, "wavelength"),
    ],
)
def test_spectra_keep_their_axis_whatever_the_file_is_called(writer, dim, tmp_path):
    x = specpr.read(writer(tmp_path).rename(tmp_path / "renamed.txt"))
    np.testing.assert_array_equal(x.sel({dim: w.X}), w.TRACE)
    assert (x.name, x.units, x[dim][0]) == ("absorbance", "AU", 371)


@given(st.lists(st.integers(-(2**40), 2**40) | st.integers(-40, 40), min_size=2, max_size=9))
def test_any_whole_numbers_are_unpacked(tmp_path_factory, numbers):
    # 0x7FFF announces an absolute value, but may also be a part of one.
    counts = np.resize([*numbers, 0x7FFF7FFF, 5, 7], 600)
    folder = tmp_path_factory.mktemp("packed")
    x = specpr.read(w.write(folder / "a.lcd", b.lcd_bytes(counts)))
    np.testing.assert_array_equal(8 * x[1:], counts)
    x = specpr.read(w.write(folder / "a.ch", b.gc_bytes(counts)))
    np.testing.assert_array_equal(8 * (x - 1), counts)


def test_absolute_points_close_with_a_zero_that_is_no_point(tmp_path):
    path = w.write(tmp_path / "a.ch", b.gc_bytes([800, 1600, 800]) + b"\0\0")
    assert specpr.read(path).values.tolist() == [101, 201, 101]


@pytest.mark.parametrize("name", ["Detector B", "254", "254 nm", "b-ch1", 254])
def test_any_part_that_names_one_signal(name, tmp_path):
    x = specpr.read(b.lcd_cube(tmp_path), name)
    np.testing.assert_allclose(x, 2 * w.TRACE)
    assert (x.wavelength, x.acquired) == (254, "2022-01-26T19:49:32+00:00")


@pytest.mark.parametrize(
    ("name", "cause"), [("Ch1", "fits the signals .*A-Ch1.*B-Ch1"), ("25", "no signal '25'")]
)
def test_a_part_that_names_no_one_signal(name, cause, tmp_path):
    with pytest.raises(specpr.FileError, match=cause):
        specpr.read(b.lcd(tmp_path), name)


def test_a_cube_that_its_maximum_plot_does_not_confirm_is_not_read(tmp_path):
    cube = 1000 * w.CUBE
    path = w.write(tmp_path / "a.lcd", b.lcd_bytes(w.TRACE * 8, cube, cube.max(axis=1) + 1))
    with pytest.raises(specpr.FileError, match=r"a\.lcd.*export the run as ASCII with 'PDA 3D'"):
        specpr.read(path)
    assert specpr.read(path, "Detector A").dims == ("time",)


def test_opus_gives_its_latest_result(tmp_path):
    assert specpr.signals(path := b.opus(tmp_path)) == ["a", "a (2)", "sm"]
    assert specpr.read(path, "a_2").equals(specpr.read(path) + 2)
    assert "units" not in specpr.read(path, "sm").attrs
    assert specpr.read(path).acquired == "2022-01-02T19:49:32"


@pytest.mark.parametrize(
    "options", [{}, {"form": "<i2"}, {"form": "<f4", "listed": True}, {"old": True}]
)
def test_several_galactic_spectra_each_take_their_exponent(options, tmp_path):
    x = specpr.read(w.write(tmp_path / "a.spc", b.galactic_bytes(w.CUBE.T, **options)))
    np.testing.assert_array_equal(x.sel(sample=[1, 2, 3], wavelength=w.X), w.CUBE.T)


def test_transmittance_in_per_cent(tmp_path):
    for data in (b.uvprobe_bytes(w.X, w.TRACE, b"Transmittance"), b.omnic_bytes(w.TRACE, 16)):
        x = specpr.read(w.write(tmp_path / "a", data))
        assert (x.name, x.units) == ("transmittance", "%")


@pytest.mark.parametrize(
    ("unit", "step", "delay"),
    [("time in seconds", 0.6, 0), ("Time-Sec", 0.6, -9999), ("Minutes", 0.01, 9.97e36)],
)
def test_andi_times(unit, step, delay, tmp_path):
    np.testing.assert_allclose(specpr.read(w.andi(tmp_path, unit, step, delay)).time, w.TIME)


def test_andi_without_a_step_is_refused(tmp_path):
    with pytest.raises(specpr.FileError, match="no sampling interval"):
        specpr.read(w.andi(tmp_path, step=-9999))


@pytest.mark.parametrize(
    ("section", "factor", "value", "expected"),
    [
        ("PDA Multi Chromatogram(Ch1)", 1, 12, 0.012),
        ("PDA Multi Chromatogram(Ch1)", 0.001, 12, 0.012),
        ("PDA Multi Chromatogram(Ch1)", 1, 12.5, 12.5),
        ("LC Chromatogram(Detector A-Ch1)", 1, 12, 12),
    ],
)
def test_whole_numbers_from_the_diode_array_are_micro(section, factor, value, expected, tmp_path):
    text = (
        f"[Header]\nApplication Name,LabSolutions\n\n[{section}]\n# of Points,2\n"
        f"Intensity Units,mAU\nIntensity Multiplier,{factor}\nR.Time (min),I\n0,0\n0.1,{value}\n"
    )
    assert specpr.read(w.write(tmp_path / "a.txt", text))[1] == pytest.approx(expected)


def test_a_folder_of_lcd_files_is_analysed(tmp_path):
    rng, time = np.random.default_rng(0), np.arange(400) / 100
    for name, amount in {"s1": 1, "s2": 2, "s4": 4, "tea": 3}.items():
        peak = 4000 * amount * np.exp(-0.5 * ((time - 2) / 0.04) ** 2)
        w.write(tmp_path / f"runs/{name}.lcd", b.lcd_bytes((peak + rng.normal(0, 2, 400)).round()))
    w.write(tmp_path / "runs/method.lcm", b.compound_file({"Method": b"isocratic"}))
    sheet = w.write(tmp_path / "s.csv", "sample,kind,c mM\ns1,Cal,1\ns2,Cal,2\ns4,Cal,4\ntea,,\n")
    out = tmp_path / "study.nc"
    main(["analyze", f"{tmp_path}/runs", f"--sheet={sheet}", "--signal=254", f"--out={out}"])
    found = specpr.load(out).concentration.sel(sample="tea", compound="c")
    assert found == pytest.approx(3, rel=0.01)


def test_a_folder_of_opus_files_is_predicted(tmp_path):
    rng = np.random.default_rng(0)
    for folder, amounts in {"known": np.arange(1.0, 13), "new": [2.5, 7.5]}.items():
        for n, amount in enumerate(amounts):
            y = amount * w.TRACE / 1000 + rng.normal(0, 1e-4, 30)
            w.write(tmp_path / f"{folder}/s{n}.{n}", b.opus_bytes(y))
    known = specpr.read(tmp_path / "known").assign_coords(fat=("sample", np.arange(1.0, 13)))
    known.pr.pls("fat").pr.save(model := tmp_path / "model.nc")
    main(["predict", str(model), f"{tmp_path}/new", f"--out={tmp_path}/found.nc"])
    found = specpr.load(tmp_path / "found.nc").predicted.sel(sample=["s0", "s1"])
    np.testing.assert_allclose(found.squeeze(), [2.5, 7.5], 0.01)
    for name, damaged in {"s2.7": bytes(900), "s3.8": b.opus_bytes(y)[:600]}.items():
        w.write(tmp_path / "new" / name, damaged)
        with pytest.raises(specpr.FileError, match=name):
            specpr.read(tmp_path / "new")
