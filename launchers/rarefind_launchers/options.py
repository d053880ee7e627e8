"""The options of `launch`: the same keys as flags and as Python keywords."""

import re
from typing import Annotated, Any, Self, TypedDict

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rarefind import __version__
from rarefind.config import keywords
from rarefind.config.settings import Group, Names, Seconds, Text, setting, validated
from rarefind.errors import InputError
from rarefind.tracking.location import without_password

_MEGABYTES = {"m": 1, "g": 1024, "t": 1024**2}


def _megabytes(value: Any) -> Any:
    if not (size := re.fullmatch(r"(\d+(?:\.\d+)?)\s*([mgt])i?b?", str(value).strip().lower())):
        raise ValueError("write a size such as 500M or 16G")
    return round(float(size[1]) * _MEGABYTES[size[2]])


def _matching(pattern: str, rule: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(rule)
        return value

    return AfterValidator(check)


Count = Annotated[int, Field(ge=1)]
CountOrNone = Annotated[int, Field(ge=0)]
Megabytes = Annotated[int, Field(ge=500), BeforeValidator(_megabytes)]
SlurmName = Annotated[Text, _matching(r"[\w.,+@:-]+", "it is not a name that Slurm accepts")]
KubeName = Annotated[
    Text,
    _matching(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?", "use small letters, digits, `-` and `.`"),
]
Image = Annotated[Text, _matching(r"\w[\w./:@-]*", "it is not the name of a container image")]
Dashboard = Annotated[
    Text,
    _matching(
        r"https?://[\w.:\[\]-]+(/[\w./-]*)?",
        "give the Ray dashboard's address, such as http://HOST:8265",
    ),
]


class JobOptions(Group):
    """Any job"""

    out: Text | None = setting(None, "FILE", "the job file to write (default: named after FILE)")
    name: Text | None = setting(None, "NAME", "the job's name (default: that of FILE)")
    study: Text | None = setting(None, "DIR", "the study's or batch's folder on the cluster")
    data: Text | None = setting(None, "DIR", "where a batch's tables are (default: beside it)")
    trials: Count | None = setting(None, "N", "in place of the file's")
    time: Seconds | None = setting(
        None, "T", "in place of the file's; a restarted job gets what is left of it"
    )
    workers: Count | None = setting(None, "N", "default: one per CPU of the job")
    tracking_uri: Text | None = setting(None, "URI", "an MLflow server, without a password")
    python: Text | None = setting(
        None, "PATH", "the cluster's Python (default: this one for slurm, else `python`)"
    )


class NodeOptions(JobOptions):
    """Resources (slurm, kuberay)"""

    nodes: CountOrNone = setting(1, "N", "nodes, or CPU worker pods (default 1)")
    cpus: Count = setting(4, "N", "CPUs per node (default 4)")
    gpus: CountOrNone = setting(0, "N", "GPUs per node, or per GPU worker pod")
    memory: Megabytes | None = setting(
        None, "SIZE", "per node, such as 32G (default: the site's, or 2G per CPU of a pod)"
    )
    time_limit: Annotated[Seconds, Field(ge=120)] | None = setting(
        None, "T", "when Slurm requeues the job or Kubernetes ends it, such as 4h"
    )


class UploadOptions(JobOptions):
    """Files (kuberay, ray-job)"""

    include: Names = setting([], "PATH", "another file or folder that the job needs; repeatable")


class SlurmOptions(NodeOptions):
    """Slurm"""

    nodes: Count = 1
    partition: SlurmName | None = setting(None, "NAME", "default: the site's")
    account: SlurmName | None = setting(None, "NAME", "default: yours")
    qos: SlurmName | None = setting(None, "NAME", "default: the account's")


class KubeRayOptions(NodeOptions, UploadOptions):
    """KubeRay"""

    image: Image = setting(f"rarefind:{__version__}", "NAME", "an image that has rarefind")
    namespace: KubeName | None = setting(None, "NAME", "default: kubectl's")
    volume_claim: KubeName = setting(
        "rarefind", "NAME", "the claim that holds data and results (default rarefind)"
    )
    mount: Annotated[Text, _matching(r"/[^:]+", "give an absolute path")] = setting(
        "/work", "DIR", "where the head mounts it (default /work)"
    )
    secret: Annotated[
        list[KubeName], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
    ] = setting([], "NAME", "a Secret whose keys become the head's variables; repeatable")
    pull_secret: KubeName | None = setting(None, "NAME", "the Secret for a private image")
    gpu_nodes: CountOrNone | None = setting(None, "N", "GPU worker pods (default 1 with --gpus)")
    max_nodes: Count | None = setting(None, "N", "let the autoscaler add CPU pods up to N")
    retries: CountOrNone = setting(0, "N", "new clusters after a failure of any kind (default 0)")

    @property
    def gpu_pods(self) -> int:
        return min(self.gpus, 1) if self.gpu_nodes is None else self.gpu_nodes

    @model_validator(mode="after")
    def _has_workers(self) -> Self:
        if (self.max_nodes or self.nodes) < self.nodes:
            raise ValueError("`max_nodes` is below `nodes`")
        if not (self.nodes or self.max_nodes or self.gpu_pods):
            raise ValueError("The job has no workers. Raise `nodes` or `gpu_nodes`")
        return self


class RayJobOptions(UploadOptions):
    """Ray job"""

    address: Dashboard | None = setting(
        None, "URL", "the dashboard (default: RAY_API_SERVER_ADDRESS, or http://127.0.0.1:8265)"
    )


class JobKeywords(TypedDict, total=False):
    """The options of every kind of job, with the types that a caller may give."""

    out: keywords.PathLike | None
    name: str | None
    study: keywords.PathLike | None
    data: keywords.PathLike | None
    trials: int | None
    time: keywords.Duration
    workers: int | None
    tracking_uri: str | None
    python: keywords.PathLike | None
    nodes: int | None
    cpus: int | None
    gpus: int | None
    memory: str | None
    time_limit: keywords.Duration
    include: keywords.Names
    partition: str | None
    account: str | None
    qos: str | None
    image: str | None
    namespace: str | None
    volume_claim: str | None
    mount: str | None
    secret: keywords.Names
    pull_secret: str | None
    gpu_nodes: int | None
    max_nodes: int | None
    retries: int | None
    address: str | None


KINDS: dict[str, type[JobOptions]] = {
    "slurm": SlurmOptions,
    "kuberay": KubeRayOptions,
    "ray-job": RayJobOptions,
}
GROUPS: tuple[type[JobOptions], ...] = (JobOptions, NodeOptions, UploadOptions, *KINDS.values())


def checked[Options: JobOptions](kind: type[Options], given: dict[str, Any]) -> Options:
    try:
        return validated(kind, given)
    except InputError as error:  # It quotes the value.
        raise InputError(without_password(str(error))) from None
