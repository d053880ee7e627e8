"""Bring MLflow into line with one study folder. Doing it twice changes nothing."""

import hashlib
import json
import math
import time
from contextlib import suppress

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from rarefind.files import write_json
from rarefind.record.documents import StudyResult
from rarefind.record.folder import StudyFolder
from rarefind.record.journal import Journal
from rarefind.record.summary import is_finished
from rarefind.record.trial import Trial, best_of
from rarefind.tracking import registry, run_data
from rarefind.tracking.experiments import experiment_for
from rarefind.tracking.in_force import InForce, in_force
from rarefind.tracking.location import without_password
from rarefind.tracking.logged_model import Logged, RunModels
from rarefind.tracking.parent import open_parent
from rarefind.tracking.run_data import FOLDER_TAG, MODEL_TAG, NOTE_TAG
from rarefind.tracking.store import Store

_RUNS_AT_A_TIME = 200
_RESULT_TAG = "rarefind.result"
_OF_A_RESULT = ("holdout_", "folds_", "estimate_", "nested_", "resampling_", "threshold", "limits_")
_NOT_REGISTERED = "it misses its limits. To register it even so, resume with --register-unmet"


class Projection:
    def __init__(self, store: Store, folder: StudyFolder, main: StudyFolder) -> None:
        self._store, self._client, self._folder = store, store.client, folder
        self._manifest = manifest = folder.manifest()
        self._journal = Journal(folder.journal_file)
        self._experiment = experiment_for(store, manifest)
        self._name = main.path.name + ("" if folder is main else f", outer fold {folder.path.name}")
        self._parent, self._children, self._written = open_parent(
            store, self._experiment, folder, self._journal, self._name
        )
        self._registered_name = (
            manifest["budget"].get("registered_model") if folder is main else None
        )
        self._best: int | None = None
        self._describe_study()
        self._remember()

    def update(self, *, is_last: bool) -> None:
        trials = self._journal.trials()
        fresh = [trial for trial in trials if trial.number not in self._written]
        for start in range(0, len(fresh), _RUNS_AT_A_TIME):
            batch = fresh[start : start + _RUNS_AT_A_TIME]
            self._children.write(
                [run_data.trial_run(t, self._manifest, self._parent, self._name) for t in batch]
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
            ended = int(max(trial.ended for trial in trials) * 1000) if trials else None
            self._client.set_terminated(self._parent, status, ended)
            if result:
                self._describe_result(trials, result)

    def _describe_study(self) -> None:
        manifest = self._manifest
        logged = self._client.get_run(self._parent).data.params
        wanted = run_data.study_params(manifest)
        params = [Param(key, value) for key, value in wanted.items() if key not in logged]
        self._client.log_batch(self._parent, params=params, synchronous=True)
        owner = run_data.owner_tags(manifest, self._name)
        self._log([], owner | {FOLDER_TAG: str(self._folder.path)})
        source = json.dumps({"uri": manifest["settings"]["data"] or "memory"})
        dataset = Dataset(manifest["name"], manifest["fingerprint"], "local", source)
        self._client.log_inputs(
            self._parent, [DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])]
        )

    def _describe_result(self, trials: list[Trial], result: StudyResult) -> None:
        """The scores first and the model last, since it is the likeliest to be refused."""
        current = in_force(self._folder, trials, result)
        scores = self._log_scores(current, result)
        model = None
        try:
            self._log_files()
            models = RunModels(self._store, self._experiment, self._parent, self._folder)
            model = models.log(self._name, current, scores)
        finally:
            self._log([], {MODEL_TAG: model.uri if model else "not logged: run `rarefind sync`"})
            versions = self._versions()
            registry.mark_versions(self._store, versions, model)
        found = {"model_uri": model.uri, "model_id": model.model_id}
        self._remember(**found)
        self._remember(**found, **self._register(model, current, versions))

    def _log_scores(self, current: InForce, result: StudyResult) -> list[Metric]:
        """Each new result is a step. MLflow cannot remove a score, so a withdrawn one is NaN."""
        logged = self._client.get_run(self._parent).data
        steps, _, logged_digest = logged.tags.get(_RESULT_TAG, "0:").partition(":")
        digest = hashlib.sha256(json.dumps([result, current.tags]).encode()).hexdigest()[:12]
        is_new = digest != logged_digest
        now, step = int(time.time() * 1000), int(steps) if is_new else int(steps) - 1
        scores = [Metric(name, value, now, step) for name, value in current.metrics.items()]
        if is_new:
            earlier = {name for name in logged.metrics if name.startswith(_OF_A_RESULT)}
            withdrawn = [Metric(name, math.nan, now, step) for name in earlier - {*current.metrics}]
            self._log(scores + withdrawn, current.tags | {NOTE_TAG: current.description})
            self._log([], {_RESULT_TAG: f"{step + 1}:{digest}"})
        return scores

    def _log_files(self) -> None:
        folder = self._folder
        for file in (folder.report_file, folder.result_file, folder.path / "trials.csv"):
            if file.exists():
                self._client.log_artifact(self._parent, str(file))
        settings = run_data.study_settings(self._manifest)
        self._client.log_dict(self._parent, settings, "settings.json")

    def _versions(self) -> list[ModelVersion]:
        if self._registered_name:
            return registry.versions_of(self._store, self._parent)
        with suppress(MlflowException):  # No registry was asked for, so the store need have none.
            return registry.versions_of(self._store, self._parent)
        return []

    def _register(
        self, model: Logged, current: InForce, versions: list[ModelVersion]
    ) -> dict[str, str]:
        if not (name := self._registered_name):
            return {}
        for version in versions:
            if version.name == name and model.is_source_of(version):
                return {"registered_model": f"models:/{name}/{version.version}"}
        if not current.meets_its_limits and not self._manifest["budget"].get("register_unmet"):
            return {"not_registered": _NOT_REGISTERED}
        number = registry.register(self._store, name, self._parent, model, current)
        return {"registered_model": f"models:/{name}/{number}"}

    def _log(self, metrics: list[Metric], tags: dict[str, str]) -> None:
        run_tags = [RunTag(key, value) for key, value in tags.items()]
        self._client.log_batch(self._parent, metrics, tags=run_tags, synchronous=True)

    def _remember(self, **model: str | None) -> None:
        ids = {"experiment_id": self._experiment, "run_id": self._parent}
        write_json(
            self._folder.mlflow_file,
            {"tracking_uri": without_password(self._store.uri)} | ids | model,
        )
