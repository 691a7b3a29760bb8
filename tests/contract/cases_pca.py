from tests.contract.case import Case, cube, run, spectra

CASES = [
    Case("pca", spectra, lambda x: x.pr.autoscale().pr.pca(3), predicts=True),
    Case("pca", cube, lambda x: x.pr.pca(3), predicts=True),
    Case("pca", run, lambda x: x.pr.pca(0.99), predicts=True),
    Case("reconstruct", cube, lambda x: x.pr.autoscale().pr.pca(3).pr.reconstruct()),
    Case("contributions", spectra, lambda x: x.pr.pca(3).pr.contributions(x)),
]
