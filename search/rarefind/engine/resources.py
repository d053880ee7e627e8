"""How many workers and threads this machine has room for."""

import psutil
from joblib import cpu_count

from rarefind.evaluation.workspace import CACHE_BYTES

_IDLE_WORKER_BYTES = 300 * 2**20
_BYTES_PER_CELL = 60
_FEWEST_CELLS_FOR_THREADS = 500_000


def local_workers(cells: int) -> int:
    """One per core that this process may use, as far as memory allows."""
    each = _IDLE_WORKER_BYTES + min(CACHE_BYTES, 5000 * cells) + _BYTES_PER_CELL * cells
    return max(1, min(cpu_count(), psutil.virtual_memory().available // each))


def threads_per_worker(cells: int, *, workers: int) -> int:
    """Idle cores help only on a large table; on a small one threads slow a fit down."""
    return max(1, cpu_count() // workers) if cells >= _FEWEST_CELLS_FOR_THREADS else 1
