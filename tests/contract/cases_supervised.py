import numpy as np

from tests.contract.case import Case, amounts, cube, spectra


def fit(x):
    return x.pr.autoscale().pr.lda("origin")


def with_amounts():
    known = amounts(18, np.random.default_rng(0))
    return spectra().assign_coords(a=("sample", known[:, 0]), b=("sample", known[:, 1]))


def transferred(second, method):
    first = with_amounts() ** 1.02 + 3
    return first.pr.autoscale().pr.pls("a", 3).pr.transfer(first, second, method)


CASES = [
    Case(
        "feature_scores",
        cube,
        lambda x: x.pr.feature_scores("fisher", "origin"),
        keeps_observations=False,
    ),
    Case("select", cube, lambda x: x.pr.select("fisher", 5, by="origin")),
    Case("select", spectra, lambda x: x.pr.select("variance", 5)),
    Case("select", spectra, lambda x: x.pr.select("probability", by="origin", threshold=150)),
    Case("select", spectra, lambda x: x.pr.select("llm", 4, by="origin")),
    Case("weight_by", spectra, lambda x: x.pr.weight_by("fisher", "origin")),
    Case("lda", cube, lambda x: x.pr.lda("origin"), predicts=True),
    Case("lda", spectra, lambda x: x.pr.lda("origin"), predicts=True),
    Case("stepwise_lda", spectra, lambda x: x.pr.stepwise_lda("origin"), predicts=True),
    Case("knn", cube, lambda x: x.pr.knn("origin"), predicts=True),
    Case("simca", spectra, lambda x: x.pr.simca("origin", 2), predicts=True),
    Case("plsda", cube, lambda x: x.pr.plsda("origin"), predicts=True),
    Case("pls", spectra, lambda x: x.pr.pls("group", 2), predicts=True),
    Case("pls", with_amounts, lambda x: x.pr.pls(["a", "b"], groups="group"), predicts=True),
    Case("select", with_amounts, lambda x: x.pr.select("vip", by="a")),
    Case("select", with_amounts, lambda x: x.pr.select("intervals", 2, by="a", n_intervals=4)),
    Case("contributions", spectra, lambda x: x.pr.plsda("origin", 2).pr.contributions(x)),
    Case("transfer", with_amounts, lambda x: transferred(x, "piecewise"), predicts=True),
    Case("transfer", with_amounts, lambda x: transferred(x, "slope_bias"), predicts=True),
    Case("llm", spectra, lambda x: x.pr.llm("origin"), predicts=True),
    Case("mlp", spectra, lambda x: x.pr.mlp("origin", 3), predicts=True),
    Case("evaluate", spectra, lambda x: fit(spectra() * 1.01).pr.evaluate(x)),
    Case("cross_validate", spectra, lambda x: x.pr.cross_validate(fit, groups="group")),
    Case("permutation_test", spectra, lambda x: x.pr.permutation_test(fit, 3, folds=2)),
    Case("search", spectra, lambda x: x.pr.search(lambda x, k: x.pr.knn("origin", k), [1, 3], 2)),
    Case("split", spectra, lambda x: x.pr.split("kennard_stone", by="origin")[0]),
]
