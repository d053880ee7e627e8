"""Bring MLflow into line with one study folder. Doing it twice changes nothing."""

import hashlib
import json
import time

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag

from rarefind.files import write_json
from rarefind.record.documents import StudyResult
from rarefind.record.folder import StudyFolder
from rarefind.record.journal import Journal
from rarefind.record.summary import is_finished
from rarefind.record.trial import best_of
from rarefind.tracking import run_data
from rarefind.tracking.location import without_password
from rarefind.tracking.logged_model import log_model, register
from rarefind.tracking.parent import open_parent
from rarefind.tracking.run_data import FOLDER_TAG
from rarefind.tracking.store import Store

_RUNS_AT_A_TIME = 200
_RESULT_TAG = "rarefind.result"


class Projection:
    def __init__(self, store: Store, folder: StudyFolder, main: StudyFolder) -> None:
        self._store, self._client, self._folder = store, store.client, folder
        self._manifest = manifest = folder.manifest()
        self._journal = Journal(folder.journal_file)
        self._experiment = store.experiment_id(
            manifest["budget"].get("experiment") or manifest["name"]
        )
        name = main.path.name + ("" if folder is main else f", outer fold {folder.path.name}")
        self._parent, self._children, self._written = open_parent(
            store, self._experiment, folder, self._journal, name
        )
        self._registered_name = folder is main and manifest["budget"].get("registered_model")
        self._best: int | None = None
        self._describe_study()
        self._remember()

    def update(self, *, is_last: bool) -> None:
        trials = self._journal.trials()
        fresh = [trial for trial in trials if trial.number not in self._written]
        for start in range(0, len(fresh), _RUNS_AT_A_TIME):
            batch = fresh[start : start + _RUNS_AT_A_TIME]
            self._children.write(
                [run_data.trial_run(t, self._manifest, self._parent) for t in batch]
            )
            self._written.update(trial.number for trial in batch)
        best = best_of(trials, self._manifest["sign"])
        if best and best.number != self._best:
            name = f"best_cv_{run_data.safe_name(self._manifest['metric'])}"
            tags = {"best.trial": str(best.number)} | {
                f"best.{r}": best.params[r] for r in ("resampler", "learner")
            }
            self._log([Metric(name, best.value or 0.0, int(best.ended * 1000), best.number)], tags)
            self._best = best.number
        if is_last:
            result = self._folder.result()
            finished = is_finished(self._manifest, result, len(trials))
            status = "FINISHED" if finished else "FAILED" if trials and not best else "KILLED"
            # First, so that a refused upload or registration leaves no run RUNNING.
            self._client.set_terminated(self._parent, status)
            if result:
                self._describe_result(result)

    def _describe_study(self) -> None:
        manifest = self._manifest
        params = [Param(key, value) for key, value in run_data.study_params(manifest).items()]
        tags = {
            "rarefind.fingerprint": manifest["fingerprint"],
            FOLDER_TAG: str(self._folder.path),
        }
        self._client.log_batch(self._parent, params=params, synchronous=True)
        self._log([], tags)
        source = json.dumps({"uri": manifest["settings"]["data"] or "memory"})
        dataset = Dataset(manifest["name"], manifest["fingerprint"], "local", source)
        self._client.log_inputs(
            self._parent, [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])]
        )

    def _describe_result(self, result: StudyResult) -> None:
        logged = self._client.get_run(self._parent).data.tags.get(_RESULT_TAG, "0:")
        step, _, version = logged.partition(":")
        model = log_model(self._store, self._experiment, self._parent, self._folder, result)
        current = hashlib.sha256(json.dumps(result).encode()).hexdigest()[:12]
        if version != current:
            now = int(time.time() * 1000)
            metrics = run_data.result_metrics(result, self._manifest)
            self._client.log_artifact(self._parent, str(self._folder.report_file))
            self._client.log_artifact(self._parent, str(self._folder.result_file))
            self._log(
                [Metric(name, value, now, int(step)) for name, value in metrics.items()],
                {_RESULT_TAG: f"{int(step) + 1}:{current}", "rarefind.model": model["model_uri"]},
            )
        self._remember(**model)
        if name := self._registered_name:
            revision = result["model"]["revision"]
            version = register(self._store, name, self._parent, model["model_id"], revision)
            self._remember(**model, registered_model=f"models:/{name}/{version}")

    def _log(self, metrics: list[Metric], tags: dict[str, str]) -> None:
        run_tags = [RunTag(key, value) for key, value in tags.items()]
        self._client.log_batch(self._parent, metrics, tags=run_tags, synchronous=True)

    def _remember(self, **model: str) -> None:
        ids = {"experiment_id": self._experiment, "run_id": self._parent}
        write_json(
            self._folder.mlflow_file,
            {"tracking_uri": without_password(self._store.uri)} | ids | model,
        )
