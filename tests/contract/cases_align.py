from tests.contract.case import Case, cube, spectra

CASES = [
    Case("align", cube, lambda x: x.pr.align()),
    Case("align", cube, lambda x: x.pr.align("ptw", reference="s03").pr.pca(3), predicts=True),
    Case("align", spectra, lambda x: x.pr.align("shift")),
    Case("warps", cube, lambda x: x.pr.warps(x.pr.align("shift"))),
]
