"""Judge a study's stored model on later or outside rows, with no refit."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.config.settings import ReadSettings
from rarefind.config.spans import Quota
from rarefind.config.study_file import name_of_data
from rarefind.data.labels import UNLABELLED
from rarefind.decision.goal import Goal
from rarefind.decision.intervals import paired_intervals
from rarefind.decision.measures import Measures
from rarefind.decision.queue import periods_spanned
from rarefind.decision.truth import Truth
from rarefind.errors import InputError, listed, plural
from rarefind.monitoring.bands import Subgroups, subgroups_in
from rarefind.monitoring.calibration import check_calibration
from rarefind.monitoring.drift import Rows, column_drift
from rarefind.monitoring.evaluation import Evaluation, Overlap, RateChange, Reference, Rival, Unseen
from rarefind.monitoring.rates import Rate
from rarefind.monitoring.scores import Scores, check_limit, has_two_classes, of_rows, scores_of
from rarefind.monitoring.subgroups import judge_subgroups
from rarefind.record.folder import StudyFolder
from rarefind.record.study import Study
from rarefind.report.evaluation_page import write_evaluation
from rarefind.study.new_rows import Answers, NewRows
from rarefind.tracking.location import chosen_uri
from rarefind.tracking.tracker import Tracker

_RISK = 0.005  # Of saying by chance that a rate has risen, and again that it has fallen.
# The least change in a rate's odds that is worth a word. One fold's model is not the mean of all,
# and may flag rather more rows or fewer with no drift at all.
_LEAST_CHANGE = {"holdout": 1.25, "training rows": 1.25, "folds": 2.0}


@dataclass(frozen=True)
class Question:
    """The arguments of `rarefind.evaluate`."""

    data: object
    how: ReadSettings
    y: object
    target: str | None
    by: Sequence[str]
    against: StudyFolder | None
    history: list[object]
    skip_trained: bool
    trust: bool

    def rows_for(self, study: Study) -> NewRows:
        return NewRows(study, self.data, self.how, trust=self.trust)


def evaluate(
    folder: StudyFolder, question: Question, out: Path | None, tracking_uri: str | None
) -> Evaluation:
    study = _finished(folder)
    uri = chosen_uri(tracking_uri or folder.tracking_uri())
    if out and out.exists() and not out.is_dir():
        raise InputError(f"--out needs a folder, and {out} is a file.")
    evaluator = _Evaluator(study, question)
    found = evaluator.findings()
    if not out:  # The same findings go to the same folder.
        digest = hashlib.sha256(json.dumps(found).encode()).hexdigest()[:6]
        out = folder.evaluations_folder / re.sub(r"[^\w+-]", "_", f"{found['data']:.80}-{digest}")
    found["report"] = str(out / "evaluation.html")
    try:
        write_evaluation(found, evaluator.judged)
    except PermissionError:
        raise InputError(f"Cannot write to {out}. Give --out another folder.") from None
    with Tracker(uri, folder.path.parent) as tracker:
        found["mlflow"] = tracker.log_evaluation(out, folder)
    return found


def _finished(folder: StudyFolder) -> Study:
    if folder.path.is_file():
        raise InputError(f"`evaluate` needs a study's folder, and {folder.path} is a file.")
    folder.finished_result()
    return Study(folder)


class _Evaluator:
    def __init__(self, study: Study, question: Question) -> None:
        self._study, self._question, self._seed = study, question, study.settings.seed
        self._other = question.against and _finished(question.against)
        self._labels = [str(label) for label in study.table.classes]
        if self._other:
            _require_same_classes(self._labels, self._other)

        point, rows = study.operating_point(), question.rows_for(study)
        subgroups = subgroups_in(rows.raw, question.by, study.table.columns)
        cells = rows.label_cells(question.y, question.target)
        truth = rows.truth(cells, study.cost_column(point))
        self._answers = [rows.answers(study.table, cells, question.history)]
        self._notes = rows.notes
        if self._other:
            self._answers.append(self._rival_answers(self._other, cells))

        kept = self._kept_rows()
        self._answers = [answers.take(kept) for answers in self._answers]
        self._subgroups = {
            name: Subgroups(own.names, own.codes[kept]) for name, own in subgroups.items()
        }
        self._truth = truth = truth.take(kept)
        self._goal = _within_reach(study.goal_at(point)[0], truth)
        if not truth.weighted(np.ones(len(truth.labels))).any():
            raise InputError(f"The weights in {study.settings.weight!r} are all 0.")
        self._labelled = truth.weighted(truth.labels != UNLABELLED) > 0
        if truth.groups is None and study.splits.units is not None:
            # As in the study, identical rows are not independent evidence.
            truth = replace(truth, groups=self._answers[0].recognised.twins)
        self._measures = [
            Measures(self._goal, truth, answers.probabilities, answers.decisions)
            for answers in self._answers
        ]
        self.judged = of_rows(self._measures[0], self._labelled) if self._labelled.any() else None

    def findings(self) -> Evaluation:
        study, goal, judged, data = self._study, self._goal, self.judged, self._question.data
        result, table = study.folder.finished_result(), study.table
        scores, classes = scores_of(judged, self._seed) if judged else (None, None)
        training = np.delete(np.arange(len(table.labels)), study.splits.holdout)
        trained = study.goal_at(study.operating_point())[1].take(training)
        columns = column_drift(
            table.columns,
            Rows(table.values[training], trained.groups),
            Rows(self._answers[0].values, self._truth.groups),
            in_time_order=table.times is not None,
        )
        alert_rate = self._alert_rate()
        return {
            "study": str(study.folder.path),
            "revision": result["model"].get("revision", ""),
            "data": name_of_data(os.fspath(data))
            if isinstance(data, str | os.PathLike)
            else "table",
            "metric": goal.metric,
            "sign": goal.sign,
            "labels": self._labels,
            "positive": result["model"]["positive"],
            "weighted": self._truth.weights is not None,
            "rows": len(self._labelled),
            "labelled_rows": int((self._truth.labels != UNLABELLED).sum()),
            **_overlap(self._answers[0]),
            "scores": scores,
            "holdout": result["holdout"],
            "classes": dict(zip(self._labels, classes, strict=True)) if classes else None,
            "limits": [
                check_limit(limit, self._labels, classes, alert_rate["now"], goal.quota)
                for limit in goal.limits
            ],
            "calibration": check_calibration(judged, self._labels) if judged else None,
            "groups": {
                name: judge_subgroups(self._measures[0], subgroups, self._seed)
                for name, subgroups in self._subgroups.items()
            },
            "against": self._differences(self._labelled),
            "rival": self._rival(),
            "unseen": self._unseen(),
            "drift": [column for column in columns if column["moved"]],
            "columns": columns,
            "alert_rate": alert_rate,
            "rare_share": self._rare_share(trained),
            "notes": list(dict.fromkeys(self._notes)),
            "report": "",
            "mlflow": None,
        }

    def _rival_answers(self, other: Study, labels: pd.Series | None) -> Answers:
        name = other.folder.path.name
        try:
            rows = self._question.rows_for(other)
            answers = rows.answers(self._study.table, labels, self._question.history)
        except InputError as error:
            raise InputError(f"For the model of {name!r}: {error}") from None
        self._notes += [f"For {name!r}: {note}" for note in rows.notes if note not in self._notes]
        return answers

    def _kept_rows(self) -> Array:
        kept = np.all([answers.decisions != UNLABELLED for answers in self._answers], axis=0)
        if self._question.skip_trained:
            trained_on = kept & self._trained_on()
            self._notes.append(f"Left out {plural(int(trained_on.sum()), 'row')} of training.")
            kept &= ~trained_on
        if not kept.any():
            raise InputError("No row is left to evaluate: all of them were trained on.")
        return kept

    def _trained_on(self) -> Array:
        return np.any([answers.recognised.trained_on for answers in self._answers], axis=0)

    def _scores(self, model: int, rows: Array) -> Scores | None:
        if not rows.any():
            return None
        return scores_of(of_rows(self._measures[model], rows), self._seed)[0]

    def _differences(self, rows: Array) -> Scores | None:
        if not self._other or not rows.any():
            return None
        own, other = (of_rows(measures, rows) for measures in self._measures)
        return paired_intervals(own, other, self._seed) if has_two_classes(own) else None

    def _rival(self) -> Rival | None:
        if not self._other:
            return None
        own, other = self._answers
        flagged = other.decisions != self._goal.common
        return {
            "study": str(self._other.folder.path),
            "revision": self._other.folder.finished_result()["model"].get("revision", ""),
            **_overlap(other),
            "scores": self._scores(1, self._labelled),
            "alert_rate": float(np.average(flagged, weights=self._truth.weights)),
            "agreement": float(np.mean(own.decisions == other.decisions)),
        }

    def _unseen(self) -> Unseen | None:
        if all(answers.recognised.by_chance for answers in self._answers):
            return None
        rows = self._labelled & ~self._trained_on()
        return {
            "rows": int(rows.sum()),
            "scores": self._scores(0, rows),
            "against": self._differences(rows),
        }

    def _alert_rate(self) -> RateChange:
        common = self._goal.common
        before = self._study.measures(self._study.folder.finished_result())
        return _change(
            Rate.of(self._answers[0].decisions != common, self._truth),
            Rate.of(before.decisions != common, self._weighted_alike(before.truth)),
            "holdout" if len(self._study.splits.holdout) else "folds",
        )

    def _rare_share(self, before: Truth) -> RateChange | None:
        if not self.judged:
            return None
        now = self.judged.truth
        return _change(
            Rate.of(now.labels != self._goal.common, now),
            Rate.of(before.labels != self._goal.common, self._weighted_alike(before)),
            "training rows",
        )

    def _weighted_alike(self, truth: Truth) -> Truth:
        return truth if self._truth.weights is not None else replace(truth, weights=None)


def _require_same_classes(labels: list[str], other: Study) -> None:
    theirs = [str(label) for label in other.table.classes]
    if sorted(labels) != sorted(theirs):
        raise InputError(
            f"The two models cannot be compared: one has the classes {listed(labels)}, and "
            f"{other.folder.path.name!r} has {listed(theirs)}."
        )


def _within_reach(goal: Goal, truth: Truth) -> Goal:
    """Costs that grow with an amount cannot be counted without it, nor a day without times."""
    if goal.costs and goal.costs.scaled is not None and truth.amounts is None:
        goal = replace(goal, costs=None, metric="f1" if goal.metric == "cost" else goal.metric)
    if truth.times is None:
        metric = "f1" if Quota.of_metric(goal.metric) else goal.metric
        return replace(goal, metric=metric, quota=None)
    if not (quota := goal.quota):
        return goal
    # These rows come at their own pace, so the same count is another share of them.
    rows = truth.weighted(np.ones(len(truth.labels))).sum()
    share = float(quota.rows * periods_spanned(truth.times, quota.period) / rows)
    limits = (replace(own, level=share) if own.kind == "alerts" else own for own in goal.limits)
    return replace(goal, limits=tuple(limits))


def _overlap(answers: Answers) -> Overlap:
    recognised = answers.recognised
    return {
        "trained_on": int(recognised.trained_on.sum()),
        "in_holdout": int(recognised.in_holdout.sum()),
        "by_chance": recognised.by_chance,
    }


def _change(now: Rate | None, before: Rate | None, before_on: Reference) -> RateChange:
    assert now
    assert before
    least = _LEAST_CHANGE[before_on]
    return {
        "now": now.interval(),
        "before": before.value,
        "before_on": before_on,
        "moved": now.exceeds(before, least, _RISK) or before.exceeds(now, least, _RISK),
    }
