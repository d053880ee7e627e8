"""How many workers and threads this machine has room for."""

from rarefind import allocation
from rarefind.data.table import Table
from rarefind.evaluation.workspace import CACHE_BYTES

_IDLE_WORKER_BYTES = 300 * 2**20
_NETWORK_BYTES = 1500 * 2**20
_BYTES_PER_CELL = 60
_FEWEST_CELLS_FOR_THREADS = 500_000


def local_workers(table: Table) -> int:
    """One per core that this process may use, as far as memory allows."""
    cells = table.values.size
    each = _IDLE_WORKER_BYTES + min(CACHE_BYTES, 5000 * cells) + _BYTES_PER_CELL * cells
    each += _NETWORK_BYTES * bool(table.image_column)
    return max(1, min(allocation.cores(), allocation.memory() // each))


def threads_for(cells: int, cores: int) -> int:
    """Idle cores help only on a large table; on a small one threads slow a fit down."""
    return cores if cells >= _FEWEST_CELLS_FOR_THREADS else 1
