"""One call of `run`, `resume` or `batch`: its workers and tracking, and each study's budget."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Self

import optuna
from optuna.exceptions import ExperimentalWarning

from rarefind import logs
from rarefind.arrays import Array
from rarefind.config.settings import CallSettings
from rarefind.execution.executor import Executor
from rarefind.execution.workers import Workers
from rarefind.model.members import Member
from rarefind.record.folder import StudyFolder
from rarefind.record.journal import Journal
from rarefind.record.study import Study
from rarefind.record.summary import is_finished
from rarefind.report.progress import Progress, Snapshot
from rarefind.study import creation
from rarefind.study.delivery import deliver, delivery_seconds
from rarefind.study.ensemble_selection import Assembly
from rarefind.study.image_supply import ImageSupply
from rarefind.study.plan import Plan
from rarefind.study.search import Search
from rarefind.tracking.location import chosen_uri
from rarefind.tracking.tracker import HeadStart, Tracker

_WORKER_RESTART_SECONDS = 2.0


def run_study(
    folder: StudyFolder,
    plan: Plan | None,
    given: CallSettings,
    *,
    started: float,
    show_progress: bool,
    early: HeadStart | None = None,
) -> None:
    """Create the planned study or resume the stored one, search, and deliver."""
    resources = creation.call_settings(folder, given)
    with (
        Driver(resources, folder.path.parent, alone=True, early=early) as driver,
        driver.opened(folder, plan, given) as call,
        Progress(folder, visible=show_progress) as progress,
    ):
        driver.work(folder, call, progress.update, start_clock=lambda _: started)


class Driver(ExitStack):
    def __init__(
        self,
        resources: CallSettings,
        store_folder: Path,
        *,
        alone: bool = False,
        early: HeadStart | None = None,
    ) -> None:
        super().__init__()
        self._uri, self._alone = chosen_uri(resources.tracking_uri), alone
        self.tracker = Tracker(self._uri, store_folder, owns_folder=not alone, early=early)
        self.workers = Workers(resources, alone=alone)
        if resources.verbose:
            self.enter_context(logs.shown())

    def __enter__(self) -> Self:
        self.callback(optuna.logging.set_verbosity, optuna.logging.get_verbosity())
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.enter_context(warnings.catch_warnings(action="ignore", category=ExperimentalWarning))
        self.enter_context(self.tracker)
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
        with folder.driving():
            if plan is None:
                creation.require_unchanged_files(folder)
            elif folder.exists():
                creation.require_same_study(folder, plan)
            else:
                creation.create(folder, plan)
            for each in folder.with_outer():
                creation.remember(each, call)
            with logs.kept_in(folder.log_file), self.tracker.following(folder):
                yield call

    def work(
        self,
        folder: StudyFolder,
        call: CallSettings,
        show: Callable[[Snapshot], None],
        *,
        start_clock: Callable[[Callable[[], Executor]], float],
    ) -> None:
        """Run any outer folds and then the study, sharing the time evenly between them."""
        folders, end = folder.with_outer(), None
        main = Study(folder)
        supply = ImageSupply(main, call) if main.table.image_column else None
        with self.workers.turn() as executor_for:
            for index, each in enumerate(folders):
                study = main if (is_last := each is folder) else Study(each)
                executor = partial(executor_for, study)
                end = end or start_clock(executor) + (call.time or math.inf)
                prefix = "" if is_last else f"outer fold {index + 1}: "
                if supply and not is_last and needs_work(each):  # All folds get the same features.
                    supply.finish(executor(), partial(_report, show, "", end, supply, "", None))
                now = time.monotonic()
                own_end = now + (end - self.tracker.closing_seconds - now) / (len(folders) - index)
                report = partial(_report, show, prefix, end, supply)
                search, members, out_of_fold = _searched(
                    study, call, supply, executor, own_end, report
                )
                if is_last and self._alone:
                    self.workers.close()
                elif is_last:  # Only now, or the next study's clock would start too soon.
                    executor().stand_aside()
                deliver(study, search, members, out_of_fold, supply)


def _report(
    show: Callable[[Snapshot], None],
    prefix: str,
    end: float,
    supply: ImageSupply | None,
    doing: str,
    search: Search | None,
) -> None:
    detail = ""
    if supply and supply.is_busy and doing in ("", "searching"):
        doing, detail = supply.doing
    states, target = (search.states, search.target) if search else ({}, math.inf)
    best = next(iter(search.contenders.trials), None) if search else None
    show(Snapshot(prefix + doing, states, target, best, end, detail))


def _searched(
    study: Study,
    call: CallSettings,
    supply: ImageSupply | None,
    executor: Callable[[], Executor],
    end: float,
    report: Callable[[str, Search], None],
) -> tuple[Search, list[Member], Array]:
    search = Search(study, call, supply)
    assembly = Assembly(study, search.contenders, call.ensemble, supply)
    if not search.is_done:
        report("starting workers", search)
        if refits := assembly.refit_seconds():
            # Workers that are busy at the deadline are killed, and a refit needs them back.
            end -= refits / executor().workers + (
                _WORKER_RESTART_SECONDS if call.workers != 0 else 0
            )
        search.run(
            executor(),
            deadline=lambda: end - delivery_seconds(study, search, call.ensemble),
            tick=lambda: report("searching", search),
        )
    search.require_a_complete_trial()
    report("building the model", search)
    return search, *assembly.members(executor, hurried=not search.is_done)


def needs_work(folder: StudyFolder) -> bool:
    trials = len(Journal(folder.journal_file).trials())
    return not is_finished(folder.manifest(), folder.result(), trials)
