"""Warping of a simulated trace with 40 peaks."""

import numpy as np
import xarray as xr

import specpr  # noqa: F401
from tests.benchmarks.harness import Contest, Row


def warping(segment=100, slack=10):
    import cowarp

    rng, scans = np.random.default_rng(0), np.arange(6000.0)
    centres, heights = rng.uniform(200, 5800, (40, 1)), rng.uniform(5, 100, 40)
    moved = centres + 30 * np.sin(np.pi * centres / 3000)
    reference, sample = (
        xr.DataArray(heights @ np.exp(-0.5 * ((scans - at) / 8) ** 2), {"time": scans})
        + rng.normal(0, 0.05, 6000)
        for at in (centres, moved)
    )
    return Contest(
        lambda: sample.pr.align("cow", reference=reference, segment=segment, slack=slack),
        lambda: cowarp.warp(reference.values, sample.values, segment_length=segment, slack=slack),
        lambda ours, theirs: np.corrcoef(ours, reference)[0, 1] > theirs[1] - 1e-3,
    )


ROWS = [Row("Correlation-optimised warping", "6,000 points", "cowarp", 30, warping)]
