"""A script that uploads a study's files to a running Ray cluster and follows the job there."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import PurePosixPath

from rarefind import offline
from rarefind.errors import InputError, SearchError
from rarefind_launchers.attempt import RESULTS
from rarefind_launchers.bundle import NEVER_SENT, bundle_of
from rarefind_launchers.job import Job
from rarefind_launchers.options import RayJobOptions, checked
from rarefind_launchers.rendering import render
from rarefind_launchers.workload import Workload

_MOST_MEGABYTES = 100  # What Ray's dashboard accepts.
_TIME_TO_SAVE = {"RAY_JOB_STOP_WAIT_TIME_S": "30"}


def job_for(work: Workload, options: RayJobOptions) -> Job:
    address = options.address or _usual_address()
    bundle = bundle_of(work, options.include)
    places = [*bundle.sources, *bundle.data]
    size = sum((bundle.root / file).stat().st_size for file in bundle.files_under(places)) / 2**20
    if size >= _MOST_MEGABYTES:
        raise InputError(
            f"The job's files come to {size:,.0f} MB, and Ray uploads less than {_MOST_MEGABYTES}. "
            "Put the data where the head node sees it, and name it by its absolute path."
        )
    if (workers := options.workers or work.studies[0].workers) == 0:
        raise InputError(f"{work.file} sets `workers` to 0, and a job needs some. Give --workers.")
    # Ray removes the uploaded folder after the job, so the results must be elsewhere.
    study = work.folder if work.folder.startswith("~") else str(PurePosixPath("~", work.folder))
    text = render(
        "ray-job.sh.j2",
        name=work.name,
        address=address,
        root=bundle.root,
        working_folder=bundle.working_folder,
        places=[f"./{place}" for place in places],
        never_sent=[f"--exclude={pattern}" for pattern in NEVER_SENT],
        runtime_env=json.dumps({"env_vars": offline.NO_TELEMETRY | _TIME_TO_SAVE}),
        own_python=sys.executable,
        python=options.python or "python",
        command=[
            [f"--chdir={bundle.working_folder}"],
            *work.command(bundle.file, study, bundle.tables),
            ["--address=auto", *([f"--workers={workers}"] if workers else [])],
        ],
    )
    return Job(text, ".rayjob.sh", ["bash"], study, bundle.notes, partial(_submit, address))


def _usual_address() -> str:
    address = os.environ.get("RAY_API_SERVER_ADDRESS")
    return checked(RayJobOptions, {"address": address}).address or "http://127.0.0.1:8265"


def _submit(address: str, command: list[str]) -> dict[str, str]:
    """Show the job's log until it ends. Of a traceback from Ray, only the last line is of use."""
    facts: dict[str, str] = {}
    patterns = {
        "job_id": r"Job '(.+)' submitted successfully",
        "study": f"^{RESULTS}(.+)",
        "ending": r"Job '.+' (succeeded|failed|was stopped)",
    }
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as client,
    ):
        for line in client.stdout or ():
            print(line, end="", file=sys.stderr, flush=True)
            facts |= {
                key: hit[1] for key, text in patterns.items() if (hit := re.search(text, line))
            }
        client.wait()
        errors.seek(0)
        reason = errors.read().strip().rpartition("Error: ")[2].partition("\n")[0]
    if "job_id" not in facts:
        raise InputError(f"The Ray cluster at {address} did not take the job: {reason}")
    if (ending := facts.pop("ending", f"can no longer be followed ({reason})")) != "succeeded":
        raise SearchError(
            f"The job {facts['job_id']} {ending}. Its log is above. "
            f"To resume it, run: {shlex.join(command)}"
        )
    return facts
