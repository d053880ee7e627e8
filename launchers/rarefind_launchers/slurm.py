"""A batch script that starts Ray on its allocation. It needs a folder that the head node sees."""

import math
import re
import sys
from functools import partial
from pathlib import Path

from rarefind.errors import InputError
from rarefind_launchers.job import Job, answer_of
from rarefind_launchers.options import SlurmOptions
from rarefind_launchers.rendering import render
from rarefind_launchers.workload import Workload

_DEFAULT_LIMIT = 4 * 3600
_MARGIN = 600  # For starting, and for the warning.
_WARNING = 120


def job_for(work: Workload, options: SlurmOptions) -> Job:
    limit = options.time_limit or _fitting_limit(work)
    warning = int(min(_WARNING, limit / 4))
    if work.is_batch and (work.seconds or 0) >= limit - warning:
        raise InputError(
            "A study of this batch has a `time` that the job's time limit cannot hold, and "
            "would start over at every requeue. Raise --time-limit."
        )
    study, file = _absolute(work.folder), str(work.file.resolve())
    text = render(
        "slurm.sbatch.j2",
        name=work.name,
        options=options,
        minutes=math.ceil(limit / 60),
        warning=warning,
        folder=Path.cwd(),
        python=options.python or sys.executable,
        command=work.command(file, study, options.data and _absolute(options.data)),
    )
    return Job(text, ".sbatch", ["sbatch"], study, [], partial(_submit, work.name))


def _fitting_limit(work: Workload) -> float:
    if work.is_batch:
        return max(_DEFAULT_LIMIT, 2 * (work.seconds or 0))
    return min((work.seconds or math.inf) + _MARGIN, _DEFAULT_LIMIT)


def _absolute(place: str) -> str:
    return str(Path(place).expanduser().resolve())


def _submit(name: str, command: list[str]) -> dict[str, str]:
    answer = answer_of(command)
    job = found[1] if (found := re.search(r"batch job (\d+)", answer)) else answer
    return {"job_id": job, "follow": f"tail -F {name}-{job}.log"}
