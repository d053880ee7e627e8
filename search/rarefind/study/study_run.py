"""Take a study, and any outer folds of it, from its journal to a delivered model."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from rarefind import allocation
from rarefind.arrays import Array
from rarefind.config.settings import NO_LATENCY, CallSettings
from rarefind.config.space import shipped_spaces
from rarefind.execution.crashes import CrashRecord
from rarefind.execution.executor import Executor
from rarefind.execution.scheduler import Scheduler
from rarefind.features.feature_set import FeatureSet
from rarefind.features.source import StudyContext
from rarefind.model.members import Member
from rarefind.record.study import Study
from rarefind.report.progress import Snapshot
from rarefind.study.delivery import deliver, delivery_seconds
from rarefind.study.ensemble_selection import EnsembleSelection
from rarefind.study.final_fit import FinalFit
from rarefind.study.latency import LatencyChoice, Speed, choice_seconds
from rarefind.study.new_id_folds import NewIdFolds
from rarefind.study.recalibration import recalibrated
from rarefind.study.search import Search

_WORKER_RESTART_SECONDS = 2.0


def features_of(study: Study, call: CallSettings) -> FeatureSet:
    space = study.problem.toolkit.space
    context = StudyContext(
        table=study.table,
        settings=study.settings,
        call=call,
        folder=study.folder.features_folder,
        weight_digests=study.manifest.get("backbones", {}),
        is_grid=space.grid,
        is_shipped_space=study.manifest["space_name"] in shipped_spaces(),
    )
    return FeatureSet.of(space.features, context)


class StudyRun:
    """The work of one call on one study or outer fold."""

    def __init__(
        self,
        study: Study,
        call: CallSettings,
        features: FeatureSet,
        executor: Callable[[], Executor],
        show: Callable[[Snapshot], None],
        *,
        call_end: float,
        label: str = "",
    ) -> None:
        """`executor` may start the workers, so it is called only once there is work for them."""
        self._study, self._call, self._features = study, call, features
        self._executor, self._show, self._call_end, self._label = executor, show, call_end, label
        self._search: Search | None = None
        self._speed: Speed | None = None

    def finish_extraction(self) -> None:
        """Extract all that the budget allows, with no trials meanwhile."""
        features = self._features
        if features.busy:
            tick = partial(self._report, "searching")
            self._scheduler().run(lambda: features.busy, until=lambda: not features.busy, tick=tick)
        for extraction in features.extractions.values():
            extraction.forget_sent()

    def search(self, end: float) -> tuple[list[Member], dict[str, Array]]:
        """Search so as to deliver by `end`. Gives the members and their scores on the folds."""
        study, call = self._study, self._call
        search = self._search = Search(study, call, self._features)
        selection = EnsembleSelection(study, search, self._features, call.ensemble)
        new_ids = NewIdFolds.of(study)
        final = FinalFit(study) if study.problem.fits_again else None

        has_limit, cores = call.max_latency != NO_LATENCY, allocation.cores()

        def closing_seconds() -> float:
            board = search.leaderboard
            seconds = delivery_seconds(study, board, call.ensemble, cores)
            for step in filter(None, [new_ids, final]):
                seconds += step.seconds(selection.likely_members(), self._executor().workers)
            if has_limit:
                workers = self._executor().workers
                seconds += choice_seconds(study, board.leaders[: call.ensemble], workers)
            return seconds

        if not search.is_done:
            self._report("starting workers")
            if refits := selection.refit_seconds():
                end -= refits / self._executor().workers
                if call.workers != 0:  # Those that are busy at the deadline are killed.
                    end -= _WORKER_RESTART_SECONDS
            search.run(
                self._scheduler(),
                deadline=lambda: end if math.isinf(end) else end - closing_seconds(),
                fitted_again=sum(step.share for step in (new_ids, final) if step),
                tick=partial(self._report, "searching"),
            )
        search.require_a_complete_trial()
        self._report("building the model")
        members, out_of_fold = selection.members(self._scheduler)
        if call.ensemble > 1:
            inputs = self._features.inputs(study.table.values, [m.config for m in members])
            members, out_of_fold = recalibrated(study, members, out_of_fold, inputs)
        if final:
            members = final.members(members, self._features, self._scheduler())
        outputs = {"out_of_fold": out_of_fold}
        if has_limit:
            self._report("making the model quicker")
            choice = LatencyChoice(study, self._features, call.max_latency, members, out_of_fold)
            # The estimate for new ids fits each member again, which a student does not allow.
            trials, may_teach = search.leaderboard.trials, not new_ids
            self._speed = choice.choose(trials, self._scheduler, may_teach=may_teach)
            if quick := self._speed.reduction:
                members = quick.members
                outputs = {"out_of_fold": quick.out_of_fold, "ensemble_out_of_fold": out_of_fold}
        if new_ids:
            self._report("scoring new ids")
            on_new_ids = new_ids.probabilities(members, self._features, self._scheduler())
            outputs |= {"on_new_ids": on_new_ids, "id_column": np.array(new_ids.column)}
        return members, outputs

    def deliver(self, members: list[Member], outputs: dict[str, Array]) -> None:
        assert self._search is not None
        deliver(self._study, self._search, self._features, members, outputs, self._speed)

    def _scheduler(self) -> Scheduler:
        in_process = self._call.workers == 0
        crashes = CrashRecord(self._study.folder.crashes_file) if in_process else None
        return Scheduler(self._executor(), crashes)

    def _report(self, doing: str) -> None:
        detail = ""
        if doing == "searching" and (busy := self._features.busy):
            doing, detail = busy[0].progress
        doing, end = self._label + doing, self._call_end
        if search := self._search:
            board = search.leaderboard
            self._show(Snapshot(doing, board.states, search.target, board.best, end, detail))
        else:
            self._show(Snapshot(doing, {}, math.inf, None, end, detail))


def share_of(end: float, studies_left: int) -> float:
    """When the next study must end, for each of those left to have the same time."""
    now = time.monotonic()
    return now + (end - now) / studies_left
