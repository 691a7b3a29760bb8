"""Saved files that were damaged, or edited on purpose."""

import netCDF4
import numpy as np
import pytest
import xarray as xr

import specpr


@pytest.fixture
def saved(tmp_path):
    specpr.datasets.hair().rename("hair").pr.save(path := tmp_path / "hair.nc")
    return path


def test_any_changed_byte_is_refused(saved):
    whole = saved.read_bytes()
    for place in np.random.default_rng(0).integers(8, len(whole) - 21, 200):
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(specpr.FileError, match=r"hair\.nc.*checksum"):
            specpr.load(saved)


def test_another_program_may_edit_the_file(saved):
    with netCDF4.Dataset(saved, "a") as file:
        file["hair"][0, 0] = 5
    assert specpr.load(saved)[0, 0] == 5
    specpr.load(saved).pr.save(saved)
    xr.Dataset({"extra": 1}).to_netcdf(saved, mode="a")
    assert xr.load_dataset(saved).extra == 1
    assert specpr.describe(saved)
