from tests.contract.case import Case, cube, spectra

CASES = [
    Case("center", cube, lambda x: x.pr.center()),
    Case("autoscale", spectra, lambda x: x.pr.autoscale()),
]
