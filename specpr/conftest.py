"""The names that docstring examples may use without importing them."""

from typing import Any

import numpy as np
import pytest
import xarray as xr

import specpr


@pytest.fixture(autouse=True)
def _example_names(doctest_namespace: dict[str, Any]) -> None:
    doctest_namespace.update(np=np, xr=xr, specpr=specpr)
