"""A comparison as one MLflow run, with its ranks as metrics and its page attached."""

import hashlib
import time
from pathlib import Path

from mlflow.entities import Metric, Param

from rarefind.files import read_json
from rarefind.tracking.run_data import ROLE_TAG, unique_names
from rarefind.tracking.store import Store

_CONTENT_TAG = "rarefind.comparison"


def log_comparison(store: Store, folder: Path) -> dict[str, str]:
    """The same comparison is logged once, however often it is made."""
    client, experiment = store.client, store.experiment_id("comparisons")
    comparison = read_json(file := folder / "comparison.json")
    content = hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    found = client.search_runs([experiment], f"tags.`{_CONTENT_TAG}` = '{content}'")
    tags = {ROLE_TAG: "comparison", _CONTENT_TAG: content}
    run = (
        found[0] if found else client.create_run(experiment, tags=tags, run_name=folder.name)
    ).info
    if run.status != "FINISHED":
        values = {
            f"friedman_{name}": value for name, value in (comparison["friedman"] or {}).items()
        }
        if comparison["critical_difference"]:
            values["critical_difference"] = comparison["critical_difference"]
        for key, method in zip(unique_names(comparison["means"]), comparison["means"], strict=True):
            values[f"mean_rank.{key}"] = comparison["mean_ranks"][method]
            values[f"mean.{key}"] = comparison["means"][method]
        metrics = [
            Metric(name, value, int(time.time() * 1000), 0) for name, value in values.items()
        ]
        params = [Param(key, str(comparison[key])) for key in ("metric", "basis", "sets")]
        client.log_batch(run.run_id, metrics, params, synchronous=True)
        for suffix in ("html", "csv", "json"):
            client.log_artifact(run.run_id, str(folder / f"comparison.{suffix}"))
        client.set_terminated(run.run_id)
    return {"experiment_id": experiment, "run_id": run.run_id}
