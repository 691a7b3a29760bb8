"""How often each method computes the chunks of a dask array."""

from collections import Counter
from functools import cache

import numpy as np
import pytest

import specpr


@cache
def study():
    return specpr.datasets.simulate_study(n_samples=6, n_times=320, n_wavelengths=12)


PASSES = {
    "baseline": (0, lambda x, _: x.pr.baseline().pr.smooth()),
    "autoscale": (1, lambda x, _: x.pr.autoscale()),
    "wide pca": (1, lambda x, _: x.pr.baseline().pr.pca(3)),
    "tall pca": (1, lambda x, _: x.isel(time=[80], wavelength=[1, 2]).pr.pca(2)),
    "scaled pca": (2, lambda x, _: x.pr.center().pr.pca(3)),
    "predict": (1, lambda x, _: study().pr.baseline().pr.center().pr.pca(3).pr.predict(x)),
    "save": (1, lambda x, folder: x.pr.baseline().pr.save(folder / "level.nc")),
    "analyze": (2, lambda x, _: x.pr.analyze()),
    "peaks": (2, lambda x, _: x.pr.peaks()),
    "efa": (2, lambda x, _: x.pr.efa()),
    "mcr": (1, lambda x, _: x.pr.mcr(2, max_iter=5)),
    "hca": (1, lambda x, _: x.pr.hca()),
}


@pytest.mark.parametrize("name", PASSES)
def test_passes_are_as_the_manual_says(name, tmp_path):
    reads, (expected, work) = Counter(), PASSES[name]

    def count(block, block_id):
        reads[block_id[0]] += 1
        return block

    x = study().chunk(sample=4)
    work(x.copy(data=x.data.map_blocks(count, meta=np.empty((0, 0, 0), x.dtype))), tmp_path)
    # The first chunk also gives each step's shape, and the first and last hold the blanks.
    assert [reads[chunk] for chunk in (1, 2, 3)] == [expected] * 3
