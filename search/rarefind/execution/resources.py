"""How many workers and threads this machine has room for."""

from dataclasses import dataclass

from rarefind import allocation
from rarefind.data.table import Table
from rarefind.evaluation.workspace import CACHE_BYTES
from rarefind.record.study import Study

_IDLE_WORKER_BYTES = 300 * 2**20
_NETWORK_BYTES = 1500 * 2**20
_BYTES_PER_CELL = 60
_FEWEST_CELLS_FOR_THREADS = 500_000


@dataclass(frozen=True)
class Allowance:
    """What one study may use."""

    workers: int
    cores: int = 1  # Of each worker. A network can use them all, however small the table.
    threads: int = 1  # For one fit.


def most_workers(memory: int, study: Study | None = None) -> int:
    """One per core that this process may use, as far as `memory` allows."""
    each = _IDLE_WORKER_BYTES
    if study is not None:
        cells = study.table.values.size
        each += min(CACHE_BYTES, 5000 * cells) + _BYTES_PER_CELL * cells
        each += _NETWORK_BYTES if study.has_backbones else 0
    return max(1, min(allocation.cores(), memory // each))


def local_allowance(table: Table, workers: int) -> Allowance:
    """Idle cores help a fit only on a large table; on a small one threads slow it down."""
    cores = max(min(allocation.cores() // workers, allocation.threads()), 1)
    is_large = table.values.size >= _FEWEST_CELLS_FOR_THREADS
    return Allowance(workers, cores, cores if is_large else 1)
