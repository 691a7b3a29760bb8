from tests.contract.case import Case, cube, spectra


def fit(x):
    return x.pr.autoscale().pr.lda("origin")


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
    Case("llm", spectra, lambda x: x.pr.llm("origin"), predicts=True),
    Case("mlp", spectra, lambda x: x.pr.mlp("origin", 3), predicts=True),
    Case("evaluate", spectra, lambda x: fit(spectra() * 1.01).pr.evaluate(x)),
    Case("cross_validate", spectra, lambda x: x.pr.cross_validate(fit, groups="group")),
    Case("permutation_test", spectra, lambda x: x.pr.permutation_test(fit, 3, folds=2)),
    Case("search", spectra, lambda x: x.pr.search(lambda x, k: x.pr.knn("origin", k), [1, 3], 2)),
    Case("split", spectra, lambda x: x.pr.split("kennard_stone", by="origin")[0]),
]
