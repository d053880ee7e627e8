import numpy as np
import pandas as pd
import pytest

from helpers import imbalanced
from rarefind import InputError
from rarefind.study.plan import plan_study


def plan(frame, **settings):
    return plan_study(frame, None, {"target": "label"} | settings)


def every_split(planned):
    for splits in [planned.splits, *planned.outer]:
        for fold in range(len(splits)):
            yield splits.train(fold), splits.validation(fold)
        yield np.flatnonzero(splits.roles.any(axis=0)), splits.holdout
    for outer in planned.outer:
        yield (
            np.append(np.flatnonzero(outer.roles.any(axis=0)), outer.holdout),
            planned.splits.holdout,
        )


@pytest.mark.parametrize("by", ["group", "time_column", "group time_column"])
@pytest.mark.parametrize("seed", range(6))
def test_no_group_no_twin_and_no_later_row_is_trained_on(seed, by):
    rng = np.random.default_rng(seed)
    frame = imbalanced(700, seed=seed)
    frame.iloc[600:, :4] = frame.iloc[rng.integers(600, size=100), :4].to_numpy()
    when = rng.integers(200, size=700)
    roles = {
        "group": (when + rng.integers(3, size=700)) * 10 + rng.integers(2, size=700),
        "time_column": when,
    }
    twins = frame.iloc[:, :4].astype(str).fillna("").agg("|".join, axis=1).to_numpy()
    frame = frame.assign(**{role: roles[role] for role in by.split()})

    planned = plan(frame, seed=seed, nested=2, folds=3, **{role: role for role in by.split()})

    assert [column.name for column in planned.table.columns] == ["a", "b", "count", "colour"]
    for train, test in every_split(planned):
        assert len(train) > 0
        assert len(test) > 0
        if "time" not in by and not any("link too many" in note for note in planned.notes):
            assert not set(twins[train]) & set(twins[test])
        if "group" in by:
            assert not set(roles["group"][train]) & set(roles["group"][test])
        if "time" in by:
            assert when[train].max() < when[test].min()


@pytest.mark.parametrize("seed", range(5))
def test_classes_are_spread_evenly_and_every_row_is_validated_once_a_round(seed):
    planned = plan(imbalanced(500, (0.85, 0.1, 0.05), seed=seed), seed=seed, repeats=2)
    splits, labels = planned.splits, planned.table.labels
    assert np.abs(np.bincount(labels[splits.holdout]) - 0.2 * np.bincount(labels)).max() <= 1
    sizes = np.array([np.bincount(labels[splits.validation(fold)]) for fold in range(10)])
    assert np.ptp(sizes, axis=0).max() <= 1
    for first in (0, 5):
        validated = np.concatenate([splits.validation(first + fold) for fold in range(5)])
        assert sorted([*validated, *splits.holdout]) == list(range(500))
    assert splits.validation(0).tolist() != splits.validation(5).tolist()


def test_a_class_of_two_rows_is_named_and_always_trained_on(frame):
    frame.loc[:1, "label"] = "tiny"
    planned = plan(frame)
    assert any("'tiny' (2 rows)" in note for note in planned.notes)
    assert all({0, 1} & set(planned.splits.train(fold)) for fold in range(len(planned.splits)))


def test_few_distinct_rows_are_split_plainly_and_it_is_said(frame):
    planned = plan(frame[["colour", "label"]])
    assert len(planned.splits.holdout) == 120
    assert any("split plainly" in note for note in planned.notes)


def test_a_given_test_set_is_the_holdout_and_keeps_its_groups_to_itself(frame):
    frame["shop"] = np.arange(600) // 7
    planned = plan(frame[:500], test=frame[500:], group="shop")
    assert planned.splits.holdout.tolist() == list(range(500, 600))
    assert not planned.splits.roles[:, 497:].any()
    assert planned.table.overview()["rows"] == 500


def test_impossible_splits_are_refused(frame):
    with pytest.raises(InputError, match="too few for 5 folds"):
        plan(frame, group="colour")
    with pytest.raises(InputError, match="time order"):
        plan(frame.assign(day=pd.Timestamp("2024-01-01")), time_column="day")


def test_in_time_order_repeated_rows_are_kept_and_lost_groups_are_reported(frame):
    frame = frame[["count", "colour", "label"]].assign(day=np.arange(600), more=np.arange(600) % 7)
    assert len(plan(frame, time_column="day").splits.train(4)) > 400
    recurring = frame.assign(shop=np.random.default_rng(0).integers(300, size=600))
    assert any(
        "Groups recur" in note for note in plan(recurring, time_column="day", group="shop").notes
    )


def test_a_test_set_or_an_outer_fold_of_one_class_is_refused(frame):
    with pytest.raises(InputError, match="at least two classes"):
        plan(frame, test=frame[frame["label"] == "ok"])
    frame.loc[400:, "label"] = "ok"
    with pytest.raises(InputError, match="single class"):
        plan(frame.assign(day=np.arange(600)), time_column="day", nested=3, holdout=0)
