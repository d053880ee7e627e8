"""Make again what a crash lost of finished trials: their fold models, or a file of scores."""

import math
from collections.abc import Sequence
from typing import Any

from rarefind.errors import SearchError
from rarefind.evaluation.fold import FoldTask
from rarefind.evaluation.scoring import ScoreTask
from rarefind.evaluation.training_rows import SharedTask, shared_key
from rarefind.execution.executor import Executor
from rarefind.model.members import FoldModel
from rarefind.record.array_files import has_scores, save_scores
from rarefind.record.study import Study
from rarefind.record.trial import Trial
from rarefind.study.image_supply import ImageSupply


def refit(
    study: Study, trials: Sequence[Trial], executor: Executor, supply: ImageSupply | None
) -> dict[int, list[FoldModel]]:
    folds = len(study.splits)
    features = {t.number: supply.shared(t.params, executor) if supply else None for t in trials}
    stages = [
        SharedTask(t.number, t.params, features[t.number])
        for t in trials
        if shared_key(study.problem, t.params)
    ]
    learned = {t.proposal: v for t, (v, _) in zip(stages, _run(stages, executor), strict=True)}
    tasks = [
        FoldTask(t.number, fold, t.params, features[t.number], part)
        for t in trials
        for fold, part in enumerate(learned.get(t.number, [None] * folds))
    ]
    done = _run(tasks, executor)
    own = {t.number: done[at * folds : (at + 1) * folds] for at, t in enumerate(trials)}
    for number in (number for number in own if not has_scores(study.folder, number)):
        ((scores, _),) = _run([ScoreTask(number, [r.scores for r, _ in own[number]])], executor)
        save_scores(study.folder, number, scores.probabilities, scores.decisions)
    return {number: [model for _, model in results] for number, results in own.items()}


def _run(tasks: Sequence[Any], executor: Executor) -> list[tuple[Any, Any]]:
    """Each task's result and by-product."""
    waiting, retries = list(tasks), len(tasks) + 1
    done: dict[int, tuple[Any, Any]] = {}
    while len(done) < len(tasks):
        while waiting and executor.has_room():
            executor.submit(waiting.pop(), seconds=math.inf)
        for outcome in executor.collect(timeout=1):
            task, attempt = outcome.task, outcome.attempt
            if fetched := not attempt.error and executor.fetch([outcome.handle]):
                done[id(task)] = attempt.value, fetched[0]
            elif (outcome.mishap or not attempt.error) and (retries := retries - 1) > 0:
                waiting.append(task)
            else:
                raise SearchError(f"Refitting trial {task.proposal} failed: {attempt.error}")
    return [done[id(task)] for task in tasks]
