"""One small result of each kind, made when first asked for."""

from functools import cache

import specpr
from tests.contract.case import cube, library, run, spectra


@cache
def runs():
    return specpr.datasets.simulate_study(n_samples=6, n_times=640, n_wavelengths=24)


def nir(instrument=1):
    return specpr.datasets.simulate_nir(n_samples=20, instrument=instrument)


def fit(x):
    return x.pr.autoscale().pr.lda("origin")


MAKERS = {
    "study": lambda: runs().pr.analyze(),
    "calibration": lambda: result("study").area.pr.calibrate(),
    "background": lambda: runs().pr.background(),
    "compounds": lambda: result("background").pr.identify(),
    "resolve": lambda: run().pr.resolve(library()[:1]),
    "peaks": lambda: cube()[:2].pr.peaks(),
    "purity": lambda: run().pr.purity(),
    "ttfa": lambda: run().pr.ttfa(library()),
    "efa": lambda: run().pr.efa(),
    "mcr": lambda: spectra().pr.mcr(3),
    "simplisma": lambda: run().pr.simplisma(3),
    "ittfa": lambda: run().pr.ittfa(3),
    "parafac": lambda: cube()[:3].pr.parafac(3),
    "parafac2": lambda: cube()[:3].pr.parafac2(3, n_starts=1, tol=1e-2),
    "warps": lambda: cube().pr.warps(cube().pr.align("shift")),
    "pca": lambda: spectra().pr.autoscale().pr.pca(3),
    "pca_prediction": lambda: result("pca").pr.predict(spectra()),
    "contributions": lambda: result("pca").pr.contributions(spectra()),
    "component_rules": lambda: spectra().pr.component_rules(),
    "factor_analysis": lambda: result("pca").pr.rotate("varimax"),
    "factor_prediction": lambda: result("factor_analysis").pr.predict(spectra()),
    "hca": lambda: spectra().pr.hca(),
    "spanning_tree": lambda: spectra().pr.spanning_tree(),
    "kmeans": lambda: spectra().pr.kmeans(3),
    "kmeans_prediction": lambda: result("kmeans").pr.predict(spectra()),
    "silhouette": lambda: spectra().pr.silhouette("origin"),
    "library_search": lambda: spectra().pr.library_search(library(), 2),
    "lda": lambda: fit(spectra()),
    "stepwise_lda": lambda: spectra().pr.stepwise_lda("origin"),
    "knn": lambda: spectra().pr.knn("origin"),
    "simca": lambda: spectra().pr.simca("origin", 1),
    "plsda": lambda: cube().pr.plsda("origin"),
    "pls": lambda: spectra().pr.pls("group", 2),
    "several responses": lambda: nir().pr.pls(["protein", "oil"]),
    "their prediction": lambda: result("several responses").pr.predict(nir()),
    "their search": lambda: nir().pr.search(
        lambda x, k: x.pr.pls(["protein", "oil"], k), [2, 5], 2
    ),
    "transferred": lambda: nir().pr.pls("oil", 5).pr.transfer(nir()[:6], nir(2)[:6]),
    "mcr_prediction": lambda: result("mcr").pr.predict(spectra()),
    "parafac_prediction": lambda: result("parafac").pr.predict(cube()[3:5]),
    "fluorescence": lambda: cube().rename(time="emission", wavelength="excitation").pr.parafac(3),
    "llm": lambda: spectra().pr.llm("origin"),
    "mlp": lambda: spectra().pr.mlp("origin", 3),
    "prediction": lambda: result("simca").pr.predict(spectra()),
    "validation": lambda: spectra().pr.cross_validate(fit),
    "permutation_test": lambda: spectra().pr.permutation_test(fit, 5, folds=2),
    "search": lambda: spectra().pr.search(lambda x, k: x.pr.pls("group", k), [1, 2], 2),
}


@cache
def result(kind):
    return MAKERS[kind]()
