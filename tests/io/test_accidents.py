"""Saving through Ctrl-C, threads, full disks and odd paths, and what may be replaced."""

import gc
import os
import subprocess
import sys
import textwrap
import weakref

import netCDF4
import numpy as np
import openpyxl
import psutil
import pytest
import xarray as xr

import specpr
from specpr.cli import main
from specpr.core.memory import total_memory
from tests.contract.case import cube, spectra
from tests.io import writers as w

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def in_own_process(code, folder):
    """Run `code` in `folder`. It must end by itself, and with nothing on standard error."""
    imports = "import os, signal, threading, time, numpy as np, specpr, xarray as xr\n"
    done = subprocess.run(
        [sys.executable, "-c", imports + textwrap.dedent(code)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(w.ROOT)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, "")


@posix
def test_ctrl_c_leaves_the_old_file_and_the_next_save_works(tmp_path):
    code = """
        from pathlib import Path
        signal.signal(signal.SIGINT, signal.default_int_handler)
        old = specpr.datasets.hair()
        large = xr.DataArray(np.ones((100, 1000, 250), "f4"), dims=["sample", "time", "x"])

        def press_once_it_writes():
            while not any(path.stat().st_blocks > 4000 for path in Path().glob(".*.tmp")):
                time.sleep(0.0005)
            os.kill(os.getpid(), signal.SIGINT)

        for data in (large, large.chunk(sample=5)) * 2:
            old.pr.save("a.nc")
            threading.Thread(target=press_once_it_writes, daemon=True).start()
            try:
                data.pr.save("a.nc")
            except KeyboardInterrupt:
                assert specpr.load("a.nc").identical(old)
            else:
                raise SystemExit("it was not interrupted")
        old.to_netcdf("b.nc")
    """
    in_own_process(code, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.nc", "b.nc"]


def test_lazy_copies_and_threads_do_not_crash(tmp_path):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        x = xr.DataArray(np.random.default_rng(0).random((40, 200, 50)), dims=["sample", "t", "w"])
        x.pr.save("a.nc")
        for _ in range(12):
            specpr.load("a.nc", chunks=2).to_netcdf("b.nc")
            assert xr.load_dataarray("b.nc").equals(x)

        def copy(number):
            specpr.load("a.nc", chunks=2).pr.save(f"{number}.nc")
            return specpr.load(f"{number}.nc").equals(x)

        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(copy, range(8)))
    """
    in_own_process(code, tmp_path)


@posix
def test_a_full_disk_gives_our_error_and_keeps_the_old_file(tmp_path):
    code = """
        import gc, resource
        small = specpr.datasets.serum()
        large = xr.DataArray(np.ones((9000, 2)), dims=small.dims, name=small.name)
        writes = {"a.xlsx": specpr.export, "a.csv": specpr.export, "a.nc": specpr.save}
        for name, write in writes.items():
            write(small, name)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        for name, write in writes.items():
            for data in (large, large.chunk(sample=1000)):
                try:
                    write(data, name)
                    raise SystemExit(f"{name} was written")
                except specpr.FileError as error:
                    assert f"Cannot write {name}" in str(error) and "holds" not in str(error)
                gc.collect()
                assert specpr.read(name).equals(small)
    """
    in_own_process(code, tmp_path)
    assert len(list(tmp_path.iterdir())) == 3


def test_a_name_that_starts_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spectra().pr.save("~x.nc")
    xr.testing.assert_identical(specpr.load("~x.nc"), spectra())
    assert specpr.read("~x.nc").equals(spectra())


@pytest.mark.parametrize("chunks", [None, 2])
def test_a_folder_that_the_netcdf_library_cannot_open(chunks, tmp_path, monkeypatch):
    class AsOnWindows:
        def __new__(cls, path, *arguments, real=netCDF4.Dataset, **options):
            if not str(path).isascii():
                raise PermissionError(13, "Permission denied")
            return real(path, *arguments, **options)

    (tmp_path / "张伟").mkdir()
    monkeypatch.setattr(netCDF4, "Dataset", AsOnWindows)
    model = cube().pr.autoscale().pr.pca(2)
    for data in (model, cube().chunk(sample=2) if chunks else cube()):
        data.pr.save(path := tmp_path / "张伟/数据.nc")
        xr.testing.assert_identical(specpr.load(path, chunks).compute(), data.compute())


def test_a_netcdf_file_with_the_users_own_work_is_not_replaced(tmp_path, capsys):
    spectra().to_netcdf(theirs := tmp_path / "theirs.nc")
    spectra().pr.save(added_to := tmp_path / "ours.nc")
    xr.Dataset({"extra": 1}).to_netcdf(added_to, mode="a")
    for path in (theirs, added_to):
        before, command = path.read_bytes(), ["convert", str(w.table(tmp_path)), f"--out={path}"]
        with pytest.raises(specpr.FileError, match="overwrite=True"):
            cube().pr.save(path)
        with pytest.raises(SystemExit):
            main(command)
        assert "--overwrite" in capsys.readouterr().err
        assert path.read_bytes() == before
        main([*command, "--overwrite"])
        assert specpr.load(path).sample.values.tolist() == ["mix"]


def test_an_export_that_was_added_to_is_not_replaced(tmp_path):
    x = specpr.datasets.hair()
    for path in (tmp_path / "r.xlsx", tmp_path / "r.csv"):
        x.pr.export(path)
        x.pr.export(path)
        if path.suffix == ".csv":
            path.write_text(path.read_text().replace("\n", ",checked\n"))
        else:
            (book := openpyxl.load_workbook(path)).create_sheet("Mine").append([1])
            book.save(path)
        before = path.read_bytes()
        with pytest.raises(specpr.FileError, match="overwrite=True"):
            x.pr.export(path)
        assert path.read_bytes() == before
        x.pr.export(path, overwrite=True)
        assert specpr.read(path).equals(x)


def test_the_memory_is_the_machines_own(monkeypatch):
    monkeypatch.delattr(os, "sysconf", raising=False)  # as on Windows
    total_memory.cache_clear()
    assert total_memory() == psutil.virtual_memory().total


def test_a_chain_holds_none_of_its_steps():
    gc.disable()
    try:
        step = cube().pr.center()
        values = weakref.ref(step.data)
        assert np.isfinite(step.pr.smooth().pr.snv()).all()
        del step
        assert values() is None
    finally:
        gc.enable()
