from tests.contract.case import Case, cube, spectra

CASES = [
    Case("center", cube, lambda x: x.pr.center()),
    Case("autoscale", spectra, lambda x: x.pr.autoscale()),
    Case("normalize", cube, lambda x: x.pr.normalize("area")),
    Case("snv", spectra, lambda x: x.pr.snv()),
    Case("msc", spectra, lambda x: x.pr.msc()),
    Case("smooth", cube, lambda x: x.pr.smooth()),
    Case("derivative", spectra, lambda x: x.pr.derivative(2)),
]
