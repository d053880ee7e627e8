"""Small tasks for the tests of executors. Workers import this, so it needs nothing heavy."""

import os
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from rarefind import devices


@dataclass(frozen=True)
class Call:
    function: Callable
    argument: object = None

    def run(self, workspace):
        return self.function(self.argument), ("by-product", self.argument)


class CountRows:
    def run(self, workspace):
        return len(workspace.problem.table.labels), None


def call(function):
    return function()


def chatter(word):
    print(f"out {word}")
    print(f"err {word}", file=sys.stderr)


def refuse(reason):
    raise RuntimeError(reason)


def hang(_):
    time.sleep(600)


def crash(last_words):
    os.write(2, last_words.encode())
    os.kill(os.getpid(), signal.SIGSEGV)


def variable(name):
    return os.environ.get(name)


def claim_a_gpu(problem):
    return devices.choose(devices.TORCH, problem)
