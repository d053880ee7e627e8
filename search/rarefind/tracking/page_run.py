"""A page of findings as one MLflow run, which is logged once however often the page is made."""

import hashlib
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from mlflow.entities import Metric, Param

from rarefind.tracking.run_data import ROLE_TAG, as_value
from rarefind.tracking.store import Store


def log_page(
    store: Store,
    experiment: str,
    files: Sequence[Path],
    *,
    role: str,
    name: str,
    metrics: Mapping[str, float],
    params: Mapping[str, object],
    tags: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """All `files` are attached, and the content of the first tells one run from another."""
    client, mark = store.client, f"rarefind.{role}"
    content = hashlib.sha256(files[0].read_bytes()).hexdigest()[:16]
    found = client.search_runs([experiment], f"tags.`{mark}` = '{content}'")
    tags = {**(tags or {}), ROLE_TAG: role, mark: content}
    run = (found[0] if found else client.create_run(experiment, tags=tags, run_name=name)).info
    if run.status != "FINISHED":
        now = int(time.time() * 1000)
        client.log_batch(
            run.run_id,
            [Metric(key, value, now, 0) for key, value in metrics.items() if math.isfinite(value)],
            [Param(key, as_value(value)) for key, value in params.items()],
            synchronous=True,
        )
        for file in files:
            client.log_artifact(run.run_id, str(file))
        client.set_terminated(run.run_id)
    return {"experiment_id": experiment, "run_id": run.run_id}
