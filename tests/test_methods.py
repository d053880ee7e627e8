"""What every entry of the catalog promises the rest of rarefind."""

import copy
import math
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from rarefind.config.configuration import Choice
from rarefind.config.space import load_space
from rarefind.methods.catalog import CATALOG, LEARNERS, RESAMPLERS, freeze
from rarefind.methods.method import Work
from rarefind.methods.plugin import keywords
from rarefind.methods.resamplers.rows import Rows
from rarefind.methods.toolkit import Toolkit

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
TOOLKIT = Toolkit(load_space("deep"), {})
BRIEF = {"n_estimators": 8, "max_iter": 15, "steps": 5}
EVERY = [(role, name) for role, methods in CATALOG.items() for name in methods]


def blobs(sizes, seed=0):
    """Each class lies along its own axis, and the last column is a category."""
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(y), 4)) + 4 * np.eye(4)[y]
    X[:, -1] = rng.integers(3, size=len(y))
    return X.astype(np.float32), y


def built(role, name, **offered):
    searched = TOOLKIT.space.options(role)[name].parameters
    options = {key: value for key, value in BRIEF.items() if key in searched}
    return TOOLKIT.build(role, Choice(name, options), random_state=0, **offered)


def frozen(name, X, y, weights=None):
    learner = built("learner", name)
    offered = {"sample_weight": weights, "row_weights": weights}
    learner.fit(X, y, **{k: v for k, v in offered.items() if k in keywords(type(learner).fit)})
    return freeze(learner, X, y)


@pytest.mark.slow
def test_the_catalog_imports_no_learning_library():
    program = "import sys, rarefind.methods.toolkit; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"sklearn", "imblearn", "xgboost", "lightgbm", "catboost", "torch"} & set(loaded)


@pytest.mark.parametrize(("role", "name"), EVERY)
def test_more_rows_never_cost_less(role, name):
    method = CATALOG[role][name]
    for classes in (2, 30):
        works = [Work(rows, 40, classes, {}, [3, 500]) for rows in (60, 6000, 600_000)]
        costs = [method.cost(work) + method.scoring(work) for work in works]
        assert 0 < costs[0] <= costs[1] <= costs[2] < math.inf


@pytest.mark.parametrize(("role", "name"), EVERY)
def test_bounds_leave_a_value_even_for_an_empty_class(role, name):
    bounds = CATALOG[role][name].bounds(np.array([[50, 1, 0], [50, 2, 1]]))
    assert all(0 < low <= high for low, high in bounds.values())


@pytest.mark.parametrize("sizes", [(100, 40), (100, 50, 40)])
@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_learns_and_its_frozen_form_travels(name, sizes):
    (X, y), (fresh, truth) = blobs(sizes), blobs(sizes, seed=1)
    predictor = frozen(name, given := X.copy(), y)
    scores = predictor.scores(fresh)

    assert type(predictor) in LEARNERS[name].stored
    assert scores.shape == (len(fresh), len(sizes))
    assert (scores.argmax(axis=1) == truth).mean() > 0.9
    assert np.array_equal(given, X)
    assert np.array_equal(frozen(name, X, y).scores(fresh), scores)
    assert np.array_equal(pickle.loads(pickle.dumps(copy.copy(predictor))).scores(fresh), scores)
    assert predictor.scores(fresh[:1]) == pytest.approx(scores[:1], abs=1e-4)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_copes_with_a_class_of_one_row(name):
    X, y = blobs((60, 20, 1))
    assert np.isfinite(frozen(name, X, y).scores(X)).all()


@pytest.mark.parametrize("name", [name for name, one in LEARNERS.items() if one.takes_weights])
def test_weights_settle_what_the_rows_leave_open(name):
    """Each row comes once in either class."""
    X = np.tile(blobs((60,))[0], (2, 1))
    y = np.repeat([0, 1], 60)
    for heavy in (0, 1):
        scores = frozen(name, X, y, np.where(y == heavy, 1.9, 0.1)).scores(X)
        assert (scores.argmax(axis=1) == heavy).mean() > 0.7


@pytest.mark.parametrize("name", [name for name, one in RESAMPLERS.items() if one.estimator])
def test_a_resampler_says_where_its_rows_come_from(name):
    method, (X, y) = RESAMPLERS[name], blobs((120, 30, 2))
    X[:, :3] /= np.abs(X[:, :3]) ** 0.9  # Classes that overlap give cleaners work.
    given = Rows.given(X.copy(), y, [3])

    def resampled():
        sampler = built("resampler", name)
        if method.chosen_after_training is None:
            return sampler.resample(replace(given))
        return sampler.generate(given, sampler.train([given])[0])

    rows = resampled()
    real = ~rows.synthetic
    assert np.array_equal(given.X, X)
    assert np.array_equal(rows.X, resampled().X)
    assert np.array_equal(rows.X[real], X[rows.origin[real]])
    assert np.array_equal(rows.y, y[rows.origin])
    assert np.isin(rows.X[:, 3], [0, 1, 2]).all()
    assert rows.counts.all()
    assert method.resamples == (len(rows.y) != len(y))
    assert (rows.counts <= (method.sizes(given.counts, 1) if method.sizes else given.counts)).all()
