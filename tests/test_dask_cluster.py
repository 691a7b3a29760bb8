"""A real dask cluster of two worker processes on loopback gives the in-memory results."""

import os
from pathlib import Path

import distributed
import numpy as np
import psutil
import pytest
import xarray as xr

import specpr
from specpr.cli import main

SIZE = {"n_samples": 4, "n_times": 480, "n_wavelengths": 24}


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def runs():
    return specpr.datasets.simulate_study(**SIZE)


@pytest.fixture(scope="module")
def saved(runs, tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "runs.nc"
    runs.pr.save(path)
    return path


def scaled_pca(x):
    return x.pr.subtract_blank().pr.baseline().pr.pareto_scale().pr.pca(3)


def through_a_file(x, folder):
    x.pr.baseline().pr.save(folder / "level.nc")
    return specpr.load(folder / "level.nc")


WORK = {
    "analyze": lambda x, _: x.pr.analyze(),
    "predict a study": lambda x, _: (
        specpr.datasets.simulate_study(**SIZE).pr.analyze().pr.predict(x)
    ),
    "baseline, scaling and wide PCA": lambda x, _: scaled_pca(x),
    "tall PCA": lambda x, _: x.isel(time=[120, 216], wavelength=[2, 9]).pr.autoscale().pr.pca(2),
    "predict scores": lambda x, _: scaled_pca(specpr.datasets.simulate_study(1, **SIZE)).pr.predict(
        x
    ),
    "save": through_a_file,
}


def watched(x, folder, fatal_row=None):
    """`x`, whose chunks note the process that makes them. The first to make `fatal_row` dies."""
    test_process = os.getpid()

    def note(block, block_info):
        (folder / f"{os.getpid()}.worked").touch()
        start, stop = block_info[0]["array-location"][0]
        if fatal_row in range(start, stop) and os.getpid() != test_process:
            try:
                Path(folder / "killed").touch(exist_ok=False)
            except FileExistsError:
                return block
            psutil.Process().kill()
        return block

    return x.copy(data=x.data.map_blocks(note, meta=np.empty((0, 0, 0), x.dtype)))


def processes(folder):
    return {int(path.stem) for path in folder.glob("*.worked")}


def workers(client):
    client.wait_for_workers(2, timeout=60)
    return set(client.run(os.getpid).values())


def assert_same(found, expected):
    xr.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("name", WORK)
def test_a_cluster_gives_the_results_in_memory(client, runs, saved, tmp_path, name):
    started = workers(client)
    with client.as_current():
        found = WORK[name](watched(specpr.load(saved, chunks=3), tmp_path), tmp_path)
    assert processes(tmp_path) <= started and processes(tmp_path)
    assert_same(found, WORK[name](runs, tmp_path))


@pytest.mark.parametrize("name", ["analyze", "baseline, scaling and wide PCA", "save"])
def test_results_survive_a_worker_killed_midway(client, runs, saved, tmp_path, name):
    started = workers(client)
    with client.as_current():
        found = WORK[name](watched(specpr.load(saved, chunks=3), tmp_path, fatal_row=10), tmp_path)
    assert (tmp_path / "killed").exists()
    assert len(started - workers(client)) == 1
    assert_same(found, WORK[name](runs, tmp_path))


def test_a_refusal_on_a_worker_names_its_labels(client, runs):
    spoiled = runs.copy()
    spoiled.loc["sample_02", :, 210] = np.nan
    with client.as_current(), pytest.raises(specpr.DataError, match="sample_02"):
        spoiled.chunk(sample=3).pr.analyze()


@pytest.mark.parametrize("option", ["--workers", "--scheduler"])
def test_the_command_works_on_a_cluster(client, runs, saved, tmp_path, capsys, monkeypatch, option):
    monkeypatch.setattr("specpr.core.parallel._PATIENCE", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    value = "2" if option == "--workers" else client.scheduler.address
    with distributed.get_task_stream(client) as stream:
        main(["analyze", str(saved), option, value, "--out", str(tmp_path / "study.nc")])
    assert bool(stream.data) == (option == "--scheduler")
    assert "Baselines" in capsys.readouterr().err
    assert_same(specpr.load(tmp_path / "study.nc"), runs.pr.analyze())


def test_more_workers_than_fit_in_memory_are_refused(saved, capsys, monkeypatch):
    monkeypatch.setattr("specpr.cli.commands.total_memory", lambda: 10**9)
    monkeypatch.setattr("specpr.cli.commands.n_cores", lambda: 1)
    with pytest.raises(SystemExit):
        main(["analyze", str(saved), "--workers", "3"])
    assert "at most 2" in capsys.readouterr().err
