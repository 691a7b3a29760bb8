"""Curve resolution on simulated overlapping peaks."""

import logging
from functools import partial

import numpy as np
import xarray as xr

import specpr  # noqa: F401
from tests.benchmarks.harness import Contest, Row

COMPOUNDS = 4
FIT_MARGIN = 1.01  # our lack of fit over the peer's


def study(runs, scans, channels, drift=0.0):
    rng = np.random.default_rng(0)
    time, wavelength = np.linspace(0, 1, scans), np.linspace(200, 400, channels)
    centres = np.linspace(0.35, 0.65, COMPOUNDS)[:, None] + rng.normal(0, drift, (runs, 1, 1))
    profiles = np.exp(-0.5 * ((time - centres) / 0.05) ** 2)
    bands = (wavelength - rng.uniform(200, 360, (3, COMPOUNDS, 1))) / 22
    spectra = (rng.uniform(0.3, 1, (3, COMPOUNDS, 1)) * np.exp(-0.5 * bands**2)).sum(axis=0)
    amounts = rng.uniform(20, 100, (runs, COMPOUNDS))
    values = np.einsum("sk,skt,kw->stw", amounts, profiles, spectra)
    values += rng.normal(0, 0.1, values.shape)
    coords = {"sample": np.arange(runs), "time": time, "wavelength": wavelength}
    return xr.DataArray(values, coords, tuple(coords), attrs={"units": "mAU"})


def fits_as_well(x, model):
    def agree(ours, theirs):
        residual = x.values.ravel() - np.ravel(model(theirs))
        return ours.lack_of_fit <= FIT_MARGIN * np.linalg.norm(residual) / np.linalg.norm(x)

    return agree


def against_pymcr(runs):
    """pyMCR has no unimodality, and is handed its start."""
    from pymcr.mcr import McrAR

    logging.getLogger("pymcr.mcr").disabled = True
    x = study(runs, 600, 200, drift=0.01)
    rows, start = x.values.reshape(-1, 200), x.pr.simplisma(COMPOUNDS).spectra.values

    def peer():
        model = McrAR(c_regr="NNLS", st_regr="NNLS", max_iter=50, tol_increase=None)
        model.fit(rows, ST=start)
        return model

    return Contest(
        lambda: x.pr.mcr(COMPOUNDS, unimodal=True), peer, fits_as_well(x, lambda m: m.D_opt_)
    )


def against_spectrochempy(runs):
    """The peer is handed its start, and runs with its default limits."""
    import spectrochempy as scp

    x = study(runs, 600, 200, drift=0.01)
    blocks = [scp.NDDataset(run) for run in x.values]
    start = scp.NDDataset(x.pr.simplisma(COMPOUNDS).spectra.values)

    def peer():
        model = scp.MCRALS(solver_C="nnls", solver_St="nnls", log_level="ERROR")
        return model.fit(blocks, start, "vertical") if runs > 1 else model.fit(blocks[0], start)

    def model(fitted):
        return np.asarray(fitted.C.data) @ np.asarray(fitted.St.data)

    return Contest(lambda: x.pr.mcr(COMPOUNDS, unimodal=True), peer, fits_as_well(x, model))


def parafac():
    import tensorly
    from tensorly.decomposition import non_negative_parafac_hals

    x = study(30, 200, 150)
    return Contest(
        lambda: x.pr.parafac(COMPOUNDS),
        lambda: non_negative_parafac_hals(x.values, COMPOUNDS, n_iter_max=2000, random_state=0),
        fits_as_well(x, tensorly.cp_to_tensor),
    )


def parafac2():
    from tensorly import decomposition, parafac2_tensor

    x = study(30, 200, 150, drift=0.02)
    return Contest(
        lambda: x.pr.parafac2(COMPOUNDS),
        lambda: decomposition.parafac2(x.values, COMPOUNDS, nn_modes=[0, 2], random_state=0),
        fits_as_well(x, parafac2_tensor.parafac2_to_tensor),
    )


def efa():
    import spectrochempy as scp

    x = study(1, 1000, 200)[0]
    dataset = scp.NDDataset(x.values)

    def agree(ours, theirs):
        pairs = (ours.forward, theirs.f_ev), (ours.backward, theirs.b_ev)
        return all(
            np.allclose(one.transpose("time", ...), other.data[:, : one.sizes["component"]], 1e-5)
            for one, other in pairs
        )

    return Contest(lambda: x.pr.efa(), lambda: scp.EFA(log_level="ERROR").fit(dataset), agree)


SMALL = "After compression the arrays are so small that numpy's cost per call is most of the time"
ROWS = [
    *(
        Row(
            "MCR-ALS, non-negative, unimodal",
            f"{runs} × 600 × 200",
            peer,
            20,
            partial(make, runs),
            SMALL,
        )
        for peer, make in [
            ("pyMCR, NNLS, 50 iterations", against_pymcr),
            ("SpectroChemPy, NNLS", against_spectrochempy),
        ]
        for runs in (1, 20)
    ),
    Row("Non-negative PARAFAC", "30 × 200 × 150", "TensorLy, HALS", 10, parafac),
    Row("PARAFAC2", "30 × 200 × 150", "TensorLy", 10, parafac2, SMALL),
    Row("EFA", "1,000 × 200", "SpectroChemPy", 3, efa),
]
