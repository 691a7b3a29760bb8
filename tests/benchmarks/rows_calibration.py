"""The steps of a spectroscopic calibration beside chemotools and TensorLy, on simulated spectra."""

import numpy as np
from sklearn.cross_decomposition import PLSRegression

import specpr
from tests.benchmarks.feature import close
from tests.benchmarks.harness import Contest, Row
from tests.factor.fluorescence import fluorescence, masked


def spectra(n, instrument=1):
    return specpr.datasets.simulate_nir(n_samples=n, instrument=instrument)


def emsc():
    from chemotools.scatter import ExtendedMultiplicativeScatterCorrection

    x, peer = spectra(5000), ExtendedMultiplicativeScatterCorrection(order=2)
    return Contest(x.pr.emsc, lambda: peer.fit_transform(x.values), close)


def band():
    from chemotools.scale import BandScaler

    x, peer = spectra(5000), BandScaler(100, 111)
    return Contest(
        lambda: x.pr.divide_by_band((1500, 1540)), lambda: peer.fit_transform(x.values), close
    )


def vip():
    from chemotools.feature_selection import VIPSelector

    x = spectra(1000)

    def peer():
        model = PLSRegression(6, scale=False).fit(x.values, x.oil.values)
        return VIPSelector(model).fit_transform(x.values)

    return Contest(lambda: x.pr.select("vip", by="oil", n_components=6), peer, close)


def transfer(method):
    from chemotools import adaptation

    first, second = spectra(2000), spectra(2000, 2)
    model = first[:100].pr.pls("oil", 6)
    regression = PLSRegression(6, scale=False).fit(first.values[:100], first.oil.values[:100])
    name = "PiecewiseDirectStandardization" if method == "piecewise" else "DirectStandardization"

    def peer():
        mapping = getattr(adaptation, name)().fit(second.values[:20], X_source=first.values[:20])
        return regression.predict(mapping.transform(second.values))

    def as_good(ours, theirs):
        ours, theirs = (
            np.linalg.norm(each - first.oil.values) for each in (ours.predicted, theirs)
        )
        return ours <= 1.02 * theirs

    return Contest(
        lambda: model.pr.transfer(first[:20], second[:20], method).pr.predict(second), peer, as_good
    )


def masked_parafac():
    import tensorly

    x = masked(fluorescence(30, 0)[0])
    seen, values = x.notnull().values, x.fillna(0).values

    def peer():
        return tensorly.decomposition.non_negative_parafac(values, 3, 1000, mask=seen, tol=1e-8)

    def as_good(ours, theirs):
        misfit = np.linalg.norm((tensorly.cp_to_tensor(theirs) - values)[seen])
        return ours.lack_of_fit <= 1.01 * misfit / np.linalg.norm(values)

    return Contest(lambda: x.pr.parafac(3), peer, as_good)


CHOOSES = (
    "It chooses its ridge by leaving samples out, and its predictions have limits and intervals"
)
ROWS = [
    Row("PARAFAC around masked scatter", "30 × 45 × 20", "TensorLy", None, masked_parafac),
    Row("EMSC", "5,000 × 351", "chemotools", None, emsc),
    Row(
        "Division by a band",
        "5,000 × 351",
        "chemotools",
        None,
        band,
        "It checks the values and keeps the recipe",
    ),
    Row(
        "Selection by VIP",
        "1,000 × 351",
        "chemotools",
        None,
        vip,
        "It repeats the selection in seven folds, so that later intervals hold",
    ),
    Row(
        "Direct standardisation",
        "20, then 2,000 × 351",
        "chemotools",
        None,
        lambda: transfer("direct"),
        CHOOSES,
    ),
    Row(
        "Piecewise direct standardisation",
        "20, then 2,000 × 351",
        "chemotools",
        None,
        lambda: transfer("piecewise"),
        CHOOSES,
    ),
]
