"""Tables of runs for MLflow's UI to open on, with their filter, order and columns."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from mlflow.exceptions import MlflowException

from rarefind.record.documents import Manifest
from rarefind.tracking.run_data import PARENT_TAG, ROLE_TAG, safe_name
from rarefind.tracking.store import Store

ALL_EXPERIMENTS = "/#/experiments?workflowType=machine_learning"


@dataclass(frozen=True)
class View:
    key: str
    name: str
    query: str
    metrics: list[str]  # The first orders the runs.
    ascending: bool
    others: list[str]  # More columns, as MLflow's filters name them.


def trials_view(run: str, study: str, manifest: Manifest) -> View:
    shown = (safe_name(manifest["metric"]), "precision", "recall", "average_precision")
    return View(
        key=f"rarefind-{run}",
        name=f"Trials of {study}",
        query=f"tags.`{PARENT_TAG}` = '{run}'",
        metrics=[*(f"cv_{name}" for name in shown), "seconds"],
        ascending=manifest["sign"] < 0,
        others=["params.`learner`", "params.`resampler`", "tags.`rarefind.state`"],
    )


def studies_view(manifest: Manifest) -> View:
    shown = (safe_name(manifest["metric"]), "precision", "recall")
    return View(
        key="rarefind-studies",
        name="Studies",
        query=f"tags.`{ROLE_TAG}` = 'study'",
        metrics=[*(f"holdout_{name}" for name in shown), f"best_cv_{shown[0]}"],
        ascending=manifest["sign"] < 0,
        others=["tags.`data`", "tags.`goal`", "tags.`limits`", "attributes.`Models`"],
    )


def page_of(store: Store, experiments: list[str], view: View) -> str:
    """The view's address on the server. Only a view that can be saved there has its columns."""
    order = {"orderByKey": f"metrics.`{view.metrics[0]}`", "orderByAsc": view.ascending}
    search = {"searchFilter": view.query} | order
    options = search | {"orderByAsc": json.dumps(view.ascending)}
    columns = dict.fromkeys([*(f"metrics.`{name}`" for name in view.metrics), *view.others])
    state = search | {"selectedColumns": [*columns]}
    saved = {"name": view.name, "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    with suppress(MlflowException):
        for experiment in experiments:
            tag = f"mlflow.sharedViewState.{view.key}"
            store.client.set_experiment_tag(experiment, tag, json.dumps(saved))
        options = {"viewStateShareKey": view.key}
    path = f"experiments/{experiments[0]}/runs"
    if len(experiments) > 1:
        path, options = "compare-experiments/s", {"experiments": json.dumps(experiments)} | options
    return f"/#/{path}?{urlencode(options | {'workflowType': 'machine_learning'}, quote_via=quote)}"
