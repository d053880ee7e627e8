import numpy as np
import pandas as pd
import pytest
from imblearn import over_sampling, under_sampling
from imblearn.pipeline import make_pipeline
from imblearn.utils.estimator_checks import estimator_checks_generator
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

import rarefind
from rarefind.evaluation.cache import StageCache
from rarefind.methods.resamplers.nearest import nearest_others
from rarefind.methods.resamplers.rows import Rows

GROWERS = [rarefind.SMOTE, rarefind.BorderlineSMOTE, rarefind.SVMSMOTE, rarefind.ADASYN]
CLEANERS = [
    rarefind.TomekLinks,
    rarefind.EditedNearestNeighbours,
    rarefind.SMOTETomek,
    rarefind.SMOTEENN,
]
ALL = [
    *GROWERS,
    *CLEANERS,
    rarefind.RandomOverSampler,
    rarefind.RandomUnderSampler,
    rarefind.NearMiss,
]


def blobs(sizes, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).normal(size=(len(y), 3)) + 0.8 * y[:, None], y


@pytest.mark.parametrize("kind", [*GROWERS, rarefind.RandomOverSampler])
def test_oversampling_raises_every_class_to_the_ratio(kind):
    X, y = blobs([200, 130, 30, 2, 1])
    new_X, new_y = kind(ratio=0.5, random_state=0).fit_resample(X, y)
    assert np.bincount(new_y).tolist() == [200, 130, 100, 100, 100]
    assert (new_X[: len(X)] == X).all()


@pytest.mark.parametrize("kind", [rarefind.RandomUnderSampler, rarefind.NearMiss])
def test_undersampling_scales_to_the_rare_class_and_not_to_a_tiny_one(kind):
    _, y = kind(ratio=0.5, random_state=0).fit_resample(*blobs([200, 50, 30, 2]))
    assert np.bincount(y).tolist() == [60, 50, 30, 2]


def test_smote_rows_lie_between_a_row_and_one_of_its_neighbours():
    X, y = blobs([100, 20])
    sampler = rarefind.SMOTE(k_neighbors=3, random_state=0)
    new_X, _ = sampler.fit_resample(X, y)
    near = 100 + NearestNeighbors(n_neighbors=3).fit(X[100:]).kneighbors()[1]
    for row, seed in zip(new_X[120:], sampler.sample_indices_[120:], strict=True):
        steps = (row - X[seed]) / (X[near[seed - 100]] - X[seed])
        assert any(np.ptp(step) < 1e-6 and 0 <= step[0] <= 1 for step in steps)


def test_borderline_grows_from_the_rows_that_imbalanced_learn_calls_dangerous():
    X, y = blobs([300, 60])
    peer = over_sampling.BorderlineSMOTE(random_state=0).fit(X, y)
    peer.fit_resample(X, y)
    weights = rarefind.BorderlineSMOTE().seed_weights(Rows.given(X, y), 1)
    assert (300 + np.flatnonzero(weights)).tolist() == peer.in_danger_indices[1].tolist()


def test_adasyn_grows_in_proportion_to_foreign_neighbours():
    X, y = blobs([20_000, 40])
    X[y == 1] += 2
    sampler = rarefind.ADASYN(random_state=0)
    sampler.fit_resample(X, y)
    foreign = (y[NearestNeighbors(n_neighbors=6).fit(X).kneighbors(X[y == 1])[1][:, 1:]] == 0).sum(
        1
    )
    grown = np.bincount(sampler.sample_indices_[len(y) :] - 20_000, minlength=40)
    assert grown / grown.sum() == pytest.approx(foreign / foreign.sum(), abs=0.008)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("ours", "peer"),
    [
        (rarefind.TomekLinks(), under_sampling.TomekLinks()),
        (rarefind.EditedNearestNeighbours(), under_sampling.EditedNearestNeighbours()),
        *((rarefind.NearMiss(version=v), under_sampling.NearMiss(version=v)) for v in (1, 2, 3)),
    ],
)
def test_cleaning_keeps_the_rows_that_imbalanced_learn_keeps(ours, peer):
    for sampler in (ours, peer):
        sampler.fit_resample(*blobs([300, 120, 40]))
    assert ours.sample_indices_.tolist() == sorted(peer.sample_indices_)


@pytest.mark.parametrize("kind", ["all", "mode"])
@pytest.mark.parametrize("neighbours", [1, 2, 4])
def test_editing_settles_tied_votes_as_imbalanced_learn_does(neighbours, kind):
    settings = {"n_neighbors": neighbours, "kind_sel": kind}
    ours, peer = (m.EditedNearestNeighbours(**settings) for m in (rarefind, under_sampling))
    for sampler in (ours, peer):
        sampler.fit_resample(*blobs([300, 200, 120, 40]))
    assert ours.sample_indices_.tolist() == sorted(peer.sample_indices_)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [2, 3, 7, 33, 64, 150, 1500])
def test_nearest_rows_are_those_of_a_full_distance_table(rows):
    rng = np.random.default_rng(rows)
    for points in (rng.normal(1000, 1, (rows, 6)), rng.integers(3, size=(rows, 4))):
        points = points.astype(np.float32)
        distances = cdist(points, points) + np.diag(np.full(rows, np.inf))
        for count in {1, min(5, rows - 1), min(40, rows - 1)}:
            found = np.take_along_axis(distances, nearest_others(points, count), axis=1)
            assert found == pytest.approx(np.sort(distances)[:, :count], abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("columns", "far"), [(1, 0), (2, -30), (3, 10_000)])
def test_nearest_rows_are_found_where_they_are_dense_and_far_from_the_centre(columns, far):
    points = np.random.default_rng(0).normal(size=(6000, columns)).astype(np.float32)
    points[:1500, 0] += far
    found = np.linalg.norm(points[nearest_others(points, 3)] - points[:, None], axis=2)
    assert found == pytest.approx(KDTree(points).query(points, 4)[0][:, 1:], rel=1e-3)


def test_cleaners_that_share_a_cache_keep_the_rows_that_they_keep_alone():
    X, y = blobs([300, 60])
    shared = Rows.given(X, y, memo=StageCache(10**8))
    for sampler in (
        rarefind.TomekLinks(),
        rarefind.EditedNearestNeighbours(n_neighbors=5),
        rarefind.SMOTETomek(random_state=0),
        rarefind.SMOTEENN(random_state=0),
        rarefind.SMOTEENN(random_state=1),
        rarefind.SMOTEENN(random_state=0, ratio=0.5),
        rarefind.SMOTEENN(random_state=0, k_neighbors=2),
    ):
        alone = sampler.fit_resample(X, y)[0]
        assert np.array_equal(sampler.resample(shared).X, alone)


@pytest.mark.parametrize("kind", [rarefind.SMOTETomek, rarefind.SMOTEENN])
def test_combined_resamplers_obey_the_ratio(kind):
    _, y = kind(ratio=0.25, random_state=0).fit_resample(*blobs([800, 40]))
    assert 40 < (y == 1).sum() <= 200


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("numbers", [0, 2])
@pytest.mark.parametrize("kind", ALL)
def test_category_codes_are_never_interpolated_and_no_class_is_lost(kind, numbers):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, y = blobs([80, 25, *rng.integers(1, 5, size=2)], seed)
        codes = rng.choice([0, 10, 50], (len(y), 2)) + y[:, None]
        sampler = kind(categorical_features=[0, 1], random_state=seed)

        new_X, new_y = sampler.fit_resample(np.hstack([codes, X[:, :numbers]]), y)

        assert np.isin(new_X[:, :2] - new_y[:, None], [0, 10, 50]).all()
        assert set(new_y) == set(y)


def test_a_resampler_works_in_a_pipeline_with_text_labels():
    X, y = blobs([200, 20])
    labels = np.array(["ok", "rare"])[y]
    plain = LogisticRegression().fit(X, labels)
    balanced = make_pipeline(rarefind.SMOTE(random_state=0), LogisticRegression()).fit(X, labels)
    assert (balanced.predict(X) == "rare").sum() > 2 * (plain.predict(X) == "rare").sum()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ALL)
def test_a_sampler_passes_the_checks_of_imbalanced_learn(kind):
    for sampler, check in estimator_checks_generator(kind(random_state=0)):
        check(sampler)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "strategies"),
    [
        ("SMOTE", ["auto", "minority", {"b": 150}]),
        ("RandomOverSampler", ["auto", "not minority", {"b": 150, "c": 41}]),
        ("RandomUnderSampler", ["auto", "majority", {"a": 77}]),
        ("NearMiss", ["auto", "majority", {"a": 77}]),
        ("TomekLinks", ["auto", "all", ["b"]]),
        ("EditedNearestNeighbours", ["auto", "majority", ["b"]]),
    ],
)
def test_a_sampling_strategy_gives_the_class_sizes_of_imbalanced_learn(name, strategies):
    X, y = blobs([300, 120, 40])
    frame, labels = pd.DataFrame(X, columns=[*"pqr"]), pd.Series(np.array([*"abc"])[y], name="y")
    peer = getattr(over_sampling, name, None) or getattr(under_sampling, name)
    for strategy in strategies:
        made, ours = getattr(rarefind, name)(sampling_strategy=strategy).fit_resample(frame, labels)
        theirs = peer(sampling_strategy=strategy).fit_resample(frame, labels)[1]
        assert ours.value_counts().to_dict() == theirs.value_counts().to_dict()
        assert made.dtypes.equals(frame.dtypes)


@pytest.mark.parametrize("kind", ALL)
def test_a_frame_keeps_its_text_and_its_types(kind):
    X, y = blobs([90, 20])
    frame = pd.DataFrame({"x": X[:, 0], "n": np.arange(110), "shop": np.array([*"ab"])[y]})
    frame["kind"] = pd.Categorical(frame["shop"], categories=[*"bza"])
    made, labels = kind(random_state=np.random.RandomState(0)).fit_resample(frame, y)
    assert made.dtypes.equals(frame.dtypes)
    assert made["shop"].tolist() == made["kind"].tolist() == ["ab"[label] for label in labels]


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        (rarefind.BorderlineSMOTE(kind="borderline-3"), "kind must be 'borderline-1' or"),
        (rarefind.SMOTE(k_neighbors=0), "k_neighbors must be greater than 0"),
        (rarefind.SMOTE(ratio=2), "ratio must be less than or equal to 1"),
        (rarefind.SMOTE(ratio=0.5, sampling_strategy=0.3), "not both"),
        (rarefind.NearMiss(version=4), "version must be 1, 2 or 3"),
    ],
)
def test_a_setting_that_cannot_act_is_refused(sampler, message):
    with pytest.raises(ValueError, match=message):
        sampler.fit_resample(*blobs([90, 20]))
