"""One contract for every executor: in this process, on the embedded Ray, and on a given cluster."""

import math
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import rarefind
from executor_tasks import (
    Call,
    CountRows,
    call,
    chatter,
    claim_a_gpu,
    crash,
    hang,
    refuse,
    variable,
)
from helpers import QUICK, imbalanced, wait_until
from rarefind import logs
from rarefind.devices import DeviceUse
from rarefind.execution.executor import InProcess
from rarefind.execution.ray.connection import embedded_ray
from rarefind.execution.resources import Allowance
from rarefind.record.folder import StudyFolder
from rarefind.record.study import Study

ON_RAY = [pytest.param(kind, marks=pytest.mark.slow) for kind in ("embedded", "given")]
on_ray = pytest.mark.parametrize("executor", ON_RAY, indirect=True)


@pytest.fixture(scope="module")
def problem(tmp_path_factory):
    settings = QUICK | {"trials": 1, "study": tmp_path_factory.mktemp("contract") / "study"}
    return Study(StudyFolder(rarefind.search(imbalanced(), target="label", **settings))).problem


@pytest.fixture(scope="module")
def pools():
    """A pool of one worker for each way to reach Ray. They share a head, which is slow to start."""
    with ExitStack() as stack:
        stack.enter_context(embedded_ray(3, may_use_gpu=False))
        from rarefind.execution.ray.pool import RayPool

        how = {"may_use_gpu": True, "import_roots": sys.path, "interrupted": threading.Event()}
        made = {
            kind: RayPool(None, 1, is_remote=kind == "given", **how)
            for kind in ("embedded", "given")
        }
        yield made
        for pool in made.values():
            pool.close()


@contextmanager
def leased(pool, problem, workers=1, use=None):
    from rarefind.execution.ray.lease import Lease

    with Lease(pool, Allowance(workers), use or DeviceUse()) as lease:
        lease.load(problem, [])
        yield lease


@pytest.fixture
def use():
    return DeviceUse()


@pytest.fixture(params=["in process", *ON_RAY])
def executor(request, problem, use):
    with logs.kept_in(Path("log").resolve()):
        if request.param == "in process":
            yield InProcess(problem, use, may_use_gpu=False)
        else:
            with leased(request.getfixturevalue("pools")[request.param], problem, 1, use) as lease:
                yield lease


def send(executor, task, seconds=math.inf, on_gpu=False):
    wait_until(lambda: executor.has_room(on_gpu=on_gpu) or executor.collect(timeout=0.05))
    executor.submit(task, seconds=seconds, on_gpu=on_gpu)


def outcome_of(executor, task, **how):
    send(executor, task, **how)
    (outcome,) = wait_until(lambda: executor.collect(timeout=0.2))
    assert outcome.task is task
    return outcome


@pytest.mark.slow
def test_a_task_sees_the_problem_and_its_outcome_comes_once(executor):
    outcome = outcome_of(executor, CountRows())
    assert (outcome.attempt.value, outcome.attempt.error, outcome.mishap) == (600, None, None)
    assert executor.collect(timeout=0) == []


def test_by_products_can_be_fetched_later(executor):
    handles = [outcome_of(executor, Call(abs, number)).handle for number in (-1, -2)]
    assert executor.fetch(handles) == [("by-product", -1), ("by-product", -2)]


def test_a_shared_value_reaches_a_task(executor):
    assert outcome_of(executor, Call(call, executor.share([1, 2]))).attempt.value == [1, 2]


def test_a_busy_worker_has_no_room_and_asking_twice_reserves_it_once(executor):
    outcome_of(executor, CountRows())
    assert (executor.workers, executor.has_room(), executor.has_room()) == (1, True, True)
    worker = executor.next_worker()
    executor.submit(CountRows(), seconds=60)
    assert not executor.has_room()
    wait_until(lambda: executor.collect(timeout=0.2))
    assert executor.has_room()
    assert executor.next_worker() is worker


def test_a_task_for_a_gpu_runs_where_there_is_none(executor):
    assert executor.gpu_workers == 0
    assert outcome_of(executor, CountRows(), on_gpu=True).attempt.value == 600


def test_an_error_is_an_outcome_and_its_traceback_is_logged(executor):
    outcome = outcome_of(executor, Call(refuse, "not today"))
    assert (outcome.attempt.value, outcome.mishap) == (None, None)
    assert "not today" in outcome.attempt.error
    assert "in refuse" in Path("log").read_text()


def test_what_a_task_prints_goes_to_the_log_once(executor, capfd):
    outcome_of(executor, Call(chatter, "first"))
    outcome_of(executor, Call(chatter, "second"))
    said = [f"{stream} {word}" for stream in ("out", "err") for word in ("first", "second")]
    assert [Path("log").read_text().count(line) for line in said] == [1] * 4
    shown = "".join(capfd.readouterr())  # In this process, it may be a debugger's prompt.
    assert shown.splitlines() == (said if isinstance(executor, InProcess) else [])


def test_the_devices_that_tasks_chose_are_gathered(executor, use):
    assert outcome_of(executor, Call(claim_a_gpu, None)).attempt.value == "cuda"
    assert outcome_of(executor, Call(claim_a_gpu, "too old")).attempt.value == "cpu"
    assert use == DeviceUse({"torch"}, {"torch": "too old"})


@pytest.mark.slow
def test_a_hang_is_stopped_with_its_stack_and_an_abandoned_task_is_forgotten(executor):
    outcome_of(executor, Call(abs, 0))
    assert outcome_of(executor, Call(hang), seconds=3).mishap == "timeout"
    assert "in hang" in Path("log").read_text()
    send(executor, Call(hang))
    executor.abandon()
    assert outcome_of(executor, CountRows()).attempt.value == 600


@pytest.mark.slow
@on_ray
def test_a_crash_leaves_last_words_and_a_stack_and_the_worker_is_replaced(executor):
    assert outcome_of(executor, Call(crash, "the end")).mishap == "lost"
    assert "the end" in Path("log").read_text()
    assert "in crash" in Path("log").read_text()
    assert outcome_of(executor, CountRows()).attempt.value == 600


@on_ray
def test_a_worker_without_a_gpu_sees_none(executor):
    assert outcome_of(executor, Call(variable, "CUDA_VISIBLE_DEVICES")).attempt.value == ""


@pytest.mark.slow
def test_the_pool_of_a_batch_follows_the_study_that_needs_the_most_memory(pools, problem):
    pool = pools["embedded"]
    with leased(pool, problem, workers=2) as small, leased(pool, problem, workers=1) as large:
        outcome_of(small, CountRows())
        assert not large.has_room()  # It waits its turn, and takes no worker away meanwhile.
        assert len(pool.slots) == 2
        small.stand_aside()
        outcome_of(large, CountRows())
        assert len(pool.slots) == large.workers == 1
