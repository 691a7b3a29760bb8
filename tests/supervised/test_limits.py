"""Limits, intervals and probabilities must hold for samples that a model has not seen."""

import numpy as np
import pytest
import scipy
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA

import specpr
from specpr.numerics.left_out import left_out_distances
from tests.supervised.data import clouds, noise, shifted, table


def specimens(n, width=120, repeats=1, seed=0):
    """Simulated spectra of four factors. Replicates share most of their noise."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n, 4)) * [8, 2, 1, 0.7]
    values = factors @ np.random.default_rng(99).normal(size=(4, width))
    values = np.repeat(values + rng.normal(size=(n, width)), repeats, axis=0)
    values += 0.2 * rng.normal(size=values.shape)
    amount = np.repeat(factors[:, 1] + 0.3 * rng.normal(size=n), repeats)
    lot = np.repeat(np.arange(n), repeats)
    return table(values, np.zeros(len(values), int), amount=amount, lot=lot)


NEW = specimens(300, seed=1000)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("width", [6, 40])
def test_left_out_distances_are_those_of_refits(width, scale):
    matrix, lots = specimens(7, width, 2).values, np.arange(14) // 2
    t2, q = left_out_distances(matrix, lots, 3, scale)
    for held in lots == np.arange(7)[:, None]:
        rows = matrix / matrix[~held].std(axis=0, ddof=1) if scale else matrix
        peer = PCA(3).fit(rows[~held])
        scores = peer.transform(rows[held])
        np.testing.assert_allclose(t2[held, 2], (scores**2 / peer.explained_variance_).sum(axis=1))
        residuals = rows[held] - peer.inverse_transform(scores)
        np.testing.assert_allclose(q[held, 2], (residuals**2).sum(axis=1))


@pytest.mark.parametrize("prepare", [lambda x: x, specpr.autoscale])
@pytest.mark.parametrize("repeats", [1, 3])
def test_simca_accepts_the_stated_share_of_a_small_wide_class(repeats, prepare):
    shares = [
        prepare(specimens(15, repeats=repeats, seed=seed))
        .pr.simca("y", groups="lot")
        .pr.predict(NEW)
        .accepted.mean()
        for seed in range(10)
    ]
    assert 0.9 < np.mean(shares) < 0.995


def test_classical_simca_rejects_most_of_them():
    assert specimens(15).pr.simca("y", 4, left_out=False).pr.predict(NEW).accepted.mean() < 0.5


def test_simca_finds_weak_factors_behind_a_strong_one():
    assert specimens(60).pr.simca("y").n_components == 4


def test_one_mishap_in_training_does_not_open_the_class():
    x = specimens(30)
    x[0, 7] += 3000
    assert not x.pr.simca("y", 5).pr.predict(NEW + 2 * (np.arange(120) % 2)).accepted.any()


def test_pca_limits_leave_replicates_out_together():
    def alarms(**options):
        models = (specimens(20, repeats=3, seed=seed).pr.pca(4, **options) for seed in range(8))
        return np.mean([model.pr.predict(NEW).outlier.mean() for model in models])

    assert alarms(groups="lot") < 0.04 < 0.15 < alarms()


def test_a_selection_of_components_has_the_limits_of_such_a_model():
    x = specimens(20, repeats=3)
    whole, few = (x.pr.pca(count, groups="lot") for count in (None, 3))
    found = whole.sel(component=[3, 1, 2]).pr.predict(NEW)
    np.testing.assert_allclose([found.t2_limit, found.q_limit], [few.t2_limit_new, few.q_limit_new])
    with pytest.raises(specpr.LabelError, match="not for 2, 3"):
        whole.sel(component=[2, 3]).pr.predict(NEW)


@pytest.mark.parametrize("repeats", [1, 3])
def test_pls_intervals_and_limits_hold(repeats):
    models = [specimens(30, 120, repeats, seed).pr.pls("amount", groups="lot") for seed in range(8)]
    found = xr.concat([model.pr.evaluate(NEW) for model in models], "trial")
    held = (found.predicted_low <= NEW.amount) & (NEW.amount <= found.predicted_high)
    assert 0.9 < held.mean() < 0.99
    assert found.outlier.mean() < 0.06
    assert 0.75 < found.studentized_residual.std() < 1.25
    assert np.median([model.sizes["component"] for model in models]) <= 5
    spiked = NEW + 60 * (np.arange(120) == 50)
    assert models[0].pr.predict(spiked).outlier.mean() > 0.95


def test_a_large_set_is_validated_on_part_of_itself():
    model = specimens(1200, 20).pr.pls("amount", 4)
    found = model.pr.evaluate(specimens(2000, 20, seed=1))
    assert model.rmse_cv[-1] == pytest.approx(found.rmse.item(), rel=0.1)
    assert found.outlier.mean() < 0.04


def test_knn_flags_by_the_distance_between_specimens():
    x = specimens(30, repeats=3)
    model = x.pr.knn(x.amount > 0, groups="lot")
    assert model.pr.predict(NEW).outlier.mean() < 0.02
    assert model.pr.predict(NEW + 20).outlier.all()


@pytest.mark.parametrize("width", [12, 20, 36, 38, 60])
def test_lda_is_unsure_of_noise(width):
    models = (noise(40, width, seed).pr.lda("y") for seed in range(8))
    sureness = np.array([m.pr.predict(noise(100, width, 99)).evidence.max("group") for m in models])
    assert sureness.mean() < 0.63
    assert (sureness > 0.99).mean() < 0.005


def test_lda_finds_a_faint_difference_under_strong_variation():
    rng, codes = np.random.default_rng(0), np.arange(260) % 2
    shapes = scipy.linalg.orth(rng.normal(size=(150, 21))).T
    values = rng.normal(size=(260, 20)) * np.geomspace(300, 1, 20) @ shapes[:20]
    x = table(
        values + 0.2 * codes[:, None] * shapes[20] + 0.01 * rng.normal(size=(260, 150)), codes
    )
    assert x[:60].pr.lda("y").pr.evaluate(x[60:]).prediction_rate == 1


@pytest.mark.parametrize("heading", ["sample", "Sample name", "ID"])
def test_names_that_repeat_in_a_file_are_the_default_groups(heading, tmp_path):
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=(30, 20)), 3, axis=0) + 0.05 * rng.normal(size=(90, 20))
    lines = [",".join([heading, "class", *(f"v{n}" for n in range(20))])]
    lines += [f"s{n // 3},{'ab'[n // 3 % 2]},{','.join(map(str, values[n]))}" for n in range(90)]
    (tmp_path / "x.csv").write_text("\n".join(lines))
    x = specpr.read(tmp_path / "x.csv")

    def rate(x, **options):
        return x.pr.cross_validate(lambda x: x.pr.knn("class", 1), **options).prediction_rate

    assert rate(x) < 0.7 < 0.9 < rate(x, groups=False)
    named = x.assign_coords(sample=[f"s{n // 3}" for n in range(90)])
    assert rate(named) == rate(x)
    assert len(set(x.pr.split(by="class")[1]["sample"].values // 3.001)) == 8


def test_validation_takes_the_groups_of_its_model():
    found = clouds().pr.cross_validate(lambda x: x.pr.lda("y", groups="pair"))
    assert (found.fold.values[:-1:2] == found.fold.values[1::2]).all()


def test_names_of_classes_are_no_groups():
    x = clouds(gap=4)
    found = x.assign_coords(sample=x.y.values).pr.cross_validate(lambda x: x.pr.simca("y"))
    assert found.prediction_rate > 0.8


@settings(max_examples=10)
@given(st.integers(0, 99), st.sampled_from([0, 1e6]), st.booleans())
def test_screened_neighbors_are_the_exact_ones(seed, offset, whole_numbers):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 3, (1700, 7)) if whole_numbers else rng.normal(size=(1700, 7))
    values = values + float(offset)
    values[seed] += 1e3 * (seed % 2)
    x = table(values, np.arange(1700) % 3)
    fast, plain = (x[:1100].pr.knn("y", 4, metric=name) for name in ("euclidean", "sqeuclidean"))
    for one, other in ((fast, plain), (fast.pr.predict(x[1100:]), plain.pr.predict(x[1100:]))):
        np.testing.assert_allclose(one.evidence, other.evidence)
        np.testing.assert_allclose(one.neighbor_distance**2, other.neighbor_distance, 1e-6)


def test_a_model_names_the_axis_and_knows_rounded_labels():
    wavenumbers = 810.548 + 1.92871 * np.arange(120)
    x = specimens(20).assign_coords(feature=wavenumbers)
    model = x.rename(feature="wavenumber").pr.snv().pr.pls("amount", 2)
    found = model.pr.predict(x.assign_coords(feature=wavenumbers.round(2)))
    np.testing.assert_allclose(found.predicted, model.predicted)
    with pytest.raises(specpr.LabelError, match="lacks wavenumber"):
        model.pr.predict(x.assign_coords(feature=(wavenumbers + 0.05).round(2)))


def test_intervals_hold_where_few_samples_choose_the_components():
    held = []
    for seed in range(60):
        model = specimens(15, repeats=3, seed=seed).pr.pls("amount", groups="lot")
        found = model.pr.evaluate(specimens(100, seed=seed + 5000))
        held += [(found.predicted_low <= found.actual) & (found.actual <= found.predicted_high)]
    assert 0.935 < np.mean(held) < 0.975


@pytest.mark.parametrize(
    "prepare",
    [
        lambda x: x,
        lambda x: x.pr.autoscale()[:, ::-1],
        lambda x: x.pr.snv().pr.center().sel(wavelength=slice(1400, None)),
    ],
)
@pytest.mark.parametrize("shift", [-3, 3])
def test_pls_measures_and_flags_a_shift_of_the_bands(prepare, shift):
    x = specpr.datasets.simulate_nir(n_samples=200)
    model = prepare(x[:60]).pr.pls("protein")
    assert model.pr.predict(x[60:]).outlier.mean() < 0.08
    found = model.pr.predict(shifted(x[60:], shift))
    assert found.axis_shift.median() == pytest.approx(shift, rel=0.15)
    assert found.outlier.mean() > 0.95
    assert "bands seem shifted" in repr(found.pr.summary())


def test_spectra_that_were_centred_by_hand_have_no_test_of_a_shift():
    x = specpr.datasets.simulate_nir()
    assert "axis_shift" not in (x - x.mean("sample")).pr.pls("protein")
