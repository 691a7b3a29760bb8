from tests.contract.case import Case, cube, run, spectra

CASES = [
    Case("pca", spectra, lambda x: x.pr.autoscale().pr.pca(3), predicts=True),
    Case("pca", cube, lambda x: x.pr.pca(3), predicts=True),
    Case("pca", run, lambda x: x.pr.pca(0.99), predicts=True),
    Case("reconstruct", cube, lambda x: x.pr.autoscale().pr.pca(3).pr.reconstruct()),
    Case("contributions", spectra, lambda x: x.pr.pca(3).pr.contributions(x)),
    Case("component_rules", spectra, lambda x: x.pr.component_rules(), keeps_observations=False),
    Case("factor_analysis", spectra, lambda x: x.pr.factor_analysis(3), True, tolerance=1e-4),
    Case("rotate", spectra, lambda x: x.pr.pca(3).pr.rotate("promax"), predicts=True),
]
