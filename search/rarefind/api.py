"""The Python interface. The command line calls these same functions.

Each imports what it needs when called, so that light commands start quickly.
"""

import os
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from rarefind.config.keywords import (
    CallKeywords,
    FeatureKeywords,
    GoalKeywords,
    Keywords,
    Names,
    PathLike,
    ReadKeywords,
    documented,
)
from rarefind.config.settings import (
    CallSettings,
    GoalSettings,
    ReadSettings,
    Settings,
    as_list,
    validated,
)
from rarefind.errors import InputError, SearchError
from rarefind.record.folder import StudyFolder
from rarefind_launchers import options as job_options

if TYPE_CHECKING:
    import pandas as pd

    from rarefind.arrays import Array
    from rarefind.model.model import Model
    from rarefind.monitoring.evaluation import Evaluation


class Result:
    """A study as it stands. `summary` is what `--json` prints, and its keys are attributes."""

    def __init__(self, study: PathLike, *, trust: bool = False) -> None:
        from rarefind.record.summary import summarise

        self._folder, self._trust = StudyFolder(study), trust
        self.summary = summarise(self._folder)

    def __getattr__(self, key: str) -> Any:
        if key in self.__dict__.get("summary", ()):
            return self.summary[key]
        raise AttributeError(f"A study's result has no {key!r}")

    def __getitem__(self, key: str) -> Any:
        return self.summary[key]

    def __fspath__(self) -> str:
        return os.fspath(self._folder.path)

    @cached_property
    def model(self) -> "Model":
        return load(self, trust=self._trust)

    def predict(self, data: Any) -> "Array":
        return self.model.predict(data)

    def predict_proba(self, data: Any) -> "Array":
        return self.model.predict_proba(data)

    def trials_frame(self) -> "pd.DataFrame":
        """A row per trial: its state, metrics and parameters."""
        from rarefind.record.journal import Journal
        from rarefind.report.tables import trials_frame

        return trials_frame(Journal(self._folder.journal_file).trials())

    def __repr__(self) -> str:
        from rarefind.report.terminal import summary_text

        return summary_text(self.summary)

    def _repr_html_(self) -> str:
        from rarefind.report.pages import render
        from rarefind.report.terminal import facts_about

        return render(
            "summary.html", summary=self.summary, facts=facts_about(self.summary)
        ).decode()

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.summary]


@documented(Settings)
def search(
    data: Any,
    y: Any = None,
    *,
    progress: bool = True,
    started: float | None = None,
    **settings: Unpack[Keywords],
) -> Result:
    """Run a study, or resume it if its folder exists.

    `data` is a path, a DataFrame or a study file; or the features, with the labels in `y`.
    `progress` shows the search as it goes. `started` is when the `time` budget began, on
    `time.monotonic()`. The settings are the flags of `rarefind run`.
    """
    started = started or time.monotonic()
    from rarefind.tracking.location import OFF
    from rarefind.tracking.tracker import Tracker

    with Tracker() as tracker:
        if settings.get("tracking_uri") != OFF:
            tracker.start()
        from rarefind.study.driver import run_study
        from rarefind.study.plan import plan_study

        plan = plan_study(data, y, dict(settings))
        folder = plan.folder()
        run_study(folder, plan, plan.call, tracker, started=started, show_progress=progress)
    return Result(folder.path, trust=True)


@documented(CallSettings)
def resume(
    study: PathLike,
    *,
    progress: bool = True,
    started: float | None = None,
    **settings: Unpack[CallKeywords],
) -> Result:
    """Finish an interrupted study, or extend one with more `trials` or `time`."""
    started = started or time.monotonic()
    folder, call = StudyFolder(study), validated(CallSettings, settings)
    folder.manifest()
    from rarefind.study.driver import run_study
    from rarefind.tracking.tracker import Tracker

    with Tracker() as tracker:
        run_study(folder, None, call, tracker, started=started, show_progress=progress)
    return Result(study, trust=True)


def status(study: PathLike) -> Result:
    """A study's state. It may be running in another process."""
    return Result(study)


def load(study: PathLike, *, trust: bool = False) -> "Model":
    """The delivered model, from a study folder or from its `model.npz` alone.

    A model with a plug-in runs that code as it loads, so it is refused without `trust`.
    """
    from rarefind.model.storage import load_model

    folder = StudyFolder(study)
    if folder.path.is_file():
        return load_model(folder.path, trust=trust)
    if not folder.model_file.exists():
        folder.finished_result()
    return load_model(folder.model_file, trust=trust)


@documented(Settings)
def inspect(data: Any, y: Any = None, **settings: Unpack[Keywords]) -> dict[str, Any]:
    """What a search would read: rows, classes, column types and warnings."""
    from rarefind.study.plan import inspect_data

    return inspect_data(data, y, dict(settings))


def features(
    folder: PathLike, *, progress: bool = True, **settings: Unpack[FeatureKeywords]
) -> "pd.DataFrame":
    """A row for each image under a folder: `path`, `class`, and its features.

    The settings are those of `TimmFeatures`: `backbone`, `size`, `pooling`, `flip`, `weights`,
    `cache` and `device`.
    """
    from rarefind.study.image_commands import feature_table

    return feature_table(folder, show_progress=progress, **settings)


def fetch(*backbones: str, out: PathLike) -> dict[str, str]:
    """Download weights, by default those of the `images` space, as a folder for `weights`."""
    from rarefind.study.image_commands import fetch_weights

    return fetch_weights(backbones, Path(out).expanduser())


@documented(GoalSettings)
def decide(study: PathLike, *, restore: int | None = None, **goal: Unpack[GoalKeywords]) -> Result:
    """Change a finished study's operating point, or bring back earlier rule number `restore`."""
    from rarefind.study import decide

    decide.decide(StudyFolder(study), dict(goal), restore)
    return Result(study)


@documented(ReadSettings)
def evaluate(
    study: PathLike,
    data: Any,
    y: Any = None,
    *,
    by: Names = None,
    against: PathLike | None = None,
    target: str | None = None,
    history: object = None,
    skip_trained: bool = False,
    out: PathLike | None = None,
    tracking_uri: str | None = None,
    trust: bool = False,
    **reading: Unpack[ReadKeywords],
) -> "Evaluation":
    """Judge a study's model on later or outside rows, and write a page and an MLflow run.

    The labels are in `y`, in the column `target`, or in that of training. Without any, only drift
    and the alert rate are judged. `by` names columns whose subgroups are scored apart, and
    `against` another study to compare with. `skip_trained` leaves out rows that either was trained
    on. `history` has the rows between training and these, for a model with entities. `out` is a
    folder for the page. A model with a plug-in needs `trust`, as in `load`.
    """
    from rarefind.study import evaluate

    question = evaluate.Question(
        data=data,
        how=validated(ReadSettings, reading),
        y=y,
        target=None if target is None else str(target),
        by=[str(name) for name in as_list(by)],
        against=StudyFolder(against) if against else None,
        history=as_list(history),
        skip_trained=skip_trained,
        trust=trust,
    )
    folder = Path(out).expanduser().resolve() if out else None
    return evaluate.evaluate(StudyFolder(study), question, folder, tracking_uri)


def write_report(study: PathLike, *, by: Names = None, data: Any = None) -> str:
    """Write `report.html` and its tables again, and return the report's path.

    `by` names columns whose subgroups the report then shows, now and later. One that is not a
    feature is read from the study's data file, or from `data`.
    """
    from rarefind.record.study import Study
    from rarefind.record.subgroups_file import save_subgroups
    from rarefind.report import html
    from rarefind.study.subgroups import find_subgroups

    folder = StudyFolder(study)
    result = folder.finished_result()
    opened = Study(folder)
    if by is not None:
        names = [str(name) for name in as_list(by)]
        save_subgroups(
            folder, find_subgroups(opened.table, opened.splits, opened.settings, names, data)
        )
    html.write_report(opened, result)
    return str(folder.report_file)


def sync(study: PathLike, *, tracking_uri: str | None = None) -> Result:
    """Write to MLflow whatever it lacks of a study."""
    from rarefind.tracking.location import OFF, chosen_uri
    from rarefind.tracking.tracker import Tracker

    folder = StudyFolder(study)
    stored = folder.tracking_uri()
    uri = chosen_uri(tracking_uri or (None if stored == OFF else stored))
    if uri == OFF:
        raise InputError("There is nothing to sync to when the tracking URI is `none`.")
    with (
        folder.driving(),
        Tracker(uri, folder.path.parent) as tracker,
        tracker.following(folder, patience=None),
    ):
        pass
    result = Result(study)
    if problem := result.mlflow.get("error"):
        raise SearchError(f"MLflow at {result.mlflow['tracking_uri']} was not updated: {problem}")
    return result


@documented(CallSettings)
def batch(
    source: PathLike,
    *,
    data: PathLike | None = None,
    out: PathLike | None = None,
    only: Sequence[str] | None = None,
    progress: bool = True,
    **settings: Unpack[CallKeywords],
) -> dict[str, Any]:
    """Run a batch file or a shipped batch, or resume it, and compare its studies.

    `data` is the folder that the file's tables are in. `settings` override the file's. A study that
    fails has an `error` in the answer's `studies`, and does not stop the others.
    """
    from rarefind.config.batch_file import load_batch
    from rarefind.study.batch import run_batch

    folder = os.fspath(data) if data else None
    loaded = load_batch(os.fspath(source), folder, as_list(only), settings)
    return run_batch(loaded, out, show_progress=progress)


def compare(
    *studies: Any,
    metric: str | None = None,
    by: Sequence[str] | None = None,
    out: PathLike | None = None,
    tracking_uri: str | None = None,
) -> dict[str, Any]:
    """Compare studies, or rank methods over data sets, as HTML and CSV and in MLflow.

    Give studies or folders of studies, or one table of scores: a row per data set, a column per
    method. `by` compares the trials within studies, by parameters such as `resampler`.
    """
    from rarefind.study.compare import compare_any

    return compare_any(studies, metric, as_list(by), out, tracking_uri)


@documented(*job_options.GROUPS)
def launch(
    kind: str, source: PathLike, *, submit: bool = False, **options: Unpack[job_options.JobKeywords]
) -> dict[str, Any]:
    """Write a `slurm`, `kuberay` or `ray-job` job for a study or batch file, and submit it."""
    from rarefind_launchers.launching import launch

    return launch(kind, source, submit=submit, **options)
