from itertools import combinations

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

import specpr
from specpr.cluster._kernels.linkage import BETA, LINKAGES, greedy, in_scipy
from specpr.datasets import hair, serum


def points(n, seed=0, width=4):
    return xr.DataArray(np.random.default_rng(seed).normal(size=(n, width)), dims=("sample", "x"))


def groups(clusters):
    return {frozenset(part["sample"].values.tolist()) for _, part in clusters.groupby(clusters)}


def as_scipy(tree):
    return np.c_[tree.left, tree.right, tree.height, tree.n_members]


def naive_heights(x, linkage, beta):
    squares = {
        frozenset((i, j)): ((x[i] - x[j]) ** 2).sum() for i, j in combinations(range(len(x)), 2)
    }
    sizes, heights = dict.fromkeys(range(len(x)), 1), []
    while len(sizes) > 1:
        p, q = min(combinations(sizes, 2), key=lambda pair: squares[frozenset(pair)])
        n_p, n_q, s_pq = sizes.pop(p), sizes.pop(q), squares[frozenset((p, q))]
        for i in sizes:
            s_ip, s_iq = squares[frozenset((i, p))], squares[frozenset((i, q))]
            mean = (n_p * s_ip + n_q * s_iq) / (n_p + n_q)
            squares[frozenset((i, p))] = {
                "median": s_ip / 2 + s_iq / 2 + beta * s_pq,
                "mean_square": mean,
                "flexible_average": (1 - beta) * mean + beta * s_pq,
                "flexible": (1 - beta) * (s_ip + s_iq) / 2 + beta * s_pq,
            }[linkage]
        sizes[p] = n_p + n_q
        heights.append(s_pq**0.5)
    return heights


def test_serum():
    tree = serum().pr.hca("weighted")
    assert tree.height.round(3).values.tolist() == [0.354, 0.559, 0.869, 0.887, 2.92]
    assert groups(tree.pr.cut(4)) == set(map(frozenset, [{1, 2}, {3}, {4, 6}, {5}]))
    assert groups(tree.pr.cut(3)) == set(map(frozenset, [{1, 2}, {3}, {4, 5, 6}]))
    assert groups(tree.pr.cut(height=1)) == set(map(frozenset, [{1, 2, 3}, {4, 5, 6}]))


def test_ward_takes_the_merge_that_adds_least():
    def ward(*values):
        return xr.DataArray(list(values), dims="sample").pr.hca("ward")

    candidates = [ward(1, 2, 4.5, 6), ward(1, 2, 8), ward(4.5, 6, 8)]
    squares = [tree.sum_of_squares[-1].item() for tree in candidates]
    np.testing.assert_allclose(squares, [15.688, 28.667, 6.167], atol=6e-4)
    tree = ward(1, 2, 4.5, 6, 8)
    assert tree.pr.cut(3).values.tolist() == [1, 1, 2, 2, 3]
    assert tree.pr.cut(2).values.tolist() == [1, 1, 2, 2, 2]
    assert tree.sum_of_squares[2].round(3) == 6.167


@pytest.mark.parametrize("linkage", LINKAGES)
def test_hair_scores_form_one_group_for_each_person(linkage):
    found = hair().pr.autoscale().pr.pca(2).pr.hca(linkage).pr.cut(3)
    assert groups(found) == set(map(frozenset, [{1, 4, 9}, {2, 5, 8}, {3, 6, 7}]))


@pytest.mark.parametrize("linkage", [name for name in LINKAGES if in_scipy(name, BETA)])
def test_the_table_of_coefficients_gives_scipys_trees(linkage):
    x = points(80)
    expected = hierarchy.linkage(x.values, linkage)
    np.testing.assert_allclose(greedy(pdist(x), LINKAGES[linkage], BETA), expected)
    tree = x.pr.hca(linkage)
    np.testing.assert_allclose(as_scipy(tree), expected)
    np.testing.assert_allclose(
        tree.cophenetic_correlation, hierarchy.cophenet(expected, pdist(x))[0]
    )
    np.testing.assert_array_equal(tree.position.values.argsort(), hierarchy.leaves_list(expected))
    xr.testing.assert_allclose(x.pr.distance().pr.hca(linkage), tree)


@pytest.mark.parametrize(
    ("linkage", "beta"),
    [
        ("median", -0.1),
        ("median", 0),
        ("mean_square", None),
        *((name, b) for name in ("flexible", "flexible_average") for b in (None, -1, 0, 0.6)),
    ],
)
@given(seed=st.integers(0, 999))
def test_other_linkages_follow_their_formulas(linkage, beta, seed):
    x = points(16, seed)
    expected = naive_heights(x.values, linkage, -0.25 if beta is None else beta)
    np.testing.assert_allclose(x.pr.hca(linkage, beta=beta).height, expected)


def test_a_large_tree_is_scipys():
    x = points(1600)
    tree, expected = x.pr.hca(), hierarchy.linkage(x.values, "average")
    correlation, heights = hierarchy.cophenet(expected, pdist(x))
    np.testing.assert_allclose(hierarchy.cophenet(as_scipy(tree)), heights)
    np.testing.assert_allclose(tree.cophenetic_correlation, correlation)
    np.testing.assert_allclose(x.pr.distance().pr.hca().height, tree.height)


@given(st.sampled_from(list(LINKAGES)), st.permutations(range(20)), st.integers(1, 20))
def test_cuts_have_the_count_asked_for_in_any_order_of_rows(linkage, order, count):
    x = points(20).assign_coords(sample=np.arange(20))
    clusters = x.pr.hca(linkage).pr.cut(count)
    assert set(clusters.values) == set(range(1, count + 1))
    assert groups(x[order].pr.hca(linkage).pr.cut(count)) == groups(clusters)
    assert groups(x.pr.hca(linkage).isel(sample=order).pr.cut(count)) == groups(clusters)


@pytest.mark.parametrize("linkage", ["centroid", "average"])
def test_cuts_by_height_agree_with_scipy_despite_inversions(linkage):
    tree = points(60).pr.hca(linkage)
    for height in tree.height.values[::3]:
        found = tree.pr.cut(height=height)
        expected = hierarchy.fcluster(as_scipy(tree), height, "distance")
        assert groups(found) == groups(found.copy(data=expected))


@pytest.mark.parametrize(
    "build", [specpr.spanning_tree, specpr.hca, lambda x: x.pr.hca("flexible")]
)
def test_duplicates_and_a_single_pair(build):
    assert build(points(3)[[0, 1, 0, 1, 0]]).pr.cut(height=0).values.tolist() == [1, 2, 1, 2, 1]
    assert build(points(1)[[0, 0, 0]]).pr.cut(3).values.tolist() == [1, 2, 3]
    assert build(points(2)).pr.cut(1).values.tolist() == [1, 1]


@pytest.mark.parametrize("n", [30, 250])
def test_spanning_tree(n):
    x = points(n, width=2)
    tree, expected = x.pr.spanning_tree(), minimum_spanning_tree(squareform(pdist(x)))
    edges = set(zip(tree.start.values, tree.end.values, strict=True))
    assert edges == {tuple(sorted(edge)) for edge in zip(*expected.nonzero(), strict=True)}
    np.testing.assert_allclose(tree.length, np.sort(expected.data))
    np.testing.assert_allclose(pdist(tree.layout), pdist(x))
    xr.testing.assert_equal(tree.pr.cut(5), x.pr.hca("single").pr.cut(5))


def test_a_typed_matrix_is_matched_by_label():
    typed = serum().pr.distance().round(3).drop_attrs().rename(sample="a", sample2="b")[:, ::-1]
    found = typed.pr.hca("ward", "precomputed")
    np.testing.assert_allclose(found.height, serum().pr.hca("ward").height, atol=2e-3)


def test_saved_trees_can_be_cut_and_labels_may_share_our_names(tmp_path):
    names = ("merge", "height", "cluster", "edge")
    x = serum().assign_coords({name: ("sample", list("abcdef")) for name in names})
    for tree in (x.pr.hca(), x.pr.spanning_tree()):
        tree.to_netcdf(tmp_path / "tree.nc")
        found = xr.load_dataset(tmp_path / "tree.nc").pr.cut(2)
        assert found.values.tolist() == [1, 1, 1, 2, 2, 2]
        assert found.cluster_label[0] == "a"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.pr.hca("ward", "cityblock"), "cityblock is not"),
        (lambda x: x.pr.hca("centroid", "minkowski", p=3), r"\(p = 3\) is not"),
        (lambda x: x.pr.distance("cosine").pr.hca("median"), "cosine is not"),
        (lambda x: (x.pr.distance() ** 2).pr.hca("ward"), "those given are not"),
        (lambda x: x.pr.similarity().pr.hca(), "1 - s"),
        (lambda x: x.pr.distance().pr.hca(metric="cosine"), "Leave metric out"),
        (lambda x: x.pr.distance()[:, 1:].pr.hca(), "lacks sample2 1"),
        (
            lambda x: (
                (d := x.pr.distance()) * (1 + (d["sample"] + d.sample2 == 17) * d["sample"])
            ).pr.hca(),
            "symmetric.*sample 8, 9",
        ),
        (lambda x: x.pr.hca("flexible", beta=1), "below 1"),
        (lambda x: x.pr.hca("median", beta=-0.3), "-0.25 to 0"),
        (lambda x: x.pr.hca("ward", beta=0), "not to 'ward'"),
        (lambda x: x[:1].pr.hca(), "at least 2"),
        (lambda x: x.pr.hca().pr.cut(10), "from 1 to 9"),
        (lambda x: x.pr.hca().pr.cut(), "either"),
        (lambda x: x.pr.hca().pr.cut(height=np.nan), "at least 0"),
        (lambda x: x.pr.hca().isel(merge=slice(1, None)).pr.cut(2), "whole tree"),
        (lambda x: x.pr.cut(2), "result of hca"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(specpr.SpecprError, match=message):
        call(hair())
