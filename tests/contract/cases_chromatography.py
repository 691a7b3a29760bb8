from tests.contract.case import Case, cube, spectra


def with_blank():
    return cube().assign_coords(kind=("sample", ["blank"] + ["sample"] * 8))


CASES = [
    Case("subtract_blank", with_blank, lambda x: x.pr.subtract_blank()),
    Case("baseline", cube, lambda x: x.pr.baseline()),
    Case("baseline", spectra, lambda x: x.pr.baseline("asls", lam=1e3)),
]
