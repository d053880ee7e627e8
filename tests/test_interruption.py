"""A task in the driver's own process is stopped on time, wherever the alarm finds it."""

import time
from contextlib import suppress

import numpy as np
import pytest

from rarefind.execution.executor import _alarm, _OutOfTime


def test_a_task_that_swallows_the_alarm_has_still_run_out_of_time():
    with pytest.raises(_OutOfTime), _alarm(0.01), suppress(BaseException):
        time.sleep(5)


def test_catboost_is_not_interrupted_while_it_reads_its_rows():
    """An error in one of its calls back to Python is dropped, and can crash the process."""
    import catboost

    class SlowLabels(list):
        def __iter__(self):
            time.sleep(0.1)
            return super().__iter__()

    pools = []

    def read_and_wait():
        pools.append(catboost.Pool(np.eye(4), SlowLabels([0, 1, 0, 1])))
        time.sleep(5)

    with pytest.raises(_OutOfTime), _alarm(0.03):
        read_and_wait()
    assert list(pools[0].get_label()) == [0, 1, 0, 1]
