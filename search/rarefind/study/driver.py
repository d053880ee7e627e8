"""One call of `run`, `resume` or `batch`: its workers and tracking, and each study's budget."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Self

import optuna
from optuna.exceptions import ExperimentalWarning

from rarefind import allocation, logs
from rarefind.config.settings import NO_LATENCY, CallSettings
from rarefind.errors import InputError
from rarefind.execution.executor import Executor
from rarefind.execution.workers import Workers
from rarefind.record.folder import StudyFolder
from rarefind.record.journal import Journal
from rarefind.record.study import Study
from rarefind.record.subgroups_file import save_subgroups
from rarefind.record.summary import is_finished
from rarefind.report.progress import Progress, Snapshot
from rarefind.study import creation
from rarefind.study.plan import Plan
from rarefind.study.study_run import StudyRun, features_of, share_of
from rarefind.tracking.location import chosen_uri
from rarefind.tracking.tracker import Tracker


def run_study(
    folder: StudyFolder,
    plan: Plan | None,
    given: CallSettings,
    tracker: Tracker,
    *,
    started: float,
    show_progress: bool,
) -> None:
    """Create the planned study or resume the stored one, search, and deliver."""
    resources = creation.call_settings(folder, given)
    with (
        Driver(resources, tracker, folder.path.parent, alone=True) as driver,
        driver.opened(folder, plan, given) as call,
        Progress(folder, visible=show_progress) as progress,
    ):
        driver.work(folder, plan, call, progress.update, start_clock=lambda _: started)


class Driver(ExitStack):
    def __init__(
        self,
        resources: CallSettings,
        tracker: Tracker,
        store_folder: Path,
        *,
        alone: bool = False,
    ) -> None:
        super().__init__()
        allocation.let_idle_threads_sleep()  # Local workers inherit it.
        self._uri, self._alone = chosen_uri(resources.tracking_uri), alone
        self.tracker = tracker
        tracker.use(self._uri, store_folder, owns_folder=not alone)
        self.workers = Workers(resources, alone=alone)
        if resources.verbose:
            self.enter_context(logs.shown())

    def __enter__(self) -> Self:
        self.callback(optuna.logging.set_verbosity, optuna.logging.get_verbosity())
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.enter_context(warnings.catch_warnings(action="ignore", category=ExperimentalWarning))
        self.enter_context(self.workers)
        return self

    @contextmanager
    def opened(
        self, folder: StudyFolder, plan: Plan | None, given: CallSettings
    ) -> Iterator[CallSettings]:
        """Hold the study's lock, and keep MLflow following it."""
        folder.require_usable()
        call = creation.call_settings(folder, given).model_copy(update={"tracking_uri": self._uri})
        if call.start_from:
            creation.best_settings(StudyFolder(call.start_from))  # Refused before a folder is made.
        table = vars(plan.table) if plan else folder.manifest()["table"]
        if call.max_latency != NO_LATENCY and table.get("image_column"):
            raise InputError(
                "--max-latency is for tables. An image's time goes on its network, so choose a "
                "smaller --backbone."
            )
        with folder.driving():
            if plan is None:
                creation.require_unchanged_files(folder)
            elif folder.exists():
                creation.require_same_study(folder, plan)
            else:
                creation.create(folder, plan)
            if plan and plan.subgroups:
                save_subgroups(folder, plan.subgroups)
            for each in folder.with_outer():
                creation.remember(each, call)
            with logs.kept_in(folder.log_file), self.tracker.following(folder):
                yield call

    def work(
        self,
        folder: StudyFolder,
        plan: Plan | None,
        call: CallSettings,
        show: Callable[[Snapshot], None],
        *,
        start_clock: Callable[[Callable[[], Executor]], float],
    ) -> None:
        """Run any outer folds and then the study, sharing the time evenly between them."""
        folders, end = folder.with_outer(), None
        main = Study(folder, plan.table.values if plan else None)
        features = features_of(main, call)
        with self.workers.turn() as executor_for:
            for index, each in enumerate(folders):
                is_outer = each is not folder
                study = Study(each, main.table.values) if is_outer else main
                executor = partial(executor_for, study)
                end = end or start_clock(executor) + (call.time or math.inf)
                label = f"outer fold {index + 1}: " if is_outer else ""
                run = StudyRun(study, call, features, executor, show, call_end=end, label=label)
                if is_outer and needs_work(each):  # All folds get the same features.
                    run.finish_extraction()
                own_end = share_of(end - self.tracker.closing_seconds, len(folders) - index)
                members, outputs = run.search(own_end)
                if not is_outer and self._alone:
                    self.workers.close()
                elif not is_outer:  # Only now, or the next study's clock would start too soon.
                    executor().stand_aside()
                run.deliver(members, outputs)


def needs_work(folder: StudyFolder) -> bool:
    trials = len(Journal(folder.journal_file).trials())
    return not is_finished(folder.manifest(), folder.result(), trials)
