"""netCDF files and exported tables."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr

import specpr
from specpr.core import axis, make_result
from tests.contract.case import cube, spectra
from tests.io import writers as w


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.nc"


def study():
    variables = {
        "concentration": (("sample", "compound"), [[1.5, np.nan], [3, 4]], {"units": "µM"}),
        "flags": (("compound", "sample"), np.array([["", "=1+1"], ["low", ""]])),
        "spectra": (("compound", "wavelength"), np.eye(2)),
        "profiles": (("sample", "compound", "time"), np.ones((2, 2, 3))),
    }
    coords = axis("sample", ["007", "@b"]) | axis("compound", ["x", "y"])
    return make_result("study", variables, coords).assign_coords(kind=("sample", ["qc", "blank"]))


def awkward():
    x = spectra().assign_coords({"my class": ("sample", pd.Categorical(list("abc") * 6))})
    x = x.assign_coords(age=("sample", np.arange(18), {"units": "days"}), flag=x.group > 2)
    return x.assign_attrs(scale_factor=10, ok=True, nothing=None, nested={"a": [1]}, names=["a"])


@pytest.mark.parametrize(
    "make",
    [
        cube,
        study,
        awkward,
        lambda: spectra().pr.autoscale(),
        lambda: spectra().rename(None),
        lambda: spectra().rename("a/b"),
        lambda: spectra().to_dataset(),
        lambda: spectra().origin,
    ],
)
@pytest.mark.parametrize("lazy", [False, True])
def test_the_same_object_comes_back(make, lazy, path):
    data = make()
    texts = {n: (c.dims, np.array(c.values, str)) for n, c in data.coords.items() if " " in n}
    expected = data.assign_coords(texts)
    (expected.chunk(sample=4) if lazy else data).pr.save(path)
    xr.testing.assert_identical(specpr.load(path), expected)
    xr.testing.assert_identical(specpr.load(path, chunks=5).compute(), expected)


@pytest.mark.parametrize("lazy", [False, True])
def test_plain_xarray_reads_the_file(path, lazy):
    (cube().chunk(sample=2) if lazy else cube()).pr.save(path)
    xr.testing.assert_equal(xr.load_dataarray(path), cube())
    stored = xr.load_dataset(path)
    assert (stored.specpr_version, stored.specpr_format) == (specpr.__version__, 2)
    assert all("long_name" in variable.attrs for variable in stored.variables.values())


def test_inherited_encoding_is_ignored(path):
    x = xr.DataArray([0.25], {"sample": ["longlabel"]})
    x.encoding, x["sample"].encoding = {"dtype": "int16"}, {"dtype": "S2"}
    x.pr.save(path)
    xr.testing.assert_identical(specpr.load(path), x)
    assert not specpr.load(path).encoding


def test_a_newer_format_is_refused(path):
    study().assign_attrs(specpr_format=99).to_netcdf(path)
    for call in (specpr.load, specpr.describe):
        with pytest.raises(specpr.FileError, match=r"data\.nc.*format 99.*Upgrade"):
            call(path)


@pytest.mark.parametrize("engine", ["netcdf4", "scipy"])
def test_a_cut_file_is_refused(path, engine):
    cube().to_netcdf(path, engine=engine)
    w.write(path, path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(specpr.FileError, match=r"data\.nc"):
        specpr.load(path)


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        (spectra, "missing/a.nc", "folder .*missing does not exist"),
        (spectra, ".", "it is a folder"),
        (lambda: cube().stack(cell=["time", "wavelength"]), "a.nc", "MultiIndex"),
        (lambda: spectra().rename(origin="a/b"), "a.nc", "Rename"),
        (lambda: 1j * spectra(), "a.nc", r"a\.nc: netCDF cannot hold"),
    ],
)
def test_what_cannot_be_saved_says_why(data, name, cause, tmp_path):
    with pytest.raises(specpr.SpecprError, match=cause):
        data().pr.save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("writer", [w.andi, w.agilent_uv, w.table, w.workbook])
def test_other_files_are_replaced_only_when_asked(writer, tmp_path):
    path = writer(tmp_path)
    before = path.read_bytes()
    for call in (specpr.save, specpr.export):
        with pytest.raises(specpr.FileError):
            call(study(), path)
    assert path.read_bytes() == before
    study().pr.save(path, overwrite=True)
    study().pr.save(path)
    assert specpr.load(path).specpr_kind == "study"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
@pytest.mark.parametrize(
    ("accident", "status"),
    [
        (
            "os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)",
            -getattr(signal, "SIGKILL", 0),
        ),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))", 7),
    ],
    ids=["kill", "full disk"],
)
def test_the_old_file_survives(accident, status, path):
    spectra().pr.save(path)
    code = (
        f"import os, resource, signal, sys, netCDF4, specpr, xarray\n{accident}\n"
        "try: xarray.DataArray([0.5] * 100_000).pr.save(sys.argv[1])\n"
        "except specpr.FileError: sys.exit(7)"
    )
    done = subprocess.run([sys.executable, "-c", code, path], cwd=Path(specpr.__file__).parents[1])
    assert done.returncode == status
    xr.testing.assert_identical(specpr.load(path), spectra())
    assert status < 0 or list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="Windows refuses to replace an open file")
def test_saving_over_an_open_file(path):
    spectra().pr.save(path)
    with xr.open_dataarray(path) as reader:
        cube().pr.save(path)
        xr.testing.assert_equal(reader.load(), spectra())
    lazy = specpr.load(path, chunks=2)
    (2 * lazy).pr.save(path)
    xr.testing.assert_equal(specpr.load(path), 2 * cube())
    with pytest.raises(specpr.FileError, match="replaced since"):
        lazy.compute()


def test_threads_save_and_load_at_once(path):
    def turn(number):
        (0 * spectra() + number).pr.save(path)
        return np.unique(specpr.load(path))

    with ThreadPoolExecutor(4) as pool:
        assert all(found.size == 1 for found in pool.map(turn, range(12)))


def test_a_dask_array_is_computed_once_and_written_in_batches(path, monkeypatch):
    monkeypatch.setattr("specpr.io.netcdf_writing.n_cores", lambda: 1)
    written = []

    def watch(block):
        written.append(sum(file.stat().st_size for file in path.parent.iterdir()))
        return block

    x = cube().chunk(sample=3)
    x.copy(data=x.data.map_blocks(watch, meta=np.empty((0, 0, 0)))).pr.save(path)
    assert len(written) == 3
    assert written[2] > written[0] + x.nbytes / 2


def test_reading_and_saving_on_a_cluster(tmp_path, path):
    from distributed import Client

    folders = [w.agilent_uv(tmp_path / day).parent for day in "abc"]
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(host="127.0.0.1", **options):
        specpr.read_runs(folders, chunks=1).pr.save(path)
        loaded = specpr.load(path, chunks=2).compute()
    xr.testing.assert_identical(loaded, specpr.read_runs(folders))


def test_describe_names_a_result_and_its_steps(path):
    study().pr.save(path)
    assert "concentration: sample × compound, in µM" in specpr.describe(path)
    spectra().pr.center().pr.save(path)
    assert "center()" in specpr.describe(path)


def test_a_study_exports_one_row_per_sample_and_compound(tmp_path):
    study().drop_vars("kind").pr.export(tmp_path / "a.csv")
    study().pr.export(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text(encoding="utf-8-sig").splitlines() == [
        "sample,compound,concentration [µM],flags,kind",
        "007,x,1.5,,qc",
        "007,y,,low,qc",
        "'@b,x,3.0,'=1+1,blank",
        "'@b,y,4.0,,blank",
    ]


def test_a_workbook_keeps_text_as_text(tmp_path):
    for _ in range(2):
        study().pr.export(tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book.sheetnames == ["sample by compound", "compound by wavelength"]
    sheet = book.worksheets[0]
    assert (sheet["D4"].value, sheet["D4"].data_type) == ("=1+1", "s")
    assert (sheet["A2"].value, sheet["C2"].value, sheet["C3"].value) == ("007", 1.5, None)


def test_variables_on_different_dimensions_share_one_long_table(tmp_path):
    x = spectra()
    xr.Dataset({"total": x.sum("wavelength"), "typical": x.mean("sample")}).pr.export(
        tmp_path / "a.tsv"
    )
    table = pd.read_csv(tmp_path / "a.tsv", sep="\t").groupby("variable")
    np.testing.assert_allclose(table.get_group("total")["value"], x.sum("wavelength"))
    np.testing.assert_allclose(table.get_group("typical")["wavelength [nm]"], x.wavelength)


def test_a_sheet_is_not_mistaken_for_an_export(tmp_path):
    sheet = w.write(tmp_path / "sheet.csv", "sample,kind,x [mM]\n007,standard,1\n")
    with pytest.raises(specpr.FileError, match="overwrite=True"):
        study().pr.export(sheet)
