"""A RayJob with its own cluster. Settings and code are in a ConfigMap, the rest on a volume."""

import shlex
from functools import partial
from importlib import metadata
from pathlib import Path, PurePosixPath

from rarefind.config.text import read_text
from rarefind.errors import InputError
from rarefind_launchers.bundle import Bundle, bundle_of
from rarefind_launchers.job import Job, answer_of
from rarefind_launchers.options import KubeRayOptions
from rarefind_launchers.rendering import render
from rarefind_launchers.workload import Workload

_MEGABYTES_PER_CPU = 2048
_FEWEST_MEGABYTES = 4096
_MOST_CONFIG_BYTES = 900_000  # A ConfigMap holds one MiB.


def job_for(work: Workload, options: KubeRayOptions) -> Job:
    bundle, mount = bundle_of(work, options.include), PurePosixPath(options.mount)
    study = _on_the_volume(work, mount)
    sources, others = _split(bundle)
    workers = ((options.max_nodes or options.nodes) + options.gpu_pods) * options.cpus
    script = render(
        "kuberay-run.sh.j2",
        mount=mount,
        sources=list(sources),
        working_folder=mount / bundle.working_folder,
        python=options.python or "python",
        command=[
            *work.command(bundle.file, str(study), bundle.tables),
            ["--address=auto", f"--workers={options.workers or workers}"],
        ],
    )
    text = render(
        "kuberay.yaml.j2",
        name=work.name,
        options=options,
        script=script,
        sources=list(sources.values()),
        ray_version=metadata.version("ray"),
        megabytes=options.memory or max(_FEWEST_MEGABYTES, _MEGABYTES_PER_CPU * options.cpus),
    )
    notes = [
        f"The cluster needs the image {options.image} and the claim {options.volume_claim}.",
        *bundle.notes,
        *(f"Copy {bundle.root / place} to {mount / place} on the volume." for place in others),
    ]
    submit = partial(_submit, work.name, options.namespace)
    return Job(text, ".rayjob.yaml", ["kubectl", "create", "-f"], str(study), notes, submit)


def _on_the_volume(work: Workload, mount: PurePosixPath) -> PurePosixPath:
    study = mount / work.folder
    if not study.is_relative_to(mount) or ".." in study.parts or work.folder.startswith("~"):
        raise InputError(
            f"The folder {work.folder} is not on the volume, and would be lost with the pod. "
            f"Give --study a folder under {mount}."
        )
    return study


def _split(bundle: Bundle) -> tuple[dict[Path, str], list[Path]]:
    """The texts that go into the ConfigMap, and what the user has to put on the volume."""
    files = list(bundle.files_under(bundle.sources))
    texts = {
        file: read_text(bundle.root / file)
        for file in files
        if file.suffix == ".py" or file in bundle.sources
    }
    if sum(len(text.encode()) for text in texts.values()) > _MOST_CONFIG_BYTES:
        raise InputError(
            "The study's own code is too large for a ConfigMap. Install it in the image, and "
            "move it out of the study's folder."
        )
    return texts, [*bundle.data, *(file for file in files if file not in texts)]


def _submit(name: str, namespace: str | None, command: list[str]) -> dict[str, str]:
    answer_of(command)
    where = ["--namespace", namespace] if namespace else []
    # KubeRay makes the Job that has the log only once the cluster is ready.
    wait = ["kubectl", "wait", "--for=create", "--timeout=1h", *where, f"job/{name}"]
    logs = ["kubectl", "logs", "-f", "--pod-running-timeout=10m", *where, f"job/{name}"]
    return {"job_id": name, "follow": f"{shlex.join(wait)} && {shlex.join(logs)}"}
