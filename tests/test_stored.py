"""Files saved by each released format must open whole, and models must still predict.

`python -m tests.test_stored` adds a file for each kind of result that the current format lacks. It
never replaces one.
"""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import specpr
from specpr.core import kind_of
from specpr.core.version import FORMAT_VERSION
from tests.contract.case import kinds_of_result
from tests.contract.test_contract import CASES, assert_same

FOLDER = Path(__file__).with_name("stored")
RESULTS = sorted(FOLDER.glob("*/results/*.nc"))


def small(x):
    """Every third wavelength of the contract's runs, which keeps the files small."""
    return x.isel(wavelength=slice(None, None, 3)) if {"time", "wavelength"} <= set(x.dims) else x


def write_missing():
    folder = FOLDER / f"format-{FORMAT_VERSION}"
    for part in ("results", "inputs", "predictions"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for case in CASES:
        x = small(case.data())
        result = case.call(x)
        found = {kind_of(result) or "array": result}
        if case.predicts:
            prediction = result.pr.predict(x[:2])
            found.setdefault(kind_of(prediction), prediction)
        for kind, each in found.items():
            if not (path := folder / "results" / f"{kind}.nc").exists():
                each.pr.save(path)
                if case.predicts and each is result:
                    x[:2].pr.save(folder / "inputs" / path.name)
                    prediction.pr.save(folder / "predictions" / path.name)


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_a_stored_result_opens_whole(path):
    result, plain = specpr.load(path), xr.load_dataset(path)
    assert (kind_of(result) or "array") == path.stem
    held = result if isinstance(result, xr.Dataset) else result.to_dataset()
    assert set(held.variables) >= set(plain.variables)
    for name, variable in plain.variables.items():
        np.testing.assert_array_equal(held[name], variable)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/inputs/*.nc")), ids=lambda path: path.stem)
def test_a_stored_model_predicts_as_it_did(path):
    model, expected = (
        specpr.load(path.parents[1] / part / path.name) for part in ("results", "predictions")
    )
    found = model.pr.predict(specpr.load(path))
    # The resolver may improve, so a study is held only to its concentrations.
    names, tolerance = (["concentration"], 0.02) if path.stem == "study" else (list(expected), 1e-6)
    # Warping keeps the area above the baseline, which may improve too.
    tolerance = 1e-5 if any(step.startswith("align") for step in model.pr.steps()) else tolerance
    assert_same(expected[names], found[names], tolerance)


def test_every_kind_is_stored():
    assert kinds_of_result() <= {path.stem for path in RESULTS}


if __name__ == "__main__":
    write_missing()
