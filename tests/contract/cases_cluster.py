from tests.contract.case import Case, cube, library, spectra

CASES = [
    Case("covariance", spectra, lambda x: x.pr.covariance(), keeps_observations=False),
    Case("correlation", spectra, lambda x: x.pr.correlation(), keeps_observations=False),
    Case("distance", cube, lambda x: x.pr.distance()),
    Case("distance", spectra, lambda x: x.pr.distance("angle", library().assign_attrs(x.attrs))),
    Case("similarity", spectra, lambda x: x.pr.similarity("exponential")),
    Case("library_search", spectra, lambda x: x.pr.library_search(library(), 2)),
    Case("hca", cube, lambda x: x.pr.hca("ward")),
    Case("hca", spectra, lambda x: x.pr.distance("cosine").pr.hca("flexible")),
    Case("spanning_tree", spectra, lambda x: x.pr.spanning_tree()),
    Case("cut", spectra, lambda x: x.pr.hca().pr.cut(3)),
    Case("kmeans", cube, lambda x: x.pr.kmeans(3), predicts=True),
    Case("silhouette", spectra, lambda x: x.pr.silhouette("origin")),
]
