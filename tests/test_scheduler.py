"""The scheduler against an executor that does as the test tells it."""

import time
from dataclasses import dataclass, field

import pytest

from rarefind.execution.crashes import CrashRecord
from rarefind.execution.scheduler import Scheduler
from rarefind.tasks import Attempt, Order, Outcome, TimeLimit


@dataclass(eq=False)
class Scripted:
    """A task: what befalls it each time that it is run, before it succeeds."""

    name: str
    mishaps: list = field(default_factory=list)
    seconds: float = 1.0


class ScriptedExecutor:
    def __init__(self, workers=1, gpu_workers=0):
        self.workers = self.cores = workers
        self.gpu_workers, self.busy, self.sent = gpu_workers, {}, []

    def _free(self, on_gpu=False):
        usable = range(self.gpu_workers if on_gpu else self.workers)
        return [worker for worker in usable if worker not in self.busy]

    def has_room(self, *, on_gpu=False):
        return bool(self._free(on_gpu))

    def next_worker(self):
        return self._free()[0]

    def submit(self, task, *, seconds, on_gpu=False):
        worker = self._free(on_gpu)[0]
        self.busy[worker] = task
        self.sent.append((task.name, worker, seconds))

    def collect(self, *, timeout):
        tasks, self.busy = list(self.busy.values()), {}
        return [self._outcome(task) for task in tasks]

    def _outcome(self, task):
        mishap = task.mishaps.pop(0) if task.mishaps else None
        if isinstance(mishap, BaseException):
            raise mishap
        attempt = Attempt(task.seconds, error="died") if mishap else Attempt(task.seconds, "done")
        return Outcome(task, attempt, mishap=mishap)

    def abandon(self):
        self.busy = {}


class ListJob:
    def __init__(self, *tasks, prefers_gpu=False, **details):
        self.prefers_gpu, self.ended = prefers_gpu, {}
        self.orders = [Order(task, self._end, name=task.name, **details) for task in tasks]

    def _end(self, outcome):
        self.ended[outcome.task.name] = outcome.attempt.error or outcome.attempt.value

    def offers(self, capacity):
        return (order for order in self.orders if not order.is_sent)


def run(executor, *jobs, crashes=None, **options):
    def is_done():
        return all(len(job.ended) == len(job.orders) for job in jobs)

    Scheduler(executor, crashes).run(lambda: jobs, **{"until": is_done} | options)
    return [name for name, *_ in executor.sent]


def test_a_task_may_lose_one_worker_and_any_number_of_nodes():
    job = ListJob(
        Scripted("unlucky", ["lost"]),
        Scripted("crashing", ["lost"] * 9),
        Scripted("preempted", ["evicted"] * 4),
    )
    assert run(ScriptedExecutor(), job) == ["unlucky"] * 2 + ["crashing"] * 2 + ["preempted"] * 5
    assert job.ended == {"unlucky": "done", "crashing": "died", "preempted": "done"}


def test_tasks_share_their_time_limit_and_an_eviction_costs_none_of_it():
    tasks = (
        Scripted("a", ["evicted"], seconds=4),
        Scripted("b", seconds=4),
        Scripted("c", seconds=4),
    )
    job, executor = ListJob(*tasks, limit=TimeLimit(10)), ScriptedExecutor()
    run(executor, job)
    assert [seconds for *_, seconds in executor.sent] == [10, 10, 6, 2]
    assert job.ended["b"] == "done"
    assert "time limit of 10 s" in job.ended["c"]


def test_what_is_cancelled_is_neither_reported_nor_retried():
    limit = TimeLimit()
    job = ListJob(Scripted("lost", ["lost"]), Scripted("first"), Scripted("late"), limit=limit)
    job.orders[1].on_done = lambda _: setattr(limit, "is_cancelled", True)
    other = ListJob(Scripted("other"))
    sent = run(ScriptedExecutor(3), job, other, until=lambda: bool(other.ended))
    assert (sent, job.ended) == (["lost", "first", "late", "other"], {})


def test_a_task_goes_to_the_worker_that_has_its_stages():
    job, executor = ListJob(*map(Scripted, ["a1", "a2", "b1", "b2", "a3"])), ScriptedExecutor(2)
    for order in job.orders:
        order.cache_key = order.task.name[0]
    run(executor, job)
    homes = [(name, worker) for name, worker, _ in executor.sent]
    assert homes == [("a1", 0), ("b1", 1), ("a2", 0), ("b2", 1), ("a3", 0)]


@pytest.mark.parametrize(("gpus", "order"), [(0, "fit net"), (1, "net fit")])
def test_a_job_for_the_gpu_goes_first_only_where_there_is_one(gpus, order):
    jobs = ListJob(Scripted("fit")), ListJob(Scripted("net"), prefers_gpu=True)
    assert run(ScriptedExecutor(2, gpus), *jobs) == order.split()


def test_nothing_starts_after_the_deadline():
    job, executor = ListJob(*map(Scripted, "abc")), ScriptedExecutor()
    sent = run(executor, job, deadline=lambda: time.monotonic() + (-1 if job.ended else 50))
    assert sent == ["a"]
    assert executor.sent[0][2] <= 50


def test_a_task_that_ended_the_process_twice_is_not_run_again(tmp_path):
    file = tmp_path / "crashes.json"
    for _ in range(3):  # An orderly stop is not a crash.
        stopped = ListJob(Scripted("fine", [KeyboardInterrupt()]))
        with pytest.raises(KeyboardInterrupt):
            run(ScriptedExecutor(), stopped, crashes=CrashRecord(file))
    for name in ("fatal", "fine", "fatal"):
        CrashRecord(file).starting(name)
    job = ListJob(Scripted("fatal"), Scripted("fine"))
    assert run(ScriptedExecutor(), job, crashes=CrashRecord(file)) == ["fine"]
    assert "ended the process 2 times" in job.ended["fatal"]
