"""Write trials as child runs: through MLflow's client, or straight into the embedded store."""

import sqlite3
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param, RunInfo, ViewType

from rarefind.tracking.run_data import PARENT_TAG, TRIAL_TAG, TrialRun
from rarefind.tracking.sqlite_store import allows_sql, connect
from rarefind.tracking.store import Store


def children_of(store: Store, experiment: str, parent: str) -> ClientChildren | SqliteChildren:
    if store.file and allows_sql(store.file):
        return SqliteChildren(store.file, parent)
    return ClientChildren(store, experiment, parent)


class ClientChildren:
    """Three calls a run. One cut short stays RUNNING, and is completed the next time."""

    def __init__(self, store: Store, experiment: str, parent: str) -> None:
        self._store, self._client = store, store.client
        self._experiment, self._parent = experiment, parent
        self._unfinished: dict[tuple[int, int], str] = {}

    def written(self) -> dict[int, int]:
        """When each trial that is fully written started, by its number."""
        starts, cut_short = {}, []
        for number, run in self._runs():
            if run.status == "RUNNING" and run.lifecycle_stage == "active":
                cut_short.append((number, run))
            elif run.status != "RUNNING":
                starts[number] = run.start_time
        for number, run in cut_short:
            if number in starts or (number, run.start_time) in self._unfinished:
                self._store.discard(run.run_id)
            else:
                self._unfinished[number, run.start_time] = run.run_id
        return starts

    def _runs(self) -> Iterator[tuple[int, RunInfo]]:
        query, token = f"tags.`{PARENT_TAG}` = '{self._parent}'", None
        while True:
            page = self._client.search_runs(
                [self._experiment], query, ViewType.ALL, page_token=token
            )
            tagged = (run for run in page if TRIAL_TAG in run.data.tags)
            yield from ((int(run.data.tags[TRIAL_TAG]), run.info) for run in tagged)
            if not (token := page.token):
                return

    def write(self, runs: list[TrialRun]) -> None:
        for run in runs:
            run_id = self._unfinished.pop((int(run.tags[TRIAL_TAG]), run.started), None)
            if run_id is None:
                run_id = self._client.create_run(
                    self._experiment, run.started, run.tags, run.name
                ).info.run_id
            metrics = [Metric(name, value, run.ended, step) for name, value, step in run.metrics]
            params = [Param(key, value) for key, value in run.params.items()]
            self._client.log_batch(run_id, metrics, params, synchronous=True)
            self._client.set_terminated(run_id, run.status, run.ended)


class SqliteChildren:
    """The same rows in one transaction: about 1 ms a run, where the client takes 30."""

    def __init__(self, file: Path, parent: str) -> None:
        self._file, self._parent = file, parent

    def written(self) -> dict[int, int]:
        query = (
            "SELECT CAST(trial.value AS INTEGER), start_time FROM tags AS parent "
            "JOIN tags AS trial USING (run_uuid) JOIN runs USING (run_uuid) "
            "WHERE parent.key = ? AND parent.value = ? AND trial.key = ?"
        )
        with connect(self._file) as database:
            return dict(database.execute(query, (PARENT_TAG, self._parent, TRIAL_TAG)))

    def write(self, runs: list[TrialRun]) -> None:
        with connect(self._file) as database, database:
            database.row_factory = sqlite3.Row
            query = "SELECT * FROM runs WHERE run_uuid = ?"
            parent = dict(database.execute(query, (self._parent,)).fetchone())
            for run in runs:
                for table, rows in self._rows(run, parent).items():
                    _insert(database, table, rows)

    def _rows(self, run: TrialRun, parent: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
        own = {"run_uuid": uuid.uuid4().hex}
        metrics = [
            own
            | {"key": name, "value": value, "step": step, "timestamp": run.ended, "is_nan": False}
            for name, value, step in run.metrics
        ]
        details = {
            "name": run.name,
            "status": run.status,
            "start_time": run.started,
            "end_time": run.ended,
            "artifact_uri": parent["artifact_uri"].replace(self._parent, own["run_uuid"]),
        }
        tags = run.tags | {"mlflow.runName": run.name}
        return {
            "runs": [parent | own | details],
            "params": [own | {"key": key, "value": value} for key, value in run.params.items()],
            "tags": [own | {"key": key, "value": value} for key, value in tags.items()],
            "metrics": metrics,
            "latest_metrics": list({metric["key"]: metric for metric in metrics}.values()),
        }


def _insert(database: sqlite3.Connection, table: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        columns = ", ".join(rows[0])
        marks = ", ".join(f":{name}" for name in rows[0])
        database.executemany(f"INSERT INTO {table} ({columns}) VALUES ({marks})", rows)
