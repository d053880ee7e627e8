"""Write a cluster job for a study or a batch, and submit it."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rarefind.errors import InputError, unknown
from rarefind_launchers import kuberay, ray_job, slurm
from rarefind_launchers.job import Job
from rarefind_launchers.options import GROUPS, KINDS, JobOptions, checked
from rarefind_launchers.rendering import write_job
from rarefind_launchers.workload import Workload, read_workload

_WRITERS: dict[str, Callable[[Workload, Any], Job]] = {
    "slurm": slurm.job_for,
    "kuberay": kuberay.job_for,
    "ray-job": ray_job.job_for,
}


def launch(
    kind: str, source: str | os.PathLike[str], *, submit: bool = False, **given: Any
) -> dict[str, Any]:
    options = _options(kind, {key: value for key, value in given.items() if value is not None})
    work = read_workload(os.fspath(source), options, shares_files=kind == "slurm")
    job = _WRITERS[kind](work, options)
    file = Path(options.out or work.name + job.suffix).expanduser().absolute()
    write_job(file, job.text)
    answer = {
        "kind": kind,
        "job_file": str(file),
        "submit": shlex.join(job.command(file)),
        "study": job.study,
        "job_id": None,
        "follow": None,
        "notes": [*work.notes, *job.notes],
    }
    return answer | (job.submit(job.command(file)) if submit else {})


def _options(kind: str, given: dict[str, Any]) -> JobOptions:
    if kind not in KINDS:
        raise unknown("kind of job", kind, KINDS)
    for key in given.keys() - KINDS[kind].model_fields.keys():
        if any(key in group.model_fields for group in GROUPS):
            raise InputError(f"`{key}` does not apply to a {kind} job.")
        raise unknown("option", key, KINDS[kind].model_fields)
    return checked(KINDS[kind], given)
