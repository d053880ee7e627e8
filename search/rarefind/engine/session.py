"""One call of `run` or `resume`: from a stored study to a delivered model, within the budget."""

import math
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import optuna
from optuna.exceptions import ExperimentalWarning

from rarefind.config.settings import CallSettings
from rarefind.engine import opening
from rarefind.engine.assembly import Assembly
from rarefind.engine.delivery import deliver, delivery_seconds
from rarefind.engine.planning import Plan
from rarefind.engine.search import Search
from rarefind.engine.workers import Workers
from rarefind.record.folder import StudyFolder
from rarefind.record.study import Study
from rarefind.report.progress import Progress, Snapshot
from rarefind.tracking.location import OFF, chosen_uri
from rarefind.tracking.tracker import CLOSING_SECONDS, tracking


@dataclass(frozen=True)
class _Call:
    settings: CallSettings
    end: float  # On the monotonic clock.
    progress: Progress


def run_study(
    folder: StudyFolder,
    plan: Plan | None,
    given: CallSettings,
    *,
    started: float,
    show_progress: bool,
) -> None:
    """Create the planned study or resume the stored one, search, and deliver."""
    folder.require_usable()
    settings = opening.call_settings(folder, given)
    uri = chosen_uri(settings.tracking_uri)
    settings = settings.model_copy(update={"tracking_uri": uri})
    with folder.driving(), _quiet_optuna():
        if plan is None:
            opening.require_unchanged_files(folder)
        elif folder.exists():
            opening.require_same_study(folder, plan)
        else:
            opening.create(folder, plan)
        folders = folder.with_outer()
        for each in folders:
            opening.remember(each, settings)
        with (
            Progress(folder, visible=show_progress) as progress,
            tracking(folder, uri),
            Workers(settings) as workers,
        ):
            call = _Call(settings, started + (settings.time or math.inf), progress)
            for index, each in enumerate(folders):
                now = time.monotonic()
                left = call.end - now - (0 if uri == OFF else CLOSING_SECONDS)
                end = now + left / (len(folders) - index)
                _search_and_deliver(Study(each), workers, call, end, is_last=each is folder)


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def _search_and_deliver(
    study: Study, workers: Workers, call: _Call, end: float, *, is_last: bool
) -> None:
    settings, most = call.settings, call.settings.ensemble
    search = Search(study.folder, study.problem, settings, prune=study.settings.pruning)
    assembly = Assembly(study, search.contenders, most)

    def show(doing: str = "searching") -> None:
        best = next(iter(search.contenders.trials), None)
        doing = doing if is_last else f"outer fold {study.folder.path.name}: {doing}"
        call.progress.update(Snapshot(doing, search.states, search.target, best, call.end))

    if not search.is_done:
        show("starting workers")
        executor = workers.for_study(study)

        def deadline() -> float:
            refits = assembly.refit_seconds()
            restart = 2.0 * bool(refits and settings.workers != 0)
            return end - delivery_seconds(study, search, most) - refits / executor.workers - restart

        search.run(executor, deadline, show)
    show("building the model")
    members, out_of_fold = assembly.members(
        lambda: workers.for_study(study), hurried=not search.is_done
    )
    if is_last:
        workers.close()
    notes = []
    if search.is_exhausted and math.isfinite(search.target) and len(search.trials) < search.target:
        notes.append(
            f"The space has only {len(search.trials)} settings for this data. All were tried."
        )
    deliver(study, search, members, out_of_fold, notes)
