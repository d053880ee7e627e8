import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rarefind
from helpers import imbalanced
from rarefind import InputError
from rarefind.data.dealing import deal
from rarefind.data.repeated_ids import find_repeated_id
from rarefind.data.split_units import find_units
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 3)), min_size=1, max_size=120),
    st.sampled_from([[0.8, 0.2], [0.5, 0.5], [0, 1 / 3, 1 / 3, 1 / 3], [0.2] * 5]),
    st.integers(0, 1000),
)
def test_units_stay_whole_and_each_part_gets_its_share_of_the_rarest(rows, shares, seed):
    units, labels = np.array(rows).T
    parts = deal(units, labels, np.array(shares), np.random.default_rng(seed))
    assert (pd.Series(parts).groupby(units).nunique() == 1).all()
    sizes = np.bincount(labels)
    rarest = np.where(sizes > 0, sizes, np.inf).argmin()
    own = pd.Series(parts[labels == rarest]).groupby(units[labels == rarest]).first()
    dealt = np.bincount(own, minlength=len(shares))
    assert np.abs(dealt - np.array(shares) * len(own)).max() < 1


@pytest.mark.parametrize("shares", [[0.8, 0.2], [0.2] * 5])
def test_large_and_risky_units_have_the_same_chance_of_each_part_as_any_other(shares):
    # Ten units with rare rows and ten without, each of its own size.
    units = np.repeat(np.arange(20), np.tile([1, 1, 1, 1, 2, 2, 3, 6, 12, 40], 2))
    labels = (units < 10) & (pd.Series(units).groupby(units).cumcount() % 3 == 0).to_numpy()
    firsts, rng = np.unique(units, return_index=True)[1], np.random.default_rng(0)
    parts = np.array([deal(units, 1 * labels, np.array(shares), rng)[firsts] for _ in range(600)])
    for part, share in enumerate(shares):
        assert (parts == part).mean(axis=0) == pytest.approx(share, abs=0.06)


def measurements(rows, columns=6, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    frame["x1"] = np.exp(frame["x1"]) * 1000
    return frame.assign(label=(np.arange(rows) % 8 == 0).astype(int))


def share_split(planned, origins):
    """Of the original rows, those with copies on both sides of some split."""
    roles = pd.DataFrame(planned.splits.roles.T)
    return (roles.groupby(origins).nunique() > 1).any(axis=1).mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "noise", "copies", "rare_only"),
    [
        (8, 0.01, 3, False),
        (12, 0.1, 3, False),
        (4, 0.005, 2, False),
        (40, 0.05, 4, False),
        (6, 0.02, 25, True),
    ],
)
def test_near_identical_rows_stay_on_one_side(columns, noise, copies, rare_only):
    once, rng = measurements(480, columns), np.random.default_rng(1)
    origins = np.repeat(once.index, np.where(once["label"] | (not rare_only), copies, 1))
    frame = once.iloc[origins].reset_index(drop=True)
    frame.iloc[:, :-1] += rng.normal(0, noise, (len(frame), columns)) * once.std().to_numpy()[:-1]
    frame["visit"] = frame.groupby(origins).cumcount()

    planned = plan(frame)

    assert share_split(planned, origins) < 0.02
    assert len(np.unique(planned.splits.units)) == pytest.approx(480, rel=0.05)
    assert any("nearly the same" in note for note in planned.notes)
    assert any("was oversampled" in note for note in planned.notes) == rare_only
    assert share_split(plan(frame, duplicates="split"), origins) > 0.1


@pytest.mark.slow
@pytest.mark.parametrize("columns", [2, 3, 8, 30])
def test_independent_rows_are_neither_joined_nor_left_out(columns):
    planned = plan(measurements(1500, columns))
    assert planned.notes == []
    assert planned.splits.units is None
    assert len(planned.splits.scored) + len(planned.splits.holdout) == 1500


@pytest.mark.parametrize(("columns", "decimals"), [(2, 12), (4, 5), (20, 3)])
def test_rows_that_smote_made_beforehand_are_left_out(columns, decimals):
    from imblearn.over_sampling import SMOTE

    once = measurements(800, columns)
    once["x1"] = np.log(once["x1"])
    X, y = SMOTE(random_state=0).fit_resample(once.iloc[:, :-1], once["label"])
    planned = plan(X.round(decimals).assign(label=y))
    used = np.append(planned.splits.scored, planned.splits.holdout)
    assert (used < 800).sum() >= 798
    # A row within rounding of its parent shows no line, and is that parent's twin.
    units = find_units(planned.table, folds=5, keep_twins=True).codes
    assert (~np.isin(units[used], units[:800])).sum() <= 12
    assert any("as by SMOTE" in note for note in planned.notes)


@pytest.mark.parametrize("how", ["copies", "noisy copies", "whole numbers"])
def test_an_oversampled_file_is_judged_on_its_own_rows_and_for_its_rare_class(how):
    from imblearn.over_sampling import SMOTE, RandomOverSampler

    once = measurements(800)
    X, y = once.iloc[:, :-1].assign(x1=np.log(once["x1"])), np.where(once["label"], "fraud", "ok")
    sampler = RandomOverSampler(shrinkage=0.05 if "noisy" in how else None, random_state=0)
    if how == "whole numbers":
        X, sampler = (100 * X).astype(int), SMOTE(random_state=0)
    X, y = sampler.fit_resample(X, y)

    planned = plan(X.assign(label=y))

    used = np.append(planned.splits.scored, planned.splits.holdout)
    assert (y[used] == "ok").sum() == 700
    left_out = 700 - (y[used] == "fraud").sum()
    assert left_out == pytest.approx(600, rel=0.05)
    assert planned.table.classes[planned.goal.positive] == "fraud"


def test_rare_rows_that_repeat_unevenly_are_all_used():
    once = measurements(800)
    times = np.where(once["label"], np.random.default_rng(0).geometric(0.3, 800), 1)
    splits = plan(once.loc[once.index.repeat(times)]).splits
    assert len(splits.scored) + len(splits.holdout) == times.sum()


def test_a_measurement_that_is_fixed_for_each_owner_stands_in_for_a_missing_id():
    def found(frame, *known):
        planned = plan(frame)
        repeated = find_repeated_id(planned.table, planned.splits.scored, known)
        return repeated and repeated.column

    rng, once = np.random.default_rng(0), measurements(400, 2)
    visits = pd.concat([once[["x0", "label"]]] * 4).assign(pulse=rng.normal(size=1600))
    assert found(visits) == "x0"
    assert found(visits, "x0") is None
    assert found(pd.concat([once] * 4)) is None
    graded = visits.assign(x0=(rng.normal(size=1600) + 3 * visits["label"]).round(1))
    assert found(graded) is None


def test_a_class_whose_columns_are_equal_is_not_taken_for_interpolated():
    frame = measurements(1600, 3)
    frame.loc[frame["label"] == 1, ["x1", "x2"]] = frame[["x0", "x0"]].to_numpy()[::8]
    assert not any("SMOTE" in note for note in plan(frame).notes)


def test_a_record_number_is_an_identifier_and_a_sorted_measurement_is_not(frame):
    rng = np.random.default_rng(0)
    rising = 10_000 + rng.integers(1, 40, 600).cumsum()
    frame = frame.assign(
        up=rising,
        down=rising[::-1],
        joined=np.roll(rising, 250),
        cents=np.sort(rng.lognormal(12, 1, 600).round()),
        grams=np.sort(rng.normal(5e6, 4e5, 600).round()),
        shuffled=rng.permutation(rising),
        record_no=rng.permutation(rising),
    )
    names = [column.name for column in plan(frame).table.columns]
    assert names[4:] == ["cents", "grams", "shuffled"]


def accused(frame, **settings):
    notes = rarefind.inspect(frame, target="label", **settings)["warnings"]
    return [note.split("'")[1] for note in notes if "gives away" in note]


def test_the_leak_check_names_copies_of_the_target_and_no_coin():
    rng = np.random.default_rng(0)
    label = (rng.random(60_000) < 0.02).astype(int)
    frame = pd.DataFrame(rng.integers(2, size=(60_000, 7))).add_prefix("coin")
    frame = frame.assign(
        x=rng.normal(size=60_000),
        nearly=label ^ (rng.random(60_000) < 0.02),
        copy=label,
        label=label,
    )
    assert accused(frame) == ["copy", "nearly"]


def test_the_leak_check_is_not_misled_by_copies_or_by_an_owners_rows():
    once = measurements(300)
    assert accused(pd.concat([once] * 3)) == []
    visits = pd.concat([once.assign(patient=once.index * 7 % 300)] * 5)
    visits["pulse"] = np.random.default_rng(0).normal(size=1500)
    assert accused(visits) == accused(visits, group="patient") == []
    assert accused(visits.assign(refund=visits["label"] * visits["pulse"] ** 2)) == ["refund"]


@pytest.mark.slow
def test_no_small_real_table_gets_a_false_alarm_about_leaks(data):
    targets = {"kc2": "problems", "mc2": "Defective", "mw1": "Defective"}
    for file in [*data.glob("defects/*.arff"), *data.glob("multiclass/*.csv")]:
        target = targets.get(file.stem, "defects" if file.suffix == ".arff" else "class")
        planned = plan(file, target=target)
        assert not re.search("gives away|nearly the same|oversampled", str(planned.notes)), file
        assert find_repeated_id(planned.table, planned.splits.scored) is None, file


def test_data_simulated_from_the_studys_own_seed_is_not_split_along_a_column():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"first": rng.random(3000), "label": rng.random(3000) < 0.2})
    planned = plan(frame)
    assert frame["first"][planned.splits.holdout].mean() == pytest.approx(0.5, abs=0.05)
    parts = planned.splits.inner_parts(planned.table, np.arange(3000))
    assert frame["first"].groupby(parts).mean().to_numpy() == pytest.approx(0.5, abs=0.05)
