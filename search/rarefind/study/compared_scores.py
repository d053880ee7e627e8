"""The scores of studies of one data set, with intervals for their differences."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rarefind.arrays import Array
from rarefind.config.settings import GoalSettings
from rarefind.decision.goal import Goal
from rarefind.decision.intervals import Interval, interval, paired_intervals, tail_share
from rarefind.decision.measures import Measures
from rarefind.decision.rule import rule_from_json
from rarefind.decision.totals import Draws, whole_draws
from rarefind.decision.truth import Truth
from rarefind.errors import unknown
from rarefind.model.storage import load_sealed
from rarefind.record.array_files import has_scores, load_arrays, load_scores
from rarefind.record.documents import Judgement
from rarefind.record.journal import Journal
from rarefind.record.study import Study
from rarefind.record.trial import Trial, best_of, complete
from rarefind.study.operating_point import conclude

_DRAWS, _DRAWS_FOR_A_CUSTOM_METRIC = 2000, 100


@dataclass(frozen=True)
class Answers:
    """What a model said about some rows of the table."""

    goal: Goal
    truth: Truth  # Of the whole table.
    rows: Array
    probabilities: Array
    decisions: Array

    def measures(self, draws: Draws | None = None) -> Measures:
        own = draws and Draws(draws.units[self.rows], draws.weights)
        truth = self.truth.take(self.rows)
        return Measures(self.goal, truth, self.probabilities, self.decisions, own)

    def noise(self, metric: str, draws: Draws) -> Array:
        """How far the metric moves under each draw of the whole table."""
        return self.measures(draws).value(metric) - self.measures().value(metric)


@dataclass(frozen=True)
class Score:
    value: float
    basis: str
    answers: list[Answers]  # Empty where a trial's scores were not kept.
    reported: Interval | None = None  # As the study's own report gives it.


def judgement_at(study: Study, point: GoalSettings) -> Judgement:
    if point == study.operating_point():
        return study.folder.finished_result()
    model, outputs = load_sealed(study.folder.model_file), load_arrays(study.folder.outputs_file)
    return conclude(study, point, model.members, model.encoders, baseline=None, **outputs).result


def study_score(
    study: Study, point: GoalSettings, judged: Judgement, metric: str, *, is_own_goal: bool
) -> Score:
    """The soundest that the study has."""
    result = study.folder.finished_result()
    if is_own_goal and metric in (nested := result["nested"] or {}):
        outer = [Study(folder) for folder in study.folder.with_outer()[:-1]]
        answers = [_on_holdout(each, point, each.folder.finished_result()) for each in outer]
        return Score(nested[metric]["mean"], "by nested cross-validation", answers)
    if found := (judged["holdout"] or {}).get(metric):
        return Score(found["value"], "on the holdout", [_on_holdout(study, point, judged)], found)
    done = _complete_trials(study, metric)
    best = _best_on_folds(study, done, metric)
    if len(done) > 1 and metric == study.manifest["metric"] and (found := result["estimate"]):
        return Score(found["value"], best.basis, best.answers, found)
    return best


def scores_by(study: Study, metric: str, by: Sequence[str]) -> Iterator[tuple[list[str], Score]]:
    """The score of the best trial for each value of these parameters."""
    done = _complete_trials(study, metric)
    known = {key for trial in done for key in trial.params}
    if mistyped := [key for key in by if key not in known and "." not in key]:
        raise unknown("parameter", mistyped[0], sorted(known))
    groups = defaultdict(list)
    for trial in done:
        groups[tuple(str(trial.params[key]) for key in by if key in trial.params)].append(trial)
    for values, trials in groups.items():
        yield list(values), _best_on_folds(study, trials, metric)


def _complete_trials(study: Study, metric: str) -> list[Trial]:
    trials = Journal(study.folder.journal_file).trials()
    done = complete(trials[: study.folder.finished_result()["trials"]])
    if metric not in done[0].metrics:
        raise unknown("metric", metric, done[0].metrics)
    return done


def _best_on_folds(study: Study, trials: list[Trial], metric: str) -> Score:
    best, answers = best_of(trials, study.manifest["sign"]) or trials[0], []
    if has_scores(study.folder, best.number):
        outputs = load_scores(study.folder, best.number)
        answers = [Answers(*study.goal_at(study.settings), study.splits.scored, *outputs)]
    return Score(best.metrics[metric], "on the folds", answers)


def _on_holdout(study: Study, point: GoalSettings, judged: Judgement) -> Answers:
    (goal, truth), rows = study.goal_at(point), study.splits.holdout
    probabilities = load_arrays(study.folder.outputs_file)["on_holdout"]
    rule = rule_from_json(judged["model"]["rule"])
    return Answers(
        goal, truth, rows, probabilities, rule.decide(probabilities, truth.take(rows).amounts)
    )


class Difference(Interval):
    shared_rows: float  # The share of the rows that both were scored on.


def intervals_of(
    methods: Mapping[str, list[Score]], metric: str, sign: int
) -> tuple[dict[str, Interval], dict[str, Difference]]:
    """Each method's mean score, and that minus the best method's.

    All are scored under the same bootstrap draws of the whole table. So a difference is paired on
    whatever rows the two share, and its interval widens for those that they do not.
    """
    means = {name: float(np.mean([s.value for s in own])) for name, own in methods.items()}
    answers = {
        name: [part for score in own for part in score.answers]
        for name, own in methods.items()
        if all(score.answers for score in own)
    }
    if not answers:
        return {}, {}
    parts = [part for own in answers.values() for part in own]
    grouped = next((part for part in parts if part.truth.groups is not None), parts[0])
    count = _DRAWS_FOR_A_CUSTOM_METRIC if ":" in metric else _DRAWS
    draws = whole_draws(grouped.truth, count, np.random.default_rng(0))
    tail = tail_share(grouped.goal, grouped.truth.take(grouped.rows))
    drawn = {
        name: means[name] + np.mean([part.noise(metric, draws) for part in own], axis=0)
        for name, own in answers.items()
    }
    intervals = {name: interval(means[name], [drawn[name]], tail) for name in drawn}
    for name, (score, *others) in methods.items():
        if score.reported and not others:
            intervals[name] = score.reported

    best = max(means, key=lambda name: sign * means[name])
    differences: dict[str, Difference] = {}
    for name in (name for name in drawn if name != best and best in drawn):
        gap, pair = means[name] - means[best], (*answers[name], *answers[best])
        ends = interval(gap, [drawn[name] - drawn[best]], tail)
        if len(pair) == 2 and np.array_equal(pair[0].rows, pair[1].rows):
            # A bootstrap alone is too sure of a lead that rests on a few rows.
            found = paired_intervals(pair[0].measures(), pair[1].measures(), 0, [metric])[metric]
            ends["low"] = gap + found["low"] - found["value"]
            ends["high"] = gap + found["high"] - found["value"]
        differences[name] = {**ends, "shared_rows": _shared(answers[name], answers[best])}
    return intervals, differences


def _shared(first: list[Answers], second: list[Answers]) -> float:
    rows = [np.concatenate([part.rows for part in own]) for own in (first, second)]
    return len(np.intersect1d(rows[0], rows[1])) / max(len(np.unique(own)) for own in rows)
