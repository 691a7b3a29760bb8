from tests.contract.case import Case, cube, library, run, spectra

CASES = [
    Case("efa", cube, lambda x: x.pr.efa()),
    Case("efa", spectra, lambda x: x.pr.efa()),
    Case("simplisma", run, lambda x: x.pr.simplisma(3)),
    Case("ittfa", run, lambda x: x.pr.ittfa(3)),
    Case("mcr", spectra, lambda x: x.pr.mcr(3), predicts=True),
    Case("mcr", cube, lambda x: x.pr.mcr(3, unimodal=True, targets=library()[:1]), predicts=True),
    Case("parafac", cube, lambda x: x.pr.parafac(3), predicts=True),
    Case("parafac2", cube, lambda x: x.pr.parafac2(3, n_starts=1, tol=1e-3)),
]
