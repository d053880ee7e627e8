"""Run many studies on one pool of workers.

Each study has a thread. The oldest gets workers first; the next is made ready meanwhile, and takes
whichever workers the others leave idle, such as while they build their models.
"""

import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rarefind.config.batch_file import Batch
from rarefind.config.settings import RUNS_FOLDER, CallSettings, validated
from rarefind.errors import InputError, RarefindError
from rarefind.execution.executor import Executor
from rarefind.record.folder import StudyFolder
from rarefind.record.summary import summarise
from rarefind.report.batch_progress import BatchProgress
from rarefind.study.compare import compare_studies, publish_comparison
from rarefind.study.driver import Driver, needs_work
from rarefind.study.plan import checked_space, plan_study
from rarefind.tracking.tracker import Tracker

_MOST_AT_ONCE = 32


def run_batch(batch: Batch, place: Any, *, show_progress: bool) -> dict[str, Any]:
    out = Path(place or Path(RUNS_FOLDER, batch.name)).expanduser().resolve()
    for space in {repr(s.get("space")): s.get("space") for s in batch.studies.values()}.values():
        checked_space(space or "default", [Path.cwd(), batch.folder])
    resources = validated(CallSettings, batch.shared)
    outcomes: dict[str, dict[str, Any]] = {}
    with (
        StudyFolder(out).driving(),
        BatchProgress(batch.name, len(batch.studies), visible=show_progress) as progress,
        Tracker() as tracker,
        Driver(resources, tracker, out) as driver,
    ):

        def run_one(label: str, under_way: threading.Event) -> None:
            settings = batch.studies[label] | batch.shared | {"study": out / label}
            outcome = {"study": str(out / label)} | {
                key: settings[key] for key in ("name", "variant", "seed")
            }
            try:
                plan = plan_study(settings["data"], None, settings, roots=[batch.folder])
                with driver.opened(folder := plan.folder(), plan, plan.call) as call:
                    if needs_work(folder):
                        clock = partial(_at_the_first_worker, under_way)
                        driver.work(folder, plan, call, progress.of(label), start_clock=clock)
                outcome["summary"] = summarise(folder)
            except Exception as error:
                plain = isinstance(error, RarefindError)
                outcome["error"] = str(error) if plain else f"{type(error).__name__}: {error}"
            except KeyboardInterrupt:
                if threading.current_thread() is threading.main_thread():
                    raise
                return
            finally:
                under_way.set()
            outcomes[label] = outcome
            progress.finished(label, outcome)

        if resources.workers == 0:
            for label in batch.studies:
                run_one(label, threading.Event())
        else:
            _in_threads(run_one, list(batch.studies), driver)
        studies = [outcomes[label] for label in batch.studies]
        answer = {"batch": str(out), "studies": studies, "comparison": None, "notes": []}
        try:
            finished = [StudyFolder(study["study"]) for study in studies if "summary" in study]
            comparison = compare_studies(finished, None, ())
        except InputError as error:
            return answer | {"notes": [f"No comparison was made. {error}"]}
        return answer | {"comparison": publish_comparison(comparison, out, tracker)}


def _at_the_first_worker(under_way: threading.Event, executor: Callable[[], Executor]) -> float:
    while not executor().has_room():
        executor().collect(timeout=0.1)
    under_way.set()
    return time.monotonic()


def _in_threads(
    run_one: Callable[[str, threading.Event], None], labels: list[str], driver: Driver
) -> None:
    threads: list[threading.Thread] = []
    try:
        for label in labels:
            while (
                len(threads := [thread for thread in threads if thread.is_alive()]) >= _MOST_AT_ONCE
            ):
                threads[0].join(0.1)
            under_way = threading.Event()
            threads.append(threading.Thread(target=run_one, args=(label, under_way), daemon=True))
            threads[-1].start()
            under_way.wait()
        for thread in threads:
            thread.join()
    except KeyboardInterrupt:
        driver.workers.interrupted.set()
        for thread in threads:
            thread.join()
        raise
