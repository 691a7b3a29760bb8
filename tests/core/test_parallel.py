"""Work on threads and processes, and the chunks of dask arrays."""

import os
import threading

import dask.array
import joblib
import numpy as np
import pytest
import threadpoolctl
import xarray as xr

import specpr
from specpr.core import Step, Table, chunks, parallel
from specpr.core.observations import map_observations


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)


@pytest.fixture
def processes():
    with joblib.parallel_config(n_jobs=2):
        yield


def blas_threads():
    return {pool["num_threads"] for pool in parallel._thread_pools().info()}


def numbers(n=12):
    return xr.DataArray(np.arange(3.0 * n).reshape(n, 3), dims=("sample", "feature"))


def test_a_pool_inside_a_worker_starts_no_threads(two_cores):
    def inner_threads(_):
        inner = parallel.parallel_map(lambda _: threading.get_ident(), range(4), "")
        return set(inner) - {threading.get_ident()}

    assert parallel.parallel_map(inner_threads, range(4), "") == [set()] * 4
    assert parallel.n_cores() == 2


def test_a_step_on_a_dask_chunk_uses_one_core(two_cores):
    def apply(table):
        return table.with_values(table.values * 0 + parallel.n_cores())

    assert (Step("cores", "nonlinear", apply).run(numbers().chunk(sample=3)) == 1).all()


def test_overlapping_limits_leave_blas_as_it_was():
    blas_threads()
    with threadpoolctl.threadpool_limits(2):
        before, first, second = blas_threads(), parallel.serial_blas(), parallel.serial_blas()
        first.__enter__(), second.__enter__()
        assert blas_threads() <= {1}
        first.__exit__(None, None, None), second.__exit__(None, None, None)
        assert blas_threads() == before


def test_work_stays_in_this_process_by_default(two_cores):
    assert set(map_observations(lambda _: os.getpid(), Table.of(numbers()), "")) == {os.getpid()}


def test_joblib_moves_the_work_to_processes_and_keeps_its_order(processes):
    table = Table.of(numbers())
    found = map_observations(lambda row, n: (row[0] + n, os.getpid()), table, "", range(12))
    values, workers = zip(*found, strict=True)
    assert values == tuple(range(0, 48, 4))
    assert os.getpid() not in workers


@pytest.mark.parametrize("size", [12, 5, 1])
def test_each_row_of_a_dask_array_gets_its_own_arguments(size):
    table = Table.of(numbers().chunk(sample=size))
    assert map_observations(lambda row, n: row[0] + n, table, "", range(12)) == [*range(0, 48, 4)]


def test_chunks_that_cannot_be_pickled_are_done_here():
    lock, x = threading.Lock(), numbers().chunk(sample=1)

    def read(block):
        with lock:
            return block

    x = x.copy(data=x.data.map_blocks(read, meta=x.data._meta))
    assert set(map_observations(lambda _: os.getpid(), Table.of(x), "")) == {os.getpid()}


def test_processes_give_the_same_study():
    runs = specpr.datasets.simulate_study(n_samples=2, n_times=480, n_wavelengths=24)
    with joblib.parallel_config(n_jobs=2):
        apart = runs.pr.analyze()
    xr.testing.assert_allclose(apart, runs.pr.analyze())


def test_a_refusal_in_a_process_reaches_the_caller(processes):
    def refuse(row):
        if row[0] > 20:
            raise specpr.DataError("too large")

    with pytest.raises(specpr.DataError, match="too large"):
        map_observations(refuse, Table.of(numbers()), "")


def test_batches_are_computed_side_by_side_and_only_a_group_ahead(two_cores, monkeypatch):
    monkeypatch.setattr(chunks, "_GROUP_BYTES", 0)
    meeting, made = threading.Barrier(2, timeout=30), []

    def make(block):
        meeting.wait()
        made.append(block[0, 0])
        return block

    x = numbers().chunk(sample=2)
    x = x.copy(data=x.data.map_blocks(make, meta=x.data._meta))
    with dask.config.set(num_workers=2):
        for number, batch in enumerate(Table.of(x).batches()):
            assert batch.labels().tolist() == [2 * number, 2 * number + 1]
            np.testing.assert_array_equal(batch.values, numbers()[2 * number : 2 * number + 2])
            assert len(made) == 2 * (number // 2 + 1)


def test_a_chunk_that_cannot_be_read_stops_the_work(monkeypatch):
    monkeypatch.setattr(chunks, "_GROUP_BYTES", 0)

    def read(block):
        if block[0, 0] > 100:
            raise specpr.FileError("it is damaged")
        return block

    x = numbers(40).chunk(sample=2)
    x = x.copy(data=x.data.map_blocks(read, meta=x.data._meta))
    with pytest.raises(specpr.FileError, match="damaged"):
        map_observations(np.sum, Table.of(x), "")
