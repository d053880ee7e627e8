"""Write `report.html`: one file that opens offline, with no script in it."""

from typing import Any

import numpy as np

from rarefind.decision.rule import CutRule, rule_from_json
from rarefind.files import replacing
from rarefind.monitoring.calibration import check_calibration
from rarefind.monitoring.subgroups import judge_subgroups
from rarefind.record.documents import StudyResult
from rarefind.record.journal import Journal
from rarefind.record.study import Study
from rarefind.record.subgroups_file import load_subgroups
from rarefind.record.summary import summary_of
from rarefind.record.trial import Trial
from rarefind.report import model_charts, over_time, search_charts, sentences, tables
from rarefind.report.decision_curve import decision_curve
from rarefind.report.model_card import model_card
from rarefind.report.pages import render
from rarefind.report.reasons import reasons_section

_MOST_CLASSES_DRAWN = 40


def write_report(study: Study, result: StudyResult, trials: list[Trial] | None = None) -> None:
    folder, sign = study.folder, study.manifest["sign"]
    trials = trials or Journal(folder.journal_file).trials()[: result["trials"]]
    summary = summary_of(folder, trials, result)
    metric = sentences.metric_name(summary["metric"], len(study.table.classes))
    page = render(
        "report.html",
        name=study.manifest["name"],
        manifest=study.manifest,
        summary=summary,
        fits_again=study.was_fitted_again,
        metric=metric,
        progress=search_charts.progress(trials, sign, metric),
        pairs=search_charts.pairs(trials, sign),
        parameters=search_charts.parameter_importance(trials, len(study.splits)),
        columns=result["importance"],
        stages=search_charts.stage_seconds(trials),
        class_pairs=search_charts.class_pairs(trials, sign, list(summary["classes"])),
        failures=[trial for trial in trials if trial.error],
        decisions=study.decisions(),
        confusion=_confusion(np.array(result["confusion"]), list(summary["classes"])),
        card=model_card(study, result, summary),
        **_model_charts(study, result),
    )
    with replacing(folder.report_file) as file:
        file.write(page)
    tables.write_for_spreadsheets(tables.trials_frame(trials), folder.path / "trials.csv")
    tables.write_for_spreadsheets(
        tables.classes_frame(result["classes"]), folder.path / "classes.csv"
    )


def _model_charts(study: Study, result: StudyResult) -> dict[str, Any]:
    judged, folds = study.measures(result), study.measures(result, on_folds=True)
    goal, rule = judged.goal, rule_from_json(result["model"]["rule"])
    sizes = judged.counts.actual
    rarest_first = [int(label) for label in np.argsort(sizes, kind="stable") if sizes[label]]
    drawn = rarest_first[:_MOST_CLASSES_DRAWN] if goal.positive is None else [goal.positive]
    if isinstance(rule, CutRule):
        operating, legend = model_charts.against_threshold(folds, rule)
    else:
        operating, legend = model_charts.against_lean(folds, rule)
    mistakes, parts = [], [folds, judged] if result["holdout"] else [folds]
    if study.table.image_column:
        from rarefind.report.thumbnails import worst_mistakes

        mistakes = worst_mistakes(
            study.table,
            goal.common,
            np.concatenate([study.splits.scored, study.splits.holdout]),
            np.vstack([part.probabilities for part in parts]),
            np.concatenate([part.decisions for part in parts]),
        )
    subgroups = load_subgroups(study.folder)
    return {
        "curves": {
            str(study.table.classes[label]): model_charts.curves(
                judged, label, small=goal.classes > 2
            )
            for label in drawn
        },
        "operating": operating,
        "legend": legend,
        "reliability": model_charts.reliability(judged),
        "calibration": check_calibration(judged, list(result["classes"])),
        "benefit": decision_curve(judged),
        "groups": {
            name: judge_subgroups(judged, own, study.settings.seed)
            for name, own in subgroups.items()
        },
        "mistakes": mistakes,
        "over_time": over_time.figures(parts, study.table),
        "saved": over_time.money_saved(judged, "the holdout" if result["holdout"] else "the folds"),
        "reasons": reasons_section(study, result, judged),
    }


def _confusion(matrix: Any, labels: list[str]) -> dict[str, Any]:
    """Largest classes first. Of very many, those with the most mistakes."""
    mistakes = matrix.sum(axis=0) + matrix.sum(axis=1) - 2 * matrix.diagonal()
    kept = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_CLASSES_DRAWN])
    kept = kept[np.argsort(-matrix.sum(axis=1)[kept], kind="stable")]
    return {
        "labels": [labels[index] for index in kept],
        "rows": matrix[np.ix_(kept, kept)].tolist(),
        "totals": matrix.sum(axis=1)[kept].tolist(),
    }
