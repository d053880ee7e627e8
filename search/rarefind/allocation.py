"""The cores and memory that this process was given, which may be less than its host has."""

import gc
import os
from contextlib import suppress
from pathlib import Path

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_BLAS_LIMITS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def cores() -> int:
    """Joblib follows affinity and container quotas. Slurm may enforce its share with neither."""
    from joblib import cpu_count

    allotted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE")
    return min(cpu_count(), int(allotted or cpu_count()))


def threads() -> int:
    """The most threads for one computation: the cores, or fewer if the environment says so."""
    return _within(cores(), "OMP_NUM_THREADS")


def blas_threads(most: int) -> int:
    """Linear algebra has limits of its own, which leave the threads of the trees alone."""
    return _within(most, *_BLAS_LIMITS)


def _within(most: int, *variables: str) -> int:
    # OpenMP takes a list, of which the first number is for the outermost level.
    values = (os.environ.get(name, "").partition(",")[0].strip() for name in variables)
    return min([most, *(int(value) for value in values if value.isdecimal() and int(value) > 0)])


def memory() -> int:
    """The bytes that can still be used."""
    import psutil

    limits = [psutil.virtual_memory().available]
    for file in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", 0)):
        limits.append(megabytes * 2**20)
    if megabytes := int(os.environ.get("SLURM_MEM_PER_CPU", 0)):
        limits.append(megabytes * 2**20 * cores())
    return min(limits)


def let_idle_threads_sleep() -> None:
    """For libraries that are not loaded yet.

    Their threads spin by default, and a fit then takes 100 times as long if a core is shared.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # As a power of two, in cycles.


def collect_garbage_rarely() -> None:
    """For rarefind's own processes. By default, collections take a fifth of the time of imports."""
    gc.set_threshold(50_000)
