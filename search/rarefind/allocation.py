"""The cores and memory that this process was given, which may be less than its host has."""

import gc
import os
from contextlib import suppress
from pathlib import Path

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cores() -> int:
    """Joblib follows affinity and container quotas. Slurm may enforce its share with neither."""
    from joblib import cpu_count

    allotted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE")
    return min(cpu_count(), int(allotted or cpu_count()))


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


def collect_garbage_rarely() -> None:
    """For rarefind's own processes. By default, collections take a fifth of the time of imports."""
    gc.set_threshold(50_000)
