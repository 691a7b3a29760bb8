import numpy as np
import pytest
import xarray as xr

import specpr
from specpr.supervised._kernels import products


@pytest.mark.parametrize("shape", [(5, 7), (1024, 256), (1000, 351), (3, 70_000), (70_000, 3)])
@pytest.mark.parametrize("order", "CF")
def test_a_product_in_blocks_is_the_plain_one(shape, order):
    rng = np.random.default_rng(0)
    vectors, matrix = rng.random((2, shape[0])), np.asarray(rng.random(shape), order=order)
    np.testing.assert_allclose(products.in_blocks(vectors, matrix), vectors @ matrix, 1e-12)


def test_pls_is_the_same_on_either_kind_of_processor(monkeypatch):
    x, found = specpr.datasets.simulate_nir(n_samples=2000), []
    for answer in (True, False):
        monkeypatch.setattr(products, "_small_blocks_pay", lambda answer=answer: answer)
        found.append(x.pr.pls("oil", 6))
    xr.testing.assert_allclose(*found, rtol=1e-6, atol=1e-10)
